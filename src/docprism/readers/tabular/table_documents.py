"""Conversion of a table's rows to documents."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from docprism.config.input_formats import SPLIT_FORMATS
from docprism.config.settings import Column, Source
from docprism.errors import DocprismError
from docprism.readers import size_limits
from docprism.readers.corpus import to_string_array
from docprism.readers.corpus_chunk import CorpusChunk, build_chunk_corpus
from docprism.readers.tabular.table import (
    NO_ID,
    MissingColumnError,
    Table,
    matches_name,
    normalize_name,
)
from docprism.readers.tabular.text_column_detection import select_text_columns


def convert_table_to_chunk(
    table: Table, source: Source, has_all_columns: bool = True
) -> CorpusChunk:
    """Return the rows of `table` as documents, with the columns that `source` selects.

    Unless `has_all_columns`, a missing column is recorded instead of raising an error, because
    another chunk may have it.
    """
    _check_has_rows(table)
    text_indices = select_text_columns(table, source)
    if not any(table.columns[index].could_be_text for index in text_indices):
        raise DocprismError(
            f"the column '{table.column_names[text_indices[0]]}' does not contain text. "
            "Set 'text' to another."
        )
    texts = join_columns(table, text_indices)
    sizes = pc.binary_length(texts).to_numpy()
    size_limits.check_document_size(table.describe_row(int(sizes.argmax())), int(sizes.max()))
    null_column = pa.chunked_array([pa.nulls(len(texts), pa.large_string())])
    missing_columns = {}

    def find_column(column: Column, key: str) -> int | None:
        try:
            return table.get_column_index(column, key)
        except MissingColumnError as error:
            if has_all_columns:
                raise
            missing_columns[f"{key} {column}"] = str(error)
            return None

    label_index = (
        _find_label_column(table) if source.label is None else find_column(source.label, "label")
    )
    id_index = _find_id_column(table, source, find_column)
    ids, labels = (
        null_column if index is None else to_string_array(table.load_stripped_column(index))
        for index in (id_index, label_index)
    )
    corpus = build_chunk_corpus(ids, labels, texts, table.row_numbers)
    for column in source.carry:
        if (index := find_column(column, "carry")) is None:
            corpus.passthrough_columns[str(column)] = null_column
        else:
            name = _get_passthrough_name(table, index, column)
            corpus.passthrough_columns[name] = table.load_column(index)
    table.copy_notes_to(corpus)
    corpus.text_columns = [table.get_column_title(index) for index in text_indices]
    if table.has_inferred_header:
        corpus.unredacted_notes |= {
            table.get_column_title(index): table.get_unredacted_column_title(index)
            for index in text_indices
        }
    # Not for a plain file of lines: a stored `text` key would make new ones parse as tables.
    if source.text or table.column_names != ["text"]:
        corpus.column_keys["text"] = [table.get_column_key(index) for index in text_indices]
    if source.format in SPLIT_FORMATS:
        corpus.column_keys["format"] = source.format
    if source.id is not None and id_index is not None:
        corpus.column_keys["id"] = table.get_column_key(id_index)
    return CorpusChunk(
        corpus,
        "rows",
        tuple(normalize_name(table.column_names[index]) for index in text_indices),
        None if id_index is None else table.column_names[id_index],
        source.label is not None or bool(table.find_columns("label")),
        tuple(table.file_row_counts.items()),
        missing_columns=tuple(missing_columns.items()),
    )


def _find_label_column(table: Table) -> int | None:
    if len(table.find_columns("label")) > 1:
        table.notes.append("several columns are named 'label', so none was taken for the labels")
        return None
    return table.get_optional_column_index(None, "label")


def _find_id_column(
    table: Table, source: Source, find_column: Callable[[Column, str], int | None]
) -> int | None:
    if source.id is None:
        # In a reference, the tag ID has keywords, or a number that is not unique across exports.
        return None if table.default_text_columns else table.get_optional_column_index(None, "id")
    if source.id == NO_ID and not table.find_columns(NO_ID):
        return None
    return find_column(source.id, "id")


def _check_has_rows(table: Table) -> None:
    if table.row_numbers:
        return
    if table.skipped:
        skipped_count, reason = len(table.skipped), table.skipped[0].reason
        raise DocprismError(
            f"all of the {skipped_count:,} records were left out, the first as {reason}."
        )
    raise DocprismError("the table has no rows of data.")


def join_columns(table: Table, indices: list[int]) -> pa.ChunkedArray:
    """Return the columns `indices` of `table`, joined by newlines. A null cell becomes ""."""
    columns = [pc.fill_null(table.load_column(index), "") for index in indices]
    if len(columns) == 1:
        return columns[0]
    return pc.binary_join_element_wise(*columns, pa.scalar("\n", pa.large_string()))


def _get_passthrough_name(table: Table, index: int, column: Column) -> str:
    """Return the output name of column `index`, redacted if inferred and not `column`."""
    name = table.column_names[index]
    is_redacted = table.has_inferred_header and not matches_name(name, str(column))
    return table.get_column_title(index) if is_redacted else name
