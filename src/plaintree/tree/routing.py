"""Sending encoded rows down a tree.

Each test has a few *exits*: one for a missing value, then one for each side of a threshold, or one
for unseen categories and one per category. So a step is a look-up, with no jump that depends on
the data.

Loading Numba takes longer than NumPy needs for a few million rows. So until it is loaded, or that
much work has come, NumPy takes the steps, and scoring a file starts at once.
"""

import math
import sys
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from plaintree.table.matrix import flat
from plaintree.threads import Workers
from plaintree.tree.layout import BLEND, Layout, ranges, starts_of

CHUNK_ROWS = 32_768  # A chunk's answers stay in the cache, and Ctrl-C is heard between chunks.
_GROUP = 64  # Rows walk in step, so that the processor overlaps their memory reads.
_LONGEST_STRIDE = 5  # Steps between looks at who has arrived. A leaf's exits lead to itself.
_ROWS_WORTH_NUMBA = 4_000_000
_ENDS = 2**31  # Added to an exit at which the walk ends.

# A category test has an exit for every code below its `threshold`. Where that would waste memory,
# it has one for each of its routes, which are then searched.
_NUMBER, _EVERY_CODE, _SOME_CODES = range(3)
_STEP = np.dtype([("threshold", "f8"), ("first_exit", "u4"), ("column_and_kind", "u4")], align=True)
_rows_without_numba = 0


class Reach(NamedTuple):
    """Where rows end. A blended row has several entries, whose shares sum to 1."""

    rows: np.ndarray
    nodes: np.ndarray
    shares: np.ndarray


class Router:
    """A layout, arranged for a matrix that has the tree's column `c` at `positions[c]`.

    A strict router stops a row at a test that has no route for its category.
    """

    def __init__(
        self, layout: Layout, positions: dict[int, int] | None = None, strict: bool = False
    ) -> None:
        self.layout, self.positions = layout, positions
        nodes, first, n_routes = np.arange(len(layout)), layout.first_child, layout.n_routes
        place = np.arange(layout.column.max() + 2)
        place[-1] = 0  # A leaf reads a cell too, and ignores it.
        if positions:
            place[list(positions)] = list(positions.values())
        owners = nodes.repeat(n_routes)
        n_codes = np.zeros(len(layout), np.intp)
        np.maximum.at(n_codes, owners, layout.route_code + 1)
        few = n_codes > 64 + 8 * n_routes
        kinds = np.where(n_routes > 0, _EVERY_CODE + few, _NUMBER)
        sizes = np.where(n_routes > 0, 2 + np.where(few, n_routes, n_codes), 3)
        starts = starts_of(sizes)

        onward = ~layout.is_leaf & (layout.missing != BLEND)
        exits = np.where(layout.is_leaf | strict, nodes, first + layout.unseen).repeat(sizes)
        cuts = np.flatnonzero(~layout.is_leaf & (n_routes == 0))
        exits[starts[cuts] + 1], exits[starts[cuts] + 2] = first[cuts], first[cuts] + 1
        exits[starts] = np.where(onward, first + layout.missing, nodes)
        ranks = np.arange(len(owners)) - layout.first_route[owners]
        slots = starts[owners] + 2 + np.where(few[owners], ranks, layout.route_code)
        exits[slots] = first[owners] + layout.route_branch
        ends = layout.is_leaf[exits] | (exits == nodes.repeat(sizes))

        steps = np.empty(len(layout), _STEP)
        steps["threshold"] = np.where(n_routes > 0, n_codes, layout.threshold)
        steps["first_exit"], steps["column_and_kind"] = starts, place[layout.column] << 2 | kinds
        exits = (exits + ends * _ENDS).astype(np.uint32)
        self._tests = (steps, exits, layout.first_route, n_routes, layout.route_code)

    def stops(self, matrix: np.ndarray, workers: Workers | None = None) -> np.ndarray:
        """The leaf of each row, or the test at which it blends."""
        nodes, in_turn = np.zeros(len(matrix), np.uint32), np.empty(0, np.intp)
        if workers is None:
            self.advance(matrix, in_turn, nodes)
        else:
            chunks = [slice(at, at + CHUNK_ROWS) for at in range(0, len(matrix), CHUNK_ROWS)]
            workers.share(lambda own, _: self.advance(matrix[own], in_turn, nodes[own]), chunks)
        return nodes

    def advance(self, matrix: np.ndarray, rows: np.ndarray, nodes: np.ndarray) -> None:
        """Move each of `nodes` down, for the matrix row in `rows`; or in turn, if that is empty."""
        global _rows_without_numba
        if len(self.layout) == 1:
            return
        if "numba" in sys.modules or _rows_without_numba + len(nodes) > _ROWS_WORTH_NUMBA:
            walkers, depth = np.empty((3, _GROUP), np.int64), len(self.layout.levels) - 1
            # Strides that add up to the depth waste no steps.
            stride = math.ceil(depth / math.ceil(depth / _LONGEST_STRIDE))
            _compiled_walk()(*flat(matrix), rows, nodes, stride, walkers, *self._tests)
        else:
            _rows_without_numba += len(nodes)
            self._advance_together(matrix, rows, nodes)

    def _advance_together(self, matrix: np.ndarray, rows: np.ndarray, nodes: np.ndarray) -> None:
        (cells, row_step, column_step), (_, exits, first_route, *_) = flat(matrix), self._tests
        thresholds, first_exits, kinds, columns, routes = self._plain_steps
        walkers, places = np.arange(len(nodes)), nodes.astype(np.intp)
        starts = (rows if len(rows) else walkers) * row_step
        while len(walkers):
            values = cells.take(starts + columns.take(places) * column_step)
            limits = thresholds.take(places)
            ways = (values == values).astype(np.intp) + (values > limits)
            if len(routes) and len(coded := np.flatnonzero(kinds.take(places) * ways)):
                own, limits, values = places.take(coded), limits.take(coded), values.take(coded)
                codes = np.where((values >= 0) & (values < limits), values, -1).astype(np.intp)
                if (few := np.flatnonzero((kinds.take(own) == _SOME_CODES) & (codes >= 0))).size:
                    found = routes.searchsorted(keys := own[few] << 32 | codes[few])
                    is_routed = routes.take(found, mode="clip") == keys
                    codes[few] = np.where(is_routed, found - first_route[own[few]], -1)
                ways[coded] = codes + 2
            places = exits.take(first_exits.take(places) + ways).astype(np.intp)
            if (ended := places >= _ENDS).any():
                arrived, going = np.flatnonzero(ended), np.flatnonzero(~ended)
                nodes[walkers.take(arrived)] = places.take(arrived) - _ENDS
                walkers = walkers.take(going)
                starts = starts.take(going)
                places = places.take(going)

    @cached_property
    def _plain_steps(self) -> tuple[np.ndarray, ...]:
        """Each field of the steps as an array; and each route's node and code, in order."""
        steps, layout = self._tests[0], self.layout
        first_exits, both = (
            steps[name].astype(np.intp) for name in ("first_exit", "column_and_kind")
        )
        routes = np.arange(len(layout)).repeat(layout.n_routes) << 32 | layout.route_code
        return steps["threshold"].copy(), first_exits, both & 3, both >> 2, routes

    def reach(self, matrix: np.ndarray, shares: np.ndarray) -> Reach:
        """Follow blends too. `shares` has each node's part of its parent's weight."""
        layout, ended = self.layout, []
        rows, nodes, parts = np.arange(len(matrix)), self.stops(matrix), np.ones(len(matrix))
        while True:
            blends = layout.missing[nodes] == BLEND
            ended.append((rows[~blends], nodes[~blends], parts[~blends]))
            if not blends.any():
                return Reach(*map(np.concatenate, zip(*ended, strict=True)))
            fan = layout.n_children[nodes[blends]]
            children = ranges(layout.first_child[nodes[blends]], fan)
            taken = shares[children] > 0
            rows, nodes = rows[blends].repeat(fan)[taken], children[taken].astype(np.uint32)
            parts = parts[blends].repeat(fan)[taken] * shares[nodes]
            self.advance(matrix, rows, nodes)


@cache
def _compiled_walk() -> Any:
    from plaintree.kernel import kernel

    return kernel(_walk)


def _walk(
    cells: np.ndarray,
    row_step: int,
    column_step: int,
    rows: np.ndarray,
    nodes: np.ndarray,
    stride: int,
    walkers: np.ndarray,
    steps: np.ndarray,
    exits: np.ndarray,
    first_route: np.ndarray,
    n_routes: np.ndarray,
    route_code: np.ndarray,
) -> None:
    """A walker is a place in `nodes`, the first cell of its row, and the node that it is at."""
    items, starts, places = walkers[0], walkers[1], walkers[2]
    count: Any = 0
    entered = 0
    while count or entered < nodes.size:
        if not count:  # A whole group enters at once, so that its first reads miss together.
            count = min(_GROUP, nodes.size - entered)
            for at in range(count):
                item = np.uint64(entered + at)
                items[at], places[at] = item, nodes[item]
                starts[at] = (rows[item] if rows.size else entered + at) * row_step
            entered += count
        for _ in range(stride):
            for at in range(count):
                node = np.uint64(places[at] & ~_ENDS)
                step = steps[node]
                threshold, column = step["threshold"], np.int64(step["column_and_kind"]) >> 2
                value = np.float64(cells[np.uint64(starts[at] + column * column_step)])
                way = np.int64(value == value) + np.int64(value > threshold)
                if route_code.size:
                    kind = step["column_and_kind"] & 3
                    code: Any = np.int64(
                        max(value if value < min(threshold, _ENDS) else -1.0, -1.0)
                    )
                    if kind == _SOME_CODES:
                        low, length = first_route[node], n_routes[node]
                        while length > 1:
                            half = length // 2
                            low += half if route_code[low + half] <= code else 0
                            length -= half
                        code = low - first_route[node] if route_code[low] == code else -1
                    way += (np.int64(value == value) + code + 1 - way) * np.int64(kind != _NUMBER)
                places[at] = exits[np.uint64(step["first_exit"] + way)]
        still = np.uint64(0)
        for at in range(count):
            walker, start, place = items[at], starts[at], places[at]
            nodes[np.uint64(walker)] = place & ~_ENDS
            items[still], starts[still], places[still] = walker, start, place
            still += np.uint64(place < _ENDS)
        count = np.int64(still)
