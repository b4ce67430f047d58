"""Near-duplicate sets: their detection, their weight in a fit, and their table."""

import random

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import adjusted_rand_score

from docprism import DocumentClusterer
from docprism.decomposition.near_duplicates import find_near_duplicates
from support import (
    generate_documents,
    make_count_matrices,
    read_csv,
    run_docprism,
    write_csv,
)

PETITION = (
    "Tell the council to stop the closure of our village library "
    "and protect free reading rooms for pensioners now"
)
COMMENTS = "wow", "agreed", "shameful", "signed", "important", "unbelievable", "yes", "share"


def find_sets(counts, digests=None):
    digests = np.arange(1, len(counts) + 1) if digests is None else digests
    matrices = make_count_matrices(csr_array(np.array(counts)))
    return find_near_duplicates(matrices, np.array(digests, np.uint64))


def make_row(*terms):
    return np.bincount(terms, minlength=400)


def make_quote_tweets():
    """Return 90 texts on three topics and then 150 near-duplicates, and their four classes."""
    rng = random.Random(0)
    labels, texts = zip(*generate_documents(90, focus=0.8), strict=True)
    quotes = [f"{' '.join(rng.sample(COMMENTS, 2))}! {PETITION}" for _ in range(150)]
    return [*texts, *quotes], [*labels, *["petition"] * 150]


def test_small_set_has_one_representative():
    variants = [make_row(*range(20), extra_term) for extra_term in (30, 31, 31, 32)]
    other_rows = [make_row(*range(10, 30)), make_row(50, 51, 52, 53), make_row(50, 51, 52, 53, 54)]
    result = find_sets(variants + other_rows, [1, 2, 2, 3, 4, 5, 6])
    assert result.sets.tolist() == [0, 0, 0, 0, -1, -1, -1]
    assert np.flatnonzero(result.is_representative).tolist() == [0]


def test_large_set_has_the_root_of_its_size():
    result = find_sets([make_row(*range(20), 100 + index) for index in range(100)])
    assert (result.sets == 0).all()
    assert result.is_representative.sum() == 10


@pytest.mark.parametrize(
    "counts",
    [
        [make_row(*range(start, start + 20)) for start in range(200)],
        np.random.default_rng(0).poisson(30, (200, 20)),
    ],
    ids=["chain of similar pairs", "long documents over a small vocabulary"],
)
def test_dissimilar_documents_form_no_large_set(counts):
    assert np.bincount(find_sets(counts).sets + 1)[1:].max(initial=0) <= 20


def test_copies_of_one_text_form_no_set():
    assert find_sets([make_row(*range(20))] * 3, [7, 7, 7]).sets.tolist() == [-1, -1, -1]


def test_near_duplicates_do_not_merge_other_topics():
    texts, labels = make_quote_tweets()
    clusterer = DocumentClusterer(embeddings="none", n_jobs=1).fit(texts)
    assert adjusted_rand_score(labels, clusterer.labels_) == 1
    assert clusterer.outliers_.sum() <= 5
    assert clusterer.clusters_["size"].to_pylist() == [150, 30, 30, 30]


@pytest.mark.long
def test_run_reports_near_duplicates(tmp_path):
    texts, _ = make_quote_tweets()
    input_path = write_csv(tmp_path / "tweets.csv", ["id", "text"], enumerate(texts))
    output = run_docprism("run", input_path, "--cores", 1, cwd=tmp_path).output
    assert "150 documents are near-duplicates, in 1 set" in output
    directory = tmp_path / "docprism-out/results/tweets"
    rows = read_csv(directory / "near-duplicates.csv")
    assert {texts[int(row["id"])] for row in rows} == set(texts[90:])
    labels = [int(row["cluster"]) - 1 for row in read_csv(directory / "assignments.csv")]
    assert labels == DocumentClusterer(embeddings="none").fit(texts[::-1]).labels_[::-1].tolist()
