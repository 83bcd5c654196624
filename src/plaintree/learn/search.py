"""The kernel that finds each column's best test at each node of a level."""

import math

import numpy as np

from plaintree.kernel import kernel
from plaintree.learn.best_cut import best_cut, falls_short
from plaintree.learn.best_subset import best_subset
from plaintree.learn.records import (
    MISSING,
    NEW_VALUE,
    Items,
    LevelArrays,
    SearchSettings,
)
from plaintree.learn.tallies import (
    BLANK,
    GINI,
    LEFT,
    TABLE,
    TOTAL,
    combine,
    impurity,
    tally,
    weight_of,
    x_log_x,
)

_SMALL_NODE = 256  # In one of up to this many rows, blocks save no time.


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

    `best_gains` is this thread's record per node. `ascending` says that it takes columns in order.
    """
    entries, slots, is_category, directions, nodes, totals, open_nodes, candidates, sides = level
    counts, keys, order = scratch
    quick = settings.row_units and settings.criterion == GINI and not settings.every_column
    for column in range(first_column, stop_column):
        for at in range(open_nodes.size):
            node, found = nodes[open_nodes[at]], candidates[column, at]
            if best_gains[at] == np.inf:
                found["gain"] = -np.inf
                continue
            own = entries[slots[column]][node["start"] : node["stop"]]
            n_known = own.size
            while n_known and own[n_known - 1] & MISSING:
                n_known -= 1
            found["n_known"] = n_known
            if (
                quick
                and n_known == own.size <= _SMALL_NODE
                and best_gains[at] > 0
                and not is_category[column]
            ):
                counts[TOTAL, 0], counts[TOTAL, 1] = (
                    totals[open_nodes[at], 0],
                    totals[open_nodes[at], 1],
                )
                counts[LEFT, 0], counts[LEFT, 1] = 0, 0
                least = best_gains[at] - 4 * settings.tie * node["weight"]
                if falls_short(own, items, settings, counts, least):
                    found["gain"] = -np.inf
                    continue
            tally(own[n_known:], items, settings, counts[BLANK])
            for label in range(counts.shape[1]):
                counts[TOTAL, label] = totals[open_nodes[at], label]
            if settings.blend:
                combine(counts, TOTAL, TOTAL, -1, BLANK)
                own = own[:n_known]
            before, tie = impurity(counts[TOTAL], settings, logs), settings.tie * node["weight"]
            if settings.row_units:  # As `ties` in grower.py.
                tie = settings.tie * 2 * math.sqrt(float(counts[TOTAL, 0]) * counts[TOTAL, 1])
            branch_terms = 0.0
            if is_category[column]:
                n_runs, start, n_heavy, score, left = 0, 0, 0, 0.0, 0
                while start < own.size:
                    stop, row = start + 1, TABLE + n_runs
                    while stop < own.size and not own[np.uint64(stop)] & NEW_VALUE:
                        stop += 1
                    tally(own[start:stop], items, settings, counts[row])
                    order[1, n_runs] = stop - start
                    n_runs, start = n_runs + 1, stop
                    if settings.many_way:
                        weight = weight_of(counts, row)
                        score += impurity(counts[row], settings, logs)
                        branch_terms += x_log_x(weight, logs)
                        n_heavy += 1 if weight > settings.min_weight - settings.slack else 0
                found["n_choices"], found["cut"] = n_runs, n_runs // 2
                if n_runs < 2 or (settings.many_way and n_heavy < 2):
                    score = np.inf
                elif not settings.many_way:
                    marks = sides[column][node["start"] :]
                    score, left = best_subset(
                        n_runs,
                        own.size,
                        settings,
                        logs,
                        counts,
                        keys,
                        order[0],
                        order[1],
                        marks,
                        tie,
                    )
                    n_marked = 0
                    for run in range(n_runs):
                        n_marked += marks[run]
                    found["cut"] = n_marked
            else:
                to_beat = np.inf if settings.every_column else before - best_gains[at] + 3 * tie
                to_beat = before if settings.blend else to_beat
                score, left = best_cut(
                    own,
                    items,
                    settings,
                    logs,
                    counts,
                    keys,
                    order[0],
                    found,
                    directions[column],
                    to_beat,
                    tie,
                )
            found["gain"] = before - score
            best_gains[at] = max(best_gains[at], before - score)
            if score <= tie and ascending and not settings.every_column:
                best_gains[at] = np.inf  # A later column could at best tie with it, and lose.
            if settings.every_column and not settings.row_units:
                known = weight_of(counts, TOTAL)
                blank = weight_of(counts, BLANK) if settings.blend else 0
                if not (is_category[column] and settings.many_way):
                    branch_terms = x_log_x(left, logs) + x_log_x(known - left, logs)
                branch_terms += x_log_x(blank, logs)
                found["split_info"] = x_log_x(known + blank, logs) - branch_terms
                if settings.blend and abs(found["gain"]) * known < settings.slack * node["weight"]:
                    found["gain"] = 0.0
