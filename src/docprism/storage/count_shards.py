"""A collection's term counts: a file for each shard, and an index file of the shards.

A shard's file has its own vocabulary, so it does not depend on other shards. Its documents are
sorted by digest and stored in blocks, so that a sample reads only the first blocks of each file.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import vstack

from docprism.common.arrays import CountMatrices, DigestArray, IntArray, group_rows_by_block
from docprism.pipeline.term_counting import TokenTotals, compute_token_totals, remap_columns
from docprism.storage.file_io import read_metadata
from docprism.storage.serialization import read_value, read_values, write_values

FIRST_BLOCK_SIZE = 256  # documents; each later block ends at four times the row of the last
TERMS_PER_BLOCK = 4096


class ShardHeader(NamedTuple):
    """The first value of a shard's file. Blocks of counts follow, and then blocks of terms."""

    row_indices: IntArray  # of each document, among the rows of the blocks
    block_sizes: list[int]
    totals: TokenTotals


def write_count_shard(
    path: Path, counts: CountMatrices, terms: pa.Table, digests: DigestArray, cache_key: str = ""
) -> None:
    """Write `counts` to `path`. `digests` are those of its rows, and `terms` lists its columns."""
    order, ends = np.argsort(digests, kind="stable"), [0, FIRST_BLOCK_SIZE]
    while ends[-1] < len(order):
        ends.append(4 * ends[-1])
    blocks = [order[start:end] for start, end in pairwise(ends)]
    row_indices = np.argsort(order).astype(np.int32)
    header = ShardHeader(row_indices, list(map(len, blocks)), compute_token_totals(counts))
    starts = range(0, max(len(terms), 1), TERMS_PER_BLOCK)
    term_blocks = [terms.slice(start, TERMS_PER_BLOCK) for start in starts]
    values = [header, *map(counts.select_rows, blocks), *term_blocks]
    write_values(path, values, terms=len(terms), key=cache_key)


def read_token_totals(shard_path: Path) -> TokenTotals:
    """Return the document lengths and the boilerplate count in `shard_path`."""
    return read_value(shard_path, ShardHeader).totals


def read_shard_terms(shard_path: Path) -> Iterator[pa.Table]:
    """Yield the term blocks of `shard_path`. It is reopened for each, as there may be thousands."""
    first_index = 1 + len(read_value(shard_path, ShardHeader).block_sizes)
    term_count = read_metadata(shard_path)["terms"]
    for block in range(math.ceil(max(term_count, 1) / TERMS_PER_BLOCK)):
        yield from read_values(shard_path, pa.Table, [first_index + block])


def read_shard_counts(shard_path: Path, rows: IntArray | None = None) -> CountMatrices:
    """Return the counts of `rows` in `shard_path`, by default all, over the shard's vocabulary."""
    header = read_value(shard_path, ShardHeader)
    stored_rows = header.row_indices if rows is None else header.row_indices[rows]
    rows_by_block, order = group_rows_by_block(stored_rows, header.block_sizes)
    blocks = read_values(shard_path, CountMatrices, [1 + block for block in rows_by_block])
    return _stack_counts(map(CountMatrices.select_rows, blocks, rows_by_block.values()), order)


def write_shard_index(
    path: Path,
    shards: Sequence[Path],
    sizes: list[int],
    columns: Iterable[IntArray],
    term_count: int,
) -> None:
    """Write the index of `shards`, which have `sizes` rows.

    `columns` has, for each shard, the indices of its terms among the `term_count` merged terms.
    """
    names = [shard.relative_to(path.parent).as_posix() for shard in shards]
    write_values(path, columns, shards=names, sizes=sizes, terms=term_count)


class StoredCounts:
    """The shards that `index_path` lists. A matrix input has one shard, which is its own index."""

    def __init__(self, index_path: Path) -> None:
        metadata = read_metadata(index_path)
        self._index_path = index_path
        self.term_count: int = metadata["terms"]
        names = metadata.get("shards", [index_path.name])
        self.shard_paths: list[Path] = [index_path.parent / name for name in names]
        self.sizes: list[int] = metadata.get("sizes") or [
            len(read_token_totals(index_path).lengths)
        ]

    def get_shard_rows(self, shard_index: int) -> IntArray:
        """Return the collection's rows that are in shard `shard_index`."""
        return sum(self.sizes[:shard_index]) + np.arange(self.sizes[shard_index])

    def read_shard(self, shard_index: int, rows: IntArray | None = None) -> CountMatrices:
        """Return the counts of `rows` in shard `shard_index`, over the merged vocabulary."""
        counts = read_shard_counts(self.shard_paths[shard_index], rows)
        if self.shard_paths == [self._index_path]:
            return counts
        [columns] = read_values(self._index_path, np.ndarray, [shard_index])
        return remap_columns(counts, columns, self.term_count)


def read_sharded_counts(index_path: Path, rows: IntArray | None = None) -> CountMatrices:
    """Return the counts of `rows` in that order, by default all, without loading the others."""
    stored = StoredCounts(index_path)
    rows = np.arange(sum(stored.sizes)) if rows is None else rows
    rows_by_shard, order = group_rows_by_block(rows, stored.sizes)
    return _stack_counts(map(stored.read_shard, rows_by_shard, rows_by_shard.values()), order)


def _stack_counts(blocks: Iterable[CountMatrices], order: IntArray) -> CountMatrices:
    fields = zip(*blocks, strict=True)
    return CountMatrices._make(vstack(matrices, format="csr")[order] for matrices in fields)
