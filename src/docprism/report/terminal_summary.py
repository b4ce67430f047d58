"""The summary that is printed to the terminal at the end of a run."""

import re
from collections.abc import Iterator

from docprism.common.arrays import Record
from docprism.common.records import group_records
from docprism.report import diagnostics
from docprism.report.breakdown_findings import describe_breakdowns
from docprism.report.diagnostics import format_count
from docprism.report.run_results import RunResults
from docprism.report.tables.formats import render_plain_text
from docprism.report.tables.paper_tables import build_nmi_tables
from docprism.report.tables.ranking_tables import build_ranking_tables

MAX_LISTED_CLUSTERS = 10
MAX_TABLES = 4
MAX_COLUMNS = 8
# These are replaced, so that a file name cannot inject terminal escape sequences.
CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def format_run_summary(run: RunResults) -> str:
    """Return the summary of `run`: each collection's notes and clusters, then the NMI tables."""
    lines = []
    for name, summary in run.read_summaries.items():
        lines.append(f"{name}: {diagnostics.format_document_counts(summary)}")
        lines += [f"  {line}" for line in _describe_collection(run, name)]
        lines.append("")
    studies = set(filter(run.is_study, run.read_summaries))
    cells = [cell for cell in run.study["cells"] if cell["collection"] in studies]
    nmi_tables = (
        build_nmi_tables(cells, {}) if len(group_records(cells, "k")) <= MAX_COLUMNS else []
    )
    ranking = [row for name in run.read_summaries for row in run.get_ranking(name)]
    for table in nmi_tables[:MAX_TABLES] + build_ranking_tables(ranking)[:MAX_TABLES]:
        lines.append(render_plain_text(table) + "\n")
    return CONTROL_CHARACTERS.sub("?", "\n".join(lines))


def _describe_collection(run: RunResults, name: str) -> Iterator[str]:
    yield from diagnostics.list_warnings(run, name)
    yield from diagnostics.list_document_notes(run, name)
    yield from diagnostics.list_method_notes(run, name)
    yield from run.get_ranking_notes(name)
    cells = [cell for cell in run.study["cells"] if cell["collection"] == name]
    if infeasible_count := sum(bool(cell["infeasible"]) for cell in cells):
        yield f"{format_count(infeasible_count, 'cell')} infeasible; nmi.csv says why."
    overview = run.overviews.get(name)
    if overview and (clusters := overview["clusters"]):
        nmi = overview["scores"].get("nmi")
        suffix = "" if nmi is None else f", NMI {nmi:.3f} against the labels"
        yield f"{format_count(len(clusters), 'cluster')}{suffix}:"
        for cluster in clusters[:MAX_LISTED_CLUSTERS]:
            yield f"{cluster['cluster']:>4}  {cluster['size']:>7,}  {cluster['name']}"
        if len(clusters) > MAX_LISTED_CLUSTERS:
            yield f"      and {len(clusters) - MAX_LISTED_CLUSTERS} more in clusters.csv"
        yield from _describe_changes(overview)
        yield from describe_breakdowns(overview)
    if views := run.get_topic_views(name):
        yield f"{len(views[-1]['axes'])} {views[-1]['method'].upper()} topics, first:"
        yield from (f"{axis['axis']:>4}  {axis['label']}" for axis in views[-1]["axes"][:3])


def _describe_changes(overview: Record) -> Iterator[str]:
    """Yield the significant size changes and the new themes, relative to a stored model."""
    names = {cluster["cluster"]: cluster["name"] for cluster in overview["clusters"]}
    significant = [row for row in overview["changes"] if row["verdict"]]
    for row in sorted(significant, key=lambda row: -abs(row["change"]))[:MAX_LISTED_CLUSTERS]:
        change = f"{row['verdict']}, from {row['share_before']:.1%} to {row['share_after']:.1%}"
        yield f"Cluster {row['cluster']} ({names[row['cluster']]}) {change}."
    if overview["changes"] and not significant:
        yield "No cluster clearly grew or shrank."
    for number, theme in enumerate(overview["themes"][:MAX_LISTED_CLUSTERS], start=1):
        size = format_count(theme["size"], "document")
        yield f"New theme {number}: {theme['name']} ({size}). Keep it with: edit --adopt {number}"
