"""The default learner: a small tree, shaped with a forest's help and filled by the real rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, get_args

import numpy as np

from plaintree.learn.counting import NodeSums, exact_sums
from plaintree.learn.guided.class_shaping import ClassShaper
from plaintree.learn.guided.goal import Goal
from plaintree.learn.guided.labelling import cost_matrix, smoothed_outcomes
from plaintree.learn.guided.rare_values import with_pools_as_unseen
from plaintree.learn.guided.real_rows import real_rows
from plaintree.learn.guided.settle import settled
from plaintree.learn.guided.shaping import Guide, Limits
from plaintree.learn.guided.synthetic import forest_advice
from plaintree.learn.learner import Classifying, as_rows, is_count
from plaintree.learn.steered import Steered
from plaintree.table.target import Target
from plaintree.table.training import Table
from plaintree.threads import Workers
from plaintree.tree.layout import Layout
from plaintree.tree.model import Tree
from plaintree.tree.outcomes import Objective, Outcomes

FOREST_SLACK = 1.5  # A forest that errs this many times as much as a plain tree is no guide.
_NOISY = 0.15  # A table is noisy if the best model leaves this share of the baseline's mistakes.
LEAST_ROWS = 3  # The fewest rows in a leaf, on a noisy table of a hundred times as many.
_ROWS_FOR_FULL_TRIALS = 3_000


def is_quick_trial(table: Table, sizes: Sequence[int]) -> bool:
    """Only an estimate asks for several sizes. On a larger table it saves time with a smaller
    forest and fewer refits. Both make its trees a little worse, so the estimate errs low.
    """
    return bool(sizes) and table.row_weights().sum() > _ROWS_FOR_FULL_TRIALS


@dataclass(frozen=True, kw_only=True)
class Guided(Steered):
    """What the default classifier and regressor share."""

    algorithm = "auto"
    doubts_many_values = True
    beyond_memory = "sample"

    random_state: Any = 0

    def __post_init__(self) -> None:
        self.require_limit("max_leaf_nodes", 1)
        super().__post_init__()
        self.require(
            "random_state",
            "None, a whole number from 0 up or a NumPy generator",
            lambda seed: seed is None or is_count(seed, 0) or hasattr(seed, "bytes"),
        )

    def limits(self, weight: float, least_against_noise: int) -> Limits:
        """The limits for a table whose rows weigh so much in all."""
        least = max(as_rows(self.min_samples_leaf, weight), least_against_noise)
        return Limits(self.max_depth, float(least) if least > 1 else 0.0)

    def generator(self) -> np.random.Generator:
        seed = self.random_state
        return np.random.default_rng(list(seed.bytes(16)) if hasattr(seed, "bytes") else seed)


@dataclass(frozen=True, kw_only=True)
class Auto(Guided, Classifying):
    objective: Objective = "error"
    class_weight: Any = None
    costs: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(
            "objective", "'error' or 'probability'", lambda name: name in get_args(Objective)
        )

    def free_trees(self, table: Table, sizes: Sequence[int]) -> list[Tree]:
        """The sizes share the forest and the growing."""
        quick = is_quick_trial(table, sizes)
        with self.workers(200 * table.matrix.size) as workers:
            shared = _SharedWork(self, table, workers, quick)
            return list(map(shared.tree, shared.shaper.layouts(self.max_leaf_nodes, sizes, quick)))

    def counted(self, layout: Layout, table: Table) -> Tree:
        weight = table.with_weights_as_rows()[1]
        return self.tree(table.columns, table.target, layout, exact_sums(layout, table), weight)

    def class_factors(self, target: Target, totals: np.ndarray) -> np.ndarray:
        """Class weights, scaled to keep the total, since weight also measures the evidence."""
        factors = target.factors(self.class_weight, totals)
        return factors * (totals.sum() / (totals @ factors)) if self.class_weight else factors

    def goal(self, target: Target, totals: np.ndarray, real_share: float) -> Goal:
        costs = cost_matrix(self.costs, target)
        if self.objective == "probability":
            return Goal.for_probabilities(totals)
        return Goal.of(totals, self.class_factors(target, totals), costs, real_share)

    def outcomes(
        self, target: Target, layout: Layout, sums: NodeSums, row_weight: float
    ) -> Outcomes:
        costs = cost_matrix(self.costs, target) if self.costs else None
        factors = self.class_factors(target, sums.weights[0])
        outcomes = smoothed_outcomes(target, layout, sums, costs, factors, row_weight)
        return replace(outcomes, objective=self.objective)


class _SharedWork:
    def __init__(self, learner: Auto, table: Table, workers: Workers, quick: bool) -> None:
        counted = np.sign(learner.class_factors(table.target, table.class_totals()))
        table, self.row_weight = table.weighted_by_class(counted).with_weights_as_rows()
        real, self.columns, self.pools, coded = real_rows(table, workers)
        self.learner, self.table, totals = learner, table, real.class_totals()
        goal_for = partial(learner.goal, table.target, totals)
        limits = learner.limits(totals.sum(), 0)
        self.shaper = plain = ClassShaper(
            Guide(real, real, coded=coded), goal_for(1.0), limits, workers
        )
        advice = forest_advice(real, learner.generator(), workers, quick, plain.is_shallow)
        errors = plain.goal.errors_of(advice.forecasts, real) if advice else np.inf
        with_no_tree = plain.goal.errors(totals[None] * plain.goal.emphasis)[0]
        is_noisy = min(errors, plain.expected_errors) > _NOISY * with_no_tree
        if is_noisy := is_noisy and totals.sum() >= 100 * LEAST_ROWS:
            plain.limits = limits = learner.limits(totals.sum(), LEAST_ROWS)
        if advice and errors <= FOREST_SLACK * plain.expected_errors:
            # Leaves that change no label still rank, so mistakes say nothing of their luck.
            evidence = (errors, is_noisy) if learner.objective == "error" else (0.0, False)
            guide = Guide(real, advice.rows, advice.real_share, *evidence)
            self.shaper = ClassShaper(guide, goal_for(advice.real_share), limits, workers)

    def tree(self, layout: Layout) -> Tree:
        table, layout = self.table, with_pools_as_unseen(layout, self.pools)
        layout = settled(layout, table, self.shaper.limits.least_weight, self.shaper.workers)
        sums = exact_sums(layout, table, self.shaper.workers)
        weighted = sums._replace(weights=sums.weights * self.row_weight)
        return self.learner.tree(self.columns, table.target, layout, weighted, self.row_weight)
