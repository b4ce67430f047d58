"""Count the terms of a chunk of one shard, or of an unsharded collection."""

import hashlib
from pathlib import Path

import pyarrow as pa

from docprism.pipeline.params import CountParams
from docprism.pipeline.vocabulary_merging import build_shard_term_table
from docprism.storage import job_cache
from docprism.storage.collection_files import read_shard_row_range
from docprism.storage.count_shards import write_count_shard
from docprism.storage.file_io import copy_file
from docprism.storage.text_units import list_unit_rows, read_digests, read_texts
from docprism.storage.value_files import ValueFile, bind_value_files
from docprism.text.analyzer_fitting import FittedAnalyzer
from docprism.text.term_counts import count_terms


@bind_value_files
def main(
    params: CountParams, source: Path, analyzer: ValueFile[FittedAnalyzer], shard: Path
) -> None:
    shard_rows, text_analyzer = read_shard_row_range(source, params.shard), analyzer.read().analyzer
    rows = list_unit_rows(source, shard_rows[params.chunk.get_slice(len(shard_rows))])
    digests = read_digests(source, rows)
    content_digest = hashlib.sha256(digests.tobytes()).hexdigest()
    key = job_cache.compute_cache_key(content_digest, text_analyzer.to_record(), params.fingerprint)
    uses_cache = params.shard is not None  # a later run may have changed only other shards
    if uses_cache and job_cache.restore_cached_file(shard, key):
        print(f"counted 0 of {len(rows):,} documents")
        return
    result = count_terms(pa.chunked_array([read_texts(source, rows)]), text_analyzer)
    write_count_shard(shard, result.counts, build_shard_term_table(result), digests, key)
    print(f"counted {len(rows):,} of {len(rows):,} documents")
    if uses_cache:
        copy_file(shard, job_cache.get_cache_path(shard))
