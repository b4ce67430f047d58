"""Tests of growth find planted changes and ignore bursts; the keys `period` and `compare_at`."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats
from scipy.sparse import csr_array

from docprism.analysis.metadata.breakdowns import DateOptions, compute_breakdown
from docprism.analysis.metadata.dates import format_timestamp, parse_comparison_date
from docprism.analysis.metadata.growth import compute_growth_test
from docprism.errors import DocprismError

START = np.datetime64("2024-01-01")
DAYS = np.repeat(np.arange(120), 40)


def compute_record(days, probabilities, **options):
    """Return the breakdown of a cluster with `probabilities` per document, and of two others."""
    thresholds = np.column_stack(np.broadcast_arrays(probabilities, 0.3, np.ones(len(days))))
    mentions = csr_array(np.random.default_rng(0).random(thresholds.shape) < thresholds)
    column = pa.array((START + days).astype(str))
    return compute_breakdown("day", column, mentions, DateOptions(**options)).record


def list_verdicts(record, test):
    return [row["verdict"] for row in record["growth"] if row["test"] == test]


def test_planted_trend_and_step_are_found():
    assert list_verdicts(compute_record(DAYS, 0.1 + DAYS / 800), "trend") == ["rose", "", ""]
    assert list_verdicts(compute_record(DAYS, 0.2 * (DAYS >= 90)), "trend") == ["rose", "", ""]
    record = compute_record(DAYS, np.where(DAYS < 91, 0.3, 0.15), compare_at="April 2024")
    assert list_verdicts(record, "before-after") == ["fell", "", ""]
    row = record["growth"][3]
    assert row["split"] == "2024-04-01"
    assert (row["share_before"], row["share_after"]) == pytest.approx((0.3, 0.15), abs=0.03)


@pytest.mark.parametrize("first_day", [0, 75, 115])
def test_single_burst_is_not_growth(first_day):
    days = np.append(DAYS, np.repeat(first_day + np.arange(5), 400))
    probabilities = np.where(np.isin(days - first_day, range(5)), 0.9, 0.1)
    rows = compute_record(days, probabilities, compare_at="2024-03-01")["growth"]
    assert abs(rows[0]["change"]) > 0.04
    assert not any(row["verdict"] for row in rows)


def test_two_waves_match_fisher_test():
    days = np.repeat([0, 200], 200)
    row = compute_record(days, 0.2 + days / 1000)["growth"][0]
    counts = np.rint([200 * row["share_before"], 200 * row["share_after"]])
    p_value = stats.fisher_exact(np.array([counts, 200 - counts], int)).pvalue
    assert row["p_adjusted"] / (3 * p_value) == pytest.approx(1, rel=0.01)


def test_p_values_match_regressions_of_block_shares():
    counts = 300 + 10 * np.arange(12) + np.array([0, 0, 0, 40, -40, 60, -60, 40, -40, 0, 0, 0])
    mentions = csr_array((np.arange(1000) < counts[:, None]).reshape(-1, 1))
    hours = (START + np.arange(12)).astype("M8[h]")
    codes = np.repeat(np.arange(12), 1000)
    slope = stats.linregress(np.arange(12), counts).slope
    statistic = slope / np.sqrt(np.mean((np.diff(counts) - slope) ** 2) / 2 / 143)
    expected = 2 * stats.t.sf(statistic, 242 / 32)
    assert compute_growth_test(hours, codes, mentions, None).p_values[0] == pytest.approx(expected)
    # For two groups of six, HC3 is 6 / 5 of the pooled variance.
    statistic = stats.ttest_ind(counts[6:], counts[:6]).statistic * np.sqrt(5 / 6)
    step = compute_growth_test(hours, codes, mentions, hours[6])
    assert step.p_values[0] == pytest.approx(2 * stats.t.sf(statistic, 10))


def test_overdispersed_shares_are_rarely_marked():
    rng, marked_count = np.random.default_rng(0), 0
    hours = (START + np.arange(120)).astype("M8[h]")
    for _ in range(60):
        probabilities = rng.beta(1, 5, 24)[DAYS // 5]
        mentions = csr_array((rng.random(len(DAYS)) < probabilities)[:, None])
        marked_count += compute_growth_test(hours, DAYS, mentions, None).p_values[0] < 0.05
    assert marked_count <= stats.binom.ppf(0.9, 60, 0.05)


def test_period_is_used_or_explained():
    assert compute_record(DAYS, 0.2, period="quarter")["values"] == ["2024-Q1", "2024-Q2"]
    record = compute_record(DAYS, 0.2, period="hour", compare_at="2023")
    assert (record["period"], list_verdicts(record, "before-after")) == ("day", [])
    assert "compare_at: 2023" in record["warnings"][0]
    assert "period: hour" in record["warnings"][1]
    assert "all in one year" in compute_record(DAYS, 0.2, period="year")["note"]


@pytest.mark.parametrize(
    ("expected", "texts"),
    [
        ("2024-03-15", ["2024-03-15", " 15 March 2024", "15.3.2024", "3/15/2024", "20240315"]),
        ("2024-04-01", ["2024-04", "Apr 2024", "2024-Q2", "q2 2024", "2024-04-01 00:00:00"]),
        ("2024-01-01", ["2024"]),
        ("2024-03-15 14:00", ["March 15th, 2024 2:00 pm"]),
    ],
)
def test_comparison_date_formats(expected, texts):
    assert {format_timestamp(parse_comparison_date(text, "auto")) for text in texts} == {expected}


def test_comparison_date_rejects_ambiguous_and_invalid_values():
    assert parse_comparison_date("01/02/2024", "day-first") == np.datetime64("2024-02-01")
    with pytest.raises(DocprismError, match="2024-01-02 or 2024-02-01"):
        parse_comparison_date("01/02/2024", "auto")
    for text in "March", "2024-02-30", "soon", " ":
        with pytest.raises(DocprismError, match="not a date"):
            parse_comparison_date(text, "auto")
