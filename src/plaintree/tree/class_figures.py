"""What held-out rows say of a classification tree, and the figures that follow from that."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from plaintree.schema import Value
from plaintree.tree.intervals import rate_interval
from plaintree.tree.outcomes import Objective
from plaintree.tree.ranking import Gain, Ranking

# What a tree was fitted for, and so what its estimate leads with.
Lead = Literal["accuracy", "cost", "weighted", "probability", "cutoff"]


@dataclass(frozen=True)
class Cost:
    """One that differs from the usual: 1 for a mistake, and 0 for a right answer."""

    actual: Value
    predicted: Value
    cost: float


@dataclass(frozen=True, repr=False)
class ClassFigures:
    method: str  # A phrase, such as "5-fold cross-validation".
    classes: tuple[Value, ...]
    confusion: tuple[tuple[float, ...], ...]  # [actual][predicted], in weight.
    n_rows: int
    baseline: float  # The accuracy of always guessing the commonest class.
    cost: float | None = None  # Per row, where there are costs.
    baseline_cost: float | None = None  # That of always giving the one cheapest answer.
    cautions: tuple[str, ...] = ()  # Sentences that a reader should not miss.
    n_independent: int | None = None  # What the rows are worth, where some are copies.
    costs: tuple[Cost, ...] = ()
    cheapest_answer: Value | None = None
    class_weights: tuple[float, ...] = ()
    objective: Objective = "error"
    positive: Value | None = None
    cutoff: float | None = None
    brier: float | None = None  # For `positive`; without one, summed over the classes.
    ranking: Ranking | None = None

    @property
    def lead(self) -> Lead:
        if self.cutoff is not None and self.ranking:
            return "cutoff"
        if self.cost is not None:
            return "cost"
        if self.objective == "probability" and self.brier is not None:
            return "probability"
        return "weighted" if self.class_weights else "accuracy"

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion) / np.sum(self.confusion))

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the accuracy."""
        return rate_interval(self.accuracy, self.n_cases)

    @property
    def n_cases(self) -> int:
        return self.n_independent or self.n_rows

    @property
    def shares(self) -> np.ndarray:
        """Each class's part of the scored rows."""
        return np.sum(self.confusion, axis=1) / np.sum(self.confusion)

    @property
    def base_rate(self) -> float:
        """That of the class of interest."""
        return float(self.shares[self.classes.index(self.positive)])

    @property
    def auc(self) -> float | None:
        return self.ranking.auc if self.ranking else None

    @property
    def ks(self) -> float | None:
        return self.ranking.ks if self.ranking else None

    @property
    def gains(self) -> tuple[Gain, ...]:
        return self.ranking.gains if self.ranking else ()

    @property
    def baseline_brier(self) -> float:
        """That of giving every row these rows' own rates."""
        if self.positive is None:
            return float(1 - self.shares @ self.shares)
        return self.base_rate * (1 - self.base_rate)

    @property
    def weighted_accuracy(self) -> float:
        return weighted_accuracy(np.array(self.confusion), self.class_weights)

    @property
    def recall(self) -> list[float | None]:
        """Per class; None where no row had that class."""
        return self._right_shares(axis=1)

    @property
    def precision(self) -> list[float | None]:
        """Per class; None where that class was never predicted."""
        return self._right_shares(axis=0)

    def _right_shares(self, axis: int) -> list[float | None]:
        totals = np.sum(self.confusion, axis=axis).tolist()
        return [
            self.confusion[at][at] / total if total else None for at, total in enumerate(totals)
        ]


def weighted_accuracy(confusion: np.ndarray, class_weights: tuple[float, ...]) -> float:
    weighted = confusion * np.reshape(class_weights or 1.0, (-1, 1))
    return float(np.trace(weighted) / max(weighted.sum(), 1e-300))
