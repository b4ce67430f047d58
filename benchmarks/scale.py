"""Scaling benchmarks: python benchmarks/scale.py SHARED [PART ...] [--format csv] [--cores 2]

Each run prints its rules' times and memory. The exit code is 1 if a process went above 2 GiB.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil
import pyarrow as pa
from harness import make_temp_directory, print_machine, print_row, read_csv, read_jobs
from synthetic import generate_documents, write_files, write_table

import docprism

MAX_MEMORY_MIB = 2048
DISK_BYTES_PER_DOCUMENT = 2600  # the input, the cache and the results
POLL_INTERVAL_SECONDS = 0.05
MAIN_PROCESS = "(snakemake)"
TERMS_ONLY_CONFIG = {"embeddings": "none"}


def _sample_memory(process: psutil.Process, peaks: Counter[str]) -> None:
    """Update `peaks` with the RSS in MiB of `process`, and of each worker by its log path."""
    with suppress(psutil.Error, OSError):
        peaks[MAIN_PROCESS] = max(peaks[MAIN_PROCESS], process.memory_info().rss >> 20)
        for worker in process.children():
            log_path = str(Path(f"/proc/{worker.pid}/fd/1").readlink())
            peaks[log_path] = max(peaks[log_path], worker.memory_info().rss >> 20)


def _benchmark_run(name: str, directory: Path, config: dict[str, Any]) -> float:
    """Run `config` in `directory`, print time and memory under `name`, and return the seconds."""
    shutil.rmtree(directory / "results/logs", ignore_errors=True)
    (directory / "config.json").write_text(json.dumps(config | OPTIONS.config, default=str))
    command = [sys.executable, "-m", "snakemake", "--cores", str(OPTIONS.cores)]
    command += ["--snakefile", str(docprism.snakefile()), "--configfile", "config.json"]
    start_time, peaks = time.perf_counter(), Counter[str]()
    with (directory / "output.txt").open("w") as output_file:
        process = psutil.Popen(command, cwd=directory, stdout=output_file, stderr=subprocess.STDOUT)
        while process.poll() is None:
            _sample_memory(process, peaks)
            time.sleep(POLL_INTERVAL_SECONDS)
    seconds = time.perf_counter() - start_time
    if process.returncode:
        sys.exit((directory / "output.txt").read_text()[-3000:])

    jobs = read_jobs(directory)
    print(f"\n{name}\n")
    print_row("Rule", "Jobs", "Seconds", "CPU seconds", "Peak MiB")
    print_row("---", *["--:"] * 4)
    jobs.sort(key=lambda job: job.end_time - job.seconds)
    for script in dict.fromkeys(job.script for job in jobs):
        group = [job for job in jobs if job.script == script]
        job_seconds = sum(job.seconds for job in group)
        cpu_seconds = sum(job.cpu_seconds for job in group)
        peak_mib = max(peaks[str(job.log_path.resolve())] for job in group)
        print_row(script, len(group), f"{job_seconds:.1f}", f"{cpu_seconds:.1f}", peak_mib or "")
    print_row(MAIN_PROCESS, "", "", "", peaks[MAIN_PROCESS])
    # Polling may miss a short peak; the job logs have the kernel's maximum RSS.
    peak_mib = max(*peaks.values(), *(job.peak_mib for job in jobs))
    scores = read_csv(directory / "results/tables/answers.csv")[0]
    term_count = json.loads((directory / "results/c/reading.json").read_text())["terms"]
    summary = f"{term_count:,} terms, k={scores['k']}, NMI {scores['nmi'][:5] or 'unknown'}"
    print(f"\n{seconds:.0f} s; the largest process took {peak_mib:,} MiB; {summary}", flush=True)
    PEAK_MIB_BY_RUN.append(peak_mib)
    return seconds


def _make_run_directory(document_count: int) -> Path:
    """Return a temporary directory, or exit if its disk cannot hold `document_count` documents."""
    directory = make_temp_directory()
    free_bytes = shutil.disk_usage(directory).free
    required_bytes = document_count * DISK_BYTES_PER_DOCUMENT
    if free_bytes < required_bytes:
        sys.exit(
            f"{directory} has {free_bytes / 1e9:.0f} GB free; the benchmark needs "
            f"{required_bytes / 1e9:.0f} GB. Set TMPDIR to a larger disk."
        )
    return directory


@cache
def _time_table_run(document_count: int, terms_only: bool = False) -> float:
    """Return the seconds of a run on a table of `document_count` synthetic documents."""
    directory, name = _make_run_directory(document_count), f"c.{OPTIONS.format}"
    write_table(directory / name, generate_documents(OPTIONS.shared, document_count))
    config = {"collections": {"c": {"path": name}}} | (TERMS_ONLY_CONFIG if terms_only else {})
    title = f"{document_count:,} documents, {'words only' if terms_only else 'default settings'}"
    seconds = _benchmark_run(title, directory, config)
    if OPTIONS.keep:
        suffix = "-words" if terms_only else ""
        shutil.move(directory, OPTIONS.keep / f"{document_count}{suffix}")
    shutil.rmtree(directory, ignore_errors=True)
    return seconds


def benchmark_terms_only() -> None:
    """Time a million documents with terms only."""
    _time_table_run(OPTIONS.documents, True)


def benchmark_million() -> None:
    """Time a million documents with default settings against terms only. Target ratio: 3."""
    terms_only_seconds = _time_table_run(OPTIONS.documents, True)
    default_seconds = _time_table_run(OPTIONS.documents)
    print(f"\ndefault settings take {default_seconds / terms_only_seconds:.2f} times as long")


def benchmark_ten_million() -> None:
    """Time ten million documents against one million, with default settings. Target ratio: 12."""
    base_seconds = _time_table_run(OPTIONS.documents)
    tenfold_seconds = _time_table_run(10 * OPTIONS.documents)
    print(f"\nten times the documents take {tenfold_seconds / base_seconds:.2f} times as long")


def _print_recomputed_count(directory: Path) -> None:
    """Print how many shards and documents the last run in `directory` processed again."""
    jobs = read_jobs(directory)
    log_text = " ".join(job.log_path.read_text() for job in jobs)
    shard_count = len(list(directory.glob("results/c/work/texts/*.parquet")))
    messages = [f"read {sum(job.script == 'read_shard' for job in jobs)} of {shard_count} shards"]
    for verb in "counted", "embedded":
        pairs = re.findall(rf"{verb} (\d+) of (\d+)", log_text.replace(",", ""))
        recomputed_count, total = (sum(int(pair[index]) for pair in pairs) for index in (0, 1))
        messages.append(f"{verb} {recomputed_count:,} of {total:,} documents")
    print("; ".join(messages), flush=True)


def benchmark_added_files() -> None:
    """Time adding 1% to 300,000 files, with a refit and with a stored model."""
    document_count = 3 * OPTIONS.documents // 10
    directory, model_directory = _make_run_directory(5 * document_count), make_temp_directory()
    table = pa.concat_tables(
        generate_documents(OPTIONS.shared, document_count + document_count // 100)
    )
    write_files(directory / "files", table[:document_count])
    source = {"path": directory / "files", "label": 2}  # the subdirectories are not labels
    fit_config = {"collections": {"c": source}}
    model_config = {"collections": {"c": source | {"model": model_directory / "model.parquet"}}}
    _benchmark_run(f"{document_count:,} files", directory, fit_config)
    shutil.copy(directory / "results/c/model.parquet", model_directory)
    _benchmark_run(f"{document_count:,} files, with a stored model", model_directory, model_config)
    write_files(directory / "files", table[document_count:], document_count)
    for name, run_directory, config in (
        ("fitted anew", directory, fit_config),
        ("the same model", model_directory, model_config),
    ):
        _benchmark_run(f"1% more files, {name}", run_directory, config)
        _print_recomputed_count(run_directory)


PARTS = {
    "words": benchmark_terms_only,
    "million": benchmark_million,
    "ten_million": benchmark_ten_million,
    "more_files": benchmark_added_files,
}
PEAK_MIB_BY_RUN: list[int] = []

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=lambda name: Path(name).resolve())
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--format", choices=["csv", "jsonl", "parquet"], default="csv")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--documents", type=int, default=1_000_000, help="the base document count")
    parser.add_argument("--config", type=json.loads, default={}, help="more keys, as JSON")
    parser.add_argument("--keep", type=Path, help="a directory to move each table's run into")
    OPTIONS = parser.parse_args()
    if unknown := set(OPTIONS.parts) - set(PARTS):
        parser.error(f"unknown part {min(unknown)}; expected any of {', '.join(PARTS)}")
    print_machine()
    for part in OPTIONS.parts or PARTS:
        print(f"\n{part}: {PARTS[part].__doc__}", flush=True)
        PARTS[part]()
    sys.exit(max(PEAK_MIB_BY_RUN) > MAX_MEMORY_MIB)
