"""Estimating the encoder's token counts without loading a tokenizer."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from docprism.common.arrays import IntArray
from docprism.embedding.identity import MAX_TOKENS

BYTES_PER_TOKEN = 4.5  # of UTF-8; scripts with more bytes per character also have more tokens
SPECIAL_TOKEN_COUNT = 2  # the tokens that open and close every text


def estimate_token_counts(texts: pa.Array) -> IntArray:
    """Return the estimated token count of each of `texts`; 0 for an empty or null one."""
    byte_counts = np.asarray(pc.binary_length(texts).fill_null(0))
    token_counts = np.ceil(byte_counts / BYTES_PER_TOKEN) + SPECIAL_TOKEN_COUNT
    return np.where(byte_counts > 0, np.minimum(token_counts, MAX_TOKENS), 0).astype(np.int64)
