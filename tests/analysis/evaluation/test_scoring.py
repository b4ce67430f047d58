import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_rel
from sklearn.metrics import (
    adjusted_mutual_info_score,
    adjusted_rand_score,
    normalized_mutual_info_score,
)

from docprism.analysis.evaluation.grid_study import (
    compare_cells,
    fit_dimension_trends,
    summarize_cells,
)
from docprism.analysis.significance import adjust_p_values, estimate_mean
from docprism.cluster.metrics import compute_label_scores, compute_nmi, compute_nmi_from_table
from docprism.report.findings import SINGLE_REPEAT_NOTE, format_grid_findings


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ([[3, 4, 520, 314, 159], [619, 157, 6, 13, 205]], 0.49226),
        ([[96, 206, 349, 306, 43], [448, 143, 3, 379, 27]], 0.18048),
    ],
)
def test_nmi_matches_published_table_1(table, expected):
    assert compute_nmi_from_table(np.array(table)) == pytest.approx(expected, abs=5e-6)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=1))
def test_nmi_matches_scikit_learn_and_is_zero_for_constant_labels(pairs):
    first, second = np.array(pairs).T
    is_constant = min(len(set(first)), len(set(second))) == 1
    expected = (
        0
        if is_constant
        else normalized_mutual_info_score(first, second, average_method="geometric")
    )
    assert compute_nmi(first, second) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("size", "class_count", "k"), [(5, 2, 3), (60, 4, 4), (60, 2, 1), (9000, 7, 30)]
)
def test_adjusted_scores_match_scikit_learn(size, class_count, k):
    rng = np.random.default_rng(size)
    classes = rng.integers(class_count, size=size)
    clusters = np.where(rng.random(size) < 0.5, classes, rng.integers(k, size=size)) % k
    scores = compute_label_scores(classes, clusters)
    ami = adjusted_mutual_info_score(classes, clusters, average_method="geometric")
    assert scores["ami"] == pytest.approx(ami, abs=1e-8)
    assert scores["ari"] == pytest.approx(adjusted_rand_score(classes, clusters))


def test_label_scores_use_and_count_only_labeled_documents():
    scores = compute_label_scores(np.array([0, 0, 1, 1, -1, 0]), np.array([1, 1, 0, 0, 0, -1]))
    assert scores == pytest.approx({"labelled": 4, "nmi": 1, "ami": 1, "ari": 1, "purity": 1})


def analyze_grid(scores):
    """Return the cells, comparisons and trends of `scores`: replicates' NMI by (method, dims)."""
    cells = summarize_cells(
        {"collection": "c", "recipe": "r", "method": method, "dims": dims, "k": 5, "nmi": value}
        for (method, dims), values in scores.items()
        for value in values
    )
    return cells, compare_cells(cells), fit_dimension_trends(cells)


SCORE_SAMPLERS = {
    "smooth": lambda rng, count: rng.normal(0.4, 0.03, count),
    "two optima": lambda rng, count: rng.choice([0.05, 0.4], count, p=[0.3, 0.7]),
    "best of ten": lambda rng, count: rng.beta(2, 5, (count, 10)).max(axis=1),
}


@pytest.mark.parametrize("sample_scores", SCORE_SAMPLERS.values(), ids=SCORE_SAMPLERS)
@pytest.mark.parametrize("repeats", [3, 10])
def test_compare_cells_controls_false_positive_rate(sample_scores, repeats):
    rng = np.random.default_rng(0)
    false_positives = []
    for _ in range(300):
        scores = {
            (method, dims): sample_scores(rng, repeats) for method in "ab" for dims in (10, 50)
        }
        false_positives.append(min(row["p_adjusted"] for row in analyze_grid(scores)[1]) < 0.05)
    assert np.mean(false_positives) <= 0.07  # 5% plus the sampling error of 300 trials


def test_grid_study_detects_true_difference_and_trend():
    rng = np.random.default_rng(0)
    means = {("a", 10): 0.5, ("a", 20): 0.4, ("b", 10): 0.4, ("b", 20): 0.4}
    scores = {cell: rng.normal(mean, 0.02, 10) for cell, mean in means.items()}
    cells, differences, slopes = analyze_grid(scores)
    reference = ttest_rel(scores["a", 10], scores["b", 10])
    assert (differences[0]["ci_low"], differences[0]["ci_high"]) == pytest.approx(
        reference.confidence_interval()
    )
    assert [row["p_adjusted"] < 0.05 for row in differences + slopes] == [True, False, True, False]
    assert slopes[0]["slope"] == pytest.approx(-0.1, abs=0.03)
    assert (
        "a is clearly ahead in 1 (c 1); there is no clear difference in 1"
        in format_grid_findings(cells, differences, slopes)[0]
    )


def test_constant_replicates_have_p_value_and_single_repeat_has_none():
    assert estimate_mean([0.0] * 5) == (0, 0, 0, 1)
    assert estimate_mean([0.25] * 10).p_value < 0.001 < 0.05 < estimate_mean([0.25] * 2).p_value
    single_repeat = analyze_grid({("a", 10): [0.9], ("b", 10): [0.1]})
    assert single_repeat[1][0]["p_adjusted"] is None
    assert format_grid_findings(*single_repeat) == [SINGLE_REPEAT_NOTE]
    assert (
        "no clear difference"
        in format_grid_findings(*analyze_grid({("a", 10): [0.3] * 4, ("b", 10): [0.3] * 4}))[0]
    )


def test_adjust_p_values_applies_holm_method():
    assert adjust_p_values([0.01, None, 0.04, 0.03, 0.005]) == pytest.approx(
        [0.03, None, 0.06, 0.06, 0.02]
    )
