"""A Bloom filter of document digests: a compact set with no false negatives."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from docprism.common.arrays import BoolArray, DigestArray

# Together they give 1 false positive in 2,000. HASH_COUNT is part of the stored format.
BYTES_PER_DIGEST = 2
HASH_COUNT = 11
MIN_BYTES = 1024


class BloomFilter(NamedTuple):
    """A set of digests, stored as a bit array."""

    bits: NDArray[np.uint8]  # packed, lowest bit first

    @classmethod
    def from_digests(cls, digests: DigestArray) -> "BloomFilter":
        """Return the filter of `digests`. Their order and their duplicates do not affect it."""
        distinct = np.unique(digests)
        bits = np.zeros(8 * max(BYTES_PER_DIGEST * len(distinct), MIN_BYTES), bool)
        for bit_indices in _iterate_bit_indices(distinct, len(bits)):
            bits[bit_indices] = True
        return cls(np.packbits(bits, bitorder="little"))

    def match_digests(self, digests: DigestArray) -> BoolArray:
        """Return a mask that is True for each of `digests` that is in the set."""
        is_member = np.ones(len(digests), bool)
        for bit_indices in _iterate_bit_indices(digests, 8 * len(self.bits)):
            is_member &= (self.bits[bit_indices >> 3] >> (bit_indices & 7) & 1).astype(bool)
        return is_member


def _iterate_bit_indices(digests: DigestArray, bit_count: int) -> Iterator[DigestArray]:
    """Yield each hash function's bit index for each digest, by double hashing."""
    hashes, strides = digests, digests.byteswap()
    for _ in range(HASH_COUNT):
        yield hashes % np.uint64(bit_count)
        hashes = hashes + strides
