import json
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shared_data import shared
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

from plaintree import CARTClassifier
from plaintree.learn.thresholds import between


def table(n_classes, n_rows=5000):
    X, y = make_classification(
        n_rows, 8, n_informative=6, n_redundant=0, n_classes=n_classes, flip_y=0.2, random_state=1
    )
    return X.astype(np.float32), y  # scikit-learn casts to float32.


def same_groups(ours, theirs):
    return len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs))


@pytest.mark.parametrize("criterion", ["gini", "entropy", "log_loss"])
@pytest.mark.parametrize("n_classes", [2, 7])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 3},
        {"max_leaf_nodes": 17},
        {"ccp_alpha": 0.006},
        {"min_impurity_decrease": 0.006},
        {"min_samples_leaf": 60, "max_depth": 4},
        {"min_samples_leaf": 0.03, "min_samples_split": 0.1},
        {"min_weight_fraction_leaf": 0.04},
        {"max_depth": 3, "class_weight": {0: 3.5}},
    ],
    ids=str,
)
def test_rows_are_divided_as_scikit_learn_divides_them(criterion, n_classes, weighted, settings):
    X, y = table(n_classes)
    weights = np.random.default_rng(0).random(len(y)) + 0.1 if weighted else None
    ours = CARTClassifier(criterion=criterion, **settings).fit(X, y, weights)
    theirs = DecisionTreeClassifier(criterion=criterion, random_state=0, **settings)
    theirs.fit(X, y, weights)
    assert same_groups(ours.apply(X), theirs.apply(X))
    assert np.allclose(ours.predict_proba(X), theirs.predict_proba(X))
    assert np.allclose(ours.feature_importances_, theirs.feature_importances_)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    assert (ours.decision_path(X).sum(axis=1) == theirs.decision_path(X).sum(axis=1)).all()


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_large_tables_with_blanks_match_scikit_learn_on_threads(criterion):
    X, y = table(2, 90_000)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    ours = CARTClassifier(criterion=criterion, max_depth=5, n_jobs=2).fit(X, y)
    theirs = DecisionTreeClassifier(criterion=criterion, max_depth=5, random_state=0).fit(X, y)
    assert same_groups(ours.apply(X), theirs.apply(X))


def test_balanced_classes_are_scikit_learns():
    X, y = table(7)
    ours = CARTClassifier(max_depth=3, class_weight="balanced").fit(X, y)
    theirs = DecisionTreeClassifier(max_depth=3, class_weight="balanced").fit(X, y)
    assert np.allclose(ours.predict_proba(X), theirs.predict_proba(X))


def test_pruning_path_is_scikit_learns():
    X, y = table(3)
    weights = np.random.default_rng(0).random(len(y))
    settings = {"min_samples_leaf": 25, "random_state": 0}
    ours = CARTClassifier(**settings).cost_complexity_pruning_path(X, y, weights)
    theirs = DecisionTreeClassifier(**settings).cost_complexity_pruning_path(X, y, weights)
    assert np.allclose(ours.ccp_alphas, theirs.ccp_alphas)
    assert np.allclose(ours.impurities, theirs.impurities)


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_worked_threshold_tree(depth):
    worked = json.loads(shared("reference", "worked-examples.json").read_text(encoding="utf-8"))
    worked = worked["reference threshold tree"]
    X, y = make_classification(**worked["training_make_classification"])
    expected = worked["depths"][depth - 1]
    tree = CARTClassifier(criterion="entropy", max_depth=depth).fit(X, y).tree_

    def node_at(path):
        node = tree.root
        for step in path:
            node = node.children["LR".index(step)]
        return node

    for split in expected["splits"]:
        node = node_at(split["path"])
        assert (node.column, list(node.counts)) == (split["feature"], split["class_counts"])
        assert split["largest_left_value"] <= node.threshold < split["smallest_right_value"]
        assert [sum(c.counts) for c in node.children] == [split["rows_left"], split["rows_right"]]
    if not expected["completed"]:
        assert node_at("RR").is_leaf
        assert CARTClassifier(criterion="entropy").fit(X, y).score(X, y) == 1
        return
    for leaf in expected["leaves"]:
        node = node_at(leaf["path"])
        assert (list(node.counts), node.prediction) == (leaf["class_counts"], leaf["prediction"])
    assert tree.predict(X).tolist() == expected["training_predictions"]
    assert tree.predict(worked["demo_rows"]).tolist() == expected["demo_predictions"]


@pytest.mark.parametrize(
    ("values", "threshold"),
    [
        ([2.45, 2.75], 2.6),
        ([0.1, 0.5], 0.3),
        ([-0.7, 0.9], 0.0),
        ([870.5, 1210.0], 1000.0),
        ([0.0, 1e-9], 5e-10),
        ([1e-300, 3e-300], 2e-300),
        ([30, 33], 31),
        ([-3, 0], -2),
        ([1, 1 + 2**-52], 1),
        ([2, np.inf], 2),
        ([-np.inf, np.inf], 0),
        ([-np.inf, -np.finfo(float).max], -np.inf),
    ],
)
def test_thresholds_are_short(values, threshold):
    assert CARTClassifier().fit(np.c_[values], [0, 1]).tree_.root.threshold == threshold


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=2, unique=True))
def test_a_threshold_always_separates(values):
    lower, upper = sorted(values)
    threshold = CARTClassifier().fit([[lower], [upper]], [0, 1]).tree_.root.threshold
    assert lower <= threshold < upper
    assert np.isfinite(threshold) or upper == -np.finfo(float).max


@given(st.integers(-(10**7), 10**7), st.integers(1, 10**6), st.integers(-40, 40))
def test_no_decimal_in_the_middle_half_is_shorter(start, length, power):
    lower, upper = (Fraction(n) * Fraction(10) ** power for n in (start, start + length))
    ends = (np.array([float(end)]) for end in (lower, upper))
    threshold = Fraction(repr(between(*ends, np.zeros(1)).item()))
    reach, middle = (upper - lower) / 4, (lower + upper) / 2
    assert abs(threshold - middle) <= reach
    for step in (Fraction(10) ** (power + digits) for digits in range(-2, 9)):
        if abs(round(middle / step) * step - middle) < reach:
            assert threshold % step == 0


def test_xor_is_learned_through_a_split_of_no_gain():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    model = CARTClassifier().fit(X, y)
    assert model.predict(X).tolist() == y
    assert model.tree_.root.column == 0


def test_blanks_and_unseen_categories_take_the_larger_branch():
    for column in ([1, 2, 2], ["a", "b", "b"]):
        model = CARTClassifier().fit({"x": column}, ["few", "many", "many"])
        assert model.predict([{"x": None}]).tolist() == ["many"]
    assert model.predict([{"x": "new"}]).tolist() == ["many"]
    assert model.tree_.predict([{"x": "new"}, {"x": "a"}], default="?").tolist() == ["?", "few"]


@pytest.mark.parametrize(
    "settings",
    [{"criterion": "mse"}, {"max_depth": 0}, {"min_samples_leaf": 1.5}, {"ccp_alpha": -1}],
)
def test_a_bad_parameter_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        CARTClassifier(**settings).fit([[0], [1]], [0, 1])
