"""Finds terms that are frequent in new documents although a fit had hardly seen them."""

import numpy as np
from scipy.special import bdtrc

from docprism.analysis.significance import SIGNIFICANCE_LEVEL
from docprism.cluster.search.multinomial import compute_term_weights
from docprism.common.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    SparseMatrix,
    count_document_frequencies,
)
from docprism.decomposition.term_weighting import compute_idf

MAX_FITTED_FREQUENCY = 3  # documents of the fit that may have an emerging term
MAX_DOCUMENT_FRACTION = 0.5  # a more frequent term is a new template, and no theme
RELATED_LEVEL = 0.01  # of the unadjusted test of a term that joins another's set
MIN_RELATED_Z_SCORE = 2.5
MAX_SET_COUNT = 20


def find_emerging_term_sets(
    counts: SparseMatrix, fitted_frequencies: FloatArray, fitted_count: float
) -> list[tuple[IntArray, IntArray]]:
    """Return the columns and the rows of `counts` for each set of related emerging terms.

    `fitted_frequencies` has each column's number of documents among the `fitted_count` of the fit.
    A set starts from a term whose rise is significant in a binomial test, by Bonferroni's bound.
    """
    row_count, frequencies = counts.shape[0], count_document_frequencies(counts)
    is_candidate = (fitted_frequencies <= MAX_FITTED_FREQUENCY) & (frequencies > 0)
    columns = np.flatnonzero(is_candidate & (frequencies <= MAX_DOCUMENT_FRACTION * row_count))
    totals = frequencies[columns] + fitted_frequencies[columns].astype(int)
    p_values = bdtrc(frequencies[columns] - 1, totals, row_count / (row_count + fitted_count))
    order = np.argsort(p_values, kind="stable")[: np.count_nonzero(p_values <= RELATED_LEVEL)]
    columns, p_values = columns[order], p_values[order]
    weights = compute_term_weights(counts, compute_idf(counts))
    has_term = (counts[:, columns] != 0).astype(np.float64).T.tocsr()
    is_unused, term_sets = np.ones(len(columns), bool), list[tuple[IntArray, IntArray]]()
    for start in np.flatnonzero(p_values <= SIGNIFICANCE_LEVEL / counts.shape[1]):
        if is_unused[start] and len(term_sets) < MAX_SET_COUNT:
            is_start = np.arange(len(columns)) == start
            is_member = is_start | (
                is_unused & _mark_related_terms(weights, has_term, has_term.T @ is_start > 0)
            )
            is_unused &= ~is_member
            term_sets.append((columns[is_member], np.flatnonzero(has_term.T @ is_member)))
    return term_sets


def _mark_related_terms(
    weights: SparseMatrix, has_term: SparseMatrix, is_selected: BoolArray
) -> BoolArray:
    """Return which terms' documents resemble the `is_selected` rows of `weights` beyond chance.

    `has_term` is (terms, rows). Synonyms seldom share a document, but they share their context.
    """
    selected, mean = weights[is_selected].sum(axis=0), weights.mean(axis=0)
    # A selected row is compared with the other selected rows.
    similarities = (weights @ selected - is_selected) / (is_selected.sum() - is_selected)
    similarities -= weights @ mean
    scores = (similarities - similarities.mean()) / (similarities.std() or 1)
    is_related: BoolArray = has_term @ scores >= MIN_RELATED_Z_SCORE * np.sqrt(has_term.sum(axis=1))
    return is_related
