"""The columns that a stored corpus has besides its input: digest, origin and token count."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from docprism.config.settings import Source
from docprism.embedding.token_estimate import estimate_token_counts
from docprism.readers.corpus import Corpus
from docprism.readers.corpus_chunk import CorpusChunk
from docprism.readers.corpus_summary import compute_content_digests, mark_duplicates
from docprism.readers.source_reader import assemble_corpus


def add_origin_column(table: pa.Table, start: int) -> pa.Table:
    """Return `table` with the column `origin`: each row's index in input order, from `start`."""
    return table.append_column("origin", [np.arange(start, start + len(table), dtype=np.int32)])


def add_chunk_origins(chunk: CorpusChunk) -> CorpusChunk:
    """Return `chunk`, the only one of an unsharded input, with the column `origin`."""
    return _replace_documents(chunk, add_origin_column(chunk.corpus.documents, 0))


def index_chunks(chunks: Iterable[CorpusChunk]) -> Iterator[CorpusChunk]:
    """Yield each of a shard's `chunks` with digests, origins and token counts, sorted by digest."""
    start = 0
    for chunk in chunks:
        digests = compute_content_digests(chunk.corpus)
        table = add_origin_column(chunk.corpus.documents.append_column("digest", [digests]), start)
        table = _add_token_counts(table).take(np.argsort(digests, kind="stable"))
        yield _replace_documents(chunk, table)
        start += len(table)


def build_indexed_corpus(chunks: Iterable[CorpusChunk], source: Source) -> Corpus:
    """Return the corpus of the `chunks` of `source`, with duplicates marked and token counts."""
    corpus = assemble_corpus(list(chunks), source)
    mark_duplicates(corpus)
    return replace(corpus, documents=_add_token_counts(corpus.documents))


def _add_token_counts(documents: pa.Table) -> pa.Table:
    """Add the column `tokens`, so that the embedding budget applies without rereading the texts."""
    if "text" not in documents.column_names:
        return documents
    token_counts = estimate_token_counts(documents["text"]).astype(np.int16)
    return documents.append_column("tokens", [token_counts])


def _replace_documents(chunk: CorpusChunk, documents: pa.Table) -> CorpusChunk:
    return chunk._replace(corpus=replace(chunk.corpus, documents=documents))
