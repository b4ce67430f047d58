"""The truncated SVD, with fixed signs and order."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from docprism.common.arrays import FloatArray, SparseMatrix
from docprism.errors import InfeasibleError

MIN_BLOCK_SIZE = 8
MIN_LANCZOS_STEPS = 75  # a matrix too small for this many is faster to decompose densely
TOLERANCE = 1e-6  # on a residual, relative to its eigenvalue
EIGENVALUE_NOISE_FLOOR = 1e-14  # relative to the largest eigenvalue
FIRST_CONVERGENCE_CHECK_RATIO = 2.75  # basis vectors per requested one; few converge with fewer
SINGULAR_VALUE_TOLERANCE = 1e-6  # relative to the largest; the Gram matrix has noise near 1e-8


class Basis(NamedTuple):
    """Nonzero singular values, (r,), in descending order, and right singular vectors, (m, r)."""

    values: FloatArray
    vectors: FloatArray

    @classmethod
    def from_unsorted(cls, values: FloatArray, vectors: FloatArray) -> "Basis":
        """Return the basis of `values` and `vectors`: sorted, sign-fixed and without zeros."""
        order = np.argsort(-values, kind="stable")
        order = order[values[order] > SINGULAR_VALUE_TOLERANCE * values.max()]
        return cls(values[order], vectors[:, order] * _compute_column_signs(vectors[:, order]))

    def take_first_components(self, dims: int) -> "Basis":
        """Return the first `dims` components. Raise InfeasibleError if the rank is lower."""
        if dims > len(self.values):
            raise InfeasibleError(
                f"{dims} dimensions are more than the matrix's rank, {len(self.values)}"
            )
        return Basis(self.values[:dims], self.vectors[:, :dims])


def compute_truncated_svd(
    matrix: SparseMatrix, rank: int, rng: np.random.Generator, centered: bool = False
) -> Basis:
    """Return up to `rank` leading singular pairs of `matrix`, from its smaller Gram matrix.

    If `centered`, they are those of the column-centered matrix, which is never formed.
    """
    is_wide, size = matrix.shape[0] < matrix.shape[1], min(matrix.shape)
    tall_matrix = csr_array(matrix.T) if is_wide else matrix
    transpose = tall_matrix.T

    def center_columns(array: FloatArray) -> FloatArray:
        return array - array.mean(axis=0) if centered else array

    def apply_gram(vectors: FloatArray) -> FloatArray:
        if is_wide:
            return center_columns(transpose @ (tall_matrix @ center_columns(vectors)))
        return np.asarray(transpose @ center_columns(tall_matrix @ vectors))

    block_size, eigenpairs = MIN_BLOCK_SIZE, None
    while not eigenpairs and size > max(MIN_LANCZOS_STEPS * block_size, 4 * rank):
        eigenpairs = _run_block_lanczos(apply_gram, size, rank, block_size, rng)
        block_size *= 2
    if not eigenpairs:
        blocks = np.array_split(np.eye(size), size // 16 + 1, axis=1)
        eigenpairs = np.linalg.eigh(np.hstack([apply_gram(block) for block in blocks]))
    eigenvalues, vectors = eigenpairs
    values, vectors = np.sqrt(np.maximum(eigenvalues[-rank:], 1e-300)), vectors[:, -rank:]
    if is_wide:
        vectors = (tall_matrix @ center_columns(vectors)) / values
    return Basis.from_unsorted(values, vectors)


def _compute_column_signs(vectors: FloatArray) -> FloatArray:
    """Return signs that make each column of `vectors` peak positive (the first of near-ties)."""
    magnitudes = np.abs(vectors)
    peak_rows = np.argmax(magnitudes >= magnitudes.max(axis=0) * (1 - 1e-6), axis=0)
    return np.where(vectors[peak_rows, np.arange(vectors.shape[1])] < 0, -1.0, 1.0)


def _run_block_lanczos(
    apply_gram: Callable[[FloatArray], FloatArray],
    size: int,
    rank: int,
    block: int,
    rng: np.random.Generator,
) -> tuple[FloatArray, FloatArray] | None:
    """Return `rank` leading eigenpairs of `apply_gram`, ascending; None if `block` is too small.

    Block Lanczos resolves eigenvalues of multiplicity up to `block`. ARPACK and PROPACK miss some.
    """
    max_size = min(size - 2 * block, 10 * rank + 2 * MIN_LANCZOS_STEPS * block)
    basis, reduced_matrix = np.empty((max_size + block, size)), np.zeros((max_size, max_size))
    basis[:block] = _orthonormalize_rows(rng.standard_normal((block, size)))
    # A little noise avoids breakdown when the Krylov space exhausts the rank.
    noise = rng.standard_normal(block * size + max_size) * EIGENVALUE_NOISE_FLOOR / np.sqrt(size)
    next_check, max_eigenvalue = FIRST_CONVERGENCE_CHECK_RATIO * rank, 0.0
    for end in range(block, max_size, block):
        current_rows, recent_rows = slice(end - block, end), slice(max(end - 2 * block, 0), end)
        product = np.ascontiguousarray(apply_gram(basis[current_rows].T).T)
        reduced_matrix[current_rows, recent_rows] = product @ basis[recent_rows].T
        product -= reduced_matrix[current_rows, recent_rows] @ basis[recent_rows]
        max_eigenvalue = max(max_eigenvalue, reduced_matrix[current_rows, recent_rows].max())
        if end >= next_check:
            values, ritz = (
                array[..., -rank:] for array in np.linalg.eigh(reduced_matrix[:end, :end])
            )
            residuals = np.linalg.norm(np.linalg.qr(product.T, "r") @ ritz[current_rows], axis=0)
            if (residuals <= TOLERANCE * values + EIGENVALUE_NOISE_FLOOR * values[-1]).all():
                if _is_block_saturated(values, block):
                    return None
                return values, basis[:end].T @ ritz
            next_check = end + max(end // 8, 4 * block)
        product += max_eigenvalue * noise[end : end + product.size].reshape(product.shape)
        next_block = np.linalg.qr(product.T)[0].T
        next_block -= (next_block @ basis[:end].T) @ basis[:end]
        basis[end : end + block] = _orthonormalize_rows(next_block)
    return None


def _orthonormalize_rows(rows: FloatArray) -> FloatArray:
    """Return `rows` orthonormalized by Cholesky QR. They must be well conditioned."""
    orthonormal: FloatArray = np.linalg.inv(np.linalg.cholesky(rows @ rows.T)) @ rows
    return orthonormal


def _is_block_saturated(eigenvalues: FloatArray, block: int) -> bool:
    """Return whether an eigenvalue above the smallest occurs `block` times, so may occur more."""
    threshold = eigenvalues[0] * (1 + TOLERANCE) + SINGULAR_VALUE_TOLERANCE**2 * eigenvalues[-1]
    large_eigenvalues = eigenvalues[eigenvalues > threshold]
    return bool(
        (large_eigenvalues[block - 1 :] <= large_eigenvalues[: 1 - block] * (1 + TOLERANCE)).any()
    )
