"""The default learner's parts, each against a naive version or a case worked by hand."""

import math

import numpy as np
import pytest
from learn.tables import messy_table
from random_trees import tree_of

from plaintree import CARTClassifier
from plaintree.learn.guided.goal import Goal
from plaintree.learn.guided.leaf_prices import on_proven_columns, without_luck
from plaintree.learn.guided.naming import layout_bits
from plaintree.learn.guided.refit import Losses, refit
from plaintree.learn.guided.settle import without_thin_tests
from plaintree.learn.pruning import least_costs
from plaintree.table.roles import Examples
from plaintree.table.training import training_table
from plaintree.threads import Workers
from plaintree.tree.routing import Router


def layout_of(*nodes):
    return tree_of("cart", [], "a", nodes, np.ones((len(nodes), 1))).layout


def cut(column, threshold=0.0):
    return {"column": column, "threshold": threshold, "n_children": 2}


@pytest.mark.parametrize(("n_values", "n_chosen"), [(1000, 10), (1000, 500), (60, 1)])
def test_a_set_of_categories_costs_about_the_bits_that_pick_it(n_values, n_chosen):
    routes = {code: int(code < n_chosen) for code in range(n_values)}
    bits = layout_bits(
        layout_of({"column": 0, "routes": routes, "n_children": 2}, {}, {}), np.ones(3)
    )
    assert bits[0] == pytest.approx(math.log2(math.comb(n_values, n_chosen)), abs=4)


@pytest.mark.parametrize("seed", range(3))
def test_least_costs(seed):
    layout = CARTClassifier(max_depth=5).fit(*messy_table(seed, 200, 2)).tree_.layout
    costs = np.random.default_rng(seed).random(len(layout)) * 0.5**layout.depths

    def naive(node):
        below = [naive(child) for child in layout.children(node)]
        return min(costs[node], sum(below) + 0.01) if below else costs[node]

    assert least_costs(layout, costs, 0.01) == pytest.approx(list(map(naive, range(len(layout)))))


def test_a_refit_mends_a_misplaced_threshold():
    X = np.random.default_rng(0).normal(size=(500, 2))
    table, _ = training_table(Examples(X, X[:, 1] > 0.3))
    losses = Losses(np.array([[0.5, 0.5], [0, 1], [1, 0]]), np.array([0.5, 0, 1]), 1.0)
    mended = refit(layout_of(cut(1, 0.8), {}, {}), table, losses, 0.0, Workers(1))
    assert (Router(mended).stops(X) - 1 == table.labels).all()


def test_a_thin_test_gives_way_to_its_larger_side():
    table, _ = training_table(Examples(np.arange(10.0)[:, None], [0, 1] * 5))
    layout = without_thin_tests(layout_of(cut(0, 1), {}, cut(0, 5), {}, {}), table, 3.0)[0]
    assert layout.threshold[0] == 5 and len(layout) == 3


def test_a_weak_test_stays_only_if_its_column_is_proven_elsewhere():
    impurities, chance = np.array([100.0, 30, 20, 14, 13]), np.full(5, 10.0)
    for column, stays in ((0, True), (1, False)):
        splits = on_proven_columns(layout_of(cut(0), cut(column), {}, {}, {}), impurities, chance)
        assert splits[:2].tolist() == [True, stays]


@pytest.mark.parametrize(("forest", "gain", "n_nodes"), [(100, 5, 5), (220, 5, 3), (220, 40, 5)])
def test_a_test_goes_if_both_the_forest_and_chance_call_it_luck(forest, gain, n_nodes):
    layout = layout_of(cut(0), cut(1), {}, {}, {})
    sums = np.array([[500.0, 500], [400, 100], [100, 400], [396, 92], [4, 8]])
    goal = Goal.of(sums[0], np.ones(2), 1 - np.eye(2), 0.4)
    bits = np.array([200.0, gain, 0, 0, 0]), np.full(5, 10.0)
    evidence = goal.node_losses(sums), bits, forest
    assert len(without_luck(layout, sums, *evidence, goal, (0.001, 0.03))) == n_nodes
