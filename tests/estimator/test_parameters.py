"""No parameter of the estimator is silently ignored."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from planted import embed_texts
from tiny_encoder import write_tiny_encoder

from docprism import DocumentClusterer
from docprism.errors import DocprismError
from support import generate_documents, make_rare_word

TEXTS = [
    f"{text} {make_rare_word(index // 2)}" for index, (_, text) in enumerate(generate_documents(60))
]
COLUMNS = {"text": TEXTS, "Shop": ["x", "y"] * 30, "till": ["a", "b", "c"] * 20}


class Encoder:
    encode = staticmethod(embed_texts)


@pytest.mark.parametrize(
    "build_frame",
    [pd.DataFrame, pl.DataFrame, pa.table, lambda columns: pd.DataFrame(columns).set_index("Shop")],
)
def test_assign_copies_available_passthrough_columns(build_frame):
    clusterer = DocumentClusterer(3, embeddings="none", carry=["shop", "till"])
    expected = clusterer.fit(build_frame(COLUMNS)).assignments_
    assert clusterer.assign(build_frame(COLUMNS)) == expected
    without_till = build_frame({"text": TEXTS, "Shop": COLUMNS["Shop"]})
    assert clusterer.assign(without_till) == expected.drop_columns("till")
    assert (
        clusterer.assign(TEXTS)
        .to_pandas()
        .equals(expected.to_pandas().drop(columns=["Shop", "till"]).reset_index(drop=True))
    )


def test_stored_model_with_builtin_encoder_rejects_encoder_object(tmp_path):
    encoder = write_tiny_encoder(tmp_path / "encoder")
    DocumentClusterer(3, embeddings=encoder).fit(TEXTS).save(tmp_path / "model.parquet")
    with pytest.raises(DocprismError, match="needs the encoder 'encoder'"):
        DocumentClusterer(model=tmp_path / "model.parquet", embeddings=Encoder()).fit(TEXTS)


def test_stored_model_warns_if_its_encoder_object_is_missing(tmp_path):
    DocumentClusterer(3, embeddings=Encoder()).fit(TEXTS).save(tmp_path / "model.parquet")
    with pytest.warns(UserWarning, match="words decide"):
        DocumentClusterer(model=tmp_path / "model.parquet").fit(TEXTS)
