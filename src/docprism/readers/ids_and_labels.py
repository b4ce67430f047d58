"""Resolution of ids and labels, which depends on all documents of a collection."""

import os
import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from docprism.common.arrays import IntArray
from docprism.config.settings import Source
from docprism.errors import DocprismError, format_list
from docprism.readers.corpus import to_string_array
from docprism.readers.tabular.table import NO_ID, Table

SPLIT_NAME_PATTERN = re.compile(
    r"(.*[-_. ])?(train(ing)?|test(ing)?|dev|val(id(ation)?)?)", re.IGNORECASE
)


def resolve_row_ids(
    cells: pa.ChunkedArray, column_name: str | None, is_requested: bool, table: Table
) -> pa.Array:
    """Return an id for each row of `table`: its entry in `cells`, or else its row number.

    `column_name` is the id column, if any. If `is_requested`, invalid ids raise an error.
    """
    if column_name is not None:
        codes = _factorize_cells(cells)
        if not is_requested and _is_unique_per_file(cells, codes, table):
            table.notes.append("its files use the same ids, so each id starts with its file's name")
            file_names = to_string_array(list(table.file_row_counts)).take(table.get_file_indices())
            return pc.binary_join_element_wise(file_names, cells, pa.scalar("#", cells.type))
        if is_requested or _is_id_column(cells, codes):
            _check_ids(cells, codes, column_name, table.describe_row)
            return cells
        table.notes.append("the column 'id' does not hold ids, so documents go by number")
    return pa.array(np.arange(1, len(cells) + 1)).cast(pa.large_string())


def read_unique_ids(table: Table, index: int) -> list[str]:
    """Return column `index` of `table` as ids. Raise if one is missing or duplicated."""
    cells = to_string_array(table.load_stripped_column(index))
    _check_ids(cells, _factorize_cells(cells), table.column_names[index], table.describe_row)
    ids: list[str] = cells.to_pylist()
    return ids


def _factorize_cells(cells: pa.ChunkedArray) -> IntArray:
    """Return dense codes from 1, equal for equal `cells`. Sorting uses less memory than hashing."""
    codes: IntArray = pc.rank(cells, tiebreaker="dense").to_numpy().astype(np.int32)
    return codes


def _is_unique_per_file(cells: pa.ChunkedArray, codes: IntArray, table: Table) -> bool:
    """Return whether `cells` has duplicates across files, but none within a file."""
    if len(table.file_row_counts) < 2 or cells.null_count or codes.max() == len(codes):
        return False
    pairs = table.get_file_indices().astype(np.int64) << 32 | codes
    pairs.sort()
    return bool(np.diff(pairs).all())


def _is_id_column(cells: pa.ChunkedArray, codes: IntArray) -> bool:
    """Return whether `cells` has few enough duplicates, blanks and lists to be meant as ids."""
    list_count = pc.sum(pc.match_substring(cells, "; ")).as_py() or 0
    error_count = len(cells) - int(codes.max()) + bool(cells.null_count)
    has_few_errors = error_count <= max(1, len(cells) // 10)
    return has_few_errors and len(cells) > 2 * max(list_count, error_count - 1)


def _check_ids(
    cells: pa.ChunkedArray, codes: IntArray, name: str, describe_row: Callable[[int], str]
) -> None:
    """Raise for the first missing or duplicate id in `cells`, the column `name`."""
    if not cells.null_count and codes.max(initial=0) == len(codes):
        return
    first_indices = np.unique(codes, return_index=True)[1][codes - 1]
    index = int(((first_indices != np.arange(len(codes))) | np.asarray(cells.is_null())).argmax())
    hint = (
        f"Give each row its own '{name}'. Or set 'id' to another column, or to {NO_ID} to number "
        "the rows."
    )
    if not cells[index].is_valid:
        raise DocprismError(f"{describe_row(index)} has no id. {hint}")
    row_pair = int(first_indices[index]), index
    rows = " and ".join(describe_row(row).removeprefix("row ") for row in row_pair)
    raise DocprismError(f"rows {rows} share the id '{cells[index].as_py()}'. {hint}")


def strip_common_directories(paths: pa.Array) -> pa.Array:
    """Return `paths` without the leading directories that they all have."""
    prefix = os.path.commonprefix(list(pc.min_max(paths).as_py().values()))  # noqa: RUF071
    return pc.utf8_slice_codeunits(paths, prefix.rfind("/") + 1) if "/" in prefix else paths


def get_directory_labels(paths: pa.Array, source: Source) -> tuple[pa.Array, list[str]]:
    """Return the directory at depth `source.label` of each of `paths`, and notes on the depth."""
    if isinstance(source.label, str):
        raise DocprismError(
            f"a directory has no column '{source.label}'. Its labels are its subdirectories: "
            "give 'label' as a depth, such as 2, or name a table of labels with 'labels'."
        )

    def extract_directories(depth: int) -> pa.Array:
        pattern = f"^{'[^/]*/' * (depth - 1)}(?P<directory>[^/]*)/"
        return pc.struct_field(pc.extract_regex(paths, pattern), "directory")

    labels = extract_directories(source.label or 1)
    names = labels.unique().drop_null().sort().to_pylist()
    if source.label is None and names and all(map(SPLIT_NAME_PATTERN.fullmatch, names)):
        note = f"{format_list(names)} are splits, so labels come from the folders inside them"
        return extract_directories(2), [note]
    return labels, []
