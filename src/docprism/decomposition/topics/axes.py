"""The item-by-entity matrix and its axes."""

from typing import NamedTuple

import numpy as np

from docprism.common.arrays import (
    CountMatrices,
    FloatArray,
    IntArray,
    SparseMatrix,
    count_document_frequencies,
    create_rng,
    normalize_rows,
    normalize_sparse_rows,
)
from docprism.config.settings import WeightingSettings
from docprism.decomposition.ica import apply_skew_contrast, compute_skewness, fit_ica
from docprism.decomposition.svd import Basis
from docprism.decomposition.term_weighting import apply_weighting, fit_weighting
from docprism.errors import DocprismError
from docprism.text.token_sequence import is_informative_word

DOCUMENTS_PER_MIN_DF = 100
MIN_DF_UPPER_BOUND = 50
# Short texts have few frequent terms, so min_df is lowered to reach TARGET_TERM_COUNT.
TARGET_TERM_COUNT, MIN_DF_LOWER_BOUND = 500, 10


class EmbeddedDocuments(NamedTuple):
    """The documents that have embeddings."""

    rows: IntArray
    embeddings: FloatArray  # (rows, e)
    entity_indices: IntArray  # for each column of the item matrix, its index in `rows`


class ItemMatrix(NamedTuple):
    """`matrix` has unit rows, one for each item, and a column for each entity.

    On a text collection the items are terms and the entities are its distinct documents.
    """

    matrix: SparseMatrix
    indices: IntArray  # of the items, among the collection's rows or terms
    document_weights: SparseMatrix  # (documents, items); for an edge list, (entities, items)
    embedded: EmbeddedDocuments | None = None

    @property
    def decomposition_input(self) -> SparseMatrix | FloatArray:
        """The matrix to decompose: `matrix`, or the entities' embeddings if there are any."""
        if self.embedded is None:
            return self.matrix
        return self.embedded.embeddings[self.embedded.entity_indices].astype(np.float64)


class TopicAxes(NamedTuple):
    """`scores`, (items, axes), equal U @ `rotation` and have unit-length columns."""

    scores: FloatArray
    rotation: FloatArray
    converged: bool
    stability: FloatArray | None


def build_row_items(counts: CountMatrices, order: IntArray) -> ItemMatrix:
    """Return the item matrix of an edge list's `counts`, with the rows at `order` as items."""
    matrix = normalize_sparse_rows(counts.total[order])
    return ItemMatrix(matrix, order, matrix.T.tocsr())


def compute_min_df(counts: SparseMatrix) -> int:
    """Return the minimum document frequency for `counts`; unit rows would inflate rarer terms."""
    fraction_bound = np.clip(counts.shape[0] // DOCUMENTS_PER_MIN_DF, 2, MIN_DF_UPPER_BOUND)
    top_frequencies = np.sort(count_document_frequencies(counts))[-TARGET_TERM_COUNT:]
    count_bound = top_frequencies.min(initial=MIN_DF_UPPER_BOUND)
    return int(min(fraction_bound, max(count_bound, MIN_DF_LOWER_BOUND)))


def build_term_items(
    counts: CountMatrices, order: IntArray, terms: list[str], embeddings: FloatArray | None = None
) -> ItemMatrix:
    """Return the item matrix of `terms` over the documents at `order`, which have `embeddings`."""
    informative_indices = np.flatnonzero([is_informative_word(term) for term in terms])
    counts = CountMatrices(
        counts.total[:, informative_indices], counts.repeated[:, informative_indices]
    )
    ordered_counts = counts.select_rows(order)
    min_df = compute_min_df(ordered_counts.total)
    weighting = WeightingSettings(min_df=min_df)
    try:
        weighted = fit_weighting(ordered_counts, weighting)
    except DocprismError:  # the message refers to a recipe, which topics do not have
        raise DocprismError(
            f"topics need words that are in at least {min_df} distinct documents, and there are "
            "none. Add documents, or remove the key 'topics'."
        ) from None
    selected_counts = counts.select_terms(weighted.term_indices, weighting.drop_repeats)
    weights = apply_weighting(
        selected_counts, weighting.formula, weighted.idf, weighting.unit_documents
    )
    matrix = normalize_sparse_rows(weighted.matrix[weighted.fit_mask].T.tocsr())
    items = ItemMatrix(matrix, informative_indices[weighted.term_indices], weights)
    if embeddings is None:
        return items
    entity_indices = weighted.document_indices[weighted.fit_mask]
    return items._replace(embedded=EmbeddedDocuments(order, embeddings, entity_indices))


def fit_axes(
    matrix: SparseMatrix, basis: Basis, method: str, axis_count: int, run_count: int, seed: int
) -> TopicAxes:
    """Return `axis_count` axes of `matrix` by `method`: "pca", or the best of `run_count` ICA runs.

    Heavy tails are positive, and the axes are sorted by explained variance.
    """
    if axis_count > len(basis.values):
        raise DocprismError(
            f"{axis_count} axes are more than the matrix's rank, {len(basis.values)}. "
            f"Set topics.axes to {len(basis.values)} or less."
        )
    sphered_scores = matrix @ (basis.vectors / basis.values)
    if method == "pca":
        signs = np.where(compute_skewness(sphered_scores) < 0, -1.0, 1.0)
        return TopicAxes(sphered_scores * signs, np.diag(signs), converged=True, stability=None)

    runs = [
        fit_ica(sphered_scores, create_rng(seed, "topics", run), apply_skew_contrast)
        for run in range(run_count)
    ]
    best_run, *other_runs = sorted(
        runs, key=lambda run: -compute_skewness(sphered_scores @ run.matrix).sum()
    )
    rotation = normalize_columns(best_run.matrix)
    rotation = rotation[:, np.argsort(-(basis.values**2 @ rotation**2), kind="stable")]
    similarities = [
        np.abs(rotation.T @ normalize_columns(run.matrix)).max(axis=1) for run in other_runs
    ]
    stability = np.mean(similarities, axis=0) if similarities else None
    return TopicAxes(sphered_scores @ rotation, rotation, best_run.converged, stability)


def normalize_columns(matrix: FloatArray) -> FloatArray:
    """Return `matrix` with unit-length columns."""
    unit_columns: FloatArray = normalize_rows(matrix.T).T
    return unit_columns


def match_axes(rotation: FloatArray) -> list[tuple[int, int, float]]:
    """Return (ICA axis, PCA axis, |cosine|) for the optimal one-to-one matching of `rotation`."""
    from scipy.optimize import linear_sum_assignment  # noqa: PLC0415 (slow to import)

    similarity = np.abs(rotation.T)
    pairs = zip(*linear_sum_assignment(similarity, maximize=True), strict=True)
    return [(int(ica), int(pca), float(similarity[ica, pca])) for ica, pca in pairs]
