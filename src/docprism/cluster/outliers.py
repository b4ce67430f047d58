"""Outlier detection by a cross-validated threshold on the similarity to the nearest centroid."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from docprism.cluster.centroids import (
    compute_embedding_fraction,
    compute_term_centroids,
    normalize_term_weights,
)
from docprism.cluster.features import Features
from docprism.common.arrays import (
    NO_CLUSTER,
    BoolArray,
    FloatArray,
    IntArray,
    SparseMatrix,
    normalize_rows,
)

FOLD_COUNT = 5
BATCH_ROWS = 4096
MIN_CENTROID_DOCUMENTS = 3  # two outliers that resemble each other get no centroid
DOCUMENTS_PER_CENTROID = 16  # per embedding centroid, until there are MAX_CENTROIDS
MAX_CENTROIDS = 500
KMEANS_ITERATIONS = 3
STANDARD_DEVIATION_FACTOR = 1.85
SECOND_NEAREST_GAP_FACTOR = 0.5  # of the median gap between nearest and second-nearest similarity
FARTHEST_GAP_FACTOR = 0.3
LOWER_QUANTILE = 0.15  # allows a more dispersed subset, such as free text among form letters
LOWER_QUANTILE_GAP_FACTOR = 1.25
MIN_THRESHOLD_RATIO = 0.35  # of the median similarity
MIN_KNOWN_FRACTION_RATIO = 0.6  # of the median in-vocabulary fraction
EPSILON = 1e-6

Centroids: TypeAlias = SparseMatrix | FloatArray
SimilarityFunction: TypeAlias = Callable[[Features, Centroids], FloatArray]


class OutlierDetector(NamedTuple):
    """Similarity thresholds: on embeddings if both document and detector have them, else terms."""

    term_centroids: SparseMatrix  # (leaves, m)
    term_threshold: float
    known_fraction_threshold: float
    embedding_centroids: FloatArray | None  # (centroids, e)
    embedding_threshold: float

    def detect_outliers(self, features: Features) -> BoolArray:
        """Return the (n,) mask of the documents in `features` that fall below a threshold."""
        is_outlier = np.zeros(len(features.known_fractions), bool)
        is_embedded = features.has_embedding & (self.embedding_centroids is not None)
        unembedded = normalize_term_weights(features.select_rows(~is_embedded))
        nearest = _rank_similarities(_score_terms, unembedded, self.term_centroids)[0]
        is_unknown = unembedded.known_fractions < self.known_fraction_threshold
        is_outlier[~is_embedded] = (nearest < self.term_threshold) | is_unknown
        if is_embedded.any():
            embedded = features.select_rows(is_embedded)
            nearest = _rank_similarities(_score_embeddings, embedded, self.embedding_centroids)[0]
            is_outlier[is_embedded] = nearest < self.embedding_threshold
        return is_outlier

    def detect_inliers(self, features: Features) -> BoolArray:
        """Return which rows of `features` would be inliers if the other rows formed a cluster."""
        term_weights = normalize_term_weights(features).term_weights
        cosines = _compute_loo_cosines(term_weights).clip(0)
        is_inlier: BoolArray = np.sqrt(cosines * features.known_fractions) >= self.term_threshold
        if self.embedding_centroids is not None and features.embeddings is not None:
            is_similar = _compute_loo_cosines(features.embeddings) >= self.embedding_threshold
            is_inlier = np.where(features.has_embedding, is_similar, is_inlier)
        return is_inlier


def _compute_loo_cosines(rows: FloatArray | SparseMatrix) -> FloatArray:
    """Return the leave-one-out cosine of each of `rows` to the sum of the other rows."""
    total, squared_norms = rows.sum(axis=0), (rows * rows).sum(axis=1)
    products = rows @ total - squared_norms
    remainder_norms = np.sqrt(np.maximum(total @ total - 2 * products - squared_norms, EPSILON))
    cosines: FloatArray = products / remainder_norms
    return cosines


def fit_outlier_detector(
    features: Features, labels: IntArray, embedding_weight: float
) -> OutlierDetector:
    """Return a detector for `features`, whose leaf clusters are `labels`; negative is ignored."""
    is_assigned = labels >= 0
    features = normalize_term_weights(features.select_rows(is_assigned))
    labels = _drop_small_clusters(labels[is_assigned])
    term_view = _fit_threshold(_fit_term_centroids, _score_terms, features, labels)
    known_threshold = MIN_KNOWN_FRACTION_RATIO * float(np.median(features.known_fractions))
    if not compute_embedding_fraction(features, embedding_weight):
        return OutlierDetector(*term_view, known_threshold, None, 0.0)
    features, labels = features.select_rows(features.has_embedding), labels[features.has_embedding]
    embedding_view = _fit_threshold(_fit_embedding_centroids, _score_embeddings, features, labels)
    return OutlierDetector(*term_view, known_threshold, *embedding_view)


def _fit_embedding_centroids(features: Features, labels: IntArray) -> FloatArray:
    """Return spherical k-means centroids within each label, so thresholds do not depend on k."""
    target_size = max(DOCUMENTS_PER_CENTROID, len(labels) // MAX_CENTROIDS)
    embeddings = np.asarray(features.embeddings)
    blocks = [np.zeros((0, embeddings.shape[1]))]
    for label in np.unique(labels[labels >= 0]):
        members = embeddings[labels == label]
        centroids = members[: max(len(members) // target_size, 1)]
        for _ in range(KMEANS_ITERATIONS):
            nearest = (members @ centroids.T).argmax(axis=1)
            indicator = np.eye(len(centroids), dtype=np.float32)[nearest]
            centroids = normalize_rows(indicator.T @ members)
        blocks.append(centroids[indicator.sum(axis=0) >= min(MIN_CENTROID_DOCUMENTS, len(members))])
    return np.vstack(blocks)


def _fit_term_centroids(features: Features, labels: IntArray) -> SparseMatrix:
    """Return the (clusters, terms) centroids of the clusters that occur in `labels`."""
    centroids = compute_term_centroids(features, labels, int(labels.max()) + 1)
    return centroids[np.unique(labels[labels >= 0])]


def _drop_small_clusters(labels: IntArray) -> IntArray:
    """Return `labels` with NO_CLUSTER for clusters too small to have a centroid."""
    sizes = np.bincount(labels)[labels]
    return np.where(sizes >= min(MIN_CENTROID_DOCUMENTS, np.median(sizes)), labels, NO_CLUSTER)


def _fit_threshold(
    fit_centroids: Callable[[Features, IntArray], Centroids],
    compute_similarity: SimilarityFunction,
    features: Features,
    labels: IntArray,
) -> tuple[Centroids, float]:
    """Return centroids and a similarity threshold, cross-validated to hold for new documents."""

    folds = np.argsort(np.argsort(labels, kind="stable")) % FOLD_COUNT
    ranked = np.zeros((3, len(labels)))
    for fold in range(FOLD_COUNT):
        is_test = folds == fold
        centroids = fit_centroids(features, np.where(is_test, NO_CLUSTER, labels))
        test_features = features.select_rows(is_test)
        ranked[:, is_test] = _rank_similarities(compute_similarity, test_features, centroids)
    threshold = _compute_threshold(*ranked)
    # Exclude outliers from the final centroids, or they would raise their own similarity.
    return fit_centroids(features, np.where(ranked[0] >= threshold, labels, NO_CLUSTER)), threshold


def _compute_threshold(nearest: FloatArray, second: FloatArray, farthest: FloatArray) -> float:
    """Return a threshold on `nearest` that is both statistically unusual and far from the median.

    The arguments are (n,) similarities to the nearest, second-nearest and farthest centroid.
    Requiring both keeps a compact collection free of outliers.
    """
    lower, median, upper = np.quantile(nearest, [LOWER_QUANTILE, 0.5, 0.75])
    deviation = (upper - median) / 0.6745  # from the upper quartile, robust to outliers
    margin = max(
        STANDARD_DEVIATION_FACTOR * deviation,
        LOWER_QUANTILE_GAP_FACTOR * (median - lower),
        SECOND_NEAREST_GAP_FACTOR * (median - np.median(second)),
        FARTHEST_GAP_FACTOR * (median - np.median(farthest)),
    )
    return float(max(median - margin - EPSILON, MIN_THRESHOLD_RATIO * median, EPSILON))


def _rank_similarities(
    compute_similarity: SimilarityFunction, features: Features, centroids: Centroids
) -> FloatArray:
    """Return (3, n) similarities to the nearest, second-nearest and farthest of `centroids`."""
    ranked, centroid_count = np.zeros((3, len(features.known_fractions))), centroids.shape[0]
    for start in range(0, len(features.known_fractions) if centroid_count else 0, BATCH_ROWS):
        batch = slice(start, start + BATCH_ROWS)
        ascending = np.sort(compute_similarity(features.select_rows(batch), centroids))
        ranked[:, batch] = ascending[:, [-1, -min(2, centroid_count), 0]].T
    return ranked


def _score_terms(features: Features, centroids: SparseMatrix) -> FloatArray:
    """Return the root of cosine × in-vocabulary fraction, (n, centroids); it reduces right skew."""
    cosines = (features.term_weights @ centroids.T).toarray()
    similarities: FloatArray = np.sqrt(np.maximum(cosines, 0) * features.known_fractions[:, None])
    return similarities


def _score_embeddings(features: Features, centroids: FloatArray) -> FloatArray:
    cosines: FloatArray = np.asarray(features.embeddings, np.float64) @ centroids.T
    return cosines
