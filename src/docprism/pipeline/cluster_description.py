"""Builds the summary of a collection's clusters for the tables, workbook and report."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from docprism.analysis import overview
from docprism.analysis.evaluation.scoring import score_final_clustering
from docprism.analysis.layout.geometry import GeometryFunction, compute_geometry
from docprism.analysis.metadata import breakdowns
from docprism.cluster.model.aggregation import Aggregate
from docprism.cluster.model.cluster_hierarchy import Prediction
from docprism.cluster.model.cluster_model import ClusterModel
from docprism.cluster.model.views import MAX_DIGEST
from docprism.common.arrays import (
    DigestArray,
    Record,
    SparseMatrix,
    count_document_frequencies,
    mark_entries,
    merge_columns,
)
from docprism.common.document_metadata import DocumentMetadata, PassthroughColumns
from docprism.pipeline import report_rows
from docprism.pipeline.document_sample import DocumentSample
from docprism.pipeline.model_fitting import FitResult
from docprism.pipeline.params import DescribeParams
from docprism.pipeline.prediction import convert_labels_to_numbers
from docprism.pipeline.unit_description import UnitDescriber


class AssignedCollection(NamedTuple):
    """All documents of a collection, with their clusters."""

    aggregate: Aggregate
    documents: DocumentMetadata
    digests: DigestArray
    passthrough_columns: PassthroughColumns


class Description(NamedTuple):
    """The collection's summary, and the report's per-document rows."""

    overview: Record
    report_rows: pa.Table  # a row for each document of the sample


def describe_clusters(
    fit_result: FitResult,
    sample: DocumentSample,
    sample_prediction: Prediction,
    collection: AssignedCollection,
    params: DescribeParams,
    get_geometry: GeometryFunction = compute_geometry,
) -> Description:
    """Return the summary of the model in `fit_result`, and a report row per sampled document.

    `sample_prediction` aligns with the text units of `sample`, which is drawn from `collection`.
    """
    model, hierarchy = fit_result.model, fit_result.model.hierarchy
    aggregate, documents, digests, passthrough_columns = collection
    if len(example_digests := hierarchy.list_fixed_digests(only_examples=True)):
        documents = documents.drop_labels(np.isin(digests, example_digests))
    prediction, document_sample = aggregate.documents, sample.get_documents()
    summary = overview.summarize_hierarchy(
        hierarchy,
        aggregate.compute_node_weights(hierarchy),
        prediction.clusters[prediction.outliers],
    )
    sampled = aggregate.select_documents(document_sample.rows)
    columns = report_rows.build_document_columns(hierarchy, document_sample, sampled, documents)
    units = UnitDescriber(model, sample, sample_prediction, aggregate, documents)
    summary["quotations"], quotations = [], None
    if summary["clusters"]:
        features = model.transform_features(document_sample.raw_features)
        geometry = get_geometry(
            features, sampled.documents, hierarchy.next_label, model.embedding_weight
        )
        columns |= report_rows.build_map_columns(geometry)
        quotations = units.add_examples(summary, features, geometry)
        units.add_name_coverages(summary)

    mentions = mark_entries(aggregate.compute_memberships(hierarchy))
    date_options = breakdowns.DateOptions(params.dates, params.period, params.compare_at)
    summary["columns"], summary["compare_at"] = [], params.compare_at
    for name, values in passthrough_columns.items():
        breakdown = breakdowns.compute_breakdown(
            name, values, mentions, date_options, documents.lengths
        )
        summary["columns"].append(breakdown.record)
        columns |= report_rows.build_facet_columns(breakdown, values, document_sample.rows)
        if quotations and breakdown.numbers is not None:
            summary["quotations"] += quotations.list_contrasts(name, breakdown.numbers)

    summary |= {
        "collection": params.collection,
        "adopted": params.is_pretrained,
        "passages": _summarize_passages(model, aggregate, mentions, documents),
        "confusion": overview.build_label_confusion(
            documents.class_indices, documents.class_names, prediction.clusters
        ),
        "scores": _compute_scores(summary, model, prediction, documents),
        "meaning": _summarize_embedding_view(model),
        "drops_repeats": model.term_view.drop_repeats,
        "near_duplicates": _list_near_duplicates(document_sample, sampled.documents, columns["id"]),
        "review": units.list_review_units(),
        "changes": _compare_with_fit(model, aggregate, mentions) if params.is_pretrained else [],
        "themes": units.list_themes() if params.is_pretrained else [],
    }
    return Description(fit_result.metadata | summary, pa.table(columns))


def _summarize_passages(
    model: ClusterModel, aggregate: Aggregate, mentions: SparseMatrix, documents: DocumentMetadata
) -> Record | None:
    """Return the counts of the passages of `aggregate` and of `mentions`; None without passages.

    Its scores are by passage, as the grid's are, against the labels of `documents`.
    """
    if not (passages := aggregate.passages):
        return None
    clusters = aggregate.get_unit_clusters(model.hierarchy)
    classes = np.repeat(documents.class_indices, passages.counts)
    return {
        "count": len(clusters),
        "mentions": int(mentions.nnz),
        "scores": score_final_clustering(clusters, classes, None),
    }


def _compare_with_fit(
    model: ClusterModel, aggregate: Aggregate, mentions: SparseMatrix
) -> list[Record]:
    """Return the changes from the fit of `model` to `mentions`; none if their units differ."""
    hierarchy = model.hierarchy
    if not aggregate.passages:
        sizes = hierarchy.compute_cluster_sizes()
        return breakdowns.compare_cluster_sizes(sizes, int(sizes.sum()), mentions)
    if (fitted := model.fitted_mentions) is None:
        return []
    labels = hierarchy.build_node_table()[0]
    sizes = count_document_frequencies(merge_columns(fitted, labels, hierarchy.next_label))
    document_count = int(np.count_nonzero(np.diff(fitted.indptr)))
    return breakdowns.compare_cluster_sizes(sizes, document_count, mentions)


def _list_near_duplicates(
    sample: DocumentSample, prediction: Prediction, ids: pa.Array
) -> list[Record]:
    """Return a record per distinct text of `sample` in a near-duplicate set, largest set first.

    `prediction` and `ids` align with `sample`.
    """
    if not (near_duplicates := sample.find_near_duplicates()):
        return []
    rows = np.flatnonzero(near_duplicates.sets >= 0)
    rows = rows[np.argsort(near_duplicates.sets[rows], kind="stable")]
    columns = {
        "set": near_duplicates.sets[rows] + 1,
        "id": ids.take(rows),
        "copies": sample.copy_counts[rows],
        "cluster": convert_labels_to_numbers(prediction.clusters[rows]),
    }
    records: list[Record] = pa.table(columns).to_pylist()
    return records


def _compute_scores(
    summary: Record, model: ClusterModel, prediction: Prediction, documents: DocumentMetadata
) -> Record:
    """Return the scores of `prediction`, with the size-weighted mean of the clusters' stability."""
    scores = score_final_clustering(prediction.clusters, documents.class_indices, documents.lengths)
    scores |= {"outliers": int(prediction.outliers.sum()), "meaning_weight": model.embedding_weight}
    clusters = summary["clusters"]
    total_size = sum(cluster["size"] for cluster in clusters)
    # A merged or split cluster has no stability, and a mean over the others would be biased.
    clusters = [cluster for cluster in clusters if cluster["size"] or cluster["stability"]]
    if total_size and all(cluster["stability"] is not None for cluster in clusters):
        weighted_sum = sum(cluster["stability"] * cluster["size"] for cluster in clusters)
        scores["stability"] = weighted_sum / total_size
    return scores


def _summarize_embedding_view(model: ClusterModel) -> Record | None:
    view = model.embedding_view
    return view and {
        "weight": view.weight,
        "encoder": view.encoder and view.encoder.name,
        "embedded_share": view.max_digest / MAX_DIGEST,
    }
