"""Search, plots, the user's namer, and the round trip through a file."""

import copy
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from planted import embed_texts
from tiny_encoder import SYNONYMS, write_tiny_encoder

import docprism
from docprism import DocumentClusterer
from docprism.errors import DocprismError
from docprism.storage.model_file import read_model, write_model
from support import generate_documents, make_rare_word

TOPIC_NAMES, TOPIC_TEXTS = zip(*generate_documents(60, focus=0.8), strict=True)
TEXTS = [f"{text} {make_rare_word(index // 2)}" for index, text in enumerate(TOPIC_TEXTS)]
FRAME = pd.DataFrame(
    {"text": [*TEXTS, ""], "day": pd.date_range("2025-01-01", periods=61, freq="2D")},
    index=[f"key{number}" for number in range(61)],
)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return write_tiny_encoder(tmp_path_factory.mktemp("models") / "encoder")


@pytest.fixture(scope="module")
def fitted_clusterer(encoder):
    return DocumentClusterer(3, embeddings=encoder, carry="day", n_jobs=1).fit(FRAME)


@pytest.fixture
def clusterer(fitted_clusterer):
    return copy.copy(fitted_clusterer)


def list_svg_texts(chart):
    return " ".join(ElementTree.fromstring(chart.svg).itertext())


def test_search_finds_documents_by_words_they_lack(clusterer):
    for topic, query in SYNONYMS.items():
        matches = clusterer.search_documents(query, 5).to_pandas()
        assert [TOPIC_NAMES[position] for position in matches.position] == [topic] * 5
        assert matches.text.tolist() == FRAME.text[matches.index].tolist()
        assert matches.label.tolist() == clusterer.labels_[matches.position].tolist()


def test_search_by_document_or_vector_ranks_by_cosine(clusterer):
    embeddings = clusterer.embeddings_
    assert not embeddings[-1].any()
    expected = np.argsort(-embeddings @ embeddings[7])[:4].tolist()
    assert clusterer.search_documents(embeddings[7], 4)["position"].to_pylist() == expected
    assert clusterer.search_documents(similar_to=7, limit=3)["position"].to_pylist() == expected[1:]
    for arguments in {}, {"query": "a", "similar_to": 1}, {"similar_to": 61}, {"query": ["a", "b"]}:
        with pytest.raises(ValueError, match=r"query|position"):
            clusterer.search_documents(**arguments)


@pytest.mark.long
def test_search_names_what_the_fit_lacks():
    clusterer = DocumentClusterer(3, embeddings="none", n_jobs=1)
    assert not hasattr(clusterer.fit(TEXTS), "embeddings_")
    with pytest.raises(DocprismError, match="needs embeddings"):
        clusterer.search_documents("barn")
    with pytest.raises(DocprismError, match="the query's vector"):
        clusterer.fit(TEXTS, vectors=embed_texts(TEXTS)).search_documents("barn")


@pytest.mark.long
def test_search_warns_if_a_sample_was_embedded(encoder):
    texts = [text for _, text in generate_documents(120)]
    clusterer = DocumentClusterer(3, embeddings=encoder, embedding_budget=1, n_jobs=1).fit(texts)
    with pytest.warns(UserWarning, match="100 of 120"):
        clusterer.search_documents("barn")
    with pytest.warns(UserWarning, match="only a sample"):
        assert clusterer.embeddings_.any(axis=1).sum() == 100


def test_coordinates_follow_input_order(clusterer):
    points, labels = clusterer.coordinates_[:-1], clusterer.labels_[:-1]
    centers = np.array([points[labels == label].mean(axis=0) for label in range(3)])
    assert (np.linalg.norm(points[:, None] - centers, axis=2).argmin(axis=1) == labels).all()


def test_map_shows_labels_and_escapes_names(clusterer, tmp_path):
    chart = clusterer.rename(0, "<R&D>\x01").plot_map()
    assert "0: <R&D>" in list_svg_texts(chart)
    assert chart.svg.count("h.1") == len(FRAME)
    chart.save(tmp_path / "map.pdf")
    assert (tmp_path / "map.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(ValueError, match=r"\.png"):
        chart.save(tmp_path / "map.gif")


@pytest.mark.long
def test_charts_show_labels(clusterer):
    clusterer.rename(0, "Renamed")
    for chart in clusterer.plot_sizes(), clusterer.plot_hierarchy(), clusterer.plot_trends():
        assert "0: Renamed" in list_svg_texts(chart)
        assert chart._repr_png_()[0].startswith(b"\x89PNG")
    with pytest.raises(ValueError, match="there are: day"):
        clusterer.plot_trends("month")


def test_namer_is_called_once_for_each_new_cluster():
    calls = []

    def name_cluster(phrases, documents):
        calls.append((phrases, documents))
        return f" Topic\n{len(calls)} "

    def list_names():
        return clusterer.clusters_.sort_by("label")["name"].to_pylist()

    clusterer = DocumentClusterer(3, embeddings="none", cluster_namer=name_cluster, n_jobs=1).fit(
        TEXTS
    )
    assert list_names() == ["Topic 1", "Topic 2", "Topic 3"]
    for label, (phrases, documents) in enumerate(calls):
        assert set(clusterer.predict([*documents, " ".join(phrases)])) == {label}
    clusterer.merge(1, 2).move(0, 1).rename(0, "Mine")
    assert list_names() == ["Mine", "Topic 4"]
    clusterer.undo(3)
    assert (list_names(), len(calls)) == (["Topic 1", "Topic 2", "Topic 3"], 4)


def test_namer_results_are_made_unique_or_rejected():
    names = iter(["Same", None, "same", 5])
    clusterer = DocumentClusterer(3, embeddings="none", cluster_namer=lambda *_: next(names))
    first, second, third = clusterer.fit(TEXTS).clusters_.sort_by("label").to_pylist()
    assert (first["name"], third["name"]) == ("Same", "same (2)")
    assert second["name"].split()[0].strip(",:") in second["terms"]
    with pytest.raises(ValueError, match="cluster_namer returned"):
        clusterer.merge(0, 1)


def test_load_restores_parameters_labels_and_predictions(clusterer, encoder, tmp_path):
    clusterer.move(0, 2).rename(1, "Renamed").save(path := tmp_path / "model.parquet")
    loaded = DocumentClusterer.load(path, encoder)
    assert loaded.get_params() == clusterer.get_params()
    assert loaded.labels_.tolist() == clusterer.labels_.tolist()
    assert loaded.assign(FRAME) == clusterer.assignments_
    assert loaded.score(FRAME) == clusterer.score(FRAME) > 0
    document_columns = ["typical", "examples", "coverage"]
    assert loaded.clusters_.drop(document_columns) == clusterer.clusters_.drop(document_columns)
    assert "Renamed" in loaded._repr_html_()
    content = path.read_bytes()
    assert not any(text.encode() in content for text in [*TEXTS, "key17", str(encoder)])


def test_loaded_estimator_edits_like_the_original(clusterer, encoder, tmp_path):
    clusterer.save(path := tmp_path / "model.parquet")
    loaded = DocumentClusterer.load(path, encoder)
    for estimator in clusterer, loaded:
        estimator.merge([0, 2]).rename(0, "Merged").regroup([0, 1], "All")
    assert loaded.labels_.tolist() == clusterer.labels_.tolist()
    assert loaded.table("subclusters")["size"] == clusterer.table("subclusters")["size"]
    loaded.save(path)
    assert docprism.load(path, encoder).assign(TEXTS) == clusterer.assign(TEXTS).drop(["label"])
    assert loaded.undo(3).n_clusters_ == 3
    for call in lambda: loaded.split(0), lambda: loaded.move(0, 1), lambda: loaded.assignments_:
        with pytest.raises(DocprismError, match=r"needs the documents.*model="):
            call()


def test_load_reads_a_model_without_labels(clusterer, encoder, tmp_path):
    clusterer.save(path := tmp_path / "model.parquet")
    write_model(path, read_model(path))  # as the workflow writes it
    loaded = DocumentClusterer.load(tmp_path, encoder)
    assert not hasattr(loaded, "labels_")
    assert loaded.clusters_["size"] == clusterer.clusters_["size"]
    assert loaded.predict(FRAME).tolist() == clusterer.labels_.tolist()
