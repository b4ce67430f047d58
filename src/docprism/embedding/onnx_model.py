"""Runs a model on ONNX Runtime. A vector is bitwise independent of the other texts."""

import os
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from typing import Any

import numpy as np
import tokenizers

from docprism.common.arrays import FloatArray, IntArray, normalize_rows
from docprism.embedding.identity import EncoderFiles

TOKENS_PER_BATCH = 256  # enough for efficient matrix products, and within the CPU cache
OUTPUT_NAMES = "sentence_embedding", "token_embeddings", "last_hidden_state"  # by preference


class OnnxModel:
    """A graph and its tokenizer, which give vectors of width `dimension`."""

    def __init__(self, files: EncoderFiles) -> None:
        self._files = files
        # A third-party graph may quantize a batch as a whole, so it gets one text at a time.
        self._tokens_per_batch = TOKENS_PER_BATCH if files.converted else 1
        self._tokenizer = load_tokenizer(files.tokenizer, files.tokens)
        self._blank_ids = self._tokenize_with_options("")
        self._session = _create_session(files)
        self._input_types = {node.name: node.type for node in self._session.get_inputs()}
        outputs = [node.name for node in self._session.get_outputs()]
        if outputs[0] == "logits":
            raise ValueError("the ONNX graph outputs a classifier's scores, not embeddings")
        preferred_names = OUTPUT_NAMES if files.select_output else ()
        self._output = next((name for name in preferred_names if name in outputs), outputs[0])
        # A graph that accepts the maximum length and token id will not fail on a later text.
        probe_ids = np.full((1, files.tokens), self._tokenizer.get_vocab_size() - 1)
        self.dimension: int = self._embed_batch(probe_ids).shape[1]

    def iter_vectors(
        self, texts: Sequence[str], is_query: bool
    ) -> Generator[tuple[FloatArray | None, list[list[int]]]]:
        """Yield each batch's unit vectors, or None if blank, and each one's indices in `texts`.

        `is_query` has no effect: a query gets the default prompt, like a document.
        """
        for token_ids, row_lists in self._iter_batches(texts):
            yield self._embed_batch(token_ids) if token_ids.size else None, row_lists

    def _iter_batches(self, texts: Sequence[str]) -> Iterator[tuple[IntArray, list[list[int]]]]:
        """Yield distinct token id sequences of equal length, and each one's indices in `texts`."""
        by_length: dict[int, dict[bytes, list[int]]] = defaultdict(dict)
        for row, text in enumerate(texts):
            token_ids = self._tokenize_text(text)
            by_length[len(token_ids)].setdefault(token_ids.tobytes(), []).append(row)
        for length, rows_by_key in by_length.items():
            keys = list(rows_by_key)
            batch_size = max(self._tokens_per_batch // max(length, 1), 1)
            for start in range(0, len(keys), batch_size):
                batch = keys[start : start + batch_size]
                token_ids = np.stack([np.frombuffer(key, np.int64) for key in batch])
                yield token_ids, [rows_by_key[key] for key in batch]

    def _tokenize_text(self, text: str) -> IntArray:
        """Return the token ids of `text`, or an empty array if it is blank."""
        token_ids = self._tokenize_with_options(text)
        return np.array([] if token_ids == self._blank_ids else token_ids, np.int64)

    def _tokenize_with_options(self, text: str) -> list[int]:
        text = self._files.prompt + text
        return list(self._tokenizer.encode(text.lower() if self._files.lowercase else text).ids)

    def _embed_batch(self, token_ids: IntArray) -> FloatArray:
        """Return unit vectors (texts, dimension) for the unpadded `token_ids` (texts, tokens)."""
        inputs = {
            "input_ids": token_ids,
            "attention_mask": np.ones_like(token_ids),
            "token_type_ids": np.zeros_like(token_ids),
            "position_ids": np.broadcast_to(np.arange(token_ids.shape[1]), token_ids.shape),
        }
        feed = {
            name: inputs[name].astype(np.int32 if input_type == "tensor(int32)" else np.int64)
            for name, input_type in self._input_types.items()
            if name in inputs
        }
        states = self._session.run([self._output], feed)[0].astype(np.float32, copy=False)
        if states.ndim == 3:  # otherwise the graph includes the pooling
            states = states[:, 0] if self._files.pooling == "cls" else states.mean(axis=1)
        return normalize_rows(states)


def load_tokenizer(path: str, max_tokens: int) -> Any:
    """Return the tokenizer at `path`, overridden to truncate to `max_tokens` and never to pad."""
    library: Any = tokenizers  # the APIs of 0.x and 1.x differ, and the stubs describe only one
    tokenizer = library.Tokenizer.from_file(path)
    if hasattr(tokenizer, "compile"):
        tokenizer.padding, tokenizer.truncation = None, library.Truncation(max_tokens)
        return tokenizer.compile()
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    return tokenizer


def _create_session(files: EncoderFiles) -> Any:
    # ONNX Runtime sends telemetry unless this is set when it is first imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime  # type: ignore[import-untyped]  # noqa: PLC0415

    onnxruntime.disable_telemetry_events()  # in case the program imported it before
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # errors are raised, so they need not be printed as well
    if files.converted:
        # The optimizer would fuse additions and layer norms into an operator four times slower.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(files.graph, options, providers=["CPUExecutionProvider"])
