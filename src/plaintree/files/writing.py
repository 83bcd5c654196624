"""Writing batches of predictions to CSV or Parquet, whole or not at all."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, cast

import pyarrow as pa
import pyarrow.compute as pc

from plaintree.atomic import replacing
from plaintree.errors import InputError
from plaintree.files.arrays import as_text, from_numpy, matches, raw_text, text, texts, whole
from plaintree.files.sources import Location

_FORMULA = r"^\s*[-+=@＝＋－＠]|^[\t\r]"
_HARMLESS = r"^\s*(?:[-+=@]+|[-+]\p{Sc}?(?:[\d.,]+(?:[eE][-+]?\d+)?%?|inf))\s*$"
_ROWS_AT_ONCE, _ROWS_WORTH_SYNCING = 65_536, 10_000


class TableWriter:
    def __init__(
        self, stream: IO[bytes], parquet: bool, closing: ExitStack, draft: IO[bytes] | None
    ) -> None:
        self._draft = draft  # The file itself, where the output is an ordinary one.
        self._stream, self._is_parquet, self._closing = stream, parquet, closing
        self._parquet: Any = None
        self._started = False
        self._guarded = 0

    @property
    def notes(self) -> list[str]:
        if not self._guarded:
            return []
        cells = "1 cell" if self._guarded == 1 else f"{self._guarded:,} cells"
        return [f"Put an apostrophe before {cells} that a spreadsheet would run as a formula."]

    def write(
        self,
        given: pa.Table,
        added: pa.Table | None = None,
        from_csv: bool = False,
        lines: pa.Array | None = None,
    ) -> None:
        """Add rows, with more columns. Cells that came from a CSV are never altered.

        `lines` has the given rows as they are to be written, each ending in a comma.
        """
        columns, names = given.columns, given.column_names
        n_copied = len(names) * from_csv
        if added is not None:
            columns, names = [*columns, *added.columns], [*names, *added.column_names]
        if self._is_parquet:
            self._write_parquet(pa.Table.from_arrays(columns, names))
            return
        if not self._started:
            self._started = True
            header = [self._quoted(texts(names[:n_copied]), False)]
            header.append(self._quoted(texts(names[n_copied:]), True))
            self._stream.write((",".join(pa.concat_arrays(header).to_pylist()) + "\n").encode())
        for start in range(0, len(given), _ROWS_AT_ONCE):
            own = slice(start, start + _ROWS_AT_ONCE)
            wanted = range(0 if lines is None else given.num_columns, len(columns))
            text_rows = _lines([self._field(columns[at][own], at >= n_copied) for at in wanted])
            starts, data = raw_text(text_rows if lines is None else _join(lines[own], text_rows))
            self._stream.write(data[starts[0] : starts[-1]].data)
        if self._draft and len(given) > _ROWS_WORTH_SYNCING:
            os.fsync(self._draft.fileno())  # The disk works while the next rows are being scored.

    def _write_parquet(self, table: pa.Table) -> None:
        from pyarrow.parquet import ParquetWriter

        if self._parquet is None:
            self._parquet = self._closing.enter_context(ParquetWriter(self._stream, table.schema))
        self._parquet.write_table(table.cast(self._parquet.schema))

    def _field(self, column: pa.ChunkedArray, guard: bool) -> pa.Array:
        array = whole(column)
        if pa.types.is_dictionary(array.type):
            # Guarded cells are counted one by one, so only a harmless dictionary is shortcut.
            values = whole(as_text(pa.chunked_array([array.dictionary])))
            if not matches(values, _FORMULA).any():
                return pa.DictionaryArray.from_arrays(
                    array.indices, self._quoted(values, False), safe=False
                )
        written = whole(as_text(column))
        plain = pa.types.is_integer(array.type) or pa.types.is_floating(array.type)
        return written if plain else self._quoted(written, guard)

    def _quoted(self, cells: pa.Array, guard: bool) -> pa.Array:
        if guard and (risky := matches(cells, _FORMULA)).any():
            risky = risky & ~matches(cells, _HARMLESS)
            self._guarded += int(risky.sum())
            cells = pc.if_else(from_numpy(risky), _join(text("'"), cells), cells)
        # A spreadsheet may split at semicolons or tabs too, and so start a formula mid-cell.
        starts, data = raw_text(cells)
        written = data[starts[0] : starts[-1]].tobytes()
        if not any(mark in written for mark in b'",;\t\r\n'):
            return cells
        quoted = _join(text('"'), pc.replace_substring(cells, '"', '""'), text('"'))
        return pc.if_else(pc.match_substring_regex(cells, r'[",;\t\r\n]'), quoted, cells)


def is_parquet(path: Location | None) -> bool:
    return path is not None and os.fspath(path).lower().endswith((".parquet", ".pq"))


@contextmanager
def writing_table(path: Location | None = None) -> Iterator[TableWriter]:
    """A writer to standard output, or to a file that appears only if the block succeeds."""
    name = "-" if path is None else os.fspath(path).lower()
    if name.endswith((".xlsx", ".xls", ".ods", ".json", ".jsonl", ".arff", ".tsv")):
        raise InputError(f"{path} cannot be written. End its name in .csv, .csv.gz or .parquet.")
    with ExitStack() as closing:
        stream: IO[bytes]
        draft = None
        if path is None or name == "-":
            sys.stdout.flush()
            stream = sys.stdout.buffer
        else:
            stream = closing.enter_context(replacing(path))
            draft = stream if os.path.isfile(stream.name) else None
        if name.endswith(".gz"):
            from gzip import GzipFile

            stream = cast(IO[bytes], closing.enter_context(GzipFile("", "wb", 6, stream, 0)))
        yield TableWriter(stream, is_parquet(path), closing, draft)
        stream.flush()


def _join(*pieces: pa.Array | pa.Scalar) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, text(""), null_handling="replace")


def _lines(fields: list[pa.Array]) -> pa.Array:
    """The last fields are often a leaf's answers, which are then joined once for each leaf."""
    last, ending = fields[-1], list[pa.Array]()
    if pa.types.is_dictionary(last.type) and not last.null_count:
        while (
            fields
            and pa.types.is_dictionary(fields[-1].type)
            and fields[-1].indices == last.indices
        ):
            ending.insert(0, fields.pop().dictionary)
    if ending and len({len(part) for part in ending}) == 1:
        fields.append(_join(_with_commas(ending), text("\n")).take(last.indices))
    else:
        fields += [part.take(last.indices) for part in ending]
        fields[-1] = _join(fields[-1].cast(pa.string()), text("\n"))
    fields = [field.cast(pa.string()) for field in fields]
    return _with_commas(fields) if len(fields) > 1 else fields[0]


def _with_commas(fields: list[pa.Array]) -> pa.Array:
    return pc.binary_join_element_wise(*fields, text(","), null_handling="replace")
