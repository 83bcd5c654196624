"""A table's distinct rows in a fixed order, so that random draws ignore row order and repeats."""

from dataclasses import replace

import numpy as np

from plaintree.learn.grower import to_units
from plaintree.table.hashing import row_hashes
from plaintree.table.training import Table


def distinct_rows(table: Table) -> Table:
    """Each distinct row once, as float64, weighing what its copies did.

    Rows are told apart and ordered by a 64-bit hash. Should two ever collide, the search would
    miss one of them; the tree's counts are taken from the table itself.
    """
    labels = table.labels
    if table.target.task == "regression":  # Ranks are the same in any unit.
        labels = np.unique(labels, return_inverse=True)[1]
    n_rows, hashes = len(table), row_hashes(table.matrix, labels)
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
