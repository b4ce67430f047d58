"""Reading of directories and archives, which hold either documents or parts of one table."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa

from docprism.config.input_formats import SPLIT_FORMATS, get_table_format, get_table_keys
from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.chunk_concatenation import DISABLE_SHARDING_HINT, format_no_documents_error
from docprism.readers.corpus import SkippedInput, to_string_array
from docprism.readers.corpus_chunk import CorpusChunk, build_chunk_corpus, build_empty_corpus
from docprism.readers.documents.text_extraction import ExtractedDocument
from docprism.readers.edge_lists import build_edge_corpus
from docprism.readers.filesystem.directory_contents import DirectoryContents
from docprism.readers.filesystem.file_names import MIN_DIRECTORY_DOCUMENTS
from docprism.readers.filesystem.members import PathParts, open_members, split_path
from docprism.readers.filesystem.table_concatenation import (
    NO_TEXT_COLUMN_REASON,
    concatenate_tables,
    propagate_header,
)
from docprism.readers.filesystem.traversal import get_natural_sort_key, make_entry_selector
from docprism.readers.ids_and_labels import strip_common_directories
from docprism.readers.read_errors import translate_read_errors
from docprism.readers.shard import Shard
from docprism.readers.table_chunks import HEAD_BYTES, read_table_chunks
from docprism.readers.tabular.mailboxes import EMAIL_TEXT_COLUMNS
from docprism.readers.tabular.table import MissingColumnError, Table, format_cell, iter_batches
from docprism.readers.tabular.table_documents import convert_table_to_chunk, join_columns
from docprism.readers.tabular.text_column_detection import select_text_columns


def read_directory(source: Source, fitted_source: Source | None) -> CorpusChunk:
    """Return the directory or archive at `source.path` as one chunk."""
    table_keys = get_table_keys(source)
    with open_members(Path(source.path)) as members:
        contents = DirectoryContents(members, source, fitted_source)
        split_tables, split_format = contents.split_documents()
        document_count = contents.document_count
        min_document_count = max(MIN_DIRECTORY_DOCUMENTS, len(contents.table_files))
        may_be_table = bool(table_keys) or document_count < min_document_count
        tables = contents.read_tables(records_only=not may_be_table)
    if split_tables or source.format in SPLIT_FORMATS:
        source = source._replace(format=split_format or source.format)
        if tables := tables | split_tables:
            return _add_skipped_inputs(_convert_tables(tables, source, fitted_source), contents)
    # A metadata table has about one row per document. Mailbox rows are documents themselves.
    row_count = sum(
        len(table.row_numbers)
        for table in tables.values()
        if table.default_text_columns != EMAIL_TEXT_COLUMNS
    )
    has_more_rows = may_be_table and row_count > 2 * document_count
    if tables and (table_keys or not document_count or has_more_rows):
        return _add_skipped_inputs(_convert_tables(tables, source, fitted_source), contents)
    chunk = _convert_documents(tables, contents, source)
    if contents.skipped and not document_count and not tables:
        contents.skip_files(map(split_path, chunk.corpus.ids), "a file about the data")
        raise DocprismError(format_no_documents_error(sorted(contents.skipped)))
    return _add_skipped_inputs(chunk, contents)


def read_directory_shard(
    source: Source, fitted_source: Source | None, shard: Shard
) -> Iterator[CorpusChunk]:
    """Yield the chunks of `shard`, whose `content_type` was decided from all file names."""
    if shard.content_type == "pages":
        with translate_read_errors(shard.first_file):
            file_source = _make_file_source(source, shard.first_file)
            for table, is_continuation, _ in read_table_chunks(file_source, fitted_source, shard):
                tables = {split_path(shard.first_file): table}
                chunk = _convert_tables(tables, source, fitted_source, shard)
                if is_continuation and not len(chunk.corpus.documents):
                    return  # the first chunk already reported the file as skipped
                yield chunk._replace(is_continuation=is_continuation)
        return
    as_tables = shard.content_type == "tables"
    if not as_tables and fitted_source and fitted_source.format in SPLIT_FORMATS:
        raise DocprismError(
            f"the model was fitted on records of the format {fitted_source.format}, and the input "
            f"is a directory of whole documents. Set 'format' to that. {DISABLE_SHARDING_HINT}"
        )
    selector = make_entry_selector(as_tables, shard.first_file, shard.last_file)
    with open_members(Path(source.path), selector) as members:
        contents = DirectoryContents(members, source, fitted_source)
        tables = contents.read_tables(records_only=not as_tables)
    if as_tables or (tables and not contents.document_count):
        yield _add_skipped_inputs(_convert_tables(tables, source, fitted_source, shard), contents)
    else:
        yield _add_skipped_inputs(_convert_documents(tables, contents, source), contents)


def _make_file_source(source: Source, name: str) -> Source:
    """Return `source` narrowed to the file `name` in its directory."""
    file_format = source.format and get_table_format(name, source)
    return source._replace(path=str(Path(source.path, name)), format=file_format)


def _add_skipped_inputs(chunk: CorpusChunk, contents: DirectoryContents) -> CorpusChunk:
    """Return `chunk` with the skipped files and unused documents of `contents` added."""
    contents.skip_files(contents.documents, "a document, in a folder that is read as one table")
    chunk.corpus.skipped = sorted(chunk.corpus.skipped + contents.skipped)
    return chunk


def _convert_tables(
    tables: dict[PathParts, Table],
    source: Source,
    fitted_source: Source | None,
    shard: Shard | None = None,
) -> CorpusChunk:
    """Return `tables`, concatenated in natural order of their paths, as one chunk."""
    if not tables:
        return CorpusChunk(build_empty_corpus(), "rows")
    paths = list(map("/".join, tables))
    if shard and shard.content_type != "documents":
        prefix = "/".join([*split_path(shard.common_directory), ""])
        names = [path.removeprefix(prefix) for path in paths]
    else:
        names = paths if shard else strip_common_directories(to_string_array(paths)).to_pylist()
    pairs = zip(names, tables.values(), strict=True)
    table_by_name = dict(sorted(pairs, key=lambda pair: get_natural_sort_key(pair[0])))
    header_tables = _read_header_table(source, fitted_source, shard, tables.values())
    propagate_header([*header_tables, *table_by_name.values()])
    try:
        table, source = concatenate_tables(table_by_name, source, fitted_source)
    except MissingColumnError as error:
        if not shard:
            raise
        corpus = build_empty_corpus()
        corpus.skipped = [SkippedInput(name, NO_TEXT_COLUMN_REASON) for name in table_by_name]
        return CorpusChunk(corpus, "rows", missing_columns=(("text", str(error)),))
    if source.rows is not None:
        return CorpusChunk(build_edge_corpus(table, source))
    return convert_table_to_chunk(table, source, has_all_columns=not shard)


def _read_header_table(
    source: Source, fitted_source: Source | None, shard: Shard | None, tables: Iterable[Table]
) -> list[Table]:
    """Return the first chunk of `shard.header_file` if one of `tables` has no header, else []."""
    if not (shard and shard.header_file and any(table.is_unnamed_column(0) for table in tables)):
        return []
    file_source = _make_file_source(source, shard.header_file)
    shard_count = Path(file_source.path).stat().st_size // HEAD_BYTES + 1
    head_shard = Shard(HEAD_BYTES, shard_count=shard_count)
    with translate_read_errors(file_source.path):
        chunks = read_table_chunks(file_source, fitted_source, head_shard)
        return [chunk.table for chunk in islice(chunks, 1)]


def _convert_documents(
    tables: dict[PathParts, Table], contents: DirectoryContents, source: Source
) -> CorpusChunk:
    """Return the documents of `contents`, and the records of `tables`, as one chunk."""
    if (table_keys := get_table_keys(source)) and contents.document_count:
        raise DocprismError(
            f"'{table_keys[0]}' is for tables, but the input has documents. Remove it, or, if its "
            "files are tables or transcripts, set 'format' to theirs."
        )
    documents = contents.documents
    reason = "a table among documents; to read tables instead, set 'text'"
    contents.skip_files(contents.table_files, reason)
    for parts, table in tables.items():
        if table.default_text_columns:
            _add_records(parts, table, contents)
        else:
            contents.skip_files([parts], reason)
    names = sorted(documents)
    labels = to_string_array([documents[name].label for name in names])
    texts = [
        to_string_array([format_cell(documents.pop(name).text) for name in batch])
        for batch in iter_batches(names)
    ]
    paths = to_string_array(list(map("/".join, names)))
    corpus = build_chunk_corpus(paths, labels, pa.chunked_array(texts, pa.large_string()))
    return CorpusChunk(corpus, "documents")


def _add_records(parts: PathParts, table: Table, contents: DirectoryContents) -> None:
    """Add each row of `table` to `contents` as a document whose name is "file#number"."""
    texts = join_columns(table, select_text_columns(table, Source())).to_pylist()
    for number, text in enumerate(texts, start=1):
        suffix = f"#{number:0{len(str(len(texts)))}}" if len(texts) > 1 else ""
        contents.documents[*parts[:-1], parts[-1] + suffix] = ExtractedDocument(text)
    contents.skipped += table.prefix_skipped_inputs("/".join(parts))
