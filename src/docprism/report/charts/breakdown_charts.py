"""Charts of the clusters by a passthrough column. Most have a row per cluster, so many fit."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from docprism.common.arrays import Record
from docprism.report.charts.specs import (
    PALETTE,
    ROW_HEIGHT,
    TEXT_COLOR,
    ChartSpec,
    build_chart,
    build_layer,
    encode_nominal,
    encode_quantitative,
)

MAX_CURVES = 6
MAX_CLUSTER_ROWS = 80
MAX_VALUES = 10
MAX_ANNOTATED_PERIODS = 12  # with more periods, a heatmap cell is too narrow for its percentage
MIN_DOCUMENT_COUNT = 10  # estimates from fewer documents are noisy and would dominate the scale
MAX_HEADING_LENGTH = 40  # characters of a column name that are used in a file name
HIGHER_COLOR, LOWER_COLOR, NEUTRAL_COLOR = PALETTE[5], PALETTE[0], PALETTE[10]
DIFFERENCE_SYMBOLS = {"higher": "▲", "lower": "▼", "": ""}
MENTIONS_NOTE = "A document counts in every cluster that it mentions."
PSEUDOCOUNT = 3  # additive smoothing, so that a small count does not get an extreme shade


def build_named_charts(overview: Record) -> Iterator[tuple[str, ChartSpec]]:
    """Yield the breakdown and change charts of `overview`, each with a unique, safe file stem."""
    names = {cluster["cluster"]: cluster["name"] for cluster in overview["clusters"]}
    has_passages = bool(overview["passages"])
    for number, breakdown in enumerate(overview["columns"], start=1):
        tokens = re.findall(r"[^\W_]+", breakdown["column"][:MAX_HEADING_LENGTH].lower())
        stem = "-".join([str(number), *tokens])
        if spec := build_breakdown_chart(breakdown, names, has_passages=has_passages):
            yield stem, spec
        if spec := build_drivers_chart(breakdown, names):
            yield f"{stem}-drivers", spec
    if overview["changes"]:
        yield "changes", build_changes_chart(overview["changes"], names, has_passages)


def build_breakdown_chart(
    breakdown: Record,
    names: Mapping[int, str],
    colors: Mapping[int, str] | None = None,
    has_passages: bool = False,
) -> ChartSpec | None:
    """Return the chart of a date, number or category `breakdown`, or None for another kind.

    `names` and `colors` are keyed by cluster number. If `has_passages`, a note explains the counts.
    """
    rows, notes = _label_rows(breakdown["rows"], names)
    notes += [MENTIONS_NOTE] * has_passages
    if breakdown["kind"] == "date":
        notes += ["So a period's shares sum to more than 100%."] * has_passages
        return _build_trend_chart(breakdown, rows, notes, colors)
    if breakdown["kind"] == "number":
        return _build_means_chart(breakdown, rows, notes)
    return (
        _build_segments_chart(breakdown, rows, notes) if breakdown["kind"] == "category" else None
    )


def describe_drivers(breakdown: Record) -> list[str]:
    """Return lines that say what the effects of `breakdown` compare; none if it has no effect."""
    rows = [row for row in breakdown.get("drivers", ()) if row["effect"] is not None]
    if not rows:
        return []
    return [
        "Documents that mention the cluster against those that do not,"
        if rows[0]["adjusted"]
        else "The cluster's mean less that of the other documents,",
        "adjusted for their other clusters and their length."
        if rows[0]["adjusted"]
        else "not adjusted for other clusters.",
        "▲ clearly higher, ▼ clearly lower. An effect is an association, not a cause.",
    ]


def build_drivers_chart(breakdown: Record, names: Mapping[int, str]) -> ChartSpec | None:
    """Return a forest plot of the effects in `breakdown` of the clusters in `names`, if any."""
    if not (caption := describe_drivers(breakdown)):
        return None
    rows = [row for row in breakdown["drivers"] if row["effect"] is not None]
    rows, notes = _label_rows(sorted(rows, key=lambda row: -row["effect"]), names)
    return _build_cluster_chart(
        f"Effect on {breakdown['column']}, with its 95% interval",
        [*caption, *notes],
        rows,
        build_layer("rule", {"x": {"datum": 0}}, color=TEXT_COLOR, strokeDash=[4, 3]),
        *_build_interval_layers(rows, "effect", {"padding": 12}),
    )


def build_changes_chart(
    changes: Sequence[Record], names: Mapping[int, str], has_passages: bool = False
) -> ChartSpec:
    """Return a dumbbell chart of the size `changes` of the clusters in `names`.

    If `has_passages`, a note explains the counts.
    """
    rows = [row | {"documents": row["before"] + row["after"]} for row in changes]
    rows, notes = _label_rows(sorted(rows, key=lambda row: -row["change"]), names)
    notes += [MENTIONS_NOTE] * has_passages
    base = {
        "y": _encode_cluster_axis(rows),
        "color": _encode_direction("verdict", "grew", "shrank"),
    }
    axis = {"format": "~%", "tickCount": 6}
    before_encoding = base | {"x": encode_quantitative("share_before", axis=axis)}
    after_encoding = base | {"x": encode_quantitative("share_after", axis=axis)}
    tooltip = _encode_tooltip("before", "after", share_before=".1%", share_after=".1%")
    return _build_cluster_chart(
        "Which clusters grew or shrank",
        ["Tick: share before. Dot: now.", "Orange clearly grew, blue clearly shrank.", *notes],
        rows,
        build_layer("rule", before_encoding | {"x2": {"field": "share_after"}}, strokeWidth=2),
        build_layer("tick", before_encoding, thickness=2, size=9, opacity=1),
        build_layer("circle", after_encoding | tooltip, opacity=1, size=60),
    )


def _build_trend_chart(
    breakdown: Record, rows: list[Record], notes: list[str], colors: Mapping[int, str] | None
) -> ChartSpec:
    """Return a line chart of `rows` by period, or a heatmap for over MAX_CURVES clusters."""
    title = f"Share of the documents by {breakdown['column']}, each {breakdown['period']}"
    totals = {row["period"]: row["total"] for row in rows}
    if 1 < sum(total >= MIN_DOCUMENT_COUNT for total in totals.values()) < len(totals):
        totals = {period: total for period, total in totals.items() if total >= MIN_DOCUMENT_COUNT}
        rows = [row for row in rows if row["period"] in totals]
        notes = [*notes, f"Periods with under {MIN_DOCUMENT_COUNT} documents are not drawn."]
    first_index, *_, last_index = map(breakdown["values"].index, totals)
    periods = breakdown["values"][first_index : last_index + 1]
    axis = {"values": periods[:: math.ceil(len(periods) / 12)], "labelAngle": -40}
    x = encode_nominal("period", scale={"domain": periods}, axis=axis | {"labelOverlap": True})
    tooltip = _encode_tooltip("period", "documents", "total", share=".1%")
    sizes = _count_documents(rows)
    if len(sizes) <= MAX_CURVES:
        palette = {row["label"]: colors[row["cluster"]] for row in rows} if colors else {}
        scale = {"domain": list(palette), "range": list(palette.values())} if palette else {}
        color = encode_nominal("label", legend={"labelLimit": 170, "columns": 2}, scale=scale)
        base = {"x": x | {"type": "ordinal"}, "color": color}
        line = base | {"y": encode_quantitative("share", axis={"format": "~%"})}
        band = base | {"y": encode_quantitative("ci_low"), "y2": {"field": "ci_high"}}
        layers = [
            build_layer("area", band, opacity=0.1),
            build_layer("line", line),
            build_layer("circle", line | tooltip, opacity=1, size=24),
        ]
        chart = _build_cluster_chart(title, ["With 95% bands.", *notes], rows, *layers)
        return chart | {"height": 260}
    priors = {cluster: size / sum(totals.values()) for cluster, size in sizes.items()}
    cells = [
        _build_heatmap_cell(row, row["total"] * priors[row["cluster"]], "period", "total")
        for row in rows
    ]
    legend = "Orange is above the cluster's usual share, blue below."
    position = {"x": x, "y": _encode_cluster_axis(rows)}
    layers = [_build_heatmap_layer(position | tooltip)]
    if len(periods) <= MAX_ANNOTATED_PERIODS:
        text = {"text": {"field": "share", "format": ".0%"}}
        layers.append(build_layer("text", position | text, fontSize=10, color=TEXT_COLOR))
    return _build_cluster_chart(title, [legend, *notes], cells, *layers)


def _build_means_chart(breakdown: Record, rows: list[Record], notes: list[str]) -> ChartSpec:
    rows = sorted(rows, key=lambda row: -row["mean"])
    x_values = [row[field] for row in rows for field in ("mean", "overall")]
    for row in rows:
        if row["documents"] >= MIN_DOCUMENT_COUNT:
            x_values += [row["ci_low"], row["ci_high"]]
    scale = {"domain": [min(x_values), max(x_values)], "zero": False, "clamp": True, "padding": 12}
    overall = {"x": encode_quantitative("overall", scale=scale, aggregate="max")}
    return _build_cluster_chart(
        f"Mean {breakdown['column']}, with its 95% interval",
        ["▲ clearly higher than elsewhere, ▼ clearly lower.", "Dashes: overall mean.", *notes],
        rows,
        build_layer("rule", overall, color=TEXT_COLOR, strokeDash=[4, 3]),
        *_build_interval_layers(rows, "mean", scale),
    )


def _build_interval_layers(rows: list[Record], field: str, scale: ChartSpec) -> list[ChartSpec]:
    """Return the layers of each of `rows`' interval and its estimate `field`, on the x `scale`."""
    color = _encode_direction("difference", "higher", "lower")
    shape_scale = color["scale"] | {"range": ["triangle-up", "triangle-down", "circle"]}
    base = {"y": _encode_cluster_axis(rows), "color": color}
    interval = {"x": encode_quantitative("ci_low", scale=scale), "x2": {"field": "ci_high"}}
    point = {"x": encode_quantitative(field, scale=scale), "shape": color | {"scale": shape_scale}}
    tooltip = _encode_tooltip("documents", **dict.fromkeys((field, "ci_low", "ci_high"), ",.4~r"))
    return [
        build_layer("rule", base | interval),
        build_layer("point", base | point | tooltip, filled=True, opacity=1, size=70),
    ]


def _build_segments_chart(breakdown: Record, rows: list[Record], notes: list[str]) -> ChartSpec:
    values, sizes = breakdown["values"][:MAX_VALUES], _count_documents(rows)
    if len(values) < len(breakdown["values"]):
        notes = [*notes, f"The {MAX_VALUES} commonest values."]
    cells = [
        _build_heatmap_cell(row, row["overall"] * sizes[row["cluster"]], "value", "overall")
        | {"text": f"{row['share'] * 100:.0f}{DIFFERENCE_SYMBOLS[row['difference']]}"}
        for row in rows
        if row["value"] in values
    ]
    angle = -35 if sum(map(len, values)) > 30 else 0
    axis = {"orient": "top", "labelAngle": angle, "labelLimit": 150, "domain": False}
    position = {"x": encode_nominal("value", axis=axis), "y": _encode_cluster_axis(rows)}
    tooltip = _encode_tooltip("value", "documents", share=".1%", overall=".1%")
    return _build_cluster_chart(
        f"Per cent of each cluster, by {breakdown['column']}",
        ["▲ clearly more than elsewhere, ▼ clearly less.", *notes],
        cells,
        _build_heatmap_layer(position | tooltip),
        build_layer("text", position | {"text": {"field": "text"}}, color=TEXT_COLOR),
    )


def _count_documents(rows: Sequence[Record]) -> Counter[int]:
    sizes: Counter[int] = Counter()
    for row in rows:
        sizes[row["cluster"]] += row["documents"]
    return sizes


def _label_rows(rows: Sequence[Record], names: Mapping[int, str]) -> tuple[list[Record], list[str]]:
    """Return the `rows` of the largest clusters with labels, and a note if any are omitted."""
    sizes = _count_documents(rows)
    largest_clusters = sizes.most_common(MAX_CLUSTER_ROWS)
    labels = {cluster: f"{cluster}: {names.get(cluster, '')}" for cluster, _ in largest_clusters}
    labeled_rows = [
        row | {"label": labels[row["cluster"]]} for row in rows if row["cluster"] in labels
    ]
    note = f"The {MAX_CLUSTER_ROWS} largest of {len(sizes):,} clusters."
    return labeled_rows, [note] if len(sizes) > MAX_CLUSTER_ROWS else []


def _build_cluster_chart(
    title: str, notes: list[str], rows: list[Record], *layers: ChartSpec
) -> ChartSpec:
    chart = build_chart(title, rows, *layers, height=ROW_HEIGHT * len(_count_documents(rows)))
    return chart | {"title": {"text": title, "subtitle": notes, "subtitleColor": TEXT_COLOR}}


def _encode_cluster_axis(rows: Sequence[Record]) -> ChartSpec:
    scale = {"domain": list(dict.fromkeys(row["label"] for row in rows))}
    limit = {"expr": "min(220, (containerSize()[0] || 660) / 2)"}
    return encode_nominal("label", scale=scale, axis={"labelLimit": limit, "ticks": False})


def _encode_direction(field: str, increase_label: str, decrease_label: str) -> ChartSpec:
    """Return the color encoding of `field`: `increase_label`, `decrease_label` or empty."""
    scale = {
        "domain": [increase_label, decrease_label, ""],
        "range": [HIGHER_COLOR, LOWER_COLOR, NEUTRAL_COLOR],
    }
    return encode_nominal(field, scale=scale, legend=None)


def _encode_tooltip(*fields: str, **formats: str) -> ChartSpec:
    entries = [{"field": "label", "title": "cluster"}, *({"field": field} for field in fields)]
    return {"tooltip": entries + [{"field": field, "format": formats[field]} for field in formats]}


def _build_heatmap_cell(row: Record, expected_count: float, *fields: str) -> Record:
    """Return `row` with a shade: the base-4 log of its ratio to `expected_count`, in [-1, 1]."""
    log_ratio = math.log((row["documents"] + PSEUDOCOUNT) / (expected_count + PSEUDOCOUNT), 4)
    cell = {field: row[field] for field in ("cluster", "label", "documents", "share", *fields)}
    return cell | {"shade": round(max(-1, min(1, log_ratio)), 2)}


def _build_heatmap_layer(encoding: ChartSpec) -> ChartSpec:
    # The shade is encoded as opacity, so that it works on light and dark backgrounds.
    color = {"condition": {"test": "datum.shade > 0", "value": HIGHER_COLOR}, "value": LOWER_COLOR}
    scale = {"domain": [-1, 0, 1], "range": [0.75, 0.02, 0.75]}
    opacity = encode_quantitative("shade", scale=scale, legend=None)
    return build_layer("rect", encoding | {"color": color, "fillOpacity": opacity})
