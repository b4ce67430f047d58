"""Lloyd's k-means, with all the starts of one seed stacked into one matrix product."""

from typing import NamedTuple

import numpy as np

from docprism.cluster.mixture.expectation import allocate_aligned_zeros, tile_points
from docprism.common.arrays import BoolArray, FloatArray, IntArray
from docprism.common.jit import jit_compile
from docprism.config.settings import FittingSettings, apply_limit

MAX_STACKED_SCORES = 4_000_000  # bounds the (starts, k, n) scores held at once
MIN_SAMPLES_PER_CLUSTER = 20  # lower bound on the subsample that the starts use


class KMeansResult(NamedTuple):
    """The outcome of one k-means start."""

    labels: IntArray
    squared_error: float
    iterations: int
    sums: FloatArray  # of each cluster's rows, (k, d + 1)


class TiledPoints(NamedTuple):
    """Centered points for Lloyd's algorithm, as `rows`, (n, d + 1), and as `tiles` of them.

    A last column of ones adds a centroid's bias in one product and counts its size in the other.
    Single precision suffices to find the nearest centroid. No product combines seeds, so rounding
    is independent of how seeds are batched into jobs.
    """

    rows: FloatArray
    tiles: FloatArray
    squared_norms: FloatArray  # (n,)
    distinct_indices: IntArray

    @classmethod
    def from_array(cls, points: FloatArray) -> "TiledPoints":
        """Return `points`, (n, d), centered and tiled."""
        centered_points = points - points.mean(axis=0)
        rows = np.column_stack([centered_points, np.ones(len(points))]).astype(
            np.float32, order="C"
        )
        as_bytes = rows.view(np.dtype((np.void, rows.strides[0]))).ravel()
        distinct_rows = np.sort(np.unique(as_bytes, return_index=True)[1])
        return cls(
            rows,
            tile_points(rows, 1),
            np.einsum("nd,nd->n", centered_points, centered_points),
            distinct_rows,
        )

    def sample_rows(self, size: int, rng: np.random.Generator) -> "TiledPoints":
        """Return a random sample of `size` distinct rows."""
        indices = np.sort(rng.choice(self.distinct_indices, size, replace=False))
        rows = self.rows[indices]
        return TiledPoints(rows, tile_points(rows, 1), self.squared_norms[indices], np.arange(size))


def sample_random_rows(points: TiledPoints, k: int, rng: np.random.Generator) -> IntArray:
    """Return the indices of `k` distinct random rows of `points` (Forgy initialization)."""
    return rng.choice(points.distinct_indices, k, replace=False)


def sample_kmeans_plusplus_rows(points: TiledPoints, k: int, rng: np.random.Generator) -> IntArray:
    """Return the indices of `k` rows of `points`, selected by greedy k-means++."""
    tiles, norms = points.tiles[:, :-1], points.squared_norms.astype(np.float32)
    distances = np.full(len(norms), np.inf, np.float32)
    indices: list[int] = []
    candidates = rng.choice(points.distinct_indices, 1)
    for _ in range(k):
        products = (points.rows[candidates, :-1] @ tiles).transpose(1, 0, 2)
        products = products.reshape(len(candidates), -1)
        new_distances = norms + norms[candidates, None] - 2 * products[:, : len(norms)]
        min_distances = np.minimum(distances, new_distances)
        best = min_distances.sum(axis=1).argmin()
        indices.append(candidates[best])
        distances = min_distances[best]
        weights = np.maximum(distances, 1e-12)
        weights[indices] = 0
        cumulative = np.cumsum(weights[points.distinct_indices], dtype=np.float64)
        draws = rng.random(2 + int(np.log(k))) * cumulative[-1]
        positions = np.searchsorted(cumulative, draws, side="right")
        candidates = points.distinct_indices[positions % len(cumulative)]
    return np.array(indices)


INITIALIZERS = {"random": sample_random_rows, "spread": sample_kmeans_plusplus_rows}


def fit_kmeans(
    points: TiledPoints, k: int, fitting: FittingSettings, rng: np.random.Generator
) -> KMeansResult:
    """Return the lowest-error result of `fitting.starts` runs on `points`, each from `k` rows."""
    size = max(apply_limit(len(points.rows), fitting.start_sample), MIN_SAMPLES_PER_CLUSTER * k)
    is_sampled = fitting.algorithm == "em" and size < len(points.distinct_indices)
    sample = points.sample_rows(size, rng) if is_sampled else points
    initialize = INITIALIZERS[fitting.seeding]
    initial_centroids = sample.rows[[initialize(sample, k, rng) for _ in range(fitting.starts)]]
    batch_size = max(1, MAX_STACKED_SCORES // (k * len(sample.rows)))
    results = []
    for offset in range(0, len(initial_centroids), batch_size):
        batch = initial_centroids[offset : offset + batch_size]
        results += run_lloyd(sample, batch, fitting.start_iterations)
    best = min(results, key=lambda result: result.squared_error)
    return run_lloyd(points, best.sums[None], 1)[0] if is_sampled else best


def run_lloyd(
    points: TiledPoints, initial_centroids: FloatArray, max_iterations: int
) -> list[KMeansResult]:
    """Return Lloyd's result per start in `initial_centroids`, (starts, k, d + 1): rows or row sums.

    A cluster that empties stays empty, as in Weka.
    """
    (start_count, k, width), n = initial_centroids.shape, len(points.rows)
    # Points start unassigned. Cluster c of start s has centroid index s * k + c.
    labels = np.full((start_count, n), -1, np.int32)
    sums = np.zeros((start_count * k, width))
    tile_count, _, tile_size = points.tiles.shape
    all_scores = allocate_aligned_zeros((tile_count, start_count * k, tile_size), np.float32)
    products = allocate_aligned_zeros((tile_count * start_count * k, tile_size), np.float32)
    centroids = np.empty(sums.shape, np.float32)
    maxima = allocate_aligned_zeros((tile_size,), np.float32)
    is_stale = np.ones(start_count * k, bool)
    sources = initial_centroids.reshape(-1, width).astype(np.float64)
    iterations = np.full(start_count, -1)  # the first pass only gives each point a cluster
    for _ in range(max_iterations + 1):
        # Rescore only the centroids that moved, and reassign only within their starts.
        stale_indices = is_stale.nonzero()[0]
        if not len(stale_indices):
            break
        _fill_centroids(centroids, sources, stale_indices)
        new_scores = products[: tile_count * len(stale_indices)].reshape(
            tile_count, len(stale_indices), -1
        )
        np.matmul(centroids[: len(stale_indices)], points.tiles, out=new_scores)
        _reassign_points(
            all_scores,
            new_scores,
            stale_indices,
            points.rows,
            labels,
            sums,
            is_stale,
            iterations,
            maxima,
        )
        sources = sums

    explained_squares = (sums[:, :-1] ** 2).sum(axis=1) / np.maximum(sums[:, -1], 1)
    errors = points.squared_norms.sum() - explained_squares.reshape(start_count, k).sum(axis=1)
    fields = labels, errors.tolist(), iterations.tolist(), sums.reshape(initial_centroids.shape)
    return list(map(KMeansResult, *fields))


@jit_compile
def _fill_centroids(centroids: FloatArray, sums: FloatArray, stale_indices: IntArray) -> None:
    """Write each centroid c in `stale_indices` so that a row x scores x·c - |c|²/2."""
    dims = sums.shape[1] - 1
    for index in range(len(stale_indices)):
        row_sum, norm = sums[stale_indices[index]], 0.0
        size = max(row_sum[dims], 1.0)
        for axis in range(dims):
            centroids[index, axis] = row_sum[axis] / size
        for axis in range(dims):
            norm += centroids[index, axis] * centroids[index, axis]
        centroids[index, dims] = -norm / 2 if row_sum[dims] > 0 else -1e30


@jit_compile
def _reassign_points(
    all_scores: FloatArray,
    new_scores: FloatArray,
    stale_indices: IntArray,
    rows: FloatArray,
    labels: IntArray,
    sums: FloatArray,
    is_stale: BoolArray,
    iterations: IntArray,
    maxima: FloatArray,
) -> None:
    """Assign points to their nearest centroid, updating `labels`, `sums` and `is_stale` in place.

    `new_scores` replaces `all_scores` at `stale_indices`. Both are (tiles, centroids,
    points).
    """
    k, n, index = len(sums) // len(labels), len(rows), 0
    while index < len(stale_indices):
        start, first_moved = stale_indices[index] // k, index
        while index < len(stale_indices) and stale_indices[index] // k == start:
            is_stale[stale_indices[index]] = False
            index += 1
        iterations[start] += 1
        for tile in range(len(all_scores)):
            scores, offset = all_scores[tile, start * k : start * k + k], tile * len(maxima)
            for source in range(first_moved, index):
                source_row, target_row = (
                    new_scores[tile, source],
                    all_scores[tile, stale_indices[source]],
                )
                for point in range(len(maxima)):
                    target_row[point] = source_row[point]
            for point in range(len(maxima)):
                maxima[point] = scores[0, point]
            for cluster in range(k):
                for point in range(len(maxima)):
                    # Without the sum this compiles to a masked store, which is slow on AMD.
                    maxima[point] = max(maxima[point], scores[cluster, point]) + np.float32(0)
            tile_labels = labels[start, offset : min(n, offset + len(maxima))]
            for point in range(len(tile_labels)):
                old_label, new_label = tile_labels[point], 0
                if old_label >= 0 and scores[old_label, point] == maxima[point]:
                    continue
                while scores[new_label, point] < maxima[point]:
                    new_label += 1
                tile_labels[point], is_stale[start * k + new_label] = new_label, True
                for axis in range(rows.shape[1]):
                    sums[start * k + new_label, axis] += rows[offset + point, axis]
                if old_label >= 0:
                    is_stale[start * k + old_label] = True
                    for axis in range(rows.shape[1]):
                        sums[start * k + old_label, axis] -= rows[offset + point, axis]
