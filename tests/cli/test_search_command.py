"""`docprism search` on the results of real runs."""

import csv
import io
import json
import shutil

import numpy as np
import pytest
from tiny_encoder import write_tiny_encoder

from docprism.cli.main import main
from docprism.embedding.encoder import open_encoder
from docprism.embedding.fetch import fetch_encoder
from support import generate_documents, read_csv, run_docprism, write_csv

pytestmark = pytest.mark.long

TEXTS = [text for _, text in generate_documents(150, focus=0.9)]
TEXTS += [TEXTS[0], ""]
COLLECTION = "out/results/texts"


def run_collection(directory, *flags):
    base_flags = "--text", "body", "--id", "key", "-k", 3, "-o", "out", "--cores", 1
    run_docprism("run", "texts.csv", *base_flags, *flags, cwd=directory)


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    rows = [(f"d{index}", text) for index, text in enumerate(TEXTS)]
    write_csv(tmp_path / "texts.csv", ("key", "body"), rows)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def search(capfd):
    """A function that returns the rows and the messages of a search."""

    def run_search(*arguments, exit_code=0, collection=COLLECTION):
        assert main(["search", collection, *arguments]) == exit_code
        output, messages = capfd.readouterr()
        return list(csv.DictReader(io.StringIO(output))), messages

    return run_search


def compute_similarities(encoder_directory, query):
    vectors = open_encoder(fetch_encoder(encoder_directory, pytest.fail)).encode([query, *TEXTS])
    return {f"d{index}": value for index, value in enumerate(vectors[1:] @ vectors[0])}


def test_search_follows_each_run(workspace, search):
    encoder = write_tiny_encoder(workspace / "encoder")
    run_collection(workspace, "--embeddings", encoder)
    rows, messages = search("--limit", "5", "ocean ship")
    expected = compute_similarities(encoder, "ocean ship")
    assert not messages
    assert list(rows[0]) == ["id", "similarity", "cluster", "cluster_name", "text"]
    assert [row["id"] for row in rows] == sorted(expected, key=expected.get, reverse=True)[:5]
    clusters = {row["id"]: row["cluster"] for row in read_csv(f"{COLLECTION}/assignments.csv")}
    for row in rows:
        assert (row["text"], row["cluster"]) == (TEXTS[int(row["id"][1:])], clusters[row["id"]])
    neighbors, _ = search("--similar-to", "d0")
    assert (len(neighbors), neighbors[0]["id"], neighbors[0]["similarity"]) == (10, "d150", "1.0")
    assert "no document has that id" in search("--similar-to", "d999", exit_code=1)[1]
    assert "either a QUERY or" in search(exit_code=1)[1]

    shutil.copytree(COLLECTION, "out/results/copy")
    moved_encoder = shutil.move(encoder, workspace / "moved")
    flags = "ocean ship", "--limit", "5", "--embeddings", str(moved_encoder)
    assert search(*flags, collection="out/results/copy")[0] == rows
    shutil.rmtree("out/results/copy")

    # Another encoder and a sample, on work files that must be rebuilt.
    shutil.rmtree(f"{COLLECTION}/work")
    assert "Run the collection again" in search("ship", exit_code=1)[1]
    encoder = write_tiny_encoder(workspace / "encoder", seed=1)
    flags = "--embedding-budget", "1", "--quote-documents", "false"
    run_collection(workspace, "--embeddings", encoder, *flags)
    rows, messages = search("ocean ship", "--limit", "999")
    expected = compute_similarities(encoder, "ocean ship")
    assert f"sample of {len(rows)} of 151 documents" in messages
    assert "text" not in rows[0]
    for row in rows:
        assert float(row["similarity"]) == pytest.approx(expected[row["id"]], abs=1e-4)

    # The vectors of the previous run are still on disk.
    run_collection(workspace, "--embeddings", "none")
    assert "has no embeddings" in search("ship", exit_code=1)[1]
    (workspace / COLLECTION / "work/unfinished").touch()
    assert "may be out of date" in search("ship", exit_code=1)[1]


def test_user_vectors_allow_only_similar_to(workspace, search):
    vectors = np.random.default_rng(0).normal(size=(len(TEXTS), 8))
    vectors[7] = 2 * vectors[3]
    np.save("vectors.npy", vectors)
    collection = {"path": "texts.csv", "text": "body", "id": "key"}
    config = {"collections": {"texts": collection | {"vectors": {"own": "vectors.npy"}}}}
    (workspace / "config.json").write_text(json.dumps(config))
    run_docprism("run", "--configfile", "config.json", "-k", 3, "-o", "out", cwd=workspace)
    assert search("--similar-to", "d3")[0][0]["id"] == "d7"
    assert "Use --similar-to" in search("ship", exit_code=1)[1]
