"""Detection of the title rows and header rows at the start of a table."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import multimode
from typing import NamedTuple

from docprism.config.settings import Source
from docprism.readers.tabular.cell_types import (
    CellType,
    get_column_cells,
    infer_cell_type,
    infer_column_types,
    matches_column_types,
)
from docprism.readers.tabular.table import DIGEST_PREFIX, NO_ID, matches_name, normalize_name

NumberedRow = tuple[int, list[str]]  # (row number in the file, cells)

COMMON_COLUMN_NAMES = {
    *("id", "text", "label", "body", "content", "message", "description", "subject", "title"),
    *("comment", "review", "abstract", "category", "class", "name", "source", "target", "weight"),
    *("timestamp", "startdate", "respondent_id", "ti", "feedback", "comments"),
}
MISSING_VALUES = {"na", "n/a", "nan", "null", "none", "unknown", "nil"}
QUESTION_PATTERN = re.compile(r"[?？](\s*[(\[].*)?\s*\Z")
# Subheaders that Qualtrics and SurveyMonkey write below the column names.
SURVEY_SUBHEADER_PATTERN = re.compile(r'\{["\']ImportId|(Open-Ended )?Response\Z')
QUESTION_CODE_PATTERN = re.compile(r"[QV]\d[\d_.]*(?:TEXT)?")
# Orange and some database tools write each column's type below its name. Orange then adds its role.
TYPE_PATTERN = re.compile(
    r"[cdst]|continuous|discrete|string|str|text|basket|(date)?time(stamp)?|date|bool(ean)?|object"
    r"|(int|float)\d*|integer|double|number|numeric|(var)?char(\(\d+\))?",
    re.IGNORECASE,
)
ROLE_PATTERN = re.compile(r"((class|meta|ignore|weight|[cimw]|[\w-]+=(\\ |\S)*)( +|\Z))++")
UNIT_PATTERN = re.compile(r"\W*|(?i:(free )?text)|[(\[][^()\[\]]{1,20}[)\]]")  # of a text column
MAX_TITLE_ROWS = 10
MAX_HEADER_ROWS = 3
MIN_ROWS_PER_QUESTION = 15  # a first-row question is a header only if questions are this rare


class HeaderLayout(NamedTuple):
    """The location of a table's header. `is_inferred` means that it might be a row of data."""

    title_row_count: int  # rows before the header
    header_row_count: int  # 0 if there is none
    is_inferred: bool = False
    has_numeric_columns: bool = False


def get_requested_column_names(source: Source) -> set[str]:
    """Return the normalized names of the columns that `source` selects, except `carry`."""
    id_column = None if source.id == NO_ID else source.id
    requested_items = (
        *source.text,
        source.label,
        id_column,
        source.rows,
        source.columns,
        source.values,
    )
    names = (column for column in requested_items if isinstance(column, str))
    return {normalize_name(name) for name in names if not name.isdecimal()}


def get_known_column_names(source: Source) -> set[str]:
    """Return the normalized column names that `source` mentions, and the common ones."""
    passthrough_names = {normalize_name(str(name)) for name in source.carry}
    return get_requested_column_names(source) | passthrough_names | COMMON_COLUMN_NAMES


def detect_header(sample: Sequence[NumberedRow], source: Source) -> HeaderLayout:
    """Return the header layout of a table whose first rows are `sample`."""
    if source.header is False:
        return HeaderLayout(0, 0)
    detector = _HeaderDetector(sample, source)
    for index in range(min(MAX_TITLE_ROWS, len(sample))):
        type_row_count = _count_type_rows(detector.rows[index:])
        if type_row_count:
            return HeaderLayout(index, 1 + type_row_count)
        if detector.fill_counts[index] >= min(2, detector.typical_fill):  # it is no title
            break
    start = detector.find_header_row()
    if start is None and not source.header:
        return HeaderLayout(detector.count_title_rows(), 0)
    start = detector.count_title_rows() if start is None else detector.find_header_start(start)
    is_inferred = not (source.header or detector.is_certain_header(start))
    row_count = detector.find_header_end(start) - start
    return HeaderLayout(start, row_count, is_inferred, detector.count_numeric_headers(start) > 0)


def _count_type_rows(rows: list[list[str]]) -> int:
    """Return the number of rows of column types and roles below the first of `rows`: 0, 1 or 2."""
    if len(rows) < 4:
        return 0
    types, roles, last_cells = ([cell.strip() for cell in rows[index]] for index in (1, 2, -1))
    has_roles = any(roles) and all(ROLE_PATTERN.fullmatch(cell) for cell in roles if cell)
    is_type = [bool(TYPE_PATTERN.fullmatch(cell)) for cell in types if cell]
    # Orange may list the values of a discrete column in place of its type.
    has_types = any(is_type) if has_roles else len(is_type) > 1 and all(is_type)
    is_data = all(TYPE_PATTERN.fullmatch(cell) for cell in last_cells if cell)
    return 1 + has_roles if has_types and not is_data else 0


def _count_filled_cells(cells: list[str]) -> int:
    """Return the number of nonblank `cells`. A data frame's unnamed index counts as filled."""
    is_filled = [bool(cell.strip()) for cell in cells]
    return len(cells) if len(cells) > 1 and all(is_filled[1:]) else sum(is_filled)


class _HeaderDetector:
    """Heuristics over the first rows of a table. Every `index` refers to `rows`."""

    def __init__(self, sample: Sequence[NumberedRow], source: Source) -> None:
        self.row_numbers = [number for number, _ in sample]
        self.rows = [cells for _, cells in sample]
        self.requested = get_requested_column_names(source)
        known_names = get_known_column_names(source)
        self.known_names = [
            known_names & {normalize_name(cell[:200]) for cell in row} for row in self.rows
        ]
        width = Counter(map(len, self.rows)).most_common(1)[0][0]
        # A comment line counts as one cell, whatever delimiters it contains.
        self.fill_counts = [
            1 if len(cells) != width and cells[0].startswith("#") else _count_filled_cells(cells)
            for cells in self.rows
        ]
        self.typical_fill = max(multimode(self.fill_counts))

    def find_header_row(self) -> int | None:
        """Return the header's index, or None. Tries requested names, common names, then form."""
        indices = range(len(self.rows))
        full_rows = [index for index in indices if self.fill_counts[index] >= self.typical_fill]
        half_full = [
            index
            for index in range(full_rows[0])
            if 2 * self.fill_counts[index] > self.typical_fill
        ]
        leading_rows = [index for index in full_rows if index < MAX_TITLE_ROWS]
        recognized_rows = [index for index in leading_rows + half_full if self.known_names[index]]
        requested_items = [index for index in indices if self._has_requested_names(index)]
        for index in dict.fromkeys([*requested_items, *recognized_rows, full_rows[0], *half_full]):
            is_candidate = index in requested_items or self._is_plausible_header(index)
            if is_candidate and self._has_only_titles_above(index):
                return index
        return None

    def find_header_start(self, index: int) -> int:
        """Return `index`, or the row above if that has a survey's questions over its options."""
        is_indented = index and not self.rows[index][0].strip()
        if is_indented and self.fill_counts[index - 1] > 1 and self.rows[index - 1][0].strip():
            return index - (self.find_header_end(index - 1) > index)
        return index

    def find_header_end(self, start: int) -> int:
        """Return the index of the first row after the header that begins at `start`."""
        end = start + 1
        max_end = min(start + MAX_HEADER_ROWS, len(self.rows) - 1)
        while end < max_end and self._is_header_continuation(start, end):
            end += 1
        return end

    def _is_header_continuation(self, start: int, index: int) -> bool:
        """Return whether row `index` continues the header at `start`.

        Two signals are required, because a false positive loses a document.
        """
        names, cells = self.rows[start], self.rows[index]
        body = self.rows[start + MAX_HEADER_ROWS :] or self.rows[-1:]
        numeric_cells = self._get_numeric_cells(index, body)
        if cells == names or CellType.NUMBER in map(infer_cell_type, numeric_cells):
            return False
        if any(map(SURVEY_SUBHEADER_PATTERN.match, cells)):  # unless it recurs as data
            return not any(map(SURVEY_SUBHEADER_PATTERN.match, self.rows[-1]))
        pairs = list(zip(names, cells, strict=False))
        repeats_name = any(
            _strip_separators(name) == _strip_separators(cell[:200]) != "" for name, cell in pairs
        )
        has_question = any(map(_is_question, cells))
        has_import_ids = any(cell.startswith('{"ImportId') for cell in self.rows[index + 1])
        word_count = sum(map(_is_word, numeric_cells))
        descriptions = [cell for name, cell in pairs if QUESTION_CODE_PATTERN.fullmatch(name)]
        all_questions = len(descriptions) > 1 and all(map(_is_question, descriptions))
        if has_import_ids or (descriptions and (repeats_name or all_questions)):
            return True
        column_pairs = zip(cells, infer_column_types(body), strict=False)
        text_cells = [cell.strip() for cell, types in column_pairs if CellType.PROSE in types]
        has_only_units = bool(text_cells) and all(map(UNIT_PATTERN.fullmatch, text_cells))
        if has_only_units and any(cell.strip() in ("%", "€", "$", "£") for cell in numeric_cells):
            return True
        return word_count > 0 and word_count + repeats_name + has_question + has_only_units > 1

    def count_title_rows(self) -> int:
        """Return the number of leading single-cell rows that could not be documents."""
        column_types = infer_column_types(self.rows[MAX_TITLE_ROWS:] or self.rows[-2:])
        if self.typical_fill < 2 or CellType.PROSE in column_types[0]:
            return 0
        return next(
            index
            for index, cells in enumerate(self.rows)
            if self.fill_counts[index] > 1
            or not cells[0].strip()
            or (len(cells) > 1 and infer_cell_type(cells[0]) in column_types[0])
        )

    def is_certain_header(self, index: int) -> bool:
        """Return whether row `index` cannot be a document, so that it needs no redaction."""
        cells = self.rows[index]
        has_digest = any(name.startswith(DIGEST_PREFIX) for name in self.requested)
        if self._has_requested_names(index) and not has_digest:
            return True
        is_short = CellType.PROSE not in map(infer_cell_type, cells)
        return self._has_common_names(index) or (bool(self.known_names[index]) and is_short)

    def _has_requested_names(self, index: int) -> bool:
        if not self.requested or self.fill_counts[index] < min(self.typical_fill, 2):
            return False
        cells = [cell[:999] for cell in self.rows[index]]
        return all(any(matches_name(cell, name) for cell in cells) for name in self.requested)

    def _has_common_names(self, index: int) -> bool:
        return "text" in self.known_names[index] or len(self.known_names[index]) > 1

    def _has_only_titles_above(self, index: int) -> bool:
        """Return whether the rows above `index` differ from data. A clear header allows a few."""
        column_types = infer_column_types(self.rows[index + 1 :])
        rows_above = self.rows[:index]
        if len(column_types) == 1:  # above a prose column, a short line is a title
            data_row_count = sum(infer_cell_type(row[0]) in column_types[0] for row in rows_above)
        else:
            data_row_count = sum(
                matches_column_types(cells, column_types)
                and (2 * fill_count > max(self.typical_fill, 2) or not cells[0].strip())
                for cells, fill_count in zip(rows_above, self.fill_counts, strict=False)
            )
        follows_blank_row = index and self.row_numbers[index] > self.row_numbers[index - 1] + 1
        if follows_blank_row and self.known_names[index]:
            return data_row_count < MAX_TITLE_ROWS
        is_clear_header = self._has_common_names(index) or self._has_requested_names(index)
        return data_row_count <= (2 if is_clear_header else 0)

    def count_numeric_headers(self, index: int) -> int:
        """Return how many words of row `index` are above columns of numbers or dates."""
        body = [row for row in self.rows[self.find_header_end(index) :] if row != self.rows[index]]
        return sum(map(_is_word, self._get_numeric_cells(index, body[MAX_HEADER_ROWS:] or body)))

    def _get_numeric_cells(self, index: int, body: Sequence[list[str]]) -> list[str]:
        """Return the cells of row `index` in the columns where `body` has numbers or dates."""
        cells = []
        for column_index, cell in enumerate(self.rows[index]):
            counts = Counter(map(infer_cell_type, get_column_cells(body, column_index)))
            if counts[CellType.NUMBER] > 4 * (counts[CellType.NAME] + counts[CellType.PROSE]):
                cells.append(cell)
        return cells

    def _is_plausible_header(self, index: int) -> bool:
        """Return whether row `index` could be a header.

        Column names are not numbers and do not recur. They are short, are questions, or are above
        numeric columns.
        """
        cells, known_names = self.rows[index], self.known_names[index]
        # Concatenated exports repeat their header.
        rows_below = self.rows[self.find_header_end(index) :]
        body = [row for row in rows_below if not (known_names and row == cells)]
        if len(cells) == 1 and not known_names:
            lengths = [len(row[0].split()) for row in self.rows]
            is_name = lengths[0] <= 2 and 3 * lengths[0] < sum(lengths) / len(lengths)
            questions = [_is_question(row[0]) for row in self.rows]
            is_question = questions[0] and MIN_ROWS_PER_QUESTION * sum(questions) <= len(questions)
            return index == 0 and (is_name or is_question)
        other_rows = [*self.rows[:index], *body]
        columns = [get_column_cells(other_rows, column) for column in range(len(cells))]
        pairs = [pair for pair in zip(cells, columns, strict=True) if pair[0].strip()]
        recurring_names = {normalize_name(cell) for cell, column in pairs if cell in column}
        if self._has_common_names(index):
            return bool(known_names - recurring_names)
        if recurring_names or CellType.NUMBER in map(infer_cell_type, cells):
            return False
        numeric_count = self.count_numeric_headers(index)
        return numeric_count + len(known_names) > 1 or all(
            _is_long_name(cell, column, numeric_count > 0)
            for cell, column in pairs
            if infer_cell_type(cell) is CellType.PROSE
        )


def _strip_separators(name: str) -> str:
    return normalize_name(name).replace("_", "")


def _is_question(cell: str) -> bool:
    return bool(QUESTION_PATTERN.search(cell[:500]))


def _is_word(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and normalize_name(cell) not in MISSING_VALUES


def _is_long_name(cell: str, column: list[str], has_numeric_columns: bool) -> bool:
    """Return whether the prose `cell` could be the header of the cells in `column`."""
    if has_numeric_columns:
        return not cell.rstrip().endswith((".", "!"))
    return _is_question(cell) and 2 * sum(map(_is_question, column)) < len(column)
