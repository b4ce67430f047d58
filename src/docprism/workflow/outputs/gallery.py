"""Writes a directory of figures as PNG and PDF, and an index page that shows them."""

import html
from base64 import b64encode
from collections.abc import Iterable
from pathlib import Path

from docprism.common import results_directory
from docprism.report.charts.figures import Figure, render_figure
from docprism.storage.file_io import write_atomically, write_text
from docprism.workflow.outputs import manifest

PAGE_TEMPLATE = (
    '<!DOCTYPE html>\n<meta charset="utf-8">\n<title>Figures</title>\n<body>\n{}\n</body>\n'
)
FIGURE_TEMPLATE = '<h2>{0}</h2>\n<img alt="{0}" width="640" src="data:image/png;base64,{1}">'


def write_gallery(
    results: Path, index_path: Path, charts: Iterable[tuple[str, Figure]], empty_message: str
) -> None:
    """Render `charts` in `results`, and write their page to `index_path`.

    Each chart is paired with its path relative to that page, without a suffix. If there are no
    charts, the page shows `empty_message`.
    """
    directory = index_path.parent
    # Which figures exist is known only now, so they cannot be the rule's outputs.
    for stale_path in set(results_directory.list_written_files(results, directory)) - {index_path}:
        manifest.delete_output(results, stale_path)
    sections = []
    for name, figure in charts:
        images = render_figure(figure)
        for suffix, content in images.items():
            path = directory / f"{name}.{suffix}"
            manifest.backup_modified_file(results, path)
            with manifest.track_outputs(results, [path]), write_atomically(path) as temporary_path:
                temporary_path.write_bytes(content)
        sections.append(
            FIGURE_TEMPLATE.format(html.escape(name), b64encode(images["png"]).decode())
        )
    write_text(index_path, PAGE_TEMPLATE.format("\n".join(sections) or f"<p>{empty_message}</p>"))
