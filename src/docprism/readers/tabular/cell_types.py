"""Inference of cell types, which distinguishes headers from data and rows from lines of text."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto

MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
DATE_PREFIX = rf"(?:[A-Z][a-z]{{2,8}},? )??(?:\d\d?[ -])?{MONTH}[ -]"
NUMBER_PATTERN = re.compile(
    rf"(?:[-+$€£]|{DATE_PREFIX})?\d[\d.,:/ T+-]*(?:[%Z]|[APap][Mm])?"
    r"(?: [A-Z]{3,4}[-+\d:]*)?|\.\d+"
)
CJK_PAIR_PATTERN = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]{2}")  # counted as one word
MAX_NAME_WORDS = 4


class CellType(Enum):
    """The type of a cell's content. A name has at most `MAX_NAME_WORDS` words; prose has more."""

    BLANK = auto()
    NUMBER = auto()  # or a date
    NAME = auto()
    PROSE = auto()


def infer_cell_type(cell: str) -> CellType:
    """Return the type of `cell`, inferred from its first 200 characters."""
    prefix = cell.strip()[:200]
    if not prefix:
        return CellType.BLANK
    if NUMBER_PATTERN.fullmatch(prefix):
        return CellType.NUMBER
    word_count = max(len(prefix.split()), len(CJK_PAIR_PATTERN.findall(prefix)))
    return CellType.PROSE if word_count > MAX_NAME_WORDS else CellType.NAME


def get_column_cells(rows: Iterable[Sequence[str]], index: int) -> list[str]:
    """Return cell `index` of each of `rows`, or "" where a row is too short."""
    return [cells[index] if index < len(cells) else "" for cells in rows]


def infer_column_types(rows: Sequence[Sequence[str]]) -> list[set[CellType]]:
    """Return the set of cell types in each column of `rows`."""
    width = max(map(len, rows), default=0)
    return [set(map(infer_cell_type, get_column_cells(rows, index))) for index in range(width)]


def matches_column_types(cells: Sequence[str], column_types: Sequence[set[CellType]]) -> bool:
    """Return whether `cells` conform to `column_types`. A prose column accepts any cell."""
    return all(
        CellType.PROSE in types or infer_cell_type(cell) in types
        for cell, types in zip(cells, column_types, strict=False)
    )
