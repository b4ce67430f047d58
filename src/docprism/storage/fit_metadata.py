"""The fields of fit.json that decide how edits apply to a fit."""

from pathlib import Path
from typing import NamedTuple

from docprism.storage.file_io import read_json, translate_read_errors


class FitMetadata(NamedTuple):
    """The field names are keys of fit.json."""

    fingerprint: str  # of the clusters
    reason: str | None  # why there are no clusters
    fit_key: str
    pretrained_key: str | None
    adopted: bool  # whether a stored model replaced the fit
    kept_scheme: bool  # whether that model is the collection's own checkpoint


def read_fit_metadata(path: Path) -> FitMetadata:
    """Return the metadata in `path`. Raise CorruptFileError if a key is missing."""
    record = read_json(path)
    with translate_read_errors(path):
        return FitMetadata._make(record[key] for key in FitMetadata._fields)
