"""The projection methods. To add one, see PROJECTION_FUNCTIONS."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from docprism.common.arrays import BoolArray, FloatArray, LinearMap, SparseMatrix, normalize_rows
from docprism.config.settings import MAX_DIMS_PREFIX, Dimensions
from docprism.decomposition.ica import fit_ica
from docprism.decomposition.nmf import fit_nmf, transform_nmf
from docprism.decomposition.svd import Basis, compute_truncated_svd
from docprism.errors import InfeasibleError


class ProjectionInput(NamedTuple):
    """The arguments of every projection method."""

    matrix: SparseMatrix  # the weighted documents, (n, m)
    fit_mask: BoolArray  # (n,), the rows that the projection is fitted on
    basis: Basis
    dims: int
    sphere: bool
    rng: np.random.Generator


class Projection(NamedTuple):
    """The (n, dims) scores, and the map that projects new documents."""

    scores: FloatArray
    mapping: LinearMap | None = None  # None if the scores are not linear in the terms
    iterations: int | None = None
    converged: bool = True


def project_lsa(problem: ProjectionInput) -> Projection:
    """Return the LSA scores: U scaled to unit mean square if `problem.sphere`, otherwise UΣ."""
    return _apply_loadings(problem, _compute_lsa_loadings(problem))


def project_ica(problem: ProjectionInput) -> Projection:
    """Return the independent components of the centered, sphered LSA scores of `problem`."""
    loadings = _compute_lsa_loadings(problem._replace(sphere=True))
    scores = problem.matrix[problem.fit_mask] @ loadings
    mean = scores.mean(axis=0)
    unmixing = fit_ica(scores - mean, problem.rng)
    projection = _apply_loadings(problem, loadings @ unmixing.matrix, -mean @ unmixing.matrix)
    return projection._replace(iterations=unmixing.iterations, converged=unmixing.converged)


def project_rotated_lsa(problem: ProjectionInput) -> Projection:
    """Return the LSA scores of `problem` under a uniformly random rotation: a control for ICA."""
    basis, triangular = np.linalg.qr(problem.rng.standard_normal((problem.dims, problem.dims)))
    rotation = basis * np.sign(np.diag(triangular))
    return _apply_loadings(problem, _compute_lsa_loadings(problem) @ rotation)


def project_centered_pca(problem: ProjectionInput) -> Projection:
    """Return the PCA scores of `problem.matrix`, centered on the fitted rows."""
    matrix = problem.matrix[problem.fit_mask]
    basis = compute_truncated_svd(matrix, problem.dims, problem.rng, centered=True)
    loadings = _compute_lsa_loadings(problem._replace(basis=basis))
    return _apply_loadings(problem, loadings, -matrix.mean(axis=0) @ loadings)


def project_random(problem: ProjectionInput) -> Projection:
    """Return Achlioptas's sparse random projection of `problem`, as in Bingham and Mannila."""
    shape = problem.matrix.shape[1], problem.dims
    signs = problem.rng.choice([-1.0, 0.0, 0.0, 0.0, 0.0, 1.0], shape)
    return _apply_loadings(problem, signs * np.sqrt(3 / problem.dims))


def project_nmf(problem: ProjectionInput) -> Projection:
    """Return the NMF scores of `problem.matrix`, which have no linear map."""
    if problem.matrix.min() < 0:
        raise InfeasibleError("NMF needs a matrix with no negative value")
    basis = problem.basis.take_first_components(problem.dims)
    result = fit_nmf(problem.matrix[problem.fit_mask], basis, problem.rng)
    scores = transform_nmf(problem.matrix, result.loadings)
    if problem.sphere:
        scores /= np.maximum(np.sqrt((scores[problem.fit_mask] ** 2).mean(axis=0)), 1e-12)
    return Projection(scores, None, result.iterations, result.converged)


# Has an entry for each name in config/projection_methods.py.
PROJECTION_FUNCTIONS: dict[str, Callable[[ProjectionInput], Projection]] = {
    "lsa": project_lsa,
    "ica": project_ica,
    "centred-pca": project_centered_pca,
    "nmf": project_nmf,
    "random": project_random,
    "rotated": project_rotated_lsa,
}


def reduce_vectors(vectors: FloatArray, problem: ProjectionInput) -> Projection:
    """Return the user's `vectors`, (n, e), reduced to `problem.dims` by PCA."""
    centered_vectors = vectors - vectors[problem.fit_mask].mean(axis=0)
    _, values, rows = np.linalg.svd(centered_vectors[problem.fit_mask], full_matrices=False)
    basis = Basis.from_unsorted(values, rows.T)
    return Projection(centered_vectors @ _compute_lsa_loadings(problem._replace(basis=basis)))


def _compute_lsa_loadings(problem: ProjectionInput) -> FloatArray:
    values, vectors = problem.basis.take_first_components(problem.dims)
    return vectors * (np.sqrt(problem.fit_mask.sum()) / values) if problem.sphere else vectors


def _apply_loadings(
    problem: ProjectionInput, loadings: FloatArray, offset: FloatArray | None = None
) -> Projection:
    mapping = LinearMap(loadings, np.zeros(problem.dims) if offset is None else offset)
    return Projection(mapping(problem.matrix), mapping)


def resolve_dims(dims: Dimensions, basis: Basis, fit_mask: BoolArray) -> int:
    """Return `dims` as an integer. An upper bound is lowered to suit `basis` and `fit_mask`."""
    if isinstance(dims, int):
        return dims
    # Near full rank a projection removes no noise.
    max_dims = max(2, min(int(fit_mask.sum()), len(basis.vectors)) // 3)
    return min(int(dims.removeprefix(MAX_DIMS_PREFIX)), max_dims, len(basis.values))


def compute_projection(
    method: str, problem: ProjectionInput, unit_rows: bool, vectors: FloatArray | None
) -> Projection:
    """Return the projection of `problem` by `method`, or the reduced `vectors` if not None."""
    if vectors is None:
        problem.basis.take_first_components(problem.dims)  # every method stops at the same rank
        projection = PROJECTION_FUNCTIONS[method](problem)
    else:
        projection = reduce_vectors(vectors, problem)
    if unit_rows:
        return projection._replace(scores=normalize_rows(projection.scores))
    return projection
