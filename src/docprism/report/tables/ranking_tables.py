"""Tables of the method ranking: one per collection, and one across collections."""

from collections.abc import Sequence

from docprism.analysis.evaluation.method_ranking import format_method_name
from docprism.analysis.evaluation.rank_tests import OverallRanking
from docprism.common.arrays import Record
from docprism.common.records import group_records
from docprism.report.findings import format_overall_ranking
from docprism.report.tables.formats import Bold, TextTable
from docprism.report.tables.paper_tables import format_with_margin

TIE_MARKER = "\N{DAGGER}"
STANDING_LABELS = {"best": "best", "tied": "not clearly behind", "behind": "clearly behind"}
GRID_NOTE = "A method of the grid (recipe: METHOD) scores its mean over all dims and k."


def build_ranking_tables(rows: Sequence[Record]) -> list[TextTable]:
    """Return a table for each collection in the ranking `rows`, with the best method first."""
    header = ["Method", "Standing", "NMI", "95% interval", "Repeats", "Clusters", "Unassigned"]
    return [
        TextTable(f"All methods on {name}", header, list(map(_format_row, group)), 2, GRID_NOTE)
        for (name,), group in group_records(rows, "collection").items()
    ]


def _format_row(row: Record) -> list[str]:
    return [
        format_method_name(row),
        STANDING_LABELS.get(row["standing"], ""),
        Bold(f"{row['nmi']:.3f}") if row["standing"] == "best" else f"{row['nmi']:.3f}",
        f"{row['ci_low']:.3f} to {row['ci_high']:.3f}" if "ci_low" in row else "",
        str(row["repeats"]),
        f"{row['k']:,.0f}",
        f"{row['unassigned']:,.0f}" if "unassigned" in row else "",
    ]


def build_overall_ranking_table(rows: Sequence[Record], overall: OverallRanking) -> list[TextTable]:
    """Return a table of the NMI in `rows` by collection and method, with the `overall` ranks."""
    if not rows:
        return []
    names = list(dict.fromkeys([*overall.mean_ranks, *map(format_method_name, rows)]))
    matrix = [["Collection", *names]]
    for (collection,), group in group_records(rows, "collection").items():
        entries = {format_method_name(row): _format_entry(row) for row in group}
        matrix.append([collection, *(entries.get(name, "") for name in names)])
    if ranks := {name: f"{rank:.2f}" for name, rank in overall.mean_ranks.items()}:
        matrix.append(["Mean rank", *(ranks.get(name, "") for name in names)])
    if len(matrix) < len(matrix[0]):  # transpose a wide table, so that it fits on a page
        matrix[0][0] = "Method"
        matrix = [list(column) for column in zip(*matrix, strict=True)]
    legend = "The highest of each collection is bold."
    if any(row["repeats"] > 1 for row in rows):
        legend = (
            f"Means over repeats, ± half of the 95% interval. {legend} {TIE_MARKER} marks those "
            "that are not clearly behind it (t tests with Holm's adjustment, at 0.05)."
        )
    note = " ".join([legend, GRID_NOTE, *format_overall_ranking(overall)])
    return [TextTable("NMI by collection and method", matrix[0], matrix[1:], note=note)]


def _format_entry(row: Record) -> str:
    text = format_with_margin(row["nmi"], row)
    if row["standing"] == "best":
        return Bold(text)
    return text + TIE_MARKER if row["standing"] == "tied" else text
