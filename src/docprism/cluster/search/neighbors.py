"""Exact nearest neighbors and the k-nearest-neighbor graph."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from docprism.common.arrays import FloatArray, IntArray, SparseMatrix, scale_rows

BLOCK_ROWS = 256  # rows of similarities held at once
GROUP_COLUMNS = 16  # columns summarized by one maximum

# Maps a function over the first rows of blocks, possibly on several threads.
BlockMap: TypeAlias = Callable[[Callable[[int], IntArray], range], Iterable[IntArray]]


def find_top_columns(scores: FloatArray, count: int) -> IntArray:
    """Return the column indices of each row's `count` highest `scores`, in descending order.

    They all lie in the `count` groups of columns with the highest maxima, so only those are ranked.
    """
    n, column_count = scores.shape
    stride = column_count // GROUP_COLUMNS
    indices = np.broadcast_to(np.arange(column_count), scores.shape)
    if stride > 2 * count:
        maxima = scores[:, : GROUP_COLUMNS * stride].reshape(n, GROUP_COLUMNS, stride).max(axis=1)
        top_groups = np.argpartition(maxima, -count, axis=1)[:, -count:]
        members = top_groups[:, :, None] + stride * np.arange(GROUP_COLUMNS)
        indices = np.hstack([members.reshape(n, -1), indices[:, GROUP_COLUMNS * stride :]])
    top = np.argpartition(np.take_along_axis(scores, indices, 1), -count, axis=1)[:, -count:]
    indices = np.take_along_axis(indices, top, 1)
    order = np.lexsort((indices, -np.take_along_axis(scores, indices, 1)))
    return np.take_along_axis(indices, order, 1)


def find_nearest_neighbors(similarities: FloatArray, count: int, offset: int = 0) -> IntArray:
    """Return the (rows, count) neighbor indices. Row i of `similarities` is document `offset` + i.

    A document is not its own neighbor: those entries are overwritten with -inf.
    """
    np.fill_diagonal(similarities[:, offset:], -np.inf)
    return find_top_columns(similarities, count)


def build_neighbor_graph(
    points: FloatArray, count: int, map_blocks: BlockMap = map
) -> SparseMatrix:
    """Return the symmetrized, row-normalized (n, n) graph of `count` neighbors of `points`."""
    n = len(points)

    def search_block(start: int) -> IntArray:
        return find_nearest_neighbors(points[start : start + BLOCK_ROWS] @ points.T, count, start)

    neighbors = list(map_blocks(search_block, range(0, n, BLOCK_ROWS)))
    weights = np.tile(np.arange(1, count + 1, dtype=np.float32) ** -0.5, n)
    graph = csr_array((weights, np.vstack(neighbors).ravel(), count * np.arange(n + 1)), (n, n))
    graph = graph + graph.T
    return scale_rows(graph, 1 / graph.sum(axis=1))
