"""Write every document's assignment and mentions, holding one prediction file at a time."""

from contextlib import ExitStack
from pathlib import Path

from docprism.cluster.model.cluster_hierarchy import Prediction
from docprism.pipeline.mention_tables import DOCUMENT_TABLES, build_document_table
from docprism.storage.file_io import open_parquet_and_csv
from docprism.storage.model_file import read_model
from docprism.storage.passthrough_columns import StoredPassthroughColumns
from docprism.storage.prediction_files import read_assignment_batches
from docprism.storage.value_files import ValueFile, bind_value_files


@bind_value_files
def main(
    model: Path,
    predictions: list[ValueFile[Prediction]],
    source: Path,
    passthrough: list[Path],
    **outputs: Path,
) -> None:
    hierarchy, columns = read_model(model).hierarchy, StoredPassthroughColumns(passthrough, source)
    with ExitStack() as stack:
        writers = {}
        for batch in read_assignment_batches(hierarchy, predictions, source, columns):
            for name in DOCUMENT_TABLES:
                table = build_document_table(name, hierarchy, *batch)
                if name not in writers:
                    writer = open_parquet_and_csv(outputs[name], table.schema)
                    writers[name] = stack.enter_context(writer)
                writers[name](table)
