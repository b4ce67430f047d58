"""Conversion of an edge list to a sparse item-by-entity matrix."""

import math
import re
import unicodedata
from collections import Counter
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from docprism.common.arrays import BoolArray, FloatArray, IntArray, SparseMatrix, replace_values
from docprism.common.formula_escaping import escape_formula
from docprism.config.settings import Column, Source
from docprism.errors import DocprismError
from docprism.readers.corpus import Corpus, SkippedInput, build_matrix_corpus, to_string_array
from docprism.readers.side_tables import read_id_mapping
from docprism.readers.tabular.table import Table, normalize_label_case

DECIMAL_COMMA_PATTERN = re.compile(r"\d+,(\d{1,2}|\d{4,})|0,\d+")


def build_edge_corpus(table: Table, source: Source) -> Corpus:
    """Return the edges in `table` as a matrix corpus, pruned to the degrees in `source`."""
    if not table.row_numbers or source.rows is None or source.columns is None:
        raise DocprismError("an edge list needs rows of data and the keys 'rows' and 'columns'.")
    rows, items = _encode_nodes(table, source.rows, "rows")
    columns, entities = _sort_nodes(*_encode_nodes(table, source.columns, "columns"))
    values = np.ones(len(rows)) if source.values is None else _parse_weights(table, source.values)
    matrix = csr_array((values, (rows, columns)), shape=(len(items), len(entities)))
    matrix.eliminate_zeros()
    labels: list[str | None] = [None] * len(items)
    if source.label is not None:
        label_index = table.get_column_index(source.label, "label")
        cells = normalize_label_case(to_string_array(table.load_stripped_column(label_index)))
        for row, label in zip(rows.tolist(), cells.to_pylist(), strict=True):
            labels[row] = labels[row] or label

    core_rows, core_columns = find_dense_core(matrix, source.min_degree, source.min_column_degree)
    if not core_rows.any():
        raise DocprismError(
            "no item is left at that degree. Lower min_degree or min_column_degree."
        )
    terms = list(compress(entities, core_columns))
    corpus = build_matrix_corpus(items, labels, matrix[:, core_columns], terms)
    corpus.filter_rows(pa.array(core_rows))
    table.copy_notes_to(corpus)
    corpus.skipped += [
        SkippedInput(items[index], "under min_degree") for index in np.flatnonzero(~core_rows)
    ]
    if source.names:
        corpus.set_column("name", _read_display_names(corpus.ids, source.names, source))
    return corpus


def find_dense_core(
    matrix: SparseMatrix, min_row_degree: int, min_column_degree: int
) -> tuple[BoolArray, BoolArray]:
    """Return the row and column masks of the bipartite core of `matrix`.

    Rows and columns with fewer entries than their minimum degree are removed until none is left.
    """
    adjacency = replace_values(matrix, np.ones(matrix.nnz))
    rows, columns = np.ones(matrix.shape[0], bool), np.ones(matrix.shape[1], bool)
    while True:
        # With `min_row_degree` 1, an all-zero row is retained and reported as empty.
        new_rows = rows & ((adjacency @ columns >= min_row_degree) | (min_row_degree == 1))
        new_columns = columns & (adjacency.T @ new_rows >= min_column_degree)
        if new_rows.sum() == rows.sum() and new_columns.sum() == columns.sum():
            return rows, columns
        rows, columns = new_rows, new_columns


def _encode_nodes(table: Table, column: Column, key: str) -> tuple[IntArray, list[str]]:
    """Return a node index for each cell of `column` (the config's `key`), and the node names."""
    index = table.get_column_index(column, key)
    cells = pc.utf8_trim_whitespace(pc.fill_null(table.load_column(index), ""))
    if (blank_row := pc.index(cells, "").as_py()) >= 0:
        raise DocprismError(
            f"{table.describe_row(blank_row)} has nothing under '{table.column_names[index]}'. "
            "Fill the cell or delete the row."
        )
    encoded_cells = cells.combine_chunks().dictionary_encode()
    nfc_names = [
        unicodedata.normalize("NFC", name) for name in encoded_cells.dictionary.to_pylist()
    ]
    names = pa.array(nfc_names).dictionary_encode()
    return names.indices.take(encoded_cells.indices).to_numpy(), names.dictionary.to_pylist()


def _sort_nodes(nodes: IntArray, names: list[str]) -> tuple[IntArray, list[str]]:
    """Return `nodes` and `names` renumbered by name, so that they do not depend on row order."""
    order = sorted(range(len(names)), key=names.__getitem__)
    return np.argsort(order)[nodes], [names[index] for index in order]


def _parse_weights(table: Table, column: Column) -> FloatArray:
    """Return `column` as floats. Raise for a cell that is not a finite, nonnegative number."""
    index = table.get_column_index(column, "values")
    cells = [cell or "" for cell in table.load_stripped_column(index)]
    # Commas are decimal only if no cell has a point and one cannot be a thousands separator.
    has_point = any("." in cell for cell in cells)
    has_decimal_commas = not has_point and any(map(DECIMAL_COMMA_PATTERN.fullmatch, cells))
    values = []
    for row, cell in enumerate(cells):
        try:
            value = float(cell.replace(",", ".") if has_decimal_commas else cell)
        except ValueError:
            value = math.nan
        if not 0 <= value < math.inf:
            problem = "negative" if value < 0 else "not a plain number" if cell else "missing"
            raise DocprismError(
                f"{table.describe_row(row)}: the value '{cell}' under "
                f"'{table.column_names[index]}' is {problem}. "
                "Write numbers from 0, such as 1234.5, or remove 'values' to count rows."
            )
        values.append(value)
    return np.array(values)


def _read_display_names(ids: list[str], path: str, source: Source) -> list[str]:
    """Return the name of each of `ids` from `path`, with the id appended to a duplicate name."""
    name_by_id = read_id_mapping(path, "name", source)
    names = [name_by_id.get(item) or name_by_id.get(escape_formula(item)) or item for item in ids]
    counts = Counter(names)
    return [
        name if counts[name] == 1 else f"{name} ({item})"
        for item, name in zip(ids, names, strict=True)
    ]
