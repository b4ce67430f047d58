"""Merges the sorted vocabularies of a collection's shards, in bounded memory."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from docprism.common.arrays import CountMatrices, IntArray, count_document_frequencies
from docprism.text.term_counts import TermCounts, build_surface_form_table, factorize_terms


class MergedTermBatch(NamedTuple):
    """A batch of consecutive terms of the merged vocabulary."""

    terms: pa.Table  # term, word, documents and count
    columns: list[IntArray]  # per shard, the merged index of each of its terms in this batch


def build_term_table(terms: pa.Array, counts: CountMatrices) -> pa.Table:
    """Return `terms` with their document frequencies and total occurrences in `counts`."""
    frequencies, totals = count_document_frequencies(counts.total), counts.total.sum(axis=0)
    return pa.table({"term": terms, "documents": frequencies, "count": totals})


def build_shard_term_table(shard: TermCounts) -> pa.Table:
    """Return the term table of `shard`, with lists of surface forms (words) and counts (uses)."""
    surface_forms = shard.surface_forms.sort_by("column")
    offsets = np.searchsorted(surface_forms["column"].to_numpy(), np.arange(len(shard.terms) + 1))
    table = build_term_table(shard.terms, shard.counts)
    for name, source_column in ("words", "word"), ("uses", "uses"):
        values = surface_forms[source_column].combine_chunks()
        table = table.append_column(
            name, pa.ListArray.from_arrays(offsets.astype(np.int32), values)
        )
    return table


def merge_term_tables(shards: Sequence[Iterator[pa.Table]]) -> Iterator[MergedTermBatch]:
    """Yield the k-way merge of `shards`, each the blocks of a `build_shard_term_table` result.

    At most two blocks of each shard are in memory.
    """
    buffers = [next(blocks) for blocks in shards]
    offset = 0
    block_size = max(map(len, buffers))
    while last_terms := [buffer["term"][-1].as_py() for buffer in buffers if len(buffer)]:
        boundary = min(last_terms)  # every unread term sorts after this one
        counts = [np.count_nonzero(pc.less_equal(buffer["term"], boundary)) for buffer in buffers]
        prefixes = (buffer[:count] for buffer, count in zip(buffers, counts, strict=True))
        terms, columns = _aggregate_terms(pa.concat_tables(prefixes))
        yield MergedTermBatch(terms, np.split(columns + np.int32(offset), np.cumsum(counts)[:-1]))
        offset += len(terms)
        for index, blocks in enumerate(shards):
            buffers[index] = buffers[index][counts[index] :]
            if len(buffers[index]) < block_size and (block := next(blocks, None)) is not None:
                buffers[index] = pa.concat_tables([buffers[index].combine_chunks(), block])


def _aggregate_terms(table: pa.Table) -> tuple[pa.Table, IntArray]:
    """Return `table` with one row per term, and the new index of each original row."""
    terms, columns = factorize_terms(table["term"].combine_chunks())
    forms, counts = (table[name].combine_chunks() for name in ("words", "uses"))
    form_columns = columns[pc.list_parent_indices(forms).to_numpy()]
    form_counts = counts.flatten().to_numpy()
    surface_forms = build_surface_form_table(forms.flatten(), form_columns, form_counts)
    empty = csr_array((0, len(terms)))
    sums = {
        name: np.bincount(columns, table[name].to_numpy()).astype(np.int64)
        for name in ("documents", "count")
    }
    term_counts = TermCounts(CountMatrices(empty, empty), terms, surface_forms)
    return pa.table({"term": terms, "word": term_counts.get_display_terms(), **sums}), columns
