"""Ranks a collection's documents by the cosine similarity of their embeddings to a query."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from docprism.cluster.model.views import EmbeddingTable, EncodeFunction
from docprism.common.arrays import (
    DigestArray,
    FloatArray,
    IntArray,
    find_largest_indices,
    normalize_rows,
)
from docprism.common.digests import BLANK_DIGEST
from docprism.common.passages import Passages
from docprism.errors import DocprismError
from docprism.text.emoji import spell_out_emoji

DEFAULT_LIMIT = 10


class SimilarityRanking(NamedTuple):
    """The nearest documents, in descending order of similarity. Ties keep the input order."""

    rows: IntArray  # indices into the collection; each copy of a text has its own
    similarities: FloatArray  # cosines, from -1 to 1
    embedded_count: int  # the documents that have an embedding, and so were compared
    document_count: int  # the documents that are not blank
    passage_rows: IntArray | None = None  # of the nearest passages; the counts are then of passages

    @property
    def sample_note(self) -> str | None:
        """The message for the user if only a sample of the documents was compared, else None."""
        if self.embedded_count == self.document_count:
            return None
        noun = "documents" if self.passage_rows is None else "passages"
        return (
            f"only a sample of {self.embedded_count:,} of {self.document_count:,} {noun} was "
            "embedded and searched. To search all, run again with embedding_budget set to 'all'."
        )


def embed_query(query: str, encode: EncodeFunction) -> FloatArray:
    """Return the (e,) embedding that `encode` gives the text `query`."""
    text = pa.array([query.encode("utf-8", "replace").decode()], pa.large_string())
    vector: FloatArray = encode(spell_out_emoji(text).to_pylist())[0]
    if not query.strip() or not vector.any():
        raise DocprismError(f"the query {query!r} is blank. Give a word or a sentence.")
    return vector


def find_document_vector(
    shards: Iterable[EmbeddingTable], digests: DigestArray, row: int, passages: Passages | None
) -> FloatArray:
    """Return the (e,) embedding in `shards` of the document at `row`, or the sum of its `passages`.

    `digests` has an entry for each text unit of the collection.
    """
    digests = digests[passages.list_rows(np.array([row])) if passages else [row]]
    vectors = np.vstack([shard.embeddings[np.isin(shard.digests, digests)] for shard in shards])
    if not len(vectors) and digests.any():
        raise DocprismError(
            "the document is outside the embedded sample. Give its text as the query, or run again "
            "with embedding_budget set to 'all'."
        )
    if not vectors.any():
        raise DocprismError("the document is blank, so it has no embedding. Choose another one.")
    vector: FloatArray = vectors.sum(axis=0, dtype=np.float64).astype(vectors.dtype)
    return vector


def rank_documents(
    shards: Iterable[EmbeddingTable],
    digests: DigestArray,
    query_vector: FloatArray,
    limit: int,
    excluded_row: int | None = None,
    passages: Passages | None = None,
) -> SimilarityRanking:
    """Return the `limit` documents nearest to `query_vector`, without the one at `excluded_row`.

    `shards` are read one at a time. `digests` has an entry for each text unit, in input order. A
    document that has `passages` is as near as the nearest of them.
    """
    if limit < 1:
        raise DocprismError(f"limit must be at least 1, not {limit}.")
    parts = [(shard.digests, _compute_similarities(shard, query_vector)) for shard in shards]
    stored_digests, stored_similarities = map(np.concatenate, zip(*parts, strict=True))
    by_digest = np.argsort(stored_digests)
    rows = np.flatnonzero(np.isin(digests, stored_digests))
    stored_rows = by_digest[np.searchsorted(stored_digests[by_digest], digests[rows])]
    similarities = stored_similarities[stored_rows]
    parents = passages.find_parents(rows) if passages else rows
    candidates = np.flatnonzero(~np.isnan(similarities) & (parents != excluded_row))
    if passages:
        candidates = candidates[np.lexsort((-similarities[candidates], parents[candidates]))]
        candidates = candidates[np.diff(parents[candidates], prepend=-1) > 0]
    nearest = candidates[find_largest_indices(similarities[candidates], limit)]
    counts = len(rows), int(np.count_nonzero(digests != BLANK_DIGEST))
    passage_rows = rows[nearest] if passages else None
    return SimilarityRanking(parents[nearest], similarities[nearest], *counts, passage_rows)


def _compute_similarities(shard: EmbeddingTable, query_vector: FloatArray) -> FloatArray:
    """Return the cosine of `query_vector` to each row of `shard`, or NaN for a row of zeros."""
    if query_vector.shape != (expected_shape := shard.embeddings.shape[1:]):
        raise DocprismError(
            f"the query vector has shape {query_vector.shape}, but the documents' embeddings have "
            f"shape {expected_shape}. Use the encoder that embedded the documents."
        )
    unit_query = normalize_rows(query_vector[None]).astype(shard.embeddings.dtype)[0]
    # Unlike a BLAS product, einsum rounds every row alike, whatever its index and the threads.
    similarities = np.einsum("ij,j->i", shard.embeddings, unit_query).clip(-1, 1)
    return np.where(shard.embeddings.any(axis=1), similarities, np.nan)
