"""Sending encoded rows down a tree.

The one loop runs as plain Python until enough work has come to repay loading Numba, and compiled
from then on. So scoring a small file starts at once.
"""

import sys
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from plaintree.table.matrix import flat
from plaintree.tree.layout import BLEND, Layout, ranges

# Rows walk in step, a group at a time, so that the processor overlaps their memory reads.
_GROUP = 64
_STEPS_WORTH_COMPILING = 60_000
_STEP = np.dtype([("threshold", "f8"), ("column", "u4"), ("first_child", "u4")], align=True)
_STOP = 2**32 - 1
_steps_in_python = 0


class Reach(NamedTuple):
    """Where rows end. A blended row has several entries, whose shares sum to 1."""

    rows: np.ndarray
    nodes: np.ndarray
    shares: np.ndarray


class Router:
    """A layout, arranged for a matrix that has the tree's column `c` at `positions[c]`."""

    def __init__(self, layout: Layout, positions: dict[int, int] | None = None) -> None:
        self.layout = layout
        steps = np.empty(len(layout), _STEP)
        place = np.arange(layout.column.max() + 2)
        if positions:
            place[list(positions)] = list(positions.values())
        place[-1] = _STOP
        steps["threshold"], steps["column"] = layout.threshold, place[layout.column]
        steps["first_child"] = layout.first_child
        self._tests = (steps, layout.missing, layout.unseen, layout.first_route, layout.n_routes,
                       layout.route_code, layout.route_branch)  # fmt: skip

    def stops(self, matrix: np.ndarray, strict: bool = False) -> np.ndarray:
        """The leaf of each row, or the test at which it blends (or, if strict, has no route)."""
        nodes = np.zeros(len(matrix), np.uint32)
        self.advance(matrix, np.empty(0, np.intp), nodes, strict)
        return nodes

    def advance(
        self, matrix: np.ndarray, rows: np.ndarray, nodes: np.ndarray, strict: bool
    ) -> None:
        """Move each of `nodes` down, for the matrix row in `rows`; or in turn, if that is empty."""
        global _steps_in_python
        _steps_in_python += len(nodes) * min(len(self.layout.levels), 20) * (len(nodes) > 1)
        compiled = "numba" in sys.modules or _steps_in_python > _STEPS_WORTH_COMPILING
        walk = _compiled_walk() if compiled else _walk
        walk(*flat(matrix), rows, nodes, strict, np.empty(_GROUP, np.uint32), *self._tests)

    def reach(self, matrix: np.ndarray, shares: np.ndarray) -> Reach:
        """Follow blends too. `shares` has each node's part of its parent's weight."""
        layout = self.layout
        rows, nodes, parts = np.arange(len(matrix)), self.stops(matrix), np.ones(len(matrix))
        ended = []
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
            self.advance(matrix, rows, nodes, False)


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
    strict: bool,
    walking: np.ndarray,
    steps: np.ndarray,
    missing: np.ndarray,
    unseen: np.ndarray,
    first_route: np.ndarray,
    n_routes: np.ndarray,
    route_code: np.ndarray,
    route_branch: np.ndarray,
) -> None:
    for start in range(0, nodes.size, _GROUP):
        count = 0
        for item in range(start, min(start + _GROUP, nodes.size)):
            walking[count] = item
            count += 1 if steps[nodes[item]]["column"] != _STOP else 0
        while count:
            still = np.uint64(0)
            for at in range(count):
                item = walking[np.uint64(at)]
                node = nodes[item]
                step = steps[node]
                row = rows[item] if rows.size else np.int64(item)
                cell = np.uint64(row * row_step + np.int64(step["column"]) * column_step)
                value, threshold = np.float64(cells[cell]), step["threshold"]
                if not (np.isnan(value) or np.isnan(threshold)):
                    branch = 1 if value > threshold else 0
                elif np.isnan(value):
                    branch = missing[node]
                    if branch == BLEND:
                        continue
                else:
                    low, length = first_route[node], n_routes[node]
                    while length > 1:
                        half = length // 2
                        low += half if route_code[low + half] <= value else 0
                        length -= half
                    if route_code[low] == value:
                        branch = route_branch[low]
                    elif strict:
                        continue
                    else:
                        branch = unseen[node]
                child = np.uint32(step["first_child"] + branch)
                nodes[item] = child
                walking[still] = item
                still += np.uint64(steps[child]["column"] != _STOP)
            count = int(still)
