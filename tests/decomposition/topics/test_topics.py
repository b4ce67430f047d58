import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score

from docprism.common.arrays import normalize_sparse_rows
from docprism.decomposition.svd import compute_truncated_svd
from docprism.decomposition.topics.axes import build_term_items, compute_min_df, fit_axes
from docprism.decomposition.topics.axis_descriptions import compute_coherence, compute_purity
from docprism.decomposition.topics.memberships import compute_memberships
from docprism.errors import DocprismError
from docprism.pipeline.params import TopicAxesParams
from docprism.pipeline.topic_extraction import find_topics
from docprism.storage.membership_files import write_memberships
from support import make_count_matrices, read_parquet


def make_planted_topics():
    """Return a matrix of six overlapping topics, and its memberships; a fifth of items have two."""
    rng = np.random.default_rng(0)
    memberships = np.eye(6)[np.arange(900) % 6]
    memberships[np.arange(180), rng.integers(6, size=180)] = 1
    entities = (np.arange(240) - 40 * np.arange(6)[:, None]) % 240 < 60
    edges = rng.random((900, 240)) < 0.01 + 0.3 * (memberships @ entities)
    return normalize_sparse_rows(sp.csr_array(edges.astype(float))), memberships


def fit_topic_axes(matrix, method, axis_count, seed=0):
    basis = compute_truncated_svd(matrix, axis_count, np.random.default_rng(0))
    return fit_axes(matrix, basis, method, axis_count, 3, seed)


def test_ica_recovers_overlapping_topics_where_pca_mixes_them():
    matrix, memberships = make_planted_topics()
    pca, ica = (fit_topic_axes(matrix, method, 6) for method in ("pca", "ica"))
    recovery = [
        np.corrcoef(memberships.T, axes.scores.T)[:6, 6:].max(axis=1) for axes in (pca, ica)
    ]
    assert recovery[1].min() > 0.9
    assert recovery[0].mean() < 0.7
    assert ica.stability.min() > 0.99
    np.testing.assert_allclose(
        fit_topic_axes(matrix, "ica", 6, seed=5).scores, ica.scores, atol=5e-3
    )


def test_pca_scores_are_u_with_the_heavy_tail_positive():
    matrix, _ = make_planted_topics()
    scores = fit_topic_axes(matrix, "pca", 4).scores
    np.testing.assert_allclose(
        np.abs(scores), np.abs(np.linalg.svd(matrix.toarray())[0][:, :4]), atol=1e-8
    )
    assert ((scores**3).sum(axis=0) > 0).all()


def test_fit_axes_rejects_more_axes_than_rank():
    with pytest.raises(DocprismError, match=r"rank, 3\. Set topics.axes"):
        fit_topic_axes(sp.csr_array(np.eye(3)), "ica", 5)


def test_stored_weights_sum_to_one_even_without_projection(tmp_path):
    scores = np.vstack([np.r_[-6, 3, 1, np.zeros(27)], np.ones(30), np.zeros(30)])
    write_memberships(tmp_path / "m.parquet", ["a", "b", "c"], compute_memberships(scores), [])
    rows = [tuple(row.values()) for row in read_parquet(tmp_path / "m.parquet")]
    assert rows[:3] == [("a", 1, 0.6, -1), ("a", 2, 0.3, 1), ("a", 3, 0.1, 1)]
    assert rows[-2:] == [("b", None, pytest.approx(2 / 3), None), ("c", None, 1, None)]


def test_coherence_and_purity_match_known_values():
    assert compute_coherence(sp.csr_array([[1, 1, 0, 0], [2, 2, 0, 0]])) == pytest.approx(1)
    assert compute_coherence(sp.csr_array([[1, 1, 0, 0], [1, 0, 1, 0]])) == pytest.approx(0)
    assert compute_coherence(sp.csr_array([[1, 1, 0, 0], [0, 0, 1, 1]])) == -1
    assert compute_purity(-np.arange(40.0), np.repeat([0, 1], [15, 25])) == 0.75


def test_min_df_is_lower_for_short_texts():
    def make_counts(frequent_count):
        """Return counts of 6,000 documents: `frequent_count` terms in 60 each, and 900 in 15."""
        return sp.csr_array(np.arange(6000)[:, None] < np.repeat([60, 15], [frequent_count, 900]))

    assert [compute_min_df(make_counts(frequent_count)) for frequent_count in (600, 100)] == [
        50,
        15,
    ]


def test_embedding_axes_merge_synonyms_and_score_unembedded_documents():
    """Two dialects share no term, so only the embeddings can link their topics."""
    rng = np.random.default_rng(0)
    topic, dialect = np.arange(240) % 3, np.arange(240) // 3 % 2
    counts = np.repeat(np.eye(6)[2 * topic + dialect], 5, axis=1) * rng.poisson(1.5, (240, 30))
    terms = [
        f"{name}{variant}{suffix}"
        for name in ("farm", "sea", "sky")
        for variant in "ab"
        for suffix in "vwxyz"
    ]
    vectors = np.eye(8)[topic] + rng.normal(0, 0.1, (240, 8))
    embedded_rows = rng.permutation(240)[:180]
    items = build_term_items(
        make_count_matrices(sp.csr_array(counts)), embedded_rows, terms, vectors[embedded_rows]
    )
    basis = compute_truncated_svd(items.decomposition_input, 3, rng)
    axes, documents, _ = find_topics(items, basis, TopicAxesParams("c", False, "ica", 3, 2, 0))
    top_terms = {frozenset(items.indices[np.argsort(-axis)[:10]]) for axis in axes.scores.T}
    assert top_terms == {frozenset(range(first, first + 10)) for first in (0, 10, 20)}
    assert adjusted_rand_score(topic, documents.argmax(axis=1)) == 1
