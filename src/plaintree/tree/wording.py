"""How conditions, values, counts and shares are put in words, wherever a tree is shown."""

import heapq
import math
import re
from collections.abc import Collection
from typing import Literal

from plaintree.schema import Column, Value
from plaintree.tree.conditions import Condition

# What to say of values that training never met in a column: everything, a MARK, or nothing.
Strays = Literal["spell", "mark", "omit"]

MARK = "*"
LONG_LIST = 30  # A list of more values than this is cut short.
_SHORT_LIST = 6  # A list of no more than this is never said by its complement.

# Control characters, line breaks, invisible characters and those that reorder the text near them.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)
_AMBIGUOUS = re.compile(
    r"^$|^\s|[\s*]$|,|\s\s| or |^(not|none of|any known) "
    r"|^(missing|unseen|anything|any other value)$"
)


def inert(text: str) -> str:
    """Text on one line, in which nothing acts on a terminal or is illegal in XML."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def title(column: Column) -> str:
    return inert(column.title)


def label(value: Value) -> str:
    """A class, as people see it."""
    text = inert(str(value))
    return text if text and text == text.strip() else f'"{text}"'


def share_of(share: float, name: Value) -> str:
    """Such as "75.0% yes". A class that is a number would read as part of the share."""
    return f"{percent(share)} {'class ' * (str(name)[:1] in '+-0123456789')}{label(name)}"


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


def condition_text(
    condition: Condition,
    strays: Strays = "spell",
    *,
    named: bool = True,
    arriving: Collection[int] | None = None,
    limit: int = LONG_LIST,
) -> str:
    """A condition in words; without the column's name unless `named`.

    `arriving` is the categories to list for a branch that also takes all those not listed.
    """
    column = condition.column
    if column.kind == "category":
        known, unseen = _categories(condition, named, arriving, limit)
    else:
        known, unseen = _interval(condition, named), False
    missing, mark = condition.missing, False
    if known is not None and strays == "omit":
        missing = unseen = False
    elif known is not None and strays == "mark":
        # The mark stands for all that training never met, so it is used only if all of it passes.
        takes_unseen = condition.negated or column.kind != "category"
        if takes_unseen and (missing or column.had_missing):
            mark = unseen or (missing and not column.had_missing)
            missing, unseen = missing and column.had_missing, False
    extras = ["missing"] * missing + ["unseen" if arriving is None else "any other value"] * unseen
    if known is None:
        return _is(column, named, " or ".join(extras) or "impossible")
    if known == _is(column, named, "not missing") and condition.missing:
        return _is(column, named, "anything")
    return " or ".join([known, *extras]) + f" {MARK}" * mark


def listing(column: Column, codes: Collection[int], limit: int = LONG_LIST) -> str:
    shown = sorted(codes) if len(codes) <= limit else heapq.nsmallest(min(limit - 1, 5), codes)
    text = ", ".join(category(column.categories[code]) for code in shown)
    return text if len(shown) == len(codes) else f"{text} and {len(codes) - len(shown):,} more"


def _is(column: Column, named: bool, what: str) -> str:
    return f"{title(column)} is {what}" if named else what


def _interval(condition: Condition, named: bool) -> str | None:
    """None if no value passes."""
    column, low, high = condition.column, condition.low, condition.high
    name = f"{title(column)} " if named else ""
    if low is None:
        return (
            _is(column, named, "not missing") if high is None else f"{name}<= {column.spell(high)}"
        )
    if low >= (math.inf if high is None else high):
        return None
    if high is None:
        return f"{name}> {column.spell(low)}"
    if named:
        return f"{column.spell(low)} < {name}<= {column.spell(high)}"
    return f"> {column.spell(low)} and <= {column.spell(high)}"


def _categories(
    condition: Condition, named: bool, arriving: Collection[int] | None, limit: int
) -> tuple[str | None, bool]:
    """The known values that pass (None if none do), and whether unseen ones need a mention."""
    column, codes = condition.column, condition.codes
    n_others = len(column.categories) - len(codes)
    if not condition.negated:
        if len(codes) > limit > n_others:
            but = f" but {{{listing(column, _others(condition), limit)}}}" if n_others else ""
            return _is(column, named, f"any known value{but}"), False
        return _one_of(column, codes, named, limit), False
    if not codes:
        return _is(column, named, "not missing"), False
    if (n_others if arriving is None else len(arriving)) > max(len(codes), _SHORT_LIST):
        return _one_of(column, codes, named, limit, negated=True), arriving is None
    return _one_of(column, _others(condition) if arriving is None else arriving, named, limit), True


def _others(condition: Condition) -> set[int]:
    return set(range(len(condition.column.categories))) - condition.codes


def _one_of(
    column: Column, codes: Collection[int], named: bool, limit: int, negated: bool = False
) -> str | None:
    if not codes:
        return None
    values = listing(column, codes, limit)
    if not named:
        return (
            values if not negated else f"not {values}" if len(codes) == 1 else f"none of {values}"
        )
    if len(codes) == 1:
        return f"{title(column)} {'!=' if negated else '='} {values}"
    return f"{title(column)} {'not in' if negated else 'in'} {{{values}}}"
