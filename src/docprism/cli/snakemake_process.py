"""Runs the packaged Snakefile in a subprocess, isolated from other Snakemake projects."""

import hashlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import chdir, nullcontext, suppress
from importlib.util import find_spec
from pathlib import Path
from types import FrameType
from typing import IO, Any

import docprism
from docprism.common import results_directory
from docprism.config import installation
from docprism.config.resolution import resolve_config
from docprism.errors import DocprismError, format_list
from docprism.storage import paths
from docprism.workflow.outputs.input_provenance import validate_input_provenance
from docprism.workflow.outputs.manifest import validate_results_directory
from docprism.workflow.plan.refit_plan import MODES_KEY
from docprism.workflow.runtime.processes import build_python_command
from docprism.workflow.runtime.queue_checks import validate_queue_directory
from docprism.workflow.terminal import ERASE_LINE, MESSAGE_PREFIX, print_message

PROFILES = installation.WORKFLOW_DIRECTORY / "profiles"
LOCAL_SHUTDOWN_SECONDS = 3  # Snakemake's timeout after Ctrl-C
QUEUE_SHUTDOWN_SECONDS = 60  # on a cluster it has jobs to cancel
KILL_TIMEOUT_SECONDS = 2
TERMINATION_SIGNALS = signal.SIGTERM, signal.SIGHUP  # handled like Ctrl-C


def validate_run(directory: Path, config: Mapping[str, Any], profile: str | None = None) -> None:
    """Raise if `config` cannot run in `directory` with `profile`. Nothing is written."""
    results = (directory / results_directory.RESULTS).absolute()
    validate_results_directory(results)
    if profile is not None:
        validate_queue_directory(directory)
    if profile == "slurm" and not find_spec("snakemake_executor_plugin_slurm"):
        raise DocprismError("SLURM needs a plugin: pip install snakemake-executor-plugin-slurm")
    with chdir(directory) if directory.is_dir() else nullcontext():
        user_config = {key: value for key, value in config.items() if key != MODES_KEY}
        validate_input_provenance(results, resolve_config(user_config).collections.values())


def run_workflow(
    directory: Path,
    config: Mapping[str, Any],
    arguments: Sequence[str] = (),
    *,
    cores: str | None = None,
    profile: str | None = None,
    quiet: bool = True,
) -> int:
    """Run Snakemake on `config` in `directory`, and return its exit code.

    `arguments`, `cores` and `profile` are passed on. A `quiet` run shows progress and, after a
    failure, our message or else all of Snakemake's output. It is repeated if it deleted a corrupt
    cache file. No process outlives this call.
    """
    validate_run(directory, config, profile)
    # Without this flag, Snakemake would prefer a profile in the current directory.
    flags = [f"--workflow-profile={PROFILES / 'default/config.yaml'}", *arguments]
    flags += ["--snakefile", docprism.snakefile(), "--directory", str(directory.absolute())]
    flags += ["--configfile", str(_write_config_snapshot(directory, config))]
    flags += _build_executor_flags(profile, cores)
    worker_count = int(quiet and profile is None and cores != "1")
    timeout_seconds = LOCAL_SHUTDOWN_SECONDS if profile is None else QUEUE_SHUTDOWN_SECONDS
    if not quiet:
        return _run_snakemake(flags, None, worker_count, timeout_seconds)
    corruption_log = directory / paths.CORRUPTION_LOG
    rebuilt_paths: set[str] = set()
    while True:
        corruption_log.write_text("")
        exit_code, lines = _capture_snakemake_run(flags, worker_count, timeout_seconds)
        corrupt_paths = set(corruption_log.read_text("utf-8").splitlines()) - rebuilt_paths
        if not (exit_code and corrupt_paths):
            break
        print_message(f"Rebuilding the damaged {format_list(sorted(corrupt_paths))}.")
        rebuilt_paths |= corrupt_paths
    if exit_code:
        indices = (index for index, line in enumerate(lines) if line.startswith(MESSAGE_PREFIX))
        print(*lines[next(indices, 0) :], sep="\n", file=sys.stderr)
    return exit_code


def _capture_snakemake_run(
    flags: list[str], worker_count: int, timeout_seconds: int
) -> tuple[int, list[str]]:
    """Run Snakemake with `flags`, and return its exit code and standard error lines."""
    flags = [*flags, "--quiet", "rules", "host"]
    with tempfile.TemporaryFile() as log_file:
        try:
            exit_code = _run_snakemake(flags, log_file, worker_count, timeout_seconds)
        finally:
            if sys.stderr.isatty():
                print(ERASE_LINE, end="", file=sys.stderr, flush=True)
        log_file.seek(0)
        return exit_code, log_file.read().decode(errors="replace").splitlines()


def _write_config_snapshot(directory: Path, config: Mapping[str, Any]) -> Path:
    """Return the path of a copy of `config`, which queued jobs can read despite later edits."""
    content = json.dumps(config).encode()
    name = f"config-{hashlib.sha256(content).hexdigest()[:16]}.json"
    path = (directory / results_directory.RECORDS_MARKER).with_name(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path.absolute()


def _build_executor_flags(profile: str | None, cores: str | None) -> list[str]:
    if profile is None:
        return ["--cores", cores or "all"]
    path = Path(profile)
    if path.is_file() or any(path.glob("*.yaml")):
        profile = str(path.absolute())
    elif (PROFILES / profile).is_dir():
        profile = str(PROFILES / profile)
    return ["--profile", profile, *(["--cores", cores] if cores else [])]


def _run_snakemake(
    flags: list[str], log_file: IO[bytes] | None, worker_count: int, timeout_seconds: int
) -> int:
    """Run Snakemake with `flags` and its standard error in `log_file`. Return the exit code.

    It gets a new process group, so that one signal reaches all its descendants. After Ctrl-C it has
    `timeout_seconds` to exit.
    """
    environment = {key: value for key, value in os.environ.items() if key != "SNAKEMAKE_PROFILE"}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.getenv('PATH')}"
    read_end, write_end = os.pipe()
    terminal = os.dup(2)
    watchdog_args = map(str, (read_end, terminal if log_file else 2, worker_count))
    process = subprocess.Popen(
        build_python_command("docprism.workflow.runtime.watchdog", *watchdog_args, *flags),
        env=environment,
        stderr=log_file,
        pass_fds=(read_end, terminal),
        start_new_session=True,
    )

    def suspend_run(_signal: int, _frame: FrameType | None) -> None:
        _signal_group(process, signal.SIGSTOP)
        os.kill(os.getpid(), signal.SIGSTOP)
        _signal_group(process, signal.SIGCONT)

    interrupt_handlers = dict.fromkeys(TERMINATION_SIGNALS, signal.default_int_handler)
    handlers = {signal.SIGTSTP: suspend_run} | interrupt_handlers
    handled_signals = [signum for signum in handlers if signal.getsignal(signum) is signal.SIG_DFL]
    for signum in handled_signals:
        signal.signal(signum, handlers[signum])
    try:
        exit_code = process.wait()
        return exit_code if exit_code >= 0 else 128 - exit_code
    except KeyboardInterrupt:
        _signal_group(process, signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(timeout_seconds)
        raise
    finally:
        _kill_group(process)
        for signum in handled_signals:
            signal.signal(signum, signal.SIG_DFL)
        for descriptor in read_end, write_end, terminal:
            os.close(descriptor)


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + KILL_TIMEOUT_SECONDS
    while _signal_group(process, signal.SIGKILL) and time.monotonic() < deadline:
        process.wait()
        time.sleep(0.01)


def _signal_group(process: subprocess.Popen[bytes], signum: int) -> bool:
    """Send `signum` to the group of `process`, and return whether any member exists."""
    try:
        os.killpg(process.pid, signum)
    except (ProcessLookupError, PermissionError):  # macOS raises the latter for zombies
        return False
    return True
