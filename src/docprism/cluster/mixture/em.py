"""Per-seed runs: the best of several k-means starts, then EM with Weka's stopping rule."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from docprism.cluster.mixture import gaussian, kmeans
from docprism.cluster.mixture.expectation import ExpectationStep, Moments, tile_points
from docprism.cluster.mixture.gaussian import MIN_VARIANCE, Mixture
from docprism.cluster.mixture.grid_cells import SeedRun
from docprism.common.arrays import FloatArray, IntArray, create_rng, relabel_by_size
from docprism.config.settings import FittingSettings
from docprism.errors import InfeasibleError


class MixtureFit(NamedTuple):
    """The result of one seed's run."""

    mixture: Mixture
    log_likelihood: float  # mean per document
    iterations: int
    converged: bool


class MixtureFitter:
    """Fits mixtures to `points`, (n, d), for any k. Seeds do not affect each other."""

    def __init__(self, points: FloatArray, fitting: FittingSettings) -> None:
        self.fitting = fitting
        self.mean = points.mean(axis=0)
        # Centering keeps E[z²] - E[z]² accurate.
        self.centered_points = np.ascontiguousarray(points - self.mean, np.float64)
        self.expectation = ExpectationStep(self.centered_points)
        self.total_variances = np.maximum((self.centered_points**2).mean(axis=0), MIN_VARIANCE)
        ranges = np.ptp(points, axis=0)
        self.scales = np.where(fitting.scale_axes & (ranges > 1e-9), ranges, 1.0)
        self.scaled_points = kmeans.TiledPoints.from_array(points / self.scales)

    def fit_seeds(
        self, k: int, seeds: Iterable[int], root_seed: int, replicate: int
    ) -> list[MixtureFit]:
        """Return a `k`-component fit for each of `seeds`, under `root_seed` and `replicate`."""
        distinct_count = len(self.scaled_points.distinct_indices)
        if k > distinct_count:
            raise InfeasibleError(
                f"{k} clusters need as many distinct documents, and there are {distinct_count}"
            )
        rngs = (create_rng(root_seed, "em", replicate, seed) for seed in seeds)
        starts = [kmeans.fit_kmeans(self.scaled_points, k, self.fitting, rng) for rng in rngs]
        if self.fitting.algorithm == "kmeans":
            return [self._convert_kmeans(start, k) for start in starts]
        return self.run_em([start.labels for start in starts], k)

    def run_em(self, partitions: list[IntArray], k: int) -> list[MixtureFit]:
        """Return an EM fit from each of the hard `partitions` into `k` clusters, run as one batch.

        The log-likelihood is the expected log joint plus the responsibilities' entropy, in double
        precision. The error is only quadratic in the responsibilities' rounding error.
        """
        n = len(self.centered_points)
        moments = self._compute_moments(partitions, k)
        active_runs = np.arange(len(partitions))
        previous_scores = np.full(len(partitions), -np.inf)
        runs: dict[int, MixtureFit] = {}
        for iteration in range(1, self.fitting.max_iterations + 1):
            mixtures = gaussian.estimate_mixture(
                moments, self.fitting.covariance, self.total_variances
            )
            log_peaks = gaussian.compute_log_peaks(mixtures)
            coefficients = gaussian.compute_density_coefficients(mixtures, log_peaks)
            moments, entropies = self.expectation.compute_moments(coefficients)
            log_joint = gaussian.compute_expected_log_joint(mixtures, log_peaks, moments)
            scores = (log_joint + entropies) / n
            converged = scores - previous_scores < self.fitting.tolerance
            is_finished = converged | (iteration == self.fitting.max_iterations)
            for index in np.flatnonzero(is_finished):
                weights, means, variances = (array[index] for array in mixtures)
                mixture = Mixture(weights, means + self.mean, variances)
                runs[active_runs[index]] = MixtureFit(
                    mixture, float(scores[index]), iteration, bool(converged[index])
                )
            if is_finished.all():
                break
            if is_finished.any():
                moments = Moments(*(array[~is_finished] for array in moments))
            active_runs, previous_scores = active_runs[~is_finished], scores[~is_finished]
        return [runs[index] for index in range(len(partitions))]

    def _compute_moments(self, partitions: list[IntArray], k: int) -> Moments:
        """Return the stacked sufficient statistics of the hard `partitions`."""
        n = len(self.centered_points)
        indicators = [
            csr_array((np.ones(n), (labels, np.arange(n))), (k, n)) for labels in partitions
        ]
        powers = np.ones((n, 1)), self.centered_points, self.centered_points**2
        return Moments(*(np.array([matrix @ power for matrix in indicators]) for power in powers))

    def _convert_kmeans(self, result: kmeans.KMeansResult, k: int) -> MixtureFit:
        """Return the mixture that the k-means `result` implies: equal weights and one variance.

        The likelihood is that of the hard assignment, so it ranks runs by squared error.
        """
        sizes = result.sums[:, -1]
        means = result.sums[:, :-1] / np.maximum(sizes, 1)[:, None] * self.scales + self.mean
        variance = max(result.squared_error / self.centered_points.size, MIN_VARIANCE)
        variances = np.tile(variance * self.scales**2, (k, 1))
        mixture = Mixture((sizes > 0) / np.count_nonzero(sizes), means, variances)
        likelihood = -np.log(k) - 0.5 * (np.log(2 * np.pi * variances[0]) + 1).sum()
        converged = result.iterations < self.fitting.start_iterations
        return MixtureFit(mixture, float(likelihood), result.iterations, converged)


def build_seed_runs(
    seeds: Iterable[int], runs: list[MixtureFit], points: FloatArray
) -> list[SeedRun]:
    """Return a SeedRun for each of `runs`, labeling `points`, which may include unfitted rows."""
    tiles, seed_runs = tile_points(points), []
    for seed, (mixture, likelihood, iterations, converged) in zip(seeds, runs, strict=True):
        log_joint = gaussian.compute_log_joint(mixture, tiles, len(points))
        labels = relabel_by_size(log_joint.argmax(axis=1)).astype(np.int16)
        seed_runs.append(SeedRun(seed, likelihood, iterations, converged, labels, mixture))
    return seed_runs
