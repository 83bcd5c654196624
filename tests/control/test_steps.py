import re

import numpy as np
import pytest
from command_line import run
from control.tables import LEVELS, applicants
from shared_data import data_path, load_set

import plaintree
from plaintree.tree.importance import impurity_decrease


@pytest.mark.parametrize("algorithm", ["id3", "c45"])
def test_play_tennis_has_the_textbooks_figures(algorithm):
    said = run("fit", data_path("play-tennis"), "--algorithm", algorithm, "--steps").out.lower()
    root, *others = re.findall(r"(?m)^.*entropy.*\n(?:  .*\n)+", said)
    assert "entropy 0.940" in root and re.search(r"outlook +3 values +0.247 .*chosen", root)
    for value, column in (("rainy", "windy"), ("sunny", "humidity")):
        [block] = [one for one in others if one.startswith(f"outlook = {value}")]
        assert re.search(rf"{column} +2 values +0.971 .*chosen", block)


def test_gains_with_blanks_are_those_of_zhous_book():
    """Machine Learning (Zhou, 2016), section 4.4.2, on watermelon 2.0α."""
    root = plaintree.steps(plaintree.C45Classifier(), *load_set("watermelon-2.0-alpha"))[0]
    published = [0.424, 0.289, 0.252, 0.171, 0.145, 0.006]
    assert list(root.gains.values()) == pytest.approx(published, abs=0.001)


@pytest.mark.parametrize("kind", [plaintree.CARTClassifier, plaintree.CARTRegressor])
def test_cart_chooses_the_first_line_of_its_working(kind):
    X, y = applicants(0, 500, kind is plaintree.CARTRegressor)
    weights = np.random.default_rng(0).lognormal(size=500)
    model = kind(max_depth=3, ordered=LEVELS).fit(X, y, weights)
    steps, tree = plaintree.steps(model, X, y, weights), model.tree_
    wholes = tree.outcomes.impurities("gini") if tree.means else tree.totals
    assert len(steps) == 7 == steps.to_pandas().chosen.sum()
    for step in steps:
        assert step.candidates[0].column == step.chosen
        expected = impurity_decrease(tree, "gini")[step.node] / wholes[step.node]
        assert step.gains[step.chosen] == pytest.approx(expected)
    assert "missing" not in repr(
        plaintree.steps(kind(max_depth=2), X.dropna(), y[X.dropna().index])
    )
    with pytest.raises(plaintree.InputError, match="did not learn from these rows"):
        plaintree.steps(model, X[:99], y[:99])
