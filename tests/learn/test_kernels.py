"""The kernels against naive references. CI runs these with bounds checks too."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from learn import naive
from learn.tables import messy_table

from plaintree import CARTClassifier, CARTRegressor, ID3Classifier
from plaintree.learn.records import FLAG_BITS, MISSING, NEW_VALUE, ODD_CLASS
from plaintree.learn.sorting import sort_columns
from plaintree.threads import Workers

CLOSE_VALUES = st.integers(-3, 3).map(lambda steps: 1.0 + steps * 2**-52)


@given(st.lists(st.floats() | CLOSE_VALUES | st.sampled_from([0.0, -0.0, 0.1]), min_size=1))
def test_entries_are_in_exact_order_with_true_flags(values):
    values, labels = np.array(values), np.arange(len(values), dtype=np.uint16) % 3
    entries = np.empty((1, len(values)), np.uint32)
    sort_columns(values[:, None], labels, entries, Workers(1))
    rows, flags = entries[0] >> FLAG_BITS, entries[0]
    ordered, blank = values[rows], np.isnan(values[rows])
    assert sorted(rows) == list(range(len(values)))
    assert np.array_equal(ordered, np.sort(values), equal_nan=True)
    same = (ordered[1:] == ordered[:-1]) | (blank[1:] & blank[:-1])
    assert (flags & NEW_VALUE > 0).tolist() == [True, *~same]
    assert (flags & MISSING > 0).tolist() == blank.tolist()
    assert (flags & ODD_CLASS > 0).tolist() == (labels[rows] % 2 == 1).tolist()


@pytest.mark.parametrize("n_values", [1, 2, 40, 509, 510, 5000])
def test_long_columns_of_few_values_are_in_exact_order(n_values):
    """With the others in the pool, 509 values are the most that are sorted by counting."""
    rng = np.random.default_rng(n_values)
    pool = np.r_[rng.normal(size=n_values), np.nan, -np.inf, 1.0, 1 + 2**-52]
    matrix, labels = rng.choice(pool, (25_000, 3)), rng.integers(2, size=25_000).astype(np.uint16)
    entries = np.empty((3, len(matrix)), np.uint32)
    with Workers(2) as workers:
        sort_columns(matrix, labels, entries, workers)
    for values, own in zip(matrix.T, entries, strict=True):
        rows, expected = own >> FLAG_BITS, np.sort(values)
        assert len(set(rows)) == len(rows)
        np.testing.assert_array_equal(values[rows], expected)
        starts = np.unique(expected, return_index=True)[1]
        assert np.array_equal(np.flatnonzero(own & NEW_VALUE), starts)
        assert np.array_equal(own & MISSING > 0, np.isnan(expected))
        assert np.array_equal(own & ODD_CLASS > 0, labels[rows])


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("seed", range(24))
def test_every_node_takes_the_best_split_of_the_lowest_column(seed, criterion):
    X, y = messy_table(seed, n_rows=[25, 70, 160][seed % 3], n_classes=[2, 2, 3, 5][seed % 4])
    rng = np.random.default_rng(seed)
    weights = [np.ones(len(y)), rng.integers(1, 4, len(y)), rng.random(len(y))][seed // 8]
    min_rows = 1 if seed % 5 else 4
    model = CARTClassifier(criterion=criterion, min_samples_leaf=min_rows, categorical=[3, 4])
    paths = model.fit(X, y, weights).decision_path(X).toarray().astype(bool)
    waiting = [model.tree_.root]
    while waiting:
        node = waiting.pop()
        here = paths[:, node.index]
        labels, own = y[here], weights[here]
        assert node.counts == tuple((labels == label).sum() for label in model.classes_)
        assert np.allclose(node.weights, [own[labels == label].sum() for label in model.classes_])
        best = naive.best_scores(X[here], {3, 4}, labels, own, criterion, min_rows)
        if node.is_leaf:
            assert len(set(labels)) == 1 or min(best) == np.inf
            continue
        first = paths[here, node.children[0].index]
        assert naive.score(first, labels, own, criterion) == pytest.approx(min(best), abs=1e-9)
        assert node.column == np.argmax(np.array(best) <= min(best) + 1e-9)
        waiting += node.children


@pytest.mark.parametrize("seed", range(10))
def test_id3_is_the_textbook_recursion(seed):
    rng = np.random.default_rng(seed)
    pools = {"a": ["x", "y", None], "b": [1, 2, 3, 4], "c": [True, False], "d": ["p", "q", "r"]}
    rows = [
        {name: pool[rng.integers(len(pool))] for name, pool in pools.items()} for _ in range(60)
    ]
    labels = rng.integers(2 + seed % 3, size=60).tolist()
    assert ID3Classifier().fit(rows, labels).tree_.to_dict() == naive.id3(rows, labels, list(pools))


def test_many_categories_and_two_classes_get_the_best_subset():
    rng = np.random.default_rng(0)
    X = rng.integers(12, size=(90, 1)).astype(float)
    y, weights = rng.integers(2, size=90), np.ones(90)
    first = CARTClassifier(max_depth=1, categorical=[0]).fit(X, y).apply(X) == 1
    (best,) = naive.best_scores(X, {0}, y, weights, "gini")
    assert naive.score(first, y, weights, "gini") == pytest.approx(best)


@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
@pytest.mark.parametrize("seed", range(10))
def test_a_regression_stump_is_the_best_of_all_subsets_and_cuts(seed, criterion):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=90).round(1), rng.integers(0, 6, 90)]
    y = rng.poisson(np.exp(X[:, 0] * (seed % 2) + X[:, 1] % 3 / 2)).astype(float)
    X[rng.random(X.shape) < 0.15] = np.nan
    weights = rng.random(90) if seed > 4 else np.ones(90)

    def loss(left):
        means = [np.average(y[side], weights=weights[side]) for side in (left, ~left)]
        fitted = np.where(left, *means)
        if criterion == "squared_error":
            return weights @ (y - fitted) ** 2
        return weights @ (fitted - y * np.log(fitted)) if min(means) > 0 else np.inf

    blank, codes = np.isnan(X[:, 0]), np.nan_to_num(X[:, 1], nan=6).astype(int)
    sides = [(X[:, 0] <= cut) | (blank & too) for cut in X[~blank, 0] for too in (False, True)]
    sides += [subset >> codes & 1 == 1 for subset in range(2**7)]
    best = min(loss(left) for left in sides if 0 < left.sum() < 90)
    model = CARTRegressor(criterion=criterion, max_depth=1, categorical=[1]).fit(X, y, weights)
    assert loss(model.apply(X) == 1) == pytest.approx(best, rel=1e-12)
