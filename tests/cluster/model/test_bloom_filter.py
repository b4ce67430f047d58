"""Tests of the Bloom filter in which a model stores the digests of its fitted documents."""

import numpy as np

from docprism.cluster.model.bloom_filter import BloomFilter
from docprism.common.digests import compute_digests


def test_filter_has_all_members_and_few_false_positives_in_two_bytes_each():
    members, others = np.split(compute_digests(map(str, range(120_000))), [20_000])
    bloom_filter = BloomFilter.from_digests(np.concatenate([members, members[:500]]))
    assert bloom_filter.match_digests(members).all()
    assert bloom_filter.match_digests(others).mean() < 1 / 1500
    assert bloom_filter.bits.nbytes == 2 * len(members)


def test_bit_layout_is_fixed_because_models_store_it():
    bits = BloomFilter.from_digests(np.array([0x0300_0000_0000_0005], np.uint64)).bits
    assert np.flatnonzero(np.unpackbits(bits, bitorder="little")).tolist() == [*range(5, 36, 3)]
