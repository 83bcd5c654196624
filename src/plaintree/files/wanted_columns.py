"""Which of a source's columns are read, and in what role."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import pyarrow as pa

from plaintree.errors import InputError
from plaintree.files.arrays import among
from plaintree.files.column_stats import ColumnStats
from plaintree.files.header import Names, check_distinct, looks_numeric
from plaintree.files.kinds import WantedColumn
from plaintree.files.numbers import MARKS
from plaintree.files.options import ReadOptions
from plaintree.files.sources import Source
from plaintree.schema import Column, Notation

WantedTarget = str | int | Column | None


def for_training(
    source: Source, options: ReadOptions, target: WantedTarget, first: pa.Table
) -> list[WantedColumn]:
    names = Names(source.names)
    ignored = {names.find(name, "--ignore names") for name in options.ignore}
    categorical = {names.find(name, "--categorical names") for name in options.categorical}
    numeric = {names.find(name, "--numeric names") for name in options.numeric}
    numeric |= {source.offset + at for at in source.first.numeric} - categorical
    kept = [at for at in range(len(source.names)) if at not in ignored]
    check_distinct([source.names[at] for at in kept], options.keep_case)
    if not kept:
        raise InputError(f"Every column of {source.name} is ignored. Keep at least two.")
    if isinstance(target, int):
        named = [at for at in kept if source.header[at].strip()]
        label = (named or kept)[target]
    else:
        label = -1 if target is None else names.find(_title(target), "is the target")
    if label in ignored:
        raise InputError(f"{source.names[label]!r} is the target, so it cannot be ignored.")
    notation = Notation(missing=options.missing, keep_case=options.keep_case)
    all_wanted = []
    for at in kept:
        declared = (
            source.first.declares_types
            and at >= source.offset
            and at not in numeric
            and not _is_measure(first[at].type)
        )
        # Typed formats keep digits as text, but dates in text are still dates.
        is_string = (
            declared
            and "string" in str(first[at].type)
            and not pa.types.is_dictionary(first[at].type)
        )
        may_be_dates = is_string and at - source.offset not in source.first.keeps_case
        stats = ColumnStats(at == label or at in categorical or (declared and not may_be_dates))
        own = (
            replace(notation, keep_case=True)
            if at - source.offset in source.first.keeps_case
            else notation
        )
        wanted = WantedColumn(source.names[at], at, stats, own, is_target=at == label)
        if (
            declared
            and at != label
            and at not in categorical
            and getattr(first[at].type, "ordered", False)
        ):
            wanted.levels = tuple(first[at].combine_chunks().dictionary.to_pylist())
        all_wanted.append(
            replace(
                wanted, categorical=at in categorical, numeric=at in numeric, never_numbers=declared
            )
        )
    return all_wanted


def for_scoring(
    source: Source,
    options: ReadOptions,
    target: WantedTarget,
    columns: Sequence[Column],
    needed: Collection[str | int] | None,
    numeric_target: bool = False,
    needs_target: bool = True,
) -> list[WantedColumn]:
    names = Names(source.names)
    # Without names on one side, columns go by position, if there are just as many.
    unnamed = not options.header or all(isinstance(column.name, int) for column in columns)
    if isinstance(target, Column) and not needs_target and names.get(_title(target)) is None:
        target = target if not options.header and len(source.names) > len(columns) else None
    by_position = (
        unnamed
        and len(source.names) == len(columns) + (target is not None)
        and any(names.get(column.title) is None for column in columns)
    )
    all_wanted = []
    for order, column in enumerate(columns):
        if needed is None or column.name in needed:
            at = order if by_position else names.find(column.title, "the model needs")
            source.suit(at, column)
            all_wanted.append(_trained(column, at, options, column.holds == "text"))
    if target is not None:
        if by_position or isinstance(target, int):
            at = len(source.names) - 1
        else:
            at = names.find(_title(target), "holds the true labels")
        label = Column(source.names[at], "number" if numeric_target else "category")
        label = target if isinstance(target, Column) else label
        source.suit(at, label)
        all_wanted.append(
            replace(_trained(label, at, options, label.kind != "number"), is_target=True)
        )
    return all_wanted


def check_header(source: Source, all_wanted: Sequence[WantedColumn]) -> None:
    """Refuse a first row that is data: above every column of numbers, it has a number."""
    measures = [s for s in all_wanted if s.stats.filled and s.stats.styles(MARKS)]
    written = [source.header[wanted.position] for wanted in measures]
    if not written or not all(map(looks_numeric, written)) or source.first.declares_types:
        return
    steps = [float(cell) for cell in written if cell.strip().replace(".", "", 1).isdecimal()]
    repeated = any(among(s.stats.words()[0], [s.name]).any() for s in all_wanted)
    if repeated or len(steps) < len(written) or steps != sorted(steps):  # Years can be names.
        raise InputError(
            f"The first row of {source.name} looks like data, not names: it has {written[0]!r}. "
            "Add --no-header, or give the columns names."
        )
    source.notes.append("The first row is read as names. If it is data, add --no-header.")


def _trained(column: Column, at: int, options: ReadOptions, as_text: bool) -> WantedColumn:
    before = column.written
    notation = replace(
        before,
        missing=(*before.missing, *options.missing),
        keep_case=before.keep_case or options.keep_case,
    )
    return WantedColumn(column.title, at, ColumnStats(as_text), notation, column)


def _title(target: str | Column) -> str:
    return target if isinstance(target, str) else target.title


def _is_measure(kind: pa.DataType) -> bool:
    tests = ("is_integer", "is_floating", "is_decimal", "is_temporal", "is_null")
    return any(getattr(pa.types, test)(kind) for test in tests)
