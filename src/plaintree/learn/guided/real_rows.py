"""The training rows, made ready for shaping a tree on them."""

from typing import NamedTuple

import numpy as np

from plaintree.learn.coded_rows import CodedRows
from plaintree.learn.guided.distinct import rows_to_shape_on
from plaintree.learn.guided.rare_values import with_rare_values_pooled
from plaintree.schema import Column, with_blanks
from plaintree.table.training import Table
from plaintree.threads import Workers


class RealRows(NamedTuple):
    table: Table
    columns: tuple[Column, ...]  # Each knows whether it has blanks.
    pools: dict[int, int]  # By column, the code that stands for its rare values.
    coded: CodedRows | None  # Only for a large table.


def real_rows(table: Table, workers: Workers) -> RealRows:
    table, sample = rows_to_shape_on(table, workers)
    table, pools = with_rare_values_pooled(table)
    coded = None if sample is None else CodedRows(table, sample, workers)
    has_blanks = coded.has_blanks if coded else np.isnan(table.matrix).any(axis=0)
    return RealRows(table, with_blanks(table.columns, has_blanks), pools, coded)
