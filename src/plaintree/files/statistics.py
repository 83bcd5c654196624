"""SPSS, Stata and SAS files, with value labels, declared missing values and ordinal levels."""

import io
import re
from typing import Any

import numpy as np
import pyarrow as pa

from plaintree.errors import InputError, how_to_add
from plaintree.files.arrays import among, only, texts, to_numpy
from plaintree.files.numbers import EXACT
from plaintree.files.options import ReadOptions
from plaintree.files.parts import File, LoadedPart, check_size
from plaintree.schema import Column
from plaintree.values import is_missing, spell

# Each format's first bytes, its usual ending, and its reader in pyreadstat.
_FORMATS = [
    (rb"\$FL[23]@", ".sav", "read_sav"),
    (rb"<stata_dta>|[h-s][\x01\x02]\x01\0", ".dta", "read_dta"),
    (rb"\0{12}\xc2\xea\x81\x60", ".sas7bdat", "read_sas7bdat"),
    (rb"HEADER RECORD\*{7}LIB", ".xpt", "read_xport"),
]


def statistics_format(file: File) -> str:
    found = (
        name for start, end, name in _FORMATS if re.match(start, file.start) or file.suffix == end
    )
    return next(found, "")


class Statistics(LoadedPart):
    declares_types = True

    def __init__(self, file: File, options: ReadOptions) -> None:
        super().__init__(file)
        self._cells, self._about = self._read(options.encoding)
        self.header = list(self._about.column_names)
        check_size(columns=len(self.header))
        columns = [self._column(name, self._is_coded(name)) for name in self.header]
        self.table = pa.Table.from_arrays(columns, self.header)

    def suit(self, at: int, trained: Column) -> None:
        name = self.header[at]
        if labels := self._about.variable_value_labels.get(name):
            by_label = not set(labels.values()).isdisjoint(trained.categories)
            self.table = self.table.set_column(at, name, self._column(name, by_label))

    def _read(self, encoding: str | None) -> Any:
        try:
            import pyreadstat
        except ImportError:
            raise InputError(
                f"{self.file.name} is an SPSS, Stata or SAS file, which needs pyreadstat. "
                + how_to_add("stats")
            ) from None
        read = getattr(pyreadstat, statistics_format(self.file))
        try:
            with self.file.open() as stream:
                return read(io.BytesIO(stream.read()), encoding=encoding, output_format="dict")
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            raise InputError(f"{self.file.name} cannot be read: {error}.") from None

    def _is_coded(self, name: str) -> bool:
        """Whether its numbers stand for labels. A few labels among measurements are not enough."""
        labels = self._about.variable_value_labels.get(name, {})
        held = (
            {cell for cell in self._cells[name] if not is_missing(cell) and cell != ""}
            if labels
            else set()
        )
        unlabelled = len(held - labels.keys())
        is_nominal = self._about.variable_measure.get(name) == "nominal"
        return bool(held) and (not unlabelled or (is_nominal and 2 * unlabelled < len(held)))

    def _column(self, name: str, by_label: bool) -> pa.Array:
        if not by_label:
            return _as_stored(self._cells[name])
        cells = [None if is_missing(cell) or cell == "" else cell for cell in self._cells[name]]
        labels = self._about.variable_value_labels[name]
        codes: list[Any] = sorted(
            {*labels, *cells} - {None}, key=lambda code: (isinstance(code, str), code)
        )
        words = {
            code: labels.get(code) or (code if isinstance(code, str) else spell("number", code))
            for code in codes
        }
        levels = {word: at for at, word in enumerate(dict.fromkeys(words.values()))}
        places = pa.array(
            [None if cell is None else levels[words[cell]] for cell in cells], pa.int32()
        )
        ordinal = self._about.variable_measure.get(name) == "ordinal"
        return pa.DictionaryArray.from_arrays(places, texts(levels), ordered=ordinal)


def _as_stored(cells: list[Any]) -> pa.Array:
    """These formats keep whole numbers as floats, and a blank as empty text or NaN."""
    column = pa.array(cells, from_pandas=True)
    if pa.types.is_string(column.type):
        return only(column, ~among(column, [""]))
    if pa.types.is_floating(column.type):
        numbers = to_numpy(column, np.float64)
        if ((np.floor(numbers) == numbers) & (abs(numbers) < EXACT)).all():
            return column.cast(pa.int64())
    return column
