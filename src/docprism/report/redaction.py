"""Redaction of input text for `quote_documents: false`. docs/report.md lists what remains."""

from collections import Counter
from collections.abc import Sequence

import pyarrow as pa

from docprism.common.arrays import Record
from docprism.pipeline.report_rows import FACET_PREFIX, POOLED_PREFIX

MIN_LABEL_COUNT = 5  # a label of fewer documents may be free text
MIN_AVERAGED_COUNT = 3  # the mean of fewer documents would disclose their values
RARE_LABEL = "(rarer labels)"


def redact_collection(overview: Record, rows: pa.Table) -> tuple[Record, pa.Table]:
    """Return `overview` and its report `rows` without texts, categories and rare labels."""
    breakdowns = redact_breakdowns(overview["columns"])
    facets = [FACET_PREFIX + breakdown["column"] for breakdown in breakdowns]
    columns = {
        name: rows[name]
        for name in rows.column_names
        if name in facets or not name.startswith((FACET_PREFIX, POOLED_PREFIX))
    }
    redacted = overview | {
        "clusters": [cluster | {"examples": [], "phrases": []} for cluster in overview["clusters"]],
        "themes": [theme | {"examples": []} for theme in overview["themes"]],
        "review": [row | {"text": None} for row in overview["review"]],
        "quotations": [],
        "columns": breakdowns,
        "confusion": _merge_rare_labels(overview["confusion"]),
    }
    return redacted, pa.table(columns | {"text": pa.nulls(len(rows), pa.string())})


def redact_topics(view: Record) -> Record:
    """Return the topic `view` without its vocabulary, except the terms that label its axes."""
    return view | {"lookup": {}, "scatter": [["", x, y] for _, x, y in view["scatter"]]}


def redact_breakdowns(breakdowns: Sequence[Record]) -> list[Record]:
    """Return the date `breakdowns`, and the numeric ones without the means of small clusters."""
    redacted = []
    for breakdown in breakdowns:
        min_count = MIN_AVERAGED_COUNT if breakdown["kind"] == "number" else 0
        tables = {
            field: [row for row in breakdown.get(field, ()) if row["documents"] >= min_count]
            for field in ("rows", "drivers")
        }
        if tables["rows"] and breakdown["kind"] in ("date", "number"):
            redacted.append(breakdown | tables)
    return redacted


def _merge_rare_labels(confusion: list[Record]) -> list[Record]:
    totals: Counter[str] = Counter()
    for row in confusion:
        totals[row["value"]] += row["documents"]
    counts: Counter[tuple[str, int]] = Counter()
    for row in confusion:
        label = row["value"] if totals[row["value"]] >= MIN_LABEL_COUNT else RARE_LABEL
        counts[label, row["cluster"]] += row["documents"]
    return [
        {"value": label, "cluster": cluster, "documents": count}
        for (label, cluster), count in counts.items()
    ]
