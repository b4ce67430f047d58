"""Tests of the workbook, read back with calamine and openpyxl."""

from itertools import repeat
from zipfile import ZipFile

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from docprism.analysis.metadata.breakdowns import compare_cluster_sizes, compute_breakdown
from docprism.common.arrays import encode_one_hot
from docprism.report.excel import sheet_writer, workbook

TEXTS = [
    *("=1+1", "{=SUM(A1)}", "https://example.org/a", "007", "1e5", "TRUE", "<r><t>b</t></r>"),
    *("a & <b>", " two\nlines ", "bell\x07", "_x0041_", "世界 🙂"),
]
LABELS = np.arange(len(TEXTS)) % 2
PASSTHROUGH_COLUMNS = {
    "shop": ["Northgate", "=Southgate"] * 6,
    "stars": list("152514251525"),
    "day": [f"2020-{month:02}-15" for month in range(1, 13)],
}
CLUSTERS = [
    {"cluster": 1, "name": "=lost card", "size": 6, "share": 0.5, "terms": ["lost", "card"]}
    | {"group": 1, "group_name": "cards", "phrases": [], "examples": ["My purse\nis gone"]},
    {"cluster": 2, "name": "fees", "size": 6, "share": 0.5, "terms": ["fee"], "phrases": ["a fee"]}
    | {"group": 1, "group_name": "cards", "examples": ["Why a fee?", "x" * 999]},
]


def build_document_table(texts=TEXTS):
    columns = {"id": [f"{index:03}" for index in range(12)], "cluster": LABELS + 1, "text": texts}
    columns |= {"group": [1] * 12, "subcluster": 1 - LABELS, "outlier": LABELS == 1}
    return pa.table(
        columns | {f"carried:{name}": values for name, values in PASSTHROUGH_COLUMNS.items()}
    )


def write_and_read_workbook(workbook_path, **overrides):
    """Write a workbook to `workbook_path`, and return each sheet as a list of dictionaries."""
    overview = {
        "clusters": CLUSTERS,
        "subclusters": [{"subcluster": 1, "cluster": 1, "name": "stolen", "size": 6}],
        "columns": [
            compute_breakdown(name, pa.array(values), encode_one_hot(LABELS)).record
            for name, values in PASSTHROUGH_COLUMNS.items()
        ],
        "changes": compare_cluster_sizes(np.array([90, 2]), 92, encode_one_hot(LABELS)),
        "themes": [],
        "categories": [],
        "quotations": [],
    }
    table = build_document_table()
    defaults = {"documents": [table[:5], table[5:]], "document_count": 12, "include_text": True}
    workbook.write_workbook(workbook_path, overview, **defaults | overrides)
    reader = CalamineWorkbook.from_path(workbook_path)
    tables = {
        name: reader.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in reader.sheet_names
    }
    return {
        name: [dict(zip(headings, row, strict=True)) for row in rows]
        for name, (headings, *rows) in tables.items()
    }


def get_notes(sheets):
    return " ".join(row["note"] for row in sheets["Notes"])


@pytest.fixture
def workbook_path(tmp_path):
    return tmp_path / "clusters.xlsx"


def test_workbook_contains_clusters_documents_and_breakdowns(workbook_path):
    sheets = write_and_read_workbook(workbook_path)
    titles = "Clusters Subclusters Documents Trends Means Segments Drivers Growth Changes Notes"
    assert list(sheets) == titles.split()
    assert [row["example 1"] for row in sheets["Clusters"]] == ["My purse is gone", "Why a fee?"]
    first, second = sheets["Documents"][:2]
    assert first == {
        "id": "000",
        "cluster": 1,
        "name": "=lost card",
        "group": 1,
        "group name": "cards",
        "subcluster": 1,
        "subcluster name": "stolen",
        "outlier": False,
        "text": "=1+1",
        "shop": "Northgate",
        "stars": "1",
        "day": "2020-01-15",
    }
    assert (second["name"], second["subcluster"], second["subcluster name"]) == ("fees", "", "")
    assert [row["mean"] for row in sheets["Means"]] == pytest.approx([9 / 6, 29 / 6])
    assert [row["clearly"] for row in sheets["Changes"]] == ["shrank", "grew"]


def test_strings_are_not_converted_to_formulas_or_links(workbook_path):
    assert [row["text"] for row in write_and_read_workbook(workbook_path)["Documents"]] == TEXTS
    for sheet in openpyxl.load_workbook(workbook_path):
        assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", sheet.dimensions)
        assert not any(cell.data_type == "f" or cell.hyperlink for row in sheet for cell in row)


def test_xlsxwriter_is_not_patched(workbook_path):
    write_and_read_workbook(workbook_path)
    assert xlsxwriter.workbook.ZipFile is ZipFile


def test_unassigned_document_keeps_its_row(workbook_path):
    table = pa.table({"id": ["a", "b", "c"], "cluster": [0, None, 2]})
    rows = write_and_read_workbook(workbook_path, documents=[table], document_count=3)["Documents"]
    assert [(row["cluster"], row["name"]) for row in rows] == [("", ""), ("", ""), (2, "fees")]


def test_workbook_is_reproducible_without_timestamps(workbook_path):
    write_and_read_workbook(workbook_path)
    other_path = workbook_path.with_name("again.xlsx")
    write_and_read_workbook(other_path)
    assert workbook_path.read_bytes() == other_path.read_bytes()
    assert openpyxl.load_workbook(workbook_path).properties.modified.year == 2000
    assert {member.date_time[0] for member in ZipFile(workbook_path).infolist()} == {1980}


@pytest.mark.parametrize("include_text", [True, False])
def test_input_text_appears_only_with_include_text(workbook_path, include_text):
    sheets = write_and_read_workbook(workbook_path, include_text=include_text)
    assert len(sheets["Documents"]) == len(TEXTS)
    with ZipFile(workbook_path) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    for secret in (b"example.org", b"purse", b"Northgate", b"2020-01-15"):
        assert (secret in content) == include_text


def test_long_text_is_truncated_at_character_boundary(workbook_path):
    table = build_document_table(["🙂" * 20_000, "x" * 32_767, *TEXTS[2:]])
    sheets = write_and_read_workbook(workbook_path, documents=[table])
    assert [row["text"] for row in sheets["Documents"][:2]] == ["🙂" * 16_383, "x" * 32_767]
    assert "were cut there: 1." in get_notes(sheets)


@pytest.mark.parametrize("limit_name", ["MAX_CELLS", "MAX_CHARACTERS"])
def test_documents_are_consumed_only_up_to_limit(workbook_path, monkeypatch, limit_name):
    monkeypatch.setattr(workbook, limit_name, 500)
    sheets = write_and_read_workbook(
        workbook_path, documents=repeat(build_document_table()), document_count=10**9
    )
    assert f"the first {len(sheets['Documents'])} of 1,000,000,000" in get_notes(sheets)


def test_notes_report_excel_row_and_column_limits(workbook_path, monkeypatch):
    monkeypatch.setattr(sheet_writer, "EXCEL_MAX_ROWS", 21)
    monkeypatch.setattr(sheet_writer, "EXCEL_MAX_COLUMNS", 11)
    sheets = write_and_read_workbook(workbook_path)
    assert (len(sheets["Trends"]), len(sheets["Documents"][0])) == (20, 11)
    assert "Trends: Excel holds only the first 20 rows." in get_notes(sheets)
    assert "Documents: Excel holds only the first 11 columns." in get_notes(sheets)
