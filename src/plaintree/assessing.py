"""Judging a tree from Python."""

from typing import Any

from plaintree.errors import InputError
from plaintree.judge.scores import scorecard_for
from plaintree.table.roles import Examples
from plaintree.tree.class_estimate import Estimate
from plaintree.tree.error_estimate import ErrorEstimate
from plaintree.tree.findings import Size
from plaintree.tree.model import Tree, tree_in
from plaintree.tree.scoring import Scoring


def assess(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    test: tuple[Any, ...] | None = None,
    *,
    cutoff: float | None = None,
    recall: float | None = None,
) -> Tree:
    """Fit a tree as `model` would, and attach its `findings`. The model is left as it is.

    Rows with the same entry in `groups` stay in one fold. With `test=(X, y)` or
    `test=(X, y, sample_weight)`, those rows are scored in place of folds. `cutoff` and `recall`
    act as the tree's `with_cutoff` and `with_recall`.
    """
    return _assess(
        model,
        Examples(X, y, sample_weight, groups),
        test,
        runners_up=True,
        cutoff=cutoff,
        recall=recall,
    )


def size_table(
    model: Any, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
) -> tuple[Size, ...]:
    """The error on unseen rows for several values of `max_leaf_nodes`, smallest first."""
    if not _learner_of(model).has_sizes:
        raise InputError(
            f"{type(model).__name__} has no max_leaf_nodes, so it has no size table. "
            "Use the default learner or CART."
        )
    return _assess(model, Examples(X, y, sample_weight, groups), None).findings.sizes


def evaluate(tree: Any, X: Any, y: Any, sample_weight: Any = None) -> Estimate | ErrorEstimate:
    """How a tree, or a fitted estimator, does on these rows."""
    tree = tree_in(tree, "evaluate")
    card = scorecard_for(tree)
    card.add(Scoring.of(tree, X), Examples(X, y, sample_weight))
    return card.estimate("the given table", tree)


def _learner_of(model: Any) -> Any:
    if isinstance(model, type) or not hasattr(model, "_learner"):
        raise InputError(
            f"Give a plaintree estimator, such as plaintree.TreeClassifier(), not {model!r}."
        )
    return model._learner()


def _assess(model: Any, rows: Examples, test: Any, **asked: Any) -> Tree:
    from plaintree.fitting import Job, fit_from_python

    if test is not None and (not isinstance(test, tuple | list) or len(test) not in (2, 3)):
        raise InputError("test must be (X, y) or (X, y, sample_weight).")
    job = Job(estimate=True, test=test and Examples(*test), **asked)
    return fit_from_python(_learner_of(model), rows.X, rows.y, rows.weights, job, rows.groups)
