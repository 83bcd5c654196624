"""Improving a tree one test at a time, with the subtrees below each test held fixed.

With the subtrees fixed, each row simply does better down one branch, by some amount. The best
test is then the split that makes the fewest weighted errors about that, which the grower finds
exactly. This is tree alternating optimisation (Carreira-Perpinan and Tavallali, 2018).
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plaintree.learn.grower import Grower, Level, Units, first_best
from plaintree.learn.guided.naming import candidate_bits
from plaintree.learn.records import NONE, SearchSettings
from plaintree.learn.tallies import MISTAKES
from plaintree.learn.thresholds import on_lower_value
from plaintree.table.target import Target
from plaintree.table.training import Table
from plaintree.threads import Workers
from plaintree.tree.layout import Layout, ranges, starts_of
from plaintree.tree.routing import Router

_LOSS_PER_BIT = 0.3  # To change to a text column, whose free choice of sides would fit noise.


class Losses(NamedTuple):
    of: Callable[[np.ndarray, np.ndarray], np.ndarray]  # Of rows, from their leaves and labels.
    span: float  # No two differ by more.
    values: np.ndarray  # Per node, its mean or its share of the last class.


def refit(old: Layout, table: Table, losses: Losses, price: float, workers: Workers) -> Layout:
    """A test goes if one subtree does as well for its price."""
    return _Refitter(old, table, losses, price, workers).layout()


class _Refitter:
    """Grows the tree anew. Each new node stands in for an old one, and the class of a row there is
    whether the old node's subtree of higher value suits it better. So directions still apply.
    """

    def __init__(
        self, old: Layout, table: Table, losses: Losses, price: float, workers: Workers
    ) -> None:
        self._old, self._router, self._table, self._losses = old, Router(old), table, losses
        self._units_per_loss = 2.0**50 / (table.row_weights().sum() * (losses.span + 1e-9))
        self._prices = price * old.sum_up(old.is_leaf.astype(int))
        pairs = np.where(old.is_leaf, 0, old.first_child + np.array([[0], [1]]))
        self._low_and_high = np.where(np.greater(*losses.values[pairs]), pairs[::-1], pairs)
        self._originals = np.zeros(1, np.intp)  # The old node of each new one.
        sides = replace(table, target=Target((0, 1)), labels=np.zeros(len(table), np.int32))
        units = Units(np.ones(len(table), np.int64), 1.0, float(len(table)))
        self._grower = Grower(sides, units, SearchSettings(MISTAKES, every_column=True), workers)

    def layout(self) -> Layout:
        grower, old = self._grower, self._old
        while (open_nodes := np.flatnonzero(~old.is_leaf[self._originals[grower.newest]])).size:
            undecided = open_nodes = grower.newest.start + open_nodes
            while len(undecided):
                undecided = self._label_by_better_subtree(undecided)
            chosen = self._choose(grower.search(open_nodes))
            grower.divide(chosen)
            leanings = np.diff(grower.totals[grower.newest]).reshape(-1, 2)
            swapped = leanings[:, 0] > leanings[:, 1]
            pairs = self._low_and_high[:, self._originals[open_nodes[chosen != NONE]]]
            originals = np.where(swapped, pairs[::-1], pairs).T.ravel()
            self._originals = np.concatenate([self._originals, originals])
            grower.nodes["is_open"][grower.newest] = ~old.is_leaf[originals]
        return grower.layout(on_lower_value)

    def _choose(self, level: Level) -> np.ndarray:
        found = level.candidates
        is_category = self._grower.is_category
        bits = candidate_bits(found, is_category) * is_category[:, None]
        bits[self._old.column[self._originals[level.ids]], np.arange(len(level.ids))] = 0
        gains = found["gain"] - _LOSS_PER_BIT * self._units_per_loss * bits
        chosen = first_best(np.where(found["gain"] > 0, gains, -np.inf), 0.0)
        return np.where(self._old.is_leaf[self._originals[level.ids]], NONE, chosen)

    def _label_by_better_subtree(self, nodes: np.ndarray) -> np.ndarray:
        """Return the nodes that now stand in for one of their old children, as that did better."""
        grower, old, originals = self._grower, self._old, self._originals[nodes]
        starts = grower.nodes["start"][nodes]
        sizes = grower.nodes["stop"][nodes] - starts
        items = ranges(starts, sizes)
        rows = grower.items.rows.take(items).astype(np.intp)
        labels, weights = self._table.labels.take(rows), self._table.row_weights().take(rows)
        options = np.array([originals, *self._low_and_high[:, originals]])
        losses = np.empty((3, len(rows)))

        def try_option(option: int, _: int) -> None:
            ends = options[option].astype(np.uint32).repeat(sizes)
            self._router.advance(self._table.matrix, rows, ends)
            np.multiply(self._losses.of(ends.astype(np.intp), labels), weights, out=losses[option])

        grower.workers.share(try_option, range(3))
        stakes = (np.abs(losses[1] - losses[2]) * self._units_per_loss).astype(np.int64) + 1
        grower.relabel(nodes, items, losses[1] > losses[2], stakes)
        totals = np.add.reduceat(losses, starts_of(sizes), axis=1) + self._prices[options]
        best = totals.argmin(axis=0)
        self._originals[nodes] = options[best, np.arange(len(nodes))]
        return nodes[(best > 0) & ~old.is_leaf[self._originals[nodes]]]
