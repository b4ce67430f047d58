"""Fitting an analyzer to a sample: languages, numeric identifiers, boilerplate and bigrams."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from docprism.config.languages import AUTO
from docprism.text.analyzer import Analyzer
from docprism.text.annotation import look_up_entries
from docprism.text.bigrams import fit_bigrams
from docprism.text.boilerplate import find_frequent_shingles
from docprism.text.boilerplate_fitting import find_frequent_spans, fit_boilerplate
from docprism.text.front_matter import is_front_matter_frequent, strip_front_matter
from docprism.text.language_detection import detect_languages
from docprism.text.lexicon import Lexicon, Tokenization, make_lexicon
from docprism.text.noise import strip_noise
from docprism.text.non_answers import load_non_answers
from docprism.text.numeric_identifiers import filter_numbers, fit_numeric_identifiers
from docprism.text.standard_tokenizer import tokenize_standard
from docprism.text.token_sequence import TokenSequence, tokenize_paper, truncate_to_head_and_tail

ANALYZER_SAMPLE_SIZE = 4000  # what is frequent in a collection is frequent in a sample of it


class FittedAnalyzer(NamedTuple):
    """An analyzer, and the statistics of its fit that the summary reports."""

    analyzer: Analyzer
    language_fractions: dict[str, float]  # of the documents, in descending order
    notes: list[str]  # for the summary; they contain no document text
    frequent_boilerplate: list[tuple[str, float]]  # text, and fraction of the documents


def fit_analyzer(
    texts: pa.Array,
    *,
    tokenization: Tokenization,
    language: str,
    stemming: bool,
    stop_words: Sequence[str] | None,
    extra_stop_words: Sequence[str],
) -> FittedAnalyzer:
    """Return an analyzer fitted to `texts`, at most ANALYZER_SAMPLE_SIZE distinct documents.

    `language` may be "auto". If `stop_words` is None, each language has its default stop list.
    """
    texts = truncate_to_head_and_tail(texts)
    if tokenization == "standard":
        texts = strip_noise(texts)
    if skips_front_matter := tokenization == "standard" and is_front_matter_frequent(texts):
        texts = strip_front_matter(texts)
    tokens = tokenize_paper(texts) if tokenization == "paper" else tokenize_standard(texts)
    fractions = detect_languages(texts, tokens) if language == AUTO else {language: 1.0}
    languages = list(fractions)
    if tokenization == "paper" or stop_words is not None:
        languages = languages[:1]  # assigning languages to documents needs a stop list for each
    lexicons = tuple(
        make_lexicon(tokenization, name, stemming, stop_words, extra_stop_words)
        for name in languages
    )
    if tokenization == "paper":
        hashes = np.unique(find_frequent_shingles(tokens).hashes)
        analyzer = Analyzer(lexicons, tuple(hashes.tolist()))
    else:
        analyzer, tokens = _fit_standard_analyzer(tokens, lexicons)
    analyzer = replace(analyzer, skips_front_matter=skips_front_matter)
    spans = find_frequent_spans(tokens, analyzer.compute_boilerplate_mask(tokens))
    notes = _format_language_notes(fractions, languages) if language == AUTO else []
    return FittedAnalyzer(analyzer, fractions, notes, spans)


def _fit_standard_analyzer(
    tokens: TokenSequence, lexicons: tuple[Lexicon, ...]
) -> tuple[Analyzer, TokenSequence]:
    """Return the analyzer, and `tokens` without the numbers that it drops."""
    stop_words = [word for lexicon in lexicons for word in lexicon.stop_words]
    identifiers = fit_numeric_identifiers(tokens, stop_words)
    tokens = filter_numbers(tokens, identifiers)
    entries = look_up_entries(tokens, lexicons)
    shingles, neighbors = fit_boilerplate(tokens, entries.is_stop_word[entries.entry_ids])
    analyzer = Analyzer(lexicons, tuple(shingles.tolist()), tuple(neighbors.tolist()), identifiers)
    bigrams = fit_bigrams(tokens, entries, analyzer.compute_boilerplate_mask(tokens))
    analyzer = replace(analyzer, bigrams=bigrams, reads_emoji=True, non_answers=load_non_answers())
    return analyzer, tokens


def _format_language_notes(fractions: dict[str, float], languages: list[str]) -> list[str]:
    """Return the summary's notes on the detected `fractions` and the analyzer's `languages`."""
    names = {name: "another language" if name == "none" else name.title() for name in fractions}
    notes = []
    if len(fractions) > 1:
        mixture = ", ".join(f"{fractions[name]:.0%} {names[name]}" for name in fractions)
        treatment = "in its own language" if len(languages) > 1 else f"as {names[languages[0]]}"
        notes.append(f"the documents are {mixture}; each was read {treatment}")
    elif languages[0] not in ("english", "none"):
        notes.append(f"the documents were read as {names[languages[0]]}")
    if languages[0] == "none":
        notes.append(
            "docprism has no stop list for the documents' language; to keep its function words "
            "out of the names, list them under the key 'stop_words'"
        )
    return notes
