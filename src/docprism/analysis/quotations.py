"""Selects the texts that are quoted for each cluster, and those that contrast a number's ends."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from docprism.analysis.metadata.drivers import select_contrasting_passages
from docprism.analysis.overview import extract_examples
from docprism.cluster.features import Features
from docprism.common.arrays import (
    NO_CLUSTER,
    FloatArray,
    IntArray,
    Record,
    build_indicator,
    find_largest_indices,
    normalize_sparse_rows,
    replace_values,
)

QUOTATION_COUNT = 10
CONTRAST_COUNT = 3  # at each end
FULL_QUOTATION_BYTES = 45  # a shorter passage is typical for its few words, and says little


class QuotationSource(NamedTuple):
    """Distinct text units of a sample. `texts` is None for a matrix."""

    ids: pa.Array  # of their documents
    document_rows: IntArray  # in the collection
    texts: pa.Array | None
    clusters: IntArray
    typicality: FloatArray
    features: Features
    embedding_weight: float

    def favor_full_passages(self) -> "QuotationSource":
        """Return the source in which a fragment is less typical than a whole clause."""
        fractions = pc.binary_length(self.texts).to_numpy() / FULL_QUOTATION_BYTES
        return self._replace(typicality=self.typicality * np.minimum(fractions, 1))

    def find_typical_rows(self, label: int, count: int) -> IntArray:
        """Return the `count` most typical rows of the cluster `label`, each of another document."""
        members = np.flatnonzero(self.clusters == label)
        members = members[find_largest_indices(self.typicality[members], 10 * count)]
        return members[
            np.sort(np.unique(self.document_rows[members], return_index=True)[1])[:count]
        ]

    def list_typical(self, labels: list[int]) -> list[Record]:
        """Return QUOTATION_COUNT quotations for each of `labels`."""
        return [
            record
            for label in labels
            for record in self._quote(self.find_typical_rows(label, QUOTATION_COUNT), "typical")
        ]

    def list_contrasts(self, column: str, numbers: FloatArray) -> list[Record]:
        """Return each cluster's quotations from both ends of `numbers`, the values of `column`.

        `numbers` has a value or NaN for each document of the collection. A quotation is typical of
        its cluster, and resembles those at its end more than those at the other.
        """
        numbers = numbers[self.document_rows]
        is_valid = (self.clusters >= 0) & ~np.isnan(numbers)
        labels = np.where(is_valid, self.clusters, NO_CLUSTER)
        deviations = _standardize_by_cluster(np.where(is_valid, numbers, 0), labels)
        polarities = np.sign(deviations) * self._project_on_trend(deviations, labels)
        scores = sum(_standardize_by_cluster(key, labels) for key in (self.typicality, polarities))
        contrasts = select_contrasting_passages(
            self.clusters, np.asarray(scores), numbers, CONTRAST_COUNT
        )
        return [
            record | {"column": column, "value": float(numbers[row])}
            for contrast in contrasts.values()
            for kind, rows in contrast._asdict().items()
            for row, record in zip(rows, self._quote(rows, kind), strict=False)
        ]

    def _project_on_trend(self, deviations: FloatArray, labels: IntArray) -> FloatArray:
        """Return each text's cosines to the others of its label, summed by their `deviations`."""
        indicator = build_indicator(labels, int(labels.max(initial=0)) + 1) * deviations
        terms = normalize_sparse_rows(self.features.term_weights)
        sums = (indicator @ terms).toarray()[
            np.repeat(labels, np.diff(terms.indptr)), terms.indices
        ]
        own_products = deviations * (np.diff(terms.indptr) > 0)
        products = replace_values(terms, terms.data * sums).sum(axis=1) - own_products
        result: FloatArray = (1 - self.embedding_weight) * products
        if (embeddings := self.features.embeddings) is not None:
            products = (embeddings @ (indicator @ embeddings).T.astype(np.float32))[
                np.arange(len(labels)), labels
            ]
            result += self.embedding_weight * (products - deviations * self.features.has_embedding)
        return result

    def _quote(self, rows: IntArray, kind: str) -> list[Record]:
        ids, texts = self.ids.take(rows).to_pylist(), extract_examples(self.texts, rows)
        return [
            {"cluster": int(self.clusters[row]) + 1, "kind": kind, "id": name, "text": text}
            for row, name, text in zip(rows, ids, texts, strict=False)  # a matrix has no texts
        ]


def _standardize_by_cluster(values: FloatArray, labels: IntArray) -> FloatArray:
    """Return the z-scores of `values` among those with the same one of `labels`."""
    sizes = np.maximum(np.bincount(labels + 1), 1)
    deviations = values - (np.bincount(labels + 1, values) / sizes)[labels + 1]
    scales = np.sqrt(np.bincount(labels + 1, deviations**2) / sizes)
    scores: FloatArray = deviations / np.where(scales > 0, scales, 1)[labels + 1]
    return scores
