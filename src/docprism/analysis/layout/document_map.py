"""A 2-D layout with one disc per cluster, in which similar documents are close together.

Points are complex numbers, so that a translation, a rotation or a distance is one operation.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from docprism.analysis.layout.local_neighbors import (
    find_approximate_neighbors,
    project_principal_components,
)
from docprism.cluster.features import Features
from docprism.cluster.model.cluster_hierarchy import Prediction
from docprism.common.arrays import FloatArray, IntArray, build_indicator, create_rng, normalize_rows

Points: TypeAlias = NDArray[np.complexfloating[Any, Any]]

PACKING_ITERATIONS = 200
FORCE_ITERATIONS = 80
SPREADING_ITERATIONS = 40
UNIFORM_BLEND_WEIGHT = 0.7
NEGATIVE_SAMPLE_COUNT = 5  # random members of its cluster that repel a document in each iteration
GROUP_GAP = 0.07  # between groups, on a scale where all discs sum to the area of the unit disc
GOLDEN_ANGLE = 2.39996


def compute_layout(features: Features, prediction: Prediction) -> FloatArray:
    """Return the positions, of shape (n, 2), of the documents in `features` and `prediction`.

    Unassigned documents get a disc of their own.
    """
    labels, first_rows, discs, sizes = np.unique(
        prediction.clusters, return_index=True, return_inverse=True, return_counts=True
    )
    if not len(labels):
        return np.zeros((0, 2))
    rng = create_rng(0, "map")
    members = np.split(np.argsort(discs, kind="stable"), np.cumsum(sizes)[:-1])
    radii = np.sqrt((sizes + 1) / (sizes + 1).sum())
    similarity = _compute_centroid_similarity(features, discs)
    centers = _pack_discs(similarity, prediction.groups[first_rows], radii)

    second_clusters = prediction.second_clusters
    second_discs = np.minimum(np.searchsorted(labels, second_clusters), len(labels) - 1)
    has_second = (second_clusters >= 0) & (labels[second_discs] == second_clusters)
    offsets = centers[second_discs] - centers[discs]
    directions = offsets / np.maximum(np.abs(offsets), 1e-12) * has_second

    points = np.zeros(len(discs), complex)
    for rows, center, radius in zip(members, centers, radii, strict=True):
        components = _reduce_features(features.select_rows(rows), prediction.subclusters[rows], rng)
        local_points = _spread_over_disc(_run_force_layout(components, rng))
        points[rows] = center + radius * _align_points(local_points, directions[rows])
    return np.column_stack([points.real, points.imag])


def _compute_centroid_similarity(features: Features, labels: IntArray) -> FloatArray:
    """Return the cosines (k, k) of the centroids of `labels`, averaged over the feature views."""
    indicator = build_indicator(labels, labels.max() + 1)
    sums = [(indicator @ features.term_weights).toarray()]
    if features.embeddings is not None:
        sums.append(indicator @ features.embeddings)
    centroids = map(normalize_rows, sums)
    similarity: FloatArray = np.mean([rows @ rows.T for rows in centroids], axis=0)
    return similarity


def _pack_discs(similarity: FloatArray, groups: IntArray, radii: FloatArray) -> Points:
    """Return the centers of disjoint discs with `radii`, arranged by `groups` and `similarity`.

    Classical multidimensional scaling initializes a force simulation.
    """
    k = len(radii)
    same_group = groups[:, None] == groups
    affinity = similarity + same_group
    affinity = affinity - affinity.mean(0) - affinity.mean(1)[:, None] + affinity.mean()
    axes = np.linalg.eigh(affinity)[1][:, [-1, max(-2, -k)]]
    # An eigenvector's sign is arbitrary.
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])
    jitter = np.exp(1j * GOLDEN_ANGLE * np.arange(k))
    centers: Points = (np.sqrt(k) * (axes @ [1, 1j]) + 0.02 * jitter).astype(np.complex64)
    min_distances = (1.02 * (radii[:, None] + radii) + GROUP_GAP * ~same_group).astype(np.float32)
    attraction = (np.maximum(affinity, 0) ** 2 * (1 - np.eye(k))).astype(np.float32)
    attraction /= np.maximum(attraction.sum(axis=1, keepdims=True), 1e-12)
    for step in range(PACKING_ITERATIONS):
        progress = step / PACKING_ITERATIONS
        offsets = centers[:, None] - centers
        distances = np.maximum(np.abs(offsets), 1e-6)
        # The discs start small, so that collisions do not block the attraction of similar ones.
        overlap = min(1.0, 0.2 + 1.6 * progress) * min_distances - distances
        decay = min(1.0, max(0.0, 2.7 - 3 * progress))
        force = 0.4 * np.maximum(overlap, 0) + 0.2 * decay * attraction * np.minimum(overlap, 0)
        centers += (force / distances * offsets).sum(axis=1) - 0.015 * decay * centers
    # Rotate the principal axis to the horizontal, to fit a wide chart.
    centers -= centers.mean()
    rotated: Points = centers * np.exp(-0.5j * np.angle((centers**2).sum()))
    return rotated


def _reduce_features(
    features: Features, subclusters: IntArray, rng: np.random.Generator
) -> FloatArray:
    """Return the PCA scores of one cluster's `features`, joined with its one-hot `subclusters`."""
    labels = np.unique(subclusters, return_inverse=True)[1]
    one_hot = csr_array((np.full(len(labels), 0.5), (np.arange(len(labels)), labels)))
    term_weights = features.term_weights
    nonzero_columns = np.flatnonzero(np.bincount(term_weights.indices))
    sparse = hstack([term_weights[:, nonzero_columns], one_hot], format="csr", dtype=np.float32)
    dense = np.zeros((len(labels), 0)) if features.embeddings is None else features.embeddings
    return project_principal_components(sparse, dense.astype(np.float32), rng)


def _run_force_layout(components: FloatArray, rng: np.random.Generator) -> Points:
    """Return a neighbor embedding with negative sampling, started from the first `components`."""
    point_count = len(components)
    initial = components[:, 0] + 1j * components[:, min(1, components.shape[1] - 1)]
    scale = 0.15 * np.sqrt(point_count)
    jitter = rng.normal(0, 0.1, (point_count, 2)) @ [1, 1j]
    points: Points = (scale * initial / max(initial.std(), 1e-6) + jitter).astype(np.complex64)
    neighbors = find_approximate_neighbors(normalize_rows(components)).T.copy()
    for step in range(FORCE_ITERATIONS):
        negatives = rng.integers(point_count, size=(NEGATIVE_SAMPLE_COUNT, point_count))
        to_neighbors, from_negatives = points[neighbors] - points, points - points[negatives]
        squared_distances = to_neighbors.real**2 + to_neighbors.imag**2
        attraction = to_neighbors * (1 / (1 + squared_distances))
        squared_distances = from_negatives.real**2 + from_negatives.imag**2
        repulsion = from_negatives * (1 / ((0.1 + squared_distances) * (1 + squared_distances)))
        points += 0.6 * (1 - step / FORCE_ITERATIONS) * (attraction.sum(0) + 3 * repulsion.sum(0))
    return points


def _spread_over_disc(points: Points) -> Points:
    """Return `points` spread over the unit disc, with less overplotting but visible gaps."""
    points = points - points.mean()
    points /= np.maximum(np.abs(points), max(np.quantile(np.abs(points), 0.95), 1e-9))
    indices = np.arange(len(points))
    quantiles = np.sort(np.sqrt((indices + 0.5) / len(points)) * np.cos(GOLDEN_ANGLE * indices))
    uniform = points.copy()
    # Sliced optimal transport: match a uniform disc's quantiles along one direction at a time.
    for direction in np.exp(1j * GOLDEN_ANGLE * np.arange(SPREADING_ITERATIONS)):
        projections = (uniform / direction).real
        order = np.argsort(projections, kind="stable")
        uniform[order] += direction * (quantiles - projections[order])
    blended: Points = UNIFORM_BLEND_WEIGHT * uniform + (1 - UNIFORM_BLEND_WEIGHT) * points
    return blended / max(1, np.abs(blended).max())


def _align_points(points: Points, directions: Points) -> Points:
    """Return the rotation or reflection of `points` that best matches `directions` (Procrustes)."""
    best = max(points, points.conj(), key=lambda option: float(abs(np.vdot(option, directions))))
    aligned: Points = best * np.exp(1j * np.angle(np.vdot(best, directions)))
    return aligned
