"""Describe the clusters, and break them down by the passthrough columns."""

from functools import partial
from pathlib import Path

from docprism.cluster.model.aggregation import aggregate_units
from docprism.cluster.model.cluster_hierarchy import Prediction
from docprism.cluster.model.edits import EditLog, format_edits
from docprism.common.passages import sum_by_document
from docprism.pipeline.cluster_description import AssignedCollection, describe_clusters
from docprism.pipeline.document_sample import DocumentSample
from docprism.pipeline.model_fitting import FitResult
from docprism.pipeline.params import DescribeParams
from docprism.report.tables.cluster_tables import build_cluster_tables
from docprism.storage.collection_files import read_document_digests, read_documents, read_lengths
from docprism.storage.file_io import read_json, write_csv, write_json, write_table
from docprism.storage.model_file import read_model
from docprism.storage.passthrough_columns import StoredPassthroughColumns
from docprism.storage.prediction_files import read_predictions
from docprism.storage.text_units import read_passages
from docprism.storage.value_files import ValueFile, bind_value_files
from docprism.workflow.geometry_cache import compute_cached_geometry


@bind_value_files
def main(
    params: DescribeParams,
    edits: EditLog,
    model: Path,
    fit: Path,
    sample: ValueFile[DocumentSample],
    predictions: list[ValueFile[Prediction]],
    source: Path,
    documents: Path,
    passthrough: list[Path],
    **outputs: Path,
) -> None:
    result = FitResult(read_model(model), read_json(fit) | {"edits": format_edits(edits.edits)})
    text_sample, passages = sample.read(), read_passages(source)
    prediction = read_predictions(predictions)
    aggregate = aggregate_units(result.model.hierarchy, prediction, passages)
    prediction = prediction.select_rows(text_sample.rows)
    collection = AssignedCollection(
        aggregate,
        read_documents(source, sum_by_document(passages, read_lengths(documents))),
        read_document_digests(source),
        StoredPassthroughColumns(passthrough, source).select_rows(),
    )
    get_geometry = partial(compute_cached_geometry, outputs["report_rows"])
    description = describe_clusters(
        result, text_sample, prediction, collection, params, get_geometry
    )
    write_json(outputs["overview"], description.overview)
    write_table(outputs["report_rows"], description.report_rows)
    for name, (header, records) in build_cluster_tables(description.overview).items():
        write_csv(outputs[name], header, records)
