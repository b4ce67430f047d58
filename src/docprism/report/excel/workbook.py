"""The workbook clusters.xlsx: a collection's clusters, documents and breakdowns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from docprism.analysis.metadata.breakdown_tables import (
    BREAKDOWN_TABLES,
    CHANGE_COLUMNS,
    flatten_breakdown_rows,
)
from docprism.analysis.overview import truncate_example
from docprism.common.arrays import Record
from docprism.pipeline.prediction import LEADING_COLUMNS, TRAILING_COLUMNS
from docprism.report.excel.passage_sheets import (
    MentionTables,
    add_mention_sheet,
    add_quotation_sheet,
)
from docprism.report.excel.sheet_writer import (
    EXCEL_MAX_CHARACTERS,
    SheetColumn,
    WorkbookWriter,
    create_workbook,
)
from docprism.report.redaction import redact_breakdowns
from docprism.report.tables.cluster_tables import (
    list_category_records,
    list_quotation_records,
    list_review_records,
)
from docprism.storage.file_io import iter_rows
from docprism.storage.result_tables import CATEGORY_COLUMNS, REVIEW_COLUMNS

# These limits keep the time to write the Documents sheet small relative to the run.
MAX_CELLS = 1_000_000
MAX_CHARACTERS = 50_000_000
PASSTHROUGH_PREFIX = "carried:"

COLUMNS = {
    "id": SheetColumn("id", "text", 14),
    "cluster": SheetColumn("cluster", "plain"),
    "name": SheetColumn("name", "text", 32),
    "group": SheetColumn("group", "plain"),
    "group_name": SheetColumn("group name", "text", 26),
    "subcluster": SheetColumn("subcluster", "plain"),
    "subcluster_name": SheetColumn("subcluster name", "text", 32),
    "size": SheetColumn("documents", "count"),
    "share": SheetColumn("share", "percent"),
    "stability": SheetColumn("stability", "decimal"),
    "coverage": SheetColumn("name coverage", "percent"),
    "outliers": SheetColumn("outliers", "count"),
    "terms": SheetColumn("words", "wrapped", 36),
    "phrases": SheetColumn("phrases", "wrapped", 36),
    "probability": SheetColumn("probability", "decimal"),
    "outlier": SheetColumn("outlier", "plain"),
    "text": SheetColumn("text", "plain", 90),  # Excel shows a long cell of the text format as ####
    "column": SheetColumn("column", "text", 20),
    "period": SheetColumn("period", "text", 16),
    "start": SheetColumn("first day", "text"),
    "value": SheetColumn("value", "text", 30),
    "documents": SheetColumn("documents", "count"),
    "total": SheetColumn("all documents", "count"),
    "ci_low": SheetColumn("95% from", "percent"),
    "ci_high": SheetColumn("95% to", "percent"),
    "overall": SheetColumn("overall", "percent"),
    "p_adjusted": SheetColumn("adjusted p", "p_value"),
    "difference": SheetColumn("clearly", "text"),
    "before": SheetColumn("before", "count"),
    "after": SheetColumn("now", "count"),
    "share_before": SheetColumn("share before", "percent"),
    "share_after": SheetColumn("share now", "percent"),
    "change": SheetColumn("change", "change"),
    "verdict": SheetColumn("clearly", "text"),
    "examples": SheetColumn("examples", "count"),
    "precision": SheetColumn("precision", "percent"),
    "precision_low": SheetColumn("precision, 95% from", "percent"),
    "precision_high": SheetColumn("precision, 95% to", "percent"),
    "recall": SheetColumn("recall", "percent"),
    "recall_low": SheetColumn("recall, 95% from", "percent"),
    "recall_high": SheetColumn("recall, 95% to", "percent"),
    "overlaps": SheetColumn("overlaps with", "wrapped", 36),
    "second_cluster": SheetColumn("second choice", "plain"),
    "second_name": SheetColumn("its name", "text", 32),
}
MEAN_COLUMNS = COLUMNS | {
    "mean": SheetColumn("mean", "precise", 14),
    "ci_low": SheetColumn("95% from", "precise", 14),
    "ci_high": SheetColumn("95% to", "precise", 14),
    "overall": SheetColumn("overall", "precise", 14),
    "effect": SheetColumn("effect", "precise", 14),
    "impact": SheetColumn("impact on the mean", "precise", 14),
    "adjusted": SheetColumn("adjusted for other clusters", "plain"),
}
DATE_COLUMNS = COLUMNS | {
    "test": SheetColumn("test", "text", 14),
    "split": SheetColumn("split at", "text", 16),
    "share_after": SheetColumn("share since", "percent"),
}
COLUMNS_BY_KIND = {"number": MEAN_COLUMNS, "date": DATE_COLUMNS}
CLUSTER_FIELDS = "cluster", "name", "group", "group_name", "size", "share", "stability", "outliers"
DOCUMENT_FIELDS = (
    *("id", "cluster", "name", "probability", "group", "group_name"),
    *("subcluster", "subcluster_name", "outlier", "text"),
)
SHEET_NOTES = {
    "trends": "Trends: each cluster's share of the documents of each period.",
    "means": "Means: each cluster's mean, beside the mean of all documents.",
    "segments": "Segments: each value's share of the cluster, beside its share of all documents.",
    "drivers": "Drivers: the effect is how far the documents that mention a cluster differ from "
    "those that do not. It is an association, not a cause. The impact is effect times share.",
    "growth": "Growth: each cluster's share before the split and since. 'Clearly' marks a change "
    "that neither chance nor a single burst explains.",
}
VALIDATION_NOTE = (
    "Categories: precision and recall are cross-validated on your examples. Precision is how often "
    "an example that is put in a category belongs there, and recall how often one that belongs "
    "there is put in it."
)
SIGNIFICANCE_NOTE = (
    "'Clearly' marks a difference from the other documents that chance does not explain: "
    "p is below 0.05, after adjusting for the number of comparisons."
)


def write_cluster_workbook(
    path: Path,
    overview: Record,
    batches: Iterable[tuple[pa.Table, Any]],
    document_count: int,
    include_text: bool,
    mentions: MentionTables | None = None,
) -> None:
    """Write the workbook of `overview` and `document_count` documents to `path`.

    Each of `batches` is a table of assignments and its texts (None for a matrix input).
    `mentions` is for a collection that is split into passages.
    """
    levels = {"group": overview["groups"], "subcluster": overview["subclusters"]}
    fields = [
        name
        for name in (*LEADING_COLUMNS, *TRAILING_COLUMNS)
        if not name.endswith("_name") and levels.get(name, True)
    ]

    def iter_tables() -> Iterator[pa.Table]:
        for assignments, texts in batches:
            passthrough = assignments.column_names[len(LEADING_COLUMNS) : -len(TRAILING_COLUMNS)]
            prefixed = [PASSTHROUGH_PREFIX + name for name in passthrough]
            table = assignments.select(fields + passthrough).rename_columns(fields + prefixed)
            yield table if texts is None else table.append_column("text", texts)

    write_workbook(path, overview, iter_tables(), document_count, include_text, mentions)


def write_workbook(
    path: Path,
    overview: Record,
    documents: Iterable[pa.Table],
    document_count: int,
    include_text: bool,
    mentions: MentionTables | None = None,
) -> None:
    """Write the clusters, breakdowns, changes and themes of `overview`, and `mentions`, to `path`.

    `documents` has `document_count` rows, and is consumed only up to the size limits. Its columns
    are any of DOCUMENT_FIELDS but the names, and the passthrough columns with PASSTHROUGH_PREFIX.
    """
    clusters, breakdowns, changes = overview["clusters"], overview["columns"], overview["changes"]
    names = {cluster["cluster"]: cluster["name"] for cluster in clusters}
    subclusters = [
        {"cluster": cluster, "name": name, "subcluster_name": subcluster["name"]}
        | {"subcluster": subcluster["subcluster"], "size": subcluster["size"]}
        | {"coverage": subcluster.get("coverage")}
        for cluster, name in names.items()
        for subcluster in overview["subclusters"]
        if subcluster["cluster"] == cluster
    ]
    with create_workbook(path) as writer:
        _add_clusters(writer, "Clusters", clusters, include_text)
        _add_categories(writer, overview, include_text)
        _add_records(writer, "Subclusters", (*DOCUMENT_FIELDS, "size", "coverage"), subclusters)
        row_count = _add_documents(writer, documents, clusters, subclusters, include_text)
        if row_count < document_count:
            writer.notes.append(
                f"Documents: only the first {row_count:,} of {document_count:,} are here, since "
                f"the sheet stops at {MAX_CELLS:,} cells or {MAX_CHARACTERS:,} characters. "
                "assignments.csv has them all, and the other sheets count them all."
            )
        if mentions:
            add_mention_sheet(writer, names, mentions, document_count)
        add_quotation_sheet(writer, list_quotation_records(overview) if include_text else [])
        _add_breakdowns(
            writer, breakdowns if include_text else redact_breakdowns(breakdowns), names
        )
        named_changes = [row | {"name": names.get(row["cluster"])} for row in changes]
        _add_records(writer, "Changes", ("cluster", "name", *CHANGE_COLUMNS[1:]), named_changes)
        _add_clusters(writer, "New themes", overview["themes"], include_text)
        if changes or any(breakdown["kind"] in ("number", "category") for breakdown in breakdowns):
            writer.notes.append(SIGNIFICANCE_NOTE)
        if not include_text:
            writer.notes.append(
                "quote_documents is false, so texts, examples, quotations, phrases, carried "
                "columns and segments are left out."
            )
        notes = [f"{document_count:,} documents in {len(clusters):,} clusters.", *writer.notes]
        writer.add_sheet("Notes", [SheetColumn("note", "wrapped", 120)], ([note] for note in notes))


def _add_records(
    writer: WorkbookWriter,
    title: str,
    fields: Sequence[str],
    records: Sequence[Record],
    columns: Mapping[str, SheetColumn] = COLUMNS,
) -> None:
    """Add a sheet of those `fields` that have a value in `records`, if there are any."""
    if fields := _drop_empty_fields(fields, records):
        rows = ([record.get(field) for field in fields] for record in records)
        writer.add_sheet(title, [columns[field] for field in fields], rows)


def _drop_empty_fields(fields: Sequence[str], records: Sequence[Record]) -> list[str]:
    return [field for field in fields if any(record.get(field) is not None for record in records)]


def _add_clusters(
    writer: WorkbookWriter, title: str, clusters: Sequence[Record], include_text: bool
) -> None:
    records, example_columns = [], {}
    for cluster in clusters:
        record = cluster | {"terms": ", ".join(cluster["terms"]) or None, "phrases": None}
        if include_text:
            record["phrases"] = ", ".join(cluster.get("phrases", ())) or None
            for number, text in enumerate(cluster["examples"], start=1):
                heading = f"example {number}"
                record[heading] = truncate_example(text)
                example_columns[heading] = SheetColumn(heading, "wrapped", 60)
        records.append(record)
    fields = (*CLUSTER_FIELDS, *example_columns, "terms", "phrases", "coverage")
    _add_records(writer, title, fields, records, COLUMNS | example_columns)


def _add_categories(writer: WorkbookWriter, overview: Record, include_text: bool) -> None:
    """Add the sheets of the user's categories and of the documents to check, if there are any."""
    if records := list_category_records(overview):
        _add_records(writer, "Categories", CATEGORY_COLUMNS, records)
        fields = (*REVIEW_COLUMNS, *(["text"] if include_text else []))
        _add_records(writer, "Check next", fields, list_review_records(overview))
        if any(record["examples"] for record in records):
            writer.notes.append(VALIDATION_NOTE)


def _add_documents(
    writer: WorkbookWriter,
    documents: Iterable[pa.Table],
    clusters: Sequence[Record],
    subclusters: Sequence[Record],
    include_text: bool,
) -> int:
    """Add the sheet of `documents`, up to the size limits, and return its row count."""
    tables = iter(documents)
    if (first_table := next(tables, None)) is None:
        return 0
    input_fields = [name for name in first_table.column_names if name in DOCUMENT_FIELDS]
    passthrough = [name for name in first_table.column_names if name.startswith(PASSTHROUGH_PREFIX)]
    if not include_text:
        input_fields, passthrough = [name for name in input_fields if name != "text"], []
    # The fields that a document inherits from its (cluster, subcluster).
    nodes = {(cluster["cluster"], None): cluster for cluster in clusters}
    for row in subclusters:
        nodes[row["cluster"], row["subcluster"]] = nodes[row["cluster"], None] | row
    name_fields = _drop_empty_fields(("name", "group_name", "subcluster_name"), [*nodes.values()])
    fields = [name for name in DOCUMENT_FIELDS if name in input_fields + name_fields] + passthrough
    input_fields += passthrough

    def iter_sheet_rows() -> Iterator[list[Any]]:
        cell_count = character_count = 0
        for table in chain([first_table], tables):
            for values in iter_rows(table.select(input_fields)):
                record = dict(zip(input_fields, values, strict=True))
                for level in {"cluster", "group", "subcluster"}.intersection(input_fields):
                    record[level] = record[level] or None
                cluster = record["cluster"]
                node = nodes.get((cluster, record.get("subcluster"))) or nodes.get((cluster, None))
                record = (node or {}) | record
                cell_count += len(fields)
                character_count += sum(
                    min(len(value), EXCEL_MAX_CHARACTERS) for value in values if type(value) is str
                )
                if cell_count > MAX_CELLS or character_count > MAX_CHARACTERS:
                    return
                yield [record.get(field) for field in fields]

    columns = [
        COLUMNS.get(field) or SheetColumn(field.removeprefix(PASSTHROUGH_PREFIX), "plain", 18)
        for field in fields
    ]
    return writer.add_sheet("Documents", columns, iter_sheet_rows())


def _add_breakdowns(
    writer: WorkbookWriter, breakdowns: Sequence[Record], names: Mapping[int, str]
) -> None:
    for table_name, (kind, fields, _) in BREAKDOWN_TABLES.items():
        if rows := flatten_breakdown_rows(table_name, breakdowns, names):
            columns = COLUMNS_BY_KIND.get(kind, COLUMNS)
            _add_records(writer, table_name.title(), fields, rows, columns)
            writer.notes.append(SHEET_NOTES[table_name])
    for breakdown in breakdowns:
        notes = dict.fromkeys([breakdown["note"], *breakdown.get("warnings", ())])
        writer.notes += [f"Column '{breakdown['column']}': {note}" for note in notes if note]
