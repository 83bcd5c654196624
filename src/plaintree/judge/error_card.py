"""Adding up a regression tree's errors, a batch at a time."""

import math
from dataclasses import replace
from typing import Self

import numpy as np

from plaintree.errors import InputError
from plaintree.table.roles import Examples, checked_weights
from plaintree.table.training import Table
from plaintree.tree import wording
from plaintree.tree.error_estimate import ErrorEstimate, unexplained
from plaintree.tree.findings import Size
from plaintree.tree.intervals import Z_95
from plaintree.tree.model import Tree
from plaintree.tree.scoring import Scoring

_GRID = 32
_GRID_REACH = 4  # Standard deviations from the mean, so that a few huge values leave it readable.
_FEW_ROWS = 5  # If the squared error rests on fewer, it is a matter of luck.
_LARGEST = 1e60  # Of an error, in standard deviations, so that its fourth power can be added up.


class ErrorCard:
    """The counterpart of `Scorecard`."""

    def __init__(self, tree: Tree) -> None:
        assert tree.means is not None
        means, self._target, self.n_rows = tree.means, tree.as_target, 0
        mean = means.mean.item(0)
        std = means.std.item(0) if means.knows("std") else float(means.mean.std())
        self._unit = means.unit
        self._scale = std or abs(mean) or 1.0
        self._row_weight = float(tree.totals[0] / tree.counts[0, 0])
        low = max(mean - _GRID_REACH * std, means.low.item(0))
        high = min(mean + _GRID_REACH * std, means.high.item(0))
        self._range = (low, high) if low < high else (mean - self._scale, mean + self._scale)
        self._grid = np.zeros((_GRID, _GRID), np.int64)
        self._sums = np.zeros(5)  # Of weight; its square; and it times |error|, error², error⁴.
        self._mean = self._squares = 0.0  # Of the true values, and about that mean.

    def add_table(self, tree: Tree, table: Table, n_jobs: int | None = None) -> None:
        self._add(table.labels, Scoring(tree, table.matrix, n_jobs=n_jobs).predict(), table.weights)

    def add(self, scoring: Scoring, rows: Examples) -> None:
        predicted = scoring.predict()
        actual = self._target.read(rows.y, len(predicted))[1]
        self._add(actual, predicted, checked_weights(rows.weights, len(predicted)))

    def merge(self, other: Self) -> Self:
        self._join(other._sums, other._mean, other._squares)
        self._grid += other._grid
        self.n_rows += other.n_rows
        return self

    def _add(self, actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None) -> None:
        weights = np.ones(len(actual)) if weights is None else weights / self._row_weight
        if not weights.all():
            actual, predicted, weights = (a[weights > 0] for a in (actual, predicted, weights))
        if not len(actual):
            return
        errors = np.minimum(np.abs(actual - predicted) / self._scale, _LARGEST)
        terms = (1.0, weights, errors, errors**2, (errors**2) ** 2)
        mean = actual[0] + np.average(actual - actual[0], weights=weights)
        squares = (weights * (actual - mean) ** 2).sum()
        self._join(np.array([(weights * term).sum() for term in terms]), mean, squares)
        low, high = self._range
        row, column = (
            ((values - low) / (high - low) * _GRID).clip(0, _GRID - 1).astype(np.intp)
            for values in (actual, predicted)
        )
        self._grid += np.bincount(row * _GRID + column, minlength=_GRID**2).reshape(_GRID, _GRID)
        self.n_rows += len(actual)

    def _join(self, sums: np.ndarray, mean: float, squares: float) -> None:
        if sums[0]:
            share, gap = sums[0] / (self._sums[0] + sums[0]), mean - self._mean
            self._squares += squares + gap**2 * share * self._sums[0]
            self._mean += gap * share
            self._sums = self._sums + sums

    @property
    def _rmse(self) -> float:
        return self._scale * math.sqrt(self._sums[3] / self._sums[0])

    @property
    def _baseline(self) -> float:
        return math.sqrt(self._squares / self._sums[0])

    @property
    def error(self) -> float:
        return unexplained(self._rmse, self._baseline)

    def size(self, leaves: int) -> Size:
        return Size(leaves, self.error, rmse=self._rmse)

    def estimate(self, method: str, tree: Tree, n_independent: int | None = None) -> ErrorEstimate:
        if not self.n_rows:
            raise InputError("There are no labelled rows to score.")
        weight, squared_weight, first, second, fourth = self._sums.tolist()
        n_cases = min(n_independent or self.n_rows, max(weight**2 / squared_weight, 1))
        kurtosis = max(fourth / second * weight / second, 1) if second else 1.0
        # The logarithm of a mean of squares is nearer to normal than the mean itself is.
        reach = math.exp(Z_95 / 2 * math.sqrt(max(kurtosis - 1, 2) / n_cases))
        found = ErrorEstimate(
            method,
            self.n_rows,
            rmse=self._rmse,
            mae=self._scale * first / weight,
            interval=(self._rmse / reach, self._rmse * reach),
            baseline=self._baseline,
            grid=tuple(map(tuple, self._grid.tolist())),
            grid_range=self._range,
            unit=self._unit,
            n_independent=n_independent,
        )
        cautions = []
        if found.interval[1] >= found.baseline and found.rmse:
            doubt = f", as far as {wording.counted(self.n_rows, 'row')} can show" * (found.r2 > 0)
            cautions.append(f"The tree is no better than always predicting the mean{doubt}.")
        if kurtosis > max(n_cases / _FEW_ROWS, 10):
            cautions.append("A few rows make most of the squared error, so it is very uncertain.")
        return replace(found, cautions=tuple(cautions))
