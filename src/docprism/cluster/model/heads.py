"""Classification heads, which map features to component probabilities."""

from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import issparse

from docprism.cluster.features import Features
from docprism.cluster.mixture.gaussian import Mixture, compute_responsibilities
from docprism.common.arrays import (
    FloatArray,
    IntArray,
    LinearMap,
    SparseMatrix,
    compute_softmax,
    normalize_rows,
)
from docprism.errors import DocprismError


class LinearHead(NamedTuple):
    """A softmax classifier over m terms and e embedding dimensions, with k components."""

    term_coefficients: FloatArray | SparseMatrix  # (m, k)
    embedding_coefficients: FloatArray | None  # (e, k)
    bias: FloatArray  # (k,)
    has_background: bool = False  # a further class, with the logit 0, for what is in no component

    def compute_scores(self, features: Features) -> FloatArray:
        """Return the (n, k) logits of `features`, in float64 to be independent of batching."""
        logits = features.term_weights @ self.term_coefficients
        scores: FloatArray = (logits.toarray() if issparse(logits) else logits) + self.bias
        if self.embedding_coefficients is not None and features.embeddings is not None:
            if (width := features.embeddings.shape[1]) != len(self.embedding_coefficients):
                raise DocprismError(
                    f"each vector has {width:,} numbers, and the model was fitted on vectors of "
                    f"{len(self.embedding_coefficients):,}. "
                    "Embed new documents with the same encoder."
                )
            scores = scores + features.embeddings.astype(np.float64) @ self.embedding_coefficients
        return scores

    def predict_probabilities(self, features: Features) -> FloatArray:
        """Return the (n, k) component probabilities of `features`, without the background's."""
        scores = self.compute_scores(features)
        if self.has_background:
            return compute_softmax(np.pad(scores, [(0, 0), (0, 1)]))[:, :-1]
        return compute_softmax(scores)

    def select_components(self, indices: IntArray) -> "LinearHead":
        """Return the head with only the components at `indices`, in that order."""
        coefficients = self.embedding_coefficients
        if coefficients is not None:
            coefficients = coefficients[:, indices]
        arrays = self.term_coefficients[:, indices], coefficients, self.bias[indices]
        return LinearHead(*arrays, self.has_background)


class GaussianHead(NamedTuple):
    """A linear projection of the term weights, followed by a Gaussian mixture."""

    projection: LinearMap
    unit_rows: bool
    mixture: Mixture

    def predict_probabilities(self, features: Features) -> FloatArray:
        """Return the (n, k) responsibilities of `features`."""
        points = self.projection(features.term_weights)
        return compute_responsibilities(
            self.mixture, normalize_rows(points) if self.unit_rows else points
        )

    def select_components(self, indices: IntArray) -> "GaussianHead":
        """Return the head with only the components at `indices`, in that order."""
        return self._replace(mixture=Mixture(*(array[indices] for array in self.mixture)))


Head: TypeAlias = LinearHead | GaussianHead
