"""Runs a model with sentence-transformers, on a GPU if PyTorch finds one."""

import getpass
import math
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from sentence_transformers import SentenceTransformer
from sentence_transformers.util import get_device_name
from transformers.utils import logging as transformers_logging

from docprism.common.arrays import FloatArray, normalize_rows
from docprism.embedding.identity import EncoderFiles
from docprism.errors import DocprismError

GPU_TOKENS_PER_BATCH = 2048
DOCUMENT_PROMPT_NAMES = "document", "passage", "corpus"  # as in the library's `encode_document`


class PytorchModel:
    """A model whose `dimension`-wide vectors do not depend on the other texts of a call.

    A kernel's rounding depends on the shape of its input. So a batch holds texts of one token
    count, and that count alone determines the number of rows.
    """

    def __init__(self, files: EncoderFiles) -> None:
        self._model, self._device = _load_model(files), get_device_name()
        # A model that also reads images would download a document that is an image's URL.
        if other_inputs := set(self._model.modalities) - {"text", "message"}:
            raise ValueError(f"it reads {other_inputs}, and docprism runs text models only")
        if files.tokens < (self._model.max_seq_length or 0) < math.inf:
            self._model.max_seq_length = files.tokens
        prompts = self._model.prompts
        names = self._model.default_prompt_name, *DOCUMENT_PROMPT_NAMES
        self._document_prompt: str = next(filter(None, map(prompts.get, names)), "")
        self._query_prompt: str = prompts.get("query") or self._document_prompt
        self.dimension: int = self._embed_batch(["text"], self._document_prompt).shape[1]

    def iter_vectors(
        self, texts: Sequence[str], is_query: bool
    ) -> Generator[tuple[FloatArray | None, list[list[int]]]]:
        """Yield each batch's unit vectors, or None if blank, and each one's indices in `texts`."""
        prompt = self._query_prompt if is_query else self._document_prompt
        rows_by_text: dict[str, list[int]] = defaultdict(list)
        for row, text in enumerate(texts):
            rows_by_text[text].append(row)
        if blank_rows := rows_by_text.pop("", None):
            yield None, [blank_rows]
        batches = list(self._iter_batches(list(rows_by_text), prompt))
        with self._use_device():
            for batch, row_count in batches:
                padding = batch[:1] * (row_count - len(batch))
                vectors = self._embed_batch(batch + padding, prompt)[: len(batch)]
                yield vectors, [rows_by_text[text] for text in batch]

    def _iter_batches(self, texts: list[str], prompt: str) -> Iterator[tuple[list[str], int]]:
        """Yield batches of `texts`, each with the number of rows to which it must be padded."""
        if self._device == "cpu":
            yield from (([text], 1) for text in texts)
            return
        texts_by_length = defaultdict(list)
        for text in texts:
            length = self._model.preprocess([text], prompt=prompt)["input_ids"].numel()
            texts_by_length[length].append(text)
        for length, group in texts_by_length.items():
            row_count = max(GPU_TOKENS_PER_BATCH // max(length, 1), 1)
            for start in range(0, len(group), row_count):
                yield group[start : start + row_count], row_count

    def _embed_batch(self, texts: list[str], prompt: str) -> FloatArray:
        thread_count = torch.get_num_threads()
        torch.set_num_threads(1)  # threaded products round differently
        try:
            vectors = self._model.encode(
                texts, prompt=prompt, batch_size=len(texts), show_progress_bar=False
            )
        finally:
            torch.set_num_threads(thread_count)
        return normalize_rows(np.asarray(vectors, np.float32))

    @contextmanager
    def _use_device(self) -> Iterator[None]:
        """Hold the model on the GPU, if any. Workers take turns, so it needs room for one copy."""
        if self._device == "cpu":
            yield
            return
        with FileLock(Path(gettempdir(), f"docprism-{getpass.getuser()}-gpu.lock")):
            try:
                self._model.to(self._device)
                yield
            except (torch.OutOfMemoryError, torch.AcceleratorError) as error:
                raise DocprismError(
                    f"the encoder failed on the GPU ({str(error).splitlines()[0]}). Run with fewer "
                    "--cores, or set CUDA_VISIBLE_DEVICES to an empty value to use the CPU."
                ) from None
            finally:
                self._model.to("cpu")
                torch.cuda.empty_cache()


def _load_model(files: EncoderFiles) -> Any:
    """Return the model on the CPU, loaded from a directory of links to `files.filenames` alone."""
    with TemporaryDirectory(prefix="docprism-") as directory, _hide_progress_bars():
        for filename, target in zip(files.filenames, files.runtime_paths, strict=True):
            link = Path(directory, filename)
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(target)
        # transformers draws at random the weights that a checkpoint lacks.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            return SentenceTransformer(
                directory,
                device="cpu",
                local_files_only=True,
                trust_remote_code=False,
                token=False,
                model_kwargs={"use_safetensors": True, "dtype": torch.float32},
            ).float()


@contextmanager
def _hide_progress_bars() -> Iterator[None]:
    was_enabled = transformers_logging.is_progress_bar_enabled()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        if was_enabled:
            transformers_logging.enable_progress_bar()
