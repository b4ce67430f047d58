"""Array type aliases, and utilities for dense arrays, sparse matrices and labels."""

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

FloatArray: TypeAlias = NDArray[np.floating[Any]]
IntArray: TypeAlias = NDArray[np.integer[Any]]
BoolArray: TypeAlias = NDArray[np.bool_]
DigestArray: TypeAlias = NDArray[np.uint64]  # hashes of documents' content; 0 for a blank
SparseMatrix: TypeAlias = Any  # scipy.sparse.csr_array, which ships no types
Record: TypeAlias = dict[str, Any]  # a row of a table, or a JSON object

NO_CLUSTER = -1


class CountMatrices(NamedTuple):
    """Counts of shape (documents, terms): all occurrences, and those in repeated passages."""

    total: SparseMatrix
    repeated: SparseMatrix

    def select_rows(self, rows: IntArray | slice) -> "CountMatrices":
        """Return both matrices at `rows`."""
        return CountMatrices(self.total[rows], self.repeated[rows])

    def select_terms(self, terms: IntArray | slice, drop_repeats: bool) -> SparseMatrix:
        """Return the counts of the columns `terms`, as floats.

        `drop_repeats` subtracts boilerplate, except in documents that contain nothing else.
        """
        total = self.total[:, terms].astype(np.float64)
        if drop_repeats and self.repeated.nnz:
            repeated_counts = self.repeated[:, terms]
            has_other_terms = total.sum(axis=1) > repeated_counts.sum(axis=1)
            total = total - scale_rows(repeated_counts, has_other_terms.astype(np.float64))
        total.sort_indices()
        return total


class LinearMap(NamedTuple):
    """An affine map with `loadings` of shape (m, d) and `offset` of shape (d,)."""

    loadings: FloatArray
    offset: FloatArray

    def __call__(self, matrix: SparseMatrix) -> FloatArray:
        scores: FloatArray = matrix @ self.loadings + self.offset
        return scores


def create_rng(seed: int, purpose: str, *numbers: int) -> np.random.Generator:
    """Return a generator seeded by `seed`, `purpose` and `numbers` alone, whichever job calls."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), *numbers])


def normalize_rows(points: FloatArray) -> FloatArray:
    """Return `points` with unit-length rows. Rows with a norm up to 1e-9 become zero."""
    norms = np.linalg.norm(points, axis=1, keepdims=True)
    unit_points: FloatArray = points / np.where(norms > 1e-9, norms, np.inf)
    return unit_points


def compute_softmax(scores: FloatArray) -> FloatArray:
    """Return the softmax of each row of `scores`."""
    probabilities: FloatArray = scores - scores.max(axis=1, keepdims=True)
    # The floor keeps exp() away from denormal numbers, which are slow.
    np.exp(np.maximum(probabilities, -60, out=probabilities), out=probabilities)
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return probabilities


def scale_rows(matrix: SparseMatrix, factors: FloatArray) -> SparseMatrix:
    """Return the CSR `matrix` with each row multiplied by its entry in `factors`."""
    return replace_values(matrix, matrix.data * np.repeat(factors, np.diff(matrix.indptr)))


def normalize_sparse_rows(matrix: SparseMatrix) -> SparseMatrix:
    """Return the CSR `matrix` with each non-zero row scaled to unit length."""
    norms = np.sqrt(replace_values(matrix, matrix.data**2).sum(axis=1))
    return scale_rows(matrix, 1 / np.where(norms > 0, norms, 1))


def replace_values(matrix: SparseMatrix, values: NDArray[Any]) -> SparseMatrix:
    """Return a matrix of `values` that reuses the index arrays of `matrix`."""
    return type(matrix)((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def count_document_frequencies(matrix: SparseMatrix) -> IntArray:
    """Return the number of stored entries in each column of the CSR `matrix`."""
    return np.bincount(matrix.indices, minlength=matrix.shape[1])


def sum_by_group(matrix: SparseMatrix, groups: IntArray, group_count: int) -> FloatArray:
    """Return the row sums of `matrix` per label in `groups`, skipping negative labels.

    `matrix` has shape (n, m), and the result (`group_count`, m).
    """
    sums: FloatArray = (build_indicator(groups, group_count) @ matrix).toarray()
    return sums


def build_indicator(labels: IntArray, k: int) -> SparseMatrix:
    """Return the (k, n) one-hot matrix of `labels`, with an empty column for a negative one."""
    rows = np.flatnonzero(labels >= 0)
    return csr_array((np.ones(len(rows)), (labels[rows], rows)), shape=(k, len(labels)))


def encode_one_hot(labels: IntArray, label_count: int = 0) -> SparseMatrix:
    """Return the (n, at least `label_count`) 0/1 matrix of `labels`; a negative has no entry."""
    is_labeled = labels >= 0
    indptr = np.zeros(len(labels) + 1, np.int32)
    np.cumsum(is_labeled, out=indptr[1:])
    indices = labels[is_labeled].astype(np.int32)
    shape = len(labels), max(label_count, int(labels.max(initial=-1)) + 1, 1)
    return csr_array((np.ones(len(indices), np.int8), indices, indptr), shape=shape)


def merge_columns(matrix: SparseMatrix, labels: IntArray, label_count: int) -> SparseMatrix:
    """Return the sums of the columns of `matrix` by their `labels`, skipping negative labels."""
    return (matrix @ encode_one_hot(labels[: matrix.shape[1]], label_count)).sorted_indices()


def mark_entries(matrix: SparseMatrix) -> SparseMatrix:
    """Return the 0/1 matrix of the stored entries of `matrix`."""
    return replace_values(matrix, np.ones(matrix.nnz, np.int8))


def find_largest_indices(values: FloatArray, count: int) -> IntArray:
    """Return the indices of the `count` largest `values`, descending; ties keep index order."""
    if len(values) > count:
        candidates = np.flatnonzero(values >= np.partition(values, -count)[-count])
    else:
        candidates = np.arange(len(values))
    return candidates[np.argsort(-values[candidates], kind="stable")[:count]]


def concatenate_ranges(starts: IntArray, sizes: IntArray) -> IntArray:
    """Return the concatenation of `range(start, start + size)` over `starts` and `sizes`."""
    offsets = np.cumsum(sizes) - sizes
    indices: IntArray = np.repeat(starts - offsets, sizes) + np.arange(sizes.sum())
    return indices


def group_rows_by_block(
    rows: IntArray, sizes: Sequence[int]
) -> tuple[dict[int, IntArray], IntArray]:
    """Return `rows` as local indices per block, and the permutation that restores their order.

    The blocks are consecutive, with these `sizes`. Empty `rows` map to block 0.
    """
    order, starts = np.argsort(rows, kind="stable"), np.cumsum([0, *sizes])
    parts = np.split(rows[order], np.searchsorted(rows[order], starts[1:-1]))
    rows_by_block = {block: part - starts[block] for block, part in enumerate(parts) if len(part)}
    return rows_by_block or {0: rows}, np.argsort(order, kind="stable")


def select_evenly_spaced(total: int, max_count: int) -> IntArray:
    """Return up to `max_count` evenly spaced indices from `range(total)`."""
    count = min(total, max_count)
    return np.arange(count) * total // max(count, 1)


def rank_by_size(labels: IntArray) -> IntArray:
    """Return the non-negative `labels`, most frequent first; first occurrence breaks ties."""
    distinct_labels, first_rows, sizes = np.unique(
        labels[labels >= 0], return_index=True, return_counts=True
    )
    ranked_labels: IntArray = distinct_labels[np.lexsort((first_rows, -sizes))]
    return ranked_labels


def relabel_by_size(labels: IntArray) -> IntArray:
    """Return `labels` renumbered from 0 by size, so that equal partitions have equal labels."""
    ranked_labels = rank_by_size(labels)
    numbers = np.full(labels.max(initial=0) + 2, NO_CLUSTER, np.int32)
    numbers[ranked_labels] = np.arange(len(ranked_labels))
    new_labels: IntArray = numbers[labels]
    return new_labels
