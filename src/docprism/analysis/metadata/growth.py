"""Tests of whether a cluster's share rose or fell over time, or at a date.

Documents of one time are not independent: an outage brings a burst of them. So the variance comes
from the shares of consecutive blocks of documents (the method of batch means).
"""

from typing import NamedTuple

import numpy as np

from docprism.analysis.metadata.dates import HourTimestamps
from docprism.analysis.metadata.group_tests import Contrasts, compute_raw_fisher_p_values
from docprism.analysis.metadata.mentions import cross_tabulate
from docprism.common.arrays import FloatArray, IntArray, SparseMatrix

BLOCK_COUNT = 12
MIN_BLOCKS_PER_SIDE = 2
BUSY_TIME_QUANTILE = 0.8
MIN_BLOCKS = 6  # fewer dates, such as a survey's waves, say too little about their own variance


class GrowthTest(NamedTuple):
    """Each nonempty cluster's shares before and from `split`, and its unadjusted p-value."""

    split: np.datetime64
    cluster_numbers: IntArray
    sizes: IntArray
    shares: FloatArray  # of shape (clusters, 2)
    p_values: FloatArray


def compute_growth_test(
    hours: HourTimestamps, codes: IntArray, mentions: SparseMatrix, split: np.datetime64 | None
) -> GrowthTest | None:
    """Return the test of a step at `split`, or of a trend if it is None; None if a side is empty.

    `codes` has each document's index into `hours`, and `mentions` its clusters. A trend's shares
    are those of the earlier and the later half of the documents.
    """
    is_dated = ~np.isnat(hours)
    times, time_indices = np.unique(hours[is_dated], return_inverse=True)
    counts = np.bincount(time_indices, np.bincount(codes, minlength=len(hours))[is_dated])
    if split is None:
        boundary = int(np.abs(counts.cumsum() - counts.sum() / 2).argmin()) + 1
    else:
        boundary = int(np.searchsorted(times, split))
    if not 0 < boundary < len(times):
        return None
    # A burst of documents must not fill several blocks, or outweigh the other blocks.
    counts = np.minimum(counts, np.quantile(counts, BUSY_TIME_QUANTILE))
    earlier_count = round(BLOCK_COUNT * counts[:boundary].sum() / counts.sum())
    earlier_count = min(max(earlier_count, MIN_BLOCKS_PER_SIDE), BLOCK_COUNT - MIN_BLOCKS_PER_SIDE)
    earlier = _assign_blocks(counts[:boundary], earlier_count)
    later = _assign_blocks(counts[boundary:], BLOCK_COUNT - earlier_count)
    blocks = np.concatenate([earlier, later + earlier[-1] + 1])
    value_blocks = np.full(len(hours), -1)
    value_blocks[is_dated] = blocks[time_indices]
    numbers, table, totals = cross_tabulate(mentions, value_blocks[codes], int(blocks[-1]) + 1)

    is_later = np.arange(len(totals)) > earlier[-1]
    sides = np.column_stack([~is_later, is_later])
    shares = (table @ sides) / (totals @ sides)
    # The exact test covers small counts, where the regression's normal errors fail.
    p_values = compute_raw_fisher_p_values(table @ sides, totals @ sides)[:, 0]
    if len(totals) >= MIN_BLOCKS:
        weights = np.bincount(blocks, counts) / counts.sum()
        scores = weights.cumsum() - weights / 2 if split is None else is_later
        slopes = _regress_shares(table / totals, weights, scores.astype(float), split is None)
        is_consistent = slopes.estimates * (shares[:, 1] - shares[:, 0]) > 0
        p_values = np.where(is_consistent, np.maximum(p_values, slopes.compute_p_values()), 1)
    split = times[boundary] if split is None else split
    return GrowthTest(split, numbers, table.sum(axis=1), shares, p_values)


def _assign_blocks(counts: FloatArray | IntArray, block_count: int) -> IntArray:
    """Return the block of each consecutive time, for `block_count` blocks of similar `counts`."""
    # The cap keeps one busy time from taking the place of several blocks.
    capped = np.minimum(counts, np.sort(counts)[-block_count:][0])
    blocks = (capped.cumsum() - capped / 2) * block_count // capped.sum()
    return np.unique(blocks, return_inverse=True)[1]


def _regress_shares(
    shares: FloatArray, weights: FloatArray, scores: FloatArray, is_trend: bool
) -> Contrasts:
    """Return the slope of each row of `shares` on the blocks' `scores`; `weights` sum to 1.

    If `is_trend`, the variance comes from successive differences (von Neumann's estimator), so that
    a late or uneven rise does not count as noise. Otherwise it is the larger of the pooled and HC3.
    """
    scores = scores - weights @ scores
    scores /= np.sqrt(weights @ scores**2)
    slopes = shares @ (weights * scores)
    residuals = shares - (shares @ weights)[:, None] - np.outer(slopes, scores)
    if is_trend:
        step_count = len(weights) - 1
        degrees_of_freedom = 2 * step_count**2 / (3 * step_count - 1)
        variances = (
            np.diff(residuals) ** 2 @ (1 / (1 / weights[1:] + 1 / weights[:-1])) / step_count
        )
    else:
        degrees_of_freedom = len(weights) - 2
        leverages = np.minimum(weights * (1 + scores**2), 1 - 1e-6)
        robust = residuals**2 @ (weights * scores / (1 - leverages)) ** 2
        variances = np.maximum(robust, residuals**2 @ weights / degrees_of_freedom)
    errors = np.sqrt(variances + np.finfo(float).eps ** 2)
    return Contrasts(slopes, errors, np.full(len(slopes), float(degrees_of_freedom)))
