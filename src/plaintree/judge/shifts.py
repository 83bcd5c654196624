"""Whether a share or a mean has moved since training: by more than chance, and enough to matter."""

import math
from statistics import NormalDist

import numpy as np

from plaintree.tree.intervals import student

FALSE_ALARMS = 0.002  # How often chance alone may raise each kind of alert, over all its tests.
_ODDS = 1.25  # The least ratio of odds that matters...
_SPREADS = 0.2  # ...and the least change of a mean, in standard deviations.


def beyond_chance(n_tests: int) -> float:
    """The standard errors that one of so many tests must exceed (Bonferroni's correction)."""
    return NormalDist().inv_cdf(1 - FALSE_ALARMS / 2 / max(n_tests, 1))


def share_moved(before: float, n_before: float, now: float, n_now: float, z: float) -> bool:
    """By the likelihood-ratio test, which holds for small counts where a normal one does not."""
    if not (n_before and n_now):
        return False
    odds = np.array([before * (1 - now), now * (1 - before)])
    counts = np.array([[before, 1 - before], [now, 1 - now]]) * np.array([[n_before], [n_now]])
    return bool(odds.max() > _ODDS * odds.min()) and likelihood_ratio(counts) > z**2


def likelihood_ratio(counts: np.ndarray) -> float:
    """The G statistic of a table of counts. By chance it is about chi-squared."""
    expected, held = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum(), counts > 1e-9
    return float(2 * (counts[held] * np.log(counts[held] / expected[held])).sum())


def mix_moved(counts: np.ndarray) -> bool:
    """Whether two rows of counts differ beyond chance, by Wilson and Hilferty's approximation."""
    freedom = max(int(np.count_nonzero(counts.sum(axis=0))) - 1, 1)
    spread, z = 2 / (9 * freedom), NormalDist().inv_cdf(1 - FALSE_ALARMS)
    # Among rules of a few rows each, the statistic runs up to a fifth higher than chi-squared.
    return likelihood_ratio(counts) > 1.2 * freedom * (1 - spread + z * spread**0.5) ** 3


def mean_moved(
    change: float, stds: tuple[float, float], sizes: tuple[float, float], z: float
) -> bool:
    """Each side is taken to be as spread as the wider, so one huge value proves nothing."""
    if min(sizes) < 1 or sum(sizes) < 5:
        return False
    error = max(stds) * math.sqrt(1 / sizes[0] + 1 / sizes[1])
    return abs(change) > max(_SPREADS * stds[0], student(z, max(max(sizes) - 1, 2)) * error)


def stability_index(before: np.ndarray, now: np.ndarray, n_before: float, n_now: float) -> float:
    """The PSI of two lists of shares. To keep it finite, a share of 0 counts as half a row."""
    held = (before > 0) | (now > 0)
    old = np.where(before > 0, before, np.minimum(0.5 / n_before, now))[held]
    new = np.where(now > 0, now, np.minimum(0.5 / n_now, before))[held]
    return float(((new - old) * np.log(new / old)).sum())
