"""From a frame to a matrix of floats, once each column's kind is known."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import compress
from typing import Any

import numpy as np

from plaintree.errors import InputError, no_such_column
from plaintree.schema import UNSEEN, Column
from plaintree.table.cells import Cells, cells_of
from plaintree.table.frames import Frame
from plaintree.threads import Workers
from plaintree.values import is_missing

_FEW_VALUES = 1000  # More pieces of text than this are parsed faster together than one by one.


def values_present(positions: np.ndarray, distinct: list[Any]) -> list[Any]:
    """The listed values that some row holds, without the blanks."""
    present = np.zeros(len(distinct), bool)
    present[positions] = True
    held = compress(distinct, present.tolist())
    return [cell for cell in held if not is_missing(cell)]


def encode_values(column: Column, values: Sequence[Any]) -> np.ndarray:
    """As `Column.encode` does, but text such as $1,200 or 31/01/2024 is read as a file's is."""
    if column.holds == "text":
        known = map(column.codes.get, values)
        codes = [
            column.encode(v) if at is None else at for v, at in zip(values, known, strict=True)
        ]
        return np.array(codes, float)
    if len(values) <= _FEW_VALUES:
        with suppress(InputError):
            return np.array([column.encode(value) for value in values], float)
    encoded, is_text = np.empty(len(values)), np.array([isinstance(v, str) for v in values], bool)
    encoded[~is_text] = [column.encode(value) for value in compress(values, ~is_text)]
    if is_text.any():
        encoded[is_text] = _encode_text(column, list(compress(values, is_text)))
    return encoded


def _encode_text(column: Column, texts: list[str]) -> np.ndarray:
    from plaintree.files.text_values import read_text_values

    try:
        read = read_text_values(column.title, texts, column, [])
    except InputError:  # Cell by cell, the error has a remedy that suits Python.
        return np.array([column.encode(text) for text in texts])
    encoded = np.full(len(texts), float(UNSEEN))
    if read is not None:
        encode_cells(column, cells_of(read[0], column.name), encoded)
    for at, text in enumerate(texts if read is None else ()):  # Categories, with words among them.
        with suppress(InputError):
            encoded[at] = column.encode(text)
    return encoded


def encode_cells(column: Column, cells: Cells, out: np.ndarray) -> None:
    elapsed = {column.kind, cells.kind} <= {"duration", "time"}
    if cells.distinct is not None or not (elapsed or column.kind == cells.kind):
        positions, distinct = cells.factorized()
        try:
            encoded = encode_values(column, distinct)
        except InputError:  # The culprit may be a spare value that no row holds.
            held = count_rows(positions, distinct) > 0
            encoded = np.full(len(distinct), np.nan)
            encoded[held] = encode_values(column, list(compress(distinct, held)))
        encoded.take(positions, out=out, mode="wrap")
        return
    if cells.kind == "number":
        out[:] = cells.values
    else:
        coarse = cells.values.astype(f"{cells.values.dtype.kind}8[us]")
        out[:] = coarse.view(np.int64) + (cells.values > coarse)  # As values.microseconds does.
        out[np.isnat(coarse)] = np.nan
    if cells.missing is not None:
        out[cells.missing] = np.nan
    for number in column.missing_numbers:
        out[out == number] = np.nan


def count_rows(positions: np.ndarray, distinct: list[Any]) -> np.ndarray:
    """How many rows hold each listed value. A position of -1 is the last."""
    counts = np.bincount(np.add(positions, 1, dtype=np.intp), minlength=len(distinct) + 1)
    counts[-1] += counts[0]
    return counts[1:]


def encode_for_scoring(
    frame: Frame, columns: Sequence[Column], wanted: Sequence[int], workers: Workers
) -> tuple[np.ndarray, list[int]]:
    """A matrix that holds the wanted columns of a model, and where in it each one is."""
    positions = locate(frame, columns, wanted)
    plain = (columns[at].kind == "number" and not columns[at].missing_numbers for at in wanted)
    if frame.floats is not None and all(plain):
        return frame.floats, positions
    matrix = np.empty((frame.n_rows, len(wanted)), order="F")

    def encode(at: int, _: int) -> None:
        encode_cells(columns[wanted[at]], frame.cells(positions[at]), matrix[:, at])

    workers.share(encode, range(len(wanted)))
    return matrix, list(range(len(wanted)))


def locate(frame: Frame, columns: Sequence[Column], wanted: Sequence[int]) -> list[int]:
    """Where the frame has each wanted column: by name, or by position if either has no names."""
    if frame.named:
        position = {name: at for at, name in enumerate(frame.names)}
        absent = [columns[at].name for at in wanted if columns[at].name not in position]
        if not absent:
            return [position[columns[at].name] for at in wanted]
        numbered = all(column.name == at for at, column in enumerate(columns))
        if not numbered or any(isinstance(name, int) for name in frame.names):
            raise no_such_column(absent[0], frame.names, "the tree tests")
    if len(frame.names) != len(columns):
        raise InputError(
            f"X has {len(frame.names)} features, but plaintree is expecting {len(columns)} "
            "features as input. Columns without names go by position: give all, in training order."
        )
    return list(wanted)
