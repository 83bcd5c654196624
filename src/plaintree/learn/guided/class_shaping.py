"""How the default classifier grows its first drafts, and tells real tests from chance."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from plaintree.learn.counting import node_sums
from plaintree.learn.guided.goal import Goal
from plaintree.learn.guided.naming import candidate_bits
from plaintree.learn.guided.refit import Losses
from plaintree.learn.guided.rollouts import Scores
from plaintree.learn.guided.shaping import Draft, Guide, Limits, Shaper
from plaintree.learn.level_grower import Level, LevelGrower
from plaintree.learn.records import SearchSettings
from plaintree.learn.tallies import ENTROPY, GINI
from plaintree.learn.thresholds import on_lower_value
from plaintree.learn.units import rounding_tie, to_units
from plaintree.table.impurity import total_impurity
from plaintree.table.training import Table
from plaintree.threads import Workers
from plaintree.tree.layout import Layout

_SHALLOW = 8  # The depth of the drafts that only a tree of limited size starts from.
_GINI_PER_BIT = 0.35  # Their ratio for a weak test: ln(2) / 2.


class ClassShaper(Shaper):
    goal: Goal
    size_prices = (0.005, 0.023)

    def __init__(self, guide: Guide, goal: Goal, limits: Limits, workers: Workers) -> None:
        super().__init__(guide, limits, workers)
        self.goal, self.table = goal, guide.rows.weighted_by_class(goal.emphasis)
        self._real = guide.real.weighted_by_class(goal.emphasis)
        self._drafts: dict[tuple[Any, ...], Draft] = {}

    def _starts(self) -> Iterator[Draft]:
        """The first is grown by gain ratio. That peels off small groups, which a tree of few leaves
        may not afford, so the others are grown by plain gain.
        """
        depth = min(self.limits.max_depth or _SHALLOW, _SHALLOW)
        yield self._draft(ENTROPY, self.limits.max_depth, True)
        if self.is_shallow or not self.goal.mistakes_count:
            yield self._draft(ENTROPY, depth, False)
        yield self._draft(GINI, depth, False)

    def _draft(self, *how: Any) -> Draft:
        if how not in self._drafts:
            self._drafts[how] = self._grow(*how)
        return self._drafts[how]

    def _sums(self, layout: Layout, table: Table) -> np.ndarray:
        return node_sums(layout, table, table.weights, workers=self.workers)[0].astype(float)

    def _weights(self, sums: np.ndarray) -> np.ndarray:
        return (sums / self.goal.emphasis).sum(axis=1)

    def _as_grown(self, grower: LevelGrower) -> Draft:
        layout = grower.layout(on_lower_value)
        return Draft(layout, grower.totals[: len(layout)] / grower.per_weight)

    def _grow(self, criterion: int, max_depth: int | None, by_ratio: bool) -> Draft:
        table, goal = self.table, self.goal
        units = to_units(table.weights, len(table))
        row, lightest = units.per_weight, goal.emphasis[table.class_totals() > 0].min()
        settings = SearchSettings(
            criterion,
            every_column=True,
            class_order=True,
            tie=rounding_tie(criterion, units),
            min_weight=float(self.limits.least_weight * lightest * row),
            slack=goal.least_mistakes * row,
        )

        def score(grower: LevelGrower, level: Level) -> Scores:
            """Gains, net of naming the test. Entropy's are turned into gain ratios."""
            found = level.candidates
            split_bits = found["split_info"] / level.weights
            bits = candidate_bits(found, grower.is_category, level.weights / row)
            # By chance, each class leans a little to one side of an even split.
            n_classes = np.count_nonzero(grower.totals[level.ids], axis=1)
            bits += np.where(found["gain"] > 0, split_bits, 0) * (n_classes - 2).clip(0)
            bits *= self.guide.real_share * row * (_GINI_PER_BIT if criterion == GINI else 1)
            gains = found["gain"] - bits
            are_sure = (gains > bits).any(axis=0)
            return Scores(_gain_ratios(gains, split_bits) if by_ratio else gains, are_sure)

        return self._grown(self._new_grower(units, settings), score, max_depth)

    def _impurities(self, draft: Draft) -> tuple[np.ndarray, np.ndarray]:
        """In bits. With more than two classes, luck also chooses which go down each branch."""
        layout, rows = draft.layout, draft.sums / self.goal.emphasis
        weights = np.maximum(rows.sum(axis=1), 1e-300)
        # The effective number of classes, in which rare ones count for little.
        n_classes = 1 / np.maximum(((rows / weights[:, None]) ** 2).sum(axis=1), 1e-9)
        in_a_branch = n_classes.copy()
        np.minimum.at(in_a_branch, layout.parent, n_classes)
        more = np.minimum(n_classes - 2, in_a_branch * np.log2(n_classes)).clip(0)
        # A table of a dozen rows holds too few bits to name any test, yet should get a tree.
        most = self.goal.total / 8 / self._doubt + np.maximum(layout.n_routes - 8, 0)
        return total_impurity(rows, "entropy"), np.minimum(
            self._chance_bits(layout, weights, more), most
        )

    def _expected_errors(self, draft: Draft) -> np.ndarray:
        """A leaf's own mistakes, plus a charge for lucky tests that grows with its error rate."""
        errors = self.goal.errors(draft.sums)
        return errors + self._owed(draft) * _GINI_PER_BIT * (errors + 0.5) / (
            draft.sums.sum(axis=1) + 1
        )

    def _row_losses(self, sums: np.ndarray) -> Losses:
        losses = np.ascontiguousarray(self.goal.row_losses(sums))
        return Losses(losses, sums[:, -1] / np.maximum(sums.sum(axis=1), 1e-300), np.ptp(losses))


def _gain_ratios(gains: np.ndarray, split_bits: np.ndarray) -> np.ndarray:
    """[column, node], among the columns of at least average gain, as in C4.5.

    Where no test gains, the least bad is still the best: it may open the way to one that does.
    """
    paying = np.maximum(gains, 0)
    average = paying.sum(axis=0) / np.maximum(np.count_nonzero(paying, axis=0), 1)
    is_rated = (paying > 0) & (paying >= average * (1 - 1e-9))
    return np.where(is_rated, paying / np.maximum(split_bits, 1e-12), np.minimum(gains, 0))
