"""Columns that name rows instead of describing them."""

from collections.abc import Collection, Iterable

import numpy as np
import pyarrow as pa

from plaintree.files.arrays import to_numpy

_FEWEST_COUNTED = 8  # Fewer rows may be consecutive, or all differ, by chance.
_FEWEST_NAMED = 12
_UNIQUE_SHARE = 0.9
_TEXT_ROWS = 1_000_000  # Text is judged on this many filled cells, which bounds the memory.


def find_identifiers(
    table: pa.Table | Iterable[pa.RecordBatch], keep: Collection[str] = ()
) -> dict[str, str]:
    """Row counters and near-unique text, each with its reason. Names in `keep` are passed over."""
    counters: dict[str, tuple[int, int]] = {}  # The step, and the number that should come next.
    words: dict[str, list[pa.Array]] = {}
    filled: dict[str, int] = {}
    order: list[str] = []
    rows = 0
    for batch in [table] if isinstance(table, pa.Table) else table:
        if not len(batch):
            continue
        order = batch.schema.names
        for name, column in zip(order, batch.columns, strict=True):
            if name in keep:
                continue
            if pa.types.is_integer(column.type) and (not rows or name in counters):
                if run := _continue_count(column, counters.pop(name, None)):
                    counters[name] = run
            elif _is_text(column.type) and filled.setdefault(name, 0) < _TEXT_ROWS:
                cells = column.drop_null().slice(0, _TEXT_ROWS - filled[name])
                filled[name] += len(cells)
                words.setdefault(name, []).append(cells.unique().cast(pa.string()))
        rows += len(batch)
        if not counters and all(count >= _TEXT_ROWS for count in filled.values()):
            break
    found = {name: "it counts the rows" for name in counters if rows >= _FEWEST_COUNTED}
    for name, pieces in words.items():
        distinct = len(pa.chunked_array(pieces).unique())
        if filled[name] >= _FEWEST_NAMED and distinct >= _UNIQUE_SHARE * filled[name]:
            found[name] = f"it is near-unique text ({distinct:,} values in {filled[name]:,} cells)"
    return {name: found[name] for name in order if name in found}


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string()) or pa.types.is_dictionary(kind)


def _continue_count(column: pa.Array, run: tuple[int, int] | None) -> tuple[int, int] | None:
    if column.null_count:
        return None
    first = column[0].as_py()
    step, expected = run or (-1 if len(column) > 1 and column[1].as_py() < first else 1, first)
    last = first + step * (len(column) - 1)
    if first != expected or column[-1].as_py() != last or max(first, last) >= 2**63:
        return None
    return (step, last + step) if (np.diff(to_numpy(column)) == step).all() else None
