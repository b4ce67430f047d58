"""Extraction of the subject and body of email and news. Other headers would leak the label."""

import email
import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message

from docprism.config.settings import Source
from docprism.readers.decoding import decode_text, get_legacy_codec, normalize_newlines
from docprism.readers.documents.markup import extract_html_text

HEADER_NAME = "[!-9;-~]+"  # as in RFC 5322 and the email package
# A whitespace-only line continues a header only if another header follows it.
HEADER_BLOCK_PATTERN = re.compile(
    rb"\n*+(?:(?:HTTP/|From |[ \t])[^\n]*\n)?(?:>?From [^\n]*\n)*"
    rb"((?:%b(?: Alert)?:[^\n]*\n(?:[ \t]+\S[^\n]*\n)*+"
    rb"(?:(?:(?:[ \t]|From )[^\n]*\n)++(?=%b:))?)++)" % ((HEADER_NAME.encode(),) * 2)
)
# Old news programs stored a body that began with a whitespace-only line as a continuation.
BODY_IN_HEADER_PATTERN = re.compile(rb"\n[ \t]+\n((?:[ \t][^\n]*\n)+)")
MAX_CONTINUATION_WORDS = 4
HEADER_NAME_PATTERN = re.compile(f"^({HEADER_NAME}):".encode(), re.MULTILINE)
ENCODED_WORD = r"=\?[^?\s]+\?[BbQq]\?[!->@-~ ]*\?="  # RFC 2047
ENCODED_WORDS_PATTERN = re.compile(rf"{ENCODED_WORD}(?:\s*{ENCODED_WORD})*")
EMAIL_HEADERS = {b"from", b"to", b"newsgroups", b"message-id", b"date"}

MAX_HEADER_LENGTH = 2000  # the email package parses a header in quadratic time
SNIFF_BYTES = 65_536


def match_header_block(content: bytes) -> re.Match[bytes] | None:
    """Return the match of the header block that starts `content`. Group 1 holds the headers."""
    return HEADER_BLOCK_PATTERN.match(content[:SNIFF_BYTES] + b"\n")


def get_header_names(block: re.Match[bytes]) -> set[bytes]:
    """Return the lowercase header names in `block`, a result of `match_header_block`."""
    return set(HEADER_NAME_PATTERN.findall(block[1].lower()))


def is_email(header_names: set[bytes]) -> bool:
    """Return whether `header_names` are those of an email or news message."""
    return len(header_names & EMAIL_HEADERS) >= (1 if b"subject" in header_names else 3)


def strip_emlx_frame(content: bytes) -> bytes:
    """Return `content` without Apple Mail's length prefix and trailing property list."""
    length, _, remainder = content.partition(b"\n")
    return remainder[: int(length)] if len(length) < 20 and length.strip().isdigit() else content


def extract_email_text(content: bytes, source: Source) -> str:
    """Return the subject and body of the message in `content`."""
    return "\n".join(parse_email_fields(content, ("subject",), source).values())


def parse_email_fields(
    content: bytes, header_names: tuple[str, ...], source: Source
) -> dict[str, str]:
    """Return the headers `header_names` and the "body" of the message in `content`.

    The email package is slow, so it parses only messages with MIME headers.
    """
    block = match_header_block(content)
    headers, body = (block[1], content[block.end() :]) if block else (b"", content)
    charset = None
    if b"\ncontent-" in b"\n" + headers.lower():
        message = email.message_from_bytes(headers + body)
        text, charset = _extract_body(message, source), message.get_content_charset()
    else:
        body_fragments = [
            lines
            for lines in BODY_IN_HEADER_PATTERN.findall(headers)
            if len(lines.split()) > MAX_CONTINUATION_WORDS
        ]
        text = _decode_part(b"".join([*body_fragments, body]), None, source)
        headers = BODY_IN_HEADER_PATTERN.sub(b"\n", headers) if body_fragments else headers
    fields = {name: _decode_header(headers, name, charset, source) for name in header_names}
    return fields | {"body": text}


def _decode_header(headers: bytes, name: str, charset: str | None, source: Source) -> str:
    """Return the header `name` from `headers`, unfolded and with RFC 2047 words decoded."""
    match = re.search(rb"(?im)^%b: ?(.*(?:\n[ \t].*)*)" % name.encode(), headers)
    text = _decode_part(match[1].replace(b"\n", b""), charset, source) if match else ""
    if "=?" not in text:
        return text
    return ENCODED_WORDS_PATTERN.sub(_decode_words, text[:MAX_HEADER_LENGTH])


def _decode_words(words: re.Match[str]) -> str:
    """Return the text of adjacent encoded `words`, between which a character may be split."""
    with suppress(HeaderParseError):
        return "".join(
            content.decode(get_legacy_codec(charset) or "utf-8", "replace")
            for content, charset in decode_header(words[0])
        )
    return words[0]


def _extract_body(part: Message, source: Source) -> str:
    """Return the text of the MIME `part`, without attachments or repeated alternatives."""
    if part.get_content_disposition() == "attachment":
        return ""
    if part.is_multipart():
        children = (child for child in part.get_payload() if isinstance(child, Message))
        bodies = [_extract_body(child, source) for child in children]
        if part.get_content_subtype() == "alternative":
            return next(filter(str.strip, bodies), "")
        return "\n".join(bodies)
    content = part.get_payload(decode=True)
    if part.get_content_maintype() not in ("text", "multipart") or not isinstance(content, bytes):
        return ""
    text = _decode_part(content, part.get_content_charset(), source)
    return extract_html_text(text) if part.get_content_subtype() == "html" else text


def _decode_part(content: bytes, charset: str | None, source: Source) -> str:
    """Return `content` as text. A declared `charset` takes precedence over `source.encoding`."""
    if charset not in (None, "us-ascii"):
        source = source._replace(encoding=None)
    return _replace_surrogates(normalize_newlines(decode_text(content, source, charset)))


def _replace_surrogates(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()
