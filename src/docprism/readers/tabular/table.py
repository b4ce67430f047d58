"""The `Table` class, which every table parser returns: lazily loaded columns of strings."""

import hashlib
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from docprism.common.arrays import IntArray, select_evenly_spaced
from docprism.config.settings import Column
from docprism.errors import DocprismError, format_list, suggest_match
from docprism.readers.corpus import Corpus, SkippedInput, format_excerpt, to_string_array

Item = TypeVar("Item")

BATCH_SIZE = 5000  # rows held as Python objects at a time
SAMPLE_ROWS = 500
DIGEST_PREFIX = "sha256:"
NO_ID = "none"  # the value of the key `id` that selects row numbers


class MissingColumnError(DocprismError):
    """A requested column is absent, although another chunk of the input may have it."""


def normalize_name(name: str) -> str:
    """Return `name` in NFKC, case-folded, and with underscores for whitespace."""
    return "_".join(unicodedata.normalize("NFKC", name).casefold().split())


def hash_column_name(name: str) -> str:
    """Return a digest of `name` that `matches_name` accepts instead of it."""
    return DIGEST_PREFIX + hashlib.sha256(normalize_name(name).encode()).hexdigest()[:16]


def matches_name(name: str, expected: str) -> bool:
    """Return whether `name` matches `expected`, which is a name or its digest."""
    if expected.startswith(DIGEST_PREFIX):
        return hash_column_name(name) == expected
    return normalize_name(name) == normalize_name(expected)


def iter_batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Yield `items` in lists of at most `BATCH_SIZE`."""
    stream = iter(items)
    while batch := list(islice(stream, BATCH_SIZE)):
        yield batch


def format_cell(value: object) -> str:
    """Return `value` as a spreadsheet displays it. Containers give a line for each element."""
    match value:
        case str() if value.isascii():
            return value
        case None:
            return ""
        case float() if value != value:
            return ""
        case float() if value.is_integer():
            return str(int(value))
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case list():
            return "\n".join(map(format_cell, value))
        case dict():
            return "\n".join(map(format_cell, value.values()))
    return str(value).encode(errors="replace").decode()  # JSON allows lone surrogates


def normalize_label_case(labels: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Return `labels` with variants that differ only in case replaced by the most frequent."""
    variants, counts = pc.value_counts(labels).flatten()
    ranked_variants = variants.take(np.argsort(-counts.to_numpy(), kind="stable")).drop_null()
    canonical = {label.casefold(): label for label in reversed(ranked_variants.to_pylist())}
    if len(canonical) == len(ranked_variants):
        return labels
    replacements = to_string_array(
        [canonical[label.casefold()] for label in ranked_variants.to_pylist()]
    )
    return replacements.take(pc.index_in(labels, ranked_variants))


class TableColumn(NamedTuple):
    """A lazily loaded column, so that an unused one costs no memory and raises no error."""

    name: str  # its 1-based number ("1", "2") if it has no header
    load: Callable[[], pa.ChunkedArray]  # large strings; a missing cell is null
    aliases: tuple[str, ...] = ()
    could_be_text: bool = True
    sample_loader: Callable[[], pa.ChunkedArray] | None = None  # set if `load` is expensive

    def load_sample(self) -> pa.ChunkedArray:
        """Return the cells of about `SAMPLE_ROWS` rows, the same for each column of a table."""
        if self.sample_loader:
            return self.sample_loader()
        cells = self.load()
        return cells.take(select_evenly_spaced(len(cells), SAMPLE_ROWS))


def make_column_loader(chunks: list[pa.Array]) -> Callable[[], pa.ChunkedArray]:
    """Return a `TableColumn.load` function for `chunks`, which are already in memory."""
    return lambda: pa.chunked_array(chunks, pa.large_string())


@dataclass
class Table:
    """Columns of strings. `notes`, `unredacted_notes` and `skipped` are as in `Corpus`."""

    columns: list[TableColumn]
    row_numbers: Sequence[int]
    notes: list[str] = field(default_factory=list)
    unredacted_notes: dict[str, str] = field(default_factory=dict)
    skipped: list[SkippedInput] = field(default_factory=list)
    has_inferred_header: bool = False  # the header may be a document, so names are redacted
    default_text_columns: tuple[str, ...] = ()  # set if the format defines the text columns
    file_row_counts: dict[str, int] = field(default_factory=dict)  # for a directory of tables

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    def get_file_indices(self) -> IntArray:
        """Return, for each row, the index of its file in `file_row_counts`."""
        row_counts = list(self.file_row_counts.values())
        return np.repeat(np.arange(len(row_counts), dtype=np.int32), row_counts)

    def describe_row(self, index: int) -> str:
        """Return the location of row `index` for a message, such as "row 3 of a.csv"."""
        location = f"row {self.row_numbers[index]}"
        if self.file_row_counts:
            location += f" of {list(self.file_row_counts)[self.get_file_indices()[index]]}"
        return location

    def find_columns(self, column: Column) -> list[int]:
        """Return the indices of the columns whose name, or else alias, is `column`.

        An integer is a 1-based column number, as is a string of digits that is not a name.
        """
        name = str(column)
        matches = [
            index for index, entry in enumerate(self.columns) if matches_name(entry.name, name)
        ]
        if not matches:
            for index, entry in enumerate(self.columns):
                if any(matches_name(alias, name) for alias in entry.aliases):
                    matches.append(index)
        is_number = isinstance(column, int) or (not matches and column.isdecimal())
        return [int(column) - 1] if is_number and 1 <= int(column) <= len(self.columns) else matches

    def find_nested_columns(self, column: Column) -> list[int]:
        """Return the indices of the fields of `column`, such as `data.title` for `data`."""
        prefix = normalize_name(f"{column}.")
        names = map(normalize_name, self.column_names)
        return [index for index, name in enumerate(names) if name.startswith(prefix)]

    def get_column_index(self, column: Column, key: str) -> int:
        """Return the index of `column`, the value of the config's `key`. Raise unless unique."""
        matches = self.find_columns(column)
        if len(matches) > 1:
            raise DocprismError(
                f"columns {format_list(index + 1 for index in matches)} are all named '{column}'. "
                f"Set '{key}' to the number of the right one."
            )
        if not matches:
            raise MissingColumnError(
                f"there is no column '{column}' (available: {format_list(self.column_names)})."
                f"{suggest_match(str(column), self.column_names)} Set '{key}' to one of them."
            )
        return matches[0]

    def get_optional_column_index(self, column: Column | None, key: str) -> int | None:
        """Return the index of `column`, or if that is None, of any column named `key`."""
        if column is None and not self.find_columns(key):
            return None
        return self.get_column_index(key if column is None else column, key)

    def is_unnamed_column(self, index: int) -> bool:
        """Return whether column `index` has no header."""
        return self.columns[index].name == str(index + 1)

    def get_column_key(self, index: int) -> Column:
        """Return a redacted config value that selects column `index` in another table."""
        name = self.columns[index].name
        if self.find_columns(name) != [index]:
            return index + 1
        if self.has_inferred_header and not self.is_unnamed_column(index):
            return hash_column_name(name)
        return name

    def get_column_title(self, index: int) -> str:
        """Return the title of column `index` for messages, without an inferred header's text."""
        if self.has_inferred_header:
            return f"column {index + 1}"
        return self.get_unredacted_column_title(index)

    def get_unredacted_column_title(self, index: int) -> str:
        """Return the title of column `index` for messages, with its name if it has one."""
        if self.is_unnamed_column(index):
            return f"column {index + 1}"
        return f"the column '{format_excerpt(self.columns[index].name)}'"

    def add_note(self, note: str, unredacted_note: str) -> None:
        """Add `note`, and `unredacted_note` as its form where input text may be shown."""
        self.notes.append(note)
        if unredacted_note != note:
            self.unredacted_notes[note] = unredacted_note

    def load_column(self, index: int) -> pa.ChunkedArray:
        """Return the cells of column `index`."""
        return self.columns[index].load()

    def load_stripped_column(self, index: int) -> list[str | None]:
        """Return the cells of column `index` in NFC and stripped. A blank cell is None."""
        cells = self.load_column(index).to_pylist()
        return [unicodedata.normalize("NFC", cell or "").strip() or None for cell in cells]

    def prefix_skipped_inputs(self, file_name: str) -> list[SkippedInput]:
        """Return the skipped inputs, with `file_name` before each name."""
        return [SkippedInput(f"{file_name}, {name}", reason) for name, reason in self.skipped]

    def copy_notes_to(self, corpus: Corpus) -> None:
        """Set the notes and skipped inputs of `corpus` to this table's."""
        corpus.notes, corpus.unredacted_notes = self.notes, self.unredacted_notes
        corpus.skipped = self.skipped
