"""Construction of a table from raw rows, which may include titles, blank rows and a header."""

import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise, zip_longest

import pyarrow as pa

from docprism.config.settings import Source
from docprism.errors import DocprismError, format_list
from docprism.readers.corpus import SkippedInput, format_excerpt, to_string_array
from docprism.readers.size_limits import check_expansion
from docprism.readers.tabular.cell_types import CellType, get_column_cells, infer_cell_type
from docprism.readers.tabular.header_detection import HeaderLayout, NumberedRow, detect_header
from docprism.readers.tabular.table import Table, TableColumn, iter_batches, make_column_loader

HEADER_SAMPLE_ROWS = 50
BLANK_CELL_BYTES = 8
# The label of a spreadsheet's summary row, or the row count that a database client prints.
SUMMARY_LABEL_PATTERN = re.compile(
    r"((grand |sub)?total[es]?|sum|average|mean|summe|gesamt(summe|ergebnis)?|totaal|razem|celkem"
    r"|итого|всего|合计|总计|合計|합계)"
    r"( (général|general|rows|records|responses|count))?( ?:[ \d.,]*)?"
    r"|\(\d+ rows( affected)?\)|\d+ rows selected\.?",
    re.IGNORECASE,
)


def build_table_from_rows(
    rows: Iterable[NumberedRow], source: Source, chunk_rows: Iterable[NumberedRow] | None = None
) -> Table:
    """Return `rows` as a table. With `chunk_rows`, `rows` supply only the header for those."""
    rows = (row for row in rows if not _is_blank(row[1]))
    sample = list(islice(rows, HEADER_SAMPLE_ROWS))
    if not sample:
        raise DocprismError("the table is empty.")
    header = detect_header(sample, source)
    start = header.title_row_count + header.header_row_count
    if start == len(sample):
        raise DocprismError("the table has only a header. If it is data, set 'header' to false.")
    header_rows = [cells for _, cells in sample[header.title_row_count : start]]
    width = max(map(len, header_rows or [cells for _, cells in sample[start:]]))
    columns: list[list[pa.Array]] = [[] for _ in range(width)]
    row_numbers = array("q")
    table = Table(
        [
            _make_column(index, get_column_cells(header_rows, index), chunks)
            for index, chunks in enumerate(columns)
        ],
        row_numbers,
        has_inferred_header=header.is_inferred,
    )
    if chunk_rows is None:
        _add_header_notes(table, sample, header)
        body: Iterable[NumberedRow] = chain(sample[start:], rows)
    else:
        body = (row for row in chunk_rows if not _is_blank(row[1]))
    batches = iter_batches(_iter_data_rows(body, header_rows, table))
    for batch, next_batch in pairwise(chain(batches, [[]])):
        while not next_batch and width > 1 and _ends_with_summary_row(batch):
            table.skipped.insert(0, SkippedInput(f"row {batch.pop()[0]}", "a row of totals"))
        row_numbers.extend(row_number for row_number, _ in batch)
        padding = [[None] * len(batch)] * width
        batch_columns = chain(zip_longest(*(cells for _, cells in batch)), padding)
        for chunks, cells in zip(columns, batch_columns, strict=False):
            chunks.append(to_string_array(cells))
    return table


def _is_blank(cells: list[str]) -> bool:
    # A lone quoted empty cell is how a one-column table writes an empty document.
    return cells != [""] and not any(map(str.strip, cells))


def _ends_with_summary_row(rows: list[NumberedRow]) -> bool:
    """Return whether the last of `rows` has only a label such as "Total", numbers and blanks."""
    cells = [cell.strip() for cell in rows[-1][1]]
    label = next(filter(SUMMARY_LABEL_PATTERN.fullmatch, cells), None)
    if label is None or len(rows) < 3:
        return False
    cells_above = get_column_cells((row for _, row in rows[:-1]), cells.index(label))
    # After an id, the label could be an answer of one word.
    could_be_answer = any(cells[: cells.index(label)]) and (
        all(cells) or CellType.PROSE in map(infer_cell_type, cells_above)
    )
    return not (could_be_answer or label in cells_above) and all(
        re.match(r"\W*(\d|\Z)", cell) and infer_cell_type(cell) is not CellType.PROSE
        for cell in cells
        if cell != label
    )


def _make_column(index: int, header_cells: list[str], chunks: list[pa.Array]) -> TableColumn:
    """Return column `index`, named by its first nonblank header cell. The others are aliases."""
    name, *aliases = [cell.strip() for cell in header_cells if cell.strip()] or [str(index + 1)]
    return TableColumn(name, make_column_loader(chunks), tuple(aliases))


def _add_header_notes(table: Table, sample: list[NumberedRow], header: HeaderLayout) -> None:
    """Add notes to `table` on the rows of `sample` that `header` marks as titles or header."""
    if title_rows := sample[: header.title_row_count]:
        note = f"{_format_row_phrase(title_rows)} taken as a title"
        title = " ".join(" ".join(cells) for _, cells in title_rows)
        table.add_note(note, f"{note}: {format_excerpt(title)}")
    header_rows = sample[header.title_row_count :][: header.header_row_count]
    if not header_rows:
        table.notes.append("no header row was found, so columns go by number")
    elif len(header_rows) > 1:
        table.notes.append(f"{_format_row_phrase(header_rows)} taken as the header")
    elif header.is_inferred:
        note = f"{_format_row_phrase(header_rows)} taken as the header"
        # Names above numeric columns are reliable, so the unredacted output omits the note.
        names = format_excerpt(", ".join(table.column_names))
        table.add_note(note, "" if header.has_numeric_columns else f"{note}: {names}")


def _format_row_phrase(rows: list[NumberedRow]) -> str:
    numbers = format_list([number for number, _ in rows])
    return f"rows {numbers} were" if len(rows) > 1 else f"row {numbers} was"


def _iter_data_rows(
    rows: Iterable[NumberedRow], header_rows: list[list[str]], table: Table
) -> Iterator[NumberedRow]:
    """Yield `rows` without copies of `header_rows`. Raise for a row wider than `table`."""
    width = len(table.columns)
    repeated_rows, short_rows = [], []
    cell_count = padding_bytes = 0
    for row_number, cells in rows:
        cell_count += len(cells)
        if len(cells) > width:
            if any(map(str.strip, cells[width:])):
                raise DocprismError(
                    f"row {row_number} has {len(cells)} cells where the table has {width} columns. "
                    "Name every column in the header, put quotes around text that holds the "
                    "separator, or set 'delimiter' and 'quote'."
                )
            cells = cells[:width]
        if width > 1 and cells in header_rows:
            repeated_rows.append(row_number)
        elif width == 1 or cells != [""]:
            if len(cells) < width:
                short_rows.append(row_number)
                padding_bytes += BLANK_CELL_BYTES * (width - len(cells))
                check_expansion("the file", cell_count, padding_bytes, "remove the empty columns")
            yield row_number, cells
    if repeated_rows:
        row_list = format_list(repeated_rows, max_items=5)
        table.notes.append(f"rows that repeat the header were skipped: {row_list}")
    if short_rows:
        row_list = format_list(short_rows, max_items=5)
        table.notes.append(f"rows with too few cells got blank ones: {row_list}")
