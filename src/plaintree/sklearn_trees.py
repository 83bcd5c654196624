"""A fitted scikit-learn tree as a Tree, with the same answers."""

from dataclasses import replace
from typing import Any

import numpy as np

from plaintree.errors import InputError
from plaintree.schema import Column
from plaintree.table.roles import Examples
from plaintree.table.training import scored_table
from plaintree.tree.layout import LEAF, Layout
from plaintree.tree.means import Means
from plaintree.tree.model import Tree
from plaintree.tree.outcomes import Outcomes


def from_sklearn(model: Any, X: Any = None, y: Any = None, sample_weight: Any = None) -> Tree:
    """A fitted scikit-learn tree as a `Tree`, with the same answers.

    Parameters
    ----------
    model : DecisionTreeClassifier or DecisionTreeRegressor
        Or one tree of a forest.
    X, y, sample_weight : optional
        Its training rows. scikit-learn does not keep every figure that a `Tree` shows.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> theirs = DecisionTreeClassifier().fit([[1], [2], [8], [9]], ["a", "a", "b", "b"])
    >>> from_sklearn(theirs).predict([[3], [7]]).tolist()
    ['a', 'b']
    """
    theirs: Any = getattr(model, "tree_", None)
    if not hasattr(theirs, "children_left"):
        raise InputError(
            f"from_sklearn needs a fitted scikit-learn decision tree, not {type(model).__name__}. "
            "From a pipeline, a search or a forest, give the tree itself."
        )
    if model.n_outputs_ > 1:
        raise InputError(f"The tree predicts {model.n_outputs_} targets, and a Tree has one.")
    names = getattr(model, "feature_names_in_", np.arange(model.n_features_in_)).tolist()
    layout, order = _layout(theirs)
    # Blanks go to the larger branch, unless training met some and chose otherwise.
    sizes, firsts = theirs.n_node_samples[order], layout.first_child * ~layout.is_leaf
    to_smaller = (
        sizes[(firsts + layout.missing)] < sizes[(firsts + 1 - layout.missing) % len(order)]
    )
    had_blanks = set(layout.column[to_smaller | (layout.threshold == np.inf)].tolist())
    columns = tuple(
        Column(name, "number", had_missing=at in had_blanks) for at, name in enumerate(names)
    )
    make = _outcomes if hasattr(model, "classes_") else _means
    tree = Tree("cart", columns, layout, make(model, layout, order))
    if X is not None:
        return _recounted(tree, Examples(X, y, sample_weight), model.class_weight)
    has_mixed_weights = model.class_weight is not None and tree.by_class.class_weights is None
    if model.criterion == "absolute_error" or np.any(model.monotonic_cst) or has_mixed_weights:
        raise InputError(
            "With medians, constraints or two kinds of weight, scikit-learn does not keep what the "
            "rows showed. Give its training rows too: from_sklearn(model, X, y, sample_weight)."
        )
    return tree


def _layout(theirs: Any) -> tuple[Layout, np.ndarray]:
    """Its tests as a layout, and scikit-learn's own number for each node of that."""
    children = np.stack([theirs.children_left, theirs.children_right], 1)
    levels = [np.zeros(1, int)]
    while len(levels[-1]):
        below = children[levels[-1]].ravel()
        levels.append(below[below >= 0])
    order = np.concatenate(levels)
    is_test, none = children[order, 0] >= 0, np.zeros(len(order), np.int32)
    layout = Layout(
        column=np.where(is_test, theirs.feature[order], LEAF).astype(np.int32),
        threshold=np.where(is_test, _for_float64(theirs.threshold[order]), np.nan),
        n_children=2 * is_test.astype(np.int32),
        missing=(is_test & (theirs.missing_go_to_left[order] == 0)).astype(np.int32),
        unseen=none,
        n_routes=none,
        route_code=none[:0],
        route_branch=none[:0],
    )
    return layout, order


def _for_float64(thresholds: np.ndarray) -> np.ndarray:
    """The largest values that are still at most the thresholds once rounded to float32."""
    below = thresholds.astype(np.float32)
    below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
    middle = below.astype(float) / 2 + np.nextafter(below, np.float32(np.inf)).astype(float) / 2
    return np.where(middle.astype(np.float32) > below, np.nextafter(middle, -np.inf), middle)


def _outcomes(model: Any, layout: Layout, order: np.ndarray) -> Outcomes:
    theirs, leaves = model.tree_, layout.is_leaf[:, None]
    shares, n_rows = theirs.value[order, 0], theirs.n_node_samples[order]
    fitted = shares * theirs.weighted_n_node_samples[order, None]
    probabilities = shares / shares.sum(axis=1, keepdims=True)
    classes, labels = tuple(model.classes_.tolist()), shares.argmax(axis=1).astype(np.int32)
    # It keeps each class's weight but not its rows, which follow if they all weigh the same.
    rows_per_weight = np.ones(len(classes))
    if model.class_weight is not None:
        rows_per_weight = np.linalg.lstsq(fitted, n_rows)[0]
    counts = np.rint(fitted * rows_per_weight)
    is_exact = (
        np.allclose(counts, fitted * rows_per_weight, 1e-9, 1e-6) and rows_per_weight.min() > 0
    )
    if is_exact and np.array_equal(counts.sum(axis=1), n_rows):
        factors = None if model.class_weight is None else 1 / rows_per_weight
        return Outcomes(
            classes, counts, counts, labels, probabilities, None, factors, factors is not None
        )
    counts, weights = (layout.sum_up(part * leaves) for part in (shares * n_rows[:, None], fitted))
    return Outcomes(classes, counts, weights, labels, probabilities)


def _means(model: Any, layout: Layout, order: np.ndarray) -> Means:
    theirs, unknown = model.tree_, np.full(len(order), np.nan)
    values = theirs.value[order, 0, 0]
    is_squared = model.criterion in ("squared_error", "friedman_mse")
    std = np.sqrt(theirs.impurity[order].clip(0)) if is_squared else unknown
    counts = theirs.n_node_samples[order, None]
    weights = theirs.weighted_n_node_samples[order, None]
    return Means(counts.astype(float), weights, values, values, std, unknown, unknown)


def _recounted(tree: Tree, rows: Examples, class_weight: Any) -> Tree:
    from plaintree.learn.counting import exact_sums
    from plaintree.learn.moments import table_means
    from plaintree.tree.routing import Router

    table = scored_table(tree.columns, range(len(tree.columns)), tree.as_target, rows)
    table = table.take(np.flatnonzero(table.row_weights()))
    found = np.bincount(Router(tree.layout).stops(table.matrix), minlength=len(tree.layout))
    if table.target.classes != tree.classes or not np.allclose(
        tree.layout.sum_up(found), tree.counts.sum(axis=1)
    ):
        raise InputError("The tree did not learn from these rows. Give the table that it did.")
    blanks = zip(tree.columns, np.isnan(table.matrix).sum(axis=0).tolist(), strict=True)
    columns = tuple(replace(column, had_missing=n > 0, n_missing=n) for column, n in blanks)
    tree = replace(tree, columns=columns, target=table.target.name)
    if tree.means:
        means = replace(table_means(tree.layout, table), prediction=tree.means.prediction)
        return replace(tree, outcomes=means)
    counts, weights = exact_sums(tree.layout, table)
    factors = None if class_weight is None else table.target.factors(class_weight, counts[0])
    changes: dict[str, Any] = {"class_weights": factors, "are_scores": factors is not None}
    return replace(tree, outcomes=replace(tree.by_class, counts=counts, weights=weights, **changes))
