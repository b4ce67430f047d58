"""The result tables that hold the breakdowns: their columns, and their rows from the records."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from docprism.common.arrays import Record


class BreakdownTable(NamedTuple):
    """The kind of passthrough column that a result table covers, and the table's columns."""

    kind: str
    columns: tuple[str, ...]
    field: str = "rows"  # of a breakdown's record


KEY_COLUMNS = "column", "cluster", "name"
INTERVAL_COLUMNS = "ci_low", "ci_high"
TEST_COLUMNS = "overall", "p_adjusted", "difference"
BREAKDOWN_TABLES = {
    "trends": BreakdownTable(
        "date", (*KEY_COLUMNS, "period", "start", "documents", "total", "share", *INTERVAL_COLUMNS)
    ),
    "means": BreakdownTable(
        "number", (*KEY_COLUMNS, "documents", "mean", *INTERVAL_COLUMNS, *TEST_COLUMNS)
    ),
    "segments": BreakdownTable(
        "category", (*KEY_COLUMNS, "value", "documents", "share", *TEST_COLUMNS)
    ),
    "drivers": BreakdownTable(
        "number",
        (
            *KEY_COLUMNS,
            "documents",
            "share",
            "effect",
            *INTERVAL_COLUMNS,
            "impact",
            "adjusted",
            *TEST_COLUMNS[1:],
        ),
        "drivers",
    ),
    "growth": BreakdownTable(
        "date",
        (
            *KEY_COLUMNS,
            "test",
            "split",
            "documents",
            "share_before",
            "share_after",
            "change",
            "p_adjusted",
            "verdict",
        ),
        "growth",
    ),
}
CHANGE_COLUMNS = (
    *("cluster", "before", "after", "share_before", "share_after"),
    *("change", "p_adjusted", "verdict"),
)


def flatten_breakdown_rows(
    table: str, records: Sequence[Record], names: Mapping[int, str]
) -> list[Record]:
    """Return the rows that `records` have for `table`, with cluster `names` by cluster number."""
    kind, _, field = BREAKDOWN_TABLES[table]
    return [
        {"column": record["column"], "name": names.get(row["cluster"], ""), **row}
        for record in records
        if record["kind"] == kind
        for row in record.get(field, ())  # results of older versions have only "rows"
    ]
