"""The estimator's `score`: how well clusters explain the terms of the documents given to it."""

import numpy as np
from scipy.sparse import csr_array

from docprism.cluster.search.annealing import Partition
from docprism.cluster.search.k_selection import ENTROPY_OFFSET
from docprism.cluster.search.multinomial import compute_term_weights
from docprism.cluster.search.search_features import SearchFeatures
from docprism.common.arrays import IntArray, SparseMatrix, count_document_frequencies


def score_partition(counts: SparseMatrix, labels: IntArray) -> float:
    """Return the normalized gain of `labels` on `counts`, by which the search also compares k.

    It uses no embeddings and no fitted vocabulary, so that it compares fits that differ in them.
    The documents with no cluster count as one cluster.
    """
    # A term of a single document cannot be predicted from the other documents.
    counts = counts[:, np.flatnonzero(count_document_frequencies(counts) > 1)]
    if not counts.nnz:
        return 0.0
    distinct_labels, labels = np.unique(labels, return_inverse=True)
    no_embeddings, no_graph = np.zeros((len(labels), 0)), csr_array((len(labels), len(labels)))
    features = SearchFeatures(counts, compute_term_weights(counts), no_embeddings, no_graph, [], 0)
    return Partition(features, labels, len(distinct_labels)).compute_normalized_gain(ENTROPY_OFFSET)
