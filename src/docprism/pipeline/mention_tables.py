"""The result tables of passages: which clusters each document mentions, and where."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from docprism.cluster.model.aggregation import TIE_DIGITS, Aggregate
from docprism.cluster.model.cluster_hierarchy import ClusterHierarchy
from docprism.common.passages import Passages
from docprism.errors import DocprismError, format_list
from docprism.pipeline.prediction import build_assignment_table, convert_labels_to_numbers

DOCUMENT_TABLES = "assignments", "memberships", "passages"
MEMBERSHIP_SCHEMA = pa.schema(
    {"id": pa.string(), "cluster": pa.int32(), "cluster_name": pa.string(), "weight": pa.float64()}
)
PASSAGE_SCHEMA = pa.schema(
    {"id": pa.string(), "start": pa.int32(), "end": pa.int32(), "cluster": pa.int32()}
    | {"probability": pa.float64()}
)
WEIGHT_STEPS = 1_000_000


def validate_table_name(name: str, has_passages: bool) -> None:
    """Raise DocprismError unless `name` is among DOCUMENT_TABLES, and has rows for this unit."""
    if name not in DOCUMENT_TABLES:
        raise DocprismError(
            f"table is {name!r}, but must be one of {format_list(DOCUMENT_TABLES)}."
        )
    if name != "assignments" and not has_passages:
        raise DocprismError(f"the table '{name}' needs passages. Set text_unit to passage.")


def build_document_table(
    name: str,
    hierarchy: ClusterHierarchy,
    ids: pa.Array | pa.ChunkedArray,
    aggregate: Aggregate,
    passthrough_columns: Mapping[str, pa.Array | pa.ChunkedArray],
) -> pa.Table:
    """Return the table `name`, one of DOCUMENT_TABLES, for the documents `ids` of `aggregate`.

    Without passages, only the assignments have rows.
    """
    if name == "assignments":
        return build_assignment_table(hierarchy, ids, aggregate.documents, passthrough_columns)
    if aggregate.passages is None:
        return (MEMBERSHIP_SCHEMA if name == "memberships" else PASSAGE_SCHEMA).empty_table()
    if name == "memberships":
        return _build_membership_table(hierarchy, ids, aggregate)
    return _build_passage_table(hierarchy, ids, aggregate, aggregate.passages)


def _build_membership_table(
    hierarchy: ClusterHierarchy, ids: pa.Array | pa.ChunkedArray, aggregate: Aggregate
) -> pa.Table:
    """Return a row for each cluster that each document mentions, its main cluster first."""
    matrix = aggregate.compute_memberships(hierarchy)
    rows = np.repeat(np.arange(len(ids)), np.diff(matrix.indptr))
    order = np.lexsort((matrix.indices, -matrix.data.round(TIE_DIGITS), rows))
    labels, steps = matrix.indices[order], np.floor(WEIGHT_STEPS * matrix.data[order] + 1e-6)
    # The main cluster takes the rounding error, so that the written weights still sum to 1.
    is_main = np.diff(rows, prepend=-1) > 0
    steps[is_main] += WEIGHT_STEPS - np.bincount(rows, steps)[rows[is_main]]
    names = hierarchy.get_cluster_names()
    label_names = pa.array(
        [names.get(label + 1) for label in range(hierarchy.next_label)], pa.string()
    )
    columns = ids.take(rows), labels + 1, label_names.take(labels), steps / WEIGHT_STEPS
    return pa.table(list(columns), MEMBERSHIP_SCHEMA.names).cast(MEMBERSHIP_SCHEMA)


def _build_passage_table(
    hierarchy: ClusterHierarchy,
    ids: pa.Array | pa.ChunkedArray,
    aggregate: Aggregate,
    passages: Passages,
) -> pa.Table:
    """Return a row for each of `passages`. One that is no mention has no cluster."""
    labels = aggregate.get_unit_clusters(hierarchy)
    columns = [
        *(ids.take(passages.parents), passages.starts, passages.ends),
        convert_labels_to_numbers(labels),
        pa.array(aggregate.unit_probabilities.round(4), mask=labels < 0),
    ]
    return pa.table(columns, PASSAGE_SCHEMA.names).cast(PASSAGE_SCHEMA)
