import numpy as np
import pytest
from sklearn.metrics import silhouette_samples

from docprism.cluster.hierarchy.partitioning import compute_silhouettes, iterate_partitions
from docprism.common.arrays import normalize_rows


def test_silhouettes_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    points = normalize_rows(rng.standard_normal((40, 5)))
    labels = np.r_[rng.integers(3, size=39), 3]
    expected = silhouette_samples(points, labels, metric="cosine")
    assert compute_silhouettes(points @ points.T, labels, min_size=2) == pytest.approx(
        expected, abs=1e-7
    )


@pytest.mark.parametrize("points", [np.eye(9), np.ones((9, 1)), np.eye(3)[[0, 1, 2] * 3]])
def test_partitions_have_requested_cluster_count_despite_ties(points):
    counts = list(range(1, 10))
    partitions = list(iterate_partitions(points @ points.T, counts))
    assert [sorted(set(labels)) for labels in partitions] == [
        list(range(count)) for count in counts
    ]
