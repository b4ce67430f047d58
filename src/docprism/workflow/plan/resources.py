"""Memory and runtime estimates for a job, from the size of its inputs. Each retry doubles them.

docs/scale.md has the measurements behind each rule's rates.
"""

import inspect
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from docprism.errors import DocprismError

BASE_MB = 800
BASE_MINUTES = 10
PER_DOCUMENT_INPUTS = "texts", "source", "documents"  # inputs that have a row for each document
SMALL_INPUT_BYTES = 20_000_000  # up to this size, BASE_MB covers the memory per document

Result = TypeVar("Result")
# The name of an input, or a function from a job's wildcards to bytes, for data that no rule wrote.
Size: TypeAlias = str | Callable[[Any], int]


def estimate_memory(per_megabyte: float, *sizes: Size, per_document: int = 0) -> Callable[..., int]:
    """Return a `mem_mb` function: `per_megabyte` of `sizes`, plus `per_document` bytes.

    Without `sizes`, all inputs count. `per_document` applies to the entire collection.
    """
    return _create_estimator(BASE_MB, per_megabyte, sizes, per_document)


def estimate_runtime(seconds_per_megabyte: float, *sizes: Size) -> Callable[..., int]:
    """Return a `runtime` function, in minutes: `seconds_per_megabyte` of `sizes` or all inputs."""
    return _create_estimator(BASE_MINUTES, seconds_per_megabyte / 60, sizes, 0)


def _create_estimator(
    base: int, rate: float, sizes: tuple[Size, ...], per_document: int
) -> Callable[..., int]:
    # Snakemake passes these arguments by name, and calls again once the inputs exist.
    def estimate_resource(wildcards: Any, input: Any, attempt: int) -> int:  # noqa: A002
        byte_counts = (
            _sum_file_sizes(_list_paths(input, size)) if isinstance(size, str) else size(wildcards)
            for size in sizes
        )
        total = rate * (sum(byte_counts) if sizes else _sum_file_sizes(input))
        if per_document:
            total += per_document * _count_documents(input)
        return round(base + total / 1e6) << (attempt - 1)

    return cache_signature(estimate_resource)


def _list_paths(inputs: Any, name: str) -> list[str]:
    paths = inputs.get(name, [])
    return [paths] if isinstance(paths, str) else list(paths)


def _sum_file_sizes(paths: Iterable[str]) -> int:
    return sum(map(_get_file_size, paths))


def _count_documents(inputs: Any) -> int:
    """Return the row count of the first per-document file in `inputs`; 0 if small or absent."""
    paths = next(filter(None, (_list_paths(inputs, name) for name in PER_DOCUMENT_INPUTS)), [])
    sizes = list(map(_get_file_size, paths))
    if sum(sizes) <= SMALL_INPUT_BYTES or not all(sizes):
        return 0
    return sum(map(_count_rows, map(str, paths), sizes))


@cache
def _count_rows(path: str, _size: int) -> int:
    """Return the text units in `path`, or 0 if it is corrupt. `_size` is part of the cache key."""
    from docprism.storage.text_units import count_text_units  # noqa: PLC0415 (loads Arrow)

    with suppress(DocprismError):  # the job reports the error
        return count_text_units(Path(path))
    return 0


def cache_signature(function: Callable[..., Result]) -> Callable[..., Result]:
    """Return `function` with its signature cached, since Snakemake inspects it for every job."""
    function.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    return function


def _get_file_size(path: str) -> int:
    try:
        return os.stat(path).st_size  # noqa: PTH116 (twice as fast, and called for every job)
    except FileNotFoundError:
        return 0
