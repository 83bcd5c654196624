"""The working at every test of a tree, as a student would write it out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from plaintree.learn.candidates import Candidate, NodeRows, rows_at
from plaintree.learn.learner import Learner
from plaintree.schema import with_blanks
from plaintree.table.training import Table
from plaintree.tree import wording
from plaintree.tree.model import Tree
from plaintree.tree.routing import Router
from plaintree.tree.rules import Rules, all_of
from plaintree.tree.tabular import Tabular
from plaintree.typeset import printed, shorten

MOST_STEPS = 200
_WIDEST_TEST = 48
_IMPURITIES = {"entropy": "entropy", "gini": "Gini impurity"}
_HOW_CHOSEN = {
    "auto": "The default learner weighs more than gain, so it may choose a test with less.",
    "c45": "C4.5 takes the best gain ratio among the tests of at least average gain. It first "
    "charges a threshold for the cuts that were tried, and refuses tiny branches.",
}


@dataclass(frozen=True)
class Step:
    node: int
    conditions: str  # What leads there.
    counts: tuple[float, ...]  # Its rows in each class; for a number, all its rows.
    impurity: float  # Entropy in bits, Gini's if the learner uses that, or the variance.
    candidates: tuple[Candidate, ...]  # Best first.
    chosen: str | int  # The column that the tree tests.

    @property
    def gains(self) -> dict[str | int, float]:
        return {one.column: one.gain for one in self.candidates}


class Steps(tuple[Step, ...], Tabular):
    """In reading order."""

    tree: Tree
    impurity: str

    def to_columns(self) -> dict[str, list[Any]]:
        """A line for each candidate at each node."""
        pairs = [(step, one) for step in self for one in step.candidates]
        of_step = ("node", "conditions", "impurity")
        of_test = ("column", "test", "gain", "gain_ratio")
        return (
            {name: [getattr(step, name) for step, _ in pairs] for name in of_step}
            | {name: [getattr(one, name) for _, one in pairs] for name in of_test}
            | {"chosen": [one.column == step.chosen for step, one in pairs]}
        )

    def __repr__(self) -> str:
        more = int((~self.tree.layout.is_leaf).sum()) - len(self)
        notes = [f"{more:,} deeper tests are left out."] if more > 0 else []
        notes += filter(None, [_HOW_CHOSEN.get(self.tree.algorithm)])
        return "\n\n".join([*map(self._text, self), *notes]) if self else "The tree has no test."

    def _text(self, step: Step) -> str:
        tree, size = self.tree, wording.counted(sum(step.counts), "row")
        if tree.means:
            about = f"variance {wording.quantity(step.impurity)}"
        else:
            held = [pair for pair in zip(step.counts, tree.classes, strict=True) if pair[0]]
            parts = [f"{wording.amount(count)} {wording.class_name(name)}" for count, name in held]
            size += f" ({', '.join(parts[:10])}{', ...' * (len(parts) > 10)})"
            about = f"{_IMPURITIES[self.impurity]} {step.impurity:.3f}"
        titles = {column.name: wording.title(column) for column in tree.columns}
        by_ratio = tree.algorithm == "c45"
        table = [
            [
                "column",
                "test",
                "variance explained" if tree.means else "gain",
                *(["gain ratio"] if by_ratio else []),
                "",
            ]
        ]
        for one in step.candidates:
            test = f"{len(one.groups):,} values" if tree.many_way and one.categories else one.test
            figures = [f"{one.gain:.3f}", *([f"{one.gain_ratio:.3f}"] if by_ratio else [])]
            name, mark = titles[one.column], "chosen" * (one.column == step.chosen)
            table.append([name, shorten(test, _WIDEST_TEST), *figures, mark])
        lines = printed(table, (0, 1)).replace("\n", "\n  ")
        return f"{step.conditions or 'all rows'}: {size}, {about}\n  {lines}"


def steps_of(learner: Learner, table: Table, tree: Tree) -> Steps:
    """For the first tests, level by level. The tree has the table's columns."""
    columns = with_blanks(table.columns, np.isnan(table.matrix).any(axis=0))
    table, tree = replace(table, columns=columns), replace(tree, columns=columns)
    layout, rules, found = tree.layout, Rules(tree), []
    reach = Router(layout).reach(table.matrix, tree.shares)
    tests = set((~layout.is_leaf).nonzero()[0][:MOST_STEPS].tolist())
    for node in (node for node in tree.reading_order if node in tests):
        here = NodeRows(learner, table, *rows_at(tree, node, reach))
        own = here.measured(layout.test(node), as_it_is=True)
        others = [one for one in here.candidates() if one.column != own.column]
        ranked = tuple(sorted([own, *others], key=lambda one: -round(one.gain, 12)))
        words = all_of(rules.conditions_at(node))
        found.append(Step(node, words, tree.counts_at(node), here.impurity, ranked, own.column))
    steps = Steps(found)
    steps.tree, steps.impurity = tree, learner.impurity
    return steps
