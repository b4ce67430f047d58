"""Converts in-memory documents to a corpus that a fitted model can read."""

from typing import Any

from docprism.cluster.model.cluster_model import ClusterModel
from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.pipeline.passage_splitting import split_corpus
from docprism.readers.corpus import Corpus
from docprism.readers.in_memory_input import convert_to_corpus


def convert_model_input(documents: Any, source: Source, model: ClusterModel | None) -> Corpus:
    """Return `documents` as a corpus, read and split by `source` and as `model` was fitted."""
    corpus = convert_to_corpus(documents, source, model.source if model else None)
    if model and model.term_view.analyzer and corpus.terms is not None:
        raise DocprismError(
            "this model was fitted on texts, so it cannot read a matrix of numbers. Give texts."
        )
    return split_corpus(corpus, source, model.source if model else None)
