"""One column of any library, brought to one of two plain forms.

pandas and PyArrow are touched only when the column is theirs, so neither is imported for nothing.
"""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from plaintree.errors import CellTypeError, InputError
from plaintree.schema import NOTATION_KEY, SPELLINGS_KEY, Kind


@dataclass
class Cells:
    """In `values`, numbers or NumPy's dates or durations; or each row's position in `distinct`."""

    values: np.ndarray
    distinct: list[Any] | None = None
    missing: np.ndarray | None = None  # Blanks that `values` cannot hold as NaN or NaT.
    declared_category: bool = False
    ordered: bool = False  # `distinct` is every level, in order, and then a blank.
    is_clock: bool = False  # The durations are times of day.
    spellings: dict[str, Any] = field(default_factory=dict)
    notation: str = ""

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray) -> "Cells":
        missing = None if self.missing is None else self.missing[rows]
        return Cells(**{**vars(self), "values": self.values[rows], "missing": missing})

    @property
    def kind(self) -> Kind:
        """Of `values`, where there is no `distinct`."""
        kinds: dict[str, Kind] = {"M": "date", "m": "time" if self.is_clock else "duration"}
        return kinds.get(self.values.dtype.kind, "number")

    def factorized(self) -> tuple[np.ndarray, list[Any]]:
        """Each row's position in a list of values. Blanks are in the list; it may have spares."""
        if self.distinct is not None:
            return self.values, self.distinct
        positions, distinct = _factorize_array(self.values)
        listed = list(distinct) if distinct.dtype.kind in "Mm" else distinct.tolist()
        if self.missing is None:
            return positions, listed
        return np.where(self.missing, len(listed), positions), [*listed, None]


def library_of(thing: Any) -> str:
    """The package that defines this object's type, or the pandas or Polars class it extends."""
    packages = [kind.__module__.partition(".")[0] for kind in type(thing).__mro__]
    return next((name for name in packages if name in ("pandas", "polars")), packages[0])


def cells_of(column: Any, name: object, field: Any = None) -> Cells:
    """`field` is the column's in an Arrow table."""
    library, metadata = library_of(column), getattr(field, "metadata", None) or {}
    try:
        if library == "pandas":
            return _from_pandas(column)
        if library == "polars" and str(column.dtype) in ("Object", "Int128", "UInt128"):
            return _from_list(column.to_list())  # Arrow has no such types.
        if library in ("polars", "pyarrow"):
            cells = _from_arrow(column.to_arrow() if library == "polars" else column, name, field)
            cells.spellings = json.loads(metadata.get(SPELLINGS_KEY, b"{}"))
            cells.notation = metadata.get(NOTATION_KEY, b"").decode()
            return cells
        return _from_numpy(column, name) if isinstance(column, np.ndarray) else _from_list(column)
    except (TypeError, NotImplementedError) as error:
        raise not_a_value(name, error) from None


def not_a_value(name: object, error: Exception) -> CellTypeError:
    return CellTypeError(
        f"Column {name!r} has a cell that is not a single value ({error}). Each argument must "
        "be a string, a number, a boolean or a date: unpack the column or leave it out."
    )


def _from_list(cells: Any) -> Cells:
    try:
        distinct = dict.fromkeys(cells)
    except TypeError:  # NumPy's masked constant has no hash.
        distinct = dict.fromkeys(
            cells := [None if cell is np.ma.masked else cell for cell in cells]
        )
    position = {cell: index for index, cell in enumerate(distinct)}
    positions = np.fromiter(map(position.__getitem__, cells), np.intp, len(cells))
    return Cells(positions, list(position))


def _from_numpy(array: np.ndarray, name: object) -> Cells:
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {name!r}. Give its parts instead.")
    if hasattr(array, "mask"):
        masked: Any = array
        if array.dtype.kind not in "iufMm":
            return _from_list(masked.tolist())
        return Cells(masked.filled(masked.dtype.type()), missing=np.ma.getmaskarray(masked))
    if array.dtype.kind == "b":
        return Cells(array.view(np.uint8), [False, True])
    if array.dtype.kind in "iufMm":
        return Cells(array)
    return _from_list((array.astype(str) if array.dtype.kind == "S" else array).tolist())


def _from_pandas(series: Any) -> Cells:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_numpy(series.to_numpy(), getattr(series, "name", None))
    if dtype.name == "category":
        listed = [*dtype.categories.tolist(), None]  # pandas' code for a blank is -1.
        return Cells(
            getattr(series, "array", series).codes, listed, None, True, bool(dtype.ordered)
        )
    if dtype.name.startswith("period"):
        return _from_pandas(getattr(series, "dt", series).start_time)
    if dtype.name.startswith("Sparse"):
        return _from_numpy(np.asarray(series), series.name)
    if dtype.kind in "iufMm" or getattr(dtype, "storage", "") == "pyarrow":
        import pyarrow as pa

        return _from_arrow(pa.array(series), series.name)
    positions, distinct = series.factorize()
    return Cells(positions, [*distinct.tolist(), None])


def _from_arrow(column: Any, name: object, field: Any = None) -> Cells:
    import pyarrow as pa

    from plaintree.files.arrays import in_microseconds
    from plaintree.files.arrow_types import ordinary

    column = column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
    column = ordinary(column, field or pa.field(str(name), column.type))
    kind = column.type
    if pa.types.is_time(kind):
        return Cells(in_microseconds(column).to_numpy(), is_clock=True)
    if pa.types.is_null(kind):
        return Cells(np.full(len(column), np.nan))
    if pa.types.is_date(kind):
        return _from_arrow(column.cast(pa.timestamp("ms")), name)
    if pa.types.is_integer(kind) and column.null_count:
        blanks = column.is_null().to_numpy(zero_copy_only=False)
        return Cells(column.fill_null(0).to_numpy(zero_copy_only=False), missing=blanks)
    plain = (pa.types.is_integer, pa.types.is_floating, pa.types.is_timestamp, pa.types.is_duration)
    if any(is_plain(kind) for is_plain in plain):
        return _from_numpy(column.to_numpy(zero_copy_only=False), None)
    encoded = column if pa.types.is_dictionary(kind) else column.dictionary_encode()
    encoded = encoded.combine_chunks()
    listed = encoded.dictionary.to_pylist()
    indices = encoded.indices
    if indices.null_count:
        indices = indices.cast(pa.int32()).fill_null(len(listed))
    return Cells(
        indices.to_numpy(), [*listed, None], None, encoded.type == kind, encoded.type.ordered
    )


def _factorize_array(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if values.dtype.kind in "iu" and values.size:
        lowest, highest = int(values.min()), int(values.max())
        if lowest >= 0 and highest < 1024:  # Small codes are their own positions.
            return values, np.arange(highest + 1)
    distinct = sorted_distinct(values)
    return np.searchsorted(distinct, values), distinct


def sorted_distinct(values: np.ndarray) -> np.ndarray:
    """`np.unique` hashes integers unless it must count them, and sorting is many times quicker."""
    return np.unique(values, return_counts=True)[0]


def one_column(values: Any, name: str) -> Any:
    """A series, array or list, also out of a table that has one column."""
    if values is None:
        raise InputError(f"Fitting requires {name} to be passed, but the target {name} is None.")
    library = library_of(values)
    if library in ("pandas", "polars", "pyarrow") and not hasattr(values, "columns"):
        return values
    if isinstance(values, list | tuple) and not (values and np.ndim(values[0])):
        return values
    array = values if isinstance(values, np.ndarray) else np.asarray(values)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise InputError(f"{name} should be a 1d array, but its shape is {array.shape}.")
    return array.reshape(-1)
