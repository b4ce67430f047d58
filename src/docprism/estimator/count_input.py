"""Validates a count matrix by scikit-learn's conventions, and finds its feature names."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from docprism.errors import DocprismError

UNNAMED_FEATURES_WARNING = (
    "the matrix has no feature names, so clusters are named by column numbers. Give the texts "
    "themselves, or fit(X, feature_names=vectorizer.get_feature_names_out())."
)


def validate_counts(estimator: BaseEstimator, matrix: Any, reset: bool) -> csr_array:
    """Return `matrix` as a sparse array. If `reset`, record its columns on `estimator`.

    Otherwise they must be the recorded ones.
    """
    options = {"accept_sparse": "csr", "ensure_min_samples": 2 if reset else 0}
    try:
        counts = csr_array(validate_data(estimator, matrix, reset=reset, **options))
    except ValueError as error:
        advice = "" if reset else " Count new documents with the vectorizer of the fitted columns."
        raise DocprismError(f"{error}{advice}") from None
    if counts.nnz and counts.data.min() < 0:
        raise DocprismError(
            "Negative values in data: a matrix must hold counts. "
            "Give embeddings together with their texts, as fit(texts, vectors=...)."
        )
    return counts


def validate_feature_names(feature_names: Any, column_count: int) -> list[str]:
    """Return `feature_names` as strings, or raise DocprismError unless there are `column_count`."""
    if np.shape(feature_names) != (column_count,):
        raise DocprismError(
            f"feature_names has the shape {np.shape(feature_names)}, and the matrix has "
            f"{column_count:,} columns. Give a name for each, as get_feature_names_out() does."
        )
    return list(map(str, feature_names))
