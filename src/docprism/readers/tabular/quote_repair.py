"""Parsing of delimited text with repair of malformed quoting.

The csv module parses every valid row. An invalid row, or one whose quotes enclose other rows, is
split again so that it has as many cells as the other rows.
"""

import csv
import importlib.util
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import ModuleType
from typing import NamedTuple

from docprism.errors import DocprismError, format_list
from docprism.readers import size_limits
from docprism.readers.tabular.cell_types import (
    CellType,
    get_column_cells,
    infer_cell_type,
    infer_column_types,
    matches_column_types,
)
from docprism.readers.tabular.header_detection import NumberedRow

MAX_REPAIRED_LINES = 200
MULTILINE_THRESHOLD = 5
MAX_REREAD_FACTOR = 20  # bounds the rereads per line, which keeps the time linear


def _load_csv_parser() -> ModuleType:
    """Return a separate instance of the csv module's C parser, which accepts long fields.

    The field limit is state of the module (PEP 489), so the host program's limit is unchanged.
    """
    spec = importlib.util.find_spec("_csv")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(size_limits.MAX_DOCUMENT_BYTES)
    return module


_CSV_PARSER = _load_csv_parser()
CsvError: type[Exception] = _CSV_PARSER.Error


class Dialect(NamedTuple):
    """The delimiter and quote character of a delimited file."""

    delimiter: str
    quote: str  # empty if cells are never quoted

    def create_reader(self, lines: Iterable[str], strict: bool = True) -> Iterator[list[str]]:
        """Return a CSV reader over `lines`. If `strict`, it raises for malformed quoting."""
        rows: Iterator[list[str]] = _CSV_PARSER.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=self.delimiter != " ",
            strict=strict,
        )
        return rows

    def split_quoted_line(self, cells: list[str]) -> list[str]:
        """Return `cells`, parsed again if a spreadsheet saved the line as one quoted cell."""
        if len(cells) == 1 and cells[0].partition(self.delimiter)[2][:1].strip():
            with suppress(CsvError):
                return next(self.create_reader(cells))
        return cells


class _LineBuffer:
    """A line iterator with pushback. `consumed` holds the lines of the current row."""

    def __init__(self, lines: Iterator[str]) -> None:
        self.consumed: list[str] = []
        self._lines = lines
        self._pushed_back: list[str] = []
        self._reread_budget = 100 * MAX_REPAIRED_LINES

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        if self._pushed_back:
            line = self._pushed_back.pop()
        else:
            line = next(self._lines)
            self._reread_budget += MAX_REREAD_FACTOR
        self.consumed.append(line)
        return line

    def truncate_row(self, line_count: int) -> None:
        """Push back all consumed lines after the first `line_count`."""
        self._reread_budget -= len(self.consumed) - line_count
        if self._reread_budget < 0:
            raise CsvError
        self._pushed_back += reversed(self.consumed[line_count:])
        del self.consumed[line_count:]


class _SampleLayout:
    """The width, cell types and values of the rows in a `sample` of lines."""

    def __init__(self, sample: list[str], dialect: Dialect) -> None:
        self.dialect = dialect
        widths = Counter(
            len(dialect.split_quoted_line(cells)) for cells in self._iter_valid_rows(sample)
        )
        self.width = max(widths, key=lambda width: (widths[width], width), default=1)
        reader = dialect.create_reader(sample, strict=False)
        rows = [row for row in reader if len(row) == self.width][1:]
        self.row_count = len(rows)
        self.multiline_row_count = sum("\n" in "".join(row) for row in rows)
        self.column_types = infer_column_types(rows)
        self.values = [
            set(get_column_cells(rows, index)) - {""} for index in range(len(self.column_types))
        ]
        self.is_padded = any(line.partition(dialect.delimiter)[2][:1] == " " for line in sample[:1])

    def _iter_valid_rows(self, sample: list[str]) -> Iterator[list[str]]:
        reader = self.dialect.create_reader(sample)
        for _ in sample:
            with suppress(CsvError):
                if any(cells := next(reader, [])):
                    yield cells

    def is_row_start(self, line: str) -> bool:
        """Return whether `line` could be the first line of a row."""
        cells = next(self.dialect.create_reader([line], strict=False), [])
        has_open_quote = len(cells) > 1 and line.count(self.dialect.quote) % 2 == 1
        return (len(cells) >= self.width or has_open_quote) and self._matches_sample(cells, line)

    def has_separate_rows(self, lines: list[str]) -> bool:
        """Return whether the quoted `lines` are separate rows, so that the quotes are literal."""
        if self.width == 1:  # no cell types to compare, so require many lines of prose
            is_prose = all(infer_cell_type(line) is CellType.PROSE for line in lines)
            has_single_lines = self.multiline_row_count < 2 < self.row_count
            return is_prose and has_single_lines and len(lines) > 2 * MULTILINE_THRESHOLD
        delimiter = self.dialect.delimiter
        rows = []
        for line in filter(str.strip, lines):
            rows.append(line.rstrip("\n").split(delimiter))
            if len(rows[-1]) < self.width or not self._matches_sample(rows[-1], line):
                return False
        first_cells = [cells[0] for cells in rows[:2]]
        is_numbered = all(cell.isdecimal() and len(cell) < 20 for cell in first_cells)
        if is_numbered and int(first_cells[-1]) == int(first_cells[0]) + 1:
            return True
        has_typed_cells = all(map(self._has_typed_cell, rows[1:]))
        # Prose rarely contains tabs, so they are stronger evidence than commas.
        if delimiter == "\t":
            return len(rows) > (1 if has_typed_cells else 2)
        return len(rows) > (2 if has_typed_cells else MULTILINE_THRESHOLD)

    def _has_typed_cell(self, cells: list[str]) -> bool:
        """Return whether one of `cells` is in a numeric column, or has a value of the sample."""
        columns = zip(cells, self.column_types, self.values, strict=False)
        return any(types == {CellType.NUMBER} or cell in values for cell, types, values in columns)

    def _matches_sample(self, cells: list[str], line: str) -> bool:
        """Return whether `cells`, split from `line`, resemble a sample row and not a sentence."""
        is_sentence = line.partition(self.dialect.delimiter)[2][:1] == " " and not self.is_padded
        if is_sentence and self.dialect.delimiter != "\t":
            return False
        return matches_column_types(cells, self.column_types)


def read_repaired_rows(
    stream: Iterator[str], dialect: Dialect, sample: list[str], notes: list[str]
) -> Iterator[NumberedRow]:
    """Yield the numbered rows of `stream`, repaired to match the lines of `sample`.

    After the last row, a description of the repairs is appended to `notes`.
    """
    lines, layout = _LineBuffer(stream), _SampleLayout(sample, dialect)
    reader = dialect.create_reader(lines)
    repaired_rows, wrapped_rows, multiline_rows = [], [], []
    for row_number in itertools.count(1):
        lines.consumed = []
        try:
            cells = next(reader)
        except StopIteration:
            break
        except CsvError:
            cells = None
        if cells is None or (len(lines.consumed) > 1 and layout.has_separate_rows(lines.consumed)):
            cells = _repair_row(lines, layout, row_number)
            repaired_rows.append(row_number)
        elif len(cells) > layout.width and _has_trailing_quote(cells, dialect.quote):
            if repaired_cells := _split_unescaped_cells("".join(lines.consumed), layout):
                cells = repaired_cells
                repaired_rows.append(row_number)
        elif len(cells) == 1 < layout.width == len(inner_cells := dialect.split_quoted_line(cells)):
            cells = inner_cells
            wrapped_rows.append(row_number)
        if len(lines.consumed) > 1:
            multiline_rows.append((len(lines.consumed), row_number))
        if not lines.consumed[0].isspace():
            yield row_number, cells
    if repaired_rows:
        row_list = format_list(repaired_rows, max_items=5)
        notes.append(f"rows with a stray or undoubled quote were mended: {row_list}")
    if wrapped_rows:
        notes.append(
            f"{len(wrapped_rows):,} rows had quotes around the whole line, as a spreadsheet saves "
            "a file that it opened as one column; they were split into their cells"
        )
    if len(multiline_rows) in (1, 2) and max(multiline_rows)[0] > MULTILINE_THRESHOLD:
        line_count, row = max(multiline_rows)
        notes.append(
            f"row {row} has {line_count:,} lines between two quotes. If they are rows, "
            "set quote: ''"
        )


def _has_trailing_quote(cells: list[str], quote: str) -> bool:
    return bool(quote) and any(cell.endswith(quote) for cell in cells)


def _repair_row(lines: _LineBuffer, layout: _SampleLayout, row_number: int) -> list[str]:
    """Return the cells of the row that starts at `lines.consumed[0]`, and push back the rest."""
    delimiter, quote = layout.dialect
    with suppress(CsvError):
        lines.truncate_row(1)
        row_length = 1
        for line in lines:
            is_too_long = len(lines.consumed) > MAX_REPAIRED_LINES
            if is_too_long or (line.strip() and layout.is_row_start(line)):
                break
            row_length = len(lines.consumed) if line.strip() else row_length
        first_line, *other_lines = lines.consumed[:row_length]
        for line_count in dict.fromkeys((row_length, 1)):
            if cells := _split_unescaped_cells("".join(lines.consumed[:line_count]), layout):
                lines.truncate_row(line_count)
                return cells
        widths = [line.count(delimiter) + 1 for line in other_lines if line.strip()]
        has_continuation = first_line.count(quote) % 2 and widths and widths[0] < layout.width
        if not has_continuation and (cells := _split_literal(first_line, layout)):
            lines.truncate_row(1)
            return cells
    raise DocprismError(
        f"row {row_number} has an unmatched quote ({quote}), so it is unclear where its cells end. "
        "Correct that row, or set 'delimiter' and 'quote' (to '' if cells are never quoted)."
    )


def _split_unescaped_cells(text: str, layout: _SampleLayout) -> list[str] | None:
    """Return the cells of `text` if its inner quotes are unescaped or backslash-escaped."""
    quote = layout.dialect.quote
    quote_re = re.escape(quote)
    variants = [(text, ".*?")]
    if f"\\{quote}" in text:
        # Rewrite \" as "" and \\ as \.
        pattern = rf"\\([\\{quote_re}])"
        escaped_text = re.sub(pattern, lambda match: 2 * quote if match[1] == quote else "\\", text)
        variants.insert(0, (escaped_text, f"(?:[^{quote_re}]|{quote_re}{quote_re})*+"))
    candidates = (
        cells
        for variant, content_pattern in variants
        for cells in _iter_splits(variant, content_pattern, f"(?!{quote_re})", layout)
    )
    return next((cells for cells in candidates if len(cells) == layout.width), None)


def _split_literal(line: str, layout: _SampleLayout) -> list[str] | None:
    """Return the cells of `line`, where a quote that does not enclose a cell is a literal."""
    quote_re = re.escape(layout.dialect.quote)
    content_pattern = f"(?:[^{quote_re}]|{quote_re}{quote_re})*+"
    return next(_iter_splits(line, content_pattern, "", layout), None)


def _iter_splits(
    text: str, content_pattern: str, unquoted_guard: str, layout: _SampleLayout
) -> Iterator[list[str]]:
    """Yield splits of `text` into at most `layout.width` cells.

    The first splits at every delimiter, the second only where no space follows. `content_pattern`
    matches the inside of a quoted cell, and `unquoted_guard` the start of an unquoted one.
    """
    quote, text = layout.dialect.quote, text.removesuffix("\n")
    quote_re, delimiter = re.escape(quote), re.escape(layout.dialect.delimiter)
    for separator in delimiter, f"{delimiter}(?! )":
        quoted_pattern = f"{quote_re}({content_pattern}){quote_re}"
        unquoted_pattern = f"{unquoted_guard}((?:(?!{separator})[^\n])*+)"
        cell_pattern = re.compile(
            rf" *+(?:{quoted_pattern}|{unquoted_pattern})({separator}|\Z)", re.DOTALL
        )
        cells: list[str] = []
        offset = 0
        while len(cells) < layout.width and (match := cell_pattern.match(text, offset)):
            cells.append(match[2] if match[1] is None else match[1].replace(2 * quote, quote))
            offset = match.end()
            if not match[3]:
                yield cells
                break
