"""Growing the exact CART or ID3 tree over a store: large nodes by passes, the rest in memory."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from plaintree.errors import InputError
from plaintree.learn import amounts
from plaintree.learn.bins import Bins
from plaintree.learn.greedy import Greedy
from plaintree.learn.level_grower import Chooser, Level
from plaintree.learn.records import CANDIDATE, NONE
from plaintree.learn.units import Units
from plaintree.scale.bin_counts import Histogram, count_in_bins
from plaintree.scale.blocks import Store
from plaintree.scale.budget import Budget
from plaintree.scale.cuts import NodeSearch, Test, joined
from plaintree.scale.range_counts import RangeCounter, Spans
from plaintree.scale.selection import Selection
from plaintree.scale.subtrees import Finisher, Grown, Growth, check_unchanged
from plaintree.scale.survey import Survey, View
from plaintree.tree.layout import Layout, NodeTest

_COARSEST, _FINEST = 128, 1024  # Bins in a column. With fewer, too many rows are left in doubt.
_ROWS_WORTH_SHARING = 1_000_000
_PARTS_PER_DOUBT = 16  # A doubt is cut into at least so many parts, so that each pass narrows it.


class Top:
    """The nodes that passes have made, in breadth-first order."""

    def __init__(self) -> None:
        self.tallies: list[np.ndarray] = []
        self.parents = [0]
        self.tests = [NodeTest()]

    def split(self, node: int, column: int, threshold: float, test: Test, weights: list) -> None:
        """`weights` has each branch's in a binary tree, and is empty in a many-way one."""
        tallies = list(test.tallies)
        if weights:
            fallback = int(weights[1] > weights[0])
        else:
            fallback = len(tallies)
            tallies.append(np.zeros_like(tallies[0]))
        missing = fallback if test.missing is None else test.missing
        unseen = fallback if len(test.codes) else 0
        self.tests[node] = NodeTest(
            column, threshold, len(tallies), missing, unseen, test.codes, test.branches
        )
        self.tallies += tallies
        self.parents += [node] * len(tallies)
        self.tests += [NodeTest()] * len(tallies)


class StreamGrower:
    def __init__(
        self, learner: Greedy, store: Store, budget: Budget, view: View, found: Survey
    ) -> None:
        self.store, self.budget, self.view = store, budget, view
        self.n_classes, self.per_weight = view.target.width, found.units_per_weight(view.target)
        self.top, self.glimpse = Top(), found.glimpse
        if self.per_weight is None:
            root = found.class_totals().astype(np.int64)
        else:
            everything = self._select(Layout.of(self.top.tests), np.zeros(1, np.intp))
            if not view.target.classes:  # Any scale will do, to count rows and weight.
                everything = replace(everything, scales=np.array([[0.0, np.inf]]))
            (root,) = store.summarise("Weighing", everything.tallies, operator.add)
        self.top.tallies.append(root)
        units = Units(np.empty(0, np.int64), self.per_weight or 1.0, float(self._weights(root)))
        self.growth = Growth(learner, found.n_rows, units, np.array(found.grains))
        self.settings = learner.settings(found.n_rows, units)
        self.room = max(budget.summary // (8 * len(root) + 24), 8)  # Bins or spans in a summary.

    def grow(self) -> Grown:
        top, choose = self.top, self.growth.learner.chooser(self.settings, self.growth.units)
        small: list[int] = []
        level, depth = range(1), 0
        while level and (levels_left := self.growth.levels_left(depth)) != 0:
            # A many-way test can make a node for each row at once.
            most = self._capacity(None if self.settings.many_way else levels_left)
            sizes = {node: self._rows(top.tallies[node]) for node in level if self._is_open(node)}
            small += [node for node, size in sizes.items() if size <= most]
            large = np.array([node for node, size in sizes.items() if size > most], np.intp)
            if not len(large):
                break
            layout, bins = Layout.of(top.tests), self._bins(len(large))
            step = max(1, self.room // bins.total)
            for nodes in (large[at : at + step] for at in range(0, len(large), step)):
                self._split_best(self._select(layout, nodes), bins, choose, f"Level {depth + 1}")
                self._check_size(len(top.tests) * (8 * len(top.tallies[0]) + 32))
            level, depth = range(level.stop, len(top.tests)), depth + 1
        return self._finish(
            Grown(Layout.of(top.tests), np.array(top.tallies)), np.array(small, np.intp)
        )

    def _split_best(self, selection: Selection, bins: Bins, choose: Chooser, stage: str) -> None:
        worth: np.ndarray | float = 1.0
        if self.settings.row_units:
            widest: Callable[[np.ndarray, np.ndarray], np.ndarray] = np.maximum
            bounds = self.store.summarise(f"{stage}: measuring", selection.extremes, widest)
            varied = -bounds[:, 0] < bounds[:, 1]
            if not varied.any():
                return
            origins = amounts.origins(-bounds[varied, 0], self.settings)
            scales = np.stack([origins, bounds[varied, 1] - origins], axis=1)
            selection = replace(selection, nodes=selection.nodes[varied], scales=scales)
            worth = amounts.worth(scales[:, 1], self.settings)
        nodes, searches = selection.nodes, self._search(selection, bins, stage)
        candidates = np.zeros((len(self.view.columns), len(nodes)), CANDIDATE)
        candidates["gain"] = np.array([search.gains() for search in searches]).T
        weights = np.array([self._weights(search.total) for search in searches], float)
        parents, ties = np.array(self.top.parents)[nodes], np.array([one.tie for one in searches])
        chosen = choose(Level(candidates, nodes, weights, parents, ties, worth))
        for node, column, search in zip(nodes, chosen.tolist(), searches, strict=True):
            if column != NONE:
                self._split(node, column, search.tests[column])

    def _capacity(self, levels_left: int | None) -> int:
        """The largest node to finish in memory. None should keep the other workers waiting."""
        fair = max(_ROWS_WORTH_SHARING, 4 * self.growth.n_rows // (3 * self.budget.workers))
        return min(self.budget.rows(len(self.view.columns), self.n_classes, levels_left), fair)

    def _bins(self, n_nodes: int) -> Bins:
        """Coarser as the nodes multiply, so that one pass still counts them all."""
        columns = self.view.columns
        room = max(self.room // n_nodes, min(self.room, _COARSEST * len(columns)))
        bins = Bins(columns, self.glimpse, min(_FINEST, max(4, room // len(columns) - 2)))
        if bins.total * self.top.tallies[0].nbytes > max(self.budget.largest_summary, 2**22):
            raise InputError(
                f"Counting {self.n_classes:,} classes for each value of "
                f"{columns[bins.sizes.argmax()].name!r} and the other columns takes more than the "
                "memory limit. Leave some out, or allow more memory."
            )
        return bins

    def _rows(self, tally: np.ndarray) -> int:
        return int(tally[: self.n_classes].sum())

    def _weights(self, tally: np.ndarray) -> int:
        return int(tally[-self.n_classes :].sum())

    def _is_open(self, node: int) -> bool:
        tally = self.top.tallies[node]
        mixed = bool(self.settings.row_units) or int(np.count_nonzero(tally[: self.n_classes])) > 1
        return mixed and self._rows(tally) >= self.settings.min_split_rows

    def _select(self, layout: Layout, nodes: np.ndarray) -> Selection:
        return Selection(self.view, self.per_weight, layout, nodes)

    def _search(self, selection: Selection, bins: Bins, stage: str) -> list[NodeSearch]:
        count = partial(count_in_bins, bins, selection)
        histogram = self.store.summarise(f"{stage}: counting", count, Histogram.merge)
        directions = [column.direction for column in self.view.columns]
        searches = [
            NodeSearch(self.settings, self.n_classes, directions, bins, *own)
            for own in zip(*histogram, strict=True)
        ]
        for node, search in zip(selection.nodes, searches, strict=True):
            before, rows = self.top.tallies[node], slice(self.n_classes)  # Amounts are rescaled.
            same_weight = self._weights(search.total) == self._weights(before)
            check_unchanged(same_weight and np.array_equal(search.total[rows], before[rows]))
        while any(len(search.doubts.low) for search in searches):
            self._look_closer(selection, searches, f"{stage}: placing thresholds")
        return searches

    def _look_closer(self, selection: Selection, searches: list[NodeSearch], stage: str) -> None:
        """Look inside as many doubts as there is room for, the most promising first."""
        most = max(1, self.room // (_PARTS_PER_DOUBT * len(searches)))
        if sum(search.doubts.n_rows.sum() for search in searches) <= self.room:
            most = self.room
        picks = [np.sort(np.argsort(-search.doubts.bound)[:most]) for search in searches]
        doubts = joined(
            [search.doubts.take(own) for search, own in zip(searches, picks, strict=True)]
        )
        slots = np.repeat(np.arange(len(picks)), [len(own) for own in picks])
        ranges = doubts.low, doubts.high
        counter = RangeCounter(selection, slots, doubts.column, ranges, doubts.n_rows, self.room)
        spans = self.store.summarise(stage, counter.look, counter.merge)
        check_unchanged(spans.tallies[:, : self.n_classes].sum() == doubts.n_rows.sum())
        first = 0
        for search, own in zip(searches, picks, strict=True):
            span = slice(*np.searchsorted(spans.owner, [first, first + len(own)]))
            search.resolve(own, Spans(spans.owner[span] - first, *(a[span] for a in spans[1:])))
            first += len(own)

    def _split(self, node: int, column: int, test: Test) -> None:
        threshold = np.nan
        if not len(test.codes):
            (threshold,) = self.growth.place(
                *(np.array([x]) for x in (column, test.lower, test.upper))
            )
        weights = [] if self.settings.many_way else [float(self._weights(t)) for t in test.tallies]
        self.top.split(node, column, threshold, test, weights)

    def _finish(self, top: Grown, nodes: np.ndarray) -> Grown:
        if not len(nodes):
            return top
        sizes = top.tallies[nodes, : self.n_classes].sum(axis=1)
        selection = self._select(top.layout, nodes)
        finisher = Finisher(self.growth, selection, sizes, self._capacity(None) // 2)
        groups = self.store.regroup(
            finisher.n_groups, finisher.pieces_of, finisher.finish, self._check_size
        )
        subtrees = [subtree for group in groups for subtree in group]
        layout, kept = top.layout.grafted(nodes, [subtree.layout for subtree in subtrees])
        return Grown(layout, np.concatenate([part.tallies for part in (top, *subtrees)])[kept])

    def _check_size(self, size: int) -> None:
        if size > self.budget.model:
            raise InputError(
                f"The tree itself has outgrown the memory limit, at {size / 1e6:,.0f}MB. Limit its "
                "depth or its leaves' least size, or allow more memory."
            )
