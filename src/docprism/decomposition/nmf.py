"""Non-negative matrix factorization by hierarchical alternating least squares (Cichocki, Phan)."""

from typing import NamedTuple

import numpy as np

from docprism.common.arrays import FloatArray, SparseMatrix
from docprism.common.jit import jit_compile
from docprism.decomposition.svd import Basis

MAX_ITERATIONS = 200
TOLERANCE = 1e-4  # on an iteration's gain, relative to the explained sum of squares
FIT_SWEEP_COUNT = 3  # sweeps over one factor per expensive product with the matrix
TRANSFORM_SWEEP_COUNT = 30
INIT_NOISE_SCALE = 0.01  # relative to the mean entry; replaces the initial zeros


class NmfResult(NamedTuple):
    """`loadings`, (m, d), are non-negative, with unit-length columns."""

    loadings: FloatArray
    iterations: int
    converged: bool


def fit_nmf(matrix: SparseMatrix, basis: Basis, rng: np.random.Generator) -> NmfResult:
    """Return the NMF of `matrix`, (n, m), initialized from its singular vectors `basis`."""
    matrix32 = matrix.astype(np.float32)
    transpose = matrix32.T.tocsr()
    scores, loadings = _initialize_nndsvd(matrix, basis, rng)
    explained_squares, iterations, converged = -np.inf, 0, False
    while iterations < MAX_ITERATIONS and not converged:
        _update_factor(scores, matrix32 @ loadings, loadings.T @ loadings, FIT_SWEEP_COUNT)
        products, gram = transpose @ scores, scores.T @ scores
        _update_factor(loadings, products, gram, FIT_SWEEP_COUNT)
        cross_term = (loadings * products).sum(dtype=float)
        previous_squares = explained_squares
        explained_squares = 2 * cross_term - (gram * (loadings.T @ loadings)).sum(dtype=float)
        iterations += 1
        converged = bool(explained_squares - previous_squares <= TOLERANCE * explained_squares)
    norms = np.maximum(np.linalg.norm(loadings, axis=0), np.float32(1e-12))
    return NmfResult(loadings / norms, iterations, converged)


def transform_nmf(matrix: SparseMatrix, loadings: FloatArray) -> FloatArray:
    """Return the (n, d) non-negative least-squares scores of `matrix`, equal for equal rows."""
    scores = np.zeros((matrix.shape[0], loadings.shape[1]), np.float32)
    _update_factor(
        scores, matrix.astype(np.float32) @ loadings, loadings.T @ loadings, TRANSFORM_SWEEP_COUNT
    )
    return scores.astype(np.float64)


def _initialize_nndsvd(
    matrix: SparseMatrix, basis: Basis, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """Return `matrix`'s NNDSVD factors (Boutsidis and Gallopoulos), with `rng` noise for zeros."""
    factors = matrix @ basis.vectors, basis.vectors
    positive_norms, negative_norms = (
        np.prod([np.linalg.norm(np.maximum(sign * x, 0), axis=0) for x in factors], axis=0)
        for sign in (1, -1)
    )
    signs = np.where(positive_norms >= negative_norms, 1, -1)
    scores, loadings = (
        np.where(factor > 0, factor, INIT_NOISE_SCALE * factor.mean() * rng.random(factor.shape))
        for factor in (np.maximum(signs * factor, 0) for factor in factors)
    )
    return scores.astype(np.float32, "C"), loadings.astype(np.float32, "C")


@jit_compile
def _update_factor(factor: FloatArray, products: FloatArray, gram: FloatArray, sweeps: int) -> None:
    """Run `sweeps` of coordinate descent on each row of `factor` in place; zeros are cheap."""
    dims = len(gram)
    residual = np.empty(dims, np.float32)
    for row in range(len(factor)):
        values = factor[row]
        residual[:] = products[row]
        for sweep in range(sweeps + 1):
            for axis in range(dims):
                step = values[axis]  # sweep 0 only computes the initial residual
                if sweep:
                    step = max(residual[axis] / max(gram[axis, axis], np.float32(1e-20)), -step)
                    values[axis] += step
                if step:
                    for other in range(dims):
                        residual[other] -= step * gram[axis, other]
