"""Soft memberships: each absolute score as a fraction of the item's total."""

from typing import NamedTuple

import numpy as np

from docprism.common.arrays import FloatArray, IntArray

MAX_AXES_PER_ROW = 10
BLOCK_ROWS = 20_000
MIN_PROJECTION = 1e-9


class Memberships(NamedTuple):
    """Each row's largest weights, (n, top axes), descending. A row with no projection has zeros."""

    axes: IntArray
    weights: FloatArray
    signs: IntArray  # the projection's sign

    @property
    def projected_rows(self) -> IntArray:
        return np.flatnonzero(self.weights[:, 0] > 0)


def compute_membership_weights(scores: FloatArray) -> FloatArray:
    """Return |y| / Σ|y| for each row y of `scores`; docs/topics.md explains this choice."""
    magnitudes = np.abs(scores)
    totals = magnitudes.sum(axis=1, keepdims=True)
    weights: FloatArray = magnitudes / np.where(totals > MIN_PROJECTION, totals, np.inf)
    return weights


def compute_memberships(scores: FloatArray) -> Memberships:
    """Return the MAX_AXES_PER_ROW largest memberships of each row of `scores`, (n, axes)."""
    blocks = []
    for start in range(0, len(scores), BLOCK_ROWS):
        block = scores[start : start + BLOCK_ROWS]
        weights = compute_membership_weights(block)
        axes = np.argsort(-weights, axis=1, kind="stable")[:, :MAX_AXES_PER_ROW].astype(np.int16)
        signs = np.where(np.take_along_axis(block, axes, 1) < 0, -1, 1).astype(np.int8)
        blocks.append((axes, np.take_along_axis(weights, axes, 1), signs))
    return Memberships(*map(np.vstack, zip(*blocks, strict=True)))
