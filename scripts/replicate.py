"""Repeat the final clustering with another seed, and score it."""

from pathlib import Path

import numpy as np

from docprism.cluster.mixture.grid_cells import GridCell, merge_cells
from docprism.cluster.model.aggregation import aggregate_units
from docprism.cluster.model.cluster_hierarchy import concatenate_predictions
from docprism.decomposition.term_weighting import WeightedMatrix
from docprism.pipeline.category_guide import CategoryGuide
from docprism.pipeline.params import ReplicateParams, WorkChunk
from docprism.pipeline.projection import ProjectionResult
from docprism.pipeline.replicate_scoring import build_replicate_training, score_replicate
from docprism.pipeline.replication import fit_replicate
from docprism.storage.collection_files import read_column, read_documents
from docprism.storage.embedding_files import EmbeddingFile, read_embeddings
from docprism.storage.file_io import write_json
from docprism.storage.prediction_files import read_shard_features
from docprism.storage.text_units import read_digests, read_passages
from docprism.storage.value_files import ValueFile, bind_value_files, read_all_items
from docprism.text.analyzer_fitting import FittedAnalyzer


@bind_value_files
def main(
    params: ReplicateParams,
    weighted: ValueFile[WeightedMatrix],
    source: Path,
    analyzer: ValueFile[FittedAnalyzer | None],
    count_index: Path,
    terms: Path,
    documents: Path,
    embeddings: list[EmbeddingFile],
    guides: list[ValueFile[CategoryGuide]],
    batches: list[ValueFile[list[GridCell]]],
    projections: list[ValueFile[ProjectionResult]],
    scores: Path,
) -> None:
    metadata = read_documents(documents)
    if not metadata.class_names:  # scoring needs labels
        write_json(scores, {"replicates": [], "notes": []})
        return
    matrix, digests, fitted_analyzer = weighted.read(), read_digests(source), analyzer.read()
    table = read_embeddings(embeddings, digests[matrix.list_sampled_indices()])
    languages = fitted_analyzer.language_fractions if fitted_analyzer else {}
    guide = guides[0].read() if guides else None
    training = build_replicate_training(matrix, digests, table, languages, params, guide)
    passages = read_passages(source)
    if guide:
        parent_digests = passages.document_digests[passages.parents] if passages else digests
        metadata = metadata.drop_labels(np.isin(parent_digests, guide.codebook.examples.digests))
    cells, results = merge_cells(read_all_items(batches)), (file.read() for file in projections)
    vocabulary = read_column(terms, "term", training.term_indices)
    model = fit_replicate(training, cells, results, vocabulary, params.search)
    shards = read_shard_features(source, count_index, embeddings, WorkChunk())
    prediction = concatenate_predictions([model.predict(*features) for features in shards])
    aggregate = aggregate_units(model.hierarchy, prediction, passages)
    record = score_replicate(aggregate.get_unit_clusters(model.hierarchy), metadata, params)
    write_json(scores, {"replicates": [record], "notes": []})
