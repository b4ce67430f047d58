"""Multiple-instance logistic regression: documents have categories, and their passages are fitted.

A passage is about one category or none, and a document has those of its passages (a noisy OR).
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from docprism.common.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    SparseMatrix,
    compute_softmax,
    select_evenly_spaced,
)

ITERATION_COUNT = 50
PRIOR_SCALE_DEVIATION = 0.3  # of the factor of the prior logits, which lets a bad name count less
UNLABELED_COUNT = 1500
MAX_PROBABILITY = 1 - 1e-6


class InstanceFeatures(NamedTuple):
    """Features of n passages, scaled for coefficients with a standard normal prior."""

    prior_logits: FloatArray  # (n, c + 1), from the names
    dense: FloatArray  # (n, d)
    sparse: SparseMatrix  # (n, m)

    def select_rows(self, rows: IntArray) -> "InstanceFeatures":
        """Return the features at `rows`."""
        return InstanceFeatures(self.prior_logits[rows], self.dense[rows], self.sparse[rows])

    def compute_logits(self, parameters: FloatArray) -> FloatArray:
        """Return the (n, c + 1) logits for `parameters`: the prior's factor, then coefficients."""
        coefficients = parameters[1:].astype(np.float32).reshape(-1, self.prior_logits.shape[1])
        dense, sparse = np.split(coefficients, [self.dense.shape[1]])
        scale = float(1 + PRIOR_SCALE_DEVIATION * parameters[0])
        logits: FloatArray = scale * self.prior_logits + self.dense @ dense + self.sparse @ sparse
        return logits


class Bags(NamedTuple):
    """Documents that the user coded. Each has at least one passage."""

    rows: IntArray  # of their passages, grouped by document
    parents: IntArray  # the index of each one's document, ascending
    is_coded: BoolArray  # (documents, c)

    def select_documents(self, is_selected: BoolArray) -> "Bags":
        """Return the documents that `is_selected` marks."""
        is_kept = is_selected[self.parents]
        parents = np.unique(self.parents[is_kept], return_inverse=True)[1]
        return Bags(self.rows[is_kept], parents, self.is_coded[is_selected])

    def sum_passages(self, values: FloatArray) -> FloatArray:
        """Return the sums of `values`, which has a row for each of `rows`, by document."""
        return np.add.reduceat(values, np.flatnonzero(np.diff(self.parents, prepend=-1)))


def fit_instance_logits(
    features: InstanceFeatures, bags: Bags, unlabeled_weight: float
) -> FloatArray:
    """Return the (n, c + 1) logits of all `features`, by the most probable fit to `bags`.

    A sample of all passages counts as being in no category, with `unlabeled_weight` times the
    weight of `bags`. That is positive-unlabeled learning.
    """
    if not len(bags.rows):
        return features.prior_logits
    features = features._replace(
        sparse=features.sparse[:, np.unique(features.sparse[bags.rows].indices)]
    )
    bags, weights = _add_unlabeled_bags(bags, len(features.dense), unlabeled_weight)
    known = features.select_rows(bags.rows)

    def compute_loss(parameters: FloatArray) -> tuple[float, FloatArray]:
        loss, gradient = compute_bag_loss(known.compute_logits(parameters), bags, weights)
        gradient = gradient.astype(np.float32)
        scale_gradient = PRIOR_SCALE_DEVIATION * np.vdot(gradient, known.prior_logits)
        blocks = [scale_gradient], known.dense.T @ gradient, known.sparse.T @ gradient
        total = np.concatenate([np.ravel(block) for block in blocks]) + parameters
        return loss + float(parameters @ parameters) / 2, total

    size = 1 + (known.dense.shape[1] + known.sparse.shape[1]) * known.prior_logits.shape[1]
    options = {"maxiter": ITERATION_COUNT, "maxcor": 5}
    result = minimize(compute_loss, np.zeros(size), jac=True, method="L-BFGS-B", options=options)
    return features.compute_logits(result.x)


def _add_unlabeled_bags(bags: Bags, row_count: int, total_weight: float) -> tuple[Bags, FloatArray]:
    """Return `bags` plus negatives among `row_count` rows, of `total_weight`, and all weights."""
    rows, (bag_count, c) = select_evenly_spaced(row_count, UNLABELED_COUNT), bags.is_coded.shape
    extended = Bags(
        np.append(bags.rows, rows),
        np.append(bags.parents, bag_count + np.arange(len(rows))),
        np.vstack([bags.is_coded, np.zeros((len(rows), c), bool)]),
    )
    weight = total_weight * bag_count / len(rows)
    return extended, np.repeat([1, weight], [bag_count, len(rows)])


def compute_bag_loss(
    logits: FloatArray, bags: Bags, weights: FloatArray
) -> tuple[float, FloatArray]:
    """Return the cross-entropy of `bags` times their `weights`, and its gradient by `logits`."""
    probabilities = compute_softmax(logits.astype(np.float64)).clip(1e-12, MAX_PROBABILITY)
    log_absent = bags.sum_passages(np.log1p(-probabilities[:, :-1]))
    present = -np.expm1(log_absent)
    loss = -weights @ np.where(bags.is_coded, np.log(present), log_absent).sum(axis=1)
    slopes = np.where(bags.is_coded, 1 - 1 / present, 1)[bags.parents] / (1 - probabilities[:, :-1])
    products = np.pad(weights[bags.parents, None] * slopes, [(0, 0), (0, 1)]) * probabilities
    return float(loss), products - probabilities * products.sum(axis=1, keepdims=True)
