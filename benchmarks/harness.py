"""Helpers that time commands, run the workflow in temporary directories and print tables."""

import csv
import json
import os
import platform
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple
from unittest.mock import patch

import docprism
from docprism.workflow.runtime.worker_pool import SINGLE_THREAD_ENVIRONMENT

# The last line of a job's log.
JOB_SUMMARY = re.compile(r"(\w+) done in (\S+) s \((\S+) CPU s.* (\d+) MiB")
ROUND_COUNT = 3

_temp_root = tempfile.TemporaryDirectory(prefix="docprism-benchmark-")


class Timing(NamedTuple):
    """The duration and standard output of a command."""

    wall_seconds: float
    cpu_seconds: float
    stdout: str


class Job(NamedTuple):
    """A finished job of the workflow. Times are Unix timestamps."""

    script: str
    seconds: float
    cpu_seconds: float
    end_time: float
    peak_mib: int
    log_path: Path


def make_temp_directory() -> Path:
    """Return a new directory that is deleted at exit."""
    return Path(tempfile.mkdtemp(dir=_temp_root.name))


def _get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_python(
    *arguments: object, cwd: Path | None = None, interpreter: str = sys.executable
) -> Timing:
    """Return the timing of `interpreter` with `arguments` in `cwd`. Exit if the command fails."""
    wall_start, cpu_start = time.perf_counter(), _get_child_cpu_seconds()
    command = [interpreter, *map(str, arguments)]
    # pip compiles an installed package's bytecode; that of an editable one must be cached too.
    with patch_environment(PYTHONDONTWRITEBYTECODE=None):
        process = subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)
    if process.returncode:
        sys.exit(process.stderr[-3000:])
    wall_seconds = time.perf_counter() - wall_start
    return Timing(wall_seconds, _get_child_cpu_seconds() - cpu_start, process.stdout)


@contextmanager
def patch_environment(**variables: object) -> Iterator[None]:
    """Set the environment `variables` inside the context. None removes a variable."""
    with patch.dict(os.environ, {name: str(value) for name, value in variables.items()}):
        for name, value in variables.items():
            if value is None:
                del os.environ[name]
        yield


def run_baseline(*arguments: object, **options: Any) -> Timing:
    """Return `run_python` of `arguments` and `options`, without docprism's thread limits."""
    with patch_environment(**dict.fromkeys(SINGLE_THREAD_ENVIRONMENT)):
        return run_python(*arguments, **options)


def run_workflow(directory: Path, config: dict[str, Any], *arguments: object) -> Timing:
    """Return the timing of Snakemake with `config` and `arguments` in `directory`, on 2 cores."""
    (directory / "config.json").write_text(json.dumps(config, default=str))
    options = "--cores", 2, "--snakefile", docprism.snakefile(), "--configfile", "config.json"
    return run_python("-m", "snakemake", *arguments, *options, cwd=directory)


def run_cli(path: Path, *flags: object, directory: Path | None = None) -> Timing:
    """Return the timing of `docprism run` on `path` with `flags`, into `directory` or a new one."""
    directory = directory or make_temp_directory()
    return run_python("-m", "docprism", "run", path, "-c", 2, "-o", directory, *flags)


def time_side_by_side(*commands: Callable[[], Timing]) -> list[Timing]:
    """Return each of `commands`' median times over ROUND_COUNT rounds, and its last output.

    The commands alternate, so that a change in the machine's speed affects all. An untimed round
    comes first and fills the caches, since Numba compiles other code for other inputs.
    """
    rounds = [[command() for command in commands] for _ in range(ROUND_COUNT + 1)][1:]
    return [
        Timing(
            median(timing.wall_seconds for timing in timings),
            median(timing.cpu_seconds for timing in timings),
            timings[-1].stdout,
        )
        for timings in zip(*rounds, strict=True)
    ]


def read_jobs(directory: Path) -> list[Job]:
    """Return the finished jobs of the run in `directory`, parsed from their logs."""
    return [
        Job(match[1], float(match[2]), float(match[3]), path.stat().st_mtime, int(match[4]), path)
        for path in (directory / "results/logs").rglob("*.log")
        if (match := JOB_SUMMARY.search(path.read_text()))
    ]


def summarize_jobs(directory: Path) -> dict[str, tuple[float, int]]:
    """Return the total seconds and peak MiB of each script run in `directory`, slowest first."""
    seconds: defaultdict[str, float] = defaultdict(float)
    peaks: Counter[str] = Counter()
    for job in read_jobs(directory):
        seconds[job.script] += job.seconds
        peaks[job.script] = max(peaks[job.script], job.peak_mib)
    scripts = sorted(seconds, key=lambda script: -seconds[script])
    return {script: (round(seconds[script], 1), peaks[script]) for script in scripts}


def time_call(function: Callable[[], object], repeat_count: int = 3) -> float:
    """Return the minimum wall time, in seconds, of `repeat_count` calls to `function`."""
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    return min(durations)


def read_csv(path: Path) -> list[dict[str, str]]:
    """Return the rows of the CSV file at `path`, keyed by its header."""
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def print_row(*cells: object) -> None:
    """Print `cells` as a row of a Markdown table, with three decimals for floats."""
    cell_texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(cell_texts), "|", flush=True)


def print_speedup(title: str, seconds: float, baseline_seconds: float) -> None:
    """Print a row with `title`, docprism's `seconds`, `baseline_seconds` and their ratio."""
    speedup = baseline_seconds / seconds
    print_row(title, f"{seconds:.2f} s", f"{baseline_seconds:.2f} s", f"{speedup:.1f} times")


def print_comparison(title: str, timing: Timing, baseline: Timing, *cells: object) -> None:
    """Print a row with `title`, docprism's `timing`, the `baseline`, the speedup and `cells`."""
    times = (
        f"{each.wall_seconds:.2f} s ({each.cpu_seconds:.1f} CPU s)" for each in (timing, baseline)
    )
    print_row(title, *times, f"{baseline.wall_seconds / timing.wall_seconds:.2f} times", *cells)


def print_machine() -> None:
    """Print the processor's name and its vector extensions, from Linux's /proc/cpuinfo."""
    text = Path("/proc/cpuinfo").read_text()
    names = re.findall(r"(?m)^model name\s*: (.*)", text)
    extensions = sorted(set(re.findall(r"\b(?:avx2|avx512f|avx512_vnni|avx_vnni|asimd)\b", text)))
    processor = f"{names[0] if names else platform.machine()} ({', '.join(extensions)})"
    print(f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}", flush=True)


def run_parts(parts: Mapping[str, Callable[[Path], None]]) -> None:
    """Run the `parts` named on the command line, or all of them, on its SHARED directory.

    Each part's docstring is printed as the caption of its table.
    """
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(parts):
        sys.exit(f"usage: {sys.argv[0]} SHARED [{' '.join(parts)}]")
    shared_directory = Path(sys.argv[1]).resolve()
    sys.path.append(str(shared_directory / "baselines"))
    sys.dont_write_bytecode = True
    print_machine()
    for name in sys.argv[2:] or parts:
        print(f"\n{name}: {parts[name].__doc__}\n", flush=True)
        start_time = time.perf_counter()
        parts[name](shared_directory)
        print(f"\n{name} took {time.perf_counter() - start_time:.0f} s", flush=True)
