"""Converts Python inputs to Arrow text arrays, and truncates such arrays."""

from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from docprism.errors import DocprismError


def truncate_texts(texts: Any, max_length: int) -> Any:
    """Return the Arrow column `texts`, each truncated to `max_length` characters."""
    if (pc.max(pc.binary_length(texts)).as_py() or 0) <= max_length:
        return texts
    return pc.utf8_slice_codeunits(texts, 0, max_length)


def convert_to_text_array(documents: Any) -> pa.Array:
    """Return the list, series or Arrow column `documents` as strings; missing values become ''."""
    if isinstance(documents, str | bytes | Mapping) or not isinstance(documents, Iterable):
        raise DocprismError(
            f"give a list, a series or a table of texts, not one {type(documents).__name__}."
        )
    values = documents.to_pylist() if hasattr(documents, "to_pylist") else documents
    return pa.array(map(_convert_to_text, values, count()), pa.large_string())


def _convert_to_text(value: object, index: int) -> str:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # replaces unpaired surrogates
    if value is None or str(value) in ("nan", "<NA>", "NaT"):
        return ""
    raise DocprismError(
        f"item {index} is of the type {type(value).__name__}, and not text. "
        "Give strings; convert them first if they are bytes or numbers."
    )
