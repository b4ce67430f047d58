"""Writing of tables as Excel worksheets, in constant memory and within Excel's limits."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import xlsxwriter

from docprism.storage.file_io import write_atomically

EXCEL_MAX_ROWS, EXCEL_MAX_COLUMNS, EXCEL_MAX_CHARACTERS = 1_048_576, 16_384, 32_767
CREATION_DATE = datetime(2000, 1, 1)  # fixed, so that the file is reproducible
CELL_STYLES: dict[str, dict[str, Any]] = {
    "heading": {"bold": True, "bg_color": "#e9edf1", "bottom": 1},
    # The format prevents an edited cell from being parsed as a formula.
    "text": {"num_format": "@"},
    "wrapped": {"text_wrap": True},
    "plain": {},
    "count": {"num_format": "#,##0"},
    "percent": {"num_format": "0.0%"},
    "change": {"num_format": "+0.0%;-0.0%;0.0%"},
    "decimal": {"num_format": "#,##0.00"},
    "precise": {"num_format": "#,##0.00##"},
    "p_value": {"num_format": '[<0.001]"<0.001";0.000'},
}


class SheetColumn(NamedTuple):
    """The heading and the formatting of a worksheet column."""

    heading: str
    style: str = "text"  # a key of CELL_STYLES
    width: int = 0  # in characters; it is widened to fit the heading


class WorkbookWriter:
    """Adds worksheets to an XlsxWriter `workbook`, and records any truncation in `notes`."""

    def __init__(self, workbook: Any) -> None:
        self.notes: list[str] = []
        self._workbook = workbook
        self._styles = {
            name: workbook.add_format(style | {"valign": "top"})
            for name, style in CELL_STYLES.items()
        }

    def add_sheet(
        self, title: str, columns: Sequence[SheetColumn], rows: Iterable[Sequence[Any]]
    ) -> int:
        """Write `rows` under `columns` to a new sheet `title`, and return the written row count.

        A string is always written as text, never as a formula, a number or a link.
        """
        if len(columns) > EXCEL_MAX_COLUMNS:
            self.notes.append(f"{title}: Excel holds only the first {EXCEL_MAX_COLUMNS:,} columns.")
            columns = columns[:EXCEL_MAX_COLUMNS]
        sheet = self._workbook.add_worksheet(title)
        styles = [self._styles[column.style] for column in columns]
        for index, column in enumerate(columns):
            sheet.set_column(index, index, max(column.width, min(len(column.heading), 30) + 4))
            sheet.write_string(0, index, column.heading, self._styles["heading"])
        row_count = truncated_count = 0
        for row in rows:
            if row_count + 1 == EXCEL_MAX_ROWS:
                self.notes.append(f"{title}: Excel holds only the first {row_count:,} rows.")
                break
            row_count += 1
            for index, (value, style) in enumerate(zip(row, styles, strict=False)):
                if value is None or value == "":
                    continue
                if isinstance(value, str):
                    text = _truncate_cell_text(value)
                    truncated_count += len(text) < len(value)
                    sheet.write_string(row_count, index, text, style)
                elif isinstance(value, bool):
                    sheet.write_boolean(row_count, index, value, style)
                else:
                    sheet.write_number(row_count, index, value, style)
        if truncated_count:
            self.notes.append(
                f"{title}: a cell in Excel holds {EXCEL_MAX_CHARACTERS:,} characters. "
                f"Longer texts were cut there: {truncated_count:,}."
            )
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, row_count, len(columns) - 1)
        sheet.ignore_errors({"number_stored_as_text": f"A1:XFD{EXCEL_MAX_ROWS}"})
        return row_count


def _truncate_cell_text(text: str) -> str:
    """Return `text` within Excel's cell limit, which is measured in UTF-16 code units."""
    if len(text) <= EXCEL_MAX_CHARACTERS // 2:
        return text
    return text.encode("utf-16-le")[: 2 * EXCEL_MAX_CHARACTERS].decode("utf-16-le", "ignore")


@contextmanager
def create_workbook(path: Path) -> Iterator[WorkbookWriter]:
    """Yield a writer whose workbook atomically replaces `path` when the context exits."""
    with (
        write_atomically(path) as file,
        TemporaryDirectory() as directory,
        xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": directory}) as workbook,
    ):
        workbook.set_properties({"created": CREATION_DATE})
        yield WorkbookWriter(workbook)
