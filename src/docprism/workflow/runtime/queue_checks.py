"""Validation and setup for a run whose jobs are submitted to a cluster's queue."""

import os
import re
import socket
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from docprism.errors import DocprismError
from docprism.workflow.runtime.lost_jobs import read_queue_timeout, watch_for_lost_jobs
from docprism.workflow.runtime.snakemake_adapter import Job, SnakemakeAdapter
from docprism.workflow.terminal import log_failure

# Snakemake and its plugins put the working directory in shell commands, at best double-quoted.
SHELL_METACHARACTERS = re.compile(r"""[$`"'\\{}\x00-\x1f]""")
NO_MESSAGE = (
    "No job left a message. The scheduler may have refused a job or killed it for its memory or "
    "time, or the nodes may not see the working directory or the installation. The logs are in "
    ".snakemake/slurm_logs/ or .snakemake/queue/."
)


def prepare_queue(
    adapter: SnakemakeAdapter, get_running_jobs: Callable[[], Mapping[int, Job]]
) -> None:
    """Prepare `adapter` for its first submission. Under SLURM, start polling `get_running_jobs`."""
    validate_queue_directory(Path())
    timeout_seconds = read_queue_timeout()  # also validates the value that status.sh reads
    adapter.quote_status_script()
    if adapter.executor_name == "slurm":
        os.environ["SQUEUE_ALL"] = "1"  # or the plugin sees no job in a hidden partition
        arguments = adapter, get_running_jobs, timeout_seconds
        threading.Thread(target=watch_for_lost_jobs, args=arguments, daemon=True).start()


def validate_queue_directory(directory: Path) -> None:
    """Raise if the path of `directory` has a character that a shell would interpret."""
    if match := SHELL_METACHARACTERS.search(str(directory.resolve())):
        raise DocprismError(
            f"the working directory {directory.resolve()} has {match[0]!r} in its path, which the "
            "commands that submit jobs would interpret. On a cluster, use another directory."
        )


def log_node_failure(log_directory: Path, error: DocprismError) -> None:
    """Write `error`, from validating the config on a node, to a log in `log_directory`.

    The config was valid on the submitting machine, so the node must see different files.
    """
    node = os.getenv("SLURMD_NODENAME") or socket.gethostname()
    log_failure(
        log_directory / f"node-{node}.log",
        "a node does not see what the submitting machine does. Put the input on a file system "
        f"that the nodes share. The node reported: {error}",
    )
