"""A tree's shape and tests as flat arrays, one entry per node. It knows nothing of classes.

Nodes are in breadth-first order from the root, node 0. So a node's children are adjacent and come
after it, each level is a slice, and no array can describe a cycle.

A test sends a row to a *branch*: the position of a child among its siblings.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from plaintree.tree.frozen import Frozen

LEAF = -1  # In `column`.
BLEND = -1  # In `missing`: the row goes down every branch, in proportion to the training weight.


class NodeTest(NamedTuple):
    """One node's entries in a `Layout`. With the defaults, it is a leaf."""

    column: int = LEAF
    threshold: float = np.nan
    n_children: int = 0
    missing: int = 0
    unseen: int = 0
    codes: Collection[int] = ()
    branches: Collection[int] = ()


@dataclass(frozen=True, eq=False)
class Layout(Frozen):
    column: np.ndarray  # int32
    # float64. `value <= threshold` takes branch 0, and other values branch 1. It is NaN at a leaf
    # or a category test, and +inf where a test only asks whether the value is missing.
    threshold: np.ndarray
    n_children: np.ndarray  # int32
    missing: np.ndarray  # int32: the branch of a missing value, or BLEND.
    unseen: np.ndarray  # int32: the branch of a category that the test has no route for.
    n_routes: np.ndarray  # int32: how many of the entries below are this node's.
    route_code: np.ndarray  # int32, ascending within a node.
    route_branch: np.ndarray  # int32

    def __len__(self) -> int:
        return len(self.column)

    @classmethod
    def of(cls, tests: Sequence[NodeTest]) -> "Layout":
        """From each node's test, in breadth-first order."""
        column, threshold, n_children, missing, unseen, codes, branches = zip(*tests, strict=True)
        whole = (column, n_children, missing, unseen, list(map(len, codes)))
        first, *others = np.array(whole, np.int32)
        routes = (np.fromiter(chain(*part), np.int32) for part in (codes, branches))
        return cls(first, np.array(threshold, float), *others, *routes)

    @cached_property
    def first_child(self) -> np.ndarray:
        return 1 + starts_of(self.n_children)

    @cached_property
    def first_route(self) -> np.ndarray:
        return starts_of(self.n_routes)

    @cached_property
    def parent(self) -> np.ndarray:
        """The root is its own parent."""
        return np.concatenate([[0], np.repeat(np.arange(len(self)), self.n_children)])

    @cached_property
    def is_leaf(self) -> np.ndarray:
        return self.column == LEAF

    @cached_property
    def levels(self) -> list[slice]:
        levels = [slice(0, 1)]
        while (start := levels[-1].stop) < len(self):
            levels.append(slice(start, int(self.first_child[start])))
        return levels

    @cached_property
    def depths(self) -> np.ndarray:
        sizes = [level.stop - level.start for level in self.levels]
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def tested_columns(self) -> list[int]:
        return np.flatnonzero(np.bincount(self.column + 1)[1:]).tolist()

    def children(self, node: int) -> range:
        first = int(self.first_child[node])
        return range(first, first + int(self.n_children[node]))

    def routes(self, node: int) -> dict[int, int]:
        """The branch of each category code that the test at this node names."""
        start = int(self.first_route[node])
        span = slice(start, start + int(self.n_routes[node]))
        codes, branches = self.route_code[span].tolist(), self.route_branch[span].tolist()
        return dict(zip(codes, branches, strict=True))

    def test(self, node: int) -> NodeTest:
        arrays = (self.column, self.threshold, self.n_children, self.missing, self.unseen)
        routes = self.routes(node)
        return NodeTest._make([*(array.item(node) for array in arrays), routes, routes.values()])

    def beneath(self, node: int) -> np.ndarray:
        """Per node, whether it is this one or one of its descendants."""
        inside = np.arange(len(self)) == node
        for level in self.levels[1:]:
            inside[level] |= inside[self.parent[level]]
        return inside

    def places_in_depth_first_order(self) -> np.ndarray:
        """In that order, the nodes beneath a test are consecutive, and follow it."""
        sizes, places = self.sum_up(np.ones(len(self), np.intp)), np.zeros(len(self), np.intp)
        before = starts_of(sizes)
        for level in self.levels[1:]:
            parents = self.parent[level]
            places[level] = places[parents] + 1 + before[level] - before[self.first_child[parents]]
        return places

    def falls(self, values: np.ndarray) -> np.ndarray:
        """Per node, by how much its value is more than the sum of its children's."""
        return values - np.bincount(self.parent[1:], values[1:], len(self))

    def sum_up(self, values: np.ndarray) -> np.ndarray:
        """For each node, the sum of `values` over it and all the nodes beneath it."""
        sums = values.copy()
        for level in reversed(self.levels[:-1]):
            inner = level.start + np.flatnonzero(self.n_children[level])
            below = sums[level.stop : self.first_child[inner[-1]] + self.n_children[inner[-1]]]
            sums[inner] += np.add.reduceat(below, self.first_child[inner] - level.stop)
        return sums

    def pruned(
        self, splits: np.ndarray, test_of: np.ndarray | None = None
    ) -> tuple["Layout", np.ndarray]:
        """The tree in which only the marked nodes still split, and each new node's old number.

        With `test_of`, a node takes over the test and the children of that descendant.
        """
        source = np.arange(len(self)) if test_of is None else test_of
        return self.rebuilt(splits, source, self.first_child)

    def grafted(self, leaves: np.ndarray, parts: list["Layout"]) -> tuple["Layout", np.ndarray]:
        """The tree in which each part takes the place of a leaf, and each new node's old number.

        Old numbers run through this layout, and then through each part in turn.
        """
        layouts = [self, *parts]
        roots = starts_of(np.array([len(layout) for layout in layouts]))
        arrays = ([getattr(layout, part.name) for layout in layouts] for part in fields(self))
        together = Layout(*map(np.concatenate, arrays))
        firsts = [layout.first_child + root for layout, root in zip(layouts, roots, strict=True)]
        source = np.arange(len(together))
        source[leaves] = roots[1:]
        return together.rebuilt(np.ones(len(source), bool), source, np.concatenate(firsts))

    def rebuilt(
        self, splits: np.ndarray, source: np.ndarray, first_child: np.ndarray
    ) -> tuple["Layout", np.ndarray]:
        """From places, of which 0 is the root. Each holds a `source` node, whose children are at
        the places from its `first_child` on. Also gives the place of each new node.
        """
        n_children = np.where(splits, self.n_children[source], 0).astype(np.int32)
        levels = [np.zeros(1, np.intp)]
        while len(level := levels[-1]):
            levels.append(ranges(first_child[source[level]], n_children[level]))
        kept = np.concatenate(levels)
        inner, tests = n_children[kept] > 0, source[kept]
        n_routes = self.n_routes[tests] * inner
        routes = ranges(self.first_route[tests], n_routes)
        layout = Layout(
            column=np.where(inner, self.column[tests], np.int32(LEAF)),
            threshold=np.where(inner, self.threshold[tests], np.nan),
            n_children=n_children[kept],
            missing=self.missing[tests] * inner,
            unseen=self.unseen[tests] * inner,
            n_routes=n_routes,
            route_code=self.route_code[routes],
            route_branch=self.route_branch[routes],
        )
        return layout, kept


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """Where each of several pieces starts, when they are laid end to end."""
    return lengths.cumsum(dtype=np.int64) - lengths


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`range(start, start + length)` for each pair, laid end to end."""
    offsets = np.repeat(starts - starts_of(lengths), lengths)
    return offsets + np.arange(len(offsets))


def new_numbers(nodes: Collection[int], old_numbers: np.ndarray) -> tuple[int, ...]:
    """Of those of the nodes that remain in a changed layout, given each new node's old number."""
    return tuple(np.flatnonzero(np.isin(old_numbers, list(nodes))).tolist()) if nodes else ()
