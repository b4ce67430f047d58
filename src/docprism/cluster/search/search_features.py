"""The inputs of the partition search, computed once for all values of k."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from docprism.cluster.search.embedding_weight import (
    MAX_EMBEDDING_WEIGHT,
    compute_score_factors,
    estimate_embedding_weight,
)
from docprism.cluster.search.multinomial import compute_term_weights
from docprism.cluster.search.neighbors import BlockMap, build_neighbor_graph
from docprism.common.arrays import (
    FloatArray,
    IntArray,
    SparseMatrix,
    create_rng,
    normalize_rows,
    replace_values,
    scale_rows,
)
from docprism.decomposition.term_weighting import compute_idf

LSA_DIMENSIONS = (10, 30, 100)  # numbers of LSA axes, from broad themes to narrow ones
MAX_COMPONENTS = 128  # retained of the embeddings, and of both views concatenated
BIAS_COMPONENT = 0.5  # relative to the embeddings' root-mean-square norm
WHITENING_EXPONENT = 0.35  # times the embedding weight; 0.5 would equalize all strong components
NEIGHBOR_COUNT = 15
# rounds of neighbor averaging for each entry of `init_features`
SMOOTHING_STEP_COUNTS = (0, 12, 36)
# The graph's weight scales with the weights of the views that it was built from.
TERM_GRAPH_WEIGHT = 0.25
EMBEDDING_GRAPH_WEIGHT = 0.12


class TermsOnlyFeatures(NamedTuple):
    """The search features of the same documents without their embeddings."""

    features: "SearchFeatures"
    override_threshold: float  # see EmbeddingWeight


class SearchFeatures(NamedTuple):
    """`term_weights`, `embeddings` and `neighbor_graph` are scaled so that their scores add up."""

    counts: SparseMatrix  # (n, m)
    term_weights: SparseMatrix  # (n, m)
    embeddings: FloatArray  # (n, d), centered; d is 0 if `embedding_weight` is 0
    neighbor_graph: SparseMatrix  # (n, n)
    init_features: list[FloatArray]  # each (n, axes), for k-means to start from
    embedding_weight: float
    terms_only: TermsOnlyFeatures | None = None

    def take_first_rows(self, n: int) -> "SearchFeatures":
        """Return the first `n` rows: a random sample, since rows are sorted by digest."""
        return self if n >= len(self.embeddings) else self.select_rows(slice(n))

    def select_rows(self, rows: IntArray | slice) -> "SearchFeatures":
        """Return the features at `rows`, without `terms_only`. Edges among them gain weight."""
        edges = self.neighbor_graph[rows]
        graph = edges[:, rows]
        graph = scale_rows(graph, edges.sum(axis=1) / np.maximum(graph.sum(axis=1), 1e-9))
        init_features = [points[rows] for points in self.init_features]
        matrices = self.counts[rows], self.term_weights[rows], self.embeddings[rows]
        return SearchFeatures(*matrices, graph, init_features, self.embedding_weight)


def build_search_features(
    counts: SparseMatrix,
    lsa: FloatArray,
    vectors: FloatArray | None,
    seed: int,
    is_multilingual: bool = False,
    map_blocks: BlockMap = map,
) -> SearchFeatures:
    """Return the search features of `counts`, (n, m), `lsa` scores and raw embedding `vectors`.

    Rows must be sorted by digest. If `is_multilingual`, the embeddings get the maximum
    weight.
    """
    combine_views = partial(_combine_views, counts, lsa, map_blocks)
    no_embeddings = np.zeros((counts.shape[0], 0), np.float32)
    if vectors is None or not np.ptp(vectors, axis=0).any():
        return combine_views(no_embeddings, 0)
    embeddings = _reduce_embeddings(vectors)
    tfidf = compute_term_weights(counts, compute_idf(counts))
    if is_multilingual:
        return combine_views(embeddings, MAX_EMBEDDING_WEIGHT)
    weight, threshold = estimate_embedding_weight(tfidf, embeddings, create_rng(seed, "weight"))
    if not weight:
        return combine_views(no_embeddings, 0)
    terms_only = None
    if threshold:
        terms_only = TermsOnlyFeatures(combine_views(no_embeddings, 0), threshold)
    return combine_views(embeddings, weight)._replace(terms_only=terms_only)


def _combine_views(
    counts: SparseMatrix,
    lsa: FloatArray,
    map_blocks: BlockMap,
    embeddings: FloatArray,
    weight: float,
) -> SearchFeatures:
    """Return the search features in which `embeddings` have this `weight`."""
    n = counts.shape[0]
    term_scores = math.sqrt(1 - weight) * _combine_lsa_scales(lsa)
    joint = np.hstack([term_scores, math.sqrt(weight) * embeddings])
    joint = _whiten_components(joint, WHITENING_EXPONENT * weight)
    graph = build_neighbor_graph(
        joint, min(NEIGHBOR_COUNT, math.ceil(math.sqrt(n) / 2)), map_blocks
    )

    weights = compute_term_weights(counts)
    term_factor, embedding_factor = compute_score_factors(weight)
    weights.data *= term_factor
    graph_weight = (
        TERM_GRAPH_WEIGHT * float(weights.sum()) / n + EMBEDDING_GRAPH_WEIGHT * embedding_factor
    )
    return SearchFeatures(
        counts,
        weights,
        math.sqrt(embedding_factor) * (embeddings - embeddings.mean(axis=0)),
        replace_values(graph, graph_weight * graph.data),
        _smooth_over_graph(np.ascontiguousarray(joint[:, :MAX_COMPONENTS]), graph),
        weight,
    )


def _compute_pca_scores(points: FloatArray, max_components: int) -> FloatArray:
    """Return the scores of `points` on at most `max_components` principal components."""
    centered = (points - points.mean(axis=0)).astype(np.float32)
    if len(centered) < centered.shape[1]:
        u, values, _ = np.linalg.svd(centered, full_matrices=False)
        return np.ascontiguousarray((u * values)[:, :max_components])
    components = np.linalg.eigh(centered.T @ centered)[1]
    scores: FloatArray = centered @ components[:, : -max_components - 1 : -1]
    return scores


def _whiten_components(points: FloatArray, exponent: float) -> FloatArray:
    """Return unit rows of `points`, whitened by `exponent` so that minor components also count."""
    scores = _compute_pca_scores(points, points.shape[1])
    variances = scores.var(axis=0) + 1e-12
    return normalize_rows(scores * (variances + variances.mean()) ** -exponent)


def _reduce_embeddings(vectors: FloatArray) -> FloatArray:
    """Return unit PCA scores of `vectors`. A bias column keeps a cluster at the mean compact."""
    scores = _compute_pca_scores(vectors, MAX_COMPONENTS)
    rms_norm = np.sqrt(scores.var(axis=0).sum())
    bias = np.full(len(scores), BIAS_COMPONENT, np.float32)
    return normalize_rows(np.column_stack([scores / rms_norm, bias]))


def _combine_lsa_scales(lsa: FloatArray) -> FloatArray:
    """Return unit rows of `lsa` to which each truncation in LSA_DIMENSIONS contributes equally."""
    lsa = lsa[:, : LSA_DIMENSIONS[-1]].astype(np.float32)
    squares = np.zeros_like(lsa)
    for dims in LSA_DIMENSIONS:
        squares[:, :dims] += normalize_rows(lsa[:, :dims]) ** 2
    return normalize_rows(np.sign(lsa) * np.sqrt(squares))


def _smooth_over_graph(points: FloatArray, graph: SparseMatrix) -> list[FloatArray]:
    """Return `points` after each of SMOOTHING_STEP_COUNTS rounds of averaging over `graph`.

    Averaging contracts each densely connected group to a point, whatever its size or shape.
    """
    init_features = []
    for round_count in np.diff(SMOOTHING_STEP_COUNTS, prepend=0):
        for _ in range(round_count):
            points = graph @ points
        init_features.append(points)
    return init_features
