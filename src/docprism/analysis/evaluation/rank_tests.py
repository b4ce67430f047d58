"""Comparison of methods across collections, by the rank tests of Demšar (2006)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from docprism.analysis.evaluation.method_ranking import compute_ranks, format_method_name
from docprism.analysis.significance import SIGNIFICANCE_LEVEL
from docprism.common.arrays import FloatArray, Record
from docprism.common.records import group_records

MIN_FRIEDMAN_COLLECTIONS = 3
MIN_WILCOXON_COLLECTIONS = 6  # with fewer collections, no outcome has a p-value below 0.05


class OverallRanking(NamedTuple):
    """Mean ranks of the methods common to all collections; with enough collections, a test."""

    collection_count: int
    mean_ranks: dict[str, float]  # best first
    skipped_methods: list[str]
    test_name: str | None = None
    statistic: float | None = None
    p_value: float | None = None
    critical_difference: float | None = None

    def find_tied_groups(self) -> list[tuple[str, str]]:
        """Return the first and last method of each maximal run with no significant difference."""
        names, ranks = list(self.mean_ranks), np.array(list(self.mean_ranks.values()))
        is_significant = self.p_value is not None and self.p_value < SIGNIFICANCE_LEVEL
        threshold = (self.critical_difference or 0) if is_significant else math.inf
        ends = np.searchsorted(ranks, ranks + threshold).tolist()
        return [
            (names[start], names[end - 1])
            for start, end in enumerate(ends)
            if end - start > 1 and end not in ends[:start]
        ]


def rank_across_collections(rows: Sequence[Record]) -> OverallRanking:
    """Return the mean ranks of the methods in `rows`, from `rank_methods`, and their test."""
    collections = [
        {format_method_name(row): row["nmi"] for row in group}
        for group in group_records(rows, "collection").values()
    ]
    all_names = dict.fromkeys(name for scores in collections for name in scores)
    names = [name for name in all_names if all(name in scores for scores in collections)]
    skipped = [name for name in all_names if name not in names]
    if len(names) < 2 or len(collections) < 2:
        return OverallRanking(len(collections), {}, skipped)
    table = np.array([[scores[name] for name in names] for scores in collections])
    ranks = np.array(list(map(compute_ranks, table)))
    means = zip(names, ranks.mean(axis=0).tolist(), strict=True)
    ranking = OverallRanking(len(table), dict(sorted(means, key=lambda pair: pair[1])), skipped)
    if len(names) == 2 and len(table) >= MIN_WILCOXON_COLLECTIONS:
        return _add_wilcoxon_test(ranking, table)
    if len(names) > 2 and len(table) >= MIN_FRIEDMAN_COLLECTIONS:
        return _add_friedman_test(ranking, ranks)
    return ranking


def _add_wilcoxon_test(ranking: OverallRanking, scores: FloatArray) -> OverallRanking:
    """Return `ranking` with the signed-rank test of `scores`, of shape (collections, 2)."""
    from scipy.stats import wilcoxon  # noqa: PLC0415 (slow import, and few runs need it)

    is_identical = np.array_equal(*scores.T)
    statistic, p_value = map(float, (0, 1) if is_identical else wilcoxon(*scores.T))
    return ranking._replace(test_name="Wilcoxon", statistic=statistic, p_value=p_value)


def _add_friedman_test(ranking: OverallRanking, ranks: FloatArray) -> OverallRanking:
    """Return `ranking` with Friedman's test of `ranks` and Nemenyi's critical difference."""
    from scipy.stats import friedmanchisquare, studentized_range  # noqa: PLC0415

    collection_count, method_count = ranks.shape
    statistic, p_value = friedmanchisquare(*ranks.T) if np.ptp(ranks) else (0, 1)
    standard_error = math.sqrt(method_count * (method_count + 1) / (12 * collection_count))
    quantile = float(studentized_range.ppf(1 - SIGNIFICANCE_LEVEL, method_count, np.inf))
    return ranking._replace(
        test_name="Friedman",
        statistic=float(statistic),
        p_value=float(p_value),
        critical_difference=quantile * standard_error,
    )
