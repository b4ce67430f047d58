"""Tests that structure detection separates noise from topics."""

import random
import string
from itertools import permutations

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.sparse import csr_array

from docprism import DocumentClusterer
from docprism.cluster.search.structure_detection import compute_term_association
from support import (
    COMMON_WORDS,
    TOPICS,
    generate_documents,
    require_shared_path,
    run_docprism,
    write_csv,
)

VOCABULARY = " ".join([COMMON_WORDS, *TOPICS.values()]).split()
HAN = [chr(0x4E00 + offset) for offset in range(100)]
FOOTER = "\nThis message is confidential and meant only for the person named above."


def generate_words(rng, count):
    return ["".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(count)]


def sample_texts(rng, vocabulary, count, lengths, skew=0):
    weights = [rank**-skew for rank in range(1, len(vocabulary) + 1)]
    return [" ".join(rng.choices(vocabulary, weights, k=rng.choice(lengths))) for _ in range(count)]


NOISE_GENERATORS = {
    "invented words": lambda rng, n: sample_texts(rng, generate_words(rng, 500), n, [30]),
    "Zipf's law": lambda rng, n: sample_texts(rng, generate_words(rng, 2000), n, [40], skew=1),
    "uneven lengths": lambda rng, n: sample_texts(
        rng, generate_words(rng, 800), n, [3, 10, 30, 200], skew=1
    ),
    "few words": lambda rng, n: sample_texts(rng, VOCABULARY, n, [8]),
    "no word twice": lambda rng, n: [" ".join(rng.sample(VOCABULARY, 15)) for _ in range(n)],
    "negators": lambda rng, n: sample_texts(
        rng, ["the", "not", "up", *VOCABULARY], n, [14], skew=0.5
    ),
    "a footer": lambda rng, n: [text + FOOTER for text in sample_texts(rng, VOCABULARY, n, [12])],
    "copies": lambda rng, n: sample_texts(rng, VOCABULARY, n, [12]) * 3,
    "a frame": lambda rng, n: [
        "The {} and the {} were {} by the {} in the {} of {}.".format(*rng.choices(VOCABULARY, k=6))
        for _ in range(n)
    ],
    "Chinese": lambda rng, n: sample_texts(
        rng, ["".join(rng.sample(HAN, 2)) for _ in HAN], n, [15]
    ),
}


def fit_clusterer(texts, k=3, embeddings="none"):
    return DocumentClusterer(k, embeddings=embeddings, n_jobs=1).fit(texts)


@pytest.mark.parametrize("embeddings", ["none", pytest.param("auto", marks=pytest.mark.encoder)])
@pytest.mark.parametrize("count", [45, 400])
@pytest.mark.parametrize("kind", NOISE_GENERATORS)
def test_fit_warns_on_noise(kind, count, embeddings):
    with pytest.warns(UserWarning, match="no better than shuffled"):
        fit_clusterer(NOISE_GENERATORS[kind](random.Random(count), count), embeddings=embeddings)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("count", "focus"), [(9, 0.6), (30, 0.6), (60, 0.4), (600, 0.25)])
def test_fit_does_not_warn_on_small_or_weak_topics(count, focus):
    assert (
        fit_clusterer([text for _, text in generate_documents(count, focus=focus)]).n_clusters_ == 3
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["biomedical", "clinc150", "news-hard"])
def test_fit_does_not_warn_on_small_real_corpus(name):
    texts = pq.read_table(require_shared_path(f"data/meaning/{name}.parquet"))["text"][:200]
    assert fit_clusterer(texts).n_clusters_ == 3


@pytest.mark.parametrize("dims", [10, 50])
@pytest.mark.parametrize(("separation", "warning_count"), [(4, 0), (0, 1)])
def test_structure_is_detected_in_embeddings_alone(recwarn, separation, warning_count, dims):
    texts = NOISE_GENERATORS["few words"](random.Random(0), 120)
    centers = separation * np.eye(3, dims)[np.arange(120) % 3]
    DocumentClusterer(3, n_jobs=1).fit(texts, vectors=np.random.default_rng(0).normal(centers))
    assert (
        sum("no better than shuffled" in str(warning.message) for warning in recwarn)
        == warning_count
    )


@pytest.mark.filterwarnings("error", "ignore:the matrix has no feature names")
def test_fit_does_not_warn_on_matrix_of_large_values():
    plays = np.loadtxt(require_shared_path("data/bipartite/user_artists.dat"), int, skiprows=1)
    listeners, artists, counts = plays[plays[:, 1] < 3000].T
    assert fit_clusterer(csr_array((counts.astype(float), (artists, listeners)))).n_clusters_ == 3


def test_term_association_matches_explicit_sum():
    rng = np.random.default_rng(0)
    dense = rng.random((6, 5)) * (rng.random((6, 5)) < 0.5)
    x = dense - dense.mean(axis=0)
    expected = sum(
        x[i, s] * x[j, s] * x[i, t] * x[j, t]
        for i, j in permutations(range(6), 2)
        for s, t in permutations(range(5), 2)
    )
    assert compute_term_association(csr_array(dense)) == pytest.approx(expected)


@pytest.mark.long
def test_run_reports_single_cluster_for_noise(tmp_path):
    texts = NOISE_GENERATORS["few words"](random.Random(0), 100)
    source = write_csv(tmp_path / "noise.csv", ["text"], [[text] for text in texts])
    output = run_docprism("run", source, "--cores", 1, cwd=tmp_path).output
    message = "No topics were found, so all is one cluster."
    assert output.split("noise: 100 documents read")[1].splitlines()[1].strip().startswith(message)
    assert message in (tmp_path / "docprism-out/results/report.html").read_text("utf-8")
