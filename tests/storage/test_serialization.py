"""Nested values round-trip, and a file of another type than the expected one is damaged."""

import json
import weakref
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse as sp

from docprism.common.arrays import CountMatrices, IntArray
from docprism.errors import CorruptFileError
from docprism.storage import file_io, serialization
from docprism.storage.fit_metadata import read_fit_metadata
from docprism.storage.serialization import read_value, write_value
from docprism.storage.value_files import ValueFile, bind_value_files, read_all_items


class Point(NamedTuple):
    x: int
    y: int


class Nested(NamedTuple):
    counts: CountMatrices | None
    arrays: tuple[np.ndarray, ...]
    texts: pa.Array
    plain: list


@pytest.fixture
def path(tmp_path):
    return tmp_path / "value.parquet"


def test_nested_value_round_trips(path, monkeypatch):
    monkeypatch.setattr(serialization, "MAX_CELL_BYTES", 100)
    matrix, texts = sp.random_array((9, 4), density=0.5, format="csr", rng=0), ["é", ""]
    value = Nested(
        CountMatrices(matrix, matrix[:0]),
        (np.arange(600, dtype=np.float32).reshape(20, 30).T, np.zeros((0, 3), bool)),
        pa.array(["x", *texts], pa.large_string())[1:],
        [None, 2**64 - 1, {"tuple": "a key that equals a node kind"}, np.int8(3)],
    )
    write_value(path, value)
    actual = read_value(path, Nested)
    assert (actual.counts.total != matrix).nnz == 0
    assert actual.counts.repeated.shape == (0, 4)
    for actual_array, expected_array in zip(actual.arrays, value.arrays, strict=True):
        np.testing.assert_array_equal(actual_array, expected_array, strict=True)
    assert (actual.texts.to_pylist(), actual.plain) == (texts, value.plain)


def test_write_value_keeps_no_reference_to_arrays(path):
    array = np.zeros(100, np.uint8)
    reference = weakref.ref(array)
    write_value(path, [array])
    del array
    assert reference() is None


def test_renamed_class_reads_existing_file(path):
    class Renamed(NamedTuple):
        x: int
        y: int

    write_value(path, [Point(1, 2)])
    assert [(type(item), item.y) for item in read_value(path, list[Renamed])] == [(Renamed, 2)]


@pytest.mark.parametrize(
    ("value", "expected_type"),
    [
        (Point(1, 2), CountMatrices),
        (Point(1, 2), IntArray),
        (Point(1, 2), list[Point]),
        (None, Point),
        ({"x": 1, "y": 2}, Point),
        ([Point(1, 2)], Point | None),
        ([Point(1, 2)], list[IntArray]),
        ([np.zeros(2)], list[Point]),
    ],
)
def test_read_value_rejects_another_type(path, value, expected_type):
    write_value(path, value)
    with pytest.raises(CorruptFileError):
        read_value(path, expected_type)


def test_read_value_rejects_class_name_of_release_0_2(path):
    structure = json.dumps({"steps.answer:Point": {"x": 1, "y": 2}}).encode()
    table = pa.table([["outline"], [structure]], schema=serialization.SCHEMA)
    file_io.write_table(path, table, value_starts=[0, 1])
    with pytest.raises(CorruptFileError):
        read_value(path, Point)


def test_read_fit_metadata_rejects_missing_key(tmp_path):
    file_io.write_json(tmp_path / "fit.json", {"fingerprint": "abc"})
    with pytest.raises(CorruptFileError):
        read_fit_metadata(tmp_path / "fit.json")


def test_bind_value_files_converts_annotated_paths(path, tmp_path):
    @bind_value_files
    def main(points: list[ValueFile[list[Point]]], log: Path, output: ValueFile[Point | None]):
        output.write(None)
        log.write_text(str(output.read()))
        output.write(Point(len(read_all_items(points)), 0))

    write_value(path, [Point(1, 2)])
    main(points=[path, path], log=tmp_path / "log", output=tmp_path / "output")
    assert (tmp_path / "log").read_text() == "None"
    assert read_value(tmp_path / "output", Point) == Point(2, 0)
