"""The default learner and the plain commands, as ratios to peers that are timed in the same run.

python benchmarks/everyday.py [GROUP ...] [--seed N]
"""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
from common import PLAINTREE, main, report, run, seconds
from sklearn.datasets import make_classification, make_friedman1

import plaintree

ROWS = 800_000
BOOSTING = """
import sys, lightgbm, polars as pl
table = pl.read_csv(sys.argv[1]).with_columns(pl.col(pl.String).cast(pl.Categorical).to_physical())
text = [at for at, kind in enumerate(table.dtypes[:-1]) if kind.is_unsigned_integer()]
kind = lightgbm.LGBMRegressor if table["y"].dtype.is_float() else lightgbm.LGBMClassifier
kind(verbose=-1).fit(table.drop("y").to_numpy(), table["y"].to_numpy(), categorical_feature=text)
"""
COPYING = "import sys, polars; polars.read_csv(sys.argv[1]).write_csv(sys.argv[2])"


def customers(seed, n_rows, amounts):
    """13 columns of numbers, one with blanks, and five of text. The outcome is noisy."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 10)).round(4)).add_prefix("x")
    X["age"], X["debt"] = rng.integers(18, 90, n_rows), rng.gamma(2, 0.15, n_rows).round(4)
    X["income"] = rng.lognormal(10.5, 0.6, n_rows).round(2)
    risk = 1.2 * (X.debt > 0.4) + X.x0 * (X.age < 40) + np.sin(2 * X.x1) - np.log(X.income / 15_000)
    for size in (3, 5, 7, 12, 40):
        codes = rng.integers(size, size=n_rows)
        X[f"kind{size}"] = pd.Categorical.from_codes(codes, [f"kind {at}" for at in range(size)])
        risk += rng.normal(0, 0.5, size)[codes] * (size > 10)
    X.loc[rng.random(n_rows) < 0.05, "income"] = np.nan
    risk = risk.to_numpy() + rng.logistic(0, 0.6, n_rows)
    return X, (100 + 20 * risk).round(2) if amounts else (risk > 0).astype(int)


def numbers(seed, n_rows, amounts):
    if amounts:
        X, y = make_friedman1(n_rows, 18, noise=1, random_state=seed)
    else:
        X, y = make_classification(n_rows, 18, n_informative=10, random_state=seed)
    return pd.DataFrame(X.round(5)).add_prefix("x"), y.round(4)


def tables(seed, n_rows):
    for amounts in (False, True):
        for make in (numbers, customers):
            name = f"{n_rows:,} {make.__name__}, {'regression' if amounts else 'classes'}"
            yield name, *make(seed, n_rows, amounts)


def files(seed, n_rows):
    """Each table as a CSV. Its model goes beside it."""
    compileall.compile_dir(Path(plaintree.__file__).parent, quiet=1)  # As an installer does.
    for name, X, y in tables(seed, n_rows):
        with tempfile.TemporaryDirectory() as folder:
            pl.from_pandas(X.assign(y=y)).write_csv(path := Path(folder, "table.csv"))
            yield name, path, path.with_name("model.json")


def learner(seed):
    for name, X, y in tables(seed, ROWS):
        amounts = y.dtype.kind == "f"
        ours = (plaintree.TreeRegressor if amounts else plaintree.TreeClassifier)()
        kind = lightgbm.LGBMRegressor if amounts else lightgbm.LGBMClassifier
        theirs = kind(n_estimators=1, num_leaves=ours.fit(X, y).get_n_leaves(), verbose=-1)
        times = (seconds(partial(model.fit, X, y), patience=3) for model in (ours, theirs))
        report(f"Default learner, {name}", next(times), one_LightGBM_tree=next(times))


def commands(seed):
    for name, path, model in files(seed, ROWS):
        fit = partial(run, PLAINTREE, "fit", path, "--save", model)
        report(f"`fit`, {name}", fit, LightGBM=partial(run, sys.executable, "-c", BOOSTING, path))
        ours = partial(run, PLAINTREE, "predict", model, path, "-o", path.with_name("ours.csv"))
        theirs = partial(run, sys.executable, "-c", COPYING, path, path.with_name("theirs.csv"))
        report(f"`predict`, {name}", seconds(ours, 4), Polars=seconds(theirs, 4))


def estimate(seed):
    for n_rows in (7_000, 1_000_000):
        for name, path, _ in files(seed, n_rows):
            run(PLAINTREE, "fit", path)
            full, bare = (
                seconds(partial(run, PLAINTREE, "fit", path, *more))
                for more in ([], ["--no-estimate"])
            )
            print(f"| `fit`, {name} | {full * 1000:,.0f} | {full / bare:.2f}x `--no-estimate` |")


def features(seed):
    """Against plain fitting or scoring of the same rows."""
    for n_rows in (5_000, 500_000):
        X, y = customers(seed, n_rows, False)
        fit = partial(plaintree.TreeClassifier().fit, X, y)
        tree, editor = fit().tree_, plaintree.Editor(fit(), X, y)
        plain = seconds(fit)
        jobs = {
            "`monotonic_cst`": partial(
                plaintree.TreeClassifier(monotonic_cst={"debt": 1, "income": -1}).fit, X, y
            ),
            "`first`": partial(plaintree.TreeClassifier(first=["kind3", "age"]).fit, X, y),
            "`max_leaf_nodes=8`": partial(plaintree.TreeClassifier(max_leaf_nodes=8).fit, X, y),
            "`max_depth=3`": partial(plaintree.TreeClassifier(max_depth=3).fit, X, y),
            '`objective="probability"`': partial(
                plaintree.TreeClassifier(objective="probability").fit, X, y
            ),
            "`segments`": lambda tree=tree: str(tree.segments()),
            "`monitor`": partial(plaintree.monitor, tree, X, y),
            "`steps`": partial(plaintree.steps, tree, X, y),
            "`Editor`": partial(plaintree.Editor, tree, X, y),
            "`Editor.candidates`": partial(editor.candidates, 0),
            "`Editor.split`": lambda editor=editor: (editor.split(0, "age"), editor.undo()),
        }
        for name, job in jobs.items():
            report(f"{name}, {n_rows:,} rows", job, a_plain_fit=plain)
        with tempfile.TemporaryDirectory() as folder:
            path, model, out = (os.path.join(folder, name) for name in ("t.csv", "m.json", "o.csv"))
            pl.from_pandas(X.assign(y=y)).write_csv(path)
            tree.save(model)
            predict = partial(run, PLAINTREE, "predict", model, path, "-o", out)
            jobs = {
                "predict --reasons 3": partial(predict, "--reasons", "3"),
                "predict --explain": partial(predict, "--explain"),
                "monitor": partial(run, PLAINTREE, "monitor", model, path, "--target", "y"),
            }
            for name, job in jobs.items():
                report(f"`plaintree {name}`, {n_rows:,} rows", job, plain_predict=predict)


def formats(seed):
    """`read_table`, against pandas with the same underlying library where there is one."""
    import pyreadstat

    X, _ = customers(seed, 50_000, False)
    text = X.astype(dict.fromkeys(X.select_dtypes("category"), str))
    kinds = {
        "parquet": (X.to_parquet, pd.read_parquet),
        "feather": (X.to_feather, pd.read_feather),
        "jsonl": (
            partial(X.to_json, orient="records", lines=True),
            partial(pd.read_json, lines=True),
        ),
        "xlsx": (partial(X.to_excel, index=False), partial(pd.read_excel, engine="calamine")),
        "sav": (partial(pyreadstat.write_sav, text), pd.read_spss),
        "dta": (partial(X.to_stata, write_index=False), pd.read_stata),
        "xpt": (partial(pyreadstat.write_xport, text), pyreadstat.read_xport),
    }
    with tempfile.TemporaryDirectory() as folder:
        for ending, (write, read) in kinds.items():
            write(path := os.path.join(folder, f"table.{ending}"))
            report(
                f"Reading 50,000 rows, .{ending}",
                partial(plaintree.read_table, path),
                pandas=partial(read, path),
            )


def cost(*command):
    """Seconds and peak memory. The small parent keeps this process's memory out of the peak."""
    watch = (
        "import resource, subprocess, sys\n"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True)\n"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start, peak = time.perf_counter(), float(run(sys.executable, "-c", watch, *command))
    return np.array([time.perf_counter() - start, peak])


def growth(seed):
    """Here the ratios are those of 2,000,000 rows to 200,000."""
    costs = {}
    for n_rows in (200_000, 2_000_000):
        X, y = customers(seed, n_rows, False)
        with tempfile.TemporaryDirectory() as folder:
            path, model, out = (os.path.join(folder, name) for name in ("t.csv", "m.json", "o.csv"))
            pl.from_pandas(X.assign(y=y)).write_csv(path)
            jobs = {
                "fit": ["fit", path, "--save", model],
                "fit --algorithm cart --max-depth 8": [
                    "fit",
                    path,
                    "--algorithm=cart",
                    "--max-depth=8",
                ],
                "predict": ["predict", model, path, "-o", out],
                "predict --reasons 3": ["predict", model, path, "-o", out, "--reasons", "3"],
                "evaluate": ["evaluate", model, path],
                "monitor": ["monitor", model, path],
                "splits": ["splits", path],
            }
            for name, words in jobs.items():
                if name not in costs:
                    subprocess.run([PLAINTREE, *words], check=True, capture_output=True)
                costs.setdefault(name, []).append(cost(PLAINTREE, *words))
    for name, (few, many) in costs.items():
        ratios = "{:.1f}x the time, {:.1f}x the memory".format(*many / few)
        print(f"| `{name}`, 10x the rows | {many[0] * 1000:,.0f} | {ratios} |")


if __name__ == "__main__":
    main(__doc__, learner, commands, estimate, features, formats, growth)
