"""What people write below a table: totals, footnotes, or the title of its next page."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from plaintree.files.arrays import among, matches, present, texts
from plaintree.files.numbers import parse_numbers
from plaintree.files.raw_column import SPACE

_TOTAL = re.compile(
    r"(?i)(?:(?:grand |sub-?)?totals?|sum|average|summe|gesamt|totale|totaal|合计|总计|合計)"
    r"(?: ?\(.*\)| \d+)?:?"
)
_REMARK = re.compile(
    r"(?i)\s*(?:[*#†‡©]+\s*\w.* |(?:\w+ )?(?:source|note|footnote|nb)s?\b ?\d*[:.] )"
)
_SENTENCE = re.compile(r"[^\W\d].*(?: .* |: |\.$)|[(\[]?\d[)\].]? [^\W\d].* ")
_MOST_ROWS = 20


def is_remark(text: str) -> bool:
    """Whether a first cell is surely no data, whatever follows it in its row."""
    return bool(_REMARK.match(text))


def remark_note(text: str) -> str:
    return f"Left out a title or footnote, {text.strip()[:60]!r}."


def footer(
    rows: pa.Table, scoring: bool, n_pages: int, before_header: bool
) -> tuple[list[int], list[str]]:
    """Which of these last rows of a table, or of one of its pages, are not data; and notes."""
    first = max(0, len(rows) - _MOST_ROWS)
    columns = [column.to_pylist() for column in rows.slice(first).columns]
    left_out, notes = [], []
    for at in reversed(range(len(rows) - first)):
        cells = ["" if column[at] is None else str(column[at]).strip(SPACE) for column in columns]
        label, *rest = [cell for cell in cells if cell] or [""]
        alone = not rest and len(cells) > 1 and bool(cells[0])
        is_words = is_remark(label) or (alone and (before_header or bool(_SENTENCE.match(label))))
        if label and not is_words and not (_TOTAL.fullmatch(label) and _are_amounts(rest)):
            break
        # A category may be called Total too.
        if (
            label
            and among(rows.column(cells.index(label)).cast(pa.string()), [label]).sum() > n_pages
        ):
            break
        if is_words:
            notes.append(remark_note(label))
        elif label:
            fate = "It is scored like any other." if scoring else "It is left out."
            notes.append(f"The last row, {label!r}, is a row of totals. {fate}")
        if is_words or not label or not scoring:
            left_out.append(first + at)
    return left_out, notes


def _are_amounts(cells: list[str]) -> bool:
    written = texts(cells)
    numbers = present(pc.coalesce(*parse_numbers(written).plain.values())) | matches(
        written, r"^\d+ \w+$"
    )
    return bool(numbers.any() and (numbers | matches(written, r"^(?i:[-–—]+|n/?a)$")).all())
