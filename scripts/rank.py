"""Rank the final clusterings, external partitions and the grid's methods."""

from pathlib import Path

from docprism.pipeline.params import TabulateParams
from docprism.report.study import build_study
from docprism.report.tables.formats import escape_markdown, render_latex, render_markdown
from docprism.storage import result_tables
from docprism.storage.file_io import read_json, write_csv, write_json, write_text


def main(
    params: TabulateParams, grid: Path, overviews: list[Path], scores: list[Path], **outputs: Path
) -> None:
    records = list(map(read_json, overviews)), list(map(read_json, scores))
    study = build_study(read_json(grid), *records, params.published)
    ranking = [result_tables.drop_keys(row, "scores") for row in study.summary["ranking"]]
    write_csv(outputs["ranking"], result_tables.RANKING_COLUMNS, ranking)
    write_csv(outputs["replicates"], result_tables.REPLICATE_COLUMNS, study.replicates)
    write_csv(outputs["pairs"], result_tables.RANKING_PAIR_COLUMNS, study.pairs)
    for name, tables in ("nmi", study.collection_tables), ("ranking", study.overall_tables):
        write_text(outputs[f"{name}_markdown"], render_markdown(tables))
        write_text(outputs[f"{name}_latex"], render_latex(tables))
    findings = (f"- {escape_markdown(finding)}\n" for finding in study.summary["findings"])
    write_text(outputs["findings"], "".join(findings))
    write_json(outputs["study"], study.summary)
