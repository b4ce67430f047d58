"""Keywords: the terms whose document frequency distinguishes a cluster from the others."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from docprism.common.arrays import (
    FloatArray,
    IntArray,
    SparseMatrix,
    find_largest_indices,
    replace_values,
)
from docprism.text.token_sequence import is_informative_word

KEYWORD_COUNT = 12


class DocumentFrequencies(NamedTuple):
    """The document frequency of each column of a matrix, per cluster and overall."""

    per_cluster: SparseMatrix  # (clusters, columns)
    overall: FloatArray  # (columns,)
    cluster_sizes: IntArray  # (clusters,)

    def compute_cluster_contrast(self, cluster: int) -> tuple[IntArray, FloatArray, FloatArray]:
        """Return the columns that occur in `cluster`, their frequencies in it, and contrasts."""
        row = slice(*self.per_cluster.indptr[cluster : cluster + 2])
        columns, counts = self.per_cluster.indices[row], self.per_cluster.data[row]
        size, total = self.cluster_sizes[cluster], self.cluster_sizes.sum()
        return columns, counts, compute_contrast(counts, self.overall[columns], size, total)


def compute_contrast(
    counts: FloatArray, overall_counts: FloatArray, size: int, total: int, smoothing: float = 0
) -> FloatArray:
    """Return the pointwise Kullback-Leibler divergence p log((p + smoothing) / (q + smoothing)).

    p is the rate of `counts` among a cluster's `size` documents. q is the rate outside the
    cluster, given `overall_counts` among `total` documents.
    """
    p = counts / size
    q = (overall_counts - counts + 1) / (total - size + 1) if total > size else p / 2
    scores: FloatArray = p * np.log((p + smoothing) / (q + smoothing))
    return scores


def count_cluster_frequencies(matrix: SparseMatrix, clusters: IntArray) -> DocumentFrequencies:
    """Return the document frequencies in `matrix`, whose rows have the labels `clusters` (>= 0)."""
    membership = csr_array((np.ones(len(clusters)), (clusters, np.arange(len(clusters)))))
    per_cluster = membership @ replace_values(matrix, (matrix.data != 0).astype(float))
    per_cluster.sort_indices()
    return DocumentFrequencies(per_cluster, per_cluster.sum(axis=0), np.bincount(clusters))


def select_keywords(frequencies: DocumentFrequencies, terms: list[str], cluster: int) -> list[str]:
    """Return up to KEYWORD_COUNT `terms` with the highest contrast in `cluster`."""
    columns, _, scores = frequencies.compute_cluster_contrast(cluster)
    # Keywords are published, so for privacy none may come from a single document.
    is_repeated = frequencies.overall[columns] > 1
    columns, scores = columns[is_repeated], scores[is_repeated]
    top = find_largest_indices(scores, 2 * KEYWORD_COUNT)
    ranked = [terms[column] for column in columns[top[(scores[top] > 0) | (top == top[:1])]]]
    return (list(filter(is_informative_word, ranked)) or ranked)[:KEYWORD_COUNT]
