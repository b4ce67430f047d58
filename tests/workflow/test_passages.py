"""Passages through the real workflow and commands, against the estimator."""

import csv

import numpy as np
import pandas as pd
import pytest
from planted import generate_mixtures
from python_calamine import CalamineWorkbook
from tiny_encoder import write_tiny_encoder

from docprism import DocumentClusterer
from support import (
    count_jobs_by_rule,
    read_csv,
    read_parquet,
    run_docprism,
    run_snakemake,
    write_csv,
    write_document_directory,
)

pytestmark = pytest.mark.long

TEXTS, HAS_THEME = generate_mixtures(np.random.default_rng(0), 400, "abcd")
CODES = ["|".join(np.array([*"ABCD"])[row]) for row in HAS_THEME[:50]] + [""] * 354
TEXTS = [f"😀 {text} Thanks." for text in TEXTS] + ["", "Thanks!", TEXTS[0], ""]
FRAME = pd.DataFrame({"id": [f"r{row}" for row in range(404)], "text": TEXTS, "code": CODES})
FRAME["rating"] = np.random.default_rng(1).integers(1, 6, 404)
KEYS = {"text_unit": "passage", "carry": ["rating"], "example_column": "code"}
TABLES = "assignments", "memberships", "passages"


def build_config(project):
    return {
        "collections": {
            "table": {"path": str(project / "table.csv"), **KEYS},
            "files": {"path": str(project / "files"), "text_unit": "passage", "clusters": 4},
            "child": {"from": {"collection": "table", "clusters": [1, 2]}, "clusters": 4},
        },
        "embeddings": str(project / "encoder"),
        "embedding_budget": 5000,
        "shard_megabytes": 0.004,
        "dims": [5],
        "seeds": 1,
        "topics": {"axes": [3], "methods": ["pca"], "seeds": 1},
    }


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = tmp_path_factory.mktemp("passages")
    write_csv(project / "table.csv", FRAME.columns, FRAME.to_numpy().tolist())
    write_document_directory(project / "files", [("ab"[len(text) % 2], text) for text in TEXTS])
    write_tiny_encoder(project / "encoder")
    process = run_snakemake(project / "run", build_config(project))
    assert count_jobs_by_rule(process)["read_shard"] > 3
    assert len(list((project / "run/results/table/work/predictions").iterdir())) > 1
    return project


def test_sharded_run_equals_the_estimator(project):
    params = {"embeddings": str(project / "encoder"), "embedding_budget": 5000, **KEYS}
    model = DocumentClusterer(**params).fit(FRAME)
    for name in TABLES:
        expected = model.assignments_ if name == "assignments" else model.table(name)
        stored = read_parquet(project / f"run/results/table/{name}.parquet")
        assert stored == expected.drop_columns("label").to_pylist()
    sizes = [int(row["size"]) for row in read_csv(project / "run/results/table/clusters.csv")]
    assert sizes == model.clusters_["size"].to_pylist()


@pytest.mark.parametrize("name", TABLES)
def test_assign_splits_as_the_run_did(project, name):
    directory = project / "run/results/files"
    output = run_docprism("assign", directory, project / "files", "--table", name).stdout
    assert list(csv.DictReader(output.splitlines())) == read_csv(directory / f"{name}.csv")


def test_workbook_and_subset_count_documents(project):
    directory = project / "run/results"
    sheet = CalamineWorkbook.from_path(directory / "table/clusters.xlsx").get_sheet_by_name(
        "Mentions", load_merged_cells=False
    )
    _, *rows = sheet.to_python()
    pairs = {(row[0], number) for row in rows for number, cell in enumerate(row) if cell == 1}
    memberships = read_parquet(directory / "table/memberships.parquet")
    assert (len(rows), pairs) == (404, {(row["id"], row["cluster"]) for row in memberships})
    parents = read_parquet(directory / "table/assignments.parquet")
    ids = [row["id"] for row in parents if row["cluster"] in (1, 2)]
    spans = [
        [(row["id"], row["start"]) for row in read_parquet(path) if row["id"] in ids]
        for path in (directory / "table/passages.parquet", directory / "child/documents.parquet")
    ]
    assert spans[0] == spans[1]


def test_edits_and_stored_model_keep_the_unit(project, tmp_path):
    table, directory = project / "table.csv", tmp_path / "first/results/table"
    flags = "--text-unit", "passage", "-k", 4, "--embeddings", project / "encoder"
    run_docprism("run", table, *flags, "-o", tmp_path / "first")
    passage = read_parquet(directory / "passages.parquet")[0]
    target = 3 if passage["cluster"] == 4 else 4
    run_docprism("edit", directory, "--merge", "1,2", "--move", f"r0@0={target}", "--move", "r9=3")
    assert read_parquet(directory / "passages.parquet")[0]["cluster"] == target
    memberships = read_parquet(directory / "memberships.parquet")
    assert [(row["cluster"], row["weight"]) for row in memberships if row["id"] == "r9"] == [(3, 1)]
    hits = list(
        csv.DictReader(run_docprism("search", directory, "--similar-to", "r1").stdout.split("\n"))
    )
    assert all(row["text"] in TEXTS[int(row["id"][1:])][:-1] for row in hits) and len(hits) == 10

    run_docprism("run", table, "--model", directory, "-o", tmp_path / "later")
    later = tmp_path / "later/results/table"
    assert read_parquet(later / "memberships.parquet") == memberships
    assert all(row["before"] == row["after"] for row in read_csv(later / "changes.csv"))


def test_ranking_scores_every_repeat_by_passage(project, tmp_path):
    collection = {"path": str(project / "files"), "text_unit": "passage"}
    run_snakemake(tmp_path, {"collections": {"c": collection}, "clusters": [4], "repeats": 2})
    rows = read_csv(tmp_path / "results/tables/replicates.csv")
    passage_count = len(read_csv(tmp_path / "results/c/passages.csv"))
    assert [int(row["labelled"]) for row in rows if row["method"] == "answer"] == [
        passage_count
    ] * 2


def test_return_to_whole_documents_leaves_no_stale_passages(project, tmp_path):
    config = {"collections": {"c": {"path": str(project / "table.csv"), "text_unit": "passage"}}}
    run_snakemake(tmp_path, config | {"clusters": [4]})
    del config["collections"]["c"]["text_unit"]
    run_snakemake(tmp_path, config | {"clusters": [4]})
    assert [read_csv(tmp_path / f"results/c/{name}.csv") for name in TABLES[1:]] == [[], []]
