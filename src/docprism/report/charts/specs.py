"""Vega-Lite specifications, shared by the HTML report and the figure files."""

from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from textwrap import shorten
from typing import Any

from docprism.analysis.significance import SIGNIFICANCE_LEVEL
from docprism.common.arrays import Record
from docprism.common.records import group_records

ChartSpec = dict[str, Any]

MAX_ANNOTATED_COLUMNS = 15  # with more columns, a heatmap cell is too narrow for its count
MAX_SIZE_BARS = 80
ROW_HEIGHT = 18  # pixels

GRAY = "#85898f"
# The Okabe-Ito palette, extended with colors that are legible on white and on black.
# Charts also encode categories as numbers, dashes or shapes.
PALETTE = [
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#7b61d1", "#8a9a2b", "#c23b5a", "#35b8b0", GRAY, "#9c6b3f"),
]
TEXT_COLOR = "#1f2933"  # the page's stylesheet matches this value to override it in the dark theme
THEME = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": None},
    "range": {"category": PALETTE},
    "axis": {
        "gridColor": GRAY,
        "gridOpacity": 0.2,
        "domainColor": GRAY,
        "tickColor": GRAY,
        "labelColor": TEXT_COLOR,
        "labelFontSize": 12,
        "titleColor": TEXT_COLOR,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
    },
    "text": {"fontSize": 12},
    "axisX": {"labelAngle": 0, "labelSeparation": 8},
    "legend": {
        "orient": "bottom",
        "symbolOpacity": 1,
        "labelColor": TEXT_COLOR,
        "labelFontSize": 12,
        "columns": 3,
        "labelLimit": 110,
    },
    "title": {"anchor": "start", "fontSize": 13, "color": TEXT_COLOR, "frame": "bounds"},
}


def encode_quantitative(field: str, title: str | None = None, **options: Any) -> ChartSpec:
    """Return a quantitative encoding of `field`, with `title` and further `options`."""
    return {"field": field, "type": "quantitative", "title": title, **options}


def encode_nominal(field: str, title: str | None = None, **options: Any) -> ChartSpec:
    """Return a nominal encoding of `field` in data order, with `title` and further `options`."""
    return {"field": field, "type": "nominal", "title": title, "sort": None, **options}


def build_layer(mark: str, encoding: ChartSpec, **style: Any) -> ChartSpec:
    """Return a layer of the type `mark`, with `encoding` and the mark properties `style`."""
    return {"mark": {"type": mark, **style}, "encoding": encoding}


def build_chart(
    title: str, rows: Iterable[Record], *layers: ChartSpec, height: int = 220, **options: Any
) -> ChartSpec:
    """Return a chart of `layers` over the data `rows`, with further top-level `options`."""
    data = {"values": list(rows)}
    return {"title": title, "data": data, "height": height, "layer": list(layers), **options}


def _compute_height(rows: Iterable[Record], field: str, row_height: int = ROW_HEIGHT) -> int:
    return row_height * len({row[field] for row in rows})


def _build_nmi_rows(cells: Iterable[Record]) -> list[Record]:
    return [
        {key: cell.get(key) for key in ("collection", "recipe", "dims", "k", "ci_low", "ci_high")}
        | {"method": cell["method"].upper(), "nmi": round(cell["nmi_mean"], 4)}
        for cell in cells
    ]


def build_nmi_box_plot(
    cells: Sequence[Record], x_field: str, color_field: str, title: str
) -> ChartSpec:
    """Return Elsas's Figure 1 or 2: the NMI range of `cells` by `x_field` and `color_field`."""
    encoding = {
        "x": encode_nominal(x_field, "dimensions" if x_field == "dims" else None),
        "y": encode_quantitative("nmi", "NMI"),
        "xOffset": encode_nominal(color_field),
        "color": encode_nominal(color_field),
    }
    layer = build_layer("boxplot", encoding, extent="min-max")
    return build_chart(title, _build_nmi_rows(cells), layer, height=280)


def build_nmi_line_chart(
    cells: Sequence[Record], color_field: str, dash_field: str, title: str
) -> ChartSpec:
    """Return Elsas's Figures 4 to 7: the NMI of `cells` by dims, with a 95% band if repeated."""
    has_interval = "ci_low" in cells[0]
    axis = {"values": sorted({cell["dims"] for cell in cells})}
    base = {
        "x": encode_quantitative("dims", "dimensions", axis=axis, scale={"nice": False}),
        "color": encode_nominal(color_field),
    }
    y = encode_quantitative("nmi", "mean NMI, 95% band" if has_interval else "NMI")
    legend = {"symbolType": "stroke", "symbolStrokeColor": TEXT_COLOR, "symbolSize": 400}
    dash = encode_nominal(dash_field, legend=None if dash_field == color_field else legend)
    tooltip = [{"field": name} for name in ("collection", "recipe", "method", "dims", "k", "nmi")]
    layers = [
        build_layer("line", base | {"y": y, "strokeDash": dash}),
        build_layer("circle", base | {"y": y, "tooltip": tooltip}, opacity=1, size=36),
    ]
    if has_interval:
        band = base | {"y": y | {"field": "ci_low"}, "y2": {"field": "ci_high"}}
        band["detail"] = encode_nominal(dash_field)
        layers.insert(0, build_layer("area", band, opacity=0.18))
    return build_chart(title, _build_nmi_rows(cells), *layers)


def build_confusion_chart(counts: list[Record]) -> ChartSpec:
    """Return a heatmap of `counts` by label and cluster, with labels sorted by modal cluster."""
    groups = list(group_records(counts, "value").values())
    groups.sort(key=lambda group: max(group, key=itemgetter("documents"))["cluster"])
    rows = []
    for group in groups:
        total = sum(row["documents"] for row in group)
        rows += [row | {"share": round(row["documents"] / total, 3)} for row in group]
    position = {
        "x": encode_nominal("cluster", "cluster", sort="ascending", axis={"labelOverlap": True}),
        "y": encode_nominal("value", axis={"labelLimit": 200}),
    }
    scale = {"type": "sqrt", "domain": [0, 1], "range": [0, 0.7]}
    opacity = encode_quantitative("share", legend=None, scale=scale)
    tooltip = [{"field": "value", "title": "label"}, {"field": "cluster"}, {"field": "documents"}]
    encoding = position | {"fillOpacity": opacity, "tooltip": tooltip}
    layers = [build_layer("rect", encoding, color=PALETTE[0])]
    if len(group_records(rows, "cluster")) <= MAX_ANNOTATED_COLUMNS:
        text = encode_quantitative("documents", format=",")
        layers.append(build_layer("text", position | {"text": text}, color=TEXT_COLOR))
    height = _compute_height(rows, "value")
    return build_chart("Labels against clusters", rows, *layers, height=height)


def build_difference_chart(comparisons: Sequence[Record], title: str) -> ChartSpec:
    """Return a forest plot of the paired NMI differences in `comparisons`."""
    rows = [
        {key: row[key] for key in ("difference", "ci_low", "ci_high", "p_adjusted")}
        | {"cell": f"{row['dims']} dims, k={row['k']}"}
        | {"verdict": "clear" if row["p_adjusted"] < SIGNIFICANCE_LEVEL else "not clear"}
        for row in comparisons
    ]
    scale = {"domain": ["clear", "not clear"], "range": [PALETTE[0], GRAY]}
    base = {"y": encode_nominal("cell"), "color": encode_nominal("verdict", scale=scale)}
    x = encode_quantitative("difference", "difference in NMI, with its 95% interval")
    layers = [
        build_layer("rule", {"x": {"datum": 0}}, color=TEXT_COLOR),
        build_layer("rule", base | {"x": x | {"field": "ci_low"}, "x2": {"field": "ci_high"}}),
        build_layer("circle", base | {"x": x}, opacity=1, size=50, tooltip=True),
    ]
    return build_chart(title, rows, *layers, height=_compute_height(rows, "cell", 16))


def build_seed_chart(runs: Sequence[Record], title: str) -> ChartSpec:
    """Return a strip plot of the NMI of `runs` by projection, marking the best likelihood."""
    scale = {"domain": ["best likelihood", "other seeds"], "range": [PALETTE[5], GRAY]}
    encoding = {
        "x": encode_quantitative("nmi", "NMI"),
        "y": encode_nominal("projection"),
        "color": encode_nominal("kept", scale=scale),
        "shape": encode_nominal("kept", scale={**scale, "range": ["diamond", "circle"]}),
    }
    points = build_layer("point", encoding, filled=True, size=55, opacity=0.7, tooltip=True)
    return build_chart(title, runs, points, height=_compute_height(runs, "projection"))


def build_k_curve_chart(curve: list[Record]) -> ChartSpec:
    """Return a line chart of the score by k in `curve`, with the selected k marked."""
    axis = {"values": [row["k"] for row in curve], "labelOverlap": True}
    x = encode_quantitative("k", "clusters (k)", scale={"type": "log", "nice": False}, axis=axis)
    y = encode_quantitative("score", "score (higher is better)", scale={"zero": False})
    line = build_layer("line", {"x": x, "y": y}, point=True, color=PALETTE[0], tooltip=True)
    marker = build_layer("circle", {"x": x, "y": y}, size=160, color=PALETTE[5], opacity=1)
    marker["transform"] = [{"filter": "datum.chosen"}]
    return build_chart("The choice of k", curve, line, marker)


def build_size_chart(
    clusters: Sequence[Record], colors: Mapping[int, str], has_passages: bool
) -> ChartSpec:
    """Return a bar chart of the sizes of `clusters`, largest first, in their `colors`.

    If `has_passages`, the title says that the sizes count mentions.
    """
    rows = [
        {"label": f"{cluster['cluster']}: {cluster['name']}", "size": cluster["size"]}
        | {"color": colors[cluster["cluster"]]}
        for cluster in clusters[:MAX_SIZE_BARS]
    ]
    position = {
        "x": encode_quantitative("size", "documents", axis={"tickCount": 5, "tickMinStep": 1}),
        "y": encode_nominal("label", axis={"labelLimit": 260, "ticks": False, "labelPadding": 6}),
    }
    bars = build_layer("bar", position | {"color": encode_nominal("color", scale=None)})
    text = position | {"text": encode_quantitative("size", format=",")}
    counts = build_layer("text", text, align="left", dx=4, color=TEXT_COLOR)
    title = "Documents that mention each cluster" if has_passages else "Sizes of the clusters"
    if len(rows) < len(clusters):
        title += f" (the {len(rows)} largest of {len(clusters):,})"
    return build_chart(title, rows, bars, counts, height=ROW_HEIGHT * len(rows))


def build_dendrogram_chart(overview: Record) -> ChartSpec:
    """Return a horizontal dendrogram of the clusters in `overview`."""
    nodes = {leaf: (0.0, float(index)) for index, leaf in enumerate(overview["leaves"])}
    names = [f"{cluster['cluster']}: {cluster['name']}" for cluster in overview["clusters"]]
    rows: list[Record] = [{"name": names[leaf], "x": 0, "y": y} for leaf, (_, y) in nodes.items()]
    for left, right, distance in overview["joins"]:
        (x1, y1), (x2, y2) = nodes[int(left)], nodes[int(right)]
        nodes[len(nodes)] = distance, (y1 + y2) / 2
        segments = (x1, y1, distance, y1), (x2, y2, distance, y2), (distance, y1, distance, y2)
        rows += [dict(zip(("x", "y", "x2", "y2"), segment, strict=True)) for segment in segments]
    y_scale = {"domain": [len(names) - 0.5, -0.5], "nice": False}
    position = {
        "x": encode_quantitative("x", "cosine distance", axis={"grid": False, "tickCount": 4}),
        "y": encode_quantitative("y", axis=None, scale=y_scale),
    }
    endpoints = position | {"x2": {"field": "x2"}, "y2": {"field": "y2"}}
    branches = build_layer("rule", endpoints, color=GRAY)
    branches["transform"] = [{"filter": "!datum.name"}]
    text = position | {"text": {"field": "name"}}
    leaves = build_layer("text", text, align="right", dx=-6, color=TEXT_COLOR, limit=200)
    leaves["transform"] = [{"filter": "datum.name"}]
    height = max(120, 17 * len(names))
    return build_chart("How the clusters relate", rows, branches, leaves, height=height)


def build_topic_scatter_plot(view: Record) -> ChartSpec:
    """Return Zhukov and Gleich's Figure 1: the items of a topic `view` on its first two axes."""
    rows = [{"item": item, "x": x, "y": y} for item, x, y in view["scatter"]]
    axis_titles = [
        f"axis {axis['axis']}: {shorten(axis['label'], 44, placeholder='…')}"
        for axis in view["axes"][:2]
    ]
    encoding = {
        "x": encode_quantitative("x", axis_titles[0]),
        "y": encode_quantitative("y", axis_titles[-1]),  # a view may have a single axis
        "tooltip": {"field": "item"},
    }
    points = build_layer("circle", encoding, size=14, opacity=0.5, color=PALETTE[0])
    title = f"{view['method'].upper()}: the first two axes"
    if len(rows) < view["items"]:
        title += f" ({len(rows):,} of {view['items']:,} items)"
    return build_chart(title, rows, points, height=300)
