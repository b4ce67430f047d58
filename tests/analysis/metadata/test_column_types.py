"""Type inference and parsing of passthrough columns, on formatted known dates and numbers."""

from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import numpy as np
import pyarrow as pa
import pytest

from docprism.analysis.metadata.breakdowns import DateOptions, compute_breakdown
from docprism.common.arrays import encode_one_hot

TIMESTAMPS = [datetime(2015, 2, 17, 10, 14, 5) + timedelta(hours=19 * step) for step in range(400)]
GERMAN_MONTHS = "Januar Februar März April Mai Juni Juli August September Oktober November Dezember"


def compute_column_breakdown(values, heading="column", dates="auto"):
    mentions = encode_one_hot(np.arange(len(values)) % 2)
    return compute_breakdown(heading, pa.array(values, pa.string()), mentions, DateOptions(dates))


def get_facet_values(values, **options):
    record, facet_indices, _ = compute_column_breakdown(values, **options)
    return [record["values"][index] if index >= 0 else None for index in facet_indices]


def compute_overall_mean(values):
    return compute_column_breakdown(values).record["rows"][0]["overall"]


@pytest.mark.parametrize(
    "format_value",
    [
        *(
            ("{:" + date_format + "}").format
            for date_format in (
                *("%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%d-%b-%y", "%d.%m.%y", "%m/%d/%y"),
                *("%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M:%S+05:30", "%Y-%m-%d %H:%M:%S UTC"),
                *("%a %b %d %H:%M:%S +0000 %Y", "%B %d, %Y", "%A, %d %B %Y at %H:%M", "%b %Y"),
                *("%Y%m%d", "%Y-%m", "%m/%Y", "%y-%m-%d", "%Y/%m/%d %I:%M:%S %p GMT+2", "%d%b%Y"),
                *("%d %b %Y %H:%M:%S -0500 (EST)", " %d-%m-%Y\u00a0%H:%M "),
            )
        ),
        lambda date: f"{date.year}/{date.month}/{date.day}",
        lambda date: f"{date.year}年{date.month}月{date.day}日",
        lambda date: f"{date.day}. {GERMAN_MONTHS.split()[date.month - 1]} {date.year}",
        lambda date: format_datetime(date.replace(tzinfo=UTC)),
        lambda date: str(int(date.replace(tzinfo=UTC).timestamp())),
        lambda date: str((date - datetime(1899, 12, 30)).days),
    ],
)
def test_date_formats_parse_to_expected_month(format_value):
    values = list(map(format_value, TIMESTAMPS))
    assert get_facet_values(values, heading="created_utc") == [
        f"{timestamp:%Y-%m}" for timestamp in TIMESTAMPS
    ], values[0]


@pytest.mark.parametrize(
    ("hours", "date_format"),
    [(0.03, "%Y-%m-%d %H:00"), (0.5, "%Y-%m-%d"), (4, "%G-W%V"), (200, "%Y")],
)
def test_period_depends_on_date_span(hours, date_format):
    timestamps = [TIMESTAMPS[0] + timedelta(hours=hours * step) for step in range(400)]
    values = [f"{timestamp:%b %d, %Y %I:%M %p}" for timestamp in timestamps]
    assert get_facet_values(values) == [timestamp.strftime(date_format) for timestamp in timestamps]


def test_few_old_dates_do_not_coarsen_period():
    dates = [f"2019-{1 + index % 8:02}-15" for index in range(400)] + ["2017-03-02"] * 12
    assert get_facet_values(dates) == [date[:7] for date in dates]


def test_dates_are_binned_into_calendar_years_and_quarters():
    assert get_facet_values(["2001", "2003.0", "", "2003"], heading="year") == [
        "2001",
        "2003",
        None,
        "2003",
    ]
    assert get_facet_values(["2019-03-31", "2019-04-01", "2020-12-31"]) == [
        "2019-Q1",
        "2019-Q2",
        "2020-Q4",
    ]


def test_ambiguous_dates_require_explicit_order():
    values = ["01/02/2020", "01/03/2020", "01/04/2020"]
    record = compute_column_breakdown(values).record
    assert (record["kind"], record["ambiguous"], record["rows"]) == ("none", True, [])
    assert "--dates" in record["note"]
    assert get_facet_values(values, dates="day-first") == ["2020-02", "2020-03", "2020-04"]
    assert get_facet_values(values, dates="month-first") == [
        "2020-01-02",
        "2020-01-03",
        "2020-01-04",
    ]


def test_order_is_inferred_from_one_date_unless_orders_are_mixed():
    assert get_facet_values(["01/02/2020", "01/12/2020", "13/07/2020"])[:2] == [
        "2020-02",
        "2020-12",
    ]
    assert get_facet_values(["02/01/2020", "12/25/2020"], dates="day-first") == [
        "2020-02",
        "2020-12",
    ]
    assert compute_column_breakdown(["13/01/2020", "01/14/2020"] * 5).record["ambiguous"]


def test_blank_and_placeholder_dates_are_skipped_and_counted():
    values = [f"{timestamp:%Y-%m-%d}" for timestamp in TIMESTAMPS] + [
        "1900-01-01",
        "9999-12-31",
        "n/a",
        None,
        "x",
    ]
    record, facet_indices, _ = compute_column_breakdown(values)
    assert (record["period"], facet_indices[-5:].tolist()) == ("month", [-1] * 5)
    assert record["note"].endswith(": 5.")


@pytest.mark.parametrize(
    "format_value",
    [
        "{:.2f}".format,
        "${:,.2f}".format,
        "{:.6e}".format,
        "{:+.2f} %".format,
        lambda number: f"{number:,.2f} €".translate(str.maketrans(",.", ".,")),
        lambda number: f"EUR {number:,.2f}".translate(str.maketrans(",.-", "\u202f,−")),
        lambda number: f"{number:,.2f}".replace(",", "'"),
        lambda number: f"(£{-number:,.2f})" if number < 0 else f"£{number:,.2f}",
    ],
)
def test_number_formats_parse_to_expected_mean(format_value):
    numbers = np.random.default_rng(0).normal(500, 2000, 50).round(2)
    assert compute_overall_mean([*map(format_value, numbers), "", "N/A", None]) == pytest.approx(
        numbers.mean()
    )


def test_column_uses_one_decimal_separator():
    assert compute_overall_mean(["1,250", "2,5"]) == 1.875
    assert compute_overall_mean(["1,250", "2.5"]) == 626.25
    assert "decimal comma" in compute_column_breakdown(["1.250", "850"]).record["note"]


@pytest.mark.parametrize(
    ("heading", "values", "kind"),
    [
        ("stars", list("12345") * 8, "number"),
        ("ticket", [str(100 + index) for index in range(40)], "none"),
        ("ticket", [str(3_000_000 + 7919 * step) for step in range(40)], "none"),
        ("storeId", ["17", "230"] * 20, "category"),
        ("area", ["02139", "94110"] * 20, "category"),
        ("app", ["4.1.12", "4.2.10"] * 20, "category"),
        ("month", ["May", "June"] * 20, "category"),
        ("title", [f"a remark of May, number {index}" for index in range(40)], "none"),
        ("reply", ["Thank you. " * 30, "Sorry. " * 30] * 20, "none"),
        ("price", ["$5", "€7"] * 20, "none"),
        *(("same", [value] * 4, "none") for value in ("x", "3", "2020-01-31", "", None)),
        ("nothing", [], "none"),
    ],
)
def test_column_kind_is_inferred(heading, values, kind):
    record = compute_column_breakdown(values, heading).record
    assert record["kind"] == kind
    assert bool(record["rows"]) == (kind != "none") == (record["note"] is None)


def test_categories_ignore_case_and_whitespace_and_pool_rare_values():
    values = ["Web", "Web", " web ", "Phone", "Phone", "", None, "Fax"]
    assert get_facet_values(values) == [*["Web"] * 3, *["Phone"] * 2, *["(blank)"] * 2, "(other)"]
