"""Atomic, versioned Parquet, JSON, CSV and text files."""

import csv
import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from docprism.common.arrays import IntArray, Record, group_rows_by_block
from docprism.common.formula_escaping import escape_formula
from docprism.errors import CorruptFileError, DocprismError

FORMAT_VERSION = 2
MAX_FORMAT_VERSION = 5  # a model has the lowest version whose readers predict the same with it
METADATA_KEY = b"docprism"
DEFERRED_METADATA_KEY = b"docprism-late"  # for metadata that is known only after the last row
ROW_COLUMN = "document_index"
HIGH_CARDINALITY_COLUMNS = (
    *("text", "digest", "word", "term", "column", "content", "id", "place", "origin"),
    ROW_COLUMN,
)


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block raises nothing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.partial")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def open_table_writer(
    path: Path, schema: pa.Schema, compress: bool = True, **metadata: Any
) -> Iterator[pq.ParquetWriter]:
    """Yield an atomic Parquet writer for `path`, with `schema` and the JSON `metadata`."""
    header = {METADATA_KEY: json.dumps({"format_version": FORMAT_VERSION, **metadata})}
    # Dictionary encoding saves space only where values repeat.
    dictionary_columns = [
        field.name
        for field in schema
        if field.name not in HIGH_CARDINALITY_COLUMNS and not pa.types.is_floating(field.type)
    ]
    encodings = {name: "DELTA_BINARY_PACKED" for name in schema.names if name == ROW_COLUMN}
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("wb") as file,
        pq.ParquetWriter(
            file,
            schema.with_metadata(header),
            compression="snappy" if compress else "none",
            use_dictionary=dictionary_columns,
            column_encoding=encodings or None,
            write_statistics=list(encodings),
            write_page_checksum=True,
        ) as writer,
    ):
        yield writer


def add_metadata(writer: pq.ParquetWriter, **metadata: Any) -> None:
    """Add JSON `metadata` that was not known when `writer` was opened."""
    writer.add_key_value_metadata({DEFERRED_METADATA_KEY: json.dumps(metadata)})


def write_table(
    path: Path, table: pa.Table, row_group_size: int | None = None, **metadata: Any
) -> None:
    """Write `table` and the JSON `metadata` to the Parquet file `path`."""
    with open_table_writer(path, table.schema, **metadata) as writer:
        writer.write_table(table, row_group_size)


def copy_file(source: Path, target: Path) -> None:
    """Copy `source` to `target` atomically."""
    with write_atomically(target) as temporary_path:
        shutil.copyfile(source, temporary_path)


@contextmanager
def translate_read_errors(path: Path) -> Iterator[None]:
    """Convert the errors of reading and decoding `path` to CorruptFileError."""
    try:
        yield
    except FileNotFoundError:
        message = f"{path} does not exist. Run the workflow to make it."
        raise CorruptFileError(message, path) from None
    except (OSError, ValueError, LookupError, TypeError):
        message = f"{path} is damaged or cut short. Delete it and run the workflow again."
        raise CorruptFileError(message, path) from None


def _validate_version(path: Path, metadata: Record) -> Record:
    if metadata["format_version"] > MAX_FORMAT_VERSION:
        raise DocprismError(
            f"{path} has format version {metadata['format_version']}, and this docprism reads up "
            f"to {MAX_FORMAT_VERSION}. Upgrade docprism, or delete the file and run again."
        )
    return metadata


@contextmanager
def open_parquet(path: Path) -> Iterator[tuple[pq.ParquetFile, Record]]:
    """Yield the Parquet file at `path` and its docprism metadata."""
    with translate_read_errors(path), pq.ParquetFile(path, page_checksum_verification=True) as file:
        header = file.metadata.metadata
        deferred = json.loads(header.get(DEFERRED_METADATA_KEY, "{}"))
        yield file, _validate_version(path, json.loads(header[METADATA_KEY]) | deferred)


def read_table(path: Path, columns: Sequence[str] | None = None) -> tuple[pa.Table, Record]:
    """Return the `columns` of the table in `path`, by default all, and its metadata."""
    with open_parquet(path) as (file, metadata):
        return file.read(columns, use_threads=False).replace_schema_metadata(None), metadata


def read_rows(
    path: Path,
    columns: Sequence[str] | None,
    rows: IntArray | None,
    transform: Callable[[pa.Table], pa.Table] = lambda table: table,
) -> pa.Table:
    """Return `columns` of `rows` in that order, where None means all.

    Row groups are read one at a time, and `transform` can shrink the rows of each.
    """
    if rows is None:
        return transform(read_table(path, columns)[0])
    with open_parquet(path) as (file, _):
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        rows_by_group, order = group_rows_by_block(rows, sizes)
        tables = [
            transform(file.read_row_group(group, columns, use_threads=False).take(group_rows))
            for group, group_rows in rows_by_group.items()
        ]
    return pa.concat_tables(tables).take(order).replace_schema_metadata(None)


def count_rows(path: Path) -> int:
    """Return the number of rows in the Parquet file `path`."""
    with open_parquet(path) as (file, _):
        return int(file.metadata.num_rows)


def is_docprism_parquet(path: Path) -> bool:
    """Return whether `path` is a complete Parquet file that docprism wrote."""
    try:
        return METADATA_KEY in (pq.read_metadata(path).metadata or {})
    except (OSError, ValueError):
        return False


def read_metadata(path: Path) -> Record:
    """Return the docprism metadata of the Parquet file `path`."""
    with open_parquet(path) as (_, metadata):
        return metadata


def read_records(path: Path) -> list[Record]:
    """Return a dict for each row of the Parquet file `path`."""
    records: list[Record] = read_table(path)[0].to_pylist()
    return records


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` as UTF-8."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Mapping[str, Any], indent: int | None = None) -> None:
    """Write `content` and the format version to `path` as a JSON object."""
    versioned = {"format_version": FORMAT_VERSION, **content}
    text = json.dumps(versioned, indent=indent, ensure_ascii=False, allow_nan=False)
    write_text(path, text + "\n")


def read_json(path: Path) -> Record:
    """Return the JSON object in `path`, after checking its format version."""
    with translate_read_errors(path):
        return _validate_version(path, json.loads(path.read_bytes()))


def write_csv(path: Path, columns: Sequence[str], records: Iterable[Mapping[str, Any]]) -> None:
    """Write `records` to `path` under the header `columns`."""
    write_csv_rows(path, columns, convert_records_to_rows(columns, records))


def convert_records_to_rows(
    columns: Sequence[str], records: Iterable[Mapping[str, Any]]
) -> Iterator[list[Any]]:
    """Yield the `columns` of each of `records`. A missing key is None; an extra key raises."""
    for record in records:
        if undeclared := record.keys() - set(columns):
            raise KeyError(f"the column '{min(undeclared)}' is not declared in result_tables.py")
        yield [record.get(name) for name in columns]


def write_csv_rows(path: Path, columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write `rows` to `path` under the header `columns`."""
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="") as file,
    ):
        print_csv(file, columns, rows)


@contextmanager
def open_parquet_and_csv(path: Path, schema: pa.Schema) -> Iterator[Callable[[pa.Table], None]]:
    """Yield a function that appends a table of `schema` to `path` and the CSV file beside it."""
    with (
        open_table_writer(path, schema) as writer,
        write_atomically(path.with_suffix(".csv")) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="") as file,
    ):

        def append_table(table: pa.Table) -> None:
            writer.write_table(table)
            _print_csv_rows(file, iter_csv_rows(table))

        _print_csv_rows(file, [schema.names])
        yield append_table


def print_csv(file: TextIO, columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write `columns` and `rows` to `file`, escaping what a spreadsheet would run as a formula."""
    _print_csv_rows(file, chain([columns], rows))


def _print_csv_rows(file: TextIO, rows: Iterable[Iterable[Any]]) -> None:
    csv.writer(file, lineterminator="\n").writerows(map(_escape_cell, row) for row in rows)


def iter_rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    """Yield each row of `table` as a tuple of Python values."""
    for batch in table.to_batches(50_000):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def iter_csv_rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    """Yield each row of `table`, with booleans as "true" and "false"."""
    columns = [
        column.cast(pa.string()) if column.type == pa.bool_() else column
        for column in table.columns
    ]
    return iter_rows(pa.table(columns, table.column_names))


def _escape_cell(value: Any) -> Any:
    if isinstance(value, str):
        value = value.replace("\r\n", "\n").replace("\r", "\n")  # a bare CR would go unquoted
        return escape_formula(value)
    return value
