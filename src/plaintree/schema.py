"""What a tree knows of each column, and how one cell becomes the float64 that a test compares.

A number is itself, a date is microseconds since 1970 (UTC where it has a time zone), and a
category is its position in `Column.categories`. A missing cell is NaN in every kind.
"""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from typing import Any, Literal

from plaintree.errors import InputError

Kind = Literal["number", "category", "date"]
Value = str | int | float | bool

UNSEEN = -1  # The code of a category that training never met.
DAY = 86_400_000_000
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)

# Keys of Arrow field metadata, by which a file's reader hands these two `Column` fields on.
SPELLINGS_KEY = b"plaintree.spellings"  # A JSON object.
NOTATION_KEY = b"plaintree.notation"


@dataclass(frozen=True)
class Column:
    name: str | int  # An int where the table was an array, or a frame with numbered columns.
    kind: Kind
    categories: tuple[Value, ...] = field(default=(), repr=False)  # Sorted.
    # Other spellings that were merged into a category: {"YES": "Yes"}.
    spellings: Mapping[str, Value] = field(default_factory=dict, repr=False, hash=False)
    # How the training file wrote numbers or dates, so that a one-row file is read alike.
    notation: str = field(default="", repr=False)
    had_missing: bool = field(default=True, repr=False)  # Whether training met a blank in it.

    @property
    def title(self) -> str:
        """The name as people see it."""
        return self.name if isinstance(self.name, str) else f"x{self.name}"

    @cached_property
    def codes(self) -> dict[Value, int]:
        """Every value that counts as a known category, with its code.

        Types drift between a file and a frame, so "1" and 1, and "true" and True, are alike
        unless training held both.
        """
        exact = {value: code for code, value in enumerate(self.categories)}
        exact |= {spelling: exact[value] for spelling, value in self.spellings.items()}
        drifted = {twin: code for value, code in exact.items() for twin in _twins(value)}
        return exact | {twin: code for twin, code in drifted.items() if twin not in exact}

    def encode(self, cell: Any) -> float:
        if is_missing(cell):
            return math.nan
        try:
            if self.kind == "category":
                return self.codes.get(as_category(cell), UNSEEN)
            return microseconds(cell) if self.kind == "date" else _number(cell)
        except (TypeError, ValueError, OverflowError):
            raise InputError(
                f"Column {self.name!r} held {self.kind}s in training, but now holds {cell!r}. "
                f"Give a {self.kind}, leave the cell empty if the value is unknown, "
                f"or fit again with categorical=[{self.name!r}]."
            ) from None

    def spell(self, number: float) -> str:
        """A threshold of this column, exactly and as briefly as it can be written."""
        if self.kind == "date":
            return spell_date(number)
        return repr(float(number)).removesuffix(".0")


def with_blanks(columns: Iterable[Column], had_missing: Iterable[Any]) -> tuple[Column, ...]:
    """The columns, each told whether training met a blank in it."""
    pairs = zip(columns, had_missing, strict=True)
    return tuple(replace(column, had_missing=bool(blank)) for column, blank in pairs)


def is_missing(cell: Any) -> bool:
    """Whether a cell is None, NaN, NaT, pandas' NA or masked."""
    try:
        return cell is None or not (cell == cell)  # noqa: SIM201 - masked is not unequal either.
    except TypeError:  # pandas' NA refuses to be true or false.
        return True


def is_date(cell: Any) -> bool:
    return isinstance(cell, date) or type(cell).__name__ == "datetime64"


def as_category(cell: Any) -> Value:
    """A cell as the plain Python value that a model stores. Dates become ISO text."""
    if type(cell) in (str, int, float, bool):
        return cell
    if is_date(cell):
        return spell_date(microseconds(cell))
    if hasattr(cell, "item"):
        return as_category(cell.item())
    if isinstance(cell, list | tuple | dict | set):
        raise TypeError(f"a cell holds a {type(cell).__name__}")
    return float(cell) if hasattr(cell, "__float__") else str(cell)


def microseconds(cell: Any) -> float:
    """Rounded up, so that `<=` against a whole microsecond is exact for finer clocks too."""
    if isinstance(cell, str):
        cell = datetime.fromisoformat(cell)
    elif not is_date(cell):
        raise TypeError(f"{cell!r} is not a date")
    if not isinstance(cell, date):
        coarse = cell.astype("datetime64[us]")
        return float(int(coarse.astype("int64")) + bool(cell > coarse))
    if not isinstance(cell, datetime):
        return float((cell - _EPOCH.date()).days * DAY)
    if cell.tzinfo is not None:
        cell = cell.astimezone(UTC)
    plain = datetime.combine(cell.date(), cell.time())
    return float((plain - _EPOCH) // _MICROSECOND + bool(getattr(cell, "nanosecond", 0)))


def to_datetime(number: float) -> datetime:
    return _EPOCH + timedelta(microseconds=int(number))


def spell_date(number: float) -> str:
    moment = to_datetime(number)
    return moment.isoformat(" ") if number % DAY else moment.date().isoformat()


def _number(cell: Any) -> float:
    if is_date(cell):
        raise TypeError(f"{cell!r} is a date")
    return float(cell)


def _twins(value: Value) -> list[Value]:
    if isinstance(value, bool):
        return [str(value), str(value).lower(), str(value).upper()]
    if not isinstance(value, str):
        return [str(value), f"{int(value)}", f"{int(value)}.0"] if value % 1 == 0 else [str(value)]
    if value.lower() in ("true", "false"):
        return [value.lower() == "true"]
    for parse in (int, float):
        with suppress(ValueError):
            if str(number := parse(value)) == value and math.isfinite(number):
                return [number]
    return []
