"""Side tables: files that map document ids to labels, names, clusters or vectors."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from docprism.common.arrays import FloatArray
from docprism.common.formula_escaping import escape_formula
from docprism.config.input_formats import get_source_format
from docprism.config.settings import Source
from docprism.errors import DocprismError, format_list
from docprism.readers import size_limits
from docprism.readers.corpus import Corpus
from docprism.readers.ids_and_labels import read_unique_ids
from docprism.readers.read_errors import translate_read_errors
from docprism.readers.tabular.table import Table
from docprism.readers.tabular.table_formats import parse_table

NO_CLUSTER_VALUE = "-1"
FLOAT_NOTATION_PATTERN = re.compile(r"-?\d+(\.\d*)?[eE][+-]\d\d|-?\d+\.0+")
CONFIG_HINT_PATTERN = re.compile(r"(?<=\.) [^.]*?\b[Ss]et '.*")


def read_id_mapping(path: str, column: str, source: Source) -> dict[str, str | None]:
    """Return the value in `column` for each id of the side table at `path`."""
    with translate_side_table_errors(path):
        table, id_index, value_index = _read_side_table(path, column, source)
        ids = read_unique_ids(table, id_index)
        return dict(zip(ids, table.load_stripped_column(value_index), strict=True))


def read_partition(path: str, source: Source) -> dict[int, dict[str, str | None]]:
    """Return {replicate: {id: cluster}} from `path`. The column `repeat` defaults to 0."""
    with translate_side_table_errors(path):
        table, id_index, cluster_index = _read_side_table(path, "cluster", source)
        replicate_column = table.get_optional_column_index(None, "repeat")
        ids = table.load_stripped_column(id_index)
        clusters = _load_integers(table, cluster_index)
        replicates = (
            ["0"] * len(ids)
            if replicate_column is None
            else _load_integers(table, replicate_column)
        )
        partitions: dict[int, dict[str, str | None]] = {}
        rows = zip(ids, clusters, replicates, strict=True)
        for row, (document_id, cluster, replicate) in enumerate(rows):
            if document_id is None or replicate is None or not replicate.isdecimal():
                missing_field = "id" if document_id is None else "whole number under 'repeat'"
                raise DocprismError(
                    f"{table.describe_row(row)} has no {missing_field}. Fill it in."
                )
            partition = partitions.setdefault(int(replicate), {})
            if document_id in partition:
                raise DocprismError(
                    f"{table.describe_row(row)} gives the id '{document_id}' a second cluster. "
                    "Keep one row for each id, or tell clusterings apart in a column 'repeat'."
                )
            partition[document_id] = None if cluster == NO_CLUSTER_VALUE else cluster
        return dict(sorted(partitions.items()))


def _load_integers(table: Table, index: int) -> list[str | None]:
    """Return column `index`, with floats such as "-1.0" and "-1.000e+00" rewritten as "-1"."""
    return [
        str(float(cell)).removesuffix(".0")
        if cell and FLOAT_NOTATION_PATTERN.fullmatch(cell)
        else cell
        for cell in table.load_stripped_column(index)
    ]


@contextmanager
def translate_side_table_errors(path: str) -> Iterator[None]:
    """Translate errors in reading `path`, dropping advice on config keys: none applies."""
    try:
        with translate_read_errors(path):
            yield
    except DocprismError as error:
        message, hint_count = CONFIG_HINT_PATTERN.subn("", str(error))
        if hint_count:
            message += " Save it as one plain table in CSV."
        raise type(error)(message) from None


def _read_side_table(path: str, column: str, source: Source) -> tuple[Table, int, int]:
    """Return the table at `path` and the indices of its columns `id` and `column`.

    A column that is not found by name defaults to the first unused one.
    """
    side_source = Source(path, language=source.language, text=(column,))
    content = size_limits.decompress_if_gzipped(Path(path).read_bytes())
    table = parse_table(get_source_format(side_source), content, side_source)
    id_index = table.get_optional_column_index(None, "id")
    value_index = table.get_optional_column_index(None, column)
    named_indices = id_index, value_index, table.get_optional_column_index(None, "repeat")
    other_indices = (index for index in range(len(table.columns)) if index not in named_indices)
    id_index = next(other_indices, None) if id_index is None else id_index
    value_index = next(other_indices, None) if value_index is None else value_index
    if id_index is None or value_index is None or not table.row_numbers:
        raise DocprismError(f"the table needs rows with two columns, id and {column}.")
    return table, id_index, value_index


def match_ids(ids: list[str], table_ids: Collection[str], path: str) -> list[str | None]:
    """Return the entry of `table_ids` for each of `ids`: as is, escaped, or its name or stem."""
    matches = []
    for document_id in ids:
        id_path = PurePosixPath(document_id)
        candidates = document_id, escape_formula(document_id), id_path.name, id_path.stem
        matches.append(next((name for name in candidates if name in table_ids), None))
    if not any(matches):
        raise DocprismError(
            f"no id in {Path(path).name} ({format_list(table_ids, max_items=3)}) is a document's "
            f"({format_list(ids, max_items=3)}). Use the documents' ids in its first column."
        )
    return matches


def attach_labels(corpus: Corpus, path: str, source: Source) -> None:
    """Set the labels of `corpus` from the side table at `path`, and note unmatched ids."""
    mapping = read_id_mapping(path, "label", source)
    labels = {name.replace("\\", "/"): label for name, label in mapping.items()}
    matches = match_ids(corpus.ids, labels, path)
    corpus.set_column("label", [match and labels[match] for match in matches])
    if unused_ids := sorted(labels.keys() - set(matches)):
        note = f"{len(unused_ids):,} ids in {Path(path).name} have no document"
        corpus.notes.append(note)
        corpus.unredacted_notes[note] = f"{note}: {format_list(unused_ids, max_items=5)}"


def read_user_vectors(path: str, ids: list[str]) -> FloatArray:
    """Return a row from `path` for each of `ids`: matched by its `id` column, else by order."""
    with translate_read_errors(path):
        if path.lower().endswith(".npy"):
            vectors: FloatArray = np.load(path, allow_pickle=False).astype(np.float64)
        else:
            vectors = _extract_vectors(pq.ParquetFile(path).read(), ids)
        if vectors.ndim != 2 or len(vectors) != len(ids):
            raise DocprismError(
                f"the array's shape is {vectors.shape}, and there are {len(ids)} documents. "
                "Give one row for each, in input order, or Parquet with a column 'id'."
            )
        if invalid_rows := np.flatnonzero(~np.isfinite(vectors).all(axis=1)).tolist():
            raise DocprismError(
                f"the vector of '{ids[invalid_rows[0]]}' has a missing or infinite value."
            )
        return vectors


def _extract_vectors(table: pa.Table, ids: list[str]) -> FloatArray:
    """Return the float and list columns of `table` as a matrix, in the order of `ids`."""
    columns = {name.strip().lower(): table[name] for name in table.column_names}
    numeric_columns = [
        np.array(column.to_pylist(), np.float64).reshape(len(table), -1)
        for name, column in columns.items()
        if name != "id" and (pa.types.is_floating(column.type) or pa.types.is_nested(column.type))
    ]
    if not numeric_columns:
        raise DocprismError("the table has no column of floats or of lists of floats.")
    vectors = np.hstack(numeric_columns)
    if "id" not in columns:
        return vectors
    row_by_id = {str(name): row for row, name in enumerate(columns["id"].to_pylist())}
    if missing_ids := [name for name in ids if name not in row_by_id]:
        raise DocprismError(
            f"the table has no vector for: {format_list(missing_ids, max_items=5)}. Add their rows."
        )
    return vectors[[row_by_id[name] for name in ids]]
