"""Publishing checkpoints and pruning the history, with stub model files."""

import os
from pathlib import Path

import pytest

from docprism.cluster.model.edits import EditLog, Rename, find_unapplied_edits, parse_edits
from docprism.storage.checkpoints import Checkpoint, list_history, read_current_checkpoint
from docprism.workflow.outputs import history, manifest


@pytest.fixture
def collection(tmp_path):
    manifest.initialize_results_directory(tmp_path / "results")
    (tmp_path / "results/c/work").mkdir(parents=True)
    return tmp_path / "results/c"


def publish_model(collection, content, edits=()):
    """Publish a model file with `content` and `edits`, write assignments, and return the log."""
    (source_path := collection / "work/next.parquet").write_text(content)
    checkpoint, messages = Checkpoint(source_path, EditLog("abc", list(edits))), []
    history.prepare_checkpoints(collection)
    history.publish_checkpoint(collection, checkpoint, messages.append, str(checkpoint.edits))
    history.copy_current_model(collection / "model.parquet", source_path)
    with manifest.track_outputs(collection.parent, [collection / "assignments.csv"]):
        (collection / "assignments.csv").write_text(content * 10)
    return messages


def read_history(collection, name="model.parquet"):
    return [file.read_text() for file in sorted(collection.glob(f"history/*/{name}"))]


def test_history_has_each_replaced_model_once(collection):
    for content in "aabbca":
        publish_model(collection, content)
    assert read_history(collection) == ["a", "b", "c"]
    assert read_history(collection, "assignments.csv") == ["a" * 10, "b" * 10, "c" * 10]


def test_pruning_deletes_old_assignments_first_and_keeps_user_files(collection, monkeypatch):
    monkeypatch.setattr(history, "MAX_HISTORY_BYTES", 35_000)
    messages = [line for letter in "abcd" for line in publish_model(collection, letter * 3000)]
    assert [content[0] for content in read_history(collection)] == ["a", "b", "c"]
    assert [content[0] for content in read_history(collection, "assignments.csv")] == ["c"]
    assert sum("deleted the assignments" in message for message in messages) == 2

    (collection / "history/0001/notes.txt").write_text("mine")
    (collection / "history/0003/assignments.csv").write_text("annotated")
    monkeypatch.setattr(history, "MAX_HISTORY_BYTES", 4000)
    publish_model(collection, "e")
    assert [content[0] for content in read_history(collection)] == ["c", "d"]
    assert read_history(collection, "notes.txt") == ["mine"]
    assert read_history(collection, "assignments.1.csv") == ["annotated"]


@pytest.mark.parametrize("rename_count", range(9))
def test_no_model_is_lost_when_publishing_stops_at_any_rename(
    collection, monkeypatch, rename_count
):
    publish_model(collection, "old", [Rename(1, "Old")])
    remaining_renames = iter(range(rename_count))

    def limit_calls(function):
        def call_or_interrupt(*arguments):
            if next(remaining_renames, None) is None:
                raise KeyboardInterrupt
            return function(*arguments)

        return call_or_interrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        for name in "rename", "replace":
            patch.setattr(Path, name, limit_calls(getattr(Path, name)))
        publish_model(collection, "new", [Rename(1, "New")])
    assert (collection / "model.parquet").read_text() in ("old", "new")
    publish_model(collection, "new", [Rename(1, "New")])
    assert set(read_history(collection)) == {"old"}
    assert read_history(collection, "assignments.csv") == ["old" * 10]
    assert "rename 1=Old" in read_history(collection, "edits.txt")[0]


@pytest.mark.parametrize(("has_newer_edits", "expected"), [(False, "edited"), (True, "fitted")])
def test_missing_checkpoint_is_inferred(collection, has_newer_edits, expected):
    (collection / "work/fit.json").write_text('{"fingerprint": "abc"}')
    (collection / "work/unedited-model.parquet").write_text("fitted")
    (collection / "edits.txt").write_text("clusters abc\nrename 1=Mine\n")
    (collection / "edited-model.parquet").write_text("edited")
    if has_newer_edits:
        os.utime(collection / "edited-model.parquet", (0, 0))
    history.prepare_checkpoints(collection)
    assert read_current_checkpoint(collection).model_path.read_text() == expected
    assert len(list_history(collection)) == (not has_newer_edits)


@pytest.mark.parametrize(
    ("requested", "expected"),
    [
        ("split 1; merge 2,3", ""),
        ("merge 2,3; move a=1", ""),
        ("merge 2,3; move a=1; split 4", "split 4"),
        ("merge 2,3; split 4", "merge 2,3; split 4"),
        ("split 1:3", "split 1:3"),
    ],
)
def test_find_unapplied_edits(requested, expected):
    applied_text = "split 1:2 (parts 0123abcd); merge 2,3; move a=1 (content 0123456789abcdef)"
    requested, applied_text, expected = (
        parse_edits(text.split(";")).edits for text in (requested, applied_text, expected)
    )
    assert find_unapplied_edits(requested, applied_text) == expected
