import re

import numpy as np
import pandas as pd
import pytest
from control.tables import applicants
from export_checks import assert_same_answers
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import permutation_importance
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

import plaintree

pytestmark = pytest.mark.usefixtures("in_scratch_folder")
THEIRS = [
    DecisionTreeClassifier(),
    DecisionTreeClassifier(max_leaf_nodes=20, class_weight="balanced"),
    ExtraTreeClassifier(max_depth=6),
    DecisionTreeRegressor(max_depth=6),
    DecisionTreeRegressor(max_depth=4, criterion="poisson"),
]


def table(numeric):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        rng.normal(size=(600, 3)) * [1, 1e-3, 1e7] + [0, 0, 2**31], columns=list("abc")
    )
    y = np.exp(X.a + rng.normal(size=600) / 2) + (X.c > 2**31)
    return X.mask(rng.random(X.shape) < [0.1, 0, 0]), y if numeric else pd.cut(
        y, [0, 1, 3, 99], labels=list("xyz")
    ).astype(str)


@pytest.mark.parametrize("model", THEIRS, ids=str)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("with_rows", [False, True])
def test_a_tree_that_is_taken_over_keeps_its_answers(model, weighted, with_rows):
    X, y = table("Regressor" in str(model))
    weights = np.random.default_rng(1).lognormal(size=600) if weighted else np.ones(600)
    model = clone(model).set_params(random_state=0).fit(X, y, weights)
    with_rows |= weighted and model.class_weight is not None
    plaintree.from_sklearn(model, *(X, y, weights) * with_rows).save("m.json")
    tree = plaintree.load("m.json")

    # Values on, and just beside, both its thresholds and the points where float32 rounds over.
    edges = np.r_[model.tree_.threshold, tree.layout.threshold]
    edges = edges[np.isfinite(edges)]
    near = np.r_[edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf), np.nan]
    probes = pd.DataFrame(np.random.default_rng(2).choice(near, (20_000, 3)), columns=X.columns)
    probes = pd.concat([X, probes], ignore_index=True)
    assert tree.predict(probes).tolist() == model.predict(probes).tolist()
    if tree.classes:
        np.testing.assert_allclose(tree.predict_proba(probes), model.predict_proba(probes))
    rows = probes[550:700].astype(object).where(probes.notna(), None).to_dict("records")
    for engine in ("python", "duckdb"):
        assert_same_answers(engine, tree, rows)

    numbers = tree.apply(X)
    for rule in tree.rules():
        inside = numbers == rule.number
        assert rule.rows == pytest.approx(inside.sum())
        if tree.means:
            assert rule.mean == pytest.approx(np.average(y[inside], weights=weights[inside]))
        elif with_rows or not weighted:
            assert rule.counts == tuple((y[inside] == name).sum() for name in tree.classes)
    shown = tree.to_html() + tree.to_svg(top_down=True) + str(tree) + str(tree.rules())
    assert not re.search(r"\bnan\b", shown) and not plaintree.monitor(tree, X, y, weights).moved
    assert plaintree.evaluate(tree, X, y).n_rows == 600


def test_what_cannot_be_taken_over_is_refused():
    X, y = table(numeric=True)
    medians = DecisionTreeRegressor(criterion="absolute_error", max_depth=2).fit(X[["b", "c"]], y)
    tree = plaintree.from_sklearn(medians, X, y)
    assert tree.predict(X).tolist() == medians.predict(X[["b", "c"]]).tolist()
    assert tree.root.mean == pytest.approx(y.mean())
    for given, message in [
        ([medians], "Give its training rows"),
        ([medians, X[:99], y[:99]], "did not learn from these rows"),
        ([DecisionTreeClassifier()], "needs a fitted"),
        ([RandomForestClassifier(2).fit(X, y > 1)], "give the tree itself"),
        ([DecisionTreeRegressor().fit(X, np.c_[y, y])], "2 targets"),
    ]:
        with pytest.raises(plaintree.InputError, match=message):
            plaintree.from_sklearn(*given)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "kind", ["TreeClassifier", "ID3Classifier", "C45Classifier", "CARTRegressor"]
)
def test_a_loaded_tree_serves_as_an_estimator(kind):
    X, y = applicants(0, 400, "Regressor" in kind)
    X, settings = (
        X[["debt", "grade", "region"]],
        {"costs": {("yes", "no"): 2}} if "Tree" in kind else {},
    )
    fitted = getattr(plaintree, kind)(**settings).fit(X, y)
    fitted.tree_.save("m.json")
    model = plaintree.load("m.json").to_estimator()
    assert type(model) is type(fitted) and clone(model).fit(X, y).tree_ == fitted.tree_
    ours, before = (permutation_importance(m, X, y, random_state=0) for m in (model, fitted))
    assert ours.importances_mean.tolist() == before.importances_mean.tolist()
    if "Classifier" in kind:
        calibrated = CalibratedClassifierCV(FrozenEstimator(model)).fit(X, y)
        assert calibrated.predict_proba(X)[:, 1].mean() == pytest.approx(
            (y == "yes").mean(), abs=0.02
        )
