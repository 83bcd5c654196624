"""The answers for a row that C4.5 sends down every branch of a test, as SQL expressions.

A branch's factor is 1 if the row takes it, 0 if it takes another, and the branch's share of the
training weight if the value is missing. A rule's share is the product of the factors above it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from plaintree.errors import InputError
from plaintree.export.sql.cases import Lines, filled, indented, kept_quick, listed, wrapped
from plaintree.export.sql.literals import Literals
from plaintree.export.sql.predicates import Predicates
from plaintree.tree.layout import BLEND
from plaintree.tree.model import Tree
from plaintree.tree.outcomes import CLASS_TIE, least_passing
from plaintree.tree.outputs import free_names
from plaintree.tree.scoring import SHARE_TIE

MOST_FACTORS = 100_000
DEEPEST = 200
MOST_CLASSES = 1_000
MOST_CLASSES_UNROLLED = 90

_MOST_NESTED = 5  # Brackets, for SQLite's parser. Above that, products are multiplied out.
_MOST_TERMS = 100  # In one bracket: a long sum is a deep expression, and arguments are limited.
_CLASSES_AT_ONCE = 3  # In an unrolled loop; the text doubles with each one.
_TYPES = {float: "DOUBLE", int: "INT", str: "VARCHAR", bool: "BOOLEAN"}


class _Term(NamedTuple):
    lines: Lines
    nesting: int


class Blends:
    def __init__(
        self, tree: Tree, predicates: Mapping[int, Predicates], literals: Literals, taken: list[str]
    ) -> None:
        self._tree, self._literals, self._taken = tree, literals, taken
        self._check_size()
        self._factors = self._write_factors(predicates)
        self._mixed: dict[int, Lines] = {}
        self._more: Lines | None = None  # What joins the FROM of the `let` that is being written.

    def probability_of(self, position: int) -> Lines:
        if position not in self._mixed:
            self._mixed[position] = self._combined(self._tree.probabilities[:, position], _sum)
        return self._mixed[position]

    def probability(self) -> Lines:
        def chance(names: list[str]) -> Lines:
            return self._past_cutoff(names, names, self._winning(self._others(names)))

        return self._let("blend", self._by_class(), chance)

    def prediction(self, labels: Sequence[str]) -> Lines:
        kind = type(self._tree.outcomes.stored_classes[0])

        def likeliest(names: list[str]) -> Lines:
            pairs = zip(names, self._others(labels), strict=True)
            tests = [f"  WHEN {name} THEN {label}" for name, label in pairs]
            if len(names) <= 2:
                return [*wrapped("CASE ", self._winning(names), ""), *tests, "END"]
            # Some databases copy what follows CASE into each WHEN.
            winning = [self._winning(names)]
            return self._let("won", winning, lambda won: [f"CASE {won[0]}", *tests, "END"], kind)

        def label(names: list[str]) -> Lines:
            return self._past_cutoff(names, labels, likeliest(self._others(names)))

        return self._let("blend", self._by_class(), label, kind)

    def _others(self, by_class: Sequence[str]) -> list[str]:
        """Without the class that has a cut-off, if one has."""
        barred = None if self._tree.cutoff is None else self._tree.outcomes.positive
        return [item for at, item in enumerate(by_class) if at != barred]

    def _past_cutoff(self, chances: list[str], answers: Sequence[str], otherwise: Lines) -> Lines:
        cutoff, at = self._tree.cutoff, self._tree.outcomes.positive or 0
        if cutoff is None:
            return otherwise
        least = self._literals.double(least_passing(cutoff))
        return wrapped(
            f"CASE WHEN {chances[at]} >= {least} THEN {answers[at]} ELSE ", otherwise, " END"
        )

    def rule(self) -> Lines:
        """The first of the heaviest rules."""
        tree, tie = self._tree, self._literals.double(SHARE_TIE)
        parent = tree.layout.parent.tolist()

        def first_heavy(names: list[str]) -> Lines:
            lines = ["CASE"]
            for number, node in enumerate(tree.rule_leaves.tolist(), 1):
                path = []
                while node:
                    path.append(self._factors[node])
                    node = parent[node]
                lines += [f"  WHEN {path.pop()}", *(f"    * {factor}" for factor in path[::-1])]
                lines.append(f"    >= {names[0]} - {tie} THEN {number}")
            return kept_quick([*lines, "END"], tree, self._literals.dialect)

        heaviest = self._combined(np.ones(len(parent)), self._greatest)
        return self._let("heaviest", [heaviest], first_heavy, int)

    def _check_size(self) -> None:
        tree, layout = self._tree, self._tree.layout
        held = layout.sum_up(tree.probabilities * layout.is_leaf[:, None]) > 0
        factors = int(layout.depths[layout.is_leaf].sum() + 3 * held.sum())
        most_classes = MOST_CLASSES if self._literals.dialect.fold else MOST_CLASSES_UNROLLED
        for found, limit, what, why in [
            (tree.depth, DEEPEST, "levels", "limits the depth of an expression"),
            (
                len(tree.classes),
                most_classes,
                "classes",
                "limits the width and depth of subqueries",
            ),
            (factors, MOST_FACTORS, "factors", "must plan the whole expression in memory"),
        ]:
            if found > limit:
                raise InputError(
                    f"Blending this C4.5 tree's branches takes {found:,} {what}, and the limit is "
                    f"{limit:,}, because {self._literals.dialect.title} {why}. "
                    "Fit a smaller tree, or export it to Python."
                )

    def _write_factors(self, predicates: Mapping[int, Predicates]) -> list[str]:
        tree, layout = self._tree, self._tree.layout
        factors = [""]
        for node in np.flatnonzero(layout.n_children).tolist():
            column = predicates[layout.column[node]]
            for child, condition in zip(layout.children(node), tree.branches(node), strict=True):
                share = tree.shares[child] if layout.missing[node] == BLEND else condition.missing
                factors.append(
                    f"CASE WHEN {column.is_missing} THEN {self._literals.double(share)} "
                    f"WHEN {column.known_passes(condition)} THEN 1 ELSE 0 END"
                )
        return factors

    def _combined(self, values: np.ndarray, combine: Callable[[list[Lines]], Lines]) -> Lines:
        """The sum or the greatest, over the leaves, of a leaf's share times its value."""
        layout, double = self._tree.layout, self._literals.double
        needed = layout.sum_up(values * layout.is_leaf)
        if not needed[0]:
            return [double(0)]
        below: dict[int, list[_Term]] = {}
        for node in np.flatnonzero(needed)[:0:-1].tolist():
            factor = self._factors[node]
            if node not in below:
                value = "" if values[node] == 1 else f" * {double(values[node])}"
                terms = [_Term([factor + value], 0)]
            else:
                terms = below.pop(node)[::-1]
                if max(term.nesting for term in terms) < _MOST_NESTED:
                    terms = [_bracketed(terms, combine)]
                terms = [_Term([factor, *wrapped("* ", lines, "")], n) for lines, n in terms]
            below.setdefault(int(layout.parent[node]), []).extend(terms[::-1])
        lines = _bracketed(below[0][::-1], combine).lines
        return kept_quick(lines, self._tree, self._literals.dialect)

    def _greatest(self, items: list[Lines]) -> Lines:
        return [f"{self._literals.dialect.greatest}(", *indented(listed(items)), ")"]

    def _by_class(self) -> list[Lines]:
        return [self.probability_of(at) for at in range(len(self._tree.outcomes.stored_classes))]

    def _winning(self, names: list[str]) -> Lines:
        """The probability of the class that `earliest_best` picks. No earlier class has as much."""
        fold = self._literals.dialect.fold
        if len(names) <= 1 + _CLASSES_AT_ONCE:
            return [self._after(names[0], tuple(names[1:]))]
        if fold:
            best, following = free_names(["best", "later"], self._taken)
            rows = ", ".join(f"({at}, {name})" for at, name in enumerate(names))
            step = self._after(best, (following,))
            return filled(
                fold, best=best, next=following, step=step, names=", ".join(names), rows=rows
            )
        head, rest = names[: 1 + _CLASSES_AT_ONCE], names[1 + _CLASSES_AT_ONCE :]
        return self._let(
            f"best{len(rest)}", [self._winning(head)], lambda best: self._winning(best + rest)
        )

    def _after(self, best: str, later: tuple[str, ...]) -> str:
        """The best probability, once each of the later classes has had its turn."""
        tie = self._literals.double(CLASS_TIE)
        turns = [
            f"WHEN {name} - {best} > {tie} THEN {self._after(name, later[at + 1 :])}"
            for at, name in enumerate(later)
        ]
        return f"CASE {' '.join(turns)} ELSE {best} END" if later else best

    def _let(
        self,
        alias: str,
        values: list[Lines],
        body: Callable[[list[str]], Lines],
        kind: type = float,
    ) -> Lines:
        """`body`, which gives this kind of value, with a short name for each of the values."""
        dialect = self._literals.dialect
        alias, *names = free_names([alias, *(f"p{at}" for at in range(len(values)))], self._taken)
        given = [
            wrapped("", value, dialect.let_value.format(name=name))
            for value, name in zip(values, names, strict=True)
        ]
        uses = [
            dialect.let_name.format(alias=alias, name=name, position=at, ordinal=at + 1)
            for at, name in enumerate(names)
        ]
        paths = ", ".join(f"{name} DOUBLE PATH '$[{at}]'" for at, name in enumerate(names))
        table: dict[str, Any] = {"alias": alias, "values": indented(listed(given)), "paths": paths}
        if self._more is not None:
            self._more += filled(dialect.let_more, **table)
            return body(uses)
        self._more = [] if dialect.let_more else None
        inner = body(uses)
        more, self._more = self._more or [""], None
        lines = filled(dialect.let, **table, body=inner, more=more, type=_TYPES[kind])
        return [line for line in lines if line]


def _sum(items: list[Lines]) -> Lines:
    rest = [line for item in items[1:] for line in wrapped("+ ", item, "")]
    return ["(", *indented(items[0] + rest), ")"]


def _bracketed(terms: list[_Term], combine: Callable[[list[Lines]], Lines]) -> _Term:
    while len(terms) > 1:
        groups = [terms[at : at + _MOST_TERMS] for at in range(0, len(terms), _MOST_TERMS)]
        terms = [
            _Term(combine([term.lines for term in group]), 1 + max(term.nesting for term in group))
            if len(group) > 1
            else group[0]
            for group in groups
        ]
    return terms[0]
