"""Speed against the baselines: python benchmarks/speed.py SHARED [PART ...]"""

import csv
import shutil
from pathlib import Path

from harness import (
    make_temp_directory,
    print_row,
    print_speedup,
    read_csv,
    read_jobs,
    run_baseline,
    run_cli,
    run_parts,
    run_python,
    run_workflow,
    summarize_jobs,
)
from kernels import benchmark_kernels
from overhead import benchmark_edit, benchmark_idle_runs, benchmark_small_runs, write_sample
from peer_speed import benchmark_bertopic, benchmark_blas, benchmark_estimator, benchmark_grid
from reader_speed import benchmark_readers
from workflow_steps import benchmark_steps

TERMS_ONLY_FLAGS = "--embeddings", "none"
SIB_SCRIPT = """
import sys, time, quality_peers as peers
start_time = time.perf_counter()
counts, _ = peers.load(peers.Path(sys.argv[1]))
count_end_time = time.perf_counter()
peers.sib(counts, 20, 0)
print(count_end_time - start_time, time.perf_counter() - count_end_time)
"""


def benchmark_k_search(shared_directory: Path) -> None:
    """Time news20 of `shared_directory` with terms only: k unknown against k=20."""
    run_cli(write_sample(shared_directory, "news20"), *TERMS_ONLY_FLAGS)  # fills Numba's cache
    path = shared_directory / "data/text/news20.parquet"
    auto_k_directory, known_k_directory = make_temp_directory(), make_temp_directory()
    auto_k = run_cli(path, *TERMS_ONLY_FLAGS, directory=auto_k_directory)
    known_k = run_cli(path, *TERMS_ONLY_FLAGS, "-k", 20, directory=known_k_directory)
    ratio = auto_k.wall_seconds / known_k.wall_seconds
    times = f"{auto_k.wall_seconds:.1f} s", f"{known_k.wall_seconds:.1f} s"
    print_row("k unknown, against k given", *times, f"{ratio:.2f} times as long")
    print_row("seconds and MiB by job, k unknown", summarize_jobs(auto_k_directory))
    print_row("seconds and MiB by job, k given", summarize_jobs(known_k_directory))


def benchmark_news20(shared_directory: Path) -> None:
    """Time term counting, and a terms-only run with k=20, against vectorization and sIB."""
    path = shared_directory / "data/text/news20.parquet"
    baseline = run_baseline("-B", "-c", SIB_SCRIPT, path, cwd=shared_directory / "baselines")
    vectorize_seconds, fit_seconds = map(float, baseline.stdout.split())
    timing = run_cli(path, *TERMS_ONLY_FLAGS, "-k", 20)
    print_speedup(
        "docprism run against vectorising and sIB, whole commands",
        timing.wall_seconds,
        baseline.wall_seconds,
    )
    print_speedup(
        "the same, without the peer's imports", timing.wall_seconds, vectorize_seconds + fit_seconds
    )
    print_speedup("its CPU seconds against sIB's fit", timing.cpu_seconds, fit_seconds)
    directory = make_temp_directory()
    counting_timing = run_workflow(
        directory, {"collections": {"c": {"path": path}}}, "results/c/tf.parquet"
    )
    read_end_time = max(job.end_time for job in read_jobs(directory) if job.script == "read")
    count_seconds = max(job.end_time for job in read_jobs(directory)) - read_end_time
    print_speedup(
        "text to counts, from the texts read to tf.parquet written",
        count_seconds,
        vectorize_seconds,
    )
    print_speedup(
        "the same with start-up and reading, which the peer's stage lacks",
        counting_timing.wall_seconds,
        vectorize_seconds,
    )


def benchmark_demo(_shared_directory: Path) -> None:
    """Time the demo of `make run`."""
    directory = make_temp_directory()
    print_row(
        "the demo", f"{run_workflow(directory, {}).wall_seconds:.0f} s", summarize_jobs(directory)
    )


def benchmark_assign(shared_directory: Path) -> None:
    """Fit the training split of 20 Newsgroups with terms only; time assigning the test split."""
    from sklearn.metrics import normalized_mutual_info_score  # noqa: PLC0415

    directory = make_temp_directory()
    shutil.unpack_archive(shared_directory / "data/raw/20news-bydate.tar.gz", directory)
    (directory / "20news-bydate-train").rename(directory / "train")
    (directory / "one.txt").write_text("a single line about baseball\n")
    run_python(
        "-m", "docprism", "run", "train", *TERMS_ONLY_FLAGS, "-k", 20, "-o", ".", cwd=directory
    )
    startup, test = (
        run_python("-m", "docprism", "assign", "results/train", name, cwd=directory)
        for name in ("one.txt", "20news-bydate-test")
    )
    rows = list(csv.DictReader(test.stdout.splitlines()))
    pairs = [(entry["id"].split("/")[0], entry["cluster"]) for entry in rows]
    score = normalized_mutual_info_score(*zip(*pairs, strict=True), average_method="geometric")
    print_row(
        "NMI of the fit, and of the test half",
        float(read_csv(directory / "results/tables/answers.csv")[0]["nmi"]),
        score,
    )
    print_row(
        "start-up",
        f"{startup.wall_seconds:.1f} s",
        f"{len(rows) / (test.wall_seconds - startup.wall_seconds):,.0f} documents a second",
    )


if __name__ == "__main__":
    run_parts(
        {
            "bertopic": benchmark_bertopic,
            "estimator": benchmark_estimator,
            "grid": benchmark_grid,
            "edit": benchmark_edit,
            "search": benchmark_k_search,
            "small": benchmark_small_runs,
            "blas": benchmark_blas,
            "kernels": benchmark_kernels,
            "news20": benchmark_news20,
            "features": benchmark_steps,
            "idle": benchmark_idle_runs,
            "demo": benchmark_demo,
            "readers": benchmark_readers,
            "assign": benchmark_assign,
        }
    )
