"""Vocabulary selection, duplicate detection and term weighting for a recipe."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from docprism.common.arrays import (
    BoolArray,
    CountMatrices,
    FloatArray,
    IntArray,
    SparseMatrix,
    count_document_frequencies,
    normalize_sparse_rows,
    replace_values,
)
from docprism.config.settings import WeightingSettings
from docprism.decomposition.near_duplicates import NearDuplicates
from docprism.errors import DocprismError

IDF_FLOOR = 0.5  # the weight of a term that occurs in every document
SMALL_DOCUMENT_COUNT = 20
WEIGHTING_FORMULAS: dict[str, Callable[[FloatArray], FloatArray]] = {
    "counts": lambda counts: counts,
    "binary": np.ones_like,
    "log": np.log1p,
    "tfidf": np.log1p,
}


class WeightedMatrix(NamedTuple):
    """`matrix` has a row for each of `document_indices` and a column for each of `term_indices`."""

    matrix: SparseMatrix
    counts: SparseMatrix  # before weighting
    document_indices: IntArray
    fit_mask: BoolArray  # False for duplicates, which are assigned but not fitted on
    term_indices: IntArray
    idf: FloatArray
    # The documents, in or outside `matrix`, that `min_df` leaves empty or equal to another by
    # removing at least half of their tokens. Only an embedding tells them apart.
    rare_indices: IntArray
    vocabulary_error: str | None = None  # raised by a search that has no embeddings

    def list_sampled_indices(self) -> IntArray:
        """Return the indices of all documents that a search may use, with repeats."""
        return np.concatenate([self.document_indices, self.rare_indices])


def apply_weighting(
    counts: SparseMatrix, formula: str, idf: FloatArray, unit_documents: bool
) -> SparseMatrix:
    """Return `counts` under `formula`, times `idf`, with unit rows if `unit_documents`."""
    values = WEIGHTING_FORMULAS[formula](counts.data) * idf[counts.indices]
    weighted = replace_values(counts, values)
    return normalize_sparse_rows(weighted) if unit_documents else weighted


def compute_idf(counts: SparseMatrix) -> FloatArray:
    """Return the smoothed inverse document frequency of each column of `counts`."""
    frequencies = np.maximum(count_document_frequencies(counts), 1)
    idf: FloatArray = np.log((1 + counts.shape[0]) / frequencies)
    return idf + IDF_FLOOR


def compute_default_min_df(document_count: int) -> int:
    """Return the minimum document frequency for `document_count`: rarer terms link too few.

    A very small collection keeps every term, since nothing else may distinguish its documents.
    """
    return 1 if document_count < SMALL_DOCUMENT_COUNT else max(2, document_count // 10_000)


def mark_first_occurrences(matrix: SparseMatrix) -> BoolArray:
    """Return a mask of the rows of `matrix` that equal no earlier row."""
    probes = np.random.default_rng(0).standard_normal((matrix.shape[1], 2))
    signatures = np.ascontiguousarray(matrix @ probes).view(np.complex128).ravel()
    is_first = np.zeros(matrix.shape[0], bool)
    is_first[np.unique(signatures, return_index=True)[1]] = True
    return is_first


def fit_weighting(
    counts: CountMatrices,
    weighting: WeightingSettings,
    near_duplicates: NearDuplicates | None = None,
) -> WeightedMatrix:
    """Return `counts` weighted according to `weighting`, without rare terms or empty rows.

    With `weighting.drop_repeats`, only the representatives of `near_duplicates` are fitted on.
    """

    def mark_distinct_rows(matrix: SparseMatrix) -> BoolArray:
        if not weighting.drop_repeats:
            return np.ones(matrix.shape[0], bool)
        is_first = mark_first_occurrences(matrix)
        return near_duplicates.update_mask(is_first) if near_duplicates else is_first

    is_distinct = mark_distinct_rows(counts.total)
    totals = counts.total if is_distinct.all() else counts.total[is_distinct]
    terms = _select_terms(count_document_frequencies(totals), totals.shape[0], weighting)
    selected = counts.select_terms(terms, weighting.drop_repeats)
    rows = np.flatnonzero(np.diff(selected.indptr))
    fit_mask = mark_distinct_rows(selected)
    idf: FloatArray = np.ones(len(terms))
    if weighting.formula == "tfidf":
        idf = compute_idf(selected[rows[fit_mask[rows]]])
    lengths = counts.select_terms(slice(None), weighting.drop_repeats).sum(axis=1)
    is_rare = (is_distinct | (lengths == 0)) & (2 * selected.sum(axis=1) <= lengths)
    is_rare[rows[fit_mask[rows]]] = False
    selected = selected[rows]
    matrix = apply_weighting(selected, weighting.formula, idf, weighting.unit_documents)
    return WeightedMatrix(
        matrix, selected, rows, fit_mask[rows], terms, idf, np.flatnonzero(is_rare)
    )


def _select_terms(frequencies: IntArray, row_count: int, weighting: WeightingSettings) -> IntArray:
    """Return the indices of the terms whose document `frequencies` reach `weighting.min_df`."""
    min_df = compute_default_min_df(row_count) if weighting.min_df == "auto" else weighting.min_df
    terms = np.flatnonzero(frequencies >= min_df)
    if not len(terms):
        raise DocprismError(
            f"there is nothing to cluster, since no word is in {min_df} or more of the "
            f"{row_count:,} distinct documents. Add documents, or lower min_df: "
            "recipes: [{name: small, base: recommended, min_df: 1}]."
        )
    return terms
