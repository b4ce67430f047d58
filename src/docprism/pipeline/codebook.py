"""Combines the user's categories with the examples in a column of the collection."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from docprism.common.arrays import DigestArray, IntArray
from docprism.common.digests import BLANK_DIGEST
from docprism.common.document_metadata import StringColumn
from docprism.config.categories import (
    Category,
    build_category,
    normalize_category_name,
    validate_categories,
)
from docprism.errors import DocprismError, format_list, suggest_match
from docprism.pipeline.params import CodebookParams
from docprism.readers.codebook import read_codebook

EXAMPLE_SEPARATOR = "|"
UNKNOWN = -1
# What R, pandas and databases write for a blank, unless a listed category has that name.
MISSING_VALUES = {"", "na", "n/a", "nan", "null", "<na>", "#n/a"}


class Examples(NamedTuple):
    """The distinct documents to which the user gave a category, in digest order.

    With passages, a document has an entry for each of its categories.
    """

    rows: IntArray
    digests: DigestArray
    categories: IntArray  # the index of each one's category


class Codebook(NamedTuple):
    """The user's categories and examples. `notes` are for the summary."""

    categories: list[Category]
    examples: Examples
    discovers_clusters: bool
    notes: list[str]


def build_codebook(
    params: CodebookParams,
    cells: pa.ChunkedArray | None,
    digests: DigestArray,
    ids: StringColumn,
    has_passages: bool = False,
) -> Codebook:
    """Return the codebook of `params` and the example column's `cells`, if there are any.

    `cells`, `digests` and `ids` have a row for each document. Unless it `has_passages`, a document
    is an example of the first category in its cell.
    """
    listed = params.settings.categories
    categories = read_codebook(listed) if isinstance(listed, str) else list(listed)
    if cells is None:
        cells = pa.chunked_array([], pa.large_string())
    values = cells.unique().drop_null()
    categories = categories or _list_example_categories(values.to_pylist(), cells)
    indices = {normalize_category_name(entry.name): row for row, entry in enumerate(categories)}
    value_rows = pc.index_in(cells, values).fill_null(-1).to_numpy()
    codes_by_value = []
    for value_index, value in enumerate(values.to_pylist()):
        names = _split_cell(value, indices)
        for name in names:
            if normalize_category_name(name) not in indices:
                [document_id] = ids.take(np.flatnonzero(value_rows == value_index)[:1]).to_pylist()
                raise DocprismError(_format_unknown_example(name, document_id, categories))
        codes_by_value.append([*dict.fromkeys(indices[normalize_category_name(n)] for n in names)])
    code_sets = [tuple(sorted(codes if has_passages else codes[:1])) for codes in codes_by_value]
    examples, notes = _collect_examples(code_sets, value_rows, digests)
    multiple_values = [index for index, codes in enumerate(codes_by_value) if codes[1:]]
    if not has_passages and (count := np.count_nonzero(np.isin(value_rows, multiple_values))):
        notes.append(
            f"examples with several categories count only for the first: there are {count:,}. "
            "With text_unit: passage, all count"
        )
    if len(cells) and not len(examples.rows):
        notes.append("no document has a category in 'example_column', so only the names guide")
    discovers_clusters = _validate_cluster_counts(params, len(categories))
    return Codebook(categories, examples, discovers_clusters, notes)


def _split_cell(cell: str, known_names: Sequence[str] | dict[str, int]) -> list[str]:
    """Return the category names in `cell`. One of `known_names` may contain the separator."""
    if normalize_category_name(cell) in known_names:
        return [cell]
    return [
        name.strip()
        for name in cell.split(EXAMPLE_SEPARATOR)
        if (key := normalize_category_name(name)) in known_names or key not in MISSING_VALUES
    ]


def _list_example_categories(values: list[str], cells: pa.ChunkedArray) -> list[Category]:
    """Return the categories in `values` in alphabetical order, each in its commonest spelling."""
    counts = {row["values"]: row["counts"] for row in pc.value_counts(cells).to_pylist()}
    spellings: dict[str, str] = {}
    for value in sorted(values, key=lambda value: (-counts[value], value)):
        for name in _split_cell(value, ()):
            spellings.setdefault(normalize_category_name(name), name)
    if not spellings:
        raise DocprismError(
            "no document has a category in 'example_column'. Fill in some cells, or list the "
            "names in 'categories'."
        )

    def build_sort_key(name: str) -> str:  # so that 10 follows 9
        return re.sub(r"\d+", lambda match: match[0].zfill(12), name)

    categories = [build_category(spellings[key]) for key in sorted(spellings, key=build_sort_key)]
    validate_categories(categories, ["'example_column'"] * len(categories))
    return categories


def _format_unknown_example(name: str, document_id: str, categories: list[Category]) -> str:
    names = [category.name for category in categories]
    return (
        f"the document '{document_id}' is an example of '{name[:200]}', which is not among the "
        f"categories ({format_list(names, max_items=12)}).{suggest_match(name[:200], names)} "
        "Correct that cell, or add the category."
    )


def _collect_examples(
    code_sets: list[tuple[int, ...]], set_indices: IntArray, digests: DigestArray
) -> tuple[Examples, list[str]]:
    """Return the examples among the documents with these `digests`, and notes on them.

    A document has the categories in `code_sets` at its entry of `set_indices`, or none for -1.
    A model cannot tell identical texts apart, so all get the categories that most of them have.
    """
    distinct_sets = sorted(set(filter(None, code_sets)))
    numbers = {codes: number for number, codes in enumerate(distinct_sets)}
    labels = np.array([*(numbers.get(codes, UNKNOWN) for codes in code_sets), UNKNOWN])[set_indices]
    rows = np.flatnonzero(labels != UNKNOWN)
    notes = []
    if blank_count := np.count_nonzero(digests[rows] == BLANK_DIGEST):
        notes.append(f"examples with no text are in no category: there are {blank_count:,}")
    rows = rows[digests[rows] != BLANK_DIGEST]
    pairs = np.column_stack([digests[rows], labels[rows].astype(np.uint64)])
    pairs, first_indices, counts = np.unique(pairs, axis=0, return_index=True, return_counts=True)
    order = np.lexsort((-counts, pairs[:, 0]))
    winners = order[np.unique(pairs[order, 0], return_index=True)[1]]
    if overruled_count := len(rows) - counts[winners].sum():
        notes.append(
            "examples with the same text all get the category that most of them have, which "
            f"changed {overruled_count:,}"
        )
    rows = rows[first_indices[winners]]
    codes = [distinct_sets[label] for label in labels[rows]]
    rows = np.repeat(rows, np.array(list(map(len, codes)), int))
    return Examples(rows, digests[rows], np.array([*chain(*codes)], int)), notes


def _validate_cluster_counts(params: CodebookParams, category_count: int) -> bool:
    """Return whether further clusters are sought; raise if `params.clusters` rules out a fit."""
    discovers_clusters = params.settings.discover_clusters
    if params.clusters == "auto":
        return discovers_clusters
    if min(params.clusters) < category_count:
        raise DocprismError(
            f"{min(params.clusters)} clusters were requested, but there are {category_count} "
            f"categories, and each is a cluster. Ask for {category_count} or more, or for auto."
        )
    if not discovers_clusters and category_count not in params.clusters:
        raise DocprismError(
            f"{min(params.clusters)} clusters were requested, but discover_clusters is false and "
            f"there are {category_count} categories. Remove one of the two settings."
        )
    return discovers_clusters and max(params.clusters) > category_count
