"""Shaping a tree by hand. After every edit, all its figures come from the rows again."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from plaintree.assessing import evaluate
from plaintree.editing.candidate_list import Candidates
from plaintree.editing.placing import placed
from plaintree.errors import InputError, how_to_add, no_such_column
from plaintree.fitting import as_given, with_column_facts
from plaintree.judge.estimate import TEST_TABLE
from plaintree.learn.candidates import NodeRows
from plaintree.learn.guided.settle import without_thin_tests
from plaintree.learn.learner import is_count
from plaintree.learn.monotone import made_monotone, monotone_values
from plaintree.learn.steered import Steered
from plaintree.show.text import to_text
from plaintree.table.numeric_target import LARGEST_TARGET
from plaintree.table.roles import checked_test
from plaintree.tree.findings import Findings
from plaintree.tree.model import Tree
from plaintree.tree.routing import Router
from plaintree.values import as_category

_TUNED = "If these rows guided the edits, new rows will do a little worse."
_CHECKED_LEAVES = 2_000  # How many are compared, to see if a set answer keeps the constraints.


class _State(NamedTuple):
    own: Tree  # On the table's own columns.
    shown: Tree
    call: str


class Editor:
    """A tree being shaped by hand. After every edit, all its figures come from the rows again.

    Nodes go by their `index` in the current `tree`, which `print(editor)` shows. An edit that is
    refused changes nothing.

    Parameters
    ----------
    model : Tree, or a default or CART estimator
        The tree to start from.
    X, y, sample_weight
        The rows, as for `fit`.
    test : tuple, optional
        `(X, y)`, on which each step is scored.

    Examples
    --------
    >>> import plaintree
    >>> loans = plaintree.read_table("examples/loans.csv")
    >>> X, y = loans.drop_columns("repaid"), loans["repaid"]
    >>> tree = plaintree.CARTClassifier(max_depth=2).fit(X, y).tree_
    >>> editor = plaintree.Editor(tree, X, y)
    >>> editor.split(0, "age", 25).root.column
    'age'
    >>> editor.undo() == tree
    True
    """

    def __init__(
        self, model: Any, X: Any, y: Any, sample_weight: Any = None, *, test: Any = None
    ) -> None:
        self._test = checked_test(test)
        given, self._rows, tree = placed(model, X, y, sample_weight, "Editor")
        if not isinstance(learner := self._rows.learner, Steered):
            raise InputError(
                "The Editor makes tests with two branches, which ID3 and C4.5 trees do not have. "
                "Start from TreeClassifier or CARTClassifier."
            )
        table = learner.counted_rows(self._rows.table)
        self._table = replace(table, matrix=np.asfortranarray(table.matrix))
        self._learner, self._cutoff = learner, given.cutoff
        self._watchers: list[Callable[[], None]] = []
        self._states = [self._first_state(given, replace(tree, columns=table.columns))]

    @property
    def tree(self) -> Tree:
        """The tree as it now is."""
        return self._states[-1].shown

    @property
    def history(self) -> list[tuple[str, Tree]]:
        """The first tree, and then each edit as a call, with the tree that it gave."""
        return [(state.call, state.shown) for state in self._states]

    def to_python(self, name: str = "editor") -> str:
        """The calls that repeat these edits, on an Editor that starts as this one did."""
        return "\n".join(f"{name}.{state.call}" for state in self._states[1:])

    def candidates(self, node: int) -> Candidates:
        """Each column's best test at a node, with its gain and the two groups that it makes."""
        here = NodeRows(self._learner, self._table, self._rows_at(self._index(node)))
        return Candidates(here.candidates(), self.tree)

    def split(
        self, node: int, column: str | int, threshold: Any = None, categories: Any = None
    ) -> Tree:
        """Put a test at the node, with two leaves beneath it.

        Rows up to the `threshold`, or in the `categories`, take the first branch. With neither, it
        is the column's best test.
        """
        node, names = self._index(node), [one.name for one in self._table.columns]
        if column not in names:
            raise no_such_column(column, names)
        rows, at = self._rows_at(node), names.index(column)
        here = NodeRows(self._learner, self._table, rows)
        if not (found := here.chosen(at, threshold, categories)):
            bound = " or goes against its constraint" * bool(self._table.columns[at].direction)
            raise InputError(
                f"At node {node}, that test on {column!r} leaves a side empty{bound}. "
                f"candidates({node}) lists the tests that divide its rows."
            )
        call = _call("split", node, names[at], threshold=threshold, categories=categories)
        part = replace(self._learner.counted(found.stump, here.table), chosen_tests=(0,))
        return self._replace(node, [part], call)

    def prune(self, node: int) -> Tree:
        """Make the node a leaf."""
        return self._replace(node := self._index(node), [], _call("prune", node))

    def grow(self, node: int, max_leaf_nodes: int | None = None) -> Tree:
        """Let the learner grow the node's branch anew, to at most so many leaves.

        By default it has what is left of the model's own limits, and room for at least one test.
        """
        node, learner, layout = self._index(node), self._learner, self.tree.layout
        call, depth = _call("grow", node, max_leaf_nodes=max_leaf_nodes), layout.depths.item(node)
        if max_leaf_nodes is not None:
            if not is_count(max_leaf_nodes, 2):
                raise InputError(
                    f"max_leaf_nodes must be a whole number from 2 up, not {max_leaf_nodes!r}."
                )
            learner = replace(learner, max_depth=None)
        elif learner.max_leaf_nodes:
            max_leaf_nodes = learner.max_leaf_nodes - int(
                (layout.is_leaf & ~layout.beneath(node)).sum()
            )
            max_leaf_nodes = max(max_leaf_nodes, 2)
        depth = min(depth, (learner.max_depth or 1) - 1)
        parts = learner.branches(self._table, self._rows_at(node), depth, [max_leaf_nodes])
        return self._replace(node, parts, call)

    def label(self, node: int, prediction: Any) -> Tree:
        """Set a leaf's answer. Its counts and probabilities stay as they are."""
        node, tree = self._index(node), self._states[-1].own
        if not tree.layout.is_leaf[node]:
            raise InputError(
                f"Node {node} is a test, and only a leaf has an answer. Prune it first."
            )
        if not tree.means:
            answer: float = self._table.target.position(prediction, "label")
        elif isinstance(prediction, Real) and abs(float(prediction)) <= LARGEST_TARGET:
            answer = float(prediction)
        else:
            raise InputError(f"This tree predicts a finite number, not {prediction!r}.")
        answers = _set_answers(tree) | {node: answer}
        return self._push(tree, answers, _call("label", node, prediction))

    def undo(self) -> Tree:
        """Take back the last edit."""
        if len(self._states) == 1:
            raise InputError("There is no edit to undo.")
        self._states.pop()
        return self._changed()

    def watch(self, on_change: Callable[[], None]) -> None:
        """Call a function after every edit."""
        self._watchers.append(on_change)

    def __repr__(self) -> str:
        estimate = self.tree.findings.estimate
        score = str(estimate.measures()[0]) if estimate else ""
        return "\n\n".join(filter(None, [to_text(self.tree, by_node=True), score]))

    @cached_property
    def widget(self) -> Any:
        """For a notebook. It needs the extra `plaintree[notebook]`."""
        if not find_spec("anywidget"):
            raise InputError(f"The widget needs anywidget. {how_to_add('notebook')}")
        from plaintree.editing.widget import EditorWidget

        return EditorWidget(self)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        if find_spec("anywidget"):
            return self.widget._repr_mimebundle_(**options)
        return {"text/plain": repr(self)}

    def _index(self, node: Any) -> int:
        size = len(self.tree.layout)
        node = node.index if hasattr(node, "tree") else node
        if not (is_count(node, 0) and node < size):
            raise InputError(f"There is no node {node!r}. This tree has the nodes 0 to {size - 1}.")
        return int(node)

    def _rows_at(self, node: int) -> np.ndarray:
        layout = self._states[-1].own.layout
        # Cutting off the deeper levels leaves the other nodes' numbers as they are.
        above = layout.pruned(layout.depths < layout.depths[node])[0]
        return np.flatnonzero(Router(above).stops(self._table.matrix) == node)

    def _first_state(self, given: Tree, tree: Tree) -> _State:
        layout = without_thin_tests(tree.layout, self._table, 0.0)[0]
        counted = self._learner.counted(layout, self._table)
        is_whole = len(layout) == len(tree.layout)
        if is_whole and _have_same_rows(counted, given):
            return _State(tree, self._scored(given) if self._test else given, "")
        if is_whole:
            counted = replace(counted, chosen_tests=given.chosen_tests)
        else:
            warnings.warn(
                "Tests that send none of these rows one way were taken out.", stacklevel=3
            )
        keeps_answers = is_whole and counted.classes == given.classes
        return self._state(self._decided(counted), _set_answers(given) if keeps_answers else {}, "")

    def _replace(self, node: int, parts: list[Tree], call: str) -> Tree:
        old = self._states[-1].own
        inside = old.layout.beneath(node)
        answers = {at: one for at, one in _set_answers(old).items() if not inside[at]}
        rest = replace(old, chosen_answers=tuple(answers)).pruned(~inside)
        tree = self._learner.grafted(rest, self._table, np.full(len(parts), node), parts)
        answers = dict(zip(tree.chosen_answers, answers.values(), strict=True))
        return self._push(self._decided(tree), answers, call)

    def _decided(self, tree: Tree) -> Tree:
        tree = made_monotone(replace(tree, chosen_answers=()), merge=False)
        return tree if self._cutoff is None else tree.with_cutoff(self._cutoff)

    def _push(self, tree: Tree, answers: dict[int, float], call: str) -> Tree:
        self._states.append(self._state(tree, answers, call))
        return self._changed()

    def _changed(self) -> Tree:
        for on_change in self._watchers:
            on_change()
        return self.tree

    def _state(self, tree: Tree, answers: dict[int, float], call: str) -> _State:
        tree = replace(_with_answers(tree, answers), findings=Findings())
        shown = as_given(with_column_facts(tree, self._rows), self._rows.contents)
        return _State(tree, self._scored(shown) if self._test else shown, call)

    def _scored(self, tree: Tree) -> Tree:
        assert self._test is not None
        X, *others, _ = self._test
        estimate = evaluate(tree, X, *(X[one] if isinstance(one, str) else one for one in others))
        estimate = replace(estimate, method=TEST_TABLE)
        return replace(tree, findings=Findings(estimate).with_caution(_TUNED))


def _have_same_rows(one: Tree, other: Tree) -> bool:
    if one.classes != other.classes or not np.array_equal(one.counts, other.counts):
        return False
    if one.means and other.means:
        figures = ("mean", "low", "high")
        if not all(
            np.allclose(getattr(one.means, name), getattr(other.means, name), atol=0)
            for name in figures
        ):
            return False
    return np.allclose(one.weights, other.weights, atol=0)


def _set_answers(tree: Tree) -> dict[int, float]:
    answers = tree.means.prediction if tree.means else tree.labels
    return {node: answers.item(node) for node in tree.chosen_answers}


def _with_answers(tree: Tree, answers: dict[int, float]) -> Tree:
    if not answers:
        return tree
    values = (tree.means.prediction if tree.means else tree.labels).copy()
    values[list(answers)] = list(answers.values())
    if any(column.direction for column in tree.columns):
        allowed = monotone_values(tree, values.astype(float), _CHECKED_LEAVES)
        if (allowed != values)[tree.layout.is_leaf].any():
            raise InputError(
                "An answer that was set by hand would go against a monotonic constraint. "
                "Choose another, or undo it."
            )
    outcomes = (
        replace(tree.means, prediction=values)
        if tree.means
        else replace(tree.by_class, labels=values)
    )
    return replace(tree, outcomes=outcomes, chosen_answers=tuple(sorted(answers)))


def _call(method: str, *arguments: Any, **options: Any) -> str:
    parts = [repr(_plain(one)) for one in arguments]
    parts += [f"{name}={_plain(one)!r}" for name, one in options.items() if one is not None]
    return f"{method}({', '.join(parts)})"


def _plain(value: Any) -> Any:
    """As a literal that needs no import. Columns and classes read their own values from text."""
    if isinstance(value, str | bytes) or not np.iterable(value):
        return as_category(value)
    return [_plain(one) for one in value]
