"""Results that a release stored must open in every later one. Never regenerate these files."""

from pathlib import Path

import pyarrow.csv
import pytest

import docprism
from docprism.storage.file_io import read_metadata
from support import read_csv

FORMAT_1, FORMAT_2, FORMAT_3, FORMAT_4, FORMAT_5 = (
    Path(__file__).with_name(f"format-{i}") for i in "12345"
)


@pytest.mark.parametrize("directory", ["results/notes", "paper"])
def test_format_1_model_reproduces_its_assignments(directory):
    actual = docprism.load(FORMAT_1 / directory).assign(FORMAT_1 / "notes.csv").to_pylist()
    assert [(row["id"], row["cluster"], row["probability"]) for row in actual] == [
        (row["id"], int(row["cluster"]), float(row["probability"]))
        for row in read_csv(FORMAT_1 / directory / "assignments.csv")
    ]


def test_edited_format_2_model_reproduces_its_assignments():
    texts = [row["text"] for row in read_csv(FORMAT_1 / "notes.csv")]
    expected = pyarrow.csv.read_csv(FORMAT_2 / "assignments.csv")
    actual = docprism.load(FORMAT_2).assign(texts)
    for column in "cluster", "probability", "cluster_name", "outlier":
        assert actual[column].to_pylist() == expected[column].to_pylist()


def test_format_3_model_above_its_budget_reproduces_its_assignments():
    """The texts are fitted ones, with and without an embedding, and new ones of unknown terms."""
    assert read_metadata(FORMAT_3 / "model.parquet")["format_version"] == 3
    expected = pyarrow.csv.read_csv(FORMAT_3 / "assignments.csv")
    actual = docprism.load(FORMAT_3, FORMAT_3 / "encoder").assign(expected["text"].to_pylist())
    for column in "cluster", "probability", "cluster_name", "outlier":
        assert actual[column].to_pylist() == expected[column].to_pylist()


def test_format_4_model_reproduces_its_assignments():
    """It has categories, examples, learned moves and an adopted theme."""
    assert read_metadata(FORMAT_4 / "model.parquet")["format_version"] == 4
    expected = pyarrow.csv.read_csv(FORMAT_4 / "assignments.csv")
    actual = docprism.load(FORMAT_4).assign(expected["text"].to_pylist())
    for column in "cluster", "probability", "cluster_name", "outlier":
        assert actual[column].to_pylist() == expected[column].to_pylist()


def test_format_5_model_reproduces_its_passages():
    """It has categories without further clusters, coded documents, and moves of both kinds."""
    assert read_metadata(FORMAT_5 / "model.parquet")["format_version"] == 5
    texts = [row["text"] for row in read_csv(FORMAT_5 / "texts.csv")]
    for name in "memberships", "passages":
        actual = docprism.load(FORMAT_5).assign(texts, name)
        assert actual.equals(pyarrow.csv.read_csv(FORMAT_5 / f"{name}.csv").cast(actual.schema))


def test_all_format_1_tables_open():
    directory = FORMAT_1 / "results/notes"
    results = docprism.load(directory)
    assert results.counts().sum(axis=1).tolist() == results.table("documents")["length"].to_pylist()
    table_paths = [path for path in directory.rglob("*") if path.suffix in (".csv", ".parquet")]
    assert len(table_paths) > 15
    for path in table_paths:
        assert results.table(str(path.relative_to(directory).with_suffix(""))).column_names
    assert len(results.table("nmi")) == 1
