"""Dividing a table into rows to learn from and rows to score.

A row's fold follows from its content, never from its place, so any row order gives the same folds.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from plaintree.errors import InputError
from plaintree.judge.copies import Likeness, copy_groups, likenesses
from plaintree.schema import UNSEEN
from plaintree.table.cells import cells_of, one_column, sorted_distinct
from plaintree.table.hashing import label_bits, mix, row_hashes
from plaintree.table.training import Table
from plaintree.values import is_missing

N_FOLDS = 5
HOLD_OUT_ROWS = 25_000  # From here, one fold has enough rows for a narrow interval.
_MANY_GROUPS = 1_000
WITH_COPIES = " with copies of a row kept together"
WHOLE_WEIGHTS = " with each row's weight kept whole"


Trial = tuple[Table, Sequence[Table]]  # Rows to learn from, and batches of rows to score.


@dataclass(frozen=True)
class Trials:
    """Pairs of tables to learn from and to score. Each pair is made when it is asked for."""

    method: str
    count: int
    pair: Callable[[int], Trial]
    n_cases: int | None = None  # Where a row of the table stands for many.
    n_independent: int | None = None  # Where many rows are copies of one case.

    def __iter__(self) -> Iterator[Trial]:
        return map(self.pair, range(self.count))


def group_numbers(groups: Any, n_rows: int, sample_weight: Any = None) -> np.ndarray:
    """A number for the group of each row of a training table. A blank is a group of its own."""
    positions, distinct = cells_of(one_column(groups, "groups"), "groups").factorized()
    weighed = (
        np.asarray(sample_weight, float) > 0 if np.ndim(sample_weight) else np.ones(n_rows) > 0
    )
    if len(positions) != len(weighed):
        raise InputError(
            f"There are {len(weighed):,} rows but {len(positions):,} groups. Give one per row."
        )
    positions = positions[weighed]  # The table has no rows of weight 0.
    blank = np.array([is_missing(cell) for cell in distinct], bool)[positions]
    return np.where(blank, len(distinct) + np.arange(n_rows), positions)


def trials_of(table: Table, groups: np.ndarray | None = None) -> Trials | None:
    """Stratified folds, or one of them if the table is large. None for a single row."""
    views = likenesses(table) if groups is None else []
    content = views[-1].hashes[views[-1].set_of] if views else row_hashes(table.matrix)
    keys = mix(content + label_bits(table.labels))
    is_counted = bool(views and table.target.classes) and _is_table_of_counts(
        table, keys, views[-1]
    )
    if table.weights is not None:
        keys = mix(keys ^ table.weights.view(np.uint64))
    if is_counted:
        return _divide_counts(table, keys)
    by_group = groups is not None
    groups = groups if by_group else copy_groups(table, views)
    strata = table.target.strata(table.labels)
    folds = _deal(keys, strata) if groups is None else _deal_groups(keys, strata, groups)
    n_folds = int(folds.max()) + 1
    if n_folds == 1 and by_group:
        raise InputError("All rows are in one group, so none can be held out. Give two or more.")
    if n_folds == 1:
        return None

    def pair(fold: int) -> Trial:
        sides = (folds != fold, folds == fold)
        return _as_learned(*(table.take(np.flatnonzero(side)) for side in sides))

    # With few groups, or a few large ones, one fold would say little however many rows it has.
    is_large = len(table) >= HOLD_OUT_ROWS and (
        groups is None or _in_effect(groups) >= _MANY_GROUPS
    )
    method = "a hold-out" if is_large else f"{n_folds}-fold cross-validation"
    trials = Trials(method + " by group" * by_group, 1 if is_large else n_folds, pair)
    if groups is None or by_group:
        return replace(
            trials,
            method=trials.method + WHOLE_WEIGHTS * (table.weights is not None and not by_group),
        )
    cases = _in_effect(groups[folds == 0] if is_large else groups)
    return replace(trials, method=method + WITH_COPIES, n_independent=cases)


def _in_effect(groups: np.ndarray) -> int:
    """How many groups of one size would say as much as these do (Kish, 1965)."""
    sizes = np.unique(groups, return_counts=True)[1].astype(float)
    return round(sizes.sum() ** 2 / (sizes @ sizes))


def _is_table_of_counts(table: Table, keys: np.ndarray, alike: Likeness) -> bool:
    """Such a table has one row for each kind of case and class, and most kinds in two classes."""
    weights = table.weights
    if weights is None or weights.sum() >= 2**53 or (weights % 1).any() or alike.repeated < 0.5:
        return False
    return len(sorted_distinct(keys)) == len(keys)


def _deal(keys: np.ndarray, *strata: np.ndarray) -> np.ndarray:
    """Shuffle by key within each stratum, and deal the items out in turn."""
    order = np.argsort(keys)
    ordered = keys[order]
    if (ordered[1:] == ordered[:-1]).any():
        # Equal items are shuffled apart. Dealt side by side, they would make each fold a
        # miniature of the others, and noise would look learnable.
        rank = np.arange(len(keys)) - np.searchsorted(ordered, ordered)
        order = order[np.argsort(mix(ordered + rank.astype(np.uint64)))]
    order = order[np.lexsort([stratum[order] for stratum in strata])]
    folds = np.empty(len(keys), np.int8)
    folds[order] = np.arange(len(keys)) % N_FOLDS
    return folds


def _deal_groups(keys: np.ndarray, strata: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Groups are stratified by their commonest stratum, and by size within it."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    group_keys = np.zeros(len(sizes), np.uint64)
    np.add.at(group_keys, group, keys)
    n_strata = int(strata.max()) + 1
    cells, counts = np.unique(group * n_strata + strata, return_counts=True)
    owner, label = np.divmod(cells, n_strata)
    commonest = np.lexsort((-counts, owner))[np.searchsorted(owner, np.arange(len(sizes)))]
    return _deal(mix(group_keys), -sizes, label[commonest])[group]


def _divide_counts(table: Table, keys: np.ndarray) -> Trials:
    """In a table of counts, a row stands for many cases, and each goes to a fold of its own."""
    table = table.take(np.argsort(keys))
    assert table.weights is not None
    counts = table.weights.astype(np.int64)
    held = np.random.default_rng(0).multinomial(counts, [1 / N_FOLDS] * N_FOLDS).T
    folds = [part for part in held if 0 < part.sum() < counts.sum()]

    def pair(fold: int) -> Trial:
        parts = (counts - folds[fold], folds[fold])
        train, test = (
            replace(table, weights=n.astype(float)).take(np.flatnonzero(n)) for n in parts
        )
        return _as_learned(train, test)

    return Trials(
        f"{len(folds)}-fold cross-validation of the cases that the weights count",
        len(folds),
        pair,
        int(counts.sum()),
    )


def _as_learned(train: Table, test: Table) -> Trial:
    """Recode both copies with only the categories that `train` holds, as a real fit would."""
    columns = list(train.columns)
    for at, column in enumerate(columns):
        if not column.is_unordered:
            continue
        blank = len(column.categories)
        codes = [np.nan_to_num(part.matrix[:, at], nan=blank).astype(int) for part in (train, test)]
        held = np.bincount(codes[0], minlength=blank)[:blank] > 0
        if held.all():
            continue
        recoded = np.append(np.where(held, held.cumsum() - 1, UNSEEN), np.nan)
        train.matrix[:, at], test.matrix[:, at] = recoded[codes[0]], recoded[codes[1]]
        kept = tuple(column.categories[code] for code in np.flatnonzero(held).tolist())
        columns[at] = replace(column, categories=kept, spellings={})
    return replace(train, columns=tuple(columns)), [replace(test, columns=tuple(columns))]
