"""The interface between the rules and the runtime, in the main workflow or in a module."""

import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from docprism.common import results_directory
from docprism.errors import CorruptFileError, DocprismError
from docprism.storage import paths
from docprism.workflow import terminal
from docprism.workflow.outputs import manifest
from docprism.workflow.outputs.input_provenance import validate_input_provenance
from docprism.workflow.outputs.outdated import delete_outdated_copy
from docprism.workflow.outputs.privacy import apply_recorded_privacy
from docprism.workflow.plan.run_plan import RunPlan
from docprism.workflow.runtime import locks, queue_checks
from docprism.workflow.runtime.processes import raise_gc_threshold
from docprism.workflow.runtime.run_monitor import RunMonitor
from docprism.workflow.runtime.snakemake_adapter import (
    SnakemakeAdapter,
    convert_named_files,
    raise_job_error,
)
from docprism.workflow.runtime.worker_pool import WORKER_POOL

MAX_PRINTED_FAILURES = 5
MTIME_TOLERANCE_SECONDS = 0.02  # file times come from a coarser clock than time.time()

# By results directory, since each `use rule` of a module loads the Snakefile again.
_monitors: dict[Path, RunMonitor] = {}


class WorkflowSession:
    """One load of the Snakefile: its plan, the script runner and the run's handlers."""

    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        """Plan `config` in `workflow`. If it is invalid, exit before any result is written."""
        self._adapter = adapter = SnakemakeAdapter(workflow)
        self._start_time = time.time() - MTIME_TOLERANCE_SECONDS
        if not adapter.is_module:  # a parent workflow's process is not ours to tune
            raise_gc_threshold()
            if adapter.is_main_process and adapter.core_count > 1:
                WORKER_POOL.start_workers(1)  # the worker warms up while Snakemake builds the DAG
        self._results = adapter.apply_prefix(paths.REPORT).parent
        self._log_directory = self._results / Path(paths.LOGS).name
        try:
            self.plan = RunPlan(apply_recorded_privacy(config, self._results), self._results)
            if adapter.is_main_process:
                manifest.validate_results_directory(self._results)
                validate_input_provenance(self._results, self.plan.settings.collections.values())
                self.plan.refit.check_pretrained_models()
        except DocprismError as error:
            if adapter.is_remote_job:
                queue_checks.log_node_failure(self._log_directory, error)
            terminal.print_message(str(error))
            sys.exit(2)
        self.records_marker = self._create_records_marker()
        if self._results not in _monitors:
            monitor = RunMonitor(adapter, self._results, self.plan.settings)
            _monitors[self._results] = monitor
            if adapter.is_main_process:
                locks.register_lock_owner(self._results)
                adapter.add_job_callbacks(monitor.start_jobs, monitor.finish_jobs)
        self._monitor = _monitors[self._results]

    def _create_records_marker(self) -> Path:
        """Return a file that is new whenever Snakemake's metadata was lost, to force a rerun.

        Without that metadata, Snakemake cannot detect a changed setting.
        """
        marker = Path(results_directory.RECORDS_MARKER)
        if not marker.exists():
            marker.parent.mkdir(exist_ok=True)
            marker.touch()
        # A relative path would get a module's prefix. Braces in an absolute one would be wildcards.
        return marker if self._results == Path(results_directory.RESULTS) else marker.absolute()

    def run_script(
        self,
        script: str,
        wildcards: Any,
        inputs: Any,
        outputs: Any,
        params: Any,
        log: Any,
        **options: object,
    ) -> None:
        """Call main() of `script` with the named `inputs`, `outputs`, `params` and `options`.

        Output is written to the rule's `log`, and `wildcards` identify the job in messages.
        """
        arguments = options | convert_named_files(inputs) | convert_named_files(outputs)
        arguments |= {name: value for name, value in params.items() if name != "code"}
        values = dict(wildcards.items())
        context = "".join(
            f"{name} '{values[name]}': " for name in ("collection", "recipe") if name in values
        )
        result_paths = [path for path in map(Path, outputs) if path.is_relative_to(self._results)]

        def handle_update(update: str | float) -> None:
            if isinstance(update, str):
                prefix = f"{values['collection']}: " if context else ""
                terminal.TERMINAL.write_line(prefix + update)
            else:
                self._monitor.update_progress(Path(outputs[0]), update)

        try:
            with manifest.track_outputs(self._results, result_paths):
                WORKER_POOL.run_script(script, arguments, Path(log[0]), handle_update)
        except DocprismError as error:
            message = context + self._handle_failure(error)
            terminal.log_failure(Path(log[0]), message)
            self._monitor.failures.append(message)
            raise_job_error(message)
        for path in result_paths:
            delete_outdated_copy(self._results, path)

    def _handle_failure(self, error: DocprismError) -> str:
        """Return the message for `error`. A corrupt cache file is deleted, to be rebuilt."""
        if not isinstance(error, CorruptFileError):
            return str(error)
        if not manifest.delete_corrupt_cache(self._results, error.path):
            return str(error)
        with Path(paths.CORRUPTION_LOG).open("a", encoding="utf-8") as corruption_log:
            print(error.path, file=corruption_log)
        return f"{error.path} is damaged, and was deleted. Run again to rebuild it."

    def restore_default_target(self) -> None:
        """Restore a parent workflow's default target. Call after the last rule."""
        self._adapter.restore_default_target()

    def prepare_local_run(self) -> None:
        """Start the workers and lift the default job rate limit, if jobs run on this machine."""
        if not self._adapter.is_local:
            return
        if self._adapter.core_count > 1:  # on one core, importing on demand is faster
            WORKER_POOL.start_workers(self._adapter.core_count)
        self._adapter.disable_default_rate_limit()

    def print_summary(self) -> None:
        """Print the summary at exit, if this run wrote it."""
        with suppress(FileNotFoundError):
            if Path(paths.SUMMARY).stat().st_mtime >= self._start_time:
                terminal.print_at_exit(terminal.format_final_summary(Path()))

    def print_failures(self) -> None:
        """Print the messages of this run's failed jobs at exit."""
        failures = sorted(set(self._monitor.failures))
        if not failures:
            failures = terminal.read_logged_failures(self._log_directory, self._start_time)
        if failures:
            lines = [terminal.MESSAGE_PREFIX + text for text in failures[:MAX_PRINTED_FAILURES]]
            terminal.print_at_exit("\n".join(lines))
        elif not self._adapter.is_local:
            terminal.print_at_exit(queue_checks.NO_MESSAGE)
