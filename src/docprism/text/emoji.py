"""Emoji, which are the content of a text that has no letters, and are ignored in any other."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from docprism.text.noise import strip_noise

# Pictographs and dingbats, without the modifiers for skin tone. Both `re` and RE2 read it.
EMOJI_PATTERN = "[\u2600-\u27bf\u2b50\u2b55\U0001f300-\U0001f3fa\U0001f400-\U0001faff]"
PLACEHOLDER = "\ufffd"  # neither a token nor whitespace, so the chunks of a text stay the same


def mask_emoji(texts: pa.Array, keeps_letterless: bool) -> pa.Array:
    """Return `texts` without emoji, except in those with no letters if `keeps_letterless`."""
    is_masked = pc.match_substring_regex(texts, EMOJI_PATTERN)
    if not np.any(is_masked):
        return texts
    if keeps_letterless:
        is_masked = pc.and_(is_masked, pc.match_substring_regex(texts, r"\pL"))
    masked = pc.replace_substring_regex(texts.filter(is_masked), EMOJI_PATTERN, PLACEHOLDER)
    return pc.replace_with_mask(texts, is_masked, masked)


def spell_out_emoji(texts: pa.Array) -> pa.Array:
    """Return `texts` with each one that has emoji and no letters replaced by their Unicode names.

    An encoder's vocabulary may lack emoji, and then all of them are one unknown token.
    """
    has_emoji = pc.match_substring_regex(texts, EMOJI_PATTERN)
    candidates = texts.filter(has_emoji)
    has_letters = pc.match_substring_regex(strip_noise(candidates), r"\pL")
    names = pa.array(map(_join_emoji_names, candidates.to_pylist()), texts.type)
    return pc.replace_with_mask(texts, has_emoji, pc.if_else(has_letters, candidates, names))


def _join_emoji_names(text: str) -> str:
    distinct = dict.fromkeys(re.findall(EMOJI_PATTERN, text))
    return ", ".join(unicodedata.name(emoji, emoji).lower() for emoji in distinct)
