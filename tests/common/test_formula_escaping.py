"""An id that CSV escapes is counted, and is accepted in either form."""

import numpy as np
import pyarrow as pa
import pytest

from docprism.cluster.model.edits import Reassign
from docprism.common.formula_escaping import count_escaped_ids, find_id_index
from docprism.config.settings import Source
from docprism.pipeline.edit_references import resolve_document_digests
from docprism.readers.source_reader import read_corpus
from docprism.storage.file_io import write_csv_rows

IDS = pa.array(["-aB3x", "@bob", "-12", "plain", "'=a", "=a"])


def test_count_escaped_ids_ignores_signed_numbers():
    assert count_escaped_ids(IDS) == 3


@pytest.mark.parametrize(
    ("document_id", "expected"),
    [("@bob", 1), ("'@bob", 1), ("'=a", 4), ("=a", 5), ("'plain", -1), ("x@bob", -1), ("", -1)],
)
def test_find_id_index_prefers_exact_form(document_id, expected):
    assert find_id_index(IDS, document_id) == expected


def test_move_accepts_escaped_id():
    digests = np.arange(10, 16, dtype=np.uint64)
    [edit] = resolve_document_digests(
        [Reassign("'@bob", 1)], pa.table({"id": IDS, "digest": digests})
    )
    assert edit.digest == 11


def test_side_table_accepts_ids_as_written_to_csv(tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n-aB3x,late\n@bob,lost\nplain,broken\n")
    rows = [("plain", "c"), ("@bob", "b"), ("-aB3x", "a")]
    write_csv_rows(tmp_path / "labels.csv", ["id", "label"], rows)
    assert "'@bob" in (tmp_path / "labels.csv").read_text()
    corpus = read_corpus(Source(str(tmp_path / "a.csv"), labels=str(tmp_path / "labels.csv")))
    assert (corpus.documents["label"].to_pylist(), corpus.notes) == (["a", "b", "c"], [])
