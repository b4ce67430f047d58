"""Atomic, versioned files and count tables."""

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse as sp

from docprism.common.arrays import CountMatrices
from docprism.errors import DocprismError
from docprism.storage import file_io
from docprism.storage.matrix_tables import read_counts, write_counts
from support import read_csv

TABLE = pa.table({"x": np.arange(5000.0)})


def test_counts_round_trip(tmp_path):
    counts = CountMatrices(
        sp.csr_array([[0, 0, 0], [3, 1, 2], [0, 4, 0], [0, 0, 0]]),
        sp.csr_array([[0, 0, 0], [1, 0, 2], [0, 0, 0], [0, 0, 0]]),
    )
    write_counts(
        tmp_path / "tf.parquet",
        [counts.select_rows(slice(2)), counts.select_rows(slice(2, 4))],
        (4, 3),
    )
    assert (read_counts(tmp_path / "tf.parquet") != counts.total).nnz == 0
    assert file_io.read_table(tmp_path / "tf.parquet")[0]["repeated"].to_pylist() == [1, 0, 2, 0]


def test_write_csv_rejects_undeclared_column(tmp_path):
    with pytest.raises(KeyError, match="'new' is not declared"):
        file_io.write_csv(tmp_path / "t.csv", ["old"], [{"old": 1, "new": 2}])


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda _: b"",
        lambda data: data[:900] + b"oops" + data[904:],
    ],
)
def test_read_table_reports_damaged_file(tmp_path, damage):
    path = tmp_path / "t.parquet"
    file_io.write_table(path, TABLE)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(DocprismError, match=r"t\.parquet is damaged or cut short\. Delete it"):
        file_io.read_table(path)


def test_readers_reject_newer_format_version(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(file_io, "FORMAT_VERSION", 99)
        file_io.write_table(tmp_path / "t.parquet", TABLE)
        file_io.write_json(tmp_path / "t.json", {})
    for read, name in (file_io.read_table, "t.parquet"), (file_io.read_json, "t.json"):
        with pytest.raises(DocprismError, match=r"format version 99.*Upgrade"):
            read(tmp_path / name)


def test_failed_write_preserves_existing_file(tmp_path):
    file_io.write_text(tmp_path / "t.csv", "old")
    with pytest.raises(ZeroDivisionError):
        file_io.write_csv_rows(tmp_path / "t.csv", ["x"], ([1 / divisor] for divisor in (1, 0)))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_write_csv_escapes_formulas(tmp_path):
    cells = ["=SUM(A1)", "+a", "-a", "@a", " =1", "\tx", "a\r=1", "-5", "a=b"]
    file_io.write_csv_rows(tmp_path / "t.csv", ["=h"], [[cell] for cell in cells])
    expected = ["'" + cell for cell in cells[:6]] + ["a\n=1", "-5", "a=b"]
    assert [row["'=h"] for row in read_csv(tmp_path / "t.csv")] == expected
