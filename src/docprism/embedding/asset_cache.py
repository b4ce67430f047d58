"""The cache of files derived from a model, beside the hub's downloads. Entries have checksums."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import constants

from docprism.embedding.identity import hash_file
from docprism.errors import DocprismError

MANIFEST_FILENAME = "checksums.json"


def get_cache_directory() -> Path:
    """Return docprism's directory in the hub client's asset cache."""
    return Path(constants.HF_ASSETS_CACHE).absolute() / "docprism"


def make_write_error(directory: Path | str, error: OSError) -> DocprismError:
    """Return the user-facing error for `error`, raised by a write to `directory`."""
    return DocprismError(
        f"cannot write to {directory} ({error.strerror}). Set the environment variable HF_HOME to "
        "a writable directory with 1 GB free, or run with --embeddings none."
    )


def verify_entry(entry: Path) -> bool:
    """Return whether the directory `entry` has a manifest and every file in it matches."""
    try:
        checksums = json.loads((entry / MANIFEST_FILENAME).read_bytes())
        actual = {name: hash_file(entry / name) for name in checksums}
        return bool(checksums) and checksums == actual
    except (OSError, ValueError, TypeError):
        return False


@contextmanager
def write_entry(entry: Path) -> Iterator[Path]:
    """Yield a temporary directory, whose files then replace those in the directory `entry`.

    Each file is replaced atomically and the manifest last, so processes may write concurrently.
    """
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(".partial", ".", entry.parent) as temporary_name:
            directory = Path(temporary_name)
            yield directory
            checksums = {path.name: hash_file(path) for path in sorted(directory.iterdir())}
            (directory / MANIFEST_FILENAME).write_text(json.dumps(checksums))
            entry.mkdir(exist_ok=True)
            for name in (*checksums, MANIFEST_FILENAME):
                (directory / name).replace(entry / name)
    except OSError as error:
        raise make_write_error(entry.parent, error) from None
