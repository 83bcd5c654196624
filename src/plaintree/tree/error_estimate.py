"""How far a regression tree's predictions are from the truth, and how that is worded."""

import math
from dataclasses import dataclass

from plaintree.tree import wording
from plaintree.tree.wording import Measure


@dataclass(frozen=True)
class ErrorEstimate:
    """How a regression tree does on rows that it did not train on."""

    method: str  # A phrase, such as "5-fold cross-validation".
    n_rows: int
    rmse: float  # The root of the mean squared error.
    mae: float  # The mean absolute error.
    interval: tuple[float, ...]  # For `rmse`, at 95%.
    baseline: float  # The `rmse` of always predicting these rows' mean.
    # Rows by [actual][predicted], in equal steps across `grid_range`. Edge cells take the rest.
    grid: tuple[tuple[int, ...], ...]
    grid_range: tuple[float, ...]
    unit: str = ""
    cautions: tuple[str, ...] = ()
    n_independent: int | None = None  # What the rows are worth, where some are copies.

    @property
    def r2(self) -> float:
        """The share of the variance that is explained. It is negative if the mean does better."""
        return 1 - unexplained(self.rmse, self.baseline)

    def text(self, error: float) -> str:
        """With enough decimals to tell the ends of the interval apart."""
        width = self.interval[1] - self.interval[0]
        decimals = max(wording.decimals_for(error, 3), wording.decimals_for(width, 1))
        return wording.quantity(error, decimals, self.unit)

    def measures(self) -> list[Measure]:
        """Its figures in words, the main one first."""
        low, high = map(self.text, self.interval)
        how = f"{wording.inert(self.method)}, {wording.counted(self.n_rows, 'row')}"
        return [
            Measure("Error (RMSE)", self.text(self.rmse), f"95% interval {low} to {high}; {how}"),
            Measure("Always predicting the mean", self.text(self.baseline)),
            Measure("Mean absolute error", self.text(self.mae)),
            Measure("Share of the variance explained (R²)", r2_text(self.r2)),
        ]

    def __repr__(self) -> str:
        cautions = "\n".join(f"Caution: {wording.inert(line)}" for line in self.cautions)
        return "\n\n".join(filter(None, ["\n".join(map(str, self.measures())), cautions]))


def unexplained(rmse: float, baseline: float) -> float:
    """As in scikit-learn, a constant target is explained wholly or not at all."""
    return min(rmse / baseline, 1e100) ** 2 if baseline else float(rmse > 0)


def r2_text(r2: float) -> str:
    """Rounded down, so that only a perfect tree shows 1."""
    return (
        f"{math.floor(r2 * 1000 + 1e-9 * (r2 < 0.9995)) / 1000:.3f}" if r2 > -1e6 else f"{r2:.3g}"
    )
