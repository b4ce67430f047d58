"""The report's table, which has a row for each document of the sample."""

import numpy as np
import pyarrow as pa

from docprism.analysis.layout.geometry import Geometry
from docprism.analysis.metadata import column_types
from docprism.analysis.metadata.breakdowns import Breakdown
from docprism.cluster.model.aggregation import Aggregate
from docprism.cluster.model.cluster_hierarchy import ClusterHierarchy
from docprism.common.arrays import DigestArray, IntArray
from docprism.common.digests import BLANK_DIGEST
from docprism.common.document_metadata import DocumentMetadata
from docprism.common.passages import Passages
from docprism.pipeline.document_sample import DocumentSample
from docprism.pipeline.prediction import build_assignment_table, convert_labels_to_numbers

FACET_PREFIX = "facet:"  # followed by a passthrough column's name
POOLED_PREFIX = "pooled:"  # likewise; the column has the values that the facet pools as "(other)"
BLANK_CONTENT, UNIQUE_CONTENT = -1, 0  # other content keys are shared by equal texts
ASSIGNMENT_COLUMNS = "id", "cluster", "probability", "group", "subcluster", "outlier"


def build_document_columns(
    hierarchy: ClusterHierarchy,
    sample: DocumentSample,
    aggregate: Aggregate,
    documents: DocumentMetadata,
) -> dict[str, pa.Array]:
    """Return the ids, texts and clusters of `sample`, with which `aggregate` aligns.

    `documents` covers the whole collection.
    """
    ids = documents.ids.take(sample.rows)
    table = build_assignment_table(hierarchy, ids, aggregate.documents, {})
    columns = {name: table[name] for name in ASSIGNMENT_COLUMNS} | {
        "name": documents.display_names.take(sample.rows),
        "text": pa.nulls(len(ids), pa.large_string()) if sample.texts is None else sample.texts,
        "second": convert_labels_to_numbers(aggregate.documents.second_clusters),
    }
    digests = sample.raw_features.digests
    if not (passages := aggregate.passages):
        return columns | {"content": pa.array(_encode_contents(digests))}
    keys = _encode_contents(np.concatenate([digests, passages.digests]))
    document_keys, passage_keys = np.split(keys, [len(digests)])
    is_example = np.zeros(len(digests), bool)
    for rule in hierarchy.coded_documents:
        is_example |= np.isin(digests, rule.digests)
    columns |= {"content": pa.array(document_keys), "example": pa.array(is_example)}
    return columns | _build_passage_columns(hierarchy, aggregate, passages, passage_keys)


def _encode_contents(digests: DigestArray) -> IntArray:
    """Return a key for each of `digests`, by which the page finds a moved text's copies."""
    _, first_indices, inverse, counts = np.unique(
        digests, return_index=True, return_inverse=True, return_counts=True
    )
    keys = np.where(counts > 1, first_indices + 1, UNIQUE_CONTENT)[inverse]
    return np.where(digests == BLANK_DIGEST, BLANK_CONTENT, keys)


def _build_passage_columns(
    hierarchy: ClusterHierarchy, aggregate: Aggregate, passages: Passages, content_keys: IntArray
) -> dict[str, pa.Array]:
    """Return list columns of each document's `passages`, and of the leaves that it mentions."""
    labels, _, indices = hierarchy.build_node_table()
    subclusters = pa.array([child.label for child in hierarchy.list_subclusters()], pa.string())

    def build_lists(offsets: IntArray, nodes: IntArray, **fields: object) -> pa.Array:
        fields["cluster"] = convert_labels_to_numbers(labels[nodes])
        fields["subcluster"] = subclusters.take(pa.array(indices[nodes], mask=indices[nodes] < 0))
        structs = pa.StructArray.from_arrays(list(fields.values()), list(fields))
        return pa.LargeListArray.from_arrays(offsets, structs)

    weights = aggregate.compute_node_weights(hierarchy)
    return {
        "passages": build_lists(
            passages.offsets,
            aggregate.unit_nodes,
            start=passages.starts,
            end=passages.ends,
            content=content_keys,
            probability=aggregate.unit_probabilities.round(4),
        ),
        "mentions": build_lists(weights.indptr, weights.indices, weight=weights.data.round(4)),
    }


def build_map_columns(geometry: Geometry) -> dict[str, pa.Array]:
    """Return each document's typicality, position and similar documents in `geometry`."""
    _, typicality, points, similar = geometry
    return {
        "typicality": pa.array(typicality),
        "x": pa.array(points[:, 0]),
        "y": pa.array(points[:, 1]),
        "similar": pa.FixedSizeListArray.from_arrays(similar.ravel(), similar.shape[1]),
    }


def build_facet_columns(
    breakdown: Breakdown, values: pa.ChunkedArray, rows: IntArray
) -> dict[str, pa.Array]:
    """Return the facet of each of the collection's `rows`, in the `breakdown` by `values`."""
    record, facets = breakdown.record, breakdown.facet_indices[rows]
    columns = {FACET_PREFIX + record["column"]: pa.array(facets.astype(np.int32))}
    if column_types.OTHER_LABEL in record["values"]:
        is_pooled = facets == record["values"].index(column_types.OTHER_LABEL)
        labels, codes = column_types.encode_distinct_values(values.take(rows))
        columns[POOLED_PREFIX + record["column"]] = labels.take(pa.array(codes, mask=~is_pooled))
    return columns
