"""Finding what each column of a training table is, and encoding it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import compress
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from plaintree.errors import InputError, listed
from plaintree.limits import MAX_CATEGORIES, check_limit
from plaintree.schema import BLANK_WORDS, UNSEEN, Column, Value, calendar_places
from plaintree.table.cells import Cells, not_a_value, sorted_distinct
from plaintree.table.declared import Declared, column_positions
from plaintree.table.encode import count_rows, encode_cells, encode_values, values_present
from plaintree.table.frames import Frame
from plaintree.table.text_columns import identifier_reason, text_column, typed_text
from plaintree.threads import Workers, thread_count
from plaintree.values import as_category, is_missing, kind_of, spell

_EXACT_INTEGERS = 2**53


class Described(NamedTuple):
    column: Column
    identifier: str = ""  # Why it is left out, if it is. It then has no values.
    notes: Sequence[str] = ()


class Describer:
    def __init__(self, names: Sequence[str | int], declared: Declared) -> None:
        self.names, self.declared = names, declared
        self.exact = column_positions(names, declared.categorical)
        self.levels = {
            at: list(levels)
            for name, levels in (declared.ordered or {}).items()
            for at in column_positions(names, [name], "ordered")
        }

    def encode_frame(
        self, frame: Frame, rows: np.ndarray | None, n_jobs: int | None, as_written: bool = False
    ) -> tuple[list[Described], np.ndarray]:
        """The columns and their matrix, of all rows or the given ones.

        `as_written` leaves text as it is, for a batch that is too little to judge it by.
        """
        any_declared = self.exact or self.levels or self.declared.all_categorical
        if frame.floats is not None and not any_declared:
            numbers = [Described(Column(name, "number")) for name in frame.names]
            return numbers, frame.floats if rows is None else frame.floats[rows]
        width = len(frame.names)
        matrix = np.empty((frame.n_rows if rows is None else len(rows), width), order="F")
        found: dict[int, Described] = {}

        def encode(at: int, _: int) -> None:
            cells = frame.cells(at) if rows is None else frame.cells(at).take(rows)
            try:
                found[at] = self._encode(at, cells, matrix[:, at], as_written)
            except TypeError as error:
                raise not_a_value(frame.names[at], error) from None

        with Workers(thread_count(n_jobs, matrix.size // 4)) as workers:
            workers.share(encode, range(width))
        return [found[at] for at in range(width)], matrix

    def from_text(
        self,
        blank: Column,
        values: list[Any],
        counts: np.ndarray,
        may_be_typed: bool,
        step: int = 1,
    ) -> tuple[Described, np.ndarray]:
        """What distinct values with text among them make, and each one encoded.

        With a `step`, only one value in so many is given: too few to list the categories from.
        """
        notes, encoded = list[str](), np.full(len(values), np.nan)
        if may_be_typed and (typed := typed_text(blank.name, values, len(values) * step, notes)):
            column = Column(blank.name, typed.kind, notation=typed.notation)
            column = _as_given(column, typed, encoded, self.declared.all_categorical)
            return Described(column, "", notes), encoded
        filled = counts[[value not in BLANK_WORDS for value in values]]
        keep, sizes = self.declared.keep, (len(filled) * step, int(filled.sum()) * step)
        why = identifier_reason(*sizes, int(filled.max(initial=0)))
        if why and keep is not None and blank.name not in keep:
            return Described(Column(blank.name, "category"), why, notes), encoded
        _check_count(blank, len(values))
        words = {v: n for v, n in zip(values, counts.tolist(), strict=True) if isinstance(v, str)}
        column = text_column(blank, words, notes)
        others = [as_category(value) for value in values if not isinstance(value, str)]
        categories = sorted_values([*others, *column.categories]) if others else column.categories
        column = with_categories(column, categories) if others or column.spellings else column
        return Described(column, "", notes), encode_values(column, values)

    def finished(self, column: Column) -> Column:
        if column.ordered:  # A learner that makes a branch for each value only lists them in order.
            return replace(column, ordered=not self.declared.all_categorical)
        return replace(column, by_calendar=True) if calendar_places(column.categories) else column

    def _encode(self, at: int, cells: Cells, out: np.ndarray, as_written: bool) -> Described:
        blank = Column(self.names[at], "category", (), cells.spellings, cells.notation)
        if at in self.levels or (cells.ordered and at not in self.exact):
            levels = self.levels.get(at) or [v for v in cells.distinct or () if not is_missing(v)]
            return Described(_in_order(blank, levels, cells, out))
        listing = cells.declared_category or at in self.exact or self.declared.all_categorical
        if cells.distinct is None:
            column = _as_given(replace(blank, kind=cells.kind), cells, out, listing)
            if as_written and column.kind == "number":
                _check_nothing_rounded(column, cells.values)
            return Described(column)
        counts = count_rows(cells.values, cells.distinct)
        known = [type(value) is str or not is_missing(value) for value in cells.distinct]
        held = (counts > 0) & known
        values = list(compress(cells.distinct, held.tolist()))
        examples = list(dict(zip(map(type, values), values, strict=True)).values())
        if as_written and list(map(type, examples)) == [str]:  # Sorting can wait for all the rows.
            np.where(held, held.cumsum() - 1, np.nan).take(cells.values, out=out, mode="wrap")
            return Described(replace(blank, categories=tuple(values)))
        if as_written or at in self.exact or not any(isinstance(one, str) for one in examples):
            return Described(_as_given(replace(blank, kind=_kind(examples)), cells, out, listing))
        by_position = np.full(len(held), np.nan)
        described, by_position[held] = self.from_text(
            blank, values, counts[held], not cells.declared_category
        )
        by_position.take(cells.values, out=out, mode="wrap")
        return described


def sorted_values(values: Iterable[Value]) -> tuple[Value, ...]:
    """Distinct values in order; numbers come before text where a column mixes them."""
    distinct = set(values)
    texts = sorted(value for value in distinct if isinstance(value, str))
    return (*sorted(value for value in distinct if not isinstance(value, str)), *texts)


def with_categories(column: Column, categories: tuple[Value, ...]) -> Column:
    known = set(categories) if column.spellings else ()
    spellings = {text: value for text, value in column.spellings.items() if value in known}
    return replace(column, kind="category", categories=categories, spellings=spellings)


def _kind(examples: list[Any]) -> Any:
    """The kind of a column, from one of its values of each type."""
    kinds = {
        kind_of(one)
        or ("number" if isinstance(one, Real | Decimal) and type(one) is not bool else "category")
        for one in examples
    }
    return "category" if len(kinds) > 1 else next(iter(kinds), "number")


def _as_given(column: Column, cells: Cells, out: np.ndarray, as_categories: bool) -> Column:
    """Encode the cells in the column's kind, or with each of their values as a category."""
    kind = column.kind
    if kind == "category" or as_categories:
        cells = Cells(*cells.factorized())
        present = values_present(*cells.factorized())
        _check_count(column, len(present))
        if column.missing_numbers:
            present = list(compress(present, ~np.isnan(encode_values(column, present))))
        if kind in ("duration", "time"):
            present = [spell(kind, number) for number in encode_values(column, present)]
            column = replace(column, spelled_from=kind)
        column = with_categories(column, sorted_values(map(as_category, present)))
    encode_cells(column, cells, out)
    if column.kind != "category":
        _check_nothing_merged(column, cells, out)
    return column


def _in_order(blank: Column, levels: list[Any], cells: Cells, out: np.ndarray) -> Column:
    """Every level is a category, even one that no row holds, so that it has a place later."""
    column = replace(with_categories(blank, tuple(map(as_category, levels))), ordered=True)
    if len(column.codes) < len(levels):
        raise InputError(f"The levels of {blank.name!r} repeat a value: {listed(levels, 12)}.")
    encode_cells(column, cells, out)
    if (strays := out == UNSEEN).any():
        positions, distinct = cells.factorized()
        raise InputError(
            f"Column {blank.name!r} holds {distinct[positions[strays.argmax()]]!r}, which is not "
            f"among its levels ({listed(levels, 12)}). Add it to them, in its place."
        )
    return column


def _check_count(column: Column, count: int) -> None:
    check_limit(count, MAX_CATEGORIES, f"categories in column {column.name!r}", "Leave it out.")


def _check_nothing_rounded(column: Column, values: np.ndarray) -> None:
    """In one batch there is no telling whether a rounded number meets another batch's."""
    if values.dtype.kind in "iu" and max(int(values.max()), -int(values.min())) > _EXACT_INTEGERS:
        rounded = next((n for n in values.tolist() if float(n) != n), None)
        if rounded is not None:
            raise InputError(
                f"Column {column.name!r} holds {rounded}, which may differ from another value by "
                "less than a tree can compare (one part in 2^53). Round it, leave it out, "
                f"or pass categorical=[{column.name!r}] if its numbers are codes."
            )


def _check_nothing_merged(column: Column, cells: Cells, encoded: np.ndarray) -> None:
    """Refuse values that differ but are the same float64, or the same microsecond."""
    values = cells.values
    if cells.distinct is not None:
        present = values_present(values, cells.distinct)
        exact = [cell for cell in present if isinstance(cell, Integral | Decimal)]
        merged = len({float(cell) for cell in exact}) < len(exact)
    else:
        if values.dtype.kind == "M":
            fine = np.datetime_data(values.dtype)[0] == "ns"
            at_risk = fine and ((values.view(np.int64) % 1000 != 0) & ~np.isnat(values)).any()
        else:
            wide = values.dtype.kind in "iu" and values.itemsize == 8
            at_risk = wide and max(int(values.max()), -int(values.min())) > _EXACT_INTEGERS
        if not at_risk:
            return
        known = ~np.isnan(encoded)
        merged = len(sorted_distinct(encoded[known])) < len(sorted_distinct(values[known]))
    if merged:
        raise InputError(
            f"Column {column.name!r} has values that differ by less than a tree can compare "
            "(one part in 2^53, or a microsecond). Round them, subtract a constant, "
            f"or pass categorical=[{column.name!r}] if they are codes."
        )
