"""Near-duplicate detection by MinHash (Broder, 1997) with banded locality-sensitive hashing.

A document's elements are its (term, count) pairs. With terms alone, all long documents over a
small vocabulary would match.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from docprism.common.arrays import (
    NO_CLUSTER,
    BoolArray,
    CountMatrices,
    DigestArray,
    FloatArray,
    IntArray,
    SparseMatrix,
    relabel_by_size,
    replace_values,
)

MIN_TERM_COUNT = 8  # shorter texts resemble each other without being copies
COUNT_MODULUS = 64
BAND_COUNT, HASHES_PER_BAND = 12, 3
MIN_PAIR_JACCARD = 0.55
MIN_CONSENSUS_JACCARD = 0.7  # to the elements that most of a set has; it rules out chains of pairs
MIN_LARGE_SET_SIZE = 10


class NearDuplicates(NamedTuple):
    """The near-duplicate sets of n documents."""

    sets: IntArray  # (n,), numbered from 0 by size; NO_CLUSTER for a document in no set
    is_representative: BoolArray  # (n,), the members that stand for their set in a fit

    def update_mask(self, fit_mask: BoolArray) -> BoolArray:
        """Return `fit_mask` with each set's representatives, and none of its other members."""
        return np.where(self.sets >= 0, self.is_representative, fit_mask)


def find_near_duplicates(counts: CountMatrices, digests: DigestArray) -> NearDuplicates:
    """Return the sets among the rows of `counts`, without boilerplate. `digests` must ascend.

    A set has two or more distinct texts, and one representative. A set of the size of a cluster
    has the root of its size, so that it can form a cluster but cannot dominate the fit.
    """
    _, rows, inverse = np.unique(digests, return_index=True, return_inverse=True)
    sets = _find_sets(counts.select_rows(rows).select_terms(slice(None), drop_repeats=True))
    members = np.flatnonzero(sets >= 0)
    members = members[np.argsort(sets[members], kind="stable")]
    sizes = np.bincount(sets[members])
    ranks = np.arange(len(members)) - np.searchsorted(sets[members], sets[members])
    min_large_size = max(MIN_LARGE_SET_SIZE, math.sqrt(len(rows) - len(members) + len(sizes)))
    quotas = np.where(sizes >= min_large_size, np.sqrt(sizes), 1)
    is_representative = np.zeros(len(digests), bool)
    is_representative[rows[members]] = ranks < quotas[sets[members]]
    return NearDuplicates(sets[inverse], is_representative)


def _find_sets(counts: SparseMatrix) -> IntArray:
    """Return the set of each row of `counts`, or NO_CLUSTER."""
    sets = np.full(counts.shape[0], NO_CLUSTER)
    rows = np.flatnonzero(np.diff(counts.indptr) >= MIN_TERM_COUNT)
    if len(rows) < 2:
        return sets
    counts = counts[rows]
    columns = counts.indices * np.int64(COUNT_MODULUS) + counts.data.astype(int) % COUNT_MODULUS
    shape = len(rows), COUNT_MODULUS * counts.shape[1]
    elements = csr_array((np.ones(counts.nnz, np.float32), columns, counts.indptr), shape)
    components = _link_similar_rows(elements)
    is_linked = np.bincount(components)[components] > 1
    rows, components = rows[is_linked], components[is_linked]
    is_member = _compare_with_consensus(elements[is_linked], components) >= MIN_CONSENSUS_JACCARD
    is_member &= np.bincount(components, is_member)[components] > 1
    sets[rows[is_member]] = components[is_member]
    return relabel_by_size(sets)


def _link_similar_rows(elements: SparseMatrix) -> IntArray:
    """Return each row's connected component, linking it to the first row of its LSH buckets."""
    n, sizes, rng = elements.shape[0], np.diff(elements.indptr), np.random.default_rng(0)
    hashes = elements.indices.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    hashes = (hashes ^ (hashes >> np.uint64(32))).astype(np.uint32)
    graph = csr_array((n, n))
    for multipliers in rng.integers(2**32, size=(BAND_COUNT, HASHES_PER_BAND), dtype=np.uint32) | 1:
        keys = np.zeros(n, np.uint64)
        for multiplier in multipliers:
            minima = np.minimum.reduceat(hashes * multiplier, elements.indptr[:-1])
            keys = keys * np.uint64(0x100000001B3) + minima
        _, first_rows, buckets = np.unique(keys, return_index=True, return_inverse=True)
        rows = np.flatnonzero(first_rows[buckets] != np.arange(n))
        others = first_rows[buckets[rows]]
        shared = elements[rows].multiply(elements[others]).sum(axis=1)
        is_similar = shared >= MIN_PAIR_JACCARD * (sizes[rows] + sizes[others] - shared)
        graph += csr_array((shared[is_similar], (rows[is_similar], others[is_similar])), (n, n))
    components: IntArray = connected_components(graph, directed=False)[1]
    return components


def _compare_with_consensus(elements: SparseMatrix, components: IntArray) -> FloatArray:
    """Return each row's Jaccard index with the elements that over half of its component has."""
    sizes = np.diff(elements.indptr)
    entry_components = np.repeat(components, sizes)
    keys = entry_components * np.int64(elements.shape[1]) + elements.indices
    _, inverse, frequencies = np.unique(keys, return_inverse=True, return_counts=True)
    is_common = 2 * frequencies[inverse] > np.bincount(components)[entry_components]
    shared = replace_values(elements, is_common.astype(float)).sum(axis=1)
    consensus_sizes = np.bincount(entry_components, is_common / frequencies[inverse]).round()
    similarities: FloatArray = shared / (sizes + consensus_sizes[components] - shared)
    return similarities
