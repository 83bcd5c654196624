"""Whether a file's target holds classes or amounts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plaintree.files.arrays import among, present, to_numpy
from plaintree.files.column_stats import MOST_WORDS, ColumnStats
from plaintree.files.numbers import MARKS, parse_numbers
from plaintree.files.raw_column import RawColumn
from plaintree.limits import MANY_CLASSES
from plaintree.values import GAP_WORDS

_FEW_CLASSES = 20  # Whole numbers of up to this many values are surely classes.
_GLIMPSE = 2_000
_NUMERIC_SHARE = 0.9  # The rest of a column of amounts may be stray words, to be refused by line.


class TargetLook(NamedTuple):
    name: str
    task: str  # Empty where it could be either.
    n_values: int = 0  # How many different numbers it has, at least.


class TargetStats:
    """A target's cells as words and as numbers. Words are dropped once they are surely amounts."""

    def __init__(self, words: ColumnStats) -> None:
        self.words, self.numbers = words, ColumnStats(as_text=False)
        self._settled: TargetLook | None = None

    def add(self, cells: RawColumn, row: Callable[[int], int]) -> None:
        self.numbers.add(cells, row)
        if self._settled is None and len(cells.column) > _GLIMPSE:
            first = ColumnStats(as_text=True)
            first.add(RawColumn(cells.column.slice(0, _GLIMPSE), cells.missing), row)
            look = self._look_of(first, "")
            if look.n_values > MANY_CLASSES and self.numbers.styles(MARKS):
                self._settled = look
        if self._settled is None:
            self.words.add(cells, row)

    def look(self, name: str) -> TargetLook:
        return (self._settled or self._look_of(self.words, name))._replace(name=name)

    def _look_of(self, stats: ColumnStats, name: str) -> TargetLook:
        if stats.too_many_words:
            return TargetLook(name, "regression", MOST_WORDS)
        words, counts = stats.words()
        filled = ~among(pc.ascii_lower(words), GAP_WORDS)
        plain = pc.coalesce(*parse_numbers(words).plain.values())
        numeric = present(plain)
        values = to_numpy(plain.drop_null().cast(pa.float64()).unique(), np.float64)
        mostly = len(values) > _FEW_CLASSES and (
            counts[numeric].sum() >= _NUMERIC_SHARE * counts[filled].sum()
        )
        if self.numbers.padded or not (mostly or (len(values) and numeric[filled].all())):
            return TargetLook(name, "classification")
        if len(values) > MANY_CLASSES or (np.floor(values) < values).any():
            return TargetLook(name, "regression", len(values))
        return TargetLook(name, "" if len(values) > _FEW_CLASSES else "classification", len(values))
