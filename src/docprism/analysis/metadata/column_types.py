"""Type inference for a passthrough column: dates, numbers, categories or unsupported."""

from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from docprism.analysis.metadata.dates import (
    HourTimestamps,
    are_years,
    convert_numbers_to_dates,
    find_valid_orders,
    parse_dates,
    select_plausible_orders,
)
from docprism.analysis.metadata.headings import HeadingType, classify_heading
from docprism.analysis.metadata.numbers import parse_numbers
from docprism.common.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    find_largest_indices,
    select_evenly_spaced,
)

MISSING_VALUES = ("", *"- -- ? n/a #n/a n.a. na nan nat null none unknown".split())  # noqa: SIM905
MIN_PARSED_FRACTION = 0.9  # of the non-missing cells, for a date or numeric column
SAMPLE_SIZE = 200
MAX_VALUE_LENGTH = 300  # a longer value can only be free text, and is truncated
MAX_MEAN_CATEGORY_LENGTH = 100
MAX_CATEGORIES = 60
BLANK_LABEL, OTHER_LABEL = "(blank)", "(other)"
CONSTANT_COLUMN_NOTE = "It has one value only."


class DateColumn(NamedTuple):
    """The timestamp of each distinct value, and a note for the user on how it was parsed."""

    hours: HourTimestamps
    note: str | None = None


class NumericColumn(NamedTuple):
    """The number in each distinct value, and a note for the user on how it was parsed."""

    numbers: FloatArray
    note: str | None


class CategoricalColumn(NamedTuple):
    """The category labels, most frequent first, and each distinct value's index into them."""

    labels: list[str]
    label_indices: IntArray


class UnsupportedColumn(NamedTuple):
    """A column with no breakdown, and the reason. `is_ambiguous` refers to the date order."""

    note: str
    is_ambiguous: bool = False


ParsedColumn: TypeAlias = DateColumn | NumericColumn | CategoricalColumn | UnsupportedColumn


def encode_distinct_values(column: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, IntArray]:
    """Return the distinct values of `column`, with normalized whitespace, and each cell's index."""
    cells = pa.chunked_array(column.chunks if hasattr(column, "chunks") else [column], column.type)
    strings = cells.cast(pa.large_string()).fill_null("")
    truncated = pc.utf8_slice_codeunits(strings, 0, MAX_VALUE_LENGTH)
    encoded = truncated.combine_chunks().dictionary_encode()
    values = pc.replace_substring_regex(encoded.dictionary, r"[\s\pZ]{2,}|[^\PZ ]|[\t-\r]", " ")
    return pc.utf8_trim_whitespace(values), encoded.indices.to_numpy()


def parse_column(heading: str, values: pa.Array, counts: IntArray, date_order: str) -> ParsedColumn:
    """Return the distinct `values`, which occur `counts` times, parsed as the type they fit.

    `heading` is the column's name, and `date_order` the value of the config key `dates`.
    """
    is_missing = pc.is_in(pc.utf8_lower(values), pa.array(MISSING_VALUES, values.type))
    filled_counts = np.where(is_missing.to_numpy(zero_copy_only=False), 0, counts)
    if not filled_counts.any():
        return UnsupportedColumn("It is empty.")
    heading_type = classify_heading(heading)
    # A sample of the cells decides which parsers run on all values.
    positions = select_evenly_spaced(int(filled_counts.sum()), SAMPLE_SIZE)
    sample = values.take(np.searchsorted(filled_counts.cumsum(), positions, "right"))
    is_numeric = np.isfinite(parse_numbers(sample, np.ones(len(sample), int)).values).mean() > 0.5
    # 20240105 is not a date under a heading such as "price" or "order id".
    allows_dates = not (is_numeric and heading_type in ("quantity", "identifier"))
    column = None
    if allows_dates and _is_date(parse_dates(sample)).mean() > 0.5:
        column = _parse_date_column(values, filled_counts, date_order)
    if column is None and is_numeric and heading_type != "identifier":
        column = _parse_numeric_column(values, filled_counts, heading_type)
    return column or _parse_categorical_column(values, counts)


def _is_date(dates_by_order: dict[str, HourTimestamps]) -> BoolArray:
    return np.asarray(~np.isnat(list(dates_by_order.values())).all(axis=0))


def _parse_date_column(values: pa.Array, counts: IntArray, date_order: str) -> ParsedColumn | None:
    """Return `values` as dates, in `date_order` if it is valid; None if too few are dates."""
    dates = parse_dates(values)
    if counts[_is_date(dates)].sum() < MIN_PARSED_FRACTION * counts.sum():
        return None
    valid_orders = find_valid_orders(dates, counts)
    if date_order in valid_orders:
        return DateColumn(dates[date_order])
    plausible_orders = select_plausible_orders(dates, valid_orders)
    order = plausible_orders[0]
    alternatives = [
        other
        for other in valid_orders
        if not np.array_equal(dates[other][counts > 0], dates[order][counts > 0], equal_nan=True)
    ]
    if set(alternatives) & set(plausible_orders):
        return UnsupportedColumn(
            "Its dates are ambiguous: they do not settle the order of day, month and year. "
            f"Set `dates` to {' or '.join(valid_orders)} (--dates) to get a trend.",
            is_ambiguous=True,
        )
    other_orders = " or ".join(alternatives)
    note = f"Its dates were read {order}; set `dates` (--dates) if they are {other_orders}."
    return DateColumn(dates[order], note if alternatives else None)


def _parse_numeric_column(
    values: pa.Array, counts: IntArray, heading_type: HeadingType
) -> ParsedColumn | None:
    """Return `values` as numbers or numeric dates; None for identifiers or too few numbers."""
    numbers, unit_count, is_ambiguous = parse_numbers(values, counts)
    is_valid = ~np.isnan(numbers) & (counts > 0)
    if counts[is_valid].sum() < MIN_PARSED_FRACTION * counts.sum():
        return None
    if unit_count > 1:
        note = "Its amounts are in several currencies or units, so they have no mean."
        return UnsupportedColumn(note)
    if not unit_count:
        hours = convert_numbers_to_dates(np.where(is_valid, numbers, np.nan), heading_type)
        if hours is not None:
            return DateColumn(hours)
    if _are_identifiers(values.filter(is_valid), numbers[is_valid], counts[is_valid]):
        return None
    if heading_type == "unknown" and not unit_count and are_years(numbers[is_valid]):
        note = "Its numbers could be years. For a trend, put 'year' in its heading."
        return NumericColumn(numbers, note)
    note = "Its numbers were read with a decimal point; a decimal comma would fit them too."
    return NumericColumn(numbers, note if is_ambiguous else None)


def _are_identifiers(values: pa.Array, numbers: FloatArray, counts: IntArray) -> bool:
    """Return whether `values` are digit strings that are zero-padded, serial or uniformly long."""
    if not pc.all(pc.ascii_is_decimal(values)).as_py():
        return False
    lengths = pc.binary_length(values).to_numpy()
    is_padded = pc.any(pc.match_substring_regex(values, r"^0\d\d")).as_py()
    is_unique = len(values) >= max(20, 0.98 * counts.sum())
    is_serial = np.ptp(numbers) < 2 * len(values)
    is_fixed_width = lengths.min() >= 6 and np.ptp(lengths) == 0
    return bool(is_padded or lengths.min() >= 10 or (is_unique and (is_serial or is_fixed_width)))


def _parse_categorical_column(values: pa.Array, counts: IntArray) -> ParsedColumn:
    """Return `values` as case-insensitive categories, labeled by their most frequent variants."""
    encoded = pc.utf8_lower(values).dictionary_encode()
    categories, lengths = encoded.indices.to_numpy(), pc.utf8_length(encoded.dictionary).to_numpy()
    sizes = np.bincount(categories, counts)
    if np.count_nonzero(sizes) < 2:
        return UnsupportedColumn(CONSTANT_COLUMN_NOTE)
    nonblank_sizes = np.where(lengths > 0, sizes, 0)
    alphabetical = pc.sort_indices(encoded.dictionary).to_numpy()
    frequent = alphabetical[find_largest_indices(sizes[alphabetical], MAX_CATEGORIES)]
    frequent = frequent[sizes[frequent] > 1]
    if (
        np.count_nonzero(nonblank_sizes == 1) > nonblank_sizes.sum() / 2
        or nonblank_sizes[frequent].sum() < nonblank_sizes.sum() / 5
        or nonblank_sizes @ lengths > MAX_MEAN_CATEGORY_LENGTH * nonblank_sizes.sum()
    ):
        return UnsupportedColumn("It holds free text or ids: too few of its values recur.")
    labels, label_indices = [], np.full(len(sizes), len(frequent))
    for index, category in enumerate(frequent):
        variants = np.flatnonzero(categories == category)
        labels.append(values[variants[counts[variants].argmax()]].as_py() or BLANK_LABEL)
        label_indices[category] = index
    if sizes[frequent].sum() < sizes.sum():
        if OTHER_LABEL not in labels:
            labels.append(OTHER_LABEL)
        label_indices[label_indices == len(frequent)] = labels.index(OTHER_LABEL)
    return CategoricalColumn(labels, label_indices[categories])
