"""Summarize and compare the grid's cells, over all collections."""

from pathlib import Path

from docprism.analysis.evaluation.grid_study import (
    compare_cells,
    fit_dimension_trends,
    summarize_cells,
)
from docprism.storage import result_tables
from docprism.storage.file_io import read_records, write_csv, write_json


def main(cells: list[Path], nmi: Path, comparisons: Path, trends: Path, grid: Path) -> None:
    summaries = summarize_cells(record for path in cells for record in read_records(path))
    differences, slopes = compare_cells(summaries), fit_dimension_trends(summaries)
    rows = [result_tables.drop_keys(cell, "repeat", "scores") for cell in summaries]
    write_csv(nmi, result_tables.NMI_COLUMNS, rows)
    write_csv(comparisons, result_tables.COMPARISON_COLUMNS, differences)
    write_csv(trends, result_tables.TREND_COLUMNS, slopes)
    write_json(grid, {"cells": summaries, "comparisons": differences, "trends": slopes})
