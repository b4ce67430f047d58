"""Partitions of a few hundred items, from the (n, n) cosines between them."""

from collections.abc import Iterable, Iterator

import numpy as np

from docprism.common.arrays import FloatArray, IntArray, normalize_rows

KMEANS_ITERATIONS = 3
EPSILON = 1e-9


def iterate_partitions(cosines: FloatArray, cluster_counts: Iterable[int]) -> Iterator[IntArray]:
    """Yield (n,) labels for each of `cluster_counts`: Ward's linkage cut, refined by k-means."""
    from scipy.cluster.hierarchy import fcluster, linkage  # noqa: PLC0415
    from scipy.spatial.distance import squareform  # noqa: PLC0415

    tree = linkage(np.sqrt(np.maximum(1 - squareform(cosines, checks=False), 0)), "ward")
    # Tied merge heights cannot be cut apart, so replace the heights by their ranks.
    tree[:, 2] = np.arange(1, len(cosines))
    for k in cluster_counts:
        yield _refine_partition(cosines, fcluster(tree, len(cosines) - k, "distance") - 1)


def compute_silhouettes(cosines: FloatArray, labels: IntArray, min_size: int) -> FloatArray:
    """Return each item's silhouette under `labels`; 0 in clusters smaller than `min_size`."""
    assigned, sizes = (np.arange(len(labels)), labels), np.bincount(labels)
    totals = _sum_by_cluster(cosines, labels)
    means = totals / sizes
    means[assigned] = -np.inf
    within = (totals[assigned] - cosines.diagonal()) / np.maximum(sizes[labels] - 1, 1)
    between = means.max(axis=1)
    silhouettes = (within - between) / (1 - np.minimum(within, between) + EPSILON)
    return np.where(sizes[labels] >= min_size, silhouettes, 0)


def compute_cohesions(cosines: FloatArray, labels: IntArray) -> FloatArray:
    """Return each item's mean cosine to its cluster in `labels`, which k-means maximizes."""
    within_sums = _sum_by_cluster(cosines, labels)[np.arange(len(labels)), labels]
    means: FloatArray = within_sums / np.bincount(labels)[labels]
    return means


def remove_mean_direction(cosines: FloatArray) -> FloatArray:
    """Return `cosines` with the items' mean direction, which separates none, projected out."""
    column_sums = cosines.sum(axis=0)
    products = cosines - np.outer(column_sums, column_sums / max(column_sums.sum(), EPSILON))
    norms = np.sqrt(np.maximum(products.diagonal(), EPSILON))
    remaining: FloatArray = products / np.outer(norms, norms)
    return remaining


def compute_second_order_cosines(cosines: FloatArray) -> FloatArray:
    """Return the (n, n) cosines between the double-centered rows of `cosines`.

    They reflect broad divisions, whereas first-order cosines isolate a few near-duplicates.
    """
    off_diagonal = cosines - np.diag(cosines.diagonal())
    profiles = normalize_rows(
        off_diagonal
        - off_diagonal.mean(axis=0)
        - off_diagonal.mean(axis=1)[:, None]
        + off_diagonal.mean()
    )
    similarities: FloatArray = profiles @ profiles.T
    return similarities


def _refine_partition(cosines: FloatArray, labels: IntArray) -> IntArray:
    """Return `labels` after a few spherical k-means steps, stopping before a cluster empties."""
    for _ in range(KMEANS_ITERATIONS):
        updated = _compute_centroid_cosines(cosines, labels).argmax(axis=1)
        if (updated == labels).all() or not np.bincount(updated, minlength=labels.max() + 1).all():
            break
        labels = updated
    return labels


def _compute_centroid_cosines(cosines: FloatArray, labels: IntArray) -> FloatArray:
    """Return (n, k) cosines to the centroids, leave-one-out (LOO) so that items can move."""
    assigned, diagonal = (np.arange(len(labels)), labels), cosines.diagonal()
    totals = _sum_by_cluster(cosines, labels)
    squares = np.bincount(labels, totals[assigned])
    loo_squares = squares[labels] - 2 * totals[assigned] + diagonal
    scores: FloatArray = totals / np.sqrt(np.maximum(squares, EPSILON))
    loo_norms = np.sqrt(np.maximum(loo_squares, EPSILON))
    scores[assigned] = (totals[assigned] - diagonal) / loo_norms + EPSILON
    return scores


def _sum_by_cluster(cosines: FloatArray, labels: IntArray) -> FloatArray:
    """Return the (n, k) sums of each item's `cosines` to each cluster's members."""
    totals: FloatArray = cosines @ np.eye(labels.max() + 1)[labels]
    return totals
