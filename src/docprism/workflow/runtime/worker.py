"""A process that runs one script after another, so that each import is paid once per core.

A fit takes milliseconds and the imports behind it take a second. Requests arrive on
standard input and replies leave on standard output, both pickled.
"""

import errno
import mmap
import os
import pickle
import queue
import resource
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from docprism.common import progress
from docprism.errors import DocprismError
from docprism.storage import paths
from docprism.workflow.runtime.processes import (
    append_memory_limit,
    get_virtual_memory_limit,
    raise_gc_threshold,
    release_unused_memory,
)

LARGE_JOB_SECONDS = 0.5
BLAS_STARTUP_BYTES = 400 << 20  # importing NumPy and SciPy, with their buffers, maps about 250 MiB
BLAS_MATRIX_SIZE = 300  # OpenBLAS multiplies small matrices without its buffer


class Request(NamedTuple):
    """A call of a script's main(). A request of None asks the worker to warm up."""

    script: Path
    working_directory: Path
    arguments: dict[str, Any]
    log_path: Path


class FinalReply(NamedTuple):
    """The last reply to a request. Earlier replies are for a `progress.ProgressCallback`."""

    error: DocprismError | None


def main() -> None:
    """Serve requests until standard input closes."""
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C must also end a compiled loop
    raise_gc_threshold()
    reply_stream = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # keeps printed text out of the reply stream

    def send_reply(message: object) -> None:
        reply_stream.write(pickle.dumps(message))
        reply_stream.flush()

    progress.add_callback(send_reply)
    requests: queue.SimpleQueue[Request | None] = queue.SimpleQueue()
    threading.Thread(target=_read_requests, args=[requests], daemon=True).start()
    while True:
        request = requests.get()
        if request is None:
            _warm_up_worker()
        cpu_start = time.process_time()
        send_reply(FinalReply(request and _run_request(request)))
        if time.process_time() - cpu_start > LARGE_JOB_SECONDS:
            release_unused_memory()


def _read_requests(requests: "queue.SimpleQueue[Request | None]") -> None:
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)  # the parent has exited, and a job must not outlive its run


@cache
def _load_script(script: Path) -> ModuleType:
    module = ModuleType(script.stem)
    SourceFileLoader(script.stem, str(script)).exec_module(module)
    return module


@cache
def _allocate_blas_buffers() -> None:
    """Under a virtual memory limit, make OpenBLAS allocate its buffer before a job fills the limit.

    It allocates at its first call and reuses that buffer. If the allocation fails, version 0.3.30
    and earlier retry in an infinite loop, and later versions exit. Raises OSError with ENOMEM if
    the limit is too low even now.
    """
    if get_virtual_memory_limit() is None:
        return
    mmap.mmap(-1, BLAS_STARTUP_BYTES, flags=mmap.MAP_PRIVATE).close()
    import numpy as np  # noqa: PLC0415 (the parent imports this module too)
    from scipy.linalg.blas import dgemm  # noqa: PLC0415

    matrix = np.ones((BLAS_MATRIX_SIZE, BLAS_MATRIX_SIZE))
    dgemm(1, matrix @ matrix, matrix)  # NumPy and SciPy each have their own copy of OpenBLAS


def _warm_up_worker() -> None:
    with suppress(Exception):  # a job will hit the same error, and report it in its log
        _allocate_blas_buffers()
        from docprism.workflow.runtime import warmup  # noqa: PLC0415 (the parent imports this module too)

        for name in warmup.SCRIPTS:
            _load_script(paths.get_script_path(name))
        warmup.warm_up_libraries()


def _run_request(request: Request) -> DocprismError | None:
    """Run the script of `request`, and return its error, or None if it succeeds."""
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    try:
        os.chdir(request.working_directory)
        with request.log_path.open("w") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        _allocate_blas_buffers()
        _load_script(request.script).main(**request.arguments)
        peak_memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(
            f"{request.script.stem} done in {time.perf_counter() - wall_start:.2f} s "
            f"({time.process_time() - cpu_start:.2f} CPU s); the process's peak memory is "
            f"{peak_memory >> (20 if sys.platform == 'darwin' else 10)} MiB"
        )
    except DocprismError as error:
        return error
    except Exception as error:  # noqa: BLE001 (the parent reports it)
        error_number = error.errno if isinstance(error, OSError) else None
        if error_number in (errno.ENOSPC, errno.EDQUOT):
            return DocprismError(
                "the disk is full. Free some space and run the same command again."
            )
        if isinstance(error, MemoryError) or error_number == errno.ENOMEM:
            message = "the job ran out of memory. Give it more, or set the recipe's 'sample'."
        else:
            traceback.print_exc()
            message = (
                f"docprism failed unexpectedly ({error!r}). The traceback is in {request.log_path}."
            )
        return DocprismError(append_memory_limit(message))
    return None
