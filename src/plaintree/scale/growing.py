"""Growing the exact CART or ID3 tree over a store: large nodes by passes, the rest in memory."""

import operator
from collections.abc import Iterator
from functools import partial

import numpy as np

from plaintree.errors import InputError
from plaintree.learn.cart import Cart
from plaintree.learn.grower import Level, Units, in_units, units_per_weight
from plaintree.learn.id3 import Id3
from plaintree.learn.records import CANDIDATE, NONE
from plaintree.scale.bins import Bins, Histogram
from plaintree.scale.blocks import Block, Store
from plaintree.scale.budget import Budget
from plaintree.scale.cuts import NodeSearch, Test, joined
from plaintree.scale.lens import Lens, Spans
from plaintree.scale.selection import Selection
from plaintree.scale.subtrees import Finisher, Grown, Growth, check_unchanged, grafted
from plaintree.scale.survey import Survey, View
from plaintree.tree.layout import LEAF, Layout

_PARTS_PER_DOUBT = 16  # At least, so that a look narrows the search.


class Top:
    """The nodes that passes have made, in breadth-first order."""

    def __init__(self, root: np.ndarray) -> None:
        self.tallies = [root]
        self.parents = [0]
        self.tests = [(LEAF, np.nan, 0, 0, 0, 0)]  # As in Layout.
        self.routes = [np.empty((2, 0), np.int32)]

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
        self.tests[node] = (column, threshold, len(tallies), missing, unseen, len(test.codes))
        self.routes.append(np.stack([test.codes, test.branches]))
        self.tallies += tallies
        self.parents += [node] * len(tallies)
        self.tests += [(LEAF, np.nan, 0, 0, 0, 0)] * len(tallies)

    def layout(self) -> Layout:
        column, threshold, *others = np.array(self.tests).T
        arrays = [part.astype(np.int32) for part in (*others, *np.hstack(self.routes))]
        return Layout(column.astype(np.int32), threshold.copy(), *arrays)


class StreamGrower:
    def __init__(
        self, learner: Cart | Id3, store: Store, budget: Budget, view: View, found: Survey
    ) -> None:
        self.store, self.budget, self.view = store, budget, view
        self.n_classes, self.per_weight = len(view.classes), None
        root = found.class_totals().astype(np.int64) if not found.weighted else None
        if root is None:
            largest, whole = found.largest_weight, found.whole_weights
            self.per_weight = units_per_weight(largest, found.n_rows, whole)
            root = store.summarise("Weighing", partial(_weigh, view, self.per_weight), operator.add)
        self.top = Top(root)
        units = Units(np.empty(0, np.int64), self.per_weight or 1.0, float(self._weights(root)))
        self.growth = Growth(learner, found.n_rows, units, np.array(found.grains))
        self.rules = learner.rules(found.n_rows, units)
        self.room = max(budget.summary // (8 * len(root) + 24), 8)  # Bins or spans in a summary.
        self.bins = Bins(view.columns, found.glimpse, self.room)
        if self.bins.total * 8 * len(root) > budget.model:
            widest = view.columns[self.bins.sizes.argmax()].name
            raise InputError(
                f"Counting {self.n_classes:,} classes for each value of {widest!r} and the other "
                "columns takes more than the memory limit. Leave some out, or allow more memory."
            )

    def grow(self) -> Grown:
        top, choose = self.top, self.growth.learner.chooser(self.rules, self.growth.units)
        small: list[int] = []
        level, depth = range(1), 0
        while level and (levels_left := self.growth.levels_left(depth)) != 0:
            # A many-way test can make a node for each row at once.
            most = self._capacity(None if self.rules.many_way else levels_left)
            sizes = {node: self._rows(top.tallies[node]) for node in level if self._is_open(node)}
            small += [node for node, size in sizes.items() if size <= most]
            large = np.array([node for node, size in sizes.items() if size > most], np.intp)
            layout, step = top.layout(), max(1, self.room // self.bins.total)
            for nodes in (large[at : at + step] for at in range(0, len(large), step)):
                searches = self._search(self._select(layout, nodes), f"Level {depth + 1}")
                candidates = np.zeros((len(self.view.columns), len(nodes)), CANDIDATE)
                candidates["gain"] = np.array([search.gains() for search in searches]).T
                weights = np.array([self._weights(search.total) for search in searches], float)
                chosen = choose(Level(candidates, nodes, weights, np.array(top.parents)[nodes]))
                for node, column, search in zip(nodes, chosen.tolist(), searches, strict=True):
                    if column != NONE:
                        self._split(node, column, search.tests[column])
                self._check_size(len(top.tests) * (8 * len(top.tallies[0]) + 32))
            level, depth = range(level.stop, len(top.tests)), depth + 1
        return self._finish(Grown(top.layout(), np.array(top.tallies)), np.array(small, np.intp))

    def _capacity(self, levels_left: int | None) -> int:
        return self.budget.rows(len(self.view.columns), self.n_classes, levels_left)

    def _rows(self, tally: np.ndarray) -> int:
        return int(tally[: self.n_classes].sum())

    def _weights(self, tally: np.ndarray) -> int:
        return int(tally[-self.n_classes :].sum())

    def _is_open(self, node: int) -> bool:
        tally = self.top.tallies[node]
        mixed = int(np.count_nonzero(tally[: self.n_classes])) > 1
        return mixed and self._rows(tally) >= self.rules.min_split_rows

    def _select(self, layout: Layout, nodes: np.ndarray) -> Selection:
        return Selection(self.view, self.per_weight, layout, nodes)

    def _search(self, selection: Selection, stage: str) -> list[NodeSearch]:
        count = partial(self.bins.count, selection)
        histogram = self.store.summarise(f"{stage}: counting", count, Histogram.merge)
        searches = [
            NodeSearch(self.rules, self.n_classes, self.bins, *own)
            for own in zip(*histogram, strict=True)
        ]
        for node, search in zip(selection.nodes, searches, strict=True):
            check_unchanged(np.array_equal(search.total, self.top.tallies[node]))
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
        lens = Lens(selection, slots, doubts.column, ranges, doubts.n_rows, self.room)
        spans = self.store.summarise(stage, lens.look, lens.merge)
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
        weights = [] if self.rules.many_way else [float(self._weights(t)) for t in test.tallies]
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
        return grafted(top, nodes, [subtree for group in groups for subtree in group])

    def _check_size(self, size: int) -> None:
        if size > self.budget.model:
            raise InputError(
                f"The tree itself has outgrown the memory limit, at {size / 1e6:,.0f}MB. Limit its "
                "depth or its leaves' least size, or allow more memory."
            )


def _weigh(view: View, per_weight: float, blocks: Iterator[Block]) -> np.ndarray:
    """The root's tally."""
    tally = np.zeros((2, len(view.classes)), np.int64)
    for table in map(view, blocks):
        if table.weights is not None:
            np.add.at(tally[0], table.labels, 1)
            np.add.at(tally[1], table.labels, in_units(table.weights, per_weight))
    return tally.ravel()
