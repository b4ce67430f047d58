"""The messages and progress that a job reports while it runs."""

import time
from collections.abc import Callable

MIN_REPORT_INTERVAL_SECONDS = 0.2

# Receives a message, or the completed fraction of the job.
ProgressCallback = Callable[[str | float], None]

_callbacks: list[ProgressCallback] = []
_last_report_time = 0.0


def add_callback(callback: ProgressCallback) -> None:
    """Pass all later messages and progress in this process to `callback`."""
    _callbacks.append(callback)


def log_message(message: str) -> None:
    """Write `message` to the job's log, and pass it to the callbacks."""
    print(message)
    for callback in _callbacks:
        callback(message)


def report_progress(completed: float, total: float) -> None:
    """Report the fraction `completed` / `total`. Throttling makes a call per item cheap."""
    global _last_report_time
    if total and time.monotonic() - _last_report_time >= MIN_REPORT_INTERVAL_SECONDS:
        _last_report_time = time.monotonic()
        for callback in _callbacks:
            callback(min(1.0, float(completed / total)))
