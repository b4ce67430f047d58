"""Single-threaded timing of the numerical kernels against SciPy and scikit-learn."""

import warnings
from collections import Counter
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import scipy.sparse as sp
from harness import print_row, print_speedup, time_call
from scipy.sparse.linalg import svds
from sklearn.cluster import KMeans
from sklearn.decomposition import FastICA
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from docprism.cluster.mixture import kmeans
from docprism.cluster.mixture.em import MixtureFitter
from docprism.common.arrays import FloatArray, IntArray, SparseMatrix, normalize_sparse_rows
from docprism.config.resolution import get_builtin_recipe
from docprism.decomposition.ica import apply_skew_contrast, fit_ica
from docprism.decomposition.svd import compute_truncated_svd
from docprism.decomposition.term_weighting import fit_weighting
from docprism.text.analyzer import Analyzer
from docprism.text.lexicon import make_lexicon
from docprism.text.term_counts import count_terms

PAPER_RECIPE = get_builtin_recipe("paper")
EM_ITERATIONS = 30
SEED_COUNT = 10
make_rng = partial(np.random.default_rng, 0)


def _load_weighted_matrix(path: Path) -> SparseMatrix:
    texts = pq.read_table(path)["text"].cast("large_string")
    shard = count_terms(texts, Analyzer((make_lexicon("paper", "english"),)))
    return fit_weighting(shard.counts, PAPER_RECIPE.weighting).matrix


def _fit_sklearn_mixture(
    points: FloatArray, initial_labels: IntArray, variance_floor: float = 1e-6
) -> GaussianMixture:
    """Return scikit-learn's diagonal mixture of `points`, started from `initial_labels`."""
    groups = [points[initial_labels == cluster] for cluster in np.unique(initial_labels)]
    return GaussianMixture(
        len(groups),
        covariance_type="diag",
        tol=0,
        reg_covar=variance_floor,
        max_iter=EM_ITERATIONS,
        init_params="random_from_data",
        weights_init=[len(group) / len(points) for group in groups],
        means_init=[group.mean(0) for group in groups],
        precisions_init=[1 / (group.var(0) + variance_floor) for group in groups],
    ).fit(points)


def _measure_cell(points: FloatArray, k: int) -> dict[str, float]:
    """Return each implementation's seconds for `k` clusters of `points`, and agreement counts.

    Runs with an empty cluster or a collapsed variance are not compared: scikit-learn repairs
    those, and Weka's model does not.
    """
    fitter = MixtureFitter(
        points, PAPER_RECIPE.fitting._replace(max_iterations=EM_ITERATIONS, tolerance=-1)
    )
    center_indices = make_rng().permutation(len(points))[: SEED_COUNT * k].reshape(SEED_COUNT, k)
    scaled_points, tiled_points = points / fitter.scales, fitter.scaled_points
    run_docprism_kmeans = partial(
        kmeans.run_lloyd, tiled_points, tiled_points.rows[center_indices], 500
    )

    def run_sklearn_kmeans(**options: float) -> list[KMeans]:
        return [
            KMeans(k, init=scaled_points[rows], n_init=1, **options).fit(scaled_points)
            for rows in center_indices
        ]

    initializations = [partition.labels for partition in run_docprism_kmeans()]
    pairs = zip(initializations, run_sklearn_kmeans(tol=0), strict=True)
    matches = [
        np.array_equal(labels, model.labels_)
        for labels, model in pairs
        if len(np.unique(labels)) == k
    ]
    likelihood_errors = []
    for run, labels in zip(fitter.run_em(initializations, k), initializations, strict=True):
        mixture = _fit_sklearn_mixture(points, labels, 1e-14)
        if mixture.covariances_.min() > 1e-12:
            likelihood_errors.append(abs(run.log_likelihood - mixture.lower_bound_))
    return {
        "kmeans_seconds": time_call(run_docprism_kmeans, 2),
        "sklearn_kmeans_seconds": time_call(run_sklearn_kmeans, 2),
        "comparable_kmeans_count": len(matches),
        "equal_kmeans_count": sum(matches),
        "em_seconds": time_call(partial(fitter.run_em, initializations, k), 2),
        "sklearn_em_seconds": time_call(
            lambda: [_fit_sklearn_mixture(points, labels) for labels in initializations], 2
        ),
        "comparable_em_count": len(likelihood_errors),
        "equal_em_count": sum(error < 1e-5 for error in likelihood_errors),
        "flop_count": 8 * points.size * k * EM_ITERATIONS * SEED_COUNT,
    }


def _benchmark_mixtures(matrix: SparseMatrix) -> None:
    """Print the speedups of k-means and EM over the paper's grid on `matrix`."""
    values, vectors = compute_truncated_svd(matrix, 150, make_rng())
    scores = matrix @ (vectors / values) * np.sqrt(matrix.shape[0])
    totals: Counter[str] = Counter()
    for dims, k in product((10, 50, 100, 150), (5, 10, 15, 20)):
        totals.update(_measure_cell(np.ascontiguousarray(scores[:, :dims]), k))
    print_speedup("k-means starts", totals["kmeans_seconds"], totals["sklearn_kmeans_seconds"])
    print_row(
        "equal labels, of the runs with no empty cluster",
        totals["equal_kmeans_count"],
        totals["comparable_kmeans_count"],
    )
    print_speedup(
        f"EM, {EM_ITERATIONS} iterations", totals["em_seconds"], totals["sklearn_em_seconds"]
    )
    print_row(
        "likelihoods within 1e-5, of the uncollapsed",
        totals["equal_em_count"],
        totals["comparable_em_count"],
    )
    gflops = totals["flop_count"] / totals["em_seconds"] / 1e9
    for precision in "float32", "float64":
        square = np.ones((2000, 2000), precision)
        peak_gflops = 2 * 2000**3 / time_call(partial(np.matmul, square, square)) / 1e9
        print_row(
            f"EM as products: {gflops:.0f} GFLOP/s",
            f"{precision} peak {peak_gflops:.0f}",
            gflops / peak_gflops,
        )


def _benchmark_decompositions(name: str, matrix: SparseMatrix, rank: int, dims: list[int]) -> None:
    """Print the speedups of an SVD of `matrix` to `rank`, and of FastICA at each of `dims`."""
    svd_seconds = (
        time_call(lambda: compute_truncated_svd(matrix, rank, make_rng())),
        time_call(lambda: svds(matrix, rank, rng=0)),
    )
    print_speedup(f"SVD, {name}", *svd_seconds)
    values, vectors = compute_truncated_svd(matrix, rank, make_rng())
    projections = [matrix @ (vectors / values)[:, :dimension] for dimension in dims]

    def run_docprism_ica() -> int:
        return sum(
            fit_ica(scores - scores.mean(0), make_rng()).iterations for scores in projections
        )

    def run_sklearn_ica() -> int:
        return sum(FastICA(random_state=0).fit(scores).n_iter_ for scores in projections)

    ica_seconds = time_call(run_docprism_ica, 2), time_call(run_sklearn_ica, 2)
    print_speedup(
        f"FastICA, {name} ({run_docprism_ica()} and {run_sklearn_ica()} iterations)", *ica_seconds
    )
    skew_ica_seconds = time_call(
        lambda: [fit_ica(scores, make_rng(), apply_skew_contrast) for scores in projections], 1
    )
    print_speedup(
        "SVD and FastICA, ours with the topics' contrast",
        svd_seconds[0] + skew_ica_seconds,
        svd_seconds[1] + ica_seconds[1],
    )


def generate_bid_matrix(
    item_count: int = 10_000, entity_count: int = 8850, topic_count: int = 200
) -> SparseMatrix:
    """Return 250,000 or so bids in `topic_count` blocks, as in Zhukov and Gleich."""
    rng = make_rng()
    rows = np.repeat(np.arange(item_count), 29)
    item_topics = rng.integers(topic_count, size=(item_count, 2))
    topics = item_topics[rows, (rng.random(len(rows)) < 0.25).astype(int)]
    block_columns = topics * entity_count // topic_count + rng.integers(60, size=len(rows))
    is_in_block = rng.random(len(rows)) < 0.8
    random_columns = rng.integers(entity_count, size=len(rows))
    columns = np.where(is_in_block, block_columns % entity_count, random_columns)
    return normalize_sparse_rows(sp.csr_array((np.ones(len(rows)), (rows, columns))).sign())


@threadpool_limits.wrap(1)
def benchmark_kernels(shared_directory: Path) -> None:
    """Print each kernel's seconds, baseline seconds and speedup on data in `shared_directory`."""
    warnings.simplefilter("ignore")
    matrix = _load_weighted_matrix(shared_directory / "data/text/news-hard.parquet")
    _benchmark_mixtures(matrix)
    _benchmark_decompositions("news-hard", matrix, 150, [10, 50, 100, 150])
    matrix = _load_weighted_matrix(shared_directory / "data/text/news20.parquet")
    _benchmark_decompositions("news20", matrix, 150, [50])
    bids = generate_bid_matrix()
    _benchmark_decompositions(f"10,000 by 8,850 with {bids.nnz:,} entries", bids, 200, [200])
