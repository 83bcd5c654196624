"""A table's distinct rows in a fixed order, so that random draws ignore row order and repeats."""

from dataclasses import replace

import numpy as np

from plaintree.learn.grower import to_units
from plaintree.table.training import Table

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_CHUNK_CELLS = 2**15
_FEW_VALUES = 10


def distinct_rows(table: Table) -> Table:
    """Each distinct row once, as float64, weighing what its copies did.

    Rows are told apart and ordered by a 64-bit hash. Should two ever collide, the search would
    miss one of them; the tree's counts are taken from the table itself.
    """
    n_rows, hashes = len(table), row_hashes(table)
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


def row_hashes(table: Table) -> np.ndarray:
    """64 bits for each row, which look random and depend only on its cells and label."""
    n_rows, width = table.matrix.shape
    salts = np.arange(1, width + 1, dtype=np.uint64) * _MIXER
    hashes, step = _mixed(table.labels.astype(np.uint64)), max(1, _CHUNK_CELLS // width)
    for start in range(0, n_rows, step):
        cells = np.add(table.matrix[start : start + step], 0.0, dtype=float)  # -0.0 becomes 0.0.
        cells[np.isnan(cells)] = np.nan  # There are many bit patterns of NaN.
        hashes[start : start + step] += _mixed(cells.view(np.uint64) + salts).sum(axis=1)
    return hashes


def without_identifiers(rows: Table) -> Table:
    """Blank out the columns of `distinct_rows` that name rows rather than describe them."""
    for at, column in enumerate(rows.columns):
        n_values = len(column.categories)
        if n_values < 3:
            continue
        known = ~np.isnan(rows.matrix[:, at])
        weight = rows.row_weights()[known].sum()
        unique = n_values > 0.9 * np.count_nonzero(known)
        if n_values > weight / 2 and (unique or n_values > _FEW_VALUES):
            rows.matrix[:, at] = np.nan
        elif (
            unique and n_values > _FEW_VALUES
        ):  # Rows repeat: do the other columns tell them apart?
            others = rows.only([other for other in range(len(rows.columns)) if other != at])
            if others.columns and len(np.unique(row_hashes(others))) > len(rows) / 2:
                rows.matrix[:, at] = np.nan
    return rows


def _mixed(bits: np.ndarray) -> np.ndarray:
    for shift in (32, 29):
        bits = (bits ^ bits >> np.uint64(shift)) * _MIXER
    return bits ^ bits >> np.uint64(32)
