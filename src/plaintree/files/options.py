"""What the user says about a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from plaintree.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    """Each field is a command-line option, which messages name with dashes."""

    encoding: str | None = None
    sheet: str | int | None = None  # A name, or a position from 1.
    header: bool = True
    skip_rows: int | None = None  # Above the header. None finds it.
    header_rows: int | None = None
    missing: Sequence[str] = ()  # Words that are missing in every column.
    keep_case: bool = False
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()  # Columns that are numbers in spite of leading zeros.
    ignore: Sequence[str] = ()
    decimal: str | None = None  # "point" or "comma", for numbers such as 1,234.
    date_order: str | None = None  # "dmy" or "mdy", for dates such as 01/02/2024.
    last_year: int | None = None  # The latest that a year of two digits can be.
    # How a model's training file was read. It is used where a later file does not say.
    remembered: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("missing", "categorical", "numeric", "ignore"):
            given = getattr(self, name) or ()
            words = [given] if isinstance(given, str) else given
            object.__setattr__(self, name, tuple(str(word).strip() for word in words))
        for name, least in (("skip_rows", 0), ("header_rows", 1), ("last_year", 100)):
            number = getattr(self, name)
            if number is not None and not (isinstance(number, int) and least <= number <= 9999):
                raise InputError(f"{name} must be from {least} to 9999, not {number!r}.")
        for name, allowed in (("decimal", ("point", "comma")), ("date_order", ("dmy", "mdy"))):
            if getattr(self, name) not in (None, *allowed):
                choices = " or ".join(map(repr, allowed))
                raise InputError(f"{name} must be {choices}, not {getattr(self, name)!r}.")
