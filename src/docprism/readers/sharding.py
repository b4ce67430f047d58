"""Partitioning of a large input into shards, based only on file names and sizes."""

import hashlib
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from docprism.config.input_formats import (
    CONVERSION_HINTS,
    SPLIT_FORMATS,
    get_source_format,
    get_suffix,
    get_table_format,
    get_table_keys,
)
from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.filesystem.file_names import (
    METADATA_NAME_PATTERN,
    MIN_DIRECTORY_DOCUMENTS,
    NON_TEXT_NAME_PATTERN,
    is_system_name,
)
from docprism.readers.filesystem.traversal import make_entry_selector, walk_directory
from docprism.readers.shard import Shard

COMPRESSION_RATIO = 2  # estimated bytes of text per byte of a compressed file
COMPRESSED_FORMATS = "archive", "parquet", "xlsx", "npz"
CHUNKABLE_FORMATS = "csv", "jsonl", "json", "lines", "parquet"
FILE_OVERHEAD_BYTES = 500  # opening a file costs as much as tokenizing this much text
SHARDING_THRESHOLD = 2  # an input of at most this many shard sizes is not sharded


class FileInfo(NamedTuple):
    """A file's relative path, its size in bytes, and its modification and change times."""

    name: str
    size: int
    timestamps: tuple[int, ...]


def estimate_text_size(name: str, file_format: str | None, size: int) -> int:
    """Return the estimated bytes of text in the file `name`, which has `size` bytes on disk."""
    is_compressed = file_format in COMPRESSED_FORMATS or name.lower().endswith(".gz")
    return size * COMPRESSION_RATIO if is_compressed else size


def plan_shards(source: Source, size: int, megabytes: float) -> list[Shard]:
    """Return shards of about `megabytes` for an input of `size` bytes, or [] for a single job."""
    file_format = get_source_format(source)
    shard_bytes = round(megabytes * 1e6)
    if source.rows is not None or source.format in SPLIT_FORMATS:
        return []
    if file_format == "folder" and size * COMPRESSION_RATIO > SHARDING_THRESHOLD * shard_bytes:
        with suppress(DocprismError, OSError):  # the reading job reports the error
            return _plan_directory_shards(source, shard_bytes)
    return _split_file(Shard(shard_bytes), source.path, file_format, size)


def _split_file(shard: Shard, name: str, file_format: str | None, size: int) -> list[Shard]:
    """Return copies of `shard` that cover the file `name`, or [] if it cannot or need not be split.

    A gzipped file is not seekable, so a single shard reads all its chunks.
    """
    size = estimate_text_size(name, file_format, size)
    if file_format not in CHUNKABLE_FORMATS or size <= SHARDING_THRESHOLD * shard.chunk_bytes:
        return []
    shard_count = 1 if name.lower().endswith(".gz") else round(size / shard.chunk_bytes)
    return [
        shard._replace(size=size // shard_count, number=index + 1, shard_count=shard_count)
        for index in range(shard_count)
    ]


def _iter_files(directory: str, as_tables: bool) -> Iterator[FileInfo]:
    """Yield the files under `directory` in reading order. Unreadable entries have size 0."""
    for name, entry in walk_directory(directory, make_entry_selector(as_tables)):
        if entry.is_file() and not is_system_name(entry.name):
            stat = entry.stat()
            yield FileInfo(name, stat.st_size, (stat.st_mtime_ns, stat.st_ctime_ns))
        else:
            yield FileInfo(name, 0, ())


def _is_table(name: str, source: Source) -> bool:
    parts = name.split("/")
    is_skipped = any(map(is_system_name, parts)) or METADATA_NAME_PATTERN.match(parts[-1])
    return get_table_format(name, source) is not None and not is_skipped


def _is_document(name: str) -> bool:
    base_name = name.rpartition("/")[2]
    is_skipped = (
        NON_TEXT_NAME_PATTERN.search(base_name)
        or get_suffix(base_name) in CONVERSION_HINTS
        or is_system_name(base_name)
    )
    return not (is_skipped or METADATA_NAME_PATTERN.match(base_name))


def _plan_directory_shards(source: Source, shard_bytes: int) -> list[Shard]:
    """Return the shards of the directory `source`; [] if small or names do not give its type."""
    shards, tables = [], list[FileInfo]()
    document_count = total_bytes = 0
    for batch in _batch_files(_iter_files(source.path, as_tables=False), source, shard_bytes):
        shards.append(_build_shard(batch, source, Shard(shard_bytes, content_type="documents")))
        total_bytes += sum(_estimate_file_size(file, source) for file in batch)
        tables += [file for file in batch if _is_table(file.name, source)]
        names = (file.name for file in batch)
        document_count += sum(_is_document(name) and not _is_table(name, source) for name in names)
    table_keys = get_table_keys(source)
    may_be_split = not tables and (table_keys or document_count < MIN_DIRECTORY_DOCUMENTS)
    if may_be_split or total_bytes <= SHARDING_THRESHOLD * shard_bytes:
        return []
    has_documents = not tables or document_count >= max(MIN_DIRECTORY_DOCUMENTS, len(tables))
    if has_documents and not table_keys:
        return shards
    if table_keys or 2 * sum(_estimate_file_size(file, source) for file in tables) > total_bytes:
        return _plan_table_shards(source, tables, shard_bytes)
    return []


def _plan_table_shards(source: Source, tables: list[FileInfo], shard_bytes: int) -> list[Shard]:
    """Return the shards of a directory whose `tables` are read as one table."""
    names = {file.name for file in tables}
    prefix = os.path.commonprefix(list(names))  # noqa: RUF071 (truncated to a directory below)
    directory = prefix[: prefix.rfind("/") + 1]
    template = Shard(shard_bytes, content_type="tables", common_directory=directory)
    shards, header_files = [], list[FileInfo]()
    for batch in _batch_files(_iter_files(source.path, as_tables=True), source, shard_bytes):
        shard = _build_shard(batch, source, template, *header_files)
        name, size, _ = batch[0]
        file_format = get_table_format(name, source) if name in names else None
        file_shards = _split_file(shard._replace(content_type="pages"), name, file_format, size)
        shards += file_shards or [shard]
        header_files = header_files or [file for file in batch if file.name in names][:1]
    return shards


def _estimate_file_size(file: FileInfo, source: Source) -> int:
    return estimate_text_size(file.name, get_table_format(file.name, source), file.size)


def _batch_files(
    files: Iterator[FileInfo], source: Source, shard_bytes: int
) -> Iterator[list[FileInfo]]:
    """Yield batches of `files` of about `shard_bytes`, by content-defined chunking.

    The hash of a file name decides each boundary, so that new files move few boundaries.
    """
    batch, batch_cost = list[FileInfo](), 0
    for file in files:
        file_cost = _estimate_file_size(file, source) + FILE_OVERHEAD_BYTES
        if batch and file_cost > SHARDING_THRESHOLD * shard_bytes:
            yield batch
            batch, batch_cost = [], 0
        batch.append(file)
        batch_cost += file_cost
        is_boundary = zlib.crc32(os.fsencode(file.name)) * shard_bytes < file_cost * 1.5 * 2**32
        is_full = batch_cost > SHARDING_THRESHOLD * shard_bytes
        if is_full or (is_boundary and 3 * batch_cost > shard_bytes):
            yield batch
            batch, batch_cost = [], 0
    if batch:
        yield batch


def _build_shard(
    batch: list[FileInfo], source: Source, template: Shard, *header_files: FileInfo
) -> Shard:
    """Return `template` with the size, file range and fingerprint of `batch`."""
    return template._replace(
        size=sum(_estimate_file_size(file, source) for file in batch),
        first_file=batch[0].name,
        last_file=batch[-1].name,
        header_file=header_files[0].name if header_files else "",
        fingerprint=hashlib.sha256(ascii([*header_files, *batch]).encode()).hexdigest()[:20],
    )


def get_input_size(path: Path) -> int:
    """Return the size in bytes of the file at `path`, or of all files under it."""
    files = _iter_files(str(path), as_tables=False) if path.is_dir() else []
    return sum(file.size for file in files) or path.stat().st_size
