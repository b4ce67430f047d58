"""Parsing of localized dates. A column has one order of day, month and year throughout."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser
from numpy.typing import NDArray

from docprism.analysis.metadata.headings import HeadingType
from docprism.common.arrays import FloatArray, IntArray
from docprism.errors import DocprismError

HourTimestamps: TypeAlias = NDArray[np.datetime64]  # NaT where there is no date

NO_DATE = np.datetime64("NaT", "h")
FORMATS_BY_ORDER = {
    "day-first": ("%d/%m/%Y", "%d/%m/%y"),
    "month-first": ("%m/%d/%Y", "%m/%d/%y"),
    "year-first": ("%y/%m/%d",),
}
UNAMBIGUOUS_FORMATS = "%Y/%m/%d", "%Y/%m", "%m/%Y"
YEAR_MARK = re.compile("[年년]")
MAX_TYPO_FRACTION = 0.05  # of a column's dates; so few do not rule out an order
YEAR_FIRST_MARGIN = 0.9  # year-first is plausible below this ratio of its span to year-last's
MIN_YEAR, MAX_YEAR = 1800, 2100  # the range in which a bare number may be a year
TIME_PATTERN = (
    r"(?:T|,? (?:at |um |à )?|^)(?P<hour>\d\d?):\d\d(?::\d\d(?:[.,]\d+)?)?"
    r"(?: ?(?P<meridiem>[AaPp])\.?[Mm]\.?| Uhr)?"
    r"(?: ?(?:Z|UTC|[A-Z]{1,3}T))?(?: ?[+-]\d\d?:?(?:\d\d)?)?(?: \([^)]*\))?"
)
SEPARATOR = re.compile(r" ?[-/.年月년월] ?")
DOTTED_NUMBER = re.compile(r"\d+\.\d+|\d\.\d+\.\d\d?|\d+\.\d\.\d\d?")  # 2019.5, or version 1.2.10
YEAR_OR_QUARTER = re.compile(
    r"(?i)(?:Q(?P<first>[1-4])[ /-]?)?(?P<year>\d{4})(?:[ /-]?Q(?P<last>[1-4]))?"
)
COMPACT_DATE = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:T?\d{6}Z?)?")
# English, German, French, Spanish, Italian, Portuguese and Dutch.
MONTH_NAMES = (
    "jan january januar jänner janvier janv enero ene gennaio gen janeiro januari",
    "feb february februar février févr febrero febbraio fevereiro fev februari",
    "mar march märz mär mrz mars marzo março maart mrt",
    "apr april avril avr abril abr aprile",
    "may mai mayo maggio mag maio mei",
    "jun june juni juin junio giugno giu junho",
    "jul july juli juillet juil julio luglio lug julho",
    "aug august août agosto ago augustus",
    "sep sept september septembre septiembre settembre setembro set",
    "oct october oktober okt octobre octubre ottobre ott outubro out",
    "nov november novembre noviembre novembro",
    "dec december dezember dez décembre déc diciembre dic dicembre dezembro",
)
# The epoch and the hours per unit of Unix seconds, Unix milliseconds and spreadsheet days.
EPOCH_FORMATS = ("1970-01-01", 1 / 3600), ("1970-01-01", 1 / 3_600_000), ("1899-12-30", 24.0)
EPOCH_DATE_RANGE = np.datetime64("1990", "h"), np.datetime64("2050", "h")


class _MultilingualParserInfo(parser.parserinfo):
    MONTHS: Any = [tuple(names.split()) for names in MONTH_NAMES]  # noqa: RUF012
    JUMP = [*parser.parserinfo.JUMP, "de", "er"]  # noqa: RUF012

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """Return `year` with strptime's century, since dateutil's depends on the current date."""
        return year if century_specified or year > 99 else year + (2000 if year < 69 else 1900)


PARSER_INFO = _MultilingualParserInfo()


def parse_dates(values: pa.Array) -> dict[str, HourTimestamps]:
    """Return `values` parsed in each order of FORMATS_BY_ORDER, ignoring their UTC offsets."""
    # Without the time of day, millions of values reduce to a few thousand distinct ones.
    without_time = pc.replace_substring_regex(values, TIME_PATTERN, " ")
    encoded = pc.utf8_trim(without_time, " ,").dictionary_encode()
    days = np.array(list(map(_parse_day, encoded.dictionary.to_pylist())), "datetime64[h]")
    days = days.reshape(-1, len(FORMATS_BY_ORDER))[encoded.indices.to_numpy()]
    hours = _parse_hours(values).astype("timedelta64[h]")
    return {order: days[:, index] + hours for index, order in enumerate(FORMATS_BY_ORDER)}


def parse_comparison_date(text: str, date_order: str) -> np.datetime64:
    """Return the first hour of the config key `compare_at`, whose value is `text`.

    `date_order` is the key `dates`. Raise DocprismError if `text` is no date, or is ambiguous.
    """
    expanded = " ".join(text.split())
    if match := YEAR_OR_QUARTER.fullmatch(expanded):
        expanded = f"{match['year']}-{3 * int(match['first'] or match['last'] or 1) - 2}"
    parsed = parse_dates(pa.array([expanded]))
    dates = {order: hours[0] for order, hours in parsed.items() if not np.isnat(hours[0])}
    candidates = [dates[date_order]] if date_order in dates else sorted(set(dates.values()))
    if not candidates:
        raise DocprismError(
            f"compare_at is '{text}', which is not a date. Give one with its year, such as "
            "2024-03-15, '15 March 2024', 2024-03, 2024-Q2 or 2024."
        )
    if len(candidates) > 1:
        choices = " or ".join(map(format_timestamp, candidates))
        raise DocprismError(
            f"compare_at is '{text}', which could be {choices}. Write it as one of those, "
            "or set 'dates' (--dates) to the order of day, month and year."
        )
    first_hour: np.datetime64 = candidates[0]
    return first_hour


def format_timestamp(hour: np.datetime64) -> str:
    """Return `hour` as an ISO date, with the time unless it is midnight."""
    return str(hour.astype("M8[m]")).replace("T", " ").removesuffix(" 00:00")


def _parse_hours(values: pa.Array) -> IntArray:
    """Return the hour of day, from 0 to 23, of each of `values`; 0 where there is no time."""
    digits, meridiem = pc.extract_regex(values, TIME_PATTERN).flatten()
    hours = digits.cast(pa.int64()).fill_null(0).to_numpy()
    meridiem = pc.utf8_lower(meridiem).fill_null("")
    is_am, is_pm = (pc.equal(meridiem, letter).to_numpy(zero_copy_only=False) for letter in "ap")
    return np.asarray(np.where(is_am | is_pm, hours % 12 + 12 * is_pm, np.minimum(hours, 23)))


def _parse_day(text: str) -> list[datetime | None]:
    """Return the date in `text`, or None, for each order of FORMATS_BY_ORDER."""
    if any(map(PARSER_INFO.month, re.findall(r"[^\W\d]+", text))):
        return [_parse_with_month_name(text)] * len(FORMATS_BY_ORDER)
    if DOTTED_NUMBER.fullmatch(text):
        return [None] * len(FORMATS_BY_ORDER)
    compact = COMPACT_DATE.fullmatch(text)
    fields = "/".join(compact.groups()) if compact else SEPARATOR.sub("/", text).rstrip("/日일")
    marked_formats = FORMATS_BY_ORDER["year-first"] if YEAR_MARK.search(text) else ()
    unambiguous = _try_formats(fields, (*UNAMBIGUOUS_FORMATS, *marked_formats))
    return [unambiguous or _try_formats(fields, formats) for formats in FORMATS_BY_ORDER.values()]


def _parse_with_month_name(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        date = parser.parse(text, PARSER_INFO, default=datetime(4, 1, 1), ignoretz=True)
        return date if date.year >= 1000 else None  # the default year marks a missing one
    return None


def _try_formats(text: str, formats: Sequence[str]) -> datetime | None:
    for date_format in formats:
        with suppress(ValueError):
            return datetime.strptime(text, date_format)
    return None


def find_valid_orders(dates_by_order: dict[str, HourTimestamps], counts: IntArray) -> list[str]:
    """Return the orders in `dates_by_order` that give valid dates, weighted by `counts`."""
    day_first, month_first, year_first = (~np.isnat(dates) for dates in dates_by_order.values())
    day_only_count = counts[day_first & ~month_first].sum()
    month_only_count = counts[month_first & ~day_first].sum()
    orders = ["day-first", "month-first"]
    minority_count, majority_count = sorted([day_only_count, month_only_count])
    if minority_count < MAX_TYPO_FRACTION * majority_count:
        orders = ["day-first" if day_only_count > month_only_count else "month-first"]
    year_last = np.any([~np.isnat(dates_by_order[order]) for order in orders], axis=0)
    # A typo such as 31/04/19 is a valid year-first date, so a single date is not decisive.
    year_first_margin = counts[year_first].sum() - counts[year_last].sum()
    if abs(year_first_margin) <= MAX_TYPO_FRACTION * counts[year_first | year_last].sum():
        return [*orders, "year-first"]
    return ["year-first"] if year_first_margin > 0 else orders


def select_plausible_orders(
    dates_by_order: dict[str, HourTimestamps], orders: list[str]
) -> list[str]:
    """Return those of the valid `orders` whose dates in `dates_by_order` have a plausible span.

    Nearly every date such as 24.09.19 is also valid with the year first, which is far less common.
    """
    *year_last_orders, last_order = orders
    if last_order != "year-first" or not year_last_orders:
        return orders
    dates = np.array([dates_by_order[order] for order in orders]).astype("M8[D]")
    dates = dates[:, ~np.isnat(dates).any(axis=0)]
    day_count = len(np.unique(dates[-1] - dates[-1].astype("M8[M]")))
    dates = dates[:, (dates != dates[-1]).any(axis=0)]
    if not dates.size:
        return year_last_orders
    months = dates[-1].astype("M8[M]")
    # Days that are parsed as years span decades. A monthly series is measured in months.
    year_first_span = np.ptp(months if day_count == 1 else dates[-1]).astype(int)
    if np.ptp(dates[:-1], axis=1).astype(int).min() * YEAR_FIRST_MARGIN <= year_first_span:
        return year_last_orders
    # As years, the last field would have to take each of 2001 to 2031 and no other.
    return ["year-first"] if day_count == 31 and np.ptp(months).astype(int) > 0 else orders


def are_years(numbers: FloatArray) -> bool:
    """Return whether all `numbers` are integers from MIN_YEAR to MAX_YEAR."""
    return bool(((numbers % 1 == 0) & (numbers >= MIN_YEAR) & (numbers <= MAX_YEAR)).all())


def convert_numbers_to_dates(
    numbers: FloatArray, heading_type: HeadingType
) -> HourTimestamps | None:
    """Return `numbers` as years, Unix times or spreadsheet days, if `heading_type` allows it."""
    is_valid = ~np.isnan(numbers)
    filled = np.where(is_valid, numbers, numbers[is_valid][0])
    if heading_type in ("date", "year") and are_years(filled):
        return np.where(is_valid, (filled - 1970).astype(int).astype("M8[Y]"), NO_DATE)
    if heading_type == "date":
        for epoch, hours_per_unit in EPOCH_FORMATS:
            hours = np.floor(filled * hours_per_unit + 1e-6)
            start = np.datetime64(epoch, "h")
            low, high = ((limit - start).astype(int) for limit in EPOCH_DATE_RANGE)
            if low <= hours.min() and hours.max() <= high:
                return np.where(is_valid, start + hours.astype("m8[h]"), NO_DATE)
    return None
