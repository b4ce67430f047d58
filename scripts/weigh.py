"""Prune and weight the counts for one recipe."""

from pathlib import Path

from docprism.common.arrays import IntArray
from docprism.config.settings import WeightingSettings
from docprism.decomposition.term_weighting import WeightedMatrix
from docprism.errors import DocprismError
from docprism.pipeline.projection import select_training_rows, weight_counts
from docprism.readers.corpus_summary import format_skipped_prefix
from docprism.storage.collection_files import read_source
from docprism.storage.count_shards import read_sharded_counts
from docprism.storage.embedding_files import EmbeddingFile
from docprism.storage.text_units import read_digests
from docprism.storage.value_files import ValueFile, bind_value_files
from docprism.text.analyzer import get_non_answers
from docprism.text.analyzer_fitting import FittedAnalyzer


@bind_value_files
def main(
    params: WeightingSettings,
    source: Path,
    analyzer: ValueFile[FittedAnalyzer | None],
    count_index: Path,
    embeddings: list[EmbeddingFile],
    weighted: ValueFile[WeightedMatrix],
    rows: ValueFile[IntArray],
) -> None:
    table = embeddings[0].read() if embeddings else None
    max_digest = table.max_digest if table else None
    digests, fitted_analyzer = read_digests(source), analyzer.read()
    text_analyzer = fitted_analyzer.analyzer if fitted_analyzer else None
    sample_rows = select_training_rows(digests, params, get_non_answers(text_analyzer), max_digest)
    counts = read_sharded_counts(count_index, sample_rows)
    try:
        matrix = weight_counts(counts, sample_rows, params, digests if text_analyzer else None)
    except DocprismError as error:
        raise DocprismError(f"{format_skipped_prefix(read_source(source, []))}{error}") from None
    weighted.write(matrix)
    rows.write(matrix.document_indices)
