"""Splits a text into passages: clauses if it is short, and runs of sentences if it is long."""

import math
import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import sentencex

Span: TypeAlias = tuple[int, int]  # character offsets; the end is exclusive

MIN_CLAUSE_WORDS = 3
MAX_CLAUSE_WORDS = 30  # a longer clause lacks punctuation, and is cut into equal windows
MAX_SHORT_LENGTH = 1500  # characters; up to this length a text is split into clauses
RUN_GROWTH = 0.15  # beyond it, the minimum length of a run grows by this much per character
MAX_RUN_LENGTH = 400  # with its last sentence, such a run is about what an encoder reads
PARAGRAPH_FRACTION = 0.3  # of that minimum, with which a run ends at the end of a paragraph
WRAPPED_LENGTHS = range(55, 101)  # a line of such a length was probably broken by an editor
MAX_COURTESY_LENGTH = 60

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # two of these characters count as a word
WORD_PATTERN = re.compile(rf"[^\s{UNSPACED}]+|[{UNSPACED}]{{1,2}}")
LETTERS_PATTERN = re.compile(r"[^\s!-/:-@\[-`{-~–—…’“”«»。，！？、।؟،¡¿]+")
TAG_PATTERN = re.compile(r"(?i)</?(?:(br|p|li|div)|[a-z]\w*)(?: ?/| \w+=[^<>]{0,300})?>")
NEW_PARAGRAPH_PATTERN = re.compile(r"\s*$|\s*(?:[-*•–]|\d+[.)])\s")  # a blank line or a bullet
# sentencex never splits inside quotes or brackets, and matching them takes quadratic time, so
# they are masked. So is the full stop after the number of a list's item.
OPENING_PATTERN = re.compile(r"""[(\[“„«‘「]|["'](?<!\S.)|\.(?:(?<=^\d.)|(?<=^\d\d.))""")
CLOSING_PATTERN = re.compile(r"""[)\]"»]|'(?!\w)""")


class SegmentationRules(NamedTuple):
    """The contents of segmentation.toml."""

    clause_pattern: re.Pattern[str]  # a match ends where a clause may start
    courtesy_pattern: re.Pattern[str]  # of words in lower case, each followed by a space


@cache
def _load_rules() -> SegmentationRules:
    lists = tomllib.loads(files(__package__).joinpath("segmentation.toml").read_text("utf-8"))
    spaced, unspaced = ("|".join(lists[key].split()) for key in ("conjunctions", "unspaced"))
    pattern = rf"[,;،؛]\s+|[，；、…]\s*|\.\.+\s*|\s[-–—]+\s+|\s(?=(?i:{spaced})\s)|(?={unspaced})"
    phrases = "|".join(phrase.strip().casefold() for phrase in lists["courtesy"].split(","))
    return SegmentationRules(re.compile(pattern), re.compile(f"(?:(?:{phrases}) )*"))


def split_text(text: str, language_code: str) -> list[Span]:
    """Return the passages of `text` in order. They cover all but whitespace and HTML tags.

    `language_code`, such as "de", selects the abbreviations after which no sentence ends.
    """
    text = TAG_PATTERN.sub(lambda tag: ("\n\n" if tag[1] else "").ljust(len(tag[0])), text)
    min_length = min(RUN_GROWTH * (len(text) - MAX_SHORT_LENGTH), MAX_RUN_LENGTH)
    spans: list[Span] = []
    is_open = False  # whether the last run is too short to end
    for line_start, line_end in _find_paragraphs(text):
        for sentence in _find_sentences(text, line_start, line_end, language_code):
            clauses = [sentence] if min_length > 0 else _split_clauses(text, *sentence)
            for clause in clauses:
                for start, end in _split_windows(text, *clause, min_length):
                    spans.append((spans.pop()[0] if is_open else start, end))
                    is_open = end - spans[-1][0] < min_length
        is_open = is_open and spans[-1][1] - spans[-1][0] < PARAGRAPH_FRACTION * min_length
    return [_strip_span(text, *span) for span in spans]


def is_courtesy(passage: str) -> bool:
    """Return whether `passage` says nothing: it has only punctuation, greetings or thanks."""
    if len(passage) > MAX_COURTESY_LENGTH:
        return False
    words = " ".join([*LETTERS_PATTERN.findall(passage.casefold()), ""])
    return bool(_load_rules().courtesy_pattern.fullmatch(words))


def _find_paragraphs(text: str) -> Iterator[Span]:
    """Yield the spans between the line breaks of `text`, except those that wrap a line."""
    start = end = 0
    for line, next_line in pairwise([*text.splitlines(keepends=True), ""]):
        end += len(line)
        if len(line.strip()) not in WRAPPED_LENGTHS or NEW_PARAGRAPH_PATTERN.match(next_line):
            yield start, end
            start = end


def _find_sentences(text: str, start: int, end: int, language_code: str) -> Iterator[Span]:
    """Yield the nonblank sentences of `text` from `start` to `end`."""
    masked = CLOSING_PATTERN.sub("”", OPENING_PATTERN.sub("*", text[start:end]))
    boundaries = sentencex.get_sentence_boundaries(language_code, masked)
    cuts = [boundary["start_index"] for boundary in boundaries[1:]]
    for first, last in pairwise([0, *cuts, len(masked)]):
        if masked[first:last].strip():
            yield start + first, start + last


def _split_clauses(text: str, start: int, end: int) -> list[Span]:
    """Return the clauses of a sentence of `text`, each with MIN_CLAUSE_WORDS if it has several."""

    def has_enough_words(first: int, last: int) -> bool:
        return len(WORD_PATTERN.findall(text, first, last)) >= MIN_CLAUSE_WORDS

    cuts = [start]
    for match in _load_rules().clause_pattern.finditer(text, start, end):
        if has_enough_words(cuts[-1], match.end()):
            cuts.append(match.end())
    if len(cuts) > 1 and not has_enough_words(cuts[-1], end):
        cuts.pop()
    return list(pairwise([*cuts, end]))


def _split_windows(text: str, start: int, end: int, min_length: float) -> list[Span]:
    """Return a span of `text` in equal parts, if it has too many words for one passage."""
    max_words = MAX_CLAUSE_WORDS + max(min_length, 0) / 5
    if end - start <= 2 * max_words:
        return [(start, end)]
    starts = [match.start() for match in WORD_PATTERN.finditer(text, start, end)]
    count = math.ceil(len(starts) / max_words)
    cuts = [starts[index * len(starts) // count] for index in range(1, count)]
    return list(pairwise([start, *cuts, end]))


def _strip_span(text: str, start: int, end: int) -> Span:
    passage = text[start:end]
    return end - len(passage.lstrip()), start + len(passage.rstrip())
