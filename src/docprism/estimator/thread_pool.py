"""Runs the steps of a fit on threads, each with one BLAS thread as in the workflow."""

import math
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs

from docprism.cluster.model.views import EncodeFunction
from docprism.common.arrays import FloatArray

TEXTS_PER_CALL = 1000


def print_message(message: str) -> None:
    """Print `message` to standard error, prefixed by the program's name."""
    print(f"docprism: {message}", file=sys.stderr)


class ThreadPool(NamedTuple):
    """Maps functions over `n_jobs` threads, with progress bars if `verbose`."""

    n_jobs: int | None
    verbose: bool

    def map_items(
        self, stage: str, function: Callable[[Any], Any], items: Sequence[Any]
    ) -> list[Any]:
        """Return `function` applied to each of `items`. `stage` labels the progress bar."""
        pool = ThreadPoolExecutor(effective_n_jobs(self.n_jobs))
        try:
            results = pool.map(function, items)
            if not (self.verbose and items):
                return list(results)
            from tqdm.auto import tqdm  # noqa: PLC0415 (warns in a notebook without widgets)

            return list(tqdm(results, stage, len(items)))
        finally:
            pool.shutdown(cancel_futures=True)  # so that an interrupt does not wait for the rest

    def encode_texts(self, encode: EncodeFunction, texts: Sequence[str]) -> FloatArray:
        """Return `encode(texts)`, computed in batches that divide evenly among the threads."""
        thread_count = effective_n_jobs(self.n_jobs)
        batches_per_thread = math.ceil(len(texts) / (thread_count * TEXTS_PER_CALL))
        batch_count = min(thread_count * batches_per_thread, len(texts))
        if batch_count < 2:
            return encode(texts)
        bounds = np.linspace(0, len(texts), batch_count + 1).astype(int)
        batches = [texts[start:end] for start, end in pairwise(bounds)]
        return np.vstack(self.map_items("embedding", encode, batches))
