"""Sparse count matrices as tables, with a row for each entry."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from docprism.common.arrays import CountMatrices, SparseMatrix, replace_values
from docprism.storage.file_io import ROW_COLUMN, open_table_writer, read_table


def write_counts(path: Path, batches: Iterable[CountMatrices], shape: tuple[int, int]) -> None:
    """Write a matrix of `shape` from consecutive `batches` of rows, holding one at a time."""
    batches, start = iter(batches), 0
    first = next(batches)
    schema = _build_entry_table(first.select_rows(slice(0)), 0).schema
    with open_table_writer(path, schema, shape=shape) as writer:
        for batch in chain([first], batches):
            writer.write_table(_build_entry_table(batch, start))
            start += batch.total.shape[0]


def _build_entry_table(counts: CountMatrices, first_row: int) -> pa.Table:
    total, repeated = counts
    rows = np.arange(first_row, first_row + total.shape[0], dtype=np.int32)
    repeated_counts = np.zeros(total.nnz, total.dtype)
    if repeated.nnz:
        # Masking the 1-based entry positions aligns `repeated` with the entries of `total`.
        positions = replace_values(total, np.arange(1, total.nnz + 1)).multiply(repeated > 0)
        repeated_counts[positions.data - 1] = repeated.data
    columns = {
        ROW_COLUMN: np.repeat(rows, np.diff(total.indptr)),
        "term_index": total.indices.astype(np.int32, copy=False),
        "count": total.data,
        "repeated": repeated_counts,
    }
    return pa.table(columns)


def read_counts(path: Path) -> SparseMatrix:
    """Return the total counts in `path`, with shape (documents, terms)."""
    table, metadata = read_table(path, [ROW_COLUMN, "term_index", "count"])
    rows, columns, counts = (column.to_numpy() for column in table.columns)
    return csr_array((counts, (rows, columns)), shape=metadata["shape"])
