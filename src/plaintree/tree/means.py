"""What was observed at each node of a regression tree, and what is predicted there."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from plaintree.schema import Column
from plaintree.tree import wording

FIGURES = ("prediction", "mean", "std", "low", "high")


@dataclass(frozen=True, eq=False)
class Means:
    """The counterpart of `Outcomes`. Means and standard deviations are by weight."""

    classes: ClassVar[tuple[()]] = ()
    stored_classes: ClassVar[tuple[()]] = ()
    costs: ClassVar[None] = None
    positive: ClassVar[None] = None

    counts: np.ndarray  # [node, 1]: training rows, as float64.
    weights: np.ndarray
    prediction: np.ndarray
    mean: np.ndarray
    std: np.ndarray  # Of the rows themselves: it divides by n, not n - 1.
    low: np.ndarray
    high: np.ndarray
    notation: str = ""  # The target's, as in a Column.
    deviance: np.ndarray | None = None  # Half of Poisson's, to prune by. It is not saved.

    def __post_init__(self) -> None:
        for array in self._arrays().values():
            array.setflags(write=False)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Means, tuple(getattr(self, part.name) for part in fields(self))

    def _arrays(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if isinstance(part, np.ndarray)}

    def take(self, nodes: np.ndarray) -> Self:
        return replace(self, **{name: part[nodes] for name, part in self._arrays().items()})

    def impurities(self, criterion: str) -> np.ndarray:
        """Per node, impurity times weight."""
        if criterion == "poisson" and self.deviance is not None:
            return self.deviance
        return self.weights[:, 0] * self.std**2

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
        return wording.quantity(float(value), self._decimals, self.unit)

    @cached_property
    def _decimals(self) -> int:
        gaps = np.abs(self.prediction[1::2] - self.prediction[2::2])  # Between siblings.
        gap = np.quantile(gaps[gaps > 0], 0.25, method="lower") if gaps.any() else self.std[0]
        size = np.median(np.abs(self.prediction))
        return max(wording.decimals_for(gap, 2), wording.decimals_for(max(size, gap), 3))
