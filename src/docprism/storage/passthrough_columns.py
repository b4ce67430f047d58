"""The input columns that `carry` names: a file for each shard, with a row for each document."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from docprism.common.arrays import IntArray, group_rows_by_block
from docprism.errors import DocprismError
from docprism.readers.corpus_chunk import CorpusChunk, get_missing_column_errors
from docprism.storage.collection_files import ROW_GROUP_SIZE
from docprism.storage.file_io import (
    add_metadata,
    count_rows,
    open_table_writer,
    read_metadata,
    read_rows,
)


def write_passthrough_columns(path: Path, chunks: Iterable[CorpusChunk], key_count: int) -> None:
    """Write the columns of `chunks`, padded to `key_count`, since two keys may name one column."""
    schema = pa.schema({f"x{index}": pa.large_string() for index in range(key_count)})
    chunk_metadata = []
    with open_table_writer(path, schema) as writer:
        for chunk in chunks:
            if columns := chunk.corpus.passthrough_columns:
                padded = [*columns.values()] * key_count
                writer.write_table(pa.table(padded[:key_count], schema=schema), ROW_GROUP_SIZE)
                chunk_metadata.append([chunk.missing_columns, list(columns)])
        add_metadata(writer, pieces=chunk_metadata)


class StoredPassthroughColumns:
    """The columns in the shards `paths`, which may be empty, aligned with the rows of `source`."""

    def __init__(self, paths: Sequence[Path], source: Path) -> None:
        self._paths, self._source, self._sizes = paths, source, list(map(count_rows, paths))
        chunks = [chunk for path in paths for chunk in read_metadata(path)["pieces"]] or [[(), []]]
        for error in get_missing_column_errors([missing for missing, _ in chunks]):
            raise DocprismError(error)
        input_count = read_metadata(source)["corpus"]["input_count"] if paths else 0
        if sum(self._sizes) != input_count:
            raise DocprismError(
                f"the input has {input_count:,} documents, but {sum(self._sizes):,} rows when it "
                "is read for 'carry' or 'example_column'. Set 'format', 'text' or 'header' to say "
                "what its documents are."
            )
        # The chunk with the fewest missing columns has the input's own spelling of the names.
        self.names: list[str] = min(chunks, key=lambda chunk: len(chunk[0]))[1]

    def select_rows(self, rows: IntArray | None = None) -> Mapping[str, pa.ChunkedArray]:
        """Return the columns of the ascending `rows`, by default all. Each is read on access."""
        return _LazyColumns(self, rows)

    def read_column(self, name: str, rows: IntArray | None) -> pa.ChunkedArray:
        """Return the column `name` at the ascending `rows`, or at all rows for None."""
        origins = read_rows(self._source, ["origin"], rows)["origin"].to_numpy()
        chunks = []
        for index, shard_rows in group_rows_by_block(origins, self._sizes)[0].items():
            if len(shard_rows):
                table = read_rows(self._paths[index], [f"x{self.names.index(name)}"], shard_rows)
                chunks += table[0].chunks
        return pa.chunked_array(chunks, pa.large_string())


class _LazyColumns(Mapping[str, pa.ChunkedArray]):
    def __init__(self, stored: StoredPassthroughColumns, rows: IntArray | None) -> None:
        self._stored, self._rows = stored, rows

    def __getitem__(self, name: str) -> pa.ChunkedArray:
        if name not in self._stored.names:
            raise KeyError(name)
        return self._stored.read_column(name, self._rows)

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored.names)

    def __len__(self) -> int:
        return len(self._stored.names)
