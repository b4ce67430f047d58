"""`predict_proba` agrees with `predict` and with the `probability` column, after any edits."""

import copy

import numpy as np
import pytest

from docprism import DocumentClusterer
from support import generate_documents

# Weak topics and short texts, so that many documents are between clusters.
TEXTS = [text for _, text in generate_documents(150, focus=0.3)]
QUERIES = [
    *TEXTS,
    *(" ".join(text.split()[:3]) for _, text in generate_documents(400, seed=1, focus=0)),
]
EDIT_SEQUENCES = {
    "none": [],
    "merge": [("merge", 1, 2, 3, 4)],
    "merge-to-two": [("merge", *range(1, 8))],
    "merge-to-one": [("merge", *range(8))],
    "split-merge": [("split", 0, 3), ("merge", 8, 1, 2)],
    "merge-split-move": [("merge", 1, 2, 3, 4), ("split", 1), ("move", 0, 8), ("merge", 0, 5, 6)],
}


@pytest.fixture(scope="module")
def clusterer():
    return DocumentClusterer(8, embeddings="none", n_jobs=1).fit(TEXTS)


@pytest.mark.parametrize("name", EDIT_SEQUENCES)
def test_argmax_is_the_predicted_label(clusterer, name):
    edited = copy.copy(clusterer)
    for method, *arguments in EDIT_SEQUENCES[name]:
        getattr(edited, method)(*arguments)
    probabilities = edited.predict_proba(QUERIES)
    assert probabilities.argmax(axis=1).tolist() == edited.predict(QUERIES).tolist()
    assert probabilities.min() >= 0
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert np.count_nonzero(probabilities.any(axis=0)) == edited.n_clusters_
    column = edited.assign(QUERIES)["probability"].to_numpy()
    expected = np.maximum(column, 1 / edited.n_clusters_)
    np.testing.assert_allclose(probabilities.max(axis=1), expected, atol=1e-4)


def test_document_without_a_cluster_has_equal_probabilities(clusterer):
    merged = copy.copy(clusterer).merge(1, 2, 3, 4, 5)
    assert merged.predict_proba([""]).tolist() == [[0.25, 0.25, 0, 0, 0, 0, 0.25, 0.25]]
