"""A streaming merge of shard vocabularies that also maps each shard's terms to merged columns."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from docprism.common.arrays import IntArray
from docprism.pipeline.vocabulary_merging import merge_term_tables


class VocabularyMerger:
    """Merges `shard_terms`, which has an iterator of term blocks for each shard."""

    def __init__(self, shard_terms: Sequence[Iterator[pa.Table]]) -> None:
        self._shard_terms = shard_terms
        self._columns: list[list[IntArray]] = [[np.zeros(0, np.int32)] for _ in shard_terms]

    def iter_terms(self) -> Iterator[pa.Table]:
        """Yield the merged vocabulary in batches."""
        for batch in merge_term_tables(self._shard_terms):
            for shard_columns, batch_columns in zip(self._columns, batch.columns, strict=True):
                shard_columns.append(batch_columns)
            yield batch.terms

    def iter_columns(self) -> Iterator[IntArray]:
        """Yield the merged columns of each shard's terms. `iter_terms` must be exhausted."""
        return map(np.concatenate, self._columns)
