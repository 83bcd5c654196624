import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_line import ALGORITHMS, refusal, run, write_csv
from shared_data import data_path

import plaintree
from plaintree.cli import learners

CART = ("--algorithm", "cart", "--max-depth", 3)


def loans():
    frame = pd.read_csv("loans.csv")
    return frame.drop(columns="repaid"), frame["repaid"]


def fitted(*arguments):
    result = run("fit", *arguments, "--save", "m.json")
    return plaintree.load("m.json"), result.out


@pytest.mark.filterwarnings("ignore:.*continuous")
@pytest.mark.parametrize(
    ("options", "name", "parameters"),
    [
        ("", "TreeClassifier", {}),
        (
            "--max-leaf-nodes 5 --cost no yes 5 --random-state 3",
            "TreeClassifier",
            {"max_leaf_nodes": 5, "costs": {("no", "yes"): 5}, "random_state": 3},
        ),
        (
            "--algorithm cart --criterion entropy --min-samples-leaf 0.05 --ccp-alpha 0.01",
            "CARTClassifier",
            {"criterion": "entropy", "min_samples_leaf": 0.05, "ccp_alpha": 0.01},
        ),
        (
            "--algorithm cart --class-weight no=3 --min-samples-split 90 --random-state 1",
            "CARTClassifier",
            {"class_weight": {"no": 3}, "min_samples_split": 90},
        ),
        (
            "--algorithm cart --class-weight balanced --min-impurity-decrease 0.01 --n-jobs 1",
            "CARTClassifier",
            {"class_weight": "balanced", "min_impurity_decrease": 0.01},
        ),
        ("--algorithm id3 --max-depth 1", "ID3Classifier", {"max_depth": 1}),
        ("--algorithm c45 --confidence 0.1", "C45Classifier", {"confidence": 0.1}),
        ("--algorithm c45 --no-prune", "C45Classifier", {"prune": False}),
    ],
)
def test_the_command_learns_what_python_does(options, name, parameters):
    tree, out = fitted("loans.csv", *options.split())
    expected = plaintree.assess(getattr(plaintree, name)(**parameters), *loans())
    assert tree == expected
    assert str(tree) in out and repr(expected.findings.estimate) in out


def test_every_parameter_of_every_learner_is_an_option():
    usage = run("fit", "--help").out
    for kind in ((task, name) for task, named in learners._LEARNERS.items() for name in named):
        for name in (part.name for part in fields(learners._learner_type(*kind))):
            renamed = {"costs": "--cost", "monotonic_cst": "--increasing"}
            assert renamed.get(name, f"--{name.replace('_', '-')}") in usage


def test_the_summary_says_what_was_read_and_left_out():
    write_csv(
        "t.csv",
        {
            "id": range(1, 21),
            "name": [f"person {n}" for n in range(20)],
            "when": [f"2024-01-{n % 7 + 1:02}" for n in range(20)],
            "size": ["", *[5, 9] * 9, 5],
            "secret": ["a", "b"] * 10,
            "colour": ["Red", "RED", "Red", "blue"] * 5,
            "paid": ["", "?", *["Yes", "No"] * 9],
        },
    )
    tree, out = fitted("t.csv", "--ignore", "secret", *CART)
    assert [(c.name, c.kind) for c in tree.columns] == [
        ("when", "date"), ("size", "number"), ("colour", "category"),
    ]  # fmt: skip
    assert tree.classes == ("No", "Yes") and tree.root.counts == (9, 9)
    for words in ("18 rows", "paid (the last column", "2 rows with no label", "'RED' as 'Red'"):
        assert words in out
    assert "'id', as it counts the rows" in out and "'name', as it is near-unique" in out
    kept, _ = fitted("t.csv", "--keep", "ID", "--categorical", "name", *CART)
    assert [column.name for column in kept.columns][:2] == ["id", "name"]


def test_weights_groups_and_a_test_table_match_python():
    X, y = loans()
    rng = np.random.default_rng(0)
    extra = {"w": rng.integers(0, 4, len(y)), "shop": rng.integers(0, 40, len(y))}
    frame = X.assign(**extra, repaid=y)
    frame.to_csv("all.csv", index=False)
    frame[:400].to_csv("early.csv", index=False)
    frame[400:].iloc[:, ::-1].to_csv("late.csv", index=False)
    cart, w = plaintree.CARTClassifier(max_depth=3), extra["w"]
    tree, _ = fitted("all.csv", "--weight", "w", "--group", "shop", "--ignore", "shop", *CART)
    assert tree == plaintree.assess(cart, X, y, w, groups=extra["shop"])
    tree, _ = fitted("early.csv", "--weight", "w", "--ignore", "shop", "--test", "late.csv", *CART)
    assert tree == plaintree.assess(
        cart, X[:400], y[:400], w[:400], test=(X[400:], y[400:], w[400:])
    )


def test_no_estimate_and_the_report():
    tree, out = fitted("loans.csv", "--no-estimate", "--report", "r.html", *CART)
    assert tree.findings.estimate is None and "Accuracy" not in out
    assert Path("r.html").read_text(encoding="utf-8") == tree.to_html(
        "loans: decision tree for repaid"
    )


def test_a_learners_warning_is_one_note():
    err = run("fit", "loans.csv", "--algorithm", "id3").err
    assert err.count("continuous") == 1 and "with --categorical" in err and "Warning" not in err


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("rows", ["1,a\n", "1,a\n2,b\n", "1,a\n1,a\n1,a\n", ",a\n,b\n,a\n"])
def test_the_smallest_tables(algorithm, rows):
    Path("t.csv").write_text(f"x,y\n{rows}")
    tree, _ = fitted("t.csv", "--algorithm", algorithm, "--report", "r.html")
    assert sum(tree.root.counts) == rows.count("\n")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("absent.csv", "absent.csv"),
        ("loans.csv --target repayed", "Did you mean 'repaid'?"),
        ("loans.csv --keep agee", "Did you mean 'age'?"),
        ("loans.csv --algorithm c45 --max-depth 3", "--max-depth is for --algorithm auto or cart"),
        ("loans.csv --algorithm cart --cost no yes 5", "--cost is for --algorithm auto"),
        ("loans.csv --algorithm cart --max-depth 0", "--max-depth must be a whole number"),
        ("loans.csv --max-depth deep", "'deep' is not a valid integer"),
        ("loans.csv --min-samples-leaf few", "'few' is not a number"),
        ("loans.csv --algorithm cart --class-weight heavy", "CLASS=WEIGHT"),
        ("loans.csv --algorithm cart --class-weight maybe=2", "'maybe'"),
        ("loans.csv --cost no maybe 2", "'maybe'"),
        ("loans.csv --weight housing", "does not hold numbers"),
        ("loans.csv --weight repaid", "both the target and --weight"),
        ("loans.csv --test absent.csv", "In --test absent.csv"),
        ("loans.csv --test loans.csv --no-estimate", "--test asks for an estimate"),
        ("loans.csv --report loans.csv", "would overwrite an input"),
        (". --report ./loans.csv", "would overwrite an input"),
        ("loans.csv --report m.json", "both name"),
        ("absent.csv --report nowhere/r.html", "there is no folder"),
        ("loans.csv --report .", "needs the name of a file"),
        ("loans.csv --max-dept 3", "--max-depth"),
    ],
)
def test_refusals_harm_no_file(arguments, words):
    Path("m.json").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert words in refusal("fit", *arguments.split(), "--save", "m.json")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("x,y\n", "", "no rows"),
        ("y\na\nb\n", "", "no column to learn from"),
        ("x,y\n1,\n2,\n", "", "blank in every row"),
        (
            "x,y\n" + "".join(f"{n % 3},{n}.5\n" for n in range(40)),
            "--task classification",
            "continuous",
        ),
        ("x,w,y\n1,1,a\n2,-1,b\n", "--weight w", "Row 2 has the weight -1"),
        ("x,w,y\n1,,a\n2,1,b\n", "--weight w", "Row 1 has no weight"),
        ("x,w,y\n1,0,a\n2,0,b\n", "--weight w", "All weights are zero"),
        ("x,g,y\n1,k,a\n2,k,b\n", "--group g", "one group"),
        (f"x,y\n{2**53},a\n{2**53 + 1},b\n", "", "--categorical 'x'"),
    ],
)
def test_tables_that_cannot_be_learned(content, options, words):
    Path("t.csv").write_text(content)
    assert words in refusal("fit", "t.csv", *options.split())


def test_splits_gives_the_textbook_gains():
    out = run("splits", data_path("play-tennis")).out
    assert [line.split()[3] for line in out.splitlines()[-4:]] == [
        "0.2467", "0.1518", "0.0481", "0.0292",
    ]  # fmt: skip
    assert "0.9403 bits" in out


def test_a_saved_model_holds_no_group_or_identifier():
    X, y = loans()
    X.assign(who=[f"guest {n}" for n in range(len(y))], repaid=y).to_csv("t.csv", index=False)
    fitted("t.csv", *CART)
    assert "guest" not in json.dumps(json.loads(Path("m.json").read_text()))
