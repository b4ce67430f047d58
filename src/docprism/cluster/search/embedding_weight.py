"""Estimating the weight of the embeddings from how well they predict held-out terms."""

from typing import NamedTuple

import numpy as np

from docprism.cluster.search.neighbors import find_nearest_neighbors
from docprism.common.arrays import (
    FloatArray,
    SparseMatrix,
    count_document_frequencies,
    replace_values,
)

NEIGHBOR_POOL_SIZE = 3000  # candidate documents of the neighbor search
HOLDOUT_DOCUMENT_COUNT = 500  # documents whose terms are split
# of the pool: about one topic, so duplicates and replies do not dominate
NEIGHBOR_FRACTION = 1 / 15
MIN_Z_SCORE = 3.0  # standard errors by which a holdout score must exceed 0
MAX_EMBEDDING_WEIGHT = 0.98  # below 1, so that terms can still break ties
EMBEDDING_SCORE_SCALE = 24.0  # at a weight of 1, in units of the term log-likelihood
TERM_DECAY_THRESHOLD = 0.75  # above this embedding weight, term scores are scaled down
# below this, terms reach about half of the embeddings' holdout score
TERMS_ONLY_WEIGHT_THRESHOLD = 0.7
MIN_MEAN_TERM_COUNT = 30  # per document; with fewer, a terms-only search overfits
CLOSED_VOCABULARY_SIZE = 300  # as in forms and logs, where every term recurs
CLOSED_VOCABULARY_RARE_FRACTION = 0.02
UNRELATED_NMI_THRESHOLD = 0.3  # two partitions with a lower NMI count as unrelated


class EmbeddingWeight(NamedTuple):
    """The embeddings' weight, and when a separate terms-only search may override the joint one."""

    weight: float  # from 0 to 1
    override_threshold: float = 0  # override only if the two searches' NMI is below this


def compute_score_factors(weight: float) -> tuple[float, float]:
    """Return the factors of the term and embedding scores for the embedding `weight`."""
    return min(1, (1 - weight) / (1 - TERM_DECAY_THRESHOLD)), EMBEDDING_SCORE_SCALE * weight


def estimate_embedding_weight(
    tfidf: SparseMatrix, embeddings: FloatArray, rng: np.random.Generator
) -> EmbeddingWeight:
    """Return the embeddings' fraction of the two views' summed holdout scores.

    `tfidf` is (n, m) and `embeddings` (n, d). Half of each query document's terms are held out. A
    view's score is their overlap with the document's nearest neighbors, minus that with an average
    document. The term view finds its neighbors with the other half.
    """
    if lacks_shared_terms(tfidf):
        return EmbeddingWeight(MAX_EMBEDDING_WEIGHT)
    pool, embeddings = tfidf[:NEIGHBOR_POOL_SIZE], embeddings[:NEIGHBOR_POOL_SIZE]
    queries = pool[:HOLDOUT_DOCUMENT_COUNT]
    is_visible = rng.random(queries.nnz) < 0.5
    term_similarities, overlaps = (
        (replace_values(queries, queries.data * mask) @ pool.T).toarray()
        for mask in (is_visible, ~is_visible)
    )
    overlaps = _double_center(overlaps)
    k = max(1, round(NEIGHBOR_FRACTION * len(embeddings)))
    term_scores, embedding_scores = (
        np.take_along_axis(overlaps, find_nearest_neighbors(similarities, k), 1).mean(axis=1)
        for similarities in (term_similarities, embeddings[:HOLDOUT_DOCUMENT_COUNT] @ embeddings.T)
    )
    if not _is_significant(term_scores) and not _is_significant(embedding_scores):
        return EmbeddingWeight(0.5)  # undecidable: too few documents, or uninformative terms
    if not _is_significant(embedding_scores) and _is_significant(term_scores - embedding_scores):
        return EmbeddingWeight(0.0)
    term_mean, embedding_mean = max(term_scores.mean(), 0), max(embedding_scores.mean(), 0)
    weight = min(float(embedding_mean / (term_mean + embedding_mean)), MAX_EMBEDDING_WEIGHT)
    if _is_closed_vocabulary(tfidf):
        return EmbeddingWeight(weight, override_threshold=1)
    has_many_terms = (
        weight < TERMS_ONLY_WEIGHT_THRESHOLD and tfidf.nnz >= MIN_MEAN_TERM_COUNT * tfidf.shape[0]
    )
    return EmbeddingWeight(weight, UNRELATED_NMI_THRESHOLD if has_many_terms else 0)


def lacks_shared_terms(matrix: SparseMatrix) -> bool:
    """Return whether most rows of `matrix` have at most one term that another row also has."""
    is_shared = count_document_frequencies(matrix) > 1
    return bool(np.median(np.diff(matrix[:, is_shared].indptr)) <= 1)


def _is_closed_vocabulary(tfidf: SparseMatrix) -> bool:
    """Return whether `tfidf` has few terms and almost no rare ones for an encoder to relate."""
    frequencies = count_document_frequencies(tfidf)
    return bool(
        len(frequencies) < CLOSED_VOCABULARY_SIZE
        and frequencies[frequencies < 3].sum() < CLOSED_VOCABULARY_RARE_FRACTION * frequencies.sum()
    )


def _double_center(overlaps: FloatArray) -> FloatArray:
    """Return `overlaps` minus column and row means, since some documents overlap with all."""
    np.fill_diagonal(overlaps, np.nan)
    overlaps = overlaps - np.nanmean(overlaps, axis=0)
    centered: FloatArray = overlaps - np.nanmean(overlaps, axis=1, keepdims=True)
    return centered


def _is_significant(scores: FloatArray) -> bool:
    """Return whether the mean of `scores` is more than MIN_Z_SCORE standard errors above 0."""
    return bool(scores.mean() > MIN_Z_SCORE * scores.std() / np.sqrt(len(scores)))
