"""Giving a layout its class counts, and making it a Tree."""

from dataclasses import replace

import numpy as np

from plaintree.learn.grower import Grower, Units
from plaintree.learn.thresholds import readable_placer
from plaintree.table.training import Table
from plaintree.tree.layout import Layout
from plaintree.tree.model import Algorithm, Tree
from plaintree.tree.routing import Router


def class_sums(
    layout: Layout,
    leaves: np.ndarray,
    labels: np.ndarray,
    n_classes: int,
    weights: np.ndarray | None,
) -> np.ndarray:
    """[node, class]: the weight of the rows that pass through, given the leaf of each."""
    cells = leaves.astype(np.intp) * n_classes + labels
    sums = np.zeros(len(layout) * n_classes, np.int64 if weights is None else weights.dtype)
    np.add.at(sums, cells, 1 if weights is None else weights)
    return layout.sum_up(sums.reshape(-1, n_classes))


def grown_tree(algorithm: Algorithm, grower: Grower, units: Units) -> Tree:
    """The tree as grown, with readable thresholds."""
    table = grower.table
    layout = grower.layout(readable_placer(table))
    counts = weights = grower.totals[: len(layout)] / units.per_weight
    if table.weights is not None:
        counts = row_counts(layout, table)
    return Tree(algorithm, grower.columns(), table.classes, layout, counts, weights, table.target)


def row_counts(layout: Layout, table: Table) -> np.ndarray:
    leaves = Router(layout).stops(table.matrix)
    return class_sums(layout, leaves, table.labels, len(table.classes), None).astype(float)


def without_unused_values(tree: Tree) -> Tree:
    """A model keeps no value of a column that it never tests: those may be people's names."""
    unused = {at for at, column in enumerate(tree.columns) if column.categories}
    if unused:
        unused -= set(tree.layout.tested_columns)
    if not unused:
        return tree
    columns = list(tree.columns)
    for at in unused:
        columns[at] = replace(columns[at], categories=(), spellings={})
    return replace(tree, columns=tuple(columns))
