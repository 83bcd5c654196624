"""The whole SELECT, and the bare expression for one of its answers."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from typing import Any

from plaintree.errors import InputError, no_such_column
from plaintree.export.sql.blends import Blends
from plaintree.export.sql.cases import Cases, Lines, filled, indented, listed, wrapped
from plaintree.export.sql.dialects import dialect_named
from plaintree.export.sql.literals import Literals
from plaintree.export.sql.predicates import Predicates
from plaintree.tree.answers import answer_columns, free_names
from plaintree.tree.model import Tree

_PREDICTION, _PROBABILITY, _RULE, _FIRST_CLASS = range(4)  # Answers, in the order they are added.
_MOST_REPEATED = 5_000  # Rules times answers. Past it, the tree is written once and joined.


def to_sql(
    tree: Tree, table: str, dialect: str = "duckdb", columns: Iterable[str] | None = None
) -> str:
    """A SELECT of the table's columns and the tree's answers."""
    return _Query(tree, dialect, columns).select(table)


def to_sql_expression(
    tree: Tree,
    dialect: str = "duckdb",
    answer: str = "prediction",
    columns: Iterable[str] | None = None,
) -> str:
    """`answer` is prediction, probability, rule, or probability_<class> for any class."""
    answers = ["prediction", "probability", "rule"]
    answers += [f"probability_{label}" for label in tree.classes]
    if answer not in answers:
        shown = ", ".join(map(repr, answers[:12])) + ", ..." * (len(answers) > 12)
        raise InputError(f"There is no answer {answer!r}. Choose from {shown}.")
    query = _Query(tree, dialect, columns)
    return query.finished(query.expression(answers.index(answer)))


class _Query:
    def __init__(self, tree: Tree, dialect: str, columns: Iterable[str] | None) -> None:
        self.tree, self.dialect = tree, dialect_named(dialect)
        self.literals = Literals(self.dialect)
        trained = [column.title for column in tree.columns]
        present = trained if columns is None else [str(name) for name in columns]
        self.taken = [*present, *trained, *([tree.target] if tree.target else [])]
        names = self._names_in_table(present)
        self.predicates = {
            at: Predicates(
                tree.columns[at], self.literals.name(name), self.literals, len(tree.layout)
            )
            for at, name in names.items()
        }
        if tree.blends:
            self.blends = Blends(tree, self.predicates, self.literals, self.taken)
        self.cases = Cases(tree, self.predicates, self.dialect)

    def select(self, table: str) -> str:
        tree, source = self.tree, self.literals.table(table)
        names = self.literals.new_names(answer_columns(tree.classes, self.taken).names, self.taken)
        n_rules = len(tree.rule_leaves)
        heading = [f"-- A plaintree model with {n_rules:,} rule{'s' * (n_rules > 1)}."]
        if tree.blends:
            heading.append("-- A row that lacks a tested value gets a blend of the branches.")
        if n_rules * len(names) > _MOST_REPEATED and self.dialect.constants:
            return self.finished(heading + self._joined(source, names)) + "\n"
        answers = [wrapped("", self.expression(at), f" AS {name}") for at, name in enumerate(names)]
        lines = ["SELECT", *indented(listed([["*"], *answers])), f"FROM {source}"]
        return self.finished(heading + lines) + "\n"

    def expression(self, answer: int) -> Lines:
        lines = self.cases.giving(self._at_leaf(answer), numbered=answer != _RULE)
        return self._or_blended(lines, answer)

    def finished(self, lines: Lines) -> str:
        text, dialect = "\n".join(lines), self.dialect
        if (size := len(text.encode())) > dialect.most_bytes:
            raise InputError(
                f"This tree takes {size:,} bytes of SQL, and {dialect.title} takes "
                f"{dialect.most_bytes:,} ({dialect.size_limit}). Fit a smaller tree, export one "
                "answer as an expression, or export to Python or ONNX."
            )
        return text

    def _joined(self, source: str, names: list[str]) -> Lines:
        """The tree gives a rule's number, and a table of the rules gives the answers."""
        scored, rules, position = free_names(["scored", "rules", "input_row"], self.taken)
        at_leaf = [self._at_leaf(at) for at in range(len(names))]
        cells = [[answer(leaf) for answer in at_leaf] for leaf in self.tree.rule_leaves.tolist()]
        if "{names}" not in self.dialect.constants:
            cells[0] = [f"{cell} AS {name}" for cell, name in zip(cells[0], names, strict=True)]
        rows = listed([[self.dialect.constants_row.format(", ".join(row))] for row in cells])
        constants = filled(
            self.dialect.constants, alias=rules, names=", ".join(names), rows=indented(rows)
        )
        answers = [
            wrapped("", self._or_blended([f"{rules}.{name}"], at), f" AS {name}")
            for at, name in enumerate(names)
        ]
        inputs, ending = f"{scored}.*", []
        if self.dialect.name == "duckdb":  # Its users count on the order of rows; a join loses it.
            source = f"(SELECT *, ROW_NUMBER() OVER () AS {position} FROM {source})"
            inputs, ending = f"{inputs} EXCLUDE ({position})", [f"ORDER BY {position}"]
        return [
            "SELECT",
            *indented(listed([[inputs], *answers])),
            f"FROM {source} AS {scored}",
            *wrapped("LEFT JOIN ", constants, ""),
            *wrapped(f"ON {rules}.{names[_RULE]} = ", self.cases.giving(at_leaf[_RULE]), ""),
            *ending,
        ]

    def _at_leaf(self, answer: int) -> Callable[[int], str]:
        tree = self.tree
        write: Callable[[Any], str]
        if answer == _PREDICTION:
            values, write = tree.labels, self._labels.__getitem__
        elif answer == _RULE:
            values, write = tree.rule_numbers, str
        else:
            position = tree.labels if answer == _PROBABILITY else answer - _FIRST_CLASS
            values = tree.probabilities[range(len(tree.layout)), position]
            write = cache(self.literals.double)
        plain = values.tolist()
        return lambda leaf: write(plain[leaf])

    def _or_blended(self, lines: Lines, answer: int) -> Lines:
        if not self.tree.blends:
            return lines
        if answer == _PREDICTION:
            blend = self.blends.prediction(self._labels)
        elif answer == _PROBABILITY:
            blend = self.blends.probability()
        elif answer == _RULE:
            blend = self.blends.rule()
        else:
            blend = self.blends.probability_of(answer - _FIRST_CLASS)
        return ["COALESCE(", *indented(listed([lines, blend])), ")"]

    @cached_property
    def _labels(self) -> list[str]:
        kinds = {
            str if isinstance(label, str) else type(label) is bool for label in self.tree.classes
        }
        if len(kinds) > 1:
            raise InputError(
                "A SQL column holds one type, but the classes mix text, numbers or booleans. "
                "Fit again with labels of one type."
            )
        return [self.literals.label(label) for label in self.tree.classes]

    def _names_in_table(self, present: list[str]) -> dict[int, str]:
        """Per tested column, the table's spelling of it, which may differ in case."""
        exact, folded = set(present), {name.casefold(): name for name in present}
        alike, names = Counter(name.casefold() for name in present), {}
        for at in self.tree.layout.tested_columns:
            title = self.tree.columns[at].title
            if alike[title.casefold()] > 1 and (self.dialect.ignores_case or title not in exact):
                raise InputError(
                    f"{self.dialect.title} cannot tell the column {title!r} from another whose "
                    "name differs only in case. Rename one, and fit again."
                )
            if title.casefold() not in folded:
                raise no_such_column(title, present, "the tree tests")
            names[at] = title if title in exact else folded[title.casefold()]
        return names
