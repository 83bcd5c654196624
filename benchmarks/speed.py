"""plaintree's speed as ratios to its peers, all measured in this run through the public API.

    python benchmarks/speed.py [GROUP ...] [--seed N]

The groups `c45` and `commands` need PLAINTREE_SHARED, and `c45` a JDK.
"""

import compileall
import os
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pandas as pd
from common import PLAINTREE, data_path, load_set, main, report, require_shared, run, seconds
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_regression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import plaintree
from plaintree import (
    C45Classifier,
    CARTClassifier,
    CARTRegressor,
    ID3Classifier,
)

SCRIPT = """
import sys, pandas
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier
table = pandas.read_csv(sys.argv[1]).drop(columns=["name", "ticket", "cabin", "home.dest"])
X, y = pandas.get_dummies(table.iloc[:, :-1]), table.iloc[:, -1]
print(cross_val_score(DecisionTreeClassifier(), X, y).mean(), DecisionTreeClassifier().fit(X, y))
"""


def numbers(seed, n_rows, width=20, n_classes=2):
    informative = min(10, width - 2)
    return make_classification(
        n_rows, width, n_informative=informative, n_classes=n_classes, random_state=seed
    )


def with_text(seed, n_rows):
    X, y = numbers(seed, n_rows, 14)
    frame = pd.DataFrame(X).add_prefix("x")
    for at, n_values in enumerate([3, 4, 6, 9, 15, 30]):
        words = np.random.default_rng(seed).permutation([f"kind {n}" for n in range(n_values)])
        frame[f"x{at}"] = words[pd.qcut(X[:, at], n_values, labels=False)]
    return frame, y


def with_blanks(seed, X):
    return np.where(np.random.default_rng(seed).random(X.shape) < 0.1, np.nan, X)


def race(work, X, y, weights=None, their_X=None, peers=None, **settings):
    theirs = DecisionTreeClassifier(**settings)
    report(
        f"{work}, {settings.get('criterion', 'gini')}, depth {settings.get('max_depth') or 'full'}",
        lambda: CARTClassifier(**settings).fit(X, y, weights),
        sklearn=lambda: theirs.fit(X if their_X is None else their_X, y, weights),
        **(peers or {}),
    )


def large(seed):
    import lightgbm
    import xgboost
    import ydf

    X, y = numbers(seed, 600_000, 18)
    named = {f"x{at}": column for at, column in enumerate(X.T)} | {"y": y}
    one_tree = {"n_estimators": 1, "max_depth": 8}
    peers = {
        "LightGBM": lambda: lightgbm.LGBMClassifier(num_leaves=256, verbose=-1, **one_tree).fit(
            X, y
        ),
        "XGBoost": lambda: xgboost.XGBClassifier(**one_tree).fit(X, y),
        "YDF": lambda: ydf.CartLearner("y", max_depth=9, validation_ratio=0.0).train(
            named, verbose=0
        ),
    }
    for criterion in ("gini", "entropy"):
        race("CART 600,000 x 18", X, y, peers=peers, criterion=criterion, max_depth=8)
        race("CART 600,000 x 18", X, y, criterion=criterion)
    theirs = DecisionTreeClassifier(max_depth=8)
    ours = CARTClassifier(max_depth=8, n_jobs=1)
    work = "CART 600,000 x 18, gini, depth 8, one thread"
    report(work, lambda: ours.fit(X, y), sklearn=lambda: theirs.fit(X, y))


def million(seed):
    X, y = numbers(seed, 1_000_000)
    race("CART 1,000,000 x 20 float32", X.astype(np.float32), y, max_depth=8)
    codes = np.digitize(X, [-1.5, 0, 1.5])
    cart = CARTClassifier(categorical=range(20))
    id3 = ID3Classifier()
    work = "ID3 1,000,000 x 20 categories"
    report(work, lambda: id3.fit(codes, y), our_CART=lambda: cart.fit(codes, y))


def regression(seed):
    import lightgbm

    X, y = make_regression(600_000, 18, noise=50, random_state=seed)
    one_tree = lightgbm.LGBMRegressor(n_estimators=1, max_depth=8, num_leaves=256, verbose=-1)
    few, rng = (X[:120_000, :16].copy(), y[:120_000]), np.random.default_rng(seed)
    counts = rng.poisson(np.exp(few[1] / y.std()))
    for work, table, settings in (
        ("600,000 x 18, depth 8", (X, y), {"max_depth": 8}),
        ("120,000 x 16, depth full", few, {}),
        ("120,000 x 16, few values, depth full", (few[0].round().clip(-3, 3), few[1]), {}),
        ("120,000 x 16, real weights, depth full", (*few, rng.random(len(counts))), {}),
        ("120,000 x 16, 10% missing, depth full", (with_blanks(seed, few[0]), few[1]), {}),
        ("120,000 x 16, 20 rows in a leaf", few, {"min_samples_leaf": 20}),
        (
            "120,000 x 16, Poisson, depth 8",
            (few[0], counts),
            {"criterion": "poisson", "max_depth": 8},
        ),
        ("300 x 18", (X[:300], y[:300]), {}),
    ):
        ours, theirs = (
            partial(model(**settings).fit, *table)
            for model in (CARTRegressor, DecisionTreeRegressor)
        )
        peers = {"LightGBM": partial(one_tree.fit, X, y)} if table[0] is X else {}
        report(f"CART regression {work}", ours, sklearn=theirs, **peers)


def steering(seed):
    """Against our own free fit, or plain prediction."""
    X, y = numbers(seed, 1_000_000)
    signs = np.sign(np.corrcoef(X[:, :4].T, y)[-1, :4]).astype(int)
    for n_rows, depth in ((5_000, 8), (100_000, None), (1_000_000, 8)):
        free, bound = (
            partial(
                CARTClassifier(max_depth=depth, monotonic_cst=asked).fit, X[:n_rows], y[:n_rows]
            )
            for asked in (None, dict(enumerate(signs)))
        )
        report(
            f"CART {n_rows:,} x 20, depth {depth or 'full'}, 4 constraints",
            bound,
            the_free_fit=free,
        )
    editor = plaintree.Editor(model := free(), X, y)
    for name, edit in (
        ("candidates", lambda: editor.candidates(0)),
        ("split", lambda: (editor.split(0, 3), editor.undo())),
    ):
        report(f"`Editor.{name}` at the root of that tree", edit, the_free_fit=free)
    report("`monitor` on those rows", partial(plaintree.monitor, model, X, y), the_free_fit=free)


def shapes(seed):
    X, y = numbers(seed, 120_000, 16)
    frame, labels = with_text(seed, 100_000)
    tables = {
        "CART 120,000 x 16, 12 classes": numbers(seed, 120_000, 16, n_classes=12),
        "CART 120,000 x 16, real weights": (X, y, np.random.default_rng(seed).random(len(y))),
        "CART 120,000 x 16, 10% missing": (with_blanks(seed, X), y),
        "CART 6,000 x 600": numbers(seed, 6_000, 600),
        "CART 120,000 x 16, few values": (X.round().clip(-3, 3), y),
        "CART 100,000 x 14 with text": (
            frame,
            labels,
            None,
            pd.get_dummies(frame, dtype="float32"),
        ),
        "CART 300 x 6": numbers(seed, 300, 6),
    }
    for work, table in tables.items():
        race(work, *table, max_depth=8)
        race(work, *table)


def predicting(seed):
    import onnxruntime
    from skl2onnx import to_onnx

    X, y = numbers(seed, 700_000)
    for depth in (10, None):
        ours = CARTClassifier(max_depth=depth).fit(X[:200_000], y[:200_000])
        theirs = DecisionTreeClassifier(max_depth=depth).fit(X[:200_000], y[:200_000])
        singles = X[200_000:].astype(np.float32)  # ONNX Runtime is given these either way.
        model = to_onnx(theirs, singles[:1], options={"zipmap": False}).SerializeToString()
        session = onnxruntime.InferenceSession(model)
        for new in (X[200_000:], singles):
            report(
                f"`predict` 500,000 x 20 {new.dtype}, depth {depth or 'full'}",
                partial(ours.predict, new),
                sklearn=partial(theirs.predict, new),
                ONNX_Runtime=partial(session.run, None, {"X": singles}),
            )
    rows, arrays = [dict(enumerate(row)) for row in X[:1000].tolist()], X[:1000, None]
    report(
        "`predict_one` 1,000 times, full depth",
        lambda: [ours.tree_.predict_one(row) for row in rows],
        sklearn=lambda: [theirs.predict(row) for row in arrays],
    )
    frame, y = with_text(seed, 500_000)
    text = (OneHotEncoder(handle_unknown="ignore"), list(frame.columns[:6]))
    encoder = make_column_transformer(text, remainder="passthrough")
    pipeline = make_pipeline(encoder, DecisionTreeClassifier(max_depth=8))
    models = [
        model.fit(frame[:50_000], y[:50_000]) for model in (CARTClassifier(max_depth=8), pipeline)
    ]
    ours_on_text, theirs_on_text = (partial(model.predict, frame) for model in models)
    report("`predict` 500,000 x 14 with text", ours_on_text, sklearn=theirs_on_text)


def growth(seed):
    """Here the ratio is the larger job's cost over the smaller one's."""

    def costs(model, X, y):
        model.fit(X, y)
        tracemalloc.start()
        model.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.array([seconds(lambda: model.fit(X, y)), peak])

    cart = CARTClassifier(max_depth=8)
    base = costs(cart, *numbers(seed, 100_000))
    for work, shape in (("rows", (1_000_000, 20)), ("columns", (100_000, 200))):
        X, y = numbers(seed, *shape)
        time_taken, peak = larger = costs(cart, X, y)
        ratios = "{:.1f}x the time, {:.1f}x the memory".format(*larger / base)
        ratios += f" ({peak / X.nbytes:.2f} of the size of X)"
        work = f"CART depth 8, 10x the {work} of 100,000 x 20"
        print(f"| {work} | {time_taken * 1000:.0f} | {ratios} |")
    tables = (numbers(seed, n_rows) for n_rows in (100_000, 1_000_000))
    C45Classifier().fit(*numbers(seed, 100))
    few, many = (seconds(partial(C45Classifier().fit, with_blanks(seed, X), y)) for X, y in tables)
    work = "C4.5 with 10% missing, 10x the rows of 100,000 x 20"
    print(f"| {work} | {many * 1000:,.0f} | {many / few:.1f}x the time |")


def c45(_):
    require_shared()
    jars = distribution("python-weka-wrapper3").locate_file("weka/lib/*")
    timer = ["java", "-cp", str(jars), str(Path(__file__).with_name("J48Timer.java"))]
    for name in ("adult", "letter"):
        X, y = load_set(name)
        with tempfile.TemporaryDirectory() as folder:
            X.assign(label=y).to_csv(path := Path(folder, "table.csv"), index=False, na_rep="?")
            theirs = float(run(*timer, path))
        report(f"C4.5 on {name}", partial(C45Classifier().fit, X, y), J48=theirs)


def commands(seed):
    import pyarrow.csv

    require_shared()
    compileall.compile_dir(Path(plaintree.__file__).parent, quiet=1)  # As an installer does.
    titanic = data_path("titanic")
    with tempfile.TemporaryDirectory() as folder:
        model, start = Path(folder, "model.json"), time.perf_counter()
        run(PLAINTREE, "fit", titanic, env=os.environ | {"NUMBA_CACHE_DIR": folder})
        report("The first `plaintree fit` ever, compiling", time.perf_counter() - start)
        script = partial(run, sys.executable, "-c", SCRIPT, titanic)
        fit = partial(run, PLAINTREE, "fit", titanic, "--save", model)
        report("`plaintree fit` on titanic", fit, a_sklearn_script=script)
        pandas = seconds(partial(run, sys.executable, "-c", "import pandas"))
        for words in (["--help"], ["export", model, "--to", "sql"], ["predict", model, titanic]):
            report(
                f"`plaintree {words[0]}`", partial(run, PLAINTREE, *words), importing_pandas=pandas
            )
        X, y = numbers(seed, 1_000_000)
        table = pyarrow.table([*X.round(5).T, y], names=[f"x{at}" for at in range(21)])
        pyarrow.csv.write_csv(table, path := Path(folder, "table.csv"))
        report(
            "Reading and encoding a 1,000,000 x 20 CSV",
            lambda: encoded(plaintree.read_table(path)),
            PyArrow_reading=lambda: pyarrow.csv.read_csv(path),
        )


def encoded(table):
    from plaintree.table.roles import Examples
    from plaintree.table.training import training_table

    return training_table(Examples(table.drop_columns("x20"), table["x20"]))


if __name__ == "__main__":
    main(__doc__, large, million, regression, steering, shapes, predicting, growth, c45, commands)
