"""The names in a model file are the stored format. Add to them; never rename one."""

from pathlib import Path

import pytest
from tiny_encoder import write_tiny_encoder

from docprism import DocumentClusterer
from docprism.storage.model_file import read_model, write_model
from docprism.storage.serialization import read_value
from support import generate_documents, make_rare_word

TEXTS = [
    f"{text} {make_rare_word(index // 2)}"
    for index, (_, text) in enumerate(generate_documents(130))
]
ANALYZER = "tokens rules languages boilerplate neighbours codes expressions"
LINEAR_HEAD = "words meaning bias"
# The keys of each mapping, in order, by its path in the file.
STORED_KEYS = {
    "": "words meaning head words_head clusters leaves unused_label routes groups fence source|"
    "words meaning head words_head clusters leaves unused_label routes groups fence source "
    "user_names",
    "/words": "analyser terms idf formula unit_documents drop_repeats",
    "/words/analyser": f"{ANALYZER}|{ANALYZER} emoji non_answers",
    "/words/analyser/languages": "language stemmer stop_words negators",
    "/words/analyser/languages/stemmer": "name version",
    "/meaning": "encoder weight last_digest without_terms|"
    "encoder weight last_digest without_terms budget",
    "/meaning/encoder": "name digest tokens revision",
    "/meaning/budget": "tokens fitted",
    "/head": "linear|gaussian",
    "/head/linear": LINEAR_HEAD,
    "/head/gaussian": "projection mixture unit_rows",
    "/head/gaussian/projection": "loadings offset",
    "/head/gaussian/mixture": "weights means variances",
    "/words_head": LINEAR_HEAD,
    "/clusters": "label name group stability named_by_user terms phrases",
    "/leaves": "node cluster subcluster size",
    "/routes": "division|move",
    "/routes/division": "nodes head first",
    "/routes/division/head": LINEAR_HEAD,
    "/routes/move": "digests node",
    "/fence": "word_centres word_limit known_limit meaning_centres meaning_limit",
    "/source": "language format encoding delimiter quote header sheet text id rows columns values "
    "path",
}


@pytest.fixture(scope="module")
def model_paths(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    encoder = write_tiny_encoder(directory / "encoder")
    for name, budget in ("within", 100_000), ("above", 1):
        clusterer = DocumentClusterer(3, embeddings=encoder, embedding_budget=budget).fit(TEXTS)
        clusterer.split(0).move(0, 3).regroup(0, "Mine")
        write_model(directory / f"{name}.parquet", clusterer._fit_state.model)
    gaussian = read_model(Path(__file__).with_name("format-1") / "paper/model.parquet")
    write_model(directory / "gaussian.parquet", gaussian)
    return {path.stem: path for path in directory.glob("*.parquet")}


def iterate_keys(value, path=""):
    """Yield (path, keys) for each mapping inside `value`."""
    if isinstance(value, dict):
        yield path, " ".join(value)
        for key, child in value.items():
            yield from iterate_keys(child, f"{path}/{key}")
    elif isinstance(value, list | tuple):
        for child in value:
            yield from iterate_keys(child, path)


def test_stored_field_names_are_unchanged(model_paths):
    actual = {
        entry for path in model_paths.values() for entry in iterate_keys(read_value(path, dict))
    }
    assert actual == {
        (path, keys) for path, variants in STORED_KEYS.items() for keys in variants.split("|")
    }


def test_model_within_its_budget_stores_no_budget(model_paths):
    assert "budget" not in read_value(model_paths["within"], dict)["meaning"]


def test_reading_and_writing_a_model_preserves_its_bytes(model_paths, tmp_path):
    for path in model_paths.values():
        write_model(tmp_path / "copy.parquet", read_model(path))
        assert (tmp_path / "copy.parquet").read_bytes() == path.read_bytes()
