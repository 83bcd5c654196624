"""Moving values in and out of Arrow by their buffers.

`pyarrow.array` and `to_numpy` import pandas, which takes longer than scoring a small file.
"""

from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from plaintree.values import spell

Mask = NDArray[np.bool_]


def texts(values: Iterable[str | None]) -> pa.Array:
    cells: list[Any] = list(values)
    valid = None
    if None in cells:
        valid = _bits(np.array([cell is not None for cell in cells], dtype=bool))
        cells = [cell or "" for cell in cells]
    joined = "".join(cells)
    pieces = cells if joined.isascii() else (cell.encode(errors="replace") for cell in cells)
    offsets = np.fromiter(accumulate(map(len, pieces), initial=0), np.int64, len(cells) + 1)
    buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(joined.encode(errors="replace"))]
    return pa.Array.from_buffers(pa.large_string(), len(cells), buffers).cast(pa.string())


def text(value: str | None) -> pa.Scalar:
    return texts([value])[0]


def from_numpy(values: NDArray[Any], valid: Mask | None = None) -> pa.Array:
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    buffers = [None if valid is None else _bits(valid), data]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def to_numpy(array: pa.Array, dtype: type = np.int64) -> NDArray[Any]:
    """Numbers or truth values, with zero in place of null."""
    array = whole(array).cast(pa.uint8() if dtype is bool else pa.from_numpy_dtype(dtype))
    if not len(array):
        return np.zeros(0, dtype)
    start = array.offset * np.dtype(dtype).itemsize
    values: NDArray[Any] = np.frombuffer(array.buffers()[1], dtype, len(array), start)
    return np.where(present(array), values, dtype(0)) if array.null_count else values


def present(array: pa.Array) -> Mask:
    return to_numpy(array.is_valid(), bool)


def matches(array: pa.Array, pattern: str) -> Mask:
    return to_numpy(pc.match_substring_regex(array, pattern), bool)


def among(array: pa.Array, words: Iterable[str]) -> Mask:
    return to_numpy(pc.is_in(array, texts(words)), bool)


def only(array: pa.Array, keep: Mask) -> pa.Array:
    """The same array, with null wherever `keep` is false."""
    if keep.all():
        return array
    return pc.if_else(from_numpy(keep), array, pa.nulls(1, array.type)[0])


def whole(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(array, pa.ChunkedArray):
        return array
    if array.num_chunks == 1:
        return array.chunk(0)
    return pa.concat_arrays(array.chunks) if array.num_chunks else pa.nulls(0, array.type)


def raw_text(chunk: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each string starts (and the last ends), and the bytes that those offsets index."""
    _, offsets, data = chunk.buffers()
    starts = np.frombuffer(offsets, np.int32, len(chunk) + 1, chunk.offset * 4)
    return starts, np.frombuffer(data or b"", np.uint8)


def in_microseconds(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Durations or clock times as duration[us], rounded up as dates are."""
    ticks = to_numpy(column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64()))
    per_tick = {"s": 10**6, "ms": 10**3, "us": 1}.get(column.type.unit)
    number = ticks * per_tick if per_tick else -(-ticks // 1000)
    return pa.chunked_array([from_numpy(number, present(column)).cast(pa.duration("us"))])


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_duration(column.type):  # Arrow would write a bare number.
        coded = whole(in_microseconds(column).cast(pa.int64())).dictionary_encode()
        words = texts(spell("duration", number) for number in coded.dictionary.to_pylist())
        return pa.chunked_array([words.take(coded.indices)])
    try:
        cast = column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # Lists, structs and raw bytes.
        cells = column.to_pylist()
        return pa.chunked_array([texts(None if cell is None else str(cell) for cell in cells)])
    if pa.types.is_floating(column.type):
        numbers = to_numpy(column, np.float64)
        if (round_ones := (numbers == np.floor(numbers)) & (abs(numbers) < 1e10)).any():
            pointed = pc.binary_join_element_wise(cast, text(".0"), text(""))
            cast = pc.if_else(from_numpy(round_ones), pointed, cast)
        return only(cast, ~np.isnan(numbers))
    return cast


def _bits(flags: Mask) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
