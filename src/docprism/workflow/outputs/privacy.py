"""Persists `quote_documents: false` in a results directory until a run sets it to true."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from docprism.common.results_directory import MARKER_DIRECTORY, read_provenance

KEY = "quote_documents"
PRIVACY_RECORD = f"{MARKER_DIRECTORY}/{KEY}"


def apply_recorded_privacy(config: Mapping[str, Any], results_directory: Path) -> dict[str, Any]:
    """Return `config`, with an unset quote_documents false if `results_directory` has that."""
    record_path = results_directory / PRIVACY_RECORD
    if record_path.is_file():
        include_text = record_path.read_text() == str(True)
    else:  # earlier releases recorded it only with the report
        include_text = read_provenance(results_directory).get("config", {}).get(KEY, True)
    return {**config, KEY: False} if config.get(KEY) is None and not include_text else dict(config)


def record_privacy(results_directory: Path, include_text: bool) -> None:
    """Store `include_text`, the value of quote_documents, in `results_directory`."""
    (results_directory / PRIVACY_RECORD).write_text(str(include_text))
