"""What a column of text really is: numbers or dates, names of rows, or categories.

It goes by how many rows hold each value, so a frame, a file and a stream get the same answer.
"""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice
from typing import Any

from plaintree.errors import AmbiguityError, InputError
from plaintree.letter_case import fold, merge_spellings, merged_note
from plaintree.schema import BLANK_WORDS, Column
from plaintree.table.cells import Cells, cells_of
from plaintree.values import GAP_WORDS, PADDING

_MOST_CODES = 20  # Text of no more different numbers than this is taken for codes.
_FEWEST_NAMES = 11
_GAPS = {*BLANK_WORDS, *GAP_WORDS}
_IN_A_FRAME = "Those options are for files. In a frame, convert it or list it in `categorical`"
# Quick looks, which spare most columns the full reading and the import of Arrow.
_LIKE_NUMBER = re.compile(r"\W*(?:[A-Z]{1,3}\W+|[A-Z]{3})?[.,]?\d|\W*inf")
_LIKE_DATE = re.compile(
    r"(?i)\d(?:[-/.年] ?\d+[-/.月]|:\d|-\d\d$|[- ]?q[1-4]| ?d(?:ays?|\b|t)| ?(?:h|min|s)\b)"
    r"|^(?:pt|q)\d|(?:\b|\d)(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).{0,9}\d"
)


def typed_text(
    name: str | int, values: list[Any], n_distinct: int, notes: list[str]
) -> Cells | None:
    """The values as numbers, dates, durations or times, if that is what they all are."""
    words = (text for value in values if (text := str(value).strip()).lower() not in _GAPS)
    many = n_distinct > _MOST_CODES
    # With few distinct values, the first one is enough to go by.
    first = list(islice(words, _MOST_CODES if many else 1))
    likely = [_LIKE_DATE.search(text[:60]) or (many and _LIKE_NUMBER.match(text)) for text in first]
    if sum(map(bool, likely)) * 2 <= len(first):
        return None
    from plaintree.files.text_values import read_text_values

    found: list[str] = []
    try:
        read = read_text_values(str(name), list(map(str, values)), None, found)
    except AmbiguityError as error:
        raise InputError(f"{error} {_IN_A_FRAME}.") from None
    except InputError as error:
        if many:
            notes.append(f"{error} {_IN_A_FRAME}; until then, it is taken as text.")
        return None
    if read is None:
        return None
    cells = replace(cells_of(read[0], name), notation=str(read[1]))
    if cells.kind == "number" and n_distinct - len(read[1].missing) <= _MOST_CODES:
        return None
    notes += found
    return cells


def identifier_reason(n_distinct: int, n_filled: int, commonest: int) -> str:
    """Why text only names its rows, if it does: a test on it would learn them by heart."""
    if n_distinct < _FEWEST_NAMES or 2 * n_distinct <= n_filled or commonest > 1 + n_filled / 10:
        return ""
    return f"it is near-unique text ({n_distinct:,} values in {n_filled:,} cells)"


def text_column(blank: Column, count: dict[str, int], notes: list[str]) -> Column:
    """The categories that these words make, without the space around them or rarer spellings."""
    if any(text != text.strip(PADDING) for text in count):
        trimmed: Counter[str] = Counter()
        for text, n_rows in count.items():
            trimmed[text.strip(PADDING)] += n_rows
        count = trimmed
    words = count.keys() - BLANK_WORDS
    folded, merged = Counter(map(fold, words)), dict[str, str]()
    if len(folded) < len(words):
        alike = {text: count[text] for text in words if folded[fold(text)] > 1}
        pair = folded if len(folded) == 2 else ()
        merged, _ = merge_spellings(alike, pair, blank.written.keep_case)
    if merged:
        notes.append(
            f"{merged_note(blank.name, merged)} Listing it in `categorical` keeps them apart."
        )
    spellings = {**blank.spellings, **merged}
    return replace(blank, categories=tuple(sorted(words - merged.keys())), spellings=spellings)
