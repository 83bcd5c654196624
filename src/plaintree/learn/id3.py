"""ID3: every column is categorical, with a branch per value and tests by information gain."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from plaintree.learn.greedy import Greedy
from plaintree.learn.learner import Classifying
from plaintree.learn.records import SearchSettings
from plaintree.learn.units import Units
from plaintree.schema import Column
from plaintree.table.declared import column_positions

_MANY_VALUES = 20


@dataclass(frozen=True, kw_only=True)
class Id3(Greedy, Classifying):
    algorithm = "id3"
    many_way = all_categorical = True

    def settings(self, n_rows: int, units: Units) -> SearchSettings:
        return self.class_settings(units)

    def review(self, columns: Sequence[Column], n_rows: int) -> None:
        declared = column_positions([column.name for column in columns], self.categorical)
        others = (column for at, column in enumerate(columns) if at not in declared)
        names = [column.name for column in others if _looks_continuous(column, n_rows)]
        if names:
            warnings.warn(
                f"{', '.join(map(repr, names[:8]))}{', ...' if len(names) > 8 else ''}: "
                f"{'these columns look' if len(names) > 1 else 'this column looks'} continuous, "
                "but ID3 makes a branch for each value. Use C4.5 or CART, which find thresholds, "
                "or name the column in `categorical` if its numbers are codes.",
                stacklevel=4,
            )


def _looks_continuous(column: Column, n_rows: int) -> bool:
    values = column.categories
    if len(values) <= 5 or any(isinstance(value, str) for value in values):
        return False
    fractions = any(isinstance(value, float) and not value.is_integer() for value in values)
    return fractions or len(values) > min(_MANY_VALUES, n_rows / 2)
