import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from tiny_bert import compute_reference_states, make_random_weights, write_tiny_bert
from tiny_encoder import SYNONYMS, VOCABULARY, WIDTH, make_word_vectors, write_tiny_encoder

from docprism.embedding import encoder as encoder_module
from docprism.embedding.encoder import open_encoder
from docprism.embedding.fetch import fetch_encoder
from docprism.embedding.onnx_graph import TOKEN_IDS_INPUT, GraphBuilder
from docprism.embedding.token_estimate import estimate_token_counts
from docprism.errors import DocprismError
from docprism.storage.embedding_files import read_encoder, write_encoder
from support import TOPICS, generate_documents, run_process

TEXTS = [text for _, text in generate_documents(90)] + ["barn", "tide coral " * 100]


def load_encoder(directory):
    return open_encoder(fetch_encoder(str(directory), pytest.fail))


def tokenize_text(text):
    return [VOCABULARY.index(word) for word in ["[CLS]", *text.split()[:126], "[SEP]"]]


def normalize_rows(rows):
    return np.array(rows) / np.linalg.norm(rows, axis=1, keepdims=True)


def write_graph(directory, add_output):
    write_tiny_encoder(directory)
    graph = GraphBuilder()
    states = graph("Gather", make_word_vectors(), TOKEN_IDS_INPUT)
    graph.save(directory / "model.onnx", add_output(graph, states))
    return directory


def write_batch_dependent_graph(directory):
    """Write a graph whose output depends on the whole batch, as with per-batch quantization."""
    return write_graph(
        directory, lambda graph, states: graph("Add", states, graph("ReduceMax", states))
    )


@pytest.mark.parametrize(
    ("pooling", "pooled_tokens"),
    [
        (None, slice(None)),
        ({"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True}, slice(None)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, slice(1)),
        ({"pooling_mode": "cls"}, slice(1)),
    ],
)
def test_converted_bert_matches_numpy_reference(tmp_path, pooling, pooled_tokens):
    weights = make_random_weights()
    all_states = [compute_reference_states(weights, tokenize_text(text)) for text in TEXTS]
    expected = normalize_rows([states[pooled_tokens].mean(axis=0) for states in all_states])
    vectors = load_encoder(write_tiny_bert(tmp_path, weights, pooling)).encode(TEXTS)
    assert vectors.dtype == np.float32
    assert np.linalg.norm(vectors - expected, axis=1).max() < 0.03


def test_legacy_tensor_names_and_float16_give_same_vectors(tmp_path):
    def make_legacy_name(name):
        return "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")

    weights = {name: value.astype(np.float16) for name, value in make_random_weights().items()}
    legacy_weights = {make_legacy_name(name): value for name, value in weights.items()}
    float32_weights = {name: value.astype(np.float32) for name, value in weights.items()}
    legacy_encoder = load_encoder(write_tiny_bert(tmp_path / "legacy", legacy_weights))
    encoder = load_encoder(write_tiny_bert(tmp_path / "current", float32_weights))
    assert np.array_equal(legacy_encoder.encode(TEXTS), encoder.encode(TEXTS))


def test_onnx_model_averages_first_128_states(tmp_path):
    table = make_word_vectors()
    expected = normalize_rows([table[tokenize_text(text)].mean(axis=0) for text in TEXTS])
    vectors = load_encoder(write_tiny_encoder(tmp_path)).encode(TEXTS)
    assert np.allclose(vectors, expected, atol=1e-6)


def test_graph_with_pooled_output_is_supported(tmp_path):
    write_graph(tmp_path, lambda graph, states: graph("ReduceMax", states, axes=[1], keepdims=0))
    table = make_word_vectors()
    expected = normalize_rows([table[tokenize_text(text)].max(axis=0) for text in TEXTS])
    assert np.allclose(load_encoder(tmp_path).encode(TEXTS), expected, atol=1e-6)


@pytest.mark.parametrize("write_model", [write_tiny_bert, write_batch_dependent_graph])
def test_vector_is_independent_of_batch(tmp_path, monkeypatch, write_model):
    encoder = load_encoder(write_model(tmp_path))
    expected = np.vstack([encoder.encode([text]) for text in TEXTS])
    monkeypatch.setattr(encoder_module, "TOKENIZATION_CHUNK_SIZE", 70)
    rng = np.random.default_rng(0)
    samples = [rng.integers(len(TEXTS), size=size) for size in (2, 9, 60, 200)]
    with ThreadPoolExecutor(3) as pool:
        results = pool.map(lambda rows: encoder.encode([TEXTS[row] for row in rows]), samples)
    for rows, vectors in zip(samples, results, strict=True):
        assert np.array_equal(vectors, expected[rows])


def test_blank_texts_give_zeros_and_count_as_progress(tmp_path):
    encoder, progress_counts = load_encoder(write_tiny_bert(tmp_path)), []
    texts = ["", " \n\t", "\u200b\x00", "barn", "barn", "half a pair \ud83d", " " * 9000 + "barn"]
    vectors = encoder.encode(texts, progress_counts.append)
    assert np.allclose(np.linalg.norm(vectors, axis=1), [0, 0, 0, 1, 1, 1, 1])
    assert sum(progress_counts) == len(texts)
    assert encoder.encode([]).shape == (0, encoder.dimension)


def test_tiny_encoder_embeds_synonyms_near_topics(tmp_path):
    encoder = load_encoder(write_tiny_encoder(tmp_path))
    topics = encoder.encode(list(TOPICS.values()))
    assert topics.shape == (3, WIDTH)
    for index, topic in enumerate(TOPICS):
        nearest_topics = (encoder.encode(SYNONYMS[topic].split()) @ topics.T).argmax(axis=1)
        assert set(nearest_topics) == {index}


def test_files_round_trip_json_and_encoder_is_cached(tmp_path):
    files = fetch_encoder(write_tiny_bert(tmp_path), pytest.fail)
    write_encoder(tmp_path / "record.json", files, "auto")
    restored_files = read_encoder([tmp_path / "record.json"])
    assert open_encoder(restored_files) is open_encoder(files)


def test_missing_graph_error_mentions_cluster_nodes(tmp_path):
    files = fetch_encoder(write_tiny_encoder(tmp_path), pytest.fail)
    Path(files.graph).unlink()
    with pytest.raises(DocprismError, match=r"cannot read .*model\.onnx.*every node"):
        open_encoder(files)


@pytest.mark.parametrize("filename", ["model.onnx", "tokenizer.json"])
def test_corrupt_file_is_reported(tmp_path, filename):
    write_tiny_encoder(tmp_path)
    (tmp_path / filename).write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(DocprismError, match=r"(?s)cannot be run.*Fetch it again"):
        load_encoder(tmp_path)


def test_graph_with_incomplete_vocabulary_fails_on_open(tmp_path):
    write_graph(
        tmp_path, lambda graph, _: graph("Gather", make_word_vectors()[:-1], TOKEN_IDS_INPUT)
    )
    with pytest.raises(DocprismError, match="cannot be run"):
        load_encoder(tmp_path)


def test_graph_with_logits_output_is_rejected(tmp_path):
    path = write_graph(tmp_path, lambda graph, states: graph("Relu", states)) / "model.onnx"
    path.write_bytes(path.read_bytes().replace(b"Relu_1", b"logits"))
    with pytest.raises(DocprismError, match="classifier's scores"):
        load_encoder(tmp_path)


def test_telemetry_is_disabled_before_onnx_runtime_import(tmp_path):
    program = f"""
import os, sys
class ImportHook:
    def find_spec(self, name, *_):
        if name == "onnxruntime":
            print("off:", os.environ.get("ORT_DISABLE_TELEMETRY"))
            sys.exit()
sys.meta_path.insert(0, ImportHook())
from docprism.embedding.encoder import EncoderFiles, open_encoder
open_encoder({fetch_encoder(write_tiny_encoder(tmp_path), pytest.fail)!r})
"""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("ORT_")}
    assert run_process([sys.executable, "-c", program], env=environment).stdout == "off: 1\n"


@pytest.mark.parametrize("string_type", [pa.string(), pa.large_string()])
def test_token_estimate_depends_on_length_and_script(string_type):
    texts = pa.array(
        [None, "", "my card is lost", "我的银行卡丢了怎么办才好呢朋友", "word " * 999], string_type
    )
    missing, empty, english, chinese, long = estimate_token_counts(texts)
    assert (missing, empty, long) == (0, 0, 128)
    assert 5 <= english <= 7
    assert 10 <= chinese <= 17  # the same length as the English text, but more tokens
