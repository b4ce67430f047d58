"""A run's output to the user: messages, progress, the final summary and failures."""

import atexit
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from docprism.storage import paths

MESSAGE_PREFIX = "docprism: "
LOG_ERROR_PREFIX = "docprism error: "
ERASE_LINE = "\r\x1b[K"
CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # a file name may have escape sequences
DEFAULT_WIDTH = 80


class Terminal:
    """Standard error or, under `docprism run`, a descriptor separate from Snakemake's output."""

    def __init__(self) -> None:
        self._descriptor = 2
        self.is_live = False  # whether progress is redrawn on one line

    def set_descriptor(self, descriptor: int) -> None:
        """Write to the file `descriptor` from now on."""
        self._descriptor = descriptor
        self.is_live = os.isatty(descriptor)

    def write_line(self, line: str) -> None:
        """Write `line`, with its control characters replaced."""
        prefix = ERASE_LINE if self.is_live else ""
        self._write(prefix + CONTROL_CHARACTERS.sub("?", line) + "\n")

    def show_progress(self, line: str) -> None:
        """Redraw the progress `line` on a terminal, or append it to other output."""
        if self.is_live:
            width = os.get_terminal_size(self._descriptor).columns or DEFAULT_WIDTH
            self._write(ERASE_LINE + line[: width - 1])
        else:
            self.write_line(f"  {line}")

    def _write(self, text: str) -> None:
        with suppress(OSError):  # a closed terminal must not fail the run
            os.write(self._descriptor, text.encode(sys.stderr.encoding, "backslashreplace"))


TERMINAL = Terminal()


def format_final_summary(working_directory: Path) -> str:
    """Return the summary of the run in `working_directory`, and the path of its report."""
    summary = (working_directory / paths.SUMMARY).read_text("utf-8")
    return f"{summary}\nReport: {(working_directory / paths.REPORT).absolute()}"


def print_message(message: str) -> None:
    """Print `message` to standard error, after the program's name."""
    print(MESSAGE_PREFIX + message, file=sys.stderr)


def print_at_exit(text: str) -> None:
    """Print `text` at exit, after Snakemake's closing lines."""
    atexit.register(print, f"\n{text}", file=sys.stderr)


def log_failure(log_path: Path, message: str) -> None:
    """Append `message` to `log_path` for `read_logged_failures`, if the file is writable."""
    with suppress(OSError):
        log_path.parent.mkdir(parents=True, exist_ok=True)
        with log_path.open("a", encoding="utf-8", errors="backslashreplace") as file:
            print(LOG_ERROR_PREFIX + message, file=file)


def read_logged_failures(log_directory: Path, start_time: float) -> list[str]:
    """Return the failures logged in `log_directory` since `start_time`, on any machine."""
    failures = {
        failure.strip()
        for log_path in log_directory.rglob("*.log")
        if log_path.stat().st_mtime >= start_time
        for failure in log_path.read_text("utf-8", "replace").split(LOG_ERROR_PREFIX)[1:]
    }
    return sorted(failures)
