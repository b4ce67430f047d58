"""Names for clusters of very short texts, such as one-word answers, which share no phrase."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations, islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import regex

from docprism.analysis.naming.name_scoring import CANDIDATE_COUNT
from docprism.analysis.naming.phrase_index import MAX_PHRASE_WORDS, MIN_DOCUMENT_FREQUENCY
from docprism.analysis.naming.phrase_lists import MAX_LIST_LENGTH, MAX_PART_COUNT, join_parts
from docprism.analysis.naming.word_roles import fold_spelling
from docprism.common.arrays import BoolArray, IntArray
from docprism.text.token_sequence import UNSPACED_SCRIPTS

MIN_SHORT_TEXT_FRACTION = 0.5  # of a cluster's documents
SUFFICIENT_COVERAGE = 0.8  # no part is added to a name that covers this much
MAX_RARE_TEXT_WORDS = 2  # names are published, so a longer text needs MIN_DOCUMENT_FREQUENCY copies
# Two characters of a script without spaces are about one word.
WORD_PATTERN = rf"[{UNSPACED_SCRIPTS}]{{1,2}}|(?:[^\P{{L}}{UNSPACED_SCRIPTS}][\pM'’/-]*)+|\pN+"
IDENTIFIER_PATTERN = r"\pN|@|\pL[._:]+/*\pL"  # as in an account number, an address or a link
EMOJI_PATTERN = regex.compile(r"(?=[\p{Extended_Pictographic}\p{Regional_Indicator}])\X")
OUTER_PUNCTUATION_PATTERN = regex.compile(r"(?V1)^[\p{P}\s]+|[[\p{P}\s]--[#%]]+$")  # keeps "C#"


class ShortTextNames(NamedTuple):
    """A cluster's candidate names, best first, and the fraction of it that the best one covers."""

    names: list[str]
    coverage: float


def detect_short_texts(texts: pa.Array, copy_counts: IntArray) -> BoolArray:
    """Return whether each of `texts`, which has `copy_counts` copies, may be quoted in a name."""
    is_short: BoolArray = pc.utf8_length(texts).to_numpy() <= MAX_LIST_LENGTH
    texts, is_frequent = texts.filter(is_short), copy_counts[is_short] >= MIN_DOCUMENT_FREQUENCY
    word_counts = pc.count_substring_regex(texts, WORD_PATTERN).to_numpy()
    has_identifier = pc.count_substring_regex(texts, IDENTIFIER_PATTERN).to_numpy() > 0
    is_vocabulary = (word_counts <= MAX_RARE_TEXT_WORDS) & ~has_identifier
    is_short[is_short] = is_vocabulary | is_frequent & (word_counts <= MAX_PHRASE_WORDS)
    return is_short


def list_short_text_names(
    texts: Sequence[str], copy_counts: Sequence[int], children: Sequence[int], cluster_size: int
) -> ShortTextNames:
    """Return names made of the most frequent `texts` and emoji of `cluster_size` documents.

    `texts` are the distinct short ones, most typical first, which breaks ties between their
    `copy_counts`. `children` has each one's cluster; a group's name takes from them in turn.
    """
    spellings: dict[str, Counter[str]] = {}
    postings: dict[str, set[int]] = {}
    for row, text in enumerate(texts):
        for part in _extract_parts(text):
            spellings.setdefault(key := fold_spelling(part), Counter())[part] += copy_counts[row]
            postings.setdefault(key, set()).add(row)
    ranks, child_counts = {}, Counter[int]()
    for key in sorted(spellings, key=lambda key: -spellings[key].total()):
        child = children[min(postings[key])]
        ranks[key] = child_counts[child]
        child_counts[child] += 1
    keys = sorted(ranks, key=ranks.__getitem__)[: 2 * MAX_PART_COUNT]
    parts = [spellings[key].most_common(1)[0][0] for key in keys]
    part_count, coverage = 0, 0.0
    while part_count < min(len(parts), MAX_PART_COUNT):
        is_complete = coverage >= SUFFICIENT_COVERAGE and part_count >= len(child_counts)
        if is_complete or len(join_parts(parts[: part_count + 1])) > MAX_LIST_LENGTH:
            break
        part_count += 1
        rows = set[int]().union(*map(postings.__getitem__, keys[:part_count]))
        coverage = sum(copy_counts[row] for row in rows) / cluster_size
    lists = (chosen for size in (part_count or 1, 2, 1) for chosen in combinations(parts, size))
    return ShortTextNames(list(map(join_parts, islice(lists, CANDIDATE_COUNT))), coverage)


def _extract_parts(text: str) -> list[str]:
    """Return the words of `text` as one part, or its distinct emoji if it has no word."""
    phrase = " ".join(OUTER_PUNCTUATION_PATTERN.sub("", EMOJI_PATTERN.sub(" ", text)).split())
    return [phrase] if phrase else list(dict.fromkeys(EMOJI_PATTERN.findall(text)))
