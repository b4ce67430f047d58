"""Merge the shards' vocabularies, and list the collection's documents with their lengths."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from docprism.common.arrays import IntArray
from docprism.pipeline.shard_merging import VocabularyMerger
from docprism.pipeline.term_counting import compute_boilerplate_fraction
from docprism.pipeline.vocabulary_merging import build_term_table
from docprism.readers.corpus_summary import get_corpus_digests, require_content
from docprism.storage import count_shards
from docprism.storage.collection_files import read_source, write_documents, write_terms
from docprism.storage.job_cache import delete_stale_shards


def main(source: Path, shards: list[Path], count_index: Path, terms: Path, documents: Path) -> None:
    if shards:
        lengths = _write_merged_shards(shards, count_index, terms)
    else:
        lengths = _write_matrix_counts(source, count_index, terms)
    require_content(read_source(source, ["digest"]), lengths)
    write_documents(documents, source, lengths)
    delete_stale_shards(shards)


def _write_merged_shards(shards: list[Path], index_path: Path, terms_path: Path) -> IntArray:
    """Write the vocabulary and the index of `shards`. Return the documents' lengths."""
    totals = list(map(count_shards.read_token_totals, shards))
    merger = VocabularyMerger(list(map(count_shards.read_shard_terms, shards)))
    boilerplate_fraction = compute_boilerplate_fraction(totals)
    term_count = write_terms(terms_path, merger.iter_terms(), pa.int64(), boilerplate_fraction)
    sizes = [len(total.lengths) for total in totals]
    count_shards.write_shard_index(index_path, shards, sizes, merger.iter_columns(), term_count)
    return np.concatenate([total.lengths for total in totals])


def _write_matrix_counts(source: Path, index_path: Path, terms_path: Path) -> IntArray:
    """Write the matrix in `source` as one shard, and its terms. Return the documents' lengths."""
    corpus = read_source(source, ["digest", "entries", "values"])
    counts = corpus.to_counts()
    terms = build_term_table(pa.array(corpus.terms, pa.string()), counts)
    count_shards.write_count_shard(index_path, counts, terms, get_corpus_digests(corpus))
    write_terms(terms_path, [terms.append_column("word", terms["term"])], pa.float64(), 0)
    return count_shards.read_token_totals(index_path).lengths
