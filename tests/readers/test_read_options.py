"""New input is read with a model's stored read options, where they apply."""

import io
import sys

import pytest

from docprism.config.settings import Source
from docprism.readers.source_reader import read_corpus

RUSSIAN = "Привет мир"


def read_texts(path, fitted_source, **keys):
    return read_corpus(Source(str(path), **keys), fitted_source).documents["text"].to_pylist()


@pytest.mark.parametrize("fitted_encoding", ["koi8-r", "utf-16-le"])
def test_unicode_input_overrides_fitted_encoding(tmp_path, fitted_encoding):
    fitted_source = Source("documents.csv", encoding=fitted_encoding)
    (tmp_path / "folder").mkdir()
    for encoding in fitted_encoding, "utf-8", "utf-16":
        (tmp_path / f"folder/{encoding}.txt").write_text(RUSSIAN, encoding)
        (tmp_path / "t.csv").write_text(f"text\n{RUSSIAN}\n", encoding)
        assert read_texts(tmp_path / "t.csv", fitted_source) == [RUSSIAN]
    assert read_texts(tmp_path / "folder", fitted_source) == [RUSSIAN] * 3


def test_fitted_format_applies_to_unknown_suffixes(tmp_path):
    fitted_source = Source("documents.data", format="csv", text=("said",))
    for name in "a.data", "a.dump", "a", "a.txt":
        (tmp_path / name).write_text("n,said\n1,hello\n")
    for name in "a.data", "a.dump", "a":
        assert read_texts(tmp_path / name, fitted_source) == ["hello"]
    assert read_texts(tmp_path / "a.txt", fitted_source) == ["n,said", "1,hello"]


def test_fitted_reference_columns_do_not_apply_to_plain_lines(tmp_path):
    (tmp_path / "a.txt").write_text("late, again\nbroken, sadly\n")
    fitted_source = Source("documents.txt", text=("title", "abstract"))
    assert read_texts(tmp_path / "a.txt", fitted_source) == ["late, again", "broken, sadly"]


def test_single_document_is_accepted_with_fitted_source(tmp_path):
    (tmp_path / "a.html").write_text("<p>late")
    assert [text.strip() for text in read_texts(tmp_path / "a.html", Source("documents"))] == [
        "late"
    ]


TABLE_SOURCE = Source("documents.csv", text=("said",))


@pytest.mark.parametrize(
    ("stdin_text", "fitted_source", "keys", "expected"),
    [
        ("late, again\nbroken\n", None, {}, ["late, again", "broken"]),
        ("late, again\nbroken\n", Source("documents"), {}, ["late, again", "broken"]),
        ("late, again\nbroken\n", TABLE_SOURCE, {}, ["late, again", "broken"]),
        ("late\n", Source("documents.parquet", text=("said",)), {}, ["late"]),
        ("n;said\n1;late\n", TABLE_SOURCE, {}, ["late"]),
        ("n,said\n1,late\n", TABLE_SOURCE, {"format": "lines"}, ["n,said", "1,late"]),
        ("n,body\n1,late\n", None, {"text": ("body",)}, ["late"]),
        ("a,late\na,lost\n", Source("documents.csv", text=("2",)), {}, ["late", "lost"]),
        ('{"said": "late", "n": 1}\n', Source("documents.jsonl", text=("said",)), {}, ["late"]),
    ],
)
def test_stdin_format_is_detected(monkeypatch, stdin_text, fitted_source, keys, expected):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin_text.encode())))
    assert read_texts("-", fitted_source, **keys) == expected
