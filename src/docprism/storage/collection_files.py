"""The stored corpus (source.parquet), and the tables of its terms and documents.

The source has a row for each document. It holds the texts too, unless they were read in shards.
Then the column `origin` is a document's index in input order, over all shards, and the column
`place` is the index of its stored text. Passages are list columns, which text_units.py reads.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from docprism.common.arrays import DigestArray, IntArray, Record, group_rows_by_block
from docprism.common.document_metadata import DocumentMetadata, encode_class_labels
from docprism.common.passages import COUNT_COLUMN, LAYOUT_COLUMNS, Passages, has_passages
from docprism.readers.corpus import Corpus, SkippedInput
from docprism.storage.file_io import (
    ROW_COLUMN,
    count_rows,
    open_parquet,
    open_table_writer,
    read_metadata,
    read_rows,
    read_table,
    write_table,
)

ROW_GROUP_SIZE = 100_000
ROW_GROUP_BYTES = 2_000_000  # of text
DOCUMENT_COLUMNS = "id", "label", "name", "duplicate_of"


class TextShard(NamedTuple):
    """A file that holds some of the source's texts."""

    path: str  # relative to the results directory
    row_count: int


def compute_row_group_size(documents: pa.Table) -> int:
    """Return a row group size at which one row of `documents` is cheap to read."""
    if "text" not in documents.column_names:
        return ROW_GROUP_SIZE
    row_count = len(documents) * ROW_GROUP_BYTES // (documents.nbytes + 1)
    return int(np.clip(row_count, 1, ROW_GROUP_SIZE))


def write_source(path: Path, corpus: Corpus, shards: Sequence[TextShard]) -> None:
    """Write `corpus` to `path`. `shards` hold its texts, unless it has a text column."""
    table, boundaries = corpus.documents, np.cumsum([shard.row_count for shard in shards])
    ends = np.searchsorted(table["origin"].to_numpy(), boundaries).tolist()
    metadata = {"corpus": get_corpus_metadata(corpus), "shards": shards, "ends": ends}
    if has_passages(table):
        metadata["passages"] = int(table[COUNT_COLUMN].to_numpy().sum())
    write_table(path, table, compute_row_group_size(table), **metadata)


def read_source(path: Path, columns: Sequence[str] | None = None) -> Corpus:
    """Return the corpus in `path`, with only `columns` if they are specified."""
    # Reading the file at once would take twice the table's memory, as its buffers grow.
    table = pa.concat_tables(_iter_row_groups(path, columns)).replace_schema_metadata(None)
    return restore_corpus(table, read_metadata(path)["corpus"])


def get_corpus_metadata(corpus: Corpus) -> Record:
    """Return the fields of `corpus` that are stored as JSON."""
    table_fields = "documents", "passthrough_columns"
    return {name: value for name, value in vars(corpus).items() if name not in table_fields}


def restore_corpus(documents: pa.Table, metadata: Record) -> Corpus:
    """Return the corpus of `documents`, with the `metadata` of `get_corpus_metadata`."""
    skipped = [SkippedInput(*fields) for fields in metadata["skipped"]]
    return replace(Corpus(documents, **metadata), skipped=skipped)


def describe_text_shards(source: Path, shard_paths: Sequence[Path]) -> list[TextShard]:
    """Return the references to `shard_paths` that the file `source` stores."""
    return [
        TextShard(path.relative_to(source.parents[2]).as_posix(), count_rows(path))
        for path in shard_paths
    ]


def read_text_shards(source: Path) -> list[TextShard]:
    """Return the shards that hold the texts of `source`; none if it holds them itself."""
    return [TextShard(*fields) for fields in read_metadata(source)["shards"]]


def read_shard_row_range(source: Path, shard_index: int | None) -> range:
    """Return the rows of `source` that came from shard `shard_index`, or all rows for None."""
    if shard_index is None:
        return range(count_rows(source))
    boundaries = [0, *read_metadata(source)["ends"]]
    return range(boundaries[shard_index], boundaries[shard_index + 1])


def read_document_digests(source: Path, rows: IntArray | None = None) -> DigestArray:
    """Return the content digests of `rows` of `source`, by default of all."""
    digests: DigestArray = read_rows(source, ["digest"], rows)["digest"].to_numpy()
    return digests


def read_document_texts(
    source: Path, rows: IntArray, truncate: Callable[[pa.Array], pa.Array] = lambda texts: texts
) -> pa.Array | None:
    """Return the texts of `rows` in that order, after `truncate`; None if `source` is a matrix."""
    if read_metadata(source)["corpus"]["terms"] is not None:
        return None

    def truncate_table(table: pa.Table) -> pa.Table:
        return pa.table({"text": truncate(table["text"].combine_chunks())})

    if not (shards := read_text_shards(source)):
        return read_rows(source, ["text"], rows, truncate_table)["text"].combine_chunks()
    text_rows = read_rows(source, ["place"], rows)["place"].to_numpy()
    rows_by_shard, order = group_rows_by_block(text_rows, [shard.row_count for shard in shards])
    tables = [
        read_rows(source.parents[2] / shards[index].path, ["text"], shard_rows, truncate_table)
        for index, shard_rows in rows_by_shard.items()
    ]
    return pa.concat_tables(tables)["text"].take(order).combine_chunks()


def write_terms(
    path: Path, batches: Iterable[pa.Table], count_type: pa.DataType, boilerplate_fraction: float
) -> int:
    """Write `batches` of the columns term, word, documents and count. Return the term count."""
    types = {"term": pa.string(), "word": pa.string(), "documents": pa.int64(), "count": count_type}
    schema, term_count = pa.schema({"term_index": pa.int32(), **types}), 0
    with open_table_writer(path, schema, boilerplate=boilerplate_fraction) as writer:
        for batch in batches:
            columns = [term_count + np.arange(len(batch)), *batch.select(list(types)).columns]
            writer.write_table(pa.table(columns, schema.names).cast(schema), ROW_GROUP_SIZE)
            term_count += len(batch)
        if not term_count:
            writer.write_table(schema.empty_table())
    return term_count


class StoredColumn(NamedTuple):
    """The string column `name` of the table in `path`, read on demand."""

    path: Path
    name: str

    def take(self, rows: IntArray) -> pa.Array:
        """Return the values at `rows`."""
        return read_rows(self.path, [self.name], rows)[self.name].combine_chunks()

    def to_pylist(self) -> list[str]:
        """Return all values."""
        return read_column(self.path, self.name)


def read_column(path: Path, name: str, rows: IntArray | None = None) -> list[str]:
    """Return `rows` of the string column `name` in `path`, by default all."""
    values: list[str] = read_rows(path, [name], rows)[name].to_pylist()
    return values


def write_documents(path: Path, source: Path, lengths: IntArray) -> None:
    """Write a row per text unit to `path`: columns of `source`, row indices and `lengths`."""

    def add_columns(table: pa.Table, start: int) -> pa.Table:
        passages, table = Passages.from_table(table), table.select(document_names)
        if passages:
            table = table.take(passages.parents).append_column("start", [passages.starts])
            table = table.append_column("end", [passages.ends])
        rows = np.arange(start, start + len(table), dtype=np.int32)
        return table.add_column(0, ROW_COLUMN, [rows]).append_column("length", [lengths[rows]])

    with open_parquet(source) as (file, _):
        document_names = [name for name in DOCUMENT_COLUMNS if name in file.schema_arrow.names]
        schema = add_columns(file.schema_arrow.empty_table(), 0).schema
    start = 0
    with open_table_writer(path, schema) as writer:
        for documents in _iter_row_groups(source, [*document_names, *LAYOUT_COLUMNS]):
            writer.write_table(table := add_columns(documents, start))
            start += len(table)


def _iter_row_groups(path: Path, columns: Sequence[str] | None) -> Iterable[pa.Table]:
    with open_parquet(path) as (file, _):
        for group in range(file.num_row_groups):
            yield file.read_row_group(group, columns, use_threads=False)


def read_documents(path: Path, lengths: IntArray | None = None) -> DocumentMetadata:
    """Return the ids, display names and classes in `path`, with `lengths`, or else its own."""
    with open_parquet(path) as (file, _):
        names = StoredColumn(path, "name" if "name" in file.schema_arrow.names else "id")
    classes = encode_class_labels(read_table(path, ["label"])[0]["label"])
    lengths = read_lengths(path) if lengths is None else lengths
    return DocumentMetadata(StoredColumn(path, "id"), names, *classes, lengths)


def read_lengths(path: Path) -> IntArray:
    """Return the term count of each text unit in the documents table `path`."""
    lengths: IntArray = read_table(path, ["length"])[0]["length"].to_numpy()
    return lengths
