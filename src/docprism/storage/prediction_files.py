"""The stored inputs and outputs of prediction."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from docprism.cluster.model.aggregation import Aggregate, aggregate_units
from docprism.cluster.model.cluster_hierarchy import ClusterHierarchy, Prediction
from docprism.cluster.model.cluster_model import RawFeatures
from docprism.cluster.model.views import EmbeddingTable
from docprism.pipeline.params import WorkChunk
from docprism.storage.count_shards import StoredCounts, read_shard_counts, read_shard_terms
from docprism.storage.embedding_files import EmbeddingFile, read_embeddings
from docprism.storage.file_io import read_rows
from docprism.storage.passthrough_columns import StoredPassthroughColumns
from docprism.storage.text_units import read_digests, read_passages, read_unit_offsets
from docprism.storage.value_files import ValueFile


def read_predictions(files: Sequence[ValueFile[Prediction]]) -> Prediction:
    """Return the concatenation of `files`, read field by field to limit peak memory."""
    indices = range(len(Prediction._fields))
    return Prediction._make(np.concatenate([file.read()[i] for file in files]) for i in indices)


def read_shard_features(
    source: Path, count_index: Path, embeddings: Sequence[EmbeddingFile], chunk: WorkChunk
) -> Iterator[tuple[RawFeatures, EmbeddingTable | None]]:
    """Yield the arguments of `ClusterModel.predict` for each count shard in `chunk`."""
    stored = StoredCounts(count_index)
    shards = list(enumerate(stored.shard_paths))
    for index, path in shards[chunk.get_slice(len(shards))]:
        digests = read_digests(source, stored.get_shard_rows(index))
        terms = [term for block in read_shard_terms(path) for term in block["term"].to_pylist()]
        features = RawFeatures(read_shard_counts(path), terms, digests)
        yield features, read_embeddings(embeddings, digests)


def read_assignment_batches(
    hierarchy: ClusterHierarchy,
    files: Sequence[ValueFile[Prediction]],
    source: Path,
    passthrough: StoredPassthroughColumns,
) -> Iterator[tuple[pa.ChunkedArray, Aggregate, dict[str, pa.ChunkedArray]]]:
    """Yield the ids, the clusters in `hierarchy` and the further columns, for each of `files`."""
    offsets, start, unit_count = read_unit_offsets(source), 0, 0
    for file in files:
        prediction = file.read()
        stop = unit_count = unit_count + len(prediction.clusters)
        if offsets is not None:  # a file holds whole documents, and takes the blank ones after it
            stop = int(np.searchsorted(offsets, unit_count, side="right")) - 1
        rows, start = np.arange(start, stop), stop
        table = read_rows(source, ["id", "name"], rows)
        columns = dict(passthrough.select_rows(rows))
        if "name" in table.column_names:
            columns["name"] = table["name"]
        yield (
            table["id"],
            aggregate_units(hierarchy, prediction, read_passages(source, rows)),
            columns,
        )
