"""Texts with few terms or none: one-word answers, emoji and non-answers."""

import json
import random

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import adjusted_rand_score
from tiny_encoder import SYNONYMS, write_tiny_encoder

from docprism import DocumentClusterer
from docprism.errors import DocprismError
from docprism.storage.file_io import read_metadata
from docprism.storage.model_file import read_model, write_model
from docprism.text.emoji import spell_out_emoji
from docprism.text.standard_tokenizer import tokenize_standard
from support import (
    TOPICS,
    assert_assigned_as_stored,
    generate_documents,
    make_rare_word,
    read_csv,
    run_docprism,
    write_csv,
)

WORDS = [word for topic in TOPICS for word in f"{TOPICS[topic]} {SYNONYMS[topic]}".split()]
WORD_TOPICS = np.repeat(range(3), len(WORDS) // 3)
NON_ANSWERS = ["n/a", "N/A", "None.", " nothing ", "-", "???", "keine Angabe", "特になし"]
OCCUPATIONS = [
    "nurse surgeon dentist midwife pharmacist paramedic radiologist pediatrician cardiologist "
    "physician dermatologist neurologist oncologist psychiatrist therapist optician veterinarian "
    "urologist gynecologist anesthesiologist",
    "plumber carpenter electrician bricklayer roofer welder plasterer glazier mason locksmith "
    "builder mechanic blacksmith joiner machinist tiler scaffolder handyman fitter laborer",
    "pianist violinist drummer singer guitarist composer cellist trumpeter flutist conductor "
    "saxophonist organist songwriter bassist harpist vocalist soprano rapper clarinetist lyricist",
]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return write_tiny_encoder(tmp_path_factory.mktemp("encoder"))


def fit_clusterer(texts, embeddings, k="auto", **options):
    return DocumentClusterer(k, embeddings=embeddings, n_jobs=1, **options).fit(texts)


@pytest.mark.parametrize("extra_texts", [[], ["big barn", "old barn"]])
def test_one_word_answers_are_clustered_by_embeddings(encoder, extra_texts):
    texts = WORDS * 2 + extra_texts
    labels = fit_clusterer(texts, encoder, 3).labels_
    assert adjusted_rand_score(WORD_TOPICS, labels[: len(WORDS)]) == 1
    assert fit_clusterer(texts[::-1], encoder, 3).labels_[::-1].tolist() == labels.tolist()


def test_texts_without_terms_are_not_copies_of_the_only_term(encoder):
    clusterer = fit_clusterer(
        ["barn", "star", "ocean"] * 3, encoder, 3, stop_words=["star", "ocean"]
    )
    assert sorted(clusterer.labels_[:3]) == [0, 1, 2]


def test_one_word_answers_without_embeddings_raise():
    with pytest.raises(DocprismError, match=r"48 distinct documents.*with embeddings"):
        fit_clusterer(WORDS, "none")


def test_text_without_terms_gets_a_cluster_except_in_format_2(encoder, tmp_path):
    texts = [f"{text} {make_rare_word(i // 2)}" for i, (_, text) in enumerate(generate_documents())]
    clusterer = fit_clusterer([*texts, "star"], encoder, 3, extra_stop_words=["star", "ocean"])
    assert clusterer.labels_[-1] == clusterer.labels_[2]
    assert clusterer.predict(["ocean", " "]).tolist() == [clusterer.labels_[1], -1]
    path = tmp_path / "model.parquet"
    clusterer.save(path)
    assert read_metadata(path)["format_version"] == 3
    model = read_model(path)
    view = model.embedding_view._replace(requires_terms=True)
    write_model(path, model._replace(embedding_view=view))
    assert fit_clusterer(["star", texts[0]], encoder, model=path).labels_[0] == -1


def test_non_answers_have_no_cluster_and_are_not_outliers(encoder):
    expected = fit_clusterer(WORDS, encoder, 3).assignments_
    clusterer = fit_clusterer(WORDS + NON_ANSWERS, encoder, 3)
    assert clusterer.assignments_[: len(WORDS)] == expected
    for table in clusterer.assignments_[len(WORDS) :], clusterer.assign(NON_ANSWERS):
        assert table["cluster"].null_count == len(NON_ANSWERS)
        assert not any(table["outlier"].to_pylist())
    assert clusterer.predict(["nothing but wheat"])[0] == clusterer.labels_[0]
    assert clusterer.move(len(WORDS), 1).labels_[len(WORDS)] == 1


def test_only_non_answers_raise():
    with pytest.raises(DocprismError, match="every document is blank or a non-answer"):
        fit_clusterer(["no comment", "Nothing to add.", ""], "none")


def test_emoji_are_read_only_in_a_text_without_letters():
    texts = pa.array(["🍕👍🏽 ❤️!", "good🍕food", "12"], pa.large_string())
    for reads_emoji, expected in (True, "🍕 👍 ❤ good food 12"), (False, "good food 12"):
        tokens = tokenize_standard(texts, reads_emoji)
        assert tokens.vocabulary.take(tokens.token_ids).to_pylist() == expected.split()
    expected_texts = ["slice of pizza, thumbs up sign, heavy black heart", "good🍕food", "12"]
    assert spell_out_emoji(texts).to_pylist() == expected_texts


@pytest.mark.parametrize("embeddings", ["none", pytest.param("auto", marks=pytest.mark.encoder)])
def test_emoji_form_clusters(embeddings):
    rng, groups = random.Random(0), ["🐶🐱🐭🐰🦊", "🚗🚕🚌🚓🚚", "🍎🍐🍊🍋🍌"]
    texts = ["".join(rng.choices(groups[index % 3], k=3)) for index in range(150)]
    labels = fit_clusterer(texts, embeddings).labels_
    assert adjusted_rand_score(np.arange(150) % 3, labels) == 1


@pytest.mark.encoder
def test_occupations_form_clusters():
    labels = fit_clusterer(" ".join(OCCUPATIONS).split(), "auto").labels_
    assert adjusted_rand_score(np.repeat(range(3), 20), labels) > 0.6


@pytest.mark.encoder
def test_random_letters_are_noise():
    rng = random.Random(0)
    texts = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=7)) for _ in range(200)]
    with pytest.warns(UserWarning, match="no better than shuffled"):
        assert len(fit_clusterer(texts, "auto").clusters_) == 1


@pytest.mark.long
def test_run_counts_non_answers_and_equals_estimator(encoder, tmp_path):
    texts = [*WORDS, "big barn", "old barn", "the 20.00", " ", *NON_ANSWERS]
    source = write_csv(tmp_path / "notes.csv", ["id", "text"], enumerate(texts))
    output = run_docprism("run", source, "--embeddings", encoder, "--cores", 1, cwd=tmp_path).output
    assert "1 empty, 8 non-answers" in output
    directory = tmp_path / "docprism-out/results/notes"
    summary = json.loads((directory / "reading.json").read_text("utf-8"))
    assert (summary["empty"], summary["non_answers"]) == (1, 8)
    labels = [int(row["cluster"] or 0) - 1 for row in read_csv(directory / "assignments.csv")]
    assert labels == fit_clusterer(texts, encoder).labels_.tolist()
    assert labels.count(-1) == 9
    assigned = run_docprism("assign", directory, source, "--embeddings", encoder)
    assert_assigned_as_stored(assigned.stdout, directory)
