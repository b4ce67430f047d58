"""Fits the cells of the grid: EM for each k and seed on one projection."""

from docprism.cluster.mixture.em import MixtureFitter, build_seed_runs
from docprism.cluster.mixture.grid_cells import GridCell
from docprism.cluster.search.k_selection import compute_max_k
from docprism.errors import InfeasibleError
from docprism.pipeline.params import EmParams
from docprism.pipeline.projection import ProjectionResult


def fit_cells(projection: ProjectionResult, params: EmParams) -> list[GridCell]:
    """Return a cell per k in `params.ks`, with a run per seed or the reason it is infeasible."""
    method, dims, fit_mask, points, _, _, converged, infeasible_reason = projection
    max_k = compute_max_k(int(fit_mask.sum())) if params.selects_k else max(params.ks)
    cells = [
        GridCell(method, dims, k, params.repeat, converged, infeasible_reason, [])
        for k in params.ks
        if k <= max_k
    ]
    if points is None:
        return cells
    fitter = MixtureFitter(points[fit_mask], params.fitting)

    def fit_cell(cell: GridCell) -> GridCell:
        try:
            fits = fitter.fit_seeds(cell.k, params.seeds, params.seed, params.repeat)
        except InfeasibleError as error:
            return cell._replace(infeasible_reason=str(error))
        return cell._replace(runs=build_seed_runs(params.seeds, fits, points))

    return list(map(fit_cell, cells))
