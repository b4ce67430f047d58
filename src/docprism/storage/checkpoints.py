"""Checkpoints: a published model, with the edits that it includes and the fit that it came from.

A collection's current checkpoint is in `.checkpoint/`, and the replaced ones are in `history/`.
No rule owns either, so Snakemake never deletes them. The plan reads them, so nothing heavy is
imported here.
"""

import filecmp
import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from docprism.cluster.model.edits import EditLog, parse_edits
from docprism.config.settings import Source
from docprism.errors import DocprismError, prefix_errors
from docprism.storage import paths

METADATA_FILE = "checkpoint.json"
MODEL_FILE = Path(paths.MODEL).name
COPY_TOLERANCE_SECONDS = 2  # copying a directory gives its files new times, in any order


class Checkpoint(NamedTuple):
    """A model file, the edits that it includes, and the keys of its fit."""

    model_path: Path
    edits: EditLog
    fit_key: str = ""  # digest of the input, settings and code of the fit; empty if unknown
    pretrained_key: str | None = None  # digest of the path of its `model`; empty if it was fitted
    checksum: str | None = None

    def is_intact(self) -> bool:
        """Return whether the model file exists and has the recorded checksum."""
        with suppress(OSError):
            return self.checksum in (None, compute_checksum(self.model_path))
        return False


def compute_checksum(path: Path) -> str:
    """Return the SHA-256 digest of the file at `path`, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_edits(path: Path) -> EditLog:
    """Return the edits in the text file at `path`."""
    from docprism.readers.decoding import decode_text  # noqa: PLC0415 (most plans read no edits)

    with prefix_errors(str(path)):
        text = decode_text(path.read_bytes(), Source())
        return parse_edits(text.replace("\r\n", "\n").split("\n"))


def read_collection_edits(collection_directory: Path) -> EditLog:
    """Return the edits in the collection's edits.txt, or no edits if it has none."""
    path = paths.get_collection_path(collection_directory, paths.EDITS)
    return read_edits(path) if path.is_file() else EditLog(None, [])


def write_metadata(directory: Path, checkpoint: Checkpoint) -> None:
    """Describe the model file in `directory` with the edits and keys of `checkpoint`."""
    metadata = {
        "sha256": compute_checksum(directory / MODEL_FILE),
        "clusters": checkpoint.edits.fingerprint,
        "edits": list(map(str, checkpoint.edits.edits)),
        "fit_key": checkpoint.fit_key,
        "pretrained_key": checkpoint.pretrained_key,
    }
    (directory / METADATA_FILE).write_text(json.dumps(metadata, indent=2) + "\n")


def read_checkpoint(directory: Path) -> Checkpoint | None:
    """Return the checkpoint in `directory`, or None if its metadata is missing or damaged."""
    with suppress(OSError, ValueError, KeyError, TypeError, DocprismError):
        metadata = json.loads((directory / METADATA_FILE).read_bytes())
        return Checkpoint(
            directory / MODEL_FILE,
            EditLog(metadata["clusters"], parse_edits(metadata["edits"]).edits),
            metadata["fit_key"],
            metadata["pretrained_key"],
            metadata["sha256"],
        )
    return None


def read_current_checkpoint(collection_directory: Path) -> Checkpoint | None:
    """Return the checkpoint of the collection's current model, or None if it has no intact one."""
    checkpoint = read_checkpoint(paths.get_collection_path(collection_directory, paths.CHECKPOINT))
    return checkpoint if checkpoint and checkpoint.is_intact() else None


def list_history(collection_directory: Path) -> list[Path]:
    """Return the directories of the collection's history entries, oldest first."""
    entries = paths.get_collection_path(collection_directory, paths.HISTORY).glob("*/")
    numbered = (entry for entry in entries if entry.name.isdecimal())
    return sorted(numbered, key=lambda entry: int(entry.name))


def find_checkpoints(collection_directory: Path, fingerprint: str | None) -> Iterator[Checkpoint]:
    """Yield the checkpoints of the clusters with this `fingerprint`, newest first, unverified."""
    current = paths.get_collection_path(collection_directory, paths.CHECKPOINT)
    for directory in current, *reversed(list_history(collection_directory)):
        checkpoint = read_checkpoint(directory)
        if checkpoint and checkpoint.edits.fingerprint == fingerprint:
            yield checkpoint


def infer_checkpoints(collection_directory: Path) -> list[Checkpoint]:
    """Return the checkpoints that a directory without `.checkpoint/` implies, the current one last.

    Release 0.2 kept the fit in work/, and the last edited model beside the edits.
    """
    fit_path, unedited_path, edited_path, edits_path = (
        paths.get_collection_path(collection_directory, pattern)
        for pattern in (paths.FIT_METADATA, paths.UNEDITED_MODEL, paths.EDITED_MODEL, paths.EDITS)
    )
    if paths.get_collection_path(collection_directory, paths.CHECKPOINT).exists():
        return []
    edits, unedited = read_collection_edits(collection_directory), []
    with suppress(OSError, ValueError, KeyError):
        fit = json.loads(fit_path.read_bytes())
        model_path = paths.get_collection_path(collection_directory, paths.MODEL)
        if not fit.get("kept_scheme") and (
            unedited_path.is_file() if edits.edits else filecmp.cmp(unedited_path, model_path)
        ):
            unedited = [Checkpoint(unedited_path, EditLog(fit["fingerprint"], []))]
    if not (edits.edits and edited_path.is_file()):
        return unedited
    unedited = [entry for entry in unedited if entry.edits.fingerprint == edits.fingerprint]
    delay_seconds = edits_path.stat().st_mtime - edited_path.stat().st_mtime
    has_unapplied_edits = delay_seconds > COPY_TOLERANCE_SECONDS
    if unedited and has_unapplied_edits:
        return unedited
    return [*unedited, Checkpoint(edited_path, edits)]
