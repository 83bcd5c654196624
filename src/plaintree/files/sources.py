"""A path, glob or folder as one run of rows."""

import glob
import os
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from plaintree.errors import InputError, listed
from plaintree.files.arrays import (
    Mask,
    from_numpy,
    matches,
    present,
    raw_text,
    text,
    to_numpy,
)
from plaintree.files.delimited import Delimited
from plaintree.files.footers import footer
from plaintree.files.formats import Feather, JsonLines, Parquet
from plaintree.files.header import Names, column_names
from plaintree.files.options import ReadOptions
from plaintree.files.parts import JSON_SUFFIXES, SUFFIXES, File, Part
from plaintree.files.raw_column import SPACE
from plaintree.files.statistics import Statistics, statistics_format
from plaintree.letter_case import fold
from plaintree.schema import Column

Location = str | os.PathLike[str]


def find_files(location: Location) -> list[str]:
    path = os.fspath(location)
    if os.path.isdir(path):
        inside = (file.relative_to(path) for file in Path(path).rglob("*") if file.is_file())
        found = [
            os.path.join(path, file)
            for file in inside
            if file.name.lower().removesuffix(".gz").endswith(SUFFIXES)
            and not any(step.startswith((".", "_", "~$")) for step in file.parts)
        ]
    elif path == "-" or os.path.exists(path) or not re.search(r"[*?[]", path):
        return [path]
    else:
        found = [file for file in glob.glob(path, recursive=True) if os.path.isfile(file)]
    if not found:
        raise InputError(f"There is no table in {path}. Give a CSV, Parquet or Excel file.")
    return sorted(found, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file))


def open_part(file: File, options: ReadOptions) -> Part:
    """The file's first bytes tell its format, since a pipe has no name."""
    start = file.start.removeprefix(b"\xef\xbb\xbf")
    with file.guarded():
        if start.startswith(b"PAR1\x15") or file.suffix in (".parquet", ".pq"):
            return Parquet(file)
        if start.startswith((b"ARROW1", b"FEA1")):
            return Feather(file)
        if statistics_format(file):
            return Statistics(file, options)
        if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            from plaintree.files.workbooks import Excel

            return Excel(file, options)
        if options.sheet is not None:
            raise InputError(f"{file.name} is not a workbook, so it has no sheets. Drop --sheet.")
        if file.suffix in JSON_SUFFIXES or re.match(rb'[\s[]*\{\s*"', start):
            return JsonLines(file, options)
        if file.suffix == ".arff" or re.match(rb"(?i)(?:\s|%.*\n)*@relation\s", start):
            from plaintree.files.weka import Arff

            return Arff(file, options)
        return Delimited(file, options)


class Written(NamedTuple):
    """Rows as the source has them."""

    cells: pa.Table
    lines: pa.Array | None = None  # As `Part.copied_lines`.


@dataclass(frozen=True)
class RawBatch:
    cells: pa.Table
    first: int  # The source's row that the block started at, before empty rows were dropped.
    kept: NDArray[np.intp] | None = None
    lines: pa.Array | None = None  # As `Part.copied_lines`.

    def row(self, at: int) -> int:
        return self.first + (at if self.kept is None else int(self.kept[at]))

    def without(self, dropped: Mask) -> "RawBatch":
        kept = np.flatnonzero(~dropped)
        rows = kept if self.kept is None else self.kept[kept]
        return RawBatch(self.cells.take(from_numpy(kept)), self.first, rows)


class Source:
    def __init__(self, location: Location, files: list[File], options: ReadOptions) -> None:
        files = [file for file in files if file.size] or files  # Spark leaves empty parts.
        self.parts = [open_part(file, options) for file in files]
        self.first = self.parts[0]
        self.name = files[0].name if len(files) == 1 else os.fspath(location)
        self._folders = [_partitions(file.path, location) for file in files]
        own = column_names(self.first.header)
        self._keys = [key for key in self._folders[0] if key not in own]
        self.header = [*self._keys, *self.first.header]
        self.names = [*self._keys, *own]
        self.offset = len(self._keys)  # Where the files' own columns start.
        self._orders = [self._order(part, own) for part in self.parts]
        self.pointed = {
            self.offset + at
            for part, order in zip(self.parts, self._orders, strict=True)
            for at, own_at in enumerate(order)
            if own_at in part.pointed
        }
        self._starts: list[int] = []
        self._n_pages = 1
        self.notes = list(dict.fromkeys(note for part in self.parts for note in part.notes))
        if len(files) > 1:
            self.notes.append(f"Read {len(files):,} files as one table.")

    def suit(self, at: int, trained: Column) -> None:
        for part, order in zip(self.parts, self._orders, strict=True) if at >= self.offset else ():
            part.suit(order[at - self.offset], trained)

    def _order(self, part: Part, expected: list[str]) -> list[int]:
        names = column_names(part.header)
        if names == expected:
            return list(range(len(names)))
        if sorted(map(fold, names)) != sorted(map(fold, expected)):
            raise InputError(
                f"{part.file.name} and {self.first.file.name} have different columns "
                f"({listed(sorted(set(names) ^ set(expected)))}). Give files of one table."
            )
        return list(map(Names(names).find, expected))

    def place(self, row: int) -> str:
        at = bisect_right(self._starts, row) - 1
        part = self.parts[at]
        where = part.place(row - self._starts[at])
        return f"{where} of {part.file.name}" if len(self.parts) > 1 else where

    def blocks(self, whole: bool, scoring: bool) -> Iterator[RawBatch]:
        """Every row that is part of the table.

        Scoring keeps an empty row between others, so that the output lines up with the input.
        """
        starts, row = [], 0
        for part, order, folders in zip(self.parts, self._orders, self._folders, strict=True):
            starts.append(row)
            if len(starts) > len(self._starts):
                self._starts.append(row)
            is_sheet = part.top is not None
            held: list[RawBatch] = []  # From the last filled row on, as the end may need trimming.
            with part.file.guarded():
                for table in part.tables(whole):
                    constants = [_constant(folders.get(key), len(table)) for key in self._keys]
                    columns = [*constants, *table.select(order).columns]
                    lines = part.copied_lines if len(self.parts) == 1 and not self.offset else None
                    block = RawBatch(pa.Table.from_arrays(columns, self.header), row, None, lines)
                    row += len(table)
                    empty = _empty_rows(table) if is_sheet else np.zeros(len(table), bool)
                    dropped = self._between_pages(table, part.top, scoring) if part.top else empty
                    empty = empty | dropped
                    if (dropped := dropped if scoring else empty).any():
                        block = block.without(dropped)
                    if not empty.all():
                        yield from held
                        held = []
                    if len(block.cells):
                        held.append(block)
            yield from self._trim(held, scoring) if is_sheet and held else held
            for note in part.notes:  # Some are found only in the reading.
                self._note(note)

    def _between_pages(self, table: pa.Table, top: list[str], scoring: bool) -> Mask:
        """Headers that repeat, with the totals and titles above them."""
        dropped = _header_rows(table, top)
        headers = np.flatnonzero(dropped).tolist()
        self._n_pages = max(self._n_pages, len(headers) + 1)
        for start, stop in pairwise([-1, *headers]):
            rows, notes = footer(table.slice(start + 1, stop - start - 1), scoring, 1, True)
            dropped[[start + 1 + row for row in rows]] = True
            self._note("Left out rows that repeat the header.", *notes[: len(self.notes) < 8])
        return dropped

    def _trim(self, held: list[RawBatch], scoring: bool) -> list[RawBatch]:
        """Without what people leave below a table: empty rows, totals and footnotes."""
        block = held[0]
        own = block.cells.select(range(self.offset, len(self.header)))
        filled = np.flatnonzero(~_empty_rows(own))
        if not len(filled):
            return held
        end = int(filled[-1]) + 1
        if dropped := sum(len(other.cells) for other in held) - end:
            self._note(f"Left out {dropped:,} empty row{'s' * (dropped > 1)} below the table.")
        rows, notes = footer(own.slice(0, end), scoring, self._n_pages, False)
        self._note(*notes)
        if rows and min(rows) + len(rows) < end:  # Totals are scored, though a title is above them.
            return [
                block.without(np.isin(np.arange(len(own)), rows) | (np.arange(len(own)) >= end))
            ]
        end = min(rows, default=end)
        lines = block.lines and block.lines[:end]
        return [RawBatch(block.cells[:end], block.first, block.kept, lines)] if end else []

    def _note(self, *notes: str) -> None:
        self.notes += [note for note in dict.fromkeys(notes) if note not in self.notes]


def _partitions(path: str, location: Location) -> dict[str, str]:
    """The columns that folders such as year=2024 stand for, below the folder that was named."""
    from urllib.parse import unquote

    named = set(Path(location).parts)
    steps = [step.split("=", 1) for step in Path(path).parent.parts if step not in named]
    return {unquote(step[0]): unquote(step[1]) for step in steps if len(step) == 2}


def _constant(value: str | None, rows: int) -> pa.Array:
    return pa.repeat(text(None if value == "__HIVE_DEFAULT_PARTITION__" else value), rows)


def _empty_rows(table: pa.Table) -> Mask:
    # Most rows are settled by the first byte of their first cell.
    doubtful = [np.zeros(0, bool)]
    for chunk in table.column(0).chunks:
        if chunk.type != pa.string():
            doubtful.append(~present(chunk))
            continue
        starts, data = raw_text(chunk)
        first = data.take(starts[:-1], mode="clip") if len(data) else np.zeros(len(chunk))
        doubtful.append((starts[1:] == starts[:-1]) | (first <= 32) | (first > 127))
    empty = np.concatenate(doubtful)
    for column in table.columns:
        if not empty.any():
            break
        cells = column.filter(from_numpy(empty)).cast(pa.string())
        empty[np.flatnonzero(empty)] = ~matches(cells, f"[^{SPACE}]")
    return empty


def _header_rows(table: pa.Table, header: list[str]) -> Mask:
    """Files that were joined end to end repeat their header."""
    named = [(column, name) for column, name in zip(table.columns, header, strict=False) if name]
    all_text = all(column.type == pa.string() for column, _ in named)
    same = np.full(len(table), len(named) > 1 and all_text)
    for column, name in named:
        if not same.any():
            break
        same &= to_numpy(pc.equal(column, text(name)), bool)
    return same
