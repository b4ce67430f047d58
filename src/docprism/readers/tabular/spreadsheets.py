"""Parser for Excel and OpenDocument workbooks."""

import io
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING

from docprism.config.settings import Source
from docprism.errors import DocprismError, format_list
from docprism.readers import size_limits
from docprism.readers.corpus import SkippedInput
from docprism.readers.tabular.bibliography import add_wos_column_names
from docprism.readers.tabular.row_tables import build_table_from_rows
from docprism.readers.tabular.table import Table, format_cell, normalize_name

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

WORKBOOK_MAGIC = b"PK\3\4", b"\xd0\xcf\x11\xe0"  # a zip, or the container of .xls
MIN_DATA_SHEET_ROWS = 20
MIN_SHEET_SIZE_RATIO = 10  # in characters, of the data sheet to the next largest
MergedRange = tuple[tuple[int, int], tuple[int, int]]  # (row, column) of the first and last cell


def parse_workbook(content: bytes, source: Source) -> Table:
    """Return the sheet `source.sheet` of the workbook `content`, or else its main sheet."""
    if content.startswith(b"PK"):
        size_limits.check_zip_expansion("the file", content)
    sheet, merged_ranges, skipped_sheets = _select_sheet(content, source)
    top_row, left_column = sheet.start or (0, 0)
    rows = [[format_cell(value) for value in row] for row in sheet.to_python()]
    is_filled = [any(row) for row in rows]
    for (first_row, column), (last_row, _) in merged_ranges:
        # A vertical merge applies to each of its rows. A horizontal merge stays one cell.
        if first_row >= top_row and 0 <= column - left_column < sheet.width:
            for row in rows[first_row - top_row + 1 : last_row - top_row + 1]:
                row[column - left_column] = rows[first_row - top_row][column - left_column]
    numbered_rows = enumerate(rows, start=top_row + 1)
    table = build_table_from_rows(compress(numbered_rows, is_filled), source)
    add_wos_column_names(table)
    reason = "a sheet much smaller than the one that was read; 'sheet' chooses"
    table.skipped += [SkippedInput(name, reason) for name in skipped_sheets]
    return table


def _select_sheet(
    content: bytes, source: Source
) -> tuple["CalamineSheet", list[MergedRange], list[str]]:
    """Return the sheet of `content` that `source` selects, its merged ranges and skipped sheets."""
    import python_calamine as calamine  # noqa: PLC0415 (most runs never need it)

    workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    load_sheet = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    nonempty_sheets = [sheet for sheet in workbook.sheets_metadata if load_sheet(sheet.name).height]
    visible_names = [
        sheet.name
        for sheet in nonempty_sheets
        if sheet.visible == calamine.SheetVisibleEnum.Visible
    ]
    names = selected_names = visible_names or [sheet.name for sheet in nonempty_sheets]
    if source.sheet is not None:
        requested_name = normalize_name(source.sheet)
        selected_names = [
            sheet.name for sheet in nonempty_sheets if normalize_name(sheet.name) == requested_name
        ]
    elif len(names) > 1:
        selected_names = _find_dominant_sheet([load_sheet(name) for name in names])
    if len(selected_names) != 1:
        raise DocprismError(
            f"the workbook's sheets with content are: {format_list(names) or 'none'}. "
            "Set 'sheet' to one of them."
        )
    skipped_sheets = [name for name in names if name not in selected_names and source.sheet is None]
    try:
        sheet = workbook.get_sheet_by_name(selected_names[0], load_merged_cells=True)
    except calamine.MergedCellsNotSupported:
        return load_sheet(selected_names[0]), [], skipped_sheets
    return sheet, sheet.merged_cell_ranges, skipped_sheets


def _find_dominant_sheet(sheets: list["CalamineSheet"]) -> list[str]:
    """Return the name of the one of `sheets` that is by far the largest, in a list, or []."""
    sizes = {
        sheet.name: sum(len(format_cell(row).strip()) for row in sheet.to_python())
        for sheet in sheets
    }
    largest_sheet, second_sheet, *_ = sorted(sheets, key=lambda sheet: -sizes[sheet.name])
    is_dominant = sizes[largest_sheet.name] >= MIN_SHEET_SIZE_RATIO * sizes[second_sheet.name]
    return (
        [largest_sheet.name] if is_dominant and largest_sheet.height >= MIN_DATA_SHEET_ROWS else []
    )
