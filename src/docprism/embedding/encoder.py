"""Opens an encoder's verified files, and encodes texts with the runtime that serves them."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

import numpy as np

from docprism.common.arrays import FloatArray
from docprism.embedding.identity import EncoderFiles, hash_file, hash_values
from docprism.embedding.onnx_model import OnnxModel
from docprism.embedding.pytorch_files import INSTALL_HINT, is_extra_installed
from docprism.errors import DocprismError, prefix_errors

if TYPE_CHECKING:
    from docprism.embedding.pytorch_model import PytorchModel

MAX_CHARACTERS_PER_TOKEN = 32  # bounds the prefix of a long text that is tokenized
TOKENIZATION_CHUNK_SIZE = 20_000  # texts; bounds the memory for their token ids
MAX_OPEN_ENCODERS = 2
_open_encoders: dict[EncoderFiles, "Encoder"] = {}  # least recently used first
_open_encoders_lock = threading.Lock()


class Encoder:
    """A thread-safe sentence encoder. Inference runs on the calling thread."""

    def __init__(self, files: EncoderFiles, signature: list[tuple[int, ...]]) -> None:
        """`signature` is the status of `files` from before their checksum was verified."""
        self.identity, self._files, self._signature = files.identity, files, signature
        self._model = _load_model(files)
        self.dimension = self._model.dimension

    @property
    def is_stale(self) -> bool:
        """Whether a file has changed since its checksum was verified."""
        return _stat_files(self._files) != self._signature

    def encode(
        self,
        texts: Sequence[str],
        progress: Callable[[int], None] | None = None,
        is_query: bool = False,
    ) -> FloatArray:
        """Return float32 unit vectors (len(texts), dimension), with zeros for a blank text.

        `progress` is called after each batch with the number of texts in it. `is_query` selects
        the model's prompt for search queries.
        """
        # The weights are memory-mapped, so a write to their file would reach this session.
        if self.is_stale:
            return open_encoder(self._files).encode(texts, progress, is_query)
        vectors = np.zeros((len(texts), self.dimension), np.float32)
        for start in range(0, len(texts), TOKENIZATION_CHUNK_SIZE):
            chunk = list(map(self._truncate_text, texts[start : start + TOKENIZATION_CHUNK_SIZE]))
            # Closing the iterator releases the GPU, even if `progress` raises.
            with closing(self._model.iter_vectors(chunk, is_query)) as batches:
                for batch, row_lists in batches:
                    if batch is not None:
                        for vector, rows in zip(batch, row_lists, strict=True):
                            vectors[start:][rows] = vector
                    if progress:
                        progress(sum(map(len, row_lists)))
        return open_encoder(self._files).encode(texts, None, is_query) if self.is_stale else vectors

    def _truncate_text(self, text: str) -> str:
        head = text.strip()[: self._files.tokens * MAX_CHARACTERS_PER_TOKEN]
        return head.encode("utf-8", "replace").decode()  # a str may contain lone surrogates


def _load_model(files: EncoderFiles) -> "OnnxModel | PytorchModel":
    if not files.filenames:
        return OnnxModel(files)
    if not is_extra_installed():
        raise DocprismError(f"the model needs sentence-transformers: {INSTALL_HINT}.")
    from docprism.embedding.pytorch_model import PytorchModel  # noqa: PLC0415 - an optional extra

    return PytorchModel(files)


def open_encoder(files: EncoderFiles) -> Encoder:
    """Return the encoder, which each process loads once. Missing or corrupt `files` are rebuilt."""
    with _open_encoders_lock, prefix_errors(f"encoder '{files.name}'"):
        encoder = _open_encoders.pop(files, None)
        if encoder is None or encoder.is_stale:
            encoder = _load_encoder(files)
        _open_encoders[files] = encoder
        if len(_open_encoders) > MAX_OPEN_ENCODERS:
            del _open_encoders[next(iter(_open_encoders))]
        return encoder


def _load_encoder(files: EncoderFiles) -> Encoder:
    signature = _stat_files(files)
    if not _verify_checksum(files):
        from docprism.embedding.fetch import restore_encoder  # noqa: PLC0415 - loads the hub's client

        try:
            files = restore_encoder(files, logging.getLogger(__name__).warning)
        except DocprismError as error:
            raise DocprismError(
                f"cannot read an intact {files.graph or files.directory} and its tokenizer: "
                f"{error} On a cluster, keep the model's directory and HF_HOME where every node "
                "sees them."
            ) from None
        signature = _stat_files(files)
    try:
        return Encoder(files, signature)
    except DocprismError:
        raise
    except Exception as error:  # noqa: BLE001 - the libraries' errors share no narrower class
        raise DocprismError(
            f"the model cannot be run ({str(error).strip()}). Fetch it again, or choose another."
        ) from None


def _verify_checksum(files: EncoderFiles) -> bool:
    try:
        return hash_values(map(hash_file, files.runtime_paths)) == files.checksum
    except OSError:
        return False


def _stat_files(files: EncoderFiles) -> list[tuple[int, ...]]:
    """Return values that change when one of `files` is rewritten; none if one is missing."""
    try:
        stats = [path.stat() for path in files.runtime_paths]
    except OSError:
        return []
    return [(stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats]
