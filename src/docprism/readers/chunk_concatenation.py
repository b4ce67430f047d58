"""Concatenation of an input's chunks into one corpus. Unknown columns are preserved."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from docprism.common.arrays import IntArray
from docprism.config.settings import Source
from docprism.errors import DocprismError, format_list
from docprism.readers.corpus import Corpus, SkippedInput, to_string_array
from docprism.readers.corpus_chunk import CorpusChunk, get_missing_column_errors
from docprism.readers.ids_and_labels import (
    get_directory_labels,
    resolve_row_ids,
    strip_common_directories,
)
from docprism.readers.tabular.table import Table, normalize_label_case

MAX_NOTES = 20
DISABLE_SHARDING_HINT = "To have it read whole, by one job, raise 'shard_megabytes'."


def concatenate_chunks(chunks: Sequence[CorpusChunk], source: Source) -> Corpus:
    """Return `chunks` as one corpus, with ids and labels resolved as `source` specifies."""
    if chunks[0].content_type == "finished":
        return chunks[0].corpus
    skipped_inputs = [entry for chunk in chunks for entry in chunk.corpus.skipped]
    nonempty_chunks = [chunk for chunk in chunks if len(chunk.corpus.documents)]
    candidates = nonempty_chunks or [chunk for chunk in chunks if chunk.missing_columns]
    if errors := get_missing_column_errors([chunk.missing_columns for chunk in candidates] or [()]):
        raise DocprismError(errors[0])
    if not nonempty_chunks:
        raise DocprismError(format_no_documents_error(sorted(skipped_inputs)))
    _check_text_columns(nonempty_chunks)
    corpus = _stack_corpora(nonempty_chunks)
    is_directory = (
        nonempty_chunks[0].content_type == "documents" or nonempty_chunks[0].file_row_counts
    )
    corpus.skipped = sorted(skipped_inputs) if is_directory else skipped_inputs
    if nonempty_chunks[0].content_type == "documents":
        ids = strip_common_directories(corpus.documents["id"])
        directory_labels, corpus.notes = get_directory_labels(ids, source)
        labels = pc.coalesce(corpus.documents["label"], directory_labels)
    else:
        ids, labels = _resolve_ids_and_labels(nonempty_chunks, corpus, source)
    table = corpus.documents.drop_columns("row")
    corpus.documents = table.set_column(0, "id", ids).set_column(1, "label", labels)
    return corpus


def format_no_documents_error(skipped_inputs: list[SkippedInput]) -> str:
    """Return the message for an empty input, with the commonest reasons in `skipped_inputs`."""
    hint = "Give a directory of text, HTML, email, PDF or DOCX files, or of tables."
    if not skipped_inputs:
        return f"the input has no documents. {hint}"
    names_by_reason: dict[str, list[str]] = {}
    for name, reason in skipped_inputs:
        names_by_reason.setdefault(reason, []).append(name)
    groups = sorted(names_by_reason.items(), key=lambda pair: -len(pair[1]))[:5]
    details = " ".join(f"{format_list(names, max_items=3)}: {reason}." for reason, names in groups)
    return f"every file was left out, so the input has no documents. {details} {hint}"


def _check_text_columns(chunks: Sequence[CorpusChunk]) -> None:
    """Raise if `chunks`, which detect their text columns independently, disagree on them."""
    titles = {
        chunk.text_column_names: " and ".join(chunk.corpus.text_columns) or "whole files"
        for chunk in chunks
    }
    if len(titles) > 1:
        raise DocprismError(
            "the input's shards have different text columns "
            f"({format_list(titles.values())}). "
            f"Set 'text' to the right column. {DISABLE_SHARDING_HINT}"
        )


def _stack_corpora(chunks: Sequence[CorpusChunk]) -> Corpus:
    """Return the rows of all `chunks`, with the metadata of the one that lacks fewest columns."""
    corpora = [chunk.corpus for chunk in chunks]
    template = min(chunks, key=lambda chunk: len(chunk.missing_columns)).corpus
    columns = zip(*(corpus.passthrough_columns.values() for corpus in corpora), strict=True)
    passthrough = [
        pa.chunked_array([array for part in parts for array in part.chunks]) for parts in columns
    ]
    return replace(
        template,
        documents=pa.concat_tables(corpus.documents for corpus in corpora),
        passthrough_columns=dict(zip(template.passthrough_columns, passthrough, strict=True)),
        unredacted_notes=dict(pair for part in corpora for pair in part.unredacted_notes.items()),
    )


def _resolve_ids_and_labels(
    chunks: Sequence[CorpusChunk], corpus: Corpus, source: Source
) -> tuple[pa.Array, pa.Array]:
    """Return the ids and labels of the table rows in `chunks`, and set the notes of `corpus`."""
    table, documents = _merge_row_metadata(chunks), corpus.documents
    id_column = next((chunk.id_column_name for chunk in chunks if chunk.id_column_name), None)
    ids = resolve_row_ids(documents["id"], id_column, source.id is not None, table)
    labels = normalize_label_case(documents["label"])
    if table.file_row_counts and not any(chunk.has_labels for chunk in chunks):
        paths = strip_common_directories(to_string_array(list(table.file_row_counts)))
        directories, _ = get_directory_labels(paths, source)
        # A directory named "key=value" is a Hive partition, not a label.
        if any(name and "=" not in name for name in directories.to_pylist()):
            labels = directories.take(table.get_file_indices())
    corpus.notes = table.notes
    if len(table.file_row_counts) > 1:
        corpus.notes.insert(0, f"{len(table.file_row_counts):,} files were read as one table")
    return ids, labels


def _merge_row_metadata(chunks: Sequence[CorpusChunk]) -> Table:
    """Return a table without columns that has the files, notes and row numbers of `chunks`."""
    file_row_counts: Counter[str] = Counter()
    notes: dict[str, None] = {}
    row_numbers: list[IntArray] = []
    for chunk in chunks:
        offset = int(row_numbers[-1][-1]) if chunk.is_continuation and row_numbers else 0
        row_numbers.append(offset + chunk.corpus.documents["row"].to_numpy())
        file_row_counts.update(dict(chunk.file_row_counts))
        for note in chunk.corpus.notes:
            has_offset = offset and re.search(r"\brows?\b", note)
            notes[f"counting from row {offset + 1:,}, {note}" if has_offset else note] = None
    table_notes = list(notes)[:MAX_NOTES]
    if len(notes) > MAX_NOTES:
        table_notes.append(f"there are {len(notes) - MAX_NOTES:,} more notes")
    return Table([], np.concatenate(row_numbers).data, table_notes, file_row_counts=file_row_counts)
