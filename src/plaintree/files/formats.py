"""Parquet, Feather and JSON Lines, each parsed by its library."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

import pyarrow as pa

from plaintree.errors import InputError
from plaintree.files.arrays import texts
from plaintree.files.arrow_types import ordinary
from plaintree.files.encoding import choose_encoding
from plaintree.files.options import ReadOptions
from plaintree.files.parts import BATCH_BYTES, File, LoadedPart, Part, check_size


class Parquet(Part):
    declares_types = True

    def __init__(self, file: File) -> None:
        super().__init__(file)
        with self._open() as parquet:
            self.rows = parquet.metadata.num_rows
            # pandas stores a shuffled frame's row numbers in a column that it never shows.
            names = parquet.schema_arrow.names
            self.header = [name for name in names if not name.startswith("__index_level_")]
        check_size(columns=len(self.header))

    def _open(self) -> Any:
        from pyarrow.parquet import ParquetFile

        stream = self.file.native()
        source = pa.BufferReader(stream.read_buffer()) if self.file.zipped else stream
        # Spark's timestamps would overflow as nanoseconds, outside the years 1677 to 2262.
        return ParquetFile(
            source, buffer_size=2**16, pre_buffer=False, coerce_int96_timestamp_unit="us"
        )

    def tables(self, whole: bool) -> Iterator[pa.Table]:
        with self._open() as parquet:
            if whole:
                yield _ordinary(parquet.read(self.header))
                return
            size = max(256, BATCH_BYTES // (8 * max(1, len(self.header))))
            for batch in parquet.iter_batches(size, columns=self.header):
                yield _ordinary(pa.Table.from_batches([batch]))


class Feather(LoadedPart):
    declares_types = True

    def __init__(self, file: File) -> None:
        from pyarrow.feather import read_table

        super().__init__(file)
        table = read_table(pa.BufferReader(file.native().read_buffer()))
        self.header = [name for name in table.column_names if not name.startswith("__index_level_")]
        check_size(len(table), len(self.header))
        self.table = _ordinary(
            table.select(self.header) if len(self.header) < table.num_columns else table
        )


def _ordinary(table: pa.Table) -> pa.Table:
    return pa.Table.from_arrays(
        list(map(ordinary, table.columns, table.schema)), table.schema.names
    )


class JsonLines(LoadedPart):
    def __init__(self, file: File, options: ReadOptions) -> None:
        super().__init__(file)
        self.encoding, self.encoding_is_guessed = choose_encoding(file, options, self.notes)
        with file.text(self.encoding) as stream:
            document = stream.read().removeprefix("\ufeff")
        found = list(self._records(document))
        self.lines, records = [line for line, _ in found], [record for _, record in found]
        for line, record in found:
            if not isinstance(record, dict):
                raise InputError(
                    f"In {file.name}, line {line} is not an object. "
                    'Write each row like {"age": 30, "city": "Oslo"}.'
                )
        if not (columns := _columns_of(records)):
            raise InputError(f"{file.name} is empty. Give one JSON object for each row.")
        self.header = list(columns)
        self.pointed = {
            at for at, cells in enumerate(columns.values()) if bytes in map(type, cells)
        }
        arrays = [
            texts(
                [c.decode() if type(c) is bytes else c for c in cells]
                if at in self.pointed
                else cells
            )
            for at, cells in enumerate(columns.values())
        ]
        self.table = pa.Table.from_arrays(arrays, self.header)

    def _records(self, document: str) -> Iterator[tuple[int, Any]]:
        """Each object with its line. An array of objects will do too.

        Numbers stay as written. A fraction is bytes, to tell it from a string that looks like one.
        """
        decoder = json.JSONDecoder(
            parse_float=str.encode,
            parse_int=str,
            parse_constant=str,
            object_pairs_hook=self._object,
        )
        skip = json.decoder.WHITESPACE.match  # type: ignore[attr-defined]
        line, counted, at = 1, 0, skip(document).end()
        while at < len(document):
            line, counted = line + document.count("\n", counted, at), at
            try:
                value, end = decoder.raw_decode(document, at)
            except (json.JSONDecodeError, RecursionError) as error:
                raise InputError(
                    f"In {self.file.name}, the row from line {line} is not valid JSON: "
                    f"{getattr(error, 'msg', 'it is nested too deeply')}. Correct or remove it."
                ) from None
            for record in value if isinstance(value, list) else [value]:
                yield line, record
            at = skip(document, end).end()

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        record = dict(pairs)
        if len(record) < len(pairs):
            name = next(
                name for (name, _), key in zip(pairs, [*record, None], strict=False) if name != key
            )
            raise InputError(f"In {self.file.name}, a row has {name!r} twice. Remove one.")
        return record


def _columns_of(records: list[dict[str, Any]]) -> dict[str, list[Any]]:
    """A nested object's fields become columns such as "address.city", after the others."""
    columns: dict[str, list[Any]] = {}
    waiting = [("", records)]
    for prefix, objects in waiting:
        names = dict.fromkeys(chain.from_iterable(objects))
        check_size(columns=len(columns) + len(names))
        for name in names:
            cells = [one.get(name) for one in objects]
            kinds = set(map(type, cells))
            if dict in kinds:
                inner = [cell if type(cell) is dict else {} for cell in cells]
                waiting.append((f"{prefix}{name}.", inner))
                if all(type(one.get(name, {})) is dict for one in objects):
                    continue
            if kinds - {str, bytes, type(None)} or "" in cells:
                cells = list(map(_as_text, cells))
            earlier = columns.get(prefix + name)
            columns[prefix + name] = list(map(_either, cells, earlier)) if earlier else cells
    return columns


def _as_text(cell: Any) -> str | bytes | None:
    if isinstance(cell, list | bool):
        return json.dumps(cell, ensure_ascii=False, default=bytes.decode)
    return cell if isinstance(cell, str | bytes) and cell else None


def _either(one: Any, other: Any) -> Any:
    return one or other
