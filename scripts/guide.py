"""Compute the features of the categories' names and examples."""

from functools import partial
from pathlib import Path

from docprism.config.settings import WeightingSettings
from docprism.decomposition.term_weighting import WeightedMatrix
from docprism.pipeline.category_guide import CategoryGuide, GuideSources, build_category_guide
from docprism.pipeline.codebook import Codebook
from docprism.pipeline.encode_function import create_encode_function
from docprism.storage.collection_files import read_column
from docprism.storage.count_shards import read_sharded_counts
from docprism.storage.embedding_files import EmbeddingFile, read_embeddings, read_encoder
from docprism.storage.text_units import read_passages, read_texts
from docprism.storage.value_files import ValueFile, bind_value_files
from docprism.text.analyzer_fitting import FittedAnalyzer


@bind_value_files
def main(
    params: WeightingSettings,
    codebook: ValueFile[Codebook],
    weighted: ValueFile[WeightedMatrix],
    source: Path,
    analyzer: ValueFile[FittedAnalyzer | None],
    count_index: Path,
    terms: Path,
    encoder: list[Path],
    embeddings: list[EmbeddingFile],
    guide: ValueFile[CategoryGuide],
) -> None:
    categories, matrix, fitted_analyzer = codebook.read(), weighted.read(), analyzer.read()
    sources = GuideSources(
        read_column(terms, "term", matrix.term_indices),
        fitted_analyzer.analyzer if fitted_analyzer else None,
        create_encode_function(read_encoder(encoder)),
        partial(read_embeddings, embeddings),
        partial(read_sharded_counts, count_index),
        partial(read_texts, source),
        read_passages(source),
    )
    guide.write(build_category_guide(categories, matrix, params, sources))
