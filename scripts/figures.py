"""Render the papers' figures."""

from pathlib import Path

from docprism.report.charts.figures import build_paper_figures, build_ranking_figures
from docprism.storage.file_io import read_json
from docprism.workflow.outputs.gallery import write_gallery

NO_FIGURES = "There are no figures: they need labels or topics."


def main(grid: Path, rankings: list[Path], views: list[Path], index: Path) -> None:
    figures = [figure for path in rankings for figure in build_ranking_figures(read_json(path))]
    figures += build_paper_figures(read_json(grid)["cells"], [read_json(path) for path in views])
    write_gallery(index.parents[1], index, figures, NO_FIGURES)
