"""Finding a tree's tests and size: grow, then prune and refit in turn."""

from typing import NamedTuple

import numpy as np

from plaintree.learn.counting import class_sums
from plaintree.learn.grower import Grower, Level, first_best, rounding_tie, to_units
from plaintree.learn.guided.goal import Goal
from plaintree.learn.guided.refit import refit
from plaintree.learn.pruning import Subtrees, worth_keeping
from plaintree.learn.records import Rules
from plaintree.learn.thresholds import on_lower_value
from plaintree.table.training import Table
from plaintree.threads import Crew
from plaintree.tree.importance import total_impurity
from plaintree.tree.layout import Layout
from plaintree.tree.routing import Router

_SIZE_PRICE = 0.004  # By how much the root of the loss per row must fall, for e times the leaves.
_UNGUIDED_DOUBT = 1.4  # With no forest to vouch for them, tests must beat chance by this factor.
_SURPLUS = (2, 1)  # Each refit starts from a tree this many times the size that seems best.


class Draft(NamedTuple):
    layout: Layout
    sums: np.ndarray  # [node, class]

    def pruned(self, splits: np.ndarray) -> "Draft":
        layout, kept = self.layout.pruned(splits)
        return Draft(layout, self.sums[kept])


def naming_bits(is_category: np.ndarray, n_choices: np.ndarray) -> np.ndarray:
    """The bits that name a test: one per category beyond two, or those of one cut among many."""
    return np.where(is_category, np.maximum(n_choices - 2, 0), np.log2(np.maximum(n_choices, 1)))


class Shaper:
    def __init__(
        self, table: Table, goal: Goal, max_depth: int | None, least_weight: float, crew: Crew
    ) -> None:
        self.table, self.goal, self.crew = table.weighted_by_class(goal.emphasis), goal, crew
        least_weight *= float(goal.emphasis[table.class_totals() > 0].min())
        self.grown = self._grow(max_depth, least_weight)

    def layout(self, max_leaves: int | None) -> Layout:
        """The best tree within the limit; with none, of the size that is worth its reading."""
        draft, table = self.grown, self.table
        for surplus in _SURPLUS:
            draft, price = self._sized(draft, max_leaves, surplus)
            if len(draft.layout) == 1:
                break
            losses = self.goal.row_losses(draft.sums)
            layout = refit(draft.layout, table, losses, price / surplus, self.crew)
            leaves, weights = Router(layout).stops(table.matrix), table.row_weights()
            draft = Draft(
                layout, class_sums(layout, leaves, table.labels, len(table.classes), weights)
            )
        return self._sized(draft, max_leaves, 1)[0].layout

    def _grow(self, max_depth: int | None, least_weight: float) -> Draft:
        units = to_units(self.table.weights, len(self.table))
        row, tie = units.per_weight, rounding_tie(False, units)
        slack = self.goal.least_mistakes * row
        rules = Rules(every_column=True, tie=tie, min_weight=least_weight * row, slack=slack)
        grower = Grower(self.table, units, rules, self.crew)
        is_category = grower.is_category[:, None]

        def choose(level: Level) -> np.ndarray:
            """By gain ratio among the columns of at least average gain, net of naming the test.

            Where no test repays its naming, the best is still taken: it may open the way to one.
            """
            found = level.candidates
            most = np.where(is_category, np.inf, level.weights / row)  # Cuts between real rows.
            bits = naming_bits(is_category, np.minimum(found["n_choices"], most))
            gains = found["gain"] - bits * self.goal.real_share * row
            paying = np.maximum(gains, 0)
            average = paying.sum(axis=0) / np.maximum(np.count_nonzero(paying, axis=0), 1)
            paying[paying < average * (1 - 1e-9)] = 0
            ratios = paying / np.maximum(found["split_info"], 1e-9)
            by_ratio = first_best(ratios, 1e-9 * ratios.max(axis=0))
            return np.where(average > 0, by_ratio, first_best(gains, tie * level.weights))

        grower.grow(choose, max_depth)
        layout = grower.layout(on_lower_value)
        return Draft(layout, grower.totals[: len(layout)] / row)

    def _beyond_chance(self, draft: Draft, surplus: int) -> Draft:
        """Keep the subtrees that save more bits than it takes to name their tests.

        Chance lives in the real rows' labels, and what it saves goes by the square of their share.
        """
        layout, rows = draft.layout, draft.sums / self.goal.emphasis
        by_category = layout.n_routes > 0
        bits = naming_bits(by_category, np.where(by_category, layout.n_routes, rows.sum(axis=1)))
        shares = rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-300)
        n_classes = 1 / np.maximum((shares**2).sum(axis=1), 1e-9)  # In effect.
        bits += np.log2(len(self.table.columns)) + np.maximum(n_classes - 2, 0)
        share = self.goal.real_share
        bits *= share**2 if share < 1 else _UNGUIDED_DOUBT
        prices = np.minimum(bits, self.goal.total / 8) / surplus  # Or a toy table could not split.
        return draft.pruned(worth_keeping(layout, total_impurity(rows, "entropy"), prices))

    def _sized(self, draft: Draft, max_leaves: int | None, surplus: int) -> tuple[Draft, float]:
        """The best subtree, or one `surplus` times its size; and what a leaf is worth in it."""
        goal, draft = self.goal, self._beyond_chance(draft, surplus)
        draft = draft.pruned(
            worth_keeping(draft.layout, goal.node_losses(draft.sums), goal.price / surplus)
        )
        most = surplus * (max_leaves or len(draft.layout))
        subtrees = Subtrees(draft.layout, goal.node_losses(draft.sums), most)
        sizes = np.arange(1, len(subtrees.costs) + 1)
        root_loss = np.sqrt((subtrees.costs + goal.price * sizes) / goal.total)
        size_price = 0.0 if max_leaves else _SIZE_PRICE
        best = int((root_loss + size_price * np.log(sizes))[:max_leaves].argmin())
        price = goal.price + 2 * size_price * root_loss[best] * goal.total / sizes[best]
        return draft.pruned(subtrees.splits(min(surplus * (best + 1), len(sizes)))), price
