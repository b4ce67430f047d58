"""Write the confusion matrix and frequent terms of each cell (Elsas's Tables 1 and 2)."""

from pathlib import Path

from docprism.cluster.mixture.grid_cells import GridCell, merge_cells
from docprism.common.arrays import IntArray
from docprism.pipeline.grid_scoring import describe_best_runs
from docprism.pipeline.term_counting import drop_unused_terms
from docprism.report.tables.formats import render_markdown
from docprism.report.tables.paper_tables import build_best_cell_tables
from docprism.storage.collection_files import read_column, read_documents
from docprism.storage.count_shards import read_sharded_counts
from docprism.storage.file_io import read_records, write_csv, write_text
from docprism.storage.result_tables import CONFUSION_COLUMNS, FREQUENT_TERM_COLUMNS
from docprism.storage.value_files import ValueFile, bind_value_files, read_all_items


@bind_value_files
def main(
    batches: list[ValueFile[list[GridCell]]],
    cells: Path,
    rows: ValueFile[IntArray],
    count_index: Path,
    terms: Path,
    documents: Path,
    **outputs: Path,
) -> None:
    grid, row_indices = merge_cells(read_all_items(batches)), rows.read()
    counts, term_indices = drop_unused_terms(read_sharded_counts(count_index, row_indices))
    vocabulary = read_column(terms, "term", term_indices), read_column(terms, "word", term_indices)
    confusion, frequent_terms = describe_best_runs(
        grid, read_documents(documents), row_indices, counts.total, vocabulary
    )
    write_csv(outputs["confusion"], CONFUSION_COLUMNS, confusion)
    write_csv(outputs["frequent_terms"], FREQUENT_TERM_COLUMNS, frequent_terms)
    tables = build_best_cell_tables(read_records(cells), confusion, frequent_terms)
    write_text(outputs["paper_tables"], render_markdown(tables))
