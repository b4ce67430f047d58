"""Charts of the method ranking: confidence intervals and the critical-difference diagram."""

from collections.abc import Sequence

from docprism.analysis.evaluation.method_ranking import format_method_name
from docprism.analysis.evaluation.rank_tests import OverallRanking
from docprism.common.arrays import Record
from docprism.common.records import group_records
from docprism.report.charts.specs import (
    GRAY,
    PALETTE,
    ROW_HEIGHT,
    TEXT_COLOR,
    ChartSpec,
    build_chart,
    build_layer,
    encode_nominal,
    encode_quantitative,
)

MAX_LABEL_WIDTH = 260  # pixels


def build_interval_chart(rows: Sequence[Record]) -> ChartSpec:
    """Return each method's NMI and confidence interval in `rows`, with a panel per collection."""
    groups = group_records(rows, "collection")
    panels = [_build_interval_panel(name, group) for (name,), group in groups.items()]
    title = "NMI of each method"
    if any("ci_low" in row for row in rows):
        title += ", with its 95% interval"
    subtitle = "In blue: the best, and any that a test cannot tell from it."
    return {"title": {"text": title, "subtitle": subtitle}, "concat": panels, "columns": 2}


def _build_interval_panel(collection: str, rows: list[Record]) -> ChartSpec:
    values = [
        {key: row.get(key) for key in ("nmi", "ci_low", "ci_high")}
        | {"name": format_method_name(row), "leads": row["standing"] in ("best", "tied")}
        for row in rows
    ]
    names = [value["name"] for value in values]
    base = {
        "y": encode_nominal("name", sort=names, axis={"labelLimit": MAX_LABEL_WIDTH, "grid": True}),
        "color": {"condition": {"test": "datum.leads", "value": PALETTE[0]}, "value": GRAY},
    }
    x = encode_quantitative("nmi", "NMI", scale={"zero": False}, axis={"tickCount": 4})
    interval = {"x": x | {"field": "ci_low"}, "x2": {"field": "ci_high"}}
    bars = build_layer("rule", base | interval, strokeWidth=2)
    points = build_layer("circle", base | {"x": x}, opacity=1, size=45)
    return build_chart(collection, values, bars, points, height=ROW_HEIGHT * len(rows), width=220)


def build_critical_difference_chart(overall: OverallRanking) -> ChartSpec:
    """Return Demšar's diagram of `overall`: bars join methods that do not differ significantly."""
    ranks, groups = overall.mean_ranks, overall.find_tied_groups()
    method_count, left_count = len(ranks), (len(ranks) + 1) // 2
    top, margin = 0.6 * len(groups) + 1.2, 0.02 * method_count
    connectors: list[Record] = []
    labels: dict[str, list[Record]] = {"right": [], "left": []}  # by text alignment
    for index, (name, x) in enumerate(ranks.items()):
        if index < left_count:
            align, label_x, y = "right", 1 - margin, top + index
        else:
            align, label_x, y = "left", method_count + margin, top + method_count - 1 - index
        connectors += [{"x": x, "x2": x, "y": 0, "y2": y}, {"x": x, "x2": label_x, "y": y, "y2": y}]
        labels[align].append({"x": label_x, "y": y, "text": f"{name} ({x:.2f})"})
    bars = [
        {"x": ranks[first], "x2": ranks[last], "y": 0.6 * number, "y2": 0.6 * number}
        for number, (first, last) in enumerate(groups, start=1)
    ]
    ticks = list(range(1, method_count + 1))
    axis = {"orient": "top", "grid": False, "values": ticks, "format": "d"}
    x_scale = {"domain": [1, method_count], "nice": False}
    y_scale = {"domain": [top + left_count - 0.5, 0], "nice": False}
    position = {
        "x": encode_quantitative("x", "mean rank", scale=x_scale, axis=axis),
        "y": encode_quantitative("y", axis=None, scale=y_scale),
    }
    segment = position | {"x2": {"field": "x2"}, "y2": {"field": "y2"}}
    text = position | {"text": {"field": "text"}}
    bar_layer = build_layer("rule", segment, color=PALETTE[0], strokeWidth=5, strokeCap="round")
    layers = [
        build_layer("rule", segment, color=TEXT_COLOR) | {"data": {"values": connectors}},
        bar_layer | {"data": {"values": bars}},
    ]
    for align, dx in ("right", -4), ("left", 4):
        layer = build_layer("text", text, align=align, dx=dx, fontSize=12, color=TEXT_COLOR)
        layers.append(layer | {"data": {"values": labels[align]}})
    title = f"Mean ranks over {overall.collection_count} collections"
    subtitle = (
        f"Friedman's p = {overall.p_value:.3g}; critical difference "
        f"{overall.critical_difference:.2f} (Nemenyi). "
        "A bar joins methods that do not clearly differ."
    )
    chart = build_chart("", [], *layers, height=round(ROW_HEIGHT * (top + left_count)))
    return chart | {"title": {"text": title, "subtitle": subtitle}}
