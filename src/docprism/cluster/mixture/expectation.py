"""The E step, computed per tile of points so that a tile stays in cache across all runs.

Numba invalidates a cached kernel only when its file changes, so kernels that call each other must
stay in this file.
"""

import math
from typing import NamedTuple

import numpy as np

from docprism.common.arrays import FloatArray, IntArray
from docprism.common.jit import jit_compile

CACHE_LINE_BYTES = 64
TILE_POINTS = 128
TILE_AXES = 5  # axes processed per pass over a tile
ROW_AXES = 8  # rows padded to whole SIMD vectors need no remainder loop
UNROLLED_ROWS = 4
MIN_LOG_RESPONSIBILITY = -20.0  # below this, the effect on the likelihood is within tolerance
# exp(x) is a Taylor series in x / 32, squared five times. Unlike math.exp, it vectorizes.
EXP_SQUARING_COUNT = 5
EXP_TAYLOR_COEFFICIENTS = tuple(
    2.0 ** (-EXP_SQUARING_COUNT * power) / math.factorial(power) for power in range(9, -1, -1)
)


class Moments(NamedTuple):
    """Responsibility-weighted statistics: sizes (..., k, 1), sums and squares (..., k, d)."""

    sizes: FloatArray
    sums: FloatArray
    squares: FloatArray


class DensityCoefficients(NamedTuple):
    """log(weight × density) at z is log_peaks - |z * slopes - shifts|², in single precision.

    No large terms cancel in this form, as they would in a product with [z, z², 1].
    """

    log_peaks: FloatArray
    slopes: FloatArray
    shifts: FloatArray


def allocate_aligned_zeros(shape: tuple[int, ...], dtype: type = np.float64) -> FloatArray:
    """Return zeros of `shape` aligned to a cache line, so that no SIMD load spans two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE_BYTES, np.uint8)
    zeros: FloatArray = memory[-memory.ctypes.data % CACHE_LINE_BYTES :][:size].view(dtype)
    return zeros.reshape(shape)


def round_up_to_multiple(count: int, multiple: int) -> int:
    """Return the smallest multiple of `multiple` that is at least `count`."""
    return -(-count // multiple) * multiple


def _pad_last_axis(values: FloatArray, multiple: int, dtype: type = np.float32) -> FloatArray:
    """Return `values` with the last axis zero-padded to a multiple of `multiple`."""
    *outer, width = values.shape
    padded_values = allocate_aligned_zeros((*outer, round_up_to_multiple(width, multiple)), dtype)
    padded_values[..., :width] = values
    return padded_values


def tile_points(points: FloatArray, axes: int = TILE_AXES) -> FloatArray:
    """Return (n, d) `points` as (tiles, d, TILE_POINTS), with d padded to a multiple of `axes`."""
    columns = _pad_last_axis(_pad_last_axis(points, axes).T, TILE_POINTS)
    return _pad_last_axis(columns.reshape(len(columns), -1, TILE_POINTS).transpose(1, 0, 2), 1)


def compute_tiled_log_joint(
    components: DensityCoefficients, tiles: FloatArray, n: int
) -> FloatArray:
    """Return the (n, k) log(weight × density) of `components` at the `n` points in `tiles`."""
    k = len(components.log_peaks)
    joint = np.empty((len(tiles), k, TILE_POINTS), np.float32)
    for tile_joint, tile in zip(joint, tiles, strict=True):
        _fill_log_joint(tile_joint, tile, *components)
    return joint.transpose(0, 2, 1).reshape(-1, k)[:n]


class ExpectationStep:
    """The E step for fixed `points`, (n, d)."""

    def __init__(self, points: FloatArray) -> None:
        self._dims, self._tiles = points.shape[1], tile_points(points)
        self._rows = _pad_last_axis(points, ROW_AXES, np.float64)

    def compute_moments(self, stack: DensityCoefficients) -> tuple[Moments, FloatArray]:
        """Return the moments and responsibility entropy of each mixture in `stack`."""
        run_count, k = stack.log_peaks.shape
        sizes, entropies = np.zeros((run_count, k, 1)), np.zeros(run_count)
        sums, squares = allocate_aligned_zeros((2, run_count, k, self._rows.shape[1]))
        _accumulate_moments(
            self._tiles,
            self._rows,
            stack.log_peaks,
            stack.slopes,
            stack.shifts,
            sizes,
            sums,
            squares,
            entropies,
            joint=allocate_aligned_zeros((k, TILE_POINTS), np.float32),
            exponentials=allocate_aligned_zeros((k, TILE_POINTS)),
            scratch=allocate_aligned_zeros((3, TILE_POINTS)),
            active_indices=np.empty(TILE_POINTS + UNROLLED_ROWS, np.uint32),
            weights=np.empty(TILE_POINTS + UNROLLED_ROWS),
        )
        sums, squares = sums[..., : self._dims].copy(), squares[..., : self._dims].copy()
        return Moments(sizes, sums, squares), entropies


@jit_compile
def _accumulate_moments(
    tiles: FloatArray,
    rows: FloatArray,
    log_peaks: FloatArray,
    slopes: FloatArray,
    shifts: FloatArray,
    sizes: FloatArray,
    sums: FloatArray,
    squares: FloatArray,
    entropies: FloatArray,
    joint: FloatArray,
    exponentials: FloatArray,
    scratch: FloatArray,
    active_indices: IntArray,
    weights: FloatArray,
) -> None:
    """Add each run's statistics to `sizes`, `sums`, `squares` and `entropies`.

    The arguments from `joint` on are work buffers. Most responsibilities are negligible, so each
    component visits only its `active_indices` points.
    """
    for tile in range(len(tiles)):
        block = rows[tile * TILE_POINTS : (tile + 1) * TILE_POINTS]
        for run in range(len(log_peaks)):
            _fill_log_joint(joint, tiles[tile], log_peaks[run], slopes[run], shifts[run])
            entropies[run] += _fill_responsibilities(exponentials, scratch, joint, len(block))
            for cluster in range(len(joint)):
                count, size = np.uint64(0), 0.0
                for point in range(len(block)):
                    active_indices[count] = point
                    count += np.uint64(exponentials[cluster, point] > 0)
                for i in range(count):
                    weights[i] = (
                        exponentials[cluster, active_indices[i]] * scratch[0, active_indices[i]]
                    )
                    size += weights[i]
                sizes[run, cluster, 0] += size
                for padding in range(count, count + np.uint64(UNROLLED_ROWS)):
                    active_indices[padding], weights[padding] = 0, 0.0
                for i in range(0, np.int64(count), UNROLLED_ROWS):
                    # Four rows share each load and store of the moments.
                    a, b, c, d = (
                        active_indices[i],
                        active_indices[i + 1],
                        active_indices[i + 2],
                        active_indices[i + 3],
                    )
                    p, q, r, s = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
                    for axis in range(block.shape[1]):
                        w, x, y, z = block[a, axis], block[b, axis], block[c, axis], block[d, axis]
                        pw, qx, ry, sz = p * w, q * x, r * y, s * z
                        sums[run, cluster, axis] += (pw + qx) + (ry + sz)
                        squares[run, cluster, axis] += pw * w + qx * x + ry * y + sz * z


@jit_compile
def _fill_log_joint(
    joint: FloatArray,
    tile: FloatArray,
    log_peaks: FloatArray,
    slopes: FloatArray,
    shifts: FloatArray,
) -> None:
    """Write the log(weight × density) of the points of `tile` to `joint`, (k, TILE_POINTS)."""
    k, dims = slopes.shape
    for cluster in range(k):
        for point in range(TILE_POINTS):
            joint[cluster, point] = log_peaks[cluster]
    for group in range(dims // TILE_AXES):
        for cluster in range(k):
            for point in range(TILE_POINTS):
                total = joint[cluster, point]
                for step in range(TILE_AXES):
                    axis = group * TILE_AXES + step
                    residual = tile[axis, point] * slopes[cluster, axis] - shifts[cluster, axis]
                    total -= residual * residual
                joint[cluster, point] = total


@jit_compile
def _fill_responsibilities(
    exponentials: FloatArray, scratch: FloatArray, joint: FloatArray, point_count: int
) -> float:
    """Compute the softmax of `joint`, and return the entropy of the first `point_count` points.

    The responsibilities are `exponentials` times `scratch[0]`.
    """
    totals, peaks, weighted_logs = scratch[0], scratch[1], scratch[2]
    for point in range(TILE_POINTS):
        totals[point], peaks[point], weighted_logs[point] = 0.0, joint[0, point], 0.0
    for cluster in range(len(joint)):
        for point in range(TILE_POINTS):
            # Without the sum this compiles to a masked store, which is slow on AMD.
            peaks[point] = max(peaks[point], joint[cluster, point]) + 0.0
    for cluster in range(len(joint)):
        for point in range(TILE_POINTS):
            log_ratio = max(joint[cluster, point] - peaks[point], MIN_LOG_RESPONSIBILITY)
            value = 0.0
            for term in range(len(EXP_TAYLOR_COEFFICIENTS)):
                value = value * log_ratio + EXP_TAYLOR_COEFFICIENTS[term]
            for _ in range(EXP_SQUARING_COUNT):
                value *= value
            value = value if log_ratio > MIN_LOG_RESPONSIBILITY else 0.0
            exponentials[cluster, point] = value
            totals[point] += value
            weighted_logs[point] += value * log_ratio
    entropy, product = 0.0, 1.0  # accumulate a product to save logarithms
    for point in range(point_count):
        product *= totals[point]
        if product > 1e250:
            entropy, product = entropy + math.log(product), 1.0
        totals[point] = 1 / totals[point]
        entropy -= weighted_logs[point] * totals[point]
    return entropy + math.log(product)
