"""The 0/1 CSR matrix `mentions`, of shape (documents, cluster labels), and counts from it.

A whole document's row is one-hot, or empty without a cluster. With passages a row has several ones.
"""

from typing import NamedTuple

import numpy as np

from docprism.common.arrays import BoolArray, IntArray, SparseMatrix, count_document_frequencies


class CrossTable(NamedTuple):
    """Document counts by nonempty cluster and facet. Overlapping clusters exceed `totals`."""

    cluster_numbers: IntArray
    counts: IntArray  # of shape (clusters, facets)
    totals: IntArray  # the documents in each facet


def find_assigned_rows(mentions: SparseMatrix) -> BoolArray:
    """Return whether each document of `mentions` mentions any cluster."""
    return np.asarray(np.diff(mentions.indptr) > 0)


def cross_tabulate(mentions: SparseMatrix, facets: IntArray, width: int) -> CrossTable:
    """Return the counts of `mentions` in `width` `facets`; a document's facet of -1 is skipped."""
    entry_facets = np.repeat(facets, np.diff(mentions.indptr))
    cells = (mentions.indices.astype(np.int64) * width + entry_facets)[entry_facets >= 0]
    counts = np.bincount(cells, minlength=mentions.shape[1] * width).reshape(-1, width)
    labels = np.flatnonzero(count_document_frequencies(mentions))
    return CrossTable(labels + 1, counts[labels], np.bincount(facets[facets >= 0], minlength=width))
