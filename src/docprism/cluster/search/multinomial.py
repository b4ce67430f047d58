"""A multinomial model of each cluster's terms, which scores partitions from any projection."""

import numpy as np

from docprism.common.arrays import (
    FloatArray,
    IntArray,
    SparseMatrix,
    concatenate_ranges,
    replace_values,
)
from docprism.decomposition.term_weighting import apply_weighting

SMOOTHING = 0.15  # the pseudo-count of each (term, cluster) cell, as a fraction of the mean cell


def compute_term_weights(counts: SparseMatrix, idf: FloatArray | None = None) -> SparseMatrix:
    """Return log(1 + `counts`) times `idf`, in float32 unit rows.

    A unit row's sum grows as the root of its term count, so one temperature range suits both titles
    and articles. The multinomial needs no idf: its logarithms already favor rare terms.
    """
    weights = apply_weighting(counts, "log", np.ones(counts.shape[1]) if idf is None else idf, True)
    return replace_values(weights, weights.data.astype(np.float32))


class LeaveOneOutMultinomial:
    """Scores each document under each cluster as fitted without that document.

    In plain EM, a document's rare terms favor its current cluster, so few documents move. Leaving
    it out changes only that cluster's score, at the cost of one logarithm per entry.
    """

    def __init__(self, weights: SparseMatrix, labels: IntArray, k: int) -> None:
        self.weights, self.k = weights, k
        self.labels: IntArray = labels.astype(np.intp)
        self.lengths = weights.sum(axis=1)
        # Each nonzero entry's index into the flattened (terms, k) table.
        entry_labels = np.repeat(self.labels, np.diff(weights.indptr))
        self.cell_indices = entry_labels + weights.indices * np.intp(k)
        self.cell_weights = np.bincount(self.cell_indices, weights.data, weights.shape[1] * k)
        self.prior = SMOOTHING * self.cell_weights.mean()

    def update_labels(self, labels: IntArray) -> None:
        """Set `labels`, at a cost proportional to the number of documents that changed cluster."""
        moved_rows = np.flatnonzero(labels != self.labels)
        starts, sizes = self.weights.indptr[moved_rows], np.diff(self.weights.indptr)[moved_rows]
        entries = concatenate_ranges(starts, sizes)
        values = self.weights.data[entries].astype(np.float64)
        np.subtract.at(self.cell_weights, self.cell_indices[entries], values)
        self.cell_indices[entries] += np.repeat((labels - self.labels)[moved_rows], sizes)
        np.add.at(self.cell_weights, self.cell_indices[entries], values)
        self.labels = labels

    def compute_log_likelihoods(self) -> FloatArray:
        """Return the (n, k) leave-one-out log-likelihoods, with no prior on cluster size."""
        weights, labels, lengths = self.weights, self.labels, self.lengths
        smoothed = self.cell_weights.astype(np.float32) + np.float32(self.prior)
        totals = np.bincount(labels, lengths, self.k) + self.prior * weights.shape[1]
        scores: FloatArray = weights @ np.log(smoothed).reshape(-1, self.k)
        scores -= np.outer(lengths, np.log(totals, dtype=np.float32))
        entries = smoothed.take(self.cell_indices)
        entries -= weights.data
        np.log(entries, out=entries)
        entries *= weights.data
        sums, is_nonempty = np.zeros_like(lengths), lengths > 0
        sums[is_nonempty] = np.add.reduceat(entries, weights.indptr[:-1][is_nonempty])
        scores[np.arange(len(labels)), labels] = sums - lengths * np.log(totals[labels] - lengths)
        return scores
