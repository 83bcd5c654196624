"""The two passes that count classes: per bin of every column, and inside chosen ranges of values.

A *tally* is the rows of each class and then, only where rows are weighted, their weights in units.
A *slot* is a node's position among those that one pass counts.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from plaintree.kernel import kernel
from plaintree.learn.grower import in_units
from plaintree.scale.blocks import Block
from plaintree.scale.survey import View
from plaintree.schema import Column
from plaintree.table.training import Table
from plaintree.tree.layout import Layout, starts_of
from plaintree.tree.routing import Router

_MOST_BINS = 1024
_CHUNK = 256  # Rows that search for their bins in step, so that the processor overlaps them.


class Rows(NamedTuple):
    """A block's table, and those of its rows that are at the nodes of a pass."""

    table: Table
    rows: np.ndarray
    slots: np.ndarray
    labels: np.ndarray
    units: np.ndarray  # Empty where rows are not weighted.


@dataclass(frozen=True)
class Selection:
    """Some leaves of the tree so far."""

    view: View
    per_weight: float | None  # None where rows are not weighted.
    layout: Layout
    nodes: np.ndarray

    @property
    def tally_size(self) -> int:
        return len(self.view.classes) * (1 if self.per_weight is None else 2)

    def rows_of(self, blocks: Iterator[Block]) -> Iterator[Rows]:
        router, slot_of = Router(self.layout), np.full(len(self.layout), -1)
        slot_of[self.nodes] = np.arange(len(self.nodes))
        for table in filter(len, map(self.view, blocks)):
            slots = slot_of[router.stops(table.matrix)]
            rows = np.flatnonzero(slots >= 0)
            units = np.empty(0, np.int64)
            if self.per_weight is not None and table.weights is not None:
                units = in_units(table.weights[rows], self.per_weight)
            yield Rows(table, rows, slots[rows], table.labels[rows], units)


class Histogram(NamedTuple):
    tallies: np.ndarray  # [slot, bin, tally]
    extremes: np.ndarray  # [slot, bin]: the lowest value and the highest.

    def merge(self, other: "Histogram") -> "Histogram":
        self.tallies[...] += other.tallies
        np.minimum(self.extremes[..., 0], other.extremes[..., 0], out=self.extremes[..., 0])
        np.maximum(self.extremes[..., 1], other.extremes[..., 1], out=self.extremes[..., 1])
        return self


class Bins:
    """All columns' bins, end to end: one per category or range of values, then one for blanks."""

    def __init__(self, columns: tuple[Column, ...], glimpse: np.ndarray, room: int) -> None:
        """There is `room` for about so many bins, but categories take what they need."""
        most = min(_MOST_BINS, max(4, 2 ** (room // len(columns)).bit_length() // 2))
        self.is_category = np.array([column.kind == "category" for column in columns])
        edges = [
            np.full(len(column.categories), np.nan) if is_category else _edges(values, most)
            for column, is_category, values in zip(
                columns, self.is_category, glimpse.T, strict=True
            )
        ]
        self.sizes = np.array([len(own) + 1 for own in edges])
        self.starts = starts_of(self.sizes)
        self.edges = np.concatenate([np.append(own, np.nan) for own in edges])

    def of(self, column: int) -> slice:
        return slice(self.starts[column], self.starts[column] + self.sizes[column])

    def count(self, selection: Selection, blocks: Iterator[Block]) -> Histogram:
        shape = (len(selection.nodes), len(self.edges))
        tallies = np.zeros((*shape, selection.tally_size), np.int64)
        extremes = np.tile([np.inf, -np.inf], (*shape, 1))
        scratch = np.empty(_CHUNK), np.empty(_CHUNK, np.uint64)
        for table, *rows in selection.rows_of(blocks):
            _count(
                by_column(table), *rows, self.is_category, self.starts, self.sizes, self.edges,
                *scratch, tallies, extremes,
            )  # fmt: skip
        return Histogram(tallies, extremes)


def by_column(table: Table) -> np.ndarray:
    return np.require(table.matrix.T, requirements=["C", "W"])


def _edges(values: np.ndarray, most: int) -> np.ndarray:
    """Each bin's least value, padded with NaN to a power of two."""
    known = np.sort(values[~np.isnan(values)])
    edges = np.unique(known)
    if len(edges) > most:
        edges = np.unique(known[np.arange(most) * len(known) // most])
    padding = 2 ** max(len(edges) - 1, 0).bit_length() - len(edges)
    return np.append(edges, np.full(padding, np.nan))


@kernel
def _count(
    matrix: np.ndarray,
    rows: np.ndarray,
    slots: np.ndarray,
    labels: np.ndarray,
    units: np.ndarray,
    is_category: np.ndarray,
    starts: np.ndarray,
    sizes: np.ndarray,
    all_edges: np.ndarray,
    values: np.ndarray,
    found: np.ndarray,
    tallies: np.ndarray,
    extremes: np.ndarray,
) -> None:
    n_classes = np.uint64(tallies.shape[2] // 2)
    for column in range(matrix.shape[0]):
        first, blank = np.uint64(starts[column]), np.uint64(sizes[column] - 1)
        cells, edges, coded = matrix[column], all_edges[first:], is_category[column]
        for start in range(0, rows.size, _CHUNK):
            count = min(_CHUNK, rows.size - start)
            for at in range(count):
                value = values[at] = cells[np.uint64(rows[np.uint64(start + at)])]
                found[at] = value if coded and not np.isnan(value) else 0
            step = np.uint64(0 if coded else (sizes[column] - 1) // 2)
            while step:
                for at in range(count):
                    found[at] += step * np.uint64(edges[found[at] + step] <= values[at])
                step >>= np.uint64(1)
            for at in range(count):
                value, item = values[at], np.uint64(start + at)
                place = first + (blank if np.isnan(value) else found[at])
                slot, label = np.uint64(slots[item]), np.uint64(labels[item])
                tallies[slot, place, label] += 1
                if units.size:
                    tallies[slot, place, n_classes + label] += units[item]
                extremes[slot, place, 0] = min(extremes[slot, place, 0], value)
                extremes[slot, place, 1] = max(extremes[slot, place, 1], value)


class Spans(NamedTuple):
    """Ranges of values, each with the tally of its rows. Both ends are values that rows hold."""

    owner: np.ndarray  # The range that this one is a part of.
    low: np.ndarray
    high: np.ndarray
    tallies: np.ndarray


class Lens:
    """Ranges to look inside, in order of slot, column and value.

    Each is divided by value, or where that would give more than `room` parts in all, evenly by
    the values' bits. So a few looks reach single values, whatever their distribution.
    """

    def __init__(
        self,
        selection: Selection,
        slots: np.ndarray,
        columns: np.ndarray,
        ranges: tuple[np.ndarray, np.ndarray],
        n_rows: np.ndarray,
        room: int,
    ) -> None:
        self.selection, self.room, (self.low, self.high) = selection, room, ranges
        self.columns = np.unique(columns).tolist()
        n_slots, width = len(selection.nodes), len(selection.view.columns)
        self.firsts = np.searchsorted(slots * width + columns, np.arange(n_slots * width + 1))
        parts = max(2, room // len(slots))
        by_value = (n_rows <= parts) | (n_rows.sum() <= room)
        widths = _keys(self.high) - _keys(self.low)
        self.steps = np.where(by_value, np.uint64(1), widths // np.uint64(parts) + np.uint64(1))

    def look(self, blocks: Iterator[Block]) -> Spans:
        n_classes, size = len(self.selection.view.classes), self.selection.tally_size
        found = [Spans(np.empty(0, np.intp), np.empty(0), np.empty(0), np.empty((0, size), int))]
        n_new = 0
        for table, rows, slots, labels, units in self.selection.rows_of(blocks):
            matrix, hits = by_column(table), np.empty((2, len(rows)), np.intp)
            for column in self.columns:
                n_hits = _inside(
                    matrix[column], rows, slots, self.firsts[column:], len(matrix), self.low,
                    self.high, hits,
                )  # fmt: skip
                items, owners = hits[:, :n_hits]
                values, tallies = matrix[column, rows[items]], np.zeros((n_hits, size), np.int64)
                tallies[np.arange(n_hits), labels[items]] = 1
                if units.size:
                    tallies[np.arange(n_hits), n_classes + labels[items]] = units[items]
                found.append(Spans(owners.copy(), values, values, tallies))
                n_new += n_hits
                if n_new > self.room:
                    found, n_new = [self.merge(*found)], 0
        return self.merge(*found)

    def merge(self, *parts: Spans) -> Spans:
        owner, low, high, tallies = map(np.concatenate, zip(*parts, strict=True))
        if not len(owner):
            return parts[0]
        order = low.argsort()
        order = order[owner[order].astype(np.min_scalar_type(len(self.low))).argsort(kind="stable")]
        owner, low = owner[order], low[order]
        part = (_keys(low) - _keys(self.low)[owner]) // self.steps[owner]
        starts = np.flatnonzero(np.r_[True, (owner[1:] != owner[:-1]) | (part[1:] != part[:-1])])
        high = np.maximum.reduceat(high[order], starts)
        tallies = np.add.reduceat(tallies.take(order, axis=0), starts)
        return Spans(owner[starts], low[starts], high, tallies)


def _keys(values: np.ndarray) -> np.ndarray:
    """Whole numbers in the same order as the values."""
    bits, sign = (values + 0.0).view(np.uint64), np.uint64(2**63)
    return np.where(bits >= sign, ~bits, bits | sign)


@kernel
def _inside(
    cells: np.ndarray,
    rows: np.ndarray,
    slots: np.ndarray,
    firsts: np.ndarray,
    width: int,
    low: np.ndarray,
    high: np.ndarray,
    hits: np.ndarray,
) -> int:
    """List in `hits` each item whose value is in a range, and that range. Return how many."""
    n_hits = 0
    for item in range(rows.size):
        pair = np.uint64(slots[item] * width)
        first, stop = firsts[pair], firsts[pair + np.uint64(1)]
        value = cells[np.uint64(rows[item])]
        if first < stop and (low[first] <= value) & (value <= high[stop - 1]):
            length = stop - first
            while length > 1:
                half = length // 2
                first += half * (low[first + half] <= value)
                length -= half
            hits[0, n_hits], hits[1, n_hits] = item, first
            n_hits += value <= high[first]
    return n_hits
