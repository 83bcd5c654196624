import numpy as np
import pandas as pd
import pytest
from learn.tables import messy_table
from shared_data import load_set
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from plaintree import CARTClassifier, TreeClassifier
from plaintree.learn.pruning import Subtrees

seeds = pytest.mark.parametrize("seed", range(5))


def three_classes(seed):
    return make_classification(800, 8, n_informative=5, n_classes=3, flip_y=0.2, random_state=seed)


@seeds
@pytest.mark.parametrize("n_rows", [200, 2000])
def test_noise_gives_almost_no_tree(seed, n_rows):
    rng = np.random.default_rng(seed)
    model = TreeClassifier().fit(rng.normal(size=(n_rows, 10)), rng.integers(2, size=n_rows))
    assert model.get_n_leaves() <= 3


@seeds
@pytest.mark.parametrize("flags", [False, True])
def test_xor_is_found_among_noise(seed, flags):
    rng = np.random.default_rng(seed)
    X = rng.integers(2, size=(4000, 12)) - 0.5 if flags else rng.uniform(-1, 1, (4000, 12))
    y = (X[:, 4] > 0) ^ (X[:, 9] > 0)
    model = TreeClassifier().fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) > 0.98
    assert model.get_n_leaves() <= 6


@pytest.mark.parametrize("repeats", [1, 4])
def test_an_identifier_is_never_split_on(repeats):
    X, y = make_classification(300, 5, flip_y=0.3, random_state=0)
    frame = pd.DataFrame(X).add_prefix("x").assign(id=[f"row {number}" for number in range(300)])
    model = TreeClassifier().fit(frame, y, np.full(300, repeats))
    assert model.get_n_leaves() > 1
    assert model.feature_importances_[-1] == 0


def test_a_lone_column_of_many_repeated_codes_is_no_identifier():
    codes = np.arange(600) % 30
    model = TreeClassifier(categorical=[0]).fit(codes[:, None], codes % 7 < 3)
    assert model.score(codes[:, None], codes % 7 < 3) == 1


@seeds
@pytest.mark.parametrize("n_rows", [5_000, 60_000])
def test_a_rare_class_is_ranked(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows + 40_000, 6))
    risk = 1 / (1 + np.exp(5.35 - X[:, 0] - 0.8 * X[:, 1]))
    y = rng.random(len(X)) < risk
    shares = TreeClassifier().fit(X[:n_rows], y[:n_rows]).predict_proba(X[n_rows:])[:, 1]
    assert roc_auc_score(y[n_rows:], shares) > roc_auc_score(y[n_rows:], risk[n_rows:]) - 0.18


@seeds
def test_counts_and_labels_are_the_real_rows_and_no_leaf_is_certain(seed):
    X, y = messy_table(seed, 400, 2 + seed % 2)
    model = TreeClassifier(categorical=[3, 4]).fit(X, y)
    numbers, shares = model.apply(X), model.predict_proba(X)
    for rule in model.tree_.rules():
        counts = np.bincount(y[numbers == rule.number], minlength=len(model.classes_))
        assert list(rule.counts) == counts.tolist()
        assert rule.prediction == counts.argmax()
    assert ((shares > 0) & (shares < 1)).all()
    assert (shares.argmax(axis=1) == model.predict(X)).all()


@seeds
def test_limits_hold(seed):
    X, y = three_classes(seed)
    assert 1 < TreeClassifier(max_leaf_nodes=2 + seed).fit(X, y).get_n_leaves() <= 2 + seed
    assert TreeClassifier(max_depth=2).fit(X, y).get_depth() == 2
    rules = TreeClassifier(min_samples_leaf=40).fit(X, y).tree_.rules()
    assert len(rules) > 1
    assert min(sum(rule.counts) for rule in rules) >= 40


@seeds
def test_the_prediction_has_the_least_expected_cost(seed):
    X, y = three_classes(seed)
    costs = np.random.default_rng(seed).permuted([1, 1, 1, 1, 2, 3, 8, 15, 20]).reshape(3, 3)
    np.fill_diagonal(costs, 0)
    model = TreeClassifier(costs=dict(np.ndenumerate(costs))).fit(X, y)
    assert ((model.predict_proba(X) @ costs).argmin(axis=1) == model.predict(X)).all()
    blind = TreeClassifier().fit(X, y)
    assert costs[y, model.predict(X)].sum() < costs[y, blind.predict(X)].sum()


def test_balanced_weights_move_the_labels_and_leave_the_probabilities_real():
    X, y = make_classification(2000, weights=[0.93], class_sep=0.6, random_state=0)
    plain, balanced = (TreeClassifier(class_weight=by).fit(X, y) for by in (None, "balanced"))
    assert balanced.tree_.root.weights == balanced.tree_.root.counts == plain.tree_.root.counts
    assert balanced.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.005)
    assert balanced.predict(X[y == 1]).mean() > plain.predict(X[y == 1]).mean()


@pytest.mark.parametrize("costs", [{("a", "c"): 2}, {("a", "b"): -1}, {"a": 2}, [1, 2]])
def test_bad_costs_are_refused(costs):
    with pytest.raises(ValueError, match="costs"):
        TreeClassifier(costs=costs).fit([[0], [1]], ["a", "b"])


def test_large_whole_weights_draw_a_warning():
    with pytest.warns(UserWarning, match="mean of 500"):
        TreeClassifier().fit([[0], [1]], ["a", "b"], [400, 600])


@pytest.mark.parametrize("name", ["cancer", "vehicle", "car"])
def test_eight_leaves_beat_the_first_greedy_eight(name):
    X, y = (
        load_breast_cancer(return_X_y=True, as_frame=True) if name == "cancer" else load_set(name)
    )
    folds = StratifiedKFold(shuffle=True, random_state=0)
    greedy = DecisionTreeClassifier(max_leaf_nodes=8, random_state=0)
    ours = cross_val_score(TreeClassifier(max_leaf_nodes=8), X, y, cv=folds).mean()
    assert ours > cross_val_score(greedy, pd.get_dummies(X), y, cv=folds).mean()


@seeds
def test_subtrees_are_the_cheapest_of_their_size(seed):
    layout = CARTClassifier(max_depth=4).fit(*messy_table(seed, 80, 2)).tree_.layout
    costs = np.random.default_rng(seed).random(len(layout)) * 0.5**layout.depths

    def every_subtree(node):
        yield 1, costs[node]
        if not layout.is_leaf[node]:
            left, right = (list(every_subtree(child)) for child in layout.children(node))
            yield from ((a + b, x + y) for a, x in left for b, y in right)

    subtrees, listed = Subtrees(layout, costs, 100), list(every_subtree(0))
    for size in {size for size, _ in listed}:
        pruned, kept = layout.pruned(subtrees.splits(size))
        assert pruned.is_leaf.sum() == size
        least = min(cost for leaves, cost in listed if leaves == size)
        assert costs[kept[pruned.is_leaf]].sum() == pytest.approx(least)
