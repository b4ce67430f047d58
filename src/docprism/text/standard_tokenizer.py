"""The standard tokenizer: words, identifiers such as B2B and C++, and numbers."""

import re
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc
import regex

from docprism.common.arrays import BoolArray
from docprism.text.emoji import EMOJI_PATTERN, mask_emoji
from docprism.text.token_sequence import (
    MAX_WORD_LENGTH,
    UNSPACED_SCRIPTS,
    TokenSequence,
    build_token_sequence,
    convert_to_mask,
    normalize_text,
    split_character_pairs,
    tokenize_chunks,
)

QUANTITY_TOKEN = "0:"  # replaces any date, time, amount or ordinal until numbers are filtered
# Patterns are matched against a text's shape, in which every letter outside ASCII is é, every
# letter of a script without spaces is 字, every currency sign is $, and every emoji is ☺.
CHARACTER_CLASSES = {
    "字": regex.compile(rf"(?V1)[[{UNSPACED_SCRIPTS}]&&[\p{{L}}\p{{M}}]]"),
    "é": regex.compile(r"(?V1)[[\p{L}\p{M}]--\p{Variation_Selector}--\p{Me}]"),
    "0": regex.compile(r"\d"),
    "$": regex.compile(r"\p{Sc}|°"),
    "☺": regex.compile(EMOJI_PATTERN),
}
TOKEN_END = "(?![a-zé0-9])"
NUMBER_SUFFIX_PATTERN = (
    "st|nd|rd|th|s|[ap]m|h|hrs?|mins?|ms|days?|[mck]?m|kg|lbs?|[kmgt]b|bn|usd|eur|gbp|[eoa]|er"
)
MONTH_PATTERN = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
TOKEN_PATTERN = re.compile(
    rf"""
    (?P<unspaced>字+)
    | (?P<emoji>☺)
    | (?P<version>[1-9]?\d\.[1-9]?\d\.\d{TOKEN_END}(?![.,]\d))
    | (?P<quantity>
        [$\#]\d[\d.,]*(?:k|m|bn)?{TOKEN_END}
        | \d++(?:[.,]\d++)*+ (?:
            [%$]
            | (?:[-/:]\d++(?:t\d++)?(?:[.,]\d++)*+)++(?:z|am|pm)?{TOKEN_END}
            | (?:{NUMBER_SUFFIX_PATTERN}|(?<=[0-9][05])k){TOKEN_END}
            | [-/]?(?:{MONTH_PATTERN})[-/]?\d+ )
        | \d++(?:,\d++|\.\d++[.,]\d++)(?:[.,]\d++)*+ )
    | (?P<verb>[a-z]++)(?<=[a-z]n)'t{TOKEN_END}
    | (?P<word>
        (?<![\w.])\.net{TOKEN_END}
        | [a-z](?:\.[a-z])+{TOKEN_END}  # initials
        | [a-z]{{1,2}}&[a-z]{TOKEN_END}  # R&D
        | [a-z]?\d++(?:\.\d++)++{TOKEN_END}  # v1.2, E11.9
        | (?:[a-z]|(?!{MONTH_PATTERN})[a-z]++-\d++)(?:-\d++)++{TOKEN_END}  # W-2, CVE-2021-44228
        | [a-zé0-9]++(?:(?<=[a-z])(?:\+\+|\#(?![a-z]{{2}}|\d)))? )
      (?:'(?:s|ll|ve|re|d|m){TOKEN_END})?
    """,
    re.VERBOSE | re.ASCII,
)
# Arabic and Hebrew text usually omits its vowel marks.
ARABIC_VOWEL_MARKS = [*range(0x64B, 0x653), 0x640, 0x670]
HEBREW_VOWEL_MARKS = [*range(0x591, 0x5BE), 0x5BF, 0x5C1, 0x5C2]
CHARACTER_FOLDING_TABLE = dict.fromkeys(ARABIC_VOWEL_MARKS + HEBREW_VOWEL_MARKS) | str.maketrans(
    "İ’´ʼ", "i'''"
)
IRREGULAR_CONTRACTIONS = {"can": "can", "won": "will", "shan": "shall", "ain": "is"}
AUXILIARIES = (
    *("do", "does", "did", "is", "are", "was", "were", "has", "have", "had"),
    *("could", "would", "should", "ca", "wo"),
)
UNPUNCTUATED_CONTRACTIONS = {f"{verb}nt": f"{verb}n't" for verb in AUXILIARIES}
UNPUNCTUATED_CONTRACTIONS["cannot"] = "can't"
BRACKETS = "\"'()*<>[]_`{|}~"
PHRASE_END_PATTERN = r"(?:[.,;:!?)\]…。，！？；：؟،।]|^[-–—|/]*)[\"'”’»*_]*$"


def tokenize_standard(texts: pa.Array, reads_emoji: bool = True) -> TokenSequence:
    """Return `split_standard_tokens` of each of `texts`, a large_string array without nulls.

    Emoji are tokens only if `reads_emoji`, and only in a text with no letters.
    """
    return build_token_sequence(pc.ascii_lower(mask_emoji(texts, reads_emoji)), _split_chunks)


def split_standard_tokens(text: str) -> list[str]:
    """Return the lowercase tokens of `text`. Identifiers stay whole, and "don't" is "do not"."""
    tokens = []
    if text.isascii():
        shape = normalized = text.lower()
    else:
        normalized = normalize_text(text.translate(CHARACTER_FOLDING_TABLE))
        shape = "".join(map(_classify_character, normalized))
    for match in TOKEN_PATTERN.finditer(shape):
        group = match.lastgroup or ""
        token = normalized[match.start() : match.end(group)]
        if group in ("word", "version", "emoji"):
            if len(token) <= MAX_WORD_LENGTH:
                tokens.append(token)
        elif group == "verb":
            tokens += [IRREGULAR_CONTRACTIONS.get(token, token[:-1]), "not"]
        elif group == "quantity":
            tokens.append(QUANTITY_TOKEN)
        else:
            tokens += filter(None, split_character_pairs(token))
    return tokens


@cache
def _classify_character(character: str) -> str:
    """Return the symbol that represents `character` in a text's shape."""
    if character.isascii():
        return character
    symbols = (symbol for symbol, pattern in CHARACTER_CLASSES.items() if pattern.match(character))
    return next(symbols, " ")


def _split_chunks(chunks: pa.Array) -> tuple[pa.Array, BoolArray]:
    """Return the list of tokens of each of `chunks`, and whether the chunk ends a phrase."""
    trimmed = pc.ascii_rtrim(pc.ascii_ltrim(chunks, BRACKETS), BRACKETS + ".,;:!?")
    encoded = trimmed.dictionary_encode()
    indices = pc.index_in(encoded.dictionary, pa.array(list(UNPUNCTUATED_CONTRACTIONS)))
    contractions = pa.array(list(UNPUNCTUATED_CONTRACTIONS.values())).take(indices)
    corrected = pc.coalesce(contractions, encoded.dictionary)
    token_lists = tokenize_chunks(corrected, split_standard_tokens)
    ends_phrase = convert_to_mask(pc.match_substring_regex(chunks, PHRASE_END_PATTERN))
    return token_lists.take(encoded.indices), ends_phrase
