"""Language identification for a collection, and the choice of a lexicon for each document."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from docprism.common.arrays import BoolArray, IntArray
from docprism.config.languages import LANGUAGES
from docprism.text.lexicon import Lexicon, make_lexicon
from docprism.text.token_sequence import TokenSequence

MAX_SAMPLE_DOCUMENTS = 1000
MAX_SAMPLE_CHARACTERS = 400
MIN_PROBABILITY = 0.5  # of the identifier's prediction
MIN_DOCUMENT_COUNT = 3
# Fractions of the documents. An unlisted language is one without a stop list, named "none".
MIN_LANGUAGE_FRACTION = 0.02
MIN_UNLISTED_FRACTION = 0.1  # for a secondary language in the Latin script
MIN_UNVERIFIED_FRACTION = 0.3  # from which the primary language needs no verification
MIN_UNVERIFIED_UNLISTED_FRACTION = 0.5
# Fractions of the tokens. In prose, a quarter or more are stop words.
MIN_STOP_FRACTION = 0.08
MIN_ENGLISH_STOP_FRACTION = 0.08  # counting only stop words of three letters or more
MIN_STOP_RATIO = 1.5  # relative to the stop list of a more frequent language
MIN_SENTENCE_LENGTH = 5  # tokens; a shorter text may have no stop word
# By the identifier's codes, in which zxx means no linguistic content.
LANGUAGE_NAMES = {language.code: name for name, language in LANGUAGES.items()}
LANGUAGE_NAMES |= {"nn": "norwegian", "zxx": ""}
# These, and the dialects with longer codes, would take probability from more common relatives.
EXCLUDED_CODES = {"an", "bs", "la", "vo", "wa"}


def detect_languages(texts: pa.Array, tokens: TokenSequence) -> dict[str, float]:
    """Return each language's fraction of `texts`, descending; "none" if it has no stop list.

    Short and unusual texts are often misclassified, so a language must be frequent, or be
    verified against `tokens`. All remaining documents count for the most frequent language.
    """
    if _is_clearly_english(tokens):  # saves the half second that the identifier takes to load
        return {"english": 1.0}
    sample_size = min(len(texts), MAX_SAMPLE_DOCUMENTS)
    heads = pc.utf8_slice_codeunits(texts[:sample_size], 0, MAX_SAMPLE_CHARACTERS)
    heads = pc.replace_substring_regex(heads, r"(?:\w*\d\w*|[^\pL\pM'])+", " ").to_pylist()
    predictions = [*map(_predict_language, heads), *[""] * (len(texts) - sample_size)]
    min_count = max(min(MIN_DOCUMENT_COUNT, sample_size / 2), MIN_LANGUAGE_FRACTION * sample_size)
    counts = Counter(filter(None, predictions))
    accepted: dict[str, int] = {}
    for name in sorted(counts, key=lambda name: (name == "none", -counts[name], name)):
        count, is_predicted = counts[name], np.array(predictions) == name
        if name == "none":
            min_unverified = MIN_UNVERIFIED_UNLISTED_FRACTION
        else:
            min_unverified = 1 if accepted else MIN_UNVERIFIED_FRACTION
        if count >= max(min_unverified * sample_size, MIN_DOCUMENT_COUNT) or (
            count >= min_count
            and _verify_language(name, tokens, is_predicted, count / sample_size, list(accepted))
        ):
            accepted[name] = count
    primary, *secondary = sorted(accepted, key=lambda name: -accepted[name]) or ["english"]
    accepted[primary] = sample_size - sum(accepted[name] for name in secondary)
    return {name: accepted[name] / sample_size for name in (primary, *secondary)}


def _is_clearly_english(tokens: TokenSequence) -> bool:
    """Return whether nearly all documents have English stop words, and not only short ones."""
    if not len(tokens.token_ids):
        return True
    is_stop_word = _get_lexicon("english").compute_stop_mask(tokens.vocabulary.to_pylist())
    lengths = np.diff(tokens.document_offsets)
    is_below_threshold = _count_matches(tokens, is_stop_word) < MIN_STOP_FRACTION * lengths
    is_foreign = is_below_threshold & (lengths >= MIN_SENTENCE_LENGTH)
    # Other languages share the shortest stop words.
    long_count = _count_matches(tokens, is_stop_word & tokens.compute_pattern_mask("...")).sum()
    has_long_stop_words = long_count >= MIN_ENGLISH_STOP_FRACTION * lengths.sum()
    return bool(is_foreign.mean() < MIN_LANGUAGE_FRACTION and has_long_stop_words)


def _predict_language(text: str) -> str:
    """Return the language of `text`: "none" if it has no stop list, and "" if it is uncertain."""
    code, probability = _load_identifier().classify(text)
    return LANGUAGE_NAMES.get(code, "none") if probability >= MIN_PROBABILITY else ""


@cache
def _load_identifier() -> LanguageIdentifier:
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    codes = {code for code in identifier.labels if len(code) == 2} - EXCLUDED_CODES
    codes.update(LANGUAGE_NAMES)
    identifier.set_languages([code for code in identifier.labels if code in codes])
    return identifier


@cache
def _get_lexicon(language: str) -> Lexicon:
    return make_lexicon("standard", language)


def _verify_language(
    language: str, tokens: TokenSequence, mask: BoolArray, fraction: float, accepted: list[str]
) -> bool:
    """Return whether the documents in `mask` have the stop words or a script of `language`.

    They are `fraction` of the sample. English and the `accepted` languages are the baseline.
    """
    token_count = max(np.diff(tokens.document_offsets)[mask].sum(), 1)
    stop_fraction, *baselines = (
        float(_count_stop_words(tokens, _get_lexicon(name))[mask].sum() / token_count)
        for name in (language, *{*accepted, "english"} - {language})
    )
    baseline = max(baselines, default=0)
    latin_counts = _count_matches(tokens, tokens.compute_pattern_mask(r"\p{Latin}|\d"))
    is_latin = 2 * latin_counts[mask].sum() > token_count
    if language == "none":
        is_frequent = bool(accepted) and fraction >= MIN_UNLISTED_FRACTION
        return baseline < MIN_STOP_FRACTION and (is_frequent or not is_latin)
    return stop_fraction > max(MIN_STOP_RATIO * baseline, MIN_STOP_FRACTION if is_latin else 0)


def assign_lexicons(tokens: TokenSequence, lexicons: Sequence[Lexicon]) -> IntArray:
    """Return for each document the index of the first of `lexicons` that stops most `tokens`.

    This does not use the language identifier, so a stored model never depends on it.
    """
    if len(lexicons) == 1:
        return np.zeros(tokens.document_count, np.int32)
    indices: IntArray = np.argmax([_count_stop_words(tokens, lexicon) for lexicon in lexicons], 0)
    return indices


def _count_stop_words(tokens: TokenSequence, lexicon: Lexicon) -> IntArray:
    return _count_matches(tokens, lexicon.compute_stop_mask(tokens.vocabulary.to_pylist()))


def _count_matches(tokens: TokenSequence, vocabulary_mask: BoolArray) -> IntArray:
    return tokens.count_per_document(vocabulary_mask.take(tokens.token_ids))
