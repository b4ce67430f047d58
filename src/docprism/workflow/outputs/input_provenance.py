"""Records the input of each collection's results, so that no other input replaces them."""

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from docprism.common.results_directory import MARKER_DIRECTORY, read_provenance
from docprism.config.settings import Collection
from docprism.errors import DocprismError
from docprism.storage import paths
from docprism.workflow.outputs.manifest import list_visible_names
from docprism.workflow.plan.fingerprints import fingerprint_files

PROVENANCE_RECORD = MARKER_DIRECTORY + "/origins.json"
REPLACE_MARKER = "replace"  # a file that the user creates in a collection's directory
COLLECTION_MARKERS = {"work", "tf.parquet", "model.parquet"}


class InputProvenance(NamedTuple):
    """The identity of a collection's input. The field names are stored."""

    path: str = ""  # empty for the demo and for another collection's clusters
    sheet: str | None = None
    parent: str | None = None
    relative: str = ""  # to the results; unchanged if both are moved together
    size_and_date: str = ""  # unchanged if only the input is moved
    fingerprint: str = ""  # changes with any edit

    def is_same_input(self, previous_input: "InputProvenance") -> bool:
        """Return whether this is `previous_input`, which may have been edited or moved."""
        if self.sheet and previous_input.sheet and self.sheet != previous_input.sheet:
            return False
        if not (self.path and previous_input.path):
            return (self.path, self.parent) == (previous_input.path, previous_input.parent)
        return (
            os.path.realpath(self.path) == os.path.realpath(previous_input.path)
            or self.relative == previous_input.relative
            or (
                self.size_and_date == previous_input.size_and_date
                and not Path(previous_input.path).exists()
            )
        )

    def __str__(self) -> str:
        if self.parent:
            return f"clusters of '{self.parent}'"
        return f"the sheet '{self.sheet}' of {self.path}" if self.sheet else self.path or "the demo"


def describe_path_input(results: Path, path: str | Path, sheet: str | None) -> InputProvenance:
    """Return the provenance of `sheet` in the input at `path`, relative to `results`."""
    size_and_date = ""
    with suppress(OSError):
        stat = Path(path).stat()
        size_and_date = f"{stat.st_size} {stat.st_mtime_ns}"
    relative_path = os.path.relpath(os.path.realpath(path), os.path.realpath(results))
    return InputProvenance(str(Path(path).absolute()), sheet, None, relative_path, size_and_date)


def describe_collection_input(results: Path, collection: Collection) -> InputProvenance:
    """Return the provenance of the input of `collection`, relative to `results`."""
    if collection.parent:
        return InputProvenance(parent=collection.parent.collection)
    source = collection.source
    if not source.path:
        return InputProvenance()
    return describe_path_input(results, source.path, source.sheet)


def read_input_provenance(results: Path) -> dict[str, InputProvenance]:
    """Return the provenance recorded in `results`, by collection name."""
    with suppress(OSError, ValueError, TypeError):
        entries = json.loads((results / PROVENANCE_RECORD).read_bytes())
        return {name: InputProvenance(**entry) for name, entry in entries.items()}
    # Release 0.1 recorded only the config of its last report.
    provenances = {}
    for name, entry in read_provenance(results).get("config", {}).get("collections", {}).items():
        if "path" in entry:
            path = results.parent / Path(entry["path"]).expanduser()
            provenances[name] = describe_path_input(results, path, entry.get("sheet"))
        else:
            provenances[name] = InputProvenance(parent=entry.get("from", {}).get("collection"))
    return provenances


def get_last_start(results: Path) -> int | None:
    """Return when a run last started in `results`, in nanoseconds, or None if none has."""
    path = results / PROVENANCE_RECORD
    return path.stat().st_mtime_ns if path.exists() else None


def is_directory_available(directory: Path) -> bool:
    """Return whether a collection's `directory` holds no results, or has the replace marker."""
    names = set(list_visible_names(directory))
    return not directory.is_file() and (names <= {"work"} or REPLACE_MARKER in names)


def validate_input_provenance(results: Path, collections: Iterable[Collection]) -> None:
    """Raise if one of `collections` would replace another input's files in `results`."""
    provenances = read_input_provenance(results)
    collections = list(collections)
    _validate_model_paths(results, collections)
    for collection in collections:
        directory, previous_input = results / collection.name, provenances.get(collection.name)
        if is_directory_available(directory):
            continue
        provenance = describe_collection_input(results, collection)
        if previous_input is not None and not provenance.is_same_input(previous_input):
            problem = f"contains the results of {previous_input}, and the input is now {provenance}"
        elif previous_input is None and COLLECTION_MARKERS.isdisjoint(
            list_visible_names(directory)
        ):
            problem = "is not a directory that docprism wrote"
        else:
            continue
        raise DocprismError(
            f"collection '{collection.name}': {directory.absolute()} {problem}. Give the "
            "collection another name. Or, to put its results there, create the empty file "
            f"{REPLACE_MARKER!r} in that directory and run again."
        )


def _validate_model_paths(results: Path, collections: Sequence[Collection]) -> None:
    """Raise if `collections` read a model that the run may write in `results` (a race)."""
    owner_by_path = {
        paths.get_collection_path((results / collection.name).resolve(), pattern): collection.name
        for collection in collections
        for pattern in (paths.MODEL, paths.EDITED_MODEL, paths.CHECKPOINT_MODEL)
    }
    for collection in collections:
        if not collection.model:
            continue
        if owner := owner_by_path.get(paths.find_model_path(Path(collection.model)).resolve()):
            raise DocprismError(
                f"collection '{collection.name}': this run could replace its 'model', which "
                f"belongs to '{owner}'. Rename the collection '{owner}', take it out of the "
                "config, or give a copy of its model.parquet."
            )


def record_input_provenance(results: Path, collections: Iterable[Collection]) -> set[str]:
    """Record the inputs of `collections` in `results`, and return the names of changed ones."""
    provenances = read_input_provenance(results)
    changed_names = set()
    for collection in collections:
        fingerprint = fingerprint_files([collection.source.path]).digest
        if provenances.get(collection.name, InputProvenance()).fingerprint != fingerprint:
            changed_names.add(collection.name)
        provenance = describe_collection_input(results, collection)
        provenances[collection.name] = provenance._replace(fingerprint=fingerprint)
        marker_path = results / collection.name / REPLACE_MARKER
        if marker_path.is_file() and not marker_path.stat().st_size:
            marker_path.unlink()
    temporary_path = results / f"{PROVENANCE_RECORD}.{os.getpid()}"
    entries = {name: provenance._asdict() for name, provenance in provenances.items()}
    temporary_path.write_text(json.dumps(entries))
    temporary_path.replace(results / PROVENANCE_RECORD)
    return changed_names
