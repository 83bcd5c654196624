"""How a later table compares with a tree's training rows, as data, text and a page."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from plaintree.tree import wording
from plaintree.tree.model import Tree
from plaintree.tree.notes import is_weighted
from plaintree.tree.tabular import Tabular
from plaintree.typeset import Lines, printed

_HIGH_PSI = 0.1  # By the usual rule of thumb, less is no change, and over 0.25 is a large one.
_MOST_LINES, _MOST_ALERTS = 100, 20
_MOVED = " !"


@dataclass(frozen=True)
class RuleDrift:
    rule: int
    conditions: str
    training_rows: float
    rows: float
    training_share: float
    share: float
    share_moved: bool
    # The mean, or the rate of the class of interest; without one, that of the rule's prediction.
    training_outcome: float | None = None
    outcome: float | None = None
    outcome_moved: bool = False
    labelled: float = 0.0

    @property
    def moved(self) -> bool:
        return self.share_moved or self.outcome_moved


@dataclass(frozen=True)
class ColumnDrift:
    column: str
    training_blank_share: float | None
    blanks: int
    blank_share: float
    blanks_moved: bool
    unseen: int
    unseen_share: float
    unseen_moved: bool
    example: str  # Of an unseen value.


@dataclass(frozen=True, repr=False)
class Drift(Tabular):
    tree: Tree
    psi: float  # The population stability index, over the rules.
    psi_is_beyond_chance: bool
    rules: tuple[RuleDrift, ...]
    overall: RuleDrift
    columns: tuple[ColumnDrift, ...]
    new_labels: tuple[str, ...] = ()

    @property
    def moved(self) -> list[int]:
        """The numbers of the rules that raise an alert, the greatest change of share first."""
        return [line.rule for line in self._by_change if line.moved]

    @property
    def ok(self) -> bool:
        return not self.alerts

    @cached_property
    def alerts(self) -> tuple[str, ...]:
        """A sentence for each change that is beyond chance and large enough to matter."""
        percent, found = wording.percent, []
        if self.psi > _HIGH_PSI and self.psi_is_beyond_chance:
            found.append(
                f"The mix of rules has moved: the PSI is {self.psi:.3f}, above {_HIGH_PSI}."
            )
        if self.new_labels:
            found.append(
                "There are labels that training never had: "
                f"{', '.join(map(repr, self.new_labels[:5]))}."
            )
        for one in self.columns:
            if one.blanks_moved:
                before = percent(one.training_blank_share or 0)
                found.append(
                    f"{one.column!r} is blank in {percent(one.blank_share)} of the rows, against "
                    f"{before} in training."
                )
            if one.unseen_moved:
                found.append(
                    f"{one.column!r} has a value unseen in training, such as {one.example!r}, in "
                    f"{percent(one.unseen_share)} of the rows."
                )
        for line in (self.overall, *self._by_change):
            changes = []
            if line.share_moved:
                now, before = percent(line.share), percent(line.training_share)
                changes.append(f"it holds {now} of the rows, against {before}")
            if line.outcome_moved:
                now, before = self._outcome(line.outcome), self._outcome(line.training_outcome)
                changes.append(f"the {self._outcome_name} is {now}, against {before}")
            name = f"Rule {line.rule} ({line.conditions})" if line.rule else "All rows"
            if line.moved:
                found.append(f"{name}: {'; '.join(changes)} in training.")
        return tuple(found)

    @cached_property
    def _by_change(self) -> list[RuleDrift]:
        return sorted(
            self.rules, key=lambda line: -((line.share**0.5 - line.training_share**0.5) ** 2)
        )

    @property
    def _outcome_name(self) -> str:
        if self.tree.means:
            return "mean"
        has_positive = self.tree.outcomes.positive is not None
        return f"rate of {wording.label(self.tree.positive)}" if has_positive else "accuracy"

    def _outcome(self, value: float | None) -> str:
        words = self.tree.means.text if self.tree.means else wording.percent
        return "-" if value is None else words(value)

    def to_columns(self) -> dict[str, list[Any]]:
        """A line per rule. Here the outcome is called a `rate` or a `mean`."""
        outcome = "mean" if self.tree.means else "rate"
        return {
            part.name.replace("outcome", outcome): [getattr(line, part.name) for line in self.rules]
            for part in fields(RuleDrift)
        }

    def _about(self) -> str:
        whole = self.overall
        labels = (
            f"{wording.amount(whole.labelled)} with a label" if whole.labelled else "with no labels"
        )
        size, before = wording.counted(whole.rows, "row"), wording.amount(whole.training_rows)
        return f"{size}, {labels}, against {before} in training."

    def _shown(self) -> list[RuleDrift]:
        first = sorted(
            self.rules, key=lambda line: (not line.moved, -max(line.share, line.training_share))
        )
        return [self.overall, *sorted(first[:_MOST_LINES], key=lambda line: line.rule)]

    def _rule_table(self) -> Lines:
        labelled = bool(self.overall.labelled)
        table = [
            [
                "rule",
                "rows",
                "share",
                "in training",
                *([self._outcome_name, "in training"] if labelled else []),
                "if",
            ]
        ]
        for line in self._shown():
            outcomes = [
                self._outcome(line.outcome) + _MOVED * line.outcome_moved,
                self._outcome(line.training_outcome),
            ]
            shares = (
                wording.percent(line.share) + _MOVED * line.share_moved,
                wording.percent(line.training_share),
            )
            table.append(
                [
                    str(line.rule or ""),
                    wording.amount(line.rows),
                    *shares,
                    *outcomes * labelled,
                    line.conditions,
                ]
            )
        return table

    def _column_table(self) -> Lines:
        return [["tested column", "blank", "in training", "unseen", "such as"]] + [
            [
                wording.inert(one.column),
                wording.percent(one.blank_share) + _MOVED * one.blanks_moved,
                "some"
                if one.training_blank_share is None
                else wording.percent(one.training_blank_share),
                wording.percent(one.unseen_share) + _MOVED * one.unseen_moved,
                wording.inert(one.example),
            ]
            for one in self.columns
        ]

    def _notes(self) -> list[str]:
        hidden = len(self.rules) - _MOST_LINES
        notes = []
        if not self.ok:
            notes.append(
                f"{_MOVED.strip()} marks a change that is beyond chance, "
                "and large enough to matter."
            )
        if is_weighted(self.tree):
            notes.append("Shares, rates and means are by weight.")
        if hidden > 0:
            notes.append(f"{hidden:,} smaller rules are not listed.")
        return notes

    def _verdict(self) -> list[str]:
        more = len(self.alerts) - _MOST_ALERTS
        return [
            *map(wording.inert, self.alerts[:_MOST_ALERTS]),
            *([f"And {more:,} more."] if more > 0 else []),
        ]

    def __repr__(self) -> str:
        rules = self._rule_table()
        blocks = [
            f"{self._about()} PSI over the rules: {self.psi:.3f}.",
            printed(rules, (len(rules[0]) - 1,)),
            printed(self._column_table(), (0, 4)) * bool(self.columns),
            "\n".join(self._notes()),
            "\n".join(f"Alert: {line}" for line in self._verdict()) or "Nothing has moved.",
        ]
        return "\n\n".join(filter(None, blocks))

    def to_html(self, title: str | None = None) -> str:
        """One page that works offline."""
        from plaintree.show.pages import render

        shown = self._shown()
        return render(
            "monitor.html",
            title=title or "A later table against training",
            about=self._about(),
            psi=f"{self.psi:.3f}",
            n_alerts=len(self.alerts),
            alerts=self._verdict(),
            rules=self._rule_table(),
            lines=shown,
            widest=max(max(line.share, line.training_share) for line in shown[1:]),
            columns=self._column_table(),
            notes=self._notes(),
            mark=_MOVED,
        )
