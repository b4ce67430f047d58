"""Tests for cluster structure against null models, since a search partitions even pure noise."""

import numpy as np
from scipy.sparse import coo_array

from docprism.cluster.mixture import kmeans
from docprism.cluster.search.embedding_weight import lacks_shared_terms
from docprism.cluster.search.multinomial import compute_term_weights
from docprism.cluster.search.search_features import SearchFeatures
from docprism.common.arrays import (
    FloatArray,
    IntArray,
    SparseMatrix,
    normalize_rows,
    replace_values,
)
from docprism.config.settings import FittingSettings
from docprism.decomposition.term_weighting import compute_idf

PERMUTATION_COUNT = 20
# In standard deviations of the shuffled copies. With many entries, a few pairs such as "not" and
# "not good" stand out on their own, so the margin grows with the root of their number.
Z_SCORE_BOUNDS, ENTRIES_PER_SQUARE = (3.0, 8.0), 64
SAMPLE_SIZE_BOUNDS = 200, 1000  # minimum and maximum number of documents tested
TARGET_NONZERO_COUNT = 15_000
MAX_COUNT, MAX_MEDIAN_COUNT = 100, 20  # a user's matrix may hold any values
# The test has too little power below MIN_DOCUMENTS, or below both SMALL_ counts.
MIN_DOCUMENTS, SMALL_DOCUMENT_COUNT, SMALL_NONZERO_COUNT = 20, 50, 200
# Relative to clusters of Gaussian noise. Embeddings of random words cluster slightly around
# frequent words, so embeddings that correlate with the terms get the stricter test.
MAX_WITHIN_SPREAD_RATIO = 0.5  # of the null's within-cluster variance fraction
MIN_SEPARATION_RATIO = 1.35  # times the null's ratio of between- to within-cluster variance
# Numbers of leading principal components, and the limit on their spread relative to the null's.
# Random words reach 0.7 to 1, and lists of related words 0.2 to 0.5.
LEADING_COMPONENT_COUNTS, MAX_LEADING_SPREAD_RATIO = (3, 5, 8), 0.6
MAX_LEADING_FRACTION = 0.25  # of the dimensions; in more, unit length makes the points non-Gaussian
NULL_REPEAT_COUNT = 5


def has_structure(features: SearchFeatures, labels: IntArray, rng: np.random.Generator) -> bool:
    """Return whether `features` differ from noise, or have too few documents to test."""
    min_count = SMALL_DOCUMENT_COUNT if features.counts.nnz < SMALL_NONZERO_COUNT else MIN_DOCUMENTS
    if len(labels) < min_count:
        return True
    if _has_term_association(features.counts, rng):
        return True
    if _has_embedding_clusters(features, labels, rng):
        return True
    return lacks_shared_terms(features.counts) and _has_leading_clusters(features.embeddings, rng)


def _has_term_association(counts: SparseMatrix, rng: np.random.Generator) -> bool:
    """Return whether terms co-occur in `counts` more than after shuffling: a permutation test."""
    sample_size = np.clip(np.searchsorted(counts.indptr, TARGET_NONZERO_COUNT), *SAMPLE_SIZE_BOUNDS)
    counts = counts[:sample_size].tocoo()
    # Mostly large values, such as play counts or prices, are treated as binary.
    is_count_data = np.median(counts.data) <= MAX_MEDIAN_COUNT
    repeats = np.ceil(np.minimum(counts.data, MAX_COUNT if is_count_data else 1)).astype(int)
    rows, terms = np.repeat(counts.row, repeats), np.repeat(counts.col, repeats)
    observed, *shuffled = (
        compute_term_association(_build_tfidf(rows, rng.permutation(terms) if index else terms))
        for index in range(PERMUTATION_COUNT + 1)
    )
    margin = np.clip(np.sqrt(counts.nnz / ENTRIES_PER_SQUARE), *Z_SCORE_BOUNDS)
    return bool(observed > np.mean(shuffled) + margin * np.std(shuffled, ddof=1))


def _build_tfidf(rows: IntArray, terms: IntArray) -> SparseMatrix:
    """Return the tf-idf matrix of the tokens at (`rows`, `terms`)."""
    counts = coo_array((np.ones(len(rows)), (rows, terms))).tocsr()
    return compute_term_weights(counts, compute_idf(counts))


def compute_term_association(weights: SparseMatrix) -> float:
    """Return how strongly documents that share one term of `weights` also share another.

    With centred columns, it sums x[i, s] x[j, s] x[i, t] x[j, t] over i ≠ j and s ≠ t.
    """
    n, means = weights.shape[0], weights.mean(axis=0, dtype=np.float64)
    gram = _compute_centered_gram(weights)
    zero_counts = n - np.bincount(weights.indices, minlength=len(means))
    squares = (weights.data - means[weights.indices]) ** 2
    second_moments, fourth_moments = (
        replace_values(weights, squares**power).sum(axis=0) + zero_counts * means ** (2 * power)
        for power in (1, 2)
    )
    return float(np.vdot(gram, gram) - (second_moments**2 - fourth_moments).sum())


def _compute_centered_gram(weights: SparseMatrix) -> FloatArray:
    """Return the (n, n) Gram matrix of column-centered `weights`, with a zero diagonal."""
    means = weights.mean(axis=0, dtype=np.float64)
    offsets = weights @ means
    gram: FloatArray = (weights @ weights.T).toarray() - offsets - offsets[:, None] + means @ means
    np.fill_diagonal(gram, 0)
    return gram


def _has_embedding_clusters(
    features: SearchFeatures, labels: IntArray, rng: np.random.Generator
) -> bool:
    """Return whether `labels` are more compact than clusters of matched Gaussian noise."""
    if not features.embeddings.size:
        return False
    rows = slice(SAMPLE_SIZE_BOUNDS[1])
    points, labels = features.embeddings[rows], np.unique(labels[rows], return_inverse=True)[1]
    noise = normalize_rows(rng.standard_normal(points.shape) * points.std(axis=0))
    observed = _compute_within_ratio(points, labels)
    null = _compute_kmeans_ratio(noise, labels.max() + 1, rng)
    if _is_correlated(points, features.term_weights[rows]):
        return observed < MAX_WITHIN_SPREAD_RATIO * null
    return (1 - observed) * null > MIN_SEPARATION_RATIO * (1 - null) * observed


def _has_leading_clusters(embeddings: FloatArray, rng: np.random.Generator) -> bool:
    """Return whether the leading columns of `embeddings` cluster more tightly than Gaussian noise.

    Most of the variance of single words is their own, and hides their topics in the full space.
    """
    for dims in LEADING_COMPONENT_COUNTS:
        if dims > MAX_LEADING_FRACTION * embeddings.shape[1]:
            break
        points = embeddings[: SAMPLE_SIZE_BOUNDS[1], :dims]
        noises = rng.standard_normal((NULL_REPEAT_COUNT, *points.shape)) * points.std(axis=0)
        observed, *nulls = (
            _compute_kmeans_ratio(sample, dims + 1, rng) for sample in (points, *noises)
        )
        if observed < MAX_LEADING_SPREAD_RATIO * np.mean(nulls):
            return True
    return False


def _compute_kmeans_ratio(points: FloatArray, k: int, rng: np.random.Generator) -> float:
    """Return the within-cluster fraction of the variance of `points` in `k` k-means clusters."""
    fit = kmeans.fit_kmeans(kmeans.TiledPoints.from_array(points), k, FittingSettings(), rng)
    return _compute_within_ratio(points, fit.labels)


def _is_correlated(points: FloatArray, weights: SparseMatrix) -> bool:
    """Return whether documents that share terms in `weights` have more similar `points`."""
    products = np.triu(_compute_centered_gram(weights) * (points @ points.T))
    return bool(products.sum() > Z_SCORE_BOUNDS[0] * np.linalg.norm(products))


def _compute_within_ratio(points: FloatArray, labels: IntArray) -> float:
    """Return the within-cluster fraction of the total variance of `points`."""
    within = sum(
        points[labels == cluster].var(axis=0).sum() * np.mean(labels == cluster)
        for cluster in np.unique(labels)
    )
    return float(within / points.var(axis=0).sum())
