"""One node of a tree, for people who walk it by hand."""

import math
from dataclasses import dataclass, field

from plaintree.schema import Value
from plaintree.tree.conditions import Condition
from plaintree.tree.model import Tree


@dataclass(frozen=True)
class Node:
    tree: Tree = field(repr=False, hash=False)
    index: int

    @property
    def is_leaf(self) -> bool:
        return bool(self.tree.layout.is_leaf[self.index])

    @property
    def column(self) -> str | int | None:
        """The name of the column that is tested."""
        return None if self.is_leaf else self.tree.columns[self.tree.layout.column[self.index]].name

    @property
    def threshold(self) -> float | None:
        """`value <= threshold` takes the first child. For dates, in microseconds since 1970."""
        threshold = float(self.tree.layout.threshold[self.index])
        return threshold if threshold < math.inf else None

    @property
    def children(self) -> tuple["Node", ...]:
        """Empty at a leaf. An "any other value" rule is not a child."""
        children = self.tree.layout.children(self.index)
        return tuple(Node(self.tree, child) for child in children if not self.tree.is_other[child])

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """What leads to each of `children`."""
        return () if self.is_leaf else tuple(self.tree.branches(self.index)[: len(self.children)])

    @property
    def counts(self) -> tuple[float, ...]:
        """Training rows of each class. They are fractions where C4.5 has divided rows."""
        return self.tree.counts_at(self.index)

    @property
    def weights(self) -> tuple[float, ...]:
        return tuple(self.tree.weights[self.index].tolist())

    @property
    def probabilities(self) -> tuple[float, ...]:
        return () if self.tree.means else tuple(self.tree.probabilities[self.index].tolist())

    @property
    def prediction(self) -> Value:
        return self.tree.prediction_at(self.index)

    @property
    def rows(self) -> float:
        return sum(self.counts)

    @property
    def rate(self) -> float | None:
        """That of the class of interest, among the training rows here."""
        at, weights = self.tree.outcomes.positive, self.weights
        return weights[at] / sum(weights) if any(weights) and at is not None else None

    @property
    def mean(self) -> float | None:
        """Of a numeric target, among the training rows here."""
        return self.tree.means.mean.item(self.index) if self.tree.means else None

    @property
    def std(self) -> float | None:
        return self.tree.means.std.item(self.index) if self.tree.means else None

    @property
    def rule(self) -> int | None:
        """The number of a leaf's rule."""
        return int(self.tree.rule_numbers[self.index]) or None
