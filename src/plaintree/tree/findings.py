"""What was measured about a tree when it was fitted. It holds totals only, never rows."""

import math
from dataclasses import dataclass

import numpy as np

from plaintree.schema import Value

_Z_95 = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """How a tree does on rows that it did not train on."""

    method: str  # A phrase, such as "5-fold cross-validation".
    classes: tuple[Value, ...]
    confusion: tuple[tuple[float, ...], ...]  # [actual][predicted], in weight.
    n_rows: int
    baseline: float  # The accuracy of always guessing the commonest class.
    cost: float | None = None  # Per row, where there are costs.
    baseline_cost: float | None = None  # That of always giving the one cheapest answer.
    cautions: tuple[str, ...] = ()  # Sentences that a reader should not miss.

    def __repr__(self) -> str:
        from plaintree.show.findings import estimate_text

        return estimate_text(self)

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion) / np.sum(self.confusion))

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the accuracy."""
        accuracy, spread = self.accuracy, _Z_95**2 / self.n_rows
        margin = math.sqrt(spread * accuracy * (1 - accuracy) + spread**2 / 4)
        centre = accuracy + spread / 2
        return max(0.0, (centre - margin) / (1 + spread)), min(
            1.0, (centre + margin) / (1 + spread)
        )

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


@dataclass(frozen=True)
class Size:
    """A line of the size table: what `max_leaf_nodes=leaves` gets wrong on unseen rows."""

    leaves: int
    error: float
    cost: float | None = None


@dataclass(frozen=True)
class RunnerUp:
    """The best test on another column, at a node. Gains are in bits per row of the node."""

    node: int
    column: int
    gain: float
    chosen_gain: float
    threshold: float | None = None  # None for a category test, or one on missingness alone.


@dataclass(frozen=True)
class Findings:
    estimate: Estimate | None = None
    sizes: tuple[Size, ...] = ()
    runners_up: tuple[RunnerUp, ...] = ()

    def __repr__(self) -> str:
        from plaintree.show.findings import sizes_text

        if self.estimate is None:
            return "No estimate was made. plaintree.assess makes one."
        sizes = [sizes_text(self.sizes, None)] if self.sizes else []
        return "\n\n".join([repr(self.estimate), *sizes])
