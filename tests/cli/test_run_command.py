"""`docprism run`: isolation from other projects, signals, flags, and the worker pool."""

import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
import yaml

from docprism.cli import run_command
from docprism.cli.flags import COLLECTION_KEYS
from docprism.cli.main import main
from docprism.config import installation
from docprism.config.keys import get_keys
from docprism.config.resolution import resolve_config
from docprism.config.settings import AnalyzerSettings, Source
from docprism.errors import DocprismError
from docprism.workflow.runtime.progress_tracker import ProgressTracker
from docprism.workflow.runtime.worker_pool import WorkerPool
from support import generate_documents, run_process, run_snakemake, write_csv

DOCPRISM = sys.executable, "-m", "docprism"
NO_EMBEDDINGS = "--embeddings", "none"
READING_PATH = "results/t/reading.json"
PARENT_SNAKEFILE = """
import docprism

{before}
module topics:
    snakefile: docprism.snakefile()
    config: {{"collections": {{"t": {{"path": "t.csv"}}}}, "clusters": [3], "embeddings": "none"}}
    prefix: "topics"

use rule * from topics as topics_*
{after}
"""
PARENT_RULE = "rule mine:\n    output: touch('mine.txt')\n"


@pytest.fixture
def project(tmp_path):
    write_csv(tmp_path / "t.csv", ["label", "text"], generate_documents(30))
    return tmp_path


def test_run_ignores_foreign_profiles_unwritable_home_and_shell_syntax(project):
    foreign_profile = "executor: cluster-generic\ncluster-generic-submit-cmd: 'false'\njobs: 1\n"
    for directory in "profiles/default", "theirs":
        (project / directory).mkdir(parents=True)
        (project / directory / "config.yaml").write_text(foreign_profile)
    (project / "default").mkdir()
    unwritable_home = str(project / "t.csv/home")  # not even root can create this
    variables = {
        "SNAKEMAKE_PROFILE": str(project / "theirs"),
        "HOME": unwritable_home,
        "XDG_CACHE_HOME": unwritable_home,
    }
    directory = "x {y} $(touch z)"
    command = [*DOCPRISM, "run", "t.csv", *NO_EMBEDDINGS, "-k", "3", "-c", "1", "-o", directory]
    run_process(command, cwd=project, env=os.environ | variables)
    assert (project / directory / "results/report.html").exists()
    assert list(project.rglob("z")) == []


def test_cluster_run_rejects_directory_with_shell_metacharacters(project):
    directory, marker_path = project / "x $(touch y)", project / "submitted"
    flags = "--profile", "generic", "-o", directory
    result = run_process([*DOCPRISM, "run", "t.csv", *flags], False, cwd=project)
    assert "has '$' in its path" in result.stderr
    assert not directory.exists()
    config = {"collections": {"t": {"path": str(project / "t.csv")}}}
    executor_flags = (
        "--executor",
        "cluster-generic",
        "--cluster-generic-submit-cmd",
        f"touch {marker_path}",
    )
    result = run_snakemake(
        directory, config, READING_PATH, *executor_flags, "--jobs", "1", succeeds=False
    )
    assert "has '$' in its path" in result.stderr.splitlines()[-1]
    assert not marker_path.exists()


@pytest.mark.parametrize(
    ("before", "after", "expected_target"),
    [(PARENT_RULE, "", "mine"), ("", PARENT_RULE, "mine"), ("", "", "topics_all")],
    ids=["before", "after", "none"],
)
def test_parent_workflow_keeps_default_target(project, before, after, expected_target):
    (project / "Snakefile").write_text(PARENT_SNAKEFILE.format(before=before, after=after))
    output = run_process([sys.executable, "-m", "snakemake", "-n"], cwd=project).output
    assert [rule for rule in ("mine", "topics_all") if f"rule {rule}:" in output] == [
        expected_target
    ]
    assert not (project / "topics").exists()


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def start_blocked_run(project, **streams):
    """Yield a launcher and its descendants, with the lock held and the worker suspended."""
    command = [*DOCPRISM, "run", "t.csv", *NO_EMBEDDINGS, "-k", "3", "-c", "1", "-o", "out"]
    with subprocess.Popen(command, cwd=project, **streams) as launcher:
        descendants = []
        try:
            while len(descendants) < 2 or not list(
                project.glob("out/.snakemake/locks/*.output.lock")
            ):
                assert launcher.poll() is None
                time.sleep(0.02)
                descendants = psutil.Process(launcher.pid).children(recursive=True)
            descendants[-1].suspend()
            yield launcher, descendants
        finally:
            launcher.kill()
            for process in filter(is_running, descendants):
                process.kill()


def test_interrupt_after_progress_output_kills_all_processes(project):
    pty_master, pty_slave = pty.openpty()
    with start_blocked_run(project, stderr=pty_slave) as (launcher, descendants):
        os.close(pty_slave)
        output = b""
        while b"jobs done" not in output:
            output += os.read(pty_master, 1000)
        assert b"\r\x1b[K0 of " in output
        launcher.send_signal(signal.SIGINT)
        assert launcher.wait(60) == 128 + signal.SIGINT
        assert not any(map(is_running, descendants))
    os.close(pty_master)


def test_lock_blocks_second_run_until_owner_is_killed(project):
    command = [*DOCPRISM, "run", "t.csv", *NO_EMBEDDINGS, "-o", "out", "-c", "1", READING_PATH]
    with start_blocked_run(project, stderr=subprocess.DEVNULL) as (launcher, descendants):
        assert "cannot be locked" in run_process(command, False, cwd=project).stderr
        launcher.kill()
        launcher.wait()
        run_process(command, cwd=project)
        assert not any(map(is_running, descendants))
    assert (project / "out" / READING_PATH).exists()


def test_flags_set_config_keys(project, monkeypatch):
    monkeypatch.chdir(project)
    monkeypatch.setattr(run_command, "run_workflow", lambda *_, **__: 1)
    (project / "stop.txt").write_text("comet")
    (project / "encoder").mkdir()
    flags = (
        "--format CSV --header yes --text 2 --text label --stemming false --stop-words stop.txt "
        "--extra_stop_words barn,tide --extra-stop-words reef --embeddings encoder --seed 7 "
        "--embedding-budget all --dates day-first --quote-documents no -k 3 -k 4"
    )
    main(["run", "t.csv", *flags.split()])
    settings = resolve_config(yaml.safe_load((project / "docprism-out/docprism.yaml").read_text()))
    collection = settings.collections["t"]
    assert (collection.source.format, collection.source.header, collection.source.text) == (
        "csv",
        True,
        ("2", "label"),
    )
    assert (collection.analyzer_settings.stemming, collection.analyzer_settings.stop_words) == (
        False,
        str(project / "stop.txt"),
    )
    assert collection.analyzer_settings.extra_stop_words == ("barn", "tide", "reef")
    assert collection.defaults == ((3, 4), str(project / "encoder"), "all")
    assert (collection.dates, settings.seed, settings.quote_documents) == ("day-first", 7, False)
    assert get_keys(Source, AnalyzerSettings).keys() - COLLECTION_KEYS.keys() == {
        "path",
        "docstrings",
    }


def test_pool_forwards_updates_and_replaces_dead_worker(tmp_path, monkeypatch):
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/step.py").write_text(
        "import os\nfrom docprism.common.progress import report_progress, log_message\n"
        "def main(dies):\n    log_message('begun')\n    report_progress(1, 4)\n"
        "    dies and os.kill(os.getpid(), 9)\n"
    )
    monkeypatch.setattr(installation, "WORKFLOW_DIRECTORY", tmp_path)
    updates, log_path, pool = [], tmp_path / "step.log", WorkerPool()
    with pytest.raises(DocprismError, match=r"'step' was stopped \(code -9\), perhaps for lack"):
        pool.run_script("step", {"dies": True}, log_path, updates.append)
    pool.run_script("step", {"dies": False}, log_path, updates.append)
    assert updates == ["begun", 0.25] * 2
    assert log_path.read_text().startswith("begun\nstep done")


def test_job_waits_for_warm_worker_unless_it_is_busy(tmp_path, monkeypatch):
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/step.py").write_text(
        "import sys\nfrom docprism.common.progress import log_message\n"
        "def main():\n    log_message('warm' if 'numba' in sys.modules else 'cold')\n"
    )
    monkeypatch.setattr(installation, "WORKFLOW_DIRECTORY", tmp_path)
    updates, pool = [], WorkerPool()

    def start_second_job(update):
        updates.append(update)
        pool.run_script("step", {}, tmp_path / "second.log", updates.append)

    pool.start_workers(1)
    pool.run_script("step", {}, tmp_path / "first.log", start_second_job)
    assert updates == ["warm", "cold"]


def test_remaining_time_is_estimated_per_rule():
    tracker = ProgressTracker({"r": "read"} | dict.fromkeys("abcd", "embed"))
    tracker.start_job("r", 0)
    assert tracker.format_line(50) == "0 of 5 jobs done. read, 00:50 so far"
    tracker.finish_job("r", 1000)
    tracker.start_job("a", 1000)
    tracker.start_job("b", 1000)
    tracker.finish_job("a", 1100)
    tracker.update_job("b", 0.5)
    # 1.5 of 4 jobs took 120 s, so the other 2.5 take 200 s.
    assert tracker.format_line(1120) == "2 of 5 jobs done. embed [###-------] 38%, about 03:20 left"
