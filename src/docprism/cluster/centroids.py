"""Unit-length cluster centroids of term weights and of embeddings."""

import numpy as np

from docprism.cluster.features import Features
from docprism.common.arrays import (
    FloatArray,
    IntArray,
    SparseMatrix,
    build_indicator,
    find_largest_indices,
    normalize_rows,
    normalize_sparse_rows,
)

MAX_CENTROID_TERMS = 200  # per centroid, since a model may store hundreds of centroids
MAX_EMBEDDING_FRACTION = 0.8  # below 1, so that documents with no embedding can be scored


def normalize_term_weights(features: Features) -> Features:
    """Return `features` with L2-normalized term rows, since some recipes leave them unscaled."""
    return features._replace(
        term_weights=normalize_sparse_rows(features.term_weights.astype(np.float64))
    )


def compute_embedding_fraction(features: Features, embedding_weight: float) -> float:
    """Return the embeddings' fraction of a similarity: `embedding_weight` capped, or 0 if none."""
    return min(embedding_weight, MAX_EMBEDDING_FRACTION) if features.has_embedding.any() else 0.0


def compute_term_centroids(features: Features, labels: IntArray, k: int) -> SparseMatrix:
    """Return (k, terms) unit centroids, pruned to their top terms. Skip negative `labels`."""
    sums = build_indicator(labels, k) @ features.term_weights
    for weights in np.split(sums.data, sums.indptr[1:-1]):
        is_pruned = np.ones(len(weights), bool)
        is_pruned[find_largest_indices(np.abs(weights), MAX_CENTROID_TERMS)] = False
        weights[is_pruned] = 0
    sums.eliminate_zeros()
    sums.sort_indices()
    return normalize_sparse_rows(sums)


def compute_embedding_centroids(features: Features, labels: IntArray, k: int) -> FloatArray:
    """Return (k, dims) unit centroids of `labels`; zero for a cluster with no embedded document."""
    return normalize_rows(build_indicator(labels, k) @ features.embeddings)
