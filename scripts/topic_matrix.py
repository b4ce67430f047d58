"""Build the item-by-entity matrix of a collection."""

from pathlib import Path

import pyarrow.compute as pc

from docprism.decomposition.topics.axes import ItemMatrix, build_row_items
from docprism.pipeline.topic_items import build_text_items
from docprism.storage.collection_files import read_column, read_source
from docprism.storage.count_shards import read_sharded_counts
from docprism.storage.embedding_files import EmbeddingFile, read_embeddings
from docprism.storage.text_units import read_digests
from docprism.storage.value_files import ValueFile, bind_value_files


@bind_value_files
def main(
    has_row_items: bool,
    source: Path,
    count_index: Path,
    terms: Path,
    embeddings: list[EmbeddingFile],
    matrix: ValueFile[ItemMatrix],
) -> None:
    corpus, counts = read_source(source, ["id"]), read_sharded_counts(count_index)
    if has_row_items:
        matrix.write(build_row_items(counts, pc.sort_indices(corpus.documents["id"]).to_numpy()))
    else:
        digests = read_digests(source)
        table = read_embeddings(embeddings, digests)
        matrix.write(build_text_items(counts, digests, read_column(terms, "word"), table))
