"""Reading a table: one pass gathers statistics on each column, and a second gives it its type."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

import pyarrow as pa

from plaintree.errors import InputError
from plaintree.files import decimals
from plaintree.files.column_stats import ColumnStats
from plaintree.files.delimited import Delimited
from plaintree.files.kinds import KindChooser, WantedColumn
from plaintree.files.numbers import MARKS
from plaintree.files.options import ReadOptions
from plaintree.files.parts import File, check_size
from plaintree.files.plans import Plan
from plaintree.files.raw_column import RawColumn
from plaintree.files.sizing import estimate_size
from plaintree.files.sources import Location, RawBatch, Source, Written, find_files
from plaintree.files.targets import TargetLook, TargetStats
from plaintree.files.wanted_columns import WantedTarget, check_header, for_scoring, for_training
from plaintree.progress import Progress, unreported
from plaintree.schema import Column
from plaintree.threads import ahead

T = TypeVar("T")
_CELLS_WORTH_THREADS = 200_000


class Batches:
    """A source whose kinds were judged on all its rows. Unless `in_memory`, each use rereads it.

    `target` is a name, or -1 for the last column. Its labels stay as written: they are int64 only
    if all are plain whole numbers. Rows without a label stay in the table, with a null. With
    `task="regression"` they are read as numbers; a function chooses the task from their look.

    `columns`, a model's, turn on scoring. The table then holds those whose `name` is in `needed`,
    named by their `title`. A `target` comes last, as text; without `needs_target`, only if the
    source has it. Rows to be scored are given as they are read, for as long as no later row could
    change what they mean. So `rows` and `notes` are complete only once all have been given.
    """

    def __init__(
        self,
        path: Location,
        options: ReadOptions | None = None,
        *,
        target: WantedTarget = None,
        columns: Sequence[Column] | None = None,
        needed: Collection[str | int] | None = None,
        progress: Progress | None = None,
        in_memory: bool = False,
        task: str | Callable[[TargetLook], str] = "classification",
        needs_target: bool = True,
    ) -> None:
        options = options or ReadOptions()
        self._progress = progress or unreported
        self._progress("Reading", None)
        if in_memory:
            check_size(estimate_size(path).rows)
        files = [File(name) for name in find_files(path)]
        self._scoring = columns is not None
        self._kept: list[tuple[RawBatch, list[RawColumn]]] | None = [] if in_memory else None
        if columns is not None:
            source, options, self._all_wanted = _opened_for_model(
                lambda options: Source(path, files, options),
                options,
                partial(
                    for_scoring,
                    target=target,
                    columns=columns,
                    needed=needed,
                    numeric_target=task == "regression",
                    needs_target=needs_target,
                ),
            )
        else:
            source = Source(path, files, options)
            if in_memory and not options.missing:
                _take_short_cut(source, options, target)
        self._source = source
        blocks = source.blocks(in_memory, self._scoring)
        first = next(blocks, None)
        if first is None and columns is None:
            raise InputError(f"{source.name} has no rows below its header. Add some.")
        if first is not None and columns is None:
            self._all_wanted = for_training(source, options, target, first.cells)
        self.rows, self._options = 0, options
        self._blank = {at for at, name in enumerate(source.header) if not name.strip()}
        label = next((wanted for wanted in self._all_wanted if wanted.is_target), None)
        blocks = chain([first] if first else [], blocks)
        in_passing = first and self._scoring and not (in_memory or self._blank)
        self._unjudged = blocks if in_passing else None
        if not in_passing:
            self._survey_for_task(blocks, None if self._scoring else label, task)
            self._judge(source.notes)
        self.from_csv = all(part.separator for part in source.parts)
        self.notes, self.weight = source.notes, source.first.weight
        self.remembered = _to_remember(source, options)
        self.target = label.name if label else None

    def _survey_for_task(
        self,
        blocks: Iterable[RawBatch],
        target: WantedColumn | None,
        task: str | Callable[[TargetLook], str],
    ) -> None:
        """A target whose task is still open is counted both as words and as numbers."""
        undecided = None
        if target and task == "regression":
            target.stats, target.numeric = ColumnStats(as_text=False), True
        elif target and callable(task) and not (target.categorical or target.never_numbers):
            undecided = TargetStats(target.stats)
        self._survey(blocks, undecided)
        if target and callable(task):
            look = undecided.look(target.name) if undecided else None
            if (
                task(look or TargetLook(target.name, "classification")) == "regression"
                and undecided
            ):
                target.stats, target.numeric = undecided.numbers, True

    def _survey(self, blocks: Iterable[RawBatch], undecided: TargetStats | None = None) -> None:
        for block in blocks:
            cells = self._observe(block, undecided)
            self._progress(f"Reading ({self.rows:,} rows)", None)
            if self._kept is not None:
                check_size(self.rows)
                self._kept.append((block, cells))

    def _observe(self, block: RawBatch, undecided: TargetStats | None = None) -> list[RawColumn]:
        def observe(wanted: WantedColumn, column: RawColumn) -> None:
            if undecided and wanted.is_target:
                undecided.add(column, block.row)
            elif wanted.trained is None or not wanted.stats.as_text:
                wanted.stats.add(column, block.row)

        self.rows, cells = self.rows + len(block.cells), self._cells(block)
        self._blank = {at for at in self._blank if _is_blank(block.cells.column(at))}
        self._each(observe, block, self._all_wanted, cells)
        return cells

    def _judged_in_passing(
        self, blocks: Iterator[RawBatch]
    ) -> Iterator[tuple[RawBatch, list[RawColumn]]]:
        """At the first block that is not plain, the rest of the source is surveyed after all."""
        for number, block in enumerate(blocks, 1):
            cells = self._observe(block)
            if not all(map(_is_plain, self._all_wanted, cells)):
                self._survey(islice(self._source.blocks(False, True), number, None))
                self._judge(self.notes)
                yield block, cells
                yield from ((later, self._cells(later)) for later in blocks)
                return
            self._judge([])
            yield block, cells
        self._judge(self.notes)

    def _judge(self, notes: list[str]) -> None:
        source, options = self._source, self._options
        # Empty columns are dropped only at the edges, where they are a sheet's margin.
        if not options.header:
            filled = [at for at in range(len(source.header)) if at not in self._blank] or [0]
            self._blank -= set(range(filled[0], filled[-1] + 1))
        if not self._scoring and options.header:
            check_header(source, self._all_wanted)
        chooser = KindChooser(
            self._all_wanted,
            options,
            source.first.separator,
            source.pointed,
            source.place,
            notes,
        )
        chooser.has_separators = len(source.header) > 1
        chooser.encoding = next((p.encoding for p in source.parts if p.encoding_is_guessed), "")
        self._plans: dict[int, Plan] = {
            order: chooser.plan(wanted)
            for order, wanted in enumerate(self._all_wanted)
            if self._scoring or wanted.is_target or wanted.position not in self._blank
        }
        self._shown = [at for at in range(len(source.header)) if at not in self._blank]
        written = source.header if options.header else source.names
        self._written = [written[at] for at in self._shown]
        self.schema = pa.schema([plan.arrow_field() for plan in self._plans.values()])

    def _cells(self, block: RawBatch) -> list[RawColumn]:
        return [
            RawColumn(block.cells.column(s.position), s.notation.missing) for s in self._all_wanted
        ]

    def _each(self, work: Callable[..., T], block: RawBatch, *arguments: Sequence[Any]) -> list[T]:
        """Arrow's kernels release the GIL, so columns are worked on side by side."""
        rows, count = len(block.cells), len(arguments[0])
        if rows < 5000 or rows * count < _CELLS_WORTH_THREADS or (self._scoring and not self._kept):
            return list(map(work, *arguments))
        from concurrent.futures import ThreadPoolExecutor

        results = []
        pool = ThreadPoolExecutor(pa.cpu_count())
        try:
            for result in pool.map(work, *arguments):
                results.append(result)
                if self._kept is not None:
                    self._progress("Judging columns", len(results) / count)
        finally:
            pool.shutdown(cancel_futures=True)
        return results

    def with_cells(self) -> Iterator[tuple[pa.Table, Written]]:
        """Each batch typed, and as it was written. A table with no rows gives one empty batch."""
        if not (self.rows or self._unjudged):
            nothing = [pa.nulls(0, pa.string())] * len(self._shown)
            typed = [pa.nulls(0, field.type) for field in self.schema]
            yield (
                pa.Table.from_arrays(typed, schema=self.schema),
                Written(pa.Table.from_arrays(nothing, self._written)),
            )
            return
        again = ((block, self._cells(block)) for block in self._source.blocks(False, self._scoring))
        unjudged, self._unjudged = self._unjudged, None
        for block, cells in (
            self._judged_in_passing(ahead(unjudged)) if unjudged else self._kept or again
        ):
            chosen = [cells[order] for order in self._plans]
            typed = self._each(Plan.read, block, list(self._plans.values()), chosen)
            table = pa.Table.from_arrays(typed, schema=self.schema)
            written = block.cells.select(self._shown).rename_columns(self._written)
            yield (
                (table if typed else block.cells.select([])),
                Written(written, None if self._blank else block.lines),
            )

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        for table, _ in self.with_cells():
            yield from table.combine_chunks().to_batches()

    def table(self) -> pa.Table:
        """All the rows, typed."""
        return pa.concat_tables([typed for typed, _ in self.with_cells()])


def read_table(
    path: Location,
    *,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header: bool = True,
    skip_rows: int | None = None,
    header_rows: int | None = None,
    missing: Sequence[str] | None = None,
    keep_case: bool = False,
    categorical: Sequence[str] = (),
    numeric: Sequence[str] = (),
    ignore: Sequence[str] = (),
    decimal: str | None = None,
    date_order: str | None = None,
    last_year: int | None = None,
    target: str | None = None,
) -> pa.Table:
    """Read a file into an Arrow table, exactly as the command line does.

    Each column becomes numbers, dates, durations, times or text. Options are needed only where a
    file is ambiguous, and the error then names the one to give.

    Parameters
    ----------
    path : str or Path
        A CSV, Excel, Parquet, Feather, JSON Lines, ARFF, SPSS, Stata or SAS file, or a folder.
    encoding : str, optional
        Such as "cp1252".
    sheet : str or int, optional
        By name, or by position from 1.
    header, skip_rows, header_rows
        Whether there are names, how many rows come before them, and how many rows they take.
    missing : list of str, optional
        Words that mean unknown.
    keep_case : bool, default False
        Keep spellings such as Yes and YES apart.
    categorical, numeric, ignore : list of str
        Columns to read as codes, to read as numbers in spite of leading zeros, or to leave out.
    decimal : "point" or "comma", optional
        The mark in numbers such as 1,234.
    date_order : "dmy" or "mdy", optional
        The order in dates such as 01/02/2024.
    last_year : int, optional
        The latest year that two digits can stand for.
    target : str, optional
        A column of labels, to keep as they are written.

    Examples
    --------
    >>> read_table("examples/loans.csv").num_rows
    600
    """
    options = ReadOptions(
        encoding, sheet, header, skip_rows, header_rows, missing or (), keep_case, categorical,
        numeric, ignore, decimal, date_order, last_year,
    )  # fmt: skip
    return Batches(path, options, target=target, in_memory=True).table()


def _to_remember(source: Source, options: ReadOptions) -> dict[str, Any]:
    """How this source was read, where another file like it might be read otherwise."""
    encoding = source.first.encoding
    said = {
        "sheet": None if options.sheet is None else getattr(source.first, "sheet", None),
        "header": options.header and None,
        "skip_rows": options.skip_rows,
        "header_rows": options.header_rows,
        "encoding": None if encoding.lower().startswith("utf") else encoding or None,
    }
    return {name: value for name, value in said.items() if value is not None}


def _opened_for_model(
    opened: Callable[[ReadOptions], Source],
    options: ReadOptions,
    find: Callable[[Source, ReadOptions], list[WantedColumn]],
) -> tuple[Source, ReadOptions, list[WantedColumn]]:
    """As any file is; or, if that does not find the model's columns, as its training file was."""
    try:
        source = opened(options)
        return source, options, find(source, options)
    except InputError:
        layout = {k: v for k, v in options.remembered.items() if k not in ("sheet", "encoding")}
        with suppress(InputError):
            if layout and options.header and not (options.skip_rows or options.header_rows):
                source = opened(options := replace(options, **layout))
                source.notes.append("Its header is found as the training file's was.")
                return source, options, find(source, options)
        raise


def _take_short_cut(source: Source, options: ReadOptions, target: WantedTarget) -> None:
    part = source.first
    if len(source.parts) > 1 or source.offset or not isinstance(part, Delimited):
        return
    if part.file.size >= decimals.WORTHWHILE_BYTES:
        all_wanted = for_training(source, options, target, pa.table({}))
        part.parse_decimals({s.position for s in all_wanted if not s.stats.as_text})


def _is_blank(column: pa.ChunkedArray) -> bool:
    return column.null_count == len(column) or not RawColumn(column, ()).values.drop_null()


def _is_plain(wanted: WantedColumn, cells: RawColumn) -> bool:
    """Whether these cells can be read in only one way, whatever the rest of the column holds."""
    seen, trained = wanted.stats, wanted.trained
    if seen.as_text or cells.column.null_count == len(cells.column):
        return True
    is_in_doubt = bool(seen.doubt) and len(seen.styles(MARKS)) != 1
    is_measure = trained is not None and trained.kind != "category"
    return is_measure and cells.quick is not None and not is_in_doubt
