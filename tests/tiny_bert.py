"""A small BERT with random weights, and a NumPy reference implementation."""

import json

import numpy as np
from safetensors.numpy import save_file
from scipy.special import erf, softmax
from scipy.stats import zscore
from tiny_encoder import VOCABULARY, write_tokenizer

WIDTH, INTERMEDIATE_WIDTH, HEAD_COUNT, LAYER_COUNT, POSITION_COUNT = 24, 52, 3, 2, 128
PROJECTIONS = "query", "key", "value"
CONFIG = {"model_type": "bert", "num_hidden_layers": LAYER_COUNT, "num_attention_heads": HEAD_COUNT}


def make_random_weights(seed=0):
    """Return float32 BERT weights by tensor name, drawn with `seed`."""
    rng = np.random.default_rng(seed)
    row_counts = {"word": len(VOCABULARY), "position": POSITION_COUNT, "token_type": 2}
    weights = {
        f"embeddings.{name}_embeddings.weight": rng.normal(size=(row_count, WIDTH))
        for name, row_count in row_counts.items()
    }
    norm_layers = ["embeddings"]
    for layer in (f"encoder.layer.{index}" for index in range(LAYER_COUNT)):
        norm_layers += [f"{layer}.attention.output", f"{layer}.output"]
        shapes = {f"attention.self.{name}": (WIDTH, WIDTH) for name in PROJECTIONS}
        shapes["attention.output.dense"] = WIDTH, WIDTH
        shapes["intermediate.dense"] = INTERMEDIATE_WIDTH, WIDTH
        shapes["output.dense"] = WIDTH, INTERMEDIATE_WIDTH
        for name, shape in shapes.items():
            weights[f"{layer}.{name}.weight"] = rng.normal(size=shape) / np.sqrt(shape[1])
            weights[f"{layer}.{name}.bias"] = rng.normal(scale=0.3, size=shape[0])
    for name in norm_layers:
        weights[f"{name}.LayerNorm.weight"] = rng.uniform(0.5, 1.5, WIDTH)
        weights[f"{name}.LayerNorm.bias"] = rng.normal(scale=0.3, size=WIDTH)
    return {name: value.astype(np.float32) for name, value in weights.items()}


def write_tiny_bert(directory, weights=None, pooling=None):
    """Write a BERT with `weights` and the `pooling` config to `directory`, and return it."""
    write_tokenizer(directory)
    save_file(weights or make_random_weights(), directory / "model.safetensors")
    (directory / "config.json").write_text(json.dumps(CONFIG))
    if pooling:
        (directory / "1_Pooling").mkdir(exist_ok=True)
        (directory / "1_Pooling/config.json").write_text(json.dumps(pooling))
    return str(directory)


def compute_reference_states(weights, token_ids, layer_count=LAYER_COUNT, head_count=HEAD_COUNT):
    """Return the last hidden states (tokens, width) of `token_ids`, without quantization."""

    def apply_dense(states, name):
        return states @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def apply_layer_norm(states, name):
        gain, bias = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]
        return zscore(states, axis=1) * gain + bias

    word, position, segment = (
        weights[f"embeddings.{name}_embeddings.weight"]
        for name in ("word", "position", "token_type")
    )
    states = word[token_ids] + position[: len(token_ids)] + segment[0]
    states = apply_layer_norm(states, "embeddings")
    for layer in (f"encoder.layer.{index}" for index in range(layer_count)):
        queries, keys, values = (
            np.hsplit(apply_dense(states, f"{layer}.attention.self.{projection}"), head_count)
            for projection in PROJECTIONS
        )
        contexts = [
            softmax(query @ key.T / key.shape[1] ** 0.5, axis=1) @ value
            for query, key, value in zip(queries, keys, values, strict=True)
        ]
        attended = apply_dense(np.hstack(contexts), f"{layer}.attention.output.dense")
        states = apply_layer_norm(states + attended, f"{layer}.attention.output")
        intermediate = apply_dense(states, f"{layer}.intermediate.dense")
        activated = intermediate * (1 + erf(intermediate / 2**0.5)) / 2
        update = apply_dense(activated, f"{layer}.output.dense")
        states = apply_layer_norm(states + update, f"{layer}.output")
    return states
