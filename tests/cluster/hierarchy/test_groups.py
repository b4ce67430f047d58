import numpy as np
import pytest
from planted import build_features, generate_texts, make_topic_words
from sklearn.metrics import adjusted_rand_score

from docprism.cluster.hierarchy.groups import find_groups


def make_grouped_corpus(sizes, seed=0):
    """Return texts, their cluster labels and each cluster's group, for groups of these `sizes`."""
    rng = np.random.default_rng(seed)
    true_groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    texts = [
        text
        for cluster, group in enumerate(true_groups)
        for text in generate_texts(
            rng,
            8,
            make_topic_words(f"c{cluster}"),
            make_topic_words(f"f{group}", 6),
            make_topic_words("all"),
        )
    ]
    return texts, np.repeat(np.arange(len(true_groups)), 8), true_groups


@pytest.mark.parametrize("embedded", [False, True])
@pytest.mark.parametrize("sizes", [(4, 2), (6, 6), (7, 5, 4), (6, 5, 5, 4, 3, 3)])
def test_find_groups_recovers_planted_groups_in_size_order(sizes, embedded):
    texts, labels, true_groups = make_grouped_corpus(sizes)
    groups = find_groups(build_features(texts, embedded), labels, 0.5)
    assert adjusted_rand_score(true_groups, groups) == 1
    assert tuple(np.bincount(groups)) == sizes


def test_find_groups_returns_none_for_few_clusters():
    texts, labels, _ = make_grouped_corpus((3, 2))
    assert find_groups(build_features(texts), labels, 0) is None


def test_find_groups_ignores_unassigned_documents_and_label_gaps():
    texts, labels, _ = make_grouped_corpus((7, 5, 4))
    features = build_features([*texts, *texts[::9]])
    expected = find_groups(features.select_rows(slice(len(texts))), labels, 0)
    actual = find_groups(features, np.r_[2 * labels, [-1] * len(texts[::9])], 0)
    assert actual[::2].tolist() == expected.tolist()
    assert set(actual) == set(expected)


def test_find_groups_handles_disjoint_vocabularies():
    texts = [f"word{cluster}" for cluster in range(16) for _ in range(3)]
    groups = find_groups(build_features(texts), np.repeat(np.arange(16), 3), 0)
    assert len(groups) == 16
    assert np.bincount(groups).all()
