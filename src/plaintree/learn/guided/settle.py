"""Fitting a layout that was found with synthetic rows to the real rows alone."""

from dataclasses import replace

import numpy as np

from plaintree.learn.guided.rare_values import value_weights
from plaintree.learn.thresholds import readable_placer
from plaintree.limits import MAX_CATEGORIES
from plaintree.table.training import Table
from plaintree.tree.layout import Layout
from plaintree.tree.routing import Router

_ROUNDING = 1e-9
_ROUTE = (2**31, MAX_CATEGORIES, 2)  # Its node, its category and its branch.


def settled(layout: Layout, table: Table, least_weight: float) -> Layout:
    """The layout as if it had been grown on the table.

    Tests with too little on one side go, thresholds move to the middle of their gaps, and values
    that a test has not met take its larger branch, or else go with the rarest values.
    """
    layout, leaves, larger = without_thin_tests(layout, table, least_weight)
    first = np.where(layout.is_leaf, 0, layout.first_child)
    second = first + ~layout.is_leaf
    lowest, highest, has_blank, routes = _values_met(layout, table, leaves)
    owners, codes, branches = np.array(np.unravel_index(routes, _ROUTE), np.int32)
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
    layout: Layout, table: Table, least_weight: float
) -> tuple[Layout, np.ndarray, np.ndarray]:
    """A test with too little weight on one side gives way to its other side.

    Also gives each row's leaf and, per test, whether its second branch is the larger.
    """
    while True:
        leaves = Router(layout).stops(table.matrix)
        totals = layout.sum_up(np.bincount(leaves, table.row_weights(), len(layout)))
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


def _values_met(layout: Layout, table: Table, leaves: np.ndarray) -> tuple[np.ndarray, ...]:
    """Per node, the range of its rows in its parent's column, and whether its own meets a blank.

    Last, the routes that rows take, in order, as flat positions in an array of the shape _ROUTE.
    """
    lowest, highest = np.full((2, len(layout)), np.nan)
    has_blank = np.zeros(len(layout), bool)
    routes = [np.empty(0, np.intp)]
    rows, nodes = np.arange(len(table)), leaves.astype(np.intp)
    while (below_root := nodes > 0).any():
        rows, nodes = rows[below_root], nodes[below_root]
        parents = layout.parent[nodes]
        values = table.matrix[rows, layout.column[parents]].astype(float)
        np.fmin.at(lowest, nodes, values)
        np.fmax.at(highest, nodes, values)
        has_blank[parents[np.isnan(values)]] = True
        coded = np.flatnonzero((layout.n_routes[parents] > 0) & ~np.isnan(values))
        taken = (
            parents[coded],
            values[coded].astype(np.intp),
            nodes[coded] - layout.first_child[parents[coded]],
        )
        routes.append(np.unique(np.ravel_multi_index(taken, _ROUTE)))
        nodes = parents
    return lowest, highest, has_blank, np.unique(np.concatenate(routes))
