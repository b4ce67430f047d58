"""Fitting a linear head that reproduces a partition and generalizes it to new documents."""

from typing import NamedTuple

import numpy as np

from docprism.cluster.model.heads import LinearHead
from docprism.cluster.search.embedding_weight import compute_score_factors
from docprism.cluster.search.multinomial import SMOOTHING, compute_term_weights
from docprism.common.arrays import FloatArray, IntArray, SparseMatrix, compute_softmax

TARGET_INVERSE_TEMPERATURE = 2.0  # the middle of the annealing range
GRADIENT_STEP_COUNT = 20  # fixed, to keep the cost linear and the head near its initialization
MOMENTUM = 0.85
DAMPING = 5.0  # in documents; slows the updates of terms and axes with less support
ARGMAX_MARGIN = 1e-3  # well above rounding


class Clustering(NamedTuple):
    """A final partition. Its head uses embeddings only if `embedding_weight` is above 0."""

    labels: IntArray
    targets: FloatArray  # (n, k) soft memberships, which preserve uncertainty
    stability: FloatArray | None = None
    embedding_weight: float = 0.0
    has_structure: bool = True
    has_background: bool = False  # whether the last column of `targets` is that of no cluster
    step_count: int = GRADIENT_STEP_COUNT


def fit_linear_head(
    counts: SparseMatrix, idf: FloatArray, embeddings: FloatArray | None, clustering: Clustering
) -> LinearHead:
    """Return a head for `clustering`: naive Bayes and nearest centroid, then logistic regression.

    `counts` is (n, m), `idf` (m,) and `embeddings` (n, e). Naive Bayes weights rare terms highly,
    which short documents need. The regression discounts correlated terms, and compensates for the
    neighbor votes that a head cannot use.
    """
    targets, tfidf = clustering.targets.astype(np.float32), compute_term_weights(counts, idf)
    weight = clustering.embedding_weight
    if embeddings is None or not weight:
        embeddings, weight = np.zeros((len(targets), 0), np.float32), 0
    mean, scale = embeddings.mean(axis=0), np.sqrt(embeddings.var(axis=0).sum()) or 1
    points = ((embeddings - mean) / scale).astype(np.float32)

    term_factor, embedding_factor = compute_score_factors(weight)
    # Dividing by the idf cancels it in the rows, except for its effect on their norm.
    term_scales = (term_factor * idf[tfidf.indices].mean() / idf).astype(np.float32)
    term_coef = _compute_log_ratios(compute_term_weights(counts), targets) * term_scales[:, None]
    centroids = points.T @ targets / (targets.sum(axis=0) + 1)
    bias = -embedding_factor * (centroids**2).sum(axis=0) / 2
    initial = [term_coef, embedding_factor * centroids, bias]

    term_coef, embedding_coef, bias = (
        array.astype(np.float64) / TARGET_INVERSE_TEMPERATURE
        for array in _minimize_cross_entropy(initial, tfidf, points, targets, clustering.step_count)
    )
    _restore_empty_clusters(term_coef, tfidf, points @ embedding_coef + bias, clustering.labels)
    embedding_coef /= scale
    arrays = [term_coef, embedding_coef, bias - mean @ embedding_coef]
    if clustering.has_background:
        arrays = [array[..., :-1] - array[..., -1:] for array in arrays]
    term_coef, embedding_coef, bias = arrays
    return LinearHead(
        term_coef, embedding_coef if weight else None, bias, clustering.has_background
    )


def _minimize_cross_entropy(
    initial: list[FloatArray],
    tfidf: SparseMatrix,
    points: FloatArray,
    targets: FloatArray,
    step_count: int,
) -> list[FloatArray]:
    """Return the parameters after `step_count` preconditioned Nesterov steps from `initial`."""
    term_steps = 1 / (tfidf.T @ tfidf.sum(axis=1) + DAMPING)[:, None]
    ridge = DAMPING * np.eye(points.shape[1], dtype=np.float32)
    axis_steps = np.linalg.inv(points.T @ points + ridge)
    ahead, current = initial, initial
    for _ in range(step_count):
        term_coef, embedding_coef, bias = ahead
        residuals = targets - compute_softmax(tfidf @ term_coef + points @ embedding_coef + bias)
        previous = current
        current = [
            term_coef + term_steps * (tfidf.T @ residuals),
            embedding_coef + axis_steps @ (points.T @ residuals),
            bias + residuals.mean(axis=0),
        ]
        ahead = [new + MOMENTUM * (new - old) for new, old in zip(current, previous, strict=True)]
    return current


def _restore_empty_clusters(
    term_coef: FloatArray, tfidf: SparseMatrix, other_scores: FloatArray, labels: IntArray
) -> None:
    """Raise `term_coef` in place until each cluster in `labels` is predicted for some member.

    Only the terms of its closest member are raised: a higher bias would also capture every short
    document.
    """
    for _ in range(term_coef.shape[1]):  # a cluster can capture another's only document
        scores = tfidf @ term_coef + other_scores
        empty_clusters = np.setdiff1d(labels, scores.argmax(axis=1))
        if not len(empty_clusters):
            break
        for cluster in empty_clusters:
            members = np.flatnonzero(labels == cluster)
            margins = scores[members].max(axis=1) - scores[members, cluster]
            closest = tfidf[[members[margins.argmin()]]]
            term_coef[closest.indices, cluster] += (margins.min() + ARGMAX_MARGIN) * closest.data


def _compute_log_ratios(weights: SparseMatrix, targets: FloatArray) -> FloatArray:
    """Return the (m, k) log P(term given cluster), minus its mean over the clusters."""
    totals = weights.T @ targets
    totals += SMOOTHING * totals.mean()
    log_probs: FloatArray = np.log(totals / totals.sum(axis=0))
    log_probs -= log_probs.mean(axis=1, keepdims=True)
    return log_probs
