"""Readers for document-term matrices, with CLUTO's optional sidecar files."""

import io
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, load_npz

from docprism.common.arrays import SparseMatrix
from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers import size_limits
from docprism.readers.corpus import Corpus, build_matrix_corpus, make_sequential_ids
from docprism.readers.decoding import decode_text, read_nonblank_lines
from docprism.readers.filesystem.file_names import find_sidecar_file


def read_matrix(file_format: str, content: bytes, source: Source) -> Corpus:
    """Return the matrix in `content` as a corpus, with ids, labels and terms from sidecar files."""
    path = Path(source.path)
    matrix = MATRIX_PARSERS[file_format](content, source)
    _check_shape(*matrix.shape)
    matrix = csr_array(matrix)
    matrix.check_format()
    if len(invalid_indices := np.flatnonzero(~np.isfinite(matrix.data) | (matrix.data < 0))):
        row = np.searchsorted(matrix.indptr, invalid_indices[0], side="right")
        raise DocprismError(
            f"row {row} has {matrix.data[invalid_indices[0]]}. Counts must be finite and 0 or more."
        )
    row_count, column_count = matrix.shape
    ids = _read_sidecar(path, "rlabel", row_count, source) or make_sequential_ids(row_count)
    missing_labels: list[str | None] = [None] * row_count
    labels = _read_sidecar(path, "rclass", row_count, source) or missing_labels
    terms = _read_sidecar(path, "clabel", column_count, source) or make_sequential_ids(column_count)
    document_id, id_count = Counter(ids).most_common(1)[0]
    if id_count > 1:
        first_row = ids.index(document_id)
        raise DocprismError(
            f"rows {first_row + 1} and {ids.index(document_id, first_row + 1) + 1} share the id "
            f"'{document_id}'. Give each its own in the .rlabel file."
        )
    return build_matrix_corpus(ids, labels, matrix, terms)


def _check_shape(row_count: int, column_count: int) -> None:
    limit = size_limits.MAX_MATRIX_DIMENSION
    if min(row_count, column_count) < 1 or max(row_count, column_count) > limit:
        raise DocprismError(
            f"the matrix is {row_count:,} by {column_count:,}; each dimension must be "
            f"from 1 to {limit:,}."
        )


def _read_sidecar(
    matrix_path: Path, suffix: str, line_count: int, source: Source
) -> list[str] | None:
    """Return the `line_count` lines of the sidecar file with `suffix`, or None if it is absent."""
    path = find_sidecar_file(matrix_path, suffix)
    if path is None:
        return None
    lines = read_nonblank_lines(path, source)
    if len(lines) != line_count:
        raise DocprismError(
            f"{path.name} has {len(lines):,} lines where the matrix needs {line_count:,}. "
            "Correct or remove that file."
        )
    return lines


def parse_cluto(content: bytes, source: Source) -> SparseMatrix:
    """Return the CLUTO matrix in `content`.

    A line of sizes precedes one line per row: (column, value) pairs, or all values if dense.
    """
    header, *lines = decode_text(content, source).lstrip().splitlines() or [""]
    sizes = [int(size) if size.isdecimal() else -1 for size in header.split()]
    if len(sizes) not in (2, 3) or min(sizes) < 0:
        raise DocprismError(
            "line 1 is not CLUTO's 'rows columns entries'. A MATLAB .mat is not read: "
            "save it as Matrix Market or SciPy .npz."
        )
    row_count, column_count = sizes[:2]
    _check_shape(row_count, column_count)
    if len(lines) < row_count - 1 or any(map(str.strip, lines[row_count:])):
        raise DocprismError(
            f"line 1 promises {row_count:,} rows, and {len(lines):,} lines follow it."
        )
    row_entries = []
    for line_number, line in enumerate([*lines, ""][:row_count], start=2):
        try:
            values = np.array(line.split(), np.float64)
            if len(sizes) == 2:
                values = np.column_stack([np.arange(len(values)) + 1, values.reshape(column_count)])
            pairs = values.reshape(-1, 2)
        except ValueError:
            raise DocprismError(
                f"line {line_number} is not a whole row of numbers. Correct it."
            ) from None
        indices = pairs[:, 0]
        if not ((indices >= 1) & (indices <= column_count) & (indices // 1 == indices)).all():
            raise DocprismError(
                f"line {line_number} names a column outside 1 to {column_count}. Correct it."
            )
        row_entries.append(pairs)
    entries = np.vstack(row_entries)
    if len(sizes) == 3 and len(entries) != sizes[2]:
        raise DocprismError(f"line 1 promises {sizes[2]:,} entries, and it has {len(entries):,}.")
    offsets = np.cumsum([0, *map(len, row_entries)])
    indices = entries[:, 0].astype(int) - 1
    return csr_array((entries[:, 1], indices, offsets), (row_count, column_count))


def parse_matrix_market(content: bytes, source: Source) -> SparseMatrix:
    """Return the Matrix Market matrix in `content`."""
    from scipy.io import mminfo, mmread  # noqa: PLC0415 (slow to import)

    content = decode_text(content, source).strip().encode() + b"\n"
    if mminfo(io.BytesIO(content))[2] > len(content):
        raise DocprismError("the file is truncated: its header declares more entries than bytes.")
    return mmread(io.BytesIO(content))


def parse_npz(content: bytes, _: Source) -> SparseMatrix:
    """Return the sparse matrix that SciPy saved as `content`."""
    size_limits.check_zip_expansion("the file", content)
    return load_npz(io.BytesIO(content))


MATRIX_PARSERS: dict[str, Callable[[bytes, Source], SparseMatrix]] = {
    "cluto": parse_cluto,
    "mtx": parse_matrix_market,
    "npz": parse_npz,
}
