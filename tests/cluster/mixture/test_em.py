import numpy as np
import pytest
from scipy.special import entr, logsumexp, softmax
from scipy.stats import norm
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from docprism.cluster.metrics import compute_nmi
from docprism.cluster.mixture import kmeans
from docprism.cluster.mixture.em import MixtureFitter, build_seed_runs
from docprism.cluster.mixture.expectation import ExpectationStep
from docprism.cluster.mixture.gaussian import (
    Mixture,
    compute_density_coefficients,
    compute_log_peaks,
    compute_responsibilities,
)
from docprism.cluster.mixture.grid_cells import GridCell, SeedRun
from docprism.config.resolution import get_builtin_recipe
from docprism.errors import InfeasibleError
from support import read_csv, require_shared_path

PAPER = get_builtin_recipe("paper").fitting


def make_blobs(spread=1.5, seed=0):
    rng = np.random.default_rng(seed)
    true_labels = np.arange(400) % 4
    centers = rng.normal(0, spread, (4, 5))
    return centers[true_labels] + rng.normal(size=(400, 5)) * [1, 2, 1, 0.5, 1], true_labels


def fit_mixtures(points, k, seeds=range(3), **overrides):
    return MixtureFitter(points, PAPER._replace(**overrides)).fit_seeds(
        k, seeds, root_seed=0, replicate=0
    )


@pytest.mark.parametrize("seed", range(3))
def test_lloyd_agrees_with_scikit_learn(seed):
    points, _ = make_blobs(seed=seed)
    rows = np.random.default_rng(seed).permutation(400)[:18].reshape(3, 6)
    tiled_points = kmeans.TiledPoints.from_array(points)
    for initial_rows, result in zip(
        rows, kmeans.run_lloyd(tiled_points, tiled_points.rows[rows], 500), strict=True
    ):
        oracle = KMeans(6, init=points[initial_rows], n_init=1, tol=0).fit(points)
        np.testing.assert_array_equal(result.labels, oracle.labels_)
        assert result.squared_error == pytest.approx(oracle.inertia_, rel=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("covariance", "sklearn_type"), [("diagonal", "diag"), ("spherical", "spherical")]
)
def test_em_steps_agree_with_scikit_learn(covariance, sklearn_type):
    points, _ = make_blobs()
    initial_labels = (points[:, 0] > 0) + 2 * (points[:, 1] > 0)
    groups = [points[initial_labels == cluster] for cluster in range(4)]
    oracle = GaussianMixture(
        4,
        covariance_type=sklearn_type,
        reg_covar=0,
        tol=0,
        max_iter=6,
        weights_init=[len(group) / 400 for group in groups],
        means_init=[group.mean(0) for group in groups],
        precisions_init=[
            1 / (group.var(0) if covariance == "diagonal" else group.var(0).mean())
            for group in groups
        ],
    ).fit(points)
    # The first iteration estimates the parameters that scikit-learn is initialized with.
    [run] = MixtureFitter(points, PAPER._replace(covariance=covariance, max_iterations=7)).run_em(
        [initial_labels], 4
    )
    assert (run.iterations, run.converged) == (7, False)
    assert run.log_likelihood == pytest.approx(oracle.score(points), abs=2e-7)
    np.testing.assert_allclose(
        compute_responsibilities(run.mixture, points), oracle.predict_proba(points), atol=1e-5
    )


@pytest.mark.parametrize("covariance", ["diagonal", "spherical", "shared"])
def test_likelihood_increases_with_each_iteration(covariance):
    runs = [
        fit_mixtures(make_blobs()[0], 6, [0], covariance=covariance, max_iterations=limit)[0]
        for limit in range(1, 9)
    ]
    assert (np.diff([run.log_likelihood for run in runs]) > 0).all()


@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {"covariance": "shared"},
        {"algorithm": "kmeans"},
        {"seeding": "spread"},
        {"start_sample": 10, "max_iterations": 1},
    ],
)
def test_fit_recovers_planted_clusters(overrides):
    points, true_labels = make_blobs(spread=6)
    [run] = build_seed_runs([0], fit_mixtures(points, 4, [0], **overrides), points)
    assert compute_nmi(true_labels, run.labels) > 0.95


def test_seed_result_is_independent_of_batching():
    points, _ = make_blobs()
    for seed, batched_run in enumerate(fit_mixtures(points, 7, range(6))):
        [single_run] = fit_mixtures(points, 7, [seed])
        assert single_run[1:] == batched_run[1:]
        np.testing.assert_array_equal(single_run.mixture.means, batched_run.mixture.means)


@pytest.mark.parametrize("dims", [3, 150])
def test_likelihood_is_exact_with_narrow_distant_component(dims):
    rng = np.random.default_rng(0)
    points = np.vstack([rng.standard_t(3, (500, dims)), rng.normal(30, 0.01, (40, dims))])
    for run in fit_mixtures(points, 5):
        weights, means, variances = run.mixture
        joint = norm.logpdf(points[:, None], means, np.sqrt(variances)).sum(axis=2)
        expected = logsumexp(joint, b=weights, axis=1).mean()
        assert variances.min() < 1e-3
        assert run.log_likelihood == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("pair", [[[1.0, 2], [3, 2]], [[9999.0, 0.1], [0, 0.3]]])
def test_duplicates_do_not_collapse_variance(pair):
    points = np.repeat(pair, 500, axis=0)
    [run] = fit_mixtures(points, 2, [0])
    assert np.isfinite(run.log_likelihood)
    np.testing.assert_allclose(run.mixture.variances[:, 0], points[:, 0].var())
    assert (run.mixture.variances > 0).all()
    assert build_seed_runs([0], [run], points)[0].effective_k == 2
    with pytest.raises(InfeasibleError, match="there are 2"):
        fit_mixtures(points, 3)


@pytest.mark.parametrize(("n", "dims", "k"), [(1, 1, 1), (129, 7, 3), (300, 17, 400)])
def test_e_step_agrees_with_scipy_on_any_shape(n, dims, k):
    """With 400 components that overlap, a product of the points' totals would overflow."""
    rng = np.random.default_rng(0)
    points, means = rng.normal(size=(n, dims)), rng.normal(0, 0.01 if k > 3 else 3, (2, k, dims))
    stack = Mixture(np.full((2, k), 1 / k), means, np.ones_like(means))
    (sizes, sums, squares), entropies = ExpectationStep(points).compute_moments(
        compute_density_coefficients(stack, compute_log_peaks(stack))
    )
    posteriors = softmax(norm.logpdf(points[:, None, None], means).sum(axis=3), axis=2)
    for actual, power in (sizes, np.ones((n, 1))), (sums, points), (squares, points**2):
        np.testing.assert_allclose(actual, np.einsum("nrk,nd->rkd", posteriors, power), atol=1e-4)
    np.testing.assert_allclose(entropies, entr(posteriors).sum(axis=(0, 2)), atol=1e-4)


def test_near_ties_go_to_the_lowest_seed():
    runs = [
        SeedRun(seed, value, 1, True, None, None) for seed, value in enumerate([0, 1, 1 + 1e-12])
    ]
    assert GridCell("lsa", 2, 2, 0, True, None, runs).best_run.seed == 1


def test_best_likelihoods_match_weka():
    scores = np.load(require_shared_path("baselines/weka-scores.npz"))
    differences = []
    for row in read_csv(require_shared_path("baselines/weka.csv")):
        if row["dims"] == "10":
            points = scores["lsa150" if row["method"] == "lsa" else "ica10"][:, :10].astype(float)
            best_likelihood = max(
                run.log_likelihood for run in fit_mixtures(points, int(row["k"]), range(10))
            )
            differences.append(best_likelihood - float(row["log_likelihood"]))
    assert len(differences) == 8
    assert np.abs(differences).mean() < 0.1
