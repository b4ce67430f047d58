"""Runs Snakemake for `docprism run`, and kills its process group when the launcher exits."""

import os
import signal
import sys
import threading

from docprism.workflow.runtime.processes import raise_gc_threshold
from docprism.workflow.runtime.worker_pool import WORKER_POOL
from docprism.workflow.terminal import TERMINAL


def main() -> None:
    """Run Snakemake with the arguments in `sys.argv`, after the first three.

    Those are the descriptors of the launcher's pipe and of the user's terminal, and the number of
    workers to start.
    """
    launcher_pipe, terminal_descriptor, worker_count = map(int, sys.argv[1:4])
    threading.Thread(target=_kill_on_launcher_exit, args=[launcher_pipe], daemon=True).start()
    if terminal_descriptor != sys.stderr.fileno():
        TERMINAL.set_descriptor(terminal_descriptor)
    WORKER_POOL.start_workers(worker_count)  # their imports overlap with Snakemake's
    raise_gc_threshold()
    from snakemake.cli import main as run_snakemake  # noqa: PLC0415

    sys.argv = ["snakemake", *sys.argv[4:]]
    run_snakemake()


def _kill_on_launcher_exit(launcher_pipe: int) -> None:
    os.read(launcher_pipe, 1)  # nothing is ever written, so this returns when the launcher exits
    os.killpg(0, signal.SIGKILL)
