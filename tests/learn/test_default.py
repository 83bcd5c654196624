import numpy as np
import pandas as pd
import pytest
from learn.shapes import SHAPES
from learn.tables import messy_table
from shared_data import load_set
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from plaintree import C45Classifier, CARTClassifier, TreeClassifier, TreeRegressor
from plaintree.learn.pruning import Subtrees

seeds = pytest.mark.parametrize("seed", range(5))


def three_classes(seed, n_rows=800):
    return make_classification(
        n_rows, 8, n_informative=5, n_classes=3, flip_y=0.2, random_state=seed
    )


@seeds
@pytest.mark.parametrize("n_rows", [200, 2000])
def test_noise_gives_almost_no_tree(seed, n_rows):
    rng = np.random.default_rng(seed)
    model = TreeClassifier().fit(rng.normal(size=(n_rows, 10)), rng.integers(2, size=n_rows))
    assert model.get_n_leaves() <= 3


@pytest.mark.parametrize("flags", [False, True])
def test_xor_is_found_among_noise(flags):
    sizes = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = rng.integers(2, size=(4000, 12)) - 0.5 if flags else rng.uniform(-1, 1, (4000, 12))
        y = (X[:, 4] > 0) ^ (X[:, 9] > 0)
        model = TreeClassifier().fit(X[:2000], y[:2000])
        assert model.score(X[2000:], y[2000:]) > 0.98
        sizes.append(model.get_n_leaves())
    assert np.mean(sizes) <= 6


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
    X, y = three_classes(seed, 8000)
    costs = np.random.default_rng(seed).permuted([1, 1, 1, 1, 2, 3, 8, 15, 20]).reshape(3, 3)
    np.fill_diagonal(costs, 0)
    model, blind = (
        TreeClassifier(costs=c).fit(X[:800], y[:800]) for c in (dict(np.ndenumerate(costs)), None)
    )
    assert ((model.predict_proba(X) @ costs).argmin(axis=1) == model.predict(X)).all()
    assert costs[y, model.predict(X)][800:].sum() < costs[y, blind.predict(X)][800:].sum()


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

    most = 5 if seed % 2 else 100
    subtrees, listed = Subtrees(layout, costs, most), list(every_subtree(0))
    assert len(subtrees.costs) == min(most, layout.is_leaf.sum())
    for size in range(1, len(subtrees.costs) + 1):
        pruned, kept = layout.pruned(subtrees.splits(size))
        assert pruned.is_leaf.sum() == size
        least = min(cost for leaves, cost in listed if leaves == size)
        assert costs[kept[pruned.is_leaf]].sum() == pytest.approx(least)
        assert subtrees.costs[size - 1] == pytest.approx(least)


def test_a_depth_limit_looks_past_the_greedy_test():
    """The third column tells most by itself, but the first two together tell everything."""
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(2000, 3))
    y = X[:, 0] ^ X[:, 1]
    X[:, 2] = y ^ (rng.random(2000) < 0.2)
    assert CARTClassifier(max_depth=2).fit(X, y).score(X, y) < 0.85
    assert TreeClassifier(max_depth=2).fit(X, y).score(X, y) == 1
    assert TreeRegressor(max_depth=2).fit(X, y).score(X, y) > 0.99


def test_noise_is_seldom_tested():
    trees = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.uniform(0, 8, (600, 3))
        trees.append(TreeClassifier().fit(X, X[:, 0] + 2 * rng.normal(size=600) > 4).tree_)
    assert sum(tree.layout.tested_columns != [0] for tree in trees) <= 4


@seeds
def test_a_noisy_table_has_no_leaf_of_one_or_two_rows(seed):
    rules = TreeClassifier().fit(*three_classes(seed)).tree_.rules()
    assert len(rules) > 5 and min(rule.rows for rule in rules) >= 3


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("shape", SHAPES)
def test_no_shape_puts_it_far_behind_cart_or_c45(shape):
    X, y = shape(np.random.default_rng(5), 8000)
    X, sizes = pd.DataFrame(X), {"max_leaf_nodes": [2, 4, 8, 16, 32, 64, 128, None]}
    models = TreeClassifier(), GridSearchCV(CARTClassifier(), sizes, cv=KFold(3)), C45Classifier()
    ours, *others = (m.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) for m in models)
    assert ours >= max(others) - 0.02


def test_a_lookup_gets_one_leaf_for_each_class():
    rng = np.random.default_rng(0)
    codes = rng.integers(1000, size=7000)
    X = {"code": np.char.add("g", codes.astype(str)), "noise": rng.normal(size=7000)}
    assert TreeClassifier().fit(X, codes % 100).get_n_leaves() == 100


@pytest.mark.parametrize("n_names", [30, 60])
@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor])
def test_rare_values_act_together_and_unseen_ones_go_with_them(n_names, kind):
    who = ["guest"] * (100 - n_names) + [f"name {n}" for n in range(n_names)]
    model = kind().fit({"who": who}, [int(name != "guest") for name in who])
    assert model.get_n_leaves() == 2
    assert model.predict({"who": ["guest", "name 3", "new"]}).round().tolist() == [0, 1, 1]


def test_fitting_for_probabilities_ranks_groups_that_share_a_label():
    rng = np.random.default_rng(0)
    X = rng.random((24_000, 4))
    y = rng.random(24_000) < 0.1 + 0.15 * (X[:, 0] > 0.5) + 0.15 * (X[:, 1] > 0.7)
    models = (
        TreeClassifier(objective=aim).fit(X[:4000], y[:4000]) for aim in ("error", "probability")
    )
    plain, ranked = (roc_auc_score(y[4000:], m.predict_proba(X[4000:])[:, 1]) for m in models)
    best = roc_auc_score(y[4000:], 1.0 * (X[4000:, 0] > 0.5) + (X[4000:, 1] > 0.7))
    assert ranked > max(plain, best - 0.02)
