"""The steps from counts to projections: row sampling, term weighting, SVD and projection."""

from typing import NamedTuple

import numpy as np

from docprism.common.arrays import (
    BoolArray,
    CountMatrices,
    DigestArray,
    FloatArray,
    IntArray,
    LinearMap,
    SparseMatrix,
    create_rng,
)
from docprism.common.digests import BLANK_DIGEST, argsort_by_digest, find_distinct_rows
from docprism.config.settings import WeightingSettings
from docprism.decomposition import projections
from docprism.decomposition.near_duplicates import find_near_duplicates
from docprism.decomposition.svd import Basis, compute_truncated_svd
from docprism.decomposition.term_weighting import WeightedMatrix, fit_weighting
from docprism.errors import DocprismError, InfeasibleError
from docprism.pipeline.hyperparameters import compute_svd_rank
from docprism.pipeline.params import ProjectionParams, SvdParams
from docprism.text.non_answers import mark_non_answers


class ProjectionResult(NamedTuple):
    """A projection's scores, or the reason in `infeasible_reason` why it has none."""

    method: str
    dims: int
    fit_mask: BoolArray
    scores: FloatArray | None = None
    mapping: LinearMap | None = None
    iterations: int | None = None
    converged: bool = True
    infeasible_reason: str | None = None


def select_training_rows(
    digests: DigestArray,
    weighting: WeightingSettings,
    non_answers: tuple[str, ...],
    max_digest: int | None,
) -> IntArray:
    """Return all non-blank rows in digest order, or a sample if they exceed `weighting.sample`.

    Texts among `non_answers` are excluded. So are rows with a digest above `max_digest`, since
    they have no embedding.
    """
    is_excluded = mark_non_answers(digests, non_answers)
    if max_digest is not None:
        is_excluded |= digests > np.uint64(max_digest)
    digests = np.where(is_excluded, np.uint64(BLANK_DIGEST), digests)
    order = argsort_by_digest(digests)
    candidates = find_distinct_rows(digests) if weighting.drop_repeats else order
    if weighting.sample == "all" or len(candidates) <= weighting.sample:
        return order
    return candidates[: weighting.sample]


def weight_counts(
    counts: CountMatrices,
    rows: IntArray,
    weighting: WeightingSettings,
    text_digests: DigestArray | None,
) -> WeightedMatrix:
    """Return the weighted matrix of `counts`, which holds the collection's `rows`.

    If the automatic `min_df` leaves no term, all are kept, since embeddings may still suffice.
    `text_digests` cover the collection. They are None for a matrix, which has no near-duplicates.
    """
    if not len(rows):
        raise DocprismError(
            "there is nothing to cluster, since every document is blank or a non-answer such as "
            "\"n/a\". Check that the key 'text' names the right column."
        )
    near_duplicates = None
    if text_digests is not None and weighting.drop_repeats:
        near_duplicates = find_near_duplicates(counts, text_digests[rows])
    try:
        weighted = fit_weighting(counts, weighting, near_duplicates)
    except DocprismError as error:
        if weighting.min_df != "auto":
            raise
        weighted = fit_weighting(counts, weighting._replace(min_df=1), near_duplicates)
        weighted = weighted._replace(vocabulary_error=str(error))
    return weighted._replace(
        document_indices=rows[weighted.document_indices], rare_indices=rows[weighted.rare_indices]
    )


def compute_svd(matrix: SparseMatrix, params: SvdParams) -> Basis:
    """Return the truncated SVD of `matrix`, of rank `params.rank`."""
    return compute_truncated_svd(matrix, params.rank, create_rng(params.seed, "svd"))


def compute_projection(
    weighted: WeightedMatrix,
    basis: Basis,
    params: ProjectionParams,
    vectors: FloatArray | None = None,
) -> ProjectionResult:
    """Return the projection of `weighted` by `params.method`, or of the user's `vectors`."""
    dims = projections.resolve_dims(params.dims, basis, weighted.fit_mask)
    if vectors is not None and isinstance(params.dims, str):
        dims = min(dims, vectors.shape[1])
    rng = create_rng(params.seed, params.method, dims, params.repeat)
    problem = projections.ProjectionInput(
        weighted.matrix, weighted.fit_mask, basis, dims, params.scaling.sphere, rng
    )
    row_vectors = None if vectors is None else vectors[weighted.document_indices]
    try:
        projection = projections.compute_projection(
            params.method, problem, params.scaling.unit_rows, row_vectors
        )
    except InfeasibleError as error:
        return ProjectionResult(
            params.method, dims, weighted.fit_mask, infeasible_reason=str(error)
        )
    if not params.keeps_mapping:
        projection = projection._replace(mapping=None)
    return ProjectionResult(params.method, dims, weighted.fit_mask, *projection)


def project_embeddings(
    weighted: WeightedMatrix,
    embeddings: FloatArray,
    params: ProjectionParams,
    vectors: FloatArray | None = None,
) -> ProjectionResult:
    """Return the projection of `embeddings`, which replace the rows of `weighted.matrix`."""
    dense = weighted._replace(matrix=embeddings.astype(np.float64))
    rank = compute_svd_rank(params.dims)
    basis = compute_svd(dense.matrix[dense.fit_mask], SvdParams(rank, params.seed))
    return compute_projection(dense, basis, params._replace(keeps_mapping=False), vectors)
