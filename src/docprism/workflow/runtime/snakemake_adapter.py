"""The only module that handles Snakemake's objects, log events and lock files.

Most of these are not public, so pyproject.toml allows one minor version. Executor and logger
plugins cannot replace them: a flag or a profile selects a plugin, and we set neither when another
workflow loads ours as a module. Snakemake is imported lazily, since the CLI imports this module.
"""

import logging
import math
import os
import shlex
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from docprism.errors import DocprismError

LOCK_DIRECTORY = Path(".snakemake/locks")
DEFAULT_JOBS_PER_SECOND = 100
CLUSTER_RESOURCES = "cluster", "clusters", "slurm_cluster"  # the SLURM plugin's order of precedence


class Job(NamedTuple):
    """A job in Snakemake's DAG."""

    rule_name: str
    wildcards: dict[str, str]
    outputs: list[Path]


class _FalsyTarget(str):
    """A default target that Snakemake runs, but replaces as if unset when a rule follows."""

    def __bool__(self) -> bool:
        return False


class SnakemakeAdapter:
    """A typed view of the Snakefile's `workflow` object. Create it before the first rule."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self._parent_target = workflow.default_target
        self._jobs: dict[int, Any] = {}
        self.is_module: bool = not workflow.modifier.is_main_snakefile()
        # A job's subprocess or node parses the Snakefile too, and must not repeat the run's setup.
        self.is_main_process: bool = workflow.is_main_process
        self.is_remote_job: bool = workflow.remote_exec

    @property
    def core_count(self) -> int:
        """The value of --cores, or 1 if it is unset, as in a dry run."""
        from snakemake.exceptions import WorkflowError  # noqa: PLC0415

        try:
            return int(self._workflow.cores)
        except WorkflowError:
            return 1

    @property
    def executor_name(self) -> str:
        """The executor plugin's name. Snakemake sets it after parsing, before `onstart`."""
        return str(self._workflow.executor_plugin.name)

    @property
    def is_local(self) -> bool:
        """Whether jobs run on this machine, and not in a cluster's queue."""
        return bool(self._workflow.local_exec)

    def apply_prefix(self, path: str) -> Path:
        """Return `path` under the module's `prefix`, which Snakemake applies only in rules."""
        return Path(self._workflow.modifier.modify_path(path))

    def restore_default_target(self) -> None:
        """Make our `all` the default target only if the parent workflow has no rule of its own.

        `use rule` overwrites the parent's default target, and no directive prevents that.
        """
        workflow = self._workflow
        if self._parent_target is not None:
            workflow.default_target = self._parent_target
        elif workflow.default_target and self.is_module:
            workflow.default_target = _FalsyTarget(workflow.default_target)

    def disable_default_rate_limit(self) -> None:
        """Remove the scheduler's job rate limit, unless the user has lowered it.

        Under a limit, the scheduler reevaluates all ready jobs each second, once for every job
        that has ever finished. No flag disables that, and a local run has no queue to protect.
        """
        settings = self._workflow.scheduling_settings
        limit = settings.max_jobs_per_timespan
        fills_cores = self.core_count <= (settings.subsample or math.inf)  # in a single round
        if fills_cores and limit and limit.max_jobs >= DEFAULT_JOBS_PER_SECOND * limit.timespan:
            self._workflow.scheduler.job_rate_limiter = None

    def quote_status_script(self) -> None:
        """Quote the path of a profile's status.sh, which Snakemake passes to a shell unquoted."""
        settings = self._workflow.executor_settings
        command = getattr(settings, "status_cmd", None)
        if command and command.endswith(".sh") and Path(command).is_file():
            settings.status_cmd = shlex.quote(command)

    def add_job_callbacks(
        self, on_start: Callable[[set[int]], None], on_finish: Callable[[set[int]], None]
    ) -> None:
        """Call `on_start` and `on_finish` with job ids, except under --touch.

        Unlike `onstart`, log events also reach a module, and JOB_STARTED precedes the deletion of
        the jobs' outputs. A callback stops the run by raising SystemExit.
        """
        from snakemake.logging import logger  # noqa: PLC0415
        from snakemake_interface_logger_plugins.common import LogEvent  # noqa: PLC0415

        adapter = self

        class JobEventHandler(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                event = getattr(record, "event", None)
                if event == LogEvent.JOB_STARTED and adapter.executor_name != "touch":
                    on_start(set(vars(record)["jobs"]))
                elif event == LogEvent.JOB_FINISHED:
                    on_finish({vars(record)["job_id"]})

        logger.addHandler(JobEventHandler())

    def load_pending_jobs(self) -> dict[int, Job]:
        """Return the jobs that the run needs, by id. No log event lists them in advance."""
        self._jobs = {job.jobid: job for job in self._workflow.dag.needrun_jobs()}
        return {
            job_id: Job(job.rule.name, dict(job.wildcards_dict), list(map(Path, job.output)))
            for job_id, job in self._jobs.items()
        }

    def is_finished(self, job_id: int) -> bool:
        """Return whether job `job_id` has finished. Under --quiet, no log event reports that."""
        return bool(self._workflow.dag.finished(self._jobs[job_id]))

    def get_slurm_ids(self, job_id: int) -> list[str]:
        """Return the SLURM ids of job `job_id` as `sbatch --parsable` does: ID or ID;CLUSTER.

        The plugin stores only ID, which the default cluster would report as finished.
        """
        job = self._jobs[job_id]
        cluster = next(filter(None, map(job.resources.get, CLUSTER_RESOURCES)), None)
        suffix = f";{cluster}" if cluster else ""
        return [slurm_id + suffix for slurm_id in self._workflow.persistence.external_jobids(job)]

    def fail_job(self, job_id: int) -> None:
        """Report job `job_id` as failed, as its executor should have, so that it is retried."""
        self._workflow.scheduler.error_callback(self._jobs[job_id])


def convert_named_files(files: Any) -> dict[str, Path | list[Path]]:
    """Return the named entries of `files`, a rule's `input` or `output`, as plain paths."""
    return {
        name: Path(entry) if isinstance(entry, str) else list(map(Path, entry))
        for name, entry in files.items()
    }


def raise_job_error(message: str) -> NoReturn:
    """Fail the current job with `message`, which Snakemake prints without a traceback."""
    from snakemake.exceptions import WorkflowError  # noqa: PLC0415

    raise WorkflowError(message) from None


@cache
def _build_argument_parser() -> Any:
    """Return Snakemake's parser, which raises DocprismError instead of printing its usage."""
    from snakemake.cli import get_argument_parser  # noqa: PLC0415

    def raise_error(message: str) -> NoReturn:
        raise DocprismError(f"Snakemake's {message}.")

    parser = get_argument_parser()
    parser.error = raise_error
    return parser


def list_snakemake_flags() -> list[str]:
    """Return every spelling of the flags of Snakemake and of its installed plugins."""
    return list(_build_argument_parser()._option_string_actions)


def check_snakemake_values(arguments: Sequence[str]) -> None:
    """Raise DocprismError for a bad value in `arguments`, without Snakemake's usage text."""
    _build_argument_parser().parse_known_args(list(arguments))


def list_lock_files(results: Path) -> list[Path]:
    """Return the input and output files of each Snakemake lock that covers a file in `results`."""
    prefix = os.fsencode(f"\n{results}/")
    output_locks = [
        path for path in LOCK_DIRECTORY.glob("*.output.lock") if prefix in b"\n" + path.read_bytes()
    ]
    input_locks = [path.with_name(path.name.replace("output", "input")) for path in output_locks]
    return [*filter(Path.exists, input_locks), *output_locks]


def delete_lock_files(results: Path) -> None:
    """Delete the locks on `results`. --unlock would also delete those of other workflows."""
    for path in list_lock_files(results):
        path.unlink()
