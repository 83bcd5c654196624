"""What the search's kernels share: adding up entries by class, and the impurity of those sums.

A test's *score* is the impurity that it leaves, times weight; lower is better.
"""

import math

import numpy as np

from plaintree.kernel import inline
from plaintree.learn.records import (
    FLAG_BITS,
    NEW_VALUE,
    ODD_CLASS,
    Items,
    SearchSettings,
)

# How kernels know a criterion. MISTAKES counts the rows of the lighter of two classes.
# Squared error is GINI on amounts, as amounts.py explains.
CRITERION_NAMES = ("entropy", "gini", "mistakes", "poisson")
ENTROPY, GINI, MISTAKES, POISSON = range(4)


# The first rows of the `counts` buffer. From TABLE on, it has a row per block or per run.
# Numba would compile a function anew for each plain int that it is given.
TOTAL, BLANK, LEFT, RIGHT, TRIED, TABLE = np.arange(6)
PLUS, MINUS = np.array([1, -1])

_WHOLE = np.arange(2**16, dtype=float)
X_LOG_X = _WHOLE * np.log2(np.maximum(_WHOLE, 1))


def buffers(
    n_rows: int, n_classes: int, most_runs: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One thread's `counts`, `keys` and `order`."""
    size = max(2 * math.isqrt(n_rows) + 4, most_runs + 1)
    counts = np.empty((TABLE + size, n_classes), np.int64)
    return counts, np.empty(size), np.empty((2, size), np.int64)


@inline
def x_log_x(x: int, logs: np.ndarray) -> float:
    return logs[np.uint64(x)] if x < logs.size else x * math.log2(x)


@inline
def impurity_of_two(a: int, b: int, settings: SearchSettings, logs: np.ndarray) -> float:
    if settings.criterion == MISTAKES:
        return float(min(a, b))
    if settings.criterion == GINI:
        return 2.0 * a * b / max(a + b, 1)
    if settings.criterion == POISSON:
        return b * math.log1p(a / max(b, 1))
    return x_log_x(a + b, logs) - x_log_x(a, logs) - x_log_x(b, logs)


@inline
def class_term(count: int, settings: SearchSettings, logs: np.ndarray) -> float:
    return float(count) * count if settings.criterion == GINI else x_log_x(count, logs)


@inline
def from_terms(total: int, terms: float, settings: SearchSettings, logs: np.ndarray) -> float:
    """Impurity, from the sum of the classes' counts and that of their terms."""
    return (
        total - terms / max(total, 1)
        if settings.criterion == GINI
        else x_log_x(total, logs) - terms
    )


@inline
def impurity(counts: np.ndarray, settings: SearchSettings, logs: np.ndarray) -> float:
    if counts.size == 2:
        return impurity_of_two(counts[0], counts[1], settings, logs)
    total, terms = 0, 0.0
    for label in range(counts.size):
        total += counts[label]
        terms += class_term(counts[label], settings, logs)
    return from_terms(total, terms, settings, logs)


@inline
def split_score(counts: np.ndarray, settings: SearchSettings, logs: np.ndarray) -> float:
    """The score when the classes in row LEFT take the first branch."""
    if counts.shape[1] == 2:
        a, b = counts[LEFT, 0], counts[LEFT, 1]
        right = impurity_of_two(counts[TOTAL, 0] - a, counts[TOTAL, 1] - b, settings, logs)
        return impurity_of_two(a, b, settings, logs) + right
    for label in range(counts.shape[1]):
        counts[RIGHT, label] = counts[TOTAL, label] - counts[LEFT, label]
    return impurity(counts[LEFT], settings, logs) + impurity(counts[RIGHT], settings, logs)


@inline
def combine(counts: np.ndarray, out: int, first: int, times: int, second: int) -> None:
    """Row `out` becomes row `first` plus `times` row `second`."""
    if counts.shape[1] == 2:  # Entering the loop would cost more than the work.
        counts[out, 0] = counts[first, 0] + times * counts[second, 0]
        counts[out, 1] = counts[first, 1] + times * counts[second, 1]
        return
    for label in range(counts.shape[1]):
        counts[out, label] = counts[first, label] + times * counts[second, label]


@inline
def clear(counts: np.ndarray, row: int) -> None:
    combine(counts, row, row, MINUS, row)


@inline
def weight_of(counts: np.ndarray, row: int) -> int:
    if counts.shape[1] == 2:
        return counts[row, 0] + counts[row, 1]
    total = 0
    for label in range(counts.shape[1]):
        total += counts[row, label]
    return total


@inline
def heavy_enough(counts: np.ndarray, settings: SearchSettings) -> bool:
    if settings.criterion == POISSON and not 0 < counts[LEFT, 1] < counts[TOTAL, 1]:
        return False  # A leaf that predicted 0 would have an infinite deviance on a later count.
    left = weight_of(counts, LEFT)
    return min(left, weight_of(counts, TOTAL) - left) >= settings.min_weight


@inline
def tally(entries: np.ndarray, items: Items, settings: SearchSettings, out: np.ndarray) -> np.int64:
    """Fill `out` with the entries' weight per class. Return how many runs start among them."""
    _, labels, weights, amounts = items
    runs, odd = np.uint32(0), np.uint32(0)
    if amounts.size:
        amount, weight = 0, 0 if weights.size else entries.size * settings.row_units
        for at in range(entries.size):
            amount += amounts[np.uint64(entries[at] >> FLAG_BITS)]
            runs = np.uint32(runs + (entries[at] & NEW_VALUE))
        for at in range(entries.size if weights.size else 0):
            weight += weights[np.uint64(entries[at] >> FLAG_BITS)]
        out[0], out[1] = weight - amount, amount
        return np.int64(runs)
    if out.size == 2 and not weights.size:
        for at in range(entries.size):
            odd = np.uint32(odd + (entries[at] & ODD_CLASS))  # Narrow sums fill more lanes.
            runs = np.uint32(runs + (entries[at] & NEW_VALUE))
        out[1] = odd // ODD_CLASS
        out[0] = entries.size - out[1]
        return np.int64(runs)
    for label in range(out.size):
        out[label] = 0
    for at in range(entries.size):
        item = np.uint64(entries[at] >> FLAG_BITS)
        out[labels[item]] += weights[item] if weights.size else 1
        runs = np.uint32(runs + (entries[at] & NEW_VALUE))
    return np.int64(runs)
