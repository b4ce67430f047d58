import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import normalized_mutual_info_score

from docprism.analysis.evaluation.external_partitions import score_partition
from docprism.analysis.evaluation.method_ranking import (
    build_grid_replicates,
    compute_ranks,
    rank_methods,
)
from docprism.analysis.evaluation.rank_tests import OverallRanking, rank_across_collections
from docprism.analysis.significance import estimate_difference
from docprism.common.document_metadata import DocumentMetadata
from docprism.errors import DocprismError
from docprism.readers.external_partitions import read_matched_partition
from docprism.report.findings import format_overall_ranking, format_partition_notes
from docprism.report.tables.formats import render_latex, render_markdown
from docprism.report.tables.ranking_tables import build_overall_ranking_table
from support import write_csv

# Demšar (2006), Table 6: the AUC of four variants of C4.5 on 14 data sets, in thousandths.
# His ranks separate the two 975s, which are equal only once rounded.
DEMSAR_SCORES = {
    "plain": [763, 599, 954, 628, 882, 936, 661, 583, 775, 1000, 940, 619, 972, 957],
    "m": [768, 591, 971, 661, 888, 931, 668, 583, 838, 1000, 962, 666, 981, 978],
    "cf": [771, 590, 968, 654, 886, 916, 609, 563, 866, 1000, 965, 614, 975.1, 946],
    "both": [798, 569, 967, 657, 898, 931, 685, 625, 875, 1000, 962, 669, 975, 970],
}


def rank_replicates(by_collection):
    """Return `rank_methods` of `by_collection`: collection to method to replicates' NMI."""
    return rank_methods(
        {"collection": str(name), "recipe": None, "method": method, "nmi": nmi, "k": 2}
        for name, methods in by_collection.items()
        for method, scores in methods.items()
        for nmi in scores
    )


def rank_score_columns(columns):
    """Return the overall ranking of `columns`: each method's score on every collection."""
    rows = zip(*columns.values(), strict=True)
    by_collection = {
        index: {method: [score] for method, score in zip(columns, row, strict=True)}
        for index, row in enumerate(rows)
    }
    return rank_across_collections(rank_replicates(by_collection)[0])


def test_friedman_test_matches_demsar_example():
    ranking = rank_score_columns(DEMSAR_SCORES)
    assert list(ranking.mean_ranks) == ["both", "m", "cf", "plain"]
    assert list(ranking.mean_ranks.values()) == pytest.approx([1.964, 2, 2.893, 3.143], abs=5e-4)
    assert ranking.critical_difference == pytest.approx(1.25, abs=5e-3)
    assert (ranking.statistic, ranking.p_value) == pytest.approx(
        stats.friedmanchisquare(*DEMSAR_SCORES.values())
    )
    assert ranking.find_tied_groups() == [("both", "plain")]
    assert "clearly ahead of none of them" in next(format_overall_ranking(ranking))


def test_tied_groups_are_maximal_runs_within_critical_difference():
    ranking = OverallRanking(
        9, {"a": 1.0, "b": 2.2, "c": 2.4, "d": 3.6, "e": 5.8}, [], "", 20, 0.01, 1.5
    )
    assert ranking.find_tied_groups() == [("a", "c"), ("b", "d")]
    assert ranking._replace(p_value=0.06).find_tied_groups() == [("a", "e")]


def test_two_methods_use_wilcoxon_test_from_six_collections():
    pair = {name: DEMSAR_SCORES[name] for name in ("plain", "m")}
    assert (rank_score_columns(pair).test_name, rank_score_columns(pair).p_value) == (
        "Wilcoxon",
        stats.wilcoxon(*pair.values()).pvalue,
    )
    assert rank_score_columns({"a": [0.9] * 5, "b": [0.1] * 5}).p_value is None
    assert rank_score_columns({"a": [0.9] * 6, "b": np.arange(6) / 10}).p_value == 2 / 2**6


@pytest.mark.parametrize("methods", ["ab", "abc"])
def test_equal_scores_give_p_value_of_one(methods):
    ranking = rank_score_columns(dict.fromkeys(methods, (0.5,) * 6))
    assert ranking.p_value == 1
    assert "is shared" in next(format_overall_ranking(ranking))


def test_overall_ranking_skips_method_missing_from_a_collection():
    common = {"a": [0.5], "b": [0.4]}
    ranking = rank_across_collections(rank_replicates({"x": common, "y": common | {"c": [0.9]}})[0])
    assert (ranking.mean_ranks, ranking.skipped_methods) == ({"a": 1, "b": 2}, ["c"])


@given(st.lists(st.integers(0, 4), min_size=1))
def test_compute_ranks_matches_scipy(scores):
    assert compute_ranks(np.array(scores)) == stats.rankdata(np.negative(scores)).tolist()


def test_estimate_difference_uses_welch_or_one_sample_t_test():
    first, second = [0.5, 0.53, 0.58, 0.51], [0.4, 0.45, 0.52]
    # By hand: the variances of the means are 0.000317 and 0.001211.
    standard_error, degrees_of_freedom = (
        0.001528**0.5,
        0.001528**2 / (0.000317**2 / 3 + 0.001211**2 / 2),
    )
    expected = 2 * stats.t.sf((0.53 - 0.456667) / standard_error, degrees_of_freedom)
    assert estimate_difference(first, second).p_value == pytest.approx(expected, rel=1e-3)
    assert estimate_difference([0.4], first).p_value == pytest.approx(
        stats.ttest_1samp(first, 0.4).pvalue
    )
    assert estimate_difference([0.4], first).high < 0 < estimate_difference(first, [0.4]).low
    assert estimate_difference([0.4], [0.9]).p_value is None


def test_ranking_controls_false_positive_rate():
    rng = np.random.default_rng(0)
    repeat_counts = {"a": 3, "b": 5, "c": 5}
    false_positives = []
    for _ in range(150):
        scores = {method: rng.normal(0.5, 0.02, count) for method, count in repeat_counts.items()}
        rows, _ = rank_replicates({"c": scores})
        false_positives.append(any(row["standing"] == "behind" for row in rows))
    assert np.mean(false_positives) <= 0.08  # 5% plus the sampling error of 150 trials


def test_ranking_table_marks_best_method_and_ties():
    methods = {"low": [0.1, 0.11, 0.12], "top": [0.8, 0.82, 0.84], "near": [0.79, 0.81, 0.83]}
    rows, pairs = rank_replicates({"x": methods, "y": {"top": [0.3], "low": [0.2]}})
    assert [row["standing"] for row in rows] == ["best", "tied", "behind", "best", "untested"]
    assert (rows[0]["ci_low"], rows[0]["ci_high"]) == pytest.approx(
        stats.t.interval(0.95, 2, 0.82, stats.sem(methods["top"]))
    )
    assert len(pairs) == 4
    tables = build_overall_ranking_table(rows, rank_across_collections(rows))
    assert "| x | **0.820 ± 0.050** | 0.110 ± 0.025 | 0.810 ± 0.050† |" in render_markdown(tables)
    assert (
        r"x & \textbf{0.820$\pm$0.050} & 0.110$\pm$0.025 & 0.810$\pm$0.050$^\dagger$"
        in render_latex(tables)
    )


def test_grid_replicates_average_over_cells():
    cell = {"collection": "c", "recipe": "r", "method": "lsa", "ami": 0, "labelled": 9}
    cells = [cell | {"effective_k": 2, "scores": nmi} for nmi in ([0.9, 0.7], [0.1, 0.1], [])]
    assert [row["nmi"] for row in build_grid_replicates(cells)] == pytest.approx([0.5, 0.4])


def test_unassigned_documents_count_as_one_more_cluster(tmp_path):
    ids, labels = list("abcdefg"), ["x", "x", "x", "y", "y", "y", None]
    rows = [
        ["e", "pets"],
        ["a", "0"],
        ["b", "0"],
        ["c", "-1"],
        ["d", "pets"],
        ["g", ""],
        ["z", "1"],
    ]
    partition = read_matched_partition(write_csv(tmp_path / "p.csv", ["id", "cluster"], rows), ids)
    assert (partition.missing_document_count, partition.unknown_id_count) == (1, 1)
    assert "may use other ids" in next(format_partition_notes("p", 1, 1, has_labels=True))
    documents = DocumentMetadata.from_table(pa.table({"id": ids, "label": labels}), np.ones(7, int))
    [scores] = score_partition(partition.repeats, documents)
    expected = normalized_mutual_info_score(labels[:6], list("00-pp-"), average_method="geometric")
    assert scores["nmi"] == pytest.approx(expected)
    assert [scores[key] for key in ("nmi_assigned", "unassigned", "k")] == pytest.approx([1, 3, 2])


def test_read_partition_rejects_ambiguous_or_unknown_ids(tmp_path):
    path = write_csv(tmp_path / "p.csv", ["id", "cluster"], [["1.txt", 0], ["2.txt", 1]])
    assert read_matched_partition(path, ["b/2.txt", "a/1.txt"]).repeats == {0: ["1", "0"]}
    with pytest.raises(DocprismError, match=r"could be any of a/1\.txt, b/1\.txt"):
        read_matched_partition(path, ["a/1.txt", "b/1.txt"])
    with pytest.raises(DocprismError, match=r"no id in p\.csv"):
        read_matched_partition(path, ["x"])
