"""predict, evaluate and export."""

import json
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_line import ALGORITHMS, refusal, run, write_csv
from sklearn.metrics import accuracy_score

import plaintree
from plaintree.table import scored_file


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_predict_agrees_with_the_tree_and_copies_the_input(algorithm):
    run("fit", "loans.csv", "--algorithm", algorithm, "--no-estimate", "--save", "m.json")
    frame = pd.read_csv("loans.csv").iloc[:, ::-1]
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.2)
    frame.loc[::7, "housing"] = "boat"
    frame.to_csv("new.csv", index=False)
    tree, result = plaintree.load("m.json"), run("predict", "m.json", "new.csv", "--explain")
    lines = zip(Path("new.csv").read_text().splitlines(), result.out.splitlines(), strict=True)
    assert all(after.startswith(f"{before},") for before, after in lines)
    assert result.column("prediction") == tree.predict(frame).tolist()
    assert result.column("rule") == list(map(str, tree.apply(frame)))
    chances = tree.predict_proba(frame)
    assert list(map(float, result.column("probability_yes"))) == chances[:, 1].tolist()
    chosen = [row[f"probability_{row['prediction']}"] for row in result.rows]
    assert result.column("probability") == chosen
    assert all(row["explanation"].split()[1].strip(":") == row["rule"] for row in result.rows)


def test_blank_and_unseen_values_are_counted_in_tested_columns_only():
    write_csv("t.csv", {"c": list("aabb"), "idle": list("kkkk"), "y": list("ppqq")})
    write_csv("new.csv", {"c": ["a", "", "z", "z", "?", "x"], "idle": list("mmmmm") + [""]})  # noqa: RUF005
    run("fit", "t.csv", "--algorithm", "cart", "--save", "m.json")
    assert run("predict", "m.json", "new.csv").err.splitlines() == [
        "Note: 2 blank values in the columns tested: 2 in 'c'.",
        "Note: 3 unseen values in the columns tested: 3 in 'c' (such as 'z').",
    ]


def test_scoring_twice_overwrites_no_column(model):
    run("predict", model, "loans.csv", "--explain", "-o", "once.csv")
    twice = run("predict", model, "once.csv", "--explain")
    assert list(twice.rows[0])[7:] == [
        f"{prefix}{name}"
        for prefix in ("", "tree_")
        for name in (
            "prediction", "probability", "rule", "probability_no", "probability_yes", "explanation",
        )
    ]  # fmt: skip
    assert "tree_prediction" in twice.err


@pytest.mark.parametrize("labels", [[10, 20], [True, False], [1.0, 2.0], ["01", "+"]])
def test_a_model_from_an_array_and_its_labels(labels):
    plaintree.CARTClassifier().fit([[7, 1], [7, 2]], labels).tree_.save("m.json")
    write_csv("new.csv", {"a": [7, 7], "b": [1, 2]})
    assert run("predict", "m.json", "new.csv").column("prediction") == list(map(str, labels))
    run("predict", "m.json", "new.csv", "--output", "out.parquet")
    written = pd.read_parquet("out.parquet")["prediction"].tolist()
    assert list(map(repr, written)) == list(map(repr, labels))
    write_csv("true.csv", {"a": [7, 7], "b": [1, 2], "y": labels})
    assert "Accuracy: 100%" in run("evaluate", "m.json", "true.csv").out


def test_no_rows_and_no_tests(model):
    header = Path("loans.csv").read_text().splitlines()[0]
    Path("empty.csv").write_text(f"{header}\n")
    assert run("predict", model, "empty.csv", "--explain").out.startswith(f"{header},prediction")
    assert "no labelled rows" in refusal("evaluate", model, "empty.csv")
    plaintree.CARTClassifier().fit({"x": [1, 2]}, ["yes", "yes"]).tree_.save("leaf.json")
    assert run("predict", "leaf.json", "loans.csv", "--explain").column("rule") == ["1"] * 600
    assert "class that training never had: 'no'" in run("evaluate", "leaf.json", "loans.csv").out


def test_streaming_gives_the_same_output(model, monkeypatch):
    header, body = Path("loans.csv").read_text().split("\n", 1)
    Path("parts").mkdir()
    for name in "abc":
        Path("parts", f"{name}.csv").write_text(f"{header}\n{body}")
    commands = [("predict", model, "parts", "--explain"), ("evaluate", model, "parts")]
    whole = [run(*command) for command in commands]
    monkeypatch.setattr(scored_file, "_WHOLE_BYTES", 0)
    assert [run(*command) for command in commands] == whole
    assert len(whole[0].rows) == 1800 and "1,800 rows" in whole[1].out


def test_evaluate_matches_scikit_learn(model):
    frame = pd.read_csv("loans.csv").rename(columns={"repaid": "truth"})
    frame["w"] = np.arange(600) % 3 + 0.5
    frame.loc[:4, "truth"] = None
    frame.to_csv("new.csv", index=False)
    result = run("evaluate", model, "new.csv", "--target", "truth", "--weight", "w")
    known = frame[5:]
    predicted = plaintree.load(model).predict(known)
    accuracy = accuracy_score(known["truth"], predicted, sample_weight=known["w"])
    assert f"Accuracy: {accuracy:.1%}" in result.out and "595 rows" in result.out
    assert "5 rows with no label" in result.err


def test_the_weights_may_be_a_column_that_the_tree_learned_from():
    write_csv("t.csv", {"w": [3, 1, 3, 1], "x": [5, 5, 9, 9], "y": [0, 0, 1, 1]})
    write_csv("new.csv", {"w": [3, 1], "x": [9, 9], "y": [1, 0]})
    run("fit", "t.csv", "--algorithm", "cart", "--save", "m.json")
    assert "Accuracy: 75.0%" in run("evaluate", "m.json", "new.csv", "--weight", "w").out
    assert "both the target" in refusal("evaluate", "m.json", "new.csv", "--weight", "y")


def test_exports_are_the_trees_own(model):
    tree = plaintree.load(model)
    for form in ("html", "svg", "dot", "mermaid", "python", "text"):
        assert run("export", model, "--to", form).out.strip() == (
            getattr(tree, f"to_{form}")().strip()
        )
    assert run("export", model, "--to", "rules").out.strip() == str(tree.rules())
    assert json.loads(run("export", model, "--to", "dict").out) == tree.to_dict()
    run("export", model, "-o", "m.onnx")
    assert Path("m.onnx").read_bytes() == tree.to_onnx().SerializeToString()
    assert run("export", model, "--to", "dot", "--max-leaves", 3).out.strip() == (
        tree.to_dot(3).strip()
    )


def test_exported_sql_runs(model):
    database, frame = sqlite3.connect(":memory:"), pd.read_csv("loans.csv")
    frame.to_sql("loans", database)
    sql, tree = ("export", model, "--to", "sql", "--dialect", "sqlite"), plaintree.load(model)
    scored = pd.read_sql(run(*sql, "--table", "loans").out, database)
    assert scored["prediction"].tolist() == tree.predict(frame).tolist()
    for answer, right in (([], tree.predict(frame)), (["rule"], tree.apply(frame))):
        query = f"SELECT {run(*sql, '--expression', *answer).out} FROM loans"
        assert [row[0] for row in database.execute(query)] == right.tolist()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("predict m.json loans.csv -o loans.csv", "would overwrite an input"),
        ("predict m.json loans.csv -o link.csv", "would overwrite an input"),
        ("predict m.json loans.csv -o m.json", "would overwrite an input"),
        ("predict m.json loans.csv -o out.xlsx", ".parquet"),
        ("predict m.json short.csv -o out.csv", "There is no column"),
        ("predict m.json stray.csv -o out.csv", "line 602"),
        ("predict m.json stray.csv", "line 602"),
        ("predict loans.csv m.json", "not a plaintree model"),
        ("evaluate m.json loans.csv --target repayed", "Did you mean 'repaid'?"),
        ("export m.json -o m.json", "would overwrite an input"),
        ("export m.json -o out.pdf", "Add --to"),
        ("export m.json --to svg --dialect mysql", "--dialect is for --to sql"),
        ("export m.json --to sql --dialect dbase -o out.csv", "no SQL dialect 'dbase'"),
        ("export absent.json", "absent.json"),
        ("explain m.json", "No such command"),
    ],
)
def test_refusals_harm_no_file(model, arguments, words):
    Path("m.json").write_bytes(model.read_bytes())
    Path("out.csv").write_text("earlier")
    Path("link.csv").symlink_to("loans.csv")
    Path("short.csv").write_text("age,colour\n30,red\n")
    Path("stray.csv").write_text(Path("loans.csv").read_text() + "30,lots,own,car,12,0,yes\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert words in refusal(*arguments.split())
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
