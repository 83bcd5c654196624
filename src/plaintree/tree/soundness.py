"""Checks that the parts of a loaded tree agree, in every way that its readers take for granted."""

import math
from dataclasses import astuple
from datetime import datetime
from itertools import chain
from typing import Any

import numpy as np

from plaintree.schema import Column
from plaintree.table.numeric_target import LARGEST_TARGET
from plaintree.tree.class_estimate import Estimate
from plaintree.tree.error_estimate import ErrorEstimate
from plaintree.tree.layout import BLEND
from plaintree.tree.means import FIGURES, Means
from plaintree.tree.model import Tree
from plaintree.tree.outcomes import Outcomes
from plaintree.tree.ranking import ACTUAL, OTHERWISE, PROBABILITY, WEIGHT, Ranking
from plaintree.values import microseconds

LARGEST = 1e304  # Of a count, weight or cost, so that a sum over the classes is finite.

_ROUNDING = 1e-5
_EARLIEST, _LATEST = microseconds(datetime.min), microseconds(datetime.max)


class DamageError(Exception):
    """What is wrong with a saved model, as a clause."""


def check_tree(tree: Tree) -> None:
    _check_tests(tree)
    # Format 1 counted parts of very light rows only roughly. No answer depends on those counts.
    _check_sums(tree, tree.counts, "counts", adding=not (tree.blends and tree.outcomes.is_weighted))
    if tree.outcomes.is_weighted:
        _check_sums(tree, tree.weights, "weights")
        _refuse(tree.is_empty == tree.counts.any(axis=1), "there are rows or weight, but not both")
    if tree.is_empty[0]:
        raise DamageError("its root has no training rows")
    if tree.blends:
        _refuse(tree.is_empty & ~tree.layout.is_leaf, "a test has no training rows")
    if tree.means:
        _check_means(tree.means)
    else:
        given = tree.probabilities
        sound = (given >= 0).all(axis=1) & (np.abs(given.sum(axis=1) - 1) <= _ROUNDING)
        _refuse(~sound, "the probabilities are negative or do not add up to 1")
        _check_decision(tree.by_class)
    if tree.outcomes.costs is not None and len(tree.outcomes.costs) != len(tree.classes):
        raise DamageError("the costs do not have a row for each class")
    for nodes, at_leaves in ((tree.chosen_tests, False), (tree.chosen_answers, True)):
        if not all(
            0 <= at < len(tree.layout) and tree.layout.is_leaf[at] == at_leaves for at in nodes
        ):
            raise DamageError("a chosen test or answer is at no such node")
    if len(tree.classes) not in (0, 2) and any(column.direction for column in tree.columns):
        raise DamageError("a column has a direction, which needs two classes or a number")
    _check_findings(tree)


def _check_decision(outcomes: Outcomes) -> None:
    if outcomes.class_weights is not None and not (
        outcomes.class_weights.min() >= 0 < outcomes.fitted_weights[0].sum() < LARGEST
    ):
        raise DamageError("the class weights are out of range")
    if outcomes.cutoff is not None and not (
        0 <= outcomes.cutoff <= 1 and outcomes.named_positive is not None and outcomes.classes[1:]
    ):
        raise DamageError("the cutoff is out of range, or there is no positive class")


def _check_means(means: Means) -> None:
    for name in FIGURES:
        _refuse(np.abs(getattr(means, name)) > 2 * LARGEST_TARGET, f"the {name} is too large")
    _refuse((means.counts[:, 0] < 1) | (means.weights[:, 0] <= 0), "there are no rows")
    _refuse((means.low > means.mean) | (means.mean > means.high), "the mean is out of its range")
    _refuse(means.std < 0, "the std is negative")


def _refuse(wrong: np.ndarray, fault: str) -> None:
    if wrong.any():
        raise DamageError(f"at node {wrong.argmax()}, {fault}")


def _range_of(column: Column) -> tuple[float, float]:
    """The lowest threshold that can be spelled for it, and the first that is too high."""
    if column.kind == "category":
        return (0, 0)
    if column.kind == "date":
        return _EARLIEST, _LATEST
    return (-math.inf, math.inf) if column.kind == "number" else (-(2.0**63), 2.0**63)


def _check_levels(tree: Tree) -> None:
    layout = tree.layout
    by_level = np.array([column.ordered for column in tree.columns] + [False])[layout.column]
    for node in np.flatnonzero(by_level).tolist():
        branches = list(layout.routes(node).values())
        n_levels = len(tree.columns[layout.column[node]].categories)
        in_order = branches == sorted(branches) and branches[0] == 0 and branches[-1] <= 1
        if not in_order or len(branches) < n_levels or layout.n_children[node] != 2 + tree.many_way:
            raise DamageError(f"at node {node}, the test does not divide all the levels in order")


def _check_tests(tree: Tree) -> None:
    layout = tree.layout
    if tree.algorithm != "c45":
        _refuse(layout.missing == BLEND, "missing values blend, which only C4.5 does")
    alone, by_category = layout.threshold == math.inf, layout.n_routes > 0
    _refuse(alone & (layout.missing != 1), "no row can take the second branch")
    lowest, beyond = np.array([_range_of(column) for column in tree.columns])[layout.column].T
    outside = (layout.threshold < lowest) | (layout.threshold >= beyond)
    _refuse(outside & ~alone, "the threshold is not a date, duration or time")
    _check_levels(tree)
    if not tree.many_way:
        _refuse(by_category & (layout.n_children != 2), "a test of a binary tree needs 2 branches")
        return
    _refuse(by_category & (layout.unseen != layout.n_children - 1), "'unseen' is not the last")
    routed = np.repeat(layout.first_child, layout.n_routes) + layout.route_branch
    n_values = np.bincount(routed, minlength=len(layout))
    used = ~layout.is_leaf | ~tree.is_empty | (n_values > 0)
    _refuse(tree.is_other & used, "the leaf for any other value has a test, rows or categories")
    n_values[(layout.first_child + layout.missing)[by_category & (layout.missing != BLEND)]] += 1
    below_category = by_category[layout.parent] & (np.arange(len(layout)) > 0) & ~tree.is_other
    by_level = np.array([column.ordered for column in tree.columns])[layout.column[layout.parent]]
    _refuse(below_category & ~by_level & (n_values != 1), "the branch does not stand for one value")


def _check_sums(tree: Tree, matrix: np.ndarray, what: str, adding: bool = True) -> None:
    layout = tree.layout
    _refuse(matrix.min(axis=1) < 0, f"the {what} are negative")
    _refuse(matrix.max(axis=1) >= LARGEST, f"the {what} are too large")
    inner = np.flatnonzero(layout.n_children)
    if len(inner) and adding:
        totals = matrix[inner].sum(axis=1)
        # Rounding grows with the whole table's weight, but a blend's shares must add up to 1.
        slack = _ROUNDING * totals + (1e-13 if tree.blends else 1e-9) * totals[0]
        wrong = np.zeros(len(layout), bool)
        with np.errstate(over="ignore"):
            below = np.add.reduceat(matrix, layout.first_child[inner])
        wrong[inner] = np.abs(below - matrix[inner]).max(axis=1) > slack
        _refuse(wrong, f"the children's {what} do not add up to its own")


def _check_findings(tree: Tree) -> None:
    findings, layout = tree.findings, tree.layout
    if findings.estimate is not None and not _suits(findings.estimate, tree):
        raise DamageError("the figures of the accuracy estimate do not fit together")
    for size in findings.sizes:
        fits = size.error >= 0 if tree.means else _is_share(size.error)
        fits &= (size.rmse is None) == (tree.means is None)
        if not (fits and 0 < size.leaves < 2**63 and _are_amounts(*astuple(size))):
            raise DamageError("a line of the size table is out of range")
    for test in findings.stability:
        if not (0 <= test.node < len(layout) and 0 <= test.agreeing <= test.folds):
            raise DamageError("a line on the stability of tests is out of range")
    for rival in findings.runners_up:
        if not (
            0 <= rival.node < len(layout)
            and not layout.is_leaf[rival.node]
            and 0 <= rival.column < len(tree.columns)
            and _are_amounts(rival.gain, rival.chosen_gain)
        ):
            raise DamageError("a runner-up's node, column or gain is out of range")
        lowest, beyond = _range_of(tree.columns[rival.column])
        if rival.threshold is not None and not lowest <= rival.threshold < beyond:
            raise DamageError("a runner-up's threshold does not suit its column")


def _is_share(number: float) -> bool:
    return -_ROUNDING <= number <= 1 + _ROUNDING


def _are_amounts(*numbers: float | None) -> bool:
    return all(number is None or abs(number) < LARGEST for number in numbers)


def _suits(estimate: Estimate | ErrorEstimate, tree: Tree) -> bool:
    if isinstance(estimate, Estimate):
        return not tree.means and _is_sound(estimate)
    errors = (estimate.rmse, estimate.mae, estimate.baseline, *estimate.interval)
    grid = estimate.grid
    return (
        tree.means is not None
        and len(estimate.interval) == len(estimate.grid_range) == 2
        and _are_amounts(*errors, *estimate.grid_range)
        and min(errors) >= 0
        and estimate.grid_range[0] < estimate.grid_range[1]
        and all(len(row) == len(grid) and min(row) >= 0 for row in grid)
        and 0 < sum(map(sum, grid)) <= estimate.n_rows < 2**63
    )


def _is_sound(estimate: Estimate) -> bool:
    size, confusion = len(estimate.classes), estimate.confusion
    return (
        len(set(estimate.classes)) == len(confusion) == size
        and all(len(row) == size and min(row) >= 0 for row in confusion)
        and 0 < sum(float(cell) for row in confusion for cell in row) < LARGEST
        and 0 < estimate.n_rows < 2**63
        and (estimate.n_independent is None or 0 < estimate.n_independent < 2**63)
        and _is_share(estimate.baseline)
        and _are_amounts(estimate.cost, estimate.baseline_cost)
        and (estimate.cost is None) == (estimate.baseline_cost is None)
        and all({one.actual, one.predicted} <= {*estimate.classes} for one in estimate.costs)
        and _are_amounts(*(one.cost for one in estimate.costs), *estimate.class_weights)
        and min(estimate.cost or 0, estimate.brier or 0, *estimate.class_weights) >= 0
        and len(estimate.class_weights) in (0, size)
        and _are_amounts(estimate.brier, estimate.cutoff)
        and estimate.positive in (None, *estimate.classes)
        and (estimate.ranking is None or _ranks_soundly(estimate, estimate.ranking))
    )


def _ranks_soundly(estimate: Estimate, ranking: Ranking) -> bool:
    groups: list[Any] = [*ranking.gains, *ranking.calibration]
    positions = range(len(estimate.classes))
    return (
        estimate.positive is not None
        and estimate.base_rate > 0
        and len(ranking.gains) > 1
        and len(ranking.calibration) > 0
        and all(map(_is_share, [ranking.auc, ranking.ks, *chain(*map(astuple, groups))]))
        and all(group.rows > 0 for group in groups)
        and all(
            len(line) == 4
            and _is_share(line[PROBABILITY])
            and line[ACTUAL] in positions
            and line[OTHERWISE] in positions
            and 0 < line[WEIGHT] < LARGEST
            for line in ranking.levels
        )
    )
