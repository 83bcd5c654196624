"""A tree's rules as groups of training rows, from the highest rate or mean to the lowest."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, overload

import numpy as np

from plaintree.atomic import replacing
from plaintree.tree import wording
from plaintree.tree.cutoffs import check_has_positive
from plaintree.tree.intervals import mean_interval, rate_interval
from plaintree.tree.model import Tree
from plaintree.tree.notes import figure_notes, is_weighted, routing_notes
from plaintree.tree.rules import Rules, prediction_text
from plaintree.tree.tabular import Tabular
from plaintree.typeset import printed

_OPTIMISM = "Figures are of the training rows. New rows will be less extreme, most in small groups."
_SHARES = ("rate", "cumulative_rows", "cumulative_positives", "cumulative_total")


@dataclass(frozen=True)
class Segment:
    """All but the prediction was observed. With weights, so are rates, means and shares by them."""

    rule: int
    conditions: str
    rows: float
    weight: float
    positives: float | None  # Rows of the class of interest.
    positive_weight: float | None
    rate: float | None
    mean: float | None
    low: float | None  # The 95% interval of the rate or mean. The mean of one row has none.
    high: float | None
    lift: float | None  # How many times that of all rows it is. None if a target is negative.
    cumulative_rows: float  # The share of all rows, in this segment and those before it.
    cumulative_positives: float | None
    cumulative_total: float | None  # The share of the sum of a numeric target.
    prediction: Any
    node: int = field(repr=False)


class Segments(Sequence[Segment], Tabular):
    """The rules that hold rows, by falling rate or mean. Each is worked out when asked for."""

    def __init__(self, tree: Tree) -> None:
        if not tree.means:
            check_has_positive(tree.classes, tree.outcomes.positive, "A table of segments")
        self._tree, self._rules, weights = tree, Rules(tree), tree.totals
        if tree.means:
            self._values = tree.means.mean
        else:
            self._values = tree.weights[:, tree.outcomes.positive] / np.where(weights, weights, 1)
        leaves = tree.rule_leaves[~tree.is_empty[tree.rule_leaves]]
        self.leaves = leaves[np.lexsort((-weights[leaves], -self._values[leaves]))]
        self._weight_so_far = weights[self.leaves].cumsum()
        self._sum_so_far = (weights * self._values)[self.leaves].cumsum()
        self._has_lift = self._values[0] > 0 and not (tree.means and tree.means.spread[1].min() < 0)

    def __len__(self) -> int:
        return len(self.leaves)

    @overload
    def __getitem__(self, at: int) -> Segment: ...
    @overload
    def __getitem__(self, at: slice) -> list[Segment]: ...
    def __getitem__(self, at: int | slice) -> Segment | list[Segment]:
        if isinstance(at, slice):
            return [self[one] for one in range(len(self))[at]]
        tree, leaf, positive = self._tree, self.leaves.item(at), self._tree.outcomes.positive
        rule, value = self._rules.at_leaf(leaf), self._values.item(leaf)
        weight = tree.totals.item(leaf)
        n_cases = weight if self._weights_are_repeats else rule.rows
        interval: tuple[float | None, float | None] = (None, None)
        if positive is not None:
            interval = rate_interval(value, n_cases)
        elif n_cases > 1 and not math.isnan(rule.std or 0.0):
            interval = mean_interval(value, rule.std or 0.0, round(n_cases))
        share = float(self._sum_so_far[at] / self._sum_so_far[-1]) if self._has_lift else None
        return Segment(
            rule.number,
            rule.premise() or "all rows",
            rule.rows,
            weight,
            None if positive is None else rule.counts[positive],
            None if positive is None else rule.weights[positive],
            rule.rate,
            rule.mean,
            interval[0],
            interval[1],
            value / self._values.item(0) if self._has_lift else None,
            float(self._weight_so_far[at] / self._weight_so_far[-1]),
            None if tree.means else share,
            share if tree.means else None,
            rule.prediction,
            leaf,
        )

    @cached_property
    def _weights_are_repeats(self) -> bool:
        weights = self._tree.weights
        return bool((weights == np.rint(weights)).all())

    @cached_property
    def _names(self) -> list[str]:
        """The fields that say something of this tree."""
        by_class = {"positives", "positive_weight", "rate", "cumulative_positives"}
        unused = by_class if self._tree.means else {"mean", "cumulative_total"}
        unused |= set() if is_weighted(self._tree) else {"weight", "positive_weight"}
        return [part.name for part in fields(Segment) if part.name not in {*unused, "node"}]

    def to_columns(self) -> dict[str, list[Any]]:
        segments = list(self)
        return {name: [getattr(one, name) for one in segments] for name in self._names}

    def figures(self, one: Segment) -> dict[str, tuple[str, float]]:
        """Its observed figures in words, by their headings, each with a number to sort by."""
        means, weighted = self._tree.means, "weight" in self._names
        words = means.text if means else wording.percent
        value = self._values.item(one.node)
        name = "" if means else wording.label(self._tree.positive)
        found = {"rows": (wording.amount(one.rows), one.rows)}
        if weighted:
            found["weight"] = wording.amount(one.weight), one.weight
        if one.positive_weight is not None:
            heading = "weight of " * weighted + name
            heading += " rows" * (heading in (*found, "lift"))
            found[heading] = wording.amount(one.positive_weight), one.positive_weight
        found["mean" if means else f"rate of {name}"] = words(value), value
        between = (
            "-" if one.low is None or one.high is None else f"{words(one.low)} to {words(one.high)}"
        )
        found["95% interval"] = between, value if one.low is None else one.low
        if one.lift is not None:
            found["lift"] = f"{one.lift:.2f}", one.lift
        found["rows so far"] = wording.percent(one.cumulative_rows), one.cumulative_rows
        if (share := one.cumulative_total if means else one.cumulative_positives) is not None:
            found["total so far" if means else "found so far"] = wording.percent(share), share
        return found

    def notes(self) -> list[str]:
        return [_OPTIMISM, *routing_notes(self._tree, None), *figure_notes(self._tree, False)]

    def _text(self, shown: list[Segment]) -> str:
        tree, figures = self._tree, list(map(self.figures, shown))
        lines = [["rule", *figures[0], wording.inert(tree.target or "prediction"), "if"]]
        for one, own in zip(shown, figures, strict=True):
            answer = prediction_text(tree, one.prediction)
            lines.append(
                [str(one.rule), *(text for text, _ in own.values()), answer, one.conditions]
            )
        more = f"\n... and {len(self) - len(shown):,} more." * (len(shown) < len(self))
        table = printed(lines, (len(lines[0]) - 2, len(lines[0]) - 1))
        return "\n".join([table + more, "", *self.notes()])

    def __str__(self) -> str:
        return self._text(self[:])

    def __repr__(self) -> str:
        return self._text(self[:60])

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> None:
        """With no path, to standard output. A cell that would run as a formula is made text."""
        import pyarrow as pa

        from plaintree.files.writing import writing_table

        with writing_table(path) as writer:
            writer.write(pa.table(self._as_stored()))

    def to_excel(self, path: str | os.PathLike[str]) -> None:
        """A formatted workbook, with the notes on a second sheet."""
        from plaintree.files.workbook_writing import write_workbook

        formats = dict.fromkeys(_SHARES, "0.0%") | {"lift": "0.00", "mean": "General"}
        formats |= dict.fromkeys(["low", "high"], "General" if self._tree.means else "0.0%")
        about = [f"The class of interest is {wording.label(self._tree.positive)}."]
        notes = about * (not self._tree.means) + self.notes()
        with replacing(path) as file:
            bars = "mean" if self._tree.means else "rate"
            write_workbook(file, "Segments", self._as_stored(), formats, bars, notes)

    def _as_stored(self) -> dict[str, list[Any]]:
        columns = self.to_columns()
        if not self._tree.means:
            columns["prediction"] = list(map(wording.label, columns["prediction"]))
        return columns
