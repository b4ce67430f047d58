"""Fits the analyzer on a sample of texts, and remaps and summarizes term counts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from docprism.common.arrays import (
    CountMatrices,
    DigestArray,
    IntArray,
    Record,
    count_document_frequencies,
)
from docprism.common.digests import find_distinct_rows
from docprism.config.settings import AnalyzerSettings, TokenizerName
from docprism.errors import DocprismError
from docprism.text.analyzer import Analyzer
from docprism.text.analyzer_fitting import ANALYZER_SAMPLE_SIZE, FittedAnalyzer, fit_analyzer
from docprism.text.non_answers import mark_non_answers
from docprism.text.token_sequence import truncate_to_head_and_tail


class Vocabulary(NamedTuple):
    terms: list[str]
    surface_forms: list[str]  # the display form of each term


def select_analyzer_rows(digests: DigestArray) -> IntArray:
    """Return the rows on which the analyzer is fitted: the lowest distinct `digests`."""
    return find_distinct_rows(digests)[:ANALYZER_SAMPLE_SIZE]


def fit_configured_analyzer(
    texts: pa.Array, settings: AnalyzerSettings, tokenizer: TokenizerName
) -> FittedAnalyzer:
    """Return the analyzer for `settings`, fitted on the `texts` at `select_analyzer_rows`."""
    language, stemming, stop_words, extra_stop_words = settings
    return fit_analyzer(
        truncate_to_head_and_tail(texts),
        tokenization=tokenizer,
        language=language,
        stemming=stemming,
        stop_words=None if stop_words is None else _load_stop_words(stop_words, language),
        extra_stop_words=_load_stop_words(extra_stop_words, language),
    )


def load_analyzer(analyzer: Analyzer | None) -> FittedAnalyzer:
    """Return a stored model's `analyzer` as a fit result; raise DocprismError if it is None."""
    if analyzer is None:
        raise DocprismError("this model was fitted on a matrix, so it cannot read text.")
    return FittedAnalyzer(analyzer, {}, [], [])


def _load_stop_words(words_or_path: tuple[str, ...] | str, language: str) -> Sequence[str]:
    if isinstance(words_or_path, tuple):
        return words_or_path
    from docprism.readers.decoding import read_word_list  # noqa: PLC0415 (loads the readers)

    return read_word_list(words_or_path, language)


def remap_columns(counts: CountMatrices, columns: IntArray, term_count: int) -> CountMatrices:
    """Return `counts` with column i moved to `columns[i]` of `term_count`; `columns` ascend."""
    shape = counts.total.shape[0], term_count
    return CountMatrices._make(
        csr_array((matrix.data, columns[matrix.indices], matrix.indptr), shape) for matrix in counts
    )


def drop_unused_terms(counts: CountMatrices) -> tuple[CountMatrices, IntArray]:
    """Return `counts` without its all-zero columns, and the indices of the remaining ones."""
    is_used = count_document_frequencies(counts.total) > 0
    indices = np.flatnonzero(is_used)
    return remap_columns(counts, np.cumsum(is_used, dtype=np.int32) - 1, len(indices)), indices


class TokenTotals(NamedTuple):
    lengths: IntArray  # tokens per document
    boilerplate_count: int  # tokens that are ignored as boilerplate, in all documents


def compute_token_totals(counts: CountMatrices) -> TokenTotals:
    """Return the token totals of `counts`. Boilerplate that fills a document is not ignored."""
    lengths, repeated = (matrix.sum(axis=1) for matrix in counts)
    return TokenTotals(lengths, int(repeated[repeated < lengths].sum()))


def compute_boilerplate_fraction(totals: Sequence[TokenTotals]) -> float:
    """Return the fraction of tokens that are ignored as boilerplate, over all shards' `totals`."""
    token_count = sum(float(shard.lengths.sum()) for shard in totals)
    return round(sum(shard.boilerplate_count for shard in totals) / max(token_count, 1e-9), 4)


def summarize_analyzer(
    analyzer: FittedAnalyzer | None, digests: DigestArray, boilerplate_fraction: float
) -> Record:
    """Return the report's fields about `analyzer`, None for a matrix, on these `digests`."""
    non_answers = analyzer.analyzer.non_answers if analyzer else ()
    return {
        "non_answers": int(mark_non_answers(digests, non_answers).sum()),
        "languages": analyzer.language_fractions if analyzer else {},
        "word_notes": analyzer.notes if analyzer else [],
        "ignored": analyzer.frequent_boilerplate if analyzer else [],
        "ignored_share": boilerplate_fraction,
    }
