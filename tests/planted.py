"""Synthetic documents with known topics, and their features."""

import zlib

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer

from docprism.cluster.features import Features
from docprism.decomposition.term_weighting import apply_weighting, compute_idf

DIMENSIONS = 256


def make_topic_words(name, word_count=12):
    """Return `word_count` distinct words with the prefix `name`."""
    return [f"{name}w{index}" for index in range(word_count)]


def generate_texts(rng, count, *topics, length=(12, 25)):
    """Return `count` texts drawn uniformly from `topics`; `length` bounds their word count."""
    words = [word for topic_words in topics for word in topic_words]
    return [" ".join(rng.choice(words, rng.integers(*length))) for _ in range(count)]


def embed_texts(texts):
    """Return mock embeddings of `texts`: the normalized sum of a fixed random vector per word."""
    words = sorted({word for text in texts for word in text.split()})
    table = {
        word: np.random.default_rng(zlib.crc32(word.encode())).standard_normal(DIMENSIONS)
        for word in words
    }
    sums = np.array([sum(map(table.get, text.split()), np.zeros(DIMENSIONS)) for text in texts])
    return (sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9)).astype("f4")


def build_features(texts, embedded=False, training_texts=None):
    """Return the features of `texts`, over the words in at least two of the training texts.

    The training texts are `training_texts`, by default `texts`. `embedded` adds mock embeddings.
    """
    vectorizer = CountVectorizer(analyzer=str.split, min_df=2, dtype=np.float64)
    idf = compute_idf(csr_array(vectorizer.fit_transform(training_texts or texts)))
    counts = csr_array(vectorizer.transform(texts))
    known_fractions = counts.sum(axis=1) / np.array([max(len(text.split()), 1) for text in texts])
    digests = np.arange(1, len(texts) + 1, dtype=np.uint64)
    vectors = embed_texts(texts) if embedded else None
    return Features(apply_weighting(counts, "tfidf", idf, True), vectors, known_fractions, digests)


def generate_mixtures(rng, count, themes, probabilities=0.4):
    """Return `count` texts with a sentence for each of their `themes`, and which each has.

    A text has each theme with its entry in `probabilities`, and at least one.
    """
    has_theme = rng.random((count, len(themes))) < probabilities
    empty_rows = np.flatnonzero(~has_theme.any(axis=1))
    has_theme[empty_rows, rng.integers(len(themes), size=len(empty_rows))] = True
    texts = [
        " ".join(
            generate_texts(rng, 1, make_topic_words(themes[index]), length=(5, 9))[0].capitalize()
            + "."
            for index in rng.permutation(np.flatnonzero(row))
        )
        for row in has_theme
    ]
    return texts, has_theme
