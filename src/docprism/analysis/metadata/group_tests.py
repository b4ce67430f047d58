"""Confidence intervals for proportions and means, and one-versus-rest tests of clusters."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtr, stdtrit

from docprism.analysis.significance import SIGNIFICANCE_LEVEL, adjust_p_values
from docprism.common.arrays import FloatArray, IntArray, SparseMatrix


class Contrasts(NamedTuple):
    """An estimated difference for each cluster, for Student's t. NaN marks a missing one."""

    estimates: FloatArray
    standard_errors: FloatArray
    degrees_of_freedom: FloatArray

    def compute_p_values(self) -> FloatArray:
        """Return the two-sided, unadjusted p-values for a difference of zero."""
        statistics = np.abs(self.estimates) / self.standard_errors
        return np.asarray(2 * stdtr(self.degrees_of_freedom, -statistics))

    def compute_half_widths(self) -> FloatArray:
        """Return the half-widths of the confidence intervals."""
        quantiles = stdtrit(self.degrees_of_freedom, 1 - SIGNIFICANCE_LEVEL / 2)
        return np.asarray(quantiles * self.standard_errors)


def compute_wilson_interval(counts: IntArray, totals: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return the bounds of Wilson's score interval for the proportions `counts` / `totals`."""
    z = ndtri(1 - SIGNIFICANCE_LEVEL / 2)
    center = (counts + z**2 / 2) / (totals + z**2)
    half_width = z * np.sqrt(counts * (1 - counts / totals) + z**2 / 4) / (totals + z**2)
    return np.maximum(center - half_width, 0), np.minimum(center + half_width, 1)


def compute_fisher_p_values(table: IntArray, totals: IntArray) -> FloatArray:
    """Return Holm-adjusted p-values of Fisher's exact test of each cell of `table`.

    `totals` counts each column's documents, which may be in several rows.
    """
    # With two disjoint rows or two columns, the second one's test duplicates the first one's.
    is_duplicated = len(table) == 2 and table.sum() == totals.sum(), len(totals) == 2
    tested = tuple(slice(1 if flag else None) for flag in is_duplicated)
    p_values = compute_raw_fisher_p_values(table, totals)[tested]
    return np.broadcast_to(apply_holm(p_values), table.shape)


def compute_raw_fisher_p_values(table: IntArray, totals: IntArray) -> FloatArray:
    """Return twice the smaller tail for each cell of `table`, whose columns have `totals`."""
    from scipy.stats import hypergeom  # noqa: PLC0415 (slow import)

    total, row_sums = totals.sum(), table.sum(axis=1, keepdims=True)
    upper_tail = hypergeom.sf(table - 1, total, row_sums, totals)
    lower_tail = hypergeom.sf(row_sums - table - 1, total, row_sums, total - totals)
    return np.asarray(2 * np.minimum(upper_tail, lower_tail))


def compare_group_means(values: FloatArray, mentions: SparseMatrix) -> tuple[Contrasts, Contrasts]:
    """Return the mean of `values` per column of `mentions`, and its difference from the rest.

    The difference uses the larger of the group's variance and the overall one, since a few equal
    ratings have zero variance. A singleton's standard errors are NaN.
    """
    groups, entries = mentions.indices, np.repeat(values, np.diff(mentions.indptr))
    sizes = np.bincount(groups)
    means = np.bincount(groups, entries) / sizes
    degrees_of_freedom = np.where(sizes > 1, sizes - 1, np.nan)
    variances = np.bincount(groups, (entries - means[groups]) ** 2) / degrees_of_freedom
    rest_sizes = np.maximum(len(values) - sizes, 1)
    differences = (means - values.mean()) * len(values) / rest_sizes
    standard_errors = np.sqrt(np.maximum(variances, values.var()) * (1 / sizes + 1 / rest_sizes))
    # Overlapping clusters can each cover nearly all documents, and the rest is then the sample.
    tested_sizes = np.minimum(sizes, rest_sizes) if len(entries) > len(values) else sizes
    return (
        Contrasts(means, np.sqrt(variances / sizes), degrees_of_freedom),
        Contrasts(
            differences, standard_errors, np.where(tested_sizes > 1, tested_sizes - 1, np.nan)
        ),
    )


def label_significant_differences(
    differences: FloatArray, p_values: FloatArray, positive: str = "higher", negative: str = "lower"
) -> NDArray[np.str_]:
    """Return `positive` or `negative` for `differences` with significant `p_values`, else ""."""
    labels = np.where(differences > 0, positive, negative)
    return np.where(p_values < SIGNIFICANCE_LEVEL, labels, "")


def apply_holm(p_values: FloatArray) -> FloatArray:
    """Return `p_values` adjusted by Holm's method. NaN is kept, and does not count as a test."""
    tests = [None if np.isnan(value) else value for value in p_values.ravel().tolist()]
    return np.array(adjust_p_values(tests), float).reshape(p_values.shape)
