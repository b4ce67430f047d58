"""Wraps an encoder's files as a function from texts to embeddings, which loads them lazily."""

from collections.abc import Callable, Sequence
from functools import partial

from docprism.cluster.model.views import EncodeFunction
from docprism.common.arrays import FloatArray
from docprism.embedding.identity import EncoderFiles


def create_encode_function(
    files: EncoderFiles | None, on_progress: Callable[[int, int], None] | None = None
) -> EncodeFunction | None:
    """Return the function that encodes texts with `files`, or None if `files` is None.

    `on_progress` receives the number of texts encoded so far, and their total.
    """
    return partial(_encode_with_progress, files, on_progress) if files else None


def encode_queries(files: EncoderFiles, queries: Sequence[str]) -> FloatArray:
    """Return the embeddings of the search `queries`, by the encoder `files`."""
    from docprism.embedding.encoder import open_encoder  # noqa: PLC0415 (loads ONNX Runtime)

    return open_encoder(files).encode(queries, is_query=True)


def _encode_with_progress(
    files: EncoderFiles, on_progress: Callable[[int, int], None] | None, texts: Sequence[str]
) -> FloatArray:
    from docprism.embedding.encoder import open_encoder  # noqa: PLC0415 (loads ONNX Runtime)

    encoded_count = 0

    def report_progress(batch_size: int) -> None:
        nonlocal encoded_count
        encoded_count += batch_size
        if on_progress:
            on_progress(encoded_count, len(texts))

    return open_encoder(files).encode(texts, report_progress)
