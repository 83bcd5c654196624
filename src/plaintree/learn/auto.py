"""The default learner: a small tree, shaped with a forest's help and filled by the real rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np

from plaintree.learn.counting import NodeSums, node_sums
from plaintree.learn.grower import to_units
from plaintree.learn.guided.class_shaping import ClassShaper
from plaintree.learn.guided.distinct import distinct_rows, without_identifiers
from plaintree.learn.guided.goal import Goal
from plaintree.learn.guided.labelling import cost_matrix, smoothed_outcomes
from plaintree.learn.guided.settle import settled
from plaintree.learn.guided.synthetic import with_synthetic_rows
from plaintree.learn.learner import Classifying, Learner, as_rows, is_count
from plaintree.learn.pruning import worth_keeping
from plaintree.schema import with_blanks
from plaintree.table.target import Target
from plaintree.table.training import Table
from plaintree.threads import Workers
from plaintree.tree.layout import Layout
from plaintree.tree.model import Tree
from plaintree.tree.outcomes import Objective, Outcomes


@dataclass(frozen=True, kw_only=True)
class Guided(Learner):
    """What the default classifier and regressor share."""

    algorithm = "auto"
    has_sizes = doubts_many_values = True
    beyond_memory = "sample"

    max_leaf_nodes: int | None = None
    max_depth: int | None = None
    min_samples_leaf: float = 1
    random_state: Any = 0

    def __post_init__(self) -> None:
        self.require_limit("max_leaf_nodes", 1)
        self.require_limit("max_depth", 1)
        self.require_rows("min_samples_leaf", 1)
        self.require(
            "random_state",
            "None, a whole number from 0 up or a NumPy generator",
            lambda seed: seed is None or is_count(seed, 0) or hasattr(seed, "bytes"),
        )

    def fit(self, table: Table) -> Tree:
        return self.fit_sizes(table, [])[0]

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

    def fit_sizes(self, table: Table, sizes: Sequence[int]) -> list[Tree]:
        """The sizes share the forest and the growing."""
        with self.workers(200 * table.matrix.size) as workers:
            shared = _SharedWork(self, table, workers)
            return [shared.tree(size) for size in (self.max_leaf_nodes, *sizes)]

    def class_factors(self, target: Target, totals: np.ndarray) -> np.ndarray:
        """They keep the total, since here weight is also how much evidence there is."""
        factors = target.factors(self.class_weight, totals)
        return factors * (totals.sum() / (totals @ factors)) if self.class_weight else factors

    def outcomes(
        self, target: Target, layout: Layout, sums: NodeSums, row_weight: float
    ) -> Outcomes:
        costs = cost_matrix(self.costs, target) if self.costs else None
        factors = self.class_factors(target, sums.weights[0])
        outcomes = smoothed_outcomes(target, layout, sums, costs, factors, row_weight)
        return replace(outcomes, objective=self.objective)


class _SharedWork:
    def __init__(self, learner: Auto, table: Table, workers: Workers) -> None:
        counted = np.sign(learner.class_factors(table.target, table.class_totals()))
        table, self.row_weight = table.weighted_by_class(counted).with_weights_as_rows()
        real = distinct_rows(table)
        self.learner, self.table, totals = learner, table, real.class_totals()
        self.columns = with_blanks(table.columns, np.isnan(real.matrix).any(axis=0))
        factors = learner.class_factors(table.target, totals)
        costs = cost_matrix(learner.costs, table.target)
        least = as_rows(learner.min_samples_leaf, totals.sum())
        self.least_weight = float(least) if least > 1 else 0.0

        rng = learner.generator()
        rows, real_share = with_synthetic_rows(without_identifiers(real), rng, workers)
        goal = Goal.of(totals, factors, costs, real_share)
        self.shaper = ClassShaper(rows, goal, learner.max_depth, self.least_weight, workers)

    def tree(self, max_leaves: int | None) -> Tree:
        table, goal = self.table, self.shaper.goal
        layout = settled(self.shaper.layout(max_leaves), table, self.least_weight)
        units = to_units(table.weights, len(table))
        sums = node_sums(layout, table, None, *[units.weights] * bool(units.weights.size))
        counts, weights = sums[0].astype(float), sums[-1] / units.per_weight
        # A test that only the synthetic rows wanted would be a riddle to the reader.
        splits = worth_keeping(layout, goal.node_losses(weights * goal.emphasis), goal.price)
        layout, kept = layout.pruned(splits)
        weighted = NodeSums(counts[kept], weights[kept] * self.row_weight)
        return self.learner.tree(self.columns, table.target, layout, weighted, self.row_weight)
