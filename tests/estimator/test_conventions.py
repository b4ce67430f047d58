"""The estimator follows scikit-learn's conventions."""

import pickle
import sys
from unittest.mock import Mock

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

from docprism import DocumentClusterer
from docprism.errors import DocprismError
from docprism.pipeline import model_fitting
from support import generate_documents, run_process

LABELS, TEXTS = map(list, zip(*generate_documents(60, focus=0.8), strict=True))


def create_terms_only_clusterer(k=3, **options):
    return DocumentClusterer(k, embeddings="none", **options)


@pytest.fixture(scope="module")
def clusterer():
    return create_terms_only_clusterer().fit([*TEXTS, None])


def test_labels_are_zero_based_and_missing_text_is_minus_one(clusterer):
    assert adjusted_rand_score(LABELS, clusterer.labels_[:-1]) == 1
    assert (set(clusterer.labels_[:-1]), clusterer.labels_[-1]) == ({0, 1, 2}, -1)


@pytest.mark.parametrize(
    "convert",
    [np.array, iter, pd.Series, pl.Series, pa.array, lambda texts: pd.DataFrame({"text": texts})],
)
def test_all_input_types_give_same_labels(clusterer, convert):
    assert (
        create_terms_only_clusterer().fit_predict(convert(TEXTS)).tolist()
        == clusterer.labels_[:-1].tolist()
    )


def test_predict_matches_labels_and_probabilities(clusterer):
    probabilities = clusterer.predict_proba(TEXTS)
    assert (
        clusterer.predict(TEXTS).tolist()
        == probabilities.argmax(1).tolist()
        == clusterer.labels_[:-1].tolist()
    )
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert clusterer.predict(TEXTS[7:8]).tolist() == [clusterer.labels_[7]]


def test_clone_set_params_and_pickle(clusterer):
    cloned = clone(clusterer)
    assert cloned.get_params() == clusterer.get_params()
    with pytest.raises(NotFittedError):
        cloned.predict(TEXTS)
    assert cloned.set_params(n_clusters=np.int64(2)).fit(TEXTS).n_clusters_ == 2
    restored = pickle.loads(pickle.dumps(clusterer))
    assert restored.predict(TEXTS).tolist() == clusterer.labels_[:-1].tolist()


def test_fit_on_terms_defers_names_and_levels_to_first_use(monkeypatch):
    complete_hierarchy = Mock(wraps=model_fitting.complete_hierarchy)
    monkeypatch.setattr(model_fitting, "complete_hierarchy", complete_hierarchy)
    clusterer = create_terms_only_clusterer()
    labels = clusterer.fit_predict(TEXTS)
    assert (clusterer.n_clusters_, complete_hierarchy.call_count) == (3, 0)
    restored = pickle.loads(pickle.dumps(clusterer))
    assert all(clusterer.clusters_["name"].to_pylist())
    assert clusterer.assignments_["cluster"].to_pylist() == (labels + 1).tolist()
    assert (len(clusterer.outliers_), complete_hierarchy.call_count) == (len(TEXTS), 1)
    assert restored.clusters_ == clusterer.clusters_


def test_pipeline_with_count_vectorizer():
    pipeline = make_pipeline(CountVectorizer(), DocumentClusterer(3))
    with pytest.warns(UserWarning, match="feature_names=vectorizer"):
        labels = pipeline.fit_predict(TEXTS)
    assert adjusted_rand_score(LABELS, labels) == 1
    assert pipeline.predict(TEXTS[:9]).tolist() == labels[:9].tolist()
    with pytest.raises(DocprismError, match="columns"):
        pipeline[-1].predict(pipeline[0].transform(TEXTS)[:, 1:])


def test_user_vectors_determine_clusters_if_terms_are_uninformative():
    rng, true_labels = np.random.default_rng(0), np.arange(120) % 3
    texts = [text for _, text in generate_documents(120, focus=0)]
    vectors = 4 * np.eye(3, 10)[true_labels] + rng.normal(size=(120, 10))
    clusterer = DocumentClusterer().fit(texts, vectors=vectors)
    assert adjusted_rand_score(true_labels, clusterer.labels_) > 0.9
    assert clusterer.predict(texts, vectors=vectors).tolist() == clusterer.labels_.tolist()
    with pytest.warns(UserWarning, match="words decide"):
        clusterer.predict(texts)
    with pytest.raises(DocprismError, match=r"has 9 numbers.*vectors of 10"):
        clusterer.predict(texts, vectors=vectors[:, 1:])


def test_cluster_table_matches_html_repr_and_report(tmp_path):
    clusterer = create_terms_only_clusterer().fit([f"<b onclick=x> {text}" for text in TEXTS])
    clusters = clusterer.clusters_.to_pylist()
    assert [cluster["size"] for cluster in clusters] == np.bincount(clusterer.labels_).tolist()
    assert all(
        cluster["name"] in clusterer._repr_html_() and cluster["examples"] for cluster in clusters
    )
    assert "<b " not in clusterer._repr_html_()
    clusterer.write_report(tmp_path / "report.html")
    assert clusters[0]["name"].split()[0] in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "texts", "message"),
    [
        ({}, "one text", "list"),
        ({}, [1, 2, 3], "text"),
        ({}, [], "no documents"),
        ({"k": 0}, TEXTS, "^n_clusters is"),
        ({"recipe": {"min_df": 0}}, TEXTS, r"^recipe\.min_df is 0"),
        ({"k": 61}, TEXTS, "61 clusters need as many distinct documents"),
        ({"language": "englsh"}, TEXTS, "english"),
    ],
)
def test_fit_rejects_invalid_input_and_parameters(options, texts, message):
    with pytest.raises(DocprismError, match=message):
        create_terms_only_clusterer(**options).fit(texts)


def test_default_fit_has_no_output_files_or_snakemake_import(tmp_path, capsys):
    program = (
        "import sys, docprism;"
        f"docprism.DocumentClusterer(3, embeddings='none').fit({TEXTS!r});"
        "sys.exit('snakemake' in sys.modules)"
    )
    assert run_process([sys.executable, "-c", program], cwd=tmp_path).output == ""
    assert not list(tmp_path.iterdir())
    create_terms_only_clusterer(verbose=True).fit(TEXTS)
    assert "searching" in capsys.readouterr().err
