"""Selection of the columns that hold a table's text."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from docprism.common.arrays import IntArray, select_evenly_spaced
from docprism.config.settings import Source
from docprism.errors import DocprismError, format_list
from docprism.readers.corpus import format_excerpt
from docprism.readers.size_limits import SizeLimitError
from docprism.readers.tabular.cell_types import CellType, infer_cell_type
from docprism.readers.tabular.table import SAMPLE_ROWS, Table, normalize_name

MAX_CELL_LENGTH = 3000
MAX_SUGGESTED_COLUMNS = 3
MIN_WORD_COUNT_RATIO = 2.0  # of the text column to the runner-up
MIN_PROSE_WORDS = 3.0  # per nonblank cell
MUCH_LONGER_RATIO = 3.0
MIN_BLANK_FRACTION = 0.05  # of the rows; fewer blank texts get no note
# Normalized names, as reference managers and databases export them, after any dotted prefix.
ABSTRACT_PATTERN = re.compile(r"(.*\.)?(abstract(_?(note|text))?|resumen|resumo|résumé|摘要)")
TITLE_PATTERN = re.compile(r"((article|document|item|primary)_?)?(title|titel|titre|título)|题名")
WORD_PATTERN = re.compile(
    r"[\u3040-\u30ff\u4e00-\u9fff]{1,2}|[\u0e00-\u0eff]{1,5}|(?<![\w/@.=])[^\W\d_][^\s\d/@=_]*+(?!\S)"
)
CLAUSE_END_PATTERN = re.compile(r"[,;|\n，；]")
LIST_SEPARATOR_PATTERN = re.compile(r"(?<!&[a-z]{2})(?<!&[a-z]{3})(?<!&[a-z]{4})(?<!#\d\d)[;|]")
MAX_WORDS_PER_LIST_ENTRY = 40  # in a list of references or addresses


class TextColumnStats(NamedTuple):
    """Word counts per row in a sample of one column."""

    mean_word_count: float
    mean_distinct_word_count: float  # excludes repeated clauses; a capitalized word counts half
    distinct_words_per_cell: float  # the same, without blank cells

    @property
    def is_prose(self) -> bool:
        return self.distinct_words_per_cell >= MIN_PROSE_WORDS


def select_text_columns(table: Table, source: Source) -> list[int]:
    """Return the indices of the text columns of `table`.

    In order of precedence: `source.text`, the format's default, a column named "text", or the
    column with the most prose. An abstract is preceded by its title.
    """
    if source.text:
        indices = []
        for column in source.text:
            nested_indices = [] if table.find_columns(column) else table.find_nested_columns(column)
            indices += nested_indices or [table.get_column_index(column, "text")]
        return indices
    if table.default_text_columns:
        return [table.get_column_index(name, "text") for name in table.default_text_columns]
    text_index = table.get_optional_column_index(None, "text")
    if text_index is not None and not _is_flag_column(table, text_index, source):
        _note_unread_columns(table, [text_index], _list_candidates(table, source))
        return [text_index]
    return table.find_nested_columns("text") or _detect_text_columns(table, source)


def _is_flag_column(table: Table, index: int, source: Source) -> bool:
    """Return whether column `index` has only a few short values while another has prose."""
    rows = select_evenly_spaced(len(table.row_numbers), SAMPLE_ROWS)
    sample = table.load_column(index).take(rows).to_pylist()
    values = {cell for cell in sample if cell}
    if 10 * len(values) >= len(sample) or CellType.PROSE in map(infer_cell_type, values):
        return False
    return any(stats.is_prose for stats in _measure_columns(table, source)[0].values())


def _detect_text_columns(table: Table, source: Source) -> list[int]:
    """Return the indices of the text columns of `table`, and add a note. Raise if ambiguous."""
    stats, errors = _measure_columns(table, source)
    prose_indices = [index for index in stats if stats[index].is_prose]
    if errors and not prose_indices:
        raise errors[0]
    abstracts = _find_named_columns(table, ABSTRACT_PATTERN, prose_indices)
    text_index = _find_dominant_column(stats)
    # An abstract takes precedence over longer acknowledgments, but not over the full text.
    if len(abstracts) == 1:
        max_word_count = MUCH_LONGER_RATIO * stats[abstracts[0]].distinct_words_per_cell
        if text_index is None or stats[text_index].distinct_words_per_cell <= max_word_count:
            text_index = abstracts[0]
    if not stats:
        raise DocprismError(
            f"no column contains text (available: {format_list(table.column_names)})."
        )
    if text_index is None:
        ranking = sorted(stats, key=lambda index: -stats[index].mean_word_count)
        names = [
            f"{format_excerpt(table.column_names[index], 35)} "
            f"({stats[index].mean_word_count:.0f} words a row)"
            for index in ranking
        ]
        raise DocprismError(
            f"no column is plainly the text. The candidates are: {format_list(names, 8)}. "
            "Set 'text' to one of them, or to a list of them."
        )
    text_indices = [text_index]
    if abstracts == text_indices:
        parent = table.column_names[text_index].rpartition(".")[0]
        titles = table.find_columns(f"{parent}.title")
        titles += _find_named_columns(table, TITLE_PATTERN, stats)
        text_indices = titles[:1] + text_indices
    alternatives = [index for index in prose_indices if index not in text_indices]

    def format_note(get_title: Callable[[int], str]) -> str:
        note = f"the text was taken from {' and '.join(map(get_title, text_indices))}"
        titles = " or ".join(map(get_title, alternatives[:MAX_SUGGESTED_COLUMNS]))
        return f"{note}; 'text' can also name {titles}" if titles else note

    table.add_note(
        format_note(table.get_column_title), format_note(table.get_unredacted_column_title)
    )
    _note_unread_columns(table, text_indices, alternatives)
    return text_indices


def _find_named_columns(
    table: Table, pattern: re.Pattern[str], indices: Iterable[int]
) -> list[int]:
    """Return those of `indices` whose column has a name or alias that matches `pattern`."""
    names = (
        (index, (table.columns[index].name, *table.columns[index].aliases)) for index in indices
    )
    return [
        index
        for index, aliases in names
        if any(map(pattern.fullmatch, map(normalize_name, aliases)))
    ]


def _note_unread_columns(table: Table, text_indices: list[int], other_indices: list[int]) -> None:
    """Add a note on each prose column of `other_indices` that has much that `text_indices` lack."""
    other_indices = [index for index in other_indices if index not in text_indices]
    if not other_indices:
        return
    text_lengths = sum(_get_lengths(table.columns[index].load_sample()) for index in text_indices)
    for index in other_indices:
        with suppress(DocprismError):  # an unused column cannot make the table unreadable
            sample = table.columns[index].load_sample()
            lengths = _get_lengths(sample)
            if lengths.sum() > MUCH_LONGER_RATIO * np.sum(text_lengths):
                difference = "is much longer than the text"
            elif np.mean((lengths > 0) & (text_lengths == 0)) >= MIN_BLANK_FRACTION:
                difference = "is filled in where the text is blank"
            else:
                continue
            if _compute_text_stats(sample.to_pylist()).is_prose:
                template = f"{{}} was not read, but {difference}. To read it, name it in 'text'"
                titles = table.get_column_title(index), table.get_unredacted_column_title(index)
                table.add_note(*map(template.format, titles))


def _get_lengths(cells: pa.ChunkedArray) -> IntArray:
    return np.asarray(pc.binary_length(cells).fill_null(0))


def _find_dominant_column(stats: dict[int, TextColumnStats]) -> int | None:
    """Return the index in `stats` with by far the most distinct prose, else words, else None."""
    if len(stats) < 2:
        return next(iter(stats), None)
    ranking = sorted(stats, key=lambda index: -stats[index].mean_distinct_word_count)
    top_stats, next_stats = stats[ranking[0]], stats[ranking[1]]
    if top_stats.is_prose:
        if (
            top_stats.mean_distinct_word_count
            >= MIN_WORD_COUNT_RATIO * next_stats.mean_distinct_word_count
        ):
            return ranking[0]
        if next_stats.is_prose:
            return None
    ranking = sorted(stats, key=lambda index: -stats[index].mean_word_count)
    top_stats, next_stats = stats[ranking[0]], stats[ranking[1]]
    is_dominant = top_stats.mean_word_count >= MIN_WORD_COUNT_RATIO * max(
        next_stats.mean_word_count, 1
    )
    has_other_prose = any(stats[index].is_prose for index in ranking[1:])
    return ranking[0] if is_dominant and not has_other_prose else None


def _list_candidates(table: Table, source: Source) -> list[int]:
    """Return the indices of the columns of `table` that could be text, and are no id or label."""
    key_indices = table.find_columns(source.id or "id") + table.find_columns(
        source.label or "label"
    )
    indices = (index for index, column in enumerate(table.columns) if column.could_be_text)
    return [index for index in indices if index not in key_indices]


def _measure_columns(
    table: Table, source: Source
) -> tuple[dict[int, TextColumnStats], list[DocprismError]]:
    """Return statistics by index for the candidate columns of `table`, and any load errors."""
    sample = select_evenly_spaced(len(table.row_numbers), SAMPLE_ROWS)
    stats, errors = {}, []
    for index in _list_candidates(table, source):
        column = table.columns[index]
        try:
            stats[index] = _compute_text_stats(column.load().take(sample).to_pylist())
        except SizeLimitError:
            raise
        except DocprismError as error:
            errors.append(error)
            table.notes.append(f"the column '{column.name}' is not text, and was passed over")
    return stats, errors


def _compute_text_stats(sample: list[str | None]) -> TextColumnStats:
    """Return the statistics of the cells in `sample`.

    Repeated clauses (checkboxes, categories) and lists (references, authors) are not prose.
    """
    cells = [cell[:MAX_CELL_LENGTH] for cell in sample if cell and cell.strip()]
    seen_clauses: set[str] = set()
    total_count, distinct_count, list_count = 0, 0.0, 0
    for cell in cells:
        word_count = 0
        for clause in map(str.strip, CLAUSE_END_PATTERN.split(cell)):
            words = WORD_PATTERN.findall(clause)
            word_count += len(words)
            if clause not in seen_clauses:
                seen_clauses.add(clause)
                distinct_count += len(words) - sum(map(str.istitle, words)) / 2
        total_count += word_count
        separator_count = len(LIST_SEPARATOR_PATTERN.findall(cell))
        list_count += separator_count >= max(2, word_count / MAX_WORDS_PER_LIST_ENTRY)
    if 3 * list_count > 2 * len(cells):
        distinct_count = 0
    words_per_cell = distinct_count / max(len(cells), 1)
    return TextColumnStats(total_count / len(sample), distinct_count / len(sample), words_per_cell)
