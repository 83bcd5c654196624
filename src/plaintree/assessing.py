"""Judging a tree from Python."""

from typing import Any

from plaintree.errors import InputError
from plaintree.judge.scores import scorecard_for
from plaintree.table.roles import Examples, checked_test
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
    """Fit a tree, and measure it on rows that it did not learn from.

    Parameters
    ----------
    model : estimator
        Such as `TreeClassifier()`. It is left as it is.
    X, y, sample_weight
        As for `fit`.
    groups : column or str, optional
        Rows that share a value stay in one fold.
    test : tuple, optional
        `(X, y)` or `(X, y, sample_weight)`, to be scored in place of held-out rows.
    cutoff, recall : float, optional
        As in `Tree.with_cutoff` and `Tree.with_recall`.

    Returns
    -------
    Tree
        Learned from all the rows. Its `findings` have the estimate and the size table.

    Examples
    --------
    >>> import plaintree
    >>> loans = plaintree.read_table("examples/loans.csv")
    >>> X, y = loans.drop_columns("repaid"), loans["repaid"]
    >>> tree = plaintree.assess(plaintree.TreeClassifier(), X, y)
    >>> tree.findings.estimate.accuracy > tree.findings.estimate.baseline
    True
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
    """The error on unseen rows for several values of `max_leaf_nodes`, smallest first.

    Parameters
    ----------
    model, X, y, sample_weight, groups
        As for `assess`. The model is a default or CART estimator.

    Examples
    --------
    >>> import plaintree
    >>> loans = plaintree.read_table("examples/loans.csv")
    >>> X, y = loans.drop_columns("repaid"), loans["repaid"]
    >>> [size.leaves for size in plaintree.size_table(plaintree.TreeClassifier(), X, y)][:2]
    [2, 4]
    """
    if not _learner_of(model).has_sizes:
        raise InputError(
            f"{type(model).__name__} has no max_leaf_nodes, so it has no size table. "
            "Use the default learner or CART."
        )
    return _assess(model, Examples(X, y, sample_weight, groups), None).findings.sizes


def evaluate(tree: Any, X: Any, y: Any, sample_weight: Any = None) -> Estimate | ErrorEstimate:
    """Measure a tree on rows with true answers. They should be others than it learned from.

    Parameters
    ----------
    tree : Tree or fitted estimator
    X, y, sample_weight
        The rows, their true answers and any weights.

    Returns
    -------
    estimate
        Print it; or read `accuracy`, `auc` and `confusion`, or for a number `rmse` and `r2`.

    Examples
    --------
    >>> import plaintree
    >>> loans = plaintree.read_table("examples/loans.csv")
    >>> X, y = loans.drop_columns("repaid"), loans["repaid"]
    >>> model = plaintree.CARTClassifier(max_depth=2).fit(X[:400], y[:400])
    >>> plaintree.evaluate(model, X[400:], y[400:]).n_rows
    200
    """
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

    job = Job(estimate=True, test=checked_test(test), **asked)
    return fit_from_python(_learner_of(model), rows.X, rows.y, rows.weights, job, rows.groups)
