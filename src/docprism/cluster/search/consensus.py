"""Consensus clustering and cluster stability over several partitions of the same documents."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh, qr
from scipy.sparse import csr_array

from docprism.cluster.metrics import build_contingency_table
from docprism.common.arrays import FloatArray, IntArray


def compute_consensus_partition(partitions: Sequence[IntArray], k: int) -> IntArray:
    """Return (n,) labels by spectral clustering of the co-association matrix of `partitions`.

    That matrix is never formed: its eigenvectors follow from the clusters' small Gram matrix.
    Pivoted QR then selects one representative document for each of the `k` clusters (Damle, Minden
    and Ying), so the result is deterministic.
    """
    run_count, n = len(partitions), len(partitions[0])
    columns = (np.array(partitions) + k * np.arange(run_count)[:, None]).T.ravel()
    values = 1 / np.sqrt(np.bincount(columns)[columns])
    indicator = csr_array((values, columns, run_count * np.arange(n + 1)), (n, run_count * k))
    embedding = indicator @ eigh((indicator.T @ indicator).toarray())[1][:, -k:]
    pivots = qr(embedding.T, mode="r", pivoting=True)[1]
    u, _, vt = np.linalg.svd(embedding[pivots[:k]].T)
    labels: IntArray = np.abs(embedding @ (u @ vt)).argmax(axis=1)
    return labels


def compute_cluster_stability(
    labels: IntArray, partitions: Sequence[IntArray], k: int
) -> FloatArray:
    """Return the (k,) mean Jaccard index of each cluster with its best match in `partitions`."""
    overlaps = np.zeros((len(partitions), k))
    for overlap, partition in zip(overlaps, partitions, strict=True):
        table = build_contingency_table(labels, partition)
        unions = table.sum(axis=1, keepdims=True) + table.sum(axis=0) - table
        overlap[: len(table)] = (table / np.maximum(unions, 1)).max(axis=1)
    stability: FloatArray = overlaps.mean(axis=0)
    return stability
