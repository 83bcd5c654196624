"""What each branch of a test means. Text, rules, pictures and exports all render these."""

import math
from dataclasses import dataclass

from plaintree.schema import Column
from plaintree.tree.layout import Layout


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

    def __str__(self) -> str:
        from plaintree.tree.wording import condition_text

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
        return Condition(
            self.column,
            self.missing and other.missing,
            max((low for low in (self.low, other.low) if low is not None), default=None),
            min((high for high in (self.high, other.high) if high is not None), default=None),
            codes,
            self.negated and other.negated,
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
    listed[unseen] = [code for code, branch in routes.items() if branch != unseen]
    return [
        Condition(column, missing == branch, codes=frozenset(codes), negated=branch == unseen)
        for branch, codes in enumerate(listed)
    ]
