"""Where a table starts among a file's rows, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from plaintree.errors import InputError, no_such_column
from plaintree.files.options import ReadOptions
from plaintree.files.raw_column import SPACE
from plaintree.letter_case import fold, same_word, tidy
from plaintree.values import GAP_WORDS

Row = Sequence[str | None]
HEAD_ROWS = 200  # How many rows are looked at to find the header.
_COLUMNS_COMPARED = 200
_MEASURE = re.compile(r"[-+(]?[$€£]? ?[.,]?\d")  # A number or a date.
_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|[^\w\s]+|°?(?:[a-zµ]{1,2}|usd|eur|gbp|min|lbs)[23²³]?|\w{1,4}/\w+|(?:year|month|day|hour)s"
)


def looks_numeric(cell: str | None) -> bool:
    return bool(re.fullmatch(r"\s*[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?\s*", cell or ""))


def filled(row: Row) -> list[int]:
    return [at for at, cell in enumerate(row) if cell and not cell.isspace()]


class Head(NamedTuple):
    names: list[str]  # Empty text where a column has none.
    first_row: int  # The position of the first row of data.
    notes: list[str]
    top: list[str]  # The header's first row as it is written, by which to know it when it repeats.


def find_head(rows: Sequence[Row], options: ReadOptions, name: str) -> Head:
    """What comes before the data, from a file's first rows. `name` is the file's."""
    skipped = options.skip_rows or 0
    start = next((at for at in range(skipped, len(rows)) if filled(rows[at])), None)
    if start is None:
        below = (
            f" below its first {skipped:,} rows. Check --skip-rows" if skipped else ". Give a table"
        )
        raise InputError(f"{name} is empty{below}.")
    if options.skip_rows is None:
        start = _find_start(rows[:HEAD_ROWS], options.header)
    notes = _skipped_notes(rows[:start], "above the table")
    top = [cell or "" for cell in rows[start]]
    if not options.header:
        return Head([""] * len(top), start, notes, [""] * len(top))
    stop = start + (options.header_rows or 1)
    while (
        not options.header_rows
        and stop < min(start + 4, len(rows) - 1)
        and _is_more_header(rows, start, stop)
    ):
        stop += 1
    if more := _skipped_notes(rows[start + 1 : stop], "more of the header"):
        notes.append(more[0] + " If that is data, add --header-rows 1." * (not options.header_rows))
    names = _with_groups(top, rows[start + 1]) if start + 1 < min(stop, len(rows)) else top
    return Head(names, stop, notes, top)


def _cell(row: Row, at: int) -> str:
    return (row[at] or "").strip(SPACE) if at < len(row) else ""


def _is_filled(cell: str) -> bool:
    return cell.lower() not in ("", "?", *GAP_WORDS)


def _in_groups(top: Row, below: Row) -> list[int]:
    """The columns that share a name above them, as a survey's question spans its answers."""
    unnamed = [at for at in filled(below) if not _cell(top, at) and filled(top[:at])]
    return sorted({*unnamed, *(filled(top[:at])[-1] for at in unnamed)})


def _with_groups(top: list[str], below: Row) -> list[str]:
    names = [*top, *[""] * (len(below) - len(top))]
    for at in filled(below):
        names[at] = names[at].strip() or _cell(below, at)
    for at in _in_groups(top, below):
        names[at] = f"{_cell(top, filled(top[: at + 1])[-1])} {_cell(below, at)}".strip()
    return names


def _is_row_of_dashes(row: Row, body: Sequence[Row]) -> bool:
    """One that underlines the names, or says that they have no unit. The data has no such cells."""
    words = {_cell(row, column) for column in filled(row)}
    if len(row) < 2 or not words or "".join(words).strip("-–—"):
        return False
    return words.isdisjoint(_cell(other, at) for other in body for at in range(_COLUMNS_COMPARED))


def _is_more_header(rows: Sequence[Row], start: int, at: int) -> bool:
    """Whether a row under the names, such as one of units, does not fit the columns below it."""
    row, body = rows[at], [row for row in rows[at + 1 : HEAD_ROWS] if filled(row)]
    if _is_row_of_dashes(row, body):
        return True
    words = {column: _cell(row, column) for column in filled(row)}
    words = {column: word for column, word in words.items() if _is_filled(word)}
    grouped = _in_groups(rows[start], row) if at == start + 1 else []
    over_measures, over_repeats, has_measures = [], 0, False
    for column in range(min(len(row), _COLUMNS_COMPARED)):
        word = words.get(column, "")
        below = [cell for other in body if _is_filled(cell := _cell(other, column))]
        # Two more rows of header may follow.
        is_measure = bool(below) and all(map(_MEASURE.match, below[min(2, len(below) - 1) :]))
        has_measures |= is_measure
        if word and _MEASURE.match(word) and (is_measure or column not in grouped):
            return False
        if (
            word
            and column not in grouped
            and fold(word) in map(fold, below[2:] if is_measure else below)
        ):
            return False
        if word and is_measure:
            over_measures.append(word)
        over_repeats += (
            bool(word) and not is_measure and len(below) >= 10 and len(set(below)) * 2 < len(below)
        )
    if over_measures:
        alone = len(words) == 1 < len(row) and max(words) > 0
        return (
            len(over_measures) + over_repeats > 1
            or alone
            or bool(_UNIT.fullmatch(over_measures[0]))
        )
    one_word = len(words) > len(set(words.values())) and (has_measures or over_repeats > 1)
    spans = len(grouped) > 2 or (bool(grouped) and has_measures and len(words) < len(row))
    return one_word or "Response" in words.values() or (spans and len(filled(row)) < len(row))


def _find_start(rows: Sequence[Row], header: bool) -> int:
    """The position of the header (or first row), below any title. `rows` are not all blank."""
    cells = [filled(row) for row in rows]
    body = [at for at, found in enumerate(cells) if found]
    width = Counter(len(rows[at]) for at in reversed(body)).most_common(1)[0][0]
    if not header:
        return next(at for at in body if len(cells[at]) > 1 or len(rows[at]) == width)
    used = {column for at in body if len(rows[at]) == width for column in cells[at]}
    for at, following in pairwise(body[:31]):
        unnamed = used.difference(cells[at])
        if len(rows[at]) > width and (rows[at][0] or "").startswith("#"):
            continue
        if unnamed <= {min(used)}:  # pandas leaves its index unnamed.
            return at
        if following == at + 1 and len(cells[at]) > 1 and _names_columns(rows, at, used):
            return at
        numeric = [row for row in body[:40] if any(map(looks_numeric, rows[row]))]
        sparse = len(cells[at]) == 1 or len(cells[at]) * 2 <= len(used)
        names_below = used <= set(cells[following]) and following not in numeric
        if names_below and (following > at + 1 or (numeric and numeric[-1] > following)):
            continue
        if not sparse and not (len(used) > 2 and len(cells[at]) == 2 and _gap_below(cells, at)):
            return at
        if sparse and len(cells[at]) > 2 and following in numeric:
            return at
    return body[-1] if len(body) <= 30 and len(cells[body[-1]]) > len(cells[body[0]]) else body[0]


def _names_columns(rows: Sequence[Row], at: int, used: set[int]) -> bool:
    """Whether a row with gaps is still the header, and no title: it reaches the last column, and
    the next row could not be the header in its place.
    """
    own, following, body = filled(rows[at]), rows[at + 1], rows[at + 2 :]
    only_first_unnamed = own == list(range(own[0], max(used) + 1))
    is_data = any(
        _cell(following, c) in (_cell(row, c) for row in body if row != following)
        for c in filled(following)[:_COLUMNS_COMPARED]
    )
    completes = bool(set(own) - set(filled(following))) and used <= {*own, *filled(following)}
    leading = own == list(range(len(own)))
    return only_first_unnamed or (own[-1] == max(used) and is_data) or (completes and not leading)


def _gap_below(cells: list[list[int]], at: int) -> bool:
    """Whether lines like "Exported, 1 May" go on down to a blank row."""
    return next((not found for found in cells[at:] if len(found) not in (1, 2)), False)


def _skipped_notes(above: Sequence[Row], where: str) -> list[str]:
    titles = [" ".join(str(row[at]).strip() for at in filled(row)) for row in above if filled(row)]
    count = "1 line" if len(titles) == 1 else f"{len(titles)} lines"
    return [f"Skipped {count} {where}, from {titles[0][:60]!r}."] if titles else []


def column_names(header: Sequence[str]) -> list[str]:
    """Names without surrounding space. An unnamed column is called by its position, from x0."""
    names = [tidy(name.strip(SPACE)) for name in header]
    taken = set(names)
    for at, name in enumerate(names):
        if not name:
            name = f"x{at}"
            while name in taken:
                name += "_"
            names[at] = name
        elif "\n" in header[at] or "  " in header[at] or "\t" in header[at]:
            names[at] = header[at].strip(SPACE)
    return names


def check_distinct(names: Sequence[str], keep_case: bool) -> None:
    seen: dict[str, list[str]] = {}
    for name in names:
        alike = seen.setdefault(fold(name), [])
        if name in alike:
            remedy = "If the first row is data, add --no-header; otherwise rename one."
            raise InputError(f"Two columns are named {name!r}. {remedy}")
        if alike and not keep_case and same_word([name, *alike]):
            raise InputError(
                f"The columns {alike[0]!r} and {name!r} have the same name but for letter case. "
                "Rename one, or add --keep-case."
            )
        alike.append(name)


class Names:
    """Finds columns by name, ignoring case and space unless a name matches exactly."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._alike: dict[str, list[int]] = {}
        for at, name in enumerate(names):
            self._alike.setdefault(fold(name), []).append(at)

    def get(self, name: str) -> int | None:
        alike = self._alike.get(fold(name), [])
        found = [at for at in alike if tidy(self.names[at]) == tidy(name)] or alike
        if len(found) > 1:
            raise InputError(f"More than one column is named {name!r}. Rename all but one.")
        return found[0] if found else None

    def find(self, name: str, need: str = "") -> int:
        if (at := self.get(name)) is None:
            raise no_such_column(name, self.names, need)
        return at
