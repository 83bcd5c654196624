"""Learners of binary trees that a person can steer, by directions and by forced first tests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from plaintree.errors import InputError, no_such_column
from plaintree.learn.candidates import NodeRows
from plaintree.learn.learner import Learner, as_rows
from plaintree.learn.moments import table_means
from plaintree.learn.monotone import made_monotone
from plaintree.learn.pruning import Subtrees
from plaintree.schema import Column, with_blanks
from plaintree.table.declared import column_positions
from plaintree.table.target import Target
from plaintree.table.training import Table
from plaintree.tree.layout import Layout, NodeTest, new_numbers
from plaintree.tree.model import Tree
from plaintree.tree.routing import Router


@dataclass(frozen=True, kw_only=True)
class Steered(Learner):
    has_sizes = True

    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_leaf: float = 1
    monotonic_cst: Any = None
    first: Any = None

    def __post_init__(self) -> None:
        self.require_limit("max_depth", 1)
        self.require_rows("min_samples_leaf", 1)
        self.require(
            "monotonic_cst",
            "1, 0 or -1 for each column, as a list or by name, such as {'income': -1}",
            lambda given: given is None or _are_directions(given),
        )
        self.require(
            "first",
            "a list of columns and (column, threshold) pairs, such as ['region', ('age', 25)]",
            lambda given: given is None or _are_tests(given),
        )
        for name, least in (
            ("max_depth", len(self._forced)),
            ("max_leaf_nodes", self.least_leaves),
        ):
            if (limit := getattr(self, name)) and limit < least:
                raise InputError(
                    f"{name} must be at least {least} to hold the first tests, not {limit}."
                )

    def free_trees(self, table: Table, sizes: Sequence[int]) -> list[Tree]:
        """As `fit_sizes`, with no forced tests, and before the answers are made monotone."""
        raise NotImplementedError

    def counted(self, layout: Layout, table: Table) -> Tree:
        """The tree that has these tests, with all its figures from these rows.

        This serves a numeric target. Classifiers weigh their classes in their own ways.
        """
        return self.tree(table.columns, table.target, layout, table_means(layout, table))

    def fit(self, table: Table) -> Tree:
        return self.fit_sizes(table, [])[0]

    def fit_sizes(self, table: Table, sizes: Sequence[int]) -> list[Tree]:
        grow = self._trees_below_first_tests if self._forced else self.free_trees
        return list(map(made_monotone, grow(table, sizes)))

    def positive_in(self, target: Target) -> int | None:
        named = super().positive_in(target)
        has_directions = self.monotonic_cst is not None and len(target.classes) == 2
        return 1 if named is None and has_directions else named

    @property
    def least_leaves(self) -> int:
        return 2 ** len(self._forced)

    def with_directions(
        self, columns: tuple[Column, ...], given: Sequence[str | int], target: Target
    ) -> tuple[Column, ...]:
        asked = self.monotonic_cst
        if asked is None:
            return columns
        if not isinstance(asked, Mapping) and len(asked) != len(given):
            raise InputError(
                f"monotonic_cst has {len(asked)} entries for {len(given)} columns. "
                "Give one for each, or a dict by name."
            )
        pairs = asked.items() if isinstance(asked, Mapping) else zip(given, asked, strict=True)
        signs = {
            given[column_positions(given, [name], "the monotonic constraint").pop()]: int(sign)
            for name, sign in pairs
        }
        if any(signs.values()) and len(target.classes) > 2:
            raise InputError(
                f"A monotonic constraint needs two classes or a number, and the target has "
                f"{len(target.classes):,} classes. Predict one class against the rest."
            )
        for column in columns:
            if column.is_unordered and signs.get(column.name):
                raise InputError(
                    f"{column.title!r} has categories in no order, so it cannot be monotonic. "
                    "Give its levels in `ordered`, or drop the constraint."
                )
        turn = (len(target.classes) != 1) * (-1 if self.positive_in(target) == 0 else 1)
        return tuple(replace(one, direction=turn * signs.get(one.name, 0)) for one in columns)

    def counted_rows(self, table: Table) -> Table:
        """Without the classes that weigh nothing, and with its blanks noted."""
        if table.target.classes:
            factors = self.class_factors(table.target, table.class_totals())
            table = table.weighted_by_class(np.sign(factors))
        return replace(
            table, columns=with_blanks(table.columns, np.isnan(table.matrix.min(axis=0)))
        )

    def branches(
        self, table: Table, rows: np.ndarray, depth: int, limits: Sequence[int | None]
    ) -> list[Tree]:
        """What it grows on some rows, that deep in a tree, with at most so many leaves each."""
        part, sizes = table.take(rows), [limit and max(limit, 2) for limit in limits]
        leaf = replace(self._for_part(table, part), monotonic_cst=None)
        if self.max_depth and depth >= self.max_depth:
            return [leaf.counted(Layout.of([NodeTest()]), part)] * len(limits)
        depth_left = self.max_depth and self.max_depth - depth
        learner = replace(leaf, max_depth=depth_left, max_leaf_nodes=sizes[0])
        return learner.free_trees(part, [size or 0 for size in sizes[1:]])

    def grafted(self, tree: Tree, table: Table, leaves: np.ndarray, parts: list[Tree]) -> Tree:
        """With the parts in place of some leaves. Other nodes keep their marks and predictions."""
        layout, source = tree.layout.grafted(leaves, [part.layout for part in parts])
        at_roots = np.isin(source, leaves)
        whole, trees = self.counted(layout, table), [tree, *parts]
        starts = np.cumsum([0, *(len(one.layout) for one in trees)]).tolist()
        source[at_roots] = np.array(starts)[1 + leaves.searchsorted(source[at_roots])]
        chosen = [
            at + start for one, start in zip(trees, starts, strict=False) for at in one.chosen_tests
        ]
        whole = replace(
            whole,
            chosen_tests=new_numbers(chosen, source),
            chosen_answers=new_numbers(tree.chosen_answers, source),
        )
        if not whole.means:
            return whole
        predictions = np.concatenate([one.means.prediction for one in trees if one.means])
        return replace(whole, outcomes=replace(whole.means, prediction=predictions[source]))

    def _for_part(self, table: Table, part: Table) -> Self:
        """With whatever is relative to the whole table restated for a part of it."""
        changes: dict[str, Any] = {"min_samples_leaf": as_rows(self.min_samples_leaf, len(table))}
        if getattr(self, "class_weight", None) is not None:
            factors = self.class_factors(table.target, table.class_totals())
            changes["class_weight"] = dict(zip(table.target.classes, factors.tolist(), strict=True))
        return replace(self, first=None, **changes)

    @property
    def _forced(self) -> list[Any]:
        return [self.first] if isinstance(self.first, str) else list(self.first or ())

    def _trees_below_first_tests(self, table: Table, sizes: Sequence[int]) -> list[Tree]:
        table, limits = self.counted_rows(table), [self.max_leaf_nodes, *sizes]
        top = self.counted(self._first_tests(table), table)
        top = replace(top, chosen_tests=tuple(np.flatnonzero(~top.layout.is_leaf).tolist()))
        leaves, stops = np.flatnonzero(top.layout.is_leaf), Router(top.layout).stops(table.matrix)
        room = [limit and max(limit - len(leaves) + 1, 1) for limit in limits]
        parts = [
            self.branches(table, np.flatnonzero(stops == leaf), top.layout.depths.item(leaf), room)
            for leaf in leaves.tolist()
        ]
        trees = [self.grafted(top, table, leaves, list(own)) for own in zip(*parts, strict=True)]
        return list(map(self._within, trees, limits))

    def _within(self, tree: Tree, limit: int | None) -> Tree:
        """Prune to the limit. Each branch was grown as if all the spare leaves were for it."""
        if not limit or tree.n_leaves <= limit:
            return tree
        costs = tree.outcomes.impurities(self.impurity).copy()
        costs[list(tree.chosen_tests)] = np.inf
        size = max(limit, len(tree.chosen_tests) + 1)
        return tree.pruned(Subtrees(tree.layout, costs, size).splits(size))

    def _first_tests(self, table: Table) -> Layout:
        """A branch that a test cannot divide goes on to the next."""
        layout, names = Layout.of([NodeTest()]), [column.name for column in table.columns]
        for entry in self._forced:
            name, point = entry if isinstance(entry, tuple | list) else (entry, None)
            if name not in names:
                raise no_such_column(name, names, "is to be tested first")
            at, stops, stumps = names.index(name), Router(layout).stops(table.matrix), {}
            points = (None, point) if table.columns[at].is_unordered else (point, None)
            for leaf in np.flatnonzero(layout.is_leaf).tolist():
                if found := NodeRows(self, table, np.flatnonzero(stops == leaf)).chosen(
                    at, *points
                ):
                    stumps[leaf] = found.stump
            if not stumps:
                raise InputError(
                    f"The first test {entry!r} leaves a side empty. Choose another column or point."
                )
            layout = layout.grafted(np.array(list(stumps)), list(stumps.values()))[0]
        return layout


def _are_directions(given: Any) -> bool:
    signs = given.values() if isinstance(given, Mapping) else given
    return np.iterable(signs) and all(np.isscalar(sign) and sign in (-1, 0, 1) for sign in signs)


def _are_tests(given: Any) -> bool:
    return isinstance(given, str) or (
        isinstance(given, list | tuple)
        and all(len(one) == 2 for one in given if isinstance(one, list | tuple))
    )
