"""Rule-based tagging of tokens for phrase extraction, and truecasing of the phrases."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import regex

from docprism.common.arrays import BoolArray, IntArray
from docprism.text.analyzer import Analyzer
from docprism.text.annotation import AnnotatedTokens, annotate_tokens
from docprism.text.lexicon import make_lexicon
from docprism.text.token_sequence import UNINFORMATIVE_WORDS, UNSPACED_SCRIPTS

PARTICLES = {"up", "out", "off", "down"}  # they end a phrase, as in "top up"
NEGATIONS = {"not", "no", "never", "nicht", "kein", "keine", "niet", "geen", "pas", "não", "non"}
# These are dropped before a verb, as in a headline: "transfer declined", "card not working".
AUXILIARIES = {
    *("is", "are", "was", "were", "be", "been", "being", "has", "have", "had"),
    *("does", "did", "get", "gets", "got", "getting", "keeps", "still"),
}
VERB_ENDINGS = "ed", "ing", "en"
DEGREE_WORDS = {"long", "much", "many", "often", "far", "old"}  # "how" belongs with these
# Articles and prepositions. The next word is probably a noun, which can be a name by itself.
NOUN_CUES = {
    *("a", "an", "the", "my", "your", "their", "of", "in", "on", "for", "from", "with", "about"),
    *("der", "die", "das", "den", "dem", "des", "ein", "eine", "im", "von", "mit", "für", "het"),
    *("le", "la", "les", "un", "une", "de", "du", "el", "los", "las", "del", "il", "di", "da"),
}
# These may occur inside a name. Other function words would make it a sentence fragment.
CONNECTOR_WORDS = {
    *NOUN_CUES,
    *("and", "or", "to", "by", "at", "into", "against", "without", "vs", "how"),
    *("und", "zu", "zur", "zum", "am", "auf", "et", "à", "au", "en", "y", "e", "van", "voor"),
}
# Chinese and Japanese function morphemes, which a stop list cannot remove from character bigrams.
BOUND_MORPHEME = regex.compile(
    r"^[的了是在和与将被吗呢\p{Hiragana}ー]|[的了是在和与将被吗呢のはがをにでと]$"
)
UPPERCASE_CONTEXT_LENGTH = 10  # a word within this much uppercase text is not taken as an acronym
UNSPACED_CHARACTER = regex.compile(f"[{UNSPACED_SCRIPTS}]")
# Applied in order, these map the spelling variants of a word to one string.
SPELLING_FOLDS = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in (
        (r"[-‐‑ '’.\u0300-\u036f]", ""),  # wi-fi, café
        (r"(?<=\w{3})our", "or"),  # colour
        (r"[ao]e(?=\w)", "e"),  # anaemia
        (r"(?<=[tb])re(?=s?$)", "er"),  # centre
        (r"(?<=[iy])z", "s"),  # realize
        (r"(?<=\w{4})(?:ing|ed)$", ""),  # working
    )
]


class WordRoles(NamedTuple):
    """The concatenated tokens of some documents. Each NumPy array has one entry per token."""

    document_count: int
    vocabulary: pa.Array
    stems: list[str]
    token_ids: IntArray  # indices into `vocabulary`
    document_indices: IntArray
    stem_indices: IntArray  # indices into `stems`; -1 for a connector or an unusable token
    is_usable: BoolArray
    is_unspaced: BoolArray  # a character bigram, in a script without spaces
    can_start: BoolArray
    can_end: BoolArray
    follows_hyphen: BoolArray  # a phrase may not start at this token, nor end just before it
    continues_phrase: BoolArray  # a phrase may extend from the previous token to this one
    follows_noun_cue: BoolArray
    ends_phrase: BoolArray  # the next token is not a content word of the same phrase


def tag_word_roles(texts: pa.Array, analyzer: Analyzer) -> WordRoles:
    """Return the tokens that `analyzer` finds in `texts`, with their possible roles in a phrase."""
    tokens = annotate_tokens(texts, analyzer)
    vocabulary = tokens.vocabulary.to_pylist()
    tokens = _drop_auxiliaries(tokens, vocabulary)
    token_ids = tokens.token_ids

    def mask_matches(predicate: Callable[[str], object]) -> BoolArray:
        return np.fromiter(map(predicate, vocabulary), bool, len(vocabulary))[token_ids]

    def mask_members(word_set: Container[str]) -> BoolArray:
        return mask_matches(lambda word: word in word_set)

    is_unspaced = mask_matches(UNSPACED_CHARACTER.match)
    is_particle, is_negation = mask_members(PARTICLES), mask_members(NEGATIONS)
    is_bound = mask_matches(BOUND_MORPHEME.search)
    is_bound |= is_unspaced & mask_matches(lambda word: len(word) == 1)
    is_degree_how = mask_members({"how"}) & np.roll(mask_members(DEGREE_WORDS), -1)
    documents = np.repeat(np.arange(len(texts)), np.diff(tokens.document_offsets))
    # As in the term counts, a document that has only boilerplate keeps it.
    is_informative = ~(tokens.is_boilerplate | tokens.is_function_word)
    has_content = np.bincount(documents, is_informative, len(texts)) > 0
    is_usable = ~(tokens.is_boilerplate & has_content[documents])
    # Only built-in stop words may connect a phrase; custom stop words and noise tokens may not.
    lexicons = [make_lexicon("standard", language) for language in analyzer.languages]
    stop_words = {word for lexicon in lexicons for word in lexicon.stop_words}
    is_connector = mask_members(stop_words & (CONNECTOR_WORDS | PARTICLES | NEGATIONS))
    follows_hyphen = tokens.follows_hyphen & ~is_unspaced & ~np.roll(is_unspaced, 1)
    precedes_hyphen = np.roll(follows_hyphen, -1)
    in_compound = follows_hyphen | precedes_hyphen
    is_connector |= in_compound & mask_members(stop_words | UNINFORMATIVE_WORDS)  # "few-shot"
    is_usable &= ~tokens.is_function_word | is_connector
    is_content = is_usable & ~tokens.is_function_word & ~is_bound
    has_stem = is_content | is_usable & (is_particle | is_negation | is_degree_how)

    first_characters = np.array([ord(word[0]) for word in vocabulary], int)[token_ids]
    last_characters = np.array([ord(word[-1]) for word in vocabulary], int)[token_ids]
    overlaps_previous = is_unspaced & (first_characters == np.roll(last_characters, 1))
    is_space_separated = ~(is_unspaced | np.roll(is_unspaced, 1))
    continues_phrase = ~tokens.starts_phrase & (overlaps_previous | is_space_separated)
    extends_phrase = continues_phrase & is_content & ~is_negation & ~is_particle

    terms = analyzer.lexicons[0].map_to_terms(vocabulary).to_pylist()
    terms = [term or word for term, word in zip(terms, vocabulary, strict=True)]
    encoded = pa.array(terms, pa.string()).dictionary_encode()
    stems = encoded.dictionary.to_pylist()
    # As in the term counts, "not working" has a different stem from "working".
    is_negated = continues_phrase & np.roll(is_negation, 1)
    stem_indices = encoded.indices.to_numpy()[token_ids] + len(stems) * is_negated
    can_start = has_stem & ~is_particle & ~np.roll(is_degree_how, 1)
    can_end = has_stem & ~is_negation & ~is_degree_how
    return WordRoles(
        document_count=len(texts),
        vocabulary=tokens.vocabulary,
        stems=[*stems, *(f"not {stem}" for stem in stems)],
        token_ids=token_ids,
        document_indices=documents,
        stem_indices=np.where(has_stem, stem_indices, -1),
        is_usable=is_usable,
        is_unspaced=is_unspaced,
        can_start=(can_start | precedes_hyphen) & ~is_negated & ~follows_hyphen,
        can_end=(can_end | follows_hyphen) & ~precedes_hyphen,
        follows_hyphen=follows_hyphen,
        continues_phrase=continues_phrase,
        follows_noun_cue=continues_phrase & np.roll(mask_members(NOUN_CUES), 1),
        ends_phrase=is_unspaced | ~np.roll(extends_phrase, -1),
    )


def _drop_auxiliaries(tokens: AnnotatedTokens, vocabulary: list[str]) -> AnnotatedTokens:
    """Return `tokens` without the AUXILIARIES that precede a verb inside a phrase."""
    is_auxiliary = np.fromiter((word in AUXILIARIES for word in vocabulary), bool)
    is_verb = np.fromiter(
        (word.endswith(VERB_ENDINGS) or word in ("not", "still") for word in vocabulary), bool
    )
    precedes_verb = np.roll(is_verb[tokens.token_ids] & ~tokens.starts_phrase, -1)
    in_compound = tokens.follows_hyphen | np.roll(tokens.follows_hyphen, -1)
    mask = tokens.starts_phrase | in_compound | ~(is_auxiliary[tokens.token_ids] & precedes_verb)
    return tokens._replace(
        token_ids=tokens.token_ids[mask],
        document_offsets=np.append(0, np.cumsum(mask))[tokens.document_offsets],
        starts_phrase=tokens.starts_phrase[mask],
        is_boilerplate=tokens.is_boilerplate[mask],
        is_function_word=tokens.is_function_word[mask],
        follows_hyphen=tokens.follows_hyphen[mask],
    )


@lru_cache(maxsize=10_000)
def fold_spelling(text: str) -> str:
    """Return a key that is equal for spelling variants of `text`, such as "Wi-Fi" and "wifi"."""
    key = unicodedata.normalize("NFD", text.casefold())
    for pattern, replacement in SPELLING_FOLDS:
        key = pattern.sub(replacement, key)
    return key


def compute_stem_sets(names: list[str], analyzer: Analyzer | None) -> list[frozenset[str]]:
    """Return the stems of each of `names`, or its words if `analyzer` is None or finds none."""
    stem_sets: list[set[str]] = [set() for _ in names]
    if analyzer:
        roles = tag_word_roles(pa.array(names, pa.large_string()), analyzer)
        for name_index, stem_index in zip(roles.document_indices, roles.stem_indices, strict=True):
            if stem_index >= 0:
                stem_sets[name_index].add(roles.stems[stem_index])
    pairs = zip(stem_sets, names, strict=True)
    return [frozenset(stems or name.casefold().split()) for stems, name in pairs]


def restore_capitalization(tokens: list[str], texts: Sequence[str]) -> str:
    """Return `tokens` joined, in the case that `texts` use in mid-sentence, as in "New York"."""
    if UNSPACED_CHARACTER.match(tokens[0]):
        suffixes = (token.removeprefix(previous[-1]) for previous, token in pairwise(tokens))
        return tokens[0] + "".join(suffixes)
    phrase = " ".join(tokens)
    query = phrase.replace("-", " ")
    votes = Counter({phrase: 1.0})
    for text in texts:
        start = text.lower().replace("-", " ").find(query)
        if start < 0 or text[start - 1 : start].swapcase() != text[start - 1 : start]:
            continue  # absent, or preceded by a cased letter
        end = start + len(phrase)
        variant = text[start:end]
        if variant.lower().replace("-", " ") != query:  # lowercasing can change a text's length
            continue
        starts_sentence = text[:start].rstrip(" \"'>")[-1:] in ".!?:\n"
        context = text[max(start - UPPERCASE_CONTEXT_LENGTH, 0) : end + UPPERCASE_CONTEXT_LENGTH]
        if not (context.isupper() or (starts_sentence and variant[1:].islower())):
            # Title-case headlines are more frequent than proper nouns in lowercase.
            votes[variant] += 2 if variant.islower() else 1
        elif "-" in variant:  # The case is uninformative, but the hyphens are not.
            votes[variant.lower()] += 1
    if votes.total() == 1 and len(tokens) > 1:  # no match, as when an auxiliary was dropped
        return " ".join(restore_capitalization([token], texts) for token in tokens)
    return votes.most_common(1)[0][0]
