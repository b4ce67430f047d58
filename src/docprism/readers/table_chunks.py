"""Reading of a large table in chunks, each a sequence of complete rows for the usual parser.

A job finds its chunks without reading the preceding ones: it seeks to the start of its byte range
and reads forward to a certain row boundary. The previous job stops at the same boundary.
"""

import gzip
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from docprism.config.input_formats import STDIN, get_source_format
from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers import size_limits
from docprism.readers.chunk_concatenation import DISABLE_SHARDING_HINT
from docprism.readers.read_options import (
    apply_fitted_encoding,
    apply_fitted_format,
    apply_fitted_layout,
)
from docprism.readers.shard import Shard
from docprism.readers.tabular.delimited import detect_dialect, parse_delimited
from docprism.readers.tabular.parquet_tables import read_parquet_chunks
from docprism.readers.tabular.quote_repair import CsvError, Dialect
from docprism.readers.tabular.table import Table
from docprism.readers.tabular.table_formats import parse_table, resolve_table_format

HEAD_BYTES = 1_000_000  # the prefix from which the layout is detected
RESYNC_BYTES = 64_000  # a reader that starts inside a cell has left it after this distance
RESYNC_ROWS = 8  # or after this many times the longest row
MIN_VALID_ROWS = 10
MIN_MULTILINE_ROWS = 3
ROW_BOUNDARY_ERROR = (
    f"the file cannot be cut into shards: its row boundaries are ambiguous. {DISABLE_SHARDING_HINT}"
)

BinaryFile = io.BufferedReader | gzip.GzipFile
BoundaryReader = Callable[[BinaryFile], bytes]  # reads from the start of a line to the end of a row


class TableChunk(NamedTuple):
    """Consecutive rows of a table file."""

    table: Table
    is_continuation: bool  # False for the first chunk of a file
    has_all_columns: bool = True  # False for JSON records, whose fields may vary by chunk


def read_table_chunks(
    source: Source, fitted_source: Source | None, shard: Shard
) -> Iterator[TableChunk]:
    """Yield the chunks of `shard`. A file that cannot be split is one chunk of the first shard."""
    with ExitStack() as stack:
        path = Path(source.path)
        is_piped = source.path == STDIN
        raw_file: Any = sys.stdin.buffer if is_piped else stack.enter_context(path.open("rb"))
        is_gzipped = raw_file.peek(2).startswith(size_limits.GZIP_MAGIC)
        file: BinaryFile = gzip.GzipFile(fileobj=raw_file) if is_gzipped else raw_file
        head = file.read(HEAD_BYTES) + file.readline(HEAD_BYTES)
        source = apply_fitted_format(fitted_source, source, head)
        file_format = get_source_format(source)
        source = apply_fitted_layout(fitted_source, file_format, source.path, head, source)
        file_format = resolve_table_format(file_format, head, source)
        is_stream = is_piped or is_gzipped
        if file_format == "parquet" and not is_stream:
            for start, table in read_parquet_chunks(path, shard):
                yield TableChunk(table, start > 0)
            return
        head_source = apply_fitted_encoding(fitted_source, source, head)
        boundary_reader = _make_boundary_reader(file_format, head, head_source, shard.chunk_bytes)
        head += boundary_reader(file) if boundary_reader else b""
        if boundary_reader and not is_stream:
            raw_chunks = _read_byte_range(file, boundary_reader, shard, path.stat().st_size)
        else:
            compressed_size = path.stat().st_size if is_gzipped else None
            raw_chunks = _read_sequential_chunks(
                file, head, boundary_reader, shard, compressed_size
            )
        for count_prior_lines, content, is_last in raw_chunks:
            chunk_source = apply_fitted_encoding(fitted_source, source, content)
            if isinstance(boundary_reader, _RowBoundaryReader) and not is_last:
                boundary_reader.check_end(content)
            table = _parse_chunk(file_format, content, chunk_source, head, count_prior_lines)
            if table.row_numbers or not count_prior_lines:
                has_all_columns = file_format not in ("json", "jsonl") or not boundary_reader
                yield TableChunk(table, bool(count_prior_lines), has_all_columns)


class _RawChunk(NamedTuple):
    """The unparsed bytes of a chunk. Prior lines are counted only for an error message."""

    count_prior_lines: Callable[[], int] | None  # None for the first chunk
    content: bytes
    is_last: bool


def _parse_chunk(
    file_format: str,
    content: bytes,
    source: Source,
    head: bytes,
    count_prior_lines: Callable[[], int] | None,
) -> Table:
    """Return the chunk `content` as a table. `head` is the start of its file."""
    if count_prior_lines is None:
        return parse_table(file_format, content, source)
    try:
        if file_format == "csv":
            return parse_delimited(content, source, head)
        return parse_table(file_format, content, source._replace(format=file_format))
    except DocprismError as error:
        raise type(error)(f"counting from line {count_prior_lines() + 1:,}, {error}") from None


def _read_byte_range(
    file: BinaryFile, boundary_reader: BoundaryReader, shard: Shard, file_size: int
) -> Iterator[_RawChunk]:
    """Yield the chunk of the seekable `file` between the row boundaries of `shard`, if any."""

    def find_boundary(offset: int) -> int:
        if offset in (0, file_size):
            return offset
        file.seek(offset)
        return offset + len(file.readline()) + len(boundary_reader(file))

    def count_prior_lines(start: int) -> int:
        file.seek(0)
        offsets = range(0, start, HEAD_BYTES)
        return sum(file.read(min(HEAD_BYTES, start - offset)).count(b"\n") for offset in offsets)

    byte_range = shard.get_range(file_size)
    start, end = find_boundary(byte_range.start), find_boundary(byte_range.stop)
    if end < start:
        raise DocprismError(ROW_BOUNDARY_ERROR)
    file.seek(start)
    if end > start:
        line_counter = partial(count_prior_lines, start) if start else None
        yield _RawChunk(line_counter, file.read(end - start), end == file_size)


def _read_sequential_chunks(
    file: BinaryFile,
    head: bytes,
    boundary_reader: BoundaryReader | None,
    shard: Shard,
    compressed_size: int | None,
) -> Iterator[_RawChunk]:
    """Yield all chunks of the non-seekable `file`, after its `head`, for the first shard only.

    `compressed_size` is the size of a gzipped file, else None.
    """
    blocks, line_count, size = [head], 0, len(head)
    while shard.number == 1 and blocks:
        while block := file.read(shard.chunk_bytes):
            blocks.append(block)
            size += len(block)
            size_limits.check_expansion("the file", compressed_size or size, size)
            if boundary_reader:
                blocks += [file.readline(), boundary_reader(file)]
                break
        lookahead = file.read(shard.chunk_bytes // 8) + file.readline()
        if not file.peek(1):  # a last chunk of a few rows is too small for column detection
            blocks, lookahead = [*blocks, lookahead], b""
        content = b"".join(blocks)
        blocks = [lookahead] if lookahead else []
        yield _RawChunk(partial(int, line_count) if line_count else None, content, not lookahead)
        line_count += content.count(b"\n")


def _make_boundary_reader(
    file_format: str, head: bytes, source: Source, chunk_bytes: int
) -> BoundaryReader | None:
    """Return a reader of row boundaries, or None unless `head` has ASCII line ends and rows."""
    if b"\0" in head[:1000] or not head.endswith(b"\n") or len(head) < min(HEAD_BYTES, chunk_bytes):
        return None
    if file_format == "csv":
        return _RowBoundaryReader(head, detect_dialect(head, source), chunk_bytes)
    if file_format in ("json", "jsonl"):
        is_lines = head.lstrip(b"\xef\xbb\xbf").startswith(b"{") and head.count(b"\n{") > 1
        is_closed = head.partition(b"\n{")[0].rstrip().endswith(b"}")
        return _read_to_record_end if is_lines and is_closed else None
    is_table = b"\t" in head[:1000] or source.delimiter or source.text
    is_lines = file_format == "lines" and (source.format == "lines" or not is_table)
    return (lambda _: b"") if is_lines else None


def _read_to_record_end(file: BinaryFile) -> bytes:
    """Return the lines of `file` up to the next record, whose line starts with a brace."""
    lines = []
    while file.peek(1)[:1] not in (b"{", b""):
        lines.append(file.readline())
    return b"".join(lines)


class _Row(NamedTuple):
    width: int | None  # None if the row is malformed
    is_multiline: bool
    size: int


class _RowBoundaryReader:
    """Finds row boundaries in delimited text whose cells may span lines.

    A reader that starts inside such a cell parses its lines as rows, and fails at its end.
    """

    def __init__(self, head: bytes, dialect: Dialect, chunk_bytes: int) -> None:
        self._dialect = dialect
        rows = [row for row in self._iter_rows(iter(io.BytesIO(head))) if row.width]
        self._widths = {row.width for row in rows if row.width}
        self._has_multiline = any(row.is_multiline for row in rows)
        max_row_size = max((row.size for row in rows), default=len(head))
        min_distance = chunk_bytes // 4 if self._has_multiline else min(RESYNC_BYTES, chunk_bytes)
        self._resync_bytes = max(min_distance, RESYNC_ROWS * max_row_size)

    def _iter_rows(self, lines: Iterator[bytes]) -> Iterator[_Row]:
        """Yield the width and size of each row in `lines`, resuming after malformed rows."""
        consumed_input: list[bytes] = []

        def decode_lines(*leading_lines: bytes) -> Iterator[str]:
            for line in chain(leading_lines, lines):
                consumed_input.append(line)
                yield line.decode("latin-1")

        reader, is_retry = self._dialect.create_reader(decode_lines()), False
        while True:
            consumed_input.clear()
            try:
                width = len(next(reader))
            except StopIteration:
                return
            except CsvError:
                width = None
            # If a closing quote was parsed as an opening one, the last line starts a row.
            if is_retry := width is None and len(consumed_input) > 1 and not is_retry:
                reader = self._dialect.create_reader(decode_lines(consumed_input[-1]))
            yield _Row(width, len(consumed_input) > 1, sum(map(len, consumed_input)))

    def __call__(self, file: BinaryFile) -> bytes:
        """Return the bytes of `file` up to a certain row boundary.

        That requires `MIN_VALID_ROWS` consecutive valid rows, and either several multiline rows
        among them or a distance longer than any likely cell.
        """
        consumed_input = bytearray()
        row_count = multiline_count = size = 0

        def read_lines() -> Iterator[bytes]:
            for line in iter(file.readline, b""):
                consumed_input.extend(line)
                yield line

        for row in self._iter_rows(read_lines()):
            if row.width in self._widths:
                row_count += 1
                multiline_count += row.is_multiline
                size += row.size
                is_resynced = (
                    size if self._has_multiline else len(consumed_input)
                ) >= self._resync_bytes
                has_multiline_rows = multiline_count >= MIN_MULTILINE_ROWS
                if row_count >= MIN_VALID_ROWS and (has_multiline_rows or is_resynced):
                    break
            elif row.width != 0:
                row_count = multiline_count = size = 0
        return bytes(consumed_input)

    def check_end(self, chunk: bytes) -> None:
        """Raise if `chunk`, parsed from its start, ends inside a quoted cell."""
        delimiter, quote = self._dialect
        if not quote or chunk.count(quote.encode()) % 2 == 0:
            return
        *_, previous_row, last_row = None, *self._iter_rows(iter(io.BytesIO(chunk)))
        # A stray quote opens a cell too, but then unquoted rows follow it.
        _, *trailing_lines = chunk.rpartition(quote.encode())[2].splitlines()
        width = min(self._widths, default=1)
        delimiter_counts = (line.count(delimiter.encode()) for line in trailing_lines)
        if width > 1 and all(delimiter_count >= width - 1 for delimiter_count in delimiter_counts):
            return
        # The last line of a row that fails is read again.
        is_retry = previous_row and previous_row.width is None and previous_row.is_multiline
        if last_row.width is None or is_retry:
            raise DocprismError(ROW_BOUNDARY_ERROR)
