"""A damaged converted graph is rebuilt by whichever step needs it first."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from tiny_bert import make_random_weights, write_tiny_bert

from docprism.embedding.encoder import open_encoder
from docprism.embedding.fetch import fetch_encoder, fetch_fitted_encoder
from docprism.embedding.identity import EncoderFiles
from docprism.errors import DocprismError
from support import generate_documents

TEXTS = [text for _, text in generate_documents(6)]


@pytest.fixture
def model_directory(tmp_path):
    return write_tiny_bert(tmp_path / "model")


@pytest.fixture
def files(model_directory):
    return fetch_encoder(model_directory, pytest.fail)


@pytest.fixture
def expected(files, tmp_path):
    """Vectors from a copy of the graph, so that `files` itself has not been opened."""
    copy_directory = shutil.copytree(Path(files.graph).parent, tmp_path / "copy")
    return open_encoder(files._replace(graph=str(copy_directory / "model.onnx"))).encode(TEXTS)


@pytest.mark.parametrize("filename", ["model.onnx", "tokens.float16", "checksums.json"])
@pytest.mark.parametrize("step", ["fit", "assign", "job"])
def test_corrupt_file_is_rebuilt(model_directory, files, expected, corrupt_file, filename, step):
    path = Path(files.graph).with_name(filename)
    original = path.read_bytes()
    corrupt_file(path)
    if step == "fit":
        assert fetch_encoder(model_directory, pytest.fail) == files
    elif step == "assign":
        assert fetch_fitted_encoder(files.identity, model_directory, pytest.fail) == files
    assert np.array_equal(open_encoder(files).encode(TEXTS), expected)
    if (step, filename) != ("job", "checksums.json"):  # a job has the checksum in its record
        assert path.read_bytes() == original


def test_job_rebuilds_deleted_cache(files, expected, cache_root):
    shutil.rmtree(cache_root)
    assert np.array_equal(open_encoder(files).encode(TEXTS), expected)


def test_open_encoder_detects_later_corruption(files, expected, corrupt_file):
    encoder, table_path = open_encoder(files), Path(files.graph).with_name("tokens.float16")
    corrupt_file(table_path)
    assert np.array_equal(encoder.encode(TEXTS), expected)
    assert table_path.read_bytes().strip(b"\0")


def test_vectors_computed_during_corruption_are_discarded(files, expected):
    table_path = Path(files.graph).with_name("tokens.float16")

    def overwrite_table(_):
        with table_path.open("r+b") as file:
            file.write(bytes(table_path.stat().st_size))

    assert np.array_equal(open_encoder(files).encode(TEXTS, overwrite_table), expected)


def test_record_and_cache_without_checksums_are_not_trusted(files, expected):
    record = json.loads(json.dumps(files[:8]))  # the fields of release 0.2
    Path(files.graph).with_name("checksums.json").unlink(missing_ok=True)
    table_path = Path(files.graph).with_name("tokens.float16")
    table_path.write_bytes(bytes(table_path.stat().st_size))
    assert np.array_equal(open_encoder(EncoderFiles(*record)).encode(TEXTS), expected)


def test_rebuild_rejects_changed_weights(model_directory, files):
    Path(files.graph).unlink()
    write_tiny_bert(Path(model_directory), make_random_weights(seed=1))
    with pytest.raises(DocprismError, match="changed since the fit"):
        open_encoder(files)
