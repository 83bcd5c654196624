"""A branch's condition as a SQL predicate that is true for exactly the cells that pass it.

A predicate may be NULL where it is not true, so none is ever negated.
"""

import math
import sys
from collections.abc import Mapping
from functools import cached_property

from plaintree.export.sql.literals import Literals
from plaintree.schema import Column, Value, microseconds, spell_date
from plaintree.tree.conditions import Condition

_EXACT_INTEGERS = 2**53
_MANY_NODES = 4_000


class Predicates:
    """The predicates on one column, which the query calls `cell`."""

    def __init__(self, column: Column, cell: str, literals: Literals, n_nodes: int) -> None:
        self.column, self.cell, self.literals = column, cell, literals
        self._has_many_constants = n_nodes > _MANY_NODES and literals.dialect.name == "sqlite"
        self.dialect = literals.dialect
        self._is_sqlite = self.dialect.name == "sqlite"

    @cached_property
    def is_missing(self) -> str:
        return f"{self.cell} IS NULL" + (f" OR {self._is_nan}" if self._is_nan else "")

    def passes(self, condition: Condition) -> str:
        by_category = self.column.kind == "category"
        if condition.low == math.inf or (
            by_category and not condition.negated and not self._listed(condition)
        ):
            return self.is_missing if condition.missing else "1 = 0"
        test = self.known_passes(condition)
        if condition.missing:
            return f"{test} OR {self.is_missing}"
        # NaN is above every number, and unequal to all.
        may_be_nan = condition.negated if by_category else condition.high is None
        return f"{test} AND NOT {self._is_nan}" if may_be_nan and self._is_nan else test

    def known_passes(self, condition: Condition) -> str:
        """For a cell that is not missing."""
        if self.column.kind == "category":
            return self._among(self._listed(condition), condition.negated)
        if condition.low is not None:
            return self._compare(">", condition.low)
        if condition.high is not None:
            return self._compare("<=", condition.high)
        return f"{self.cell} IS NOT NULL"

    def _compare(self, sign: str, threshold: float) -> str:
        cell, literals = self.cell, self.literals
        if threshold == math.inf:
            return "1 = 0"
        if self.column.kind == "date":
            test = f"{self.dialect.as_moment.format(cell)} {sign} {literals.moment(threshold)}"
            if self.dialect.name == "duckdb" and threshold % 1_000_000:
                # A column of whole seconds would round the literal, perhaps up.
                both = "OR" if sign == ">" else "AND"
                return f"({test} {both} EPOCH_US({cell}) {sign} {math.floor(threshold)})"
            return test
        if threshold == -math.inf:  # Not every database can write it.
            sign, threshold = ">=" if sign == ">" else "<", -sys.float_info.max
        if abs(threshold) >= _EXACT_INTEGERS:  # An integer this long is rounded to be compared.
            known = f"NULLIF({cell}, '')" if self._is_sqlite else cell
            cell = f"CAST({known} AS {self.dialect.double})"
        number = literals.number(threshold)
        if self._is_sqlite:  # Or a TEXT column, as its CSV import makes, would compare as text.
            number = f"CAST({number} AS REAL)"
        return f"{cell} {sign} {self._constant(number)}"

    def _constant(self, literal: str) -> str:
        """SQLite compares each constant with every other, unless it is a subquery."""
        return f"(SELECT {literal})" if self._has_many_constants else literal

    def _among(self, listed: list[str], negated: bool) -> str:
        if not listed:
            return f"{self.cell} IS NOT NULL" if negated else "1 = 0"
        if len(listed) == 1:
            only = listed[0] if self._holds_dates else self._constant(listed[0])
            return f"{self._compared} {'<>' if negated else '='} {only}"
        rows = "VALUES " * (self._is_sqlite and self._holds_dates)
        return f"{self._compared} {'NOT IN' if negated else 'IN'} ({rows}{', '.join(listed)})"

    def _listed(self, condition: Condition) -> list[str]:
        forms = (form for code in sorted(condition.codes) for form in self._forms[code])
        return [literal for form in forms if (literal := self._literal(form))]

    def _literal(self, form: Value) -> str:
        if not isinstance(form, str):
            can_hold = self.dialect.infinity or abs(form) != math.inf
            return self.literals.number(form) if can_hold else ""
        if not self._holds_dates:
            return self.literals.text(form + self.dialect.text_end)
        if self._is_sqlite:
            return self.literals.moment(microseconds(form))
        return f"'{form}'"  # Quoted text takes the type of the column, be it a date or text.

    @cached_property
    def _holds_numbers(self) -> bool:
        return all(type(value) in (int, float) for value in self.column.categories)

    @cached_property
    def _holds_dates(self) -> bool:
        try:
            return all(spell_date(microseconds(value)) == value for value in self.column.codes)
        except (TypeError, ValueError, OverflowError):
            return False

    @cached_property
    def _compared(self) -> str:
        """The cell as it is compared with categories."""
        if self._holds_dates:
            return self.dialect.as_moment.format(self.cell) if self._is_sqlite else self.cell
        if not self._holds_numbers:
            return self.dialect.exact_text.format(self.cell)
        if self._is_sqlite:  # A bare cast would make 0 of any text that is no number.
            number = f"CAST({self.cell} AS NUMERIC)"
            return f"IIF({self.cell} = {number}, {number}, {self.cell})"
        if any(type(n) is int and abs(n) >= _EXACT_INTEGERS for n in self.column.categories):
            return self.cell
        return f"CAST({self.cell} AS {self.dialect.double})"

    @cached_property
    def _forms(self) -> list[list[Value]]:
        """Per category, the values of `_compared` that stand for it."""
        codes: Mapping[Value, int] = self.column.codes
        if self._holds_numbers:
            codes = {value: code for value, code in codes.items() if not isinstance(value, str)}
        elif not self._is_sqlite:  # There, any column may hold any type.
            texts: dict[Value, int] = {
                value: code for value, code in codes.items() if isinstance(value, str)
            }
            for value, code in codes.items():
                for text in _as_databases_print(value):
                    texts.setdefault(text, code)
            codes = texts
        forms: list[list[Value]] = [[] for _ in self.column.categories]
        for form, code in codes.items():
            forms[code].append(form)
        return forms

    @cached_property
    def _is_nan(self) -> str:
        column, template = self.column, self.dialect.is_nan
        if not template or (column.kind == "date" and not self._is_sqlite):
            return ""
        if column.kind != "category":
            return template.format(self.cell)
        if self._is_sqlite:
            return ""
        if self._holds_numbers:
            return template.format(self._compared)
        numbered = {code for value, code in column.codes.items() if type(value) in (int, float)}
        if len(numbered) == len(column.categories):  # Codes in text may arrive as floats.
            return f"LOWER({self._compared}) = 'nan'"
        return ""


def _as_databases_print(value: Value) -> list[str]:
    if isinstance(value, str):
        return []
    if isinstance(value, bool):
        return [str(value).lower(), *_as_databases_print(int(value))]
    return [str(int(value)), f"{int(value)}.0"] if value % 1 == 0 else [str(value)]
