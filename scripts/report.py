"""Write the report, the final clusterings' scores, the provenance and the summary."""

from pathlib import Path

from docprism.pipeline.params import ReportParams
from docprism.report.html.page import render_page
from docprism.report.run_results import RunResults
from docprism.report.terminal_summary import format_run_summary
from docprism.storage import paths
from docprism.storage.file_io import (
    read_json,
    read_records,
    read_table,
    write_csv,
    write_json,
    write_text,
)
from docprism.storage.result_tables import FINAL_CLUSTERING_COLUMNS
from docprism.workflow.plan.fingerprints import describe_environment, fingerprint_code


def main(
    params: ReportParams,
    study: Path,
    library: Path,
    readings: list[Path],
    overviews: list[Path],
    report_rows: list[Path],
    runs: list[Path],
    views: list[Path],
    configs: list[Path],
    **outputs: Path,
) -> None:
    by_name = {overview["collection"]: overview for overview in map(read_json, overviews)}
    results = RunResults(
        params,
        read_json(study),
        dict(zip(params.parents, map(read_json, readings), strict=True)),
        by_name,
        {name: read_table(path)[0] for name, path in zip(by_name, report_rows, strict=True)},
        [record for path in runs for record in read_records(path)],
        [read_json(path) for path in views],
        describe_environment(),
    )
    write_csv(outputs["final_scores"], FINAL_CLUSTERING_COLUMNS, results.list_final_scores())
    write_json(outputs["provenance"], results.build_provenance(), indent=2)
    for path in configs:
        write_json(path, {"config": params.config, "code": fingerprint_code()})
        paths.get_collection_path(path.parents[1], paths.UNFINISHED_MARKER).unlink(missing_ok=True)
    write_text(outputs["page"], render_page(results, read_json(library)["script"]))
    write_text(outputs["summary"], format_run_summary(results))
