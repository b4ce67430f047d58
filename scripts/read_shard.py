"""Read one shard of a large input."""

from pathlib import Path

from docprism.pipeline.corpus_indexing import index_chunks
from docprism.pipeline.params import ReadParams
from docprism.pipeline.passage_splitting import split_chunks, uses_passages
from docprism.readers.source_reader import read_chunks
from docprism.storage.corpus_chunks import write_corpus_chunks
from docprism.storage.model_inputs import read_model_source


def main(params: ReadParams, texts: Path) -> None:
    sources = params.source, read_model_source(params.model)
    chunks = split_chunks(read_chunks(*sources, params.shard), *sources)
    write_corpus_chunks(texts, index_chunks(chunks), uses_passages(*sources))
