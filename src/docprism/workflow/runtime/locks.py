"""Deletes Snakemake's lock on the results when the run that took it is known to have ended.

Snakemake's lock records no owner. So each run appends its host name to a file and holds an flock on
it, which the operating system releases however the process ends.
"""

import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

from docprism.common import results_directory
from docprism.errors import DocprismError
from docprism.workflow.runtime.snakemake_adapter import delete_lock_files, list_lock_files

OWNERS_PATH = Path(".snakemake/docprism-owners")


def register_lock_owner(results: Path) -> None:
    """Record this host as an owner of `results`. Call once, before Snakemake takes its lock."""
    host = socket.gethostname()
    with suppress(OSError):  # without flock support, `--unlock` remains
        # The file stays open, and locked, until the process ends.
        descriptor = os.open(OWNERS_PATH, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o666)
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _delete_stale_locks(results)
            if not list_lock_files(results):
                os.ftruncate(descriptor, 0)
            elif not OWNERS_PATH.stat().st_size:
                return  # an unregistered process holds Snakemake's lock
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        os.write(descriptor, f"{host}\n".encode())


@contextmanager
def lock_results(working_directory: Path) -> Iterator[None]:
    """Exclude runs from `working_directory` inside the block. Raise if one is in progress."""
    owners_path = working_directory / OWNERS_PATH
    owners_path.parent.mkdir(exist_ok=True)
    with owners_path.open("a") as owners_file:
        try:
            fcntl.flock(owners_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise DocprismError(
                f"{working_directory} is locked by a run that is still going. Wait for it to end."
            ) from None
        except OSError:  # without flock support, Snakemake's own lock remains
            pass
        else:
            with chdir(working_directory):
                _delete_stale_locks(Path(results_directory.RESULTS))
        with chdir(working_directory):
            is_locked = bool(list_lock_files(Path(results_directory.RESULTS)))
        if is_locked:
            raise DocprismError(
                f"{working_directory} is locked by a run, perhaps on another machine. Once that "
                f"has ended, run: docprism run -o {working_directory} --unlock"
            )
        yield


def _delete_stale_locks(results: Path) -> None:
    """Delete the locks on `results` if all their owners ran on this host.

    Call with OWNERS_PATH locked. That proves nothing about another host, whose flock may be
    invisible here.
    """
    if set(OWNERS_PATH.read_text().split()) == {socket.gethostname()}:
        delete_lock_files(results)
