"""Readers for Parquet files and Arrow tables, which load one column at a time."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import accumulate, pairwise
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers import size_limits
from docprism.readers.corpus import to_string_array
from docprism.readers.shard import Shard
from docprism.readers.tabular.table import SAMPLE_ROWS, Table, TableColumn, format_cell

ROW_OVERHEAD_BYTES = 64  # estimated memory per document, excluding its text
SMALL_BATCH_ROWS = 64
LARGE_ROW_GROUP_BYTES = 2**25
BUFFER_BYTES = 2**20
EXPANSION_HINT = "save it as CSV"


def parse_parquet(content: bytes, _: Source) -> Table:
    """Return the Parquet file `content` as a table."""
    reader = _ParquetReader(pa.BufferReader(content))
    return reader.to_table(range(reader.metadata.num_rows))


def read_parquet_chunks(path: Path, shard: Shard) -> Iterator[tuple[int, Table]]:
    """Yield (index of the first row, table) for the rows of `shard` in the file `path`."""
    with pa.OSFile(str(path)) as file:
        reader = _ParquetReader(file)
        if rows := shard.get_range(reader.metadata.num_rows):
            yield rows.start, reader.to_table(rows)


def convert_arrow_table(table: pa.Table) -> Table:
    """Return the Arrow `table` with the same conversions as a Parquet file."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    columns = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        load = partial(_convert_column, name, column.chunks)
        columns.append(TableColumn(name, load, could_be_text=_has_text(column.type)))
    return Table(columns, range(1, len(table) + 1))


def _convert_column(name: str, arrays: Iterable[pa.Array]) -> pa.ChunkedArray:
    """Return `arrays`, the chunks of the column `name`, as large strings."""
    try:
        return pa.chunked_array([_cast_to_strings(array) for array in arrays], pa.large_string())
    except (ValueError, NotImplementedError):
        raise DocprismError(
            f"the column '{name}' is not UTF-8 text. Correct it, or use another column."
        ) from None


class _ParquetReader:
    """A Parquet file whose columns are checked against the size limits while they are decoded."""

    def __init__(self, content: pa.NativeFile) -> None:
        self._content = content
        self._file_size = content.size()
        self._decoded_sizes: dict[str, int] = {}
        parquet_file = pq.ParquetFile(content)
        self.metadata, self.schema = parquet_file.metadata, parquet_file.schema_arrow
        self._paths = [column.path for column in parquet_file.schema]
        self._check_size(ROW_OVERHEAD_BYTES * self.metadata.num_rows)

    def _check_size(self, size: int) -> None:
        size_limits.check_expansion("the file", self._file_size, size, EXPANSION_HINT)

    def to_table(self, rows: range) -> Table:
        """Return the range `rows` as a table of lazily loaded columns."""
        columns = []
        for name, data_type in _iter_leaf_fields(self.schema):
            load = cache(partial(self._load_column, name, rows))
            load_sample = partial(self._load_sample, name, rows)
            columns.append(TableColumn(name, load, (), _has_text(data_type), load_sample))
        return Table(columns, range(1, len(rows) + 1))

    def _load_sample(self, name: str, rows: range) -> pa.ChunkedArray:
        """Return column `name` for the first of `rows`, without adding to this reader's sizes."""
        return _ParquetReader(self._content)._load_column(name, rows[:SAMPLE_ROWS])

    def _load_column(self, name: str, rows: range) -> pa.ChunkedArray:
        self._decoded_sizes[name] = 0
        return _convert_column(name, self._iter_checked_arrays(name, rows))

    def _iter_checked_arrays(self, name: str, rows: range) -> Iterator[pa.Array]:
        """Yield the arrays of column `name` for `rows`. Raise if they exceed the size limit."""
        for array in self._iter_arrays(name, rows):
            while pa.types.is_struct(array.type) and array.type.num_fields == 1:
                [array] = array.flatten()
            self._decoded_sizes[name] += _get_decoded_size(array)
            self._check_size(sum(self._decoded_sizes.values()))
            yield array

    def _iter_arrays(self, name: str, rows: range) -> Iterator[pa.Array]:
        """Yield the arrays of column `name` for `rows`, dictionary-encoded where possible."""
        prefix = f"{name}."
        leaves = [index for index, path in enumerate(self._paths) if f"{path}.".startswith(prefix)]
        groups = [self.metadata.row_group(index) for index in range(self.metadata.num_row_groups)]
        group_chunks = [[group.column(leaf) for leaf in leaves] for group in groups]
        sizes = [
            sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)
            for chunks in group_chunks
        ]
        self._check_size(sum(sizes))
        starts = [0, *accumulate(group.num_rows for group in groups)]
        for index, (start, stop) in enumerate(pairwise(starts)):
            if stop <= rows.start or start >= rows.stop:
                continue
            # Arrow cannot read delta encodings as a dictionary, and a large group's dictionary
            # would be large. Such groups are decoded and measured in small batches.
            encodings = (encoding for chunk in group_chunks[index] for encoding in chunk.encodings)
            is_delta = any(
                encoding.startswith("DELTA") and "BYTE" in encoding for encoding in encodings
            )
            is_plain = is_delta or sizes[index] > LARGE_ROW_GROUP_BYTES
            file = pq.ParquetFile(
                self._content,
                metadata=self.metadata,
                read_dictionary=None if is_plain else leaves,
                buffer_size=BUFFER_BYTES,
                pre_buffer=False,
            )
            batch_size = SMALL_BATCH_ROWS if is_plain else max(stop - start, 1)
            offset = start
            for batch in file.iter_batches(batch_size, [index], [name], use_threads=False):
                if offset + len(batch) > rows.start:
                    yield batch.column(0)[max(rows.start - offset, 0) : rows.stop - offset]
                if (offset := offset + len(batch)) >= rows.stop:
                    break


def _iter_leaf_fields(fields: pa.Schema | pa.StructType) -> Iterator[tuple[str, pa.DataType]]:
    """Yield (dotted name, type) for each field of `fields` that is not a struct."""
    for field in fields:
        if pa.types.is_struct(field.type):
            for name, data_type in _iter_leaf_fields(field.type):
                yield f"{field.name}.{name}", data_type
        else:
            yield field.name, field.type


def _has_text(data_type: pa.DataType) -> bool:
    if pa.types.is_dictionary(data_type):
        return _has_text(data_type.value_type)
    if pa.types.is_nested(data_type):
        return any(_has_text(data_type.field(index).type) for index in range(data_type.num_fields))
    return "string" in str(data_type) or str(data_type) in ("binary", "large_binary")


def _get_decoded_size(values: pa.Array) -> int:
    """Return the size in bytes of `values` after dictionary decoding."""
    if pa.types.is_dictionary(values.type) and _has_text(values.type):
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if pa.types.is_struct(values.type):
        return sum(map(_get_decoded_size, values.flatten()))
    if pa.types.is_nested(values.type):
        return _get_decoded_size(values.values)
    return int(values.nbytes)


def _cast_to_strings(values: pa.Array) -> pa.Array:
    """Return `values` as large strings. Timestamps lose a fraction of zero."""
    if pa.types.is_nested(values.type) or pa.types.is_floating(values.type):
        return to_string_array([format_cell(value) for value in values.to_pylist()])
    if pa.types.is_dictionary(values.type):
        return _cast_to_strings(values.dictionary).take(values.indices)
    cells = values.cast(pa.large_string())
    cells.validate(full=True)
    if pa.types.is_timestamp(values.type):
        return pc.replace_substring_regex(cells, r"\.0+($|[Z+-])", r"\1")
    return cells
