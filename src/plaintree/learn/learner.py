"""What the learners have in common, and checks of their parameters."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, ClassVar, Literal

import numpy as np

from plaintree.errors import InputError
from plaintree.learn.counting import NodeSums
from plaintree.learn.levels import with_level_sets
from plaintree.learn.records import SearchSettings
from plaintree.learn.tallies import CRITERION_NAMES
from plaintree.learn.units import Units, rounding_tie
from plaintree.schema import Column
from plaintree.table.declared import Categorical, Declared, Ordered
from plaintree.table.numeric_target import LARGEST_TARGET
from plaintree.table.target import Target
from plaintree.table.training import Table
from plaintree.threads import Workers, thread_count
from plaintree.tree.layout import Layout
from plaintree.tree.means import Means
from plaintree.tree.model import Algorithm, Tree
from plaintree.tree.outcomes import Outcomes, rarer_of_two


@dataclass(frozen=True, kw_only=True)
class Learner:
    """An algorithm with its parameters. It needs no scikit-learn; the estimators wrap it."""

    algorithm: ClassVar[Algorithm]
    many_way: ClassVar[bool] = False
    all_categorical: ClassVar[bool] = False  # It takes numbers as categories too.
    has_sizes: ClassVar[bool] = False  # It takes `max_leaf_nodes`, and so has a size table.
    # It handicaps a column that offers many tests, since one will look good by luck.
    doubts_many_values: ClassVar[bool] = False
    # What it does with more rows than fit in memory, and how many copies it keeps of those that do.
    beyond_memory: ClassVar[Literal["grow", "sample", "refuse"]] = "refuse"
    copies: ClassVar[int] = 2

    categorical: Categorical = None
    ordered: Ordered = None
    n_jobs: int | None = None

    def fit(self, table: Table) -> Tree:
        raise NotImplementedError

    def fit_sizes(self, table: Table, sizes: Sequence[int]) -> list[Tree]:
        """For an estimate: its own tree, then one for each `max_leaf_nodes`."""
        return [self.fit(table)]

    @property
    def least_leaves(self) -> int:
        return 1

    @property
    def target_kind(self) -> Target:
        """A blank target of the kind that it learns."""
        return Target()

    def declared(self, keep: Collection[str] | None = ()) -> Declared:
        self.require(
            "ordered",
            "two or more levels for each column, such as {'size': ['low', 'mid', 'high']}",
            lambda given: (
                given is None
                or (isinstance(given, Mapping) and all(map(_are_levels, given.values())))
            ),
        )
        return Declared(self.categorical, self.ordered, keep, self.all_categorical)

    def review(self, columns: Sequence[Column], n_rows: int) -> None:
        """Warn of columns that do not suit it."""

    @property
    def impurity(self) -> str:
        """The criterion by which its columns' importance is measured."""
        return "entropy"

    def positive_in(self, target: Target) -> int | None:
        """The position of the class of interest, if one was named."""
        return None

    def shown_class(self, table: Table) -> int | None:
        """The position of the class of interest, as a tree on this table will have it."""
        named = self.positive_in(table.target)
        if named is not None or len(table.target.classes) != 2:
            return named
        return rarer_of_two(table.class_totals())

    def with_directions(
        self, columns: tuple[Column, ...], given: Sequence[str | int], target: Target
    ) -> tuple[Column, ...]:
        """With its monotonic constraints. `given` has every column's name, even those left out."""
        return columns

    def class_settings(self, units: Units) -> SearchSettings:
        """How it scores a test on classes, with no limit on the branches' sizes."""
        criterion = CRITERION_NAMES.index(self.impurity)
        return SearchSettings(criterion, self.many_way, tie=rounding_tie(criterion, units))

    def class_factors(self, target: Target, totals: np.ndarray) -> np.ndarray:
        return np.ones(len(totals))

    def outcomes(
        self, target: Target, layout: Layout, sums: NodeSums, row_weight: float
    ) -> Outcomes:
        """`row_weight` is the weight that one row stands for."""
        return Outcomes.observed(target.classes, layout, *sums)

    def tree(
        self,
        columns: tuple[Column, ...],
        target: Target,
        layout: Layout,
        sums: NodeSums | Means,
        row_weight: float = 1.0,
    ) -> Tree:
        if isinstance(sums, Means):
            # The squares of such small values would round to 0.
            if 0 < max(-sums.low[0], sums.high[0]) < 1 / LARGEST_TARGET:
                raise InputError("The whole target is within 1e-100 of zero. Use a smaller unit.")
            layout, _ = with_level_sets(layout, NodeSums(sums.counts, sums.weights), columns, False)
            return Tree(self.algorithm, columns, layout, sums, target.name)
        layout, sums = with_level_sets(layout, sums, columns, self.many_way)
        outcomes = self.outcomes(target, layout, sums, row_weight)
        if (positive := self.positive_in(target)) is not None:
            outcomes = replace(outcomes, named_positive=positive)
        return Tree(self.algorithm, columns, layout, outcomes, target.name, self.many_way)

    def workers(self, cells: int) -> Workers:
        return Workers(thread_count(self.n_jobs, cells))

    def require(self, name: str, expected: str, holds: Callable[[Any], bool]) -> None:
        if not holds(value := getattr(self, name)):
            raise InputError(f"{name} must be {expected}, not {value!r}.")

    def require_limit(self, name: str, least: int) -> None:
        expected = f"None or a whole number from {least} up"
        self.require(name, expected, lambda value: value is None or is_count(value, least))

    def require_rows(self, name: str, least: int) -> None:
        expected = f"a whole number from {least} up, or a share of the rows between 0 and 1"
        self.require(name, expected, lambda value: is_count(value, least) or is_share(value))


@dataclass(frozen=True, kw_only=True)
class Classifying(Learner):
    positive: Any = None

    def positive_in(self, target: Target) -> int | None:
        return None if self.positive is None else target.position(self.positive, "positive")


def is_count(value: Any, least: int) -> bool:
    return isinstance(value, int | Integral) and not isinstance(value, bool) and int(value) >= least


def is_amount(value: Any) -> bool:
    return isinstance(value, float | Real) and 0 <= float(value) < math.inf


def is_share(value: Any) -> bool:
    return is_amount(value) and not isinstance(value, Integral) and 0 < value <= 1


def as_rows(value: float, n_rows: float) -> int:
    """A number of rows, given as such or as a share of them all."""
    return (
        min(int(value), 2**40) if isinstance(value, int | Integral) else math.ceil(value * n_rows)
    )


def _are_levels(levels: Any) -> bool:
    return isinstance(levels, Collection) and not isinstance(levels, str | set) and len(levels) > 1
