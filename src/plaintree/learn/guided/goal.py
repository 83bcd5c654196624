"""What the default learner minimises. Weights count as rows do, so losses are in mistakes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from plaintree.tree.importance import total_impurity

_PROBABILITY = 0.025  # Mistakes per bit of log loss, times the error rate with no tree.
_LEAF_PRICE = 0.7  # A leaf must save this many mistakes...
_LEAF_SHARE = 4e-5  # ...and on a very large table, this share of those made with no tree.
_Z = 0.0


@dataclass(frozen=True)
class Goal:
    total: float
    emphasis: np.ndarray  # What each class's weight is multiplied by. The total stays.
    costs: np.ndarray  # [actual, predicted], after emphasis: a class's mistakes average 1.
    # Mistakes alone cannot tell a rate of 1% from one of 30%. The rarer they are, the more the
    # probabilities matter.
    loss_per_bit: float
    price: float  # The least that a leaf must save.
    real_share: float  # Of the weight.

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
        price = min(max(_LEAF_PRICE, _LEAF_SHARE * mistakes), total / 20)  # A toy table may split.
        return cls(total, emphasis, costs, _PROBABILITY * total / mistakes, price, real_share)

    def node_losses(self, sums: np.ndarray) -> np.ndarray:
        """The loss of each node as a leaf, from its [node, class] weights after emphasis."""
        mistakes = self._mistakes(sums).min(axis=1)
        mistakes = mistakes + _Z * self.real_share * np.sqrt(
            np.maximum(mistakes * (1 - mistakes / (sums.sum(axis=1) + 1e-9)), 0)
        )
        return mistakes + self.loss_per_bit * total_impurity(sums, "entropy")

    def row_losses(self, sums: np.ndarray) -> np.ndarray:
        """[node, class]: the loss of a row that ends there."""
        shares = sums + sums[0] / (2 * self.total)
        shares /= shares.sum(axis=1, keepdims=True)
        predicted = self._mistakes(sums).argmin(axis=1)
        return self.costs.T[predicted] - self.loss_per_bit * np.log2(shares + 1e-9)

    def _mistakes(self, sums: np.ndarray) -> np.ndarray:
        """[node, predicted]. Most costs are 1, so only the others are multiplied out."""
        extra = self.costs - 1 + np.eye(len(self.costs))
        unusual = np.flatnonzero(extra.any(axis=1))
        plain = sums.sum(axis=1, keepdims=True) - sums
        return plain + np.einsum("na,ap->np", sums[:, unusual], extra[unusual])
