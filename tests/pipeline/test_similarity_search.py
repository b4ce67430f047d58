"""Ranking documents by the similarity of their embeddings."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity

from docprism.errors import DocprismError
from docprism.pipeline.similarity_search import (
    embed_query,
    find_document_vector,
    rank_documents,
)
from docprism.pipeline.text_embedding import normalize_user_vectors

# Row 2 is blank, row 4 is a copy of row 0, and row 5 has a zero vector.
DIGESTS = np.array([30, 10, 0, 20, 30, 40], np.uint64)
VECTORS = np.array([[1, 0], [1, 1], [5, 5], [-1, 0], [1, 0], [0, 0]], float)
TABLE = normalize_user_vectors(VECTORS, DIGESTS)
SAMPLE_TABLE = normalize_user_vectors(VECTORS[[1, 3]], DIGESTS[[1, 3]])


def test_ranking_matches_scikit_learn():
    rng = np.random.default_rng(0)
    vectors, query = rng.normal(size=(200, 16)), rng.normal(size=16)
    digests = rng.permutation(np.arange(1, 201, dtype=np.uint64))
    ranking = rank_documents([normalize_user_vectors(vectors, digests)], digests, query, 7)
    expected = cosine_similarity(vectors, query[None])[:, 0]
    assert ranking.rows.tolist() == np.argsort(-expected)[:7].tolist()
    assert ranking.similarities == pytest.approx(expected[ranking.rows], abs=1e-6)


def test_ranking_is_independent_of_sharding():
    shards = [normalize_user_vectors(VECTORS[rows], DIGESTS[rows]) for rows in ([0, 5], [], [3, 1])]
    query = np.array([0.3, 0.7])
    ranking, expected = (
        rank_documents(shards, DIGESTS, query, 9),
        rank_documents([TABLE], DIGESTS, query, 9),
    )
    assert all(map(np.array_equal, ranking, expected))


def test_ranking_lists_each_copy_and_no_blank():
    ranking = rank_documents([TABLE], DIGESTS, np.array([2.0, 0]), 100)
    assert ranking.rows.tolist() == [0, 4, 1, 3]
    assert ranking.sample_note is None


def test_rank_documents_excludes_only_the_given_row():
    ranking = rank_documents(
        [TABLE], DIGESTS, find_document_vector([TABLE], DIGESTS, 4, None), 2, 4
    )
    assert ranking.rows.tolist() == [0, 1]
    assert ranking.similarities == pytest.approx([1, 0.5**0.5])


def test_sample_note_counts_embedded_documents():
    ranking = rank_documents([SAMPLE_TABLE], DIGESTS, np.array([1.0, 0]), 10)
    assert ranking.rows.tolist() == [1, 3]
    assert "2 of 5 documents" in ranking.sample_note


@pytest.mark.parametrize(("row", "message"), [(0, "outside the embedded sample"), (2, "blank")])
def test_find_document_vector_rejects_document_without_embedding(row, message):
    with pytest.raises(DocprismError, match=message):
        find_document_vector([SAMPLE_TABLE], DIGESTS, row, None)


@pytest.mark.parametrize(("width", "limit", "message"), [(2, 0, "limit"), (3, 1, r"shape \(3,\)")])
def test_rank_documents_rejects_invalid_arguments(width, limit, message):
    with pytest.raises(DocprismError, match=message):
        rank_documents([TABLE], DIGESTS, np.ones(width), limit)


def test_embed_query_spells_out_emoji_and_rejects_blank():
    def encode_length(texts):
        return np.array([[len(text.strip()), 1.0] for text in texts])

    assert embed_query("🍕", encode_length)[0] == len("slice of pizza")
    with pytest.raises(DocprismError, match="blank"):
        embed_query(" ", encode_length)
