"""Finds a collection's topic axes, from its term weights or from its embeddings."""

from typing import NamedTuple

import numpy as np

from docprism.common.arrays import FloatArray, IntArray
from docprism.decomposition.svd import Basis
from docprism.decomposition.topics.axes import ItemMatrix, TopicAxes, fit_axes, normalize_columns
from docprism.pipeline.params import TopicAxesParams


class Topics(NamedTuple):
    axes: TopicAxes  # with a row of scores for each item
    document_scores: FloatArray  # a row of scores for each document; for an edge list, each entity
    comparable_rows: IntArray  # the rows of `document_scores` that are on one scale


def find_topics(items: ItemMatrix, basis: Basis, params: TopicAxesParams) -> Topics:
    """Return the topics of `items`. `basis` is the SVD of `items.decomposition_input`."""
    matrix, weights = items.decomposition_input, items.document_weights
    axes = fit_axes(matrix, basis, params.method, params.axes, params.seeds, params.seed)
    if items.embedded is None:
        return Topics(axes, weights @ axes.scores, np.arange(weights.shape[0]))
    # Cubing keeps the sign, and lets the documents with extreme scores determine an axis's terms.
    term_scores = normalize_columns(items.matrix @ normalize_columns(axes.scores**3))
    rows, embeddings, _ = items.embedded
    document_scores = weights @ term_scores
    document_scores[rows] = embeddings @ (basis.vectors / basis.values @ axes.rotation)
    return Topics(axes._replace(scores=term_scores), document_scores, rows)
