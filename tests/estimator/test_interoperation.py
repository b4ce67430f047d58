"""The estimator in scikit-learn's meta-estimators, and with pandas."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from IPython.core.interactiveshell import InteractiveShell
from planted import embed_texts
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from docprism import DocumentClusterer
from docprism.errors import DocprismError
from support import TOPICS, generate_documents, make_rare_word

TOPIC_NAMES, TEXTS = map(list, zip(*generate_documents(60, focus=0.8), strict=True))
FRAME = pd.DataFrame({"text": TEXTS, "size": range(60)}, index=np.arange(60)[::-1] * 2)
INAPPLICABLE_CHECKS = {
    "check_clustering": "its data has negative values, which are not counts",
    "check_estimator_sparse_array": "it takes an estimator with predict_proba for a classifier",
    "check_estimator_sparse_matrix": "it takes an estimator with predict_proba for a classifier",
}


def create_clusterer(k=3, **options):
    return DocumentClusterer(k, **{"embeddings": "none", "n_jobs": 1} | options)


@pytest.mark.long
@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks_pass():
    results = check_estimator(create_clusterer(2), expected_failed_checks=INAPPLICABLE_CHECKS)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("columns", ["text", ["text"]])
def test_column_transformer_feeds_a_classifier_with_named_features(columns):
    transformer = ColumnTransformer([("topic", create_clusterer(), columns)])
    pipeline = make_pipeline(transformer, LogisticRegression()).set_output(transform="pandas")
    assert pipeline.fit(FRAME, TOPIC_NAMES).score(FRAME, TOPIC_NAMES) == 1
    features = pipeline[0].transform(FRAME)
    assert list(features) == [f"topic__documentclusterer{label}" for label in range(3)]
    if columns != "text":  # scikit-learn 1.6 drops the index of a series
        assert features.index.equals(FRAME.index)


def test_fit_transform_equals_transform_with_vectors_and_reads_input_once():
    texts = [f"{text} {make_rare_word(index // 2)}" for index, text in enumerate(TEXTS)]
    clusterer, vectors = create_clusterer(), embed_texts(texts)
    features = clusterer.fit_transform(iter(texts), vectors=vectors)
    assert clusterer.meaning_weight_ > 0
    np.testing.assert_allclose(features, clusterer.transform(texts, vectors=vectors), atol=1e-12)


@pytest.mark.long
def test_default_grid_search_finds_the_planted_k():
    texts = [text for _, text in generate_documents(150, focus=0.8)]
    search = GridSearchCV(create_clusterer(), {"n_clusters": [2, 3, 8]}, cv=2).fit(texts)
    assert search.best_params_ == {"n_clusters": 3}


@pytest.mark.parametrize(
    "options",
    [
        *({"k": 0}, {"n_jobs": 0}, {"n_jobs": "all"}, {"recipe": 5}, {"verbose": "yes"}),
        *({"embeddings": 5}, {"cluster_namer": "gpt"}, {"stop_words": "no-such-file.txt"}),
    ],
)
def test_invalid_parameter_raises_value_error(options):
    with pytest.raises(ValueError, match=next(iter(options)).replace("k", "n_clusters")) as error:
        create_clusterer(**options).fit(TEXTS)
    assert isinstance(error.value, DocprismError)


def test_stop_words_may_name_a_language():
    texts = [f"{text} {'because' if 'barn' in text else ''}" for text in TEXTS]
    for stop_words, is_term in ("english", False), ([], True):
        clusters = create_clusterer(stop_words=stop_words).fit(texts).clusters_
        assert ("because" in clusters["terms"].combine_chunks().flatten().to_pylist()) == is_term


def test_dense_counts_match_sparse_and_take_feature_names():
    vectorizer = CountVectorizer()
    counts, names = vectorizer.fit_transform(TEXTS), vectorizer.get_feature_names_out()
    expected = create_clusterer().fit(counts, feature_names=names).clusters_
    assert {terms[0] for terms in expected["terms"].to_pylist()} < {
        *" ".join(TOPICS.values()).split()
    }
    assert create_clusterer().fit(counts.toarray(), feature_names=names).clusters_ == expected
    frame = pd.DataFrame(counts.toarray(), columns=names)
    clusterer = create_clusterer().fit(frame)
    assert clusterer.clusters_ == expected
    with pytest.raises(ValueError, match="same order"):
        clusterer.predict(frame[names[::-1]])
    with pytest.raises(ValueError, match="a name for each"):
        create_clusterer().fit(counts, feature_names=names[1:])


def test_text_model_reads_one_column_array_and_rejects_counts():
    clusterer = create_clusterer().fit(np.array(TEXTS, object)[:, None])
    assert clusterer.predict(TEXTS).tolist() == clusterer.labels_.tolist()
    with pytest.raises(ValueError, match="fitted on texts"):
        clusterer.predict(np.ones((3, 4)))


@pytest.mark.parametrize(
    "index",
    [
        FRAME.index,
        pd.RangeIndex(100, 160),
        pd.Index([f"row {number // 2}" for number in range(60)], name="cluster"),
        pd.date_range("2025-01-01", periods=60, tz="UTC", name="day"),
        pd.MultiIndex.from_product([["b", "a"], range(30)], names=["shop", None]),
    ],
)
def test_tables_keep_the_pandas_index(index):
    frame = FRAME.set_axis(index)
    clusterer = create_clusterer().fit(frame)
    for table in clusterer.assignments_, clusterer.assign(frame), clusterer.assign(frame.text):
        assert frame.assign(label=table.to_pandas().label).label.tolist() == [*clusterer.labels_]
        assert len(pl.from_arrow(table)) == len(frame)
    assert clusterer.assignments_[5:].to_pandas().index.equals(index[5:])


def test_every_table_has_the_label_that_edits_take():
    frame = FRAME.assign(label=TOPIC_NAMES, size=FRAME["size"] % 7 / 2)
    clusterer = create_clusterer(carry=["size", "label"]).fit(frame).rename(1, "Renamed")
    for table in clusterer.clusters_, *map(clusterer.table, ["clusters", "means", "segments"]):
        assert set(table.to_pandas().query("name == 'Renamed'").label) == {1}
    assignments = clusterer.assignments_.to_pandas()
    assert set(assignments.query("cluster_name == 'Renamed'").cluster_label) == {1}
    assert assignments.label.tolist() == TOPIC_NAMES


def test_merge_and_move_take_lists_masks_and_indexes():
    clusterer = create_clusterer().fit(FRAME)
    original = clusterer.labels_.copy()
    positions = np.flatnonzero(original == 1)[:3]
    mask = pd.Series(np.isin(range(60), positions), FRAME.index)
    selections = positions, pa.array(positions), mask.values, mask.sort_index(), mask.index[mask]
    for selection in selections:
        assert clusterer.move(selection, 0).labels_.tolist() == np.where(mask, 0, original).tolist()
        assert clusterer.undo().labels_.tolist() == original.tolist()
    for selection in [60], [True, False], pd.Index([1]), [0.5]:
        with pytest.raises(ValueError, match="Give"):
            clusterer.move(selection, 0)
    assert set(clusterer.merge([1, 2]).labels_) == {0, 1}


def test_ipython_shows_only_the_estimator_tables_as_html(tmp_path):
    formatter = InteractiveShell.instance(ipython_dir=str(tmp_path)).display_formatter
    try:
        clusters = create_clusterer().fit(TEXTS).rename(0, "<b>").clusters_
        assert "&lt;b&gt;</td>" in formatter.format(clusters.select(["name"]))[0]["text/html"]
        assert "text/html" not in formatter.format(pa.table({"name": ["x"]}))[0]
    finally:
        InteractiveShell.clear_instance()
