"""Resolves the estimator's `embeddings` parameter to a built-in or user-supplied encoder."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from docprism.cluster.model.views import EmbeddingView, EncodeFunction
from docprism.common.arrays import FloatArray, normalize_rows
from docprism.config.collections import normalize_embeddings_name
from docprism.embedding.identity import EncoderFiles
from docprism.errors import DocprismError
from docprism.estimator.thread_pool import ThreadPool, print_message
from docprism.pipeline.encode_function import create_encode_function, encode_queries
from docprism.pipeline.text_embedding import resolve_encoder_name
from docprism.workflow.encoder_location import locate_model_encoder

MISSING_VECTORS_WARNING = "fitted with vectors and given none, so words decide"


class Embedder(NamedTuple):
    """A built-in encoder's `files`, a `user_encoder` with an `encode` method, or neither."""

    files: EncoderFiles | None = None
    user_encoder: Any = None

    def create_encode_function(self, thread_pool: ThreadPool) -> EncodeFunction | None:
        """Return a function that embeds texts on `thread_pool`, or None without an encoder."""
        if self.user_encoder is not None:
            return partial(_encode_with_user_encoder, self.user_encoder)
        encode = create_encode_function(self.files)
        return encode and partial(thread_pool.encode_texts, encode)

    def create_query_function(self, thread_pool: ThreadPool) -> EncodeFunction | None:
        """Return a function that embeds search queries, which may have a prompt of their own."""
        if self.files:
            return partial(encode_queries, self.files)
        return self.create_encode_function(thread_pool)


def is_config_value(embeddings: object) -> bool:
    """Return whether `embeddings` is a value of the config key, as opposed to an encoder object."""
    return embeddings is None or isinstance(embeddings, str | PathLike)


def create_embedder(embeddings: Any, languages: dict[str, float]) -> Embedder:
    """Return the embedder for the parameter `embeddings`; `languages` resolves "auto"."""
    if not is_config_value(embeddings):
        return Embedder(user_encoder=embeddings)
    if (name := normalize_embeddings_name(str(embeddings))) == "none":
        return Embedder()
    from docprism.embedding.fetch import fetch_encoder  # noqa: PLC0415 (loads the hub's client)

    return Embedder(fetch_encoder(resolve_encoder_name(name, languages), print_message))


def load_model_embedder(embeddings: Any, view: EmbeddingView | None, model_path: Path) -> Embedder:
    """Return the embedder that `view`, of the model at `model_path`, needs given `embeddings`."""
    if not is_config_value(embeddings):
        if view and view.encoder:
            raise DocprismError(
                f"embeddings is a {type(embeddings).__name__}, but {model_path} needs the encoder "
                f"'{view.encoder.name}'. Leave embeddings at 'auto', or give that encoder's path."
            )
        return Embedder(user_encoder=embeddings if view else None)
    name = normalize_embeddings_name(str(embeddings))
    return Embedder(locate_model_encoder(view, model_path, name, print_message)[0])


def validate_vectors(vectors: Any, document_count: int) -> FloatArray:
    """Return `vectors` as a finite matrix of `document_count` rows, or raise DocprismError."""
    try:
        matrix = np.asarray(vectors, np.float64)
    except (TypeError, ValueError):
        matrix = np.zeros(0)
    if matrix.ndim != 2 or len(matrix) != document_count or not np.isfinite(matrix).all():
        raise DocprismError(
            f"the vectors must be finite numbers, in a row for each of the {document_count:,} "
            f"documents; their shape is {matrix.shape}."
        )
    return matrix


def _encode_with_user_encoder(encoder: Any, texts: Sequence[str]) -> FloatArray:
    inputs = list(texts) or ["nothing"]  # a placeholder gives an empty input the right width
    embeddings = validate_vectors(encoder.encode(inputs), len(inputs))[: len(texts)]
    return normalize_rows(embeddings).astype(np.float32)
