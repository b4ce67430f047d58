"""A content-keyed cache of job outputs, for work that Snakemake would repeat.

Snakemake reruns a job if any upstream file was rewritten, and first deletes its output. So a job
keeps a copy that no rule owns, under a key that covers everything that the output depends on.
"""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from docprism.errors import DocprismError
from docprism.storage.file_io import copy_file, read_metadata, read_table
from docprism.storage.serialization import read_value

Value = TypeVar("Value")


def compute_cache_key(*dependencies: object) -> str:
    """Return a digest of the JSON-serializable `dependencies`."""
    return hashlib.sha256(json.dumps(dependencies).encode()).hexdigest()


def get_cache_path(output_path: Path) -> Path:
    """Return the path of the cache file of `output_path`."""
    return output_path.with_suffix(".kept.parquet")


def read_cached_value(output_path: Path, key: str, value_type: type[Value]) -> Value | None:
    """Return the value cached for `output_path`, or None unless it is intact and has `key`."""
    with suppress(DocprismError):
        if read_metadata(get_cache_path(output_path)).get("key") == key:
            return read_value(get_cache_path(output_path), value_type)
    return None


def restore_cached_file(output_path: Path, key: str) -> bool:
    """Copy the cache file to `output_path` if it is intact and has `key`; return whether it was."""
    cache_path = get_cache_path(output_path)
    with suppress(DocprismError):
        if read_metadata(cache_path).get("key") == key:
            read_table(cache_path)  # verifies the page checksums
            copy_file(cache_path, output_path)
            return True
    return False


def delete_stale_shards(shard_paths: Sequence[Path]) -> None:
    """Delete the shard files in the directories of `shard_paths`, except those and their caches."""
    current_paths = {*shard_paths, *map(get_cache_path, shard_paths)}
    for directory in {path.parent for path in shard_paths}:
        for path in set(directory.glob("shard-*.parquet")) - current_paths:
            path.unlink(missing_ok=True)
