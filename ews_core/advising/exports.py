"""The list as a spreadsheet, marked as personal data, with no cell that becomes a formula."""

import io
from typing import Literal

import polars as pl

from ews_core.errors import InputError
from ews_core.records.writing import as_csv, write_text

Format = Literal["csv", "xlsx"]

MARK = "Personal data: for advising only"
# A workbook is built in memory, never in a temporary file, at some 2 kB a row.
MOST_WORKBOOK_ROWS = 200_000


def export(table: pl.DataFrame, format: Format, *, simulated: bool) -> bytes:
    """A `Caseload.table` as a file."""
    if simulated:
        table = table.with_columns(Simulated=pl.lit("Yes"))
    if format == "xlsx":
        return _workbook(table, simulated)
    # On every row and not above the header, so that programs can still read the file.
    return as_csv(table.with_columns(Handling=pl.lit(MARK)), for_excel=True)


def _workbook(table: pl.DataFrame, simulated: bool) -> bytes:
    import xlsxwriter

    if len(table) > MOST_WORKBOOK_ROWS:
        raise InputError(
            f"The list has {len(table):,} students, and the limit for Excel is "
            f"{MOST_WORKBOOK_ROWS:,}. Narrow the list, or export it as CSV."
        )
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Students (personal data)")
        mark = f"{MARK}. " + (
            "These records are simulated."
            if simulated
            else "Do not forward it, and delete it when you have finished."
        )
        sheet.write_string(0, 0, mark, book.add_format({"bold": True, "font_color": "#B3261E"}))
        sheet.set_header(f"&C{MARK}")
        sheet.write_row(1, 0, table.columns, book.add_format({"bold": True, "bottom": 1}))
        # Formatted as text, an id keeps its zeros even when its cell is edited.
        as_text = book.add_format({"num_format": "@"})
        for across, column in enumerate(table):
            longest = column.cast(pl.String).str.len_chars().fill_null(0).to_numpy().max(initial=0)
            width = min(max(longest, len(column.name)) + 3, 50)
            sheet.set_column(across, across, width, as_text if column.dtype == pl.String else None)
            for down, cell in enumerate(column.to_list(), 2):
                if isinstance(cell, str):
                    write_text(sheet, down, across, cell)
                elif cell is not None:
                    sheet.write_number(down, across, cell)
        sheet.autofilter(1, 0, len(table) + 1, table.width - 1)
        sheet.freeze_panes(2, 1)
        sheet.repeat_rows(1)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
    return buffer.getvalue()
