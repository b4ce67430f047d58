"""The fitted model. A document's prediction is independent of the other documents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from docprism.cluster.features import Features
from docprism.cluster.model.cluster_hierarchy import (
    ClusterHierarchy,
    Prediction,
    concatenate_predictions,
)
from docprism.cluster.model.heads import Head, LinearHead
from docprism.cluster.model.views import EmbeddingTable, EmbeddingView, TermView
from docprism.common.arrays import (
    BoolArray,
    CountMatrices,
    DigestArray,
    FloatArray,
    IntArray,
    SparseMatrix,
)
from docprism.config.settings import Source
from docprism.text.analyzer import get_non_answers
from docprism.text.non_answers import mark_non_answers

PREDICTION_BLOCK_ROWS = 20_000
ARGMAX_MARGIN = 1e-6  # relative; large enough to survive a cast to float32


class RawFeatures(NamedTuple):
    """Unweighted counts and embeddings. `counts` has a column for each of `terms`."""

    counts: CountMatrices
    terms: Sequence[str]
    digests: DigestArray
    embeddings: FloatArray | None = None

    def select_rows(self, rows: IntArray | slice) -> "RawFeatures":
        """Return the raw features of the documents at `rows`."""
        embeddings = None if self.embeddings is None else self.embeddings[rows]
        return RawFeatures(
            self.counts.select_rows(rows), self.terms, self.digests[rows], embeddings
        )


class ClusterModel(NamedTuple):
    """All that is needed to assign a document to a cluster."""

    term_view: TermView
    head: Head
    hierarchy: ClusterHierarchy
    embedding_view: EmbeddingView | None = None
    terms_only_head: LinearHead | None = None  # for documents with no embedding
    source: Source = Source()  # how to read files like the fitted one
    # With passages, the (documents, nodes) mentions in a sample of the fitted documents.
    fitted_mentions: SparseMatrix | None = None

    @property
    def embedding_weight(self) -> float:
        return self.embedding_view.weight if self.embedding_view else 0.0

    def transform_features(self, raw: RawFeatures) -> Features:
        """Return `raw` aligned to the model's vocabulary and weighted."""
        counts = self.term_view.align_counts(raw.counts, raw.terms)
        lengths = raw.counts.select_terms(slice(None), self.term_view.drop_repeats).sum(axis=1)
        known_fractions = np.minimum(counts.sum(axis=1) / np.where(lengths > 0, lengths, 1), 1)
        embeddings = None
        if self.embedding_view and raw.embeddings is not None:
            embeddings = self.embedding_view.mask_embeddings(raw.embeddings, lengths > 0)
        return Features(
            self.term_view.weight_counts(counts), embeddings, known_fractions, raw.digests
        )

    def predict_component_probabilities(self, features: Features) -> FloatArray:
        """Return the (n, components) posterior probabilities of `features`."""
        posteriors = self.head.predict_probabilities(features)
        if self.terms_only_head:
            lacks_embedding = ~features.has_embedding
            unembedded = features.select_rows(lacks_embedding)
            posteriors[lacks_embedding] = self.terms_only_head.predict_probabilities(unembedded)
        return posteriors

    def predict_clusters(
        self, features: Features, posteriors: FloatArray | None = None
    ) -> Prediction:
        """Return the prediction for `features`, reusing the component `posteriors` if passed."""
        if not self.hierarchy.clusters:
            unset = np.full(len(features.known_fractions), -1, np.int32)
            outliers = features.known_fractions < 0
            return Prediction(unset, outliers.astype(float), unset, unset, unset, outliers, unset)
        is_assignable = features.has_embedding | (np.diff(features.term_weights.indptr) > 0)
        if posteriors is None:
            posteriors = self.predict_component_probabilities(features)
        is_answer = ~mark_non_answers(features.digests, get_non_answers(self.term_view.analyzer))
        prediction = self.hierarchy.predict_clusters(
            features, posteriors, is_assignable & is_answer
        )
        return prediction._replace(outliers=prediction.outliers & is_answer)

    def predict_label_probabilities(self, features: Features) -> FloatArray:
        """Return each document's probability of each label, (n, labels), in rows that sum to 1.

        The predicted label has the largest. A document with no cluster has equal probabilities.
        """
        component_probabilities = self.predict_component_probabilities(features)
        prediction = self.predict_clusters(features, component_probabilities)
        is_label = np.isin(np.arange(self.hierarchy.next_label), list(self.hierarchy.clusters))
        is_assigned = prediction.clusters >= 0
        probabilities = np.tile(is_label / is_label.sum(), (len(is_assigned), 1))
        probabilities[is_assigned] = _align_probabilities(
            self.hierarchy.sum_cluster_probabilities(component_probabilities[is_assigned]),
            prediction.select_rows(np.flatnonzero(is_assigned)),
            is_label,
        )
        return probabilities

    def predict(self, raw: RawFeatures, table: EmbeddingTable | None = None) -> Prediction:
        """Return the prediction for `raw`, with embeddings looked up per block in `table` if
        passed.
        """
        predictions = []
        for start in range(0, max(len(raw.digests), 1), PREDICTION_BLOCK_ROWS):
            block = raw.select_rows(slice(start, start + PREDICTION_BLOCK_ROWS))
            if table:
                block = block._replace(embeddings=table.get_embeddings(block.digests))
            predictions.append(self.predict_clusters(self.transform_features(block)))
        return concatenate_predictions(predictions)


def _align_probabilities(
    weights: FloatArray, prediction: Prediction, is_label: BoolArray
) -> FloatArray:
    """Return rows that sum to 1 and whose argmax is `prediction.clusters`.

    The predicted label gets `prediction.probabilities`, but at least 1/k, and the other labels
    share the remainder by their `weights`. A merged cluster can outweigh the predicted one, since
    a merge reassigns no document; it is capped, and the excess goes to the labels below the cap.
    """
    is_predicted = np.arange(len(is_label)) == prediction.clusters[:, None]
    min_probability = min((1 + 10 * ARGMAX_MARGIN) / is_label.sum(), 1)
    predicted = np.maximum(prediction.probabilities, min_probability)[:, None]
    cap = (1 - ARGMAX_MARGIN) * predicted
    others = np.minimum((1 - predicted) * _normalize_rows(weights * ~is_predicted), cap)
    excess = np.maximum(1 - predicted - others.sum(axis=1, keepdims=True), 0)
    others += excess * _normalize_rows((cap - others) * (is_label & ~is_predicted))
    return np.where(is_predicted, predicted, others)


def _normalize_rows(weights: FloatArray) -> FloatArray:
    normalized: FloatArray = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    return normalized
