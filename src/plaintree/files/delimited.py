"""CSV and its relatives. Arrow parses; Python's csv module reads the head and finds bad lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from plaintree.errors import InputError
from plaintree.files import arrays, decimals
from plaintree.files.arrays import raw_text
from plaintree.files.encoding import UTF_8, choose_encoding
from plaintree.files.footers import is_remark, remark_note
from plaintree.files.header import HEAD_ROWS, filled, find_head, looks_numeric
from plaintree.files.options import ReadOptions
from plaintree.files.parts import BATCH_BYTES, File, Part, arrow_copy, check_size, table_of

_SEPARATORS = "\t;,|"
_HEAD_CHARACTERS = 2**18


class Delimited(Part):
    def __init__(self, file: File, options: ReadOptions) -> None:
        super().__init__(file)
        csv.field_size_limit(2**31 - 1)
        self.encoding, self.encoding_is_guessed = choose_encoding(file, options, self.notes)
        self.quoted = _may_have_quoted_cells(file)
        lines = self._head(HEAD_ROWS + (options.skip_rows or 0))
        if lines and '"' not in lines[0]:  # Refuse a huge line before it is cut into cells.
            check_size(columns=1 + max(map(lines[0].count, _SEPARATORS)))
        told = re.fullmatch(r'"?sep=(.)"?[,;\t]*\s*', lines[0], re.IGNORECASE) if lines else None
        if told:
            lines[0] = "\n"
        self.separator = told[1] if told else _find_separator(lines[options.skip_rows or 0 :])
        # Arrow takes a quotation mark after a space literally.
        self.spaced = self.separator == " " or any(
            re.search(rf'{re.escape(self.separator)} +"[^\s{re.escape(self.separator)}]', line)
            for line in lines
        )
        reader = _reader(lines, self.separator, self.spaced)
        head = [(row, reader.line_num) for row in reader]
        rows = [row for row, _ in head]
        self.header, first_row, notes, self.top = find_head(rows, options, file.name)
        self.notes += notes
        check_size(columns=len(self.header))
        self.skip = head[min(first_row, len(head)) - 1][1] if first_row else 0
        self._first_rows = body = [row for row in rows[first_row:] if "".join(row).strip()]
        # A separator may end the header alone, or every row alone. In just a few rows, though,
        # an extra empty cell can be one that a stray separator pushed along.
        self.named = max(filled(self.header), default=len(self.header) - 1) + 1
        self.padded = max(min(map(len, body[not options.header :]), default=0), len(self.header))
        # Some programs leave off a row's empty last cells. Then no row ends in an empty one.
        short = [row for row in body if 1 < len(row) < self.named]
        self.drops_blanks = len(short) >= min(2, len(body) or 1) and all(row[-1] for row in body)
        if self.drops_blanks:
            self.notes.append("Rows that end early are taken to be blank in their last columns.")
        self.longest = max(map(len, lines))
        self._decimals: set[int] = set()

    def parse_decimals(self, among: set[int]) -> None:
        """Let `tables(whole=True)` give these columns as numbers, where their text is plain."""
        found = decimals.decimal_columns(self.header, self._first_rows) & among
        if found and self.encoding == UTF_8:
            self._decimals = set() if decimals.may_hold_codes(self.file, self.separator) else found

    def _head(self, most: int) -> list[str]:
        lines: list[str] = []
        size = 0
        with self.file.text(self.encoding) as stream:
            for line in islice(stream, most):
                lines.append(line if lines else line.removeprefix("\ufeff"))
                size += len(line)
                if size > _HEAD_CHARACTERS and len(lines) > most - HEAD_ROWS + 4:
                    break
        if "\0" in (head := "".join(lines)) and re.search("[\x01-\x08]", head):
            raise InputError(f"{self.file.name} is not a table in a format that plaintree reads.")
        return lines

    def tables(self, whole: bool) -> Iterator[pa.Table]:
        done = 0
        checked = not self.quoted
        try:
            for table in () if self.spaced else self._arrow_tables(whole):
                if not checked and _holds_line_break(table):  # A quote may have swallowed rows.
                    checked = True
                    for _ in self._records():
                        pass
                done += len(table)
                yield table
            if not self.spaced:
                return
        except pa.ArrowInvalid:
            self.copied_lines = None  # The slow reader takes over, and names any line at fault.
        records = islice(self._records(), done, None)
        size = max(1, 2**19 // len(self.header))
        while rows := [row for row, _ in islice(records, size)]:
            yield table_of(rows, len(self.header))

    def _arrow_tables(self, whole: bool) -> Iterator[pa.Table]:
        if whole:
            yield self._whole_table()
        elif self.encoding == UTF_8 and not self.quoted and b"\n" in self.file.start:
            yield from self._tables_with_lines()
        else:
            yield from self._streamed_tables()

    def _arrow_options(self, block: int, numbers: Iterable[int] = ()) -> tuple[Any, Any, Any]:
        """To read blocks of so many bytes, with every column as text but for those `numbers`."""
        names = [str(at) for at in range(len(self.header))]
        types = dict.fromkeys(names, pa.string()) | {names[at]: pa.float64() for at in numbers}
        return (
            pyarrow.csv.ReadOptions(
                column_names=names,
                skip_rows=self.skip,
                block_size=max(block, min(self.longest * 256, 2**26)),
                encoding="utf8" if self.encoding == UTF_8 else self.encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=self.quoted,
                ignore_empty_lines=len(names)
                > 1,  # With one column, an empty line is a blank cell.
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types, null_values=[""], strings_can_be_null=True
            ),
        )

    def _whole_table(self) -> pa.Table:
        if self._decimals:
            with suppress(pa.ArrowInvalid):  # A later cell may be no plain number.
                options = self._arrow_options(BATCH_BYTES, self._decimals)
                if decimals.are_exact(table := pyarrow.csv.read_csv(self.file.native(), *options)):
                    return table
        return pyarrow.csv.read_csv(self.file.native(), *self._arrow_options(BATCH_BYTES))

    def _tables_with_lines(self) -> Iterator[pa.Table]:
        """Without quotes each line is a row, so the lines can be kept for copying to an output."""
        for text in self._whole_lines():
            reading, parsing, converting = self._arrow_options(len(text) + 1)
            reading.skip_rows, reading.use_threads = 0, False
            converting.check_utf8 = not text.isascii()
            if b"\r" in text and len(self.header) > 1:  # In one column, every line end is a row.
                text = text.replace(b"\r\n", b"\n")
            table = pyarrow.csv.read_csv(own := arrow_copy(text), reading, parsing, converting)
            # A cell with one of these marks has to be put in quotes.
            is_plain = self.separator == "," and not any(mark in text for mark in b";\t\r")
            self.copied_lines = _as_lines(own, table) if is_plain else None
            yield table

    def _streamed_tables(self) -> Iterator[pa.Table]:
        """Arrow reads many blocks ahead, so they are small, and are gathered here."""
        batches, size = [], 0
        options = self._arrow_options(BATCH_BYTES // 8)
        with pyarrow.csv.open_csv(self.file.native(), *options) as reader:
            for batch in reader:
                batches.append(batch)
                size += batch.nbytes
                if size >= BATCH_BYTES:
                    yield pa.Table.from_batches(batches)
                    batches, size = [], 0
        if batches:
            yield pa.Table.from_batches(batches)

    def _whole_lines(self) -> Iterator[bytes]:
        """The text below the header, in pieces that end where a line does."""
        with self.file.open() as stream:
            skipped = b"".join(islice(stream, self.skip))
            stream.seek(sum(map(len, skipped.splitlines(keepends=True)[: self.skip])))
            while text := stream.read(BATCH_BYTES // 2):
                text += stream.readline()
                yield text if text.endswith((b"\n", b"\r")) else text + b"\n"

    def _records(self) -> Iterator[tuple[list[str], int]]:
        """Each row with its first line."""
        width = len(self.header)
        with self.file.text(self.encoding) as stream:
            held: list[str] = []

            def lines() -> Iterator[str]:
                for line in islice(stream, self.skip, None):
                    held.append(line)
                    yield line

            top = self.top or []
            line, remarks = self.skip + 1, list[tuple[list[str], int]]()
            for row in _reader(lines(), self.separator, self.spaced):
                if '"' in held[0] and any("\n" in c or "\r" in c for c in row):
                    self._check_quotes(held, line)
                is_short = len(row) < self.named and bool(filled(row))
                if is_short and (
                    remarks or is_remark(row[0]) or (len(row) == 1 and row[0][0].isalpha())
                ):
                    # A short row is a remark if the table ends, or starts again, right after it.
                    remarks.append((row, line))
                elif filled(row) or len(row) == width or width == 1:
                    if filled(row):
                        yield from self._settled(remarks, row[: len(top)] == top)
                    yield self._fitted(row, line)
                line += len(held)
                held.clear()
            yield from self._settled(remarks, True)

    def _settled(
        self, rows: list[tuple[list[str], int]], are_remarks: bool
    ) -> list[tuple[list[str], int]]:
        """Take the short rows that were waiting: leave them out, or give them as data."""
        # Data rows may be short too, so only a row's words can show it to be a remark.
        if are_remarks and self.drops_blanks:
            are_remarks = all(len(row) == 1 or is_remark(row[0]) for row, _ in rows)
        if rows and are_remarks and (note := remark_note(rows[0][0][0])) not in self.notes:
            self.notes.append(note)
        data = [] if are_remarks else [self._fitted(*short) for short in rows]
        rows.clear()
        return data

    def _fitted(self, row: list[str], line: int) -> tuple[list[str], int]:
        width = len(self.header)
        if len(row) == self.padded and not filled(row[width:]):
            return row[:width], line
        if len(row) > width or (len(row) < self.named and width > 1 and not self.drops_blanks):
            raise self._ragged(row, line)
        return row, line

    def _check_quotes(self, lines: list[str], line: int) -> None:
        mark = re.escape(self.separator)
        lone_quote = re.compile(rf'(?:^|{mark})\s*"\s*(?:{mark}|$)')
        cut_evenly = all(one.count(self.separator) == len(self.header) - 1 for one in lines)
        if cut_evenly and lone_quote.search(lines[0]) and lone_quote.search(lines[-1]):
            raise InputError(
                f"In {self.file.name}, line {line} has a quotation mark alone in a cell. It may be "
                "a ditto mark, or open a cell of several lines. Write the value out in its place."
            )
        try:
            list(_reader(lines, self.separator, self.spaced, strict=True))
        except csv.Error:
            raise InputError(
                f"In {self.file.name}, line {line} opens a quotation mark that is not closed. "
                'Close it, or write the mark twice inside a quoted cell: "5"" disk".'
            ) from None

    def _ragged(self, row: list[str], line: int) -> InputError:
        remedy = (
            f"Put quotes around a cell that holds {self.separator!r}, or remove the extra cells."
            if len(row) > len(self.header)
            else "Add the missing cells (they may be empty), or remove the line. "
            "--skip-rows leaves out lines above the header."
        )
        return InputError(
            f"In {self.file.name}, line {line} has {len(row)} cell{'s' * (len(row) != 1)} where "
            f"the table has {len(self.header)}: {self.separator.join(row)[:60]!r}. {remedy}"
        )

    def place(self, row: int) -> str:
        return f"line {next(islice(self._records(), row, None))[1]}"


def _may_have_quoted_cells(file: File) -> bool:
    """Those may hold line breaks, which is slower. Many programs quote only the names."""
    names = re.match(rb'"[^"\r\n]*"(?:[,;\t|]"[^"\r\n]*")*\r?\n', file.start)
    with file.open() as stream:
        stream.read(names.end() if names else 0)
        return any(b'"' in block for block in iter(lambda: stream.read(2**18), b""))


def _reader(lines: Iterable[str], separator: str, spaced: bool, strict: bool = False) -> Any:
    if separator == " ":
        lines = (line.strip(" \r\n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=strict)


def _find_separator(lines: list[str]) -> str:
    """The separator that cuts the most lines, the header among them, into equally many cells."""

    def score(separator: str) -> tuple[float, ...]:
        if not any(separator in line for line in lines):
            return (0,)
        rows = [row for row in _reader(lines, separator, True) if "".join(row).strip()]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            return (0,)
        width, count = widths.most_common(1)[0]
        first = next(row for row in rows if len(row) == width)
        if separator == " " and (count < len(rows) or not any(map(looks_numeric, rows[-1]))):
            return (0,)
        if count * 2 < len(rows) and len(rows[0]) == 1 and len(rows) > 12:
            return (0,)
        # In "1,5;2,5" both marks cut evenly, but only the semicolon leaves nothing but numbers.
        numbers = sum(map(looks_numeric, rows[-1])) / len(rows[-1])
        return count / len(rows), not any(map(looks_numeric, first)), numbers == 1, width

    if len(lines) > 1 and re.fullmatch(r"[^\d,;\t|][^,;\t|]*", lines[0]):
        below = [line for line in lines[1:] if line.strip()]
        if all(re.fullmatch(r"-?[\d.]+(?:,\d+)?\s*", line) for line in below):
            return ";" if any("," in line for line in below) else ","  # One column, as in 1,5.
    scores = {separator: score(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best][0] else " " if score(" ")[0] else ","


def _holds_line_break(table: pa.Table) -> bool:
    for column in table.columns:
        for chunk in column.chunks if column.type == pa.string() else ():
            starts, data = raw_text(chunk)
            written = data[starts[0] : starts[-1]]
            if len(written) and written.min() <= 13 and ((written == 10) | (written == 13)).any():
                return True
    return False


def _as_lines(text: pa.Buffer, table: pa.Table) -> pa.Array | None:
    """The table's own text as a string for each row, with a comma in place of the line's end.

    None unless its cells and their separators make up all of it. It may have had an empty line.
    """
    starts = np.arange(len(table) + 1, dtype=np.int32) * table.num_columns
    for column in table.columns:
        starts += raw_text(arrays.whole(column))[0]
    data = np.frombuffer(text, np.uint8)
    if starts[-1] != len(data):
        return None
    data[starts[1:] - 1] = ord(",")
    return pa.StringArray.from_buffers(len(table), pa.py_buffer(starts), text)
