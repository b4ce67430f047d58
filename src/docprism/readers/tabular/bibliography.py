"""Parsers for bibliographic exports. A record's text is its title and abstract."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from typing import NamedTuple

from docprism.config.settings import Source
from docprism.readers import size_limits
from docprism.readers.corpus import SkippedInput
from docprism.readers.decoding import open_text_stream
from docprism.readers.tabular.record_tables import build_table_from_records
from docprism.readers.tabular.table import Table

STANDARD_COLUMNS = ("title", "abstract", "year", "authors", "source", "keywords", "doi")
TEXT_COLUMNS = STANDARD_COLUMNS[:2]
# The part to extract from a field that may also hold a month or another identifier.
VALUE_PATTERNS = {"year": re.compile(r"\d{4}"), "doi": re.compile(r"10\.\d+/\S+")}
# The space that ends the command for a letter, as in "Stra\ss e", is no part of the text.
LATEX_LETTER = r"\\(?:ss|aa|ae|oe|AA|AE|OE|[ijloLO])(?![a-zA-Z]) ?"
LATEX_COMMAND_PATTERN = re.compile(
    r"""\\(?:["'`^~=.]|[cvuHrk](?=[ {])) ?"""
    rf"(?:\{{\\?\w ?\}}|{LATEX_LETTER}|\\?\w)|{LATEX_LETTER}|\\[a-zA-Z]+|\\.|[{{}}$~]"
)
BIBTEX_TOKEN_PATTERN = re.compile(r'\\.|[{}"#]|(?<=\s)(?i:and)(?=\s)')


class TaggedFormat(NamedTuple):
    """A format in which each line starts with a tag or continues the previous line."""

    line_pattern: re.Pattern[str]  # the tag and its value
    start_tag: str  # the tag that starts a record
    column_tags: tuple[str, ...]  # for each of STANDARD_COLUMNS, its tags in order of precedence
    separator_tags: tuple[str, ...] = ()  # tags that end a record, or occur between records
    list_tags: tuple[str, ...] = ()  # tags whose every line is an entry


RIS = TaggedFormat(
    re.compile(r"([A-Z][A-Z0-9])\s{1,2}[-–](?:\s|$)(.*)"),
    "TY",
    ("TI T1 CT BT", "AB N2", "PY Y1 DA", "AU A1", "T2 JF JO JA J2", "KW", "DO"),
    separator_tags=("ER",),
)
WOS = TaggedFormat(
    re.compile(r"([A-Z][A-Z0-9])(?:\s|$)(.*)"),
    "PT",
    ("TI", "AB", "PY", "AU AF", "SO", "DE", "DI"),
    separator_tags=("ER", "EF", "FN", "VR"),
    list_tags=("AU", "AF", "CR", "C1"),
)
PUBMED = TaggedFormat(
    re.compile(r"(?=.{4}[-–])([A-Z]{2,4})\s*[-–](.*)"),
    "PMID",
    ("TI BTI", "AB OAB", "DP", "FAU AU", "JT TA", "OT MH", "LID AID"),
)
ENDNOTE = TaggedFormat(
    re.compile(r"(%\S)\s(.*)"), "%0", ("%T", "%X", "%D", "%A", "%J %B", "%K", "%R")
)
BIBTEX_FIELDS = (
    "title",
    "abstract",
    "year date",
    "author",
    "journal journaltitle booktitle",
    "keywords author_keywords",
    "doi",
)


def parse_tagged_records(syntax: TaggedFormat, content: bytes, source: Source) -> Table:
    """Return the records of `content`, which is in `syntax`, as a table."""
    records = _iter_tagged_records(open_text_stream(content, source), syntax)
    return build_reference_table(records, syntax.column_tags, source)


def _iter_tagged_records(lines: Iterable[str], syntax: TaggedFormat) -> Iterator[dict[str, str]]:
    """Yield {tag: value} for each record in `lines`."""
    record: dict[str, list[list[str]]] = {}  # tag -> entries -> lines
    tag = ""
    for line in lines:
        if match := syntax.line_pattern.match(line):
            tag = match[1]
            if tag in syntax.separator_tags or (tag == syntax.start_tag and tag in record):
                yield from _finish_record(record, syntax)
                record = {}
            if tag not in syntax.separator_tags:
                record.setdefault(tag, []).append([match[2].strip()])
        elif record and line.strip():
            if tag in syntax.list_tags:
                record[tag].append([])
            record[tag][-1].append(line.strip())
    yield from _finish_record(record, syntax)


def _finish_record(
    record: dict[str, list[list[str]]], syntax: TaggedFormat
) -> Iterator[dict[str, str]]:
    """Yield `record` with its lines joined, unless it has only stray tags such as Ovid writes."""
    content_tags = " ".join(syntax.column_tags).split()
    if syntax.start_tag in record or not record.keys().isdisjoint(content_tags):
        yield {tag: "; ".join(map(" ".join, entries)) for tag, entries in record.items()}


@contextmanager
def _silence_logger(name: str) -> Iterator[None]:
    """Suppress the logger `name` inside the block, then restore the host program's level."""
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


@_silence_logger("bibtexparser")  # skipped entries are reported in `Table.skipped`
@_silence_logger("pylatexenc")
def parse_bibtex(content: bytes, source: Source) -> Table:
    """Return the entries of `content` as a table. Entries that do not parse are skipped."""
    from bibtexparser.entrypoint import parse_string  # noqa: PLC0415 (most runs never need it)
    from bibtexparser.model import Entry, ParsingFailedBlock, String  # noqa: PLC0415

    records, skipped_inputs, macros = [], [], dict[str, str]()
    # The default `parse_stack` removes the braces and quotes that delimit the operands of "#".
    for block in parse_string(open_text_stream(content, source).read(), parse_stack=[]).blocks:
        # An entry with a duplicate key or field is reported as failed, but is complete.
        entry = block.ignore_error_block if isinstance(block, ParsingFailedBlock) else block
        if isinstance(entry, String):
            macros[entry.key.lower()] = _evaluate_value(entry.value, macros)
        elif isinstance(entry, Entry):
            fields = {
                item.key.lower(): _evaluate_value(item.value, macros) for item in entry.fields
            }
            fields["author"] = "; ".join(_split_outside_groups(fields.get("author", ""), "and"))
            cells = {name: _convert_latex(latex) for name, latex in fields.items()}
            records.append(cells | {"key": entry.key})
        elif entry is None:
            skipped_inputs.append(
                SkippedInput(f"line {(block.start_line or 0) + 1}", "a damaged entry")
            )
    table = build_reference_table(records, BIBTEX_FIELDS, source)
    table.skipped = skipped_inputs
    return table


def _evaluate_value(value: str, macros: Mapping[str, str]) -> str:
    """Return the LaTeX of the BibTeX `value`: its strings and `macros`, which "#" concatenates."""
    latex = "".join(
        operand[1:-1] if operand.startswith(("{", '"')) else macros.get(operand.lower(), operand)
        for operand in _split_outside_groups(value, "#")
    )
    size_limits.check_document_size("a field", len(latex))  # each macro can double the last
    return latex


def _split_outside_groups(value: str, separator: str) -> Iterator[str]:
    """Yield the stripped parts of `value`, split at each `separator` outside braces and quotes."""
    start, depth, is_quoted = 0, 0, False
    for match in BIBTEX_TOKEN_PATTERN.finditer(value):
        depth += (match[0] == "{") - (match[0] == "}")
        is_quoted ^= match[0] == '"' and depth == 0 and separator == "#"
        if depth == 0 and not is_quoted and match[0].lower() == separator:
            yield value[start : match.start()].strip()
            start = match.end()
    yield value[start:].strip()


def _convert_latex(latex: str) -> str:
    """Return `latex` as text, command by command: exports have invalid LaTeX and literal %."""
    latex = " ".join(latex.split())
    text = LATEX_COMMAND_PATTERN.sub(lambda match: _convert_command(match[0]), latex)
    return " ".join(text.strip('"').split())


@cache
def _convert_command(command: str) -> str:
    from pylatexenc.latex2text import LatexNodes2Text  # noqa: PLC0415

    with suppress(Exception):  # a command that requires an argument has no text without it
        return str(LatexNodes2Text().latex_to_text(command))
    return ""


def build_reference_table(
    records: Iterable[Mapping[str, str]], column_tags: tuple[str, ...], source: Source
) -> Table:
    """Return `records` as a table, with `STANDARD_COLUMNS` filled from their `column_tags`."""

    def add_standard_columns(record: Mapping[str, str]) -> dict[str, str]:
        cells = {}
        for name, tags in zip(STANDARD_COLUMNS, column_tags, strict=True):
            values = [record.get(tag, "") for tag in tags.split()]
            if name in VALUE_PATTERNS:
                values = VALUE_PATTERNS[name].findall(" ".join(values))
            cells[name] = next(filter(None, values), "")
        return cells | {tag: cell for tag, cell in record.items() if tag not in cells}

    table = build_table_from_records(map(add_standard_columns, records), source)
    table.default_text_columns = TEXT_COLUMNS
    return table


def add_wos_column_names(table: Table) -> None:
    """Add `STANDARD_COLUMNS` to `table` if its header consists of Web of Science tags."""
    column_by_tag = {column.name: column for column in table.columns}
    if {"TI", "AB"} <= column_by_tag.keys() and not any(map(table.find_columns, TEXT_COLUMNS)):
        for name, tags in zip(STANDARD_COLUMNS, WOS.column_tags, strict=True):
            if (column := column_by_tag.get(tags.split()[0])) and not table.find_columns(name):
                table.columns.append(column._replace(name=name))
        table.default_text_columns = TEXT_COLUMNS
