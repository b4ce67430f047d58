"""Entry points that read any source into a corpus."""

import sys
from collections.abc import Iterator, Sequence
from io import BufferedReader
from pathlib import Path
from typing import cast

import pyarrow as pa
import pyarrow.compute as pc

from docprism.config.input_formats import (
    MATRIX_FORMATS,
    SPLIT_FORMATS,
    STDIN,
    detect_format_from_name,
    get_source_format,
    get_suffix,
    is_matrix_source,
)
from docprism.config.settings import Source
from docprism.errors import DocprismError, format_list, suggest_match
from docprism.readers import size_limits
from docprism.readers.chunk_concatenation import concatenate_chunks
from docprism.readers.corpus import Corpus, build_text_corpus, to_string_array
from docprism.readers.corpus_chunk import CorpusChunk
from docprism.readers.docstring_corpus import read_docstrings
from docprism.readers.document_splitting import split_single_document
from docprism.readers.documents.text_extraction import DOCUMENT_SUFFIXES, extract_document
from docprism.readers.edge_lists import build_edge_corpus
from docprism.readers.filesystem.directory_reader import read_directory, read_directory_shard
from docprism.readers.matrix_files import read_matrix
from docprism.readers.read_errors import translate_read_errors
from docprism.readers.read_options import (
    apply_fitted_columns,
    apply_fitted_encoding,
    apply_fitted_format,
    apply_fitted_layout,
)
from docprism.readers.shard import Shard
from docprism.readers.sharding import get_input_size, plan_shards
from docprism.readers.side_tables import attach_labels
from docprism.readers.table_chunks import read_table_chunks
from docprism.readers.tabular.parquet_tables import convert_arrow_table
from docprism.readers.tabular.table import Table, format_cell, normalize_name
from docprism.readers.tabular.table_documents import convert_table_to_chunk
from docprism.readers.tabular.table_formats import parse_table


def read_corpus(source: Source, fitted_source: Source | None = None) -> Corpus:
    """Return the corpus of `source`. A model's `fitted_source` supplies unset keys that apply."""
    return assemble_corpus(list(read_chunks(source, fitted_source)), source)


def read_chunks(
    source: Source, fitted_source: Source | None, shard: Shard | None = None
) -> Iterator[CorpusChunk]:
    """Yield the chunks of `shard`, or all of `source` as one chunk if `shard` is None."""
    file_format = get_source_format(source)
    with translate_read_errors(_get_source_name(source)):
        if shard and file_format == "folder":
            yield from read_directory_shard(source, fitted_source, shard)
        elif shard:
            table_chunks = read_table_chunks(source, fitted_source, shard)
            for table, is_continuation, has_all_columns in table_chunks:
                chunk_source = apply_fitted_columns(fitted_source, source, table)
                chunk = convert_table_to_chunk(table, chunk_source, has_all_columns)
                yield chunk._replace(is_continuation=is_continuation)
        elif file_format == "docstrings":
            yield CorpusChunk(read_docstrings(source))
        elif file_format in ("folder", "archive") and source.path != STDIN:
            yield read_directory(source, fitted_source)
        elif _is_document(source, fitted_source):
            yield _read_document(source, fitted_source)
        else:
            yield _read_file(source, fitted_source)


def stream_chunks(source: Source, fitted_source: Source, megabytes: float) -> Iterator[CorpusChunk]:
    """Yield all of `source` in chunks of about `megabytes`, for a caller that streams them."""
    fitted_format = fitted_source.format or detect_format_from_name(fitted_source.path)
    is_matrix_model = fitted_source.rows is not None or fitted_format in MATRIX_FORMATS
    is_split = fitted_format in SPLIT_FORMATS and Path(source.path).is_dir()
    if is_matrix_model or is_matrix_source(source) or is_split:
        shards = []
    elif source.path == STDIN:
        prefix = cast(BufferedReader, sys.stdin.buffer).peek(2)
        is_gzipped = prefix.startswith(size_limits.GZIP_MAGIC)
        shards = [] if is_gzipped else [Shard(round(megabytes * 1e6))]
    else:
        shards = plan_shards(source, get_input_size(Path(source.path)), megabytes)
    if not shards:
        yield from read_chunks(source, fitted_source)
    for shard in shards:
        yield from read_chunks(source, fitted_source, shard)


def assemble_corpus(chunks: Sequence[CorpusChunk], source: Source) -> Corpus:
    """Return `chunks` as one corpus, with `source.labels` and `source.keep` applied."""
    with translate_read_errors(_get_source_name(source)):
        corpus = concatenate_chunks(chunks, source)
    corpus.input_count = len(corpus.documents)
    return _apply_label_keys(corpus, source)


def read_arrow_table(
    table: pa.Table, source: Source, fitted_source: Source | None = None
) -> Corpus:
    """Return the in-memory `table` as a corpus. Columns are selected as for a file."""
    with translate_read_errors("the table"):
        chunk = _convert_table(convert_arrow_table(table), source, fitted_source)
        corpus = concatenate_chunks([chunk], source)
    return _apply_label_keys(corpus, source)


def _get_source_name(source: Source) -> str:
    return "standard input" if source.path == STDIN else source.path or "docstrings"


def _is_document(source: Source, fitted_source: Source | None) -> bool:
    """Return whether `source` has a document's suffix, and no key or fit gives a table format."""
    suffix, file_format = get_suffix(source.path), source.format
    if fitted_source and suffix == get_suffix(fitted_source.path):
        file_format = file_format or fitted_source.format
    is_split = file_format == "transcript" or (file_format == "xml" and not source.format)
    return suffix in DOCUMENT_SUFFIXES and (file_format is None or is_split)


def _read_document(source: Source, fitted_source: Source | None) -> CorpusChunk:
    """Return the records or turns of a document. For `fitted_source`, it may be one document."""
    path = Path(source.path)
    if get_suffix(path.name) != ".xml":  # that may be an export of many records
        size_limits.check_document_size("the file", path.stat().st_size)
    content = path.read_bytes()
    source = apply_fitted_encoding(fitted_source, source, content)
    document = extract_document(path.name, content, source)
    if split := split_single_document(document, source, fitted_source):
        table, file_format = split
        return _convert_table(table, source._replace(format=file_format), fitted_source)
    if fitted_source is None:
        raise DocprismError(
            "the file is one document, and a collection needs many. Give their directory. "
            "If it has many records, export them as CSV, JSON or RIS; if it has a document on "
            "each line, set 'format' to lines."
        )
    size_limits.check_document_size("the file", len(content))
    texts = to_string_array([format_cell(document.text)])
    return CorpusChunk(build_text_corpus([format_cell(path.name)], [document.label], texts))


def _read_file(source: Source, fitted_source: Source | None) -> CorpusChunk:
    """Return `source`, a table or matrix file or standard input, as one chunk."""
    content = sys.stdin.buffer.read() if source.path == STDIN else Path(source.path).read_bytes()
    content = size_limits.decompress_if_gzipped(content)
    source = apply_fitted_encoding(fitted_source, source, content)
    source = apply_fitted_format(fitted_source, source, content)
    file_format = get_source_format(source)
    if file_format in MATRIX_FORMATS:
        return CorpusChunk(read_matrix(file_format, content, source))
    layout_source = apply_fitted_layout(fitted_source, file_format, source.path, content, source)
    table = parse_table(file_format, content, layout_source)
    del content
    return _convert_table(table, source, fitted_source)


def _convert_table(table: Table, source: Source, fitted_source: Source | None) -> CorpusChunk:
    source = apply_fitted_columns(fitted_source, source, table)
    if source.rows is not None:
        return CorpusChunk(build_edge_corpus(table, source))
    return convert_table_to_chunk(table, source)


def _apply_label_keys(corpus: Corpus, source: Source) -> Corpus:
    if source.labels:
        attach_labels(corpus, source.labels, source)
    if source.keep:
        _filter_corpus_by_label(corpus, source.keep)
    return corpus


def _filter_corpus_by_label(corpus: Corpus, kept_labels: tuple[str, ...]) -> None:
    """Keep the documents with one of `kept_labels`. Exact matches precede normalized ones."""
    labels = corpus.documents["label"]
    names = labels.unique().drop_null().sort().to_pylist()
    selected_labels: set[str] = set()
    for name in kept_labels:
        matches = [label for label in names if normalize_name(label) == normalize_name(name)]
        if not matches:
            raise DocprismError(
                f"'keep' names the label '{name}', which no document has (the labels are: "
                f"{format_list(names) or 'none'}).{suggest_match(name, names)} Correct 'keep'."
            )
        selected_labels.update([name] if name in matches else matches)
    corpus.filter_rows(pc.is_in(labels, to_string_array(list(selected_labels))))
    if dropped_count := len(labels) - len(corpus.documents):
        corpus.notes.append(f"{dropped_count:,} documents have labels outside 'keep'")
