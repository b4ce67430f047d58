"""Generalizes a user's corrections to the similar documents of the same cluster."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from docprism.cluster.features import Features
from docprism.cluster.model.heads import LinearHead
from docprism.cluster.search.category_prior import TERM_WEIGHT, Vectors
from docprism.cluster.search.neighbors import find_top_columns
from docprism.common.arrays import BoolArray, FloatArray, scale_rows

MAX_DOCUMENT_COUNT = 2000  # callers pass no more, since the kernel is dense
NEIGHBOR_COUNT = 10
SMOOTHING_STEP_COUNT = 2
KERNEL_VARIANCE = 3.0  # of the change in a logit
LOGIT_FACTOR = 0.5  # the model's logits are too confident where it is wrong
MAX_LOGIT = 4.0
NEWTON_STEP_COUNT = 25
RIDGE = 0.3


def fit_correction_head(
    features: Features, log_odds: FloatArray, is_labeled: BoolArray, is_positive: BoolArray
) -> LinearHead:
    """Return a head that is positive for the documents of a cluster that belong to another.

    `log_odds`, (n,), are the model's for that other cluster. The user has put the `is_labeled`
    documents in a cluster, and the `is_positive` ones in that other. This is Gaussian process
    classification with the log odds as its prior mean, on a kernel smoothed over neighbors: a
    correction reaches the dense region around it, and little else.
    """
    kernel = _compute_kernel(features)
    covariances = KERNEL_VARIANCE * _smooth_kernel(_center_kernel(kernel))[:, is_labeled]
    prior_means = np.clip(LOGIT_FACTOR * log_odds, -MAX_LOGIT, 0)
    labeled_covariances, targets = covariances[is_labeled], is_positive[is_labeled]
    weights = np.zeros(len(targets))
    for _ in range(NEWTON_STEP_COUNT):
        probabilities = expit(prior_means[is_labeled] + labeled_covariances @ weights)
        curvatures = probabilities * (1 - probabilities) + 0.02
        hessian = np.eye(len(targets)) + curvatures[:, None] * labeled_covariances
        weights += 0.7 * np.linalg.solve(hessian, targets - probabilities - weights)
    return _fit_ridge_head(features, kernel, prior_means + covariances @ weights)


def fit_binary_head(features: Features, is_positive: BoolArray) -> LinearHead:
    """Return a head that is positive for the `is_positive` rows of `features`, and their like."""
    logits = np.where(is_positive, MAX_LOGIT, -MAX_LOGIT)
    return _fit_ridge_head(features, _compute_kernel(features), logits)


def _get_vectors(features: Features) -> Vectors:
    embeddings = features.embeddings
    if embeddings is None:
        embeddings = np.zeros((len(features.digests), 0))
    return Vectors(features.term_weights, embeddings)


def _compute_kernel(features: Features) -> FloatArray:
    """Return the (n, n) inner products of `features` in both views."""
    vectors = _get_vectors(features)
    return vectors.compute_products(vectors).astype(np.float64)


def _center_kernel(kernel: FloatArray) -> FloatArray:
    centered: FloatArray = kernel - kernel.mean(0) - kernel.mean(1)[:, None] + kernel.mean()
    return centered


def _smooth_kernel(kernel: FloatArray) -> FloatArray:
    """Return the cosines between the points of `kernel`, each averaged with its neighbors."""
    n = len(kernel)
    neighbors = find_top_columns(kernel, min(NEIGHBOR_COUNT + 1, max(n // 4, 1)))
    indptr = neighbors.shape[1] * np.arange(n + 1)
    graph = csr_array((np.ones(neighbors.size), neighbors.ravel(), indptr), (n, n))
    graph = graph + graph.T
    graph = scale_rows(graph, 1 / np.maximum(graph.sum(axis=1), 1))
    for _ in range(SMOOTHING_STEP_COUNT):
        kernel = graph @ (graph @ kernel).T
    norms = np.sqrt(kernel.diagonal().clip(1e-9))
    cosines: FloatArray = kernel / norms / norms[:, None]
    return cosines


def _fit_ridge_head(features: Features, kernel: FloatArray, logits: FloatArray) -> LinearHead:
    """Return the ridge regression of `logits` on `features`, whose inner products are `kernel`."""
    logits = logits.clip(-MAX_LOGIT, MAX_LOGIT)
    ridge = RIDGE * kernel.diagonal().mean() * np.eye(len(kernel)) + 1e-9
    weights = np.linalg.solve(_center_kernel(kernel) + ridge, logits - logits.mean())[:, None]
    term_coefficients = csr_array(TERM_WEIGHT * (features.term_weights.T @ weights))
    embeddings = features.embeddings
    return LinearHead(
        term_coefficients,
        None if embeddings is None else embeddings.T @ weights,
        logits.mean() - kernel.mean(axis=0) @ weights,
    )
