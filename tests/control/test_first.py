import pyarrow as pa
import pytest
from answer_checks import small_budget
from command_line import refusal, run
from control.tables import LEVELS, applicants

import plaintree
from plaintree import CARTClassifier, CARTRegressor, InputError, TreeClassifier, TreeRegressor

pytestmark = [pytest.mark.usefixtures("in_scratch_folder"), pytest.mark.filterwarnings("ignore")]


@pytest.mark.parametrize("kind", [TreeClassifier, TreeRegressor, CARTClassifier, CARTRegressor])
@pytest.mark.parametrize(
    "limits", [{}, {"max_leaf_nodes": 4}, {"max_leaf_nodes": 9}, {"max_depth": 3}], ids=str
)
def test_the_first_tests_stay_however_useless(kind, limits):
    X, y = applicants(0, 1200, "Regressor" in kind.__name__)
    X["useless"] = X.index % 7
    tree = kind(first=["region", ("useless", 0.5)], **limits).fit(X, y).tree_
    assert tree.root.column == "region" and tree.chosen_tests == (0, 1, 2)
    assert [(node.column, node.threshold) for node in tree.root.children] == [("useless", 0.5)] * 2
    assert tree.n_leaves <= limits.get("max_leaf_nodes", 2000) and tree.depth <= limits.get(
        "max_depth", 99
    )
    assert tree.n_leaves > 4 or limits == {"max_leaf_nodes": 4}
    assert "A person chose 3 tests, on region, useless." in tree.to_html()


def test_forcing_carts_own_first_test_changes_nothing():
    X, y = applicants(1, 900)
    settings = {"min_samples_leaf": 0.02, "ccp_alpha": 0.002, "class_weight": "balanced"}
    free = CARTClassifier(**settings).fit(X, y).tree_
    forced = CARTClassifier(first=[free.root.column], **settings).fit(X, y).tree_
    assert forced.apply(X).tolist() == free.apply(X).tolist()
    assert forced.predict_proba(X) == pytest.approx(free.predict_proba(X))


def test_points_of_every_kind_and_the_estimate():
    first = [("since", "2021-01-01"), ("grade", "mid"), ("region", ["n", "s"])]
    tree = plaintree.assess(
        TreeClassifier(first=first, ordered=LEVELS), *applicants(0, 1500, blanks=0)
    )
    assert (
        tree.rules()[0]
        .premise()
        .startswith("since <= 2021-01-01 and grade is at most mid and region in {n, s}")
    )
    assert min(size.leaves for size in tree.findings.sizes) >= 8


def test_a_stream_keeps_them_or_says_why_not(monkeypatch):
    X, y = applicants(0, 6000)
    table, first = pa.table(X.assign(risk=y)), [("other", 2)]
    small_budget(monkeypatch, 3000)
    tree = TreeClassifier(first=first).fit(table.to_reader(500), "risk").tree_
    assert (tree.root.threshold, tree.root.rows, tree.chosen_tests) == (2, 6000, (0,))
    with pytest.raises(InputError, match="needs the table in memory"):
        CARTClassifier(first=first).fit(table.to_reader(500), "risk")


def test_the_command_line():
    X, y = applicants(0, 500)
    X.assign(risk=y).to_csv("t.csv", index=False)
    assert "† debt <= 2" in run("fit", "t.csv", "--first", "debt<=2", "--first", "region").out
    for options, message in [
        (["debt<=99"], "leaves a side empty"),
        (["dept"], "Did you mean 'debt'"),
        (["debt<=lots"], "lots"),
        (
            ["debt", "--first", "income", "--max-leaf-nodes", "3"],
            "--max-leaf-nodes must be at least 4",
        ),
    ]:
        assert message in refusal("fit", "t.csv", "--first", *options)
