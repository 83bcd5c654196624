"""How a classification tree does on rows that it did not train on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plaintree.tree.class_figures import ClassFigures
from plaintree.tree.class_wording import estimate_text, measures, verdict
from plaintree.tree.outcomes import reaches
from plaintree.tree.wording import Measure

CHOSEN_HERE = "The cut-off was chosen on these same rows, so new rows may fall a little short."


@dataclass(frozen=True, repr=False)
class Estimate(ClassFigures):
    """Print it for a summary, or read `accuracy`, `interval`, `confusion`, `auc` and so on."""

    def __repr__(self) -> str:
        return estimate_text(self)

    def measures(self) -> list[Measure]:
        """Its figures in words, the one that the tree was fitted for first."""
        return measures(self)

    def judged(self) -> Self:
        """With a caution first, if the tree does no better than having none."""
        return replace(self, cautions=(*verdict(self), *self.cautions))

    def at_cutoff(self, cutoff: float) -> Self | None:
        """What the same rows say of other labels. None if their probabilities were not kept."""
        if not (self.ranking and self.ranking.levels):
            return None
        probabilities, actual, otherwise, weights = np.array(self.ranking.levels).T
        labels = np.where(
            reaches(probabilities, cutoff), self.classes.index(self.positive), otherwise
        )
        confusion, costs = np.zeros_like(self.confusion, float), 1 - np.eye(len(self.classes))
        np.add.at(confusion, (actual.astype(int), labels.astype(int)), weights)
        for one in self.costs:
            costs[self.classes.index(one.actual), self.classes.index(one.predicted)] = one.cost
        outdated = {*verdict(self), CHOSEN_HERE}
        return replace(
            self,
            confusion=tuple(map(tuple, confusion.tolist())),
            cost=None if self.cost is None else float((confusion * costs).sum() / weights.sum()),
            cutoff=cutoff,
            cautions=tuple(line for line in self.cautions if line not in outdated),
        ).judged()
