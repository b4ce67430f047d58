import json
import shutil
from pathlib import Path

import pytest
from tiny_bert import CONFIG, make_random_weights, write_tiny_bert
from tiny_encoder import write_tiny_encoder

from docprism.embedding.asset_cache import verify_entry, write_entry
from docprism.embedding.fetch import fetch_encoder, fetch_fitted_encoder
from docprism.errors import DocprismError


def fetch_local_encoder(directory):
    return fetch_encoder(str(directory), pytest.fail)


def get_mtimes(directory):
    return {path: path.stat().st_mtime_ns for path in [directory, *directory.rglob("*")]}


@pytest.fixture
def model_directory(tmp_path):
    return Path(write_tiny_bert(tmp_path / "mine", pooling={"pooling_mode": "mean"}))


def test_conversion_is_cached_outside_model_directory(model_directory, cache_root):
    model_mtimes = get_mtimes(model_directory)
    files = fetch_local_encoder(model_directory)
    cache_mtimes = get_mtimes(cache_root)
    assert Path(files.graph) in cache_mtimes
    assert fetch_local_encoder(model_directory) == files
    assert (get_mtimes(model_directory), get_mtimes(cache_root)) == (model_mtimes, cache_mtimes)


def test_concurrent_writers_leave_one_valid_entry(tmp_path):
    entry = tmp_path / "entry"
    with write_entry(entry) as second, write_entry(entry) as first:
        (first / "file").write_text("first")
        (second / "file").write_text("second")
    assert list(tmp_path.iterdir()) == [entry]
    assert verify_entry(entry)


def test_identity_is_independent_of_path(model_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(model_directory)
    identity = fetch_local_encoder(".").identity
    assert (identity.name, identity.max_tokens, identity.revision) == ("mine", 128, "")
    moved_directory = shutil.copytree(model_directory, tmp_path / "elsewhere")
    (moved_directory / "README.md").write_text("This has no effect on the vectors.")
    files = fetch_fitted_encoder(identity, str(moved_directory), pytest.fail)
    assert files.digest == identity.digest
    with pytest.raises(DocprismError, match="of 'mine' with --embeddings DIRECTORY"):
        fetch_fitted_encoder(identity, None, pytest.fail)


def replace_text(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    "modify_model",
    [
        lambda directory: write_tiny_bert(directory, make_random_weights(seed=1)),
        lambda directory: replace_text(directory / "tokenizer.json", "tractor", "trailer"),
        lambda directory: replace_text(directory / "config.json", 'heads": 3', 'heads": 2'),
        lambda directory: replace_text(directory / "1_Pooling/config.json", "mean", "cls"),
    ],
)
def test_stored_model_rejects_modified_encoder(model_directory, modify_model):
    identity = fetch_local_encoder(model_directory).identity
    modify_model(model_directory)
    with pytest.raises(DocprismError, match=r"differs .* --embeddings DIRECTORY .* fit the model"):
        fetch_fitted_encoder(identity, str(model_directory), pytest.fail)


def test_onnx_digest_covers_graph_and_external_data(tmp_path):
    digests = {fetch_local_encoder(write_tiny_encoder(tmp_path, seed)).digest for seed in (0, 1)}
    (tmp_path / "model.onnx_data").write_bytes(b"weights")
    assert len({*digests, fetch_local_encoder(tmp_path).digest}) == 3


@pytest.mark.parametrize(
    ("filename", "content", "message"),
    [
        ("model.safetensors", None, "no supported model"),
        ("config.json", {"model_type": "mpnet"}, "neither a plain BERT .*encoders"),
        ("config.json", {**CONFIG, "hidden_act": "relu"}, "neither a plain BERT"),
        ("config.json", {**CONFIG, "num_hidden_layers": 3}, "not the BERT that config.json"),
        ("config.json", "text", "config.json is damaged"),
        ("model.safetensors", "text", "model.safetensors is damaged"),
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, "pools by max_tokens"),
        ("modules.json", [{"type": "sentence_transformers.models.Dense"}], "module type Dense"),
    ],
)
def test_unsupported_directory_is_rejected(model_directory, cache_root, filename, content, message):
    (model_directory / filename).unlink(missing_ok=True)
    if content:
        (model_directory / filename).write_text(json.dumps(content))
    with pytest.raises(DocprismError, match=f"encoder '.*mine': .*{message}"):
        fetch_local_encoder(model_directory)
    assert not [path for path in cache_root.rglob("*") if path.is_file()]


@pytest.mark.parametrize("name", ["", "minilm", "./models/minilm", "/no/such/folder", "a b/c"])
def test_invalid_encoder_name_is_rejected(name):
    with pytest.raises(DocprismError, match=r"no such directory.*full name"):
        fetch_local_encoder(name)


def test_unwritable_cache_fails_only_conversion(model_directory, cache_root, tmp_path):
    cache_root.write_text("A file blocks the directory even for root, unlike permissions.")
    assert not fetch_local_encoder(write_tiny_encoder(tmp_path / "onnx")).converted
    with pytest.raises(DocprismError, match=r"cannot write to .*HF_HOME"):
        fetch_local_encoder(model_directory)
