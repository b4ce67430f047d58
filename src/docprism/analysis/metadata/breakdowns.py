"""Breakdowns of the clusters by a passthrough column, and their change between collections."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from docprism.analysis.metadata import column_types, drivers
from docprism.analysis.metadata.dates import (
    NO_DATE,
    HourTimestamps,
    format_timestamp,
    parse_comparison_date,
)
from docprism.analysis.metadata.group_tests import (
    Contrasts,
    apply_holm,
    compare_group_means,
    compute_fisher_p_values,
    compute_wilson_interval,
    label_significant_differences,
)
from docprism.analysis.metadata.growth import compute_growth_test
from docprism.analysis.metadata.mentions import cross_tabulate, find_assigned_rows
from docprism.analysis.metadata.periods import MAX_REQUESTED_PERIODS, Timeline, build_timeline
from docprism.common.arrays import (
    FloatArray,
    IntArray,
    Record,
    SparseMatrix,
    count_document_frequencies,
)

MAX_FACET_VALUES = 11  # a numeric column with this few values, such as a rating, is also a filter
TREND_TEST, STEP_TEST = "trend", "before-after"


class DateOptions(NamedTuple):
    """The config keys `dates`, `period` and `compare_at`."""

    order: str = "auto"
    period: str = "auto"
    compare_at: str | None = None


DEFAULT_DATE_OPTIONS = DateOptions()


class Breakdown(NamedTuple):
    """A column's `record` (its kind, a note, facet values and table rows) and facet indices."""

    record: Record
    facet_indices: IntArray  # each document's index into record["values"], or -1
    numbers: FloatArray | None = None  # each document's, or NaN, if the column has drivers


def compute_breakdown(
    heading: str,
    column: pa.Array | pa.ChunkedArray,
    mentions: SparseMatrix,
    date_options: DateOptions = DEFAULT_DATE_OPTIONS,
    lengths: IntArray | None = None,
) -> Breakdown:
    """Return the breakdown of the clusters in `mentions` by `column`, ignoring empty rows.

    `heading` is the column's name, and `lengths` has the documents' lengths, to adjust drivers for.
    """
    values, value_indices = column_types.encode_distinct_values(column)
    is_assigned = find_assigned_rows(mentions)
    codes, mentions = value_indices[is_assigned], mentions[is_assigned]
    counts = np.bincount(codes, minlength=len(values))
    fields: Record
    document_numbers = None
    match column_types.parse_column(heading, values, counts, date_options.order):
        case column_types.DateColumn(hours, note):
            timeline = build_timeline(hours, counts, date_options.period)
            fields, facets = _compute_trends(timeline, codes, mentions, note)
            if fields.get("rows"):
                hours = np.where(facets >= 0, hours, NO_DATE)
                fields |= _compute_growth(hours, codes, mentions, date_options)
                fields["warnings"] += _list_period_warnings(timeline, date_options.period)
            elif date_options.period != "auto":
                fields["note"] = (
                    f"Its dates are all in one {timeline.period.name}, so it has no trend."
                )
                fields["warnings"] = [fields["note"]]
        case column_types.NumericColumn(numbers, note):
            lengths = None if lengths is None else lengths[is_assigned]
            fields, facets = _compute_means(numbers, codes, mentions, lengths, note)
            document_numbers = numbers[value_indices] if "drivers" in fields else None
        case column_types.CategoricalColumn(labels, facets):
            rows = _compute_segments(labels, facets[codes], mentions)
            fields = {"kind": "category", "values": labels, "rows": rows}
        case column_types.UnsupportedColumn(note, is_ambiguous):
            fields, facets = {"note": note, "ambiguous": is_ambiguous}, np.full(len(values), -1)
    defaults: Record = {"kind": "none", "note": None, "ambiguous": False, "period": None}
    record = {"column": heading, **defaults, "values": [], "rows": [], **fields}
    facets = np.where(facets < len(record["values"]), facets, -1)
    return Breakdown(record, facets[value_indices], document_numbers)


def _compute_trends(
    timeline: Timeline, codes: IntArray, mentions: SparseMatrix, note: str | None
) -> tuple[Record, IntArray]:
    """Return a date column's fields and facets. `codes` has each document's value index."""
    period, start_times, facets = timeline
    if len(start_times) == 1:
        return {"note": column_types.CONSTANT_COLUMN_NOTE}, facets
    labels = list(map(period.format_label, start_times))
    cluster_numbers, table, totals = cross_tabulate(mentions, facets[codes], len(labels))
    nonempty = np.flatnonzero(totals)
    table, totals = table[:, nonempty], totals[nonempty]
    low, high = compute_wilson_interval(table, totals)
    rows = _build_records(
        cluster=cluster_numbers[:, None],
        period=np.array(labels)[nonempty],
        start=np.array([start.date().isoformat() for start in start_times])[nonempty],
        documents=table,
        total=totals,
        share=(table / totals).round(4),
        ci_low=low.round(4),
        ci_high=high.round(4),
    )
    note = _extend_note(note, len(codes) - totals.sum(), "no date, or one far from all the others")
    fields = {"kind": "date", "note": note, "period": period.name, "values": labels, "rows": rows}
    return fields, facets


def _list_period_warnings(timeline: Timeline, requested: str) -> list[str]:
    """Return a warning if the period of `timeline` is not the `requested` one."""
    warning = (
        f"Its period is the {timeline.period.name}, since its dates are too coarse for "
        f"`period: {requested}` or would give over {MAX_REQUESTED_PERIODS:,} periods."
    )
    return [] if requested in ("auto", timeline.period.name) else [warning]


def _compute_growth(
    hours: HourTimestamps, codes: IntArray, mentions: SparseMatrix, options: DateOptions
) -> Record:
    """Return a date column's growth rows and warnings. `codes` indexes `hours` per document."""
    splits: dict[str, np.datetime64 | None] = {TREND_TEST: None}
    if options.compare_at is not None:
        splits[STEP_TEST] = parse_comparison_date(options.compare_at, options.order)
    tests = {
        name: test
        for name, split in splits.items()
        if (test := compute_growth_test(hours, codes, mentions, split))
    }
    p_values = apply_holm(np.array([test.p_values for test in tests.values()]))
    rows = []
    for (name, test), adjusted in zip(tests.items(), p_values, strict=True):
        rows += _build_records(
            cluster=test.cluster_numbers,
            test=np.array(name),
            split=np.array(format_timestamp(test.split)),
            documents=test.sizes,
            **_build_change_columns(test.shares, adjusted, "rose", "fell"),
        )
    warning = (
        f"Its dates are all on one side of `compare_at: {options.compare_at}`. "
        "Give a date between the first and the last."
    )
    return {"growth": rows, "warnings": [] if len(tests) == len(splits) else [warning]}


def _compute_means(
    numbers: FloatArray,
    codes: IntArray,
    mentions: SparseMatrix,
    lengths: IntArray | None,
    note: str | None,
) -> tuple[Record, IntArray]:
    """Return a numeric column's fields and facets. `codes` indexes `numbers` per document."""
    is_valid = ~np.isnan(numbers[codes])
    values = numbers[codes[is_valid]]
    levels, facets = np.unique(values), np.full(len(numbers), -1)
    if len(levels) == 1:
        return {"note": column_types.CONSTANT_COLUMN_NOTE}, facets
    mentions = mentions[is_valid]
    sizes = count_document_frequencies(mentions)
    labels = np.flatnonzero(sizes)
    mentions = mentions[:, labels]
    estimates, differences = compare_group_means(values, mentions)
    means, half_widths = estimates.estimates, estimates.compute_half_widths()
    p_values = apply_holm(np.nan_to_num(differences.compute_p_values(), nan=1.0))
    rows = _build_records(
        cluster=labels + 1,
        documents=sizes[labels],
        mean=_round_significant(means, 10),
        ci_low=_round_significant(means - half_widths, 10),
        ci_high=_round_significant(means + half_widths, 10),
        overall=_round_significant(np.array(values.mean()), 10),
        p_adjusted=_round_significant(p_values, 3),
        difference=label_significant_differences(means - values.mean(), p_values),
    )
    note = _extend_note(note, np.count_nonzero(~is_valid), "no number")
    fields: Record = {"kind": "number", "note": note, "rows": rows}
    lengths = None if lengths is None else lengths[is_valid]
    fields["drivers"] = _compute_drivers(values, mentions, lengths, labels, differences)
    if len(levels) <= MAX_FACET_VALUES:
        fields["values"] = [f"{level:.12g}" for level in levels]
        facets = np.where(np.isin(numbers, levels), np.searchsorted(levels, numbers), -1)
    return fields, facets


def _compute_drivers(
    values: FloatArray,
    mentions: SparseMatrix,
    lengths: IntArray | None,
    labels: IntArray,
    differences: Contrasts,
) -> list[Record]:
    """Return the effect on `values` of each column of `mentions`, whose clusters have `labels`.

    Clusters that do not overlap need no adjustment, and keep their `differences` from the rest.
    """
    sizes = count_document_frequencies(mentions)
    if is_adjusted := drivers.has_overlapping_clusters(mentions):
        differences = drivers.regress_on_mentions(values, mentions, lengths)
    is_supported = np.minimum(sizes, len(values) - sizes) >= drivers.MIN_DOCUMENTS
    effects = np.where(is_supported, differences.estimates, np.nan)
    half_widths = differences.compute_half_widths()
    p_values = apply_holm(np.where(is_supported, differences.compute_p_values(), np.nan))
    return _build_records(
        cluster=labels + 1,
        documents=sizes,
        share=(sizes / len(values)).round(4),
        effect=_round_significant(effects, 6),
        ci_low=_round_significant(effects - half_widths, 6),
        ci_high=_round_significant(effects + half_widths, 6),
        impact=_round_significant(effects * sizes / len(values), 6),
        adjusted=np.array(is_adjusted),
        p_adjusted=_round_significant(p_values, 3),
        difference=label_significant_differences(effects, p_values),
    )


def _compute_segments(
    labels: list[str], categories: IntArray, mentions: SparseMatrix
) -> list[Record]:
    """Return a row per cluster and label. `categories` indexes `labels` per document."""
    cluster_numbers, table, totals = cross_tabulate(mentions, categories, len(labels))
    proportions = table / table.sum(axis=1, keepdims=True)
    overall = totals / totals.sum()
    p_values = compute_fisher_p_values(table, totals)
    return _build_records(
        cluster=cluster_numbers[:, None],
        value=np.array(labels, object),
        documents=table,
        share=proportions.round(4),
        overall=overall.round(4),
        p_adjusted=_round_significant(p_values, 3),
        difference=label_significant_differences(proportions - overall, p_values),
    )


def compare_cluster_sizes(
    fitted_sizes: IntArray, fitted_document_count: int, mentions: SparseMatrix
) -> list[Record]:
    """Return each cluster's proportion at fit time and in `mentions`, with Fisher's test.

    `fitted_sizes` counts, by label, the `fitted_document_count` documents that had a cluster.
    """
    sizes = count_document_frequencies(mentions)
    totals = np.array([fitted_document_count, np.count_nonzero(find_assigned_rows(mentions))])
    if not totals.all():
        return []
    table = np.zeros((max(len(fitted_sizes), len(sizes)), 2), int)
    table[: len(fitted_sizes), 0], table[: len(sizes), 1] = fitted_sizes, sizes
    labels = np.flatnonzero(table.any(axis=1))
    table = table[labels]
    # A cluster without fitted documents was added later, so its earlier proportion is unknown.
    p_values = np.where(table[:, 0] > 0, compute_fisher_p_values(table, totals)[:, 0], 1)
    return _build_records(
        cluster=labels + 1,
        before=table[:, 0],
        after=table[:, 1],
        **_build_change_columns(table / totals, p_values, "grew", "shrank"),
    )


def _build_change_columns(
    shares: FloatArray, p_values: FloatArray, positive: str, negative: str
) -> dict[str, NDArray[Any]]:
    """Return the columns for `shares` of shape (clusters, 2), with a verdict by `p_values`."""
    before, after = shares.T
    return {
        "share_before": before.round(4),
        "share_after": after.round(4),
        "change": (after - before).round(4),
        "p_adjusted": _round_significant(p_values, 3),
        "verdict": label_significant_differences(after - before, p_values, positive, negative),
    }


def _build_records(**columns: NDArray[Any]) -> list[Record]:
    """Return a record for each element of the arrays `columns`, broadcast against each other."""
    values = [array.ravel().tolist() for array in np.broadcast_arrays(*columns.values())]
    return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]


def _round_significant(values: FloatArray, digits: int) -> NDArray[np.object_]:
    """Return `values` rounded to `digits` significant digits, with None for NaN."""
    rounded = [None if np.isnan(value) else float(f"{value:.{digits}g}") for value in values.flat]
    return np.array(rounded, object).reshape(values.shape)


def _extend_note(note: str | None, skipped_count: int | np.integer[Any], reason: str) -> str | None:
    """Return `note`, followed by `skipped_count` and its `reason` if any document was skipped."""
    extended = f"{note or ''} Documents left out for having {reason}: {skipped_count:,}.".lstrip()
    return extended if skipped_count else note
