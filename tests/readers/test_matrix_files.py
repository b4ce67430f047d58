"""Readers for matrices, edge lists and user-supplied vectors."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.matrix_files import parse_cluto
from docprism.readers.side_tables import read_user_vectors
from docprism.readers.source_reader import read_corpus

MATRIX = np.array([[1.0, 0, 2.5], [0, 0, 0], [0, 3, 0]])
EDGE_KEYS = {"rows": "term", "columns": "buyer", "values": "bid"}


def test_all_matrix_formats_yield_same_matrix(tmp_path):
    (tmp_path / "a.mat").write_text("3 3 3\r\n3 2.5 1 1\r\n\r\n2 3\r\n")
    (tmp_path / "dense.mat").write_text("3 3\n1 0 2.5\n0 0 0\n0 3 0\n")
    scipy.io.mmwrite(tmp_path / "b.mtx", scipy.sparse.coo_array(MATRIX))
    scipy.sparse.save_npz(tmp_path / "c.npz", scipy.sparse.csc_array(MATRIX))
    for name in "a.mat", "dense.mat", "b.mtx", "c.npz":
        corpus = read_corpus(Source(str(tmp_path / name)))
        np.testing.assert_array_equal(corpus.to_matrix().toarray(), MATRIX)
        assert corpus.ids == ["1", "2", "3"]
    (tmp_path / "a.mat.rclass").write_text("x\ny\nx\n")
    (tmp_path / "a.clabel").write_text("one\ntwo\nthree\n")
    corpus = read_corpus(Source(str(tmp_path / "a.mat"), keep=("x",)))
    assert corpus.terms == ["one", "two", "three"]
    np.testing.assert_array_equal(corpus.to_matrix().toarray(), MATRIX[[0, 2]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("2 2 2\n1 1\n3 1\n", "line 3 names a column outside"),
        ("2 2 2\n1 1\n2 x\n", "line 3 is not a whole row"),
        ("2 2 2\n1 1\n2 -1\n", "row 2 has -1"),
        ("5 2 2\n1 1\n", "promises 5 rows"),
        ("MATLAB 5.0", "MATLAB .mat is not read"),
    ],
)
def test_invalid_cluto_file_is_rejected(tmp_path, content, message):
    (tmp_path / "a.mat").write_text(content)
    with pytest.raises(DocprismError, match=message):
        read_corpus(Source(str(tmp_path / "a.mat")))


@given(st.lists(st.lists(st.integers(0, 2), min_size=3, max_size=3), min_size=1), st.booleans())
def test_cluto_round_trip(rows, is_dense):
    pairs = [
        [f"{index} {term_count}" for index, term_count in enumerate(row, start=1) if term_count]
        for row in rows
    ]
    sizes = [len(rows), 3] if is_dense else [len(rows), 3, sum(map(len, pairs))]
    lines = (" ".join(map(str, line)) + "\n" for line in [sizes, *(rows if is_dense else pairs)])
    assert parse_cluto("".join(lines).encode(), Source()).toarray().tolist() == rows


def test_duplicate_edges_are_summed_and_names_attached(tmp_path):
    (tmp_path / "e.csv").write_text("Term;Buyer;Bid\n1;x;1,5\n2;y;2\n1;x;1\n1;y;4\n3;y;1\n")
    (tmp_path / "n.tsv").write_text("id\tname\n1\tsame\n2\tsame\n")
    corpus = read_corpus(
        Source(str(tmp_path / "e.csv"), names=str(tmp_path / "n.tsv"), **EDGE_KEYS)
    )
    assert corpus.to_matrix().toarray().tolist() == [[2.5, 4], [0, 2], [0, 1]]
    assert corpus.documents["name"].to_pylist() == ["same (1)", "same (2)", "3"]


def test_entity_order_is_independent_of_row_order(tmp_path):
    (tmp_path / "e.csv").write_text("term,buyer,bid\na,y,1\na,z,2\na,x,3\n")
    corpus = read_corpus(Source(str(tmp_path / "e.csv"), **EDGE_KEYS))
    assert (corpus.terms, corpus.to_matrix().toarray().tolist()) == (["x", "y", "z"], [[3, 1, 2]])


def test_min_degree_prunes_iteratively(tmp_path):
    (tmp_path / "e.csv").write_text("term,buyer\na,x\na,y\nb,x\nb,y\nc,y\nc,z\nd,z\n")
    keys = {"path": str(tmp_path / "e.csv"), "rows": "term", "columns": "buyer", "min_degree": 2}
    assert read_corpus(Source(**keys)).ids == ["a", "b", "c"]
    core = read_corpus(Source(**keys, min_column_degree=2))
    assert (core.ids, core.terms, [name for name, _ in core.skipped]) == (
        ["a", "b"],
        ["x", "y"],
        ["c", "d"],
    )


@pytest.mark.parametrize(
    ("value", "problem"),
    [
        ("-2", "negative"),
        ("lots", "not a plain number"),
        ("1,234", "not a plain number"),
        ("", "missing"),
    ],
)
def test_invalid_edge_weight_is_rejected(tmp_path, value, problem):
    (tmp_path / "e.tsv").write_text(f"term\tbuyer\tbid\na\tx\t1\nb\ty\t{value}\n")
    with pytest.raises(DocprismError, match=f"row 3: the value '{value}' under 'bid' is {problem}"):
        read_corpus(Source(str(tmp_path / "e.tsv"), **EDGE_KEYS))


def test_user_vectors_are_matched_by_id_or_order(tmp_path):
    pq.write_table(
        pa.table({"id": ["b", "a"], "vector": [[3.0, 4], [1, 2]]}), tmp_path / "v.parquet"
    )
    assert read_user_vectors(str(tmp_path / "v.parquet"), ["a", "b"]).tolist() == [[1, 2], [3, 4]]
    np.save(tmp_path / "v.npy", MATRIX)
    with pytest.raises(DocprismError, match="there are 2 documents"):
        read_user_vectors(str(tmp_path / "v.npy"), ["a", "b"])
