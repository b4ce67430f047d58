"""The progress of a run: each active rule's completed fraction and estimated remaining time."""

from collections import Counter
from collections.abc import Hashable, Mapping

from tqdm import tqdm

SECONDS_BEFORE_ESTIMATE = 3
TIMER_FORMAT = "{desc}, {elapsed} so far"
BAR_FORMAT = "{desc} [{bar:10}] {percentage:.0f}%"
ESTIMATE_FORMAT = BAR_FORMAT + ", about {remaining} left"


class ProgressTracker:
    """Tracks the jobs in `job_rules`. Every `now` is in seconds on the same clock."""

    def __init__(self, job_rules: Mapping[Hashable, str]) -> None:
        self._job_rules = job_rules
        self._job_counts = Counter(job_rules.values())
        self._finished_counts: Counter[str] = Counter()
        self._fractions: dict[Hashable, float] = {}  # of the running jobs
        self._elapsed_seconds: dict[str, float] = dict.fromkeys(self._job_counts, 0.0)
        self._last_time = 0.0

    def start_job(self, job: Hashable, now: float) -> None:
        """Record that `job` started at time `now`."""
        self._advance_clock(now)
        self._fractions[job] = 0.0

    def update_job(self, job: Hashable, fraction: float) -> None:
        """Record the completed `fraction` of `job`, if it is running."""
        if job in self._fractions:
            self._fractions[job] = fraction

    def finish_job(self, job: Hashable, now: float) -> None:
        """Record that `job` finished at time `now`."""
        self._advance_clock(now)
        del self._fractions[job]
        self._finished_counts[self._job_rules[job]] += 1

    def format_line(self, now: float) -> str:
        """Return the progress line at time `now`."""
        self._advance_clock(now)
        stages = "; ".join(map(self._format_stage, self._list_active_rules()))
        finished_count = self._finished_counts.total()
        return f"{finished_count} of {len(self._job_rules)} jobs done. {stages}".strip()

    def _list_active_rules(self) -> list[str]:
        return list(dict.fromkeys(self._job_rules[job] for job in self._fractions))

    def _advance_clock(self, now: float) -> None:
        """Add the time up to `now` to each rule that has a running job."""
        for rule in self._list_active_rules():
            self._elapsed_seconds[rule] += now - self._last_time
        self._last_time = now

    def _format_stage(self, rule: str) -> str:
        jobs = (job for job in self._fractions if self._job_rules[job] == rule)
        completed_jobs = self._finished_counts[rule] + sum(self._fractions[job] for job in jobs)
        seconds = self._elapsed_seconds[rule]
        template = BAR_FORMAT if seconds < SECONDS_BEFORE_ESTIMATE else ESTIMATE_FORMAT
        bar_format = template if completed_jobs else TIMER_FORMAT
        options = {"prefix": rule, "ascii": "-#", "bar_format": bar_format}
        return str(tqdm.format_meter(completed_jobs, self._job_counts[rule], seconds, **options))
