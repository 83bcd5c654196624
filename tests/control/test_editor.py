import random

import numpy as np
import pyarrow as pa
import pytest
from control.tables import DIRECTIONS, LEVELS, applicants
from control.test_monotonic import assert_monotone
from export_checks import assert_same_answers
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import plaintree
from plaintree import (
    CARTClassifier,
    CARTRegressor,
    Editor,
    InputError,
    TreeClassifier,
    TreeRegressor,
)

pytestmark = pytest.mark.usefixtures("in_scratch_folder")
MODELS = [
    (TreeClassifier, {"max_leaf_nodes": 6, "costs": {("yes", "no"): 3}}),
    (TreeClassifier, {"monotonic_cst": DIRECTIONS, "class_weight": "balanced"}),
    (CARTClassifier, {"max_depth": 3, "class_weight": {"yes": 2}}),
    (TreeRegressor, {"max_leaf_nodes": 6}),
    (CARTRegressor, {"max_depth": 3, "monotonic_cst": DIRECTIONS}),
]
POINTS = [
    ("income", 0.2, None), ("debt", 4, None), ("since", "2021-01-01", None), ("grade", "mid", None),
    ("region", None, ["n", "e"]), ("other",), ("region",), ("grade",),
]  # fmt: skip


def edit_at_random(editor, rng):
    tree = editor.tree
    node, action = rng.randrange(len(tree.layout)), rng.random()
    if action < 0.5:
        editor.split(node, *rng.choice(POINTS))
    elif action < 0.65:
        editor.prune(max(node, len(tree.layout) // 4))
    elif action < 0.8:
        editor.grow(node)
    else:
        editor.label(node, rng.choice(tree.classes) if tree.classes else rng.gauss(0, 1))


@pytest.mark.parametrize(("kind", "settings"), MODELS, ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_any_edits_leave_a_sound_tree(kind, settings, seed):
    X, y = applicants(seed, 600, "Regressor" in kind.__name__)
    weights = np.random.default_rng(seed).lognormal(size=600) if seed % 2 else np.ones(600)
    model, rng = kind(**settings, ordered=LEVELS).fit(X, y, weights), random.Random(seed)
    start = model if seed < 2 else model.tree_
    editor, seen = Editor(start, X, y, weights), [model.tree_]
    for _ in range(14):
        try:
            edit_at_random(editor, rng)
            seen.append(editor.tree)
        except InputError:
            assert editor.tree is seen[-1]
    tree = editor.tree
    numbers = tree.apply(X)
    assert len(seen) > 5
    for rule in tree.rules():
        rows = numbers == rule.number
        observed = np.average(
            (y if tree.means else y == tree.positive)[rows], weights=weights[rows]
        )
        assert (rule.rows, rule.mean if tree.means else rule.rate) == pytest.approx(
            (rows.sum(), observed)
        )
    tree.save("m.json")
    assert plaintree.load("m.json") == tree
    for engine in ("python", "duckdb", "onnx"):
        assert_same_answers(engine, tree, pa.table(X[:60]).to_pylist())
    if "monotonic_cst" in settings:
        assert_monotone(tree, DIRECTIONS)

    again = Editor(start, X, y, weights)
    exec(editor.to_python(), {"editor": again})
    assert again.tree == tree
    assert [editor.undo() for _ in seen[1:]] == seen[-2::-1]


@pytest.mark.parametrize("numeric", [False, True])
def test_candidates_are_scikit_learns_stumps(numeric):
    X, y = applicants(0, 700, numeric)
    X = X[["income", "debt", "other"]]
    model = (
        CARTRegressor(max_depth=1) if numeric else CARTClassifier(max_depth=1, criterion="entropy")
    )
    editor = Editor(model, X, y)
    inside, found = editor.tree.apply(X) == 2, editor.candidates(2)
    assert len(found) == 3 and [c.gain for c in found] == sorted(
        (c.gain for c in found), reverse=True
    )
    for candidate in found:
        stump = (
            DecisionTreeRegressor(max_depth=1)
            if numeric
            else DecisionTreeClassifier(max_depth=1, criterion="entropy")
        )
        theirs = stump.fit(X.loc[inside, [candidate.column]], y[inside]).tree_
        fall = theirs.impurity @ (theirs.n_node_samples * [1, -1, -1]) / inside.sum()
        assert candidate.gain == pytest.approx(fall / theirs.impurity[0] if numeric else fall)
        assert [group.rows for group in candidate.groups] == theirs.n_node_samples[1:].tolist()
        made = editor.split(2, candidate.column).root.children[1].children
        assert [n.mean if numeric else n.rate for n in made] == pytest.approx(
            [g.mean if numeric else g.rate for g in candidate.groups]
        )


def test_pruning_and_growing_again_gives_the_same_branch():
    X, y = applicants(0, 700)
    editor = Editor(CARTClassifier(max_depth=4), X, y)
    first = editor.tree
    assert editor.prune(1).n_leaves < first.n_leaves and editor.grow(1) == first


def test_an_edit_leaves_other_predictions_alone():
    X, y = applicants(0, 700, numeric=True)
    editor = Editor(TreeRegressor(max_leaf_nodes=6), X, y)
    outside = np.array(
        [why.rule.number == 1 for why in map(editor.tree.explain, X[:99].to_dict("records"))]
    )
    before = editor.tree.predict(X[:99])
    assert (editor.split(2, "other").predict(X[:99]) == before)[outside].all() and outside.any()


def test_no_estimate_outlives_an_edit_and_a_test_table_scores_each():
    (X, y), (X_test, y_test) = applicants(0, 600), applicants(1, 400)
    tree = plaintree.assess(TreeClassifier(), X, y)
    editor = Editor(tree, X, y)
    assert editor.tree.findings.estimate and editor.prune(1).findings.estimate is None
    assert "cross-validation" not in editor.tree.to_html()
    editor = Editor(tree.with_cutoff(0.3), X, y, test=(X_test, y_test))
    editor.split(1, "region")
    editor.label(3, "no")
    for _, step in editor.history:
        assert step.findings.estimate.accuracy == pytest.approx(
            (step.predict(X_test) == y_test).mean()
        )
    assert editor.tree.cutoff == 0.3 and editor.tree.root.children[0].children[0].prediction == "no"
    assert "A person set the answer of rule 1." in editor.tree.to_html()


def test_a_saved_tree_is_counted_again_on_other_rows():
    X, y = applicants(0, 900)
    X = X.assign(name=[f"person {n}" for n in range(900)], code=np.arange(900) % 3)
    CARTClassifier(max_depth=3, first=["region"], categorical=["code"]).fit(
        X.drop(columns="name"), y
    ).tree_.save("m.json")
    later = X[X.region != "c"].assign(risk=y)[::-1]
    editor = Editor(saved := plaintree.load("m.json"), later, "risk")
    assert editor.tree.root.rows == len(later)
    assert editor.tree.apply(later).tolist() == saved.apply(later).tolist()
    assert editor.split(1, "code", categories=[0]).root.children[0].column == "code"


def test_what_cannot_be_done_changes_nothing():
    X, y = applicants(0, 300)
    editor = Editor(CARTClassifier(max_depth=1, monotonic_cst={"income": -1}), X, y)
    first = editor.tree
    for edit, message in [
        (lambda: editor.prune(3), "no node 3. This tree has the nodes 0 to 2"),
        (lambda: editor.candidates(-1), "no node -1"),
        (lambda: editor.split(1, "debt", 99), "leaves a side empty"),
        (lambda: editor.split(1, "region", categories=list("nsewc")), "leaves a side empty"),
        (lambda: editor.split(1, "region", 3), "give the categories"),
        (lambda: editor.split(1, "debt", categories=[1]), "give a threshold"),
        (lambda: editor.split(1, "region", categories=["x"]), "no category 'x'"),
        (lambda: editor.split(1, "dept"), "Did you mean 'debt'"),
        (lambda: editor.label(0, "no"), "Prune it first"),
        (lambda: editor.label(1, "maybe"), "'no', 'yes'"),
        (lambda: editor.undo(), "no edit to undo"),
        (lambda: Editor(plaintree.C45Classifier(), X, y), "two branches"),
    ]:
        with pytest.raises(InputError, match=message):
            edit()
        assert editor.tree is first
    editor.label(1, "no")
    with pytest.raises(InputError, match="against a monotonic constraint"):
        editor.label(2, "yes")


def test_a_persons_tests_stay_marked_as_the_nodes_move():
    editor = Editor(CARTClassifier(max_depth=2), *applicants(0, 700))
    assert editor.split(6, "other").chosen_tests == (6,)
    assert editor.split(1, "region").chosen_tests == (1, 6)
    assert editor.prune(1).chosen_tests == (4,)
    assert "A person chose 1 test, on other." in editor.tree.to_html()
    assert editor.grow(2).chosen_tests == ()
