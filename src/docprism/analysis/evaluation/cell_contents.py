"""The confusion matrix and frequent terms of a grid cell's best run, as in Elsas (2005)."""

import numpy as np

from docprism.cluster.metrics import build_contingency_table
from docprism.cluster.mixture.grid_cells import GridCell
from docprism.common.arrays import (
    IntArray,
    Record,
    SparseMatrix,
    find_largest_indices,
    sum_by_group,
)

FREQUENT_TERM_COUNT = 10


def build_cell_confusion(cell: GridCell, classes: IntArray, class_names: list[str]) -> list[Record]:
    """Return the document count of each of `classes` in each cluster of `cell`'s best run."""
    key_columns = {"method": cell.method, "dims": cell.dims, "k": cell.k}
    table = build_contingency_table(classes, cell.best_run.labels).tolist()
    return [
        key_columns | {"label": label, "cluster": cluster, "documents": document_count}
        for label, row in zip(class_names, table, strict=False)
        for cluster, document_count in enumerate(row, start=1)
    ]


def list_frequent_terms(
    cell: GridCell, counts: SparseMatrix, terms: list[str], surface_forms: list[str]
) -> list[Record]:
    """Return the most frequent `terms` in `counts` for each cluster of `cell`'s best run."""
    cluster_totals = sum_by_group(counts, cell.best_run.labels, cell.best_run.effective_k)
    records = []
    for cluster, totals in enumerate(cluster_totals, start=1):
        nonzero = np.flatnonzero(totals > 0)
        top_columns = nonzero[find_largest_indices(totals[nonzero], FREQUENT_TERM_COUNT)]
        records += [
            {"method": cell.method, "dims": cell.dims, "k": cell.k, "cluster": cluster}
            | {"rank": rank, "term": terms[column], "word": surface_forms[column]}
            | {"count": f"{totals[column]:.10g}"}
            for rank, column in enumerate(top_columns, start=1)
        ]
    return records
