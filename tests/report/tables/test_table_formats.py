"""Tests of the text tables and their rendering."""

from docprism.report.tables.formats import TextTable, render_latex, render_markdown
from docprism.report.tables.paper_tables import build_nmi_tables


def test_markdown_and_latex_escape_user_text():
    table = TextTable("a_b", ["Topic", "n"], [["<script>|x_y 5% \\input{z}", "1"]])
    assert r"| &lt;script&gt;\|x\_y 5% \\input{z} | 1 |" in render_markdown([table])
    assert (
        r"\textless{}script\textgreater{}\textbar{}x\_y 5\% \textbackslash{}input\{z\} & 1"
        in render_latex([table])
    )


def test_nmi_table_includes_published_scores():
    base_cell = {
        "collection": "jv",
        "recipe": "paper",
        "method": "ica",
        "k": 5,
        "scores": [0.5],
        "nmi_mean": 0.5,
    }
    cells = [
        base_cell | {"dims": 10},
        base_cell | {"dims": 150, "scores": []},
    ]
    [table] = build_nmi_tables(cells, {"jv": "web-jv"})
    assert table.rows == [["ICA", "10", "0.500", "0.180"], ["ICA", "150", "infeasible", ""]]
