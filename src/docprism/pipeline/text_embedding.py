"""Selects the encoder and the documents to embed, and builds the table of embeddings."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from docprism.cluster.model.bloom_filter import BloomFilter
from docprism.cluster.model.views import (
    MAX_DIGEST,
    EmbeddingBudget,
    EmbeddingTable,
    EmbeddingView,
    EncodeFunction,
)
from docprism.common.arrays import BoolArray, DigestArray, FloatArray, IntArray, normalize_rows
from docprism.common.digests import BLANK_DIGEST, find_distinct_rows
from docprism.config.settings import Limit
from docprism.embedding.identity import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, EncoderIdentity
from docprism.pipeline.params import WorkChunk
from docprism.text.analyzer import Analyzer
from docprism.text.emoji import spell_out_emoji
from docprism.text.encoder_input import clean_texts_for_encoder
from docprism.text.token_sequence import truncate_to_head_and_tail

MIN_ENGLISH_FRACTION = 0.9  # below this fraction of English, the multilingual encoder is used
MIN_EMBEDDED_DOCUMENTS = 100  # embedded even if they exceed the budget


class EmbeddingSelection(NamedTuple):
    """The documents of a collection that are embedded."""

    rows: IntArray  # the first copy of each, by digest
    max_digest: int = MAX_DIGEST  # every document up to this digest is among them
    max_tokens: Limit = "all"


class EncoderInput(NamedTuple):
    """The cleaned texts to embed, in digest order."""

    digests: DigestArray
    texts: pa.Array
    max_digest: int
    max_tokens: Limit

    def select_chunk(self, chunk: WorkChunk) -> "EncoderInput":
        """Return the documents of `chunk`, by digest, so that adding documents moves no other."""
        rows = np.flatnonzero(self.digests % np.uint64(chunk.total) == chunk.number - 1)
        return self._replace(digests=self.digests[rows], texts=self.texts.take(rows))


def resolve_encoder_name(embeddings: str, languages: Mapping[str, float]) -> str:
    """Return the setting `embeddings`, or for "auto" the default encoder for `languages`."""
    if embeddings != "auto":
        return embeddings
    is_english = languages.get("english", 0) >= MIN_ENGLISH_FRACTION
    return ENGLISH_ENCODER if is_english else MULTILINGUAL_ENCODER


def select_fit_documents(
    digests: DigestArray, token_counts: IntArray, max_tokens: Limit
) -> EmbeddingSelection:
    """Return the distinct documents with the lowest `digests` that fit within `max_tokens`."""
    return _select_prefix(digests, find_distinct_rows(digests), token_counts, max_tokens)


def select_prediction_documents(
    view: EmbeddingView, digests: DigestArray, token_counts: IntArray
) -> EmbeddingSelection:
    """Return the documents that the fit embedded, and the new ones that fit in `view.budget`."""
    is_new = find_new_documents(view, digests)
    rows = select_embedded_rows(np.where(is_new, BLANK_DIGEST, digests), view.max_digest)
    if view.budget is None:
        return EmbeddingSelection(rows, view.max_digest)
    order = sort_candidate_rows(np.where(is_new, digests, BLANK_DIGEST), token_counts)
    new_selection = _select_prefix(digests, order, token_counts, view.budget.max_tokens)
    rows = np.concatenate([rows, new_selection.rows])
    max_digest = min(view.max_digest, new_selection.max_digest)
    return EmbeddingSelection(rows[np.argsort(digests[rows])], max_digest, new_selection.max_tokens)


def find_new_documents(view: EmbeddingView, digests: DigestArray) -> BoolArray:
    """Return a mask of the `digests` that count against `view.budget`; none if it has none."""
    if view.budget is None:
        return np.zeros(len(digests), bool)
    return ~view.budget.fitted_digests.match_digests(digests)


def sort_candidate_rows(digests: DigestArray, token_counts: IntArray) -> IntArray:
    """Return a row for each distinct non-blank value of `digests`, in digest order.

    Duplicates can differ in surrounding whitespace. The one with the highest `token_counts` is
    selected, so that row order does not matter.
    """
    by_tokens = np.argsort(-token_counts, kind="stable")
    return by_tokens[find_distinct_rows(digests[by_tokens])]


def count_within_budget(token_counts: IntArray, max_tokens: Limit) -> int:
    """Return how many leading documents are embedded, given `token_counts` and `max_tokens`."""
    if max_tokens == "all":
        return len(token_counts)
    cumulative_tokens = np.cumsum(token_counts, dtype=np.int64)
    row_count = int(np.searchsorted(cumulative_tokens, max_tokens, side="right"))
    return min(max(row_count, MIN_EMBEDDED_DOCUMENTS), len(token_counts))


def _select_prefix(
    digests: DigestArray, order: IntArray, token_counts: IntArray, max_tokens: Limit
) -> EmbeddingSelection:
    """Return the leading rows of `order` that fit within `max_tokens`."""
    rows = order[: count_within_budget(token_counts[order], max_tokens)]
    if len(rows) == len(order):
        return EmbeddingSelection(rows)
    return EmbeddingSelection(rows, int(digests[rows[-1]]), max_tokens)


def build_embedding_view(
    encoder: EncoderIdentity | None, vectors: EmbeddingTable, digests: DigestArray
) -> EmbeddingView:
    """Return the unweighted view of a fit on the collection `digests` and its `vectors`."""
    if vectors.max_digest == MAX_DIGEST:
        return EmbeddingView(encoder, 0)
    budget = EmbeddingBudget(vectors.max_tokens, BloomFilter.from_digests(digests))
    return EmbeddingView(encoder, 0, vectors.max_digest, budget)


def select_embedded_rows(digests: DigestArray, max_digest: int) -> IntArray:
    """Return the first row of each distinct digest up to `max_digest`, in digest order."""
    order = find_distinct_rows(digests)
    return order[digests[order] <= np.uint64(max_digest)]


def prepare_encoder_input(
    texts: pa.Array, digests: DigestArray, selection: EmbeddingSelection, analyzer: Analyzer
) -> EncoderInput:
    """Return the encoder's input. `texts` are those of `selection.rows`; `digests` are of all."""
    rows, max_digest, max_tokens = selection
    texts = truncate_to_head_and_tail(texts)
    cleaned = clean_texts_for_encoder(
        spell_out_emoji(texts) if analyzer.reads_emoji else texts, analyzer
    )
    return EncoderInput(digests[rows], cleaned, max_digest, max_tokens)


def embed_texts(encoder_input: EncoderInput, encode: EncodeFunction) -> EmbeddingTable:
    """Return the embeddings that `encode` computes for `encoder_input`."""
    digests, texts, max_digest, max_tokens = encoder_input
    return EmbeddingTable(digests, encode(texts.to_pylist()), max_digest, max_tokens)


def embed_selection(
    texts: pa.ChunkedArray,
    digests: DigestArray,
    selection: EmbeddingSelection,
    analyzer: Analyzer,
    encode: EncodeFunction,
) -> EmbeddingTable:
    """Return the vectors of `selection`, for `texts` that are in memory."""
    selected_texts = texts.take(selection.rows).combine_chunks()
    return embed_texts(prepare_encoder_input(selected_texts, digests, selection, analyzer), encode)


def normalize_user_vectors(vectors: FloatArray, digests: DigestArray) -> EmbeddingTable:
    """Return the user's `vectors` at unit length, with the first row of each of `digests`."""
    rows = find_distinct_rows(digests)
    return EmbeddingTable(digests[rows], normalize_rows(vectors[rows]).astype(np.float32))
