"""How much each node and each column tells about the class."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from plaintree.tree.model import Tree


def total_impurity(weights: np.ndarray, criterion: str) -> np.ndarray:
    """Gini impurity or entropy in bits, times the total weight, over the last axis."""
    totals = weights.sum(axis=-1, keepdims=True)
    shares = np.divide(weights, totals, out=np.ones(weights.shape), where=weights > 0)
    return (weights * (1 - shares if criterion == "gini" else -np.log2(shares))).sum(axis=-1) + 0.0


def impurity_decrease(tree: "Tree", criterion: str) -> np.ndarray:
    """Per node, how much of the total impurity its test removes; 0 at a leaf."""
    layout, impurity = tree.layout, total_impurity(tree.weights, criterion)
    below = np.bincount(layout.parent[1:], impurity[1:], len(layout))
    return np.where(layout.is_leaf, 0.0, np.maximum(impurity - below, 0.0))


def column_importance(tree: "Tree", criterion: str = "entropy") -> np.ndarray:
    """Each column's share of the impurity that the tree removes."""
    decrease = impurity_decrease(tree, criterion)
    removed = np.bincount(tree.layout.column + 1, decrease, len(tree.columns) + 1)[1:]
    return removed / removed.sum() if removed.any() else removed
