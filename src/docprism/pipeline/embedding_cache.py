"""Encoding that reuses the embeddings of an earlier run."""

from collections.abc import Sequence

import numpy as np

from docprism.cluster.model.views import EmbeddingTable, EncodeFunction
from docprism.common.arrays import FloatArray
from docprism.common.digests import compute_digests


class CachingEncoder:
    """Wraps `encode`. `cache` is keyed by the digests of exact texts, and holds the last batch."""

    def __init__(self, encode: EncodeFunction, cache: EmbeddingTable | None) -> None:
        self._encode, self.cache, self.miss_count = encode, cache, 0

    def __call__(self, texts: Sequence[str]) -> FloatArray:
        """Return the embeddings of `texts`, encoding only those that are not in `cache`."""
        digests = compute_digests(map(repr, texts))  # repr keeps differences of whitespace
        if self.cache is None:
            embeddings, self.miss_count = self._encode(texts), len(texts)
        else:
            misses = np.flatnonzero(~np.isin(digests, self.cache.digests))
            embeddings, self.miss_count = self.cache.get_embeddings(digests), len(misses)
            if len(misses):
                embeddings[misses] = self._encode([texts[index] for index in misses.tolist()])
        distinct_digests, first_rows = np.unique(digests, return_index=True)
        self.cache = EmbeddingTable(distinct_digests, embeddings[first_rows])
        return embeddings
