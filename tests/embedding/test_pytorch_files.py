"""Which files of a model reach sentence-transformers. These tests need no PyTorch."""

import json
import shutil
from pathlib import Path

import pytest
from tiny_bert import write_tiny_bert

from docprism.embedding import fetch
from docprism.embedding.fetch import fetch_encoder, fetch_fitted_encoder
from docprism.errors import DocprismError
from docprism.storage.embedding_files import read_encoder, write_encoder

MODULES = [
    {"path": path, "type": f"sentence_transformers.models.{name}"}
    for path, name in [("", "Transformer"), ("1_Pooling", "Pooling"), ("2_Dense", "Dense")]
]
SHARD_INDEX = "model.safetensors.index.json"


@pytest.fixture
def model_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(fetch, "is_extra_installed", lambda: True)
    directory = Path(write_tiny_bert(tmp_path / "dense", pooling={"pooling_mode": "mean"}))
    (directory / "modules.json").write_text(json.dumps(MODULES))
    (directory / "2_Dense").mkdir()
    (directory / "2_Dense/config.json").write_text("{}")
    (directory / "2_Dense/model.safetensors").write_text("weights")
    return directory


def test_only_data_files_are_selected(model_directory, tmp_path):
    for name in "modeling.py", "pytorch_model.bin", "adapter_config.json", "README.md":
        (model_directory / name).write_text("{}")
    files = fetch_encoder(str(model_directory), pytest.fail)
    assert files.filenames == (
        *("1_Pooling/config.json", "2_Dense/config.json", "2_Dense/model.safetensors"),
        *("config.json", "model.safetensors", "modules.json", "tokenizer.json"),
    )
    assert all(path.is_file() for path in files.runtime_paths)
    write_encoder(tmp_path / "record.json", files, "auto")
    assert read_encoder([tmp_path / "record.json"]) == files


def test_identity_covers_every_selected_file_but_not_the_path(model_directory, tmp_path):
    files = fetch_encoder(str(model_directory), pytest.fail)
    for index, filename in enumerate(files.filenames):
        copy = shutil.copytree(model_directory, tmp_path / f"copy{index}")
        assert fetch_fitted_encoder(files.identity, str(copy), pytest.fail).digest == files.digest
        with (copy / filename).open("a") as file:
            file.write(" ")
        with pytest.raises(DocprismError, match="differs from the one"):
            fetch_fitted_encoder(files.identity, str(copy), pytest.fail)


@pytest.mark.parametrize(
    ("filename", "content", "message"),
    [
        ("config.json", {"auto_map": {"AutoModel": "modeling.Model"}}, "auto_map in config.json"),
        ("config.json", {"attn_implementation": "owner/kernel"}, "attn_implementation"),
        ("tokenizer_config.json", {"auto_map": {"AutoTokenizer": ["a.B"]}}, "auto_map"),
        ("sentence_bert_config.json", {"model_args": {"use_kernels": True}}, "use_kernels"),
        ("2_Dense/config.json", {"activation_function": "custom.Gate"}, "activation_function"),
        ("modules.json", [{"type": "custom_st.Dense"}], "custom_st.Dense can run code"),
        ("modules.json", [MODULES[2] | {"path": "../dense"}], "not a subdirectory"),
        ("config_sentence_transformers.json", {"model_type": "CrossEncoder"}, "is a CrossEncoder"),
    ],
)
def test_model_that_needs_other_code_is_rejected(model_directory, filename, content, message):
    (model_directory / filename).write_text(json.dumps(content))
    with pytest.raises(DocprismError, match=message):
        fetch_encoder(str(model_directory), pytest.fail)


@pytest.mark.parametrize("directory", ["", "2_Dense"])
def test_pickled_weights_are_rejected(model_directory, directory):
    weights_path = model_directory / directory / "model.safetensors"
    weights_path.rename(weights_path.with_name("pytorch_model.bin"))
    index = {"weight_map": {"weight": "pytorch_model.bin"}}
    weights_path.with_name(SHARD_INDEX).write_text(json.dumps(index))
    with pytest.raises(DocprismError, match="loads no pickled weights"):
        fetch_encoder(str(model_directory), pytest.fail)


def test_missing_extra_is_named_for_a_stored_model_too(model_directory, monkeypatch):
    identity = fetch_encoder(str(model_directory), pytest.fail).identity
    monkeypatch.setattr(fetch, "is_extra_installed", lambda: False)
    with pytest.raises(DocprismError, match=r"module type Dense.*\[encoders\]"):
        fetch_fitted_encoder(identity, str(model_directory), pytest.fail)
