"""Determines an input's format from its file name and its config keys."""

import re
from pathlib import Path

from docprism.config.settings import Source
from docprism.errors import DocprismError

SUFFIXES_BY_FORMAT = {
    "archive": (".zip", ".tar", ".tgz", ".tar.gz", ".tar.xz", ".txz", ".tar.bz2", ".tbz2"),
    "csv": (".csv", ".tsv", ".tab", ".dat", ".psv"),
    "jsonl": (".jsonl", ".ndjson"),
    "json": (".json",),
    "parquet": (".parquet", ".pq"),
    "xlsx": (".xlsx", ".xlsm", ".xls", ".ods"),
    "lines": (".txt", ".text"),
    "ris": (".ris",),
    "wos": (".ciw",),
    "pubmed": (".nbib", ".medline"),
    "endnote": (".enw",),
    "bibtex": (".bib", ".bibtex"),
    "mbox": (".mbox", ".mbx"),
    "whatsapp": (),
    "transcript": (),
    "nexis": (),
    "xml": (),
    "cluto": (".mat",),
    "mtx": (".mtx",),
    "npz": (".npz",),
}
FORMAT_BY_SUFFIX = {
    suffix: name for name, suffixes in SUFFIXES_BY_FORMAT.items() for suffix in suffixes
}
SUFFIX_PATTERN = re.compile(rf"({'|'.join(map(re.escape, FORMAT_BY_SUFFIX))})(?:\.gz)?\Z")
MATRIX_FORMATS = ("cluto", "mtx", "npz")
# Files in these formats can also be whole documents or lines, so a model stores the format.
SPLIT_FORMATS = "xml", "transcript"
TABLE_KEYS = "text", "id", "carry", "rows", "delimiter", "quote", "header", "sheet"
STDIN = "-"
UNKNOWN_FORMAT = "unnamed"  # not determined by the name, so the reader inspects the content

# Each entry has the suffixes, a description and a conversion hint.
UNSUPPORTED_FORMATS = (
    ("doc rtf odt pages wpd", "a word processor's file", "save it as DOCX"),
    ("ppt pptx odp", "a presentation", "save it as PDF"),
    ("epub mobi", "an e-book", "convert it to text with Calibre"),
    ("ps djvu xps", "a page description", "convert it to PDF"),
    ("msg", "an Outlook message", "convert it to .eml with msgconvert"),
    ("pst ost", "an Outlook mailbox", "convert it to mbox with readpst"),
    ("numbers xlsb", "a spreadsheet", "save it as XLSX"),
    ("sav dta sas7bdat rds rdata", "a statistics program's file", "export it as CSV"),
    ("db sqlite sqlite3 mdb accdb", "a database", "export its table as CSV"),
    ("arrow feather orc avro pkl pickle", "a stored data frame", "save it as Parquet"),
    ("7z rar zst bz2 xz", "a compressed file", "unpack it first"),
)
CONVERSION_HINTS = {
    f".{suffix}": f"{description} (.{suffix}), which is not read; {hint}"
    for suffixes, description, hint in UNSUPPORTED_FORMATS
    for suffix in suffixes.split()
}


def detect_format_from_name(name: str) -> str | None:
    """Return the format that the suffix of the file `name` implies, or None."""
    match = SUFFIX_PATTERN.search(name.lower())
    return FORMAT_BY_SUFFIX[match[1]] if match else None


def get_suffix(name: str) -> str:
    """Return the lower-case suffix of the file `name`; faster than constructing a Path."""
    return name[name.rindex(".") :].lower() if "." in name.rpartition("/")[2] else ""


def get_source_format(source: Source) -> str:
    """Return the format of `source`, or raise DocprismError if it is a known unsupported one."""
    if source.docstrings:
        return "docstrings"
    if source.path != STDIN and Path(source.path).is_dir():
        return "folder"
    file_format = source.format or detect_format_from_name(source.path)
    if file_format is None and (conversion := CONVERSION_HINTS.get(get_suffix(source.path))):
        raise DocprismError(f"{Path(source.path).name}: {conversion}.")
    return file_format or UNKNOWN_FORMAT


def get_table_format(name: str, source: Source) -> str | None:
    """Return the table format of the file `name` in the directory `source`, or None.

    `source.format` applies to plain-text files and to files without a suffix.
    """
    file_format = detect_format_from_name(name)
    if file_format in (None, "lines"):
        file_format = source.format if file_format or "." not in name.rpartition("/")[2] else None
    return None if file_format in ("archive", *MATRIX_FORMATS) else file_format


def get_table_keys(source: Source) -> list[str]:
    """Return the table-only keys that `source` sets."""
    return [key for key in TABLE_KEYS if getattr(source, key) not in (None, ())]


def is_matrix_source(source: Source) -> bool:
    """Return whether `source` is a matrix or an edge list, and so has no text."""
    return source.rows is not None or get_source_format(source) in MATRIX_FORMATS
