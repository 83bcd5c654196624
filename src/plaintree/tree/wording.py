"""How values, counts and shares are put in words, wherever a tree is shown."""

import math
import re
import unicodedata
from typing import NamedTuple

from plaintree.schema import Column, Value
from plaintree.values import as_category

# Control characters, line breaks, invisible characters and those that reorder the text near them.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)
_AMBIGUOUS = re.compile(
    r"^$|^\s|[\s*]$|,|\s\s| or |^(not|none of|any known|at least|at most) "
    r"|^(missing|unseen|anything|any other value)$"
)


def inert(text: str) -> str:
    """Text on one line, in which nothing acts on a terminal or is illegal in XML."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def title(column: Column) -> str:
    return inert(column.title)


def label(value: Value) -> str:
    """A class, as people see it."""
    text = inert(str(as_category(value)))
    return text if text and text == text.strip() else f'"{text}"'


def class_name(name: Value) -> str:
    """A class within a sentence, where one that is a number would read as a figure."""
    return f"{'class ' * (str(name)[:1] in '+-0123456789')}{label(name)}"


def share_of(share: float, name: Value) -> str:
    """Such as "75.0% yes"."""
    return f"{percent(share)} {class_name(name)}"


def category(value: Value) -> str:
    """A category, in quotes if it could be taken for part of the condition around it."""
    text = inert(str(value))
    return f'"{text}"' if _AMBIGUOUS.search(text) else text


def amount(number: float) -> str:
    """Rows or weight. A fraction is never rounded to nothing."""
    if 0 < number < 1:
        return f"{number:.2g}"
    return f"{number:,.1f}".removesuffix(".0")


def counted(number: float, noun: str, plural: str = "") -> str:
    text = amount(number)
    return f"{text} {noun if text == '1' else plural or noun + 's'}"


def rows(count: float, weight: float) -> str:
    differs = amount(count) != amount(weight)
    return counted(count, "row") + (f", weight {amount(weight)}" if differs else "")


def percent(share: float) -> str:
    """To a tenth of a point, and to two digits nearer than that to 0% or 100%."""
    gap = 100 * min(share, 1 - share)
    if gap < 1e-9:
        return "0%" if share < 0.5 else "100%"
    decimals = max(1, 1 - math.floor(math.log10(gap)))
    return re.sub(r"(\.\d+?)0+$", r"\1", f"{100 * share:.{decimals}f}") + "%"


def decimals_for(size: float, digits: int) -> int:
    """How many decimals show so many digits of a number of this size."""
    return max(0, digits - 1 - math.floor(math.log10(size))) if size > 0 else 0


def quantity(value: float, decimals: int | None = None, unit: str = "") -> str:
    """Such as $1,250 or 3.5 kg. By default it has three digits, and all that are whole."""
    size = abs(value)
    decimals = decimals_for(size, 3) if decimals is None else decimals
    if size >= 1e15 or (size and decimals > 8):
        shown = 4 if size >= 1e15 else math.floor(math.log10(size)) + decimals + 1
        digits = f"{size:.{min(max(shown, 3), 16)}g}"
    elif 10.0 ** (-decimals - 6) < size < 10.0**-decimals:
        digits = f"{size:.2g}"
    else:
        digits = f"{size:,.{min(decimals, 8)}f}"
    sign, unit = "-" * bool(value < 0 and digits.strip("0.")), inert(unit)
    if unit and unicodedata.category(unit[-1]) == "Sc":
        return f"{sign}{unit}{digits}"
    return f"{sign}{digits}{' ' * unit[:1].isalpha()}{unit}"


def cost(number: float) -> str:
    return f"{number:,.0f}" if number >= 1000 else f"{number:#.3g}".removesuffix(".")


def auc(number: float) -> str:
    """Only a perfect ranking shows as 1."""
    return f"{number if number >= 1 - 1e-12 else min(number, 0.999):.3f}"


def brier(number: float) -> str:
    return quantity(number, max(3, decimals_for(number, 3)))


class Measure(NamedTuple):
    name: str
    figure: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.name}: {self.figure}{f' ({self.detail})' * bool(self.detail)}."
