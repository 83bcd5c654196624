"""Bringing a store's rows, or a random sample of them, into one table in memory."""

import operator
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from plaintree.scale.blocks import Block, Store, position_lots
from plaintree.scale.survey import View
from plaintree.table.hashing import label_bits, mix, row_hashes
from plaintree.table.training import Table

_FEW_REPEATS = 0.05


def gather(store: Store, view: View) -> Table:
    def tables_of(blocks: Iterator[Block]) -> list[Table]:
        return [view(block) for block in blocks]

    return _joined(store.summarise("Gathering rows", tables_of, operator.add))


def sample(store: Store, view: View, n_rows: int, wanted: int) -> Table:
    """About `wanted` of the `n_rows` rows.

    They are drawn by content, so that their order and partitioning do not matter. That takes all
    copies of a row or none, so a table with many repeats is drawn from by position instead.
    """
    share = wanted / n_rows

    def by_content(blocks: Iterator[Block]) -> list[tuple[Table, int]]:
        drawn = []
        for table in map(view, blocks):
            lots = _lots(table)
            repeats = _count_repeats(lots)
            # A block full of one row could otherwise swell the sample without bound.
            rows = np.flatnonzero(lots < share)[: int(4 * share * len(table)) + 100]
            drawn.append((table.take(rows), repeats))
        return drawn

    drawn = store.summarise("Sampling", by_content, operator.add)
    in_blocks, tables = sum(repeats for _, repeats in drawn), [table for table, _ in drawn]
    drawn.clear()
    table = _joined(tables)
    if max(in_blocks * share, _count_repeats(_lots(table))) < _FEW_REPEATS * len(table):
        return table
    del table
    return sample_by_position(store, view, share)


def sample_by_position(store: Store, view: View, share: float) -> Table:
    def drawn(blocks: Iterator[Block]) -> list[Table]:
        tables = map(view, blocks)
        return [table.take(np.flatnonzero(position_lots(table, 1) < share)) for table in tables]

    return _joined(store.summarise("Sampling", drawn, operator.add))


def in_fixed_order(table: Table) -> Table:
    """Threads take blocks in any order, so a sample's rows come in any order."""
    return table.take(_lots(table).argsort())


def _lots(table: Table) -> np.ndarray:
    """A number from 0 to 1 for each row. Its salt keeps it unrelated to the hold-out's lots."""
    salt = (label_bits(table.labels) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    return mix(row_hashes(table.matrix) + salt) / 2.0**64


def _count_repeats(lots: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(np.sort(lots)) == 0))


def _joined(tables: list[Table]) -> Table:
    """Empties the list, to free its memory."""
    weights = [table.weights for table in tables if table.weights is not None]
    joined = replace(
        tables[0],
        matrix=np.concatenate([table.matrix.T for table in tables], axis=1).T,
        labels=np.concatenate([table.labels for table in tables]),
        weights=np.concatenate(weights) if any((part != 1).any() for part in weights) else None,
    )
    tables.clear()
    return joined
