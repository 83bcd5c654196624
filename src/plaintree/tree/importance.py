"""How much each node and each column tells about the target."""

import numpy as np

from plaintree.tree.model import Tree


def impurity_decrease(tree: Tree, criterion: str) -> np.ndarray:
    """Per node, how much of the total impurity its test removes; 0 at a leaf."""
    layout, impurity = tree.layout, tree.outcomes.impurities(criterion)
    return np.where(layout.is_leaf, 0.0, np.maximum(layout.falls(impurity), 0.0))


def column_importance(tree: Tree, criterion: str = "entropy") -> np.ndarray:
    """Each column's share of the impurity that the tree removes."""
    decrease = impurity_decrease(tree, criterion)
    removed = np.bincount(tree.layout.column + 1, decrease, len(tree.columns) + 1)[1:]
    return removed / removed.sum() if removed.any() else removed
