"""The fixed overhead of a run: small inputs, edits, dry runs and up-to-date results."""

from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow.parquet as pq
from harness import (
    Timing,
    make_temp_directory,
    print_row,
    print_speedup,
    read_jobs,
    run_cli,
    run_python,
    run_workflow,
    time_call,
    time_side_by_side,
)
from pyarrow import csv

REPEAT_COUNT = 5
TRIVIAL_SNAKEFILE = """
rule all:
    input: expand("{{n}}.txt", n=range({jobs}))
rule one:
    output: "{{n}}.txt"
    shell: "touch {{output}}"
"""
ESTIMATOR_SCRIPT = """
import csv, sys, time
from docprism import DocumentClusterer
texts = [row["text"] for row in csv.DictReader(open(sys.argv[1], encoding="utf-8", newline=""))]
start_time = time.perf_counter()
DocumentClusterer(embeddings="none").fit(texts)
print(time.perf_counter() - start_time)
"""


def write_sample(shared_directory: Path, name: str, row_count: int = 500) -> Path:
    """Write `row_count` texts of collection `name` as Parquet and CSV; return the Parquet path."""
    texts = pq.read_table(shared_directory / f"data/text/{name}.parquet", columns=["text"])
    texts = texts.take(np.random.default_rng(0).permutation(len(texts))[:row_count])
    path = make_temp_directory() / f"{name}.parquet"
    pq.write_table(texts, path)
    csv.write_csv(texts, path.with_suffix(".csv"))
    return path


def time_trivial_workflow(job_count: int, *flags: str) -> Timing:
    """Return the timing of Snakemake with `flags` on `job_count` jobs that each touch a file."""
    directory = make_temp_directory()
    (directory / "Snakefile").write_text(TRIVIAL_SNAKEFILE.format(jobs=job_count))
    return run_python("-m", "snakemake", "--cores", 2, *flags, cwd=directory)


def _measure_round(path: Path) -> dict[str, float]:
    """Return the seconds of each way to cluster the file at `path`, and the CLI's job count."""
    config = {"collections": {"c": {"path": path}}, "embeddings": "none"}
    directory = make_temp_directory()
    return {
        "trivial": time_trivial_workflow(1).wall_seconds,
        "docprism run": run_cli(path, "--embeddings", "none", directory=directory).wall_seconds,
        "snakemake": run_workflow(make_temp_directory(), config).wall_seconds,
        "fit": float(run_python("-c", ESTIMATOR_SCRIPT, path).stdout),
        "jobs": sum(job.seconds for job in read_jobs(directory)),
        "job_count": len(read_jobs(directory)),
    }


def _print_overhead(title: str, seconds: float, trivial_seconds: float) -> None:
    """Print a row with `title`, `seconds`, a trivial workflow's seconds, and their ratio."""
    times, ratio = (f"{seconds:.2f} s", f"{trivial_seconds:.2f} s"), seconds / trivial_seconds
    print_row(f"{title}, against a trivial Snakefile", *times, f"{ratio:.2f} times as long")


def benchmark_small_runs(shared_directory: Path) -> None:
    """Time 500 documents of `shared_directory`, terms only, k unknown: median of five warm runs."""
    for name in "agnews", "banking77", "bbc":
        path = write_sample(shared_directory, name).with_suffix(".csv")
        rounds = [_measure_round(path) for _ in range(REPEAT_COUNT + 1)][1:]
        medians = {key: median(timings[key] for timings in rounds) for key in rounds[0]}
        for command in "docprism run", "snakemake":
            _print_overhead(f"{name}: {command}", medians[command], medians["trivial"])
        title = f"{name}: inside the {medians['job_count']} jobs of docprism run"
        print_row(title, f"{medians['jobs']:.2f} s")
        print_row(f"{name}: the estimator's first fit, after its import", f"{medians['fit']:.2f} s")


def benchmark_edit(shared_directory: Path) -> None:
    """Time `docprism edit` with one rename, on 13,083 queries with default settings."""
    directory, numbers = make_temp_directory(), count(1)
    run_cli(shared_directory / "data/text/banking77.parquet", directory=directory)

    def rename_cluster() -> Timing:
        collection, edit = directory / "results/banking77", f"1=name {next(numbers)}"
        return run_python("-m", "docprism", "edit", collection, "--rename", edit)

    timing, baseline = time_side_by_side(rename_cluster, partial(time_trivial_workflow, 1))
    _print_overhead("one rename", timing.wall_seconds, baseline.wall_seconds)


def benchmark_idle_runs(shared_directory: Path) -> None:
    """Time dry runs and an up-to-date run on data in `shared_directory`: the minimum of three."""
    posts_path = shared_directory / "data/text/news20.parquet"
    config = {"collections": {"c": {"path": posts_path}}, "recipes": ["paper"], "seeds_per_job": 1}
    config |= {"dims": [10, 50, 100, 150], "clusters": [5, 10, 15, 20], "embeddings": "none"}
    for seed_count in 40, 625:
        arguments = config | {"seeds": seed_count}, "results/c/paper/runs.parquet", "-n"
        seconds = min(
            run_workflow(make_temp_directory(), *arguments).wall_seconds for _ in range(3)
        )
        baseline_seconds = min(
            time_trivial_workflow(16 * seed_count, "-n").wall_seconds for _ in range(3)
        )
        title = f"dry run of {16 * seed_count:,} jobs, against a trivial Snakefile's"
        print_speedup(title, seconds, baseline_seconds)

    directory, texts = make_temp_directory(), pq.read_table(posts_path)["text"].to_pylist()
    for number, text in enumerate(texts):
        (directory / f"corpus/{number % 20}").mkdir(parents=True, exist_ok=True)
        (directory / f"corpus/{number % 20}/{number}.txt").write_text(text, "utf-8")
    config = {"collections": {"c": {"path": "corpus"}}, "clusters": [20], "embeddings": "none"}
    run_workflow(directory, config)
    seconds = time_call(lambda: run_workflow(directory, config))
    print_row(f"nothing to do on {len(texts):,} files", f"{seconds:.2f} s")
