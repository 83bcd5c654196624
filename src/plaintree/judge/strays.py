"""Counting the cells of later tables that are blank, or that hold a category new to the tree."""

import numpy as np

from plaintree.schema import UNSEEN
from plaintree.table.encode import locate
from plaintree.table.frames import Frame
from plaintree.tree.model import Tree
from plaintree.tree.scoring import Scoring
from plaintree.tree.wording import counted

_COLUMNS_NAMED = 8


class StrayCounts:
    """Each list has an entry for each tested column."""

    def __init__(self, tree: Tree) -> None:
        self._tree, self.columns = tree, [tree.columns[at] for at in tree.layout.tested_columns]
        self.blanks, self.unseen = [0] * len(self.columns), [0] * len(self.columns)
        self.examples = [""] * len(self.columns)

    def score(self, frame: Frame) -> Scoring:
        tree, tested = self._tree, self._tree.layout.tested_columns
        scoring = Scoring.of(tree, frame)
        for at, place in enumerate((scoring.router.positions or {}).values()):
            values = scoring.matrix[:, place]
            self.blanks[at] += int(np.isnan(values).sum())
            if self.columns[at].kind == "category" and (unseen := values == UNSEEN).any():
                if not self.unseen[at]:
                    positions, distinct = frame.cells(
                        locate(frame, tree.columns, tested)[at]
                    ).factorized()
                    self.examples[at] = str(distinct[positions[unseen.argmax()]])[:40]
                self.unseen[at] += int(unseen.sum())
        return scoring

    def notes(self) -> list[str]:
        notes = []
        for counts, noun in ((self.blanks, "blank value"), (self.unseen, "unseen value")):
            ranked = sorted(np.flatnonzero(counts).tolist(), key=counts.__getitem__, reverse=True)
            parts = [
                f"{counts[at]:,} in {self.columns[at].title!r}"
                + f" (such as {self.examples[at]!r})" * (counts is self.unseen)
                for at in ranked[:_COLUMNS_NAMED]
            ]
            listing = ", ".join(parts) + ", ..." * (len(ranked) > len(parts))
            if parts:
                notes.append(f"{counted(sum(counts), noun)} in the columns tested: {listing}.")
        return notes
