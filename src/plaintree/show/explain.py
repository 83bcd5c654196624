"""Why one row gets its prediction: the deciding rules, with the row's own values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from plaintree.errors import no_such_column
from plaintree.schema import UNSEEN, Column, Value
from plaintree.show.changes import changes_of
from plaintree.table.encode import encode_values
from plaintree.tree import wording
from plaintree.tree.conditions import Condition, condition_text
from plaintree.tree.model import Tree
from plaintree.tree.notes import decision_note
from plaintree.tree.routing import Reach
from plaintree.tree.rules import Rule, Rules, outcome
from plaintree.tree.scoring import Scoring
from plaintree.tree.single import row_as_dict
from plaintree.values import as_category

State = Literal["known", "missing", "unseen", "unmet"]  # The last is known, but not at this test.

BLENDS_SPELLED = 5  # Lighter rules than these are only counted.
NO_TEST = "the tree has no test"
_LISTED = 8
_BARE = (
    "missing",
    "unseen",
    "missing or unseen",
    "not missing",
    "anything",
    "any other value",
    "missing or any other value",
)
_OPEN_ENDED = ("not ", "none of ", "any known ")


class Reason(NamedTuple):
    """How far the tests on one column moved a row's answer."""

    column: str | int
    text: str
    change: float


class Match(NamedTuple):
    """One condition of a rule, and the row's value in its column."""

    condition: Condition
    value: Any
    state: State

    def __str__(self) -> str:
        return cell_text(self.condition.column, self.value) + remark(self.condition, self.state)


@dataclass(frozen=True, repr=False)
class Explanation:
    prediction: Value
    probabilities: tuple[float, ...]  # In the order of the tree's classes.
    rules: tuple[Rule, ...]  # One; or, where C4.5 blends, several with the deciding one first.
    shares: tuple[float, ...]  # Each rule's part of the answer.
    values: dict[str | int, Any]  # The row's own, in the columns that those rules test.
    reasons: tuple[Reason, ...]  # One per column, largest first.

    @property
    def rule(self) -> Rule:
        """The rule that `apply` gives."""
        return self.rules[0]

    def matches(self, rule: Rule | None = None) -> list[Match]:
        conditions = (rule or self.rule).conditions
        return [_match(part, self.values[part.column.name]) for part in conditions]

    def __repr__(self) -> str:
        tree, blended = self.rule.tree, len(self.rules) > 1
        answer = outcome(tree, self.prediction)
        if tree.classes:
            chance = self.probabilities[tree.classes.index(self.prediction)]
            kind = "class-weighted score" if tree.by_class.are_scores else "probability"
            answer += f" ({kind} {wording.percent(chance)})"
        source = f"a blend of {len(self.rules):,} rules" if blended else f"rule {self.rule.number}"
        lines = [f"{answer}, by {source}:"]
        for rule, share in zip(self.rules[:BLENDS_SPELLED], self.shares, strict=False):
            if blended:
                lines.append(f"{wording.percent(share)} from rule {rule.number}:")
            lines += [f"  {reason}" for reason in self.matches(rule)] or [f"  {NO_TEST}"]
            lines.append(f"  Based on {rule.evidence()}.")
        if lighter := self.shares[BLENDS_SPELLED:]:
            more = wording.counted(len(lighter), "more rule")
            lines.append(f"{wording.percent(sum(lighter))} from {more}.")
        if tree.classes and (tree.cutoff is not None or chance < max(self.probabilities)):
            lines += filter(None, [decision_note(tree)])
        return "\n".join(lines)


def explain(tree: Tree, row: Mapping[Any, Any]) -> Explanation:
    cells = row_as_dict(tree, row)
    tested = [tree.columns[at].name for at in tree.layout.tested_columns]
    for name in tested:
        if name not in cells:
            raise no_such_column(name, cells, "the tree tests")
    scoring = Scoring.of(tree, [{name: cells[name] for name in tested}])
    reach = heaviest_first(tree, scoring)
    rules = tuple(map(Rules(tree).at_leaf, reach.nodes.tolist()))
    names = (condition.column.name for rule in rules for condition in rule.conditions)
    label = np.zeros(1, np.intp) if tree.means else scoring.labels()
    texts = {
        part.column.name: str(_match(part, cells[part.column.name]))
        for rule in reversed(rules)
        for part in rule.conditions
    }
    changes = changes_of(tree, reach, label)
    moved = (tree.columns[at].name for at in changes.columns.tolist())
    return Explanation(
        rules[0].prediction if tree.means else tree.classes[label[0]],
        () if tree.means else tuple(scoring.probabilities()[0].tolist()),
        rules,
        tuple(reach.shares.tolist()),
        {name: cells[name] for name in names},
        tuple(
            Reason(name, texts[name], amount)
            for name, amount in zip(moved, changes.amounts.tolist(), strict=True)
        ),
    )


def heaviest_first(tree: Tree, scoring: Scoring) -> Reach:
    """Where rows end, row by row, starting with the leaf that `apply` gives."""
    reach = scoring.reach()
    if len(reach.rows) == len(scoring.matrix):
        order = np.argsort(reach.rows, kind="stable")
    else:
        lighter = reach.nodes != scoring.leaves()[reach.rows]
        order = np.lexsort((tree.rule_numbers[reach.nodes], -reach.shares, lighter, reach.rows))
    return Reach(*(part[order] for part in reach))


def cell_text(column: Column, cell: Any) -> str:
    [encoded] = encode_values(column, [cell])
    if np.isnan(encoded):
        value = "missing"
    elif column.kind == "category":
        value = wording.category(as_category(cell))
    else:
        value = column.spell(encoded)
    return f"{wording.title(column)} is {value}"


def remark(condition: Condition, state: State) -> str:
    """What follows a row's value, to say how it meets a condition."""
    words = condition_text(condition, "omit", named=False, limit=_LISTED)
    if state == "missing":
        return "" if words in _BARE else f" (goes with {words})"
    if state != "known":
        why = "unseen in training" if state == "unseen" else "no training row had it here"
        return f" ({why})" if words in _BARE else f" ({why}; goes with {words})"
    if condition.column.is_flag:
        return ""
    if condition.column.kind != "category" or words.startswith(_OPEN_ENDED):
        return f" ({words})"
    alone = len(condition.arriving or ()) == 1
    return "" if alone else f" ({'one of ' * (not condition.column.ordered)}{words})"


def _match(condition: Condition, cell: Any) -> Match:
    [encoded], arriving = encode_values(condition.column, [cell]), condition.arriving
    if np.isnan(encoded):
        return Match(condition, cell, "missing")
    if arriving is None or encoded in arriving:
        return Match(condition, cell, "known")
    return Match(condition, cell, "unseen" if encoded == UNSEEN else "unmet")
