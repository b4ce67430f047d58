"""Decoding of bytes to text."""

import io
import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE, BOM_UTF32_BE, iterdecode
from pathlib import Path

import chardet
from chardet.registry import lookup_encoding

from docprism.config.languages import AUTO, LANGUAGES, get_code_page
from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.read_errors import translate_read_errors

BYTE_ORDER_MARKS = BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE, BOM_UTF32_BE
# UTF-16 and ISO-2022 can be valid UTF-8, but contain NUL or a shift sequence.
NUL_OR_SHIFT = re.compile(rb"\0|\x1b\$")
OPENING_FENCE_PATTERN = re.compile(rb"(?:\xef\xbb\xbf)?\s*```\w*[ ,;\t]*(?=[\r\n])")
CLOSING_FENCE_PATTERN = re.compile(rb"(?<=[\r\n])```[\s,;]*\Z")
BLOCK_BYTES = 2**16
NON_ASCII = re.compile(rb"[\x80-\xff]")
# A declared charset is decoded as its superset, as browsers and email clients do.
SUPERSETS = {
    "iso8859-1": "cp1252",
    "shift_jis_2004": "cp932",
    "euc_kr": "cp949",
    "tis-620": "cp874",
}
UNICODE_ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"
# With its DOS, Mac and ISO code pages too, chardet often mistakes Windows-1252 for one of them.
LEGACY_ENCODINGS = {
    *(language.code_page for language in LANGUAGES.values()),
    *("latin-1", "cp874", "cp1257", "koi8-r", "big5", "euc-jp"),
}


def decode_text(content: bytes, source: Source, charset: str | None = None) -> str:
    """Return `content` as text. `source.encoding` overrides the `charset` charset."""
    if source.encoding is None:
        return content.decode(detect_encoding(content, source.language, charset), "replace")
    try:
        return content.decode(source.encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise DocprismError(
            f"the file is not {source.encoding} ({error}). Correct or remove the key 'encoding'."
        ) from None


def decode_prefix(prefix: bytes, source: Source) -> str:
    """Return the text of `prefix`, a file's first bytes, which may end inside a character."""
    encoding = source.encoding or detect_encoding(prefix, source.language)
    return prefix.decode(encoding, "replace").removeprefix("\ufeff")


def detect_encoding(content: bytes, language: str, charset: str | None = None) -> str:
    """Return UTF-8 if `content` is valid in it, else the `charset` charset, else chardet's result.

    A `language` limits chardet to Unicode and that language's Windows code page.
    """
    if _is_utf8(content) and not (charset and NUL_OR_SHIFT.search(content)):
        return "utf-8-sig" if content.startswith(BOM_UTF8) else "utf-8"
    if codec := get_legacy_codec(charset):
        return codec
    candidates = LEGACY_ENCODINGS if language in (AUTO, "none") else [get_code_page(language)]
    # chardet scores only the first 16 kB of its input, so skip an ASCII prefix.
    start = match.start() // 1024 * 1024 if (match := NON_ASCII.search(content)) else 0
    detection = chardet.detect(
        content[start:],
        include_encodings=[*UNICODE_ENCODINGS, *candidates],
        prefer_superset=True,
        no_match_encoding=None,
    )
    return detection["encoding"] or get_code_page(language)


def get_legacy_codec(charset: str | None) -> str | None:
    """Return the codec of the declared `charset`, or None if that is unknown, Unicode or ASCII.

    Programs declare "utf-8" and "ascii" whatever the content.
    """
    codec = lookup_encoding(charset) if charset else None
    return SUPERSETS.get(codec, codec) if codec and not codec.startswith(("utf", "ascii")) else None


def is_unicode(content: bytes) -> bool:
    """Return whether `content` has a byte-order mark or is unambiguous UTF-8."""
    if content.startswith(BYTE_ORDER_MARKS):
        return True
    return _is_utf8(content) and not NUL_OR_SHIFT.search(content, 0, 10_000)


def _is_utf8(content: bytes) -> bool:
    """Return whether `content` is valid UTF-8, without holding all of it as one string."""
    if content.isascii():
        return True
    blocks = (content[start : start + BLOCK_BYTES] for start in range(0, len(content), BLOCK_BYTES))
    try:
        for _ in iterdecode(blocks, "utf-8"):
            pass
    except UnicodeError:
        return False
    return True


def _is_mostly_utf8(content: bytes) -> bool:
    """Return whether `content` has over twice as many valid non-ASCII characters as bad bytes.

    That is the case if a few lines in another encoding were appended, or the file was truncated.
    """
    valid_text = content.decode(errors="ignore")
    invalid_byte_count = len(content) - len(valid_text.encode())
    return len(valid_text) - len(valid_text.encode("ascii", "ignore")) > 2 * invalid_byte_count


def _transcode_legacy_lines(content: bytes, language: str) -> bytes:
    """Return `content` with its invalid lines converted to UTF-8 from one detected encoding."""
    legacy_lines = dict.fromkeys(line for line in io.BytesIO(content) if not _is_utf8(line))
    encoding = detect_encoding(b"".join(legacy_lines), language)
    return b"".join(
        line.decode(encoding, "replace").encode() if line in legacy_lines else line
        for line in io.BytesIO(content)
    )


def open_text_stream(content: bytes, source: Source) -> io.TextIOWrapper:
    """Return `content` as a text stream, so that a large UTF-8 file never becomes one string."""
    if source.encoding or not _is_utf8(content):
        if not source.encoding and _is_mostly_utf8(content):
            content = _transcode_legacy_lines(content, source.language)
        else:
            content = decode_text(content, source).encode(errors="replace")
    if content.count(b"\0", 0, 100) > 1:
        raise DocprismError(
            "the file is not text, or is UTF-16 with no byte-order mark. "
            "Set 'format', or 'encoding' (for instance to utf-16-le)."
        )
    # Concatenated files have a DOS end-of-file mark, or a byte-order mark before each part.
    content = content.removesuffix(b"\x1a").replace(b"\n" + BOM_UTF8, b"\n")
    return io.TextIOWrapper(io.BytesIO(_strip_code_fence(content)), encoding="utf-8-sig")


def _strip_code_fence(content: bytes) -> bytes:
    """Return `content` with a first or last line that is a Markdown code fence made blank."""
    if opening := OPENING_FENCE_PATTERN.match(content):
        content = content[opening.end() :]
    closing = CLOSING_FENCE_PATTERN.search(content, max(0, len(content) - 100))
    return content[: closing.start()] if closing else content


def normalize_newlines(text: str) -> str:
    """Return `text` with CRLF and CR replaced by LF."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_nonblank_lines(path: Path, source: Source) -> list[str]:
    """Return the stripped, nonblank lines of the small file at `path`."""
    lines = decode_text(path.read_bytes(), source).replace("\r", "\n").split("\n")
    return [line.strip() for line in lines if line.strip()]


def read_word_list(words: tuple[str, ...] | str, language: str) -> list[str]:
    """Return `words`, or if it is a path, the file's lines without comments after # or |."""
    if isinstance(words, tuple):
        return list(words)
    with translate_read_errors(words):
        lines = read_nonblank_lines(Path(words), Source(language=language))
    return [line.partition("#")[0].partition("|")[0] for line in lines]
