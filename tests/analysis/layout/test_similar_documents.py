"""The approximate search for similar documents, against a brute-force search."""

import numpy as np
from scipy.sparse import csr_array

from docprism.analysis.layout import similar_documents
from docprism.analysis.layout.similar_documents import SIMILAR_COUNT, find_similar_documents
from docprism.cluster.features import Features
from docprism.common.arrays import normalize_rows


def test_neighbors_match_brute_force_on_weighted_views(monkeypatch):
    monkeypatch.setattr(similar_documents, "CANDIDATE_COUNT", 300)
    monkeypatch.setattr(similar_documents, "MIN_TERM_WEIGHT", 0)
    rng = np.random.default_rng(0)
    topics = rng.permutation(1024) % 8
    terms, embeddings = (
        normalize_rows(np.eye(8, 30)[topics] + 0.2 * rng.random((1024, 30))) for _ in range(2)
    )
    features = Features(csr_array(terms), embeddings, np.ones(1024), np.arange(1024))
    points = np.column_stack([topics, np.zeros(1024)]) + 0.1 * rng.random((1024, 2))
    cosines = 0.3 * terms @ terms.T + 0.7 * embeddings @ embeddings.T
    np.fill_diagonal(cosines, 0)
    expected = np.argsort(-cosines, axis=1)[:, :SIMILAR_COUNT]
    assert np.mean(find_similar_documents(features, 0.7, points) == expected) > 0.99


def test_copies_and_unrelated_documents_are_excluded():
    terms = csr_array(np.array([[1.0, 1, 0], [1, 0, 0], [0, 0, 1], [1, 1, 0], [0, 0, 0]]))
    features = Features(terms, None, np.ones(5), np.array([1, 2, 3, 1, 4]))
    similar = find_similar_documents(features, 0, np.zeros((5, 2)))
    assert [row[row >= 0].tolist() for row in similar] == [[1], [0], [], [1], []]
