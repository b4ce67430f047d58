"""The similarity of each document to each of the user's categories, from names and examples."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from docprism.cluster.search.neighbors import find_top_columns
from docprism.cluster.search.search_features import SearchFeatures
from docprism.common.arrays import (
    BoolArray,
    FloatArray,
    SparseMatrix,
    normalize_rows,
    normalize_sparse_rows,
)

TERM_WEIGHT = 0.55  # of a cosine of terms, beside a cosine of embeddings
NAME_PSEUDO_COUNT = 5.0  # a name weighs as much as this many examples
MIN_NAME_AGREEMENT = 0.2  # below this cosine to its examples, a name such as "A3" weighs less
FEEDBACK_DOCUMENT_COUNT = 10
FEEDBACK_PSEUDO_COUNT = 0.5  # together, the fed-back documents weigh as much as this many examples
CENTERING = 0.7  # the fraction of what all prototypes share that is removed from each
NAME_RIDGE = 2.5  # the smaller it is, the more that similar prototypes are pushed apart
EXAMPLE_RIDGE = 0.4
CONTRAST_QUANTILES = 0.1, 0.995  # of an unrelated document, and of a clear member
MIN_OFFSET_SPREAD = 0.09  # the standard deviation of the categories' offsets that is left alone
OFFSET_EXPONENT = 6  # how quickly the removed fraction rises above that
OFFSET_STEP_COUNT = 3
SMOOTHING_FRACTION = 0.5  # of a document's smoothed value that comes from its neighbors
SMOOTHING_STEP_COUNT = 6
EPSILON = 1e-9


class Vectors(NamedTuple):
    """Unit rows in both views. A row without terms, or without an embedding, is zero there."""

    terms: SparseMatrix  # (rows, m)
    embeddings: FloatArray  # (rows, e), where e is 0 without embeddings

    def sum_rows(self, weights: SparseMatrix) -> "Vectors":
        """Return a weighted sum of the rows for each row of `weights`, (k, rows)."""
        return Vectors(weights @ self.terms, weights @ self.embeddings)

    def normalize(self) -> "Vectors":
        """Return the rows scaled to unit length in each view."""
        return Vectors(normalize_sparse_rows(self.terms), normalize_rows(self.embeddings))

    def compute_products(self, other: "Vectors") -> FloatArray:
        """Return the (rows, rows of `other`) inner products, summed over both views."""
        term_products = (self.terms @ other.terms.T).toarray()
        products: FloatArray = self.embeddings @ other.embeddings.T + TERM_WEIGHT * term_products
        return products.astype(np.float32)

    def compute_norms(self) -> FloatArray:
        """Return the (rows,) lengths under `compute_products`."""
        squares = (self.embeddings**2).sum(axis=1) + TERM_WEIGHT * (self.terms**2).sum(axis=1)
        norms: FloatArray = np.sqrt(squares + EPSILON)
        return norms


class CategoryProblem(NamedTuple):
    """What is known of n documents and c categories."""

    features: SearchFeatures
    graph: SparseMatrix  # the neighbor graph, with rows that sum to 1
    documents: Vectors
    names: Vectors  # of each category's name, description and keywords
    is_example: BoolArray  # (n, c)
    allows_unmatched: bool  # whether a document may belong to no category


class CategorySimilarities(NamedTuple):
    """The (n, c) similarities of documents to categories, and their means over neighbors."""

    values: FloatArray
    smoothed: FloatArray


def compute_category_similarities(problem: CategoryProblem) -> CategorySimilarities:
    """Return the similarity of each document of `problem` to each category's prototype.

    A prototype combines the category's name with its examples. A name resembles documents less
    than they resemble each other, so the most similar ones are fed back (Rocchio's method).
    """
    _, graph, documents, names, is_example, _ = problem
    weights = csr_array(is_example.T.astype(np.float32))
    example_counts = is_example.sum(axis=0)
    examples = documents.sum_rows(weights).normalize()
    agreement = examples.compute_products(names).diagonal() / MIN_NAME_AGREEMENT
    name_counts = NAME_PSEUDO_COUNT * np.where(example_counts > 0, agreement.clip(0, 1), 1)
    first = _compare_with_prototypes(documents, names, examples, name_counts, example_counts)
    feedback = _select_feedback(_smooth_values(first, graph))
    examples = documents.sum_rows(weights + FEEDBACK_PSEUDO_COUNT * feedback).normalize()
    example_counts = example_counts + FEEDBACK_PSEUDO_COUNT * feedback.sum(axis=1)
    values = _compare_with_prototypes(documents, names, examples, name_counts, example_counts)
    return CategorySimilarities(values, _smooth_values(values, graph))


def _smooth_values(values: FloatArray, graph: SparseMatrix) -> FloatArray:
    """Return the (n, c) `values` mixed with those of the neighbors in `graph`: label spreading."""
    smoothed = values
    for _ in range(SMOOTHING_STEP_COUNT):
        smoothed = (1 - SMOOTHING_FRACTION) * values + SMOOTHING_FRACTION * (graph @ smoothed)
    return smoothed


def _select_feedback(similarities: FloatArray) -> SparseMatrix:
    """Return (c, n) weights of the documents most specific to each category. A row sums to 1."""
    document_count, category_count = similarities.shape
    count = min(FEEDBACK_DOCUMENT_COUNT, max(document_count // (2 * category_count), 1))
    margins = similarities - similarities.max(axis=1, keepdims=True) / 2
    rows = find_top_columns(np.ascontiguousarray(margins.T), count).ravel()
    arrays = np.full(len(rows), 1 / count, np.float32), rows, count * np.arange(category_count + 1)
    return csr_array(arrays, (category_count, document_count))


def _compare_with_prototypes(
    documents: Vectors,
    names: Vectors,
    examples: Vectors,
    name_counts: FloatArray,
    example_counts: FloatArray,
) -> FloatArray:
    """Return the (n, c) similarities to `names` and `examples`, mixed in the ratio of the counts.

    Every prototype is a linear combination of those 2c rows, so all is computed on their Gram
    matrix, and no dense row of terms is formed.
    """
    c = len(name_counts)
    views = names, examples
    gram = np.block([[first.compute_products(second) for second in views] for first in views])

    def normalize(coefficients: FloatArray) -> FloatArray:
        squares = ((coefficients @ gram) * coefficients).sum(axis=1, keepdims=True)
        return coefficients / np.sqrt(np.where(squares > 1e-6, squares, np.inf))

    # With few categories, their mean holds too much of each one to remove it all.
    centering = np.eye(c) - CENTERING / (c + 1)
    has_rows = gram.diagonal() > EPSILON
    basis = normalize(np.kron(np.eye(2), centering)) * has_rows[:, None]
    prototypes = normalize(name_counts[:, None] * basis[:c] + example_counts[:, None] * basis[c:])
    fraction = float(np.mean(example_counts / (example_counts + name_counts + EPSILON)))
    ridge = NAME_RIDGE * (EXAMPLE_RIDGE / NAME_RIDGE) ** min(2 * fraction, 1)
    eigenvalues, axes = np.linalg.eigh(prototypes @ gram @ prototypes.T)
    prototypes = normalize((axes / np.sqrt(eigenvalues + ridge)) @ axes.T @ prototypes)
    products = np.hstack([documents.compute_products(view) for view in views])
    similarities: FloatArray = products @ prototypes.T.astype(np.float32)
    # Scaling suits every encoder, and terms alone.
    low, high = np.quantile(similarities, CONTRAST_QUANTILES, axis=0)
    mean_contrast = max(float(np.mean(high - low)), 1e-3)
    scales = np.sqrt(mean_contrast * np.maximum(high - low, mean_contrast / 2))
    return _remove_offsets(similarities / scales.astype(np.float32))


def _remove_offsets(similarities: FloatArray) -> FloatArray:
    """Return the (n, c) `similarities` with each category's non-members at a common level.

    In a narrow domain, some prototypes resemble every document and would take most of them. Small
    offsets stay, since they mostly reflect the categories' sizes.
    """
    offsets = similarities.mean(axis=0)
    for _ in range(OFFSET_STEP_COUNT):
        is_other = (similarities - offsets).argmax(axis=1)[:, None] != np.arange(len(offsets))
        offsets = (similarities * is_other).sum(axis=0) / np.maximum(is_other.sum(axis=0), 1)
    spread = max(float(offsets.std()), MIN_OFFSET_SPREAD)
    fraction = 1 - (MIN_OFFSET_SPREAD / spread) ** OFFSET_EXPONENT
    centered: FloatArray = similarities - (fraction * (offsets - offsets.mean())).astype(np.float32)
    return centered
