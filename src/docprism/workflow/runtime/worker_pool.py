"""A pool of worker processes that run the rules' scripts."""

import atexit
import os
import pickle
import queue
import signal
import subprocess
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from docprism.common.progress import ProgressCallback
from docprism.errors import DocprismError
from docprism.storage import paths
from docprism.workflow.runtime.processes import (
    append_memory_limit,
    build_python_command,
    get_virtual_memory_limit,
)
from docprism.workflow.runtime.worker import FinalReply, Request

MAX_WARM_WORKERS = 4
DEAD_WORKER_ERRORS = EOFError, BrokenPipeError, pickle.UnpicklingError
# Threaded products round differently, so results would depend on --cores. Cores run more jobs.
SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# Arrow's default allocator reserves 1 GiB of address space, and glibc 64 MiB for each thread.
COMPACT_ALLOCATORS = {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_ARENA_MAX": "1"}

Worker = subprocess.Popen[bytes]


class WorkerPool:
    """Holds one worker for each concurrent job, and replaces those that die."""

    def __init__(self) -> None:
        self._idle_workers: queue.LifoQueue[Worker] = queue.LifoQueue()  # most recently used first
        self._lock = threading.Lock()
        self._worker_count = self._job_count = 0

    def start_workers(self, worker_count: int) -> None:
        """Grow the pool to `worker_count`, at most MAX_WARM_WORKERS. New workers warm up first."""
        with self._lock:
            while self._worker_count < min(worker_count, MAX_WARM_WORKERS):
                self._add_warm_worker()

    def run_script(
        self, name: str, arguments: Mapping[str, Any], log_path: Path, callback: ProgressCallback
    ) -> None:
        """Call `main(**arguments)` of scripts/`name`.py in a worker, logging to `log_path`.

        `callback` receives the script's messages and progress.
        """
        request = Request(paths.get_script_path(name), Path.cwd(), dict(arguments), log_path)
        worker = self._acquire_worker()
        try:
            error = _send_request(worker, request, callback).error
        except DEAD_WORKER_ERRORS:
            error = DocprismError(_describe_exit(name, worker.wait()))
        finally:
            self._idle_workers.put(worker)
            with self._lock:
                self._job_count -= 1
        if error:
            raise error

    def _acquire_worker(self) -> Worker:
        with self._lock:
            self._job_count += 1
            if self._job_count > self._worker_count:
                self._worker_count += 1
                return _start_worker()
        worker = self._idle_workers.get()
        # After Ctrl-C the job must fail. Any other death of an idle worker need not fail it.
        return worker if worker.poll() in (None, -signal.SIGINT) else _start_worker()

    def _add_warm_worker(self) -> None:
        def wait_for_warmup(worker: Worker) -> None:
            try:
                _send_request(worker, None, print)
            except DEAD_WORKER_ERRORS:
                worker.wait()
            self._idle_workers.put(worker)

        self._worker_count += 1
        threading.Thread(target=wait_for_warmup, args=[_start_worker()], daemon=True).start()


WORKER_POOL = WorkerPool()


def _start_worker() -> Worker:
    allocator_defaults = {} if get_virtual_memory_limit() is None else COMPACT_ALLOCATORS
    worker = subprocess.Popen(
        build_python_command("docprism.workflow.runtime.worker"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=allocator_defaults | os.environ | SINGLE_THREAD_ENVIRONMENT,
    )
    atexit.register(worker.wait)
    atexit.register(worker.kill)
    return worker


def _send_request(
    worker: Worker, request: Request | None, callback: ProgressCallback
) -> FinalReply:
    """Send `request` to `worker`, pass its updates to `callback`, and return the final reply."""
    if worker.stdin is None or worker.stdout is None:
        raise EOFError
    worker.stdin.write(pickle.dumps(request))
    worker.stdin.flush()
    while not isinstance(reply := pickle.load(worker.stdout), FinalReply):
        callback(reply)
    return reply


def _describe_exit(name: str, exit_code: int) -> str:
    if exit_code in (-signal.SIGINT, -signal.SIGTERM):
        return f"the job '{name}' was interrupted. Run the same command again to go on."
    return append_memory_limit(
        f"the job '{name}' was stopped (code {exit_code}), perhaps for lack of memory. "
        "Run the same command again, with fewer cores or more memory."
    )
