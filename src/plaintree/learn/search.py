"""The kernel that finds each column's best test at each node of a level."""

import math

import numpy as np

from plaintree.kernel import kernel, section
from plaintree.learn.best_cut import best_cut, falls_short
from plaintree.learn.best_subset import best_subset
from plaintree.learn.records import MISSING, NEW_VALUE, Items, LevelArrays, SearchSettings
from plaintree.learn.tallies import (
    BLANK,
    GINI,
    LEFT,
    MINUS,
    TABLE,
    TOTAL,
    clear,
    combine,
    impurity,
    tally,
    weight_of,
    x_log_x,
)

_SMALL_NODE = 256  # In one of up to this many rows, blocks save no time.


@section
def _best_category_test(
    entries: np.ndarray,
    items: Items,
    settings: SearchSettings,
    logs: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    found: np.void,
    sides: np.ndarray,
    tie: float,
) -> tuple[float, float]:
    """Its score, and the sum of x log x over its branches' weights."""
    counts, keys, order = scratch
    n_runs, start, n_heavy, score, branch_terms = 0, 0, 0, 0.0, 0.0
    while start < entries.size:
        stop, row = start + 1, TABLE + n_runs
        while stop < entries.size and not entries[np.uint64(stop)] & NEW_VALUE:
            stop += 1
        tally(entries[start:stop], items, settings, counts[row])
        order[1, n_runs] = stop - start
        n_runs, start = n_runs + 1, stop
        if settings.many_way:
            weight = weight_of(counts, row)
            score += impurity(counts[row], settings, logs)
            branch_terms += x_log_x(weight, logs)
            n_heavy += 1 if weight > settings.min_weight - settings.slack else 0
    found["n_choices"], found["cut"] = n_runs, n_runs // 2
    if settings.many_way:
        return (score if n_heavy > 1 else np.inf), branch_terms
    score, left = np.inf, 0
    if n_runs > 1:
        score, left = best_subset(
            n_runs, entries.size, settings, logs, counts, keys, order[0], order[1], sides, tie
        )
        found["cut"] = 0
        for run in range(n_runs):
            found["cut"] += sides[run]
    return score, x_log_x(left, logs) + x_log_x(weight_of(counts, TOTAL) - left, logs)


@kernel
def search(
    first_column: int,
    stop_column: int,
    level: LevelArrays,
    items: Items,
    settings: SearchSettings,
    logs: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    best_gains: np.ndarray,
    ascending: bool,
) -> None:
    """Fill in the level's `candidates`, and its `sides` for category tests.

    `best_gains` is this thread's record per node. `ascending` says that it takes columns in order,
    so that a column which only ties with the record has lost.
    """
    entries, slots, is_category, directions, nodes, totals, open_nodes, candidates, sides = level
    counts, keys, order = scratch
    may_screen = settings.criterion == GINI and not settings.every_column
    for column in range(first_column, stop_column):
        for at in range(open_nodes.size):
            node, found = nodes[open_nodes[at]], candidates[column, at]
            record, found["gain"] = best_gains[at], -np.inf
            if record == np.inf:
                continue
            own = entries[slots[column]][node["start"] : node["stop"]]
            n_known = own.size
            while n_known and own[n_known - 1] & MISSING:
                n_known -= 1
            found["n_known"], tie = n_known, settings.tie * node["weight"]
            clear(counts, LEFT)
            for label in range(counts.shape[1]):
                counts[TOTAL, label] = totals[open_nodes[at], label]
            if settings.row_units:  # As `ties` in units.py.
                tie = settings.tie * 2 * math.sqrt(float(counts[TOTAL, 0]) * counts[TOTAL, 1])
            is_small = n_known == own.size <= _SMALL_NODE and not is_category[column]
            if may_screen and is_small and record > 0:
                least = record + tie / 2 if ascending else record * (1 - 1e-9) - 4 * tie
                if falls_short(own, items, settings, counts, least):
                    continue

            tally(own[n_known:], items, settings, counts[BLANK])
            if settings.blend:
                combine(counts, TOTAL, TOTAL, MINUS, BLANK)
                own = own[:n_known]
            before, known = impurity(counts[TOTAL], settings, logs), weight_of(counts, TOTAL)
            if is_category[column]:
                marks = sides[column][node["start"] :]
                score, branch_terms = _best_category_test(
                    own, items, settings, logs, scratch, found, marks, tie
                )
            else:
                to_beat = np.inf if settings.every_column else before - record + 3 * tie
                to_beat = before if settings.blend else to_beat
                score, left = best_cut(
                    own, items, settings, logs, counts, keys, order[0], found,
                    directions[column], to_beat, tie,
                )  # fmt: skip
                branch_terms = 0.0
                if settings.every_column:
                    branch_terms = x_log_x(left, logs) + x_log_x(known - left, logs)
            found["gain"], best_gains[at] = before - score, max(record, before - score)
            if score <= tie and ascending and not settings.every_column:
                best_gains[at] = np.inf  # The sides are pure, so no later column can do better.

            if settings.every_column and not settings.row_units:
                blank = weight_of(counts, BLANK) if settings.blend else 0
                branch_terms += x_log_x(blank, logs)
                found["split_info"] = x_log_x(known + blank, logs) - branch_terms
                if settings.blend and abs(found["gain"]) * known < settings.slack * node["weight"]:
                    found["gain"] = 0.0
