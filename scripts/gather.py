"""Select the documents of some clusters of another collection."""

from pathlib import Path

from docprism.config.settings import ClusterSelection
from docprism.readers.cluster_subset import subset_by_cluster, verify_membership
from docprism.storage import paths
from docprism.storage.collection_files import read_source, read_text_shards, write_source
from docprism.storage.file_io import read_json, read_table, write_json


def main(params: ClusterSelection, parent: Path, assignments: Path, source: Path) -> None:
    clusters = read_table(assignments, ["cluster"])[0]["cluster"].to_pylist()
    subset = subset_by_cluster(read_source(parent), clusters, params)
    record_path = source.with_name(paths.SUBSET_RECORD)
    previous = read_json(record_path) if record_path.exists() else {}
    record = verify_membership(subset, params, previous, str(record_path.absolute()))
    write_json(record_path, record)
    write_source(source, subset, read_text_shards(parent))
