"""Fails the jobs that Snakemake's SLURM plugin would await for ever, so that they are retried.

The plugin reports a job as running when it was preempted, when it has been purged from the queue,
when it can never start, and when `squeue` keeps failing. The generic profile's status.sh does not.
"""

import os
import re
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Mapping

from docprism.config import installation
from docprism.errors import DocprismError
from docprism.workflow.runtime.snakemake_adapter import Job, SnakemakeAdapter
from docprism.workflow.terminal import TERMINAL

STATUS_SCRIPT = installation.WORKFLOW_DIRECTORY / "profiles/generic/status.sh"
TIMEOUT_VARIABLES = "DOCPRISM_QUEUE_TIMEOUT", "DOCPRISM_QUEUE_PATIENCE"  # the first one set applies
DEFAULT_TIMEOUT_SECONDS = 600  # as in status.sh
CHECKS_PER_TIMEOUT = 10
# The plugin gets half the timeout to detect the end itself, and polls at least every 180 s.
CHECKS_BEFORE_FAILING = 6


def read_queue_timeout() -> int:
    """Return the seconds in TIMEOUT_VARIABLES. Raise unless they are a positive whole number."""
    for name in TIMEOUT_VARIABLES:
        if value := os.getenv(name):
            # No leading zero, which the shell arithmetic in status.sh reads as octal.
            if not re.fullmatch("[1-9][0-9]*", value):
                raise DocprismError(
                    f"the environment variable {name} is {value!r}, but must be a positive whole "
                    f"number of seconds, such as {DEFAULT_TIMEOUT_SECONDS}. Correct or unset it."
                )
            return int(value)
    return DEFAULT_TIMEOUT_SECONDS


def watch_for_lost_jobs(
    adapter: SnakemakeAdapter,
    get_running_jobs: Callable[[], Mapping[int, Job]],
    timeout_seconds: int,
) -> None:
    """Poll the jobs from `get_running_jobs` and fail the lost ones in `adapter`. Never returns."""
    checks_since_end: Counter[str] = Counter()
    while True:
        time.sleep(timeout_seconds / CHECKS_PER_TIMEOUT)
        for job_id, job in get_running_jobs().items():
            for slurm_id in adapter.get_slurm_ids(job_id):
                if slurm_id in checks_since_end or _has_ended(slurm_id):
                    checks_since_end[slurm_id] += 1
                if checks_since_end[slurm_id] == CHECKS_BEFORE_FAILING:
                    TERMINAL.write_line(f"SLURM job {slurm_id} ({job.rule_name}) is lost.")
                    adapter.fail_job(job_id)


def _has_ended(slurm_id: str) -> bool:
    status = subprocess.run(["sh", STATUS_SCRIPT, slurm_id], stdout=subprocess.PIPE, check=False)
    return status.stdout.strip() in (b"success", b"failed")
