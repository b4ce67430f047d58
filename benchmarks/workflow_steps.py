"""Timing of every workflow step on a small and a large collection, with both commands."""

import json
from collections import defaultdict
from pathlib import Path

from harness import make_temp_directory, print_row, read_jobs, run_python, run_workflow

from docprism.config.projection_methods import PROJECTION_METHODS

FULL_CONFIG = {
    "methods": list(PROJECTION_METHODS),
    "dims": [30],
    "clusters": [10],
    "repeats": 2,
    "topics": {"axes": [50]},
}


def benchmark_steps(shared_directory: Path) -> None:
    """Print the seconds of each step and of each command, on 300 kB and on 10 MB of Parquet."""
    columns = []
    for name in "banking77", "news20":
        path = shared_directory / f"data/text/{name}.parquet"
        config = {"collections": {"c": {"path": path}}} | FULL_CONFIG
        directory = make_temp_directory()
        step_seconds: defaultdict[str, float] = defaultdict(float)
        snakemake_seconds = run_workflow(directory, config).wall_seconds
        for job in read_jobs(directory):
            stem = job.log_path.stem
            method = next((key for key in PROJECTION_METHODS if stem.startswith(f"{key}-")), "")
            step_seconds[f"{job.script} {method}".strip()] += job.seconds
        cli_directory = make_temp_directory()
        (cli_directory / "c.json").write_text(json.dumps(config, default=str))
        command = "-m", "docprism", "run", "--configfile", "c.json"
        command_seconds = {
            "snakemake": snakemake_seconds,
            "docprism run": run_python(*command, cwd=cli_directory).wall_seconds,
            "snakemake, nothing to do": run_workflow(directory, config).wall_seconds,
            "docprism run, nothing to do": run_python(*command, cwd=cli_directory).wall_seconds,
        }
        columns.append(
            dict(sorted(step_seconds.items(), key=lambda item: -item[1])) | command_seconds
        )
    for step in columns[0] | columns[1]:
        print_row(step, *(f"{column.get(step, 0):.1f}" for column in columns))
