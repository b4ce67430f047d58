"""Splitting one cluster into subclusters, with a significance test against chance."""

import numpy as np
from scipy.sparse import csr_array

from docprism.cluster.centroids import (
    compute_embedding_centroids,
    compute_embedding_fraction,
    compute_term_centroids,
    normalize_term_weights,
)
from docprism.cluster.features import Features
from docprism.cluster.hierarchy.partitioning import (
    compute_cohesions,
    compute_second_order_cosines,
    compute_silhouettes,
    iterate_partitions,
    remove_mean_direction,
)
from docprism.cluster.model.heads import LinearHead
from docprism.common.arrays import (
    NO_CLUSTER,
    BoolArray,
    FloatArray,
    IntArray,
    SparseMatrix,
    create_rng,
    normalize_sparse_rows,
)

MAX_SAMPLE_SIZE = 600  # the search is quadratic in this; the final centroids use all members
MIN_SUBCLUSTER_SIZE = 8
# At most 26, so that each subcluster gets a letter.
CANDIDATE_SUBCLUSTER_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 18, 22, 26)
MIN_SILHOUETTE_RATIO = 0.9  # the smallest k that reaches this fraction of the best silhouette wins
MIN_Z_SCORE = 3.5
MAX_RESTARTS = 10


def fit_split_head(
    features: Features, embedding_weight: float, part_count: int | None = None
) -> LinearHead | None:
    """Return a head whose argmax splits `features` into nonempty subclusters, largest first.

    Without `part_count`, their number is chosen, and None means that the cluster is homogeneous.
    With it, None means that too few members are distinct.
    """
    members = normalize_term_weights(features)
    sample_rows, fraction = _select_sample(members, embedding_weight, part_count or 2)
    if len(sample_rows) < (max(part_count, 2) if part_count else 2 * MIN_SUBCLUSTER_SIZE):
        return None
    sample = members.select_rows(sample_rows)
    term_cosines = _compute_term_cosines(sample.term_weights)
    cosines = term_cosines
    if fraction and sample.embeddings is not None:
        embedding_cosines = sample.embeddings @ sample.embeddings.T
        cosines = (1 - fraction) * term_cosines + fraction * embedding_cosines
    if part_count:
        [sample_labels] = iterate_partitions(compute_second_order_cosines(cosines), [part_count])
    else:
        partitions = _propose_partitions(cosines)
        k = _find_significant_k(sample.term_weights, term_cosines, list(partitions))
        if k is None:
            return None
        sample_labels = partitions[k]
    k = int(sample_labels.max()) + 1
    labels = np.full(len(features.known_fractions), NO_CLUSTER)
    labels[sample_rows] = sample_labels
    head = _build_head(members, labels, k, fraction)
    head = _build_head(members, head.compute_scores(features).argmax(axis=1), k, fraction)
    if part_count:
        return _fill_empty_clusters(head, features, fraction)
    return _drop_small_clusters(head, features)


def _select_sample(
    members: Features, embedding_weight: float, min_size: int
) -> tuple[IntArray, float]:
    """Return the rows to search and the embedding fraction, which is 0 unless all are embedded."""
    with_terms = np.flatnonzero(_has_terms(members))
    with_embedding = np.flatnonzero(members.has_embedding)
    fraction = compute_embedding_fraction(members, embedding_weight)
    if fraction and len(with_embedding) >= max(min(len(with_terms), MAX_SAMPLE_SIZE) / 2, min_size):
        return with_embedding[:MAX_SAMPLE_SIZE], fraction
    return with_terms[:MAX_SAMPLE_SIZE], 0.0


def _has_terms(features: Features) -> BoolArray:
    is_nonempty: BoolArray = np.diff(features.term_weights.indptr) > 0
    return is_nonempty


def _compute_term_cosines(term_weights: SparseMatrix) -> FloatArray:
    cosines: FloatArray = (term_weights @ term_weights.T).toarray()
    return cosines


def _propose_partitions(cosines: FloatArray) -> dict[int, IntArray]:
    """Return partitions of `cosines` by their number of clusters, in order of preference.

    The first has the fewest clusters whose mean silhouette is near the best. The other is the best
    with at least twice as many: two halves can be weak where smaller parts are distinct.
    """
    max_k = min(np.sqrt(len(cosines)), len(cosines) / MIN_SUBCLUSTER_SIZE)
    k_values = [k for k in CANDIDATE_SUBCLUSTER_COUNTS if k <= max_k]
    partitions = dict(zip(k_values, iterate_partitions(cosines, k_values), strict=True))
    silhouettes = {
        k: compute_silhouettes(cosines, labels, MIN_SUBCLUSTER_SIZE).mean()
        for k, labels in partitions.items()
    }
    min_silhouette = MIN_SILHOUETTE_RATIO * max(silhouettes.values())
    proposed = [next((k for k in k_values if silhouettes[k] >= min_silhouette), k_values[0])]
    if finer := [k for k in k_values if k >= 2 * proposed[0]]:
        proposed.append(max(finer, key=silhouettes.__getitem__))
    return {int(partitions[k].max()) + 1: partitions[k] for k in proposed}


def _find_significant_k(
    term_weights: SparseMatrix, cosines: FloatArray, k_values: list[int]
) -> int | None:
    """Return the first of `k_values` that is more cohesive than on shuffled `term_weights`."""
    # Long documents are closer to the mean than short ones, regardless of topic.
    matrix = remove_mean_direction(cosines)
    null_matrix = remove_mean_direction(_compute_term_cosines(_shuffle_columns(term_weights)))
    partitions = iterate_partitions(matrix, k_values), iterate_partitions(null_matrix, k_values)
    for k, labels, null_labels in zip(k_values, *partitions, strict=True):
        observed, null = (
            compute_cohesions(matrix, labels),
            compute_cohesions(null_matrix, null_labels),
        )
        standard_error = np.sqrt((observed.var() + null.var()) / len(observed))
        if observed.mean() - null.mean() > MIN_Z_SCORE * standard_error:
            return k
    return None


def _shuffle_columns(term_weights: SparseMatrix) -> SparseMatrix:
    """Return `term_weights` with each column's entries moved to other rows independently."""
    rng = create_rng(0, "shuffled words")
    row_count, term_count = term_weights.shape
    entries = term_weights.tocoo()
    rows = rng.permutation(row_count)[entries.row]
    rows += rng.integers(row_count, size=term_count)[entries.col]
    shuffled = csr_array((entries.data, (rows % row_count, entries.col)), term_weights.shape)
    return normalize_sparse_rows(shuffled)


def _build_head(members: Features, labels: IntArray, k: int, fraction: float) -> LinearHead:
    """Return a nearest-centroid head, whose scores stay comparable without an embedding."""
    term_coef = (1 - fraction) * compute_term_centroids(members, labels, k).T.tocsr()
    embedding_coef = (
        fraction * compute_embedding_centroids(members, labels, k).T if fraction else None
    )
    # A tiny bias breaks ties in the same way for any order of the subclusters.
    bias = 1e-9 * np.argsort(np.argsort(np.bincount(labels[labels >= 0], minlength=k)))
    return LinearHead(term_coef, embedding_coef, bias)


def _fill_empty_clusters(
    head: LinearHead, features: Features, fraction: float
) -> LinearHead | None:
    """Return `head` with empty clusters reseeded from the worst-fitting members, or None."""
    members, k = normalize_term_weights(features), len(head.bias)
    is_usable = _has_terms(features) | (features.has_embedding & (fraction > 0))
    for _ in range(MAX_RESTARTS):
        scores = head.compute_scores(features)
        labels = scores.argmax(axis=1)
        sizes = np.bincount(labels, minlength=k)
        if sizes.all():
            return head.select_components(np.argsort(-sizes, kind="stable"))
        worst_rows = np.argsort(np.where(is_usable, scores.max(axis=1), np.inf), kind="stable")
        empty_labels = np.flatnonzero(sizes == 0)
        labels[worst_rows[: len(empty_labels)]] = empty_labels
        head = _build_head(members, labels, k, fraction)
    return None


def _drop_small_clusters(head: LinearHead, features: Features) -> LinearHead | None:
    """Return `head` without clusters below MIN_SUBCLUSTER_SIZE, or None if fewer than 2 remain."""
    scores = head.compute_scores(features)
    retained = np.flatnonzero(np.bincount(scores.argmax(axis=1)) >= MIN_SUBCLUSTER_SIZE)
    if len(retained) < 2:
        return None
    sizes = np.bincount(scores[:, retained].argmax(axis=1))
    return head.select_components(retained[np.argsort(-sizes, kind="stable")])
