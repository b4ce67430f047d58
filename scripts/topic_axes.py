"""Fit one method's axes, and write their memberships and evidence."""

from pathlib import Path

from docprism.decomposition.svd import Basis
from docprism.decomposition.topics.axes import ItemMatrix
from docprism.decomposition.topics.axis_descriptions import build_axis_rows
from docprism.pipeline.params import TopicAxesParams
from docprism.pipeline.topic_description import describe_topics
from docprism.storage.collection_files import StoredColumn, read_documents
from docprism.storage.file_io import write_csv, write_json
from docprism.storage.membership_files import write_memberships
from docprism.storage.result_tables import AXIS_COLUMNS, EVIDENCE_COLUMNS, drop_keys
from docprism.storage.value_files import ValueFile, bind_value_files


@bind_value_files
def main(
    params: TopicAxesParams,
    matrix: ValueFile[ItemMatrix],
    svd: ValueFile[Basis],
    terms: Path,
    documents: Path,
    **outputs: Path,
) -> None:
    names = StoredColumn(terms, "term"), StoredColumn(terms, "word")
    topics = describe_topics(matrix.read(), svd.read(), read_documents(documents), *names, params)
    axes = topics.view["axes"]
    evidence = [drop_keys(axis, "positive", "negative") for axis in axes]
    write_csv(outputs["axes"], AXIS_COLUMNS, build_axis_rows(topics.view))
    write_csv(outputs["evidence"], EVIDENCE_COLUMNS, evidence)
    write_memberships(outputs["memberships"], *topics.items, axes)
    write_memberships(outputs["document_memberships"], *topics.entities, axes)
    write_json(outputs["view"], topics.view)
