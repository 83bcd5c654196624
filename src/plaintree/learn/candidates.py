"""The tests that could be made at a node, with their gains and the groups that they would make."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from plaintree.errors import InputError, listed
from plaintree.learn.counting import NodeSums
from plaintree.learn.grower import Grower
from plaintree.learn.learner import Learner
from plaintree.learn.levels import with_level_sets
from plaintree.learn.records import FLAG_BITS
from plaintree.learn.tallies import GINI
from plaintree.learn.thresholds import readable_placer
from plaintree.learn.units import numeric_settings, units_of
from plaintree.schema import Value
from plaintree.table.encode import encode_values
from plaintree.table.impurity import total_impurity
from plaintree.table.training import Table
from plaintree.tree.conditions import branch_conditions, condition_text
from plaintree.tree.layout import BLEND, Layout, NodeTest
from plaintree.tree.model import Tree
from plaintree.tree.routing import Reach


@dataclass(frozen=True)
class Group:
    """The rows that would take one branch."""

    condition: str
    rows: float
    counts: tuple[float, ...]  # Of each class.
    rate: float | None  # Of the class of interest, by weight.
    mean: float | None  # Of a numeric target.


@dataclass(frozen=True)
class Candidate:
    column: str | int
    # The fall in the learner's impurity per row: bits, or Gini's. For a number, the share of the
    # node's variance that is explained.
    gain: float
    gain_ratio: float  # That, divided by the entropy of the branches' sizes.
    threshold: float | None  # As `Node.threshold`.
    categories: tuple[Value, ...]  # Those of the first branch.
    groups: tuple[Group, ...]
    stump: Layout = field(repr=False, compare=False)

    @property
    def test(self) -> str:
        return self.groups[0].condition


class NodeRows:
    """The rows at one node of a tree on `whole`. `shares` has the parts of any blended ones."""

    def __init__(
        self, learner: Learner, whole: Table, rows: np.ndarray, shares: np.ndarray | None = None
    ) -> None:
        self._learner, self._whole, self._shares = learner, whole, shares
        table = whole if len(rows) == len(whole) else whole.take(rows)
        if shares is not None:
            table = replace(table, weights=table.row_weights() * shares)
        self.table, self._is_numeric = table, table.target.task == "regression"
        self._factors = np.ones(1)
        if not self._is_numeric:
            self._factors = learner.class_factors(whole.target, whole.class_totals())

    def candidates(self, columns: list[int] | None = None) -> list[Candidate]:
        """Each column's best test, best first. A column that cannot divide the rows has none."""
        table = self.table if columns is None else self.table.only(columns)
        table = table.weighted_by_class(self._factors)
        units = units_of(table)
        if self._is_numeric:
            settings = numeric_settings(GINI, len(table), units)
        else:
            settings = self._learner.class_settings(units)
        with self._learner.workers(table.matrix.size) as workers:
            grower = Grower(table, units, settings._replace(every_column=True), workers)
            grower.open_nodes()
            found = grower.search(np.zeros(1, np.intp)).candidates[:, 0]
        tests = [
            self._found_test(grower, at, found[at], columns[at] if columns else at)
            for at in np.flatnonzero(found["gain"] > -np.inf).tolist()
        ]
        return sorted(map(self.measured, tests), key=lambda one: -round(one.gain, 12))

    def chosen(
        self, column: int, threshold: Any = None, categories: Any = None
    ) -> Candidate | None:
        """A test that a person asks for; None if it would leave a side empty."""
        if threshold is None and categories is None:
            return next(iter(self.candidates([column])), None)
        test = self._asked_test(column, threshold, categories)
        values = self.table.matrix[:, column]
        if np.count_nonzero(np.bincount(_branches(test, values[~np.isnan(values)]))) < 2:
            return None
        sides = (0, 1) if np.isnan(values).any() else (0,)
        return max((self.measured(test._replace(missing=at)) for at in sides), key=lambda c: c.gain)

    def measured(self, test: NodeTest, as_it_is: bool = False) -> Candidate:
        """Unless the test is to stay as it is, values that no row has take its larger branch."""
        column, values = self.table.columns[test.column], self.table.matrix[:, test.column]
        counts, weights, amounts = self._sums(_branches(test, values), test.n_children + 1)
        fitted, sizes = weights * self._factors, weights.sum(axis=1)
        if not (as_it_is or self._learner.many_way):
            larger = int(fitted[1].sum() > fitted[0].sum())
            test = test._replace(unseen=larger * bool(len(test.codes)))
            test = test if np.isnan(values.min()) else test._replace(missing=larger)
        stump = Layout.of([test, *[NodeTest()] * test.n_children])
        worded = with_level_sets(
            stump, NodeSums(*[np.r_[fitted[:1], fitted[:-1]]] * 2), self.table.columns, False
        )[0]
        conditions = branch_conditions(worded, self.table.columns, 0)
        positive = self._positive
        groups = tuple(
            Group(
                condition_text(conditions[at], "plain"),
                counts[at].sum().item(),
                () if self._is_numeric else tuple(counts[at].tolist()),
                None if positive is None else (weights[at, positive] / sizes[at]).item(),
                (self.table.labels[0] + amounts[at] / sizes[at]).item()
                if self._is_numeric
                else None,
            )
            for at in np.flatnonzero(sizes[:-1]).tolist()
        )
        gain = self._gain(fitted, amounts)
        split_bits = total_impurity(fitted.sum(axis=1), "entropy") / fitted.sum()
        has_cut = math.isfinite(test.threshold) and not column.ordered
        return Candidate(
            column.name,
            gain,
            float(gain / split_bits) if split_bits else 0.0,
            test.threshold if has_cut else None,
            tuple(column.categories[code] for code in sorted(conditions[0].arriving or ())),
            groups,
            stump,
        )

    def _sums(self, branches: np.ndarray, size: int) -> tuple[np.ndarray, ...]:
        """Per branch: rows and weight by class; and the sum of a target, less the first row's."""
        table = self.table
        width = 1 if self._is_numeric else table.target.width
        places = branches if self._is_numeric else branches * width + table.labels
        counts = np.bincount(places, self._shares, size * width).reshape(size, width)
        amounts = np.bincount(branches, self._amounts, size) if self._is_numeric else np.zeros(size)
        if table.weights is None:
            return counts, counts, amounts
        return (
            counts,
            np.bincount(places, table.weights, size * width).reshape(size, width),
            amounts,
        )

    @cached_property
    def _positive(self) -> int | None:
        return self._learner.shown_class(self._whole)

    @cached_property
    def _amounts(self) -> np.ndarray:
        return (self.table.labels - self.table.labels[0]) * self.table.row_weights()

    @cached_property
    def impurity(self) -> float:
        """Per row: entropy, Gini's, or the variance."""
        table = self.table
        if self._is_numeric:
            return float(np.cov(table.labels - table.labels[0], aweights=table.weights, ddof=0))
        totals = table.class_totals() * self._factors
        return float(total_impurity(totals, self._learner.impurity) / totals.sum())

    def _gain(self, weights: np.ndarray, amounts: np.ndarray) -> float:
        """The last line of the sums is of the blanks that C4.5 blends, which gain nothing."""
        if self._is_numeric:
            sizes = np.maximum(weights[:, 0], 1e-300)
            between = sizes @ (amounts / sizes - amounts.sum() / sizes.sum()) ** 2 / sizes.sum()
            return float(between / self.impurity) if self.impurity else 0.0
        known, name = weights[:-1], self._learner.impurity
        fall = total_impurity(known.sum(axis=0), name) - total_impurity(known, name).sum()
        return max(float(fall / weights.sum()), 0.0)

    def _found_test(self, grower: Grower, at: int, found: np.void, column: int) -> NodeTest:
        values, blends = self.table.matrix[:, column], grower.settings.blend
        if not grower.is_category[at]:
            cut = found["cut"]
            sides = values[grower.entries[at, cut - 1 : cut + 1] >> FLAG_BITS].astype(float)
            [threshold] = readable_placer(self._whole)(np.array([column]), sides[:1], sides[1:])
            return NodeTest(
                column, float(threshold), 2, BLEND if blends else 1 - found["missing_first"]
            )
        codes = np.flatnonzero(np.bincount(values[~np.isnan(values)].astype(np.intp)))
        if grower.settings.many_way:
            missing = BLEND if blends else len(codes)
            size = len(codes) + 2
            return NodeTest(column, np.nan, size, missing, size - 1, codes, range(len(codes)))
        marks = grower.sides[at, : found["n_choices"]] != grower.sides[at, 0]
        return NodeTest(column, np.nan, 2, int(marks[-1]), 0, codes, marks[: len(codes)])

    def _asked_test(self, at: int, threshold: Any, categories: Any) -> NodeTest:
        column = self.table.columns[at]
        if (categories is None) == column.is_unordered or not (
            threshold is None or categories is None
        ):
            wanted = "the categories of one side" if column.is_unordered else "a threshold"
            raise InputError(
                f"To split {column.title!r}, give {wanted}, or nothing for its best test."
            )
        if threshold is not None:
            [value] = encode_values(column, [threshold])
            if not (value >= 0 if column.ordered else math.isfinite(value)):
                choices = (
                    f"one of {listed(column.categories, 12)}"
                    if column.ordered
                    else f"a {column.kind}"
                )
                raise InputError(
                    f"A threshold on {column.title!r} is {choices}, not {threshold!r}."
                )
            return NodeTest(at, float(value), 2)
        is_many = isinstance(categories, Collection) and not isinstance(categories, str)
        named = list(categories) if is_many else [categories]
        first = encode_values(column, named)
        if unknown := [value for value, code in zip(named, first, strict=True) if not code >= 0]:
            raise InputError(
                f"{column.title!r} has no category {listed(unknown)}. It has "
                f"{listed(column.categories, 12)}."
            )
        values = self.table.matrix[:, at]
        codes = np.union1d(values[~np.isnan(values)], first).astype(np.intp)
        return NodeTest(at, np.nan, 2, 0, 0, codes, ~np.isin(codes, first))


def _branches(test: NodeTest, values: np.ndarray) -> np.ndarray:
    """Blanks that are blended get the number after the last branch."""
    blank = np.isnan(values)
    if len(test.codes):
        codes = np.where(blank, 0, values).astype(np.intp)
        routes = np.full(max(max(test.codes), codes.max(initial=0)) + 1, test.unseen)
        routes[list(test.codes)] = list(test.branches)
        branches = routes[codes]
    else:
        branches = (values > np.float64(test.threshold)).astype(np.intp)
    branches[blank] = test.n_children if test.missing == BLEND else test.missing
    return branches


def rows_at(tree: Tree, node: int, reach: Reach) -> tuple[np.ndarray, np.ndarray | None]:
    """Those of the rows that end beneath a node; and if the tree blends, each one's share."""
    inside = tree.layout.beneath(node)[reach.nodes]
    if not tree.blends:
        return reach.rows[inside], None
    shares = np.bincount(reach.rows[inside], reach.shares[inside])
    return np.flatnonzero(shares), shares[shares > 0]
