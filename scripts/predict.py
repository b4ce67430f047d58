"""Predict the clusters of a chunk of a collection's shards."""

from pathlib import Path

from docprism.cluster.model.cluster_hierarchy import Prediction, concatenate_predictions
from docprism.pipeline.params import WorkChunk
from docprism.storage.embedding_files import EmbeddingFile
from docprism.storage.model_file import read_model
from docprism.storage.prediction_files import read_shard_features
from docprism.storage.value_files import ValueFile, bind_value_files


@bind_value_files
def main(
    chunk: WorkChunk,
    model: Path,
    source: Path,
    count_index: Path,
    embeddings: list[EmbeddingFile],
    prediction: ValueFile[Prediction],
) -> None:
    predict = read_model(model).predict
    shards = read_shard_features(source, count_index, embeddings, chunk)
    prediction.write(concatenate_predictions([predict(*features) for features in shards]))
