"""Finishing in memory the nodes whose rows fit there."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from plaintree.errors import InputError
from plaintree.learn.counting import node_sums
from plaintree.learn.greedy import Greedy
from plaintree.learn.grower import Grower
from plaintree.learn.thresholds import between
from plaintree.learn.units import Units
from plaintree.scale.blocks import Block
from plaintree.scale.selection import Selection, by_column
from plaintree.table.training import Table
from plaintree.threads import Workers
from plaintree.tree.layout import Layout

# Rows in order of slot: their slots, values [column, row], labels and units.
Piece = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class Grown(NamedTuple):
    layout: Layout
    tallies: np.ndarray  # [node, tally]


@dataclass(frozen=True)
class Growth:
    """What every node must know of the whole table, to be split as it would be in memory."""

    learner: Greedy
    n_rows: int
    units: Units  # Its `weights` are empty: each node brings those of its own rows.
    grains: np.ndarray

    def place(self, columns: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        return between(lower, upper, self.grains[columns])

    def levels_left(self, depth: int) -> int | None:
        deepest = self.learner.deepest()
        return None if deepest is None else deepest - depth


class Finisher:
    """Small nodes travel in groups, so that no piece of a block is tiny."""

    def __init__(
        self, growth: Growth, selection: Selection, sizes: np.ndarray, group_rows: int
    ) -> None:
        self.growth, self.selection, self.sizes = growth, selection, sizes
        firsts, held = [], 0
        for slot, size in enumerate(sizes.tolist()):
            if not slot or held + size > group_rows:
                firsts.append(slot)
                held = 0
            held += size
        self.n_groups, self.firsts = len(firsts), np.array([*firsts, len(sizes)])

    def pieces_of(self, block: Block) -> Iterator[tuple[int, Piece]]:
        for table, rows, slots, labels, units, _ in self.selection.rows_of(iter([block])):
            slots = slots.astype(np.min_scalar_type(len(self.sizes)))
            order = slots.argsort(kind="stable")
            ends = np.searchsorted(slots[order], self.firsts)
            for group in np.flatnonzero(np.diff(ends)).tolist():
                own = order[ends[group] : ends[group + 1]]
                values = by_column(table).take(rows[own], axis=1)
                yield group, (slots[own], values, labels[own], units[own] if units.size else units)

    def finish(self, group: int, pieces: Iterator[Piece], workers: Workers) -> list[Grown]:
        first, stop = self.firsts[group : group + 2]
        view, sizes = self.selection.view, self.sizes[first:stop]
        n_rows, weighted = int(sizes.sum()), self.selection.per_weight is not None
        matrix = np.empty((len(view.columns), n_rows))
        slots = np.empty(n_rows, np.int32)
        labels = np.empty(n_rows, np.int32 if view.target.classes else float)
        units, start = np.empty(n_rows * weighted, np.int64), 0
        for piece in pieces:
            span = slice(start, start := start + len(piece[0]))
            check_unchanged(start <= n_rows)
            slots[span], matrix[:, span], labels[span], units[span] = piece
        check_unchanged(start == n_rows)
        table = Table(view.columns, matrix.T, view.target, labels)
        depths = self.selection.layout.depths[self.selection.nodes[first:stop]].tolist()
        if len(sizes) == 1:
            return [self._grow(table, units, depths[0], workers)]
        by_node = np.split(slots.argsort(kind="stable"), sizes.cumsum()[:-1])
        return [
            self._grow(table.take(rows), units[rows] if weighted else units, depth, workers)
            for rows, depth in zip(by_node, depths, strict=True)
        ]

    def _grow(self, table: Table, weights: np.ndarray, depth: int, workers: Workers) -> Grown:
        growth = self.growth
        total = float(weights.sum() if weights.size else len(table))
        settings = growth.learner.settings(growth.n_rows, growth.units)
        grower = Grower(
            table, growth.units._replace(weights=weights, total=total), settings, workers
        )
        grower.grow(growth.learner.chooser(settings, growth.units), growth.levels_left(depth))
        layout = grower.layout(growth.place)
        if settings.row_units:  # Its means are found later, for the whole tree at once.
            return Grown(layout, np.zeros((len(layout), self.selection.tally_size), np.int64))
        tallies = [grower.totals[: len(layout)]]
        if weights.size:
            tallies.insert(0, node_sums(layout, table, None)[0])
        return Grown(layout, np.hstack(tallies))


def check_unchanged(holds: bool) -> None:
    if not holds:
        raise InputError(
            "The table's rows changed while the tree was growing, as those of a random or "
            "unordered query can when Spark computes a part again. Save it, and fit on the copy."
        )
