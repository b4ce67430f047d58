"""Drivers recover planted effects, match the textbook formulas and keep their error rate."""

import json

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats
from scipy.sparse import csr_array

from docprism.analysis.metadata import drivers
from docprism.analysis.metadata.breakdowns import compute_breakdown
from docprism.common.arrays import encode_one_hot

EFFECTS = np.array([-1.0, 0.5, 0, 0, 0])


def generate_reviews(rng, size=2000):
    """Return mentions, lengths and ratings. Long reviews mention more and have lower ratings."""
    lengths = rng.lognormal(4, 0.7, size).astype(int)
    mentioned = rng.random((size, 5)) < lengths[:, None] / (lengths[:, None] + 120)
    mentioned[:, 2] |= mentioned[:, 0] & (rng.random(size) < 0.7)
    noise = rng.normal(size=size) * (0.5 + mentioned[:, 1])
    return mentioned, lengths, 9 + mentioned @ EFFECTS - np.log(lengths) + noise


def compute_record(ratings, mentions, lengths=None):
    column = pa.array(ratings.round(4).astype(str))
    record = compute_breakdown("rating", column, csr_array(mentions), lengths=lengths).record
    return json.loads(json.dumps(record, allow_nan=False))


def test_planted_drivers_are_separated_from_correlated_clusters_and_length():
    mentioned, lengths, ratings = generate_reviews(np.random.default_rng(0))
    record = compute_record(ratings, mentioned, lengths)
    assert record["rows"][2]["difference"] == "lower"
    assert [row["difference"] for row in record["drivers"]] == ["lower", "higher", "", "", ""]
    assert [row["effect"] for row in record["drivers"]] == pytest.approx(EFFECTS, abs=0.15)
    assert compute_record(ratings, mentioned)["drivers"][3]["difference"] == "lower"


def test_regression_matches_leave_one_out_refits(monkeypatch):
    monkeypatch.setattr(drivers, "CHUNK_CELLS", 500)
    mentioned, _, ratings = generate_reviews(np.random.default_rng(1), 150)
    design = np.column_stack([mentioned, np.ones(150)])
    coefficients, (residual_sum,), *_ = np.linalg.lstsq(design, ratings)
    refits = [
        np.linalg.lstsq(np.delete(design, row, 0), np.delete(ratings, row))[0] for row in range(150)
    ]
    hc3 = ((refits - coefficients) ** 2).sum(axis=0)
    classical = residual_sum / 144 * np.linalg.inv(design.T @ design).diagonal()
    actual = drivers.regress_on_mentions(ratings, csr_array(mentioned), None)
    assert actual.estimates == pytest.approx(coefficients[:5])
    assert actual.standard_errors**2 == pytest.approx(np.maximum(hc3, classical)[:5])


def test_rare_universal_and_collinear_clusters_have_no_effect():
    mentioned, lengths, ratings = generate_reviews(np.random.default_rng(0))
    rows = np.arange(len(ratings))
    near_copy = mentioned[:, 3] ^ (rows == 0)
    extended = np.column_stack([mentioned, mentioned[:, 4], near_copy, rows < 4, rows >= 0])
    effects = [row["effect"] for row in compute_record(ratings, extended, lengths)["drivers"]]
    assert effects[:3] == pytest.approx(EFFECTS[:3], abs=0.15)
    assert effects[3:] == [None] * 6


def test_more_clusters_than_documents_leaves_residual_degrees_of_freedom():
    rng = np.random.default_rng(0)
    mentioned = rng.random((60, 200)) < 0.1
    mentioned[:, 0] = np.arange(60) < 30
    rows = compute_record(rng.normal(3 * mentioned[:, 0]), mentioned)["drivers"]
    assert sum(row["effect"] is not None for row in rows) == 12
    assert [row["cluster"] for row in rows if row["difference"]] == [1]


def test_disjoint_clusters_are_compared_with_the_other_documents():
    clusters = np.arange(300) % 3
    ratings = np.random.default_rng(0).normal(clusters).round(4)
    for label, row in enumerate(compute_record(ratings, encode_one_hot(clusters))["drivers"]):
        rest_mean = ratings[clusters != label].mean()
        expected = ratings[clusters == label].mean() - rest_mean, ratings.mean() - rest_mean
        assert (row["effect"], row["impact"]) == pytest.approx(expected, rel=1e-4)
        assert not row["adjusted"]


@pytest.mark.parametrize("is_overlapping", [False, True])
def test_unrelated_skewed_rating_is_rarely_marked(is_overlapping):
    rng, marked_counts = np.random.default_rng(0), np.zeros(2)
    for _ in range(40):
        mentions = encode_one_hot(rng.geometric(0.2, 300) - 1)
        if is_overlapping:
            mentions = rng.random((300, 20)) < np.geomspace(0.99, 0.01, 20)
        record = compute_record(rng.choice([1, 4, 5], 300, p=[0.1, 0.1, 0.8]), mentions)
        marked_counts += [
            any(row["difference"] for row in record[key]) for key in ("rows", "drivers")
        ]
    assert (marked_counts <= stats.binom.ppf(0.9, 40, 0.05)).all()


def test_contrasting_passages_are_typical_and_from_opposite_ratings():
    clusters = np.array([0, 0, 0, 0, 0, 0, 1, 1, 1, -1])
    numbers = np.array([5, 5, 5, 1, 2, np.nan, 5, 5, 5, 1])
    passages = drivers.select_contrasting_passages(clusters, np.arange(10.0), numbers, 2)
    actual = {label: (high.tolist(), low.tolist()) for label, (high, low) in passages.items()}
    assert actual == {0: ([2, 1], [4, 3]), 1: ([8, 7], [])}
    assert drivers.select_contrasting_passages(clusters, numbers, numbers * np.nan, 2) == {}
