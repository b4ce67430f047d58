"""Follows a run's jobs from Snakemake's main process, to protect results and show progress."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from docprism.common.results_directory import is_public_output, read_provenance
from docprism.config.settings import Settings
from docprism.errors import DocprismError, format_list
from docprism.storage import paths
from docprism.workflow.outputs import history, input_provenance, manifest, privacy
from docprism.workflow.outputs.outdated import backup_user_files, mark_outdated
from docprism.workflow.plan.refit_plan import POST_EDIT_RULES
from docprism.workflow.runtime import queue_checks
from docprism.workflow.runtime.progress_tracker import ProgressTracker
from docprism.workflow.runtime.snakemake_adapter import Job, SnakemakeAdapter
from docprism.workflow.terminal import TERMINAL

LIVE_INTERVAL_SECONDS = 0.5
LOG_INTERVAL_SECONDS = 10
SHARED = ""  # the collection name of a job that belongs to no single collection


class RunMonitor:
    """Backs up the user's files in `results` and marks outdated outputs as the jobs run."""

    def __init__(self, adapter: SnakemakeAdapter, results: Path, settings: Settings) -> None:
        self.failures: list[str] = []
        self._adapter = adapter
        self._results = results
        self._settings = settings
        self._jobs: dict[int, Job] = {}  # the pending jobs that write in `results`, by id
        self._id_by_output: dict[Path, int] = {}
        self._running_ids: set[int] = set()
        # By collection: the public outputs, not yet marked outdated, of jobs that have not started.
        self._unmarked: dict[str, set[Path]] = defaultdict(set)
        self._progress = ProgressTracker({})
        self._is_initialized = False
        self._lock = threading.Lock()

    def start_jobs(self, job_ids: set[int]) -> None:
        """Handle the start of `job_ids`, before Snakemake deletes their outputs."""
        self.finish_jobs(set(filter(self._adapter.is_finished, self._running_ids)))
        with self._stop_on_error():
            if not self._is_initialized:
                self._initialize_run()
            for job_id in self._jobs.keys() & job_ids:
                job = self._jobs[job_id]
                backup_user_files(self._results, job.outputs)
                self._unmarked[_get_collection_name(job)].difference_update(job.outputs)
                with self._lock:
                    self._running_ids.add(job_id)
                    self._progress.start_job(job_id, time.monotonic())

    def finish_jobs(self, job_ids: set[int]) -> None:
        """Handle the successful end of `job_ids`."""
        for job_id in self._running_ids & job_ids:
            with self._lock:
                self._running_ids.remove(job_id)
                self._progress.finish_job(job_id, time.monotonic())
            # A directory's results are consistent until a job replaces one of them, so a run that
            # fails on a mistyped column or an infeasible k leaves them unmarked.
            name = _get_collection_name(self._jobs[job_id])
            with self._stop_on_error():
                for path in self._jobs[job_id].outputs:
                    if name != SHARED and is_public_output(self._results, path):
                        self._mark_outputs_outdated(name, path.parent)

    def update_progress(self, output_path: Path, fraction: float) -> None:
        """Record the completed `fraction` of the job that writes `output_path`."""
        with self._lock:
            self._progress.update_job(self._id_by_output.get(output_path), fraction)

    @contextmanager
    def _stop_on_error(self) -> Iterator[None]:
        try:
            yield
        except (DocprismError, OSError) as error:
            message = str(error)
            if isinstance(error, OSError):
                message = f"cannot write {error.filename or 'the results'}: {error.strerror}."
            self.failures.append(message)
            TERMINAL.write_line(message)
            raise SystemExit from None

    def _get_running_jobs(self) -> dict[int, Job]:
        with self._lock:
            return {job_id: self._jobs[job_id] for job_id in self._running_ids}

    def _initialize_run(self) -> None:
        """Index the pending jobs and, if there are any, prepare the results directory."""
        self._is_initialized = True
        results = self._results
        for job_id, job in self._adapter.load_pending_jobs().items():
            if job.outputs and all(path.is_relative_to(results) for path in job.outputs):
                self._jobs[job_id] = job
                self._id_by_output |= dict.fromkeys(job.outputs, job_id)
                public_outputs = (path for path in job.outputs if is_public_output(results, path))
                self._unmarked[_get_collection_name(job)].update(public_outputs)
        if not self._jobs:
            return
        self._progress = ProgressTracker({key: job.rule_name for key, job in self._jobs.items()})
        if not self._adapter.is_local:
            queue_checks.prepare_queue(self._adapter, self._get_running_jobs)
        manifest.initialize_results_directory(results)
        collections = self._settings.collections.values()
        pending_collections = [
            collection for collection in collections if collection.name in self._unmarked
        ]
        changed_names = input_provenance.record_input_provenance(results, pending_collections)
        privacy.record_privacy(results, self._settings.quote_documents)
        self._prepare_collections(self._jobs.values())
        backup_user_files(results, self._id_by_output)
        self._mark_report()
        for name in changed_names:
            self._mark_outputs_outdated(name, results / name)
        threading.Thread(target=self._show_progress, daemon=True).start()

    def _prepare_collections(self, jobs: Iterable[Job]) -> None:
        """Prepare checkpoints, and mark the collections whose cache `jobs` change as unfinished."""
        for name in self._unmarked.keys() - {SHARED}:
            history.prepare_checkpoints(self._results / name)
        names = {_get_collection_name(job) for job in jobs if job.rule_name not in POST_EDIT_RULES}
        for name in names - {SHARED}:
            marker = paths.get_collection_path(self._results / name, paths.UNFINISHED_MARKER)
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()

    def _mark_report(self) -> None:
        """Mark the report and the summary as outdated if this run replaces them."""
        report_path = self._results / Path(paths.REPORT).name
        if report_path not in self._id_by_output:
            return
        collections = self._settings.collections
        reported_names = read_provenance(self._results).get("inputs", {})
        if dropped_names := [name for name in reported_names if name not in collections]:
            TERMINAL.write_line(
                f"The report and tables of {format_list(dropped_names)} are replaced by those of "
                f"{format_list(collections)}. Each collection keeps its own directory."
            )
        # The missing summary makes the next run rebuild the report, even with no other job pending.
        mark_outdated(self._results, self._results / Path(paths.SUMMARY).name)
        mark_outdated(self._results, report_path)

    def _mark_outputs_outdated(self, collection_name: str, directory: Path) -> None:
        """Mark the pending outputs of `collection_name` in `directory`, and the shared ones."""
        unmarked_outputs = self._unmarked[collection_name]
        outputs = {path for path in unmarked_outputs if path.is_relative_to(directory)}
        unmarked_outputs -= outputs
        outputs |= self._unmarked.pop(SHARED, set())
        backup_user_files(self._results, outputs)
        for path in outputs:
            mark_outdated(self._results, path)

    def _show_progress(self) -> None:
        while True:
            time.sleep(LIVE_INTERVAL_SECONDS if TERMINAL.is_live else LOG_INTERVAL_SECONDS)
            with self._lock:
                line = self._progress.format_line(time.monotonic())
            if self._running_ids and threading.main_thread().is_alive():
                TERMINAL.show_progress(line)


def _get_collection_name(job: Job) -> str:
    return job.wildcards.get("collection", SHARED)
