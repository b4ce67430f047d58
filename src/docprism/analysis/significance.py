"""Confidence intervals and t tests over replicates. They cover only the variance between seeds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from docprism.common.arrays import FloatArray, Record

SIGNIFICANCE_LEVEL = 0.05
ZERO_RANGE_TOLERANCE = 1e-12


class Estimate(NamedTuple):
    """A mean, its 95% interval and the p-value for a zero mean. One value gives only the mean."""

    mean: float
    low: float | None = None
    high: float | None = None
    p_value: float | None = None


def estimate_mean(values: Sequence[float] | FloatArray) -> Estimate:
    """Return the mean of `values` with Student's t test; on differences, the paired t test."""
    mean = float(np.mean(values))
    if len(values) < 2:
        return Estimate(mean)
    if _is_constant(values):
        # t is undefined. This p-value bounds the probability that two equal methods, each with
        # two outcomes, give the same difference in every replicate.
        p_value = 1.0 if abs(mean) <= ZERO_RANGE_TOLERANCE else 2 * 0.25 ** len(values)
        return Estimate(mean, mean, mean, p_value)
    from scipy.stats import ttest_1samp  # noqa: PLC0415 (slow import, unused with one repeat)

    test = ttest_1samp(values, 0.0)
    low, high = test.confidence_interval(1 - SIGNIFICANCE_LEVEL)
    return Estimate(mean, float(low), float(high), float(test.pvalue))


def estimate_difference(first: Sequence[float], second: Sequence[float]) -> Estimate:
    """Return the mean of `first` minus that of `second`, with Welch's t test.

    A constant sample is treated as an exact value; of two constant samples, the smaller one is.
    """
    if _is_constant(second) and (not _is_constant(first) or len(first) >= len(second)):
        return estimate_mean(np.subtract(first, np.mean(second)))
    if _is_constant(first):
        return estimate_mean(np.subtract(np.mean(first), second))
    from scipy.stats import ttest_ind  # noqa: PLC0415

    test = ttest_ind(first, second, equal_var=False)
    low, high = test.confidence_interval(1 - SIGNIFICANCE_LEVEL)
    mean = float(np.mean(first) - np.mean(second))
    return Estimate(mean, float(low), float(high), float(test.pvalue))


def _is_constant(values: Sequence[float] | FloatArray) -> bool:
    return bool(np.ptp(values) <= ZERO_RANGE_TOLERANCE)


def attach_estimates(records: list[Record], estimates: list[Estimate], key: str) -> list[Record]:
    """Return `records` with their `estimates`: the mean under `key`, and Holm-adjusted p-values."""
    p_values = adjust_p_values([estimate.p_value for estimate in estimates])
    return [
        record | {key: mean, "ci_low": low, "ci_high": high, "p_adjusted": p_value}
        for record, (mean, low, high, _), p_value in zip(records, estimates, p_values, strict=True)
    ]


def adjust_p_values(p_values: Sequence[float | None]) -> list[float | None]:
    """Return `p_values` adjusted by Holm's method. None is kept, and does not count as a test."""
    ranked = sorted((value, index) for index, value in enumerate(p_values) if value is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    running_max = 0.0
    for rank, (p_value, index) in enumerate(ranked):
        running_max = max(running_max, min(1.0, p_value * (len(ranked) - rank)))
        adjusted[index] = running_max
    return adjusted
