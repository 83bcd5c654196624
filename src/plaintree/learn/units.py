"""Weights as whole numbers of a small unit, and the rounding errors that scores still have."""

import math
from typing import NamedTuple

import numpy as np

from plaintree.learn.records import SearchSettings
from plaintree.learn.tallies import GINI
from plaintree.table.training import Table

_ROUNDING = 4e-15


class Units(NamedTuple):
    """Weights as whole numbers. `weights` is empty where each row weighs `per_weight` units."""

    weights: np.ndarray
    per_weight: float  # Units in a weight of 1.
    total: float


def to_units(weights: np.ndarray | None, n_rows: int, divisible: bool = False) -> Units:
    """Whole weights stay as they are, unless rows are to be divided. Others keep about 40 bits."""
    if weights is None and not divisible:
        return Units(np.empty(0, np.int64), 1.0, float(n_rows))
    weights = np.ones(n_rows) if weights is None else weights
    whole = not divisible and bool((weights == np.rint(weights)).all())
    per_weight = units_per_weight(weights.max(), n_rows, whole)
    units = in_units(weights, per_weight)
    return Units(units, per_weight, float(units.sum()))


def units_of(table: Table) -> Units:
    """For a numeric target, units are fine enough to divide each row between two classes."""
    if table.target.task == "classification" or table.weights is not None:
        return to_units(table.weights, len(table), table.target.task == "regression")
    per_weight = units_per_weight(1.0, len(table), False)
    return Units(np.empty(0, np.int64), per_weight, per_weight * len(table))


def units_per_weight(largest: float, n_rows: int, whole: bool) -> float:
    bits = math.ceil(math.log2(largest) + math.log2(n_rows))
    return 1.0 if whole and bits < 60 else 2.0 ** min(60 - bits, 1000)


def in_units(weights: np.ndarray, per_weight: float) -> np.ndarray:
    return np.maximum(np.rint(weights * per_weight), 1).astype(np.int64)


def rounding_tie(criterion: int, units: Units) -> float:
    """The rounding error of a score, relative to its node's weight."""
    return _ROUNDING * (1.0 if criterion == GINI else math.log2(units.total + 2))


def numeric_settings(criterion: int, n_rows: int, units: Units) -> SearchSettings:
    """Each row's amount is rounded to a unit, which is more than a score's own rounding."""
    tie = 8 * _ROUNDING + 2 * n_rows / units.total
    return SearchSettings(criterion, tie=tie, row_units=int(min(max(units.per_weight, 1), 2**60)))


def ties(totals: np.ndarray, settings: SearchSettings) -> np.ndarray:
    """From [node, class] weights. Scores of amounts are small where one class is."""
    if settings.row_units:
        return settings.tie * 2 * np.sqrt(totals[..., 0].astype(float) * totals[..., 1])
    return settings.tie * totals.sum(axis=-1)
