"""A partial corpus, whose ids and labels `concatenate_chunks` has yet to resolve."""

from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from docprism.readers.corpus import Corpus, to_string_array

CHUNK_SCHEMA = pa.schema(
    {"id": pa.large_string(), "label": pa.large_string(), "text": pa.large_string()}
).append(pa.field("row", pa.int32()))


class CorpusChunk(NamedTuple):
    """Some rows of a table, some documents of a directory, or a complete corpus.

    For a table row, `id` and `label` are its cells and `row` is its number in its file or chunk.
    For a document, `id` is its path and `label` is the label that the file declares, if any.
    """

    corpus: Corpus
    content_type: Literal["rows", "documents", "finished"] = "finished"
    text_column_names: tuple[str, ...] = ()
    id_column_name: str | None = None
    has_labels: bool = False
    file_row_counts: tuple[tuple[str, int], ...] = ()  # for a directory of tables
    is_continuation: bool = False  # continues the file of the previous chunk
    missing_columns: tuple[tuple[str, str], ...] = ()  # (requested column, error message)


def build_chunk_corpus(
    ids: pa.Array, labels: pa.Array, texts: pa.Array | pa.ChunkedArray, row_numbers: object = None
) -> Corpus:
    """Return a corpus with `CHUNK_SCHEMA`. `row_numbers` defaults to zeros."""
    rows = np.zeros(len(texts)) if row_numbers is None else row_numbers
    return Corpus(pa.table([ids, labels, texts, np.asarray(rows, np.int32)], schema=CHUNK_SCHEMA))


def build_empty_corpus() -> Corpus:
    """Return a corpus with `CHUNK_SCHEMA` and no rows."""
    return build_chunk_corpus(to_string_array([]), to_string_array([]), to_string_array([]))


def get_missing_column_errors(chunk_errors: list[tuple[tuple[str, str], ...]]) -> list[str]:
    """Return the error messages of the columns that are in every entry of `chunk_errors`."""
    messages = [dict(column_errors) for column_errors in chunk_errors]
    return [error for key, error in chunk_errors[0] if all(key in errors for errors in messages)]
