"""Growing a tree a level at a time, however the rows are arranged for the search.

grower.py keeps each column sorted, and finds the best test exactly. bin_grower.py counts in bins,
which is several times faster on a large table, and exact only around the most promising cut.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy
from typing import NamedTuple, Self

import numpy as np

from plaintree.learn.records import NODE, NONE, Items, SearchSettings
from plaintree.learn.thresholds import Placer
from plaintree.learn.units import Units
from plaintree.table.training import Table
from plaintree.threads import CELLS_PER_THREAD, Workers, even_shares
from plaintree.tree.layout import LEAF, Layout


class Level(NamedTuple):
    """The nodes that may be split, for an algorithm to choose from."""

    candidates: np.ndarray  # [column, node] of CANDIDATE.
    ids: np.ndarray
    weights: np.ndarray  # In units.
    parents: np.ndarray
    ties: np.ndarray  # Gains that differ by less are equal.
    worth: np.ndarray | float = 1.0  # What makes gains comparable between nodes.


Chooser = Callable[[Level], np.ndarray]  # Gives a column, or NONE, for each node.


def first_best(
    gains: np.ndarray, tie: np.ndarray | float, least: np.ndarray | float = -math.inf
) -> np.ndarray:
    """Per node, the lowest column that ties for the best gain; NONE if that is under `least`."""
    best = gains.max(axis=0)
    return np.where(best + tie > least, (gains >= best - tie).argmax(axis=0), NONE)


class LevelGrower(ABC):
    """`grow` does it all. A caller may instead `search` and `divide` each level itself."""

    def __init__(
        self, table: Table, units: Units, settings: SearchSettings, workers: Workers
    ) -> None:
        self.table, self.settings, self.workers = table, settings, workers
        self.per_weight = units.per_weight
        n_rows, n_classes, numeric = len(table), table.target.width, bool(settings.row_units)
        labels = np.zeros(n_rows, np.uint16) if numeric else table.labels.astype(np.uint16)
        self.is_category = np.array([column.is_unordered for column in table.columns])
        self.directions = np.array([column.direction for column in table.columns], np.int8)
        rows, unfilled = np.arange(n_rows, dtype=np.int32), np.empty(n_rows * numeric, np.int64)
        self.items = Items(rows, labels, units.weights.copy(), unfilled)
        self.spare_items = Items(*map(np.empty_like, self.items))  # For the next level's items.
        self.nodes, self.totals = np.zeros(256, NODE), np.zeros((256, n_classes), np.int64)
        if units.weights.size:
            np.add.at(self.totals[0], labels, units.weights)
        else:
            self.totals[0] = np.bincount(labels, minlength=n_classes)
        root, errors = self.nodes[0], self.totals[0].sum() - self.totals[0].max()
        root["column"], root["stop"], root["weight"] = LEAF, n_rows, units.total
        root["is_open"] = errors > settings.slack and n_rows >= settings.min_split_rows
        self.n_nodes, self.newest = 1, slice(0, 1)  # The newest nodes are the deepest level's.

    @abstractmethod
    def search(self, open_nodes: np.ndarray) -> Level:
        """Find each column's best test at each of these nodes of the newest level."""

    @abstractmethod
    def divide(self, chosen: np.ndarray) -> None:
        """Split each node of the latest search by its chosen column, unless that is NONE."""

    @abstractmethod
    def layout(self, place: Placer) -> Layout:
        """The tree so far."""

    @abstractmethod
    def _unchanging(self) -> tuple[object, ...]:
        """What a copy can share: read-only parts, and scratch space."""

    def grow(self, choose: Chooser, max_depth: int | None = None) -> None:
        depth = 0
        while depth != max_depth and (open_nodes := self.open_nodes()).size:
            self.divide(choose(self.search(open_nodes)))
            depth += 1

    def copy(self) -> Self:
        """One that goes on from here by itself, without preparing the columns again."""
        shared = (self.table, self.workers, *self._unchanging())
        return deepcopy(self, {id(part): part for part in shared})

    def open_nodes(self) -> np.ndarray:
        return self.newest.start + self.nodes["is_open"][self.newest].nonzero()[0]

    def items_changed(self) -> None:  # noqa: B027 - only some growers keep what would be outdated.
        """To be called after giving the open nodes' items new labels or weights."""

    def _make_room_for_nodes(self, n_nodes: int) -> None:
        if n_nodes > len(self.nodes):
            remedy = "Limit the tree's depth, or check that the target is the right column."
            self.table.check_room(n_nodes, "nodes", remedy)
            # A binary tree has under two nodes a row, so it need not always double.
            size = max(n_nodes * 5 // 4, min(2 * n_nodes, 2 * len(self.table)))
            self.nodes, self.totals = longer(self.nodes, size), longer(self.totals, size)

    def shares_of_threads(self, nodes: np.ndarray) -> list[slice]:
        """Stretches of these nodes, one for each thread, with about equally many items."""
        if self.workers.size > 1:
            sizes = self.nodes["stop"][nodes] - self.nodes["start"][nodes]
            if sizes.sum() > CELLS_PER_THREAD:
                return even_shares(sizes, self.workers.size)
        return [slice(0, len(nodes))]


def longer(array: np.ndarray, size: int) -> np.ndarray:
    longer = np.zeros((size, *array.shape[1:]), array.dtype)
    longer[: len(array)].view(np.uint8)[:] = array.view(np.uint8)  # Records copy field by field.
    return longer
