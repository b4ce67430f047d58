"""The document-term count matrices of a shard, and the merging of shards."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, vstack

from docprism.common.arrays import CountMatrices, IntArray, SparseMatrix
from docprism.text.analyzer import Analyzer
from docprism.text.annotation import look_up_entries
from docprism.text.bigrams import find_bigrams

BATCH_BYTES = 6_000_000  # larger batches are slower, since their arrays exceed the CPU cache
SURFACE_FORM_SORT_KEYS = [
    ("column", "ascending"),
    ("uses", "descending"),
    ("length", "ascending"),
    ("word", "ascending"),
]


class TermCounts(NamedTuple):
    """Count matrices with one column for each of the sorted `terms`."""

    counts: CountMatrices
    terms: pa.Array
    surface_forms: pa.Table  # each `word`, its term's `column`, and its occurrence count `uses`

    def get_display_terms(self) -> pa.Array:
        """Return each term's most frequent surface form; ties go by length, then by code point."""
        lengths = pc.utf8_length(self.surface_forms["word"])
        ranked = self.surface_forms.append_column("length", lengths).sort_by(SURFACE_FORM_SORT_KEYS)
        first_rows = np.searchsorted(ranked["column"].to_numpy(), np.arange(len(self.terms)))
        return ranked["word"].take(first_rows).combine_chunks()


def count_terms(texts: pa.ChunkedArray, analyzer: Analyzer) -> TermCounts:
    """Return the term counts of `texts` under `analyzer`. They do not depend on the sharding."""
    batch_size = len(texts) // (1 + texts.nbytes // BATCH_BYTES) + 1
    return merge_counts(
        _count_batch(texts[start : start + batch_size].combine_chunks(), analyzer)
        for start in range(0, max(len(texts), 1), batch_size)
    )


def _count_batch(texts: pa.Array, analyzer: Analyzer) -> TermCounts:
    tokens = analyzer.tokenize_texts(texts)
    entries = look_up_entries(tokens, analyzer.lexicons)
    bigrams = find_bigrams(tokens, entries, analyzer.bigrams)
    is_unigram = ~entries.is_stop_word.take(entries.entry_ids)
    is_unigram[bigrams.replaced_positions] = False
    # The ids of bigrams follow those of unigrams.
    forms = pa.concat_arrays([entries.words, bigrams.surface_forms])
    stems = pa.concat_arrays([entries.stems, bigrams.stems])
    form_ids = np.append(entries.entry_ids[is_unigram], len(entries.words) + bigrams.bigram_ids)
    positions = np.append(np.flatnonzero(is_unigram), bigrams.positions)
    form_counts = np.bincount(form_ids, minlength=len(forms))
    is_used = form_counts > 0
    terms, columns = factorize_terms(pc.if_else(is_used, stems, None))
    keys = tokens.get_document_indices()[positions].astype(np.int64) << 32 | columns[form_ids]

    def build_matrix(cell_keys: IntArray) -> SparseMatrix:
        # One sort of packed (row, column) keys is faster than sorting each row's columns.
        cell_keys, counts = np.unique(cell_keys, return_counts=True)
        offsets = np.searchsorted(cell_keys, np.arange(len(texts) + 1) << 32).astype(np.int32)
        arrays = counts.astype(np.int32), cell_keys.astype(np.int32), offsets
        return csr_array(arrays, shape=(len(texts), len(terms)))

    is_boilerplate = analyzer.compute_boilerplate_mask(tokens)[positions]
    matrices = CountMatrices(build_matrix(keys), build_matrix(keys[is_boilerplate]))
    table = build_surface_form_table(forms.filter(is_used), columns[is_used], form_counts[is_used])
    return TermCounts(matrices, terms, table)


def build_surface_form_table(words: pa.Array, columns: IntArray, counts: IntArray) -> pa.Table:
    """Return `counts` summed by `words` and `columns`. A word may have a term in each language."""
    encoded = words.dictionary_encode()
    keys = encoded.indices.to_numpy().astype(np.int64) << 32 | columns
    keys, rows = np.unique(keys, return_inverse=True)
    totals = np.bincount(rows, counts).astype(np.int64)
    forms = encoded.dictionary.take(keys >> 32)
    return pa.table({"word": forms, "column": keys.astype(np.int32), "uses": totals})


def factorize_terms(terms: pa.Array) -> tuple[pa.Array, IntArray]:
    """Return the sorted distinct `terms`, and each one's index among them (-1 for a null)."""
    encoded = terms.dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    ranks = np.full(len(order) + 1, -1, np.int32)
    ranks[order] = np.arange(len(order))
    return encoded.dictionary.take(order), ranks[encoded.indices.fill_null(-1).to_numpy()]


def merge_counts(shards: Iterable[TermCounts]) -> TermCounts:
    """Return the rows of `shards` stacked in order, over the union of their terms."""
    shards = list(shards)
    if len(shards) == 1:
        return shards[0]
    terms, columns = factorize_terms(pa.concat_arrays([shard.terms for shard in shards]))
    column_maps = np.split(columns, np.cumsum([len(shard.terms) for shard in shards])[:-1])
    total, repeated, form_columns = [], [], []
    for shard, column_map in zip(shards, column_maps, strict=True):
        total.append(_remap_columns(shard.counts.total, column_map, len(terms)))
        repeated.append(_remap_columns(shard.counts.repeated, column_map, len(terms)))
        form_columns.append(column_map[shard.surface_forms["column"].to_numpy()])
    forms = pa.concat_tables(shard.surface_forms for shard in shards)
    table = build_surface_form_table(
        forms["word"].combine_chunks(), np.concatenate(form_columns), forms["uses"].to_numpy()
    )
    return TermCounts(CountMatrices(vstack(total, "csr"), vstack(repeated, "csr")), terms, table)


def _remap_columns(matrix: SparseMatrix, column_map: IntArray, column_count: int) -> SparseMatrix:
    arrays = matrix.data, column_map[matrix.indices], matrix.indptr
    return csr_array(arrays, shape=(matrix.shape[0], column_count))
