"""Select and score the run with the highest likelihood in each of a recipe's cells."""

from pathlib import Path

from docprism.cluster.mixture.grid_cells import GridCell, merge_cells
from docprism.common.arrays import IntArray
from docprism.pipeline.grid_scoring import score_grid
from docprism.storage.collection_files import read_documents
from docprism.storage.result_tables import write_records, write_solutions
from docprism.storage.value_files import ValueFile, bind_value_files, read_all_items


@bind_value_files
def main(
    batches: list[ValueFile[list[GridCell]]],
    rows: ValueFile[IntArray],
    documents: Path,
    cells: Path,
    runs: Path,
    solutions: Path,
    **keys: str,
) -> None:
    metadata, row_indices = read_documents(documents), rows.read()
    grid = merge_cells(read_all_items(batches))
    cell_records, run_records = score_grid(grid, metadata, row_indices, keys)
    write_records(cells, cell_records)
    write_records(runs, run_records)
    write_solutions(solutions, grid, metadata.ids, row_indices)
