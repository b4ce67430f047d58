"""The study: the ranking of the final clusterings, external partitions and the grid's methods."""

from typing import NamedTuple

from docprism.analysis.evaluation import method_ranking
from docprism.analysis.evaluation.rank_tests import rank_across_collections
from docprism.common.arrays import Record
from docprism.report.findings import format_grid_findings, format_ranking_findings
from docprism.report.tables.formats import TextTable
from docprism.report.tables.paper_tables import build_nmi_tables
from docprism.report.tables.ranking_tables import build_overall_ranking_table, build_ranking_tables


class Study(NamedTuple):
    """The ranking's records and formatted tables."""

    summary: Record  # the content of study.json
    replicates: list[Record]
    pairs: list[Record]
    collection_tables: list[TextTable]
    overall_tables: list[TextTable]


def build_study(
    grid: Record, overviews: list[Record], scores: list[Record], published: dict[str, str]
) -> Study:
    """Return the study of the `grid`, the collections' `overviews` and the further `scores`.

    `published` names, by collection, the published table that its NMI is compared with.
    """
    cells, comparisons = grid["cells"], grid["comparisons"]
    replicates = list(map(_build_first_replicate, overviews))
    replicates += [record for entry in scores for record in entry["replicates"]]
    replicates += method_ranking.build_grid_replicates(cells)
    replicates = [record for record in replicates if record["nmi"] is not None]
    ranking, pairs = method_ranking.rank_methods(replicates)
    overall = rank_across_collections(ranking)
    notes = [note for entry in scores for note in entry["notes"]]
    findings = format_ranking_findings(ranking, cells, overall, notes)
    findings += format_grid_findings(cells, comparisons, grid["trends"])
    summary = {"cells": cells, "comparisons": comparisons, "findings": findings}
    summary |= {"ranking": ranking, "across": overall._asdict(), "notes": notes}
    tables = [*build_nmi_tables(cells, published), *build_ranking_tables(ranking)]
    return Study(summary, replicates, pairs, tables, build_overall_ranking_table(ranking, overall))


def _build_first_replicate(overview: Record) -> Record:
    return {
        "collection": overview["collection"],
        "recipe": overview["recipe"],
        "method": method_ranking.FINAL_CLUSTERING_METHOD,
        "repeat": 0,
        **method_ranking.build_replicate_record((overview["passages"] or overview)["scores"]),
    }
