"""Assignment of new documents, in each supported input type, and detection of outliers."""

import csv
import io
import re

import pandas as pd
import pyarrow as pa
import pytest

import docprism
from docprism import DocumentClusterer
from docprism.cli.flags import ASSIGN_KEYS, SCORING_KEYS
from docprism.config.keys import get_keys
from docprism.config.resolution import resolve_config
from docprism.config.settings import Source
from docprism.errors import DocprismError
from support import ROOT, generate_documents, read_csv, require_shared_path, run_docprism

TEXTS = [text for _, text in generate_documents(60, focus=0.9)]
RUSSIAN = "трактор пшеница урожай корова ферма поле", "корабль якорь матрос море волна парус"


@pytest.fixture(scope="module")
def results_and_clusters(tmp_path_factory):
    clusterer = DocumentClusterer(3, embeddings="none").fit(TEXTS)
    clusterer.save(path := tmp_path_factory.mktemp("assign") / "model.parquet")
    return docprism.load(path), (clusterer.labels_ + 1).tolist()


@pytest.mark.parametrize(
    "convert",
    [
        tuple,
        iter,
        pd.Series,
        lambda texts: pd.Series(texts, index=range(100, 40, -1), dtype="category"),
        lambda texts: pd.DataFrame({"n": range(60), "message": texts}),
        pa.array,
        lambda texts: pa.chunked_array([texts[:7], texts[7:]]),
        lambda texts: pa.table({"message": texts}),
    ],
)
def test_assign_accepts_frames_series_and_arrow_data(results_and_clusters, convert):
    results, expected = results_and_clusters
    assert results.assign(convert(TEXTS))["cluster"].to_pylist() == expected


@pytest.mark.parametrize(
    "invalid_input", ["one text", b"bytes", {"a": "b"}, 7, [1, 2], [["a"]], [b"a"]]
)
def test_assign_rejects_non_text_input(results_and_clusters, invalid_input):
    with pytest.raises(DocprismError, match="text"):
        results_and_clusters[0].assign(invalid_input)


def test_assign_returns_ids_and_passthrough_columns(results_and_clusters):
    frame = pd.DataFrame({"key": ["a", "b"], "shop": ["x", "y"], "message": [TEXTS[0], None]})
    assignments = results_and_clusters[0].assign(frame, text="message", id="key", carry="shop")
    expected = {"id": ["a", "b"], "shop": ["x", "y"], "cluster": [results_and_clusters[1][0], None]}
    assert assignments.select(list(expected)).to_pydict() == expected


def test_assign_reuses_fitted_encoding_and_format(tmp_path):
    topics = [topic.split() for topic in RUSSIAN]
    lines = [
        " ".join(topics[row % 2][bit] for bit in range(6) if row >> bit + 1 & 1)
        for row in range(14, 74)
    ]
    path = tmp_path / "export.dat"
    path.write_bytes("\n".join(["n;body", *map("{};{}".format, range(60), lines)]).encode("koi8-r"))
    flags = "--encoding", "koi8-r", "--format", "csv", "--text", "body"
    run_docprism("run", path, *flags, "-k", 2, "-o", tmp_path, "--cores", 1)
    results_directory = tmp_path / "results/export"
    assigned = csv.DictReader(io.StringIO(run_docprism("assign", results_directory, path).stdout))
    expected = read_csv(results_directory / "assignments.csv")
    assert list(assigned) == expected
    assert {row["cluster"] for row in expected} == {"1", "2"}


def test_keys_in_reader_messages_are_assign_flags():
    code = "".join(file.read_text("utf-8") for file in ROOT.glob("src/docprism/readers/**/*.py"))
    mentioned_keys = set(re.findall(r"'(\w+)'", code)) & set(get_keys(Source))
    assert {"format", "encoding", "text"} <= mentioned_keys
    assert mentioned_keys - {"path", "docstrings", *SCORING_KEYS} <= set(ASSIGN_KEYS)


@pytest.mark.long
def test_grandchild_collection_inherits_stop_words(tmp_path):
    (tmp_path / "a.txt").write_text("text")
    collections = {
        "a": {"path": str(tmp_path)},
        "b": {"from": {"collection": "a", "clusters": [1]}, "extra_stop_words": ["barn"]},
        "c": {"from": {"collection": "b", "clusters": [1]}},
    }
    grandchild = resolve_config({"collections": collections}).collections["c"]
    assert grandchild.analyzer_settings.extra_stop_words == ("barn",)


@pytest.mark.parametrize("k", ["auto", 2, 3, 5])
def test_fit_and_assign_flag_outliers(k):
    texts = [row["text"] for row in read_csv(require_shared_path("cases/texts/strangers.csv"))]
    clusterer = DocumentClusterer(k, embeddings="none").fit(texts)
    for is_outlier in clusterer.outliers_, clusterer.assign(texts)["outlier"].to_numpy():
        assert is_outlier[[45, 46, 47]].all()
        assert is_outlier[:45].sum() <= 4
