"""Selecting the frequent shingles that are boilerplate, for the standard tokenization.

A template's slots are not boilerplate, however often one value fills them. Nor is a stock
sentence that is the whole content of its documents.
"""

from collections import Counter

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, triu

from docprism.common.arrays import BoolArray, IntArray, concatenate_ranges
from docprism.text.boilerplate import (
    NeighborTokens,
    Shingles,
    compute_min_document_count,
    count_document_frequencies,
    find_frequent_shingles,
    find_neighbor_tokens,
    find_shingles,
)
from docprism.text.token_sequence import (
    DOCUMENT_INDEX_BITS,
    HASH_MULTIPLIER,
    Hashes,
    TokenSequence,
    hash_words,
)

# Lines that exports write for an empty field.
PLACEHOLDERS = (
    *("nan", "null", "none", "na", "unknown", "deleted", "removed", "not available"),
    *("no abstract", "no abstract available", "no description", "no subject", "no title"),
)
MIN_OVERLAP_RATIO = 1.3  # a shingle contains a slot if it overlaps one this many times as frequent
MIN_COOCCURRENCE_FRACTION = 0.9
# A stock sentence may come with as many residual tokens as its length, clipped to these bounds.
MIN_RESIDUAL_LIMIT, MAX_PROSE_RESIDUAL_LIMIT, MAX_FORM_RESIDUAL_LIMIT = 4, 6, 40
MIN_PROSE_STOP_FRACTION = 0.2  # of the tokens; it separates sentences from the fields of a form
MAX_COMPARED_DOCUMENTS = 300
PERMUTATION_COUNT = 20
PERMUTATION_MEAN_FACTOR = 1.1  # a permutation can repeat a word in a document, unlike a form
PERMUTATION_Z_THRESHOLD = 2.5
MAX_REPORTED_SPANS, MAX_SPAN_LENGTH = 5, 60


def fit_boilerplate(tokens: TokenSequence, is_stop_word: BoolArray) -> tuple[Hashes, Hashes]:
    """Return the hashes of the boilerplate shingles in `tokens`, and of their fixed neighbors.

    `is_stop_word` has one value per token.
    """
    shingles = find_frequent_shingles(tokens)
    shingles = shingles.select_subset(_has_fixed_order(tokens, shingles))
    # A template's short segments are detectable only after the shingles across its slots are gone.
    for _ in range(2):
        shingles = shingles.select_subset(~_contains_slot(tokens, shingles))
    shingles = shingles.select_subset(~_is_main_content(tokens, shingles, is_stop_word))
    neighbors, _ = _find_fixed_neighbors(tokens, shingles)
    line_hashes = np.array([hash_words(pa.array(line.split())).sum() for line in PLACEHOLDERS])
    placeholders = find_shingles(tokens, line_hashes)
    return np.union1d(shingles.hashes, placeholders.hashes), np.unique(neighbors.hashes)


def find_frequent_spans(tokens: TokenSequence, mask: BoolArray) -> list[tuple[str, float]]:
    """Return the text and document fraction of the spans of `mask` that cover most `tokens`."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    edges = np.union1d(edges, tokens.document_offsets)
    is_span = mask[edges[:-1]]
    starts = edges[:-1][is_span]
    stops = np.minimum(edges[1:][is_span], starts + MAX_SPAN_LENGTH)
    documents = tokens.get_document_indices(starts)
    postings = {
        (document, tuple(tokens.token_ids[start:stop].tolist()))
        for document, start, stop in zip(documents, starts, stops, strict=True)
    }
    frequencies = Counter(span for _, span in sorted(postings))
    min_frequency = compute_min_document_count(tokens)
    spans = [span for span in frequencies if frequencies[span] >= min_frequency]
    spans.sort(key=lambda span: -frequencies[span] * len(span))
    vocabulary, document_count = tokens.vocabulary, tokens.document_count
    return [
        (" ".join(vocabulary.take(list(span)).to_pylist()), frequencies[span] / document_count)
        for span in sorted(spans[:MAX_REPORTED_SPANS], key=lambda span: -frequencies[span])
    ]


def _count_frequencies(tokens: TokenSequence, shingles: Shingles) -> IntArray:
    """Return the document frequency of the shingle of each occurrence in `shingles`."""
    documents = tokens.get_document_indices(shingles.starts)
    hashes, frequencies = count_document_frequencies(shingles.hashes, documents)
    return frequencies[np.searchsorted(hashes, shingles.hashes)]


def _compute_majority(shingles: Shingles, flags: BoolArray) -> BoolArray:
    """Return for each occurrence whether `flags` is set for most occurrences of its shingle."""
    shingle_ids = np.unique(shingles.hashes, return_inverse=True)[1]
    has_majority: BoolArray = 2 * np.bincount(shingle_ids, flags) > np.bincount(shingle_ids)
    return has_majority[shingle_ids]


def _has_fixed_order(tokens: TokenSequence, shingles: Shingles) -> BoolArray:
    """Return whether each of `shingles` usually has the same first and last token.

    A shingle's hash ignores order, so keywords that merely co-occur would otherwise match.
    """
    end_positions = [shingles.starts, shingles.starts + shingles.lengths - 1]
    first_ids, last_ids = tokens.token_ids[end_positions].astype(np.uint64)
    hashes = shingles.hashes + ((first_ids * HASH_MULTIPLIER + last_ids) << DOCUMENT_INDEX_BITS)
    ordered_counts = _count_frequencies(tokens, shingles._replace(hashes=hashes))
    return _compute_majority(shingles, 2 * ordered_counts > _count_frequencies(tokens, shingles))


def _contains_slot(tokens: TokenSequence, shingles: Shingles) -> BoolArray:
    """Return whether each of `shingles` usually starts or ends in much more frequent text."""
    frequencies = _count_frequencies(tokens, shingles)
    starts, lengths = shingles.starts, shingles.lengths
    positions = concatenate_ranges(starts, lengths)
    max_frequencies = np.zeros(len(tokens.token_ids), np.int64)
    np.maximum.at(max_frequencies, positions, np.repeat(frequencies, lengths))
    neighbors, neighbor_frequencies = _find_fixed_neighbors(tokens, shingles)
    np.maximum.at(max_frequencies, neighbors.positions, neighbor_frequencies)
    end_frequencies = np.maximum(max_frequencies[starts], max_frequencies[starts + lengths - 1])
    return _compute_majority(shingles, end_frequencies > MIN_OVERLAP_RATIO * frequencies)


def _find_fixed_neighbors(
    tokens: TokenSequence, shingles: Shingles
) -> tuple[NeighborTokens, IntArray]:
    """Return the tokens that nearly always accompany one of `shingles`, and their frequencies.

    These are the short segments between a template's slots.
    """
    neighbors = find_neighbor_tokens(tokens, shingles)
    hashes, frequencies = count_document_frequencies(
        neighbors.hashes, tokens.get_document_indices(neighbors.positions)
    )
    anchors, anchor_frequencies = count_document_frequencies(
        shingles.hashes, tokens.get_document_indices(shingles.starts)
    )
    frequencies = frequencies[np.searchsorted(hashes, neighbors.hashes)]
    anchor_frequencies = anchor_frequencies[np.searchsorted(anchors, neighbors.anchors)]
    is_fixed = frequencies >= MIN_COOCCURRENCE_FRACTION * anchor_frequencies
    return NeighborTokens._make(field[is_fixed] for field in neighbors), frequencies[is_fixed]


def _is_main_content(tokens: TokenSequence, shingles: Shingles, stop_mask: BoolArray) -> BoolArray:
    """Return whether each of `shingles` is in a stock sentence that is its documents' content.

    It must occur in only some documents, whose residual tokens (those neither repeated nor in
    most documents) are few and have no topics. `stop_mask` marks the stop words in `tokens`.
    """
    document_count, documents = tokens.document_count, tokens.get_document_indices()
    is_repeated = shingles.compute_coverage_mask(tokens)
    is_repeated[_find_fixed_neighbors(tokens, shingles)[0].positions] = True
    sample_size = min(document_count, MAX_COMPARED_DOCUMENTS)
    sample = slice(tokens.document_offsets[sample_size])
    hashes, frequencies = count_document_frequencies(
        tokens.hashes[tokens.token_ids[sample]], documents[sample]
    )
    is_ubiquitous = np.isin(tokens.hashes, hashes[frequencies > sample_size / 2])
    is_residual = ~is_repeated & ~is_ubiquitous[tokens.token_ids]
    residual_counts = tokens.count_per_document(is_residual)
    repeated_counts = tokens.count_per_document(is_repeated)
    stop_counts = tokens.count_per_document(is_residual & stop_mask)
    is_prose = stop_counts > MIN_PROSE_STOP_FRACTION * residual_counts
    max_limits = np.where(is_prose, MAX_PROSE_RESIDUAL_LIMIT, MAX_FORM_RESIDUAL_LIMIT)
    is_short = residual_counts <= np.clip(repeated_counts, MIN_RESIDUAL_LIMIT, max_limits)

    shingle_documents = tokens.get_document_indices(shingles.starts)
    is_stock = _compute_majority(shingles, is_short[shingle_documents])
    is_stock &= _count_frequencies(tokens, shingles) < MIN_COOCCURRENCE_FRACTION * document_count
    if not is_stock.any():
        return is_stock
    groups = np.zeros(document_count, np.uint64)  # equal for documents with the same shingles
    np.maximum.at(groups, shingle_documents[is_stock], shingles.hashes[is_stock])
    is_beside_stock = is_residual & (is_short & (groups > 0))[documents]
    residual_ids = tokens.token_ids[is_beside_stock]
    # Residual words that make up whole documents without any repeated text are content.
    standalone_ids = tokens.token_ids[is_residual & (repeated_counts == 0)[documents]]
    is_standalone = len(standalone_ids) > len(residual_ids) / 10 and (
        np.isin(standalone_ids, residual_ids).mean() > 2 / 3
    )
    if is_standalone or _has_cooccurrence(residual_ids, documents[is_beside_stock], groups):
        return np.zeros_like(is_stock)
    return is_stock


def _has_cooccurrence(token_ids: IntArray, documents: IntArray, groups: Hashes) -> bool:
    """Return whether `token_ids` co-occur in `documents` more than the fields of a form would.

    The permutation test shuffles the i-th tokens among documents of equal length and `groups`.
    """
    if not len(token_ids):
        return False
    is_sampled = np.isin(documents, np.unique(documents)[:MAX_COMPARED_DOCUMENTS])
    token_ids = np.unique(token_ids[is_sampled], return_inverse=True)[1]
    documents = documents[is_sampled]
    # A word that a document repeats adds no pair.
    first_indices = np.sort(np.unique([documents, token_ids], axis=1, return_index=True)[1])
    token_ids, documents = token_ids[first_indices], documents[first_indices]
    ranks = np.arange(len(documents)) - np.searchsorted(documents, documents)
    strata = ranks, np.bincount(documents)[documents], groups[documents]
    sorted_documents = documents[np.lexsort(strata)]
    rng = np.random.default_rng(0)
    null_rates = []
    for _ in range(PERMUTATION_COUNT):
        shuffled_ids = token_ids[np.lexsort((rng.random(len(token_ids)), *strata))]
        null_rates.append(_compute_collision_rate(shuffled_ids, sorted_documents))
    margin = PERMUTATION_Z_THRESHOLD * np.std(null_rates)
    threshold = PERMUTATION_MEAN_FACTOR * np.mean(null_rates) + margin
    return bool(_compute_collision_rate(token_ids, documents) > threshold)


def _compute_collision_rate(token_ids: IntArray, documents: IntArray) -> float:
    """Return the probability that two word pairs are equal, except fixed pairs like full names."""
    incidence = csr_array((np.ones(len(token_ids)), (documents, token_ids))).sign()
    pairs, frequencies = triu(incidence.T @ incidence, 1), incidence.sum(axis=0)
    max_counts = np.minimum(frequencies[pairs.row], frequencies[pairs.col])
    counts = pairs.data[pairs.data < MIN_COOCCURRENCE_FRACTION * max_counts]
    return float(counts @ (counts - 1) / max(pairs.sum(), 1) ** 2)
