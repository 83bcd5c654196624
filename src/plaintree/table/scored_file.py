"""A file that is read a batch at a time for a model's columns, perhaps with true labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from plaintree.errors import InputError
from plaintree.files.arrays import from_numpy
from plaintree.files.options import ReadOptions
from plaintree.files.reading import Batches
from plaintree.files.sizing import estimate_size
from plaintree.files.sources import Written
from plaintree.files.wanted_columns import WantedTarget
from plaintree.progress import Progress
from plaintree.schema import Column
from plaintree.table.frames import Frame, as_frame
from plaintree.table.roles import Examples, has_label, labelled, weights_in
from plaintree.table.target import Target
from plaintree.threads import ahead

_WHOLE_BYTES = 2**25  # A larger table is never held whole.


class ScoredFile:
    def __init__(
        self,
        path: str,
        options: ReadOptions,
        columns: Sequence[Column],
        progress: Progress,
        target: WantedTarget = None,
        weight: str | None = None,
        needed: Sequence[Column] | None = None,
        kind: Target | None = None,
        needs_target: bool = True,
    ) -> None:
        """Of the model's `columns`, the file must have those that are `needed`; by default, all."""
        self.needed, self.weight = columns if needed is None else needed, weight
        self._kind = kind or Target()
        weighing = [column for column in columns if column.title == weight]
        if weight is not None and not weighing:
            weighing = [Column(weight, "number")]
            columns = [*columns, *weighing]
        size = estimate_size(path)
        self._n_rows = size.rows  # Roughly.
        self.source = Batches(
            path,
            options,
            target=target,
            columns=columns,
            needed={column.name for column in (*self.needed, *weighing)},
            progress=progress,
            in_memory=size.bytes < _WHOLE_BYTES,
            task=self._kind.task,
            needs_target=needs_target,
        )
        self.notes, self.done, self._progress = self.source.notes, 0, progress

    def with_cells(self) -> Iterator[tuple[Frame, Written]]:
        """Each batch under the model's own names, and as it was written."""
        return ((self._frame(typed), written) for typed, written in self._batches())

    def examples(self) -> Iterator[Examples]:
        """The rows of each batch that have a label."""
        n_labelled = 0
        for typed, _ in self._batches():
            self._kind.check(typed.columns[-1], self.done)
            rows, weights = labelled(typed, typed.num_columns - 1, self.weight, self.done)
            n_labelled += len(rows)
            yield Examples(self._frame(rows), rows.columns[-1], weights)
        if not n_labelled:
            raise InputError("There are no labelled rows to score.")
        if blanks := self.done - n_labelled:
            self.notes.append(f"Left out {blanks:,} row{'s' * (blanks > 1)} with no label.")

    def with_any_labels(self) -> Iterator[tuple[Frame, Any, Any, Any]]:
        """Each whole batch, its weights, the labels that it has, and which rows have those."""
        for typed, _ in self._batches():
            weights = (
                None if self.weight is None else weights_in(typed, self.weight, None, self.done)
            )
            y = known = None
            if self.source.target is not None:
                self._kind.check(typed.columns[-1], self.done)
                known = has_label(typed, typed.num_columns - 1)
                y = typed.columns[-1].filter(from_numpy(known))
            yield self._frame(typed), weights, y, known

    def _batches(self) -> Iterator[tuple[pa.Table, Written]]:
        for typed, written in ahead(self.source.with_cells()):
            self._progress("Predicting", self.done / max(1, self._n_rows, self.source.rows))
            yield typed, written
            self.done += len(written.cells)

    def _frame(self, table: pa.Table) -> Frame:
        place = {name: at for at, name in reversed(list(enumerate(table.column_names)))}
        frame = as_frame(table.select([place[column.title] for column in self.needed]))
        return replace(frame, names=[column.name for column in self.needed], n_rows=len(table))
