"""Classification of files by name: system files, binary files, metadata and sidecar files."""

import re
from pathlib import Path

MATRIX_SIDECAR_SUFFIXES = ("rclass", "rlabel", "clabel")
# Files that operating systems, editors and Spark create.
SYSTEM_NAME_PATTERN = re.compile(
    r"(\.|~\$).*|__macosx|thumbs\.db|desktop\.ini"
    r"|_(success|temporary|delta_log|(common_|spark_)?metadata|(started|committed)_\d+)",
    re.IGNORECASE | re.DOTALL,
)
NON_TEXT_NAME_PATTERN = re.compile(
    r"\.(png|jpe?g|gif|bmp|tiff?|webp|ico|svg|heic|mp[34]|wav|opus|mov|avi|exe|dll|pyc|woff2?|css"
    r"|js|msf|plist)$",
    re.IGNORECASE,
)
METADATA_NAME_PATTERN = re.compile(
    r"(read_?me|licen[cs]e|copying|citation|changelog|dataset_infos?|datapackage)(\.\w+)?\Z",
    re.IGNORECASE,
)
MIN_DIRECTORY_DOCUMENTS = 10  # fewer documents may be notes on the directory's tables


def is_system_name(name: str) -> bool:
    """Return whether `name` is that of a hidden or system file."""
    return SYSTEM_NAME_PATTERN.fullmatch(name) is not None


def find_sidecar_file(matrix_path: Path, suffix: str) -> Path | None:
    """Return the sidecar of `matrix_path` with `suffix` (`a.mat.rclass` or `a.rclass`), if any."""
    base_path = matrix_path.with_suffix("") if matrix_path.suffix.lower() == ".gz" else matrix_path
    candidates = Path(f"{base_path}.{suffix}"), base_path.with_suffix(f".{suffix}")
    return next(filter(Path.is_file, candidates), None)
