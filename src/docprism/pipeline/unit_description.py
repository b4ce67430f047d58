"""Describes clusters by their text units: typical ones, name coverage, doubtful ones and themes."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from docprism.analysis import category_review, overview
from docprism.analysis.layout.geometry import Geometry
from docprism.analysis.naming.name_coverage import MentionIndex
from docprism.analysis.quotations import QuotationSource
from docprism.cluster.features import Features
from docprism.cluster.model.aggregation import MIN_MENTION_PROBABILITY, Aggregate
from docprism.cluster.model.cluster_hierarchy import Prediction
from docprism.cluster.model.cluster_model import ClusterModel
from docprism.common.arrays import IntArray, Record
from docprism.common.document_metadata import DocumentMetadata
from docprism.common.passages import format_references
from docprism.pipeline.document_sample import DocumentSample
from docprism.pipeline.theme_discovery import Theme, discover_themes


class UnitDescriber:
    """The distinct text units of `sample`, for which `model` gave `prediction`.

    `aggregate` and `documents` cover the whole collection.
    """

    def __init__(
        self,
        model: ClusterModel,
        sample: DocumentSample,
        prediction: Prediction,
        aggregate: Aggregate,
        documents: DocumentMetadata,
    ) -> None:
        self._model, self._sample, self._documents = model, sample.drop_duplicates(), documents
        self._passages, rows = aggregate.passages, self._sample.rows
        self._prediction = prediction.select_rows(slice(len(rows)))
        node_table = model.hierarchy.build_node_table()
        self._clusters, _, self._subclusters = node_table[:, aggregate.unit_nodes[rows]]
        self._document_rows = self._passages.find_parents(rows) if self._passages else rows

    @cached_property
    def _ids(self) -> pa.Array:
        return self._documents.ids.take(self._document_rows)

    @cached_property
    def _names(self) -> pa.Array:
        return self._documents.display_names.take(self._document_rows)

    def add_examples(
        self, summary: Record, features: Features, geometry: Geometry
    ) -> QuotationSource:
        """Add typical texts and the dendrogram to `summary`, and return the source of quotations.

        `features` and `geometry` are the documents', and serve unless those have passages.
        """
        model, sample = self._model, self._sample
        cosines, typicality = geometry.centroid_cosines, geometry.typicality[: len(sample.rows)]
        features = features.select_rows(slice(len(sample.rows)))
        if self._passages:
            features = model.transform_features(sample.raw_features)
            cosines, typicality = overview.compute_centroid_similarities(
                features, self._clusters, model.hierarchy.next_label, model.embedding_weight
            )
        source = QuotationSource(
            self._ids,
            self._document_rows,
            sample.texts,
            self._clusters,
            typicality,
            features,
            model.embedding_weight,
        )
        source = source.favor_full_passages() if self._passages else source
        labels = [record["cluster"] - 1 for record in summary["clusters"]]
        for label, record in zip(labels, summary["clusters"], strict=True):
            rows = source.find_typical_rows(label, overview.TYPICAL_DOCUMENT_COUNT)
            record["typical"] = self._names.take(rows).to_pylist()
            record["examples"] = overview.extract_examples(sample.texts, rows)
        summary |= overview.build_dendrogram(cosines[np.ix_(labels, labels)])
        summary["quotations"] = source.list_typical(labels) if self._passages else []
        return source

    def add_name_coverages(self, summary: Record) -> None:
        """Add the coverage of its name to each cluster and subcluster of `summary`."""
        sample, raw = self._sample, self._sample.raw_features
        index = MentionIndex(
            sample.texts, raw.counts.total, raw.terms, self._model.term_view.analyzer
        )
        clusters, subclusters = summary["clusters"], summary["subclusters"]
        for records, labels, unit_labels in (
            (clusters, [record["cluster"] - 1 for record in clusters], self._clusters),
            (subclusters, range(len(subclusters)), self._subclusters),
        ):
            names = [record["name"] for record in records]
            coverages = index.compute_coverages(names, labels, unit_labels, sample.copy_counts)
            for record, coverage in zip(records, coverages, strict=True):
                record["coverage"] = coverage

    def list_review_units(self) -> list[Record]:
        """Return a record per text unit to check next. A passage's id is as an edit takes it."""
        sample, prediction = self._sample, self._prediction
        fixed_digests = self._model.hierarchy.list_fixed_digests()
        is_skipped = np.isin(sample.raw_features.digests, fixed_digests)
        if self._passages:
            is_skipped |= np.isin(
                self._passages.document_digests[self._document_rows], fixed_digests
            )
            is_skipped |= prediction.probabilities < MIN_MENTION_PROBABILITY
        rows = category_review.select_review_rows(prediction, is_skipped)
        ids = self._ids.take(rows).to_pylist()
        if self._passages:
            ids = format_references(ids, self._passages.starts[sample.rows[rows]])
        columns = {
            "id": ids,
            "cluster": prediction.clusters[rows] + 1,
            "probability": prediction.probabilities[rows].round(4),
            "second_cluster": prediction.second_clusters[rows] + 1,
            "text": overview.extract_examples(sample.texts, rows) or pa.nulls(len(rows)),
        }
        records: list[Record] = pa.table(columns).to_pylist()
        return records

    def list_themes(self) -> list[Record]:
        """Return a record for each theme that the model lacks."""
        themes = discover_themes(self._model, self._sample, self._prediction.outliers)
        return list(map(self._describe_theme, themes))

    def _describe_theme(self, theme: Theme) -> Record:
        first_indices = np.unique(self._document_rows[theme.rows], return_index=True)[1]
        typical_rows = theme.rows[: overview.TYPICAL_DOCUMENT_COUNT]
        return {
            "name": theme.name,
            "size": self._count_documents(theme.rows),
            "terms": theme.terms,
            "documents": self._names.take(theme.rows[np.sort(first_indices)]).to_pylist(),
            "examples": overview.extract_examples(self._sample.texts, typical_rows),
        }

    def _count_documents(self, rows: IntArray) -> int:
        """Return how many documents of the collection have one of the text units at `rows`."""
        if not self._passages:
            return int(self._sample.copy_counts[rows].sum())
        is_copy = np.isin(self._passages.digests, self._sample.raw_features.digests[rows])
        return len(np.unique(self._passages.find_parents(np.flatnonzero(is_copy))))
