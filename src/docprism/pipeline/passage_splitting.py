"""Splits the documents of a corpus into passages, and presents those as a corpus of their own."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from docprism.common.arrays import IntArray
from docprism.common.digests import compute_digests
from docprism.common.passages import (
    COUNT_COLUMN,
    LIST_PREFIX,
    LIST_TYPES,
    PASSAGE_COLUMN_TYPES,
    Passages,
    has_passages,
)
from docprism.config.languages import LANGUAGES
from docprism.config.settings import Source
from docprism.embedding.token_estimate import estimate_token_counts
from docprism.errors import DocprismError
from docprism.readers.corpus import Corpus
from docprism.readers.corpus_chunk import CorpusChunk
from docprism.readers.corpus_summary import compute_content_digests
from docprism.text.segmentation import is_courtesy, split_text

BATCH_SIZE = 5000  # documents


def uses_passages(source: Source, fitted_source: Source | None) -> bool:
    """Return whether `source`, or the `fitted_source` of a model, has passages as its unit."""
    return "passage" in (source.text_unit, fitted_source and fitted_source.text_unit)


def split_corpus(corpus: Corpus, source: Source, fitted_source: Source | None) -> Corpus:
    """Return `corpus` with passage columns if `source` or `fitted_source` asks for passages."""
    if not uses_passages(source, fitted_source):
        return corpus
    if corpus.terms is not None:
        raise DocprismError(
            "passages need texts, and this input is a matrix. Remove 'text_unit', or give texts."
        )
    language = LANGUAGES.get((fitted_source or source).language, LANGUAGES["english"])
    documents = corpus.documents
    batches = [
        _build_passage_columns(batch["text"].to_pylist(), language.code)
        for batch in documents.select(["text"]).to_batches(BATCH_SIZE)
    ]
    columns = pa.Table.from_batches(batches, pa.schema(PASSAGE_COLUMN_TYPES))
    for name in columns.column_names:
        documents = documents.append_column(name, columns[name])
    return replace(corpus, documents=documents)


def split_chunks(
    chunks: Iterable[CorpusChunk], source: Source, fitted_source: Source | None
) -> Iterator[CorpusChunk]:
    """Yield `chunks`, each after `split_corpus` with `source` and `fitted_source`."""
    for chunk in chunks:
        yield chunk._replace(corpus=split_corpus(chunk.corpus, source, fitted_source))


def _build_passage_columns(texts: list[str], language_code: str) -> pa.RecordBatch:
    """Return the columns of PASSAGE_COLUMN_TYPES for `texts`."""
    spans = [split_text(text, language_code) for text in texts]
    passages = [
        "" if is_courtesy(passage := text[start:end]) else passage
        for text, text_spans in zip(texts, spans, strict=True)
        for start, end in text_spans
    ]
    starts, ends = np.array([span for row in spans for span in row], int).reshape(-1, 2).T
    tokens = estimate_token_counts(pa.array(passages, pa.large_string()))
    values = {"start": starts, "end": ends, "digest": compute_digests(passages), "tokens": tokens}
    counts: IntArray = np.array(list(map(len, spans)), np.int32)
    offsets = np.append(0, np.cumsum(counts))
    lists = {
        LIST_PREFIX + name: pa.LargeListArray.from_arrays(offsets, pa.array(values[name], dtype))
        for name, dtype in LIST_TYPES.items()
    }
    return pa.record_batch({COUNT_COLUMN: counts, **lists})


def extract_text_units(corpus: Corpus) -> tuple[Corpus, Passages | None]:
    """Return a corpus with a row for each text unit of `corpus`, and its passages if it has any.

    The corpus of passages has only the columns `text` and `digest`.
    """
    documents = corpus.documents
    if not has_passages(documents):
        return corpus, None
    if "digest" not in documents.column_names:
        documents = documents.append_column("digest", [compute_content_digests(corpus)])
    passages = Passages.from_table(documents)
    assert passages is not None
    texts = passages.extract_texts(documents["text"], np.arange(len(passages.starts)))
    return Corpus(pa.table({"text": texts, "digest": passages.digests})), passages
