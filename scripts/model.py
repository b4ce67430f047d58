"""Build the model of the best candidate."""

from pathlib import Path

from docprism.common.arrays import IntArray
from docprism.pipeline.cluster_search import TrainingData, Trial
from docprism.pipeline.document_sample import DocumentSample
from docprism.pipeline.encode_function import create_encode_function
from docprism.pipeline.model_fitting import (
    FeatureExtractors,
    SearchResult,
    complete_fit,
    fit_flat_model,
)
from docprism.pipeline.params import ModelParams
from docprism.pipeline.projection import ProjectionResult
from docprism.pipeline.text_embedding import build_embedding_view
from docprism.storage.collection_files import read_column, read_source
from docprism.storage.embedding_files import EmbeddingFile, read_encoder
from docprism.storage.file_io import write_json
from docprism.storage.model_file import write_model
from docprism.storage.text_units import read_digests
from docprism.storage.value_files import ValueFile, bind_value_files, read_all_items
from docprism.text.analyzer_fitting import FittedAnalyzer


@bind_value_files
def main(
    params: ModelParams,
    training: ValueFile[TrainingData],
    trials: list[ValueFile[list[Trial]]],
    chains: list[ValueFile[list[IntArray]]],
    projections: list[ValueFile[ProjectionResult]],
    sample: ValueFile[DocumentSample],
    source: Path,
    analyzer: ValueFile[FittedAnalyzer | None],
    terms: Path,
    encoder: list[Path],
    embeddings: list[EmbeddingFile],
    model: Path,
    fit: Path,
) -> None:
    training_data = training.read()
    search = SearchResult(
        training_data,
        read_all_items(trials),
        read_all_items(chains),
        (file.read() for file in projections),
        read_column(terms, "term", training_data.term_indices),
    )
    fitted_analyzer, files, view = analyzer.read(), read_encoder(encoder), None
    if embeddings and (table := embeddings[0].read()):
        view = build_embedding_view(files.identity if files else None, table, read_digests(source))
    text_analyzer = fitted_analyzer.analyzer if fitted_analyzer else None
    extractors = FeatureExtractors(text_analyzer, view, create_encode_function(files))
    params = params._replace(source=params.source._replace(**read_source(source, []).column_keys))
    document_sample = sample.read()
    flat_fit = fit_flat_model(search, document_sample, extractors, params)
    result = complete_fit(flat_fit, document_sample, extractors.encode)
    write_model(model, result.model)
    keys = {"fit_key": params.fit_key, "pretrained_key": "", "adopted": False, "kept_scheme": False}
    write_json(fit, result.metadata | keys)
