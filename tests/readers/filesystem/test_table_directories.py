"""Directories whose files are the parts of one table."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.source_reader import read_corpus
from support import generate_documents, write_csv, write_document_directory

PAIRS = generate_documents(12)
ROWS = [
    {"id": f"t{number}", "label": label, "text": text} for number, (label, text) in enumerate(PAIRS)
]
ROWS_BY_FILE = {1: ROWS[:4], 2: ROWS[4:8], 10: ROWS[8:]}


def write_table(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif path.suffix == ".jsonl":
        path.write_text("\n".join(map(json.dumps, rows)))
    elif path.suffix == ".json":
        path.write_text(json.dumps(rows))
    else:
        write_csv(path, rows[0], [row.values() for row in rows])


def read_path(path, **keys):
    return read_corpus(Source(str(path), **keys))


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_table_files_are_concatenated_and_other_files_skipped(tmp_path, suffix):
    directory = tmp_path / "in"
    for number, rows in ROWS_BY_FILE.items():
        write_table(directory / f"data/page{number}.{suffix}", rows)
    write_table(directory / "users.json", [{"id": "u1", "name": "Ann"}])
    for name in "README.md", "codebook.txt", "_SUCCESS", "_committed_7", "dataset_info.json":
        (directory / name).write_text("{}")
    for path in directory, shutil.make_archive(str(tmp_path / "a"), "gztar", directory):
        corpus = read_path(path)
        assert corpus.documents.to_pylist() == ROWS
        assert len(corpus.skipped) == 6


def test_directories_become_labels_and_partitions_become_columns(tmp_path):
    for number, (label, text) in enumerate(PAIRS):
        write_table(tmp_path / f"chat/{label}/{number}.json", [{"user": "u", "said": text}])
        write_table(tmp_path / f"spark/topic={label}/part-{number}.parquet", [{"text": text}])
    for corpus in read_path(tmp_path / "chat"), read_path(tmp_path / "spark", label="topic"):
        columns = corpus.documents.to_pydict()
        assert sorted(zip(columns["label"], columns["text"], strict=True)) == sorted(PAIRS)


def test_header_is_propagated_and_per_file_ids_are_prefixed(tmp_path):
    rows = [(number, text) for number, (_, text) in enumerate(PAIRS[:3])]
    write_csv(tmp_path / "part-0", ["id", "body"], rows)
    write_csv(tmp_path / "part-1", rows[0], rows[1:])
    assert read_path(tmp_path, format="csv").ids[2:4] == ["part-0#2", "part-1#0"]
    with pytest.raises(DocprismError, match="rows 2 of part-0 and 1 of part-1 share the id '0'"):
        read_path(tmp_path, format="csv", id="id")


def test_codebook_with_text_column_is_skipped(tmp_path):
    write_table(tmp_path / "answers.csv", [{"said": row["text"]} for row in ROWS * 2])
    write_table(tmp_path / "codes.csv", [{"code": 1, "text": "yes"}, {"code": 2, "text": "no"}])
    corpus = read_path(tmp_path)
    assert (len(corpus.ids), [name for name, _ in corpus.skipped]) == (24, ["codes.csv"])


def test_corrupt_table_file_is_reported_as_skipped(tmp_path):
    write_table(tmp_path / "a.parquet", ROWS)
    (tmp_path / "b.parquet").write_text("PAR1 SECRET")
    corpus = read_path(tmp_path)
    assert corpus.documents.to_pylist() == ROWS
    assert corpus.skipped == [("b.parquet", "damaged, or not what its name says")]


def test_metadata_table_does_not_replace_documents(tmp_path):
    write_document_directory(tmp_path, PAIRS[:6])
    with pytest.raises(DocprismError, match="'text' is for tables, but the input has documents"):
        read_path(tmp_path, text=("text",))
    write_table(tmp_path / "index.csv", ROWS[:6])
    corpus = read_path(tmp_path)
    assert (corpus.ids[0], [name for name, _ in corpus.skipped]) == ("farm/000.txt", ["index.csv"])
    assert read_path(tmp_path, text=("text",)).documents.to_pylist() == ROWS[:6]


def test_edge_list_is_read_from_multiple_files(tmp_path):
    write_table(tmp_path / "1.csv", [{"who": "a", "what": "y"}])
    write_table(tmp_path / "2.csv", [{"who": "b", "what": "x"}, {"who": "a", "what": "y"}])
    corpus = read_path(tmp_path, rows="who", columns="what")
    assert (corpus.terms, corpus.to_matrix().toarray().tolist()) == (["x", "y"], [[0, 2], [1, 0]])
