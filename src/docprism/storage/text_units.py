"""Reads the text units of a stored corpus: its passages if it was split, and else its documents.

The rows here count text units. Those of the file `source` count documents.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from docprism.common.arrays import DigestArray, IntArray, concatenate_ranges
from docprism.common.passages import (
    COUNT_COLUMN,
    LAYOUT_COLUMNS,
    LIST_PREFIX,
    Passages,
    get_unit_column,
)
from docprism.storage.collection_files import read_document_texts
from docprism.storage.file_io import count_rows, read_metadata, read_rows

BATCH_CHARACTERS = 50_000_000  # of the documents that passages are extracted from at a time


def count_text_units(source: Path) -> int:
    """Return the number of text units in `source`."""
    count: int = read_metadata(source).get("passages", count_rows(source))
    return count


def read_unit_offsets(source: Path) -> IntArray | None:
    """Return `Passages.offsets` for `source`, or None if it has no passages."""
    if "passages" not in read_metadata(source):
        return None
    counts = read_rows(source, [COUNT_COLUMN], None)[COUNT_COLUMN].to_numpy()
    return np.append(0, np.cumsum(counts, dtype=np.int64))


def list_unit_rows(source: Path, document_rows: range) -> IntArray:
    """Return the rows of the text units of the consecutive `document_rows` of `source`."""
    start, stop = document_rows.start, document_rows.stop
    offsets = read_unit_offsets(source)
    return np.arange(start, stop) if offsets is None else np.arange(offsets[start], offsets[stop])


def read_passages(source: Path, document_rows: IntArray | None = None) -> Passages | None:
    """Return the passages of `document_rows` of `source`, by default of all; None if unsplit."""
    if "passages" not in read_metadata(source):
        return None
    return Passages.from_table(read_rows(source, LAYOUT_COLUMNS, document_rows))


def _locate_passages(offsets: IntArray, rows: IntArray) -> tuple[IntArray, IntArray]:
    """Return the ascending documents of `rows`, and each row's index among their passages."""
    parents = np.unique(np.searchsorted(offsets, rows, side="right") - 1)
    all_rows = concatenate_ranges(offsets[parents], np.diff(offsets)[parents])
    return parents, np.searchsorted(all_rows, rows)


def read_unit_column(source: Path, name: str, rows: IntArray | None = None) -> NDArray[Any]:
    """Return the column `name`, such as "tokens", for `rows` of `source`, by default for all."""
    if (offsets := read_unit_offsets(source)) is None:
        return get_unit_column(read_rows(source, [name], rows), name)
    parents, indices = (None, slice(None)) if rows is None else _locate_passages(offsets, rows)
    return get_unit_column(read_rows(source, [LIST_PREFIX + name], parents), name)[indices]


def read_digests(source: Path, rows: IntArray | None = None) -> DigestArray:
    """Return the content digests of `rows` of `source`, by default of all."""
    return read_unit_column(source, "digest", rows)


def read_texts(
    source: Path, rows: IntArray, truncate: Callable[[pa.Array], pa.Array] = lambda texts: texts
) -> pa.Array | None:
    """Return the texts of `rows` in that order, after `truncate`; None if `source` is a matrix."""
    if (offsets := read_unit_offsets(source)) is None:
        return read_document_texts(source, rows, truncate)
    order = np.argsort(rows, kind="stable")
    parents, indices = _locate_passages(offsets, rows[order])
    passages = read_passages(source, parents)
    assert passages is not None
    local_offsets, parts = passages.offsets, []
    batch_numbers = np.cumsum(passages.ends[local_offsets[1:] - 1]) // BATCH_CHARACTERS
    for batch in np.split(np.arange(len(parents)), 1 + np.flatnonzero(np.diff(batch_numbers))):
        start, stop = local_offsets[[batch[0], batch[-1] + 1]] if len(batch) else (0, 0)
        batch_indices = indices[(start <= indices) & (indices < stop)] - start
        texts = read_document_texts(source, parents[batch])
        parts.append(truncate(passages.select_documents(batch).extract_texts(texts, batch_indices)))
    return pa.concat_arrays(parts).take(np.argsort(order))
