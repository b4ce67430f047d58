"""No run loses a model or an edit. These tests use only the command line and the public files."""

import os
import shutil
import signal
import subprocess
import sys
import time

import openpyxl
import pytest

import docprism
from support import ROOT, generate_documents, read_csv, run_docprism, run_process, write_csv

RESULT_FILES = "model.parquet", "assignments.csv", "assignments.parquet", "clusters.csv"


def write_input(directory, document_count=60, seed=0):
    rows = [[text] for _, text in generate_documents(document_count, seed, focus=0.9)]
    write_csv(directory / "t.csv", ["text"], rows)


def run_on_input(directory, *flags, **options):
    return run_docprism("run", "t.csv", "-o", "out", "-c", 1, *flags, cwd=directory, **options)


def read_files(directory, names=RESULT_FILES):
    return {name: (directory / name).read_bytes() for name in names}


def read_names(collection_directory):
    return [row["name"] for row in read_csv(collection_directory / "clusters.csv")]


def read_edit_kinds(collection_directory):
    lines = (collection_directory / "edits.txt").read_text().splitlines()
    return [line.split()[0] for line in lines if not line.startswith(("#", "clusters"))]


@pytest.fixture
def collection(tmp_path):
    write_input(tmp_path)
    run_on_input(tmp_path, "-k", 3)
    return tmp_path / "out/results/t"


def test_failed_run_replaces_nothing_and_replaced_model_is_kept(tmp_path, collection):
    original = read_files(collection)
    assert "555 clusters need" in run_on_input(tmp_path, "-k", 555, succeeds=False).stderr
    assert read_files(collection) == original
    assert not (collection / "history").exists()

    write_input(tmp_path, 45, seed=1)
    entry = collection / "history/0001"
    assert f"previous model is kept in {entry}." in run_on_input(tmp_path, "-k", 2).stderr
    assert read_files(entry) == original
    texts = [text for _, text in generate_documents(60, focus=0.9)]
    expected = [int(row["cluster"]) for row in read_csv(entry / "assignments.csv")]
    assert docprism.load(entry).assign(texts)["cluster"].to_pylist() == expected

    current_files = read_files(collection)
    os.truncate(collection / "work/unedited-model.parquet", 100)
    assert "Rebuilding the damaged" in run_on_input(tmp_path, "-k", 2).stderr
    assert read_files(collection) == current_files
    assert list(collection.glob("history/*")) == [entry]


@pytest.mark.long
def test_mistyped_carried_column_stops_run_before_model_is_replaced(tmp_path, collection):
    original = read_files(collection)
    run_on_input(tmp_path, "-k", 2, "--carry", "missing", succeeds=False)
    assert read_files(collection) == original


@pytest.mark.long
def test_edits_are_undone_after_input_changes_and_archived_by_refit(tmp_path, collection):
    unedited_files = read_files(collection, ["model.parquet"])
    run_docprism("edit", collection, "--split", 1)
    run_docprism("edit", collection, "--rename", "1=Mine")
    write_input(tmp_path, 75)
    assert "--refit" in run_on_input(tmp_path, "-k", 3).stdout
    assert len(read_csv(collection / "assignments.csv")) == 75
    run_docprism("edit", collection, "--undo", "--rename", "4=Other")
    assert (len(read_names(collection)), "Mine" in read_names(collection)) == (4, False)
    edited_files = read_files(collection, [*RESULT_FILES, "edits.txt"])

    run_on_input(tmp_path, "-k", 2, "--refit")
    assert len(read_names(collection)) == 2
    assert read_files(collection / "history/0001", ["model.parquet"]) == unedited_files
    assert read_files(collection / "history/0004", edited_files) == edited_files
    assert not list(collection.glob("edit*"))
    assert "refit" not in (tmp_path / "out/docprism.yaml").read_text()
    assert "Nothing to be done" in run_on_input(tmp_path, "-k", 2, "-n").output

    shutil.copy(collection / "history/0004/edits.txt", collection)
    run_on_input(tmp_path, "-k", 2)
    assert read_files(collection, edited_files) == edited_files


@pytest.mark.long
def test_edit_after_failed_run_applies_to_published_clusters(tmp_path, collection):
    expected = [row["cluster"] for row in read_csv(collection / "assignments.csv")]
    run_on_input(tmp_path, "-k", 555, succeeds=False)
    run_docprism("edit", collection, "--rename", "1=Mine")
    assert [row["cluster"] for row in read_csv(collection / "assignments.csv")] == expected
    assert "Mine" in read_names(collection)


@pytest.mark.long
def test_edit_is_applied_once_after_lock_error_and_kill(tmp_path, collection):
    lock_path = tmp_path / "out/.snakemake/locks/9.output.lock"
    lock_path.parent.mkdir(exist_ok=True)
    lock_path.write_text("results/t/model.parquet\n")
    (tmp_path / "out/.snakemake/docprism-owners").write_text("another-machine\n")
    original = read_files(collection)
    assert "lock" in run_docprism("edit", collection, "--split", 1, succeeds=False).stderr
    assert read_files(collection) == original
    assert not (collection / "edits.txt").exists()
    lock_path.unlink()

    command = [sys.executable, "-m", "docprism", "edit", collection, "--split", "1"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not (collection / "edits.txt").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    assert "not made again" in run_process(command).stderr
    assert read_edit_kinds(collection) == ["split"]
    assert len(read_names(collection)) == 4


@pytest.mark.long
def test_edit_that_cannot_be_written_changes_nothing(tmp_path, collection):
    original = read_files(collection)
    command = [sys.executable, "-m", "docprism", "edit", collection, "--split", "1"]
    run_process(["sh", "-c", 'ulimit -f 4; exec "$@"', "sh", *command], succeeds=False)
    assert read_files(collection) == original
    assert not (collection / "edits.txt").exists()
    run_process(command)
    assert read_edit_kinds(collection) == ["split"]


@pytest.mark.long
def test_applied_edit_file_is_skipped(tmp_path, collection):
    (tmp_path / "round.txt").write_text("split 1\nrename 2=Mine\n")
    run_docprism("edit", collection, "--file", tmp_path / "round.txt")
    assert (
        "already applied"
        in run_docprism("edit", collection, "--file", tmp_path / "round.txt").stderr
    )
    assert read_edit_kinds(collection) == ["split", "rename"]


@pytest.mark.long
def test_first_run_in_format_1_results_keeps_model_and_names(tmp_path):
    project = shutil.copytree(ROOT / "tests/storage/format-1", tmp_path / "project")
    collection = project / "results/notes"
    original, names = read_files(collection), read_names(collection)
    run_docprism("run", "notes.csv", "-o", ".", "-k", 2, "-c", 1, cwd=project)
    assert read_files(collection / "history/0001") == original
    assignments = docprism.load(collection / "history/0001").assign(project / "notes.csv")
    assert set(assignments["cluster_name"].to_pylist()) == set(names)


@pytest.mark.long
def test_quote_documents_false_holds_until_reversed(tmp_path):
    def is_text_in_workbook():
        sheet = openpyxl.load_workbook(tmp_path / "out/results/t/clusters.xlsx")["Documents"]
        return "text" in next(sheet.values)

    write_input(tmp_path)
    run_on_input(tmp_path, "-k", 3, "--quote-documents", "false")
    run_on_input(tmp_path, "-k", 2)
    assert not is_text_in_workbook()
    run_on_input(tmp_path, "-k", 2, "--quote-documents", "true")
    assert is_text_in_workbook()


@pytest.mark.parametrize("flag", ["-nF", pytest.param("--filegraph", marks=pytest.mark.long)])
def test_flag_that_runs_no_job_saves_no_config(tmp_path, flag):
    write_input(tmp_path)
    run_on_input(tmp_path, flag)
    assert not (tmp_path / "out/docprism.yaml").exists()


def test_windows_error_recommends_wsl(tmp_path):
    code = (
        "import sys; from docprism.cli.main import main; sys.platform = 'win32';"
        "sys.modules.update(fcntl=None, resource=None); sys.exit(main(['run']))"
    )
    assert "WSL" in run_process([sys.executable, "-c", code], succeeds=False, cwd=tmp_path).stderr
