import numpy as np
import pytest
from planted import build_features, generate_texts, make_topic_words
from sklearn.metrics import adjusted_rand_score

from docprism.cluster.centroids import MAX_CENTROID_TERMS
from docprism.cluster.hierarchy.subclusters import MAX_SAMPLE_SIZE, fit_split_head
from docprism.common.arrays import scale_rows
from support import generate_documents


def make_cluster(sizes, seed=0, term_count=12):
    """Return shuffled texts and their labels, for one cluster with subclusters of these `sizes`."""
    rng = np.random.default_rng(seed)
    true_labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return [
        generate_texts(rng, 1, make_topic_words(f"p{label}", term_count), make_topic_words("all"))[
            0
        ]
        for label in true_labels
    ], true_labels


def predict_labels(head, features):
    return head.compute_scores(features).argmax(axis=1)


@pytest.mark.parametrize("embedded", [False, True])
@pytest.mark.parametrize("sizes", [(14, 10), (60, 30, 12), (50, 40, 30, 25, 20), (500, 250)])
def test_split_recovers_planted_subclusters_in_size_order(sizes, embedded):
    texts, true_labels = make_cluster(sizes)
    features = build_features(texts, embedded)
    assert predict_labels(fit_split_head(features, 0.6), features).tolist() == true_labels.tolist()


@pytest.mark.parametrize("embedded", [False, True])
@pytest.mark.parametrize("count", [60, 150, 300])
def test_single_topic_is_not_split(count, embedded):
    for seed in range(3):
        features = build_features([text for _, text in generate_documents(count, seed)], embedded)
        assert [
            fit_split_head(features.select_rows(slice(offset, None, 3)), 0.6) for offset in range(3)
        ] == [None] * 3


@pytest.mark.parametrize("length", [(2, 5), (3, 200)])
def test_document_length_alone_causes_no_split(length):
    texts = generate_texts(
        np.random.default_rng(0), 300, make_topic_words("one", 60), length=length
    )
    assert fit_split_head(build_features(texts), 0) is None


def test_tiny_cluster_is_split_only_with_part_count():
    texts, true_labels = make_cluster((6, 4))
    features = build_features(texts)
    assert fit_split_head(features, 0) is None
    assert (
        predict_labels(fit_split_head(features, 0, part_count=2), features).tolist()
        == true_labels.tolist()
    )


@pytest.mark.parametrize("seed", range(40))
def test_split_returns_part_count_if_enough_members_differ(seed):
    rng = np.random.default_rng(seed)
    texts = generate_texts(rng, rng.integers(5, 14), make_topic_words("few", 4), length=(0, 4))
    features, part_count = build_features(texts * 2, embedded=seed % 2), int(rng.integers(2, 9))
    rows = features.term_weights.toarray().round(9)
    distinct_count = len(np.unique(rows[rows.any(axis=1)], axis=0))
    head = fit_split_head(features, 0.6, part_count)
    assert (head is not None) == (distinct_count >= part_count)
    if head is not None:
        sizes = np.bincount(predict_labels(head, features)).tolist()
        assert len(sizes) == part_count
        assert sizes == sorted(sizes, reverse=True)


@pytest.mark.parametrize("embedded_count", [0, 5, 70])
def test_unembedded_members_are_assigned_by_terms(embedded_count):
    texts, true_labels = make_cluster((50, 30, 20))
    features = build_features(texts, embedded=True)
    features.embeddings[embedded_count:] = 0
    head = fit_split_head(features, 1.0)
    assert predict_labels(head, features).tolist() == true_labels.tolist()
    assert predict_labels(head, features._replace(embeddings=None)).tolist() == true_labels.tolist()


def test_split_uses_embeddings_when_terms_are_uninformative():
    features = build_features(generate_texts(np.random.default_rng(0), 40, make_topic_words("one")))
    true_labels = np.arange(40) % 2
    features = features._replace(embeddings=np.eye(2)[true_labels])
    assert (
        adjusted_rand_score(true_labels, predict_labels(fit_split_head(features, 0.6, 2), features))
        == 1
    )


def test_split_is_invariant_to_row_norms():
    texts, true_labels = make_cluster((40, 25))
    features = build_features(texts)
    scaled = features._replace(
        term_weights=scale_rows(features.term_weights, np.geomspace(1, 999, len(texts)))
    )
    assert predict_labels(fit_split_head(scaled, 0), scaled).tolist() == true_labels.tolist()


def test_head_size_is_bounded_for_large_vocabulary():
    texts, _ = make_cluster(
        (MAX_SAMPLE_SIZE // 2, MAX_SAMPLE_SIZE // 2), term_count=3 * MAX_CENTROID_TERMS
    )
    assert (
        fit_split_head(build_features(texts), 0, part_count=2).term_coefficients.nnz
        == 2 * MAX_CENTROID_TERMS
    )


def test_split_prefers_broad_topics_to_near_duplicates():
    rng, common_terms = np.random.default_rng(0), make_topic_words("both", 300)
    halves = [
        generate_texts(rng, 100, make_topic_words(name, 60), common_terms, length=(30, 40))
        for name in "ab"
    ]
    template = " ".join(make_topic_words("form", 30))
    features = build_features(
        [*halves[0], *halves[1], *(f"{template} {word}" for word in common_terms[:4])]
    )
    labels = fit_split_head(features, 0.0, 2).compute_scores(features).argmax(axis=1)
    assert adjusted_rand_score(np.arange(200) // 100, labels[:200]) > 0.9
