"""Models that sentence-transformers runs, against that library's own output."""

import socket
import sys

import numpy as np
import pytest
from tiny_bert import write_tiny_bert
from tiny_encoder import VOCABULARY, write_tokenizer

from docprism import DocumentClusterer
from docprism.embedding.encoder import open_encoder
from docprism.embedding.fetch import fetch_encoder, fetch_fitted_encoder
from docprism.errors import DocprismError
from support import generate_documents, read_csv, run_docprism, run_process, write_csv

pytestmark = pytest.mark.pytorch

TEXTS = [text for _, text in generate_documents(12)] + ["barn", "Tide and coral?", "orbit " * 300]
PROMPTS = {"query": "star ", "document": "tide ", "clustering": "barn wheat "}
SIZES = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2}
SIZES |= {"num_attention_heads": 2, "vocab_size": len(VOCABULARY)}
PROMPTED = {"prompts": PROMPTS, "default_prompt_name": "clustering"}
MODELS = {
    "dense": {"model_type": "bert", "dense_width": 12},
    "last_token": {"model_type": "gpt_neox", "pooling": "lasttoken", **PROMPTED},
    "unpooled_prompt": {"model_type": "bert", "include_prompt": False, **PROMPTED},
    "mpnet": {"model_type": "mpnet"},
}


def write_model(
    directory, model_type, pooling="mean", dense_width=None, include_prompt=True, **options
):
    """Save a tiny model with random weights to `directory`, and return it as loaded from there."""
    import transformers  # noqa: PLC0415
    from sentence_transformers import SentenceTransformer  # noqa: PLC0415
    from sentence_transformers.sentence_transformer import modules  # noqa: PLC0415

    transformers.set_seed(0)
    write_tokenizer(base := directory.with_name("base"))
    transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(base / "tokenizer.json"), pad_token="[UNK]"
    ).save_pretrained(base)
    config = transformers.AutoConfig.for_model(
        model_type, initializer_range=0.3, bos_token_id=1, eos_token_id=2, **SIZES
    )
    transformers.AutoModel.from_config(config).save_pretrained(base)
    layers = [
        modules.Transformer(str(base), max_seq_length=256),
        modules.Pooling(32, pooling, include_prompt=include_prompt),
        *([modules.Dense(32, dense_width)] if dense_width else []),
    ]
    model = SentenceTransformer(modules=layers, device="cpu", **options)
    model.save(str(directory), create_model_card=False)
    return load_reference(str(directory))


def load_reference(name):
    from sentence_transformers import SentenceTransformer  # noqa: PLC0415

    model = SentenceTransformer(name, device="cpu")
    model.max_seq_length = 128
    return model


def open_model(name):
    return open_encoder(fetch_encoder(str(name), print))


@pytest.mark.parametrize("options", MODELS.values(), ids=MODELS)
def test_vectors_match_the_library_whatever_the_batch(tmp_path, options):
    reference = write_model(tmp_path / "model", **options)
    encoder, counts = open_model(tmp_path / "model"), []
    vectors = encoder.encode([" ", *TEXTS, TEXTS[0]], counts.append)
    assert np.allclose(vectors[1:-1], reference.encode(TEXTS, normalize_embeddings=True), atol=1e-5)
    assert not vectors[0].any()
    assert sum(counts) == len(TEXTS) + 2
    assert np.array_equal(encoder.encode(TEXTS[::-2]), vectors[1:-1][::-2])
    assert encoder.encode([]).shape == (0, vectors.shape[1])


def test_gpu_batches_have_one_shape_per_length(tmp_path, monkeypatch):
    from docprism.embedding import pytorch_model  # noqa: PLC0415

    # PyTorch accepts this name, and docprism treats every name but "cpu" as a GPU.
    monkeypatch.setattr(pytorch_model, "get_device_name", lambda: "cpu:0")
    monkeypatch.setattr(pytorch_model, "GPU_TOKENS_PER_BATCH", 16)
    reference = write_model(tmp_path / "model", **MODELS["last_token"])
    encoder, shapes = open_model(tmp_path / "model"), []
    encoder._model._model.register_forward_pre_hook(
        lambda _, inputs: shapes.append(tuple(inputs[0]["input_ids"].shape))
    )
    texts = [*VOCABULARY[3:7], "tide coral"]
    expected = reference.encode(texts, normalize_embeddings=True)
    assert np.allclose(encoder.encode(texts), expected, atol=1e-5)
    assert shapes == [(3, 5), (3, 5), (2, 6)]


def test_documents_and_queries_get_their_own_prompts(tmp_path):
    reference = write_model(tmp_path / "model", "mpnet", prompts=PROMPTS)
    encoder = open_model(tmp_path / "model")
    documents, queries = encoder.encode(TEXTS), encoder.encode(TEXTS, is_query=True)
    for vectors, encode in (
        (documents, reference.encode_document),
        (queries, reference.encode_query),
    ):
        assert np.allclose(vectors, encode(TEXTS, normalize_embeddings=True), atol=1e-5)
    assert not np.allclose(documents, queries, atol=1e-3)


def test_sharded_weights_are_loaded(tmp_path):
    reference = write_model(tmp_path / "model", "mpnet")
    (tmp_path / "model/model.safetensors").unlink()
    reference.transformers_model.save_pretrained(tmp_path / "model", max_shard_size="40KB")
    assert len(list(tmp_path.glob("model/*.safetensors"))) > 1
    vectors = open_model(tmp_path / "model").encode(TEXTS)
    assert np.allclose(vectors, reference.encode(TEXTS, normalize_embeddings=True), atol=1e-5)


def test_encoding_opens_no_connection_and_keeps_the_global_state(tmp_path, monkeypatch):
    import torch  # noqa: PLC0415
    from huggingface_hub import constants  # noqa: PLC0415

    write_model(tmp_path / "model", **MODELS["dense"])
    connections = []
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments: connections.append(arguments))
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: connections.append(address))
    torch.set_num_threads(2)
    random_state = torch.get_rng_state()
    assert open_model(tmp_path / "model").encode(["http://localhost/barn.png"]).any()
    assert not connections
    assert torch.get_num_threads() == 2
    assert torch.equal(torch.get_rng_state(), random_state)


def test_model_that_reads_images_is_rejected(tmp_path, monkeypatch):
    reference = write_model(tmp_path / "model", "mpnet")
    monkeypatch.setattr(type(reference), "modalities", ["text", "image"])
    with pytest.raises(DocprismError, match="text models only"):
        open_model(tmp_path / "model")


def test_built_in_runtime_does_not_import_torch(tmp_path):
    code = (
        "import sys; from docprism.embedding import encoder, fetch; "
        "encoder.open_encoder(fetch.fetch_encoder(sys.argv[1], print)).encode(['barn']); "
        "assert 'torch' not in sys.modules"
    )
    run_process([sys.executable, "-c", code, write_tiny_bert(tmp_path)])


def test_workflow_and_estimator_agree(tmp_path):
    write_model(directory := tmp_path / "model", **MODELS["last_token"])
    texts = [text for _, text in generate_documents(60)]
    write_csv(tmp_path / "texts.csv", ["text"], [[text] for text in texts])
    flags = "-k", 3, "-o", "out", "--cores", 1, "--embeddings", directory
    run_docprism("run", "texts.csv", *flags, cwd=tmp_path)
    rows = read_csv(tmp_path / "out/results/texts/assignments.csv")
    clusterer = DocumentClusterer(3, embeddings=str(directory), n_jobs=2).fit(texts)
    assert [int(row["cluster"]) - 1 for row in rows] == clusterer.labels_.tolist()


@pytest.mark.parametrize("cache_root", [None])  # the user's own cache, and the hub
def test_all_mpnet_base_v2_matches_the_library(cache_root):
    name = "sentence-transformers/all-mpnet-base-v2"
    texts = ["My card was stolen", "Someone took my wallet", "The orbit of a comet"]
    files = fetch_encoder(name, print)
    vectors = open_encoder(files).encode(texts)
    assert np.allclose(vectors, load_reference(name).encode(texts), atol=1e-4)
    assert vectors[0] @ vectors[1] > 0.5 > vectors[0] @ vectors[2]
    assert fetch_fitted_encoder(files.identity, None, pytest.fail) == files
