"""What was observed at each node of a tree, and what is predicted there."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from plaintree.schema import Value
from plaintree.table.impurity import total_impurity
from plaintree.tree.frozen import Frozen
from plaintree.tree.layout import Layout
from plaintree.values import as_category

CLASS_TIE = 1e-6  # In C4.5, and so in every blend, a later class wins only by more than this.
ROUNDING_TIE = 1e-12

Objective = Literal["error", "probability"]


@dataclass(frozen=True, eq=False)
class Outcomes(Frozen):
    classes: tuple[Any, ...]
    counts: np.ndarray  # [node, class]: training rows, as float64.
    weights: np.ndarray  # [node, class]: their weight, without class weights.
    labels: np.ndarray  # Per node, the position of its prediction in `classes`.
    probabilities: np.ndarray  # [node, class]
    costs: np.ndarray | None = None  # [actual, predicted], if the labels were chosen by them.
    class_weights: np.ndarray | None = None  # What each class's weight was multiplied by.
    # Whether class weights are in the probabilities, as in scikit-learn. They are then only scores.
    are_scores: bool = False
    objective: Objective = "error"
    named_positive: int | None = None
    cutoff: float | None = None  # The least probability at which the label is `positive`.

    @classmethod
    def observed(
        cls,
        classes: tuple[Any, ...],
        layout: Layout,
        counts: np.ndarray,
        weights: np.ndarray,
        tie: float = ROUNDING_TIE,
    ) -> Self:
        """Each node predicts its heaviest class, with the classes' shares as probabilities."""
        shares = observed_shares(layout, weights)
        return cls(classes, counts, weights, earliest_best(shares, tie), shares)

    def take(self, nodes: np.ndarray) -> Self:
        per_node = ("counts", "weights", "labels", "probabilities")
        return replace(self, **{name: getattr(self, name)[nodes] for name in per_node})

    def impurities(self, criterion: str) -> np.ndarray:
        """Per node, impurity times weight."""
        return total_impurity(self.fitted_weights, criterion)

    @property
    def fitted_weights(self) -> np.ndarray:
        """[node, class], as the learner weighed the rows."""
        return self.weights if self.class_weights is None else self.weights * self.class_weights

    @cached_property
    def positive(self) -> int | None:
        """The position of the class of interest: the one named, or else the rarer of two."""
        if self.named_positive is not None or len(self.classes) != 2:
            return self.named_positive
        return rarer_of_two(self.weights[0])

    @cached_property
    def is_smoothed(self) -> bool:
        """Whether the probabilities differ from the observed rates."""
        totals = self.weights.sum(axis=1, keepdims=True)
        return not np.allclose(self.probabilities * totals, self.weights, atol=0)

    @property
    def probability_name(self) -> str:
        return "score" if self.are_scores else "probability"

    def with_cutoff(self, cutoff: float) -> Self:
        passes = reaches(self.probabilities[:, self.positive], cutoff)
        labels = np.where(passes, np.int32(self.positive or 0), self.other_labels())
        return replace(self, labels=labels, named_positive=self.positive, cutoff=cutoff)

    def other_labels(self) -> np.ndarray:
        """Per node, its label if that may not be the class of interest."""
        stakes = self.probabilities
        if self.class_weights is not None and not self.are_scores:
            stakes = stakes * self.class_weights
        best = cheapest(stakes, self.costs, self.positive)
        return np.where(self.labels == self.positive, best, self.labels).astype(np.int32)

    def blended_labels(self, probabilities: np.ndarray) -> np.ndarray:
        """The labels of rows whose [row, class] probabilities are a blend of several leaves'."""
        if self.cutoff is None:
            return earliest_best(probabilities)
        passes = reaches(probabilities[:, self.positive], self.cutoff)
        return np.where(passes, self.positive or 0, best_other(probabilities, self.positive or 0))

    @property
    def stored_classes(self) -> tuple[Value, ...]:
        """The classes as files and exports hold them: a date or an interval is text there."""
        return tuple(map(as_category, self.classes))

    @property
    def is_weighted(self) -> bool:
        return not np.array_equal(self.weights, self.counts)


def rarer_of_two(totals: np.ndarray) -> int:
    return int(totals[1] <= totals[0])


def observed_shares(layout: Layout, weights: np.ndarray) -> np.ndarray:
    """Each class's part of a node's weight; or of its parent's, where the node has none."""
    totals = weights.sum(axis=1)
    if not totals.all():
        source = np.where(totals == 0, layout.parent, np.arange(len(layout)))
        weights, totals = weights[source], totals[source]
    return weights / totals[:, None]


def earliest_best(scores: np.ndarray, margin: float = CLASS_TIE) -> np.ndarray:
    """Per row, the first position that no later one beats by more than the margin."""
    best, record = np.zeros(len(scores), np.int32), np.zeros(len(scores))
    for position, score in enumerate(scores.T):
        better = score - record > margin
        np.copyto(best, position, where=better)
        np.copyto(record, score, where=better)
    return best


def labels_array(values: tuple[Any, ...]) -> np.ndarray:
    """An array that gives each value back with the type it has."""
    if {type(value) for value in values} in ({int}, {float}, {bool}):
        array = np.array(values)
        if array.tolist() == list(values):
            return array
    return np.fromiter(values, object, len(values))


def reaches(probabilities: np.ndarray, cutoff: Any) -> np.ndarray:
    return probabilities >= least_passing(cutoff)


def least_passing(cutoff: float) -> float:
    """A little under the cut-off, so that no export's rounding can change an answer."""
    return cutoff * (1 - ROUNDING_TIE)


def best_other(probabilities: np.ndarray, barred: int) -> np.ndarray:
    best = earliest_best(np.delete(probabilities, barred, axis=1))
    return best + (best >= barred)


def cheapest(
    weights: np.ndarray, costs: np.ndarray | None, barred: int | None = None
) -> np.ndarray:
    """Per row of class weights, the first class of least expected cost."""
    expected = -weights if costs is None else weights @ costs
    tie = ROUNDING_TIE * np.abs(expected).max(axis=1, keepdims=True)
    if barred is not None:
        expected[:, barred] = np.inf
    return (expected <= expected.min(axis=1, keepdims=True) + tie).argmax(axis=1).astype(np.int32)
