"""Write a collection's workbook."""

from pathlib import Path

import numpy as np

from docprism.report.excel.passage_sheets import MAX_MENTION_CELLS, MentionTables
from docprism.report.excel.workbook import write_cluster_workbook
from docprism.storage.collection_files import read_document_texts
from docprism.storage.file_io import count_rows, read_json, read_rows

BATCH_ROWS = 5000  # batches are read only until the workbook is full


def main(
    include_text: bool,
    overview: Path,
    assignments: Path,
    memberships: Path,
    source: Path,
    workbook: Path,
) -> None:
    record, row_count, mentions = read_json(overview), count_rows(assignments), None
    starts = range(0, row_count, BATCH_ROWS)
    ranges = (np.arange(start, min(start + BATCH_ROWS, row_count)) for start in starts)
    batches = (
        (read_rows(assignments, None, rows), read_document_texts(source, rows)) for rows in ranges
    )
    if record["passages"]:
        documents, entries = (
            read_rows(path, ["id", "cluster"], np.arange(min(count_rows(path), MAX_MENTION_CELLS)))
            for path in (assignments, memberships)
        )
        mentions = MentionTables(documents["id"], entries)
    write_cluster_workbook(workbook, record, batches, row_count, include_text, mentions)
