"""The one grower. It goes a level at a time, and an algorithm chooses among the tests found."""

import math
from collections.abc import Callable
from copy import deepcopy
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from plaintree.learn import amounts, dividing, search
from plaintree.learn.records import (
    CANDIDATE,
    MISSING,
    NODE,
    NONE,
    Items,
    LevelArrays,
    SearchSettings,
)
from plaintree.learn.sorting import sort_columns
from plaintree.learn.tallies import GINI, X_LOG_X, buffers
from plaintree.learn.thresholds import Placer
from plaintree.limits import MAX_ROWS, check_limit
from plaintree.schema import Column, with_blanks
from plaintree.table.training import Table
from plaintree.threads import CELLS_PER_THREAD, Workers
from plaintree.tree.layout import LEAF, Layout, starts_of

_CELLS_PER_TASK = 2**17  # So that entries are still in the cache when they are searched.
_LARGE_NODE = 500  # Rows.
_ROUNDING = 4e-15


class Units(NamedTuple):
    """Weights as whole numbers. `weights` is empty where each row weighs `per_weight` units."""

    weights: np.ndarray
    per_weight: float  # Units in a weight of 1.
    total: float


class Level(NamedTuple):
    """The nodes that may be split, for an algorithm to choose from."""

    candidates: np.ndarray  # [column, node] of CANDIDATE.
    ids: np.ndarray
    weights: np.ndarray  # In units.
    parents: np.ndarray
    ties: np.ndarray  # Gains that differ by less are equal.
    worth: np.ndarray | float = 1.0  # What makes gains comparable between nodes.


Chooser = Callable[[Level], np.ndarray]  # Gives a column, or NONE, for each node.


def to_units(weights: np.ndarray | None, n_rows: int, divisible: bool = False) -> Units:
    """Whole weights stay as they are, unless rows are to be divided. Others keep about 40 bits."""
    if weights is None and not divisible:
        return Units(np.empty(0, np.int64), 1.0, float(n_rows))
    weights = np.ones(n_rows) if weights is None else weights
    whole = not divisible and bool((weights == np.rint(weights)).all())
    per_weight = units_per_weight(weights.max(), n_rows, whole)
    units = in_units(weights, per_weight)
    return Units(units, per_weight, float(units.sum()))


def units_of(table: Table) -> Units:
    """For a numeric target, units are fine enough to divide each row between two classes."""
    if table.target.task == "classification" or table.weights is not None:
        return to_units(table.weights, len(table), table.target.task == "regression")
    per_weight = units_per_weight(1.0, len(table), False)
    return Units(np.empty(0, np.int64), per_weight, per_weight * len(table))


def units_per_weight(largest: float, n_rows: int, whole: bool) -> float:
    bits = math.ceil(math.log2(largest) + math.log2(n_rows))
    return 1.0 if whole and bits < 60 else 2.0 ** min(60 - bits, 1000)


def in_units(weights: np.ndarray, per_weight: float) -> np.ndarray:
    return np.maximum(np.rint(weights * per_weight), 1).astype(np.int64)


def rounding_tie(criterion: int, units: Units) -> float:
    """The rounding error of a score, relative to its node's weight."""
    return _ROUNDING * (1.0 if criterion == GINI else math.log2(units.total + 2))


def numeric_settings(criterion: int, n_rows: int, units: Units) -> SearchSettings:
    """Each row's amount is rounded to a unit, which is more than a score's own rounding."""
    tie = 8 * _ROUNDING + 2 * n_rows / units.total
    return SearchSettings(criterion, tie=tie, row_units=int(min(max(units.per_weight, 1), 2**60)))


def ties(totals: np.ndarray, settings: SearchSettings) -> np.ndarray:
    """From [node, class] weights. Scores of amounts are small where one class is."""
    if settings.row_units:
        return settings.tie * 2 * np.sqrt(totals[..., 0].astype(float) * totals[..., 1])
    return settings.tie * totals.sum(axis=-1)


def first_best(
    gains: np.ndarray, tie: np.ndarray | float, least: np.ndarray | float = -math.inf
) -> np.ndarray:
    """Per node, the lowest column that ties for the best gain; NONE if that is under `least`."""
    best = gains.max(axis=0)
    return np.where(best + tie > least, (gains >= best - tie).argmax(axis=0), NONE)


class Grower:
    """`grow` does it all. A caller may instead `search` and `divide` each level itself."""

    def __init__(
        self, table: Table, units: Units, settings: SearchSettings, workers: Workers
    ) -> None:
        self.table, self.settings, self.workers = table, settings, workers
        n_rows, width = table.matrix.shape
        n_classes, numeric = table.target.width, bool(settings.row_units)
        labels = np.zeros(n_rows, np.uint16) if numeric else table.labels.astype(np.uint16)
        self.is_category = np.array([column.is_unordered for column in table.columns])
        self.directions = np.array([column.direction for column in table.columns], np.int8)
        self.spare_items: Items
        rows, unfilled = np.arange(n_rows, dtype=np.int32), np.empty(n_rows * numeric, np.int64)
        self.items = Items(rows, labels, units.weights.copy(), unfilled)
        self.slots = np.arange(width + workers.size)  # Each thread has a spare row of entries.
        self._make_room_for_items(n_rows)
        sort_columns(table.matrix, labels, self.entries, workers)
        self.had_missing = (self.entries[:width, n_rows - 1] & MISSING).tolist()
        most_runs = min(n_rows, max(len(column.categories) for column in table.columns) + 1)
        self.buffers = [buffers(n_rows, n_classes, most_runs) for _ in range(workers.size)]
        self.hands = np.empty((workers.size, 2, dividing.DEALT_AT_ONCE), np.uint32)
        self.cursors = np.empty((workers.size, most_runs + 16, 2), np.int64)

        self.nodes, self.totals = np.zeros(256, NODE), np.zeros((256, n_classes), np.int64)
        self.routes = np.empty((0, 2), np.int32)
        self.n_nodes, self.n_routes = 1, 0
        if units.weights.size:
            np.add.at(self.totals[0], labels, units.weights)
        else:
            self.totals[0] = np.bincount(labels, minlength=n_classes)
        root, errors = self.nodes[0], self.totals[0].sum() - self.totals[0].max()
        root["column"], root["stop"], root["weight"] = LEAF, n_rows, units.total
        root["is_open"] = errors > settings.slack and n_rows >= settings.min_split_rows
        self.newest = slice(0, 1)  # The deepest level's nodes.
        self._parents, self._n_items = np.zeros(0, np.intp), n_rows
        self._unmeasured = numeric

    def grow(self, choose: Chooser, max_depth: int | None = None) -> None:
        depth = 0
        while depth != max_depth and (open_nodes := self.open_nodes()).size:
            self.divide(choose(self.search(open_nodes)))
            depth += 1

    def copy(self) -> "Grower":
        """One that goes on from here by itself, without sorting the columns again."""
        shared = (self.table, self.workers, self.buffers, self.hands, self.cursors)
        return deepcopy(self, {id(part): part for part in shared})

    def open_nodes(self) -> np.ndarray:
        if self._unmeasured:  # Not before, as the last level never needs it.
            self._measure_newest()
        return self.newest.start + self.nodes["is_open"][self.newest].nonzero()[0]

    def layout(self, place: Placer) -> Layout:
        nodes, routes = self.nodes[: self.n_nodes], self.routes[: self.n_routes]
        matrix = self.table.matrix
        column, threshold = nodes["column"].copy(), np.full(len(nodes), np.nan)
        cuts = ((column != LEAF) & (nodes["n_routes"] == 0)).nonzero()[0]
        tested, upper_row = column[cuts], nodes["upper_row"][cuts]
        lower = matrix[nodes["lower_row"][cuts], tested].astype(float)
        upper = np.where(upper_row < 0, np.nan, matrix[upper_row, tested].astype(float))
        threshold[cuts] = place(tested, lower, upper)
        names = ("n_children", "missing", "unseen", "n_routes")
        codes = matrix[routes[:, 0], column.repeat(nodes["n_routes"])].astype(np.int32)
        arrays = (nodes[name].copy() for name in names)
        return Layout(column, threshold, *arrays, codes, routes[:, 1].copy())  # type: ignore[call-arg]

    def columns(self) -> tuple[Column, ...]:
        return with_blanks(self.table.columns, self.had_missing)

    def search_columns(self, columns: range, level: LevelArrays, worker: int) -> None:
        scratch = X_LOG_X, self.buffers[worker], self._best_gains[worker], self._ascending
        search.search(columns.start, columns.stop, level, self.items, self.settings, *scratch)

    def search(self, open_nodes: np.ndarray) -> Level:
        """Hand the parents' entries down, and find each column's best test at each open node."""
        width, parents, n_items = len(self.is_category), self._parents, self._n_items
        candidates = np.empty((width, open_nodes.size), CANDIDATE)
        self._best_gains = np.full((self.workers.size, open_nodes.size), -np.inf)
        self._level = LevelArrays(
            self.entries, self.slots, self.is_category, self.directions, self.nodes, self.totals,
            open_nodes, candidates, self.sides,
        )  # fmt: skip

        def advance(columns: range, worker: int) -> None:
            if parents.size:
                dividing.partition(
                    columns.start, columns.stop, self.entries, self.slots, width + worker,
                    self.nodes, parents, self.moves, self.cursors[worker], self.hands[worker],
                )  # fmt: skip
            self.search_columns(columns, self._level, worker)

        self._ascending = n_items < max(_LARGE_NODE * open_nodes.size, CELLS_PER_THREAD)
        if n_items * width < 2 * CELLS_PER_THREAD:
            advance(range(width), 0)
        else:
            step = max(1, min(_CELLS_PER_TASK // n_items, width // (2 * self.workers.size)))
            tasks = [range(width)[at : at + step] for at in range(0, width, step)]
            if not self._ascending:  # An early record lets the other columns skip most blocks.
                wins = np.bincount(self.nodes["column"][: self.n_nodes] + 1, minlength=width + 1)
                tasks.sort(key=lambda own: -wins[own.start + 1 : own.stop + 1].max())
            self.workers.share(advance, tasks)
        weights, above = self.nodes["weight"][open_nodes], self.nodes["parent"][open_nodes]
        level = Level(candidates, open_nodes, weights, above, self.settings.tie * weights)
        if not self.settings.row_units:
            return level
        return level._replace(
            ties=ties(self.totals[open_nodes], self.settings),
            worth=amounts.worth(self._target_spans[open_nodes - self.newest.start], self.settings),
        )

    def divide(self, chosen: np.ndarray) -> None:
        """Split each node of the latest search by its chosen column, unless that is NONE."""
        level, tasks = self._level, []
        n_nodes, n_routes, n_items = self.n_nodes, self.n_routes, 0
        for span in self._spans(level.open_nodes):
            tasks.append((span, (n_nodes, n_routes, n_items)))
            more = dividing.demand(*span, chosen, level, self.settings)
            n_nodes, n_routes, n_items = n_nodes + more[0], n_routes + more[1], n_items + more[2]
        if n_nodes > len(self.nodes):
            remedy = "Limit the tree's depth, or check that the target is the right column."
            self.table.check_room(n_nodes, "nodes", remedy)
            # A binary tree has under two nodes a row, so it need not always double.
            size = max(n_nodes * 5 // 4, min(2 * n_nodes, 2 * len(self.table)))
            self.nodes, self.totals = _longer(self.nodes, size), _longer(self.totals, size)
            level = level._replace(nodes=self.nodes, totals=self.totals)
        if n_routes > len(self.routes):
            self.routes = _longer(self.routes, 2 * n_routes)
        if n_items > self.entries.shape[1]:
            self._take_more_items(n_items)
        shared = chosen, level, self.items, self.spare_items, self.settings, self.routes, self.moves
        self.workers.share(lambda task, _: dividing.divide(*task[0], *shared, task[1]), tasks)
        self.newest, self._parents = slice(self.n_nodes, n_nodes), level.open_nodes[chosen != NONE]
        self.n_nodes, self.n_routes, self._n_items = n_nodes, n_routes, n_items
        self.items, self.spare_items = self.spare_items, self.items
        del self._level  # Its arrays may be large, and some have been replaced.
        self._unmeasured = bool(self.settings.row_units and n_items)

    def _measure_newest(self) -> None:
        self._unmeasured = False
        nodes, totals = self.nodes[self.newest], self.totals[self.newest]
        spans = self._target_spans = np.empty(len(nodes))
        rest = self.items, self.items.amounts.view(float), self.table.labels, self.settings
        parts = self._spans(np.arange(self.newest.start, self.newest.stop))
        self.workers.share(
            lambda own, _: amounts.measure(nodes[own], totals[own], spans[own], *rest),
            [slice(first, last + 1) for first, last in parts],
        )

    def relabel(
        self, nodes: np.ndarray, items: np.ndarray, labels: np.ndarray, units: np.ndarray
    ) -> None:
        """Give all the items of some open nodes, in order, new labels of 0 or 1 and new weights."""
        starts = starts_of(self.nodes["stop"][nodes] - self.nodes["start"][nodes])
        self.items.labels[items], self.items.weights[items] = labels, units
        self.totals[nodes, 1] = np.add.reduceat(units * labels, starts)
        self.totals[nodes, 0] = np.add.reduceat(units, starts) - self.totals[nodes, 1]

    def _spans(self, open_nodes: np.ndarray) -> list[tuple[int, int]]:
        """The first and last of each thread's open nodes, with about equally many items."""
        n_items = int(self.nodes["stop"][open_nodes[-1]])
        if self.workers.size == 1 or n_items < 2 * CELLS_PER_THREAD:
            return [(0, len(open_nodes) - 1)]
        middles = (self.nodes["start"][open_nodes] + self.nodes["stop"][open_nodes]) // 2
        edges = middles.searchsorted(np.linspace(0, n_items + 1, self.workers.size + 1)).tolist()
        return [(first, stop - 1) for first, stop in pairwise(edges) if stop > first]

    def _make_room_for_items(self, n_items: int) -> None:
        self.entries = np.empty((len(self.slots), n_items), np.uint32)
        subsets = self.is_category.any() and not self.settings.many_way
        self.sides = np.empty((len(self.is_category), n_items * subsets), np.uint8)
        self.moves = np.empty((2, n_items), np.uint32)
        self.spare_items = Items(*map(np.empty_like, self.items))

    def _take_more_items(self, n_items: int) -> None:
        """Blending copies rows, so a level can outgrow the table."""
        check_limit(n_items, MAX_ROWS, "parts of rows with missing values", "Use CART.")
        n_items, entries = n_items * 3 // 2, self.entries
        self.items = Items(*(np.resize(part, n_items * bool(part.size)) for part in self.items))
        self._make_room_for_items(n_items)
        self.entries[:, : entries.shape[1]] = entries
        sizes = (n_items, self.totals.shape[1], self.cursors.shape[1])
        self.buffers = [buffers(*sizes) for _ in self.buffers]


def _longer(array: np.ndarray, size: int) -> np.ndarray:
    longer = np.zeros((size, *array.shape[1:]), array.dtype)
    longer[: len(array)].view(np.uint8)[:] = array.view(np.uint8)  # Records copy field by field.
    return longer
