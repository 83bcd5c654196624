"""Judging a tree from Python."""

from dataclasses import replace
from typing import Any

import numpy as np

from plaintree.errors import InputError
from plaintree.judge.scores import Scorecard
from plaintree.tree.findings import Estimate, Size
from plaintree.tree.model import Tree
from plaintree.tree.scoring import Scoring


def assess(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    test: tuple[Any, ...] | None = None,
) -> Tree:
    """Fit a tree as `model` would, and attach its `findings`. The model is left as it is.

    Rows with the same entry in `groups` stay in one fold. With `test=(X, y)` or
    `test=(X, y, sample_weight)`, those rows are scored in place of folds.
    """
    return _assess(model, X, y, sample_weight, groups, test, rivals=True)


def size_table(
    model: Any, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
) -> tuple[Size, ...]:
    """The error on unseen rows for several values of `max_leaf_nodes`, smallest first."""
    if not hasattr(_learner_of(model), "max_leaf_nodes"):
        raise InputError(
            f"{type(model).__name__} has no max_leaf_nodes, so it has no size table. "
            "Use TreeClassifier or CARTClassifier."
        )
    return _assess(model, X, y, sample_weight, groups, None, rivals=False).findings.sizes


def evaluate(tree: Any, X: Any, y: Any, sample_weight: Any = None) -> Estimate:
    """How a tree, or a fitted estimator, does on these rows."""
    tree = getattr(tree, "tree_", tree)
    if not isinstance(tree, Tree):
        raise InputError(
            f"evaluate needs a Tree or a fitted plaintree estimator, not {type(tree).__name__}. "
            "Fit it first, or call assess."
        )
    card = Scorecard(tree.classes, tree.costs)
    card.add_labels(y, Scoring.of(tree, X).labels(np.arange(len(tree.classes))), sample_weight)
    return card.estimate("the given table", tree)


def _learner_of(model: Any) -> Any:
    if isinstance(model, type) or not hasattr(model, "_learner"):
        raise InputError(
            f"Give a plaintree estimator, such as plaintree.TreeClassifier(), not {model!r}."
        )
    return model._learner()


def _assess(
    model: Any, X: Any, y: Any, sample_weight: Any, groups: Any, test: Any, rivals: bool
) -> Tree:
    from plaintree.judge.estimate import findings_of, scored_table
    from plaintree.judge.folds import group_numbers

    learner = _learner_of(model)
    table = learner.table(X, y, sample_weight)
    if test is not None:
        if not isinstance(test, tuple | list) or len(test) not in (2, 3):
            raise InputError("test must be (X, y) or (X, y, sample_weight).")
        test = scored_table(table, *test)
    if groups is not None:
        groups = group_numbers(groups, len(table), sample_weight)
    tree = learner.fit(table)
    findings = findings_of(learner, table, tree, groups=groups, test=test, rivals=rivals)
    return replace(tree, findings=findings)
