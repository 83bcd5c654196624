"""The best division of a column's categories into two sets, at one node."""

import math

import numpy as np

from plaintree.kernel import kernel, subroutine
from plaintree.learn.records import (
    SearchSettings,
)
from plaintree.learn.tallies import (
    LEFT,
    POISSON,
    TABLE,
    TOTAL,
    TRIED,
    X_LOG_X,
    buffers,
    clear,
    combine,
    heavy_enough,
    split_score,
    weight_of,
)

EXHAUSTIVE_CATEGORIES = 10  # Up to this many, every way to divide them in two is tried.
ORDERING_CLASSES = 16  # Beyond it, they are ordered by each of this many commonest classes.


@subroutine
def _sort(order: np.ndarray, keys: np.ndarray, size: int) -> None:
    """Fill `order` with 0..size-1 by ascending key, then number. Shell's sort needs no buffer."""
    for at in range(size):
        order[at] = at
    gap = size
    while gap > 1:
        gap = max(1, gap * 4 // 9)
        for at in range(gap, size):
            moving, place = order[at], at
            while place >= gap:
                other = order[place - gap]
                if keys[other] < keys[moving] or (keys[other] == keys[moving] and other < moving):
                    break
                order[place] = other
                place -= gap
            order[place] = moving


@subroutine
def _commonest(weights: np.ndarray) -> int:
    found = 0
    for label in range(weights.size):
        found = label if weights[label] > weights[found] else found
    return found


@kernel
def best_subset(
    n_runs: int,
    n_rows: int,
    settings: SearchSettings,
    logs: np.ndarray,
    counts: np.ndarray,
    keys: np.ndarray,
    order: np.ndarray,
    sizes: np.ndarray,
    sides: np.ndarray,
    tie: float,
) -> tuple[float, int]:
    """Divide the runs in two, marking one set in `sides`. Return the score and that set's weight.

    With two classes, the best division is a cut in the order of one class's share (Breiman and
    others, 1984), unless a least size rules that cut out.
    """
    n_present = 0
    for label in range(counts.shape[1]):
        counts[TRIED, label] = counts[TOTAL, label]
        n_present += 1 if counts[TOTAL, label] else 0
    restricted = settings.min_rows > 1 or settings.min_weight > 0 or settings.criterion == POISSON
    exhaustive = n_runs == 2 or (n_runs <= EXHAUSTIVE_CATEGORIES and (n_present > 2 or restricted))
    best, left_weight = np.inf, 0
    n_orders = 1 if exhaustive or n_present <= 2 else min(n_present, ORDERING_CLASSES)
    for turn in range(n_orders + (settings.class_order and n_orders > 1)):
        if turn == n_orders:
            for run in range(n_runs):
                keys[run] = _commonest(counts[TABLE + run])
            _sort(order, keys, n_runs)
        elif not exhaustive:
            commonest = _commonest(counts[TRIED])
            counts[TRIED, commonest] = 0
            for run in range(n_runs):
                keys[run] = counts[TABLE + run, commonest] / weight_of(counts, TABLE + run)
            _sort(order, keys, n_runs)
        clear(counts, LEFT)
        rows, winner = 0, 0
        for step in range(1, 1 << (n_runs - 1) if exhaustive else n_runs):
            if exhaustive:  # In Gray's code, each subset differs from the last by one member.
                run = 0
                while not step >> run & 1:
                    run += 1
                sign = 1 if (step ^ step >> 1) >> run & 1 else -1
            else:
                run, sign = order[step - 1], 1
            combine(counts, LEFT, LEFT, sign, TABLE + run)
            rows += sign * sizes[run]
            if settings.min_rows <= rows <= n_rows - settings.min_rows:
                score = split_score(counts, settings, logs)
                if score < best - tie and heavy_enough(counts, settings):
                    best, winner, left_weight = score, step, weight_of(counts, LEFT)
        for at in range(n_runs if winner else 0):
            if exhaustive:
                sides[at] = (winner ^ winner >> 1) >> at & 1
            else:
                sides[order[at]] = at < winner
    return best, left_weight


def divide_categories(
    weights: np.ndarray, sizes: np.ndarray, settings: SearchSettings, tie: float
) -> np.ndarray | None:
    """Which of two sets each category is in, from its [category, class] weights and its rows."""
    counts, keys, order = buffers(0, weights.shape[1], len(sizes))
    counts[TOTAL], counts[TABLE:][: len(sizes)] = weights.sum(axis=0), weights
    sides, n_rows = np.zeros(len(sizes), np.uint8), int(sizes.sum())
    arrays = (X_LOG_X, counts, keys, order[0], sizes, sides)
    score, _ = best_subset(len(sizes), n_rows, settings, *arrays, tie)
    return None if score == math.inf else sides != sides[0]
