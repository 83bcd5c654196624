import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from random_trees import changed, random_rows, random_tree, tree_of
from shared_data import load_set, shared

import plaintree
from plaintree.schema import Column
from plaintree.show.reasons import Explainer
from plaintree.tree.class_estimate import Estimate
from plaintree.tree.class_wording import estimate_text
from plaintree.tree.findings import Size, sizes_text
from plaintree.tree.layout import BLEND

AGE = Column("age", "number")
PET = Column("pet", "category", ("cat", "dog", "eel", "fox"), had_missing=False)


@pytest.fixture
def binary():
    nodes = [
        {"column": 0, "threshold": 30, "n_children": 2, "missing": 1},
        {"column": 1, "routes": {0: 0, 1: 1, 2: 1}, "n_children": 2, "missing": 1, "unseen": 1},
        {"column": 0, "threshold": 45.5, "n_children": 2, "missing": 0},
        *[{}] * 4,
    ]
    counts = [[2000, 15], [5, 10], [1995, 5], [5, 0], [0, 10], [999, 1], [996, 4]]
    return replace(tree_of("cart", [AGE, PET], ["no", "yes"], nodes, counts), target="buys")


@pytest.fixture
def many_way():
    test = {"routes": {0: 0, 1: 1, 2: 2, 3: 3}, "n_children": 5, "missing": BLEND, "unseen": 4}
    counts = [[6, 4], [0, 0], [6, 0], [0, 0], [0, 4], [0, 0]]
    return tree_of("c45", [PET], ["no", "yes"], [{"column": 0, **test}, *[{}] * 5], counts)


def test_printed_tree(binary):
    assert str(binary).splitlines() == [
        "                              rule  buys   rows  yes  rate of yes",
        "all rows                                  2,015   15        0.74%",
        "├─ age <= 30                                 15   10        66.7%",
        "│  ├─ pet = cat ············     1  no        5    0           0%",
        "│  └─ pet in {dog, eel} ····     2  yes      10   10         100%",
        "└─ age > 30 or missing                    2,000    5        0.25%",
        "   ├─ age <= 45.5 or missing     3  no    1,000    1         0.1%",
        "   └─ age > 45.5 ···········     4  no    1,000    4         0.4%",
        "",
        "A blank or a value that no branch names takes the branch with more rows, "
        "or the first of equals.",
    ]


def test_empty_branches_fold_into_one_line(many_way):
    lines = [re.sub("[ ·]+", " ", line) for line in str(many_way).splitlines()]
    assert lines[2:5] == [
        "├─ pet = dog 1 no 6 0 0%",
        "├─ pet = fox 2 yes 4 4 100%",
        "└─ pet in {cat, eel} 3-4 no 0 0 -",
    ]
    assert (many_way.n_leaves, len(many_way.rules())) == (4, 5)
    assert many_way.to_dict() == {"pet": {"dog": "no", "fox": "yes"}}


def test_rules(binary):
    rules = binary.rules()
    assert str(rules[2]) == (
        "Rule 3: If 30 < age <= 45.5 or missing, then buys = no (1,000 rows: 0.1% yes)."
    )
    assert (
        rules[1].premise("spell") == "age <= 30 and (pet in {dog, eel, fox} or missing or unseen)"
    )
    assert "Rule 2: If age <= 30 and pet in {dog, eel}, then" in str(rules)
    assert (rules[-1].counts, rules[-1].prediction) == ((996, 4), "no")
    assert rules[1:3] == list(rules)[1:3]


def test_rules_as_frames(binary):
    rules = binary.rules()
    frame = rules.to_pandas()
    assert frame["rows_yes"].tolist() == [0, 10, 1, 4]
    assert frame["probability"].tolist() == [1, 1, 0.999, 0.996]
    assert frame.to_dict("list") == rules.to_arrow().to_pydict()
    assert frame.to_dict("list") == rules.to_polars().to_dict(as_series=False)


def test_explanations_note_missing_and_unseen_values(binary):
    rows = [{"age": 30, "pet": "yak"}, {"age": None, "pet": "cat"}, {"age": 7, "pet": "dog"}]
    assert Explainer(binary).texts(rows).to_pylist() == [
        "Rule 2: age is 30 (<= 30); pet is yak (unseen in training; goes with dog, eel)",
        "Rule 3: age is missing (goes with > 30 and <= 45.5)",
        "Rule 2: age is 7 (<= 30); pet is dog (one of dog, eel)",
    ]
    assert str(binary.explain(pd.Series(rows[1]))).splitlines() == [
        "buys = no (probability 99.9%), by rule 3:",
        "  age is missing (goes with > 30 and <= 45.5)",
        "  Based on 1,000 rows: 0.1% yes.",
    ]
    with pytest.raises(plaintree.InputError, match="no column 'pet'"):
        binary.explain({"age": 3})


def test_a_blend_is_explained_with_its_shares(many_way):
    why = many_way.explain({"pet": None})
    assert ([rule.number for rule in why.rules], why.shares) == ([1, 2], (0.6, 0.4))
    assert "40.0% from rule 2:" in str(why)
    assert Explainer(many_way).texts([{"pet": None}]).to_pylist() == [
        "Rule 1 (no, share 60.0%): pet is missing (goes with dog) | "
        "Rule 2 (yes, share 40.0%): pet is missing (goes with fox)"
    ]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_numbers_of_any_size_are_explained_exactly(dtype):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(400, 3)) * 10.0 ** rng.integers(-9, 19, (400, 3))).astype(dtype)
    X[:4, 2] = 0.0, -0.0, np.inf, 5
    tree = plaintree.CARTClassifier(max_depth=1).fit(X, X[:, 2] > 1).tree_
    texts = Explainer(tree).texts(X).to_pylist()
    assert [text.split()[4] for text in texts] == [
        repr(x).removesuffix(".0") for x in X[:, 2].tolist()
    ]


def test_arrow_batches_are_explained_even_when_empty(binary):
    batch = pa.record_batch({"pet": ["cat"], "other": [1], "age": [3]})
    assert Explainer(binary).texts(batch).to_pylist() == ["Rule 1: age is 3 (<= 30); pet is cat"]
    assert len(Explainer(binary).texts(batch[:0])) == 0


def test_dict_keys(binary):
    assert json.loads(json.dumps(binary.to_dict())) == {
        "age": {
            "<= 30": {"pet": {"cat": "no", "in {dog, eel}": "yes"}},
            "> 30 or missing": {"age": {"<= 45.5 or missing": "no", "> 45.5": "no"}},
        }
    }


def test_the_zoo_dict_is_the_published_one():
    examples = json.loads(shared("reference", "worked-examples.json").read_text(encoding="utf-8"))
    X, y = (part.to_numpy().astype(int)[:80] for part in load_set("zoo"))
    nested = plaintree.ID3Classifier().fit(X, y).tree_.to_dict()
    assert nested[12][8] == 7
    assert json.loads(json.dumps(nested)) == examples["reference ID3 on Zoo"]["tree"]


def test_weights_are_shown_beside_rows(binary):
    weighted = changed(binary, weights=binary.counts * [1, 3])
    assert re.search(r"pet in \{dog, eel\} .* 10 +30 ", str(weighted))
    assert "(10 rows, weight 30: 100% yes)" in str(weighted.rules()[1])
    assert "weight" not in str(binary)


def test_smoothed_shares_are_called_estimates(binary):
    smoothed = changed(binary, probabilities=0.9 * binary.probabilities + 0.05)
    assert "is estimated" in str(smoothed) and "is estimated" in smoothed.to_svg()
    assert "estimated" not in str(changed(binary, probabilities=binary.probabilities))


def test_values_that_cannot_arrive_are_not_mentioned():
    test = {"column": 0, "n_children": 2, "missing": 1, "unseen": 1}
    first, second = {0: 0, 1: 0, 2: 1}, {0: 0, 1: 1, 2: 1}
    nodes = [{**test, "routes": first}, {**test, "routes": second}, {}, {}, {}]
    tree = tree_of("cart", [replace(PET, had_missing=True)], "a", nodes, [[3], [2], [1], [1], [1]])
    assert re.findall("─ (.*?)(?: ·|  |$)", str(tree), re.M) == [
        "pet in {cat, dog}",
        "pet = cat",
        "pet = dog",
        "pet = eel or missing *",
    ]


def test_colour_adds_only_escape_codes_and_a_users_own_are_inert(binary):
    tree = changed(binary, classes=("no\x1b[2J", "yes\r"), target="\x1b]0;title\x07")
    coloured, plain = tree.to_text(colour=True), str(tree)
    assert coloured != plain == re.sub("\x1b\\[[\\d;]+m", "", coloured)
    said = plain + str(tree.rules()) + str(tree.explain({"age": 1, "pet": "\x1b[2J"}))
    assert not re.search("[\x1b\r\x07]", said)


def test_a_single_leaf():
    tree = tree_of("cart", [AGE], ["only"], [{}], [[3]])
    assert str(tree).splitlines()[1].split() == ["all", "rows", "1", "only", "3", "100%"]
    assert str(tree.rules()) == "Rule 1: Always only (3 rows: 100% only)."
    assert tree.to_dict() == tree.explain({}).prediction == "only"
    assert Explainer(tree).texts([{"age": 1}]).to_pylist() == ["Rule 1: the tree has no test"]


def test_showing_imports_neither_numba_nor_scikit_learn(tmp_path):
    random_tree(1, "c45").save(tmp_path / "tree.json")
    script = f"""
import datetime, sys, plaintree
tree = plaintree.load(sys.argv[1])
str(tree), str(tree.rules()), tree.to_dict(), tree.to_html(), tree.to_dot(), tree.to_mermaid()
str(tree.explain({dict.fromkeys(random_rows(0, 1)[0])}))
print(sorted({{"numba", "sklearn"}} & set(sys.modules)))
"""
    command = [sys.executable, "-c", script, tmp_path / "tree.json"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "[]\n"


def test_estimate_text():
    confusion = ((50.0, 10.0), (5.0, 35.0))
    estimate = Estimate(
        "a test file", ("no", "yes"), confusion, 100, 0.6, 0.25, 0.6, ("Few rows.",)
    )
    assert estimate_text(estimate).splitlines() == [
        "Cost per row: 0.250 (58.3% less than with no tree; a test file, 100 rows).",
        "Always giving the cheapest answer: 0.600.",
        "Plain accuracy, which was not the aim: 85.0%.",
        "",
        "actual \\ predicted     no    yes  recall",
        "no                     50     10   83.3%",
        "yes                     5     35   87.5%",
        "precision           90.9%  77.8%",
        "",
        "Caution: Few rows.",
    ]
    assert estimate_text(replace(estimate, cost=None, baseline_cost=None)).splitlines()[:2] == [
        "Accuracy: 85.0% (95% interval 76.7% to 90.7%; a test file, 100 rows).",
        "Always guessing no, the commonest class: 60.0%.",
    ]


def test_an_estimate_of_many_classes_is_brief():
    confusion = 9 * np.eye(300)
    confusion[7, 8] = 27
    estimate = Estimate("a test file", tuple(range(300)), confusion.tolist(), 2727, 0.1)
    lines = [line.split() for line in estimate_text(estimate).splitlines()]
    assert len(lines) < 20
    assert lines[4] == ["7", "36", "25.0%", "100%"]
    assert lines[-1] == ["7", "taken", "for", "8", "27"]


def test_sizes_text():
    assert sizes_text([Size(2, 0.3), Size(5, 0.125)], 5).splitlines() == [
        "leaves  accuracy",
        "2          70.0%",
        "5          87.5%  this tree",
    ]
