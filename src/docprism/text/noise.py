"""Removal of noise from text: URLs, mail addresses, markup and terminal escape codes."""

import html
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Some exports lose the ampersand.
HTML_ENTITY_PATTERN = re.compile(r"&(?:amp;)*(#?\w+;)|(?<= )(#39;|quot;)")
HTML_TAGS = (
    "a|b|blockquote|body|br|center|code|div|em|font|h[1-6]|head|hr|html|i|img|li|ol|p|pre|small|"
    "span|strong|sub|sup|table|tbody|td|th|thead|tr|u|ul"
)
NOISE_PATTERN = "(?i)" + "|".join(
    [
        # Printable ASCII only, since in Chinese no space ends a link.
        r"(?:https?://|ftp://|mailto:|\bwww\.|\bpic\.twitter\.com/)[!#-;=?-~]+",
        r"\b[a-z0-9.-]+\.(?:com|org|net|edu|gov|io|co|ly|be|me)/[!#-;=?-~]*",
        r"(?:\brt:? )?[\w.+-]*@\w+(?:[.-]\w+)*",  # addresses, mentions and retweets
        rf"</?(?:{HTML_TAGS})(?:\s+[\w-]+=[^<>]*)?\s*/?>",
        r"(?:\x1b|\\x1b|\\033|\\u001b|\\e|\^\[)\[[0-9;?]*[a-z]|\[[0-9;]+m\b",
        r"\bx{2,}(?:/x{2,})+\b|\bx{4,}\b|\bn/a\b",  # redactions and blanks
        r"(?m-i:^(?:M[!-`]{60}|[A-Za-z0-9+/]{60,}=*)\r?$)",  # lines of uuencode and base64
        r"[™℠®©]",
    ]
)


def strip_noise(texts: pa.Array, replacement: str = " ; ") -> pa.Array:
    """Return `texts` with HTML entities decoded and other noise replaced by `replacement`.

    The default `replacement` is a phrase boundary, so no phrase spans the removed text.
    """
    has_entity = pc.match_substring_regex(texts, r"&#?\w+;| #39;| quot;")
    if np.any(has_entity):
        escaped = texts.filter(has_entity).to_pylist()
        decoded = [HTML_ENTITY_PATTERN.sub(_decode_entity, text) for text in escaped]
        texts = pc.replace_with_mask(texts, has_entity, pa.array(decoded, texts.type))
    return pc.replace_substring_regex(texts, NOISE_PATTERN, replacement)


def _decode_entity(match: re.Match[str]) -> str:
    return html.unescape("&" + (match[1] or match[2]))
