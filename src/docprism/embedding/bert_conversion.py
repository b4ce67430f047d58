"""Conversion of BERT weights to an ONNX graph with 8-bit matrix products.

The usual dynamic quantization scales a whole batch by its largest value, so a text's vector depends
on the other texts. Per-token scales are more accurate, and keep the texts of a batch independent.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto
from safetensors import SafetensorError, safe_open

from docprism.common.arrays import FloatArray
from docprism.embedding.identity import TOKEN_TABLE_FILENAME
from docprism.embedding.onnx_graph import TOKEN_IDS_INPUT, GraphBuilder
from docprism.embedding.repository import BertArchitecture
from docprism.errors import DocprismError

TABLE_CHUNK_ROWS = 10_000
# Many processors add pairs of byte products in 16 bits, with saturation. 2 × 255 × 64 still fits.
MAX_QUANTIZED_WEIGHT = 64
MAX_QUANTIZED_INPUT = 127
INPUT_ZERO_POINT = np.uint8(128)


class QuantizedTensor(NamedTuple):
    """The names of the uint8 values (tokens, width) and of their scales (tokens, 1)."""

    values: str
    scales: str


class BertWeights:
    """The tensors of a safetensors file, by their current names in a BERT without a head."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self._keys = {
            key.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): key
            for key in file.keys()  # noqa: SIM118 - it is not a dict
        }

    def __getitem__(self, name: str) -> FloatArray:
        return np.asarray(self._file.get_tensor(self._keys[name]), np.float32)

    def write_float16_table(self, name: str, path: Path) -> list[int]:
        """Copy the tensor `name` to `path` as float16, in chunks, and return its shape."""
        table = self._file.get_slice(self._keys[name])
        row_count, width = table.get_shape()
        with path.open("wb") as file:
            for start in range(0, row_count, TABLE_CHUNK_ROWS):
                chunk = table[start : min(start + TABLE_CHUNK_ROWS, row_count)]
                file.write(chunk.astype("<f2").tobytes())
        return [row_count, width]


def convert_bert_to_onnx(weights_path: Path, bert: BertArchitecture, graph_path: Path) -> None:
    """Write the `bert` in `weights_path` to `graph_path`, and its token embeddings beside it.

    The graph maps unpadded token ids (texts, tokens) to hidden states (texts, tokens, width).
    """
    graph, table_path = GraphBuilder(), graph_path.with_name(TOKEN_TABLE_FILENAME)
    try:
        with safe_open(weights_path, "numpy") as file:
            weights = BertWeights(file)
            shape = weights.write_float16_table("embeddings.word_embeddings.weight", table_path)
            builder = BertGraphBuilder(graph, weights, bert, width=shape[1])
            states = builder.add_encoder(graph.add_external_table(TOKEN_TABLE_FILENAME, shape))
    except (SafetensorError, KeyError) as error:
        raise DocprismError(
            f"{weights_path} is damaged, or is not the BERT that config.json describes ({error}). "
            "Fetch the model again."
        ) from None
    graph.save(graph_path, states)


class BertGraphBuilder:
    """Each method adds a layer to `graph` and returns the name of its output.

    `states` names a tensor with a row per token of the batch; `name` is the weights' prefix.
    """

    def __init__(
        self, graph: GraphBuilder, weights: BertWeights, bert: BertArchitecture, width: int
    ) -> None:
        self.graph, self.weights, self.bert = graph, weights, bert
        self.matrix_shape = [-1, width]
        self.batch_shape = graph("Concat", graph("Shape", TOKEN_IDS_INPUT), [width], axis=0)

    def add_encoder(self, token_table: str) -> str:
        """Add all layers, from the lookup in `token_table` to the last hidden states."""
        states = self._add_embeddings(token_table)
        for layer_index in range(self.bert.layer_count):
            layer = f"encoder.layer.{layer_index}"
            context = self._add_self_attention(states, f"{layer}.attention.self")
            states = self._add_residual_output(states, context, f"{layer}.attention.output")
            activations = self._add_intermediate(states, f"{layer}.intermediate.dense")
            states = self._add_residual_output(states, activations, f"{layer}.output")
        return self.graph("Reshape", states, self.batch_shape)

    def _add_embeddings(self, token_table: str) -> str:
        graph, weights = self.graph, self.weights
        tokens = graph("Cast", graph("Gather", token_table, TOKEN_IDS_INPUT), to=TensorProto.FLOAT)
        first_segment = weights["embeddings.token_type_embeddings.weight"][0]
        position_table = weights["embeddings.position_embeddings.weight"] + first_segment
        positions = graph("Slice", position_table, [0], graph("Shape", TOKEN_IDS_INPUT, start=1))
        states = graph("Reshape", graph("Add", tokens, positions), self.matrix_shape)
        return self._add_layer_norm(states, "embeddings")

    def _add_self_attention(self, states: str, name: str) -> str:
        graph, quantized_input = self.graph, self._add_quantization(states)
        layers = [f"{name}.{projection}" for projection in ("query", "key", "value")]
        products = [
            graph("Reshape", self._add_quantized_matmul(quantized_input, layer), self.batch_shape)
            for layer in layers
        ]
        biases = np.concatenate([self.weights[f"{layer}.bias"] for layer in layers])
        context = graph("MultiHeadAttention", *products, biases, num_heads=self.bert.head_count)
        return graph("Reshape", context, self.matrix_shape)

    def _add_intermediate(self, states: str, name: str) -> str:
        product = self._add_quantized_matmul(self._add_quantization(states), name)
        return self.graph("FastGelu", product, self.weights[f"{name}.bias"])

    def _add_residual_output(self, states: str, update: str, name: str) -> str:
        product = self._add_quantized_matmul(self._add_quantization(update), f"{name}.dense")
        biased_product = self.graph("Add", product, self.weights[f"{name}.dense.bias"])
        return self._add_layer_norm(self.graph("Add", biased_product, states), name)

    def _add_layer_norm(self, states: str, name: str) -> str:
        gain, bias = (self.weights[f"{name}.LayerNorm.{key}"] for key in ("weight", "bias"))
        epsilon = self.bert.layer_norm_epsilon
        return self.graph("LayerNormalization", states, gain, bias, epsilon=epsilon)

    def _add_quantization(self, states: str) -> QuantizedTensor:
        graph = self.graph
        maxima, minima = graph("ReduceMax", states, axes=[1]), graph("ReduceMin", states, axes=[1])
        magnitudes = graph("Max", maxima, graph("Neg", minima), np.float32(1e-12))
        scales = graph("Div", magnitudes, np.float32(MAX_QUANTIZED_INPUT))
        flat_scales = graph("Reshape", scales, [-1])
        zero_points = graph("Expand", INPUT_ZERO_POINT, graph("Shape", flat_scales))
        values = graph("QuantizeLinear", states, flat_scales, zero_points, axis=0)
        return QuantizedTensor(values, scales)

    def _add_quantized_matmul(self, states: QuantizedTensor, name: str) -> str:
        matrix = self.weights[f"{name}.weight"].T
        scales = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / MAX_QUANTIZED_WEIGHT
        values = np.round(matrix / scales).astype(np.int8)
        return self.graph(
            "MatMulIntegerToFloat", states.values, values, states.scales, scales, INPUT_ZERO_POINT
        )
