"""Conversion of in-memory input (texts, a data frame or a count matrix) to a corpus."""

import math
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, issparse

from docprism.common.text_arrays import convert_to_text_array
from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.corpus import (
    Corpus,
    build_matrix_corpus,
    build_text_corpus,
    make_sequential_ids,
    to_string_array,
)
from docprism.readers.tabular.table import format_cell

NUMERIC_KINDS = "biufc"  # NumPy's codes


def convert_to_corpus(
    documents: Any, source: Source, fitted_source: Source | None = None
) -> Corpus:
    """Return `documents` as a corpus. `source` and `fitted_source` select a frame's columns."""
    has_text_columns = bool(source.text or (fitted_source and fitted_source.text))
    if is_count_matrix(documents, has_text_columns):
        is_sparse = issparse(documents)
        return _convert_counts(documents if is_sparse else csr_array(np.asarray(documents, float)))
    if hasattr(type(documents), "columns"):
        # Imported here because it loads every parser.
        from docprism.readers.source_reader import read_arrow_table  # noqa: PLC0415

        if hasattr(documents, "iloc"):
            source = _resolve_column_labels(source, documents)
            return read_arrow_table(_convert_frame(documents), source, fitted_source)
        if hasattr(documents, "__arrow_c_stream__"):
            return read_arrow_table(pa.table(documents), source, fitted_source)
    if isinstance(documents, np.ndarray) and documents.ndim == 2:
        if documents.shape[1] != 1:
            raise DocprismError(
                f"the array of texts has {documents.shape[1]} columns. Give one column, or a data "
                "frame with the columns to join in 'text'."
            )
        documents = documents[:, 0]
    texts = convert_to_text_array(documents)
    return build_text_corpus(make_sequential_ids(len(texts)), [None] * len(texts), texts)


def is_count_matrix(documents: Any, has_text_columns: bool = False) -> bool:
    """Return whether `documents` is a sparse matrix, or a dense one or a frame of only numbers.

    A frame is not if `has_text_columns`, since a column of missing texts has a numeric type.
    """
    if issparse(documents):
        return True
    if hasattr(type(documents), "columns"):
        if has_text_columns or getattr(documents, "shape", (0, 0))[1] < 2:
            return False
        if hasattr(documents, "iloc"):
            return all(dtype.kind in NUMERIC_KINDS for dtype in documents.dtypes)
        types = pa.table(documents).schema.types
        return all(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in types)
    if isinstance(documents, list | tuple):
        first_row = documents[0] if documents else None
        return isinstance(first_row, list | tuple | np.ndarray) and _starts_with_number(first_row)
    if not hasattr(documents, "__array__") or len(getattr(documents, "shape", (0, 0))) != 2:
        return False
    array = np.asarray(documents)
    return array.ndim == 2 and (
        array.dtype.kind in NUMERIC_KINDS or _starts_with_number(array.flat)
    )


def _starts_with_number(values: Any) -> bool:
    """Return whether the first of `values` is a number other than NaN, which is a missing text."""
    first = next(iter(values), None)
    return isinstance(first, Real) and not math.isnan(first)


def _convert_counts(matrix: Any) -> Corpus:
    values = matrix.tocoo().data
    if matrix.ndim != 2 or not (np.isfinite(values) & (values >= 0)).all():
        raise DocprismError(
            "a matrix must have a row for each document, and hold counts: finite, and 0 or more."
        )
    ids, terms = map(make_sequential_ids, matrix.shape)
    return build_matrix_corpus(ids, [None] * len(ids), matrix.copy(), terms)


def _convert_frame(frame: Any) -> pa.Table:
    """Return the pandas `frame` as an Arrow table, with its named index levels as last columns."""
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    columns = [*frame.items(), *((name, frame.index.get_level_values(name)) for name in levels)]
    arrays = [_convert_series(values) for _, values in columns]
    return pa.table(arrays, [str(name) for name, _ in columns])


def _convert_series(values: Any) -> pa.Array:
    """Return `values` as an Arrow array. Mixed types, common in spreadsheets, become strings."""
    with suppress(pa.ArrowException, UnicodeError, OverflowError):
        column = pa.array(values, from_pandas=True)
        if not isinstance(column.type, pa.BaseExtensionType):  # a period is stored as a number
            return column
    cells = zip(values, values.isna(), strict=True)
    return to_string_array([None if is_null else format_cell(value) for value, is_null in cells])


def _resolve_column_labels(source: Source, frame: Any) -> Source:
    """Return `source` with integers that are column labels of `frame` converted to names."""

    def resolve_label(column: Any) -> Any:
        return str(column) if column is not None and column in frame else column

    text, carry = (tuple(map(resolve_label, columns)) for columns in (source.text, source.carry))
    return source._replace(text=text, carry=carry, id=resolve_label(source.id))
