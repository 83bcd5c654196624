import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from answer_checks import small_budget
from command_line import refusal, run
from control.tables import DIRECTIONS, LEVELS, START, applicants
from export_checks import assert_same_answers
from sklearn.isotonic import IsotonicRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import plaintree
from plaintree import CARTClassifier, CARTRegressor, InputError, TreeClassifier, TreeRegressor

pytestmark = [pytest.mark.usefixtures("in_scratch_folder"), pytest.mark.filterwarnings("ignore")]
SWEEPS = {
    "income": np.linspace(-3, 3, 41),
    "debt": np.arange(10),
    "since": START + np.arange(0, 900, 30),
    "grade": LEVELS["grade"],
}
MODELS = [
    (TreeClassifier, {}),
    (TreeClassifier, {"objective": "probability", "positive": "no"}),
    (TreeClassifier, {"costs": {("yes", "no"): 3}, "first": ["region"]}),
    (TreeRegressor, {}),
    (CARTClassifier, {}),
    (CARTClassifier, {"max_leaf_nodes": 30, "class_weight": {"yes": 2}}),
    (CARTRegressor, {}),
    (CARTRegressor, {"max_depth": 6}),
]


def assert_monotone(tree, directions):
    rows, _ = applicants(99, 150, blanks=0.25)
    rows.loc[::9, "region"] = "unseen"
    for name, sign in directions.items():
        swept = rows.loc[rows.index.repeat(len(SWEEPS[name]))]
        swept[name] = np.tile(SWEEPS[name], len(rows))
        answers = [tree.predict(swept)]
        if tree.classes:
            at = tree.classes.index(tree.positive)
            answers = [1 * (answers[0] == tree.positive), tree.predict_proba(swept)[:, at]]
        for values in answers:
            assert (sign * np.diff(values.reshape(len(rows), -1)) >= 0).all(), name


@pytest.mark.parametrize(("kind", "settings"), MODELS, ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_no_step_goes_the_wrong_way(kind, settings, seed):
    """The first seed has the true directions, and the others have some against the truth."""
    X, y = applicants(seed, 3000, "Regressor" in kind.__name__)
    turns = np.random.default_rng(seed).choice([1, -1], 4) if seed else [1] * 4
    directions = {
        name: sign * turn for (name, sign), turn in zip(DIRECTIONS.items(), turns, strict=True)
    }
    tree = kind(**settings, monotonic_cst=directions, ordered=LEVELS).fit(X, y).tree_
    tree.save("m.json")
    assert tree.n_leaves > 2 and plaintree.load("m.json") == tree
    assert_monotone(plaintree.load("m.json"), directions)
    assert np.bincount(tree.apply(X))[1:].tolist() == [rule.rows for rule in tree.rules()]


def test_exports_have_the_constrained_answers():
    X, y = applicants(0, 800)
    X = X.drop(columns="since")
    tree = CARTClassifier(max_depth=5, monotonic_cst=[-1, 1, 0, 0, 0]).fit(X, y).tree_
    assert "The probability of yes never falls with a rise in debt." in str(tree)
    for engine in ("python", "sqlite", "duckdb", "onnx"):
        assert_same_answers(engine, tree, pa.table(X[:100]).to_pylist())


@pytest.mark.parametrize("kind", [CARTClassifier, CARTRegressor, TreeClassifier, TreeRegressor])
@pytest.mark.parametrize("turn", [1, -1])
def test_streaming(kind, turn, monkeypatch):
    X, y = applicants(0, 6000, "Regressor" in kind.__name__)
    directions = DIRECTIONS | {"income": -turn}
    model, table = (
        kind(max_depth=5, monotonic_cst=directions, ordered=LEVELS),
        pa.table(X.assign(risk=y)),
    )
    whole = model.fit(table, "risk").tree_
    small_budget(monkeypatch, 400 if "CART" in kind.__name__ else 3000)
    streamed = model.fit(table.to_reader(500), "risk").tree_
    assert_monotone(streamed, directions)
    assert "CART" not in kind.__name__ or streamed == whole


def test_one_column_is_isotonic_regression():
    rng = np.random.default_rng(0)
    x = rng.integers(40, size=500)
    y = x / 10 + rng.normal(size=500)
    ours = CARTRegressor(monotonic_cst=[1]).fit(x[:, None], y).predict(x[:, None])
    np.testing.assert_allclose(ours, IsotonicRegression().fit(x, y).predict(x))


@pytest.mark.parametrize(
    "limits", [{"max_depth": 4}, {"max_depth": 8}, {"min_samples_leaf": 20}, {}], ids=str
)
def test_held_out_error_is_no_worse_than_scikit_learns(limits):
    errors = []
    for seed in range(4):
        X, y = applicants(seed, 12_000, numeric=True, blanks=0)
        X = pd.get_dummies(X[["income", "debt", "other", "region"]], dtype=float)
        settings = limits | {"monotonic_cst": [-1, 1] + [0] * 6}
        for kind in (CARTRegressor, DecisionTreeRegressor):
            errors.append(1 - kind(**settings).fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]))
        for kind in (CARTClassifier, DecisionTreeClassifier):
            chances = kind(**settings).fit(X[:3000], y[:3000] > 0).predict_proba(X[3000:])
            errors.append(((chances[:, 1] - (y[3000:] > 0)) ** 2).mean())
    ours, theirs = np.reshape(errors, (4, 2, 2)).mean(axis=0).T
    assert (ours <= theirs).all()


def test_what_cannot_be_constrained_is_refused():
    X, y = applicants(0, 100)
    for asked, labels, message in [
        ({"region": 1}, y, "'region' has categories in no order"),
        ({"debt": 1}, X.region.fillna("n"), "has 5 classes"),
        ({"dept": 1}, y, "Did you mean 'debt'"),
        ([1, 0], y, "2 entries for 6 columns"),
        ({"debt": 2}, y, "1, 0 or -1"),
    ]:
        with pytest.raises(InputError, match=message):
            TreeClassifier(monotonic_cst=asked).fit(X, labels)


def test_the_command_line():
    X, y = applicants(0, 900)
    X.assign(risk=y).to_csv("t.csv", index=False)
    run("fit", "t.csv", "--increasing", "income", "--decreasing", "debt", "--save", "m.json")
    assert_monotone(plaintree.load("m.json"), {"income": 1, "debt": -1})
    assert "auto or cart" in refusal("fit", "t.csv", "--algorithm", "c45", "--increasing", "debt")
    assert "both" in refusal("fit", "t.csv", "--increasing", "debt", "--decreasing", "debt")
