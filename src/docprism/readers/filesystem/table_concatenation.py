"""Concatenation of a directory's tables into one table."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import chain, islice

import pyarrow as pa

from docprism.config.settings import Source
from docprism.errors import format_list
from docprism.readers.corpus import SkippedInput, to_string_array
from docprism.readers.read_errors import translate_read_errors
from docprism.readers.read_options import apply_fitted_columns
from docprism.readers.tabular.record_tables import select_fields
from docprism.readers.tabular.table import SAMPLE_ROWS, Table, TableColumn, normalize_name
from docprism.readers.tabular.text_column_detection import select_text_columns

PARTITION_PATTERN = re.compile(r"(?:^|/)(\w+)=([^/]*)(?=/)")  # Hive-style, as Spark writes
MAX_NOTES = 5
MAX_SAMPLED_FILES = 5
NO_TEXT_COLUMN_REASON = "a table without the column that is read"


def concatenate_tables(
    tables: Mapping[str, Table], source: Source, fitted_source: Source | None
) -> tuple[Table, Source]:
    """Return the rows of `tables` that have the text, and `source` with its columns resolved."""
    combined_table = _stack_tables(tables, source)
    note_count = len(combined_table.notes)
    source = apply_fitted_columns(fitted_source, source, combined_table)
    if source.rows is None:
        required_indices = select_text_columns(combined_table, source)
    else:
        required_indices = [combined_table.get_column_index(source.rows, "rows")]
    keys = _get_column_keys(combined_table)
    required_keys = {keys[index] for index in required_indices}
    selected_columns = {
        name: part for name, part in tables.items() if required_keys & set(_get_column_keys(part))
    }
    table = _stack_tables(selected_columns, source)
    table.notes += combined_table.notes[note_count:]
    table.unredacted_notes |= combined_table.unredacted_notes
    table.skipped += [
        SkippedInput(name, NO_TEXT_COLUMN_REASON) for name in tables if name not in selected_columns
    ]
    if source.rows is None:
        numbers = {key: index + 1 for index, key in enumerate(_get_column_keys(table))}
        source = source._replace(text=tuple(numbers[keys[index]] for index in required_indices))
    return table, source


def propagate_header(tables: Iterable[Table]) -> None:
    """Copy the column names of the first of `tables` to those of equal width without a header."""
    first_table, *other_tables = tables
    for table in other_tables:
        width = len(table.columns)
        if width == len(first_table.columns) and all(map(table.is_unnamed_column, range(width))):
            pairs = zip(first_table.columns, table.columns, strict=True)
            table.columns = [
                header._replace(load=column.load, sample_loader=column.sample_loader)
                for header, column in pairs
            ]


def _get_column_keys(table: Table) -> list[str]:
    """Return a key for each column of `table`: its normalized name, made unique with spaces."""
    counts: Counter[str] = Counter()
    keys = []
    for name in map(normalize_name, table.column_names):
        keys.append(name + " " * counts[name])
        counts[name] += 1
    return keys


def _stack_tables(tables: Mapping[str, Table], source: Source) -> Table:
    """Return the rows of `tables` as one table, with columns for the file and its partitions."""
    row_counts = {name: len(table.row_numbers) for name, table in tables.items()}
    columns: dict[str, dict[str, TableColumn]] = {}
    for name, table in tables.items():
        for key, column in zip(_get_column_keys(table), table.columns, strict=True):
            columns.setdefault(key, {})[name] = column
        for key, cell in [*PARTITION_PATTERN.findall(name), ("file", name)]:
            constant_column = _make_constant_column(key, cell, row_counts[name])
            columns.setdefault(normalize_name(key), {}).setdefault(name, constant_column)
    total_rows = sum(row_counts.values())
    fill_counts = {key: sum(map(row_counts.__getitem__, parts)) for key, parts in columns.items()}
    stacked_columns = [
        next(iter(columns[key].values()))._replace(
            load=partial(_load_stacked_column, columns[key], row_counts),
            sample_loader=partial(_load_stacked_sample, columns[key], row_counts),
        )
        for key in sorted(select_fields(fill_counts, total_rows, source), key="file".__eq__)
    ]
    default_text_counts: Counter[tuple[str, ...]] = Counter()
    for name, table in tables.items():
        default_text_counts[table.default_text_columns] += row_counts[name]
    combined_table = Table(
        stacked_columns,
        array("q", chain.from_iterable(table.row_numbers for table in tables.values())),
        has_inferred_header=any(table.has_inferred_header for table in tables.values()),
        default_text_columns=default_text_counts.most_common(1)[0][0],
        file_row_counts=row_counts,
    )
    for name, table in tables.items():
        combined_table.skipped += table.prefix_skipped_inputs(name)
    _merge_notes(tables, combined_table)
    return combined_table


def _make_constant_column(name: str, cell: str, row_count: int) -> TableColumn:
    return TableColumn(
        name, lambda: pa.chunked_array([to_string_array([cell] * row_count)]), could_be_text=False
    )


def _load_stacked_column(
    column_by_file: Mapping[str, TableColumn], row_counts: Mapping[str, int]
) -> pa.ChunkedArray:
    """Return the columns in `column_by_file` concatenated, with nulls for a file without one."""
    chunks = []
    for name, row_count in row_counts.items():
        if name in column_by_file:
            with translate_read_errors(name):
                chunks += column_by_file[name].load().chunks
        else:
            chunks.append(pa.nulls(row_count, pa.large_string()))
    return pa.chunked_array(chunks, pa.large_string())


def _load_stacked_sample(
    column_by_file: Mapping[str, TableColumn], row_counts: Mapping[str, int]
) -> pa.ChunkedArray:
    """Return the samples of the columns in `column_by_file`, for the first few files."""
    sample_counts = {
        name: min(row_count, SAMPLE_ROWS)
        for name, row_count in islice(row_counts.items(), MAX_SAMPLED_FILES)
    }
    samples = {name: part._replace(load=part.load_sample) for name, part in column_by_file.items()}
    return _load_stacked_column(samples, sample_counts)


def _merge_notes(tables: Mapping[str, Table], combined_table: Table) -> None:
    """Add each distinct note of `tables` to `combined_table`, prefixed with its files' names."""
    files_by_note: dict[str, list[str]] = {}
    for name, table in tables.items():
        for note in table.notes:
            files_by_note.setdefault(note, []).append(name)
    for note, names in islice(files_by_note.items(), MAX_NOTES):
        prefix = format_list(names, max_items=1)
        unredacted_note = tables[names[0]].unredacted_notes.get(note, note)
        combined_table.add_note(
            f"{prefix}: {note}", unredacted_note and f"{prefix}: {unredacted_note}"
        )
    if (omitted_count := len(files_by_note) - MAX_NOTES) > 0:
        combined_table.notes.append(f"{omitted_count:,} more notes are about other files")
