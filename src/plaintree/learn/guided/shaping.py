"""Finding a tree's tests and size: grow, then prune and refit in turn.

Weights here count as rows do, so prices are in misclassified rows and naming costs in bits.
"""

import math
from typing import NamedTuple

import numpy as np

from plaintree.learn.counting import class_sums
from plaintree.learn.grower import Grower, Level, first_best, rounding_tie, to_units
from plaintree.learn.guided.refit import refit
from plaintree.learn.pruning import Subtrees, worth_keeping
from plaintree.learn.records import Rules
from plaintree.learn.thresholds import on_lower_value
from plaintree.table.training import Table
from plaintree.threads import Crew
from plaintree.tree.importance import total_impurity
from plaintree.tree.layout import Layout
from plaintree.tree.routing import Router

_LOSS_PER_BIT = 0.05  # Errors alone would not tell a rate of 1% from one of 30%.
_LEAF_PRICE = 0.7  # A leaf must save this many errors...
_LEAF_SHARE = 4e-5  # ...and on a very large table, this share of those made with no tree.
_SIZE_PRICE = 0.0075  # By how much the root of the loss must fall, for e times the leaves.
_SURPLUS = (2, 1)  # Each refit starts from a tree this many times the size that seems best.


class Draft(NamedTuple):
    layout: Layout
    sums: np.ndarray  # [node, class]


class Shaper:
    def __init__(
        self,
        table: Table,
        costs: np.ndarray,
        max_depth: int | None,
        least_weight: float,
        crew: Crew,
    ) -> None:
        """`costs` is per [actual, predicted]; a mistake costs 1 on average."""
        self.table, self.costs, self.crew = table, costs, crew
        totals = table.class_totals()
        self.total = totals.sum()
        self.price = max(_LEAF_PRICE, _LEAF_SHARE * (totals @ costs).min())
        self.price = min(self.price, self.total / 20)  # Or a toy table could never split.
        self.grown = self._grow(max_depth, least_weight)

    def layout(self, max_leaves: int | None) -> Layout:
        """The best tree within the limit; with none, of the size that is worth its reading."""
        draft = self.grown
        for surplus in _SURPLUS:
            draft, price = self._pruned(draft, max_leaves, surplus)
            if len(draft.layout) == 1:
                break
            layout = refit(
                draft.layout, self.table, self._losses(draft), price / surplus, self.crew
            )
            leaves = Router(layout).stops(self.table.matrix)
            labels, weights = self.table.labels, self.table.row_weights()
            draft = Draft(layout, class_sums(layout, leaves, labels, len(self.costs), weights))
        return self._pruned(draft, max_leaves, 1)[0].layout

    def node_losses(self, sums: np.ndarray) -> np.ndarray:
        errors = np.einsum("na,ap->np", sums, self.costs) if self._has_costs else None
        errors = sums.sum(axis=1) - sums.max(axis=1) if errors is None else errors.min(axis=1)
        return errors + _LOSS_PER_BIT * total_impurity(sums, "entropy")

    @property
    def _has_costs(self) -> bool:
        return not np.array_equal(self.costs, 1 - np.eye(len(self.costs)))

    def _losses(self, draft: Draft) -> np.ndarray:
        """[node, class]: the loss of a row that ends there."""
        sums = draft.sums + draft.sums[0] / (2 * self.total)
        shares = sums / sums.sum(axis=1, keepdims=True)
        predicted = (draft.sums @ self.costs).argmin(axis=1)
        return self.costs.T[predicted] - _LOSS_PER_BIT * np.log2(shares + 1e-9)

    def _grow(self, max_depth: int | None, least_weight: float) -> Draft:
        units = to_units(self.table.weights, len(self.table))
        row, tie = units.per_weight, rounding_tie(False, units)
        rules = Rules(
            every_column=True, tie=tie, min_weight=least_weight * row, slack=self.price * row
        )
        grower = Grower(self.table, units, rules, self.crew)

        def choose(level: Level) -> np.ndarray:
            """By gain ratio among the columns of at least average gain, net of naming the test.

            Where no test repays its naming, the best is still taken: it may open the way to one.
            """
            found = level.candidates
            n_cuts = np.clip(found["n_choices"], 1, np.maximum(level.weights / row, 1))
            bits = np.where(grower.is_category[:, None], found["n_choices"] - 2, np.log2(n_cuts))
            gains = found["gain"] - bits * row
            paying = np.maximum(gains, 0)
            average = paying.sum(axis=0) / np.maximum(np.count_nonzero(paying, axis=0), 1)
            ratios = (
                paying * (paying >= average * (1 - 1e-9)) / np.maximum(found["split_info"], 1e-9)
            )
            by_ratio = first_best(ratios, 1e-9 * ratios.max(axis=0))
            return np.where(average > 0, by_ratio, first_best(gains, tie * level.weights))

        grower.grow(choose, max_depth)
        layout = grower.layout(on_lower_value)
        return Draft(layout, grower.totals[: len(layout)] / row)

    def _pruned(self, draft: Draft, max_leaves: int | None, surplus: int) -> tuple[Draft, float]:
        """The best subtree, or one `surplus` times its size; and what a leaf is worth in it."""
        losses = self.node_losses(draft.sums)
        layout, kept = draft.layout.pruned(
            worth_keeping(draft.layout, losses, self.price / surplus)
        )
        subtrees = Subtrees(layout, losses[kept], surplus * (max_leaves or len(layout)))
        sizes = np.arange(1, len(subtrees.costs) + 1)
        root_loss = np.sqrt((subtrees.costs + self.price * sizes) / self.total)
        size_price = 0.0 if max_leaves else _SIZE_PRICE
        best = int((root_loss + size_price * np.log(sizes))[:max_leaves].argmin())
        price = self.price + 2 * size_price * root_loss[best] * self.total / sizes[best]
        layout, chosen = layout.pruned(
            subtrees.splits(min(math.ceil(surplus * sizes[best]), len(sizes)))
        )
        return Draft(layout, draft.sums[kept[chosen]]), price
