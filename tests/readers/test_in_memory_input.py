"""Conversion of in-memory input to a corpus."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import coo_array, lil_matrix

from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.in_memory_input import convert_to_corpus

TEXTS = ["the parcel came late again", None, "it broke on the way"]
EXPECTED_TEXTS = [text or "" for text in TEXTS]
CONTAINERS = {
    "list": TEXTS,
    "pandas series": pd.Series(TEXTS, index=[9, 3, 5]),
    "pandas categories": pd.Series(TEXTS, dtype="category"),
    "pandas frame": pd.DataFrame({"n": [1, 2, 3], "said": TEXTS}, index=[9, 3, 5]),
    "pandas frame with mixed cells": pd.DataFrame({"n": [1, "a", 2.5], "said": TEXTS}),
    "pandas frame with duplicate names": pd.DataFrame(
        [[1, 2, text] for text in TEXTS], columns=[*"aab"]
    ),
    "polars series": pl.Series(TEXTS),
    "polars frame": pl.DataFrame({"n": [1, 2, 3], "said": TEXTS}),
    "Arrow column": pa.chunked_array([TEXTS[:1], TEXTS[1:]]),
    "Arrow dictionary": pa.array(TEXTS).dictionary_encode(),
    "Arrow table": pa.table({"said": TEXTS}),
    "Arrow batch": pa.record_batch({"said": TEXTS}),
}


def extract_texts(documents, fitted_source=None, **keys):
    return convert_to_corpus(documents, Source(**keys), fitted_source).documents["text"].to_pylist()


@pytest.mark.parametrize("name", CONTAINERS)
def test_all_container_types_yield_same_texts(name):
    assert extract_texts(CONTAINERS[name]) == EXPECTED_TEXTS


def test_frame_uses_fitted_or_requested_text_column():
    frame = pd.DataFrame({0: ["a", "b", "c"], 1: TEXTS, "short": ["x", 5, np.nan]})
    assert extract_texts(frame, fitted_source=Source(text=("short",))) == ["x", "5", ""]
    assert extract_texts(frame, text=(1,)) == EXPECTED_TEXTS


def test_named_index_supplies_ids_and_dates_pass_through_as_strings():
    days = pd.to_datetime(["2026-03-01 10:00"] * 3)
    frame = pd.DataFrame({"text": TEXTS, "day": days, "month": days.to_period("M")})
    frame.index = pd.Index([*"abc"], name="id")
    corpus = convert_to_corpus(frame, Source(carry=("day", "month")))
    assert corpus.ids == [*"abc"]
    assert [column[0].as_py() for column in corpus.passthrough_columns.values()] == [
        "2026-03-01 10:00:00",
        "2026-03",
    ]


def test_sparse_matrix_preserves_counts():
    corpus = convert_to_corpus(lil_matrix([[0, 2]]), Source())
    assert corpus.to_matrix().toarray().tolist() == [[0, 2]]


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ("one text", "not one str"),
        (pl.LazyFrame({"text": TEXTS}), "not one LazyFrame"),
        (pd.Series([1, 2]), "item 0 is of the type int"),
        ([["a", "b"]], "item 0 is of the type list"),
        (pd.DataFrame({"n": [1, 2]}), "no column contains text"),
        (pd.DataFrame({"text": [1, 2]}), "the column 'text' does not contain text"),
        (pd.DataFrame({"text": []}), r"no rows of data\.$"),
        (coo_array([[-1.0]]), "hold counts"),
        (coo_array(np.ones(3)), "a row for each document"),
    ],
)
def test_convert_to_corpus_rejects_invalid_input(documents, message):
    with pytest.raises(DocprismError, match=message):
        convert_to_corpus(documents, Source())
