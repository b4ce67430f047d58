"""Replaces a collection's model, and keeps the replaced one in its history directory."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from docprism.errors import CorruptFileError
from docprism.storage import paths
from docprism.storage.checkpoints import (
    METADATA_FILE,
    MODEL_FILE,
    Checkpoint,
    compute_checksum,
    infer_checkpoints,
    list_history,
    read_current_checkpoint,
    write_metadata,
)
from docprism.workflow.outputs import manifest
from docprism.workflow.outputs.outdated import get_outdated_path

MAX_HISTORY_BYTES = 2**30
EDITS_FILE = Path(paths.EDITS).name
ASSIGNMENT_FILES = Path(paths.ASSIGNMENTS).name, Path(paths.ASSIGNMENTS_CSV).name
CLUSTERS_FILE = Path(paths.CLUSTERS).name  # a model of format 1 has its names only there
ENTRY_FILES = *ASSIGNMENT_FILES, CLUSTERS_FILE, MODEL_FILE, EDITS_FILE, METADATA_FILE
STAGING_PREFIX = ".staging-"


def publish_checkpoint(
    collection_directory: Path,
    checkpoint: Checkpoint,
    log: Callable[[str], None],
    new_edits: str | None = None,
) -> None:
    """Make `checkpoint` the model in `collection_directory`, and `log` where the old one went.

    `new_edits`, unless it is None, replaces edits.txt. All data is written before the first rename,
    so a full disk changes nothing. edits.txt is renamed first, and any later run completes the rest
    from it.
    """
    edits_path, model_path, edited_path, current_path = (
        paths.get_collection_path(collection_directory, pattern)
        for pattern in (paths.EDITS, paths.MODEL, paths.EDITED_MODEL, paths.CHECKPOINT)
    )
    with create_staging_directory(collection_directory) as name:
        staging = Path(name)
        if new_edits is not None:
            (staging / EDITS_FILE).write_text(new_edits, "utf-8")
        edits_source = edits_path if new_edits is None else staging / EDITS_FILE
        staged_path = _copy_checkpoint(checkpoint, edits_source, staging / current_path.name)
        copy_paths = [model_path] if model_path.exists() else []
        if checkpoint.edits.edits:
            copy_paths.append(edited_path)
        for path in copy_paths:
            shutil.copyfile(checkpoint.model_path, staging / path.name)
        replaced = _stage_replaced_models(
            collection_directory, compute_checksum(staged_path / MODEL_FILE), staging
        )
        previous_path = paths.find_model_path(collection_directory)
        previous_checksum = compute_checksum(previous_path) if replaced else ""

        if new_edits is not None:
            edits_source.replace(edits_path)
        entries = {
            checksum: _add_entry(collection_directory, path) for checksum, path in replaced.items()
        }
        if previous_checksum in entries:
            _move_tables(collection_directory, entries[previous_checksum], log)
        _replace_checkpoint(staged_path, current_path)
        for path in copy_paths:
            (staging / path.name).replace(path)
        if edited_path not in copy_paths:
            edited_path.unlink(missing_ok=True)
    if entries:
        locations = " and ".join(str(entry.absolute()) for entry in entries.values())
        log(f"The previous model is kept in {locations}.")
        prune_history(collection_directory, log)


def copy_current_model(model_path: Path, receipt_path: Path) -> None:
    """Copy the current checkpoint's model to `model_path`.

    If the checkpoint is corrupt, raise CorruptFileError for `receipt_path`, to have it rebuilt.
    """
    if not (checkpoint := read_current_checkpoint(model_path.parent)):
        raise CorruptFileError(f"the checkpoint of {model_path} is damaged.", receipt_path)
    with create_staging_directory(model_path.parent) as staging:
        Path(shutil.copy(checkpoint.model_path, staging)).replace(model_path)


def create_staging_directory(collection_directory: Path) -> TemporaryDirectory[str]:
    """Return a temporary directory in `collection_directory`, for atomic renames into it."""
    return TemporaryDirectory(prefix=STAGING_PREFIX, dir=collection_directory)


def prepare_checkpoints(collection_directory: Path) -> None:
    """Delete stale staging files in `collection_directory`, and add its missing checkpoints.

    Results of earlier releases have no checkpoint, so theirs are inferred from the models.
    """
    for staging in collection_directory.glob(f"{STAGING_PREFIX}*"):
        shutil.rmtree(staging)
    current_path = paths.get_collection_path(collection_directory, paths.CHECKPOINT)
    edits_path = paths.get_collection_path(collection_directory, paths.EDITS)
    checkpoints = infer_checkpoints(collection_directory)
    for checkpoint in checkpoints:
        with create_staging_directory(collection_directory) as name:
            staged_path = _copy_checkpoint(checkpoint, edits_path, Path(name) / current_path.name)
            if checkpoint is checkpoints[-1]:
                staged_path.rename(current_path)
            else:
                _add_entry(collection_directory, staged_path)


def discard_edits(collection_directory: Path, log: Callable[[str], None]) -> None:
    """Delete edits.txt in `collection_directory` if the history has a copy.

    Otherwise rename it, and `log` the new name.
    """
    path = paths.get_collection_path(collection_directory, paths.EDITS)
    copy_paths = (entry / EDITS_FILE for entry in list_history(collection_directory))
    if any(copy.is_file() and copy.read_bytes() == path.read_bytes() for copy in copy_paths):
        path.unlink()
    else:
        log(f"Your {path.name} is kept as {manifest.rename_with_number(path).absolute()}.")


def prune_history(collection_directory: Path, log: Callable[[str], None]) -> None:
    """Shrink the history of `collection_directory` to MAX_HISTORY_BYTES, and `log` deletions.

    The oldest entries are deleted first, and the newest is exempt. Assignments are deleted before
    models, which can recompute them.
    """
    entries = list_history(collection_directory)[:-1]
    file_paths = (entry / name for entry in entries for name in ENTRY_FILES)
    sizes = {path: path.stat().st_size for path in file_paths if path.is_file()}
    for names, description in (ASSIGNMENT_FILES, "assignments"), (ENTRY_FILES, "model"):
        for entry in entries:
            deletable_paths = [entry / name for name in names if entry / name in sizes]
            if deletable_paths and sum(sizes.values()) > MAX_HISTORY_BYTES:
                for path in deletable_paths:
                    manifest.delete_output(collection_directory.parent, path)
                    del sizes[path]
                with suppress(OSError):  # the directory still contains a model or a user's file
                    entry.rmdir()
                log(f"To keep the history under 1 GiB, deleted the {description} in {entry}.")


def _copy_checkpoint(checkpoint: Checkpoint, edits_path: Path, directory: Path) -> Path:
    """Copy `checkpoint` and, if it has edits, `edits_path` to a new `directory`. Return it."""
    directory.mkdir()
    shutil.copyfile(checkpoint.model_path, directory / MODEL_FILE)
    if checkpoint.edits.edits:
        shutil.copyfile(edits_path, directory / EDITS_FILE)
    write_metadata(directory, checkpoint)
    return directory


def _replace_checkpoint(staged_path: Path, current_path: Path) -> None:
    """Move the files of `staged_path` into `current_path`.

    The model's checksum reveals a partial replacement.
    """
    current_path.mkdir(exist_ok=True)
    for name in MODEL_FILE, EDITS_FILE, METADATA_FILE:
        if (staged_path / name).exists():
            (staged_path / name).replace(current_path / name)
        else:
            (current_path / name).unlink(missing_ok=True)


def _stage_replaced_models(
    collection_directory: Path, new_checksum: str, staging: Path
) -> dict[str, Path]:
    """Copy each model in `collection_directory` other than `new_checksum` into `staging`.

    Return the copies' directories by checksum. An earlier release's model has no checkpoint.
    """
    directories = {}
    checkpoint = read_current_checkpoint(collection_directory)
    if checkpoint and (checksum := compute_checksum(checkpoint.model_path)) != new_checksum:
        edits_path = checkpoint.model_path.with_name(EDITS_FILE)
        directories[checksum] = _copy_checkpoint(checkpoint, edits_path, staging / checksum)
    for pattern in paths.EDITED_MODEL, paths.MODEL:
        path = paths.get_collection_path(collection_directory, pattern)
        if not path.is_file():
            continue
        checksum = compute_checksum(path)
        if checksum != new_checksum and checksum not in directories:
            directories[checksum] = staging / checksum
            directories[checksum].mkdir()
            shutil.copyfile(path, directories[checksum] / MODEL_FILE)
    return directories


def _add_entry(collection_directory: Path, directory: Path) -> Path:
    """Move `directory` into the history under the next number, and return its new path."""
    number = 1 + max((int(entry.name) for entry in list_history(collection_directory)), default=0)
    entry = paths.get_collection_path(collection_directory, paths.HISTORY) / f"{number:04}"
    entry.parent.mkdir(exist_ok=True)
    return directory.rename(entry)


def _move_tables(collection_directory: Path, entry: Path, log: Callable[[str], None]) -> None:
    """Move the tables of the replaced model into its history `entry`."""
    results = collection_directory.parent
    for name in *ASSIGNMENT_FILES, CLUSTERS_FILE:
        # In this order, since the run may be marking the file as outdated meanwhile.
        for path in collection_directory / name, get_outdated_path(collection_directory / name):
            if backup := manifest.backup_modified_file(results, path):
                log(f"Your own {path} is kept as {backup.name}.")
            with suppress(FileNotFoundError), manifest.track_outputs(results, [path, entry / name]):
                path.rename(entry / name)
                break
