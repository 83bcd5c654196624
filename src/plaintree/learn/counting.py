"""Adding up the training rows at each node of a layout."""

from typing import NamedTuple

import numpy as np

from plaintree.learn.grower import Grower
from plaintree.learn.units import Units, to_units
from plaintree.table.training import Table
from plaintree.threads import Workers
from plaintree.tree.layout import Layout
from plaintree.tree.routing import Router

_PARTS_AT_ONCE = 2**23  # The most shares of rows in leaves that blending may hold at a time.


class NodeSums(NamedTuple):
    counts: np.ndarray  # [node, class]: rows, as float64.
    weights: np.ndarray


def node_sums(
    layout: Layout, table: Table, *weightings: np.ndarray | None, workers: Workers | None = None
) -> list[np.ndarray]:
    """[node, class] for each weighting of the rows. None counts them."""
    leaves, target = Router(layout).stops(table.matrix, workers), table.target
    at_leaves = (target.sums(table.labels, each, leaves, len(layout)) for each in weightings)
    return [layout.sum_up(sums) for sums in at_leaves]


def exact_sums(layout: Layout, table: Table, workers: Workers | None = None) -> NodeSums:
    """No order of the rows can change them."""
    units = to_units(table.weights, len(table))
    weightings = (None, units.weights) if units.weights.size else (None,)
    sums = node_sums(layout, table, *weightings, workers=workers)
    return NodeSums(sums[0].astype(float), sums[-1] / units.per_weight)


def grown_sums(layout: Layout, grower: Grower, units: Units) -> NodeSums:
    weights = grower.totals[: len(layout)] / units.per_weight
    if grower.table.weights is None:
        return NodeSums(weights, weights)
    return NodeSums(
        node_sums(layout, grower.table, None, workers=grower.workers)[0].astype(float), weights
    )


def blended_sums(layout: Layout, table: Table, weights: np.ndarray) -> NodeSums:
    """From the weights at the leaves, with each row divided among branches as it is when scored.

    A light row's parts cannot be told from its weight, which has too few units to divide finely.
    """
    weights = layout.sum_up(weights * layout.is_leaf[:, None])
    totals, router = weights.sum(axis=1), Router(layout)
    shares = totals / np.maximum(totals[layout.parent], 1e-300)
    per_row, counts = 2.0 ** (61 - len(table).bit_length()), np.zeros(weights.shape, np.int64)
    step = max(64, _PARTS_AT_ONCE // len(layout)) if np.isnan(table.matrix.min()) else len(table)
    for start in range(0, len(table), step):
        rows, leaves, parts = router.reach(table.matrix[start : start + step], shares)
        units = np.ceil(parts * per_row).astype(np.int64) * (totals[leaves] > 0)
        np.add.at(counts, (leaves, table.labels[start + rows]), units)
    return NodeSums(layout.sum_up(counts) / per_row, weights)
