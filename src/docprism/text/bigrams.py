"""Collocations and negations that count as terms: "top up", "prime day", "not working".

A bigram replaces its second token, so "not good" is no occurrence of "good". If either token is
an identifier, as in "error 404" or "5G signal", both tokens still count beside the bigram.
A pair of ids is packed into one int64 key, with the head in the high 32 bits.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from docprism.common.arrays import BoolArray, IntArray
from docprism.text.annotation import LexiconEntries
from docprism.text.token_sequence import UNSPACED_SCRIPTS, TokenSequence, convert_to_mask

PARTICLES = ("up", "down", "in", "out", "on", "off", "over")
MIN_DOCUMENT_COUNT = 5
MIN_OCCURRENCE_FRACTION = 0.25  # of the occurrences of the bigram's words
MAX_REVERSED_FRACTION = 0.25  # words that often occur in reverse order only share a topic
NEGATION_WINDOW = 3  # tokens, as in "not at all good"
IDENTIFIER_PATTERN = r"[\p{Nd}+#]"


class BigramMatches(NamedTuple):
    """The distinct candidate bigrams of a token sequence, and the occurrences of fitted ones."""

    surface_forms: pa.Array
    stems: pa.Array
    bigram_ids: IntArray  # of each occurrence
    positions: IntArray  # of each occurrence's second token
    replaced_positions: IntArray  # of the tokens that no longer count as unigrams


def fit_bigrams(
    tokens: TokenSequence, entries: LexiconEntries, is_boilerplate: BoolArray
) -> frozenset[str]:
    """Return the stem pairs that recur in a fixed order in `tokens`, outside `is_boilerplate`."""
    entry_ids = entries.entry_ids
    is_unspaced = tokens.compute_pattern_mask(f"[{UNSPACED_SCRIPTS}]")[tokens.token_ids]
    is_usable = ~is_boilerplate & ~is_unspaced
    heads, tails = _find_pair_positions(tokens, entries, ~entries.is_stop_word)
    is_particle = tokens.compute_membership_mask(PARTICLES)[tokens.token_ids[tails]]
    is_candidate = is_usable[heads] & is_usable[tails]
    is_candidate &= is_particle | ~entries.is_stop_word[entry_ids[tails]]
    heads, tails, is_particle = heads[is_candidate], tails[is_candidate], is_particle[is_candidate]

    stems = entries.stems.dictionary_encode()
    stem_ids = stems.indices.to_numpy()[entry_ids].astype(np.int64)
    keys, first_indices, pair_ids = np.unique(
        stem_ids[heads] << 32 | stem_ids[tails], return_index=True, return_inverse=True
    )
    postings = np.sort(pair_ids << 32 | tokens.get_document_indices()[tails])
    postings = postings[np.diff(postings, prepend=-1) > 0]
    frequencies = np.bincount(postings >> 32, minlength=len(keys))
    head_stems, tail_stems = keys >> 32, keys & 0xFFFFFFFF
    stem_counts = np.bincount(stem_ids[is_usable], minlength=len(stems.dictionary))

    # A particle follows many words, and one word precedes or follows many identifiers, so only
    # the other token's count sets the threshold. A negation needs only MIN_DOCUMENT_COUNT.
    head_entries, tail_entries = entry_ids[heads[first_indices]], entry_ids[tails[first_indices]]
    has_particle = is_particle[first_indices]
    is_identifier = convert_to_mask(pc.match_substring_regex(entries.words, IDENTIFIER_PATTERN))
    ignore_head = is_identifier[tail_entries]
    ignore_tail = has_particle | (is_identifier[head_entries] & ~ignore_head)
    word_counts = np.maximum(
        np.where(ignore_head, 0, stem_counts[head_stems]),
        np.where(ignore_tail, 0, stem_counts[tail_stems]),
    )
    word_counts[entries.is_negator[head_entries] & ~has_particle] = 0
    is_bigram = frequencies >= np.maximum(MIN_DOCUMENT_COUNT, MIN_OCCURRENCE_FRACTION * word_counts)
    _, backward, forward = np.intersect1d(
        keys, tail_stems << 32 | head_stems, assume_unique=True, return_indices=True
    )
    is_bigram[forward] &= frequencies[backward] <= MAX_REVERSED_FRACTION * frequencies[forward]
    return frozenset(_join_pairs(stems.dictionary, keys[is_bigram]).to_pylist())


def find_bigrams(
    tokens: TokenSequence, entries: LexiconEntries, bigrams: Collection[str]
) -> BigramMatches:
    """Return the occurrences in `tokens` of `bigrams`, each two stems joined by a space."""
    bigram_array = pa.array(list(bigrams), pa.string())
    bigram_stems = pc.split_pattern(bigram_array, " ").flatten()
    is_head = convert_to_mask(pc.is_in(entries.stems, bigram_stems[0::2]))
    is_tail = convert_to_mask(pc.is_in(entries.stems, bigram_stems[1::2]))
    heads, tails = _find_pair_positions(tokens, entries, is_head & ~entries.is_stop_word)
    is_candidate = is_tail[entries.entry_ids[tails]]
    heads, tails = heads[is_candidate], tails[is_candidate]
    keys = entries.entry_ids[heads].astype(np.int64) << 32 | entries.entry_ids[tails]
    keys, pair_ids = np.unique(keys, return_inverse=True)
    stems, surface_forms = _join_pairs(entries.stems, keys), _join_pairs(entries.words, keys)
    is_match = convert_to_mask(pc.is_in(stems, bigram_array))[pair_ids]
    heads, tails = heads[is_match], tails[is_match]
    is_identifier = tokens.compute_pattern_mask(IDENTIFIER_PATTERN)
    has_identifier = is_identifier[tokens.token_ids[[heads, tails]]].any(axis=0)
    return BigramMatches(surface_forms, stems, pair_ids[is_match], tails, tails[~has_identifier])


def _find_pair_positions(
    tokens: TokenSequence, entries: LexiconEntries, is_head: BoolArray
) -> tuple[IntArray, IntArray]:
    """Return the positions of the tokens whose entry `is_head`, and of their successors.

    The successor of a negator skips stop words, within NEGATION_WINDOW.
    """
    continues_phrase = np.append(~tokens.starts_phrase, False)
    heads = np.flatnonzero(is_head.take(entries.entry_ids) & continues_phrase[1:])
    tails = heads + 1
    pending = np.flatnonzero(entries.is_negator[entries.entry_ids[heads]])
    for _ in range(NEGATION_WINDOW - 1):
        is_stop_word = entries.is_stop_word[entries.entry_ids[tails[pending]]]
        pending = pending[is_stop_word & continues_phrase[tails[pending] + 1]]
        tails[pending] += 1
    return heads, tails


def _join_pairs(words: pa.Array, keys: IntArray) -> pa.Array:
    return pc.binary_join_element_wise(words.take(keys >> 32), words.take(keys & 0xFFFFFFFF), " ")
