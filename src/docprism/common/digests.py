"""Content digests, by which documents are ordered and sampled instead of by row index.

Results therefore do not depend on the order of rows or files, and any prefix is a random sample.
"""

import hashlib
from collections.abc import Iterable

import numpy as np

from docprism.common.arrays import DigestArray, IntArray

BLANK_DIGEST = 0


def compute_digests(contents: Iterable[str]) -> DigestArray:
    """Return a 64-bit BLAKE2b hash of each of `contents`, stripped; BLANK_DIGEST if it is empty."""
    stripped_texts = (content.strip().encode(errors="replace") for content in contents)
    digest_bytes = b"".join(
        hashlib.blake2b(content, digest_size=8).digest() if content else bytes(8)
        for content in stripped_texts
    )
    return np.frombuffer(digest_bytes, "<u8")


def argsort_by_digest(digests: DigestArray) -> IntArray:
    """Return the indices of the non-blank `digests`, in digest order."""
    order = np.argsort(digests, kind="stable")
    return order[np.count_nonzero(digests == BLANK_DIGEST) :]


def find_distinct_rows(digests: DigestArray) -> IntArray:
    """Return the first index of each distinct non-blank value of `digests`, in digest order."""
    values, first_rows = np.unique(digests, return_index=True)
    return first_rows[np.count_nonzero(values == BLANK_DIGEST) :]
