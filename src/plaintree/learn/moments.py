"""The mean and spread of the training rows at each node of a binary layout.

One pass finds each leaf's range, and a second adds up its rows within that range. The sums are
whole numbers in two parts, so they are as precise as the target, and no order of rows changes them.
"""

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from plaintree.kernel import inline, kernel
from plaintree.learn.units import in_units, units_of
from plaintree.table.training import Table
from plaintree.threads import Workers
from plaintree.tree.layout import Layout
from plaintree.tree.means import Means
from plaintree.tree.routing import Router

Placed = Iterable[tuple[Table, np.ndarray]]  # Batches, each with its rows' groups.
Pass = Callable[[Callable[[Placed], Any], Callable[[Any, Any], Any]], Any]  # Summarise, and merge.

_ROWS, _UNITS, _FIRST, _SECOND, _LOG, _END = 0, 1, 2, 4, 6, 8  # Places among a leaf's sums.
_COUNT, _WEIGHT, _MEAN, _STD, _LOW, _HIGH, _DEVIANCE = range(7)
_FRACTION = 2.0**24  # A fraction of a unit is kept to this, so 2**39 rows can be added up.


def table_means(
    layout: Layout, table: Table, deviance: bool = False, workers: Workers | None = None
) -> Means:
    placed = list(at_leaves(layout, [table], workers))
    per_weight, notation = units_of(table).per_weight, table.target.as_column().notation
    return node_means(layout, lambda summary, _: summary(placed), per_weight, notation, deviance)


def at_leaves(
    layout: Layout, tables: Iterable[Table], workers: Workers | None = None
) -> Iterator[tuple[Table, np.ndarray]]:
    """Each table with its rows' leaves, which are numbered among themselves."""
    router, numbers = Router(layout), (layout.is_leaf.cumsum() - 1).astype(np.int32)
    return ((table, numbers[router.stops(table.matrix, workers)]) for table in tables if len(table))


def node_means(
    layout: Layout, run_pass: Pass, per_weight: float, notation: str, deviance: bool
) -> Means:
    """Each node predicts its mean. Every leaf must have rows."""
    n_leaves = int(layout.is_leaf.sum())
    bounds = run_pass(partial(extremes, n_leaves), np.maximum)
    sums = run_pass(partial(_sums, bounds, per_weight, deviance), operator.add)
    found = np.empty((_DEVIANCE + deviance, len(layout)))
    _combine(layout.n_children, bounds, sums, per_weight, found)
    counts, weights, mean, std, low, high, *rest = found
    return Means(counts[:, None], weights[:, None], mean, mean, std, low, high, notation, *rest)


def extremes(n_groups: int, placed: Placed) -> np.ndarray:
    """Per group, minus its least target and its greatest, so that a maximum merges both."""
    bounds = np.full((n_groups, 2), -np.inf)
    for table, groups in placed:
        _widen(groups, table.labels, bounds)
    return bounds


def _sums(bounds: np.ndarray, per_weight: float, deviance: bool, placed: Placed) -> np.ndarray:
    sums = np.zeros((len(bounds), _END if deviance else _LOG), np.int64)
    for table, leaves in placed:
        weights = np.ones(1) if table.weights is None else table.weights
        _add(leaves, table.labels, in_units(weights, per_weight), bounds, sums)
    return sums


@kernel
def _widen(groups: np.ndarray, values: np.ndarray, bounds: np.ndarray) -> None:
    for row in range(values.size):
        own = bounds[np.uint64(groups[row])]
        own[0], own[1] = max(own[0], -values[row]), max(own[1], values[row])


@inline
def _span(bounds: np.ndarray) -> float:
    """A power of two, so that dividing by it rounds nothing."""
    return math.ldexp(1.0, math.frexp(bounds[0] + bounds[1])[1])


@inline
def _put(sums: np.ndarray, at: int, units: float) -> None:
    whole = np.int64(units)
    sums[at] += whole
    sums[at + 1] += np.int64((units - whole) * _FRACTION + 0.5)


@inline
def _average(sums: np.ndarray, at: int) -> float:
    return (sums[at] + sums[at + 1] / _FRACTION) / sums[_UNITS]


@kernel
def _add(
    leaves: np.ndarray, values: np.ndarray, units: np.ndarray, bounds: np.ndarray, sums: np.ndarray
) -> None:
    """`units` has one entry for all rows, or one each."""
    for row in range(values.size):
        own, ends = sums[np.uint64(leaves[row])], bounds[np.uint64(leaves[row])]
        weight, value = units[min(row, units.size - 1)], values[row]
        own[_ROWS] += 1
        own[_UNITS] += weight
        if value + ends[0] > 0:
            share = (value + ends[0]) / _span(ends)
            _put(own, _FIRST, weight * share)
            _put(own, _SECOND, weight * share * share)
        if own.size > _LOG and value > 0:
            _put(own, _LOG, weight * (value / ends[1]) * (math.log(ends[1]) - math.log(value)))


@kernel
def _combine(
    n_children: np.ndarray, bounds: np.ndarray, sums: np.ndarray, per_weight: float, out: np.ndarray
) -> None:
    """From the last node up to the root, so that children are ready before their parent."""
    leaf, first, with_deviance = len(sums), n_children.size, len(out) > _DEVIANCE
    for node in range(n_children.size - 1, -1, -1):
        own, deviance = out[:, node], 0.0
        if n_children[node]:
            first -= 2
            a, b = out[:, first], out[:, first + 1]
            own[_COUNT], own[_WEIGHT] = a[_COUNT] + b[_COUNT], a[_WEIGHT] + b[_WEIGHT]
            own[_LOW], own[_HIGH] = min(a[_LOW], b[_LOW]), max(a[_HIGH], b[_HIGH])
            p, q, gap = a[_WEIGHT] / own[_WEIGHT], b[_WEIGHT] / own[_WEIGHT], b[_MEAN] - a[_MEAN]
            mean = a[_MEAN] + q * gap if q < p else b[_MEAN] - p * gap
            own[_STD] = math.sqrt(p * a[_STD] ** 2 + q * b[_STD] ** 2 + p * q * gap**2)
            for child in range(first, first + 2 * with_deviance):
                side = out[_MEAN, child]
                gain = out[_WEIGHT, child] * side * math.log(side / mean) if side else 0.0
                deviance += out[_DEVIANCE, child] + gain
        else:
            leaf -= 1
            held, low, high = sums[leaf], 0.0 - bounds[leaf, 0], bounds[leaf, 1]
            own[_COUNT], own[_WEIGHT] = held[_ROWS], held[_UNITS] / per_weight
            own[_LOW], own[_HIGH], own[_STD], mean = low, high, 0.0, low
            if low < high:
                share, span = _average(held, _FIRST), _span(bounds[leaf])
                mean += span * share
                own[_STD] = span * math.sqrt(max(_average(held, _SECOND) - share**2, 0.0))
                if with_deviance:
                    deviance = mean * math.log(high / mean) - high * _average(held, _LOG)
                    deviance *= own[_WEIGHT]
        own[_MEAN] = min(max(mean, own[_LOW]), own[_HIGH])
        if with_deviance:
            own[_DEVIANCE] = max(deviance, 0.0)
