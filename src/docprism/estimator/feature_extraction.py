"""Counts and embeds an in-memory corpus, with the same steps that the rules run."""

from typing import Any

import pyarrow as pa

from docprism.cluster.model.views import EmbeddingTable, EmbeddingView, EncodeFunction
from docprism.common.passages import has_passages
from docprism.config.settings import AnalyzerSettings, Limit, TokenizerName
from docprism.embedding.token_estimate import estimate_token_counts
from docprism.errors import DocprismError
from docprism.estimator.embedder import validate_vectors
from docprism.pipeline import term_counting, text_embedding
from docprism.pipeline.in_memory import CountedCorpus
from docprism.readers.corpus import Corpus
from docprism.readers.corpus_summary import compute_content_digests, get_corpus_digests
from docprism.text.analyzer_fitting import FittedAnalyzer
from docprism.text.term_counts import count_terms


def get_texts(corpus: Corpus) -> pa.Array | None:
    """Return the texts of `corpus`, or None if it is a matrix."""
    return corpus.documents["text"].combine_chunks() if corpus.terms is None else None


def fit_corpus_analyzer(
    corpus: Corpus, settings: AnalyzerSettings, tokenizer: TokenizerName
) -> FittedAnalyzer | None:
    """Return the analyzer for `settings` fitted on `corpus`, or None if `corpus` is a matrix."""
    if (texts := get_texts(corpus)) is None:
        return None
    rows = term_counting.select_analyzer_rows(get_corpus_digests(corpus))
    return term_counting.fit_configured_analyzer(texts.take(rows), settings, tokenizer)


def count_corpus(corpus: Corpus, analyzer: FittedAnalyzer | None) -> CountedCorpus:
    """Return `corpus` with its term counts by `analyzer`, which is None for a matrix."""
    if analyzer is None:
        counts = corpus.to_counts()
        terms = surface_forms = corpus.terms or []
    else:
        term_counts = count_terms(corpus.documents["text"], analyzer.analyzer)
        counts, terms = term_counts.counts, term_counts.terms.to_pylist()
        surface_forms = term_counts.get_display_terms().to_pylist()
    vocabulary, digests = term_counting.Vocabulary(terms, surface_forms), get_corpus_digests(corpus)
    languages = analyzer.language_fractions if analyzer else {}
    return CountedCorpus(counts, vocabulary, digests, get_texts(corpus), None, languages)


def convert_user_vectors(vectors: Any, corpus: Corpus) -> EmbeddingTable:
    """Return the user's `vectors`, which have a row for each document of `corpus`, as a table."""
    if has_passages(corpus.documents):
        raise DocprismError(
            "vectors has a row for each document, and text_unit is passage. "
            "Give an encoder as 'embeddings' instead."
        )
    matrix = validate_vectors(vectors, len(corpus.documents))
    return text_embedding.normalize_user_vectors(matrix, compute_content_digests(corpus))


def embed_corpus(
    corpus: Corpus,
    analyzer: FittedAnalyzer,
    view: EmbeddingView | None,
    max_tokens: Limit,
    encode: EncodeFunction,
) -> EmbeddingTable:
    """Return the vectors that a stored `view` selects, or else those within `max_tokens`."""
    texts, digests = corpus.documents["text"], get_corpus_digests(corpus)
    token_counts = estimate_token_counts(texts)
    if view:
        selection = text_embedding.select_prediction_documents(view, digests, token_counts)
    else:
        selection = text_embedding.select_fit_documents(digests, token_counts, max_tokens)
    return text_embedding.embed_selection(texts, digests, selection, analyzer.analyzer, encode)
