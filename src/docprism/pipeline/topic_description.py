"""The names, memberships and report record of a collection's topics."""

from typing import NamedTuple

from docprism.common.arrays import Record
from docprism.common.document_metadata import DocumentMetadata, StringColumn
from docprism.decomposition.svd import Basis
from docprism.decomposition.topics.axes import ItemMatrix
from docprism.decomposition.topics.axis_descriptions import build_report_record, describe_axes
from docprism.decomposition.topics.memberships import Memberships, compute_memberships
from docprism.pipeline.params import TopicAxesParams
from docprism.pipeline.topic_extraction import find_topics


class TopicDescription(NamedTuple):
    """Entities are the documents, or the columns of an edge list."""

    view: Record  # for the report; "axes" has a record for each axis
    items: tuple[list[str], Memberships]  # with their names
    entities: tuple[list[str], Memberships]


def describe_topics(
    items: ItemMatrix,
    basis: Basis,
    documents: DocumentMetadata,
    terms: StringColumn,
    surface_forms: StringColumn,
    params: TopicAxesParams,
) -> TopicDescription:
    """Return the topics of `items` and their SVD `basis`, with names from the other arguments."""
    axes, entity_scores, comparable_rows = find_topics(items, basis, params)
    if params.rows_are_items:
        names, entity_names = documents.display_names.to_pylist(), terms.to_pylist()
        scores, classes = axes.scores, documents.class_indices[items.indices]
    else:
        names, entity_names = surface_forms.to_pylist(), documents.ids.to_pylist()
        scores, classes = entity_scores[comparable_rows], documents.class_indices[comparable_rows]
    item_names = [names[index] for index in items.indices]
    records = describe_axes(axes, items.matrix, item_names, scores, classes)
    memberships = compute_memberships(axes.scores)
    view = build_report_record(axes, memberships, items.matrix, item_names)
    view |= {"collection": params.collection, "method": params.method, "axes": records}
    entities = entity_names, compute_memberships(entity_scores)
    return TopicDescription(view, (item_names, memberships), entities)
