"""How well held-out probabilities rank the rows of one class, and whether they come true."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from plaintree.tree.intervals import Z_95

# The columns of a table of levels. It has a line for each kind of scored row: its probability of
# the class of interest, its true class, its label if that may not be that class, and its weight.
PROBABILITY, ACTUAL, OTHERWISE, WEIGHT = range(4)
_STEPS = 10


@dataclass(frozen=True)
class Gain:
    """Both are shares. Rows of equal probability count in proportion."""

    rows: float  # The likeliest so many of the rows...
    positives: float  # ...hold so many of the class of interest.

    @property
    def lift(self) -> float:
        return self.positives / self.rows


@dataclass(frozen=True)
class CalibrationGroup:
    """Rows with about the same probability."""

    probability: float  # Their mean.
    rate: float
    rows: float  # Their share of all.


@dataclass(frozen=True)
class Ranking:
    auc: float
    ks: float
    gains: tuple[Gain, ...]
    calibration: tuple[CalibrationGroup, ...]
    levels: tuple[tuple[float, ...], ...] = ()  # By which to score any cut-off, if they were kept.

    @classmethod
    def of(cls, levels: np.ndarray, positive: int) -> Self | None:
        """None unless there are rows both in and out of the class."""
        probabilities, hits, misses = by_probability(levels, positive)
        if not (hits.any() and misses.any()):
            return None
        found, alarms, rows = (
            np.r_[0, n.cumsum() / n.sum()] for n in (hits, misses, hits + misses)
        )
        steps = np.arange(1, _STEPS + 1) / _STEPS
        groups = ((rows[1:] + rows[:-1]) / 2 * _STEPS).astype(int)
        weight, expected, observed = (
            np.bincount(groups, n) for n in (hits + misses, (hits + misses) * probabilities, hits)
        )
        return cls(
            auc=min(float(np.trapezoid(found, alarms)), 1.0),
            ks=min(float(np.abs(found - alarms).max()), 1.0),
            gains=tuple(map(Gain, steps.tolist(), np.interp(steps, rows, found).tolist())),
            calibration=tuple(
                CalibrationGroup(*map(float, (p / n, k / n, n / weight.sum())))
                for n, p, k in zip(weight[::-1], expected[::-1], observed[::-1], strict=True)
                if n
            ),
            levels=tuple(map(tuple, levels.tolist())),
        )

    def auc_interval(self, n_in: float, n_out: float) -> tuple[float, float]:
        """For so many cases in and out of the class (Hanley and McNeil, 1982).

        Two made-up cases keep it from closing up at 1.
        """
        auc = (self.auc * min(n_in, n_out) + 1) / (min(n_in, n_out) + 2)
        pairs = max(n_in - 1, 0) * (auc / (2 - auc) - auc**2)
        pairs += max(n_out - 1, 0) * (2 * auc**2 / (1 + auc) - auc**2)
        margin = Z_95 * math.sqrt((auc * (1 - auc) + pairs) / max(n_in * n_out, 1e-300))
        return max(self.auc - margin, 0.0), min(self.auc + margin, 1.0)


def by_probability(levels: np.ndarray, positive: int) -> tuple[np.ndarray, ...]:
    """Each distinct probability, highest first, with its weight in and out of the class."""
    negated, place = np.unique(-levels[:, PROBABILITY], return_inverse=True)
    is_in = levels[:, ACTUAL] == positive
    return -negated, *(np.bincount(place, levels[:, WEIGHT] * side) for side in (is_in, ~is_in))


def merged_levels(levels: np.ndarray) -> np.ndarray:
    """In order, with one line for each kind of row."""
    levels = levels[np.lexsort(levels.T[::-1])]
    starts = np.flatnonzero(np.r_[True, np.diff(levels[:, :WEIGHT], axis=0).any(axis=1)])
    return np.c_[levels[starts, :WEIGHT], np.add.reduceat(levels[:, WEIGHT], starts)]
