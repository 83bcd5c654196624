"""The pass that counts classes in bins of every column, at each of some nodes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from plaintree.kernel import kernel
from plaintree.learn.bins import CHUNK, Bins, find_bins
from plaintree.scale.blocks import Block
from plaintree.scale.selection import Selection, by_column


class Histogram(NamedTuple):
    tallies: np.ndarray  # [slot, bin, tally]
    extremes: np.ndarray  # [slot, bin]: the lowest value and the highest.

    def merge(self, other: "Histogram") -> "Histogram":
        self.tallies[...] += other.tallies
        np.minimum(self.extremes[..., 0], other.extremes[..., 0], out=self.extremes[..., 0])
        np.maximum(self.extremes[..., 1], other.extremes[..., 1], out=self.extremes[..., 1])
        return self


def count_in_bins(bins: Bins, selection: Selection, blocks: Iterator[Block]) -> Histogram:
    shape = (len(selection.nodes), bins.total)
    tallies = np.zeros((*shape, selection.tally_size), np.int64)
    extremes = np.tile([np.inf, -np.inf], (*shape, 1))
    scratch = np.empty(CHUNK), np.empty(CHUNK, np.uint64)
    for table, *rows in selection.rows_of(blocks):
        axes = bins.axes, bins.guides, bins.edges
        _count(by_column(table), *rows, *axes, *scratch, tallies, extremes)
    return Histogram(tallies, extremes)


@kernel
def _count(
    matrix: np.ndarray,
    rows: np.ndarray,
    slots: np.ndarray,
    labels: np.ndarray,
    units: np.ndarray,
    amounts: np.ndarray,
    axes: np.ndarray,
    guides: np.ndarray,
    all_edges: np.ndarray,
    values: np.ndarray,
    found: np.ndarray,
    tallies: np.ndarray,
    extremes: np.ndarray,
) -> None:
    n_classes = np.uint64(tallies.shape[2] // 2)
    for column in range(matrix.shape[0]):
        own, first = matrix[column], axes[column]["start"]
        for start in range(0, rows.size, CHUNK):
            count = min(CHUNK, rows.size - start)
            for at in range(count):
                values[at] = own[np.uint64(rows[np.uint64(start + at)])]
            find_bins(values[:count], axes[column], guides[column], all_edges[column], found)
            for at in range(count):
                value, item, place = values[at], np.uint64(start + at), first + found[at]
                slot, label = np.uint64(slots[item]), np.uint64(labels[item])
                tallies[slot, place, label] += 1
                if units.size:
                    tallies[slot, place, n_classes + label] += units[item]
                if amounts.size:
                    tallies[slot, place, 2] -= amounts[item]
                    tallies[slot, place, 3] += amounts[item]
                extremes[slot, place, 0] = min(extremes[slot, place, 0], value)
                extremes[slot, place, 1] = max(extremes[slot, place, 1], value)
