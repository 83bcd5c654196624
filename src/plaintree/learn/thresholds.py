"""Where between two neighbouring values a threshold goes. What is printed is what is used."""

from collections.abc import Callable
from decimal import Decimal
from functools import cache

import numpy as np

from plaintree.table.training import Table
from plaintree.values import DAY, SECOND

# From each cut's column and the values on its two sides. `upper` is NaN where only blanks follow.
Placer = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

_CLOCK_GRAINS = (DAY, 3600 * SECOND, 60 * SECOND, SECOND, 1000, 1)
_GRAINS = {"date": (DAY, SECOND, 1), "duration": _CLOCK_GRAINS, "time": _CLOCK_GRAINS}
_LARGEST = np.finfo(float).max
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])  # All that are exact.


def grain(values: np.ndarray, kind: str) -> float:
    """The step that all values are multiples of: 1, or a unit of time. Else 0."""
    for step in _GRAINS.get(kind, (1,)):
        steps = values if step == 1 else values / step
        if not (np.floor(steps) < steps).any():
            return float(step)
    return 0.0


def readable_placer(table: Table) -> Placer:
    @cache
    def grain_of(column: int) -> float:
        return grain(np.ascontiguousarray(table.matrix[:, column]), table.columns[column].kind)

    def place(columns: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        grains = np.zeros(len(table.columns))
        # One fraction at a cut settles the matter without reading the column.
        maybe_whole = np.bincount(columns, minlength=len(grains)) > 0
        maybe_whole[columns[np.floor(lower) < lower]] = False
        for column in maybe_whole.nonzero()[0].tolist():
            grains[column] = grain_of(column)
        return between(lower, upper, grains[columns])

    return place


def between(lower: np.ndarray, upper: np.ndarray, grains: np.ndarray) -> np.ndarray:
    """The midpoint rounded down to the grain, or the shortest decimal in the gap's middle half."""
    with np.errstate(all="ignore"):
        low = lower
        if np.isinf(lower).any():
            below = np.maximum(upper - np.maximum(np.abs(upper), 2.0), -_LARGEST)
            low = np.where(np.isinf(lower), np.where(np.isinf(upper), 0.0, below), lower)
        middle = low / 2 + upper / 2
        threshold = _shortest_decimal(middle, upper / 4 - low / 4)
        if grains.any():
            threshold = np.where(grains > 0, np.floor(middle / grains) * grains, threshold)
        threshold = np.where((low <= threshold) & (threshold < upper), threshold, low)
        # Beside an infinity, there may be no finite value in between.
        threshold = np.where(threshold < upper, threshold, lower)
    return np.where(np.isnan(upper), np.inf, threshold + 0.0)


def _shortest_decimal(middle: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """The roundest number within `reach` of `middle`; of equally round ones, the nearest.

    The span always holds a multiple of the largest power of ten that fits in it, and at most one
    multiple of the next. If it has that one, no other number in it is as round.
    """
    power = np.floor(np.log10(2 * reach))
    power = np.where(np.isfinite(power), power, 0).astype(int) + np.array([[1], [0]])
    scale = _POWERS_OF_TEN[np.minimum(np.abs(power), 22)]
    nearest = np.where(power < 0, np.rint(middle * scale) / scale, np.rint(middle / scale) * scale)
    for which, at in zip(*(np.abs(power) > 22).nonzero(), strict=True):
        exponent = int(power[which, at])
        nearest[which, at] = float(f"{Decimal(middle[at]).scaleb(-exponent):.0f}e{exponent}")
    return np.where(np.abs(nearest[0] - middle) <= reach * (1 + 1e-9), nearest[0], nearest[1])


def on_lower_value(columns: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """The quickest placer, for a tree that nobody will read."""
    return np.where(np.isnan(upper), np.inf, lower)
