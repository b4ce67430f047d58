import numpy as np
import pytest
from scipy.sparse import csr_array, vstack
from sklearn.neighbors import NearestNeighbors

from docprism.cluster.metrics import compute_nmi
from docprism.cluster.search import chains as chains_module
from docprism.cluster.search.annealing import Partition, compute_centroid_scores
from docprism.cluster.search.classifier import Clustering, fit_linear_head
from docprism.cluster.search.consensus import compute_cluster_stability, compute_consensus_partition
from docprism.cluster.search.k_selection import select_best_candidate
from docprism.cluster.search.multinomial import (
    SMOOTHING,
    LeaveOneOutMultinomial,
    compute_term_weights,
)
from docprism.cluster.search.neighbors import find_nearest_neighbors
from docprism.cluster.search.search_features import build_search_features
from docprism.common.arrays import normalize_rows
from docprism.decomposition.term_weighting import compute_idf
from support import count_paper_terms, generate_documents

TRUE_LABELS = np.arange(150) % 3


@pytest.fixture(scope="module")
def counts():
    return count_paper_terms([text for _, text in generate_documents(150)]).counts.total.astype(
        float
    )


@pytest.fixture(scope="module")
def weights(counts):
    return compute_term_weights(counts)


def build_features(counts, vectors=None, is_multilingual=False):
    u, values, _ = np.linalg.svd(compute_term_weights(counts).toarray(), full_matrices=False)
    return build_search_features(counts, u * values, vectors, 0, is_multilingual)


def run_search(features, k):
    chains = [
        chains_module.run_chain(features, k, chain_index, 0)
        for chain_index in range(chains_module.count_chains(features))
    ]
    return chains_module.select_consensus_partition(features, k, chains, False, 0)


def sample_counts(rng, topics, term_count, length):
    """Return counts with `length` tokens per document, from its topic's `term_count` terms."""
    topic_counts = rng.multinomial(length, np.ones(term_count) / term_count, len(topics))
    return np.hstack(
        [topic_counts * (topics == topic)[:, None] for topic in range(topics.max() + 1)]
    )


def test_leave_one_out_scores_match_refit_after_label_update(weights):
    model = LeaveOneOutMultinomial(weights, np.random.default_rng(0).integers(3, size=150), 3)
    model.update_labels(TRUE_LABELS)
    dense = weights.toarray().astype(float)
    for row in (0, 70, 149):
        totals = np.eye(3)[np.delete(TRUE_LABELS, row)].T @ np.delete(dense, row, axis=0)
        totals += SMOOTHING * dense.sum() / totals.size
        expected = np.log(totals / totals.sum(axis=1, keepdims=True)) @ dense[row]
        np.testing.assert_allclose(model.compute_log_likelihoods()[row], expected, rtol=1e-5)


def test_centroid_scores_match_leave_one_out_refit():
    points = np.random.default_rng(0).normal(size=(150, 5))
    for row in (0, 70, 149):
        indicator = np.eye(3)[np.delete(TRUE_LABELS, row)]
        centroids = indicator.T @ np.delete(points, row, 0) / (indicator.sum(axis=0) + 1)[:, None]
        expected = centroids @ points[row] - (centroids**2).sum(axis=1) / 2
        np.testing.assert_allclose(
            compute_centroid_scores(points, TRUE_LABELS, 3)[row], expected, atol=1e-6
        )


@pytest.mark.parametrize("n", [20, 403])
def test_neighbors_agree_with_scikit_learn(n):
    points = normalize_rows(np.random.default_rng(0).normal(size=(n, 8)))
    expected = NearestNeighbors(n_neighbors=5).fit(points).kneighbors(return_distance=False)
    np.testing.assert_array_equal(find_nearest_neighbors(points @ points.T, 5), expected)


@pytest.mark.parametrize("sample_size", [90, 1000])
def test_score_is_maximal_at_planted_k(counts, monkeypatch, sample_size):
    monkeypatch.setattr(chains_module, "CANDIDATE_SAMPLE_SIZE", sample_size)
    features = build_features(counts)
    candidates = [chains_module.fit_candidate(features, k, 0) for k in (2, 3, 4, 6)]
    assert select_best_candidate(candidates).k == 3
    assert compute_nmi(TRUE_LABELS, run_search(features, 3).labels) > 0.95


def test_singleton_clusters_lower_normalized_gain(counts):
    features, with_singletons = build_features(counts), np.append([3, 4, 5], TRUE_LABELS[3:])
    baseline = Partition(features, TRUE_LABELS, 3).compute_normalized_gain()
    assert Partition(features, with_singletons, 6).compute_normalized_gain() < 0.85 * baseline


def test_surplus_clusters_keep_minimum_size(counts):
    clustering = run_search(build_features(counts), 6)
    assert np.bincount(clustering.labels).min() >= 3
    np.testing.assert_array_equal(clustering.targets.argmax(axis=1), clustering.labels)


def test_random_embeddings_get_zero_weight(counts):
    assert (
        build_features(counts, np.random.default_rng(0).normal(size=(150, 20))).embedding_weight
        == 0
    )


def test_embeddings_merge_groups_with_disjoint_terms():
    rng, groups = np.random.default_rng(0), np.arange(180) % 6
    vectors = 3 * np.eye(3, 12)[groups // 2] + rng.normal(scale=0.3, size=(180, 12))
    clustering = run_search(
        build_features(csr_array(sample_counts(rng, groups, 10, 6.0)), vectors), 3
    )
    assert clustering.embedding_weight > 0
    assert compute_nmi(groups // 2, clustering.labels) == pytest.approx(1)


def test_terms_override_embeddings_that_follow_minor_split():
    rng = np.random.default_rng(0)
    major, minor = np.arange(200) % 2, np.arange(200) // 100
    counts = csr_array(
        np.hstack([sample_counts(rng, major, 150, 24), sample_counts(rng, minor, 150, 21)])
    )
    features = build_features(
        counts.astype(float), 3 * np.eye(2, 8)[minor] + rng.normal(size=(200, 8)) / 3
    )
    clustering = run_search(features, 2)
    assert (features.embedding_weight > 0, clustering.embedding_weight) == (True, 0)
    assert compute_nmi(major, clustering.labels) > 0.95


def test_consensus_recovers_labels_from_noisy_partitions():
    rng = np.random.default_rng(0)
    noisy = [
        np.where(rng.random(150) < 0.3, rng.integers(3, size=150), TRUE_LABELS) for _ in range(12)
    ]
    permuted = [rng.permutation(3)[labels] for labels in noisy]
    assert compute_nmi(TRUE_LABELS, compute_consensus_partition(permuted, 3)) > 0.95
    assert compute_cluster_stability(TRUE_LABELS, [np.minimum(TRUE_LABELS, 1)], 3).tolist() == [
        1,
        0.5,
        0.5,
    ]


def fit_and_predict(counts, labels, test_counts):
    idf, targets = compute_idf(counts), np.eye(labels.max() + 1)[labels]
    head = fit_linear_head(counts, idf, None, Clustering(labels, targets))
    return (compute_term_weights(test_counts, idf) @ head.term_coefficients + head.bias).argmax(
        axis=1
    )


def test_head_generalizes_to_unseen_documents(counts):
    assert (fit_and_predict(counts[:30], TRUE_LABELS[:30], counts) == TRUE_LABELS).mean() > 0.97


def test_head_preserves_singleton_cluster(counts):
    counts, labels = vstack([counts, counts[[0]] + counts[[3]]], "csr"), np.append(TRUE_LABELS, 3)
    predictions = fit_and_predict(counts, labels, counts)
    assert predictions[-1] == 3
    assert (predictions == labels).mean() > 0.9
