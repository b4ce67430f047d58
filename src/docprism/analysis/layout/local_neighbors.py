"""Randomized PCA and approximate nearest neighbors in a cluster, in time linear in its size."""

import numpy as np

from docprism.common.arrays import FloatArray, IntArray, SparseMatrix

COMPONENT_COUNT = 24
NEIGHBOR_COUNT = 8
BLOCK_SIZE = 400


def project_principal_components(
    sparse: SparseMatrix, dense: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Return up to COMPONENT_COUNT PCA scores for each row of `sparse` joined with `dense`."""
    row_count, transposed = len(dense), sparse.T

    def multiply_gram(columns: FloatArray) -> FloatArray:
        """Return the centered Gram matrix times `columns`, without forming the matrix."""
        columns = columns - columns.mean(axis=0)
        product = sparse @ (transposed @ columns) + dense @ (dense.T @ columns)
        centered: FloatArray = product - product.mean(axis=0)
        return centered

    shape = row_count, min(COMPONENT_COUNT, row_count)
    basis: FloatArray = rng.standard_normal(shape, np.float32)
    for _ in range(2):
        basis = np.linalg.qr(multiply_gram(basis))[0]
    variances, axes = np.linalg.eigh(basis.T @ multiply_gram(basis))
    scores: FloatArray = (basis @ axes * np.sqrt(np.maximum(variances, 0)))[:, ::-1]
    return scores


def find_approximate_neighbors(rows: FloatArray) -> IntArray:
    """Return the indices of up to NEIGHBOR_COUNT nearest neighbors of each of the unit `rows`.

    Rows are sorted by their first coordinate, and only adjacent blocks are searched.
    """
    neighbor_count = min(NEIGHBOR_COUNT, len(rows) - 1)
    order = np.argsort(rows[:, 0], kind="stable")
    sorted_rows = rows[order]
    neighbors = np.zeros((len(rows), neighbor_count), int)
    for start in range(0, len(rows), BLOCK_SIZE):
        window_start = max(0, start - BLOCK_SIZE)
        window = sorted_rows[window_start : start + 2 * BLOCK_SIZE]
        cosines = sorted_rows[start : start + BLOCK_SIZE] @ window.T
        block_rows = np.arange(len(cosines))
        cosines[block_rows, block_rows + start - window_start] = -np.inf
        for rank in range(neighbor_count):
            nearest = cosines.argmax(axis=1)
            neighbors[order[start + block_rows], rank] = order[window_start + nearest]
            cosines[block_rows, nearest] = -np.inf
    return neighbors
