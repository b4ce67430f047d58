"""Each cluster's association with a number, adjusted for the other clusters that are mentioned."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from docprism.analysis.metadata.group_tests import Contrasts
from docprism.common.arrays import (
    FloatArray,
    IntArray,
    SparseMatrix,
    count_document_frequencies,
    find_largest_indices,
)

MIN_OVERLAPPING_DOCUMENTS = 30  # with fewer, a regression cannot tell mentions from its intercept
MIN_DOCUMENTS = 5  # that mention a cluster, that do not, and per coefficient
MIN_DEGREES_OF_FREEDOM = 2
RANK_TOLERANCE = 1e-10
CHUNK_CELLS = 2_000_000


class ContrastingPassages(NamedTuple):
    """Indices of a cluster's passages from high- and low-valued documents, most typical first."""

    high: IntArray
    low: IntArray


def has_overlapping_clusters(mentions: SparseMatrix) -> bool:
    """Return whether enough documents in `mentions` have several clusters to adjust for them."""
    return bool(np.count_nonzero(np.diff(mentions.indptr) > 1) >= MIN_OVERLAPPING_DOCUMENTS)


def regress_on_mentions(
    values: FloatArray, mentions: SparseMatrix, lengths: IntArray | None
) -> Contrasts:
    """Return the least-squares coefficient of each column of `mentions` in predicting `values`.

    The documents' `lengths` are a covariate, since a longer document mentions more. A coefficient
    is NaN if its cluster is too rare, too frequent or collinear with others.
    """
    sizes = count_document_frequencies(mentions)
    support = np.minimum(sizes, len(values) - sizes)
    fitted = find_largest_indices(support.astype(float), len(values) // MIN_DOCUMENTS)
    fitted = fitted[support[fitted] >= MIN_DOCUMENTS]
    indicators = mentions[:, fitted]
    # The clusters without a coefficient share one, so that they do not confound the others.
    covariates = [np.ones(len(values)), np.diff(mentions.indptr) - np.diff(indicators.indptr)]
    if lengths is not None:
        log_lengths = np.log1p(lengths, dtype=float)
        log_lengths -= log_lengths.mean()
        covariates += [log_lengths, log_lengths**2]
    design = hstack([indicators, csr_array(np.column_stack(covariates))], "csr", float)
    results = np.full((len(Contrasts._fields), len(sizes)), np.nan)
    results[:, fitted] = np.array(_fit_least_squares(design, values))[:, : len(fitted)]
    return Contrasts(*results)


def _fit_least_squares(design: SparseMatrix, values: FloatArray) -> Contrasts:
    """Return the coefficients of the columns of `design`, which span an intercept, for `values`.

    A standard error is the larger of HC3 and the classical one, since a few equal ratings have no
    variance. The degrees of freedom are Kish's effective number of documents, less one.
    """
    values = values - values.mean()
    eigenvalues, eigenvectors = np.linalg.eigh((design.T @ design).toarray())
    in_span = eigenvalues > RANK_TOLERANCE * eigenvalues[-1]
    basis = eigenvectors[:, in_span]
    inverse = (basis / eigenvalues[in_span]) @ basis.T
    coefficients = inverse @ (design.T @ values)
    squared_residuals = (values - design @ coefficients) ** 2
    residual_count = len(values) - basis.shape[1]

    robust_variances, fourth_powers = np.zeros((2, len(inverse)))
    chunk_size = max(1, CHUNK_CELLS // len(inverse))
    for start in range(0, len(values), chunk_size):
        rows = slice(start, start + chunk_size)
        weights = design[rows] @ inverse  # each document's weight in each coefficient
        leverages = np.minimum(design[rows].multiply(weights).sum(axis=1), 1 - 1e-6)
        weights **= 2
        robust_variances += (squared_residuals[rows] / (1 - leverages) ** 2) @ weights
        fourth_powers += np.einsum("ij,ij->j", weights, weights)

    # The floor keeps rounding errors of an exact fit from counting as effects.
    variance = max(squared_residuals.sum() / residual_count, RANK_TOLERANCE * values.var())
    errors = np.sqrt(np.maximum(robust_variances, variance * inverse.diagonal()))
    effective_counts = inverse.diagonal() ** 2 / np.where(fourth_powers > 0, fourth_powers, np.inf)
    degrees_of_freedom = np.minimum(effective_counts - 1, residual_count)
    is_estimable = (basis**2).sum(axis=1) > 1 - 1e-6
    is_estimable &= degrees_of_freedom >= MIN_DEGREES_OF_FREEDOM
    return Contrasts(*np.where(is_estimable, [coefficients, errors, degrees_of_freedom], np.nan))


def select_contrasting_passages(
    clusters: IntArray, typicality: FloatArray, numbers: FloatArray, count: int
) -> dict[int, ContrastingPassages]:
    """Return up to `count` typical passages from high- and from low-valued documents, by label.

    The arrays have each passage's cluster label, its typicality and its document's number, or NaN.
    High and low are the top and bottom thirds of all `numbers`, so a cluster may lack one.
    """
    is_valid = (clusters >= 0) & ~np.isnan(numbers)
    if not is_valid.any():
        return {}
    low, high = np.quantile(numbers[is_valid], (1 / 3, 2 / 3), method="inverted_cdf")
    # Where most ratings are equal the thirds meet, and the mean decides that rating's side.
    mean = np.clip(numbers[is_valid].mean(), numbers[is_valid].min(), numbers[is_valid].max())
    sides = (numbers >= high) & (numbers > mean), (numbers <= low) & (numbers < mean)
    passages = {}
    for label in np.unique(clusters[is_valid]).tolist():
        members = (np.flatnonzero(side & (clusters == label)) for side in sides)
        passages[label] = ContrastingPassages(
            *(rows[find_largest_indices(typicality[rows], count)] for rows in members)
        )
    return passages
