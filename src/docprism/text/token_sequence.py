"""Documents as arrays of token ids, and the paper's tokenizer: lowercase runs of letters."""

import unicodedata
import zlib
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex
from numpy.typing import NDArray

from docprism.common.arrays import BoolArray, IntArray

Hashes: TypeAlias = NDArray[np.uint64]

HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
DOCUMENT_INDEX_BITS = np.uint64(16)  # a hash's low bits are zero, to hold a document index
MAX_WORD_LENGTH = 40
HEAD_TAIL_CHARACTERS = 4000
UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD_PATTERN = regex.compile(
    rf"(?V1)((?:[[{UNSPACED_SCRIPTS}]&&\p{{L}}]\p{{M}}*)+)|(?:[\p{{L}}--[{UNSPACED_SCRIPTS}]]\p{{M}}*)+"
)
GRAPHEME_PATTERN = regex.compile(r"\p{L}\p{M}*")
INVISIBLE_CHARACTER_TABLE = dict.fromkeys(map(ord, "\xad\u200c\u200d\u2060\ufeff"))
# ASCII is folded bytewise, so `split_paper_tokens` runs only on the distinct other chunks.
ASCII_FOLDING_TABLE = bytes(
    byte if byte > 127 or byte == 10 else ord(chr(byte).lower()) if chr(byte).isalpha() else 32
    for byte in range(256)
)
# Fragments of contractions, and function words that some stop lists lack.
UNINFORMATIVE_WORDS = {
    *("ll", "ve", "re", "isn", "aren", "wasn", "weren", "don", "doesn", "didn", "hasn", "haven"),
    *("hadn", "couldn", "wouldn", "shouldn", "the", "and", "of", "worden", "wurde", "wurden"),
    *"abdefghijklmnopqstuvwxyz",  # C and R are names
}


class TokenSequence(NamedTuple):
    """The tokens of some documents, in order: `vocabulary[token_ids[i]]` is at position i.

    Each array of offsets holds the start position of every part, then the end of the last.
    A chunk is a whitespace-delimited substring.
    """

    vocabulary: pa.Array
    hashes: Hashes  # of the vocabulary
    token_ids: IntArray
    starts_phrase: BoolArray  # whether a phrase boundary, such as a line break, precedes the token
    chunk_offsets: IntArray
    line_offsets: IntArray
    document_offsets: IntArray
    chunks: pa.DictionaryArray  # the text of each chunk

    @property
    def document_count(self) -> int:
        return len(self.document_offsets) - 1

    def get_document_indices(self, positions: IntArray | None = None) -> IntArray:
        """Return the document index of each of `positions`, or of every token."""
        if positions is None:
            lengths = np.diff(self.document_offsets)
            return np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        return np.searchsorted(self.document_offsets, positions, side="right") - 1

    def count_per_document(self, token_mask: BoolArray) -> IntArray:
        """Return the number of each document's tokens that are set in `token_mask`."""
        return np.diff(np.searchsorted(np.flatnonzero(token_mask), self.document_offsets))

    def compute_membership_mask(self, words: Iterable[str]) -> BoolArray:
        """Return whether each vocabulary item is among `words`."""
        return convert_to_mask(pc.is_in(self.vocabulary, pa.array(list(words), pa.string())))

    def compute_pattern_mask(self, pattern: str) -> BoolArray:
        """Return whether each vocabulary item contains a match of the regex `pattern`."""
        return convert_to_mask(pc.match_substring_regex(self.vocabulary, pattern))

    def remove_positions(self, positions: IntArray) -> "TokenSequence":
        """Return the sequence with phrase boundaries instead of the tokens at `positions`."""
        if not len(positions):
            return self
        is_retained = np.ones(len(self.token_ids), bool)
        is_retained[positions] = False
        starts_phrase = self.starts_phrase.copy()
        starts_phrase[1:] |= ~is_retained[:-1]
        new_offsets = np.zeros(len(is_retained) + 1, np.int32)
        np.cumsum(is_retained, out=new_offsets[1:])
        return self._replace(
            token_ids=self.token_ids[is_retained],
            starts_phrase=starts_phrase[is_retained],
            chunk_offsets=new_offsets.take(self.chunk_offsets),
            line_offsets=new_offsets.take(self.line_offsets),
            document_offsets=new_offsets.take(self.document_offsets),
        )


def hash_words(words: pa.Array) -> Hashes:
    """Return a hash of each of `words`, with the low DOCUMENT_INDEX_BITS bits zero."""
    utf8_words = words.cast(pa.binary()).to_numpy(zero_copy_only=False)
    products = np.fromiter(map(zlib.crc32, utf8_words), np.uint64) * HASH_MULTIPLIER
    hashes: Hashes = (products ^ (products >> np.uint64(29))) << DOCUMENT_INDEX_BITS
    return hashes


def convert_to_mask(flags: pa.Array) -> BoolArray:
    """Return the Arrow boolean array `flags` as a NumPy array."""
    mask: BoolArray = flags.to_numpy(zero_copy_only=False)
    return mask


def split_paper_tokens(text: str) -> list[str]:
    """Return the runs of letters and marks in `text`; character bigrams in unspaced scripts."""
    tokens = []
    for match in WORD_PATTERN.finditer(normalize_text(text)):
        if match[1]:
            tokens += split_character_pairs(match[1])
        elif len(match[0]) <= MAX_WORD_LENGTH:
            tokens.append(match[0])
    return tokens


def normalize_text(text: str) -> str:
    """Return `text` in NFKC and lowercase, without invisible characters."""
    return unicodedata.normalize("NFKC", text.translate(INVISIBLE_CHARACTER_TABLE)).lower()


def split_character_pairs(text: str) -> list[str]:
    """Return the overlapping grapheme bigrams of `text`, or its only grapheme."""
    graphemes = GRAPHEME_PATTERN.findall(text)
    return ["".join(graphemes[start : start + 2]) for start in range(max(len(graphemes) - 1, 1))]


def is_informative_word(word: str) -> bool:
    """Return whether `word` may appear in the name of a cluster or topic."""
    return word not in UNINFORMATIVE_WORDS


def truncate_to_head_and_tail(texts: pa.Array) -> pa.Array:
    """Return `texts` with at most HEAD_TAIL_CHARACTERS from each end, to bound a sample's size."""
    is_long = pc.greater(pc.utf8_length(texts), 2 * HEAD_TAIL_CHARACTERS)
    long_texts = pc.if_else(is_long, texts, None)  # slicing is slow, and skips nulls
    heads = pc.utf8_slice_codeunits(long_texts, 0, HEAD_TAIL_CHARACTERS)
    tails = pc.utf8_slice_codeunits(long_texts, -HEAD_TAIL_CHARACTERS)
    truncated = pc.binary_join_element_wise(heads, tails, pa.scalar("\n", texts.type))
    return pc.if_else(is_long, truncated, texts)


def tokenize_paper(texts: pa.Array) -> TokenSequence:
    """Return `split_paper_tokens` of each of `texts`, a large_string array without nulls."""
    return build_token_sequence(_fold_ascii(texts), _split_paper_chunks)


def build_token_sequence(
    texts: pa.Array, split_chunks: Callable[[pa.Array], tuple[pa.Array, BoolArray]]
) -> TokenSequence:
    """Return the tokens of `texts`, splitting each distinct chunk once.

    `split_chunks` returns each chunk's list of tokens, and whether the chunk ends a phrase.
    """
    lines = pc.split_pattern(texts, "\n")
    line_chunks = pc.ascii_split_whitespace(lines.flatten())
    chunks = line_chunks.flatten().dictionary_encode()
    token_lists, ends_phrase = split_chunks(chunks.dictionary.cast(pa.string()))
    tokens = token_lists.flatten().dictionary_encode()
    id_lists = pa.ListArray.from_arrays(token_lists.offsets, tokens.indices).take(chunks.indices)
    chunk_offsets = id_lists.offsets.to_numpy()
    line_offsets = chunk_offsets[line_chunks.offsets.to_numpy()]
    starts_phrase = np.zeros(chunk_offsets[-1] + 1, bool)
    starts_phrase[line_offsets] = True
    starts_phrase[chunk_offsets[1:][ends_phrase.take(chunks.indices.to_numpy())]] = True
    return TokenSequence(
        tokens.dictionary,
        hash_words(tokens.dictionary),
        id_lists.flatten().to_numpy(),
        starts_phrase[:-1],
        chunk_offsets,
        line_offsets,
        line_offsets[lines.offsets.to_numpy()],
        chunks,
    )


def tokenize_chunks(chunks: pa.Array, split_tokens: Callable[[str], list[str]]) -> pa.Array:
    """Return `split_tokens` of each of the lowercase `chunks`, as a list array."""
    # Most chunks are only ASCII letters, and so a single token that needs no Python call.
    is_short = pc.binary_length(chunks).to_numpy() <= MAX_WORD_LENGTH
    split_indices = np.flatnonzero(~(convert_to_mask(pc.ascii_is_alpha(chunks)) & is_short))
    token_lists = map(split_tokens, chunks.take(split_indices).to_pylist())
    split_chunks = pa.array(token_lists, pa.list_(pa.string()))
    singletons = pa.ListArray.from_arrays(np.arange(len(chunks) + 1, dtype=np.int32), chunks)
    indices = np.arange(len(chunks))
    indices[split_indices] = len(chunks) + np.arange(len(split_indices))
    return pa.concat_arrays([singletons, split_chunks]).take(indices)


def _split_paper_chunks(chunks: pa.Array) -> tuple[pa.Array, BoolArray]:
    return tokenize_chunks(chunks, split_paper_tokens), np.zeros(len(chunks), bool)


def _fold_ascii(texts: pa.Array) -> pa.Array:
    """Return `texts` with each byte mapped through ASCII_FOLDING_TABLE."""
    _, offset_buffer, content = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    folded = content[offsets[0] : offsets[-1]].to_pybytes().translate(ASCII_FOLDING_TABLE)
    return pa.LargeStringArray.from_buffers(
        len(texts), pa.py_buffer(offsets - offsets[0]), pa.py_buffer(folded)
    )
