"""Uniform access to the files of a directory or archive. Nothing is extracted to disk."""

import os
import tarfile
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from docprism.errors import DocprismError
from docprism.readers import size_limits
from docprism.readers.filesystem.traversal import EntrySelector, walk_directory

PathParts = tuple[str, ...]  # of a path inside the directory or archive

ZIP_UTF8_FLAG = 0x800  # a bit of `ZipInfo.flag_bits`
NOT_A_FILE_REASON = "a broken link or not a regular file"
INSIDE_RESULTS_REASON = "inside docprism's own folder of results; move it out to have it read"


class Member(NamedTuple):
    """A file in a directory or archive, which `read` loads on demand."""

    parts: PathParts
    size: int
    read: Callable[[], bytes]

    def read_bytes(self) -> bytes:
        """Return the file's content. Raise `DocprismError` if it cannot be read."""
        try:
            return self.read()
        except (DocprismError, MemoryError):
            raise
        except Exception as error:  # noqa: BLE001 (each codec raises other types)
            cause = getattr(error, "strerror", None) or "damaged, or locked by a password"
            raise DocprismError(f"cannot be read ({cause})") from None


@contextmanager
def open_members(path: Path, selector: EntrySelector | None = None) -> Iterator[Iterator[Member]]:
    """Yield an iterator over the files in `path`, which are readable inside the block.

    `selector` filters and orders a directory. A tar file is fast only in its stored order.
    """
    if path.is_dir():
        yield _iter_directory_members(str(path), selector)
        return
    with path.open("rb") as file:
        is_zip = file.read(2) == b"PK" and zipfile.is_zipfile(file)
    if is_zip or path.suffix.lower() == ".zip":
        size_limits.check_zip_expansion("the file", path)
        with zipfile.ZipFile(path) as archive:
            yield _iter_zip_members(archive)
    else:
        with tarfile.open(path) as tar:
            yield _iter_tar_members(tar, path.stat().st_size)


def split_path(name: str) -> PathParts:
    """Return the NFC-normalized components of the path `name`, without "." and ".."."""
    # macOS stores names in NFD, and a name need not be valid UTF-8.
    name = unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))
    return tuple(part for part in name.split("/") if part not in ("", ".", ".."))


def _make_unreadable_member(name: str, reason: str) -> Member:
    def raise_error() -> bytes:
        raise DocprismError(reason)

    return Member(split_path(name), 0, raise_error)


def _iter_directory_members(directory: str, selector: EntrySelector | None) -> Iterator[Member]:
    for name, entry in walk_directory(directory, selector):
        if entry.is_file():
            read = partial(_read_file, os.fspath(entry))
            yield Member(split_path(name), entry.stat().st_size, read)
        else:
            reason = INSIDE_RESULTS_REASON if entry.is_dir() else NOT_A_FILE_REASON
            yield _make_unreadable_member(name, reason)


def _read_file(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path costs more than the read)
        return file.read()


def _iter_zip_members(archive: zipfile.ZipFile) -> Iterator[Member]:
    for info in archive.infolist():
        name = info.filename
        if not info.flag_bits & ZIP_UTF8_FLAG:  # macOS and Linux write UTF-8 without the flag
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()
        if not name.endswith(("/", "\\")):
            parts = split_path(name.replace("\\", "/"))
            yield Member(parts, info.file_size, partial(archive.read, info))


def _iter_tar_members(archive: tarfile.TarFile, compressed_size: int) -> Iterator[Member]:
    def read_member(info: tarfile.TarInfo) -> bytes:
        member = archive.extractfile(info)
        return member.read() if member else b""

    total_size = 0
    for info in archive:
        total_size += info.size + tarfile.BLOCKSIZE
        size_limits.check_expansion("the file", compressed_size, total_size)
        if info.isfile() or info.islnk():
            yield Member(split_path(info.name), info.size, partial(read_member, info))
        elif not info.isdir():
            yield _make_unreadable_member(info.name, NOT_A_FILE_REASON)
