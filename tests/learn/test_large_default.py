"""The default learners on tables that are large enough to be counted in bins."""

import numpy as np
import pandas as pd
import pytest

from plaintree import TreeClassifier, TreeRegressor
from plaintree.learn.guided import distinct

N = 60_000


def noisy(seed, n_rows, amounts):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 5))).add_prefix("x")
    X["kind"] = rng.choice(list("abcdefgh"), n_rows)
    y = X.x0 * (X.x1 > 0) + np.sin(2 * X.x2) + X.kind.isin(["a", "d"]) + rng.normal(size=n_rows)
    X.loc[rng.random(n_rows) < 0.1, "x2"] = np.nan
    return X, y.to_numpy() if amounts else y.to_numpy() > 0.5


@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
def test_it_is_as_good_as_with_sorted_columns(kind, monkeypatch):
    train, test = (noisy(seed, N, kind is TreeRegressor) for seed in (0, 1))
    binned = kind().fit(*train)
    monkeypatch.setattr(distinct, "suits_bins", lambda table: False)
    exact = kind().fit(*train)
    assert binned.tree_ != exact.tree_
    assert binned.score(*test) > exact.score(*test) - 0.005
    assert binned.get_n_leaves() < 1.3 * exact.get_n_leaves()


@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
def test_neither_row_order_nor_threads_nor_repeats_change_the_tree(kind):
    X, y = noisy(2, N, kind is TreeRegressor)
    copies = 1 + (np.arange(N) % 7 == 0)
    rows = np.random.default_rng(0).permutation(np.arange(N).repeat(copies))
    weighted, repeated = kind(n_jobs=1).fit(X, y, copies), kind(n_jobs=3).fit(X.iloc[rows], y[rows])
    assert np.array_equal(weighted.apply(X), repeated.apply(X))


def test_rules_without_noise_are_recovered_to_the_row():
    X = np.random.default_rng(0).normal(size=(N, 6))
    y = ((X[:, 0] > 0.3137) & (X[:, 1] <= -0.52)) | (X[:, 2] > 3.05)
    model = TreeClassifier().fit(X, y)
    assert model.score(X, y) == 1
    assert model.get_n_leaves() <= 5


def test_tests_that_only_gain_together_are_found():
    rng = np.random.default_rng(0)
    X = rng.random((N, 8))
    clean = (X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)
    model = TreeClassifier().fit(X, clean ^ (rng.random(N) < 0.05))
    assert model.score(X, clean) > 0.995
    assert model.get_n_leaves() <= 6


def test_limits_and_directions_hold():
    X, y = noisy(3, N, True)
    limits = {"max_depth": 5, "min_samples_leaf": 2000, "monotonic_cst": {"x2": 1}}
    model = TreeRegressor(**limits).fit(X, y)
    assert model.get_depth() <= 5
    assert min(rule.rows for rule in model.tree_.rules()) >= 2000
    assert (model.predict(X.assign(x2=X.x2 + 0.7)) >= model.predict(X)).all()


def test_a_column_of_hundreds_of_categories_is_divided_well():
    rng = np.random.default_rng(0)
    codes = rng.integers(400, size=N)
    X = pd.DataFrame({"shop": pd.Categorical(codes), "noise": rng.normal(size=N)})
    model = TreeClassifier().fit(X, (codes % 3 == 0) ^ (rng.random(N) < 0.1))
    assert model.get_n_leaves() == 2
    assert model.score(X, codes % 3 == 0) == 1
