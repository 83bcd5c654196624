"""What was measured about a tree, and how it is worded. It holds totals only, never rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plaintree.errors import InputError
from plaintree.tree import wording
from plaintree.tree.class_estimate import Estimate
from plaintree.tree.class_figures import Lead
from plaintree.tree.error_estimate import ErrorEstimate, r2_text
from plaintree.typeset import Lines, printed


@dataclass(frozen=True)
class Size:
    """A line of the size table: what `max_leaf_nodes=leaves` gets wrong on unseen rows."""

    leaves: int
    error: float  # The share of the rows; for a numeric target, of the variance.
    cost: float | None = None
    rmse: float | None = None
    auc: float | None = None
    brier: float | None = None
    weighted_error: float | None = None  # With the class weights.


@dataclass(frozen=True)
class RunnerUp:
    """The best test on another column, at a node. Gains are in bits per row of the node;
    for a numeric target, they are shares of the node's variance.
    """

    node: int
    column: int
    gain: float
    chosen_gain: float
    threshold: float | None = None  # None for a category test, or one on missingness alone.


@dataclass(frozen=True)
class Stability:
    """How often the folds' trees tested a top test's column too, no deeper than it is."""

    node: int
    test: str  # The column's title.
    agreeing: int
    folds: int
    thresholds: tuple[str, ...] = ()  # The lowest and the highest that those folds chose.


@dataclass(frozen=True)
class Findings:
    estimate: Estimate | ErrorEstimate | None = None
    sizes: tuple[Size, ...] = ()
    runners_up: tuple[RunnerUp, ...] = ()
    stability: tuple[Stability, ...] = ()

    @property
    def lead(self) -> Lead:
        return self.estimate.lead if isinstance(self.estimate, Estimate) else "accuracy"

    def levels(self) -> np.ndarray:
        """The held-out probabilities, as ranking.py lays them out."""
        ranking = self.estimate.ranking if isinstance(self.estimate, Estimate) else None
        if not (ranking and ranking.levels):
            raise InputError(
                "A recall is reached on held-out rows of each class, and this tree has none. "
                "Fit it with an estimate, as plaintree.assess does, or give a cut-off."
            )
        return np.array(ranking.levels)

    def at_cutoff(self, cutoff: float) -> Self:
        """Scored again for the new labels. An estimate that cannot be is dropped, as outdated."""
        estimate = self.estimate.at_cutoff(cutoff) if isinstance(self.estimate, Estimate) else None
        return replace(self, estimate=estimate, sizes=self.sizes if estimate else ())

    def with_caution(self, caution: str) -> Self:
        assert self.estimate is not None
        cautions = (*self.estimate.cautions, caution)
        return replace(self, estimate=replace(self.estimate, cautions=cautions))

    def without_ranking(self) -> Self:
        """For a tree whose class of interest is now another."""
        if not isinstance(self.estimate, Estimate):
            return self
        estimate = replace(self.estimate, positive=None, brier=None, ranking=None)
        sizes = tuple(replace(size, auc=None, brier=None) for size in self.sizes)
        return replace(self, estimate=estimate, sizes=sizes)

    def __repr__(self) -> str:
        if self.estimate is None:
            return "No estimate was made. plaintree.assess makes one."
        steady = printed(stability_table(self.stability), (0, 2)) if self.stability else ""
        blocks = [repr(self.estimate), sizes_text(self.sizes, None, self.lead), steady]
        return "\n\n".join(filter(None, blocks))


def sizes_text(sizes: Sequence[Size], n_leaves: int | None = None, lead: Lead = "accuracy") -> str:
    """The size table. The line of `n_leaves` is marked as this tree's."""
    return printed(size_table(sizes, n_leaves, lead)) if sizes else ""


def size_table(sizes: Sequence[Size], n_leaves: int | None, lead: Lead) -> Lines:
    """In the measure that the tree was fitted for."""
    figures = [_figures(size, lead) for size in sizes]
    return [["leaves", *figures[0], ""]] + [
        [
            f"{size.leaves:,}",
            *(own.get(name, "-") for name in figures[0]),
            "this tree" * (size.leaves == n_leaves),
        ]
        for size, own in zip(sizes, figures, strict=True)
    ]


def _figures(size: Size, lead: Lead) -> dict[str, str]:
    if size.rmse is not None:
        return {"RMSE": wording.quantity(size.rmse), "R²": r2_text(1 - size.error)}
    ranking = {} if size.auc is None else {"AUC": wording.auc(size.auc)}
    if lead in ("probability", "cutoff") and size.brier is not None:
        return ranking | {"Brier score": wording.brier(size.brier)}
    if size.cost is not None:
        return {"cost per row": wording.cost(size.cost)} | ranking
    if size.weighted_error is not None:
        return {"weighted accuracy": wording.percent(1 - size.weighted_error)} | ranking
    return {"accuracy": wording.percent(1 - size.error)} | ranking


def stability_table(tests: Sequence[Stability]) -> Lines:
    return [["top test", "folds that agree", "their thresholds"]] + [
        [
            wording.inert(one.test),
            f"{one.agreeing} of {one.folds}",
            wording.inert(" to ".join(dict.fromkeys(one.thresholds))),
        ]
        for one in tests
    ]
