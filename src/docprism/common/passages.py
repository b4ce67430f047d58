"""The passages of documents, which a table of documents holds in list columns.

A text unit is what gets a cluster: a passage if the table has these columns, and else a document.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csr_array

from docprism.common.arrays import DigestArray, IntArray, SparseMatrix, concatenate_ranges
from docprism.common.digests import BLANK_DIGEST

COUNT_COLUMN = "passage_count"
LIST_PREFIX = "passage_"
LIST_TYPES = {"start": pa.int32(), "end": pa.int32(), "digest": pa.uint64(), "tokens": pa.int16()}
PASSAGE_COLUMN_TYPES = {COUNT_COLUMN: pa.int32()} | {
    LIST_PREFIX + name: pa.large_list(item_type) for name, item_type in LIST_TYPES.items()
}
# The columns that `Passages.from_table` reads.
LAYOUT_COLUMNS = "digest", COUNT_COLUMN, "passage_start", "passage_end", "passage_digest"
REFERENCE_SEPARATOR = "@"  # between a document's id and the start of one of its passages


def has_passages(table: pa.Table) -> bool:
    """Return whether `table` has a passage column."""
    return not PASSAGE_COLUMN_TYPES.keys().isdisjoint(table.column_names)


def get_unit_column(table: pa.Table, name: str) -> NDArray[Any]:
    """Return `name`, one of LIST_TYPES, for each text unit of the documents in `table`."""
    column = pc.list_flatten(table[LIST_PREFIX + name]) if has_passages(table) else table[name]
    values: NDArray[Any] = column.to_numpy()
    return values


class Passages(NamedTuple):
    """The passages of some documents, in order. A blank document has none."""

    document_digests: DigestArray
    counts: IntArray  # for each document
    starts: IntArray  # character offsets into the document
    ends: IntArray
    digests: DigestArray  # BLANK_DIGEST for a passage that says nothing

    @classmethod
    def from_table(cls, table: pa.Table) -> "Passages | None":
        """Return the passages in the LAYOUT_COLUMNS of `table`; None if it is not split."""
        if not has_passages(table):
            return None
        columns = (get_unit_column(table, name) for name in ("start", "end", "digest"))
        return cls(table["digest"].to_numpy(), table[COUNT_COLUMN].to_numpy(), *columns)

    @property
    def offsets(self) -> IntArray:
        """The index of each document's first passage, and then the number of passages."""
        return np.append(0, np.cumsum(self.counts, dtype=np.int64))

    @property
    def parents(self) -> IntArray:
        """The index of each passage's document."""
        return np.repeat(np.arange(len(self.counts), dtype=np.int32), self.counts)

    def find_parents(self, rows: IntArray) -> IntArray:
        """Return the index of the document of each passage at `rows`."""
        return np.searchsorted(self.offsets, rows, side="right") - 1

    def list_rows(self, document_rows: IntArray) -> IntArray:
        """Return the indices of all passages of `document_rows`, in that order."""
        return concatenate_ranges(self.offsets[document_rows], self.counts[document_rows])

    def select_documents(self, document_rows: IntArray) -> "Passages":
        """Return the passages of `document_rows`."""
        rows = self.list_rows(document_rows)
        columns = self.starts[rows], self.ends[rows], self.digests[rows]
        return Passages(self.document_digests[document_rows], self.counts[document_rows], *columns)

    def build_indicator(self) -> SparseMatrix:
        """Return the (documents, passages) 0/1 matrix that sums the rows of each document."""
        size = len(self.starts)
        arrays = np.ones(size, np.int8), np.arange(size), self.offsets
        return csr_array(arrays, shape=(len(self.counts), size))

    def extract_texts(self, texts: pa.Array | pa.ChunkedArray, rows: IntArray) -> pa.Array:
        """Return the passages at `rows`, given the documents' `texts`; "" if one says nothing."""
        parents, indices = np.unique(self.find_parents(rows), return_inverse=True)
        documents, starts = texts.take(parents).to_pylist(), self.starts[rows]
        ends = np.where(self.digests[rows] == BLANK_DIGEST, starts, self.ends[rows])
        spans = zip(indices.tolist(), starts.tolist(), ends.tolist(), strict=True)
        passages = (documents[index][start:end] for index, start, end in spans)
        return pa.array(passages, pa.large_string(), size=len(rows))


def sum_by_document(passages: Passages | None, values: IntArray) -> IntArray:
    """Return `values`, which are by text unit, summed over each document's `passages`, if any."""
    return values if passages is None else passages.build_indicator() @ values


def concatenate_passages(parts: Sequence[Passages]) -> Passages:
    """Return the passages of the documents of all `parts`, in order."""
    return Passages._make(map(np.concatenate, zip(*parts, strict=True)))


def format_references(ids: Sequence[str], starts: IntArray) -> list[str]:
    """Return the names by which edits address the passages at `starts` of the documents `ids`."""
    return [f"{name}{REFERENCE_SEPARATOR}{start}" for name, start in zip(ids, starts, strict=True)]
