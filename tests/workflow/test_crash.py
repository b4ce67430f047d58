"""Recovery from SIGKILL at random times. `make test-crash` runs it."""

import os
import random
import signal
import subprocess
import time

import pytest

from support import (
    assert_same_results,
    build_snakemake_command,
    generate_documents,
    run_snakemake,
    write_document_directory,
)

KILL_COUNT = 20


@pytest.mark.crash
def test_random_kills_lose_only_running_jobs(tmp_path):
    config = {
        "collections": {
            "c": {
                "path": write_document_directory(
                    tmp_path / "corpus", generate_documents(300, focus=0.3)
                )
            }
        },
        "recipes": ["paper", "recommended"],
        "methods": ["lsa", "ica"],
        "dims": [4, 8],
        "clusters": [3, 4, 5],
        "seeds_per_job": 1,
        "embeddings": "none",
        "topics": {"axes": [3]},
    }
    run_snakemake(tmp_path / "uninterrupted", config, "--cores", "2")
    directory = tmp_path / "killed"
    rng = random.Random(0)
    previous_mtimes = {}
    killed_count = 0
    command = build_snakemake_command(directory, config, "--cores", "2")
    for _ in range(KILL_COUNT):
        with subprocess.Popen(
            command, stderr=subprocess.PIPE, text=True, start_new_session=True
        ) as process:
            # Counted in finished jobs, so that the kills spread over the run on any machine.
            job_count = rng.randrange(1, 14)
            finish_lines = (line for line in process.stderr if line.startswith("Finished jobid"))
            for _ in zip(range(job_count), finish_lines, strict=False):
                pass
            time.sleep(rng.random() * 0.05)
            # Snakemake alone, or with its workers.
            rng.choice([os.kill, os.killpg])(process.pid, signal.SIGKILL)
        killed_count += process.returncode == -signal.SIGKILL
        mtimes = {
            path: path.stat().st_mtime_ns for path in directory.glob("results/c/*/work/em/*/k*")
        }
        assert sum(mtimes.get(path) != mtime for path, mtime in previous_mtimes.items()) <= 4
        previous_mtimes = mtimes
    run_snakemake(directory, config, "--cores", "2")
    assert killed_count == KILL_COUNT
    assert list(directory.glob("results/**/*.1.*")) == [], "no output is backed up as user-modified"
    tables = (
        "tables/nmi.csv",
        "tables/comparisons.csv",
        "c/assignments.csv",
        "c/topics/ica-3/axes.csv",
    )
    assert_same_results(tmp_path / "uninterrupted", directory, tables)
