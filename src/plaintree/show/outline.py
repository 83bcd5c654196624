"""The branches that a person is shown. The printed tree and every picture draw these.

They are the tree's own, except that a test's empty branches are folded into one, and that the
leaves of a test with very many values are grouped by their prediction. A note takes the place
of the leaves for any other value.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from plaintree.tree import wording
from plaintree.tree.conditions import LONG_LIST, Condition, Strays, condition_text
from plaintree.tree.means import Means
from plaintree.tree.model import Tree
from plaintree.tree.notes import is_weighted, shows_estimate

MANY_BRANCHES = 60
CLASS_COLUMNS = 3  # Up to this many classes get a column each.


@dataclass(frozen=True)
class Branch:
    nodes: tuple[int, ...]  # One node, or several leaves with the same prediction.
    condition: Condition | None = None  # None at the root.
    strays: Strays = "plain"  # They are marked only where they do not take the fuller branch.
    reaching: dict[int, Condition] = field(default_factory=dict)  # What gets here, by column.

    @property
    def node(self) -> int:
        return self.nodes[0]

    def words(self, named: bool = True, limit: int = LONG_LIST) -> str:
        if self.condition is None:
            return "all rows"
        return condition_text(self.condition, self.strays, named=named, limit=limit)


ROOT = Branch((0,))


@dataclass(frozen=True)
class Tally:
    """What the training rows say at the end of a branch."""

    node: int
    label: int  # This and the three lists say nothing in a regression tree.
    rows: float
    weight: float
    counts: list[float]
    rates: list[float]  # Observed, by weight. All are 0 where there are no rows.
    probabilities: list[float]
    rules: str  # Such as "3", "4-6" or "20 rules"; empty where the branch goes on.


def branches_of(tree: Tree, above: Branch, group: bool = True) -> list[Branch]:
    """In reading order; empty at a leaf."""
    layout, node = tree.layout, above.node
    children = layout.children(node)
    if not children:
        return []
    pairs = list(zip(children, tree.branches(node), strict=True))
    if not tree.many_way:
        fuller = children[int(tree.counts[children[1]].sum() > tree.counts[children[0]].sum())]
        return [
            _narrowed(
                Branch((child,), condition, "plain" if child == fuller else "mark"),
                layout.column.item(node),
                above.reaching,
            )
            for child, condition in pairs
        ]
    crowded = group and len(children) > MANY_BRANCHES
    groups: dict[object, list[Branch]] = {}
    for child, condition in sorted(pairs, key=lambda pair: tree.turns.item(pair[0])):
        if not tree.is_other.item(child):
            empty = tree.is_empty.item(child) and condition.column.kind == "category"
            shared = empty or (crowded and layout.is_leaf.item(child))
            key = (empty, tree.labels.item(child)) if shared else child
            groups.setdefault(key, []).append(Branch((child,), condition))
    return list(map(joined, groups.values()))


def _narrowed(branch: Branch, column: int, reaching: dict[int, Condition]) -> Branch:
    """Without mention of the blanks and categories that an earlier test has sent elsewhere."""
    assert branch.condition is not None
    shown = merged = branch.condition
    if earlier := reaching.get(column):
        merged = earlier & shown
        listed = shown.column.kind == "category" and not merged.negated
        shown = (
            merged if listed else replace(shown, missing=merged.missing, arriving=merged.arriving)
        )
    return replace(branch, condition=shown, reaching=reaching | {column: merged})


def joined(branches: list[Branch]) -> Branch:
    """Branches of one many-way test as one."""
    if len(branches) == 1:
        return branches[0]
    parts = [branch.condition for branch in branches if branch.condition]
    codes = frozenset().union(*(part.codes for part in parts))
    condition = replace(
        parts[0], codes=codes, arriving=codes, missing=any(p.missing for p in parts)
    )
    return Branch(tuple(node for branch in branches for node in branch.nodes), condition)


def tally(tree: Tree, branch: Branch) -> Tally:
    node, nodes = branch.node, list(branch.nodes)
    weight, first = tree.totals.item(node), tree.rule_numbers.item(node)
    rules = str(first or "")
    if tree.means:
        return Tally(node, 0, tree.counts.item(node), weight, [], [], [], rules)
    counts, weights, chances = tree.counts[node], tree.weights[node], tree.probabilities[node]
    if len(nodes) > 1:
        counts, weights = tree.counts[nodes].sum(axis=0), tree.weights[nodes].sum(axis=0)
        if weight := float(weights.sum()):
            chances = np.average(tree.probabilities[nodes], axis=0, weights=tree.totals[nodes])
        last = tree.rule_numbers.item(nodes[-1])
        rules = f"{first}-{last}" if last - first < len(nodes) else f"{len(nodes):,} rules"
    listed, rates = counts.tolist(), (weights / (weight or 1)).tolist()
    label = tree.labels.item(node)
    return Tally(node, label, sum(listed), weight, listed, rates, chances.tolist(), rules)


class Figure(NamedTuple):
    heading: str
    text: str
    is_rate: bool = False  # Whether it is the rate of the class of interest.


class Figures:
    """What a line of a classification tree says after its rows. What was observed comes first."""

    def __init__(self, tree: Tree) -> None:
        self._names, self._positive = list(map(wording.label, tree.classes)), tree.outcomes.positive
        self._weighted = is_weighted(tree)
        self._estimate = tree.by_class.probability_name if shows_estimate(tree) else ""
        # With many classes and none of interest, a line gives the share of its own prediction.
        self.follows_prediction = self._positive is None and len(self._names) > CLASS_COLUMNS

    def of(self, end: Tally, is_leaf: bool = True) -> list[Figure]:
        def rate(at: int) -> str:
            return wording.percent(end.rates[at]) if end.rows else "-"

        if self.follows_prediction:
            return [Figure("share", rate(end.label))]
        if (at := self._positive) is None:
            return [Figure(name, rate(at)) for at, name in enumerate(self._names)]
        name, chance = self._names[at], wording.percent(end.probabilities[at]) * is_leaf
        return [
            Figure(
                "weight of " * self._weighted + name, wording.amount(end.rates[at] * end.weight)
            ),
            Figure(f"rate of {name}", rate(at), True),
            *([Figure(self._estimate, chance)] if self._estimate else []),
        ]


def observed(tree: Tree, end: Tally) -> str:
    """One figure for a node: such as "23.2% no", or "mean 4.5"."""
    if tree.means:
        return f"mean {tree.means.text(tree.means.mean[end.node])}"
    at = end.label if tree.outcomes.positive is None else tree.outcomes.positive
    return wording.share_of(end.rates[at], tree.classes[at]) if end.rows else ""


def sized(tree: Tree, end: Tally) -> str:
    return f"{wording.rows(end.rows, end.weight)}: {observed(tree, end)}" if end.rows else "no rows"


def mean_figures(means: Means, node: int | None) -> list[str]:
    """What is shown beside a prediction; with no node, the headings."""
    names = ["mean", "std"] if means.is_smoothed else ["std"]
    return names if node is None else [means.text(getattr(means, name)[node]) for name in names]
