"""The scores and contents of a recipe's grid cells."""

from docprism.analysis.evaluation.cell_contents import build_cell_confusion, list_frequent_terms
from docprism.analysis.evaluation.scoring import score_cell, score_runs
from docprism.cluster.mixture.grid_cells import GridCell
from docprism.common.arrays import IntArray, Record, SparseMatrix
from docprism.common.document_metadata import DocumentMetadata


def score_grid(
    cells: list[GridCell], documents: DocumentMetadata, rows: IntArray, keys: Record
) -> tuple[list[Record], list[Record]]:
    """Return a record for each of `cells`, and one for each of their runs, starting with `keys`.

    `rows` are the clustered ones among `documents`.
    """
    classes, lengths = documents.class_indices[rows], documents.lengths[rows]
    cell_records = [keys | score_cell(cell, classes, lengths) for cell in cells]
    return cell_records, [keys | run for cell in cells for run in score_runs(cell, classes)]


def describe_best_runs(
    cells: list[GridCell],
    documents: DocumentMetadata,
    rows: IntArray,
    counts: SparseMatrix,
    vocabulary: tuple[list[str], list[str]],
) -> tuple[list[Record], list[Record]]:
    """Return the confusion and frequent-term records of the first replicate's feasible `cells`.

    `counts` has the clustered `rows` of `documents`, over `vocabulary` (terms, surface forms).
    """
    classes, confusion, frequent_terms = documents.class_indices[rows], [], []
    for cell in cells:
        if cell.runs and cell.repeat == 0:
            confusion += build_cell_confusion(cell, classes, documents.class_names)
            frequent_terms += list_frequent_terms(cell, counts, *vocabulary)
    return confusion, frequent_terms
