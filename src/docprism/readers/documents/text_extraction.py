"""Text extraction from one file.

To add a format, write a function and add it to `BINARY_EXTRACTORS` or `TEXT_EXTRACTORS`.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from docprism.config.input_formats import get_suffix
from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.decoding import BYTE_ORDER_MARKS, decode_text, normalize_newlines
from docprism.readers.documents import mail
from docprism.readers.documents.markup import extract_docx_text, extract_html_text, extract_xml_text
from docprism.readers.documents.transcripts import extract_subtitle_text

HTML_SUFFIXES = {".html", ".htm", ".shtml", ".xhtml"}
XML_SUFFIXES = {".xml", ".nxml", ".rss", ".atom", ".tei"}
SUBTITLE_SUFFIXES = {".vtt", ".srt"}
EMAIL_SUFFIXES = {".eml", ".emlx"}
HTML_START_PATTERN = re.compile(
    r"\s*<(!--|!doctype|html|head|body|title|meta|h[1-6]|p|div|center|table|ul|b)(?![a-z])",
    re.IGNORECASE,
)
XML_START_PATTERN = re.compile(r"\s*<\?xml")
HTTP_HEADERS = {b"content-type", b"server", b"content-length", b"last-modified"}
CHARSET_PATTERN = re.compile(
    rb"""(?:^content-type:.*?charset|<meta\s[^<>]*?charset|\A\s*<\?xml\s[^<>]*?encoding)"""
    rb"""\s*=\s*["']?([\w-]+)""",
    re.IGNORECASE | re.MULTILINE,
)
BANKSEARCH_PATTERN = re.compile(r"((?:[A-Z_]+=[^\n]*\n\s*)+?)HTML=")
MARKDOWN_TARGET_PATTERN = re.compile(r"\]\([^()\s]*\)")
# Chinese and Japanese have no spaces between words, but PDFium infers them from letter spacing.
CJK_CHARACTER = r"[\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff9f]"
CJK_SPACING_PATTERN = re.compile(rf"(?<={CJK_CHARACTER}) +(?={CJK_CHARACTER})")
SNIFF_LENGTH = 65_536
CHARSET_SCAN_BYTES = 4096  # a charset declaration must be within this prefix


class ExtractedDocument(NamedTuple):
    """The text of a file, and the label that it declares, if any."""

    text: str
    label: str | None = None
    markup: str = ""  # the source of XML or subtitles, which may also be read as records
    is_xml: bool = False


def extract_document(name: str, content: bytes, source: Source) -> ExtractedDocument:
    """Return the text of the file `name` from `content`. Raise `DocprismError` if it has none."""
    suffix = get_suffix(name)
    if suffix in BINARY_EXTRACTORS:
        try:
            return ExtractedDocument(BINARY_EXTRACTORS[suffix](content))
        except DocprismError:
            raise
        except Exception:  # noqa: BLE001 (a corrupt file raises many exception types)
            raise DocprismError(f"not a readable {suffix} file: damaged, or locked") from None
    if suffix == ".emlx":
        content = mail.strip_emlx_frame(content)
    if content.startswith(BYTE_ORDER_MARKS) or b"\0" in content[:4]:
        # The header patterns below need an ASCII-compatible encoding.
        content = decode_text(content, source).encode(errors="replace")
        source = source._replace(encoding="utf-8")
    if b"\r" in content and b"\0" not in content[:100]:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if headers := mail.match_header_block(content):
        header_names = mail.get_header_names(headers)
        if suffix in EMAIL_SUFFIXES or mail.is_email(header_names):
            return ExtractedDocument(mail.extract_email_text(content, source))
        if len(header_names) > 1 and header_names & HTTP_HEADERS:
            body = decode_page(content[headers.end() :], source, headers[1])
            is_plain = b"text/plain" in headers[1]
            return ExtractedDocument(body if is_plain else extract_html_text(body))
    return _extract_from_text(suffix, decode_page(content, source))


def decode_page(content: bytes, source: Source, http_headers: bytes = b"") -> str:
    """Return the text of `content`, using any charset that it or `http_headers` declares."""
    match = None
    if not content.isascii() or b"\x1b" in content:
        match = CHARSET_PATTERN.search(http_headers + content[:CHARSET_SCAN_BYTES])
    return normalize_newlines(decode_text(content, source, match[1].decode() if match else None))


def _extract_from_text(suffix: str, text: str) -> ExtractedDocument:
    """Return the document in the decoded `text`, whose format its `suffix` or its start shows."""
    if (header := BANKSEARCH_PATTERN.match(text[:SNIFF_LENGTH])) and "DATASET=" in header[1]:
        label = header[1].partition("DATASET=")[2].partition("\n")[0].strip()
        return ExtractedDocument(extract_html_text(text[header.end() :]), label or None)
    is_xml = suffix in XML_SUFFIXES or XML_START_PATTERN.match(text)
    if is_xml and suffix not in HTML_SUFFIXES and "<html" not in text[:500].lower():
        return ExtractedDocument(extract_xml_text(text), markup=text, is_xml=True)
    if is_xml or suffix in HTML_SUFFIXES or HTML_START_PATTERN.match(text):
        return ExtractedDocument(extract_html_text(text))
    if text.count("\0", 0, SNIFF_LENGTH) > min(len(text), SNIFF_LENGTH) // 1000:
        raise DocprismError("not text")
    if suffix in SUBTITLE_SUFFIXES:
        return ExtractedDocument(extract_subtitle_text(text), markup=text)
    return ExtractedDocument(TEXT_EXTRACTORS[suffix](text) if suffix in TEXT_EXTRACTORS else text)


def _extract_markdown_text(markup: str) -> str:
    return MARKDOWN_TARGET_PATTERN.sub("]", markup)


def _extract_pdf_text(content: bytes) -> str:
    import pypdfium2  # noqa: PLC0415 (most collections never need it)

    with pypdfium2.PdfDocument(content) as pages:
        text = "\n".join(page.get_textpage().get_text_range() for page in pages)
    # PDFium marks a hyphen at the end of a line with U+FFFE.
    return normalize_newlines(CJK_SPACING_PATTERN.sub("", text.replace("\ufffe", "")))


BINARY_EXTRACTORS: dict[str, Callable[[bytes], str]] = {
    ".pdf": _extract_pdf_text,
    ".docx": extract_docx_text,
}
TEXT_EXTRACTORS: dict[str, Callable[[str], str]] = {
    ".md": _extract_markdown_text,
    ".markdown": _extract_markdown_text,
}
DOCUMENT_SUFFIXES = {
    *HTML_SUFFIXES,
    *XML_SUFFIXES,
    *EMAIL_SUFFIXES,
    *SUBTITLE_SUFFIXES,
    *BINARY_EXTRACTORS,
    *TEXT_EXTRACTORS,
}
