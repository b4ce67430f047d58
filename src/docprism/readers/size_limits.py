"""Size limits that reject an input before it exhausts memory."""

import gzip
import io
import zipfile
from pathlib import Path

from docprism.errors import DocprismError

MEGABYTE = 10**6
MAX_DOCUMENT_BYTES = 200 * MEGABYTE
EXPANSION_THRESHOLD_BYTES = 500 * MEGABYTE
MAX_EXPANSION_RATIO = 200
MAX_MATRIX_DIMENSION = 50_000_000
GZIP_MAGIC = b"\x1f\x8b"


class SizeLimitError(DocprismError):
    """A limit was exceeded. This stops the run, whereas other read errors only skip the file."""


def check_document_size(name: str, size: int) -> None:
    """Raise `SizeLimitError` if the document `name` of `size` bytes is too large."""
    if size > MAX_DOCUMENT_BYTES:
        raise SizeLimitError(
            f"{name} has {size // MEGABYTE:,} MB, and one document may have "
            f"{MAX_DOCUMENT_BYTES // MEGABYTE} MB. Split it or move it out of the collection."
        )


def check_expansion(
    name: str, compressed_size: int, size: int, hint: str = "unpack it yourself"
) -> None:
    """Raise `SizeLimitError`, with `hint`, if `size` is too large for `compressed_size`."""
    if size > max(EXPANSION_THRESHOLD_BYTES, MAX_EXPANSION_RATIO * compressed_size):
        raise SizeLimitError(
            f"{name} expands to over {EXPANSION_THRESHOLD_BYTES // MEGABYTE} MB and over "
            f"{MAX_EXPANSION_RATIO} times its size. If that is right, {hint}."
        )


def check_zip_expansion(name: str, content: bytes | Path) -> None:
    """Check the member sizes that the zip file `content` declares, which `zipfile` enforces."""
    compressed_size = len(content) if isinstance(content, bytes) else content.stat().st_size
    with zipfile.ZipFile(io.BytesIO(content) if isinstance(content, bytes) else content) as archive:
        size = sum(member.file_size for member in archive.infolist())
    check_expansion(name, compressed_size, size)


def decompress_if_gzipped(content: bytes) -> bytes:
    """Return `content`, decompressed if it starts with the gzip signature."""
    if not content.startswith(GZIP_MAGIC):
        return content
    output = io.BytesIO()
    with gzip.open(io.BytesIO(content)) as gzip_file:
        while block := gzip_file.read(16 * MEGABYTE):
            output.write(block)
            check_expansion("the file", len(content), output.tell())
    return output.getvalue()
