"""Excel and OpenDocument workbooks."""

import re
from dataclasses import replace
from datetime import datetime, time
from decimal import Decimal
from typing import Any
from zipfile import BadZipFile

from plaintree.errors import InputError, listed
from plaintree.files.arrays import matches, texts
from plaintree.files.header import find_head
from plaintree.files.options import ReadOptions
from plaintree.files.parts import File, LoadedPart, check_size, table_of
from plaintree.letter_case import fold
from plaintree.schema import Column


class Excel(LoadedPart):
    line_word = "row"

    def __init__(self, file: File, options: ReadOptions) -> None:
        from python_calamine import CalamineError, CalamineWorkbook

        super().__init__(file)
        try:
            with file.open() as stream:
                sheet = self._choose(CalamineWorkbook.from_filelike(stream), options)
                values = sheet.to_python()
        except CalamineError as error:
            raise InputError(
                f"{file.name} cannot be read as a workbook ({error}). Save it again, or as CSV."
            ) from None
        rows = [[_cell_text(cell) for cell in row] for row in values]
        self.sheet = sheet.name
        self._left = (sheet.start or (0, 0))[1]
        above = (sheet.start or (0, 0))[0]
        if options.skip_rows:  # The library leaves out the empty rows at the top.
            options = replace(options, skip_rows=max(0, options.skip_rows - above))
        if not any(map(any, rows)):
            raise InputError(f"The sheet {sheet.name!r} is empty. Choose another with --sheet.")
        self.header, start, notes, self.top = find_head(rows, options, f"The sheet {sheet.name!r}")
        self.notes += notes
        check_size(columns=len(self.header))
        for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
            top = top - sheet.start[0]
            bottom = bottom - sheet.start[0]
            column = left - sheet.start[1]
            if left == right and top >= start and 0 <= column < len(self.header):
                for row in rows[top + 1 : bottom + 1]:  # A cell merged downward is in every row.
                    row[column] = rows[top][column]
        body = [at for at in range(start, len(rows)) if any(rows[at])]  # As blank lines in a CSV.
        self.table = table_of([rows[at] for at in body], len(self.header))
        self.lines = [sheet.start[0] + at + 1 for at in body]
        self.pointed = {
            at
            for at, column in enumerate(zip(*values[start:], strict=True))
            if any(isinstance(cell, float) and cell % 1 for cell in column)
        }

    def suit(self, at: int, trained: Column) -> None:
        """A cell that shows 90% holds 0.9, and only its format says so."""
        bare = matches(self.table[at], r"^-?[\d.]+(?:e[-+]?\d+)?$")
        if trained.written.unit != "%" or not bare.any():
            return
        formats, cells = self._formats(at, trained.title), self.table[at].to_pylist()
        for row in bare.nonzero()[0].tolist():
            if "%" in re.sub(r'".*?"|\\.', "", formats.get(self.lines[row], "")):
                cells[row] = f"{Decimal(cells[row]).scaleb(2):f}%"
        self.table = self.table.set_column(at, str(at), texts(cells))

    def _formats(self, at: int, name: str) -> dict[int, str]:
        """A column's number format in each row. The quick library does not read them."""
        from openpyxl import load_workbook

        with self.file.open() as stream:
            try:
                sheet = load_workbook(stream, read_only=True, data_only=True)[self.sheet]
            except (OSError, LookupError, ValueError, BadZipFile):
                raise InputError(
                    f"Column {name!r} was in '%' in training, and this kind of workbook may hold "
                    "90% as 0.9. Save it as .xlsx or CSV."
                ) from None
            rows = sheet.iter_rows(
                min_row=1,
                max_row=self.lines[-1],
                min_col=self._left + at + 1,
                max_col=self._left + at + 1,
            )
            return {line: cell.number_format or "" for line, (cell,) in enumerate(rows, 1)}

    def _choose(self, book: Any, options: ReadOptions) -> Any:
        names, wanted = book.sheet_names, options.sheet
        if wanted is None and len(names) > 1 and options.remembered.get("sheet") in names:
            wanted = options.remembered["sheet"]
            self.notes.append(
                f"Read the sheet {wanted!r}, as in training. --sheet chooses another."
            )
        if wanted is not None:
            found = [name for name in names if fold(name) == fold(str(wanted))]
            found += [name for at, name in enumerate(names, 1) if str(at) == str(wanted)]
            if not found:
                raise InputError(f"There is no sheet {wanted!r}. There are {listed(names, 12)}.")
            return book.get_sheet_by_name(found[0], load_merged_cells=True)
        shown = [s.name for s in book.sheets_metadata if str(s.visible).endswith(".Visible")]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in shown or names]
        tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1] or sheets
        if len(sheets) > 1:
            others = [sheet.name for sheet in sheets if sheet is not tables[0]]
            self.notes.append(
                f"Read the sheet {tables[0].name!r}. --sheet chooses another: {listed(others)}."
            )
        return tables[0]


def _cell_text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell)
