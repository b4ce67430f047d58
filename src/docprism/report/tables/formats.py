"""Rendering of text tables as Markdown, LaTeX and plain text."""

import html
import re
from collections.abc import Iterable
from typing import NamedTuple

MAX_LATEX_FLOATS = 30  # LaTeX fails at 52 unprocessed floats
LATEX_COMMANDS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "\N{DAGGER}": r"$^\dagger$",
}
LATEX_ESCAPES = str.maketrans(LATEX_COMMANDS | {symbol: "\\" + symbol for symbol in "&%$#_{}"})


class Bold(str):
    """A table entry that is rendered in bold."""

    __slots__ = ()


class TextTable(NamedTuple):
    """A table of formatted entries, independent of the output format."""

    title: str
    header: list[str]
    rows: list[list[str]]
    key_column_count: int = 1  # the leading columns, which identify a row and are left-aligned
    note: str = ""


def escape_markdown(text: object) -> str:
    """Return `text` on one line, with Markdown and HTML syntax escaped."""
    escaped = re.sub(r"([\\`*_\[\]|#~$])", r"\\\1", " ".join(str(text).split()))
    return html.escape(escaped, quote=False)


def _format_markdown_entry(entry: str) -> str:
    return f"**{escape_markdown(entry)}**" if isinstance(entry, Bold) else escape_markdown(entry)


def _format_latex_entry(entry: str) -> str:
    text = entry.replace(" ± ", "±").translate(LATEX_ESCAPES)
    return rf"\textbf{{{text}}}" if isinstance(entry, Bold) else text


def render_markdown(tables: Iterable[TextTable]) -> str:
    """Return `tables` as Markdown, each under a heading."""
    lines = []
    for title, header, rows, key_count, note in tables:
        head, *body = (
            f"| {' | '.join(map(_format_markdown_entry, row))} |" for row in (header, *rows)
        )
        separator = "|" + "---|" * key_count + "---:|" * (len(header) - key_count)
        lines += [f"## {escape_markdown(title)}", "", head, separator, *body, ""]
        if note:
            lines += [escape_markdown(note), ""]
    return "\n".join(lines)


def render_latex(tables: Iterable[TextTable]) -> str:
    """Return `tables` as LaTeX that needs no package. A wide table extends into both margins."""
    lines = []
    for number, (title, header, rows, key_count, note) in enumerate(tables, start=1):
        head, *body = (
            " & ".join(map(_format_latex_entry, row)) + r" \\" for row in (header, *rows)
        )
        caption = f"{title}. {note}" if note else title
        lines += [
            r"\begin{table}[ht]",
            rf"\caption{{{caption.translate(LATEX_ESCAPES)}}}",
            r"\small\smallskip\makebox[\linewidth]{%",
            rf"\begin{{tabular}}{{{'l' * key_count}{'r' * (len(header) - key_count)}}}",
            *(r"\hline", head, r"\hline", *body, r"\hline"),
            r"\end{tabular}}",
            r"\end{table}" if number % MAX_LATEX_FLOATS else r"\end{table}\clearpage",
            "",
        ]
    return "\n".join(lines)


def render_plain_text(table: TextTable) -> str:
    """Return `table` as aligned columns, indented below its title."""
    rows = [table.header, *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            entry.ljust(width) if index < table.key_column_count else entry.rjust(width)
            for index, (entry, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]
    if table.note:
        lines.append(table.note)
    return "\n  ".join([table.title, *lines])
