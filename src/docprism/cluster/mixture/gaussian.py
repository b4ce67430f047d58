"""Diagonal Gaussian mixtures: log-densities, and parameter estimates from moments."""

from typing import NamedTuple

import numpy as np

from docprism.cluster.mixture.expectation import (
    TILE_AXES,
    DensityCoefficients,
    Moments,
    compute_tiled_log_joint,
    round_up_to_multiple,
    tile_points,
)
from docprism.common.arrays import FloatArray, compute_softmax

MIN_VARIANCE = 1e-12  # the square of Weka's minimum standard deviation, 1e-6
CANCELLATION_TOLERANCE = 1e-12  # a variance below this fraction of E[z²] is rounding error


class Mixture(NamedTuple):
    """Shapes: weights (k,), means (k, d), variances (k, d) or (k, 1) if spherical.

    A stack of mixtures has one more axis in front.
    """

    weights: FloatArray
    means: FloatArray
    variances: FloatArray


def estimate_mixture(moments: Moments, covariance: str, total_variances: FloatArray) -> Mixture:
    """Return the mixture estimated from `moments` with this `covariance` type: the M step.

    As in Weka, a collapsed variance is reset to the data's `total_variances`, (d,), so that a
    component cannot gain likelihood by shrinking onto duplicates of one document.
    """
    weights = moments.sizes / moments.sizes.sum(axis=-2, keepdims=True)
    sizes = np.maximum(moments.sizes, 1e-300)
    means, squares = moments.sums / sizes, moments.squares / sizes
    variances = squares - means**2
    if covariance == "spherical":
        variances, squares, total_variances = (
            array.mean(axis=-1, keepdims=True) for array in (variances, squares, total_variances)
        )
    if covariance == "shared":
        variances = np.broadcast_to((weights * variances).sum(-2, keepdims=True), squares.shape)
        squares = (weights * squares).sum(axis=-2, keepdims=True)
    is_collapsed = variances <= np.maximum(MIN_VARIANCE, CANCELLATION_TOLERANCE * squares)
    return Mixture(weights[..., 0], means, np.where(is_collapsed, total_variances, variances))


def compute_log_peaks(mixture: Mixture) -> FloatArray:
    """Return the (..., k) log(weight × density) of each component of `mixture` at its mean."""
    weights, means, variances = mixture
    log_dets = means.shape[-1] * np.log(2 * np.pi * variances).mean(axis=-1)
    log_peaks: FloatArray = np.where(
        weights > 0, np.log(np.maximum(weights, 1e-300)) - log_dets / 2, -1e37
    )
    return log_peaks


def compute_expected_log_joint(
    mixture: Mixture, log_peaks: FloatArray, moments: Moments
) -> FloatArray:
    """Return the (...,) sum of log(weight × density), weighted as in `moments`: EM's Q function."""
    (_, means, variances), (sizes, sums, squares) = mixture, moments
    deviations = ((squares - means * (2 * sums - sizes * means)) / variances).sum(axis=-1)
    total: FloatArray = (sizes[..., 0] * log_peaks - deviations / 2).sum(axis=-1)
    return total


def compute_density_coefficients(mixture: Mixture, log_peaks: FloatArray) -> DensityCoefficients:
    """Return `mixture` in the E step's form, with the axes padded to a multiple of TILE_AXES."""
    *stack, dims = mixture.means.shape
    slopes, shifts = np.zeros((2, *stack, round_up_to_multiple(dims, TILE_AXES)), np.float32)
    slopes[..., :dims] = np.sqrt(0.5 / mixture.variances)
    shifts[..., :dims] = mixture.means * slopes[..., :dims]
    return DensityCoefficients(log_peaks.astype(np.float32), slopes, shifts)


def compute_log_joint(mixture: Mixture, tiles: FloatArray, n: int) -> FloatArray:
    """Return the (n, k) log(weight × density) of `mixture` at the first `n` points of `tiles`."""
    coefficients = compute_density_coefficients(mixture, compute_log_peaks(mixture))
    return compute_tiled_log_joint(coefficients, tiles, n)


def compute_responsibilities(mixture: Mixture, points: FloatArray) -> FloatArray:
    """Return the (n, k) posterior probabilities of the components of `mixture` for `points`."""
    log_joint = compute_log_joint(mixture, tile_points(points), len(points))
    return compute_softmax(log_joint.astype(np.float64))
