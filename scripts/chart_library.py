"""Bundle Vega-Lite for the report."""

from pathlib import Path

from docprism.report.html.bundle import load_chart_library
from docprism.storage.file_io import write_json


def main(library: Path) -> None:
    write_json(library, {"script": load_chart_library()})
