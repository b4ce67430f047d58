"""How far to trust each of the user's categories, and which documents to check next."""

import numpy as np

from docprism.analysis.metadata.group_tests import compute_wilson_interval
from docprism.cluster.model.cluster_hierarchy import ClusterHierarchy, Prediction
from docprism.common.arrays import BoolArray, IntArray, Record

REVIEW_COUNT = 100


def summarize_categories(hierarchy: ClusterHierarchy) -> list[Record]:
    """Return a record per category of `hierarchy`, with its validation and its overlaps."""
    records = []
    for label, cluster in hierarchy.clusters.items():
        if cluster.is_category:
            example_count, predicted_count, correct_count = cluster.validation or (0, 0, 0)
            overlaps = [other + 1 for other in cluster.overlaps if other in hierarchy.clusters]
            records.append(
                {"cluster": label + 1, "examples": example_count or None, "overlaps": overlaps}
                | _estimate_proportion("precision", correct_count, predicted_count)
                | _estimate_proportion("recall", correct_count, example_count)
            )
    return records


def _estimate_proportion(name: str, count: int, total: int) -> Record:
    """Return `count` / `total` under `name`, with the bounds of its interval; None without data."""
    values = [None] * 3
    if total:
        low, high = compute_wilson_interval(np.array(count), np.array(total))
        values = np.round([count / total, low, high], 3).tolist()
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))


def select_review_rows(prediction: Prediction, is_fixed: BoolArray) -> IntArray:
    """Return up to REVIEW_COUNT rows of `prediction` to check, without those that are `is_fixed`.

    This is uncertainty sampling, spread over the pairs of first and second choice in proportion to
    each pair's total doubt, so that one correction can mend many documents.
    """
    rows = np.flatnonzero((prediction.second_clusters >= 0) & ~is_fixed & ~prediction.outliers)
    rows = rows[np.argsort(prediction.probabilities[rows], kind="stable")]
    doubts = 1 - prediction.probabilities[rows]
    keys = prediction.clusters[rows].astype(np.int64) << 32 | prediction.second_clusters[rows]
    pairs = np.unique(keys, return_inverse=True)[1]
    order = np.argsort(pairs, kind="stable")
    ranks = np.empty(len(rows))
    ranks[order] = np.arange(len(rows)) - np.searchsorted(pairs[order], pairs[order])
    priorities = doubts * np.sqrt(np.bincount(pairs, doubts)[pairs] / (ranks + 1))
    selected: IntArray = rows[np.argsort(-priorities, kind="stable")[:REVIEW_COUNT]]
    return selected
