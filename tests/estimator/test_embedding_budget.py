"""A model that was fitted above its embedding budget, on new and on fitted documents."""

from itertools import combinations

import numpy as np
import pytest
from tiny_encoder import SYNONYMS, write_tiny_encoder

import docprism
from docprism import DocumentClusterer
from docprism.estimator import results
from support import generate_documents, make_rare_word, read_parquet, run_snakemake, write_csv

BUDGET = 4000
TEXTS = [
    f"{text} {make_rare_word(index // 2)}"
    for index, (_, text) in enumerate(generate_documents(400, focus=0.5))
]
# The model has no term of these texts, so they get a cluster only if they are embedded.
SYNONYM_TEXTS = [
    " ".join(words) for topic in SYNONYMS.values() for words in combinations(topic.split(), 3)
]
NEW_TEXTS = [
    f"{SYNONYM_TEXTS[index % 12]} {'qx' * (1 + index % 29)} x{make_rare_word(index)}"
    for index in range(600)
]
MIXED_TEXTS = [*TEXTS[:200], *NEW_TEXTS, "", "-", f"  {NEW_TEXTS[0]}   ", *TEXTS[200:]]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("budget")


@pytest.fixture(scope="module")
def encoder(directory):
    return write_tiny_encoder(directory / "encoder")


@pytest.fixture(scope="module")
def clusterer(directory, encoder):
    clusterer = DocumentClusterer(3, embeddings=encoder, embedding_budget=BUDGET, n_jobs=1)
    clusterer.fit(TEXTS).save(directory / "model.parquet")
    assert clusterer.meaning_weight_ > 0
    return clusterer


def list_rows(table):
    return table.select(sorted({*table.column_names} - {"id", "label"})).to_pylist()


def test_new_documents_within_the_budget_are_all_embedded(clusterer, directory, encoder):
    expected = np.repeat(
        [np.bincount(clusterer.labels_[index::3]).argmax() for index in range(3)], 4
    )
    loaded = docprism.load(directory / "model.parquet", encoder)
    pretrained = DocumentClusterer(model=directory / "model.parquet", embeddings=encoder)
    assert clusterer.predict(SYNONYM_TEXTS).tolist() == expected.tolist()
    assert loaded.assign(SYNONYM_TEXTS)["cluster"].to_pylist() == (expected + 1).tolist()
    assert pretrained.fit(SYNONYM_TEXTS).labels_.tolist() == expected.tolist()


def test_only_new_documents_count_against_the_budget(clusterer):
    rows = list_rows(clusterer.assign([*TEXTS, *NEW_TEXTS]))
    assert rows[: len(TEXTS)] == list_rows(clusterer.assignments_)
    embedded = [
        text for text, row in zip(NEW_TEXTS, rows[len(TEXTS) :], strict=True) if row["cluster"]
    ]
    assert BUDGET - 25 < sum(np.ceil(len(text) / 4.5) + 2 for text in embedded) <= BUDGET


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("shard_megabytes", [0.004, 32])
def test_row_order_and_shard_size_do_not_change_assignments(
    clusterer, directory, encoder, monkeypatch, shard_megabytes, step
):
    monkeypatch.setattr(results, "DEFAULT_SHARD_MEGABYTES", shard_megabytes)
    write_csv(directory / "stream.csv", ["id", "text"], enumerate(MIXED_TEXTS[::step]))
    table = docprism.load(directory / "model.parquet", encoder).assign(directory / "stream.csv")
    assert list_rows(table)[::step] == list_rows(clusterer.assign(MIXED_TEXTS))


@pytest.mark.long
def test_run_with_a_stored_model_embeds_the_same_documents(clusterer, directory, encoder):
    texts = [*SYNONYM_TEXTS, *TEXTS]
    collection = {
        "path": write_csv(directory / "next.csv", ["id", "text"], enumerate(texts, 1)),
        "model": str(directory / "model.parquet"),
        "embeddings": encoder,
    }
    config = {"collections": {"next": collection}, "shard_megabytes": 0.02}
    run_snakemake(directory, config, "results/next/assignments.csv")
    rows = read_parquet(directory / "results/next/assignments.parquet")
    assert all(row["cluster"] for row in rows)
    assert rows == clusterer.assign(texts).drop_columns("label").to_pylist()
