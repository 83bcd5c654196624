"""For each test of a tree, the best test on another column, which shows how close the call was."""

import math

import numpy as np

from plaintree.learn.grower import Grower
from plaintree.learn.guided.naming import candidate_bits
from plaintree.learn.learner import Learner
from plaintree.learn.level_grower import Level, first_best
from plaintree.learn.records import SearchSettings
from plaintree.learn.tallies import ENTROPY, GINI
from plaintree.learn.thresholds import readable_placer
from plaintree.learn.units import numeric_settings, rounding_tie, units_of
from plaintree.table.training import Table
from plaintree.tree.findings import RunnerUp
from plaintree.tree.importance import impurity_decrease
from plaintree.tree.model import Tree
from plaintree.tree.scoring import Scoring

MOST_TESTS = 100
_MOST_CELLS = 40_000_000  # Searched in all; the root is searched whatever its size.


def runners_up(learner: Learner, table: Table, tree: Tree) -> tuple[RunnerUp, ...]:
    """At the busiest tests. A row that C4.5 blends counts along its heaviest path."""
    layout = tree.layout
    if not tree.depth or len(table.columns) == 1:
        return ()
    table = table.weighted_by_class(learner.class_factors(table.target, table.class_totals()))
    place = layout.places_in_depth_first_order()
    ends = place[Scoring(tree, table.matrix).leaves()]
    order = np.argsort(ends)
    first, last = ends[order].searchsorted([place, place + layout.sum_up(np.ones_like(place))])
    tests = np.flatnonzero(~layout.is_leaf & (last - first > 1))
    tests = tests[np.argsort((first - last)[tests], kind="stable")[:MOST_TESTS]]
    cells = np.cumsum((last - first)[tests]) * len(table.columns)
    wholes = tree.means.impurities("squared_error") if tree.means else tree.totals
    gains = impurity_decrease(tree, "entropy") / np.maximum(wholes, 1e-300)
    found = []
    for node in sorted(tests[: max(1, int(cells.searchsorted(_MOST_CELLS)))].tolist()):
        rows = table.take(np.sort(order[first[node] : last[node]])) if node else table
        if rival := _best_other(learner, rows, int(layout.column[node])):
            column, gain, threshold = rival
            chosen_gain = round(float(gains[node]), 9)
            found.append(RunnerUp(node, column, gain, chosen_gain, threshold))
    return tuple(found)


def _best_other(
    learner: Learner, table: Table, chosen: int
) -> tuple[int, float, float | None] | None:
    units = units_of(table)
    settings, whole = SearchSettings(tie=rounding_tie(ENTROPY, units)), units.total
    if table.target.task == "regression":
        settings = numeric_settings(GINI, len(table), units)
        shares = (table.labels - table.labels.min()) / (np.ptp(table.labels) or 1)
        variance = np.cov(shares, aweights=table.weights, ddof=0)
        whole *= 2 * float(variance) or 1  # All the Gini impurity that a test could remove.
    settings = settings._replace(many_way=learner.many_way, every_column=True)
    is_category = np.array([column.is_unordered for column in table.columns])

    def choose(level: Level) -> np.ndarray:
        gains = level.candidates["gain"].copy()
        gains[gains <= level.ties] = gains[chosen] = -np.inf
        if learner.doubts_many_values:
            gains -= candidate_bits(level.candidates, is_category) * whole / len(table)
        return first_best(gains, level.ties)

    with learner.workers(table.matrix.size) as workers:
        grower = Grower(table, units, settings, workers)
        grower.grow(choose, 1)
    stump = grower.layout(readable_placer(table))
    if len(stump) == 1:
        return None
    gain, threshold = float(grower.nodes["gain"][0]) / whole, float(stump.threshold[0])
    has_cut = math.isfinite(threshold) and not table.columns[stump.column[0]].ordered
    return int(stump.column[0]), round(gain, 9), threshold if has_cut else None
