"""The figures of a study, and their rendering as image files."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import vl_convert

from docprism.analysis.evaluation.rank_tests import OverallRanking
from docprism.common.arrays import Record
from docprism.common.records import group_records
from docprism.report.charts import ranking_charts, specs

Figure: TypeAlias = specs.ChartSpec | str  # a Vega-Lite specification, or an SVG document

# Figures are rendered through SVG, which cannot represent these characters.
INVALID_XML_CHARACTERS = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]"
)
IMAGE_EXTENSIONS = "png", "pdf", "svg"
PNG_SCALE = 2
FIGURE_WIDTH = 460
FIRST_K_FIGURE_NUMBER = 4
MAX_LINES = 6
MAX_K_VALUES = 8  # a search for k would otherwise produce a figure per candidate


def build_paper_figures(
    cells: Sequence[Record], topic_views: Sequence[Record]
) -> Iterator[tuple[str, specs.ChartSpec]]:
    """Yield the path stem and the spec of each figure of the grid `cells` and `topic_views`."""
    scored_cells = [cell for cell in cells if cell["scores"]]
    for (recipe,), group in group_records(scored_cells, "recipe").items():
        title = f"NMI range by collection and method ({recipe})"
        spec = specs.build_nmi_box_plot(group, "collection", "method", title)
        yield f"{recipe}/figure-1-nmi-range", spec
        if not has_multiple_dims(group):
            continue
        title = f"NMI by dimensions retained ({recipe})"
        spec = specs.build_nmi_box_plot(group, "dims", "collection", title)
        yield f"{recipe}/figure-2-nmi-by-dims", spec
        cells_by_k = sorted(group_records(group, "k").items())
        if len(cells_by_k) <= MAX_K_VALUES:
            for number, ((k,), k_cells) in enumerate(cells_by_k, FIRST_K_FIGURE_NUMBER):
                title = f"Dimensions against NMI, k={k} ({recipe})"
                yield f"{recipe}/figure-{number}-k{k}", _build_line_figure(k_cells, title)
    for view in topic_views:
        name = f"topics/{view['collection']}-{view['method']}-{len(view['axes'])}"
        yield name, specs.build_topic_scatter_plot(view)


def build_ranking_figures(study: Record) -> Iterator[tuple[str, specs.ChartSpec]]:
    """Yield the path stem and the spec of each figure of the ranking in `study`."""
    if study["ranking"]:
        yield "ranking", ranking_charts.build_interval_chart(study["ranking"])
    if (overall := OverallRanking(**study["across"])).critical_difference:
        yield "critical-difference", ranking_charts.build_critical_difference_chart(overall)


def _build_line_figure(cells: Sequence[Record], title: str) -> specs.ChartSpec:
    """Return one panel of `cells`, as in the paper, or one per collection above MAX_LINES."""
    if len(group_records(cells, "collection", "method")) <= MAX_LINES:
        return specs.build_nmi_line_chart(cells, "collection", "method", title)
    panels = [
        specs.build_nmi_line_chart(group, "method", "method", name) | {"width": 200, "height": 140}
        for (name,), group in group_records(cells, "collection").items()
    ]
    return {"title": title, "concat": panels, "columns": 3}


def has_multiple_dims(cells: Sequence[Record]) -> bool:
    """Return whether any two `cells` differ only in their number of dimensions."""
    return len(group_records(cells, "collection", "recipe", "method", "k")) < len(cells)


def render_svg(figure: Figure) -> str:
    """Return `figure` as an SVG document."""
    figure = sanitize_spec(figure)
    if isinstance(figure, str):
        return figure
    width = {} if "concat" in figure else {"width": FIGURE_WIDTH}
    return vl_convert.vegalite_to_svg(figure | width | {"config": specs.THEME})


def convert_svg(svg: str, extension: str) -> bytes:
    """Return the content of a file with `extension`, one of IMAGE_EXTENSIONS, that shows `svg`."""
    if extension == "png":
        return vl_convert.svg_to_png(svg, scale=PNG_SCALE)
    return vl_convert.svg_to_pdf(svg) if extension == "pdf" else svg.encode()


def render_figure(figure: Figure) -> dict[str, bytes]:
    """Return `figure` rendered as PNG and PDF, keyed by file extension."""
    svg = render_svg(figure)
    return {extension: convert_svg(svg, extension) for extension in ("png", "pdf")}


def sanitize_spec(spec: Any) -> Any:
    """Return a copy of `spec` whose strings have only characters that are valid in XML."""
    if isinstance(spec, str):
        return INVALID_XML_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", spec)
    if isinstance(spec, dict):
        return {sanitize_spec(key): sanitize_spec(value) for key, value in spec.items()}
    return [sanitize_spec(item) for item in spec] if isinstance(spec, list | tuple) else spec
