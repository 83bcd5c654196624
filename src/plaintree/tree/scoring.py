"""Answers for a whole table: class positions, probabilities and deciding leaves."""

from collections.abc import Callable
from typing import Any

import numpy as np

from plaintree.table.encode import encode_for_scoring
from plaintree.table.frames import as_frame
from plaintree.threads import Workers, thread_count
from plaintree.tree.layout import BLEND
from plaintree.tree.model import NO_DEFAULT, Tree
from plaintree.tree.outcomes import labels_array
from plaintree.tree.outputs import Output, as_outputs, outputs_of
from plaintree.tree.routing import CHUNK_ROWS, Reach, Router

SHARE_TIE = 1e-9  # Blended rules whose shares are this close are equally heavy.

_BLENDED_ENTRIES = 2**22  # How many (row, leaf, class) shares are held at once, at worst.


class Scoring:
    """One table, encoded for one tree. Each method gives one answer per row."""

    def __init__(
        self,
        tree: Tree,
        matrix: np.ndarray,
        router: Router | None = None,
        n_jobs: int | None = None,
    ) -> None:
        """With no router, the matrix has all of the tree's columns, in their order."""
        self.tree, self.matrix, self.router = tree, matrix, router or Router(tree.layout)
        self.n_threads = thread_count(n_jobs, len(matrix))

    @classmethod
    def of(cls, tree: Tree, X: Any, n_jobs: int | None = None) -> "Scoring":
        frame, tested = as_frame(X), tree.layout.tested_columns
        with Workers(thread_count(n_jobs, frame.n_rows)) as workers:
            matrix, positions = encode_for_scoring(frame, tree.columns, tested, workers)
        return cls(tree, matrix, tree.router(tuple(positions)), n_jobs)

    def predict(self, default: Any = NO_DEFAULT, classes: np.ndarray | None = None) -> np.ndarray:
        """Each row's label, as the entry of `classes` if that is given."""
        if means := self.tree.means:
            numbers = self._answer(means.prediction, self._mix)
            if default is not NO_DEFAULT:
                numbers = numbers if isinstance(default, int | float) else numbers.astype(object)
                numbers[self.without_branch()] = labels_array((default,))
            return numbers
        if default is NO_DEFAULT:
            return self.labels(labels_array(self.tree.classes) if classes is None else classes)
        answers = labels_array((*self.tree.classes, default))
        labels = self.labels(answers)
        labels[self.without_branch()] = answers[-1:]
        return labels

    def labels(self, classes: np.ndarray | None = None) -> np.ndarray:
        """The position of each row's predicted class, or the entry of `classes` there."""
        decide = self.tree.by_class.blended_labels
        named = np.arange(len(self.tree.classes)) if classes is None else classes
        return self._answer(named[self.tree.labels], lambda reach: named[decide(self._mix(reach))])

    def rules(self) -> np.ndarray:
        return self.tree.rule_numbers[self.leaves()]

    def outputs(self) -> tuple[list[Output], np.ndarray]:
        """The outputs, and each row's place in their values. Rows at one leaf share a place."""
        tree = self.tree
        if tree.blends:
            per_row = self.labels(), self.probabilities(), self.rules()
            return as_outputs(tree, *per_row), np.arange(len(self.matrix))
        leaves = self.leaves()
        reached = np.bincount(leaves, minlength=len(tree.layout)) > 0
        return outputs_of(tree, nodes=reached), (reached.cumsum() - 1)[leaves]

    def probabilities(self) -> np.ndarray:
        return self._answer(self.tree.probabilities, self._mix)

    def leaves(self) -> np.ndarray:
        """Each row's leaf; for a blended row the heaviest, and of equals the first in reading."""
        return self._answer(np.arange(len(self.tree.layout)), self._heaviest)

    def without_branch(self) -> np.ndarray:
        """Whether a row meets a test that training never sent its category through."""
        stuck = ~self.tree.layout.is_leaf | self.tree.is_empty
        # In a many-way tree, such a row ends at an empty leaf of its own.
        router = Router(self.tree.layout, self.router.positions, strict=not self.tree.many_way)
        scoring = Scoring(self.tree, self.matrix, router, self.n_threads)
        return scoring._answer(stuck, lambda reach: np.bincount(reach.rows, stuck[reach.nodes]) > 0)

    def reach(self) -> Reach:
        """Every leaf that each row ends at, with its share."""
        return self.router.reach(self.matrix, self.tree.shares)

    def _answer(self, at_node: np.ndarray, blended: Callable[[Reach], np.ndarray]) -> np.ndarray:
        tree = self.tree
        answers = np.empty((len(self.matrix), *at_node.shape[1:]), at_node.dtype)

        def answer_chunk(start: int, _: int) -> None:
            matrix, out = (part[start : start + CHUNK_ROWS] for part in (self.matrix, answers))
            nodes = self.router.stops(matrix)
            at_node.take(nodes, axis=0, out=out, mode="clip")
            if tree.blends:
                rows = np.flatnonzero(tree.layout.missing[nodes] == BLEND)
                step = max(64, _BLENDED_ENTRIES // tree.n_leaves)
                for some in (rows[at : at + step] for at in range(0, len(rows), step)):
                    out[some] = blended(self.router.reach(matrix[some], tree.shares))

        with Workers(self.n_threads) as workers:
            workers.share(answer_chunk, range(0, len(answers), CHUNK_ROWS))
        return answers

    def _mix(self, reach: Reach) -> np.ndarray:
        by_class = self.tree.probabilities.T
        mixed = [np.bincount(reach.rows, reach.shares * share[reach.nodes]) for share in by_class]
        return np.stack(mixed, axis=1)

    def _heaviest(self, reach: Reach) -> np.ndarray:
        largest = np.zeros(reach.rows.max() + 1)
        np.maximum.at(largest, reach.rows, reach.shares)
        heavy = reach.shares >= largest[reach.rows] - SHARE_TIE
        numbers = np.full(len(largest), len(self.tree.layout))
        np.minimum.at(numbers, reach.rows[heavy], self.tree.rule_numbers[reach.nodes[heavy]])
        return self.tree.rule_leaves[numbers - 1]
