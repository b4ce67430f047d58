"""Construction of a table from records, whose fields may vary."""

from collections.abc import Iterable, Mapping
from functools import cache, partial

import numpy as np
import pyarrow as pa

from docprism.config.settings import Source
from docprism.readers.corpus import to_string_array
from docprism.readers.tabular.header_detection import get_known_column_names
from docprism.readers.tabular.table import (
    Table,
    TableColumn,
    format_cell,
    iter_batches,
    normalize_name,
)

MAX_RARE_FIELDS = 100  # the limit on fields that fewer than RARE_FIELD_FRACTION of the rows have
RARE_FIELD_FRACTION = 0.05


def build_table_from_records(records: Iterable[Mapping[str, str]], source: Source) -> Table:
    """Return `records` as a table, stored sparsely so that absent cells use no memory."""
    name_by_key: dict[str, str] = {}
    get_name = cache(lambda key: name_by_key.setdefault(normalize_name(key), format_cell(key)))
    parts: dict[str, list[tuple[pa.Array, pa.Array]]] = {}
    row_count = 0
    for batch in iter_batches(records):
        columns: dict[str, dict[int, str]] = {}
        for row, record in enumerate(batch, start=row_count):
            for key, cell in record.items():
                columns.setdefault(get_name(key), {})[row] = cell
        for name, cells in columns.items():
            part = pa.array(list(cells), pa.int64()), to_string_array(list(cells.values()))
            parts.setdefault(name, []).append(part)
        row_count += len(batch)
    fill_counts = {name: sum(len(rows) for rows, _ in parts[name]) for name in parts}
    table_columns = [
        TableColumn(name, partial(_densify_column, parts[name], row_count))
        for name in select_fields(fill_counts, row_count, source)
    ]
    return Table(table_columns, range(1, row_count + 1))


def select_fields(fill_counts: Mapping[str, int], row_count: int, source: Source) -> list[str]:
    """Return the names in `fill_counts` that `source` requests or that are not too rare.

    Without the limit, records that each have a new field would use quadratic memory.
    """
    known_names = get_known_column_names(source)
    rare_names = [
        name
        for name, fill_count in fill_counts.items()
        if fill_count < RARE_FIELD_FRACTION * row_count
    ]
    dropped_names = set(sorted(rare_names, key=lambda name: -fill_counts[name])[MAX_RARE_FIELDS:])
    return [
        name
        for name in fill_counts
        if name not in dropped_names or normalize_name(name) in known_names
    ]


def _densify_column(parts: list[tuple[pa.Array, pa.Array]], row_count: int) -> pa.ChunkedArray:
    """Return a column of `row_count` cells from `parts`, which are (row indices, cells) pairs."""
    cells = pa.chunked_array([cells for _, cells in parts])
    if len(cells) == row_count:
        return cells
    indices = np.full(row_count, -1)
    indices[np.concatenate([rows.to_numpy() for rows, _ in parts])] = np.arange(len(cells))
    return cells.take(pa.array(indices, mask=indices < 0))
