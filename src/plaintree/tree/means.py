"""What was observed at each node of a regression tree, and what is predicted there."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from plaintree.schema import Column
from plaintree.tree import wording
from plaintree.tree.frozen import Frozen

FIGURES = ("prediction", "mean", "std", "low", "high")


@dataclass(frozen=True, eq=False)
class Means(Frozen):
    """The counterpart of `Outcomes`. Means and standard deviations are by weight."""

    classes: ClassVar[tuple[()]] = ()
    stored_classes: ClassVar[tuple[()]] = ()
    costs: ClassVar[None] = None
    positive: ClassVar[None] = None

    counts: np.ndarray  # [node, 1]: training rows, as float64.
    weights: np.ndarray
    prediction: np.ndarray
    mean: np.ndarray
    # These three may be all NaN, in a tree that was taken over without its rows.
    std: np.ndarray  # Of the rows themselves: it divides by n, not n - 1.
    low: np.ndarray
    high: np.ndarray
    notation: str = ""  # The target's, as in a Column.
    deviance: np.ndarray | None = None  # Half of Poisson's, to prune by. It is not saved.

    def _arrays(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if isinstance(part, np.ndarray)}

    def take(self, nodes: np.ndarray) -> Self:
        return replace(self, **{name: part[nodes] for name, part in self._arrays().items()})

    def impurities(self, criterion: str) -> np.ndarray:
        """Per node, impurity times weight."""
        if criterion == "poisson" and self.deviance is not None:
            return self.deviance
        if not self.knows("std"):  # Up to a constant, which no test's gain depends on.
            return -self.weights[:, 0] * (self.mean - self.mean[0]) ** 2
        return self.weights[:, 0] * self.std**2

    def knows(self, figure: str) -> bool:
        return not np.isnan(getattr(self, figure)[0])

    @cached_property
    def spread(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`std`, `low` and `high` for setting a scale, with stand-ins for any that are unknown."""
        std = np.nan_to_num(self.std)
        if self.knows("low"):
            return std, self.low, self.high
        return std, self.mean - std, self.mean + std

    @property
    def fitted_weights(self) -> np.ndarray:
        return self.weights

    @property
    def is_weighted(self) -> bool:
        return not np.array_equal(self.weights, self.counts)

    @cached_property
    def is_smoothed(self) -> bool:
        return not np.array_equal(self.prediction, self.mean)

    @cached_property
    def unit(self) -> str:
        return Column("", "number", notation=self.notation).written.unit

    def text(self, value: float) -> str:
        """With the target's unit, and as many decimals as tell the tree's answers apart."""
        return "-" if np.isnan(value) else wording.quantity(float(value), self._decimals, self.unit)

    @cached_property
    def _decimals(self) -> int:
        gaps = np.abs(self.prediction[1::2] - self.prediction[2::2])  # Between siblings.
        gap = np.quantile(gaps[gaps > 0], 0.25, method="lower") if gaps.any() else self.spread[0][0]
        size = np.median(np.abs(self.prediction))
        return max(wording.decimals_for(gap, 2), wording.decimals_for(max(size, gap), 3))
