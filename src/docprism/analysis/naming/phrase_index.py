"""An index of the n-grams that recur across documents, which are the candidates for names."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, eye_array

from docprism.analysis.naming.word_roles import WordRoles, tag_word_roles
from docprism.common.arrays import (
    FloatArray,
    IntArray,
    SparseMatrix,
    concatenate_ranges,
    replace_values,
)
from docprism.text.analyzer import Analyzer
from docprism.text.token_sequence import is_informative_word

MAX_TOTAL_CHARACTERS = 5_000_000  # of all excerpts together
MIN_EXCERPT_LENGTH, MAX_EXCERPT_LENGTH = 300, 1500
MAX_PHRASE_WORDS = 5
MAX_CONNECTOR_WORDS = 2
MAX_STEM_COUNT = 4
# Names are published, so for privacy none may come from only one or two documents.
MIN_DOCUMENT_FREQUENCY = 3


class PhraseIndex(NamedTuple):
    """The phrases, including single words, of a sample of documents; independent of clusters."""

    counts: SparseMatrix  # (documents, terms)
    terms: list[str]  # the surface form of each column of `counts`
    analyzer: Analyzer | None
    excerpts: pa.Array | None
    stem_counts: SparseMatrix  # (documents, stems), capped at MAX_STEM_COUNT
    occurrences: SparseMatrix  # (documents, phrases), binary
    stem_weights: SparseMatrix  # (phrases, stems): each stem's contribution to the word count
    phrase_tokens: pa.Array  # a list of tokens for each phrase
    completeness: FloatArray  # from 0, for a fragment of a longer phrase, to 1


class _Ngrams(NamedTuple):
    """The occurrences of the frequent n-grams of one length."""

    starts: IntArray  # the token position of each occurrence
    ids: IntArray  # the n-gram id of each occurrence
    document_counts: IntArray  # by n-gram id


def build_phrase_index(
    texts: pa.Array | None, counts: SparseMatrix, terms: list[str], analyzer: Analyzer | None
) -> PhraseIndex:
    """Return the index of `texts`, which are distinct documents in random order.

    Without `texts` or `analyzer`, the phrases are the `terms` that label the columns of `counts`.
    """
    if texts is None or analyzer is None:
        tokens = pa.ListArray.from_arrays(np.arange(len(terms) + 1), pa.array(terms, pa.string()))
        weights = eye_array(len(terms), format="csr")
        completeness = np.array([1.0 if is_informative_word(term) else 0.1 for term in terms])
        binary = (counts != 0).astype(float)
        return PhraseIndex(counts, terms, None, None, binary, binary, weights, tokens, completeness)

    excerpts = _extract_excerpts(texts)
    # A parenthesis ends a phrase, as in "named entity recognition (NER)".
    roles = tag_word_roles(pc.replace_substring(excerpts, " (", ", ("), analyzer)
    documents, stems = roles.document_indices, roles.stem_indices
    starts, lengths, completeness, occurrence_starts, occurrence_ids = map(
        np.concatenate, zip(*_extract_phrases(roles), strict=True)
    )
    positions = concatenate_ranges(starts, lengths)
    offsets = np.append(0, np.cumsum(lengths))
    tokens = pa.ListArray.from_arrays(offsets, roles.vocabulary.take(roles.token_ids[positions]))
    phrase_ids = np.repeat(np.arange(len(starts)), lengths)
    weights = _count_pairs(phrase_ids, stems[positions], (len(starts), len(roles.stems)))
    # Overlapping character bigrams correspond to about half as many words.
    token_weights = np.where(roles.is_unspaced[starts], (lengths + 1) / (2 * lengths), 1.0)
    weights.data *= token_weights.repeat(np.diff(weights.indptr))
    stem_counts = _count_pairs(documents, stems, (len(texts), len(roles.stems)), MAX_STEM_COUNT)
    binary = _count_pairs(documents[occurrence_starts], occurrence_ids, (len(texts), len(starts)))
    return PhraseIndex(
        counts, terms, analyzer, excerpts, stem_counts, binary, weights, tokens, completeness
    )


def _extract_excerpts(texts: pa.Array) -> pa.Array:
    """Return prefixes of `texts`, which usually state the topic, within MAX_TOTAL_CHARACTERS."""
    lengths = pc.utf8_length(texts).to_numpy()
    for limit in np.geomspace(MAX_EXCERPT_LENGTH, MIN_EXCERPT_LENGTH, 12).astype(int):
        if np.minimum(lengths, limit).sum() <= MAX_TOTAL_CHARACTERS:
            break
    prefixes = pc.utf8_slice_codeunits(texts, 0, limit)
    trimmed = pc.replace_substring_regex(prefixes, r"\s\S{1,40}$", "")  # the last word may be cut
    return pc.if_else(lengths > limit, trimmed, texts).cast(pa.large_string())


def _count_pairs(
    rows: IntArray, columns: IntArray, shape: tuple[int, int], max_count: int = 1
) -> SparseMatrix:
    """Return the count of each pair of `rows` and non-negative `columns`, up to `max_count`."""
    rows, columns = rows[columns >= 0], columns[columns >= 0]
    matrix = csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)
    return replace_values(matrix, np.minimum(matrix.data, max_count))


def _extract_phrases(
    roles: WordRoles,
) -> Iterator[tuple[IntArray, IntArray, FloatArray, IntArray, IntArray]]:
    """Yield five arrays for the phrases of each length in `roles`.

    The first position, length and completeness of each phrase are followed by the position and
    phrase id of each occurrence.
    """
    connector_totals = np.append(0, np.cumsum(roles.stem_indices < 0))
    ngrams = _find_frequent_ngrams(roles, np.flatnonzero(roles.is_usable), None, 1)
    next_id = 0
    for length in range(1, MAX_PHRASE_WORDS + 1):
        # Apriori pruning: an n-gram is frequent only if its prefix and its suffix are.
        prefixes = np.flatnonzero(np.diff(ngrams.starts) == 1)
        prefixes = prefixes[roles.continues_phrase[ngrams.starts[prefixes] + length]]
        longer = _find_frequent_ngrams(
            roles, ngrams.starts[prefixes], ngrams.ids[prefixes], length + 1
        )
        ends = ngrams.starts + length
        is_phrase = roles.can_start[ngrams.starts] & roles.can_end[ends - 1]
        connector_counts = connector_totals[ends] - connector_totals[ngrams.starts]
        is_phrase &= connector_counts <= min(MAX_CONNECTOR_WORDS, length - 1)
        ids, first, inverse = np.unique(
            ngrams.ids[is_phrase], return_index=True, return_inverse=True
        )
        starts = ngrams.starts[is_phrase]
        completeness = _score_completeness(roles, ngrams, longer, length)[ids]
        yield starts[first], np.full(len(ids), length), completeness, starts, inverse + next_id
        ngrams = longer
        next_id += len(ids)


def _find_frequent_ngrams(
    roles: WordRoles, starts: IntArray, prefix_ids: IntArray | None, length: int
) -> _Ngrams:
    """Return the n-grams of `length` at `starts` that reach MIN_DOCUMENT_FREQUENCY.

    `prefix_ids` identifies each one without its last token; it is None for unigrams.
    """
    keys = roles.token_ids[starts + length - 1].astype(np.int64)
    if prefix_ids is not None:
        keys |= prefix_ids.astype(np.int64) << 32
    encoded = pa.array(keys).dictionary_encode()
    ids, shape = encoded.indices.to_numpy(), (roles.document_count, len(encoded.dictionary))
    occurrences = _count_pairs(roles.document_indices[starts], ids, shape)
    document_counts = np.bincount(occurrences.indices, minlength=shape[1])
    is_frequent = document_counts[ids] >= MIN_DOCUMENT_FREQUENCY
    return _Ngrams(starts[is_frequent], ids[is_frequent], document_counts)


def _score_completeness(
    roles: WordRoles, ngrams: _Ngrams, longer: _Ngrams, length: int
) -> FloatArray:
    """Return a score up to 1 for each of `ngrams`, which is low for fragments.

    "street journal" is usually part of one of the `longer` n-grams, and "financial" rarely ends
    a phrase.
    """
    ngram_count = len(ngrams.document_counts)
    nested_counts = np.zeros(ngram_count)
    for shift, added_positions in ((0, longer.starts + length), (1, longer.starts)):
        has_stem = roles.stem_indices[added_positions] >= 0
        nested_ids = ngrams.ids[np.searchsorted(ngrams.starts, longer.starts[has_stem] + shift)]
        np.maximum.at(nested_counts, nested_ids, longer.document_counts[longer.ids[has_stem]])
    counts = np.bincount(ngrams.ids, minlength=ngram_count)
    follows_hyphen = np.append(roles.follows_hyphen, False)
    splits_compound = follows_hyphen[ngrams.starts] | follows_hyphen[ngrams.starts + length]
    split_rate = np.bincount(ngrams.ids, splits_compound, ngram_count) / np.maximum(counts, 1)
    standalone_rate = 1 - np.maximum(
        nested_counts / np.maximum(ngrams.document_counts, 1), split_rate
    )
    end_counts = np.bincount(ngrams.ids, roles.ends_phrase[ngrams.starts + length - 1], ngram_count)
    end_rate = (end_counts + 1) / (counts + 2)
    if length == 1:
        end_rate = np.minimum(end_rate, _compute_noun_cue_lift(roles, ngrams, counts))
    scores: FloatArray = np.clip(standalone_rate / 0.4, 0.1, 1)
    return scores * np.clip(end_rate / 0.5, 0.1, 1) ** 0.5


def _compute_noun_cue_lift(roles: WordRoles, unigrams: _Ngrams, counts: IntArray) -> FloatArray:
    """Return the rate of `unigrams` after a noun cue over the base rate; about 1 without cues."""
    has_stem = roles.stem_indices >= 0
    base_rate = (roles.follows_noun_cue & has_stem).sum() / (has_stem.sum() + 1) + 0.01
    cue_counts = np.bincount(unigrams.ids, roles.follows_noun_cue[unigrams.starts], len(counts))
    lift: FloatArray = ((cue_counts + 2 * base_rate) / (counts + 2) + 0.01) / base_rate
    return lift
