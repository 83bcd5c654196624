"""A tree as a list of rules: one per leaf, with the tests on each column merged into one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, overload

from plaintree.schema import Value
from plaintree.tree import wording
from plaintree.tree.conditions import LONG_LIST, Condition, Strays, condition_text
from plaintree.tree.model import Tree
from plaintree.tree.notes import figure_notes, routing_notes
from plaintree.tree.tabular import Tabular

_CLASSES_SPELLED = 4


@dataclass(frozen=True, repr=False)
class Rule:
    number: int
    conditions: tuple[Condition, ...]  # One per column, in the order of their first tests.
    prediction: Value
    # These three are in the order of the tree's classes.
    counts: tuple[float, ...]
    weights: tuple[float, ...]
    probabilities: tuple[float, ...]
    tree: Tree = field(compare=False)
    mean: float | None = None  # Of a numeric target, among the training rows.
    std: float | None = None

    @property
    def rows(self) -> float:
        return sum(self.counts)

    @property
    def rate(self) -> float | None:
        """That of the class of interest among the training rows, by weight."""
        at, weight = self.tree.outcomes.positive, sum(self.weights)
        return self.weights[at] / weight if weight and at is not None else None

    def premise(self, strays: Strays = "plain", limit: int = LONG_LIST) -> str:
        """The conditions in words; empty if the tree is a single leaf.

        They name what training rows brought here. With "spell", they name every value that passes.
        """
        strays = "spell" if self.tree.is_other[self.tree.rule_leaves[self.number - 1]] else strays
        return all_of(self.conditions, strays, limit)

    def evidence(self) -> str:
        """What was observed: the training rows, and their rates or their mean."""
        weight = sum(self.weights)
        size = wording.rows(self.rows, weight)
        if means := self.tree.means:
            return f"{size}: mean {means.text(self.mean or 0)}, std {means.text(self.std or 0)}"
        if not self.rows:
            return "no rows of its own, so on those at its last test"
        if self.rate is not None:
            return f"{size}: {wording.share_of(self.rate, self.tree.positive)}"
        ranked = sorted(zip(self.weights, self.tree.classes, strict=True), key=lambda p: -p[0])
        shares = [wording.share_of(part / weight, name) for part, name in ranked if part]
        if len(shares) > _CLASSES_SPELLED:
            shares[_CLASSES_SPELLED - 1 :] = [f"{len(shares) - _CLASSES_SPELLED + 1} more classes"]
        return f"{size}: {', '.join(shares)}"

    def sentence(self) -> str:
        opening = f"If {self.premise()}, then" if self.conditions else "Always"
        answer = outcome(self.tree, self.prediction)
        evidence = self.evidence() if self.rows else "no rows"
        return f"Rule {self.number}: {opening} {answer} ({evidence})."

    def __repr__(self) -> str:
        return self.sentence()


class Rules(Sequence[Rule], Tabular):
    """The rules in reading order, so rule 1 is `rules[0]`. Each is worked out when asked for."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._merged: dict[int, dict[str | int, Condition]] = {0: {}}
        self._branches: dict[int, list[Condition]] = {}

    def __len__(self) -> int:
        return len(self._tree.rule_leaves)

    @overload
    def __getitem__(self, at: int) -> Rule: ...
    @overload
    def __getitem__(self, at: slice) -> list[Rule]: ...
    def __getitem__(self, at: int | slice) -> Rule | list[Rule]:
        leaves = self._tree.rule_leaves[at].tolist()
        return list(map(self.at_leaf, leaves)) if isinstance(at, slice) else self.at_leaf(leaves)

    def __iter__(self) -> Iterator[Rule]:
        return map(self.at_leaf, self._tree.rule_leaves.tolist())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rules | list) and list(self) == list(other)

    def at_leaf(self, leaf: int) -> Rule:
        tree, means = self._tree, self._tree.means
        return Rule(
            int(tree.rule_numbers[leaf]),
            self.conditions_at(leaf),
            tree.prediction_at(leaf),
            tree.counts_at(leaf),
            tuple(tree.weights[leaf].tolist()),
            () if means else tuple(tree.probabilities[leaf].tolist()),
            tree,
            *((means.mean.item(leaf), means.std.item(leaf)) if means else ()),
        )

    def conditions_at(self, node: int) -> tuple[Condition, ...]:
        """What a row must meet to reach a node."""
        layout, unknown = self._tree.layout, []
        while node not in self._merged:
            unknown.append(node)
            node = layout.parent.item(node)
        merged = self._merged[node]
        for child in reversed(unknown):
            if node not in self._branches:
                self._branches[node] = self._tree.branches(node)
            step = self._branches[node][child - layout.first_child.item(node)]
            name = step.column.name
            merged = merged | {name: merged[name] & step if name in merged else step}
            node, self._merged[child] = child, merged
        return tuple(merged.values())

    def __str__(self) -> str:
        tree, leaves = self._tree, self._tree.rule_leaves
        lines = [self.at_leaf(leaf).sentence() for leaf in leaves[~tree.is_other[leaves]].tolist()]
        notes = routing_notes(tree, None) + figure_notes(tree, estimates=False)
        return "\n".join([*lines, "", *notes] if notes else lines)

    def __repr__(self) -> str:
        if len(self) <= 60:
            return str(self)
        return "\n".join([*map(repr, self[:20]), f"... and {len(self) - 20:,} more rules."])

    def to_columns(self) -> dict[str, list[Any]]:
        """A table with a line per rule, as lists by column name."""
        tree, leaves = self._tree, self._tree.rule_leaves
        table: dict[str, list[Any]] = {
            "rule": list(range(1, len(self) + 1)),
            "conditions": [rule.premise() for rule in self],
            "prediction": list(map(tree.prediction_at, leaves.tolist())),
        }
        if not tree.means:
            table["probability"] = tree.probabilities[leaves, tree.labels[leaves]].tolist()
        counts = tree.counts[leaves]
        if (counts % 1 == 0).all():
            counts = counts.astype(int)
        table["rows"] = counts.sum(axis=1).tolist()
        if tree.outcomes.is_weighted:
            table["weight"] = tree.totals[leaves].tolist()
        if tree.outcomes.positive is not None:
            table["rate"] = [rule.rate for rule in self]
        if means := tree.means:
            return table | {"mean": means.mean[leaves].tolist(), "std": means.std[leaves].tolist()}
        for prefix, values in (("rows", counts), ("probability", tree.probabilities[leaves])):
            for name, column in zip(tree.classes, values.T.tolist(), strict=True):
                table[f"{prefix}_{name}"] = column
        return table


def all_of(
    conditions: Sequence[Condition], strays: Strays = "plain", limit: int = LONG_LIST
) -> str:
    parts = [condition_text(part, strays, limit=limit) for part in conditions]
    return " and ".join(
        f"({part})" if len(parts) > 1 and " or " in part else part for part in parts
    )


def prediction_text(tree: Tree, prediction: Any) -> str:
    return tree.means.text(prediction) if tree.means else wording.label(prediction)


def outcome(tree: Tree, prediction: Value) -> str:
    """A prediction, with the target's name where it has one."""
    answer = prediction_text(tree, prediction)
    return f"{wording.inert(tree.target)} = {answer}" if tree.target else answer
