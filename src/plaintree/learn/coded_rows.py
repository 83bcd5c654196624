"""A table with each cell as the number of its bin, which is small enough to stay in the cache."""

from typing import Any

import numpy as np

from plaintree.kernel import kernel
from plaintree.learn.bins import CHUNK, Bins, find_bins
from plaintree.learn.histograms import COMPARE
from plaintree.table.matrix import flat
from plaintree.table.training import Table
from plaintree.threads import Workers
from plaintree.tree.layout import Layout

_EDGES = 126
_ROWS_PER_COUNT = 100  # With fewer for each bin and class of a column, sorting is faster.
_ROWS_AT_ONCE = 2**15


def suits_bins(table: Table) -> bool:
    """Many classes or categories would make each node's histogram larger than its rows."""
    sizes = [len(one.categories) if one.is_unordered else _EDGES for one in table.columns]
    n_counts = sum(sizes) / len(sizes) * table.target.width
    return max(sizes) < 2**16 - 1 and n_counts * _ROWS_PER_COUNT <= len(table)


class CodedRows:
    def __init__(self, table: Table, sample: np.ndarray, workers: Workers) -> None:
        """`sample` lists the rows by which the bins are placed."""
        self.bins = bins = Bins(table.columns, table.matrix[sample], _EDGES)
        self.cells = flat(table.matrix)
        self.codes = np.empty(table.matrix.shape, np.min_scalar_type(bins.sizes.max() - 1))
        # Each bin's lowest value. The first bin of a number has none, and so is always wide.
        lowest = np.full(bins.total, np.nan)
        for at, size in enumerate(bins.sizes.tolist()):
            known = (
                np.arange(size - 1)
                if bins.is_category[at]
                else [np.nan, *bins.edges[at, : size - 2]]
            )
            lowest[bins.of(at)][:-1] = known
        wide = np.zeros((workers.size, bins.total), bool)

        def code_some(start: int, worker: int) -> None:
            scratch = np.empty(CHUNK), np.empty(CHUNK, np.uint64)
            own = self.codes[start : start + _ROWS_AT_ONCE]
            axes: tuple[Any, ...] = bins.axes, bins.guides, bins.edges, lowest
            _code(*self.cells, start, *axes, *scratch, own, wide[worker])

        workers.share(code_some, range(0, len(table), _ROWS_AT_ONCE))
        blanks = bins.starts + bins.sizes - 1
        self.is_wide = wide.max(axis=0)  # Per bin: whether it may hold more than one value.
        self.has_blanks = self.is_wide[blanks]
        self.is_wide[blanks] = False
        # Per bin, a value that parts its rows from those of the next bin. It is NaN for blanks.
        following = np.nextafter(np.nan_to_num(np.roll(lowest, -1), nan=np.inf), -np.inf)
        following[blanks - 1] = np.inf
        is_first = np.isin(np.arange(bins.total), bins.starts[~bins.is_category])
        self.tops = np.where(self.is_wide | is_first, following, lowest)
        # About how many different values each column has in a bin.
        n_values = [len(np.unique(values)) for values in table.matrix[sample].T]
        mostly_new = np.array(n_values) > len(sample) / 2
        self.values_per_bin = np.where(mostly_new, len(table), n_values) / (bins.sizes - 1).clip(1)

    def sides(self, columns: np.ndarray, thresholds: np.ndarray, missing: np.ndarray) -> np.ndarray:
        """[test, bin]: a branch, or COMPARE. The caller fills in those of categories."""
        bins, codes = self.bins, np.arange(self.bins.sizes[columns].max())
        places = (bins.starts[columns, None] + codes).clip(max=bins.total - 1)
        is_above = self.tops[places] > thresholds[:, None]
        sides, tests = is_above.astype(np.uint8), np.arange(len(columns))
        first_above = is_above.argmax(axis=1)
        straddles = is_above[tests, first_above] & self.is_wide[places[tests, first_above]]
        straddles &= (first_above == 0) | (self.tops[places[tests, first_above - 1]] < thresholds)
        sides[tests[straddles], first_above[straddles]] = COMPARE
        sides[tests, bins.sizes[columns] - 1] = missing
        return sides


class CodedRouter:
    """Does what a `Router` does for the coded table's own rows, with far less reading of memory."""

    def __init__(self, layout: Layout, coded: CodedRows) -> None:
        columns = np.where(layout.is_leaf, 0, layout.column)
        sides = coded.sides(columns, layout.threshold, layout.missing)
        by_category = np.flatnonzero(layout.n_routes)
        sides[by_category] = layout.unseen[by_category, None]
        sides[np.arange(len(layout)).repeat(layout.n_routes), layout.route_code] = (
            layout.route_branch
        )
        sides[by_category, coded.bins.sizes[columns[by_category]] - 1] = layout.missing[by_category]
        sides[layout.is_leaf] = 0
        onward = np.where(layout.is_leaf, np.arange(len(layout)), layout.first_child)
        steps = np.column_stack([columns, onward]).astype(np.uint32)
        self._parts = coded.cells, coded.codes, steps, sides, layout.threshold

    def advance(self, _: np.ndarray, rows: np.ndarray, nodes: np.ndarray) -> None:
        _walk(*self._parts, rows, nodes, np.empty((3, CHUNK), np.uint32))


@kernel
def _code(
    cells: np.ndarray,
    row_step: int,
    column_step: int,
    first_row: int,
    axes: np.ndarray,
    guides: np.ndarray,
    edges: np.ndarray,
    lowest: np.ndarray,
    values: np.ndarray,
    found: np.ndarray,
    codes: np.ndarray,
    is_wide: np.ndarray,
) -> None:
    """Fill `codes` from a row on. Mark the bins that get a value other than their lowest."""
    for start in range(0, len(codes), CHUNK):
        count = min(CHUNK, len(codes) - start)
        for column in range(codes.shape[1]):
            cell = (first_row + start) * row_step + column * column_step
            first = axes[column]["start"]
            for at in range(count):
                values[at] = cells[np.uint64(cell + at * row_step)]
            find_bins(values[:count], axes[column], guides[column], edges[column], found)
            for at in range(count):
                codes[np.uint64(start + at), column] = found[at]
                if not is_wide[first + found[at]] and values[at] != lowest[first + found[at]]:
                    is_wide[first + found[at]] = True


@kernel
def _walk(
    cells: tuple[np.ndarray, int, int],
    codes: np.ndarray,
    steps: np.ndarray,
    sides: np.ndarray,
    thresholds: np.ndarray,
    rows: np.ndarray,
    nodes: np.ndarray,
    walkers: np.ndarray,
) -> None:
    """Move each of `nodes` down to a leaf. A step is a node's column and its first child."""
    (matrix, row_step, column_step), (items, places, found) = (
        cells,
        (walkers[0], walkers[1], walkers[2]),
    )
    for start in range(0, nodes.size, CHUNK):
        count = np.uint64(min(CHUNK, nodes.size - start))
        for at in range(count):
            items[at], places[at] = start + at, nodes[np.uint64(start) + at]
        while count:
            for _ in range(2):  # A leaf leads to itself.
                for at in range(count):
                    found[at] = codes[np.uint64(rows[items[at]]), steps[places[at], 0]]
                for at in range(count):
                    node = places[at]
                    side = sides[node, found[at]]
                    if side == COMPARE:
                        cell = rows[items[at]] * row_step + steps[node, 0] * column_step
                        side = np.uint8(matrix[cell] > thresholds[node])
                    places[at] = steps[node, 1] + side
            for at in range(count):
                nodes[items[at]], found[at] = places[at], steps[places[at], 1] != places[at]
            still = np.uint64(0)
            for at in range(count):
                items[still], places[still] = items[at], places[at]
                still += np.uint64(found[at])
            count = still
