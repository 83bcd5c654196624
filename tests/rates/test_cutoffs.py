import numpy as np
import pytest
from command_line import refusal, run
from export_checks import ENGINES, assert_same_answers
from random_trees import ALGORITHMS, random_rows, random_tree
from sklearn.metrics import confusion_matrix

import plaintree
from plaintree import InputError, TreeClassifier

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("seed", range(3))
def test_a_cutoff_is_kept_by_the_file_and_every_export(algorithm, seed):
    plain, rows = random_tree(seed, algorithm, max_depth=2), random_rows(seed, 80, unseen=True)
    plain = plain.with_positive(plain.classes[1])
    chances = plain.predict_proba(rows)[:, 1]
    cutoff = float(np.sort(chances)[25])  # Some rows are exactly on it.
    plain.with_cutoff(cutoff).save("m.json")
    tree = plaintree.load("m.json")
    assert (tree.cutoff, tree.positive) == (cutoff, plain.classes[1])
    assert (tree.predict(rows) == tree.positive).tolist() == (chances >= cutoff - 1e-13).tolist()
    assert tree.apply(rows).tolist() == plain.apply(rows).tolist()
    assert [tree.predict_one(row) for row in rows] == tree.predict(rows).tolist()
    assert [tree.explain(row).prediction for row in rows] == tree.predict(rows).tolist()
    for engine in ENGINES:
        assert_same_answers(engine, tree, rows)


def test_the_estimate_follows_the_cutoff(customers):
    X, y = customers(600, 1)
    tree = plaintree.assess(TreeClassifier(), *customers(900), test=(X, y)).with_cutoff(0.2)
    expected = confusion_matrix(y, tree.predict(X))
    assert np.array_equal(tree.findings.estimate.confusion, expected)


@pytest.mark.parametrize("recall", [0.5, 0.8])
def test_a_recall_holds_on_new_rows(customers, recall):
    model, (X, y) = TreeClassifier(objective="probability"), customers(20_000, 1)
    tree = plaintree.assess(model, *customers(4000), recall=recall)
    assert tree.findings.estimate.recall[1] >= recall
    assert recall - 0.03 < (tree.predict(X)[y == "yes"] == "yes").mean() < recall + 0.2


def test_the_command_line(customers):
    X, y = customers(900)
    X.assign(left=y).to_csv("t.csv", index=False)
    said = run("fit", "t.csv", "--positive", "YES", "--cutoff", "0.2", "--save", "m.json").out
    assert "Recall of yes, at the cut-off 0.2" in said
    scored = run("predict", "m.json", "t.csv").rows
    assert all(
        (row["prediction"] == "yes") == (float(row["probability_yes"]) >= 0.2) for row in scored
    )
    assert "'no', 'yes'" in refusal("fit", "t.csv", "--positive", "maybe")
    assert "from 0 to 1" in refusal("fit", "t.csv", "--cutoff", "20")
    assert "highest that can be had" in refusal("fit", "t.csv", "--recall", "1")


def test_what_cannot_be_done_is_refused_with_the_choices():
    two, many = random_tree(0, "cart"), random_tree(3, "cart")
    for cutoff in (-0.1, 1.5, float("nan"), "0.5", True):
        with pytest.raises(InputError, match="from 0 to 1"):
            two.with_cutoff(cutoff)
    with pytest.raises(InputError, match="from 10, 20, 30"):
        many.with_cutoff(0.3)
    with pytest.raises(InputError, match="held-out rows"):
        two.with_recall(0.9)
