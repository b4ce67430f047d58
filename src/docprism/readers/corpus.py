"""The `Corpus` class, which every reader returns, and its constructors."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from docprism.common.arrays import CountMatrices, Record, SparseMatrix


class SkippedInput(NamedTuple):
    """A file, sheet or record that was not read, and the reason."""

    name: str
    reason: str


@dataclass
class Corpus:
    """The documents of a collection, and metadata on how they were read.

    `documents` has the columns `id` and `label`, and either `text` or the rows of a matrix: the
    list columns `entries` (indices into `terms`) and `values`. `column_keys` holds the config
    values that select the same columns of another table.

    `notes`, `text_columns` and `column_keys` are redacted: they contain no cell, inferred header or
    absolute path. `unredacted_notes` maps a note or title to its form with input text.
    """

    documents: pa.Table
    terms: list[str] | None = None
    passthrough_columns: dict[str, pa.ChunkedArray] = field(default_factory=dict)
    skipped: list[SkippedInput] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    column_keys: Record = field(default_factory=dict)
    unredacted_notes: dict[str, str] = field(default_factory=dict)
    text_columns: list[str] = field(default_factory=list)
    input_count: int | None = None  # the documents that were read, before any was filtered out

    @property
    def ids(self) -> list[str]:
        ids: list[str] = self.documents["id"].to_pylist()
        return ids

    def set_column(self, name: str, values: Sequence[str | None]) -> None:
        """Add or replace the string column `name`, which becomes the last column."""
        names = [column for column in self.documents.column_names if column != name]
        self.documents = self.documents.select(names).append_column(name, to_string_array(values))

    def filter_rows(self, mask: pa.Array) -> None:
        """Keep only the rows where `mask` is true, in the passthrough columns too."""
        self.documents = self.documents.filter(mask)
        self.passthrough_columns = {
            name: column.filter(mask) for name, column in self.passthrough_columns.items()
        }

    def to_counts(self) -> CountMatrices:
        """Return the matrix as term counts, with no boilerplate because it has no passages."""
        matrix = self.to_matrix()
        return CountMatrices(matrix, csr_array(matrix.shape))

    def to_matrix(self) -> SparseMatrix:
        """Return the rows of a matrix corpus, with shape (documents, terms)."""
        entries, values = (self.documents[name].combine_chunks() for name in ("entries", "values"))
        offsets = entries.offsets.to_numpy()
        return csr_array(
            (values.flatten().to_numpy(), entries.flatten().to_numpy(), offsets - offsets[0]),
            shape=(len(entries), len(self.terms or ())),
            copy=True,
        )


def apply_unredacted_notes(notes: Iterable[str], unredacted_notes: Mapping[str, str]) -> list[str]:
    """Return `notes` in their form from `unredacted_notes`. An empty form omits the note."""
    return list(filter(None, (unredacted_notes.get(note, note) for note in notes)))


def format_excerpt(text: str, max_length: int = 60) -> str:
    """Return `text` on one line, truncated to `max_length`, at a word boundary if one is near."""
    line = " ".join(text[: 20 * max_length].split())
    if len(line) <= max_length:
        return line
    prefix = line[: max_length + 1].rpartition(" ")[0]
    return f"{prefix if 2 * len(prefix) > max_length else line[:max_length]}…"


def to_string_array(values: Sequence[str | None]) -> pa.Array:
    """Return `values` as an Arrow array of large strings."""
    return pa.array(values, pa.large_string())


def make_sequential_ids(document_count: int) -> list[str]:
    """Return the ids "1" to `document_count`."""
    return [str(number) for number in range(1, document_count + 1)]


def build_text_corpus(
    ids: Sequence[str], labels: Sequence[str | None], texts: pa.Array | pa.ChunkedArray
) -> Corpus:
    """Return a corpus with the columns `ids`, `labels` and `texts`."""
    return Corpus(
        pa.table({"id": to_string_array(ids), "label": to_string_array(labels), "text": texts})
    )


def build_matrix_corpus(
    ids: Sequence[str], labels: Sequence[str | None], matrix: SparseMatrix, terms: list[str]
) -> Corpus:
    """Return a corpus of `matrix`, which has a row for each of `ids` and a column per term."""
    matrix = csr_array(matrix, dtype=np.float64)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    offsets = matrix.indptr.astype(np.int64)
    columns = {
        "id": to_string_array(ids),
        "label": to_string_array(labels),
        "entries": pa.LargeListArray.from_arrays(offsets, matrix.indices.astype(np.int32)),
        "values": pa.LargeListArray.from_arrays(offsets, matrix.data),
    }
    return Corpus(pa.table(columns), terms)
