"""Learners that take each node's best test and never look back, and so can grow over a store."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from plaintree.learn.counting import grown_sums
from plaintree.learn.grower import Grower
from plaintree.learn.learner import Learner
from plaintree.learn.level_grower import Chooser, first_best
from plaintree.learn.moments import table_means
from plaintree.learn.records import SearchSettings
from plaintree.learn.thresholds import readable_placer
from plaintree.learn.units import Units, units_of
from plaintree.schema import Column
from plaintree.table.target import Target
from plaintree.table.training import Table
from plaintree.tree.layout import Layout
from plaintree.tree.means import Means
from plaintree.tree.model import Tree


@dataclass(frozen=True, kw_only=True)
class Greedy(Learner):
    beyond_memory = "grow"
    copies = 1

    max_depth: int | None = None

    def __post_init__(self) -> None:
        self.require_limit("max_depth", 1)

    def fit(self, table: Table) -> Tree:
        return self.grown(table)

    def grown(self, table: Table) -> Tree:
        factors = self.class_factors(table.target, table.class_totals())
        has_weights, table = table.weights is not None, table.weighted_by_class(factors)
        units = units_of(table)
        with self.workers(table.matrix.size) as workers:
            grower = Grower(table, units, self.settings(len(table), units), workers)
            grower.grow(self.chooser(grower.settings, units), self.deepest())
            layout, columns = grower.layout(readable_placer(table)), grower.columns()
            if table.target.task == "classification":
                sums = grown_sums(layout, grower, units)
                tree = self.tree(columns, table.target, layout, sums)
                return self.cut_back(with_class_weights_apart(tree, factors, has_weights))
            del grower  # Free the sorted columns before the means are found.
            find = partial(table_means, table=table, workers=workers)
            return self.with_means(columns, table.target, layout, find)

    def with_means(
        self,
        columns: tuple[Column, ...],
        target: Target,
        layout: Layout,
        find: Callable[..., Means],
    ) -> Tree:
        """Cut back a regression tree. `find` gives a layout's means."""
        find = partial(find, deviance=self.impurity == "poisson")
        tree = self.cut_back(self.tree(columns, target, layout, find(layout)))
        # Their last bits would otherwise depend on the leaves that were cut off.
        return (
            tree if len(tree.layout) == len(layout) else replace(tree, outcomes=find(tree.layout))
        )

    def settings(self, n_rows: int, units: Units) -> SearchSettings:
        raise NotImplementedError

    def chooser(self, settings: SearchSettings, units: Units) -> Chooser:
        return lambda level: first_best(level.candidates["gain"], level.ties)

    def deepest(self) -> int | None:
        return self.max_depth

    def cut_back(self, tree: Tree) -> Tree:
        """Apply the parameters that need the whole tree."""
        return tree


def with_class_weights_apart(tree: Tree, factors: np.ndarray, has_weights: bool) -> Tree:
    """The rows get their own weights back. The probabilities stay as scikit-learn has them."""
    if tree.means or (factors == 1).all():
        return tree
    weights = tree.weights / np.where(factors > 0, factors, 1) if has_weights else tree.counts
    apart = replace(tree.by_class, weights=weights, class_weights=factors, are_scores=True)
    return replace(tree, outcomes=apart)
