"""Shingle matching, to find the text that many documents repeat: signatures, templates, menus.

A shingle is a run of SHINGLE_LENGTH tokens or a whole shorter line. Its hash ignores token order.
"""

import math
from typing import NamedTuple

import numpy as np

from docprism.common.arrays import BoolArray, IntArray, concatenate_ranges
from docprism.text.token_sequence import DOCUMENT_INDEX_BITS, HASH_MULTIPLIER, Hashes, TokenSequence

SHINGLE_LENGTH = 8
MIN_LINE_LENGTH = 3  # tokens
NEIGHBOR_WINDOW = 16  # the maximum distance in tokens from a shingle to the rest of its template
# A shingle is frequent in 1% of the documents, with that count clipped to these bounds.
MIN_DOCUMENT_FRACTION = 0.01
MIN_DOCUMENT_COUNT_BOUNDS = 5, 10


class Shingles(NamedTuple):
    """Occurrences of shingles in a token sequence."""

    hashes: Hashes
    starts: IntArray
    lengths: IntArray

    def select_subset(self, selection: BoolArray | IntArray) -> "Shingles":
        """Return the occurrences in `selection`, a mask or an array of indices."""
        return Shingles(self.hashes[selection], self.starts[selection], self.lengths[selection])

    def compute_coverage_mask(self, tokens: TokenSequence) -> BoolArray:
        """Return whether each of `tokens` is inside an occurrence."""
        mask = np.zeros(len(tokens.token_ids), bool)
        mask[concatenate_ranges(self.starts, self.lengths)] = True
        return mask


class NeighborTokens(NamedTuple):
    """Tokens near the ends of repeated text."""

    hashes: Hashes  # of the token combined with its anchor
    positions: IntArray
    anchors: Hashes  # of the shingle that the token is near


def find_shingles(tokens: TokenSequence, hashes: Hashes) -> Shingles:
    """Return the occurrences in `tokens` of the shingles with these `hashes`."""
    shingles = _extract_shingles(tokens)
    return shingles.select_subset(match_hashes(shingles.hashes, hashes))


def find_frequent_shingles(tokens: TokenSequence) -> Shingles:
    """Return the occurrences of frequent shingles in `tokens`, whose documents are distinct."""
    shingles = _extract_shingles(tokens)
    shingles = shingles.select_subset((shingles.lengths >= MIN_LINE_LENGTH) & (shingles.hashes > 0))
    document_indices = tokens.get_document_indices(shingles.starts)
    hashes, frequencies = count_document_frequencies(shingles.hashes, document_indices)
    frequent_hashes = hashes[frequencies >= compute_min_document_count(tokens)]
    return shingles.select_subset(match_hashes(shingles.hashes, frequent_hashes))


def compute_min_document_count(tokens: TokenSequence) -> int:
    """Return the document frequency from which a shingle is frequent in `tokens`."""
    count = MIN_DOCUMENT_FRACTION * tokens.document_count
    return math.ceil(float(np.clip(count, *MIN_DOCUMENT_COUNT_BOUNDS)))


def count_document_frequencies(hashes: Hashes, documents: IntArray) -> tuple[Hashes, IntArray]:
    """Return the sorted distinct `hashes`, and the number of distinct `documents` of each."""
    postings = np.sort(hashes | documents.astype(np.uint64))
    hashes = postings[_mark_run_starts(postings)] >> DOCUMENT_INDEX_BITS << DOCUMENT_INDEX_BITS
    starts = np.flatnonzero(_mark_run_starts(hashes))
    return hashes[starts], np.diff(starts, append=len(hashes))


def _mark_run_starts(sorted_hashes: Hashes) -> BoolArray:
    return np.append(True, sorted_hashes[1:] != sorted_hashes[:-1])[: len(sorted_hashes)]


def find_neighbor_tokens(tokens: TokenSequence, shingles: Shingles) -> NeighborTokens:
    """Return the `tokens` within NEIGHBOR_WINDOW of each span of `shingles`, in its document."""
    documents, offsets = tokens.get_document_indices(shingles.starts), tokens.document_offsets
    starts, stops = shingles.starts, shingles.starts + shingles.lengths
    left_sizes = np.minimum(starts - offsets[documents], NEIGHBOR_WINDOW)
    right_sizes = np.minimum(offsets[documents + 1] - stops, NEIGHBOR_WINDOW)
    # Only the first and last shingles of a span have neighbors.
    left_sizes[np.isin(starts - 1, starts)] = 0
    right_sizes[np.isin(stops + 1, stops)] = 0
    sizes = np.concatenate([left_sizes, right_sizes])
    positions = concatenate_ranges(np.concatenate([starts - left_sizes, stops]), sizes)
    anchors = np.repeat(np.tile(shingles.hashes, 2), sizes)
    hashes = anchors * HASH_MULTIPLIER + tokens.hashes[tokens.token_ids[positions]]
    return NeighborTokens(hashes, positions, anchors)


def match_hashes(hashes: Hashes, targets: Hashes) -> IntArray:
    """Return the indices of the `hashes` that are among `targets`."""
    # A lookup table of the top 20 bits rejects most hashes much faster than `np.isin`.
    shift = np.uint64(44)
    prefilter = np.zeros(1 << 20, bool)
    prefilter[targets >> shift] = True
    candidates = np.flatnonzero(prefilter[(hashes >> shift).view(np.int64)])
    return candidates[np.isin(hashes[candidates], targets)]


def _extract_shingles(tokens: TokenSequence) -> Shingles:
    """Return all shingles of `tokens`. One that crosses a document boundary has the hash 0."""
    # A shingle's hash is the sum of its tokens' hashes: one subtraction of prefix sums.
    prefix_sums = np.zeros(len(tokens.token_ids) + 1, np.uint64)
    np.cumsum(tokens.hashes.take(tokens.token_ids), out=prefix_sums[1:])

    run_hashes = prefix_sums[SHINGLE_LENGTH:] - prefix_sums[:-SHINGLE_LENGTH]
    run_count = len(run_hashes)
    crossing = (tokens.document_offsets[:, None] - np.arange(1, SHINGLE_LENGTH)).ravel()
    run_hashes[crossing[(crossing >= 0) & (crossing < run_count)]] = 0
    lengths = np.diff(tokens.line_offsets)
    is_short_line = (lengths > 0) & (lengths < SHINGLE_LENGTH)
    starts, lengths = tokens.line_offsets[:-1][is_short_line], lengths[is_short_line]
    return Shingles(
        np.concatenate([run_hashes, prefix_sums[starts + lengths] - prefix_sums[starts]]),
        np.concatenate([np.arange(run_count, dtype=starts.dtype), starts]),
        np.concatenate([np.full(run_count, SHINGLE_LENGTH, np.int8), lengths.astype(np.int8)]),
    )
