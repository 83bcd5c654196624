"""Reading a whole file, with all that the reader found."""

import io
from types import SimpleNamespace

import openpyxl
import pyarrow as pa

from plaintree.files.reading import Batches


def read_file(path, options=None, **roles):
    source = Batches(path, options, in_memory=True, **roles)
    tables, cells = zip(*source.with_cells(), strict=True)
    return SimpleNamespace(
        table=tables[0] if len(tables) == 1 else pa.concat_tables(tables),
        cells=cells[0].cells,
        from_csv=source.from_csv,
        target=source.target,
        notes=source.notes,
    )


def workbook(number_format=None, **sheets):
    """The bytes of an xlsx file. `number_format` is for each sheet's second column."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in sheet["B"] if number_format else ():
            cell.number_format = number_format
    book.save(stream := io.BytesIO())
    return stream.getvalue()
