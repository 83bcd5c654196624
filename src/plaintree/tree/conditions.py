"""What each branch of a test means, and how that is said. Every view and export renders these."""

import heapq
import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal

from plaintree.schema import Column
from plaintree.tree.layout import Layout
from plaintree.tree.wording import category, title

# What to say of the values that pass, though no training row brought them: "spell" names them all,
# "mark" puts a MARK, and "plain" says nothing. "omit" does not even mention training's own blanks.
Strays = Literal["spell", "mark", "plain", "omit"]

MARK = "*"
LONG_LIST = 30  # A list of more values than this is cut short.
_SHORT_LIST = 6  # A list of no more than this is never said by its complement.


@dataclass(frozen=True)
class Condition:
    """The cells of one column that pass. `a & b` is the cells that pass both."""

    column: Column
    missing: bool  # Whether a missing cell passes.
    # Numbers and dates pass if low < value <= high. None is no bound; low = +inf lets none pass.
    low: float | None = None
    high: float | None = None
    # Categories pass if their code is listed or, when `negated`, if it is not (unseen ones too).
    codes: frozenset[int] = frozenset()
    negated: bool = False
    arriving: frozenset[int] | None = field(default=None, compare=False)  # Those met in training.

    def __str__(self) -> str:
        return condition_text(self)

    def holds(self, encoded: float) -> bool:
        if math.isnan(encoded):
            return self.missing
        if self.column.kind == "category":
            return (encoded in self.codes) != self.negated
        above = self.low is None or encoded > self.low
        return above and (self.high is None or encoded <= self.high)

    def __and__(self, other: "Condition") -> "Condition":
        if self.negated and other.negated:
            codes = self.codes | other.codes
        elif self.negated or other.negated:
            codes = other.codes - self.codes if self.negated else self.codes - other.codes
        else:
            codes = self.codes & other.codes
        met = [part.arriving for part in (self, other) if part.arriving is not None]
        return Condition(
            self.column,
            self.missing and other.missing,
            max((low for low in (self.low, other.low) if low is not None), default=None),
            min((high for high in (self.high, other.high) if high is not None), default=None),
            codes,
            self.negated and other.negated,
            frozenset.intersection(*met) if met else None,
        )


def branch_conditions(layout: Layout, columns: tuple[Column, ...], node: int) -> list[Condition]:
    """One condition per child. A cell passes exactly one, or none if it is missing and blended."""
    column, missing = columns[layout.column[node]], int(layout.missing[node])
    if column.kind != "category":
        threshold = float(layout.threshold[node])
        return [
            Condition(column, missing == 0, high=None if threshold == math.inf else threshold),
            Condition(column, missing == 1, low=threshold),
        ]
    routes, unseen = layout.routes(node), int(layout.unseen[node])
    listed: list[list[int]] = [[] for _ in layout.children(node)]
    for code, branch in routes.items():
        listed[branch].append(code)
    elsewhere = frozenset(code for code, branch in routes.items() if branch != unseen)
    return [
        Condition(
            column, missing == at, None, None, elsewhere if at == unseen else own, at == unseen, own
        )
        for at, own in enumerate(map(frozenset, listed))
    ]


def condition_text(
    condition: Condition,
    strays: Strays = "spell",
    *,
    named: bool = True,
    limit: int = LONG_LIST,
) -> str:
    """A condition in words; without the column's name unless `named`."""
    column, arriving = condition.column, None if strays == "spell" else condition.arriving
    if arriving is not None and not condition.negated:
        condition = replace(condition, codes=arriving)
    if column.kind == "category":
        known, unseen = _categories(condition, named, arriving, limit)
    elif column.is_flag and strays != "spell" and {condition.low, condition.high} == {0, None}:
        known, unseen = f"{title(column)} = " * named + str(int(condition.low == 0)), False
    else:
        known, unseen = _interval(condition, named), False
    missing, mark = condition.missing, False
    if known is not None and strays == "omit":
        missing = unseen = False
    elif strays == "plain" and (known is not None or (missing and column.had_missing)):
        missing, unseen = missing and column.had_missing, False
    elif known is not None and strays == "mark":
        # The mark stands for all that training never met, so it is used only if all of it passes.
        takes_unseen = condition.negated or column.kind != "category"
        if takes_unseen and (missing or column.had_missing):
            mark = unseen or (missing and not column.had_missing)
            missing, unseen = missing and column.had_missing, False
    extras = ["missing"] if missing else []
    if unseen:
        extras.append("unseen" if arriving is None else "any other value")
    if known is None:
        return _is(column, named, " or ".join(extras) or "impossible")
    if known == _is(column, named, "not missing") and condition.missing:
        return _is(column, named, "anything")
    return " or ".join([known, *extras]) + f" {MARK}" * mark


def listing(column: Column, codes: Collection[int], limit: int = LONG_LIST) -> str:
    rank = column.calendar_ranks.__getitem__ if column.calendar_ranks else int
    shown = heapq.nsmallest(limit if len(codes) <= limit else min(limit - 1, 5), codes, rank)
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
    if column.ordered:
        passing = (
            codes if not condition.negated else _others(condition) if arriving is None else arriving
        )
        return _levels(column, passing, named), condition.negated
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


def _levels(column: Column, codes: Collection[int], named: bool) -> str | None:
    """Those that pass are always next to one another."""
    if len(codes) < 2:
        return _one_of(column, codes, named, LONG_LIST)
    low, high = (category(column.categories[code]) for code in (min(codes), max(codes)))
    if max(codes) == len(column.categories) - 1:
        return _is(column, named, f"at least {low}" if min(codes) else "any known value")
    return _is(column, named, f"from {low} to {high}" if min(codes) else f"at most {high}")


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
