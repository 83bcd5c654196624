"""Any learner over a store: exactly, on a sample, or in memory where the rows fit."""

import math
import operator
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from plaintree.errors import InputError
from plaintree.fitting.job import Contents, Job
from plaintree.judge.copies import Likeness, copy_groups, likenesses
from plaintree.judge.estimate import TEST_TABLE
from plaintree.judge.folds import N_FOLDS, WITH_COPIES
from plaintree.judge.scores import scorecard_for
from plaintree.learn.counting import NodeSums
from plaintree.learn.greedy import Greedy, with_class_weights_apart
from plaintree.learn.learner import Learner
from plaintree.learn.moments import Placed, at_leaves, node_means
from plaintree.learn.monotone import made_monotone
from plaintree.scale.blocks import Block, Store, recoded_block
from plaintree.scale.budget import Budget
from plaintree.scale.growing import StreamGrower
from plaintree.scale.pooling import Pools
from plaintree.scale.sampling import gather, in_fixed_order, sample, sample_by_position
from plaintree.scale.selection import Selection
from plaintree.scale.survey import Survey, View, survey
from plaintree.schema import Column, with_blanks
from plaintree.table.describing import Describer
from plaintree.table.roles import Roles, refuse_weightless
from plaintree.table.target import Target, sorted_labels
from plaintree.table.training import Table
from plaintree.tree.findings import Findings
from plaintree.tree.layout import Layout
from plaintree.tree.means import Means
from plaintree.tree.model import Tree

_LARGEST_SAMPLE = 1_000_000
_SAMPLE_FOR_COPIES = 200_000


def rows_in_memory(
    learner: Learner, budget: Budget, n_rows: int, width: int, n_classes: int
) -> int:
    """The largest table that the learner is given whole. Refuse if it needs more than that."""
    held = budget.rows(width, n_classes, None) // learner.copies
    most = max(int(min(held, budget.collected / (8 * width + 16))), 1)
    if learner.beyond_memory == "refuse" and n_rows > most:
        raise InputError(
            f"C4.5 needs the whole table in memory. It has {n_rows:,} rows, and the memory limit "
            f"has room for {most:,}. Allow more memory, or use CART or the default learner, "
            "which take tables of any length."
        )
    return most


class Stored:
    def __init__(
        self,
        learner: Learner,
        store: Store,
        budget: Budget,
        roles: Roles,
        job: Job,
        contents: Contents,
    ) -> None:
        self.learner, self.store, self.budget = learner, store, budget
        self.job, self.contents, self.by_group = job, contents, roles.group is not None
        found = survey(store, budget)
        if not found.class_weights:
            raise InputError("The table has no rows with a label to learn from.")
        refuse_weightless(found.n_rows)
        columns, rewritten = self._judge_columns(found, roles)
        classes, target = sorted_labels(found.class_weights), contents.target
        if target.task == "classification":
            target = Target(classes)
        columns = learner.with_directions(columns, [one.name for one in found.columns], target)
        self.view = View(columns, replace(target, name=roles.target))
        self.survey = found = survey(store, budget, self.view) if rewritten else found
        learner.review(self.view.columns, found.n_rows)
        job.check(learner, self.view.target)
        class_rows = [found.class_rows[label] for label in classes]
        contents.columns, contents.target = self.view.columns, self.view.target
        contents.unlabelled, contents.weightless = found.unlabelled, found.weightless
        contents.streamed, contents.count = True, lambda: (class_rows, found.blanks)

    def _judge_columns(self, found: Survey, roles: Roles) -> tuple[tuple[Column, ...], bool]:
        """What all the rows make of each column, and whether the blocks were changed to suit."""
        names = [column.name for column in found.columns]
        describer, kept, changed = Describer(names, self.learner.declared(roles.keep)), {}, False
        for at, (blank, values) in enumerate(zip(found.columns, found.values, strict=True)):
            is_text = at in found.text and at not in describer.exact
            one = values.described(blank, describer if is_text else None, found.text.get(at, False))
            self.contents.add(one)
            changed |= not blank.ordered and values.counts.keys() != one.column.codes.keys()
            if not one.identifier:
                kept[at] = describer.finished(one.column)
        self.contents.refuse_no_columns(len(kept), roles.target)
        if changed:
            self.store.rewrite("Encoding text", partial(recoded_block, kept))
        return tuple(kept.values()), changed

    def fit(self) -> Tree:
        return self._fit(self.view, self.survey, self.contents.notes)

    def count_blanks(self, at: int) -> int:
        return self.survey.blanks[at]

    def are_flags(self, columns: list[int]) -> np.ndarray:
        return self.store.summarise(
            "Counting", partial(_are_flags, self.view, columns), operator.and_
        )

    def findings(self, tree: Tree, test: Iterable[Table] | None) -> Findings:
        """Without a test table, learn again without a fifth of the rows, and score those."""
        if test is not None:
            return Findings(_scorecard(tree, test).estimate(TEST_TABLE, tree))
        if not self.job.estimate:
            return Findings()
        view, how = (self.view, " by group") if self.by_group else self._keeping_copies_together()
        view = replace(view, lots=(1 / N_FOLDS, math.inf))
        found = survey(self.store, self.budget, view)
        if found.n_rows in (0, self.survey.n_rows):
            return Findings()
        with warnings.catch_warnings(action="ignore"):  # The real fit has given them already.
            fitted = self._fit(view, found, [])
        score = partial(_score_blocks, fitted, replace(view, lots=(0.0, 1 / N_FOLDS)))
        card = self.store.summarise("Scoring", score, type(scorecard_for(tree)).merge)
        return Findings(card.estimate(f"a hold-out{how}", tree))

    def _keeping_copies_together(self) -> tuple[View, str]:
        """A sample hides most copies, so equal rows stay together unless chance explains them."""
        width = len(self.view.columns)
        wanted = min(_SAMPLE_FOR_COPIES, self.budget.model // (8 * width))
        table = sample_by_position(self.store, self.view, wanted / self.survey.n_rows)
        table = in_fixed_order(table)
        views = likenesses(table) if len(table) else []
        alike = next((view for view in views if view.are_copies), None)
        if not views or (
            alike is None and views[-1].repeated > 0.01 and copy_groups(table, views) is None
        ):
            return self.view, ""
        chosen = alike or views[-1]
        lots = _lots_of_most_copied(chosen, table.target.strata(table.labels))
        view = replace(self.view, copied_columns=tuple(chosen.columns), set_lots=lots)
        return view, WITH_COPIES * (chosen.repeated > 0)

    def _fit(self, view: View, found: Survey, notes: list[str]) -> Tree:
        learner, size = self.learner, (len(view.columns), view.target.width)
        most = rows_in_memory(learner, self.budget, found.n_rows, *size)
        if found.n_rows <= most:
            return learner.fit(replace(gather(self.store, view), most_counts=self.budget.counts))
        if learner.beyond_memory == "sample":
            return made_monotone(
                self._fit_on_sample(view, found, min(most, _LARGEST_SAMPLE), notes)
            )
        if learner.least_leaves > 1:
            raise InputError(
                "With first tests, CART needs the table in memory. Allow more memory, or use the "
                "default learner."
            )
        return made_monotone(self._grow(view, found))

    def _grow(self, view: View, found: Survey) -> Tree:
        learner = cast(Greedy, self.learner)
        factors = learner.class_factors(view.target, found.class_totals())
        has_weights = found.weighted
        view, found = self._weighted_by_class(view, found, factors)
        grower = StreamGrower(learner, self.store, self.budget, view, found)
        layout, tallies = grower.grow()
        columns = with_blanks(view.columns, found.blanks)
        if not view.target.classes:
            return learner.with_means(
                columns, view.target, layout, partial(self._means, view, found)
            )
        sums = _node_sums(tallies, grower.per_weight)
        tree = learner.tree(columns, view.target, layout, sums)
        return learner.cut_back(with_class_weights_apart(tree, factors, has_weights))

    def _means(self, view: View, found: Survey, layout: Layout, deviance: bool = False) -> Means:
        def run_pass(summary: Callable[[Placed], Any], merge: Callable[[Any, Any], Any]) -> Any:
            return self.store.summarise(
                "Averaging", partial(_at_leaves, summary, layout, view), merge
            )

        per_weight, notation = found.units_per_weight(view.target), view.target.as_column().notation
        return node_means(layout, run_pass, per_weight or 1.0, notation, deviance)

    def _weighted_by_class(
        self, view: View, found: Survey, factors: np.ndarray
    ) -> tuple[View, Survey]:
        if (factors == 1).all():
            return view, found
        view = replace(view, factors=factors)
        return view, replace(survey(self.store, self.budget, view), weighted=True)

    def _fit_on_sample(self, view: View, found: Survey, wanted: int, notes: list[str]) -> Tree:
        learner, table = self.learner, sample(self.store, view, found.n_rows, wanted)
        notes.append(
            "The table does not fit in memory, so the tree's tests were found on a random sample "
            f"of {len(table):,} rows. Its counts and probabilities come from all {found.n_rows:,}."
        )
        table = replace(table, most_counts=self.budget.counts)
        pools = Pools(self.store, self.budget, view, found, table)
        sampled = learner.fit(pools.pooled(table))
        del table
        tree = self._counted(view, found, pools.by_category(sampled.layout))
        return replace(tree, chosen_tests=sampled.chosen_tests)

    def _counted(self, view: View, found: Survey, layout: Layout) -> Tree:
        learner = self.learner
        if not view.target.classes:
            columns = with_blanks(view.columns, found.blanks)
            return learner.tree(columns, view.target, layout, self._means(view, found, layout))
        counted = np.sign(learner.class_factors(view.target, found.class_totals()))
        view, found = self._weighted_by_class(view, found, counted)
        per_weight = found.units_per_weight(view.target)
        selection = Selection(view, per_weight, layout, np.arange(len(layout)))
        ends = self.store.summarise("Counting", selection.tallies, operator.add)
        sums = _node_sums(layout.sum_up(ends), per_weight)
        row_weight = 1.0 if found.whole_weights else sums.weights[0].sum() / found.n_rows
        columns = with_blanks(view.columns, found.blanks)
        return learner.tree(columns, view.target, layout, sums, row_weight)


def _lots_of_most_copied(alike: Likeness, strata: np.ndarray) -> dict[int, float]:
    """Deal the most copied rows to the folds in turn, by their hashes.

    Left to chance, all the copied rows of a rare class could fall on one side of the hold-out.
    """
    stratum, turns, lots = np.zeros(len(alike.sizes), int), Counter[int](), {}
    stratum[alike.set_of] = strata
    large = np.flatnonzero(alike.sizes > max(10, len(strata) // 1000))
    for at in large[np.argsort(-alike.sizes[large], kind="stable")].tolist():
        turns[stratum[at]] += not alike.is_common[at]
        lot = (turns[stratum[at]] - 0.5) % N_FOLDS / N_FOLDS
        lots[int(alike.hashes[at])] = math.nan if alike.is_common[at] else lot
    return lots


def _at_leaves(
    summary: Callable[[Placed], Any], layout: Layout, view: View, blocks: Iterator[Block]
) -> Any:
    return summary(at_leaves(layout, map(view, blocks)))


def _are_flags(view: View, columns: list[int], blocks: Iterator[Block]) -> np.ndarray:
    found = np.ones(len(columns), bool)
    for table in map(view, blocks):
        found &= table.are_flags(columns)
    return found


def _score_blocks(tree: Tree, view: View, blocks: Iterator[Block]) -> Any:
    return _scorecard(tree, map(view, blocks))


def _scorecard(tree: Tree, tables: Iterable[Table]) -> Any:
    card = scorecard_for(tree)
    for table in filter(len, tables):
        card.add_table(tree, table, 1)
    return card


def _node_sums(tallies: np.ndarray, per_weight: float | None) -> NodeSums:
    rows, units = (tallies, tallies) if per_weight is None else np.hsplit(tallies, 2)
    return NodeSums(rows.astype(float), units / (per_weight or 1.0))
