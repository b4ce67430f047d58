"""Tests of the document payload's size limits, the cluster colors and the script cache."""

import base64

import numpy as np
import pyarrow as pa
import pytest
import vl_convert
from pages import decode_payload

from docprism.report.html import bundle, payload
from docprism.report.html.cluster_colors import assign_cluster_colors
from docprism.report.redaction import redact_collection


def build_report_rows(texts, **columns):
    row_count = len(texts)
    ids = pa.array([f"d{index}" for index in range(row_count)])
    numbers = dict.fromkeys(("probability", "typicality", "x", "y"), np.zeros(row_count))
    labels = dict.fromkeys(("cluster", "second", "content"), np.ones(row_count, int))
    flags = {"subcluster": pa.nulls(row_count, pa.string()), "outlier": np.zeros(row_count, bool)}
    flags["similar"] = [[-1, (index + 1) % row_count] for index in range(row_count)]
    return pa.table({"id": ids, "name": ids, "text": texts} | numbers | labels | flags | columns)


def build_payload(texts, max_text_bytes):
    size_fraction = max_text_bytes / payload.MAX_TEXT_BYTES
    result = payload.build_document_payload(build_report_rows(texts), size_fraction)
    return result, decode_payload(result.data)


def test_payload_keeps_full_texts_within_limit():
    texts = ["é😀\u2028</script>", "", "word " * 9000]
    result, columns = build_payload(texts, 50_000)
    assert (result.document_count, result.truncated_count, columns["text"]) == (3, 0, texts)


def test_payload_truncates_texts_before_dropping_documents():
    result, columns = build_payload(["short"] * 50 + ["é" * 40_000], 11_000)
    assert (result.document_count, result.truncated_count) == (51, 1)
    assert (result.max_text_length, columns["truncated"]) == (5000, [50])
    assert columns["text"] == ["short"] * 50 + ["é" * 5000]


def test_payload_drops_trailing_documents_at_minimum_length():
    result, columns = build_payload(["a" * 9000] * 50, 41_000)
    assert (result.document_count, result.max_text_length) == (20, 2000)
    assert columns["id"] == [f"d{index}" for index in range(20)]
    assert columns["similar"][-2:] == [[19], []]


def test_payload_flags_texts_truncated_by_sampling(monkeypatch):
    monkeypatch.setattr("docprism.pipeline.document_sample.MAX_SAMPLE_CHARACTERS", 8000)
    result, columns = build_payload(["short", "a" * 4000], 50_000)
    assert (result.max_text_length, columns["truncated"]) == (4000, [1])


def test_payload_limits_size_of_incompressible_text():
    rng = np.random.default_rng(0)
    texts = [base64.b85encode(rng.bytes(800)).decode() for _ in range(100)]
    result, _ = build_payload(texts, 100_000)
    assert 50 < result.document_count < 100
    assert len(result.data) <= 100_000 * payload.MAX_PAYLOAD_BYTES / payload.MAX_TEXT_BYTES


@pytest.mark.parametrize("has_groups", [False, True])
def test_map_neighbors_get_different_colors(has_groups):
    numbers = np.random.default_rng(0).permutation(64) + 1
    y, x = np.divmod(np.arange(64), 8)
    groups = (x // 4 + 2 * (y // 2) + 1).tolist() if has_groups else [None] * 64
    clusters = [
        {"cluster": number, "group": group}
        for number, group in sorted(zip(numbers, groups, strict=True))
    ]
    rows = build_report_rows([""] * 64, cluster=numbers, x=x, y=y)
    colors = assign_cluster_colors(clusters, rows)
    grid = np.array([colors[number] for number in numbers]).reshape(8, 8)
    assert (grid[1:] != grid[:-1]).all()
    assert (grid[:, 1:] != grid[:, :-1]).all()


def test_chart_library_is_cached_unless_cache_is_corrupt(tmp_path, monkeypatch):
    scripts = iter(["first", "second", "third"])
    monkeypatch.setattr(vl_convert, "javascript_bundle", lambda: next(scripts))
    monkeypatch.setattr(bundle, "user_cache_path", lambda name: tmp_path / name)
    assert [bundle.load_chart_library(), bundle.load_chart_library()] == ["first", "first"]
    (cache_path,) = (tmp_path / "docprism").iterdir()
    cache_path.write_bytes(cache_path.read_bytes()[:-2])
    assert bundle.load_chart_library() == "second"
    # A cache directory under a regular file cannot be created.
    monkeypatch.setattr(bundle, "user_cache_path", lambda name: cache_path / name)
    assert bundle.load_chart_library() == "third"


def test_redaction_removes_pooled_category_values():
    columns = {"facet:company": [0, 1], "pooled:company": [None, "Rare Ltd"]}
    rows = build_report_rows(["a", "b"], **columns)
    overview = {"columns": [], "clusters": [], "themes": [], "review": [], "confusion": []}
    pooled = [
        decode_payload(payload.build_document_payload(table, 1).data)["pooled"]
        for table in (rows, redact_collection(overview, rows)[1])
    ]
    assert pooled == [{"company": [None, "Rare Ltd"]}, {}]
