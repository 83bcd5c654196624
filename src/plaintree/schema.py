"""What a tree knows of each column, and how one cell becomes the float64 that a test compares.

A number is itself. A date is microseconds since 1970 (UTC where it has a time zone), a duration is
microseconds, and a time is those since midnight. A category is its position in `categories`. A
missing cell is NaN in every kind.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from plaintree import values
from plaintree.errors import InputError
from plaintree.letter_case import fold, other_spellings

Kind = Literal["number", "category", "date", "duration", "time"]
Value = str | int | float | bool

UNSEEN = -1  # The code of a category that training never met.
BLANK_WORDS = ("", "?")  # Missing in every column that has no such category.
# Keys of Arrow field metadata, by which a file's reader hands these two `Column` fields on.
SPELLINGS_KEY = b"plaintree.spellings"  # A JSON object.
NOTATION_KEY = b"plaintree.notation"
MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"


@dataclass(frozen=True)
class Notation:
    """How training wrote a column, so that later tables are read alike. Plain ones say nothing."""

    style: str = ""  # "point", "comma", "dmy" or "mdy".
    separator: str = ""  # Of the file that the style was seen in.
    unit: str = ""
    missing: Sequence[str] = ()
    keep_case: bool = False
    from_text: bool = False  # A frame held these numbers or dates as text, so a database may too.
    last_year: int = 0  # The latest that a year of two digits can be.

    def __str__(self) -> str:
        said = {name: value for name, value in vars(self).items() if value}
        return json.dumps(said, ensure_ascii=False, separators=(",", ":")) if said else ""

    @classmethod
    def parse(cls, written: str) -> "Notation":
        try:
            said = json.loads(written or "{}")
            words = [str(said.get(key, "")) for key in ("style", "separator", "unit")]
            missing, year = tuple(map(str, said.get("missing", ()))), int(said.get("last_year", 0))
            keep_case, from_text = (bool(said.get(key)) for key in ("keep_case", "from_text"))
            return cls(words[0], words[1], words[2], missing, keep_case, from_text, year % 10_000)
        except (ValueError, TypeError, AttributeError, RecursionError, OverflowError):
            return cls()  # The model file allows any text here.


@dataclass(frozen=True)
class Column:
    name: str | int  # An int where the table was an array, or a frame with numbered columns.
    kind: Kind
    categories: tuple[Value, ...] = field(default=(), repr=False)  # Sorted, or in their own order.
    # Other spellings that were merged into a category: {"YES": "Yes"}.
    spellings: Mapping[str, Value] = field(default_factory=dict, repr=False, hash=False)
    notation: str = field(default="", repr=False)  # A `Notation`.
    had_missing: bool = field(default=True, repr=False)  # Whether training met a blank in it.
    ordered: bool = field(default=False, repr=False)  # Its categories are levels, split in order.
    by_calendar: bool = field(default=False, repr=False)  # They are months, or weekdays.
    spelled_from: str = field(default="", repr=False)  # "duration" or "time", if categories are.
    is_flag: bool = field(default=False, repr=False)  # Training met only 0, 1 and blanks in it.
    n_missing: int = field(default=0, repr=False)  # Training's blanks, if it is tested.
    # 1 or -1 if the prediction, or the second class's probability, never falls or rises with it.
    direction: int = field(default=0, repr=False)

    @property
    def title(self) -> str:
        """The name as people see it."""
        return self.name if isinstance(self.name, str) else f"x{self.name}"

    @property
    def is_unordered(self) -> bool:
        """Whether a learner divides it into sets of values, rather than at a threshold."""
        return self.kind == "category" and not self.ordered

    @property
    def written(self) -> Notation:
        return Notation.parse(self.notation)

    @cached_property
    def holds(self) -> str:
        """What its cells are read as: text or a kind. For ID3, even numbers are categories."""
        if self.kind != "category" or self.spelled_from:
            return self.spelled_from or self.kind
        if self.categories and all(type(value) in (int, float) for value in self.categories):
            return "number"
        return "date" if self.categories and all(map(_is_date, self.categories)) else "text"

    @cached_property
    def codes(self) -> dict[Value, int]:
        """The code of each category, as it is stored."""
        return {value: code for code, value in enumerate(self.categories)}

    @cached_property
    def calendar_ranks(self) -> tuple[int, ...]:
        """Each category's place in the year or the week, where they are shown in that order."""
        return calendar_places(self.categories) if self.by_calendar else ()

    @cached_property
    def trims(self) -> bool:
        """Whether space around a cell is ignored. It is, unless it tells two categories apart."""
        known = {value: value for value in self.categories} | dict(self.spellings)
        bare = {_trimmed(text): value for text, value in known.items()}
        return all(bare[_trimmed(text)] == value for text, value in known.items())

    @cached_property
    def meanings(self) -> dict[Value, Any]:
        """Every value that stands for a category, or with None for a missing one.

        It is a finite list, so that every export can match exactly what `encode` does. Types drift
        between a file and a frame, so "1" and 1 are alike unless training held both.
        """
        known = {value: value for value in self.categories} | dict(self.spellings)
        known = {_trimmed(text): value for text, value in known.items()} if self.trims else known
        meanings: dict[Value, Any] = dict.fromkeys(BLANK_WORDS)
        wholes: dict[Value, Any] = {}
        for text, value in known.items():
            for form in _whole_forms(text):
                wholes[form] = value if wholes.get(form, value) == value else ...
        if wholes and {*wholes.values()} >= {*self.categories}:  # Such codes may arrive as floats.
            meanings |= dict.fromkeys(["nan", "NaN"])
        meanings |= wholes | self._in_other_cases(known)
        meanings |= {twin: value for text, value in known.items() for twin in _twins(text)}
        return meanings | dict.fromkeys(self._missing_values()) | known

    def _in_other_cases(self, known: dict[Value, Value]) -> dict[Value, Value]:
        texts = {text: value for text, value in known.items() if isinstance(text, str)}
        owners = Counter(folded for folded, _ in {(fold(text), texts[text]) for text in texts})
        column, keep_case = owners if len(owners) == 2 else (), self.written.keep_case
        return {
            form: value
            for text, value in texts.items()
            if owners[fold(text)] == 1
            for form in other_spellings(text, column, keep_case)
        }

    def _missing_values(self) -> list[Value]:
        """The words that mean unknown, and what they come to in a column of this kind."""
        found: list[Value] = []
        for word in self.written.missing:
            found.append(word)
            if self.holds == "text":
                found += () if re.match(r"0\d", word) else [*_twins(word), *_whole_forms(word)]
                continue
            with suppress(TypeError, ValueError, OverflowError):
                value = values.read_cell(word, self.holds, {}, self.kind == "category")
                found += [] if value is None else [value]
        return found

    @property
    def missing_numbers(self) -> list[float]:
        """Encoded values that mean unknown, such as -999, where it is not a category column."""
        listed = [] if self.kind == "category" or not self.notation else self.meanings
        return [value for value in listed if not isinstance(value, str)]

    @cached_property
    def reading(self) -> tuple[Any, ...]:
        """The arguments of `values.read_cell` that follow the cell."""
        point = self.written.style != "comma"
        return self.holds, self.meanings, self.kind == "category", self.trims, point

    def encode(self, cell: Any) -> float:
        if type(cell) in (str, int, float, bool):
            if cell in self.codes:
                return self.codes[cell]
            if (
                type(cell) is int
                and self.kind == "number"
                and not self.notation
                and abs(cell) < 1e300
            ):
                return float(cell)
        if values.is_missing(cell):
            return math.nan
        try:
            value = values.read_cell(cell, *self.reading)
        except (TypeError, ValueError, OverflowError) as error:
            raise self._misfit(cell, error) from None
        if value is None:
            return math.nan
        return self.codes.get(value, UNSEEN) if self.kind == "category" else value

    def _misfit(self, cell: Any, error: Exception) -> InputError:
        if self.kind == "category":
            return InputError(
                f"Column {self.name!r} holds {cell!r}, which cannot be matched with the "
                f"categories of training ({error}). Write it as it was then."
            )
        return InputError(
            f"Column {self.name!r} held {self.kind}s in training, but now holds {cell!r}. "
            f"Give a {self.kind}, leave the cell empty if the value is unknown, "
            f"or fit again with categorical=[{self.name!r}]."
        )

    def spell(self, number: float) -> str:
        """A threshold of this column, exactly and as briefly as it can be written."""
        if self.kind == "category":
            return str(self.categories[int(number)])
        return values.spell(self.kind, number)


def with_blanks(columns: Iterable[Column], had_missing: Iterable[Any]) -> tuple[Column, ...]:
    """The columns, each told whether training met a blank in it."""
    pairs = zip(columns, had_missing, strict=True)
    return tuple(replace(column, had_missing=bool(blank)) for column, blank in pairs)


def calendar_places(categories: Sequence[Value]) -> tuple[int, ...]:
    """Each one's place in the year or the week, if all are months or all are weekdays."""
    names = [str(value).lower().rstrip(".") for value in categories[:13]]
    for calendar in (MONTHS, _WEEKDAYS) if names and names[0][:3] in MONTHS + _WEEKDAYS else ():
        known = {name[:end]: at for at, name in enumerate(calendar.split()) for end in range(3, 10)}
        if len(categories) <= 12 and all(name in known for name in names):
            return tuple(known[name] for name in names)
    return ()


def _trimmed(value: Value) -> Value:
    return value.strip(values.PADDING) if isinstance(value, str) else value


def _is_date(value: Value) -> bool:
    try:
        return isinstance(value, str) and values.spell("date", values.microseconds(value)) == value
    except (ValueError, OverflowError):
        return False


def _whole_forms(value: Value) -> list[Value]:
    """A spreadsheet drops the zero of "01", and a blank in its column turns 1 into 1.0."""
    if isinstance(value, str):
        digits = re.fullmatch(r"(-?[0-9]{1,30})(?:\.0+)?", value)
        whole = int(digits[1]) if digits else None
    else:
        whole = (
            int(value) if type(value) is not bool and abs(value) < 1e30 and value % 1 == 0 else None
        )
    return [] if whole is None else [whole, f"{whole}", f"{whole}.0"]


def _twins(value: Value) -> list[Value]:
    """The very same value in another type."""
    if isinstance(value, bool):
        return [str(value), str(value).lower(), str(value).upper()]
    if not isinstance(value, str):
        return [str(value)]
    if value.lower() in ("true", "false"):
        return [value.lower() == "true"]
    for parse in (int, float) if value[-1:].isdecimal() else ():
        with suppress(ValueError):
            if str(number := parse(value)) == value and math.isfinite(number):
                return [number]
    return []
