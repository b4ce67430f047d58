"""Each document's most similar documents, for the report's reader, in nearly linear time."""

import numpy as np
from scipy.spatial import KDTree

from docprism.cluster.features import Features
from docprism.cluster.search.neighbors import find_top_columns
from docprism.common.arrays import FloatArray, IntArray, normalize_sparse_rows

SIMILAR_COUNT = 5
BLOCK_SIZE = 128
CANDIDATE_COUNT = 1500
MIN_TERM_WEIGHT = 0.07  # in a unit row; lower weights dominate the time and barely change a rank
NO_DOCUMENT = -1


def find_similar_documents(
    features: Features, embedding_weight: float, points: FloatArray
) -> IntArray:
    """Return the (n, SIMILAR_COUNT) row indices of each row's nearest other texts, nearest first.

    The cosine of the embeddings in `features` has `embedding_weight`, and that of the terms the
    remainder. Rows that are adjacent in the layout `points` form a block, which is compared with
    itself and the CANDIDATE_COUNT rows nearest to its centroid. NO_DOCUMENT pads a short list.
    """
    row_count, digests = len(points), features.digests
    terms = normalize_sparse_rows(features.term_weights).astype(np.float32)
    terms.data *= (np.abs(terms.data) >= MIN_TERM_WEIGHT) * np.sqrt(1 - embedding_weight)
    terms.eliminate_zeros()
    embeddings = np.zeros((row_count, 0)) if features.embeddings is None else features.embeddings
    embeddings = (embeddings * np.sqrt(embedding_weight)).astype(np.float32)
    is_first_copy = np.zeros(row_count, bool)
    is_first_copy[np.unique(digests, return_index=True)[1]] = True
    similar = np.full((row_count, SIMILAR_COUNT), NO_DOCUMENT, np.int32)
    # The median splits of a k-d tree make each run of its indices a compact region of the map.
    block_count = 2 ** int(np.ceil(np.log2(max(row_count / BLOCK_SIZE, 1))))
    for rows in np.array_split(KDTree(points).indices, block_count):
        block_terms, block_embeddings = terms[rows], embeddings[rows]
        scores = terms @ block_terms.mean(axis=0) + embeddings @ block_embeddings.mean(axis=0)
        scores[rows] = np.inf
        scores[~is_first_copy] = -np.inf
        candidate_count = min(CANDIDATE_COUNT, int(is_first_copy.sum()))
        candidates = np.sort(np.argpartition(scores, -candidate_count)[-candidate_count:])
        cosines = (terms[candidates] @ block_terms.T).toarray().T
        cosines += block_embeddings @ embeddings[candidates].T
        cosines[digests[rows, None] == digests[candidates]] = 0
        top = find_top_columns(cosines, min(SIMILAR_COUNT, candidate_count))
        is_similar = np.take_along_axis(cosines, top, 1) > 0
        similar[rows, : top.shape[1]] = np.where(is_similar, candidates[top], NO_DOCUMENT)
    return similar
