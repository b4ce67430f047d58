"""Known dates are formatted in many ways and read back; similar numbers stay numbers."""

from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from docprism.analysis.metadata.breakdowns import DateOptions, compute_breakdown
from docprism.common.arrays import encode_one_hot
from docprism.config.languages import LANGUAGES

FIELD_ORDERS = {"day-first": "dmy", "month-first": "mdy", "year-first": "ymd"}
MONTHLY_DATES = [f"01/{month:02}/{year:02}" for year in range(5, 25) for month in range(1, 13)]
DAYS_OF_2019 = [datetime(2019, 1, 1) + timedelta(days=index) for index in range(365)]
YEAR_HEADINGS = {
    **dict.fromkeys(["danish", "norwegian", "swedish"], "År"),
    **dict.fromkeys(["czech", "polish", "slovak"], "Rok vydania"),
    **dict.fromkeys(["indonesian", "malay"], "tahun"),
    "arabic": "السنة",
    "bulgarian": "Година",
    "catalan": "Any",
    "chinese": "发表年份",
    "dutch": "bouwjaar",
    "english": "pubYear",
    "finnish": "julkaisuvuosi",
    "greek": "Έτος",
    "french": "Année de parution",
    "german": "Baujahr",
    "gujarati": "વર્ષ",
    "hebrew": "שנה",
    "hindi": "वर्ष",
    "hungarian": "Év",
    "italian": "ANNO",
    "japanese": "発行年",
    "korean": "연도",
    "persian": "سال",
    "portuguese": "ano",
    "romanian": "An",
    "russian": "Год издания",
    "spanish": "An\u0303o",
    "turkish": "YIL",
    "ukrainian": "рік",
    "vietnamese": "Năm",
    "none": "PY",
}


def read_column(values, heading="column", order="auto"):
    """Return the breakdown record of `values` under `heading`, and each value's period."""
    mentions = encode_one_hot(np.arange(len(values)) % 2)
    record, indices, _ = compute_breakdown(
        heading, pa.array(list(map(str, values))), mentions, DateOptions(order)
    )
    return record, [record["values"][index] if index >= 0 else None for index in indices]


def generate_dates(rng):
    """Return consecutive days, scattered days, or a series with a constant day or month."""
    start = datetime(rng.integers(1985, 2024), 1, 1) + timedelta(days=int(rng.integers(365)))
    years = range(start.year, min(start.year + rng.integers(2, 25), 2027))
    day = rng.choice([1, 1, 5, 15, 28])
    return [
        [start + timedelta(days=index) for index in range(rng.integers(5, 120))],
        [start + timedelta(days=int(offset)) for offset in rng.integers(365 * len(years), size=60)],
        [datetime(year, month, day) for year in years for month in range(1, 13)],
        [datetime(year, month, day) for year in years for month in (1, 4, 7, 10)],
        [datetime(year, start.month, day) for year in years],
        [datetime(year, month, rng.integers(1, 4)) for year in years for month in range(1, 13)],
    ][rng.integers(6)]


def format_dates(dates, order, rng):
    """Return `dates` in `order`, with a random separator, time suffix and width of each field."""
    separator, suffix = rng.choice(list("/-.")), rng.choice(["", " 00:00", " 12:00:00 AM"])
    # Unpadded fields with dots, such as 1.2.10, are version numbers.
    padded_fraction = 1 if separator == "." else rng.choice([1, 1, 0, 0.5])
    century_fraction = rng.choice([0, 0, 0, 1, 0.5])
    values = []
    for date in dates:
        width = 2 if rng.random() < padded_fraction else 1
        year = f"{date:%Y}" if rng.random() < century_fraction else f"{date:%y}"
        fields = {"d": f"{date.day:0{width}}", "m": f"{date.month:0{width}}", "y": year}
        values.append(separator.join(map(fields.get, FIELD_ORDERS[order])) + suffix)
    return values


@pytest.mark.parametrize("order", FIELD_ORDERS)
def test_formatted_dates_round_trip_or_are_reported_as_ambiguous(order):
    inferred_count = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        dates = generate_dates(rng)
        values = format_dates(dates, order, rng)
        _, expected = read_column([f"{date:%Y-%m-%d}" for date in dates])
        assert read_column(values, order=order)[1] == expected, (seed, values[:3])
        record, periods = read_column(values)
        if record["ambiguous"]:
            assert order in record["note"], (seed, values[:3])
        elif order == "year-first" and periods != expected:
            # 18.08.01, 19.08.01 and 20.08.01 are three years or three days; the note states which.
            assert "if they are year-first" in record["note"], (seed, values[:3])
        else:
            assert periods == expected, (seed, values[:3])
            inferred_count += 1
    assert inferred_count >= 9


def test_monthly_dates_with_two_digit_years_require_explicit_order():
    assert read_column(MONTHLY_DATES)[0]["ambiguous"]
    _, periods = read_column(MONTHLY_DATES, order="day-first")
    assert periods == [f"20{value[-2:]}" for value in MONTHLY_DATES]


@pytest.mark.parametrize(
    ("date_format", "order"), [("%d.%m.%y", "day-first"), ("%y-%m-%d", "year-first")]
)
def test_note_names_inferred_order(date_format, order):
    record, periods = read_column([date.strftime(date_format) for date in DAYS_OF_2019])
    assert periods == [f"{date:%Y-%m}" for date in DAYS_OF_2019]
    assert f"were read {order}" in record["note"]


@pytest.mark.parametrize(
    ("date_format", "typo"), [("%d/%m/%y", "31/04/19"), ("%y/%m/%d", "19/02/30")]
)
def test_one_invalid_date_does_not_change_inferred_order(date_format, typo):
    _, periods = read_column([*(date.strftime(date_format) for date in DAYS_OF_2019), typo])
    assert periods == [*(f"{date:%Y-%m}" for date in DAYS_OF_2019), None]


def test_year_mark_overrides_order():
    record, periods = read_column(["05年1月2日", "12年1月3日", "24年1月2日"], order="day-first")
    assert (periods, record["note"]) == (["2005", "2012", "2024"], None)


@pytest.mark.parametrize(
    "heading",
    [*map(YEAR_HEADINGS.get, LANGUAGES), "sales_year", "Date", "Year of birth", "year_id"],
)
def test_integers_under_year_heading_parse_as_years(heading):
    assert read_column([1999, 2005, 2024], heading)[1] == ["1999", "2005", "2024"]


@pytest.mark.parametrize(
    ("heading", "values", "expected_kind"),
    [
        *(
            (heading, [1850, 1999, 2100], "number")
            for heading in ("price", "Preis", "km per year", "year_price", "yearly", "weight")
        ),
        ("price", [20240105, 19991231], "number"),
        ("order_id", [20240105, 20240106], "category"),
        ("date_id", [20240105, 20240106], "date"),
        ("day", [20240105, 20240106], "date"),
        *(
            (heading, [41000, 43732], "number")
            for heading in ("salary", "cost_to_date", "candidate", "total_created", "fiscal year")
        ),
        ("price_date", [41000, 43732], "date"),
        ("orderdate", [41000, 43732], "date"),
        ("revenue_to_date", [969320040, 869320040], "number"),
        ("created", [1569320040, 1469320040], "date"),
    ],
)
def test_heading_determines_whether_integers_are_dates(heading, values, expected_kind):
    assert read_column(values * 3, heading)[0]["kind"] == expected_kind


def test_note_mentions_possible_years_under_unknown_heading():
    assert "could be years" in read_column([1999, 2005], "x")[0]["note"]
    assert read_column([1999, 2005], "price")[0]["note"] is None
