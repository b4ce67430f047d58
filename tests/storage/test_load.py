"""Which tables `docprism.load` finds for a collection, a model file and a replaced model."""

import shutil
from pathlib import Path

import pytest
from tiny_encoder import write_tiny_encoder

import docprism
from docprism.embedding.fetch import fetch_encoder
from docprism.errors import DocprismError
from docprism.storage import paths
from docprism.storage.embedding_files import write_encoder
from support import generate_documents, make_rare_word


@pytest.fixture
def collection(tmp_path):
    shutil.copytree(Path(__file__).with_name("format-1") / "results", tmp_path / "results")
    return tmp_path / "results/notes"


def assert_no_run_tables(results):
    for name in "clusters", "nmi":
        with pytest.raises(DocprismError, match=r"no table"):
            results.table(name)
    with pytest.raises(DocprismError, match=r"no (tables or )?counts"):
        results.counts()


def test_loading_current_model_file_equals_loading_its_directory(collection):
    results = docprism.load(collection / "model.parquet")
    assert results.table("clusters") == docprism.load(collection).table("clusters")
    assert results.counts().shape[0] == len(results.table("documents"))


def test_other_model_file_in_a_collection_has_no_tables(collection):
    results = docprism.load(shutil.copy(collection / "model.parquet", collection / "other.parquet"))
    assert_no_run_tables(results)
    assert results.assign(["tractor barn"])["cluster"].null_count == 0


def test_saved_model_ignores_tables_in_its_directory(collection, tmp_path):
    for name in "model.parquet", "clusters.csv":
        shutil.copy(collection / name, tmp_path)
    assert_no_run_tables(docprism.load(tmp_path / "model.parquet"))


@pytest.mark.parametrize("suffix", ["", "model.parquet"])
def test_replaced_model_has_only_its_archived_assignments(collection, suffix):
    expected = docprism.load(collection).table("assignments")
    (archive := collection / "history/0001").mkdir(parents=True)
    for name in "model.parquet", "assignments.parquet", "assignments.csv":
        shutil.move(collection / name, archive)
    results = docprism.load(archive / suffix)
    assert results.table("assignments") == expected
    assert_no_run_tables(results)


def test_replaced_model_finds_the_encoder_directory_of_its_collection(collection, tmp_path):
    encoder = write_tiny_encoder(tmp_path / "encoder")
    write_encoder(
        paths.get_collection_path(collection, paths.ENCODER), fetch_encoder(encoder, print), encoder
    )
    texts = [
        f"{text} {make_rare_word(index // 2)}"
        for index, (_, text) in enumerate(generate_documents(60))
    ]
    clusterer = docprism.DocumentClusterer(3, embeddings=encoder).fit(texts)
    clusterer.save(collection / "history/0001/model.parquet")
    assert clusterer.meaning_weight_ > 0
    expected = clusterer.assignments_.drop_columns("label")
    assert docprism.load(collection / "history/0001").assign(texts) == expected
