"""The workbook's sheets for several themes in one document: mentions and quotations."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from docprism.common.arrays import Record
from docprism.report.excel.sheet_writer import SheetColumn, WorkbookWriter

MAX_MENTION_CELLS = 1_000_000
QUOTATION_COLUMNS = {
    "cluster": SheetColumn("cluster", "plain"),
    "name": SheetColumn("name", "text", 32),
    "kind": SheetColumn("kind", "text", 10),
    "column": SheetColumn("column", "text", 20),
    "value": SheetColumn("value", "plain"),
    "id": SheetColumn("id", "text", 14),
    "text": SheetColumn("quotation", "wrapped", 90),
}
MENTION_NOTE = (
    "Mentions: 1 if the document mentions the cluster, and 0 if not. A document may mention "
    "several, so the shares in the other sheets sum to more than 100%. Documents has its main one."
)
QUOTATION_NOTE = (
    "Quotations: each cluster's typical texts. 'high' and 'low' are from documents in the top and "
    "the bottom third of a number, such as a rating."
)


class MentionTables(NamedTuple):
    """The leading rows of two result tables, at least MAX_MENTION_CELLS of each if it has them."""

    ids: pa.ChunkedArray  # of the assignments
    memberships: pa.Table


def add_mention_sheet(
    writer: WorkbookWriter, names: Mapping[int, str], tables: MentionTables, document_count: int
) -> None:
    """Add the 0/1 sheet of `tables`, which start `document_count` documents, by cluster `names`."""
    numbers, memberships = sorted(names), tables.memberships
    ids = tables.ids[: MAX_MENTION_CELLS // (len(names) + 1)]
    rows = pc.index_in(memberships["id"], ids).fill_null(-1).to_numpy()
    cells = np.zeros((len(ids) + 1, len(numbers)), int)  # the last row takes the other documents
    cells[rows, np.searchsorted(numbers, memberships["cluster"].to_numpy())] = 1
    columns = [SheetColumn("id", "text", 14), *(SheetColumn(names[n], "plain") for n in numbers)]
    pairs = zip(ids.to_pylist(), cells.tolist(), strict=False)
    writer.add_sheet("Mentions", columns, ([name, *row] for name, row in pairs))
    writer.notes.append(MENTION_NOTE)
    if len(ids) < document_count:
        writer.notes.append(
            f"Mentions: only the first {len(ids):,} of {document_count:,} documents are here, "
            f"since the sheet stops at {MAX_MENTION_CELLS:,} cells. memberships.csv has them all."
        )


def add_quotation_sheet(writer: WorkbookWriter, quotations: Sequence[Record]) -> None:
    """Add the sheet of `quotations`, if there are any, without the columns that none has."""
    if fields := [name for name in QUOTATION_COLUMNS if any(name in row for row in quotations)]:
        rows = ([row.get(name) for name in fields] for row in quotations)
        writer.add_sheet("Quotations", [QUOTATION_COLUMNS[name] for name in fields], rows)
        writer.notes.append(QUOTATION_NOTE)
