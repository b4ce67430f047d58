"""FastICA as R's fastICA runs it: parallel, 200 iterations, tolerance 1e-4."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from docprism.common.arrays import FloatArray
from docprism.common.jit import jit_compile
from docprism.errors import InfeasibleError

MAX_ITERATIONS = 200
TOLERANCE = 1e-4
BLOCK_ELEMENTS = 100_000  # a block's sources stay in cache between the two products
# scaled first steps raise small singular values faster
ORTHOGONALIZATION_STEP_SCALES = (1.5,) * 3 + (1,) * 60


class Unmixing(NamedTuple):
    """An ICA result: `points @ matrix` are the sources, and `change` is that of the last step."""

    matrix: FloatArray
    iterations: int
    change: float

    @property
    def converged(self) -> bool:
        return self.change < TOLERANCE


# A contrast replaces sources, (n, d), by g(sources) in place, and returns each column's sum of g'.
ContrastFunction = Callable[[FloatArray], FloatArray | float]


def apply_log_cosh_contrast(sources: FloatArray) -> FloatArray:
    """Apply tanh to `sources`, (n, d), in place, and return its derivative's (d,) column sums."""
    _apply_tanh(sources.reshape(-1, copy=False))
    derivative_sums: FloatArray = len(sources) - np.einsum("nd,nd->d", sources, sources)
    return derivative_sums


@jit_compile
def _apply_tanh(values: FloatArray) -> None:
    """Apply tanh to `values` in place by Lambert's continued fraction: within 2e-7, and faster."""
    for index in range(len(values)):
        x = min(max(values[index], np.float32(-9)), np.float32(9))
        numerator, denominator = np.float32(29), np.float32(1)
        for term in range(14):
            partial = np.float32(27 - 2 * term) * numerator + x * x * denominator
            numerator, denominator = partial, numerator
        values[index] = x * denominator / numerator


def apply_skew_contrast(sources: FloatArray) -> float:
    """Square `sources` in place, and return 0 for the derivative.

    This detects one-sided sources, which log cosh misses if they cover a fifth of the points. The
    derivative is a multiple of the mean; it is omitted so that the points need no centering.
    """
    np.square(sources, out=sources)
    return 0.0


def fit_ica(
    points: FloatArray,
    rng: np.random.Generator,
    contrast: ContrastFunction = apply_log_cosh_contrast,
) -> Unmixing:
    """Return the unmixing of `points`, (n, d): whitening about the origin, then FastICA.

    Whitening is symmetric (ZCA): SVD scores are nearly white already, so rounding noise would
    determine an eigenbasis. Each source's heavy tail is positive, and the most skewed is first.
    """
    variances, directions = np.linalg.eigh(points.T @ points / len(points))
    if variances[0] <= 1e-12 * max(variances[-1], 1e-12):
        raise InfeasibleError(
            f"the centred scores span fewer than {points.shape[1]} dimensions, which ICA needs"
        )
    whitening = (directions / np.sqrt(variances)) @ directions.T
    whitened_points = points @ whitening
    unmixing = run_fast_ica(whitened_points, rng.standard_normal((points.shape[1],) * 2), contrast)
    skews = compute_skewness(whitened_points @ unmixing.matrix)
    oriented_matrix = unmixing.matrix * np.where(skews < 0, -1, 1)
    order = np.argsort(-np.abs(skews), kind="stable")
    return unmixing._replace(matrix=whitening @ oriented_matrix[:, order])


def compute_skewness(sources: FloatArray) -> FloatArray:
    """Return the third moment about the origin of each column of `sources`."""
    moments: FloatArray = np.einsum("nd,nd,nd->d", sources, sources, sources) / len(sources)
    return moments


def run_fast_ica(
    whitened_points: FloatArray,
    initial_rotation: FloatArray,
    contrast: ContrastFunction = apply_log_cosh_contrast,
) -> Unmixing:
    """Return the symmetric FastICA fixed point from `initial_rotation`: (d, source count)."""
    n, dims = whitened_points.shape
    blocks = np.array_split(whitened_points.astype(np.float32), max(1, n * dims // BLOCK_ELEMENTS))
    rotation = _orthogonalize_matrix(initial_rotation)
    iterations, change = 0, np.inf
    while iterations < MAX_ITERATIONS and change >= TOLERANCE:
        gradient, derivative_sums = np.zeros((dims, dims)), np.zeros(dims)
        for block in blocks:
            sources = block @ rotation
            derivative_sums += contrast(sources)
            gradient += block.T @ sources
        next_rotation = _orthogonalize_matrix(gradient - rotation * derivative_sums)
        change = float(np.abs(np.abs((next_rotation * rotation).sum(axis=0)) - 1).max())
        rotation, iterations = next_rotation, iterations + 1
    rotation64 = rotation.astype(np.float64)
    return Unmixing(_apply_newton_schulz(rotation64, rotation64.T @ rotation64), iterations, change)


def _orthogonalize_matrix(matrix: FloatArray) -> FloatArray:
    """Return the float32 polar factor of `matrix`, at half the cost of an eigendecomposition."""
    if not matrix.any():
        raise InfeasibleError("the scores are so symmetric that ICA has no direction to follow")
    rotation: FloatArray = (matrix / np.abs(matrix).max()).astype(np.float32)
    rotation /= np.sqrt(np.abs(rotation.T @ rotation).sum(axis=0).max())
    for scale in ORTHOGONALIZATION_STEP_SCALES:
        gram = rotation.T @ rotation
        rotation = _apply_newton_schulz(rotation, gram, scale)
        if scale == 1 and len(gram) - np.trace(gram) < 1e-3:
            break
    return rotation


def _apply_newton_schulz(matrix: FloatArray, gram: FloatArray, scale: float = 1) -> FloatArray:
    """Return `matrix` after one Newton-Schulz step, which moves singular values in (0, 1] to 1."""
    factor = gram * (-0.5 * scale**3)
    factor.flat[:: len(gram) + 1] += 1.5 * scale
    return matrix @ factor
