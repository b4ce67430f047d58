"""The layout keeps clusters, groups and subclusters contiguous, and similar documents close."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from docprism.analysis.layout.document_map import compute_layout
from docprism.analysis.layout.local_neighbors import (
    BLOCK_SIZE,
    NEIGHBOR_COUNT,
    find_approximate_neighbors,
)
from docprism.cluster.features import Features
from docprism.common.arrays import normalize_rows


def make_features(term_counts, embeddings=None):
    return Features(
        csr_array(term_counts), embeddings, np.ones(len(term_counts)), np.arange(len(term_counts))
    )


def make_prediction(clusters, **levels):
    unassigned = np.full(len(clusters), -1)
    labels = {
        "groups": unassigned,
        "subclusters": unassigned,
        "second_clusters": unassigned,
    } | levels
    return SimpleNamespace(clusters=clusters, **labels)


def generate_embeddings(topics, seed=0):
    """Return unit vectors: a random direction for each of `topics`, plus Gaussian noise."""
    rng = np.random.default_rng(seed)
    directions = rng.normal(size=(topics.max() + 1, 60))
    return normalize_rows(directions[topics] + rng.normal(0, 0.5, (len(topics), 60)))


def compute_neighbor_purity(points, labels):
    """Return the fraction of the five nearest neighbors of `points` with the same `labels`."""
    return np.mean(labels[KDTree(points).query(points, 6)[1][:, 1:]] == labels[:, None])


@pytest.mark.parametrize("view", ["words", "meaning"])
def test_layout_preserves_topics_within_clusters(view):
    topics = np.arange(1200) % 24
    rows = generate_embeddings(topics)
    inputs = make_features(rows) if view == "words" else make_features(np.zeros((1200, 3)), rows)
    points = compute_layout(inputs, make_prediction(topics % 4))
    assert compute_neighbor_purity(points, topics % 4) > 0.99
    assert compute_neighbor_purity(points, topics) > 0.85  # 1 in 6 by chance


def test_groups_and_subclusters_are_contiguous_regardless_of_features():
    documents = np.arange(1800)
    clusters, subclusters = documents % 30, documents % 60
    prediction = make_prediction(clusters, groups=clusters % 5, subclusters=subclusters)
    points = compute_layout(make_features(generate_embeddings(clusters)), prediction)
    assert compute_neighbor_purity(points, subclusters) > 0.9
    centers = np.array([points[clusters == cluster].mean(axis=0) for cluster in range(30)])
    nearest = KDTree(centers).query(centers, 2)[1][:, 1]
    assert np.mean(nearest % 5 == np.arange(30) % 5) >= 0.95


def test_documents_are_oriented_toward_second_cluster():
    topics = np.arange(400) % 4
    clusters = np.array([0, 0, 1, 2])[topics]
    second_clusters = np.array([1, 2, 0, 0])[topics]
    points = compute_layout(
        make_features(generate_embeddings(topics)),
        make_prediction(clusters, second_clusters=second_clusters),
    )
    centers = [points[topics == topic].mean(axis=0) for topic in range(4)]
    assert (centers[0] - centers[1]) @ (centers[2] - centers[3]) > 0


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from([-1, 0, 3, 7]), st.integers(0, 3)), max_size=12))
def test_small_layouts_are_finite_distinct_and_deterministic(documents):
    clusters, term_counts = np.array(documents, int).reshape(-1, 2).T
    arguments = (
        make_features(np.eye(4, 3)[term_counts]),
        make_prediction(clusters, second_clusters=clusters[::-1]),
    )
    points = compute_layout(*arguments)
    assert points.shape == (len(documents), 2)
    assert np.isfinite(points).all()
    assert len(np.unique(points, axis=0)) == len(documents)
    assert np.array_equal(points, compute_layout(*arguments))


def test_neighbors_are_exact_within_two_blocks():
    rows = normalize_rows(np.random.default_rng(0).normal(size=(2 * BLOCK_SIZE, 5)))
    assert np.array_equal(
        find_approximate_neighbors(rows), KDTree(rows).query(rows, NEIGHBOR_COUNT + 1)[1][:, 1:]
    )
