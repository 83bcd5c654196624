"""Finding a tree's tests and size: grow, then prune and refit in turn."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import ClassVar, NamedTuple

import numpy as np

from plaintree.learn.bin_grower import new_grower
from plaintree.learn.coded_rows import CodedRows
from plaintree.learn.guided.leaf_prices import (
    Aim,
    best_size,
    is_near_forest,
    on_proven_columns,
    without_luck,
)
from plaintree.learn.guided.naming import layout_bits
from plaintree.learn.guided.refit import Losses, refit
from plaintree.learn.guided.rollouts import (
    Scorer,
    choice_while_hopeful,
    columns_to_try,
    greedy_choice,
    grow_with_rollouts,
)
from plaintree.learn.guided.settle import without_thin_tests
from plaintree.learn.level_grower import LevelGrower
from plaintree.learn.pruning import Subtrees, least_costs, worth_keeping
from plaintree.learn.records import SearchSettings
from plaintree.learn.thresholds import on_lower_value
from plaintree.learn.units import Units
from plaintree.table.training import Table
from plaintree.threads import Workers
from plaintree.tree.layout import Layout

_LARGE = 250_000  # With more rows, greedy tests are nearly right, and one refit is enough.
_MOST_REFITS = 3  # For a tree with a limit on its size.
_UNGUIDED_DOUBT = 1.4  # With no forest to vouch for them, tests must beat chance by this factor.


class Draft(NamedTuple):
    layout: Layout
    sums: np.ndarray  # [node, sum], as the goal reads them.

    def pruned(self, splits: np.ndarray) -> "Draft":
        layout, kept = self.layout.pruned(splits)
        return Draft(layout, self.sums[kept])


class Limits(NamedTuple):
    max_depth: int | None
    least_weight: float  # The least that a leaf's real rows may weigh.


class Guide(NamedTuple):
    """The rows that a tree is shaped on."""

    real: Table
    rows: Table  # The real ones, and any synthetic ones. They weigh as much in all.
    real_share: float = 1.0  # The real rows' part of the weight.
    forest_errors: float = 0.0  # The forest's total, on real rows that its trees had not seen.
    is_noisy: bool = False
    coded: CodedRows | None = None  # The bins of a large table, which gets no synthetic rows.


class Shaper(ABC):
    """What is the same for classes and numbers."""

    # For `best_size`: the least that is ever asked, and the most.
    size_prices: ClassVar[tuple[float, float]]
    goal: Aim

    def __init__(self, guide: Guide, limits: Limits, workers: Workers) -> None:
        self.guide, self.limits, self.workers = guide, limits, workers
        self.table, self._real = guide.rows, guide.real

    @abstractmethod
    def _starts(self) -> Iterator[Draft]:
        """Drafts from which to begin. A tree with no limit takes only the first."""

    @abstractmethod
    def _sums(self, layout: Layout, table: Table) -> np.ndarray: ...

    @abstractmethod
    def _weights(self, sums: np.ndarray) -> np.ndarray:
        """Per node, that of its rows, without any emphasis on a class."""

    @abstractmethod
    def _row_losses(self, sums: np.ndarray) -> Losses: ...

    @abstractmethod
    def _impurities(self, draft: Draft) -> tuple[np.ndarray, np.ndarray]:
        """Per node, its impurity, and what the best of all tests would save there on real noise."""

    @abstractmethod
    def _expected_errors(self, draft: Draft) -> np.ndarray:
        """Per node, the errors that it would make on new rows if it were a leaf."""

    def layouts(
        self, max_leaves: int | None, other_sizes: Sequence[int], quick: bool
    ) -> list[Layout]:
        """The best tree within the limit, or else of the size that is worth its reading; and then
        those of the other sizes. If `quick`, the others are only pruned from the trees at hand.
        """
        if max_leaves is None and not self.is_shallow:
            draft = self._freely_sized()
            own = self._pruned_by_real_rows(self._sized(draft, None)[0], True)
        else:
            draft = self._within(
                max_leaves or len(self.table)
            )  # A limit on depth keeps it readable.
            own = self._pruned_by_real_rows(draft, False)
        others = map(self._within, other_sizes)
        if quick:
            options = [
                self._subtrees(one, max(other_sizes)) for one in (*self._thinned_starts, draft)
            ]
            others = map(partial(self._best_among, options), other_sizes)
        return [own, *(self._pruned_by_real_rows(one, False) for one in others)]

    def _best_among(self, options: list[tuple[Draft, Subtrees]], max_leaves: int) -> Draft:
        return min((self._best_subtree(*one, max_leaves)[0] for one in options), key=self._loss)

    def _freely_sized(self) -> Draft:
        draft = next(self._starts())
        for surplus in (1,) if len(self.table) > _LARGE else (2, 1):
            draft, price = self._sized(draft, None, surplus)
            draft = self._refitted(draft, price / surplus)
        return draft

    def _within(self, max_leaves: int) -> Draft:
        draft = min(
            (self._sized(one, max_leaves)[0] for one in self._thinned_starts), key=self._loss
        )
        for _ in range(1 if len(self.table) > _LARGE else _MOST_REFITS):
            refitted = self._sized(self._refitted(draft, self.goal.price), max_leaves)[0]
            if self._loss(refitted) > self._loss(draft) * (1 - 1e-4):
                break
            draft = refitted
        return draft

    @cached_property
    def _thinned_starts(self) -> list[Draft]:
        return list(map(self._thinned, self._starts()))

    @cached_property
    def expected_errors(self) -> float:
        """The errors that the first draft would make on a new table of the same size."""
        draft = self._beyond_chance(next(self._starts()), 1)
        return float(least_costs(draft.layout, self._expected_errors(draft), 0.0)[0])

    @property
    def is_shallow(self) -> bool:
        return columns_to_try(self.limits.max_depth) > 1

    def _new_grower(self, units: Units, settings: SearchSettings) -> LevelGrower:
        return new_grower(self.table, units, settings, self.workers, self.guide.coded)

    def _grown(self, grower: LevelGrower, score: Scorer, max_depth: int | None) -> Draft:
        def losses_below(trial: LevelGrower) -> np.ndarray:
            draft = self._as_grown(trial)
            return least_costs(draft.layout, self._expected_losses(draft), self.goal.price)

        if max_depth and self.is_shallow:
            grow_with_rollouts(grower, score, losses_below, max_depth)
        elif self.guide.coded:
            grower.grow(choice_while_hopeful(score, grower), max_depth)
        else:
            grower.grow(partial(greedy_choice, score, grower), max_depth)
        return self._as_grown(grower)

    def _beyond_chance(self, draft: Draft, surplus: int) -> Draft:
        """Without the subtrees that luck could have given. A `surplus` makes it more lenient."""
        impurities, chance = self._impurities(draft)
        return draft.pruned(worth_keeping(draft.layout, impurities, chance * self._doubt / surplus))

    def _as_grown(self, grower: LevelGrower) -> Draft:
        return self._counted(grower.layout(on_lower_value))

    def _counted(self, layout: Layout) -> Draft:
        return Draft(layout, self._sums(layout, self.table))

    def _thinned(self, draft: Draft) -> Draft:
        least = self.limits.least_weight
        if not least or (self.guide.real_share == 1 and self._weights(draft.sums).min() >= least):
            return draft
        layout = without_thin_tests(
            draft.layout, self.guide.real, self.limits.least_weight, self.workers
        )[0]
        return draft if layout is draft.layout else self._counted(layout)

    def _chance_bits(
        self, layout: Layout, n_rows: np.ndarray, more: np.ndarray | int
    ) -> np.ndarray:
        """Per test, the bits that luck could save: those to name it and its column, and `more`."""
        return layout_bits(layout, n_rows) + np.log2(len(self.table.columns)) + more

    @property
    def _doubt(self) -> float:
        """How many times a chance gain a test must beat.

        Only real rows have noisy labels, and what noise gains grows with their share squared.
        """
        share = self.guide.real_share
        return share**2 if share < 1 else _UNGUIDED_DOUBT

    def _owed(self, draft: Draft) -> np.ndarray:
        """Per node, the errors that the tests above it will add on new rows.

        Whatever a test saved by luck on these rows, it costs on new ones. Each branch owes half.
        """
        layout, luck = draft.layout, 2 * self._doubt * self._impurities(draft)[1]
        owed = np.zeros(len(layout))
        for level in layout.levels[1:]:
            above = layout.parent[level]
            owed[level] = (owed[above] + luck[above]) / 2
        return owed

    def _expected_losses(self, draft: Draft) -> np.ndarray:
        """Per node, what it would add to the loss on new rows if it were a leaf."""
        return self.goal.node_losses(draft.sums)

    def _loss(self, draft: Draft) -> float:
        return float((self._expected_losses(draft)[draft.layout.is_leaf] + self.goal.price).sum())

    def _refitted(self, draft: Draft, price: float) -> Draft:
        if len(draft.layout) == 1:
            return draft
        layout = refit(
            draft.layout,
            self.table,
            self._row_losses(draft.sums),
            price,
            self.workers,
            self.guide.coded,
        )
        return self._thinned(self._counted(layout))

    def _sized(self, draft: Draft, max_leaves: int | None, surplus: int = 1) -> tuple[Draft, float]:
        """The best subtree, or one `surplus` times its size; and what a leaf is worth in it."""
        return self._best_subtree(*self._subtrees(draft, max_leaves, surplus), max_leaves, surplus)

    def _subtrees(
        self, draft: Draft, max_leaves: int | None, surplus: int = 1
    ) -> tuple[Draft, Subtrees]:
        """The draft without the tests that no size would keep, and its best subtree by size."""
        goal, draft = self.goal, self._beyond_chance(draft, surplus)
        draft = draft.pruned(
            worth_keeping(draft.layout, goal.node_losses(draft.sums), goal.price / surplus)
        )
        most = surplus * (max_leaves or len(draft.layout))
        return draft, Subtrees(draft.layout, self._expected_losses(draft), most)

    def _best_subtree(
        self, draft: Draft, subtrees: Subtrees, max_leaves: int | None, surplus: int = 1
    ) -> tuple[Draft, float]:
        goal, size_price = self.goal, 0.0 if max_leaves else self.size_prices[0]
        size, root_loss = best_size(subtrees.costs[:max_leaves], goal, size_price)
        price = goal.price + 2 * size_price * root_loss * goal.total / size
        return draft.pruned(subtrees.splits(min(surplus * size, len(subtrees.costs)))), price

    def _pruned_by_real_rows(self, draft: Draft, choose_size: bool) -> Layout:
        """A test that only the synthetic rows wanted would be a riddle to the reader."""
        guide, goal, layout = self.guide, self.goal, draft.layout
        if guide.real_share == 1:
            return layout
        real = Draft(layout, self._sums(layout, self._real))
        splits = worth_keeping(layout, goal.node_losses(real.sums), goal.price)
        draft, real = draft.pruned(splits), real.pruned(splits)
        if not choose_size:
            return real.layout
        if guide.is_noisy:
            splits = on_proven_columns(real.layout, *self._impurities(real))
            if is_near_forest(*real.pruned(splits), guide.forest_errors, goal):
                draft, real = draft.pruned(splits), real.pruned(splits)
        losses, bits = self._expected_losses(draft), self._impurities(real)
        return without_luck(*real, losses, bits, guide.forest_errors, goal, self.size_prices)
