"""Select the sample of documents that names and subclusters are computed from."""

from functools import partial
from pathlib import Path

from docprism.pipeline.document_sample import DocumentSample
from docprism.pipeline.sample_drawing import SampleSources, draw_sample
from docprism.pipeline.term_counting import Vocabulary
from docprism.storage.collection_files import read_column, read_document_texts
from docprism.storage.count_shards import read_sharded_counts
from docprism.storage.embedding_files import EmbeddingFile, read_embeddings
from docprism.storage.text_units import read_digests, read_passages, read_texts
from docprism.storage.value_files import ValueFile, bind_value_files


@bind_value_files
def main(
    source: Path,
    count_index: Path,
    terms: Path,
    embeddings: list[EmbeddingFile],
    sample: ValueFile[DocumentSample],
) -> None:
    sources = SampleSources(
        read_digests(source),
        partial(read_sharded_counts, count_index),
        partial(read_embeddings, embeddings),
        lambda indices: Vocabulary(*(read_column(terms, key, indices) for key in ("term", "word"))),
        partial(read_texts, source),
        read_passages(source),
        partial(read_document_texts, source),
    )
    sample.write(draw_sample(sources))
