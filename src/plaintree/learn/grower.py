"""The exact grower. It sorts each column once, and hands that order down the tree."""

import numpy as np

from plaintree.learn import amounts, dividing, search
from plaintree.learn.level_grower import Level, LevelGrower, longer
from plaintree.learn.records import (
    CANDIDATE,
    MISSING,
    NONE,
    Items,
    LevelArrays,
    SearchSettings,
)
from plaintree.learn.sorting import sort_columns
from plaintree.learn.tallies import X_LOG_X, buffers
from plaintree.learn.thresholds import Placer
from plaintree.learn.units import Units, ties
from plaintree.limits import MAX_ROWS, check_limit
from plaintree.schema import Column, with_blanks
from plaintree.table.training import Table
from plaintree.threads import CELLS_PER_THREAD, Workers
from plaintree.tree.layout import LEAF, Layout

_CELLS_PER_TASK = 2**17  # So that entries are still in the cache when they are searched.
_LARGE_NODE = 500  # Rows.


class Grower(LevelGrower):
    def __init__(
        self, table: Table, units: Units, settings: SearchSettings, workers: Workers
    ) -> None:
        super().__init__(table, units, settings, workers)
        n_rows, width = table.matrix.shape
        self.slots = np.arange(width + workers.size)  # Each thread has a spare row of entries.
        self._make_room_for_entries(n_rows)
        sort_columns(table.matrix, self.items.labels, self.entries, workers)
        self.had_missing = (self.entries[:width, n_rows - 1] & MISSING).tolist()
        most_runs = min(n_rows, max(len(column.categories) for column in table.columns) + 1)
        self.buffers = [buffers(n_rows, table.target.width, most_runs) for _ in range(workers.size)]
        self.hands = np.empty((workers.size, 2, dividing.DEALT_AT_ONCE), np.uint32)
        self.cursors = np.empty((workers.size, most_runs + 16, 2), np.int64)
        self.routes, self.n_routes = np.empty((0, 2), np.int32), 0
        self._parents, self._n_items = np.zeros(0, np.intp), n_rows
        self._unmeasured = bool(settings.row_units)

    def _unchanging(self) -> tuple[object, ...]:
        return self.buffers, self.hands, self.cursors

    def open_nodes(self) -> np.ndarray:
        if self._unmeasured:  # This waits until now, so that the last level is never measured.
            self._measure_newest()
        return super().open_nodes()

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
        level, tasks = self._level, []
        n_nodes, n_routes, n_items = self.n_nodes, self.n_routes, 0
        for own in self.shares_of_threads(level.open_nodes):
            span = own.start, own.stop - 1
            tasks.append((span, (n_nodes, n_routes, n_items)))
            more = dividing.demand(*span, chosen, level, self.settings)
            n_nodes, n_routes, n_items = n_nodes + more[0], n_routes + more[1], n_items + more[2]
        self._make_room_for_nodes(n_nodes)
        level = level._replace(nodes=self.nodes, totals=self.totals)
        if n_routes > len(self.routes):
            self.routes = longer(self.routes, 2 * n_routes)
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
        parts = self.shares_of_threads(np.arange(self.newest.start, self.newest.stop))
        self.workers.share(
            lambda own, _: amounts.measure(nodes[own], totals[own], spans[own], *rest),
            parts,
        )

    def _make_room_for_entries(self, n_items: int) -> None:
        self.entries = np.empty((len(self.slots), n_items), np.uint32)
        subsets = self.is_category.any() and not self.settings.many_way
        self.sides = np.empty((len(self.is_category), n_items * subsets), np.uint8)
        self.moves = np.empty((2, n_items), np.uint32)

    def _take_more_items(self, n_items: int) -> None:
        """Blending copies rows, so a level can outgrow the table."""
        check_limit(n_items, MAX_ROWS, "parts of rows with missing values", "Use CART.")
        n_items, entries = n_items * 3 // 2, self.entries
        self.items = Items(*(np.resize(part, n_items * bool(part.size)) for part in self.items))
        self.spare_items = Items(*map(np.empty_like, self.items))
        self._make_room_for_entries(n_items)
        self.entries[:, : entries.shape[1]] = entries
        sizes = (n_items, self.totals.shape[1], self.cursors.shape[1])
        self.buffers = [buffers(*sizes) for _ in self.buffers]
