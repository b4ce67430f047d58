"""Parsing of localized numbers. A column has one decimal separator throughout."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from docprism.common.arrays import FloatArray, IntArray

UNIT_PATTERN = r"(?P<unit>[A-Z]{0,2}\p{Sc}|%|\b(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|kr)\b)"
NORMALIZATION_RULES = (
    (rf" ?{UNIT_PATTERN} ?", ""),
    (r"^\((.*)\)$|^[−–](.*)", r"-\1\2"),  # accounting notation has negatives in parentheses
    (r"[ '’](\d{3})", r"\1"),
)
MAX_MAGNITUDE = 1e100  # squares must not overflow


class ParsedNumbers(NamedTuple):
    """The numbers of a column, and what was inferred about their format."""

    values: FloatArray  # NaN where parsing failed
    unit_count: int  # distinct currencies and percent signs
    is_ambiguous: bool  # a decimal comma would parse as many cells, with other values


def parse_numbers(values: pa.Array, counts: IntArray) -> ParsedNumbers:
    """Return `values` as numbers, with the decimal separator that parses the most of `counts`."""
    unit_count = pc.count_distinct(pc.extract_regex(values, UNIT_PATTERN).flatten()[0]).as_py()
    for pattern, replacement in NORMALIZATION_RULES:
        values = pc.replace_substring_regex(values, pattern, replacement)
    with_point, with_comma = _parse_floats(values, ".", ","), _parse_floats(values, ",", ".")
    point_margin = counts[~np.isnan(with_point)].sum() - counts[~np.isnan(with_comma)].sum()
    is_ambiguous = point_margin == 0 and not np.array_equal(with_point, with_comma, equal_nan=True)
    numbers = with_comma if point_margin < 0 else with_point
    return ParsedNumbers(numbers, unit_count, bool(is_ambiguous))


def _parse_floats(values: pa.Array, decimal: str, thousands: str) -> FloatArray:
    """Return `values` parsed with the separators `decimal` and `thousands`; NaN if invalid."""
    integer = rf"\d+|[1-9]\d{{0,2}}(?:[{thousands}]\d\d)*(?:[{thousands}]\d{{3}})+"
    pattern = rf"^[-+]?(?:(?:{integer})(?:[{decimal}]\d+)?|[{decimal}]\d+)(?:[eE][-+]?\d\d?)?$"
    matches = pc.if_else(pc.match_substring_regex(values, pattern), values, None)
    normalized = pc.replace_substring(pc.replace_substring(matches, thousands, ""), decimal, ".")
    numbers = normalized.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.abs(numbers) < MAX_MAGNITUDE, numbers, np.nan)
