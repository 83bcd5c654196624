"""Adding up predictions against true labels. This needs no learner, so it does without Numba."""

import math
from dataclasses import replace
from typing import Self

import numpy as np

from plaintree.errors import InputError
from plaintree.judge.error_card import ErrorCard
from plaintree.table.roles import Examples, checked_weights
from plaintree.table.target import Target, check_class_count
from plaintree.table.training import Table
from plaintree.tree import wording
from plaintree.tree.class_estimate import Estimate
from plaintree.tree.class_figures import Cost, weighted_accuracy
from plaintree.tree.findings import Size
from plaintree.tree.model import Tree
from plaintree.tree.outcomes import best_other
from plaintree.tree.ranking import ACTUAL, Ranking, merged_levels
from plaintree.tree.scoring import Scoring
from plaintree.values import as_category


class Scorecard:
    """A confusion matrix and the levels of probability, for a tree or its like in each fold.

    It is filled a batch at a time.
    """

    def __init__(self, tree: Tree) -> None:
        outcomes = tree.by_class
        # Labels that only the scored rows have are added at the end.
        self.classes = list(outcomes.stored_classes)
        self.n_rows = 0
        self._n_learned, self._costs = len(tree.classes), outcomes.costs
        self._positive, self._factors = outcomes.positive, outcomes.class_weights
        self._confusion = np.zeros((self._n_learned, self._n_learned))
        self._levels = np.empty((0, 4))
        self._squared_errors = 0.0

    def add_table(self, tree: Tree, table: Table, n_jobs: int | None = None) -> None:
        """Rows that are encoded with the tree's columns."""
        scoring = Scoring(tree, table.matrix, n_jobs=n_jobs)
        self._add(scoring, table.target, table.labels, table.weights)

    def add(self, scoring: Scoring, rows: Examples) -> None:
        weights = checked_weights(rows.weights, len(scoring.matrix))
        self._add(scoring, *Target.of(rows.y, len(scoring.matrix)), weights)

    def merge(self, other: Self) -> Self:
        places, levels = self._places(Target(tuple(other.classes))), other._levels.copy()
        self._confusion[np.ix_(places, places)] += other._confusion
        levels[:, ACTUAL] = places[levels[:, ACTUAL].astype(int)]
        self._add_levels(levels)
        self.n_rows += other.n_rows
        self._squared_errors += other._squared_errors
        return self

    def _add(
        self, scoring: Scoring, target: Target, labels: np.ndarray, weights: np.ndarray | None
    ) -> None:
        actual, outcomes = self._places(target)[labels], scoring.tree.by_class
        self.n_rows += len(actual) if weights is None else int(np.count_nonzero(weights))
        if scoring.tree.blends:
            answer, probabilities = np.arange(len(actual)), scoring.probabilities()
            predicted = scoring.labels()
            weights = np.ones(len(actual)) if weights is None else weights
        else:  # Rows of one leaf and class are scored as one.
            kinds, place = np.unique(scoring.leaves() * len(self.classes) + actual, False, True)
            answer, actual = np.divmod(kinds, len(self.classes))
            weights, probabilities = np.bincount(place, weights), outcomes.probabilities
            predicted = outcomes.labels[answer]
        np.add.at(self._confusion, (actual, predicted), weights)
        if self._positive is None:
            is_learned = actual < self._n_learned
            right = probabilities[answer, actual * is_learned] * is_learned
            errors = np.einsum("ij,ij->i", probabilities, probabilities)[answer] - 2 * right + 1
        else:
            chances = probabilities[answer, self._positive]
            errors = (chances - (actual == self._positive)) ** 2
            if scoring.tree.blends:
                otherwise = best_other(probabilities, self._positive)
            else:
                otherwise = replace(outcomes, named_positive=self._positive).other_labels()[answer]
            self._add_levels(np.c_[chances, actual, otherwise, weights][weights > 0])
        # fsum gives the same total in any order of the rows.
        self._squared_errors += math.fsum(weights * errors)

    def _add_levels(self, levels: np.ndarray) -> None:
        if len(levels):
            self._levels = merged_levels(np.concatenate([self._levels, levels]))

    def _places(self, target: Target) -> np.ndarray:
        """Each class's place in `classes`, which grows to hold new ones."""
        known = Target(tuple(self.classes)).as_column()
        places = np.array([known.encode(label) for label in target.classes], float)
        for at in np.flatnonzero(~(places >= 0)).tolist():
            places[at] = len(self.classes)
            self.classes.append(as_category(target.classes[at]))
        check_class_count(len(self.classes))
        if more := len(self.classes) - len(self._confusion):
            self._confusion = np.pad(self._confusion, (0, more))
        return places.astype(np.int32)

    @property
    def error(self) -> float:
        return max(0.0, float(1 - np.trace(self._confusion) / self._confusion.sum()))

    @property
    def cost(self) -> float | None:
        if self._costs is None:
            return None
        return float((self._confusion * self._all_costs()).sum() / self._confusion.sum())

    @property
    def _brier(self) -> float:
        return max(0.0, self._squared_errors / float(self._confusion.sum()))

    @property
    def _class_weights(self) -> tuple[float, ...]:
        new = [1.0] * (len(self.classes) - self._n_learned)
        return () if self._factors is None else (*self._factors.tolist(), *new)

    def _ranking(self) -> Ranking | None:
        return None if self._positive is None else Ranking.of(self._levels, self._positive)

    def size(self, leaves: int) -> Size:
        ranking, weights = self._ranking(), self._class_weights
        return Size(
            leaves,
            self.error,
            self.cost,
            auc=ranking.auc if ranking else None,
            brier=self._brier,
            weighted_error=1 - weighted_accuracy(self._confusion, weights) if weights else None,
        )

    def estimate(self, method: str, tree: Tree, n_independent: int | None = None) -> Estimate:
        if not self.n_rows:
            raise InputError("There are no labelled rows to score.")
        totals, classes = self._confusion.sum(axis=1), tuple(self.classes)
        found = Estimate(
            method,
            classes,
            tuple(map(tuple, self._confusion.tolist())),
            self.n_rows,
            baseline=float(totals.max() / totals.sum()),
            cautions=tuple(self._new_classes(totals)),
            n_independent=n_independent,
            class_weights=self._class_weights,
            objective=tree.by_class.objective,
            positive=None if self._positive is None else classes[self._positive],
            cutoff=tree.cutoff,
            brier=self._brier,
            ranking=self._ranking(),
        )
        if self._costs is not None:
            always = (totals / totals.sum() @ self._all_costs())[: self._n_learned]
            unusual = np.argwhere(self._costs != 1 - np.eye(self._n_learned)).tolist()
            found = replace(
                found,
                cost=self.cost,
                baseline_cost=float(always.min()),
                cheapest_answer=classes[always.argmin()],
                costs=tuple(
                    Cost(classes[a], classes[b], self._costs.item(a, b)) for a, b in unusual
                ),
            )
        return found.judged()

    def _all_costs(self) -> np.ndarray:
        costs = 1.0 - np.eye(len(self.classes))
        costs[: self._n_learned, : self._n_learned] = self._costs
        return costs

    def _new_classes(self, totals: np.ndarray) -> list[str]:
        if not (new := self.classes[self._n_learned :]):
            return []
        share = wording.percent(totals[self._n_learned :].sum() / totals.sum())
        shown = ", ".join(map(repr, new[:5])) + ", ..." * (len(new) > 5)
        return [f"{share} of these rows have a class that training never had: {shown}."]


def scorecard_for(tree: Tree) -> Scorecard | ErrorCard:
    return ErrorCard(tree) if tree.means else Scorecard(tree)
