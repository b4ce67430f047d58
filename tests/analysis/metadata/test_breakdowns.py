"""Breakdown statistics, checked against SciPy, and their charts."""

import json

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats
from scipy.sparse import csr_array
from vl_convert import vegalite_to_svg

from docprism.analysis.metadata.breakdown_tables import (
    BREAKDOWN_TABLES,
    CHANGE_COLUMNS,
    flatten_breakdown_rows,
)
from docprism.analysis.metadata.breakdowns import compare_cluster_sizes, compute_breakdown
from docprism.common.arrays import encode_one_hot
from docprism.report.charts.breakdown_charts import build_breakdown_chart, build_changes_chart


def generate_columns(k=4, size=600, seed=0):
    """Return `k` clusters, and columns in which only cluster 0 has a different distribution."""
    rng = np.random.default_rng(seed)
    clusters = rng.integers(-1, k, size)
    is_first = clusters == 0
    return clusters, {
        "day": np.datetime64("2020-01-01") + rng.integers(is_first * 150, 300),
        "score": rng.normal(10 - 2 * is_first).round(2),
        "region": np.where(
            rng.random(size) < 0.2 + 0.5 * is_first, "N", rng.choice(["S", "W"], size)
        ),
    }


def compute_records(clusters, columns):
    return [
        compute_breakdown(heading, pa.array(values.astype(str)), encode_one_hot(clusters)).record
        for heading, values in columns.items()
    ]


def compare_sizes(before, after):
    mentions = encode_one_hot(np.repeat(np.arange(len(after)), after))
    return compare_cluster_sizes(before, before.sum(), mentions)


def test_overlapping_clusters_count_each_document_once():
    rng = np.random.default_rng(0)
    _, columns = generate_columns()
    dense = rng.random((600, 2)) < [0.6, 0.4]
    dense[:, 1] |= columns["region"] == "N"
    counted = dense.any(axis=1)
    trends, means, segments = (
        compute_breakdown(heading, pa.array(values.astype(str)), csr_array(dense)).record["rows"]
        for heading, values in columns.items()
    )
    assert sum(row["total"] for row in trends if row["cluster"] == 1) == counted.sum()
    assert sum(row["documents"] for row in trends) == dense.sum()
    for row, members in zip(means, dense.T, strict=True):
        expected = columns["score"][members].mean(), columns["score"][counted].mean()
        assert (row["mean"], row["overall"]) == pytest.approx(expected)
    best = min(segments, key=lambda row: row["p_adjusted"])
    table = stats.contingency.crosstab(dense[counted, 1], columns["region"][counted] == "N").count
    p_value = 2 * stats.fisher_exact(table, alternative="greater").pvalue
    assert (best["cluster"], best["value"]) == (2, "N")
    assert best["p_adjusted"] / (p_value * 6) == pytest.approx(1, rel=0.01)
    changes = compare_cluster_sizes(np.array([90, 50]), 100, csr_array(dense))
    assert [row["share_before"] for row in changes] == [0.9, 0.5]
    assert changes[0]["share_after"] == pytest.approx(dense[counted, 0].mean(), abs=1e-4)


def test_trends_match_monthly_counts_and_wilson_intervals():
    clusters, columns = generate_columns()
    months = columns["day"].astype("M8[M]").astype(str)
    rows = compute_records(clusters, columns)[0]["rows"]
    assert sum(row["documents"] for row in rows) == np.sum(clusters >= 0)
    for row in rows:
        members = clusters[(months == row["period"]) & (clusters >= 0)] + 1
        test = stats.binomtest(int(np.sum(members == row["cluster"])), len(members))
        expected = test.k, test.n, test.statistic, *test.proportion_ci(method="wilson")
        actual = [row[key] for key in ("documents", "total", "share", "ci_low", "ci_high")]
        assert actual == pytest.approx(expected, abs=1e-4)


def test_means_match_student_t_intervals():
    clusters, columns = generate_columns()
    rows = compute_records(clusters, columns)[1]["rows"]
    assert rows[0]["difference"] == "lower"
    for row in rows:
        members = columns["score"][clusters == row["cluster"] - 1]
        expected = members.mean(), *stats.ttest_1samp(members, 0).confidence_interval()
        assert (row["mean"], row["ci_low"], row["ci_high"]) == pytest.approx(expected)


def test_smallest_segment_p_value_matches_adjusted_fisher_test():
    clusters, columns = generate_columns()
    rows = compute_records(clusters, columns)[2]["rows"]
    best = min(rows, key=lambda row: row["p_adjusted"])
    assert (best["cluster"], best["value"], best["difference"]) == (1, "N", "higher")
    is_assigned = clusters >= 0
    table = stats.contingency.crosstab(
        clusters[is_assigned] == 0, columns["region"][is_assigned] == "N"
    ).count
    p_value = 2 * stats.fisher_exact(table, alternative="greater").pvalue
    assert best["p_adjusted"] / (p_value * len(rows)) == pytest.approx(1, rel=0.01)


def test_breakdowns_control_false_positive_rate():
    rng = np.random.default_rng(0)
    false_positive_counts = np.zeros(3)
    for _ in range(20):
        clusters = rng.geometric(0.2, 300) - 1  # some clusters have two or three documents
        stars = rng.choice([1, 4, 5], 300, p=[0.1, 0.1, 0.8])
        columns = {"stars": stars, "shop": rng.choice(list("abcdef"), 300)}
        records = compute_records(clusters, columns)
        labels = [[row["difference"] for row in record["rows"]] for record in records]
        sizes = rng.multinomial(500, np.full(20, 0.05), 2)
        labels.append([row["verdict"] for row in compare_sizes(*sizes)])
        false_positive_counts += list(map(any, labels))
    assert (false_positive_counts <= 2).all()


def test_compare_cluster_sizes_uses_proportions():
    rows = compare_sizes(np.array([400, 0, 300, 290, 10]), np.array([40, 0, 5, 30, 15, 10]))
    changes = {row["cluster"]: row["verdict"] for row in rows}
    assert changes == {1: "", 3: "shrank", 4: "", 5: "grew", 6: ""}
    assert tuple(rows[0]) == CHANGE_COLUMNS
    assert compare_sizes(np.array([4, 3]), np.array([0, 0])) == []


def test_rows_are_json_serializable_and_match_table_columns():
    clusters, columns = generate_columns()
    clusters[0] = 8  # a singleton cluster, after a gap in the labels
    records = json.loads(json.dumps(compute_records(clusters, columns), allow_nan=False))
    for table, (_, fields, _) in BREAKDOWN_TABLES.items():
        rows = flatten_breakdown_rows(table, records, {9: "alone"})
        assert {row["cluster"] for row in rows} == {1, 2, 3, 4, 9}
        assert (set(rows[-1]), rows[-1]["name"]) == (set(fields), "alone")


@pytest.mark.parametrize("k", [4, 90])
def test_charts_render_with_cluster_names(k):
    clusters, columns = generate_columns(k)
    names = {number: f"theme {number}" for number in range(1, k + 1)}
    specs = [build_breakdown_chart(record, names) for record in compute_records(clusters, columns)]
    specs.append(build_changes_chart(compare_sizes(np.arange(k) + 5, np.full(k, 20)), names))
    for spec in specs:
        labels = {row["label"] for row in spec["data"]["values"]}
        assert len(labels) == min(k, 80)
        assert labels <= {f"{number}: {name}" for number, name in names.items()}
        assert min(labels) in vegalite_to_svg(spec)
