"""The rows that a pass works on: those at some leaves of the tree so far.

A *tally* is the rows of each class and then, only where rows are weighted, their weights in units.
With a numeric target, all rows count in the first of two classes, and learn/amounts.py divides
their weight. A *slot* is a node's position among those that one pass counts.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from plaintree.learn.amounts import fill_amounts
from plaintree.learn.moments import extremes
from plaintree.learn.units import in_units
from plaintree.scale.blocks import Block
from plaintree.scale.survey import View
from plaintree.table.training import Table
from plaintree.tree.layout import Layout
from plaintree.tree.routing import Router


class Rows(NamedTuple):
    """A block's table, and those of its rows that are at the nodes of a pass."""

    table: Table
    rows: np.ndarray
    slots: np.ndarray
    labels: np.ndarray
    units: np.ndarray  # Empty where rows are not weighted.
    amounts: np.ndarray  # Empty unless the nodes have `scales`.


@dataclass(frozen=True)
class Selection:
    """Some leaves of the tree so far."""

    view: View
    per_weight: float | None  # None where rows are not weighted.
    layout: Layout
    nodes: np.ndarray
    scales: np.ndarray | None = None  # For a numeric target: each slot's origin and span.

    @property
    def tally_size(self) -> int:
        return self.view.target.width * (1 if self.per_weight is None else 2)

    def rows_of(self, blocks: Iterator[Block]) -> Iterator[Rows]:
        router, slot_of = Router(self.layout), np.full(len(self.layout), -1)
        slot_of[self.nodes] = np.arange(len(self.nodes))
        for table in filter(len, map(self.view, blocks)):
            slots = slot_of[router.stops(table.matrix)]
            rows = np.flatnonzero(slots >= 0)
            units = np.empty(0, np.int64)
            if self.per_weight is not None:
                units = in_units(table.row_weights()[rows], self.per_weight)
            slots, labels, amounts = slots[rows], table.labels[rows], np.empty(0, np.int64)
            if self.scales is not None:
                amounts = np.empty(len(rows), np.int64)
                fill_amounts(labels, units, slots, self.scales, amounts)
                labels = np.zeros(len(rows), np.int32)
            yield Rows(table, rows, slots, labels, units, amounts)

    def extremes(self, blocks: Iterator[Block]) -> np.ndarray:
        """Of a numeric target, per slot."""
        placed = (
            (replace(own.table, labels=own.labels), own.slots) for own in self.rows_of(blocks)
        )
        return extremes(len(self.nodes), placed)

    def tallies(self, blocks: Iterator[Block]) -> np.ndarray:
        """[slot, tally]"""
        tallies = np.zeros((len(self.nodes), self.tally_size), np.int64)
        for _, _, slots, labels, units, amounts in self.rows_of(blocks):
            tallies += self.tally(labels, units, amounts, slots, len(tallies))
        return tallies

    def tally(
        self,
        labels: np.ndarray,
        units: np.ndarray,
        amounts: np.ndarray,
        groups: np.ndarray,
        n_groups: int,
    ) -> np.ndarray:
        """[group, tally]"""
        if self.scales is not None:
            tallies = np.zeros((n_groups, 4), np.int64)
            for at, part in ((0, 1), (2, units - amounts), (3, amounts)):
                np.add.at(tallies[:, at], groups, part)
            return tallies
        weightings = [None] if self.per_weight is None else [None, units]
        return np.hstack([self.view.target.sums(labels, w, groups, n_groups) for w in weightings])


def by_column(table: Table) -> np.ndarray:
    return np.require(table.matrix.T, requirements=["C", "W"])
