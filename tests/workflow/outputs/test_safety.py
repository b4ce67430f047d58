"""A run replaces or deletes only the files that it wrote, and marks outdated results."""

import json
import os
import shutil
import sys
import time

import pytest

from docprism.cli.collection_naming import build_collection_entry
from docprism.config.resolution import resolve_config
from docprism.workflow.outputs import input_provenance, manifest
from support import (
    ROOT,
    generate_documents,
    read_csv,
    run_docprism,
    run_process,
    run_snakemake,
    write_csv,
)

FAST_CONFIG = {"clusters": [3], "dims": [4], "seeds": 1, "embeddings": "none"}
FORMAT_1_DIRECTORY = ROOT / "tests/storage/format-1"
MODULE_SNAKEFILE = """
import docprism

module topics:
    snakefile: docprism.snakefile()
    config: {config}
    prefix: "topics"

use rule * from topics as topics_*
"""


def write_table(path, document_count=30, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_csv(path, ["label", "text"], generate_documents(document_count, seed))


def build_config(path, name="c"):
    return FAST_CONFIG | {"collections": {name: {"path": str(path)}}}


def read_contents(directory):
    return {file: file.is_file() and file.read_bytes() for file in directory.rglob("*")}


def run_command(directory, *arguments, succeeds=True):
    (directory / "quick.json").write_text(json.dumps(FAST_CONFIG))
    flags = "--configfile", "quick.json", "-c", "1", "-o", "out"
    return run_docprism("run", *arguments, *flags, cwd=directory, succeeds=succeeds)


@pytest.mark.parametrize("entry_point", ["launcher", "dry run", "snakemake", "module"])
def test_user_directory_is_rejected_and_unchanged(tmp_path, entry_point):
    config = build_config(write_table(tmp_path / "t.csv"))
    directory = tmp_path / ("topics" if entry_point == "module" else "out")
    (directory / "results/figures").mkdir(parents=True)
    (directory / "results/figures/thesis.png").write_text("mine")
    (directory / "results/provenance.json").write_text("[1, 2]")
    user_directory = directory / "results" if entry_point == "snakemake" else directory
    original_contents = read_contents(user_directory)
    if entry_point == "snakemake":
        result = run_snakemake(directory, config, succeeds=False)
    elif entry_point == "module":
        (tmp_path / "Snakefile").write_text(MODULE_SNAKEFILE.format(config=config))
        result = run_process([sys.executable, "-m", "snakemake", "-c1"], False, cwd=tmp_path)
    else:
        flags = ["-n"] if entry_point == "dry run" else []
        result = run_command(tmp_path, "t.csv", *flags, succeeds=False)
    assert "did not write (figures, provenance.json)" in result.stderr
    assert "-o DIR" in result.stderr
    assert read_contents(user_directory) == original_contents


@pytest.mark.long
def test_reruns_mark_outdated_results_and_preserve_user_files(tmp_path):
    """Several scenarios share one directory, since each real run takes seconds."""
    results = tmp_path / "out/results"
    report, assignments = results / "report.html", results / "data/assignments.csv"
    write_table(tmp_path / "data.2023.csv")
    run_command(tmp_path, "data.2023.csv")
    original = assignments.read_bytes()

    # The user saves a file in every directory, and modifies one output.
    directories = [results, *(path for path in results.rglob("*") if path.is_dir())]
    user_files = [
        directory / "my notes.png"
        for directory in directories
        if ".docprism" not in directory.parts
    ]
    for file in user_files:
        file.write_text("mine")
    (results / "data/clusters.csv").write_text("annotated")

    # A mistyped column renames no table, but marks the report as outdated.
    run_command(tmp_path, "data.2023.csv", "--text", "txet", succeeds=False)
    assert assignments.read_bytes() == original
    assert "This report is out of date" in report.read_text()

    # Once the input has changed, the old tables are marked as outdated.
    write_csv(tmp_path / "data.2023.csv", ["text"], [["12"], ["34"]])
    run_command(tmp_path, "data.2023.csv", succeeds=False)
    assert not assignments.exists()
    assert not (results / "data/assignments.parquet").exists()
    assert (results / "data/assignments.outdated.csv").read_bytes() == original
    assert (results / "data/model.parquet").exists()
    assert report.read_text().count("This report is out of date") == 1

    # The same input, edited, replaces its results.
    write_table(tmp_path / "data.2023.csv", 33)
    run_command(tmp_path, "data.2023.csv")
    assert len(read_csv(assignments)) == 33
    assert "This report is out of date" not in report.read_text()
    assert list(results.rglob("*.outdated.*")) == []
    assert [file.read_text() for file in results.rglob("*.1.*")] == ["annotated"]

    # Another input does not. Having no labels, it also leaves no figure of the first.
    assert list(results.glob("figures/*/figure-1*"))
    write_csv(
        tmp_path / "data.2024.csv", ["text"], [[text] for _, text in generate_documents(36, 1)]
    )
    assert (
        "The report and tables of data are replaced"
        in run_command(tmp_path, "data.2024.csv").stderr
    )
    assert len(read_csv(assignments)) == 33
    assert len(read_csv(results / "data-2024/assignments.csv")) == 36
    assert list(results.glob("figures/*/figure-1*")) == []
    assert [file.read_text() for file in user_files] == ["mine"] * len(user_files)


@pytest.fixture
def legacy_project(tmp_path):
    shutil.copytree(FORMAT_1_DIRECTORY, tmp_path / "project")
    return tmp_path / "project"


def test_legacy_results_are_recognized_with_their_input(legacy_project):
    results = legacy_project / "results"
    (results / "logs").mkdir()
    (results / "logs/report.log").touch()
    (results / "notes/left-out.csv").write_text("annotated later")
    os.utime(results / "notes/left-out.csv", (time.time() + 60,) * 2)
    other_config = build_config(write_table(legacy_project / "june/notes.csv"), "notes")
    original_contents = read_contents(results)
    stderr = run_snakemake(legacy_project, other_config, succeeds=False).stderr
    assert f"contains the results of {legacy_project / 'notes.csv'}" in stderr
    assert read_contents(results) == original_contents

    (results / "notes/replace").touch()  # as the message advises
    run_snakemake(legacy_project, other_config, "results/notes/reading.json")
    assert json.loads((results / "notes/reading.json").read_text())["documents"] == 30
    assert not (results / "notes/replace").exists()
    assert [file.read_text() for file in results.rglob("*.1.*")] == ["annotated later"]


class TestCollectionNaming:
    """`docprism run PATH` chooses a collection name from the results directory's contents."""

    @staticmethod
    def simulate_run(directory, path, **keys):
        """Record a finished run on `path` in `directory`, and return its collection name."""
        results = directory / "out/results"
        [(name, entry)] = build_collection_entry(str(directory / path), keys, results).items()
        collections = resolve_config({"collections": {name: entry | keys}}).collections.values()
        input_provenance.validate_input_provenance(results, collections)
        manifest.initialize_results_directory(results)
        input_provenance.record_input_provenance(results, collections)
        (results / name).mkdir(exist_ok=True)
        (results / name / "model.parquet").touch()
        return name

    def test_each_input_keeps_distinct_name(self, tmp_path):
        inputs = {
            "may/export.csv": "export",
            "june/export.csv": "june-export",
            "old/june/export.csv": "export-2",
            "export.v2.csv.gz": "export-v2",
            "tables.csv": "tables-documents",
        }
        for seed, path in enumerate(inputs):
            write_table(tmp_path / path, seed=seed)
        assert {path: self.simulate_run(tmp_path, path) for path in inputs} == inputs
        shutil.rmtree(tmp_path / "out/results/export")
        assert {path: self.simulate_run(tmp_path, path) for path in reversed(inputs)} == inputs

    def test_moved_project_or_input_keeps_name(self, tmp_path):
        write_table(tmp_path / "before/t.csv")
        assert self.simulate_run(tmp_path / "before", "t.csv") == "t"
        project = (tmp_path / "before").rename(tmp_path / "after")
        write_table(project / "t.csv", seed=1)
        assert self.simulate_run(project, "t.csv") == "t"
        os.renames(project / "t.csv", project / "data/t.csv")
        assert self.simulate_run(project, "data/t.csv") == "t"
        (project / "data/t.csv").unlink()
        write_table(project / "new/t.csv", seed=2)
        assert self.simulate_run(project, "new/t.csv") == "new-t"

    def test_names_avoid_other_sheets_models_and_user_directories(self, tmp_path):
        for name in "book.xlsx", "t.csv", "drafts.csv":
            (tmp_path / name).touch()
        sheets = [
            self.simulate_run(tmp_path, "book.xlsx", sheet=sheet) for sheet in ("Q1", "Q2", "Q1")
        ]
        assert sheets == ["book", "book-Q2", "book"]
        model = str(tmp_path / "out/results" / self.simulate_run(tmp_path, "t.csv"))
        assert [self.simulate_run(tmp_path, "t.csv", model=model) for _ in range(2)] == [
            "t-sorted"
        ] * 2
        assert self.simulate_run(tmp_path, "t.csv") == "t"
        write_table(tmp_path / "out/results/drafts/mine.csv")
        assert self.simulate_run(tmp_path, "drafts.csv") != "drafts"


def test_figure_renders_item_name_with_control_characters(tmp_path):
    edges = [
        (f"item\x0b\x01{item}", f"entity {(item + step) % 9}")
        for item in range(12)
        for step in range(2 + item % 3)
    ]
    entry = {"path": write_csv(tmp_path / "e.csv", ["a", "b"], edges), "rows": "a", "columns": "b"}
    config = {"collections": {"e": entry}, "clusters": [], "embeddings": "none"}
    run_snakemake(tmp_path, config | {"topics": {"axes": [3], "methods": ["pca"]}}, "figures")
    assert (tmp_path / "results/figures/topics/e-pca-3.png").read_bytes().startswith(b"\x89PNG")
