"""Registry and detection of table formats.

To add a format, write a parser, add it to `TABLE_FORMATS`, and add its suffixes to
`config.input_formats.SUFFIXES_BY_FORMAT`.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from docprism.config.input_formats import SUFFIXES_BY_FORMAT, UNKNOWN_FORMAT
from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.decoding import decode_prefix, normalize_newlines
from docprism.readers.tabular import bibliography, nexis, whatsapp
from docprism.readers.tabular.bibliography import parse_tagged_records
from docprism.readers.tabular.delimited import is_table_with_header, parse_delimited, parse_lines
from docprism.readers.tabular.json_tables import parse_json
from docprism.readers.tabular.mailboxes import FROM_LINE, parse_mbox
from docprism.readers.tabular.parquet_tables import parse_parquet
from docprism.readers.tabular.spreadsheets import WORKBOOK_MAGIC, parse_workbook
from docprism.readers.tabular.table import Table
from docprism.readers.tabular.transcript_tables import parse_transcript
from docprism.readers.tabular.xml_tables import parse_xml_records


class TableFormat(NamedTuple):
    """The parser of a table format, and how to recognize the format without a suffix."""

    parse: Callable[[bytes, Source], Table]
    signature: str | None = None  # a regular expression for the start of the file
    has_document_rows: bool = False  # its rows are read even from a directory of documents


# The first matching signature determines the format.
TABLE_FORMATS = {
    "ris": TableFormat(
        partial(parse_tagged_records, bibliography.RIS),
        r"(?:.{0,300}+\n){0,8}?TY  ?- .*\n\s*[A-Z][A-Z0-9]  ?- ",
        has_document_rows=True,
    ),
    "wos": TableFormat(
        partial(parse_tagged_records, bibliography.WOS),
        r"(?:FN .*\n+VR \d|PT [A-Z]\n+[A-Z]{2} )",
        has_document_rows=True,
    ),
    "csv": TableFormat(parse_delimited, r"PT\t(?:[A-Z][A-Z0-9]\t){2}"),  # from Web of Science
    "pubmed": TableFormat(
        partial(parse_tagged_records, bibliography.PUBMED), r"PMID- ", has_document_rows=True
    ),
    "endnote": TableFormat(
        partial(parse_tagged_records, bibliography.ENDNOTE), r"%0 .*\n%\S ", has_document_rows=True
    ),
    "bibtex": TableFormat(
        bibliography.parse_bibtex,
        r"(?:(?:%.*|Scopus|EXPORT DATE.*|)\n){0,40}@\w+ ?\{[^=\n]*[,\n]?[^=,]{0,80}=",
        has_document_rows=True,
    ),
    "mbox": TableFormat(parse_mbox, FROM_LINE, has_document_rows=True),
    "whatsapp": TableFormat(whatsapp.parse_whatsapp, whatsapp.SIGNATURE, has_document_rows=True),
    "jsonl": TableFormat(parse_json, r'(?:\[\s*)?\{\s*"[^"\n]*" ?:'),
    "xml": TableFormat(parse_xml_records, r"<\?xml\s"),
    "nexis": TableFormat(nexis.parse_nexis, nexis.SIGNATURE, has_document_rows=True),
    "transcript": TableFormat(parse_transcript, has_document_rows=True),
    "json": TableFormat(parse_json),
    "lines": TableFormat(parse_lines),
    "parquet": TableFormat(parse_parquet),
    "xlsx": TableFormat(parse_workbook),
}
SIGNATURE_PATTERN = re.compile(
    "|".join(
        f"(?P<{name}>{spec.signature})" for name, spec in TABLE_FORMATS.items() if spec.signature
    )
)
SNIFF_BYTES = 4000
AMBIGUOUS_FORMATS = "csv", "whatsapp", "nexis"  # CSV or JSON content may match these by chance


def detect_format_from_content(content: bytes, source: Source) -> str | None:
    """Return the table format that the start of `content` shows, or None."""
    if content.startswith(b"PAR1"):
        return "parquet"
    prefix = normalize_newlines(decode_prefix(content[:SNIFF_BYTES], source)).lstrip()
    if match := SIGNATURE_PATTERN.match(prefix):
        return match.lastgroup
    return "csv" if is_table_with_header(prefix) else None


def resolve_table_format(declared_format: str, content: bytes, source: Source) -> str:
    """Return the format of `content`, which overrides `declared_format` unless that is the key.

    Exports often have a wrong suffix, such as .xls for tab-delimited text.
    """
    if source.format is not None:
        return declared_format
    detected_format = detect_format_from_content(content, source)
    if declared_format == "xlsx" and not content.startswith(WORKBOOK_MAGIC):
        if content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
            raise DocprismError(
                "the file is a web page or XML under a workbook's name. Open it in a spreadsheet "
                "program, and save it as XLSX."
            )
        return detected_format or "csv"
    if declared_format == "csv" and content.startswith(WORKBOOK_MAGIC):
        return "xlsx"
    if detected_format in AMBIGUOUS_FORMATS and declared_format in ("csv", "json", "jsonl"):
        return declared_format
    return detected_format or declared_format


def parse_table(file_format: str, content: bytes, source: Source) -> Table:
    """Return `content` as a table. `file_format` comes from the key `format` or the suffix."""
    if not content or content.isspace():
        raise DocprismError("the file is empty.")
    file_format = resolve_table_format(file_format, content, source)
    if file_format == UNKNOWN_FORMAT:
        raise DocprismError(
            "neither its name nor its first lines tell its format. Set 'format' to one of "
            f"{', '.join(SUFFIXES_BY_FORMAT)}."
        )
    if file_format not in TABLE_FORMATS:
        raise DocprismError(
            f"the file is not a table. Give one of: {', '.join(sorted(TABLE_FORMATS))}."
        )
    return TABLE_FORMATS[file_format].parse(content, source)
