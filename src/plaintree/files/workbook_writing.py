"""Writing one table as a formatted Excel workbook."""

from collections.abc import Mapping, Sequence
from typing import IO, Any

from openpyxl import Workbook
from openpyxl.formatting.rule import DataBarRule
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter

from plaintree.limits import check_limit

_MOST_ROWS, _LONGEST_TEXT = 1_048_575, 32_767  # Excel's limits.
_WIDEST = 80  # Characters. Longer text wraps.


def write_workbook(
    file: IO[bytes],
    title: str,
    columns: Mapping[str, Sequence[Any]],
    formats: Mapping[str, str],
    with_bars: str,
    notes: Sequence[str],
) -> None:
    """`formats` has Excel's number formats, by column. Text must be free of control characters."""
    book = Workbook()
    sheet = book.active
    sheet.title, sheet.freeze_panes = title, "A2"
    for at, (name, values) in enumerate(columns.items(), 1):
        check_limit(len(values), _MOST_ROWS, "rows in a sheet", "Write a CSV.")
        heading, letter = _put(sheet, 1, at, name), get_column_letter(at)
        heading.font, heading.fill = Font(bold=True), PatternFill("solid", fgColor="E6EAEF")
        is_text = any(isinstance(value, str) for value in values)
        # The indent keeps a heading clear of its filter button.
        alignment = Alignment("left" if is_text else "right", "top", wrap_text=is_text, indent=2)
        heading.alignment = alignment
        whole = all(isinstance(value, int) for value in values)
        for row, value in enumerate(values, 2):
            cell = _put(sheet, row, at, value)
            cell.alignment = alignment
            if not isinstance(value, str):
                cell.number_format = formats.get(name, "#,##0" if whole else "General")
        longest = max((len(value) for value in values if isinstance(value, str)), default=8)
        sheet.column_dimensions[letter].width = min(max(longest, len(name)) + 6, _WIDEST)
        if name == with_bars:
            bars = DataBarRule("min", None, "max", None, color="F0B48A")
            sheet.conditional_formatting.add(f"{letter}2:{letter}{len(values) + 1}", bars)
    sheet.sheet_properties.pageSetUpPr.fitToPage, sheet.page_setup.fitToHeight = True, 0
    sheet.page_setup.orientation, sheet.print_title_rows = "landscape", "1:1"
    sheet.auto_filter.ref = sheet.dimensions
    about = book.create_sheet("Notes")
    for row, note in enumerate(notes, 1):
        _put(about, row, 1, note)
    book.save(file)


def _put(sheet: Any, row: int, column: int, value: Any) -> Any:
    if not isinstance(value, str):
        return sheet.cell(row, column, value)
    cell = sheet.cell(
        row, column, value if len(value) <= _LONGEST_TEXT else f"{value[: _LONGEST_TEXT - 1]}…"
    )
    # Else openpyxl takes "=1+1" for a formula, and Excel does once the cell is edited.
    cell.data_type, cell.quotePrefix = "s", True
    return cell
