"""The settings of a sentence-transformers model are applied, or the model is rejected."""

import hashlib
import json

import numpy as np
import onnx
import pytest
from tiny_bert import CONFIG, HEAD_COUNT, LAYER_COUNT, make_random_weights, write_tiny_bert
from tiny_encoder import VOCABULARY, make_word_vectors, write_tiny_encoder, write_tokenizer

from docprism.embedding.encoder import open_encoder
from docprism.embedding.fetch import fetch_encoder, fetch_fitted_encoder
from docprism.embedding.identity import EncoderIdentity
from docprism.errors import DocprismError

PROMPTS = {"prompts": {"query": "star ", "document": "tide "}, "default_prompt_name": "query"}


def write_json(path, value):
    path.write_text(json.dumps(value))


def encode_texts(directory, *texts):
    return open_encoder(fetch_encoder(str(directory), pytest.fail)).encode(texts)


def make_legacy_identity(directory, weights_filename, architecture=None):
    """Return the identity that release 0.2 stored for the model in `directory`."""
    contents = [(directory / name).read_bytes() for name in ("tokenizer.json", weights_filename)]
    values = [
        1,
        128,
        "mean",
        architecture,
        *(hashlib.sha256(content).hexdigest() for content in contents),
    ]
    return EncoderIdentity("model", hashlib.sha256(json.dumps(values).encode()).hexdigest(), 128)


def add_sentence_output(directory):
    """Add a second output, which takes the maximum over tokens."""
    model = onnx.load(directory / "model.onnx")
    inputs, name = [model.graph.output[0].name], "sentence_embedding"
    model.graph.node.append(
        onnx.helper.make_node("ReduceMax", inputs, [name], axes=[1], keepdims=0)
    )
    model.graph.output.append(
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
    )
    onnx.save(model, directory / "model.onnx")


def test_sentence_embedding_output_is_preferred(tmp_path):
    write_tiny_encoder(tmp_path)
    add_sentence_output(tmp_path)
    expected = make_word_vectors()[
        [VOCABULARY.index(word) for word in ("[CLS]", "barn", "[SEP]")]
    ].max(0)
    assert np.allclose(encode_texts(tmp_path, "barn"), expected / np.linalg.norm(expected))


@pytest.mark.parametrize("lowercase", [False, True])
def test_do_lower_case_is_applied(tmp_path, lowercase):
    write_tiny_encoder(tmp_path)
    write_tokenizer(tmp_path, lowercase=False)
    write_json(tmp_path / "sentence_bert_config.json", {"do_lower_case": lowercase})
    assert np.array_equal(*encode_texts(tmp_path, "BARN", "barn")) == lowercase


def test_default_prompt_is_prepended_except_to_blank_text(tmp_path):
    write_tiny_bert(tmp_path)
    expected = encode_texts(tmp_path, "star barn", " ")
    write_json(tmp_path / "config_sentence_transformers.json", PROMPTS)
    assert np.array_equal(encode_texts(tmp_path, "barn", " "), expected)


def test_prompts_without_default_keep_the_identity(tmp_path):
    identity = fetch_encoder(write_tiny_bert(tmp_path), pytest.fail).identity
    config = PROMPTS | {"default_prompt_name": None}
    write_json(tmp_path / "config_sentence_transformers.json", config)
    assert fetch_encoder(str(tmp_path), pytest.fail).identity == identity


def test_prompt_excluded_from_pooling_is_rejected(tmp_path):
    write_tiny_bert(tmp_path, pooling={"include_prompt": False})
    write_json(tmp_path / "config_sentence_transformers.json", PROMPTS)
    with pytest.raises(DocprismError, match="include_prompt is false"):
        encode_texts(tmp_path, "barn")


@pytest.mark.parametrize(
    ("architecture", "tensor_name"),
    [("BertForSequenceClassification", None), (None, "classifier.weight")],
)
def test_classifier_is_rejected_unless_it_has_pooling(tmp_path, architecture, tensor_name):
    head = {tensor_name: np.ones((2, 24), np.float32)} if tensor_name else {}
    write_tiny_bert(tmp_path, make_random_weights() | head, pooling={"pooling_mode": "mean"})
    architectures = [architecture] if architecture else None
    write_json(tmp_path / "config.json", CONFIG | {"architectures": architectures})
    assert encode_texts(tmp_path, "barn").any()
    (tmp_path / "1_Pooling/config.json").unlink()
    with pytest.raises(DocprismError, match=rf"a classifier \({architecture or tensor_name}\)"):
        encode_texts(tmp_path, "barn")


def test_stored_model_keeps_the_options_of_its_fit(tmp_path):
    write_tiny_encoder(tmp_path)
    write_tokenizer(tmp_path, lowercase=False)
    legacy_vectors = encode_texts(tmp_path, "BARN tide")
    add_sentence_output(tmp_path)
    write_json(tmp_path / "sentence_bert_config.json", {"do_lower_case": True})
    write_json(tmp_path / "config_sentence_transformers.json", PROMPTS)
    files = fetch_fitted_encoder(
        make_legacy_identity(tmp_path, "model.onnx"), str(tmp_path), pytest.fail
    )
    assert np.array_equal(open_encoder(files).encode(["BARN tide"]), legacy_vectors)
    current_files = fetch_encoder(str(tmp_path), pytest.fail)
    assert current_files.digest != files.digest
    assert fetch_fitted_encoder(current_files.identity, str(tmp_path), pytest.fail) == current_files


def test_stored_model_fitted_with_classifier_still_opens(tmp_path):
    expected = encode_texts(write_tiny_bert(tmp_path), "barn")
    write_json(tmp_path / "config.json", CONFIG | {"architectures": ["BertForTokenClassification"]})
    identity = make_legacy_identity(tmp_path, "model.safetensors", [LAYER_COUNT, HEAD_COUNT, 1e-12])
    files = fetch_fitted_encoder(identity, str(tmp_path), pytest.fail)
    assert np.array_equal(open_encoder(files).encode(["barn"]), expected)


def test_padding_and_truncation_of_tokenizer_file_are_overridden(tmp_path):
    expected = encode_texts(write_tiny_encoder(tmp_path), "barn", "tide coral " * 100)
    tokenizer = json.loads((tmp_path / "tokenizer.json").read_text())
    tokenizer["truncation"] = {
        "direction": "Left",
        "max_length": 4,
        "strategy": "LongestFirst",
        "stride": 0,
    }
    tokenizer["padding"] = {
        "strategy": {"Fixed": 16},
        "direction": "Right",
        "pad_to_multiple_of": None,
        "pad_id": 0,
        "pad_type_id": 0,
        "pad_token": "[UNK]",
    }
    write_json(tmp_path / "tokenizer.json", tokenizer)
    assert np.array_equal(encode_texts(tmp_path, "barn", "tide coral " * 100), expected)
