import numpy as np
import pytest
from planted import generate_texts, make_topic_words
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from docprism import DocumentClusterer
from docprism.cluster.metrics import compute_nestedness
from docprism.cluster.search.k_selection import Candidate, select_best_candidate

ROWS = np.arange(240)


def make_candidate(k, gain, coverage, labels=None):
    """By default the partitions for 2, 4 and 8 clusters are nested."""
    return Candidate(k, gain, coverage, [ROWS * k // len(ROWS) if labels is None else labels])


@pytest.mark.parametrize("seed", range(3))
def test_nestedness_matches_scikit_learn(seed):
    first, second = np.random.default_rng(seed).integers([[3], [7]], size=(2, 60))
    expected = normalized_mutual_info_score(first, second, average_method="min")
    assert compute_nestedness(first, second) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("gains", "coverages", "expected_k"),
    [
        ((1, 0.99, 0.98), (0.99, 0.95, 0.9), 8),
        ((1, 0.99, 0.9), (0.99, 0.95, 0.9), 4),
        ((0.98, 0.99, 1), (0.9, 0.85, 0.7), 4),
        ((0.99, 1, 0.99), (0.7, 0.6, 0.5), 4),
    ],
)
def test_near_tie_selects_finest_separated_partition(gains, coverages, expected_k):
    candidates = list(map(make_candidate, (2, 4, 8), gains, coverages))
    assert select_best_candidate(candidates).k == expected_k


def test_partition_that_is_not_reproduced_loses_despite_higher_gain():
    arbitrary = make_candidate(2, 1.2, 0.9, ROWS % 2)
    candidates = [arbitrary, make_candidate(4, 1, 0.9), make_candidate(8, 0.8, 0.9)]
    assert select_best_candidate(candidates).k == 4


def test_related_topics_become_clusters_and_their_families_groups():
    rng = np.random.default_rng(0)
    topics = np.repeat(np.arange(12), 30)
    texts = [
        text
        for topic in range(12)
        for text in generate_texts(
            rng,
            30,
            make_topic_words(f"t{'abcdefghijkl'[topic]}", 8),
            make_topic_words(f"f{'xyz'[topic // 4]}", 8),
        )
    ]
    fitted = DocumentClusterer(embeddings="none", n_jobs=1).fit(texts)
    assert adjusted_rand_score(topics, fitted.labels_) > 0.95
    assert adjusted_rand_score(topics // 4, fitted.assignments_["group"].to_pylist()) > 0.95
