"""Agglomeration of many clusters into a few groups."""

import numpy as np

from docprism.cluster.centroids import (
    compute_embedding_centroids,
    compute_embedding_fraction,
    compute_term_centroids,
    normalize_term_weights,
)
from docprism.cluster.features import Features
from docprism.cluster.hierarchy.partitioning import (
    compute_silhouettes,
    iterate_partitions,
    remove_mean_direction,
)
from docprism.common.arrays import FloatArray, IntArray, normalize_rows, rank_by_size

MIN_CLUSTER_COUNT = 6  # a shorter list of clusters needs no grouping


def find_groups(features: Features, labels: IntArray, embedding_weight: float) -> IntArray | None:
    """Return each cluster's group index, largest group first, or None if `labels` has too few."""
    used_labels = np.unique(labels[labels >= 0])
    if len(used_labels) < MIN_CLUSTER_COUNT:
        return None
    k = int(used_labels[-1]) + 1
    cosines = _compute_cosines(normalize_term_weights(features), labels, k, embedding_weight)
    # Second-order similarity: compare the clusters' cosines to all other clusters.
    profiles = normalize_rows(remove_mean_direction(cosines[np.ix_(used_labels, used_labels)]))
    similarities = profiles @ profiles.T
    # About √k groups keeps both the number of groups and their sizes small.
    root = np.sqrt(len(used_labels))
    best_partition = max(
        iterate_partitions(similarities, range(round(root / 1.5), round(root * 1.5) + 1)),
        key=lambda partition: compute_silhouettes(similarities, partition, min_size=2).mean(),
    )
    groups = np.full(k, best_partition[0])  # a cluster with no document here may join any group
    groups[used_labels] = best_partition
    group_indices: IntArray = np.argsort(rank_by_size(groups[labels[labels >= 0]]))[groups]
    return group_indices


def _compute_cosines(
    features: Features, labels: IntArray, k: int, embedding_weight: float
) -> FloatArray:
    """Return the (k, k) weighted mean of term and embedding cosines between centroids."""
    term_centroids = compute_term_centroids(features, labels, k)
    fraction = compute_embedding_fraction(features, embedding_weight)
    cosines: FloatArray = (1 - fraction) * (term_centroids @ term_centroids.T).toarray()
    if fraction:
        embedding_centroids = compute_embedding_centroids(features, labels, k)
        cosines += fraction * (embedding_centroids @ embedding_centroids.T)
    return cosines
