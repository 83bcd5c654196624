"""What all the blocks say together, and reading any one of them as a part of that whole."""

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce

import numpy as np

from plaintree.errors import InputError
from plaintree.learn.thresholds import grain
from plaintree.learn.units import units_per_weight
from plaintree.scale.blocks import Block, Store, position_lots, recoded
from plaintree.scale.budget import Budget
from plaintree.scale.value_counts import ValueCounts, thin_to_fit
from plaintree.schema import Column, Value
from plaintree.table.hashing import row_hashes
from plaintree.table.target import Target, check_class_count, sorted_labels
from plaintree.table.training import Table

_GLIMPSE_ROWS = 2**15


@dataclass(frozen=True)
class View:
    """The whole table's columns and classes, and which of its rows count for how much."""

    columns: tuple[Column, ...]
    target: Target
    factors: np.ndarray | None = None  # Class weights.
    lots: tuple[float, float] = (0.0, math.inf)  # Rows take part if their lot is in this range.
    # Without groups, rows that are equal in these columns share a lot. The rows with the most
    # copies have theirs set, by their hash; NaN there means a lot for each copy.
    copied_columns: tuple[int, ...] = ()
    set_lots: dict[int, float] = field(default_factory=dict)

    def __call__(self, block: Block) -> Table:
        """The block's rows, with the whole table's codes. Its matrix is float64, by columns."""
        own = block.table
        matrix = own.matrix.astype(float, copy=False).reshape(len(own), len(self.columns))
        for at, column in enumerate(own.columns):
            if column.categories and column.categories != self.columns[at].categories:
                codes = map(self.columns[at].codes.__getitem__, column.categories)
                matrix[:, at] = recoded(matrix[:, at], codes)
        labels = own.labels
        if self.target.classes:
            codes_of_own = [self._class_codes[label] for label in own.target.classes]
            labels = np.array(codes_of_own, np.int32)[labels]
        weights, kept = own.weights, np.ones(len(own), bool)
        if self.factors is not None:
            weights = self.factors[labels] * (1.0 if weights is None else weights)
            kept = weights > 0
        if self.lots != (0.0, math.inf) and len(own):
            lots = self._lots_of(block, matrix)
            kept &= (self.lots[0] <= lots) & (lots < self.lots[1])
        table = Table(self.columns, matrix, self.target, labels, weights)
        return table if kept.all() else table.take(np.flatnonzero(kept))

    def _lots_of(self, block: Block, matrix: np.ndarray) -> np.ndarray:
        if block.lots is not None:
            return block.lots
        if not self.copied_columns:
            return position_lots(block.table, 0)
        every = len(self.copied_columns) == len(self.columns)
        hashes = row_hashes(matrix if every else matrix[:, self.copied_columns])
        lots = (hashes >> np.uint64(11)) / 2.0**53
        if self.set_lots:
            known = np.array(sorted(self.set_lots), np.uint64)
            places = known.searchsorted(hashes).clip(max=len(known) - 1)
            given = np.array([self.set_lots[one] for one in known.tolist()])[places]
            lots = np.where(known[places] == hashes, given, lots)
            lots = np.where(np.isnan(lots), position_lots(block.table, 0), lots)
        return lots

    @cached_property
    def _class_codes(self) -> dict[Value, int]:
        return {label: at for at, label in enumerate(self.target.classes)}


@dataclass
class Survey:
    """It adds up over blocks in any order. Only the glimpse depends on that, and no result does."""

    n_rows: int = 0
    unlabelled: int = 0
    weightless: int = 0
    class_rows: dict[Value, int] = field(default_factory=dict)
    class_weights: dict[Value, float] = field(default_factory=dict)
    largest_weight: float = 0.0
    whole_weights: bool = True
    weighted: bool = False  # Whether any weight is not 1.
    columns: list[Column] = field(default_factory=list)  # Without their categories, unless ordered.
    values: list[ValueCounts] = field(default_factory=list)
    text: dict[int, bool] = field(default_factory=dict)  # As in a block.
    blanks: list[int] = field(default_factory=list)
    grains: list[float] = field(default_factory=list)
    # A few rows from all over the table, by which to place bins.
    glimpse: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    stride: int = 1  # How many rows each one in the glimpse stands for.

    def units_per_weight(self, target: Target) -> float | None:
        """None where rows need only be counted."""
        if target.task == "regression":
            return units_per_weight(self.largest_weight, self.n_rows, False)
        if not self.weighted:
            return None
        return units_per_weight(self.largest_weight, self.n_rows, self.whole_weights)

    def class_totals(self) -> np.ndarray:
        return np.array([self.class_weights[label] for label in sorted_labels(self.class_weights)])


def survey(store: Store, budget: Budget, view: View | None = None) -> Survey:
    """Of the blocks as they are, or of the rows that a view of them keeps."""
    merge = partial(_merged, budget)

    def summary_of(blocks: Iterator[Block]) -> Survey:
        return reduce(merge, (_survey_block(block, view) for block in blocks))

    return store.summarise("Surveying", summary_of, merge)


def _survey_block(block: Block, view: View | None) -> Survey:
    table = view(block) if view else block.table
    # With a numeric target, all rows count as one class.
    classes = table.target.classes or (0,) * bool(len(table) + block.weightless)
    totals = dict(zip(classes, table.class_totals().tolist(), strict=False))
    rows = dict(zip(classes, table.target.totals(table.labels, None).tolist(), strict=False))
    found = Survey(len(table), block.unlabelled, block.weightless, rows, totals)
    if not len(table):
        return found
    weights = np.ones(1) if table.weights is None else table.weights
    found.largest_weight, found.weighted = float(weights.max()), bool((weights != 1).any())
    found.text = dict(block.text)
    found.whole_weights = bool((weights == np.rint(weights)).all())
    for column, values in zip(table.columns, table.matrix.T, strict=True):
        blank = bool(np.isnan(values.max()))
        found.columns.append(column if column.ordered else replace(column, categories=()))
        found.blanks.append(int(np.isnan(values).sum()) if blank else 0)
        found.values.append(
            ValueCounts.of(() if view or column.ordered else column.categories, values)
        )
        found.grains.append(
            grain(values[:64].astype(float), column.kind)
            and grain(values.astype(float), column.kind)
        )
    found.stride = 1 << (len(table) // 4096).bit_length()
    found.glimpse = table.matrix[:: found.stride].astype(float)
    return found


def _merged(budget: Budget, one: Survey, other: Survey) -> Survey:
    if not one.n_rows:
        one, other = other, one
    one.unlabelled += other.unlabelled
    one.weightless += other.weightless
    for label, weight in other.class_weights.items():
        one.class_rows[label] = one.class_rows.get(label, 0) + other.class_rows[label]
        one.class_weights[label] = one.class_weights.get(label, 0.0) + weight
    check_class_count(len(one.class_weights))
    if not other.n_rows:
        return one
    one.n_rows += other.n_rows
    one.largest_weight = max(one.largest_weight, other.largest_weight)
    one.whole_weights &= other.whole_weights
    one.weighted |= other.weighted
    one.text |= other.text
    one.columns = list(map(_merged_column, one.columns, other.columns))
    one.blanks = list(map(operator.add, one.blanks, other.blanks))
    one.grains = list(map(min, one.grains, other.grains))
    for known, more in zip(one.values, other.values, strict=True):
        known.merge(more)
    thin_to_fit(one.values, budget.model)
    stride = max(one.stride, other.stride)
    rows = np.concatenate([part.glimpse[:: stride // part.stride] for part in (one, other)])
    excess = max(len(rows) / _GLIMPSE_ROWS, rows.nbytes / budget.summary, 1)
    thinning = 2 ** math.ceil(math.log2(excess))
    one.glimpse, one.stride = rows[::thinning], stride * thinning
    return one


def _merged_column(one: Column, other: Column) -> Column:
    if one.categories and other.categories and one.categories != other.categories:
        raise InputError(
            f"The levels of {one.name!r} differ between batches. Give them in `ordered`."
        )
    return replace(
        other
        if one.kind == "number" or other.categories
        else one,  # A block of blanks passes for numbers.
        spellings={**one.spellings, **other.spellings},
    )
