"""Fitting a layout that was found with synthetic rows to the real rows alone."""

from dataclasses import replace

import numpy as np

from plaintree.kernel import kernel
from plaintree.learn.guided.rare_values import value_weights
from plaintree.learn.thresholds import readable_placer
from plaintree.table.matrix import flat
from plaintree.table.training import Table
from plaintree.threads import Workers
from plaintree.tree.layout import Layout, starts_of
from plaintree.tree.routing import CHUNK_ROWS, Router

_ROUNDING = 1e-9


def settled(layout: Layout, table: Table, least_weight: float, workers: Workers) -> Layout:
    """The layout as if it had been grown on the table.

    Tests with too little on one side go, thresholds move to the middle of their gaps, and values
    that a test has not met take its larger branch, or else go with the rarest values.
    """
    layout, leaves, larger = without_thin_tests(layout, table, least_weight, workers)
    first = np.where(layout.is_leaf, 0, layout.first_child)
    second = first + ~layout.is_leaf
    lowest, highest, has_blank, routes = _values_met(layout, table, leaves, workers)
    owners, codes, branches = routes
    n_routes = np.bincount(owners, minlength=len(layout)).astype(np.int32)
    layout = replace(layout, n_routes=n_routes, route_code=codes, route_branch=branches)
    cuts = np.flatnonzero(~np.isnan(layout.threshold))
    lower, upper = highest[first[cuts]], lowest[second[cuts]]
    # A test that has come to part only blanks from the rest must have the blanks second.
    turned = np.isnan(lower)
    lower[turned], upper[turned] = upper[turned], np.nan
    threshold, missing = layout.threshold.copy(), np.where(has_blank, layout.missing, larger)
    threshold[cuts] = readable_placer(table)(layout.column[cuts], lower, upper)
    missing[cuts[turned]] = 1
    unseen = _unseen_branches(layout, table, larger)
    layout = replace(layout, threshold=threshold, missing=missing, unseen=unseen)
    pair = first[cuts[turned]], second[cuts[turned]]
    return _rearranged(layout, np.concatenate(pair), np.concatenate(pair[::-1]))


def without_thin_tests(
    layout: Layout, table: Table, least_weight: float, workers: Workers | None = None
) -> tuple[Layout, np.ndarray, np.ndarray]:
    """A test with too little weight on one side gives way to its other side.

    Also gives each row's leaf and, per test, whether its second branch is the larger.
    """
    while True:
        leaves = Router(layout).stops(table.matrix, workers)
        totals = layout.sum_up(np.bincount(leaves, table.weights, len(layout)))
        first = np.where(layout.is_leaf, 0, layout.first_child)
        second = first + ~layout.is_leaf
        larger = totals[second] > totals[first] * (1 + _ROUNDING)
        lighter = np.minimum(totals[first], totals[second])
        thin = ~layout.is_leaf & (lighter <= least_weight * (1 - _ROUNDING))
        if not thin.any():
            return layout, leaves, larger
        layout = _rearranged(layout, np.flatnonzero(thin), (first + larger)[thin])


def _unseen_branches(layout: Layout, table: Table, larger: np.ndarray) -> np.ndarray:
    """Values that training met once are the best sample of those that it never met (Good, 1953).

    So new values go where clearly most of those went.
    """
    owners, leaning, count = (
        np.arange(len(layout)).repeat(layout.n_routes),
        *np.zeros((2, len(layout))),
    )
    for at in np.unique(layout.column[owners]).tolist():
        routes = np.flatnonzero(layout.column[owners] == at)
        routes = routes[value_weights(table, at)[layout.route_code[routes]] < 1.5]
        np.add.at(leaning, owners[routes], 2 * layout.route_branch[routes] - 1)
        np.add.at(count, owners[routes], 1)
    branches = np.where(leaning**2 > 4 * count, leaning > 0, larger)  # Two standard errors.
    return (branches & (layout.n_routes > 0)).astype(np.int32)


def _rearranged(layout: Layout, nodes: np.ndarray, replacements: np.ndarray) -> Layout:
    test_of = np.arange(len(layout))
    test_of[nodes] = replacements
    return layout.pruned(~layout.is_leaf[test_of], test_of)[0]


def _values_met(
    layout: Layout, table: Table, leaves: np.ndarray, workers: Workers
) -> tuple[np.ndarray, ...]:
    """Per node, the range of its rows in its parent's column, and whether its own meets a blank.

    Last, the routes that rows take, in order: a row each of nodes, of categories and of branches.
    """
    columns = layout.column[layout.parent]
    sizes = np.array([len(column.categories) for column in table.columns] + [0])
    sizes = sizes[columns] * (layout.n_routes > 0)[layout.parent]
    sizes[0] = 0
    links = np.column_stack([layout.parent, columns, np.where(sizes, starts_of(sizes), -1)])
    found = np.tile([np.inf, -np.inf, 0.0], (workers.size, len(layout), 1))
    is_met, cells = np.zeros(sizes.sum(), bool), flat(table.matrix)
    workers.share(
        lambda at, worker: _climb(
            *cells, at, leaves[at : at + CHUNK_ROWS], links, found[worker], is_met
        ),
        range(0, len(table), CHUNK_ROWS),
    )
    lowest, highest = found[..., 0].min(axis=0), found[..., 1].max(axis=0)
    lowest, highest = np.where(lowest > highest, np.nan, [lowest, highest])
    has_blank = np.bincount(layout.parent, found[..., 2].sum(axis=0), len(layout)) > 0
    places = np.flatnonzero(is_met)
    children = sizes.cumsum().searchsorted(places, "right")
    parents, codes = layout.parent[children], places - links[children, 2]
    routes = np.array([parents, codes, children - layout.first_child[parents]], np.int32)
    return lowest, highest, has_blank, routes[:, np.lexsort((codes, parents))]


@kernel
def _climb(
    cells: np.ndarray,
    row_step: int,
    column_step: int,
    first_row: int,
    leaves: np.ndarray,
    links: np.ndarray,
    found: np.ndarray,
    is_met: np.ndarray,
) -> None:
    """Take each row from its leaf up to the root, and note its values on the way.

    A link is a node's parent, that one's column, and where the node's categories are in `is_met`.
    """
    for at in range(leaves.size):
        node, start = np.uint64(leaves[at]), (first_row + at) * row_step
        while node:
            value = np.float64(cells[np.uint64(start + links[node, 1] * column_step)])
            if np.isnan(value):
                found[node, 2] = 1.0
            elif links[node, 2] >= 0:
                is_met[np.uint64(links[node, 2] + np.int64(value))] = True
            elif value < found[node, 0] or value > found[node, 1]:
                found[node, 0], found[node, 1] = (
                    min(found[node, 0], value),
                    max(found[node, 1], value),
                )
            node = np.uint64(links[node, 0])
