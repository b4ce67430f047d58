"""Converts categories and examples, as Python programs hold them, to a codebook."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from docprism.common.passages import has_passages
from docprism.config.settings import Collection
from docprism.errors import DocprismError
from docprism.pipeline.codebook import EXAMPLE_SEPARATOR, Codebook, build_codebook
from docprism.pipeline.params import CodebookParams
from docprism.readers.codebook import convert_codebook_rows
from docprism.readers.corpus import Corpus, to_string_array
from docprism.readers.in_memory_input import convert_to_corpus
from docprism.readers.tabular.table import format_cell


def convert_categories(categories: Any) -> Any:
    """Return the parameter `categories` as a config value.

    It may also be a frame, or a mapping from each name to a description or a list of keywords.
    """
    if hasattr(categories, "column_names") or hasattr(categories, "columns"):
        table = pa.table(categories)
        rows = [table.column_names, *(row.values() for row in table.to_pylist())]
        cells = [[format_cell(value).strip() for value in row] for row in rows]
        return [entry._asdict() for entry in convert_codebook_rows(list(enumerate(cells)))]
    if isinstance(categories, Mapping):
        return [
            {"name": name, "description" if isinstance(value, str | None) else "keywords": value}
            for name, value in categories.items()
        ]
    return categories.tolist() if hasattr(categories, "tolist") else categories


def build_corpus_codebook(
    documents: Any, examples: Any, corpus: Corpus, collection: Collection
) -> Codebook | None:
    """Return the codebook of `collection` and `examples`; None if the fit is unguided.

    `corpus` is the converted `documents`.
    """
    settings, cells = collection.category_settings, None
    if examples is not None:
        if collection.model or settings.example_column is not None:
            other = "model" if collection.model else "example_column"
            raise DocprismError(f"fit was given examples, and {other} is set. Remove one.")
        cells = _convert_examples(examples, documents, len(corpus.documents))
    elif settings.example_column is not None:
        source = collection.source._replace(carry=(settings.example_column,))
        if not (columns := convert_to_corpus(documents, source).passthrough_columns):
            raise DocprismError("example_column needs a table. Give fit(texts, examples=...).")
        [cells] = columns.values()
    elif not settings.is_guided:
        return None
    params = CodebookParams(settings, collection.defaults.clusters)
    digests, ids = corpus.documents["digest"].to_numpy(), corpus.documents["id"].combine_chunks()
    return build_codebook(params, cells, digests, ids, has_passages(corpus.documents))


def _convert_examples(examples: Any, documents: Any, row_count: int) -> pa.ChunkedArray:
    """Return `examples` as cells of an example column. A series is aligned with a frame's index."""
    is_indexed = hasattr(examples, "iloc") and hasattr(documents, "iloc")
    if is_indexed and not examples.index.equals(documents.index):
        if not examples.index.is_unique or not examples.index.isin(documents.index).all():
            raise DocprismError(
                "the index of examples does not match that of the documents. "
                "Give a series on their index, or a list in their order."
            )
        examples = examples.reindex(documents.index)
    values = examples.to_pylist() if hasattr(examples, "to_pylist") else examples
    if (
        isinstance(values, str | Mapping)
        or not hasattr(values, "__len__")
        or len(values) != row_count
    ):
        raise DocprismError(
            f"examples must be a list with an entry for each of the {row_count:,} documents: "
            "a category's name, or None where it is unknown."
        )
    cells = [
        EXAMPLE_SEPARATOR.join(map(format_cell, value))
        if isinstance(value, list | tuple | np.ndarray)
        else format_cell(value)
        for value in values
    ]
    return pa.chunked_array([to_string_array(cells)])
