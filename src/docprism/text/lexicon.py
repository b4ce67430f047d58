"""Mapping words to terms in one language: the stop list applies first, then the stemmer."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from docprism.common.arrays import BoolArray
from docprism.text.standard_tokenizer import split_standard_tokens
from docprism.text.stemming import (
    NLTK_STEMMER_LANGUAGES,
    PYSTEMMER_LANGUAGES,
    stem_paper_words,
    stem_standard_words,
)
from docprism.text.stop_lists import load_function_words, load_paper_stop_words, load_word_list
from docprism.text.token_sequence import split_paper_tokens

Tokenization: TypeAlias = Literal["paper", "standard"]

# In these languages, accents are optional or have two encodings.
ACCENT_FOLDING_LANGUAGES = {"arabic", "greek", "persian", "romanian", "russian"}
ACCENT_PATTERN = regex.compile(r"\p{Mn}")
LETTER_VARIANT_TABLE = str.maketrans("ىیکςı", "ييكσi")
# Where tokens are character bigrams, these match the ones that act as function words.
GRAMMATICAL_PAIR_PATTERNS = {
    "chinese": regex.compile(r"(?<!目)的|了(?!解)|[是吗呢吧啊我你他她这這们們]"),
    "japanese": regex.compile(r"^\p{Hiragana}+$|[をはがのに]"),
}


@dataclass(frozen=True)
class Lexicon:
    """The stop list, negators and stemmer of one language."""

    language: str
    stemming: bool
    stop_words: frozenset[str]
    negators: tuple[str, ...] = ()
    tokenization: Tokenization = "paper"

    def compute_stop_mask(self, words: list[str]) -> BoolArray:
        """Return whether each of `words` is a stop word."""
        if self.tokenization == "paper":
            return np.array([word in self.stop_words for word in words], bool)
        folded_words = _fold_accents(words, self.language)
        mask = np.array([word in self.stop_words for word in folded_words], bool)
        if pattern := GRAMMATICAL_PAIR_PATTERNS.get(self.language):
            mask |= np.array([bool(pattern.search(word)) for word in words], bool)
        return mask

    def stem_words(self, words: list[str]) -> pa.Array:
        """Return the stem of each of `words`."""
        if self.stemming and self.negators:
            # Negators have one stem, so that "never works" and "not working" are one term.
            replacements = dict.fromkeys(self.negators, self.negators[0])
            words = list(map(replacements.get, words, words))
        stemmer = stem_paper_words if self.tokenization == "paper" else stem_standard_words
        stems = stemmer(words, self.language) if self.stemming else words
        if "" in stems:
            stems = [stem or word for word, stem in zip(words, stems, strict=True)]
        terms = stems if self.tokenization == "paper" else _fold_accents(stems, self.language)
        return pa.array(terms, pa.string())

    def map_to_terms(self, words: list[str]) -> pa.Array:
        """Return the stem of each of `words`, or null for a stop word."""
        return pc.if_else(self.compute_stop_mask(words), None, self.stem_words(words))


def make_lexicon(
    tokenization: Tokenization,
    language: str,
    stemming: bool = True,
    stop_words: Iterable[str] | None = None,
    extra_stop_words: Iterable[str] = (),
) -> Lexicon:
    """Return a lexicon of `language`, with its default stop list if `stop_words` is None.

    Stop words are split by `tokenization` like text, so "don't" stops both of its tokens.
    """
    if tokenization == "paper":
        entries = load_paper_stop_words(language) if stop_words is None else stop_words
        stop_set = frozenset(split_paper_tokens("\n".join([*entries, *extra_stop_words])))
        return Lexicon(language, stemming and language in NLTK_STEMMER_LANGUAGES, stop_set)

    def tokenize_entries(entries: Iterable[str]) -> frozenset[str]:
        return frozenset(_fold_accents(split_standard_tokens("\n".join(entries)), language))

    negators = load_word_list(language, "negators")
    if stop_words is None:
        exceptions = tokenize_entries(load_word_list(language, "keep") + negators)
        stop_set = tokenize_entries(load_function_words(language)) - exceptions
    else:
        stop_set = tokenize_entries(stop_words)
    stop_set |= tokenize_entries(extra_stop_words)
    stemming = stemming and language in PYSTEMMER_LANGUAGES
    return Lexicon(language, stemming, stop_set, tuple(negators), tokenization)


def _fold_accents(words: Sequence[str], language: str) -> Sequence[str]:
    """Return `words` in a canonical spelling, in which Romanian și, şi and si are equal."""
    if not words or language not in {*ACCENT_FOLDING_LANGUAGES, "turkish"}:
        return words
    text = "\n".join(words).translate(LETTER_VARIANT_TABLE)
    if language in ACCENT_FOLDING_LANGUAGES:
        text = ACCENT_PATTERN.sub("", unicodedata.normalize("NFD", text))
    return text.split("\n")
