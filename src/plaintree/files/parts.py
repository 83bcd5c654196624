"""One file of a source, and its cells before any kind is judged."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import IO, cast

import pyarrow as pa

from plaintree.errors import InputError, listed
from plaintree.files.arrays import texts
from plaintree.files.header import Row
from plaintree.limits import MAX_COLUMNS, MAX_ROWS, check_limit
from plaintree.schema import Column

BATCH_BYTES = 2**23
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
SUFFIXES = (".csv", ".tsv", ".parquet", ".pq", ".arff", ".xlsx", ".xls", ".ods", *JSON_SUFFIXES,
            ".feather", ".arrow", ".sav", ".zsav", ".dta", ".sas7bdat", ".xpt")  # fmt: skip


class File:
    """Bytes that can be read again, unzipped, even if they came from a pipe."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.name = "Standard input" if path == "-" else path
        self.suffix = Path(path.lower().removesuffix(".gz")).suffix
        self.data: bytes | None = None
        with self.guarded():
            if path == "-":
                self.data = sys.stdin.buffer.read()
            elif not Path(path).is_file():
                self.data = Path(path).read_bytes()
            self.size = Path(path).stat().st_size if self.data is None else len(self.data)
            self._unpack()
            with self.stored() as stream:
                self.zipped = stream.read(2) == b"\x1f\x8b"
            with self.open() as stream:
                self.start = stream.read(4096)

    def _unpack(self) -> None:
        """A zip of one table stands for that table. A workbook is a zip too, and stays one."""
        with self.stored() as stream:
            if stream.read(4) != b"PK\x03\x04":
                return
            import zipfile

            if not zipfile.is_zipfile(stream):
                return
            with zipfile.ZipFile(stream) as archive:
                names = [
                    name for name in archive.namelist() if not re.search(r"(^|/)(\.|__)|/$", name)
                ]
                if {"[Content_Types].xml", "mimetype", "content.xml"} & set(names):
                    return
                tables = [name for name in names if name.lower().endswith(SUFFIXES)] or names
                if len(tables) != 1:
                    raise InputError(
                        f"{self.name} is a zip of {len(tables):,} files ({listed(tables)}). "
                        "Unpack it, and give one of them or their folder."
                    )
                try:
                    self.data = archive.read(tables[0])
                except (zipfile.BadZipFile, RuntimeError) as error:  # Damaged, or locked.
                    raise OSError(str(error)) from None
        self.suffix, self.size = Path(tables[0].lower()).suffix, len(self.data)

    def stored(self) -> IO[bytes]:
        return open(self.path, "rb") if self.data is None else io.BytesIO(self.data)

    def open(self) -> IO[bytes]:
        if self.zipped:
            zipped = self.path if self.data is None else io.BytesIO(self.data)
            return cast(IO[bytes], gzip.open(zipped))
        return self.stored()

    def native(self) -> pa.NativeFile:
        """The same bytes for Arrow's threads, which then need nothing of Python."""
        if self.data is None:
            stream = pa.OSFile(self.path.encode(errors="surrogateescape"))
        else:
            stream = pa.BufferReader(arrow_copy(self.data))
        return pa.CompressedInputStream(stream, "gzip") if self.zipped else stream

    def text(self, encoding: str) -> IO[str]:
        return io.TextIOWrapper(self.open(), encoding, newline="")

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise InputError(
                f"{self.name} is not all in one encoding ({error}). "
                "Name the right one with --encoding, or save the file as UTF-8."
            ) from None
        except (OSError, EOFError, zlib.error, pa.ArrowInvalid) as error:
            cause = getattr(error, "strerror", None) or str(error).rstrip(".")
            raise InputError(f"{self.name} cannot be read: {cause}.") from None


def arrow_copy(data: bytes) -> pa.Buffer:
    """In memory of Arrow's own, which its threads can free without waiting for Python."""
    buffer = pa.allocate_buffer(len(data))
    memoryview(buffer).cast("B")[:] = data
    return buffer


class Part:
    separator = ""  # Empty unless the file is delimited text.
    declares_types = False  # Then a text column is text, whatever it looks like.
    numeric: Collection[int] = ()  # Columns of text cells that the file declares to be numbers.
    pointed: Collection[int] = ()  # Columns with fractions that the format itself wrote.
    keeps_case: Collection[int] = ()  # Columns whose values the file declares one by one.
    weight: str | None = None  # The column that holds the file's own weights.
    encoding, encoding_is_guessed = "", False
    # The rows of the latest batch, each with a comma for its line end, if a CSV can hold them so.
    copied_lines: pa.Array | None = None
    header: list[str]
    top: list[str] | None = None  # In a sheet or a CSV: the header's first row, as it is written.

    def __init__(self, file: File) -> None:
        self.file = file
        self.notes: list[str] = []

    def tables(self, whole: bool) -> Iterator[pa.Table]:
        """The rows in order, with columns as in `header`, in batches unless `whole`."""
        raise NotImplementedError

    def place(self, row: int) -> str:
        return f"row {row + 1:,}"

    def suit(self, at: int, trained: Column) -> None:
        """Where the file gives a column in two ways, use the one that a model was trained on."""


class LoadedPart(Part):
    """A format that is read in one piece."""

    table: pa.Table
    lines: Sequence[int] = ()
    line_word = "line"

    def tables(self, whole: bool) -> Iterator[pa.Table]:
        yield self.table

    def place(self, row: int) -> str:
        return f"{self.line_word} {self.lines[row]}" if self.lines else super().place(row)


def table_of(rows: Sequence[Row], width: int) -> pa.Table:
    columns = [texts(cell or None for cell in column) for column in zip_longest(*rows)]
    columns += [pa.nulls(len(rows), pa.string())] * (width - len(columns))
    return pa.Table.from_arrays(columns, [str(at) for at in range(width)])


def check_size(rows: int = 0, columns: int = 0) -> None:
    check_limit(columns, MAX_COLUMNS, "columns", "Keep only the columns that matter.")
    check_limit(rows, MAX_ROWS, "rows", "Read them in batches with --memory, or take a sample.")
