"""A table's distinct rows in a fixed order, so that random draws ignore row order and repeats."""

from dataclasses import replace

import numpy as np

from plaintree.learn.coded_rows import suits_bins
from plaintree.learn.units import to_units
from plaintree.table.hashing import label_bits, mix, row_hashes
from plaintree.table.training import Table
from plaintree.threads import Workers

_MANY_ROWS = 50_000
_SAMPLE = 2**14


def distinct_rows(table: Table, workers: Workers | None = None) -> Table:
    """Each distinct row once, as float64, weighing what its copies did.

    Rows are told apart and ordered by a 64-bit hash. Should two ever collide, the search would
    miss one of them; the tree's counts are taken from the table itself.
    """
    labels = table.labels
    if table.target.task == "regression":  # Ranks are the same in any unit.
        labels = np.unique(labels, return_inverse=True)[1]
    n_rows, hashes = len(table), row_hashes(table.matrix, labels, workers)
    order = hashes.argsort()
    hashes = hashes[order]
    firsts = np.flatnonzero(np.r_[True, hashes[1:] != hashes[:-1]])
    units = to_units(table.weights, n_rows)
    copies = units.weights[order] if units.weights.size else np.ones(n_rows, np.int64)
    rows = order[firsts]
    return replace(
        table,
        matrix=table.matrix[rows].astype(float, copy=False),
        labels=table.labels[rows],
        weights=np.add.reduceat(copies, firsts) / units.per_weight,
    )


def rows_to_shape_on(table: Table, workers: Workers) -> tuple[Table, np.ndarray | None]:
    """The distinct rows; and if they are best counted in bins, some rows to place the bins by.

    A large table gets no random draws, so it is not put in order unless rows repeat.
    """
    if len(table) < _MANY_ROWS:
        return distinct_rows(table, workers), None
    hashes = row_hashes(table.matrix, None, workers)
    if not np.diff(np.sort(hashes + mix(label_bits(table.labels)))).all():
        table = distinct_rows(table, workers)
        hashes = row_hashes(table.matrix, None, workers)
    if len(table) < _MANY_ROWS or not suits_bins(table):
        return table, None
    sample = np.flatnonzero(hashes <= np.partition(hashes, _SAMPLE)[_SAMPLE])
    return table, sample
