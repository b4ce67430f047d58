"""Build the search features, and assign the documents to any categories of the user's."""

from pathlib import Path

from docprism.decomposition.svd import Basis
from docprism.decomposition.term_weighting import WeightedMatrix
from docprism.pipeline.category_guide import CategoryGuide
from docprism.pipeline.cluster_search import TrainingData, build_training_data
from docprism.pipeline.params import TrainingParams
from docprism.storage.embedding_files import EmbeddingFile, read_embeddings
from docprism.storage.text_units import read_digests
from docprism.storage.value_files import ValueFile, bind_value_files
from docprism.text.analyzer_fitting import FittedAnalyzer


@bind_value_files
def main(
    params: TrainingParams,
    weighted: ValueFile[WeightedMatrix],
    svd: ValueFile[Basis],
    source: Path,
    analyzer: ValueFile[FittedAnalyzer | None],
    embeddings: list[EmbeddingFile],
    guides: list[ValueFile[CategoryGuide]],
    training: ValueFile[TrainingData],
) -> None:
    matrix, digests, fitted_analyzer = weighted.read(), read_digests(source), analyzer.read()
    table = read_embeddings(embeddings, digests[matrix.list_sampled_indices()])
    languages = fitted_analyzer.language_fractions if fitted_analyzer else {}
    guide = guides[0].read() if guides else None
    training.write(
        build_training_data(matrix, svd.read(), digests, table, languages, params, guide)
    )
