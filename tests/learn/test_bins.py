"""Growing by bins, against the exact grower. CI runs these with bounds checks too."""

from dataclasses import replace

import numpy as np
import pytest

from plaintree.learn import bin_grower
from plaintree.learn.bin_grower import BinGrower
from plaintree.learn.coded_rows import CodedRouter, CodedRows
from plaintree.learn.counting import exact_sums
from plaintree.learn.grower import Grower
from plaintree.learn.level_grower import first_best
from plaintree.learn.records import SearchSettings
from plaintree.learn.tallies import ENTROPY, GINI
from plaintree.learn.thresholds import on_lower_value
from plaintree.learn.units import numeric_settings, rounding_tie, units_of
from plaintree.schema import Column
from plaintree.table.numeric_target import NumericTarget
from plaintree.table.target import Target
from plaintree.table.training import Table
from plaintree.threads import Workers
from plaintree.tree.routing import Router

ALONE = Workers(1)


def table_of(X, y, weights=None, n_categories=0):
    """The last column is one of categories, if there are any."""
    columns = [Column(at, "number") for at in range(X.shape[1])]
    if n_categories:
        columns[-1] = Column(len(columns) - 1, "category", tuple(range(n_categories)))
    if y.dtype == float:
        return Table(tuple(columns), X, NumericTarget(), y, weights)
    return Table(tuple(columns), X, Target(tuple(range(y.max() + 1))), y.astype(np.int32), weights)


def messy(seed, decimals, amounts=False):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=(400, 3)).round(decimals), rng.integers(7, size=400)]
    y = X[:, 0] * X[:, 1] + X[:, 3] % 3 + rng.normal(size=400)
    X[rng.random(X.shape) < 0.1] = np.nan
    X[rng.random(400) < 0.02, 2], X[rng.random(400) < 0.02, 2] = np.inf, -np.inf
    y = y if amounts else np.digitize(y, [0.5, 1.5][: 1 + seed % 2])
    return table_of(X, y, rng.random(400) if seed % 3 else None, 7)


def grown(table, coded=None, depth=4, min_rows=5):
    units = units_of(table)
    settings = SearchSettings(ENTROPY, tie=rounding_tie(ENTROPY, units))
    if not table.target.classes:
        settings = numeric_settings(GINI, len(table), units)
    settings = settings._replace(every_column=True, min_weight=min_rows * units.per_weight)
    parts = table, units, settings, ALONE
    grower = BinGrower(*parts, coded) if coded else Grower(*parts)
    grower.grow(lambda level: first_best(level.candidates["gain"], 1e-9 * level.weights), depth)
    return grower, grower.layout(on_lower_value)


def all_coded(table, step=1):
    return CodedRows(table, np.arange(0, len(table), step), ALONE)


@pytest.mark.parametrize("amounts", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_with_a_bin_for_each_value_it_divides_rows_as_the_exact_grower_does(seed, amounts):
    table = messy(seed, 1, amounts)
    ours, exact = (grown(table, coded)[1] for coded in (all_coded(table), None))
    assert len(exact) > 9
    assert np.array_equal(ours.column, exact.column)
    assert np.array_equal(Router(ours).stops(table.matrix), Router(exact).stops(table.matrix))


@pytest.mark.parametrize("most_counts", [1, 2**22])
@pytest.mark.parametrize("seed", range(6))
def test_in_coarse_bins_its_totals_are_those_of_its_tests(seed, most_counts, monkeypatch):
    monkeypatch.setattr(bin_grower, "_MOST_COUNTS", most_counts)
    table = messy(seed, 6)
    coded = all_coded(table, step=[40, 7][seed % 2])
    grower, layout = grown(table, coded, depth=6, min_rows=1)
    totals = grower.totals[: len(layout)] / grower.per_weight
    assert np.array_equal(totals, exact_sums(layout, table).weights)
    assert totals.sum(axis=1).min() >= 1
    nodes = np.zeros(len(table), np.uint32)
    CodedRouter(layout, coded).advance(table.matrix, np.arange(len(table)), nodes)
    assert np.array_equal(nodes, Router(layout).stops(table.matrix))


@pytest.mark.parametrize("amounts", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_steps_are_found_exactly_even_within_one_bin(amounts, dtype):
    X = np.random.default_rng(0).normal(size=(2000, 2)).astype(dtype)
    y = np.digitize(X[:, 1], [-1.234, 0.3, 0.33])
    table = table_of(X, y.astype(float) if amounts else y)
    layout = grown(table, all_coded(table, step=100), min_rows=1)[1]
    leaves = Router(layout).stops(X)
    assert all(len(set(y[leaves == leaf])) == 1 for leaf in set(leaves))


def test_a_direction_refuses_the_cuts_that_go_against_it():
    X = np.random.default_rng(0).random((500, 1))
    table = table_of(X, (X[:, 0] > 0.5).astype(int))
    for direction, n_nodes in ((1, 3), (-1, 1)):
        bound = replace(table, columns=(replace(table.columns[0], direction=direction),))
        assert len(grown(bound, all_coded(bound))[1]) == n_nodes
