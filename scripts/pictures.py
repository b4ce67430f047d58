"""Render a collection's map, trends, means, drivers, segments and changes."""

from pathlib import Path

from docprism.report.charts.breakdown_charts import build_named_charts
from docprism.report.charts.figures import Figure
from docprism.report.charts.map_figure import draw_map
from docprism.report.html.cluster_colors import assign_cluster_colors
from docprism.report.redaction import redact_breakdowns
from docprism.storage.file_io import read_json, read_table
from docprism.workflow.outputs.gallery import write_gallery

NO_PICTURES = "There are no pictures, since there are no clusters."


def main(include_text: bool, overview: Path, report_rows: Path, index: Path) -> None:
    record = read_json(overview)
    if not include_text:
        record["columns"] = redact_breakdowns(record["columns"])
    figures: list[tuple[str, Figure]] = [*build_named_charts(record)]
    if clusters := record["clusters"]:
        rows = read_table(report_rows)[0]
        figures.insert(0, ("map", draw_map(clusters, rows, assign_cluster_colors(clusters, rows))))
    write_gallery(index.parents[2], index, figures, NO_PICTURES)
