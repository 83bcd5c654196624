"""Telling copies of one case from separate cases that happen to be alike.

With a copy on each side of a fold, a row is scored from memory. Holding out together rows that are
really separate only makes the estimate too low, so in doubt they count as copies.
"""

import math
from typing import NamedTuple

import numpy as np

from plaintree.table.hashing import label_bits, mix, row_hashes
from plaintree.table.training import Table

_FEW_REPEATS = 0.01  # If a smaller share of the rows repeat, they cannot move an estimate much.
_COMMON = 1 / 3  # A row that fills so much of the table is an everyday case, and no fold has room.
_MANY_CASES = 20  # So many rows alike, of more than one class, are taken to be separate cases.
_MANY_VALUES = 20
_FEWEST_MULTIPLES = 6  # So many counts seldom have a common factor by chance.


class Likeness(NamedTuple):
    """A table's rows, in sets that are equal in some columns."""

    columns: list[int]
    hashes: np.ndarray  # Of each set.
    sizes: np.ndarray
    set_of: np.ndarray  # Each row's set.
    are_copies: bool  # Whether there are more equal rows than chance would make.

    @property
    def repeated(self) -> float:
        """The share of the rows that equal another."""
        return float(self.sizes[self.sizes > 1].sum() / len(self.set_of))

    @property
    def is_common(self) -> np.ndarray:
        return self.sizes > _COMMON * len(self.set_of)


def copy_groups(table: Table, views: list[Likeness]) -> np.ndarray | None:
    """A number for each row that its copies share; None if there seem to be none."""
    for view in views:
        if view.repeated <= _FEW_REPEATS:
            continue
        if view.are_copies:
            alone = view.is_common[view.set_of]
            return np.where(alone, len(view.sizes) + np.arange(len(table)), view.set_of)
        if (groups := _in_multiples(table, view)) is not None:
            return groups
    return None


def likenesses(table: Table) -> list[Likeness]:
    """Without the columns that only number the rows, as copies differ in those; then with all."""
    every = list(range(len(table.columns)))
    others = [at for at in every if not _numbers_the_rows(table.matrix[:, at])]
    views = [_likeness(table, others, True)] if 0 < len(others) < len(every) else []
    return [*views, _likeness(table, every, False)]


def _numbers_the_rows(values: np.ndarray) -> bool:
    first = values[:1000]
    if (np.floor(first) != first).any() or len(np.unique(first)) < len(first):
        return False
    return bool(np.diff(np.sort(values)).all())


def _likeness(table: Table, columns: list[int], must_agree: bool) -> Likeness:
    """`must_agree` asks that copies have one label, since a column that was left out may matter."""
    matrix = table.matrix if len(columns) == len(table.columns) else table.matrix[:, columns]
    hashes = row_hashes(matrix)
    if np.diff(np.sort(hashes)).all():
        return Likeness(columns, hashes, np.ones(len(table), np.intp), np.arange(len(table)), False)
    hashes, firsts, set_of, sizes = np.unique(hashes, True, True, True)
    mixed = np.bincount(set_of, table.labels != table.labels[firsts][set_of]) > 0
    pairs, by_chance = float(sizes @ (sizes - 1)) / 2, _pairs_by_chance(matrix, firsts)
    are_copies = pairs > 1.05 * by_chance + 4 * math.sqrt(by_chance)
    # Columns that depend on each other make more pairs too. Many cases of several classes show it.
    are_copies &= bool(sizes[mixed & (sizes >= _MANY_CASES)].sum() < 0.8 * len(table))
    if must_agree:
        are_copies &= bool(sizes[mixed].sum() < 0.25 * sizes[sizes > 1].sum())
    return Likeness(columns, hashes, sizes, set_of, are_copies)


def _pairs_by_chance(matrix: np.ndarray, distinct_rows: np.ndarray) -> float:
    """How many pairs of rows would be equal if each column were shuffled."""
    pairs = len(matrix) * (len(matrix) - 1) / 2
    for column in matrix.T:
        values, counts = np.unique(column, return_counts=True)
        if len(values) > _MANY_VALUES and (np.floor(values) < values).any():
            # A measurement repeats because its row was copied, so each row counts once.
            counts = np.unique(column[distinct_rows], return_counts=True)[1]
            pairs *= float(counts @ counts) / float(counts.sum()) ** 2
        else:
            pairs *= float(counts @ (counts - 1)) / (len(matrix) * (len(matrix) - 1))
        if pairs < 0.01:
            break
    return pairs


def _in_multiples(table: Table, view: Likeness) -> np.ndarray | None:
    """Where a class's rows all come in threes, say, each three are one case."""
    keys = mix(view.hashes[view.set_of] + label_bits(table.labels))
    _, firsts, kind_of, counts = np.unique(keys, True, True, True)
    n_classes = len(table.target.classes) or 1
    classes = table.labels if table.target.classes else np.zeros(len(table), np.intp)
    labels = classes[firsts]
    factors = np.zeros(n_classes, np.int64)
    np.gcd.at(factors, labels, counts)
    overall = np.gcd.reduce(counts) if len(counts) >= _FEWEST_MULTIPLES else 1
    factors[np.bincount(labels, minlength=n_classes) < _FEWEST_MULTIPLES] = overall
    if factors.max() == 1:
        return None
    order, starts = kind_of.argsort(kind="stable"), counts.cumsum() - counts
    ranks = np.empty(len(table), np.int64)
    ranks[order] = np.arange(len(table)) - starts[kind_of[order]]
    return starts[kind_of] + ranks // factors[classes]
