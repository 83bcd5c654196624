"""CSV and its relatives. Arrow parses; Python's csv module reads the head and finds bad lines."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from plaintree.errors import InputError
from plaintree.files.arrays import raw_text
from plaintree.files.layout import HEAD_ROWS, filled, find_start, looks_numeric, title_notes
from plaintree.files.options import ReadOptions
from plaintree.files.parts import BATCH_BYTES, File, Part, check_size, table_of

_SEPARATORS = "\t;,|"
_HEAD_CHARACTERS = 2**18
_ENCODINGS = (  # What spreadsheets save, by language.
    "utf_8 utf_16 utf_16_le utf_16_be utf_32 cp1252 cp1250 cp1251 cp932 gb18030 cp949 cp950"
)


def choose_encoding(file: File, given: str | None, notes: list[str]) -> tuple[str, bool]:
    """The file's encoding, and whether it holds a quotation mark."""
    sample, quoted = b"", False
    wide = b"\0" in file.start[:4] or file.start[:2] in (codecs.BOM_LE, codecs.BOM_BE)
    with file.open() as stream:
        while not (quoted and len(sample) > 2**16) and (block := stream.read(2**18)):
            quoted = quoted or b'"' in block
            if len(sample) <= 2**16 and (wide or not block.isascii()):
                sample += block if wide else block + stream.readline(2**20)
                quoted = quoted or b'"' in sample
    if given:
        try:
            "".encode(given)
        except LookupError:
            raise InputError(f"There is no encoding {given!r}. Try utf-8 or cp1252.") from None
        return "utf-8-sig" if codecs.lookup(given).name == "utf-8" else given, quoted
    if not wide and sample.decode(errors="ignore").encode() == sample:
        return "utf-8-sig", quoted
    from charset_normalizer import from_bytes

    if not wide:  # Only the words beyond ASCII say anything about the encoding.
        words = re.findall(rb"[^,;\t\r\n]+", sample)
        sample = b" ".join(word for word in words if not word.isascii())
    best = from_bytes(sample, cp_isolation=_ENCODINGS.split(), threshold=1).best()
    if best is None:
        raise InputError(f"{file.name} is not text in a known encoding. Name one with --encoding.")
    notes.append(f"Read as {best.encoding}. If letters look wrong, name another with --encoding.")
    return best.encoding, quoted


class Delimited(Part):
    def __init__(self, file: File, options: ReadOptions) -> None:
        super().__init__(file)
        csv.field_size_limit(2**31 - 1)
        self.encoding, self.quoted = choose_encoding(file, options.encoding, self.notes)
        lines = self._head()
        told = re.fullmatch(r'"?sep=(.)"?[,;\t]*\s*', lines[0], re.IGNORECASE) if lines else None
        if told:
            lines[0] = "\n"
        self.separator = told[1] if told else _find_separator(lines)
        # Arrow takes a quotation mark after a space literally.
        self.spaced = self.separator == " " or any(
            re.search(rf'{re.escape(self.separator)} +"[^\s{re.escape(self.separator)}]', line)
            for line in lines
        )
        reader = _reader(lines, self.separator, self.spaced)
        head = [(row, reader.line_num) for row in reader]
        rows = [row for row, _ in head]
        if not any(map(filled, rows)):
            raise InputError(f"{file.name} is empty. Give a table with a header and some rows.")
        start = find_start(rows, options.header)
        self.notes += title_notes(rows[:start])
        check_size(columns=len(rows[start]))
        self.header = rows[start] if options.header else [""] * len(rows[start])
        last_skipped = start if options.header else start - 1
        self.skip = head[last_skipped][1] if last_skipped >= 0 else 0
        self.longest = max(map(len, lines))

    def _head(self) -> list[str]:
        lines: list[str] = []
        size = 0
        with self.file.text(self.encoding) as stream:
            for line in islice(stream, HEAD_ROWS):
                lines.append(line if lines else line.removeprefix("\ufeff"))
                size += len(line)
                if size > _HEAD_CHARACTERS and len(lines) > 4:
                    break
        if any(re.search("[\x01-\x08]", line) and "\0" in line for line in lines):
            raise InputError(f"{self.file.name} is not a table in a format that plaintree reads.")
        return lines

    def tables(self, whole: bool) -> Iterator[pa.Table]:
        done = 0
        checked = not self.quoted
        try:
            for table in () if self.spaced else self._arrow_tables(whole):
                if not checked and _holds_line_break(table):  # A quote may have swallowed rows.
                    checked = True
                    for _ in self._records(strict=True):
                        pass
                done += len(table)
                yield table
            if not self.spaced:
                return
        except pa.ArrowInvalid:
            pass  # The slow reader takes over, and names the line if it is really at fault.
        records = islice(self._records(strict=True), done, None)
        size = max(1, 2**19 // len(self.header))
        while rows := [row for row, _ in islice(records, size)]:
            yield table_of(rows, len(self.header))

    def _arrow_tables(self, whole: bool) -> Iterator[pa.Table]:
        names = [str(at) for at in range(len(self.header))]
        block = max(BATCH_BYTES if whole else BATCH_BYTES // 8, min(self.longest * 256, 2**26))
        utf8 = self.encoding == "utf-8-sig"
        options = (
            pyarrow.csv.ReadOptions(
                column_names=names,
                skip_rows=self.skip,
                block_size=block,
                encoding="utf8" if utf8 else self.encoding,
            ),
            pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=self.quoted),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        if whole:
            yield pyarrow.csv.read_csv(self.file.native(), *options)
            return
        # Arrow reads many blocks ahead, so they are small, and are gathered here.
        batches, size = [], 0
        with pyarrow.csv.open_csv(self.file.native(), *options) as reader:
            for batch in reader:
                batches.append(batch)
                size += batch.nbytes
                if size >= BATCH_BYTES:
                    yield pa.Table.from_batches(batches)
                    batches, size = [], 0
        if batches:
            yield pa.Table.from_batches(batches)

    def _records(self, strict: bool = False) -> Iterator[tuple[list[str], int]]:
        """Each row with its first line."""
        width = len(self.header)
        with self.file.text(self.encoding) as stream:
            held: list[str] = []

            def lines() -> Iterator[str]:
                for line in islice(stream, self.skip, None):
                    held.append(line)
                    yield line

            line = self.skip + 1
            for row in _reader(lines(), self.separator, self.spaced):
                if strict and '"' in held[0] and any("\n" in c or "\r" in c for c in row):
                    self._check_quotes(held, line)
                if len(row) == width or (len(row) > width and not filled(row[width:])):
                    if len(row) > width and width > 1 and not self._pads_rows(row):
                        raise self._ragged(row, line)
                    yield row[:width], line
                elif filled(row):
                    if filled(self.header[len(row) :]) or len(row) > width or not any(self.header):
                        raise self._ragged(row, line)
                    yield row, line
                line += len(held)
                held.clear()

    def _pads_rows(self, row: list[str]) -> bool:
        """Whether a row's extra, empty cells are the file's habit, and not cells pushed along."""
        if not hasattr(self, "_usual_width"):
            rows = _reader(self._head()[self.skip :], self.separator, self.spaced)
            self._usual_width = min((len(row) for row in rows if filled(row)), default=0)
        return len(row) == self._usual_width or not filled(row)

    def _check_quotes(self, lines: list[str], line: int) -> None:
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
            else "Add the missing cells (they may be empty), or remove the line."
        )
        return InputError(
            f"In {self.file.name}, line {line} has {len(row)} cell{'s' * (len(row) != 1)} where "
            f"the table has {len(self.header)}: {self.separator.join(row)[:60]!r}. {remedy}"
        )

    def place(self, row: int) -> str:
        return f"line {next(islice(self._records(), row, None))[1]}"


def _reader(lines: Iterable[str], separator: str, spaced: bool, strict: bool = False):  # type: ignore[no-untyped-def]
    if separator == " ":
        lines = (line.strip(" \r\n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=strict)


def _find_separator(lines: list[str]) -> str:
    """The separator that cuts the most lines, the header among them, into equally many cells."""

    def score(separator: str) -> tuple[float, bool, int]:
        rows = [row for row in _reader(lines, separator, True) if filled(row)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            return 0, False, 0
        width, count = widths.most_common(1)[0]
        first = next(row for row in rows if len(row) == width)
        if separator == " " and (count < len(rows) or not any(map(looks_numeric, rows[-1]))):
            return 0, False, 0
        if count * 2 < len(rows) and len(rows[0]) == 1 and len(rows) > 12:
            return 0, False, 0
        # In "1,5;2,5" the semicolon separates, so a comma wins only with more cells.
        return count / len(rows), not any(map(looks_numeric, first)), width

    scores = {separator: score(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best][0] else " " if score(" ")[0] else ","


def _holds_line_break(table: pa.Table) -> bool:
    for column in table.columns:
        for chunk in column.chunks:
            starts, data = raw_text(chunk)
            written = data[starts[0] : starts[-1]]
            if len(written) and written.min() <= 13 and ((written == 10) | (written == 13)).any():
                return True
    return False
