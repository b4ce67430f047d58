"""Recognizes a results directory, and the files in it that docprism wrote."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

RESULTS = "results"
PROVENANCE = RESULTS + "/provenance.json"
# Stored with Snakemake's metadata, so it is recreated whenever that has been lost.
RECORDS_MARKER = ".snakemake/docprism-records"
MARKER_DIRECTORY = ".docprism"
CHECKSUM_DIRECTORY = MARKER_DIRECTORY + "/written"
CHECKSUM_SUFFIX = ".sha256"
# Release 0.1 wrote no marker and no checksums. These patterns identify its directory and files.
LEGACY_MARKER_GLOBS = "logs/*/work/source.log", "logs/work/charts.log", "*/work/source.parquet"
LEGACY_OUTPUT_PATTERN = re.compile(
    r"(assignments|clusters|k-curve|left-out|confusion|frequent-terms|axes|evidence|items"
    r"|matched-\d+|nmi|comparisons|trends|answers)\.csv|(nmi|findings|best-clusterings)\.md"
    r"|nmi\.tex|(reading|provenance)\.json|report\.html|summary\.txt"
    r"|(figure-\d+-(nmi-range|nmi-by-dims|k\d+)|.+-(ica|pca)-\d+)\.(png|pdf)"
)


def is_results_directory(results: Path) -> bool:
    """Return whether any release of docprism wrote the directory `results`."""
    with suppress(OSError):
        return (
            (results / MARKER_DIRECTORY).exists()
            or "docprism" in read_provenance(results)
            or any(any(results.glob(pattern)) for pattern in LEGACY_MARKER_GLOBS)
        )
    return False


def read_provenance(results: Path) -> dict[str, Any]:
    """Return the provenance of the last report in `results`, or {} if there is none."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((results / Path(PROVENANCE).name).read_bytes()))
    return {}


def is_public_output(results: Path, path: Path) -> bool:
    """Return whether `path` in `results` is a result, not a cache file or the user's edits."""
    return "work" not in path.relative_to(results).parts and not path.name.startswith("edits.")


def list_written_files(results: Path, directory: Path) -> list[Path]:
    """Return the files under `directory` that have a checksum in `results`."""
    checksum_root = results / CHECKSUM_DIRECTORY
    checksum_paths = (checksum_root / directory.relative_to(results)).rglob(f"*{CHECKSUM_SUFFIX}")
    return [results / path.relative_to(checksum_root).with_suffix("") for path in checksum_paths]
