"""Read a collection's documents, or merge the shards in which they were read."""

from pathlib import Path

from docprism.pipeline.corpus_indexing import add_chunk_origins, build_indexed_corpus
from docprism.pipeline.params import ReadParams
from docprism.pipeline.passage_splitting import split_chunks
from docprism.readers.source_reader import read_chunks
from docprism.storage.collection_files import describe_text_shards, write_source
from docprism.storage.corpus_chunks import read_stored_chunks
from docprism.storage.job_cache import delete_stale_shards
from docprism.storage.model_inputs import read_model_source


def main(params: ReadParams, texts: list[Path], source: Path) -> None:
    if texts:
        chunks = read_stored_chunks(texts)
    else:
        fitted_source = read_model_source(params.model)
        chunks = map(add_chunk_origins, read_chunks(params.source, fitted_source))
        chunks = split_chunks(chunks, params.source, fitted_source)
    corpus = build_indexed_corpus(chunks, params.source)
    write_source(source, corpus, describe_text_shards(source, texts))
    delete_stale_shards(texts)
