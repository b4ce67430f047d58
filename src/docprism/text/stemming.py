"""Stemmers. A stored model's terms depend on their exact output.

The paper's tokenization must never change, so it uses Porter's algorithm, which is frozen, and
NLTK's Snowball stemmers. The standard one uses PyStemmer, which is much faster and supports more
languages; a model records its version.
"""

import re
from collections.abc import Callable
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc
import Stemmer

NLTK_STEMMER_LANGUAGES = (
    *("arabic", "danish", "dutch", "english", "finnish", "french", "german", "hungarian"),
    *("italian", "norwegian", "portuguese", "romanian", "russian", "spanish", "swedish"),
)
PYSTEMMER_LANGUAGES = frozenset(Stemmer.algorithms())
PORTER_DEVIATION_PATTERN = re.compile(
    r"(?:(?P<suffix>bl|log)(?:ies|[iy](?:ed|ing)?s?)"
    r"|(?P<double>[^aeiouybdfgmnprtlsz]|(?<=[^aeiouy])y)(?P=double)(?:ed|ing)s?)$"
)
PORTER_DEVIATION_PREFILTER = r"(?:bl|log)[iy]|[^aeioubdfgmnprtlsz]{2}(?:ed|ing)s?$"
VOWEL_PATTERN = re.compile(r"[aeiou]|.y")
VOWEL_CONSONANT_PATTERN = re.compile(r"[aeiou][^aeiou]|[^aeiou]y[^aeiou]")


def stem_standard_words(words: list[str], language: str) -> list[str]:
    """Return the stems of `words` in `language`, for the standard tokenization."""
    if language == "english":
        return _stem_porter(words)
    stems: list[str] = Stemmer.Stemmer(language, maxCacheSize=0).stemWords(words)
    return stems


def stem_paper_words(words: list[str], language: str) -> list[str]:
    """Return the stems of `words` in `language`, for the paper's tokenization."""
    if language == "english":
        return _stem_porter(words)
    return list(map(_load_nltk_stemmer(language), words))


def _stem_porter(words: list[str]) -> list[str]:
    """Return the stems of Porter's reference implementation, which deviates from his paper."""
    word_array, rewritten = pa.array(words, pa.string()), list(words)
    is_candidate = pc.match_substring_regex(word_array, PORTER_DEVIATION_PREFILTER)
    for index in pc.indices_nonzero(is_candidate).to_pylist():
        rewritten[index] = _apply_porter_deviations(words[index])
    stems: list[str] = Stemmer.Stemmer("porter", maxCacheSize=0).stemWords(rewritten)
    for index in pc.indices_nonzero(pc.less_equal(pc.utf8_length(word_array), 2)).to_pylist():
        stems[index] = words[index]
    return stems


def _apply_porter_deviations(word: str) -> str:
    """Return `word` with -bli as -ble, -logi as -log, and rare double consonants undoubled."""
    if not (match := PORTER_DEVIATION_PATTERN.search(word)):
        return word
    stem = word[: match.start()]
    if match["double"] and VOWEL_PATTERN.search(stem + match["double"]):
        return stem + match["double"]
    if match["suffix"] and VOWEL_CONSONANT_PATTERN.search(stem):
        return stem + ("ble" if match["suffix"] == "bl" else "log")
    return word


@cache
def _load_nltk_stemmer(language: str) -> Callable[[str], str]:
    from nltk.stem import SnowballStemmer  # noqa: PLC0415 (takes over a second)

    # A new stemmer for each word, because the Arabic one keeps state between calls.
    return cache(lambda word: SnowballStemmer(language).stem(word))
