"""Shows the estimator's tables in a notebook.

`pyarrow.Table` cannot be subclassed, and a wrapper would be rejected by Arrow's own functions. So
the tables carry a marker, and IPython gets a formatter that ignores every table without it.
"""

import html
import sys
from collections.abc import Iterable

import pyarrow as pa

from docprism.readers.corpus import format_excerpt

MARKER_KEY = b"docprism:display"
MAX_ROWS = 30
MAX_CELL_LENGTH = 120  # characters


def enable_html_display(table: pa.Table) -> pa.Table:
    """Return `table` with the marker, and register the formatter if IPython is running."""
    if (ipython := sys.modules.get("IPython")) and (shell := ipython.get_ipython()):
        formatter = shell.display_formatter.formatters["text/html"]
        if pa.Table not in formatter:  # the user's own formatter takes precedence
            formatter.for_type(pa.Table, _format_marked_table)
    return table.replace_schema_metadata((table.schema.metadata or {}) | {MARKER_KEY: b""})


def _format_marked_table(table: pa.Table) -> str | None:
    if MARKER_KEY not in (table.schema.metadata or {}):
        return None
    return render_html_table(table, f"{len(table):,} rows")


def render_html_table(table: pa.Table, caption: str) -> str:
    """Return the first MAX_ROWS rows of `table` as HTML, under `caption`."""
    if len(table) > MAX_ROWS:
        caption += f"; the first {MAX_ROWS} are shown"
    headings = (
        "index" if name.startswith("__index_level_") else name for name in table.column_names
    )
    rows = zip(*(column.to_pylist() for column in table[:MAX_ROWS].columns), strict=True)
    body = "".join(_render_row("td", row) for row in rows)
    return f"<table><caption>{caption}</caption>{_render_row('th', headings)}{body}</table>"


def _render_row(tag: str, values: Iterable[object]) -> str:
    cells = (html.escape(format_excerpt(_format_value(value), MAX_CELL_LENGTH)) for value in values)
    return "<tr>" + "".join(f'<{tag} style="text-align: left">{c}</{tag}>' for c in cells) + "</tr>"


def _format_value(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_format_value, value))
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:,.0f}"
    return "" if value is None else str(value)
