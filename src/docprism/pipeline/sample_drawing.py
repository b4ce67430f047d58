"""Draws the sample of a collection, wherever its counts, embeddings and texts are stored."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from docprism.cluster.model.cluster_model import RawFeatures
from docprism.cluster.model.views import EmbeddingTable
from docprism.common.arrays import (
    CountMatrices,
    DigestArray,
    FloatArray,
    IntArray,
    normalize_rows,
)
from docprism.common.passages import Passages
from docprism.common.text_arrays import truncate_texts
from docprism.pipeline.document_sample import (
    MAX_SAMPLE_DOCUMENTS,
    DocumentSample,
    ParentSample,
    get_max_text_length,
    select_sample_rows,
)
from docprism.pipeline.term_counting import Vocabulary, drop_unused_terms

POOLING_BLOCK_SIZE = 50_000  # passages

TextReader = Callable[[IntArray, Callable[[pa.Array], pa.Array]], pa.Array | None]


class SampleSources(NamedTuple):
    """How to read a collection. Rows and digests are those of its text units."""

    digests: DigestArray
    read_counts: Callable[[IntArray], CountMatrices]
    read_embeddings: Callable[[DigestArray], EmbeddingTable | None]
    read_vocabulary: Callable[[IntArray], Vocabulary]  # takes indices of terms
    read_texts: TextReader  # takes rows, and a function that truncates a batch of texts
    passages: Passages | None
    read_document_texts: TextReader


def draw_sample(sources: SampleSources) -> DocumentSample:
    """Return the sample of `sources`, restricted to the terms that occur in it."""
    rows, copy_counts = select_sample_rows(sources.digests)
    features, surface_forms = _read_features(sources, rows)
    texts = _read_truncated_texts(sources.read_texts, rows)
    parents = sources.passages and _draw_parent_sample(sources, sources.passages)
    return DocumentSample(rows, copy_counts, features, surface_forms, texts, parents)


def _read_truncated_texts(read_texts: TextReader, rows: IntArray) -> pa.Array | None:
    return read_texts(rows, partial(truncate_texts, max_length=get_max_text_length(rows)))


def _read_features(sources: SampleSources, rows: IntArray) -> tuple[RawFeatures, list[str]]:
    """Return the features of `rows` of `sources`, and the surface forms of their terms."""
    digests = sources.digests[rows]
    table = sources.read_embeddings(digests)
    counts, term_indices = drop_unused_terms(sources.read_counts(rows))
    terms, surface_forms = sources.read_vocabulary(term_indices)
    embeddings = table and table.get_embeddings(digests)
    return RawFeatures(counts, terms, digests, embeddings), surface_forms


def _draw_parent_sample(sources: SampleSources, passages: Passages) -> ParentSample:
    """Return the sample of the documents of `passages`."""
    rows, copy_counts = select_sample_rows(passages.document_digests)
    sampled = passages.select_documents(rows)
    counts, term_indices = drop_unused_terms(sources.read_counts(passages.list_rows(rows)))
    terms, surface_forms = sources.read_vocabulary(term_indices)
    sums = CountMatrices._make(sampled.build_indicator() @ matrix for matrix in counts)
    embeddings = pool_embeddings(sampled, sources.read_embeddings)
    features = RawFeatures(sums, terms, sampled.document_digests, embeddings)
    texts = _read_truncated_texts(sources.read_document_texts, rows)
    documents = DocumentSample(rows, copy_counts, features, surface_forms, texts)

    # Duplicates count here, as they do among the documents that the mentions are compared with.
    order = np.argsort(passages.document_digests, kind="stable")
    counted_rows = order[
        np.cumsum(passages.counts[order]) - passages.counts[order] < MAX_SAMPLE_DOCUMENTS
    ]
    counted_rows = counted_rows[passages.counts[counted_rows] > 0]
    counted_features = _read_features(sources, passages.list_rows(counted_rows))[0]
    return ParentSample(documents, passages.select_documents(counted_rows), counted_features)


def pool_embeddings(
    passages: Passages, read_embeddings: Callable[[DigestArray], EmbeddingTable | None]
) -> FloatArray | None:
    """Return each document's unit mean of the embeddings of its `passages`, weighted by length."""
    weights = passages.build_indicator().astype(np.float32)
    weights.data *= passages.ends - passages.starts
    sums = None
    for start in range(0, len(passages.digests), POOLING_BLOCK_SIZE):
        block = slice(start, start + POOLING_BLOCK_SIZE)
        if not (table := read_embeddings(passages.digests[block])):
            return None
        block_sums = weights[:, block] @ table.get_embeddings(passages.digests[block])
        sums = block_sums if sums is None else sums + block_sums
    return None if sums is None else normalize_rows(sums)
