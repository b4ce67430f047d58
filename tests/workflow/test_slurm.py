"""Cluster execution. `make test-slurm` runs the tests marked `slurm` on a two-node SLURM."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from snakemake.profiles import ProfileConfigFileParser
from tiny_encoder import write_tiny_encoder

from docprism.errors import DocprismError
from docprism.workflow.runtime import lost_jobs
from docprism.workflow.runtime.snakemake_adapter import SnakemakeAdapter
from support import (
    ROOT,
    assert_same_results,
    build_snakemake_command,
    generate_documents,
    run_docprism,
    run_process,
    run_snakemake,
    write_document_directory,
)

NMI_PATH = "results/tables/nmi.csv"
STATUS_SCRIPT = ROOT / "profiles/generic/status.sh"
POLLING_FLAGS = {"slurm": ["--slurm-init-seconds-before-status-checks", "1"], "generic": []}


def build_config(directory):
    return {
        "collections": {
            "c": {"path": write_document_directory(directory, generate_documents(90, focus=0.3))}
        },
        "recipes": ["paper"],
        "methods": ["lsa", "ica"],
        "dims": [5],
        "clusters": [3, 4],
        "embeddings": "none",
    }


def query_queue(*flags):
    return subprocess.check_output(["squeue", "--noheader", *flags], text=True).splitlines()


def cancel_job(job_id):
    subprocess.run(["scancel", job_id], check=True)


def preempt_job(_job_id):
    command = ["sbatch", "-p", "urgent", "--nodes", "2", "-o", os.devnull, "--wrap", "true"]
    subprocess.run(command, check=True)


@pytest.fixture(scope="module")
def local_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("local")
    config = build_config(directory / "corpus")
    run_snakemake(directory, config, NMI_PATH)
    return directory, config


@pytest.mark.slurm
@pytest.mark.parametrize(
    ("profile", "disrupt_job"), [("slurm", preempt_job), ("generic", cancel_job)]
)
def test_grid_on_two_nodes_with_lost_job_matches_local_run(
    tmp_path, local_run, profile, disrupt_job
):
    directory, profile_directory = tmp_path / "my runs", tmp_path / "my profile"
    shutil.copytree(ROOT / "profiles" / profile, profile_directory)
    flags = (
        "--profile",
        profile_directory,
        "--seconds-between-status-checks",
        "1",
        *POLLING_FLAGS[profile],
    )
    if profile == "slurm":  # its plugin idles 10 s after each job, so run the first jobs locally
        run_snakemake(directory, local_run[1], "results/c/tf.parquet")
    command = build_snakemake_command(directory, local_run[1], NMI_PATH, *flags)
    previous_jobs = set(query_queue("-t", "all", "-o", "%i %N"))
    # With these 60 s, a preempted job is failed after about 45 s.
    options = {"cwd": tmp_path, "env": os.environ | {"DOCPRISM_QUEUE_TIMEOUT": "60"}}
    with (
        (tmp_path / "log").open("w") as log_file,
        subprocess.Popen(command, stderr=log_file, **options) as process,
    ):
        try:
            while process.poll() is None and not (
                running_ids := query_queue("-t", "R", "-o", "%i")
            ):
                time.sleep(0.1)
            disrupt_job(running_ids[0])
            process.wait(timeout=900)
        finally:
            process.kill()
    output = (tmp_path / "log").read_text()
    assert process.returncode == 0, output[-4000:]
    assert "Trying to restart job" in output
    assert re.search(r"mem_mb=16\d\d\b", output), "the retry requests twice the memory"
    assert "localrule tabulate" in output
    finished_jobs = set(query_queue("-t", "COMPLETED", "-o", "%i %N")) - previous_jobs
    assert {"node1", "node2"} <= {line.split()[1] for line in finished_jobs}
    assert len(list(directory.glob("results/c/paper/work/em/*/k3+4-seeds0-9.parquet"))) == 2
    assert_same_results(local_run[0], directory, ["tables/nmi.csv", "c/paper/runs.parquet"])


@pytest.mark.slurm
def test_default_run_on_two_nodes_matches_local_run(tmp_path):
    corpus = write_document_directory(tmp_path / "c", generate_documents(90, focus=0.3))
    command = "run", corpus, "--embeddings", write_tiny_encoder(tmp_path / "encoder")
    run_docprism(*command, "-o", tmp_path / "local")
    flags = "--profile", "generic", "--seconds-between-status-checks", "1", "--retries", "0"
    previous_jobs = set(query_queue("-t", "all", "-o", "%i %j"))
    run_docprism(*command, "-o", tmp_path / "queued", *flags)
    job_names = {
        line.split()[1]
        for line in set(query_queue("-t", "COMPLETED", "-o", "%i %j")) - previous_jobs
    }
    assert {"docprism-embed", "docprism-model", "docprism-predict"} <= job_names
    names = "c/assignments.csv", "c/clusters.csv", "c/k-curve.csv", "tables/nmi.csv"
    assert_same_results(tmp_path / "local", tmp_path / "queued", names)


@pytest.mark.slurm
def test_input_missing_on_nodes_is_reported(tmp_path):
    config = build_config(Path(os.environ["UNSHARED_DIRECTORY"], "corpus"))
    flags = "--profile", ROOT / "profiles/generic", "--seconds-between-status-checks", "1"
    output = run_snakemake(
        tmp_path, config, NMI_PATH, *flags, "--retries", "0", succeeds=False
    ).stderr
    assert output.splitlines()[-1].startswith("docprism: a node does not see")
    assert "corpus does not exist" in output.splitlines()[-1]


@pytest.mark.slurm
def test_unschedulable_job_is_canceled_after_timeout(tmp_path):
    command = ["sbatch", "--parsable", "-p", "brief", "--time", "10", "--wrap", "true"]
    job_id = run_process(command, cwd=tmp_path).stdout.strip()
    while query_queue("-j", job_id, "-o", "%r") == ["None"]:
        time.sleep(0.1)
    zero_timeout = os.environ | {"DOCPRISM_QUEUE_TIMEOUT": "0"}
    assert run_process([STATUS_SCRIPT, job_id], cwd=tmp_path).stdout == "running\n"
    assert run_process([STATUS_SCRIPT, job_id], cwd=tmp_path, env=zero_timeout).stdout == "failed\n"
    assert query_queue("-j", job_id, "-t", "all", "-o", "%T") == ["CANCELLED"]


# Job 7 is running on the cluster "remote". The default cluster does not know it.
REMOTE_SQUEUE = """case " $* " in
*" --clusters=remote "*) echo CLUSTER: remote; echo state RUNNING None ;;
*) echo slurm_load_jobs error: Invalid job id specified >&2; exit 1 ;;
esac"""


def mock_slurm(directory, squeue_script):
    """Return an environment with that `squeue`, and a `scancel` that logs to scancel.log."""
    scancel_script = f'echo "$@" >>"{directory}/scancel.log"'
    for name, script in ("squeue", squeue_script), ("scancel", scancel_script):
        (directory / name).write_text(f"#!/bin/sh\n{script}\n")
        (directory / name).chmod(0o755)
    return {"PATH": f"{directory}:{os.defpath}"}


def get_status(directory, squeue_script, job_id="7", **variables):
    environment = mock_slurm(directory, squeue_script) | variables
    return run_process([STATUS_SCRIPT, job_id], cwd=directory, env=environment).stdout.strip()


@pytest.mark.parametrize(
    ("squeue", "initial_status", "status_after_timeout"),
    [
        ("echo state COMPLETED None", "success", "success"),
        ("echo state RUNNING None; echo a warning >&2", "running", "running"),
        ("echo state PENDING Priority", "running", "running"),
        ("echo state TIMEOUT TimeLimit", "failed", "failed"),
        ("echo state PREEMPTED None", "running", "failed"),
        ("echo state NODE_FAIL NodeDown", "running", "failed"),
        ("echo state PENDING QOSMaxWallDurationPerJobLimit", "running", "failed"),
        ("echo slurm_load_jobs error: Invalid job id specified >&2; exit 1", "success", "success"),
        ("echo Unable to contact slurm controller >&2; exit 1", "running", "failed"),
        ("exit 1", "running", "failed"),
    ],
)
def test_status_times_out_only_in_transient_states(
    tmp_path, squeue, initial_status, status_after_timeout
):
    def advance_one_hour():
        for path in tmp_path.glob(".snakemake/queue/*.timestamp"):
            path.write_text(str(int(path.read_text()) - 3600))

    assert get_status(tmp_path, squeue) == initial_status
    advance_one_hour()
    assert get_status(tmp_path, "echo state PENDING BeginTime") == "running", "as after a requeue"
    assert get_status(tmp_path, squeue) == initial_status
    advance_one_hour()
    assert get_status(tmp_path, squeue) == status_after_timeout


def test_status_queries_the_cluster_in_the_job_id(tmp_path):
    assert get_status(tmp_path, REMOTE_SQUEUE, "7;remote") == "running"
    assert get_status(tmp_path, REMOTE_SQUEUE, "7") == "success"


def test_queue_timeout_takes_precedence_over_its_alias(monkeypatch):
    monkeypatch.setenv("DOCPRISM_QUEUE_PATIENCE", "30")
    assert lost_jobs.read_queue_timeout() == 30
    monkeypatch.setenv("DOCPRISM_QUEUE_TIMEOUT", "90")
    assert lost_jobs.read_queue_timeout() == 90


@pytest.mark.parametrize("value", ["0", "-5", "1.5", "10m", "090"])
def test_invalid_queue_timeout_is_rejected(monkeypatch, value):
    monkeypatch.setenv("DOCPRISM_QUEUE_TIMEOUT", value)
    with pytest.raises(DocprismError, match=f"QUEUE_TIMEOUT is '{value}', but must be a positive"):
        lost_jobs.read_queue_timeout()


@pytest.mark.parametrize("variable", lost_jobs.TIMEOUT_VARIABLES)
def test_timeout_cancels_on_the_cluster_in_the_job_id(tmp_path, variable):
    assert get_status(tmp_path, "exit 1", "7;remote", **{variable: "0"}) == "failed"
    assert (tmp_path / "scancel.log").read_text() == "--clusters=remote 7\n"


def test_cancel_command_groups_job_ids_by_cluster(tmp_path):
    with (ROOT / "profiles/generic/config.yaml").open() as file:
        command = ProfileConfigFileParser().parse(file)["cluster-generic-cancel-cmd"]
    run_process([command, "7;east", "8", "9;east", "7;west", "10"], env=mock_slurm(tmp_path, ""))
    calls = sorted((tmp_path / "scancel.log").read_text().splitlines())
    assert calls == ["--clusters=east 7 9", "--clusters=west 7", "8 10"]


def test_job_running_on_another_cluster_is_not_lost(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", mock_slurm(tmp_path, REMOTE_SQUEUE)["PATH"])
    rule = SimpleNamespace(name="em")
    fields = {"rule": rule, "wildcards_dict": {}, "output": []}
    remote_job = SimpleNamespace(jobid=7, resources={"clusters": "remote"}, **fields)
    purged_job = SimpleNamespace(jobid=8, resources={}, **fields)
    failed_jobs = []
    workflow = Mock()
    workflow.dag.needrun_jobs.return_value = [remote_job, purged_job]
    workflow.persistence.external_jobids = lambda job: [str(job.jobid)]
    workflow.scheduler.error_callback = failed_jobs.append
    adapter = SnakemakeAdapter(workflow)
    polls = iter([adapter.load_pending_jobs()] * 10)
    with pytest.raises(StopIteration):
        lost_jobs.watch_for_lost_jobs(adapter, lambda: next(polls), timeout_seconds=0)
    assert failed_jobs == [purged_job]
