"""Removal of front matter: the authors, addresses, dates and contents before a document's prose.

The rules use only letter case, digits and punctuation, so they need no word list for a language.
"""

import pyarrow as pa
import regex

from docprism.text.token_sequence import HEAD_TAIL_CHARACTERS, UNSPACED_SCRIPTS

SAMPLE_SIZE = 300
MIN_DOCUMENT_FRACTION = 0.3  # rarer front matter, as in web pages, helps to tell classes apart
MIN_FRONT_MATTER_BYTES = 256  # about half of what the encoder reads
MIN_BODY_BYTES = 256
MIN_PARAGRAPH_BYTES = 96  # of consecutive prose, up to the end of a sentence
MAX_TITLE_BYTES = 128
MIN_PROSE_FRACTION = 0.4  # of a segment's words; German, which capitalizes nouns, has about 0.65
MIN_TITLE_WORDS = 2
MAX_FIELD_WORDS = 12  # a segment with more uncapitalized words is no date or address
MAX_LIST_ITEM_WORDS = 2.5  # the mean between commas

# A segment is a line or a sentence. An initial or a short abbreviation ends no sentence.
SEGMENT_PATTERN = regex.compile(
    r"\S.*?(?:(?<=[\p{L}\p{M}]{4})\p{STerm}(?=\s)|[。！？]|$)", regex.MULTILINE
)
SENTENCE_END_PATTERN = regex.compile(r"[\p{L}\p{M}]\p{STerm}$")
WORD_PATTERN = regex.compile(rf"(?V1)[[{UNSPACED_SCRIPTS}]&&\w]{{1,2}}|[\w--[{UNSPACED_SCRIPTS}]]+")
FIELD_NUMBER_PATTERN = regex.compile(r"\d{4}|\d\W*$")  # a year, a postal code or a page number
COMMA_PATTERN = regex.compile("[,;，、；،]")


def is_front_matter_frequent(texts: pa.Array) -> bool:
    """Return whether MIN_DOCUMENT_FRACTION of `texts`, in digest order, have front matter."""
    sample = texts[:SAMPLE_SIZE].to_pylist()
    match_count = sum(_strip_document(text) != text for text in sample)
    return match_count >= MIN_DOCUMENT_FRACTION * max(len(sample), 1)


def strip_front_matter(texts: pa.Array) -> pa.Array:
    """Return `texts`, which has no nulls, without the front matter of each."""
    return pa.array([_strip_document(text.as_py()) for text in texts], texts.type)


def _strip_document(text: str) -> str:
    """Return `text` from its first paragraph of prose, preceded by any title and shorter prose.

    `text` is unchanged if it has less than MIN_FRONT_MATTER_BYTES before that paragraph, or less
    than MIN_BODY_BYTES from there on.
    """
    kept_segments: list[str] = []
    front_bytes = title_bytes = paragraph_bytes = 0
    for match in SEGMENT_PATTERN.finditer(text, endpos=HEAD_TAIL_CHARACTERS):
        segment = " ".join(match[0].split())
        words, byte_count = WORD_PATTERN.findall(segment), len(segment.encode()) + 1
        if _is_prose(segment, words):
            kept_segments.append(segment)
            paragraph_bytes += byte_count
            is_sentence = SENTENCE_END_PATTERN.search(segment)
            if paragraph_bytes >= (MIN_PARAGRAPH_BYTES if is_sentence else MIN_BODY_BYTES):
                remainder = text[match.end() :]
                has_body = paragraph_bytes + len(remainder.strip().encode()) >= MIN_BODY_BYTES
                is_stripped = has_body and front_bytes >= MIN_FRONT_MATTER_BYTES
                return "\n".join(kept_segments) + remainder if is_stripped else text
        else:
            is_title = _is_title(segment, words, is_first=not front_bytes and not kept_segments)
            if is_title and title_bytes + byte_count <= MAX_TITLE_BYTES:
                kept_segments.append(segment)
                title_bytes += byte_count
            front_bytes, paragraph_bytes = front_bytes + byte_count, 0
    return text


def _is_prose(segment: str, words: list[str]) -> bool:
    """Return whether `segment`, which has `words`, is running text rather than names or numbers."""
    is_sentence = bool(SENTENCE_END_PATTERN.search(segment))
    ignores_case = is_sentence and segment.isupper()
    plain_count = sum(
        word[0].isalpha() and (ignores_case or not word[0].isupper()) for word in words
    )
    if plain_count < MIN_PROSE_FRACTION * max(len(words), 1):
        return False
    is_field = _is_list(segment, words) or FIELD_NUMBER_PATTERN.search(segment)
    return is_sentence or plain_count > MAX_FIELD_WORDS or not is_field


def _is_title(segment: str, words: list[str], is_first: bool) -> bool:
    """Return whether `segment`, which has `words` and is not prose, may be a title or a subject.

    It may have a year or end in a number only if it `is_first` in its document.
    """
    letter_word_count = sum(word[0].isalpha() for word in words)
    if letter_word_count < max(MIN_TITLE_WORDS, len(words) / 2) or _is_list(segment, words):
        return False
    return is_first or not FIELD_NUMBER_PATTERN.search(segment)


def _is_list(segment: str, words: list[str]) -> bool:
    """Return whether commas divide `segment`, which has `words`, into short items such as names."""
    comma_count = len(COMMA_PATTERN.findall(segment))
    return comma_count > 1 and len(words) <= MAX_LIST_ITEM_WORDS * (comma_count + 1)
