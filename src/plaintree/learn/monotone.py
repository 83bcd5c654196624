"""Making a whole tree's answers follow its columns' directions.

The search refuses a test that goes the wrong way, but leaves under different tests can still
disagree. So leaves that a row can move between are pooled until they agree: isotonic regression.
That takes the square of the leaves, so a large tree is pooled in its busiest part, and each leaf
below that is held between its neighbours.
"""

from dataclasses import replace

import numpy as np

from plaintree.schema import Column
from plaintree.tree.layout import Layout
from plaintree.tree.model import Tree
from plaintree.tree.outcomes import cheapest

_POOLED_LEAVES, _ROWS_PER_POOLED = (64, 256), 50  # These limits keep pooling quicker than growing.


def made_monotone(tree: Tree, merge: bool = True) -> Tree:
    """With `merge`, tests that no longer change the answer go, unless a person chose them."""
    if not any(column.direction for column in tree.columns):
        return tree
    most_pooled = int(np.clip(tree.root.rows // _ROWS_PER_POOLED, *_POOLED_LEAVES))
    values = monotone_values(
        tree, tree.means.prediction if tree.means else tree.probabilities[:, 1], most_pooled
    )
    if merge:
        layout = tree.layout
        low, high = (np.where(layout.is_leaf, values, far) for far in (np.inf, -np.inf))
        high[list(tree.chosen_tests)] = np.inf
        for level in layout.levels[:0:-1]:
            np.minimum.at(low, layout.parent[level], low[level])
            np.maximum.at(high, layout.parent[level], high[level])
        values = np.where(low < high, values, low)[layout.pruned(low < high)[1]]
        tree = tree.pruned(low < high)
    if tree.means:
        return replace(tree, outcomes=replace(tree.means, prediction=values))
    old = tree.by_class
    moved = (values != old.probabilities[:, 1])[:, None]
    chances = np.where(moved, np.stack([1 - values, values], axis=1), old.probabilities)
    factors = 1 if old.class_weights is None or old.are_scores else old.class_weights
    labels = cheapest(chances * factors, old.costs)
    return replace(tree, outcomes=replace(old, probabilities=chances, labels=labels))


def monotone_values(tree: Tree, values: np.ndarray, most_pooled: int) -> np.ndarray:
    """Per node, values near to these whose leaves go the right way."""
    layout, weights = tree.layout, tree.outcomes.fitted_weights.sum(axis=1)
    tests, splits = np.flatnonzero(~layout.is_leaf), np.zeros(len(layout), bool)
    splits[tests[np.argsort(-tree.totals[tests], kind="stable")[: most_pooled - 1]]] = True
    top, kept = layout.pruned(splits)
    cells, is_below = kept[top.is_leaf], _leaf_order(top, tree.columns)
    values = values.copy()
    values[cells] = pooled = _isotonic(values[cells], weights[cells], is_below)
    if len(top) == len(layout):
        return values
    low, high = np.full(len(layout), -np.inf), np.full(len(layout), np.inf)
    middles = pooled[:, None] / 2 + pooled / 2
    low[cells] = middles.max(axis=0, where=is_below, initial=-np.inf)
    high[cells] = middles.min(axis=1, where=is_below, initial=np.inf)
    directions = np.array([column.direction for column in tree.columns])[layout.column]
    directions[layout.threshold == np.inf] = 0
    for level in layout.levels:
        nodes = level.start + np.flatnonzero(~(layout.is_leaf[level] | splits[level]))
        pairs = layout.first_child[nodes] + np.array([[0], [1]])
        low[pairs], high[pairs] = low[nodes], high[nodes]
        values[pairs] = values[pairs].clip(low[nodes], high[nodes])
        lesser, greater = np.where(directions[nodes] > 0, pairs, pairs[::-1])[
            :, directions[nodes] != 0
        ]
        high[lesser] = low[greater] = middle = values[lesser] / 2 + values[greater] / 2
        values[lesser] = np.minimum(values[lesser], middle)
        values[greater] = np.maximum(values[greater], middle)
    return values


def _leaf_order(layout: Layout, columns: tuple[Column, ...]) -> np.ndarray:
    """[a, b]: whether a row can pass from leaf a to b by a move that must not lower its answer."""
    n_leaves = int(layout.is_leaf.sum())
    n_apart = np.zeros((n_leaves, n_leaves), np.int32)
    is_below = np.zeros((n_leaves, n_leaves), bool)
    for at in layout.tested_columns:
        admits = _admitted_values(layout, at)
        apart = (as_numbers := admits.astype(np.float32)) @ as_numbers.T == 0
        n_apart += apart
        if columns[at].direction:
            known = admits[:, 2:]
            places = np.where(
                known.any(axis=1), known.argmax(axis=1) * columns[at].direction, np.nan
            )
            is_below |= apart & (places[:, None] < places)
    return is_below & (n_apart == 1)


def _admitted_values(layout: Layout, column: int) -> np.ndarray:
    """[leaf, kind of value]: a blank, an unseen category, then each range or category in order."""
    tests = np.flatnonzero(layout.column == column)
    routes = np.flatnonzero((layout.column == column).repeat(layout.n_routes))
    if len(routes):
        codes, places = np.unique(layout.route_code[routes], return_inverse=True)
        second = np.tile(layout.unseen[tests, None] == 1, 2 + len(codes))
        owners = np.arange(len(tests)).repeat(layout.n_routes[tests])
        second[owners, 2 + places] = layout.route_branch[routes]
    else:
        ends = np.unique(np.r_[layout.threshold[tests], np.inf])
        second = np.r_[np.inf, np.inf, ends] > layout.threshold[tests, None]
    second[:, 0] = layout.missing[tests]
    admits = np.ones((len(layout), second.shape[1]), bool)
    admits[layout.first_child[tests]], admits[layout.first_child[tests] + 1] = ~second, second
    for level in layout.levels[1:]:
        admits[level] &= admits[layout.parent[level]]
    return admits[layout.is_leaf]


def _isotonic(values: np.ndarray, weights: np.ndarray, is_below: np.ndarray) -> np.ndarray:
    """By generalised pooling of adjacent violators (Burdakov and others, 2006).

    Leaves enter from the lowest up, and each absorbs the pools below it that have a higher value.
    """
    values, weights, below = values.copy(), weights.copy(), is_below.T.copy()
    pools, n_waiting = np.arange(len(values)), below.sum(axis=1)
    for _ in range(len(values)):
        leaf = np.where(n_waiting, np.inf, values).argmin()
        n_waiting -= is_below[leaf]
        n_waiting[leaf] = -1
        while len(lower := pools[below[leaf] & (pools != leaf)]):
            if values[worst := lower[values[lower].argmax()]] <= values[leaf]:
                break
            weights[leaf] += weights[worst]
            values[leaf] += (values[worst] - values[leaf]) * (weights[worst] / weights[leaf])
            below[leaf] |= below[worst]
            pools[pools == worst] = leaf
    return values[pools]
