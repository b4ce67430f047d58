"""The data of a collection's final clustering, for the page's templates and script."""

import re
import shlex
from itertools import takewhile

import pyarrow as pa

from docprism.cluster.model.aggregation import MIN_MENTION_PROBABILITY
from docprism.cluster.model.edits import Edit, Learn, Merge, Reassign, parse_edits
from docprism.common.arrays import Record
from docprism.common.passages import REFERENCE_SEPARATOR
from docprism.common.records import group_records
from docprism.config.categories import MAX_NAME_LENGTH
from docprism.report.charts import specs
from docprism.report.charts.breakdown_charts import (
    build_breakdown_chart,
    build_changes_chart,
    describe_drivers,
)
from docprism.report.html import captions
from docprism.report.html.cluster_colors import assign_cluster_colors
from docprism.report.html.payload import build_document_payload

SCRIPT_FIELDS = (
    *("cluster", "name", "size", "group", "stability", "outliers"),
    *("terms", "example", "colour", "subclusters", "drivers"),
    *("origin", "example_count", "overlaps"),
    *("precision", "precision_low", "precision_high", "recall", "recall_low", "recall_high"),
)
DRIVER_FIELDS = "effect", "ci_low", "ci_high", "impact", "difference"
MAX_EXAMPLE_LENGTH = 160


def build_cluster_view(name: str, overview: Record, rows: pa.Table, size_fraction: float) -> Record:
    """Return the template context for the `overview` and the report `rows` of collection `name`.

    `size_fraction` is the collection's fraction of the page's size limit.
    """
    colors = assign_cluster_colors(overview["clusters"], rows)
    subclusters = group_records(overview["subclusters"], "cluster")
    names = {cluster["cluster"]: cluster["name"] for cluster in overview["clusters"]}
    categories = {category["cluster"]: category for category in overview["categories"]}
    edits = parse_edits(overview["edits"]).edits
    has_passages = bool(overview["passages"])
    driver_breakdowns = [record for record in overview["columns"] if record.get("drivers")]
    drivers = [_index_drivers(record, overview["quotations"]) for record in driver_breakdowns]
    clusters = [
        cluster
        | {"drivers": [by_cluster.get(number) for by_cluster in drivers]}
        | _build_category_fields(number, categories)
        | {"colour": colors[number], "subclusters": subclusters.get((number,), [])}
        | {"example": _shorten_example(cluster["examples"])}
        for number, cluster in zip(names, overview["clusters"], strict=True)
    ]
    scores, breakdowns, curve = overview["scores"], overview["columns"], overview["curve"]
    confusion, changes = overview["confusion"], overview["changes"]
    metadata = {
        "collection": name,
        "clusters": [{key: cluster.get(key) for key in SCRIPT_FIELDS} for cluster in clusters],
        "groups": overview["groups"],
        "facets": [
            {key: breakdown[key] for key in ("column", "kind", "values")}
            | {"growth": breakdown.get("growth", [])}
            for breakdown in breakdowns
            if breakdown["values"]
        ],
        "driver_columns": [record["column"] for record in driver_breakdowns],
        "has_passages": has_passages,
        "min_mention_probability": MIN_MENTION_PROBABILITY,
        "assigned": scores["documents"],
        "total": scores["documents"] + scores["unassigned"],
        "longest_name": MAX_NAME_LENGTH,
        "fingerprint": overview["fingerprint"],
        "edits": overview["edits"],
        "merge_targets": _list_merge_targets(edits),
        "new_move_count": _count_new_moves(edits, has_passages),
        "review": [[row["id"], row["second_cluster"]] for row in overview["review"]],
        "theme_names": [theme["name"] for theme in overview["themes"]],
    }
    charts = [build_breakdown_chart(record, names, colors, has_passages) for record in breakdowns]
    return {
        "clusters": clusters,
        "category_count": len(categories),
        "scores": scores,
        "metadata": metadata,
        "payload": build_document_payload(rows, size_fraction),
        "has_text": rows["text"].null_count < len(rows),
        "edit_command": f"docprism edit {shlex.quote(f'results/{name}')} --file",
        "edit_note": captions.describe_edits(overview["edits"]),
        "k_caption": captions.describe_k_selection(curve, bool(categories)),
        "k_chart": specs.build_k_curve_chart(curve) if len(curve) > 1 else None,
        "dendrogram_caption": captions.describe_similar_clusters(overview),
        "dendrogram": specs.build_dendrogram_chart(overview) if overview["joins"] else None,
        "confusion_chart": specs.build_confusion_chart(confusion) if confusion else None,
        "breakdowns": [
            {"column": breakdown["column"], "chart": chart}
            | {"drivers_caption": describe_drivers(breakdown)}
            for breakdown, chart in zip(breakdowns, charts, strict=True)
            if chart
        ],
        "breakdown_notes": [
            note
            for breakdown in breakdowns
            for note in dict.fromkeys([breakdown["note"], *breakdown.get("warnings", ())])
            if note
        ],
        "changes_chart": build_changes_chart(changes, names, has_passages) if changes else None,
        "themes": overview["themes"],
    }


def _build_category_fields(number: int, categories: dict[int, Record]) -> Record:
    """Return the origin, validation and overlaps of cluster `number`, given `categories` by number.

    Without categories, no cluster has an origin.
    """
    if number not in categories:
        return {"origin": "discovered" if categories else None, "overlaps": []}
    fields = categories[number] | {"origin": "category"}
    fields["example_count"] = fields.pop("examples")  # a cluster's "examples" are texts
    return fields


def _index_drivers(breakdown: Record, quotations: list[Record]) -> dict[int, Record]:
    """Return each cluster's effect on the column of `breakdown`, with its `quotations` for it."""
    contrasts = [row for row in quotations if row.get("column") == breakdown["column"]]
    groups = group_records(contrasts, "cluster", "kind")
    return {
        row["cluster"]: {field: row[field] for field in DRIVER_FIELDS}
        | {
            kind: [[quote["id"], quote["text"]] for quote in groups.get((row["cluster"], kind), ())]
            for kind in ("high", "low")
        }
        for row in breakdown["drivers"]
    }


def _shorten_example(examples: list[str]) -> str:
    """Return the start of the first of `examples`, or an empty string if there is none."""
    example = examples[0] if examples else ""
    return example if len(example) <= MAX_EXAMPLE_LENGTH else f"{example[:MAX_EXAMPLE_LENGTH]}…"


def _count_new_moves(edits: list[Edit], has_passages: bool) -> int:
    """Return the number of moves in `edits` after the last Learn; of passages if `has_passages`."""
    recent_edits = takewhile(lambda edit: not isinstance(edit, Learn), reversed(edits))
    references = [edit.document_id for edit in recent_edits if isinstance(edit, Reassign)]
    pattern = re.compile(rf".{REFERENCE_SEPARATOR}\d+$")
    return sum(not has_passages or bool(pattern.search(reference)) for reference in references)


def _list_merge_targets(edits: list[Edit]) -> list[tuple[int, int]]:
    """Return (number, target number) for each cluster that `edits` merge into another."""
    merges = (edit.clusters for edit in edits if isinstance(edit, Merge))
    return [(number, min(merge)) for merge in merges for number in sorted(merge)[1:]]
