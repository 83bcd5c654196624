"""A grower for the default learner on large tables, which sorts nothing but a few bins.

Columns are compared by their best cuts between bins. The chosen column's threshold is then placed
exactly, among the rows of the two bins that meet at that cut. A better cut may hide in another bin,
so CART does not use this. It makes binary tests, and limits their sides by weight only.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from plaintree.learn import amounts, histograms, search
from plaintree.learn.coded_rows import CodedRows
from plaintree.learn.grower import Grower
from plaintree.learn.level_grower import Level, LevelGrower
from plaintree.learn.records import (
    CANDIDATE,
    FLAG_BITS,
    MISSING,
    NEW_VALUE,
    NODE,
    NONE,
    Items,
    LevelArrays,
    SearchSettings,
)
from plaintree.learn.tallies import X_LOG_X, buffers
from plaintree.learn.thresholds import Placer
from plaintree.learn.units import Units, ties
from plaintree.table.training import Table
from plaintree.threads import Workers, even_shares
from plaintree.tree.layout import LEAF, Layout

_MOST_COUNTS = 2**22  # In the histograms of the nodes that are searched together.
_NOTHING = np.empty(0, np.int64)


class _Pairs(NamedTuple):
    """Nodes with a column each, as the search sees them. Their entries lie end to end."""

    nodes: np.ndarray
    columns: np.ndarray
    entries: np.ndarray
    ends: np.ndarray
    labels: np.ndarray  # Of the items that the entries name.
    weights: np.ndarray


class _Tests(NamedTuple):
    """Each pair's best test, and what is on either side of it."""

    found: np.ndarray  # CANDIDATE
    lower: np.ndarray  # The values that a threshold lies between, as a `Placer` takes them.
    upper: np.ndarray
    totals: np.ndarray  # [pair, branch, class]
    missing: np.ndarray  # The branch of blanks, or NONE if the node has none.
    routes: np.ndarray  # Three rows: a pair, a category's code, and its branch.
    item_codes: np.ndarray  # The bins of the pairs' items, end to end.


class BinGrower(LevelGrower):
    def __init__(
        self,
        table: Table,
        units: Units,
        settings: SearchSettings,
        workers: Workers,
        coded: CodedRows,
    ) -> None:
        super().__init__(table, units, settings, workers)
        self._coded, self._starts = coded, np.r_[coded.bins.starts, coded.bins.total]
        self._worth: np.ndarray | float = 1.0
        if settings.row_units:  # All nodes keep the root's scale, so that counts can be subtracted.
            span, root = np.empty(1), (self.nodes[:1], self.totals[:1])
            scratch = self.items.amounts.view(float)
            amounts.measure(*root, span, self.items, scratch, table.labels, settings)
            self._worth = float(amounts.worth(span, settings)[0])
        self._counts_per_node = coded.bins.total * table.target.width
        self._above: tuple[np.ndarray, np.ndarray] | None = None  # Nodes, and their histograms.
        self._gaps: list[tuple[np.ndarray, np.ndarray]] = [(np.empty(0), np.empty(0))]
        self._routes = [np.empty((2, 0), np.int32)]

    def _unchanging(self) -> tuple[object, ...]:
        return self._coded, self._above

    def items_changed(self) -> None:
        self._above = None

    def layout(self, place: Placer) -> Layout:
        nodes = self.nodes[: self.n_nodes]
        column, threshold = nodes["column"].copy(), np.full(len(nodes), np.nan)
        tests, (lower, upper) = np.flatnonzero(column != LEAF), np.hstack(self._gaps)
        is_cut = nodes["n_routes"][tests] == 0
        threshold[tests[is_cut]] = place(column[tests[is_cut]], lower[is_cut], upper[is_cut])
        arrays = (nodes[name].copy() for name in ("n_children", "missing", "unseen", "n_routes"))
        return Layout(column, threshold, *arrays, *np.hstack(self._routes))

    def search(self, open_nodes: np.ndarray) -> Level:
        shape = (len(open_nodes), len(self.is_category))
        step = _MOST_COUNTS // self._counts_per_node
        found, self._windows = np.empty(shape, CANDIDATE), np.empty((*shape, 2), np.int64)
        for start in range(0, len(open_nodes), step or 1):
            own = slice(start, start + (step or 1))
            counts = self._search_bins(open_nodes[own], found[own], self._windows[own])
        self._above = (open_nodes, counts) if len(counts) == len(open_nodes) else None
        self._open = open_nodes
        weights, parents = self.nodes["weight"][open_nodes], self.nodes["parent"][open_nodes]
        tie = ties(self.totals[open_nodes], self.settings)
        return Level(found.T, open_nodes, weights, parents, tie, self._worth)

    def divide(self, chosen: np.ndarray) -> None:
        places = np.flatnonzero(chosen != NONE)
        parents, columns = self._open[places], chosen[places]
        self.newest = slice(self.n_nodes, self.n_nodes + 2 * len(parents))
        self._make_room_for_nodes(self.newest.stop)
        self.n_nodes = self.newest.stop
        if not len(parents):
            return
        windows, done = self._windows_at(parents, columns, self._windows[places, columns]), {}

        def divide_some(own: slice, _: int) -> None:
            tests = done[own.start] = self._look_inside(parents[own], windows[own])
            first_child = self.newest.start + 2 * own.start
            self._split(parents[own], windows[own], tests, first_child)

        self.workers.share(divide_some, self.shares_of_threads(parents))
        for _, tests in sorted(done.items()):
            self._gaps.append((tests.lower, tests.upper))
            self._routes.append(tests.routes[1:].astype(np.int32))
        self.items, self.spare_items = self.spare_items, self.items

    def _search_bins(self, nodes: np.ndarray, found: np.ndarray, windows: np.ndarray) -> np.ndarray:
        """Fill in each [node, column]'s test and the bins that meet there. Give the histograms."""
        coded, width, n_classes = self._coded, len(self.is_category), self.totals.shape[1]
        counts = np.empty((len(nodes), coded.bins.total, n_classes), np.int64)
        cells = counts.reshape(len(nodes), -1)
        labels = np.tile(np.arange(n_classes, dtype=np.uint16), counts.size // n_classes)
        spans, relatives = self._what_to_count(nodes)
        self._count(spans, cells)
        weights = self.totals[nodes].sum(axis=1)
        sizes = self.nodes["stop"][nodes] - self.nodes["start"][nodes]

        def search_some(some: np.ndarray, _: int) -> None:
            own = slice(some.item(0), some.item(-1) + 1)
            ends, (first, stop) = (own.start, own.stop), self._starts[[own.start, own.stop]]
            if self._above:
                above = self._above[1]
                histograms.subtract(first * n_classes, stop * n_classes, relatives, above, cells)
            entries = np.empty(len(nodes) * (stop - first) * n_classes + 1, np.uint32)
            pairs = _Pairs(
                nodes.repeat(len(some)), np.tile(some, len(nodes)), entries,
                np.empty(len(nodes) * len(some), np.int64), labels, counts.ravel(),
            )  # fmt: skip
            is_crowded = np.empty(len(pairs.ends), bool)
            bins = self._starts, coded.is_wide, counts, weights
            histograms.list_entries(ends, *bins, entries, pairs.ends, is_crowded)
            tests, _sides = self._best_tests(pairs)
            near = self._bins_at_cuts(pairs, tests, is_crowded)
            n_values = (tests["n_choices"] + 1) * coded.values_per_bin[pairs.columns]
            n_cuts = np.minimum(n_values, sizes.repeat(len(some))) - 1
            is_number = ~self.is_category[pairs.columns]
            tests["n_choices"][is_number] = np.maximum(n_cuts, tests["n_choices"])[is_number]
            for at in some[is_crowded.reshape(len(nodes), -1).any(axis=0)].tolist():
                crowded = is_crowded & (pairs.columns == at)
                inside = self._windows_at(
                    pairs.nodes[crowded], pairs.columns[crowded], near[crowded]
                )
                tests[crowded] = self._look_inside(pairs.nodes[crowded], inside).found
            found[:, own] = tests.reshape(len(nodes), -1)
            windows[:, own] = near.reshape(len(nodes), -1, 2)

        self.workers.share(
            search_some, np.array_split(np.arange(width), min(width, self.workers.size))
        )
        return cells

    def _count(self, spans: np.ndarray, cells: np.ndarray) -> None:
        """Threads share the nodes; or the columns, while one node has too many of the rows."""
        sizes, n_threads = spans[:, 1] - spans[:, 0], self.workers.size
        firsts = (np.r_[self._starts, 1] * self.totals.shape[1]).astype(np.uint64)
        width, most = len(self.is_category), sizes.sum() / n_threads
        if sizes.max() > most:
            edges = np.unique(np.linspace(0, width, n_threads + 1).astype(int)).tolist()
            tasks = [(columns, slice(None)) for columns in pairwise(edges)]
        else:
            tasks = [((0, width), own) for own in even_shares(sizes, 2 * n_threads)]
        rows = self._coded.codes, firsts, self.items, self.settings.row_units
        self.workers.share(
            lambda task, _: histograms.count(task[0], *rows, spans[task[1]], cells[task[1]]), tasks
        )

    def _what_to_count(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each node's span of items, and its relatives as `histograms.subtract` takes them.

        The larger of two siblings is not counted. If the smaller one is not among the nodes, its
        items are counted in the larger one's place.
        """
        starts, stops = self.nodes["start"], self.nodes["stop"]
        spans, relatives = np.c_[starts[nodes], stops[nodes]], np.full((len(nodes), 2), NONE)
        if self._above:
            siblings = (nodes + 1 ^ 1) - 1
            lead = (stops[nodes] - starts[nodes]) - (stops[siblings] - starts[siblings])
            larger = np.flatnonzero(2 * lead + nodes % 2 > 0)
            siblings, parents = siblings[larger], self.nodes["parent"][nodes[larger]]
            places = nodes.searchsorted(siblings).clip(max=len(nodes) - 1)
            is_here = nodes[places] == siblings
            relatives[larger, 0] = self._above[0].searchsorted(parents)
            relatives[larger, 1] = np.where(is_here, places, larger)
            spans[larger] = np.c_[starts[siblings], stops[siblings]] * ~is_here[:, None]
        return spans, relatives

    def _best_tests(self, pairs: _Pairs) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's CANDIDATE; and from each pair's first entry on, the side of each category."""
        nodes, found = np.zeros(len(pairs.ends), NODE), np.zeros(len(pairs.ends), CANDIDATE)
        nodes["start"][1:], nodes["stop"] = pairs.ends[:-1], pairs.ends
        nodes["weight"], totals = self.nodes["weight"][pairs.nodes], self.totals[pairs.nodes]
        sides = np.zeros((1, pairs.ends[-1] * self.is_category.any()), np.uint8)
        longest = int((nodes["stop"] - nodes["start"]).max())
        scratch = buffers(longest, totals.shape[1], int(self._coded.bins.sizes.max()))
        items = Items(np.empty(0, np.int32), pairs.labels, pairs.weights, _NOTHING)
        settings = self.settings._replace(row_units=0)  # Amounts are two classes' weights by now.
        kinds = np.where(self.is_category, 2, self.directions)[pairs.columns]
        for kind in set(kinds.tolist()):  # The search takes all the pairs of a kind for one column.
            own = np.flatnonzero(kinds == kind)
            column, tests = [pairs.columns[own[0]]], np.zeros((1, len(own)), CANDIDATE)
            level = LevelArrays(
                pairs.entries[None], np.zeros(1, np.intp), self.is_category[column],
                self.directions[column], nodes, totals, own, tests, sides,
            )  # fmt: skip
            search.search(0, 1, level, items, settings, X_LOG_X, scratch, np.zeros(len(own)), False)
            found[own] = tests[0]
        return found, sides[0]

    def _bins_at_cuts(self, pairs: _Pairs, tests: np.ndarray, is_crowded: np.ndarray) -> np.ndarray:
        """The first and last bin to look inside: those at the cut, or else all but the blanks'."""
        bins, cuts = self._coded.bins, np.r_[0, pairs.ends[:-1]] + tests["cut"]
        items = pairs.entries.take(np.c_[cuts - 1, cuts], mode="clip") >> FLAG_BITS
        near = items // self.totals.shape[1] % bins.total - bins.starts[pairs.columns, None]
        near[is_crowded | self.is_category[pairs.columns]] = 0, bins.total
        return np.minimum(near, bins.sizes[pairs.columns, None] - 2)

    def _windows_at(self, nodes: np.ndarray, columns: np.ndarray, bins: np.ndarray) -> np.ndarray:
        return np.column_stack(
            [self.nodes["start"][nodes], self.nodes["stop"][nodes], columns, bins]
        )

    def _look_inside(self, nodes: np.ndarray, windows: np.ndarray) -> _Tests:
        coded, n_classes, columns = self._coded, self.totals.shape[1], windows[:, 2]
        sizes = windows[:, 1] - windows[:, 0]
        room, item_codes = 2 * (sizes.sum() + len(sizes)), np.empty(sizes.sum(), coded.codes.dtype)
        out = np.empty(room), np.empty(room, np.uint16), np.empty(room, np.int64)
        sums, ends = np.empty((coded.bins.sizes.max(), n_classes), np.int64), np.empty_like(sizes)
        scratch = sums, np.empty((2, n_classes)), np.empty(sizes.max() + 1, np.uint32)
        histograms.look_inside(
            coded.cells, coded.codes, (self._starts, coded.is_wide, coded.tops), self.items,
            self.settings.row_units, windows, scratch, item_codes, out, ends,
        )  # fmt: skip
        starts, values = np.r_[0, ends[:-1]], out[0][: ends[-1]]
        pair_of = np.arange(len(nodes), dtype=np.min_scalar_type(len(nodes))).repeat(ends - starts)
        order = values.argsort()
        order = order[pair_of[order].argsort(kind="stable")]
        values, labels, weights = values[order], out[1][order], out[2][order]
        is_blank, is_new = np.isnan(values), np.ones(len(values), bool)
        is_new[1:] = (values[1:] != values[:-1]) & ~is_blank[:-1]
        is_new[starts] = True
        entries = np.arange(len(values)) << FLAG_BITS | is_new * NEW_VALUE | is_blank * MISSING
        pairs = _Pairs(nodes, columns, entries.astype(np.uint32), ends, labels, weights)
        found, marks = self._best_tests(pairs)

        cuts, is_category = starts + found["cut"], self.is_category[columns][pair_of]
        branches = np.arange(len(values)) >= cuts[pair_of]
        branches[is_blank] = found["missing_first"][pair_of[is_blank]] == 0
        runs, owners = is_new.cumsum()[is_category], starts[pair_of[is_category]]
        branches[is_category] = marks[owners + runs - is_new.cumsum()[owners]] != marks[owners]
        totals = np.zeros((len(nodes), 2, n_classes), np.int64)
        np.add.at(totals.ravel(), (pair_of * np.intp(2) + branches) * n_classes + labels, weights)
        routed = is_category & is_new & ~is_blank
        return _Tests(
            found,
            values.take(cuts - 1, mode="clip"),
            values.take(cuts, mode="clip"),
            totals,
            np.where(is_blank[ends - 1], branches[ends - 1], NONE),
            np.array([pair_of[routed], values[routed], branches[routed]], np.intp),
            item_codes,
        )

    def _split(self, parents: np.ndarray, windows: np.ndarray, tests: _Tests, first: int) -> None:
        """Record the tests, and make the children, numbered from `first`."""
        coded, nodes, columns = self._coded, self.nodes, windows[:, 2]
        weights = tests.totals.sum(axis=2)
        larger = weights[:, 1] > weights[:, 0]
        missing = np.where(tests.missing == NONE, larger, tests.missing)
        nodes["column"][parents], nodes["n_children"][parents] = columns, 2
        nodes["missing"][parents] = missing
        nodes["unseen"][parents] = larger & self.is_category[columns]
        nodes["n_routes"][parents] = np.bincount(tests.routes[0], minlength=len(parents))
        sides, middles = coded.sides(columns, tests.lower, missing), np.empty_like(parents)
        sides[tests.routes[0], tests.routes[1]] = tests.routes[2]
        histograms.divide_items(
            coded.cells,
            tests.item_codes,
            windows,
            tests.lower,
            sides,
            self.items,
            self.spare_items,
            middles,
        )
        children = nodes[first : first + 2 * len(parents)]
        totals = self.totals[first : first + len(children)] = tests.totals.reshape(
            len(children), -1
        )
        children["column"], children["parent"] = LEAF, parents.repeat(2)
        children["start"] = np.column_stack([windows[:, 0], middles]).ravel()
        children["stop"] = np.column_stack([middles, windows[:, 1]]).ravel()
        children["weight"], settings = weights.ravel(), self.settings
        children["is_open"] = (weights.ravel() - totals.max(axis=1) > settings.slack) & (
            weights.ravel() >= 2 * settings.min_weight - settings.slack
        )


def new_grower(
    table: Table, units: Units, settings: SearchSettings, workers: Workers, coded: CodedRows | None
) -> LevelGrower:
    """By bins where the table has them, and otherwise by sorting."""
    if coded:
        return BinGrower(table, units, settings, workers, coded)
    return Grower(table, units, settings, workers)
