"""The corpus chunks that one job read. Each is sorted by digest, so a sample reads a prefix."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from docprism.common.passages import PASSAGE_COLUMN_TYPES
from docprism.pipeline.corpus_indexing import add_origin_column
from docprism.readers.corpus_chunk import CHUNK_SCHEMA, CorpusChunk
from docprism.storage.collection_files import (
    compute_row_group_size,
    get_corpus_metadata,
    restore_corpus,
)
from docprism.storage.file_io import add_metadata, open_table_writer, read_table

INDEX_COLUMN_TYPES = {"digest": pa.uint64(), "origin": pa.int32(), "tokens": pa.int16()}
STORED_SCHEMA = pa.schema([*CHUNK_SCHEMA, *INDEX_COLUMN_TYPES.items()])


def write_corpus_chunks(path: Path, chunks: Iterable[CorpusChunk], is_split: bool = False) -> None:
    """Write `chunks`, which come from `index_chunks`, to `path` one at a time.

    They have the passage columns if `is_split`.
    """
    schema = pa.schema([*STORED_SCHEMA, *(PASSAGE_COLUMN_TYPES.items() if is_split else ())])
    chunk_metadata = []
    with open_table_writer(path, schema) as writer:
        for chunk in chunks:
            table = chunk.corpus.documents.select(schema.names)
            writer.write_table(table, compute_row_group_size(table))
            chunk_metadata.append([len(table), get_corpus_metadata(chunk.corpus), *chunk[1:]])
        add_metadata(writer, pieces=chunk_metadata)


def read_stored_chunks(paths: Sequence[Path]) -> Iterator[CorpusChunk]:
    """Yield the chunks in `paths` in input order, with the column `place` instead of `text`."""
    names = *STORED_SCHEMA.names, *PASSAGE_COLUMN_TYPES
    columns, start = [name for name in names if name != "text"], 0
    for path in paths:
        table, metadata = read_table(path, columns)
        order = np.argsort(table["origin"].to_numpy()).astype(np.int32)
        table = table.drop_columns("origin").take(order).append_column("place", [start + order])
        table = add_origin_column(table, start)
        start += len(table)
        for row_count, corpus_metadata, *fields in metadata["pieces"]:
            chunk = CorpusChunk(restore_corpus(table[:row_count], corpus_metadata), *fields)
            yield chunk._replace(text_column_names=tuple(chunk.text_column_names))
            table = table[row_count:]
