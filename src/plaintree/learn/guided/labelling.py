"""What each node of the default tree answers, from its real rows and the costs of mistakes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from plaintree.errors import InputError
from plaintree.learn.counting import NodeSums
from plaintree.learn.learner import is_amount
from plaintree.table.target import Target
from plaintree.tree.layout import Layout
from plaintree.tree.outcomes import Outcomes, cheapest


def cost_matrix(costs: Any, target: Target) -> np.ndarray:
    """[actual, predicted], from {(actual, predicted): cost}. Other mistakes cost 1."""
    matrix = 1 - np.eye(len(target.classes))
    form = "costs must be a dict of (actual, predicted): cost, with costs from 0 up"
    if costs is not None and not isinstance(costs, Mapping):
        raise InputError(f"{form}, not {costs!r}.")
    for pair, cost in (costs or {}).items():
        if not (isinstance(pair, tuple) and len(pair) == 2 and is_amount(cost)):
            raise InputError(f"{form}, but it has {pair!r}: {cost!r}.")
        matrix[tuple(target.position(label, "costs") for label in pair)] = cost
    return matrix


def smoothed_outcomes(
    target: Target,
    layout: Layout,
    sums: NodeSums,
    costs: np.ndarray | None,
    factors: np.ndarray,
    row_weight: float,
) -> Outcomes:
    """Label each node, and smooth its shares with two more rows, spread as in parent and root.

    Where that would change the label, one row is spread evenly instead, or they are made lighter.
    The class weights in `factors` move the labels, as costs do, and leave the shares real.
    """
    weights = sums.weights / row_weight
    labels, evenly = cheapest(weights * factors, costs), 1 / len(target.classes)
    above = weights[layout.parent] + evenly
    above /= above.sum(axis=1, keepdims=True)
    above = above + above[0]
    smoothed = weights.copy()
    for extra in (above / 64, above / 8, evenly, above):  # The last that keeps the label wins.
        harmless = cheapest((weights + extra) * factors, costs) == labels
        smoothed[harmless] = (weights + extra)[harmless]
    probabilities = smoothed / smoothed.sum(axis=1, keepdims=True)
    class_weights = None if (factors == 1).all() else factors
    return Outcomes(target.classes, *sums, labels, probabilities, costs, class_weights)
