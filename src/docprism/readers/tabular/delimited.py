"""Parsers for delimiter-separated values, and for text with one document per line."""

import io
import re
from array import array
from collections import Counter
from itertools import chain, islice, pairwise

from docprism.config.settings import Source
from docprism.errors import DocprismError, format_list
from docprism.readers.corpus import to_string_array
from docprism.readers.decoding import open_text_stream
from docprism.readers.tabular.bibliography import add_wos_column_names
from docprism.readers.tabular.cell_types import CellType, infer_cell_type
from docprism.readers.tabular.header_detection import MAX_TITLE_ROWS, get_known_column_names
from docprism.readers.tabular.quote_repair import Dialect, read_repaired_rows
from docprism.readers.tabular.row_tables import build_table_from_rows
from docprism.readers.tabular.table import (
    Table,
    TableColumn,
    iter_batches,
    make_column_loader,
    normalize_name,
)

DELIMITERS = [",", ";", "\t", "|"]
NO_DELIMITER = "\x1f"  # in a table of one column, commas are text
SAMPLE_LENGTH = 50_000
SAMPLE_LINE_COUNT = 20
HEADER_LINE_PATTERN = re.compile(r"[^\n]{0,80}?([,;|\t])\S")
SEPARATING_COMMA_PATTERN = re.compile(r"(?<!\d),\S|,[^\s\d]")  # not punctuation, not decimal
MIN_REGULAR_FRACTION = 0.9
RECORD_TAG_PATTERN = re.compile(r"[A-Z][\w ]{1,20}:|[A-Z][A-Z0-9] ")
MIN_RECORD_TAGS = 3


def parse_delimited(content: bytes, source: Source, head: bytes | None = None) -> Table:
    """Return `content` as a table. If it is a later chunk of a file, `head` is the file's start."""
    stream = open_text_stream(content, source)
    notes: list[str] = []
    head_stream = stream if head is None else open_text_stream(head, source)
    sample = head_stream.readlines(SAMPLE_LENGTH)
    lines = [line for line in sample if line.strip()]
    dialect = _infer_dialect(lines, source)
    head_notes = notes if head is None else []
    rows = read_repaired_rows(chain(sample, head_stream), dialect, lines, head_notes)
    chunk_rows = None if head is None else read_repaired_rows(stream, dialect, lines, notes)
    table = build_table_from_rows(rows, source, chunk_rows)
    table.notes += notes
    add_wos_column_names(table)
    return table


def detect_dialect(head: bytes, source: Source) -> Dialect:
    """Return the dialect of the file that starts with the bytes `head`."""
    sample = open_text_stream(head, source).readlines(SAMPLE_LENGTH)
    return _infer_dialect([line for line in sample if line.strip()], source)


def _infer_dialect(lines: list[str], source: Source) -> Dialect:
    """Return the dialect of the nonblank `lines`. The keys of `source` take precedence."""
    sample = "".join(lines)[: 2 * SAMPLE_LENGTH].replace("\0", "")
    delimiter = source.delimiter or _detect_regular_delimiter(lines)
    delimiter = delimiter or _detect_header_delimiter(lines, source)
    delimiter = delimiter or _detect_body_delimiter(sample)
    if source.quote is not None:
        return Dialect(delimiter, source.quote)
    # Apostrophes pair up by chance, so they are quotes only if they open most of the quoted cells.
    opening_quotes = re.findall(f"(?:^|{re.escape(delimiter)})(['\"])", sample, re.MULTILINE)
    has_more_apostrophes = opening_quotes.count("'") > opening_quotes.count('"')
    if has_more_apostrophes and _sniff_dialect(sample, delimiter).quote == "'":
        return Dialect(delimiter, "'")
    return Dialect(delimiter, '"')


def _detect_regular_delimiter(lines: list[str]) -> str | None:
    """Return a delimiter that splits `lines` evenly, if their commas are inside its cells."""

    def is_regular(delimiter: str) -> bool:
        reader = Dialect(delimiter, '"').create_reader(lines, strict=False)
        [(width, row_count), *_] = widths = Counter(map(len, reader)).most_common()
        return width > 1 and row_count >= MIN_REGULAR_FRACTION * sum(count for _, count in widths)

    for delimiter in DELIMITERS[1:]:
        splits = re.compile(rf"{re.escape(delimiter)}[^ ]").search
        head = [line for line in lines[:MAX_TITLE_ROWS] if splits(line)][:2]
        # Above the first line that it splits there may be titles, but no header of another table.
        above = lines[: lines.index(head[0])] if head else []
        if head and not any(map(SEPARATING_COMMA_PATTERN.search, above)) and is_regular(delimiter):
            has_separating_commas = all(map(SEPARATING_COMMA_PATTERN.search, head))
            if "," in head[0] and not (has_separating_commas and is_regular(",")):
                return delimiter
    return None


def _detect_header_delimiter(lines: list[str], source: Source) -> str | None:
    """Return the delimiter that splits a header with a known name from `lines`, or None."""
    known_names = get_known_column_names(source)
    for line in lines[:2]:
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            cells = [cell.strip().strip("\"'") for cell in line[:SAMPLE_LENGTH].split(delimiter)]
            is_header = CellType.PROSE not in map(infer_cell_type, cells)
            has_known_name = not known_names.isdisjoint(map(normalize_name, cells))
            if len(cells) > 1 and is_header and has_known_name:
                return delimiter
    is_single_column = lines and normalize_name(lines[0].strip().strip('"')) in known_names
    return NO_DELIMITER if is_single_column else None


def _detect_body_delimiter(sample: str) -> str:
    """Return the delimiter of `sample`. Irregular commas before spaces are prose punctuation."""
    delimiter = _sniff_dialect(sample).delimiter
    rows = list(Dialect(delimiter, '"').create_reader(io.StringIO(sample), strict=False))
    widths = Counter(map(len, rows))
    unspaced_pattern = re.compile(rf"^.*?{re.escape(delimiter)}(?!\s|\d{{3}}\b)", re.MULTILINE)
    if delimiter == "\t" or 2 * len(unspaced_pattern.findall(sample)) >= len(rows):
        return delimiter
    return NO_DELIMITER if widths[1] > len(rows) / 10 or _is_ragged(rows) else delimiter


def _is_ragged(rows: list[list[str]]) -> bool:
    """Return whether over a tenth of `rows` differ in width, and some row starts with prose."""
    width = Counter(map(len, rows)).most_common(1)[0][0]
    uneven_count = sum(len(cells) != width for cells in rows)
    first_types = (infer_cell_type(cells[0]) for cells in rows)
    return 10 * uneven_count > len(rows) and CellType.PROSE in first_types


def is_table_with_header(prefix: str) -> bool:
    """Return whether `prefix` has a row of short names above equally wide rows with prose."""
    if not (match := HEADER_LINE_PATTERN.match(prefix)):
        return False
    reader = Dialect(match[1], '"').create_reader(io.StringIO(prefix), strict=False)
    names, *rows = islice(filter(None, reader), SAMPLE_LINE_COUNT)
    rows = rows[:-1]  # the last row may be truncated
    return (
        len(rows) > 1 < len(names)
        and all(len(cells) == len(names) for cells in rows)
        and {infer_cell_type(name) for name in names} <= {CellType.NAME, CellType.BLANK}
        and any(infer_cell_type(cell) is CellType.PROSE for cells in rows for cell in cells)
    )


def _sniff_dialect(sample: str, delimiter: str | None = None) -> Dialect:
    """Return CleverCSV's dialect for `sample`, restricted to `delimiter` if that is set."""
    from clevercsv import Detector  # noqa: PLC0415 (most files never need it)

    dialect = Detector().detect(sample, [delimiter] if delimiter else DELIMITERS)
    if not dialect:
        return Dialect(",", "")
    return Dialect(dialect.delimiter or ",", dialect.quotechar or "")


def parse_lines(content: bytes, source: Source) -> Table:
    """Return a row for each nonblank line of `content`, unless tabs or keys indicate a table."""
    stream = open_text_stream(content, source)
    lines = (pair for pair in enumerate(stream, start=1) if pair[1].strip())
    sample = list(islice(lines, 20 * SAMPLE_LINE_COUNT))
    has_tabs = bool(sample) and all("\t" in line.strip() for _, line in sample[:SAMPLE_LINE_COUNT])
    if source.format is None and (has_tabs or source.delimiter or source.text or source.rows):
        return parse_delimited(content, source)
    if source.format is None and (tags := _detect_record_tags(sample)):
        raise DocprismError(
            f"the file has multi-line records ({format_list(tags, max_items=3)}), in a layout "
            "that is not read. Export them as RIS or CSV, or save each record as a file and give "
            "their directory. If each line is a document, set 'format' to lines."
        )
    line_numbers, chunks = array("q"), []
    for batch in iter_batches(chain(sample, lines)):
        line_numbers.extend(line_number for line_number, _ in batch)
        chunks.append(to_string_array([line.strip("\n") for _, line in batch]))
    return Table([TableColumn("text", make_column_loader(chunks))], line_numbers)


def _detect_record_tags(sample: list[tuple[int, str]]) -> list[str]:
    """Return the tags that start the lines of `sample` in a cycle, once per block of lines."""
    tags = [match[0].strip() for _, line in sample if (match := RECORD_TAG_PATTERN.match(line))]
    block_count = 1 + sum(second[0] - first[0] > 1 for first, second in pairwise(sample))
    tag_counts = Counter(tags)
    plausible_counts = range(MIN_RECORD_TAGS, block_count + 1)
    for tag_count in {
        tag_count for tag_count in tag_counts.values() if tag_count in plausible_counts
    }:
        cycle = [tag for tag in tag_counts if 0 <= tag_count - tag_counts[tag] <= 1]
        sequence = [tag for tag in tags if tag in cycle]
        if len(cycle) >= MIN_RECORD_TAGS and sequence[len(cycle) :] == sequence[: -len(cycle)]:
            return cycle
    return []
