"""Marks the results that a run is about to replace, so that the mark remains if it fails."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from docprism.common import results_directory
from docprism.storage import paths
from docprism.workflow.outputs import manifest
from docprism.workflow.terminal import TERMINAL

DOCUMENT_TABLES = {Path(name).name for name in (paths.ASSIGNMENTS, paths.MENTIONS, paths.PASSAGES)}
BODY_TAG = re.compile(rb"<body[^>]*>")
BANNER = (
    b'<p id="outdated" role="alert" style="margin:0;padding:1em;background:#b3261e;color:#fff">'
    b"<strong>This report is out of date.</strong> A later run failed, was stopped or is still "
    b"going. The next run that finishes replaces this page.</p>"
)


def get_outdated_path(path: Path) -> Path:
    """Return the name that `path` gets while it is outdated."""
    return path.with_suffix(f".outdated{path.suffix}")


def backup_user_files(results: Path, file_paths: Iterable[Path]) -> None:
    """Rename the `file_paths` in `results` that the user modified, and print the new names."""
    for path in file_paths:
        if backup_path := manifest.backup_modified_file(results, path):
            TERMINAL.write_line(f"Your own {path} is kept as {backup_path.name}.")


def mark_outdated(results: Path, path: Path) -> None:
    """Add a banner to the page, or rename the table, at `path` in `results`.

    Models and cache files are left unchanged.
    """
    if not path.is_file() or not results_directory.is_public_output(results, path):
        return
    if path.suffix == ".html":
        if BANNER not in (page := path.read_bytes()):
            temporary_path = path.with_name(f".{path.name}.partial")
            with manifest.track_outputs(results, [path]):
                temporary_path.write_bytes(BODY_TAG.sub(rb"\g<0>" + BANNER, page, count=1))
                temporary_path.replace(path)
    elif path.suffix not in (".parquet", ".json") or path.name in DOCUMENT_TABLES:
        outdated_path = get_outdated_path(path)
        manifest.delete_output(results, outdated_path)
        # A job may be moving it into the history meanwhile.
        with suppress(FileNotFoundError), manifest.track_outputs(results, [path, outdated_path]):
            path.rename(outdated_path)


def mark_model_outdated(collection_directory: Path) -> None:
    """Mark the report, and the outputs that describe the model in `collection_directory`."""
    results = collection_directory.parent
    outputs = [
        paths.get_collection_path(collection_directory, name) for name in paths.MODEL_OUTPUTS
    ]
    outputs += [results / Path(name).name for name in (paths.SUMMARY, paths.REPORT)]
    for path in outputs:
        backup_user_files(results, [path])
        mark_outdated(results, path)


def delete_outdated_copy(results: Path, path: Path) -> None:
    """Delete the outdated copy of `path` in `results`, once `path` has been rewritten."""
    if (outdated_path := get_outdated_path(path)).exists():
        manifest.delete_output(results, outdated_path)
