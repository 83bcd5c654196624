"""A node's candidate tests, as a list that prints as a table."""

from typing import Any

from plaintree.learn.candidates import Candidate, Group
from plaintree.tree import wording
from plaintree.tree.model import Tree
from plaintree.tree.tabular import Tabular
from plaintree.typeset import Lines, printed, shorten

_WIDEST_TEST = 56


class Candidates(list[Candidate], Tabular):
    """Best first."""

    def __init__(self, found: list[Candidate], tree: Tree) -> None:
        super().__init__(found)
        self._tree = tree

    def to_columns(self) -> dict[str, list[Any]]:
        table = {name: [getattr(one, name) for one in self] for name in ("column", "test", "gain")}
        outcome = "mean" if self._tree.means else "rate"
        for at, side in enumerate(("first", "second")):
            for name in ("rows", outcome):
                table[f"{side}_{name}"] = [getattr(one.groups[at], name) for one in self]
        return table

    def lines(self) -> Lines:
        return [["test", "gain", "passes", "does not"]] + [
            [shorten(one.test, _WIDEST_TEST), f"{one.gain:.3f}", *map(self._words, one.groups)]
            for one in self
        ]

    def __repr__(self) -> str:
        return printed(self.lines()) if self else "No test divides these rows."

    def _words(self, group: Group) -> str:
        tree, size = self._tree, wording.counted(group.rows, "row")
        if tree.means:
            return f"{size}: mean {tree.means.text(group.mean or 0)}"
        if group.rate is not None:
            return f"{size}: {wording.share_of(group.rate, tree.positive)}"
        most, name = max(zip(group.counts, tree.classes, strict=True), key=lambda pair: pair[0])
        return f"{size}: {wording.amount(most)} {wording.class_name(name)}"
