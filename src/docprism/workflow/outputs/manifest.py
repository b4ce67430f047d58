"""Tracks which files docprism wrote, so that it replaces or deletes no others.

A results directory's `.docprism/` holds a checksum of each output that a user might edit. A file
that does not match its checksum belongs to the user.
"""

import hashlib
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from docprism.common.results_directory import (
    CHECKSUM_DIRECTORY,
    CHECKSUM_SUFFIX,
    LEGACY_OUTPUT_PATTERN,
    MARKER_DIRECTORY,
    is_public_output,
    is_results_directory,
)
from docprism.errors import DocprismError, format_list

PENDING_CHECKSUM = ""  # stored during a write, so that a killed job's file stays tracked
# In results of release 0.1, a file this much newer than every log was modified by the user.
LEGACY_TOLERANCE_SECONDS = 10


def list_visible_names(directory: Path) -> list[str]:
    """Return the sorted names in `directory` that do not start with a dot."""
    return sorted(entry.name for entry in directory.glob("[!.]*"))


def validate_results_directory(results: Path) -> None:
    """Raise if `results` is a file, or holds files but was not written by docprism."""
    if results.is_file():
        problem = "is a file"
    elif (names := list_visible_names(results)) and not is_results_directory(results):
        problem = f"contains files that docprism did not write ({format_list(names, max_items=3)})"
    else:
        return
    raise DocprismError(
        f"the results path {results.absolute()} {problem}. Choose another path: "
        "'-o DIR' for docprism run, '--directory DIR' for snakemake, or a 'prefix' for a module."
    )


def initialize_results_directory(results: Path) -> None:
    """Mark the validated directory `results`, and record checksums of release 0.1's outputs."""
    if not (results / MARKER_DIRECTORY).exists():
        (results / MARKER_DIRECTORY).mkdir(parents=True, exist_ok=True)
        log_times = (log.stat().st_mtime for log in results.glob("logs/**/*.log"))
        cutoff_time = max(log_times, default=math.inf) + LEGACY_TOLERANCE_SECONDS
        for path in list(results.rglob("[!.]*")):
            is_legacy_output = LEGACY_OUTPUT_PATTERN.fullmatch(path.name) and path.is_file()
            if is_legacy_output and path.stat().st_mtime <= cutoff_time:
                _write_checksum(results, path, _compute_checksum(path))


def backup_modified_file(results: Path, path: Path) -> Path | None:
    """Rename `path` in `results` if the user modified it. Return the new path, or None."""
    if not _is_tracked(results, path) or not path.is_file():
        return None
    with suppress(FileNotFoundError):
        stored_checksum = _get_checksum_path(results, path).read_text()
        if stored_checksum in (PENDING_CHECKSUM, _compute_checksum(path)):
            return None
    return rename_with_number(path)


def rename_with_number(path: Path) -> Path:
    """Rename `path` to NAME.N.SUFFIX with the lowest unused N, and return the new path."""
    candidates = (path.with_suffix(f".{number}{path.suffix}") for number in count(1))
    return path.rename(next(candidate for candidate in candidates if not candidate.exists()))


@contextmanager
def track_outputs(results: Path, file_paths: Iterable[Path]) -> Iterator[None]:
    """Record the checksums of `file_paths` in `results`, as written inside the block."""
    tracked_paths = [path for path in file_paths if _is_tracked(results, path)]
    for path in tracked_paths:
        _write_checksum(results, path, PENDING_CHECKSUM)
    try:
        yield
    finally:
        for path in tracked_paths:
            with suppress(OSError):  # on a full disk, the job's own message matters more
                _get_checksum_path(results, path).unlink()
                _write_checksum(results, path, _compute_checksum(path))


def delete_output(results: Path, path: Path) -> None:
    """Delete `path` in `results`, or rename it if the user modified it."""
    backup_modified_file(results, path)
    path.unlink(missing_ok=True)
    _get_checksum_path(results, path).unlink(missing_ok=True)


def delete_corrupt_cache(results: Path, path: Path) -> bool:
    """Delete `path` if it is a rebuildable cache file in `results`, and return whether it is."""
    is_cached = path.is_relative_to(results) and "work" in path.relative_to(results).parts
    if is_cached:
        path.unlink(missing_ok=True)
    return is_cached


def _is_tracked(results: Path, path: Path) -> bool:
    # No editor saves Parquet, and those files are the large ones.
    return path.suffix != ".parquet" and is_public_output(results, path)


def _get_checksum_path(results: Path, path: Path) -> Path:
    return results / CHECKSUM_DIRECTORY / f"{path.relative_to(results)}{CHECKSUM_SUFFIX}"


def _write_checksum(results: Path, path: Path, checksum: str) -> None:
    checksum_path = _get_checksum_path(results, path)
    checksum_path.parent.mkdir(parents=True, exist_ok=True)
    checksum_path.write_text(checksum)


def _compute_checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
