"""What the default learner minimises. Weights count as rows do, so losses are in mistakes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plaintree.table.impurity import total_impurity
from plaintree.table.training import Table

_PROBABILITY = 0.025  # Mistakes per bit of log loss, times the error rate with no tree.
_LEAF_BITS = 5  # A leaf must save the worth of this many bits.
_RANKING_BITS = 1.5  # The same, where probabilities are the aim.
_LEAST_MISTAKES = 0.25  # A node with fewer is not split...
_LEAST_SHARE = 4e-5  # ...nor one with less than this share of those made with no tree.
_CAUTION = 1.3  # Standard errors added to a leaf's mistakes, if all its rows are real.


@dataclass(frozen=True)
class Goal:
    total: float
    emphasis: np.ndarray  # What each class's weight is multiplied by. The total stays.
    costs: np.ndarray  # [actual, predicted], after emphasis: a class's mistakes average 1.
    # Mistakes alone cannot tell a rate of 1% from one of 30%. The rarer they are, the more the
    # probabilities matter.
    loss_per_bit: float
    price: float  # The least that a leaf must save.
    least_mistakes: float  # The fewest that are worth a split.
    caution: float  # Standard errors added to a leaf's mistakes.
    mistakes_count: bool = True  # If not, the loss is log loss alone.

    @classmethod
    def of(
        cls, totals: np.ndarray, factors: np.ndarray, costs: np.ndarray, real_share: float
    ) -> Self:
        total, costs = float(totals.sum()), costs - costs.min(axis=1, keepdims=True)
        stakes = np.maximum(costs.sum(axis=1) / max(len(costs) - 1, 1), 1e-9 * (costs.max() or 1))
        emphasis = np.maximum(factors * stakes, 1e-300)
        emphasis *= total / (totals @ emphasis)
        costs = costs / stakes[:, None]
        mistakes = max(float((totals * emphasis @ costs).min()), 1e-9 * total)
        loss_per_bit = _PROBABILITY * total / mistakes
        least = max(_LEAST_MISTAKES, _LEAST_SHARE * mistakes)
        price = max(loss_per_bit * min(_LEAF_BITS, total / 10), _LEAST_SHARE * mistakes)
        return cls(total, emphasis, costs, loss_per_bit, price, least, _CAUTION * real_share)

    @classmethod
    def for_probabilities(cls, totals: np.ndarray) -> Self:
        """Log loss alone. Costs and class weights do not shape such a tree, but move its labels."""
        plain = cls.of(totals, np.ones(len(totals)), 1 - np.eye(len(totals)), 0.0)
        return replace(plain, loss_per_bit=1.0, price=_RANKING_BITS, mistakes_count=False)

    def errors(self, sums: np.ndarray) -> np.ndarray:
        return self._mistakes(sums).min(axis=1)

    def errors_of(self, shares: np.ndarray, rows: Table) -> float:
        """The total of mistakes, if each row gets the cheapest label for its shares of classes."""
        predicted = self._mistakes(shares * self.emphasis).argmin(axis=1)
        weights = rows.row_weights() * self.emphasis[rows.labels]
        return float((weights * self.costs[rows.labels, predicted]).sum())

    def node_losses(self, sums: np.ndarray) -> np.ndarray:
        """The loss of each node as a leaf, from its [node, class] weights after emphasis."""
        mistakes = self.errors(sums) * self.mistakes_count
        rate = mistakes / np.maximum(sums.sum(axis=1), 1e-300)
        mistakes += self.caution * np.sqrt(np.maximum(mistakes * (1 - rate), 0))
        return mistakes + self.loss_per_bit * total_impurity(sums, "entropy")

    def row_losses(self, sums: np.ndarray) -> np.ndarray:
        """[node, class]: the loss of a row that ends there."""
        shares = sums + sums[0] / (2 * self.total)
        shares /= shares.sum(axis=1, keepdims=True)
        predicted = self._mistakes(sums).argmin(axis=1)
        return self.costs.T[predicted] * self.mistakes_count - self.loss_per_bit * np.log2(
            shares + 1e-9
        )

    def _mistakes(self, sums: np.ndarray) -> np.ndarray:
        """[node, predicted]. Most costs are 1, so only the others are multiplied out."""
        extra = self.costs - 1 + np.eye(len(self.costs))
        unusual = np.flatnonzero(extra.any(axis=1))
        plain = sums.sum(axis=1, keepdims=True) - sums
        return plain + np.einsum("na,ap->np", sums[:, unusual], extra[unusual])
