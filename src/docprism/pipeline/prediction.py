"""Extracts the features of new documents, and builds the table of their assignments."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

from docprism.cluster.model.cluster_hierarchy import ClusterHierarchy, Prediction
from docprism.cluster.model.cluster_model import PREDICTION_BLOCK_ROWS, ClusterModel, RawFeatures
from docprism.cluster.model.views import EncodeFunction
from docprism.common.arrays import BoolArray, DigestArray, IntArray
from docprism.common.digests import BLANK_DIGEST, compute_digests, find_distinct_rows
from docprism.embedding.token_estimate import estimate_token_counts
from docprism.pipeline.term_counting import load_analyzer
from docprism.pipeline.text_embedding import (
    EmbeddingSelection,
    embed_selection,
    select_prediction_documents,
)
from docprism.readers.corpus import Corpus
from docprism.readers.corpus_summary import compute_content_digests
from docprism.text.term_counts import count_terms

LEADING_COLUMNS = "id", "cluster", "probability", "cluster_name"
TRAILING_COLUMNS = "group", "subcluster", "outlier", "group_name", "subcluster_name"


def extract_text_features(
    model: ClusterModel,
    texts: pa.ChunkedArray,
    digests: DigestArray,
    is_embedded: BoolArray,
    encode: EncodeFunction | None,
) -> RawFeatures:
    """Return the counts of `texts`, and the vectors of those that `is_embedded` marks."""
    analyzer = load_analyzer(model.term_view.analyzer).analyzer
    term_counts, embeddings = count_terms(texts, analyzer), None
    if model.embedding_view and encode:
        rows = find_distinct_rows(np.where(is_embedded, digests, BLANK_DIGEST))
        table = embed_selection(texts, digests, EmbeddingSelection(rows), analyzer, encode)
        embeddings = table.get_embeddings(digests)
    return RawFeatures(term_counts.counts, term_counts.terms.to_pylist(), digests, embeddings)


def iterate_block_features(
    model: ClusterModel,
    texts: pa.ChunkedArray,
    digests: DigestArray,
    is_embedded: BoolArray,
    encode: EncodeFunction | None,
) -> Iterator[RawFeatures]:
    """Yield the result of `extract_text_features` for each block of `texts`."""
    for start in range(0, max(len(digests), 1), PREDICTION_BLOCK_ROWS):
        block = slice(start, start + PREDICTION_BLOCK_ROWS)
        yield extract_text_features(model, texts[block], digests[block], is_embedded[block], encode)


def extract_corpus_features(
    model: ClusterModel, corpus: Corpus, encode: EncodeFunction | None
) -> Iterator[RawFeatures]:
    """Yield the blocks of `corpus`, which is the whole input: it has one embedding budget."""
    digests = compute_content_digests(corpus)
    if corpus.terms is not None:
        yield RawFeatures(corpus.to_counts(), corpus.terms, digests)
        return
    texts, is_embedded = corpus.documents["text"], np.zeros(len(digests), bool)
    if model.embedding_view and encode:
        token_counts = estimate_token_counts(texts)
        selection = select_prediction_documents(model.embedding_view, digests, token_counts)
        is_embedded = np.isin(digests, digests[selection.rows])
    yield from iterate_block_features(model, texts, digests, is_embedded, encode)


def predict_name_clusters(
    model: ClusterModel, names: list[str], encode: EncodeFunction | None
) -> IntArray:
    """Return the cluster that each of `names` would have as a document of the fit."""
    texts, digests = pa.chunked_array([pa.array(names, pa.large_string())]), compute_digests(names)
    max_digest = model.embedding_view.max_digest if model.embedding_view else BLANK_DIGEST
    is_embedded = digests <= np.uint64(max_digest)
    return model.predict(extract_text_features(model, texts, digests, is_embedded, encode)).clusters


def build_assignment_table(
    hierarchy: ClusterHierarchy,
    ids: pa.Array | pa.ChunkedArray,
    prediction: Prediction,
    passthrough_columns: Mapping[str, pa.Array | pa.ChunkedArray],
) -> pa.Table:
    """Return a row per `ids` for `prediction`, with numbers from 1 and nulls for missing labels.

    A name in `passthrough_columns` that collides with another column gets the prefix `input_`.
    """
    clusters, groups, subclusters = (
        pa.array(labels, pa.int32(), mask=labels < 0)
        for labels in (prediction.clusters, prediction.groups, prediction.subclusters)
    )
    parts, names = hierarchy.list_subclusters(), hierarchy.get_cluster_names()
    cluster_names = [names.get(label + 1) for label in range(hierarchy.next_label)]

    def take_strings(values: list[str | None], labels: pa.Array) -> pa.Array:
        return pa.array(values, pa.string()).take(labels)

    columns = {
        "id": ids.cast(pa.string()),
        "cluster": convert_labels_to_numbers(prediction.clusters),
        "probability": pa.array(prediction.probabilities.round(4), mask=prediction.clusters < 0),
        "cluster_name": take_strings(cluster_names, clusters),
    }
    for name, column in passthrough_columns.items():
        while name.lower() in map(str.lower, (*columns, *TRAILING_COLUMNS)):
            name = f"input_{name}"
        columns[name] = column
    trailing_columns = (
        convert_labels_to_numbers(prediction.groups),
        take_strings([part.label for part in parts], subclusters),
        pa.array(prediction.outliers),
        take_strings(list(hierarchy.groups), groups),
        take_strings([part.name for part in parts], subclusters),
    )
    return pa.table(columns | dict(zip(TRAILING_COLUMNS, trailing_columns, strict=True)))


def convert_labels_to_numbers(labels: IntArray) -> pa.Array:
    """Return zero-based `labels` as one-based numbers, with null for a negative label."""
    return pa.array(labels.astype(np.int32) + 1, mask=labels < 0)
