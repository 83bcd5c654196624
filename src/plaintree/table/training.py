"""The encoded table that every learner reads, with its labels and weights checked."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from plaintree import limits
from plaintree.errors import InputError
from plaintree.schema import Column
from plaintree.table.declared import Declared
from plaintree.table.describing import Described, Describer
from plaintree.table.encode import encode_for_scoring
from plaintree.table.frames import Frame, as_frame
from plaintree.table.roles import Examples, checked_weights, refuse_weightless
from plaintree.table.target import Target
from plaintree.threads import Workers

_FAR_ABOVE_ONE = 10


@dataclass(frozen=True)
class Table:
    """Rows of weight 0 are not here. `matrix` may be the caller's own array: never write to it."""

    columns: tuple[Column, ...]
    matrix: np.ndarray  # [row, column], float64 or float32, as schema.py encodes cells.
    target: Target
    labels: np.ndarray  # int32, or float64 for a NumericTarget.
    weights: np.ndarray | None = None  # None where all are 1.
    most_counts: int = limits.MAX_MODEL_COUNTS  # Under a limit on memory it is lower.

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> "Table":
        """A copy of some rows. A matrix that lies column by column stays so."""
        by_column = self.matrix.flags.f_contiguous
        matrix = self.matrix.T.take(rows, axis=1).T if by_column else self.matrix[rows]
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, matrix=matrix, labels=self.labels[rows], weights=weights)

    def only(self, columns: list[int]) -> "Table":
        kept = tuple(self.columns[at] for at in columns)
        return replace(self, columns=kept, matrix=self.matrix.T[columns].T)

    def with_weights_as_rows(self) -> tuple["Table", float]:
        """The table with weights that count as rows do, and the weight that one row stands for.

        Whole weights are repeats. Others are only relative, so they are scaled to a mean of 1.
        """
        if self.weights is None:
            return self, 1.0
        mean = float(np.sort(self.weights / len(self)).sum())  # Sorted, so row order cannot matter.
        if (self.weights != np.rint(self.weights)).any():
            return replace(self, weights=self.weights / mean), mean
        if mean > _FAR_ABOVE_ONE:
            warnings.warn(
                f"The weights are whole numbers with a mean of {mean:,.0f}, so each row counts as "
                "that many, and the tree may grow too large. If they are not counts of repeated "
                "rows, divide them by their mean.",
                stacklevel=5,
            )
        return self, 1.0

    def check_room(self, n_lines: int, what: str, remedy: str) -> None:
        """Refuse to hold a count of each class for so many nodes, rows or classes."""
        if self.most_counts < limits.MAX_MODEL_COUNTS:
            remedy = f"That limit follows from the memory allowed, so allow more. {remedy}"
        most = min(self.most_counts, limits.MAX_MODEL_COUNTS)
        found = n_lines * self.target.width
        limits.check_limit(found, most, f"class counts ({what} times classes)", remedy)

    def are_flags(self, columns: list[int]) -> np.ndarray:
        """Whether each column holds nothing but 0, 1 and blanks."""

        def is_flag(cells: np.ndarray) -> bool:
            return bool(((cells == 0) | (cells == 1) | np.isnan(cells)).all())

        first = self.matrix[:1000]  # Most columns are ruled out without reading them.
        return np.array([is_flag(first[:, at]) and is_flag(self.matrix[:, at]) for at in columns])

    def row_weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.weights is None else self.weights

    def class_totals(self) -> np.ndarray:
        return self.target.totals(self.labels, self.weights).astype(float)

    def weighted_by_class(self, factors: np.ndarray) -> "Table":
        if (factors == 1).all():
            return self
        weights = factors[self.labels] * self.row_weights()
        table = replace(self, weights=weights)
        return table if weights.all() else table.take(np.flatnonzero(weights))


def training_table(
    rows: Examples,
    declared: Declared | None = None,
    n_jobs: int | None = None,
    kind: Target | None = None,
) -> tuple[Table, list[Described]]:
    """The table, and what was found of each column. An identifier's cells are all missing."""
    frame = as_frame(rows.X)
    _check_shape(frame)
    target, labels = (kind or Target()).read(rows.y, frame.n_rows)
    weights, counted = checked_weights(rows.weights, frame.n_rows), None
    if weights is not None and not weights.all():
        counted = np.flatnonzero(weights)
        refuse_weightless(len(counted))
        labels, weights = labels[counted], weights[counted]
    if weights is not None and (weights == 1).all():
        weights = None
    describer = Describer(frame.names, declared or Declared())
    found, matrix = describer.encode_frame(frame, counted, n_jobs)
    columns = tuple(describer.finished(one.column) for one in found)
    return Table(columns, matrix, target, labels, weights), found


def scored_table(
    given: tuple[Column, ...], wanted: Sequence[int], kind: Target, rows: Examples
) -> Table:
    """Later rows, encoded with some of training's columns. Their classes are their own."""
    frame = as_frame(rows.X)
    matrix, places = encode_for_scoring(frame, given, wanted, Workers(1))
    columns = tuple(given[at] for at in wanted)
    if places != list(range(matrix.shape[1])):
        matrix = matrix[:, places]
    target, labels = kind.read(rows.y, frame.n_rows)
    return Table(columns, matrix, target, labels, checked_weights(rows.weights, frame.n_rows))


def _check_shape(frame: Frame) -> None:
    shape = (frame.n_rows, len(frame.names))
    if not frame.n_rows:
        raise InputError("The table has no rows to learn from.")
    if not frame.names:
        raise InputError(
            "The table has no columns to learn from: "
            f"0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )
    limits.check_limit(shape[0], limits.MAX_ROWS, "rows", "Fit from files, which are streamed.")
    limits.check_limit(shape[1], limits.MAX_COLUMNS, "columns", "Leave some out.")
