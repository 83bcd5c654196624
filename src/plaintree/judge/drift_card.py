"""Adding up a later table rule by rule, a batch at a time, and comparing it with training."""

from dataclasses import replace
from typing import Any

import numpy as np

from plaintree.errors import InputError
from plaintree.judge import shifts
from plaintree.judge.drift import ColumnDrift, Drift, RuleDrift
from plaintree.judge.strays import StrayCounts
from plaintree.table.frames import Frame
from plaintree.tree.model import Tree
from plaintree.tree.routing import Reach
from plaintree.tree.rules import Rules
from plaintree.tree.scoring import Scoring

# What is added up at each leaf. An outcome is 1 for a row of the class whose rate is followed, or
# a number's distance from the leaf's training mean.
_ROWS, _WEIGHT, _LABELLED, _LABELLED_WEIGHT, _OUTCOME, _SQUARES = range(6)
_BLENDED_ENTRIES = 2**22
_FEW_STRAYS = 0.01  # Of the rows. A smaller change in blanks or unseen values raises no alert.


class DriftCard:
    def __init__(self, tree: Tree) -> None:
        self._tree, self._strays, self._n_rows = tree, StrayCounts(tree), 0
        self._sums = np.zeros((6, len(tree.layout)))
        self._new_labels: set[str] = set()
        if tree.means:
            self._trained = tree.means.mean
        else:
            positive, nodes = tree.outcomes.positive, np.arange(len(tree.layout))
            self._followed = tree.labels if positive is None else np.full(len(nodes), positive)
            self._trained = tree.weights[nodes, self._followed] / np.where(
                tree.is_empty, 1, tree.totals
            )

    def add(
        self, frame: Frame, weights: np.ndarray | None, y: Any, known: np.ndarray | None = None
    ) -> None:
        """`y` has the labels of the rows that are marked in `known`; by default, of all."""
        tree, scoring = self._tree, self._strays.score(frame)
        weights = np.ones(frame.n_rows) if weights is None else weights
        truth = np.full(frame.n_rows, np.nan)
        if y is not None and known is None:
            truth[:] = self._read(y, frame.n_rows)
        elif y is not None and len(y):
            truth[known] = self._read(y, len(y))
        self._n_rows += frame.n_rows
        step = max(64, _BLENDED_ENTRIES // tree.n_leaves) if tree.blends else max(frame.n_rows, 1)
        for start in range(0, frame.n_rows, step):
            rows = slice(start, start + step)
            self._add(
                Scoring(tree, scoring.matrix[rows], scoring.router).reach(),
                weights[rows],
                truth[rows],
            )

    def _read(self, y: Any, n_rows: int) -> np.ndarray:
        target, labels = self._tree.as_target.read(y, n_rows)
        if self._tree.means:
            return labels
        known = self._tree.as_target.as_column()
        places = np.nan_to_num([known.encode(label) for label in target.classes], nan=-1)
        self._new_labels |= {str(target.classes[at])[:40] for at in np.flatnonzero(places < 0)[:5]}
        return places[labels]

    def _add(self, reach: Reach, weights: np.ndarray, truth: np.ndarray) -> None:
        """A row that C4.5 blends is divided among its leaves, as it was in training."""
        weights, truth, leaves = weights[reach.rows] * reach.shares, truth[reach.rows], reach.nodes
        rows, labelled = reach.shares * (weights > 0), ~np.isnan(truth)
        if self._tree.means:
            outcome = np.where(labelled, truth - self._trained[leaves], 0)
        else:
            outcome = (truth == self._followed[leaves]).astype(float)
        terms = (
            rows,
            weights,
            rows * labelled,
            weights * labelled,
            weights * outcome,
            weights * outcome**2,
        )
        self._sums += [np.bincount(leaves, term, self._sums.shape[1]) for term in terms]

    def drift(self) -> Drift:
        tree, sums, leaves = self._tree, self._sums, self._tree.rule_leaves
        if not sums[_WEIGHT].sum():
            raise InputError("There are no rows to compare with training.")
        leaves = leaves[~tree.is_empty[leaves] | (sums[_ROWS, leaves] > 0)]
        sizes = np.array([tree.counts[0].sum(), sums[_ROWS].sum()])
        shares = np.array([tree.totals / tree.totals[0], sums[_WEIGHT] / sums[_WEIGHT].sum()])
        rules, z = Rules(tree), shifts.beyond_chance(len(leaves) + 1)
        lines = []
        for leaf in leaves.tolist():
            (before, now), rule = shares[:, leaf].tolist(), rules.at_leaf(leaf)
            moved = shifts.share_moved(before, sizes[0], now, sizes[1], z)
            # One row in a rule that had none is no news, however large training was.
            moved &= abs(now - before) * sizes[1] >= 3
            line = RuleDrift(
                rule.number,
                rule.premise() or "all rows",
                rule.rows,
                sums.item(_ROWS, leaf),
                before,
                now,
                bool(moved),
            )
            lines.append(self._with_outcome(line, leaf, self._trained.item(leaf), sums[:, leaf], z))
        return Drift(
            tree,
            shifts.stability_index(*shares[:, leaves], *sizes),
            shifts.mix_moved(shares[:, leaves] * sizes[:, None]),
            tuple(lines),
            self._overall(sizes.tolist(), z),
            tuple(map(self._column, range(len(self._strays.columns)))),
            tuple(sorted(self._new_labels)),
        )

    def _overall(self, sizes: list[float], z: float) -> RuleDrift:
        tree, sums = self._tree, self._sums.copy()
        trained = float(self._trained @ (tree.totals * tree.layout.is_leaf) / tree.totals[0])
        if tree.means:  # The distances are now from the mean of all rows.
            gaps = self._trained - (trained := self._trained.item(0))
            sums[_SQUARES] += 2 * gaps * sums[_OUTCOME] + gaps**2 * sums[_LABELLED_WEIGHT]
            sums[_OUTCOME] += gaps * sums[_LABELLED_WEIGHT]
        line = RuleDrift(0, "all rows", sizes[0], sizes[1], 1.0, 1.0, False)
        return self._with_outcome(line, 0, trained, sums.sum(axis=1), z)

    def _with_outcome(
        self, line: RuleDrift, node: int, trained: float, sums: np.ndarray, z: float
    ) -> RuleDrift:
        n_labelled, weight, outcome, squares = sums[_LABELLED:].tolist()
        line = replace(line, training_outcome=trained if line.training_rows else None)
        if not weight:
            return line
        now = outcome / weight
        if means := self._tree.means:
            stds = means.spread[0].item(node), max(squares / weight - now**2, 0) ** 0.5
            moved = abs(now) > 1e-9 * abs(trained) and shifts.mean_moved(
                now, stds, (line.training_rows, n_labelled), z
            )
            now += trained
        else:
            moved = shifts.share_moved(trained, line.training_rows, now, n_labelled, z)
        return replace(line, labelled=n_labelled, outcome=now, outcome_moved=bool(moved))

    def _column(self, at: int) -> ColumnDrift:
        strays, n_trained = self._strays, float(self._tree.counts[0].sum())
        column, z = strays.columns[at], shifts.beyond_chance(2 * len(strays.columns))
        blank, unseen = strays.blanks[at] / self._n_rows, strays.unseen[at] / self._n_rows
        # Formats 1 and 2 say only whether there were any.
        before = (
            None
            if column.had_missing and not column.n_missing
            else min(column.n_missing / n_trained, 1)
        )

        def moved(old: float | None, new: float) -> bool:
            if old is None or abs(new - old) < _FEW_STRAYS:
                return False
            return shifts.share_moved(old, n_trained, new, self._n_rows, z)

        return ColumnDrift(
            column.title, before, strays.blanks[at], blank, moved(before, blank),
            strays.unseen[at], unseen, moved(0.0, unseen), strays.examples[at],
        )  # fmt: skip
