"""Binning of dates into the finest calendar period that leaves enough documents in each bin."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

import numpy as np

from docprism.analysis.metadata.dates import HourTimestamps
from docprism.common.arrays import IntArray

MAX_PERIODS_RANGE = 12, 60  # for a small collection, and for a large one
DOCUMENTS_PER_PERIOD = 25
MAX_REQUESTED_PERIODS = 1000


class Period(NamedTuple):
    """A calendar period of `length` NumPy `unit`s, counted from `offset` units before 1970."""

    name: str
    unit: str
    format_label: Callable[[datetime], str]
    length: int = 1
    offset: int = 0

    def compute_indices(self, hours: HourTimestamps) -> IntArray:
        """Return the index of the period that contains each of `hours`."""
        return (hours.astype(f"M8[{self.unit}]").astype(np.int64) + self.offset) // self.length

    def compute_start_times(self, indices: IntArray) -> HourTimestamps:
        """Return the first hour of the periods at `indices`."""
        return (indices * self.length - self.offset).astype(f"M8[{self.unit}]").astype("M8[h]")


PERIODS = (
    Period("hour", "h", "{:%Y-%m-%d %H:00}".format),
    Period("day", "D", "{:%Y-%m-%d}".format),
    Period("week", "D", "{:%G-W%V}".format, 7, 3),  # 1970 began on a Thursday
    Period("month", "M", "{:%Y-%m}".format),
    Period("quarter", "M", lambda start: f"{start.year}-Q{(start.month + 2) // 3}", 3),
    Period("year", "Y", "{:%Y}".format),
)


class Timeline(NamedTuple):
    """Consecutive periods that cover a column's dates."""

    period: Period
    start_times: list[datetime]
    period_indices: IntArray  # each date's index into `start_times`, or -1


def build_timeline(hours: HourTimestamps, counts: IntArray, period_name: str = "auto") -> Timeline:
    """Return the timeline of the distinct timestamps `hours`, which occur `counts` times.

    Extreme outliers are excluded, since a placeholder such as 1900-01-01 would put all other
    dates into one period. The period is `period_name`, unless the dates need a coarser one.
    """
    included = ~np.isnat(hours) & (counts > 0)
    values = hours[included].astype(np.int64)
    low, *central_range, high = np.quantile(
        values, (0.02, 0.05, 0.95, 0.98), weights=counts[included], method="inverted_cdf"
    )
    margin = max(2 * (high - low), 24 * 366)
    included[included] = (low - margin <= values) & (values <= high + margin)

    dates = hours[included]
    max_periods = np.clip(counts[included].sum() // DOCUMENTS_PER_PERIOD, *MAX_PERIODS_RANGE)
    if period_name == "auto":
        period = _select_period(dates, np.array(central_range).astype("M8[h]"), max_periods)
    else:
        finest = [period.name for period in PERIODS].index(period_name)
        full_range = np.array([dates.min(), dates.max()])
        period = _select_period(dates, full_range, MAX_REQUESTED_PERIODS, finest)
    indices = period.compute_indices(dates)
    start_times = period.compute_start_times(np.arange(indices.min(), indices.max() + 1))
    period_indices = np.full(len(hours), -1)
    period_indices[included] = indices - indices.min()
    return Timeline(period, start_times.tolist(), period_indices)


def _select_period(
    dates: HourTimestamps, central_range: HourTimestamps, max_periods: int, finest: int = 0
) -> Period:
    """Return the first of PERIODS[`finest`:] that covers `central_range` in `max_periods`."""
    # No period is finer than the dates' resolution: first days of months do not resolve weeks.
    resolution = max(
        index
        for index, period in enumerate(PERIODS)
        if period.length == 1
        and (period.compute_start_times(period.compute_indices(dates)) == dates).all()
    )
    full_range = np.array([dates.min(), dates.max()])
    for period in PERIODS[max(resolution, finest) :]:
        # The tails may double the number of periods before they force a coarser one.
        full_span = np.ptp(period.compute_indices(full_range))
        if max(np.ptp(period.compute_indices(central_range)), full_span / 2) < max_periods:
            return period
    return PERIODS[-1]
