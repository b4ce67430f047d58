"""Score an external clustering."""

from pathlib import Path

from docprism.analysis.evaluation.external_partitions import score_partition
from docprism.pipeline.params import PartitionParams
from docprism.readers.external_partitions import read_matched_partition
from docprism.report.findings import format_partition_notes
from docprism.storage.collection_files import read_documents
from docprism.storage.file_io import write_json


def main(params: PartitionParams, documents: Path, scores: Path) -> None:
    metadata = read_documents(documents)
    partition = read_matched_partition(params.file.path, metadata.ids.to_pylist())
    keys = {"collection": params.collection, "recipe": None, "method": params.name}
    replicates = [keys | record for record in score_partition(partition.repeats, metadata)]
    mismatch_counts = partition.missing_document_count, partition.unknown_id_count
    texts = format_partition_notes(params.name, *mismatch_counts, bool(metadata.class_names))
    notes = [{"collection": params.collection, "text": text} for text in texts]
    write_json(scores, {"replicates": replicates, "notes": notes})
