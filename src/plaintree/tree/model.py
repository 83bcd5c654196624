"""The fitted tree: a layout of tests, and what the training rows say at each node.

Growing and pruning produce a Tree; predicting, printing and exporting only read it. Its methods
import those readers when called, so a saved tree opens without Numba or scikit-learn.

Every row ends at a leaf. In ID3 and C4.5 trees, the last child of a category test is a leaf for
"any other value". Its rule is numbered after all the others, and it is not among the test's
`children` or counted in `n_leaves`. Like any leaf that no training row reached, it answers as its
parent would.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from plaintree.errors import InputError
from plaintree.schema import Column
from plaintree.table.frames import is_spark
from plaintree.table.numeric_target import NumericTarget
from plaintree.table.target import Target, Task
from plaintree.tree.class_estimate import CHOSEN_HERE
from plaintree.tree.conditions import Condition, branch_conditions
from plaintree.tree.cutoffs import check_cutoff, check_has_positive, check_recall, cutoff_for
from plaintree.tree.findings import Findings
from plaintree.tree.frozen import Frozen
from plaintree.tree.layout import BLEND, Layout, new_numbers
from plaintree.tree.means import Means
from plaintree.tree.outcomes import Outcomes
from plaintree.tree.routing import Router

if TYPE_CHECKING:
    from plaintree.show.explain import Explanation
    from plaintree.show.segments import Segments
    from plaintree.tree.node import Node
    from plaintree.tree.rules import Rules
    from plaintree.tree.single import RowWalker

Algorithm = Literal["auto", "cart", "id3", "c45"]
NO_DEFAULT: Any = object()
_AFTER_DECEMBER = 12


@dataclass(frozen=True, eq=False, repr=False)
class Tree(Frozen):
    """A fitted tree, which never changes. It is all that is needed to predict, explain and deploy.

    Get one from an estimator's `tree_`, from `assess` or from `load`. `print` shows it as text,
    and a notebook draws it.

    Attributes
    ----------
    columns : tuple
        Each has a `name` and a `kind`.
    target : str or None
        The name of what is predicted.
    findings
        What `assess` measured: `estimate`, `sizes`, `stability` and `runners_up`.

    Examples
    --------
    >>> import plaintree
    >>> loans = plaintree.read_table("examples/loans.csv")
    >>> X, y = loans.drop_columns("repaid"), loans["repaid"]
    >>> tree = plaintree.CARTClassifier(max_depth=2).fit(X, y).tree_
    >>> tree.n_leaves, tree.root.column
    (4, 'late_payments')
    >>> tree.predict_one({"late_payments": 3, "income": 20_000})
    'no'
    """

    algorithm: Algorithm  # Only ever shown: what a tree does follows from the other fields.
    columns: tuple[Column, ...]
    layout: Layout
    outcomes: Outcomes | Means
    target: str | None = None
    many_way: bool = False  # Whether a category test has a branch per value, or two sets of them.
    findings: Findings = field(default_factory=Findings)
    file_options: dict[str, Any] = field(default_factory=dict)  # How its training file was read.
    # Trees saved in formats 1 and 2 number the rules for any other value in reading order.
    others_in_turn: bool = False
    chosen_tests: tuple[int, ...] = ()  # The nodes whose test a person chose...
    chosen_answers: tuple[int, ...] = ()  # ...and the leaves whose answer a person set.

    def __eq__(self, other: object) -> bool:
        from plaintree.tree.storage import to_document

        return isinstance(other, Tree) and (
            self is other or to_document(self) == to_document(other)
        )

    def __hash__(self) -> int:
        return hash((self.classes, len(self.layout)))

    # Size and structure.

    @property
    def root(self) -> "Node":
        """The top node, from which to walk the tree by hand."""
        from plaintree.tree.node import Node

        return Node(self, 0)

    @cached_property
    def n_leaves(self) -> int:
        return int(self.layout.is_leaf.sum() - self.is_other.sum())

    @property
    def depth(self) -> int:
        """The most tests on any path."""
        return len(self.layout.levels) - 1

    @cached_property
    def blends(self) -> bool:
        """Whether a missing value goes down every branch of a test, as in C4.5."""
        return bool((self.layout.missing == BLEND).any())

    @cached_property
    def is_other(self) -> np.ndarray:
        """Per node, whether it is an "any other value" leaf."""
        layout, is_other = self.layout, np.zeros(len(self.layout), bool)
        if self.many_way:
            is_other[(layout.first_child + layout.unseen)[layout.n_routes > 0]] = True
        return is_other

    @cached_property
    def totals(self) -> np.ndarray:
        """Per node, the training weight."""
        return self.weights.sum(axis=1)

    @cached_property
    def is_empty(self) -> np.ndarray:
        return self.totals == 0

    @cached_property
    def shares(self) -> np.ndarray:
        """Per node, its part of its parent's weight, which is what a blend gives it."""
        return self.totals / self.totals[self.layout.parent]

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels in sorted order. A regression tree has none."""
        return self.outcomes.classes

    @property
    def counts(self) -> np.ndarray:
        return self.outcomes.counts

    @property
    def weights(self) -> np.ndarray:
        return self.outcomes.weights

    @property
    def labels(self) -> np.ndarray:
        return self.by_class.labels

    @property
    def probabilities(self) -> np.ndarray:
        return self.by_class.probabilities

    @property
    def by_class(self) -> Outcomes:
        if isinstance(self.outcomes, Means):
            raise InputError("A regression tree has no classes or probabilities. Call predict.")
        return self.outcomes

    @property
    def positive(self) -> Any:
        """The class of interest, whose rate is shown; None if there is none."""
        return None if self.outcomes.positive is None else self.classes[self.outcomes.positive]

    @property
    def cutoff(self) -> float | None:
        """The least probability at which the label is `positive`, if one was set."""
        return None if self.means else self.by_class.cutoff

    @property
    def means(self) -> Means | None:
        """The outcomes of a regression tree; None if the tree classifies."""
        return self.outcomes if isinstance(self.outcomes, Means) else None

    @property
    def task(self) -> Task:
        return "regression" if self.means else "classification"

    @property
    def as_target(self) -> Target:
        """By which to read true labels or numbers."""
        if self.means:
            return NumericTarget(name=self.target, notation=self.means.notation)
        return Target(self.classes, self.target)

    def prediction_at(self, node: int) -> Any:
        return self.means.prediction.item(node) if self.means else self.classes[self.labels[node]]

    def counts_at(self, node: int) -> tuple[float, ...]:
        return tuple(int(n) if n.is_integer() else n for n in self.counts[node].tolist())

    def branches(self, node: int) -> list[Condition]:
        """The condition for each of `layout.children(node)`."""
        return branch_conditions(self.layout, self.columns, node)

    @cached_property
    def turns(self) -> np.ndarray:
        """What siblings are sorted by when shown: a branch per month goes by the calendar, and
        branches with no rows come last.
        """
        layout, turns = self.layout, np.full(len(self.layout), _AFTER_DECEMBER)
        for at in layout.tested_columns if self.many_way else ():
            ranks = self.columns[at].calendar_ranks
            for node in np.flatnonzero(layout.column == at).tolist() if ranks else ():
                for code, branch in layout.routes(node).items():
                    turns[layout.first_child[node] + branch] = ranks[code]
        return turns + self.is_empty * (_AFTER_DECEMBER + 1)

    @cached_property
    def reading_order(self) -> list[int]:
        """Nodes from top to bottom as printed, depth first."""
        first, count = self.layout.first_child.tolist(), self.layout.n_children.tolist()
        turn, order, waiting = self.turns.tolist(), [], [0]
        while waiting:
            order.append(node := waiting.pop())
            if count[node]:
                children = range(first[node], first[node] + count[node])
                waiting += sorted(children, key=turn.__getitem__)[::-1]
        return order

    @cached_property
    def rule_leaves(self) -> np.ndarray:
        """The leaves of rules 1, 2, 3 and so on."""
        order = np.array(self.reading_order)
        leaves = order[self.layout.is_leaf[order]]
        if self.many_way and not self.others_in_turn:
            return leaves[self.is_other[leaves].argsort(kind="stable")]
        return leaves

    @cached_property
    def rule_numbers(self) -> np.ndarray:
        """Per node, the number of its rule; 0 where it is not a leaf."""
        numbers = np.zeros(len(self.layout), np.int64)
        numbers[self.rule_leaves] = np.arange(1, len(self.rule_leaves) + 1)
        return numbers

    def pruned(self, splits: np.ndarray) -> "Tree":
        """The tree in which only the marked nodes still split."""
        layout, kept = self.layout.pruned(splits)
        return replace(
            self,
            layout=layout,
            outcomes=self.outcomes.take(kept),
            findings=Findings(),
            chosen_tests=new_numbers([node for node in self.chosen_tests if splits[node]], kept),
            chosen_answers=new_numbers(self.chosen_answers, kept),
        )

    # Other labels for the same tests.

    def with_positive(self, positive: Any) -> "Tree":
        """The same tree and answers, showing the rate of this class."""
        at = Target(self.by_class.classes).position(positive, "positive")
        if at == self.outcomes.positive:
            return self
        if self.cutoff is not None:
            raise InputError(f"The tree's cut-off is for {self.positive!r}. Fit it again.")
        outcomes = replace(self.by_class, named_positive=at)
        return replace(self, outcomes=outcomes, findings=self.findings.without_ranking())

    def with_cutoff(self, cutoff: float) -> "Tree":
        """The same tests, labelled `positive` wherever its probability is at least `cutoff`."""
        check_has_positive(self.classes, self.outcomes.positive, "A cut-off")
        check_cutoff(cutoff)
        outcomes = self.by_class.with_cutoff(float(cutoff))
        findings = Findings() if self.chosen_answers else self.findings.at_cutoff(float(cutoff))
        labels, chosen = outcomes.labels.copy(), list(self.chosen_answers)
        labels[chosen] = self.labels[chosen]
        return replace(self, outcomes=replace(outcomes, labels=labels), findings=findings)

    def with_recall(self, recall: float) -> "Tree":
        """With the highest cut-off that finds this share of `positive` in the held-out rows."""
        check_has_positive(self.classes, self.outcomes.positive, "A cut-off")
        check_recall(recall)
        at, leaves = self.outcomes.positive or 0, self.layout.is_leaf & ~self.is_empty
        own = self.probabilities[leaves, at], self.weights[leaves, at]
        tree = self.with_cutoff(cutoff_for(recall, self.findings.levels(), at, *own))
        return replace(tree, findings=tree.findings.with_caution(CHOSEN_HERE))

    # Predicting.

    def predict(self, X: Any, default: Any = NO_DEFAULT) -> np.ndarray:
        """Each row's label or number, as an array.

        Parameters
        ----------
        X : table
            A pandas, Polars or Arrow table, an array, a dict of columns or a list of dicts.
            Columns are matched by name, and only those that the tree tests are needed.
        default : optional
            The answer wherever a test has no branch of its own for a row's category.
        """
        return self.scoring(X).predict(default)

    def predict_proba(self, X: Any) -> np.ndarray:
        """[row, class], in the order of `classes`."""
        return self.scoring(X).probabilities()

    def apply(self, X: Any) -> np.ndarray:
        """The number of the rule that each row ends at: the heaviest, where C4.5 blends."""
        return self.scoring(X).rules()

    def scoring(self, X: Any, n_jobs: int | None = None) -> Any:
        """A `Scoring` of the table, or for a Spark frame a `SparkScoring`."""
        if is_spark(X):
            from plaintree.scale.spark_scoring import SparkScoring

            return SparkScoring(self, X)
        from plaintree.tree.scoring import Scoring

        return Scoring.of(self, X, n_jobs)

    def predict_one(self, row: Mapping[Any, Any], default: Any = NO_DEFAULT) -> Any:
        """The answer for one dict keyed by column name."""
        return self._walker.label(row, default)

    @cached_property
    def _walker(self) -> "RowWalker":
        from plaintree.tree.single import RowWalker

        return RowWalker(self)

    def router(self, positions: tuple[int, ...]) -> Router:
        """For a matrix with `layout.tested_columns` at these positions. The latest is kept."""
        latest = self.__dict__.get("_router")
        if latest is None or latest[0] != positions:
            places = dict(zip(self.layout.tested_columns, positions, strict=True))
            latest = self.__dict__["_router"] = (positions, Router(self.layout, places))
        return latest[1]

    # Showing.

    def __repr__(self) -> str:
        return f"<plaintree.Tree ({self.algorithm}): {self.n_leaves} leaves, depth {self.depth}>"

    def __str__(self) -> str:
        return self.to_text()

    def to_text(self, colour: bool = False, full: bool = False) -> str:
        """What `print` shows. `colour` is for a terminal; `full` shortens no list of values."""
        from plaintree.show.text import to_text

        return to_text(self, colour, full)

    def rules(self) -> "Rules":
        """One rule per leaf, in reading order."""
        from plaintree.tree.rules import Rules

        return Rules(self)

    def segments(self) -> "Segments":
        """The rules that hold rows, by falling rate of `positive`, or by falling mean."""
        from plaintree.show.segments import Segments

        return Segments(self)

    def explain(self, row: Mapping[Any, Any]) -> "Explanation":
        """Why one row, a dict keyed by column name, gets its answer. Print it, or see `reasons`."""
        from plaintree.show.explain import explain

        return explain(self, row)

    def to_dict(self) -> Any:
        """`{column: {value: subtree or label}}`, with the branches seen in training."""
        from plaintree.show.nested import to_dict

        return to_dict(self)

    def to_svg(self, max_leaves: int | None = None, top_down: bool = False) -> str:
        """A picture. Its least busy tests are folded to `max_leaves`, or if it is very large."""
        from plaintree.show.slide import to_slide
        from plaintree.show.svg import to_svg

        return (to_slide if top_down else to_svg)(self, max_leaves)

    def to_png(self, max_leaves: int | None = None, top_down: bool = True) -> bytes:
        """The same picture, for a slide. It needs the extra `plaintree[png]`."""
        from plaintree.show.png import to_png

        return to_png(self.to_svg(max_leaves, top_down))

    def _repr_svg_(self) -> str:
        from plaintree.show.svg import overview_svg

        return overview_svg(self)

    def to_html(self, title: str | None = None) -> str:
        """A report in one file that works offline."""
        from plaintree.show.report import to_html

        return to_html(self, title)

    def to_dot(self, max_leaves: int | None = None) -> str:
        """The picture for Graphviz. `max_leaves` folds the least busy tests."""
        from plaintree.show.graphs import to_dot

        return to_dot(self, max_leaves)

    def to_mermaid(self, max_leaves: int | None = None) -> str:
        """The picture for a Markdown page. `max_leaves` folds the least busy tests."""
        from plaintree.show.graphs import to_mermaid

        return to_mermaid(self, max_leaves)

    # Deploying.

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the tree as JSON, for `load`. An earlier file is replaced only on success."""
        from plaintree.tree.storage import save

        save(self, path)

    def to_sql(
        self, table: str, dialect: str = "duckdb", *, columns: Iterable[str] | None = None
    ) -> str:
        """A SELECT of a table's columns and the tree's answers.

        Parameters
        ----------
        table : str
            Its name, perhaps as `schema.table`.
        dialect : str, default "duckdb"
            Or sqlite, postgres, mysql, sqlserver, bigquery, snowflake or spark.
        columns : list of str, optional
            The table's own names, if their case differs from training's, or if one of them is also
            the name of an answer.
        """
        from plaintree.export.sql import to_sql

        return to_sql(self, table, dialect, columns)

    def to_sql_expression(
        self,
        dialect: str = "duckdb",
        answer: str = "prediction",
        *,
        columns: Iterable[str] | None = None,
    ) -> str:
        """One of the answers of `to_sql` as a bare expression, for a view or a dbt model."""
        from plaintree.export.sql import to_sql_expression

        return to_sql_expression(self, dialect, answer, columns)

    def to_estimator(self) -> Any:
        """A fitted scikit-learn estimator that holds this tree."""
        from plaintree.estimators import estimator_around

        return estimator_around(self)

    def to_python(self) -> str:
        """The source of a module that defines `predict(row)` and `predict_proba(row)`."""
        from plaintree.export.python import to_python

        return to_python(self)

    def to_onnx(self) -> Any:
        """An `onnx.ModelProto`."""
        from plaintree.export.onnx import to_onnx

        return to_onnx(self)


def tree_in(model: Any, caller: str) -> Tree:
    tree = getattr(model, "tree_", model)
    if not isinstance(tree, Tree):
        raise InputError(
            f"{caller} needs a Tree or a fitted plaintree estimator, not {type(model).__name__}. "
            + (
                "Convert it with from_sklearn."
                if hasattr(model, "tree_")
                else "Fit it first, or call assess."
            )
        )
    return tree
