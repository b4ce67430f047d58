"""Per-token annotations (stems, stop words, boilerplate) for counting and phrase extraction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from docprism.common.arrays import BoolArray, IntArray
from docprism.text.analyzer import Analyzer
from docprism.text.language_detection import assign_lexicons
from docprism.text.lexicon import Lexicon
from docprism.text.token_sequence import (
    TokenSequence,
    convert_to_mask,
    is_informative_word,
    truncate_to_head_and_tail,
)

COMPOUND_PATTERN = r"^[^\pL\pN]*[\pL\pM\pN]+(?:[-‐‑][\pL\pM\pN]+)+(?:['’]s)?[^\pL\pN]*$"


class AnnotatedTokens(NamedTuple):
    """`vocabulary[token_ids[i]]` is the i-th token. The masks have one value per token."""

    vocabulary: pa.Array
    token_ids: IntArray
    document_offsets: IntArray  # into `token_ids`, (document_count + 1,)
    starts_phrase: BoolArray  # the first token of a document, line or clause
    is_boilerplate: BoolArray
    is_function_word: BoolArray  # a stop word of the document's language, or uninformative
    follows_hyphen: BoolArray  # continues a compound, such as "few-shot"


class LexiconEntries(NamedTuple):
    """One entry for each pair of a word and a language in which it occurs."""

    words: pa.Array
    stems: pa.Array
    is_stop_word: BoolArray
    is_negator: BoolArray
    entry_ids: IntArray  # the entry of each token


def annotate_tokens(texts: pa.Array, analyzer: Analyzer) -> AnnotatedTokens:
    """Return the tokens of the head and tail of each of `texts`, annotated by `analyzer`."""
    tokens = analyzer.tokenize_texts(truncate_to_head_and_tail(texts))
    entries = look_up_entries(tokens, analyzer.lexicons)
    is_informative = np.array(list(map(is_informative_word, tokens.vocabulary.to_pylist())), bool)
    return AnnotatedTokens(
        tokens.vocabulary,
        tokens.token_ids,
        tokens.document_offsets,
        tokens.starts_phrase,
        analyzer.compute_boilerplate_mask(tokens),
        entries.is_stop_word[entries.entry_ids] | ~is_informative[tokens.token_ids],
        _compute_hyphen_mask(tokens),
    )


def _compute_hyphen_mask(tokens: TokenSequence) -> BoolArray:
    """Return whether a hyphen joins each of `tokens` to the previous one."""
    is_compound = convert_to_mask(
        pc.match_substring_regex(tokens.chunks.dictionary, COMPOUND_PATTERN)
    )
    lengths = np.diff(tokens.chunk_offsets)
    mask: BoolArray = np.repeat(is_compound[tokens.chunks.indices.to_numpy()], lengths)
    mask[tokens.chunk_offsets[:-1][lengths > 0]] = False
    return mask & ~tokens.starts_phrase


def look_up_entries(tokens: TokenSequence, lexicons: Sequence[Lexicon]) -> LexiconEntries:
    """Return the entries of `tokens`, using the best-matching of `lexicons` for each document."""
    vocabulary_size = len(tokens.vocabulary)
    key_offsets = (assign_lexicons(tokens, lexicons) * vocabulary_size).astype(np.int32)
    keys = np.repeat(key_offsets, np.diff(tokens.document_offsets)) + tokens.token_ids
    is_used = np.zeros(len(lexicons) * vocabulary_size, bool)
    is_used[keys] = True
    masks = is_used.reshape(len(lexicons), vocabulary_size)
    vocabularies = [tokens.vocabulary.filter(mask) for mask in masks]
    word_lists = [vocabulary.to_pylist() for vocabulary in vocabularies]
    negator_masks = [tokens.compute_membership_mask(lexicon.negators) for lexicon in lexicons]
    return LexiconEntries(
        pa.concat_arrays(vocabularies),
        pa.concat_arrays(list(map(Lexicon.stem_words, lexicons, word_lists))),
        np.concatenate(list(map(Lexicon.compute_stop_mask, lexicons, word_lists))),
        np.concatenate(negator_masks)[is_used],
        (np.cumsum(is_used, dtype=np.int32) - 1).take(keys),
    )
