"""CART: the exact greedy binary tree, with scikit-learn's parameters."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from plaintree.learn.counting import exact_sums
from plaintree.learn.greedy import Greedy, with_class_weights_apart
from plaintree.learn.learner import Classifying, as_rows, is_amount
from plaintree.learn.level_grower import Chooser, Level, first_best
from plaintree.learn.pruning import worth_keeping
from plaintree.learn.records import NONE, SearchSettings
from plaintree.learn.steered import Steered
from plaintree.learn.tallies import GINI, POISSON
from plaintree.learn.units import Units, numeric_settings
from plaintree.table.numeric_target import NumericTarget
from plaintree.table.target import Target
from plaintree.table.training import Table
from plaintree.tree.importance import impurity_decrease
from plaintree.tree.layout import Layout
from plaintree.tree.model import Tree


@dataclass(frozen=True, kw_only=True)
class _Cart(Steered, Greedy):
    """What classification and regression share."""

    criteria: ClassVar[tuple[str, ...]]
    algorithm = "cart"

    criterion: str = ""
    min_samples_split: float = 2
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0

    def __post_init__(self) -> None:
        choices = " or ".join(map(repr, self.criteria))
        self.require("criterion", choices, lambda name: name in self.criteria)
        self.require_limit("max_leaf_nodes", 2)
        super().__post_init__()
        self.require_rows("min_samples_split", 2)
        self.require(
            "min_weight_fraction_leaf", "from 0 to 0.5", lambda x: is_amount(x) and x <= 0.5
        )
        for name in ("min_impurity_decrease", "ccp_alpha"):
            self.require(name, "a number from 0 up", is_amount)

    @property
    def impurity(self) -> str:
        return "entropy" if self.criterion == "log_loss" else self.criterion

    def free_trees(self, table: Table, sizes: Sequence[int]) -> list[Tree]:
        """Growing best first makes each smaller tree on the way to a larger one."""
        if not sizes:
            return [self.grown(table)]
        limits = [self.max_leaf_nodes, *sizes]
        largest = self.max_leaf_nodes and max([self.max_leaf_nodes, *sizes])
        grown = replace(self, max_leaf_nodes=largest, ccp_alpha=0.0).grown(table)
        return [replace(self, max_leaf_nodes=limit).cut_back(grown) for limit in limits]

    def _for_part(self, table: Table, part: Table) -> Self:
        factors = self.class_factors(table.target, table.class_totals())
        times = float(table.class_totals() @ factors / (part.class_totals() @ factors))
        return replace(
            super()._for_part(table, part),
            min_samples_split=max(as_rows(self.min_samples_split, len(table)), 2),
            min_weight_fraction_leaf=min(self.min_weight_fraction_leaf * times, 0.5),
            min_impurity_decrease=self.min_impurity_decrease * times,
            ccp_alpha=self.ccp_alpha * times,
        )

    def settings(self, n_rows: int, units: Units) -> SearchSettings:
        min_rows = as_rows(self.min_samples_leaf, n_rows)
        min_split_rows = max(as_rows(self.min_samples_split, n_rows), 2 * min_rows)
        return self._scoring(n_rows, units)._replace(
            min_rows=min_rows,
            min_weight=float(self.min_weight_fraction_leaf * units.total),
            min_split_rows=min_split_rows,
        )

    def _scoring(self, n_rows: int, units: Units) -> SearchSettings:
        raise NotImplementedError

    def deepest(self) -> int | None:
        limits = (self.max_depth, self.max_leaf_nodes and self.max_leaf_nodes - 1)
        return min((limit for limit in limits if limit), default=None)

    def chooser(self, settings: SearchSettings, units: Units) -> Chooser:
        least = self.min_impurity_decrease * units.total

        def choose(level: Level) -> np.ndarray:
            return first_best(level.candidates["gain"], level.ties, least / level.worth)

        return _within_leaf_limit(choose, self.max_leaf_nodes) if self.max_leaf_nodes else choose

    def cut_back(self, tree: Tree) -> Tree:
        if self.max_leaf_nodes:
            gains = impurity_decrease(tree, self.impurity) / tree.outcomes.fitted_weights[0].sum()
            tree = tree.pruned(_best_first(tree.layout, gains, self.max_leaf_nodes))
        if self.ccp_alpha:
            tree = tree.pruned(worth_keeping(tree.layout, self.node_costs(tree), self.ccp_alpha))
        return tree

    def node_costs(self, tree: Tree) -> np.ndarray:
        """Each node's impurity times its share of the weight, which pruning trades for size."""
        return tree.outcomes.impurities(self.impurity) / tree.outcomes.fitted_weights[0].sum()


@dataclass(frozen=True, kw_only=True)
class Cart(_Cart, Classifying):
    criteria = ("gini", "entropy", "log_loss")

    criterion: str = "gini"
    class_weight: Any = None

    def class_factors(self, target: Target, totals: np.ndarray) -> np.ndarray:
        return target.factors(self.class_weight, totals)

    def counted(self, layout: Layout, table: Table) -> Tree:
        factors = self.class_factors(table.target, table.class_totals())
        sums = exact_sums(layout, table.weighted_by_class(factors))
        tree = self.tree(table.columns, table.target, layout, sums)
        return with_class_weights_apart(tree, factors, table.weights is not None)

    def _scoring(self, n_rows: int, units: Units) -> SearchSettings:
        return self.class_settings(units)


@dataclass(frozen=True, kw_only=True)
class CartRegression(_Cart):
    criteria = ("squared_error", "poisson")

    criterion: str = "squared_error"

    @property
    def target_kind(self) -> Target:
        return NumericTarget(is_count=self.criterion == "poisson")

    def _scoring(self, n_rows: int, units: Units) -> SearchSettings:
        return numeric_settings(POISSON if self.criterion == "poisson" else GINI, n_rows, units)


def _within_leaf_limit(choose: Chooser, max_leaves: int) -> Chooser:
    """Leave alone the nodes that growing best first would never come to.

    It comes to a node only after the weakest test on the way there, so that gain is its rank.
    """
    ranks = {0: np.inf}
    leaders = np.empty(0)

    def choose_some(level: Level) -> np.ndarray:
        nonlocal leaders
        chosen = choose(level)
        above = [ranks[parent] for parent in level.parents.tolist()]
        rank = np.minimum(level.candidates["gain"].max(axis=0) * level.worth, above)
        ranks.update(zip(level.ids.tolist(), rank.tolist(), strict=True))
        leaders = np.sort(np.concatenate([leaders, rank[chosen != NONE]]))[1 - max_leaves :]
        least = leaders.min(initial=np.inf) * (1 - 1e-6) - level.ties * level.worth
        return np.where(rank >= least, chosen, NONE)

    return choose_some


def _best_first(layout: Layout, gains: np.ndarray, max_leaves: int) -> np.ndarray:
    """The splits made by always taking the greatest gain next; of equals, the earliest node."""
    fractions, powers = np.frexp(gains)  # Fewer bits let ties survive rounding errors.
    rounded = np.ldexp(fractions.astype(np.float32).astype(float), powers).tolist()
    splits, waiting = np.zeros(len(layout), bool), [] if layout.is_leaf[0] else [(0.0, 0)]
    for _ in range(min(max_leaves - 1, len(layout) // 2)):
        _, node = heapq.heappop(waiting)
        splits[node] = True
        for child in layout.children(node):
            if not layout.is_leaf[child]:
                heapq.heappush(waiting, (-rounded[child], child))
    return splits
