"""Columns that mostly name rows. Their rare values act as one, so no test can pick among them."""

from dataclasses import replace

import numpy as np

from plaintree.table.cells import sorted_distinct
from plaintree.table.hashing import row_hashes
from plaintree.table.training import Table
from plaintree.tree.layout import Layout

_FEW_VALUES = 10


def value_weights(table: Table, column: int) -> np.ndarray:
    """The weight of the rows with each category."""
    cells = table.matrix[:, column]
    known, size = ~np.isnan(cells), len(table.columns[column].categories)
    return np.bincount(cells[known].astype(np.intp), table.row_weights()[known], size)


def with_rare_values_pooled(rows: Table) -> tuple[Table, dict[int, int]]:
    """Also gives, by column, the code that stands for its rare values."""
    pools: dict[int, int] = {}
    for at, column in enumerate(rows.columns):
        if column.is_unordered and len(column.categories) > 2 and _names_rows(rows, at):
            weights = value_weights(rows, at)
            rare = np.flatnonzero(weights < 5 * np.median(weights[weights > 0]))
            rows = rows if pools else replace(rows, matrix=rows.matrix.copy("K"))
            rows.matrix[np.isin(rows.matrix[:, at], rare), at] = pools[at] = int(rare[0])
    return rows, pools


def with_pools_as_unseen(layout: Layout, pools: dict[int, int]) -> Layout:
    """The layout for the rows as they were: values without a route go where their pool does."""
    owners, unseen = np.arange(len(layout)).repeat(layout.n_routes), layout.unseen.copy()
    for at, code in pools.items():
        routes = (layout.column[owners] == at) & (layout.route_code == code)
        unseen[owners[routes]] = layout.route_branch[routes]
    return replace(layout, unseen=unseen)


def _names_rows(rows: Table, at: int) -> bool:
    if len(rows.columns[at].categories) <= _FEW_VALUES < len(rows) / 100:
        return False
    weights = value_weights(rows, at)
    n_values = np.count_nonzero(weights)
    is_unique = n_values > 0.9 * np.count_nonzero(~np.isnan(rows.matrix[:, at]))
    if n_values > weights.sum() / 2:
        return bool(is_unique or n_values > _FEW_VALUES)
    if not is_unique or n_values <= _FEW_VALUES or len(rows.columns) == 1:
        return False
    # Whole rows repeat. It names them if the other columns tell them apart too.
    others = rows.only([other for other in range(len(rows.columns)) if other != at])
    return len(sorted_distinct(row_hashes(others.matrix))) > len(rows) / 2
