"""The per-document inputs of a fitted model."""

from typing import NamedTuple

import numpy as np

from docprism.common.arrays import BoolArray, DigestArray, FloatArray, IntArray, SparseMatrix


class Features(NamedTuple):
    """Weighted terms and embeddings of n documents."""

    term_weights: SparseMatrix  # (n, m), over the model's m terms
    embeddings: FloatArray | None  # (n, e), unit rows; zero for a document with no embedding
    known_fractions: FloatArray  # (n,), the in-vocabulary fraction of each document's tokens
    digests: DigestArray

    def select_rows(self, rows: IntArray | BoolArray | slice) -> "Features":
        """Return the features of the documents at `rows`."""
        embeddings = None if self.embeddings is None else self.embeddings[rows]
        return Features(
            self.term_weights[rows], embeddings, self.known_fractions[rows], self.digests[rows]
        )

    @property
    def has_embedding(self) -> BoolArray:
        """The (n,) mask of the documents with a nonzero embedding."""
        if self.embeddings is None:
            return np.zeros(len(self.digests), bool)
        return np.asarray(self.embeddings.any(axis=1))
