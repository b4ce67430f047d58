"""Cells of the parameter grid, each with one run per seed."""

from collections.abc import Iterable
from typing import NamedTuple

from docprism.cluster.mixture.gaussian import Mixture
from docprism.common.arrays import IntArray

LIKELIHOOD_TIE_TOLERANCE = 1e-9


class SeedRun(NamedTuple):
    """One seed's fitted mixture and its labels."""

    seed: int
    log_likelihood: float
    iterations: int
    converged: bool
    labels: IntArray  # from 0, largest cluster first
    mixture: Mixture

    @property
    def effective_k(self) -> int:
        """The number of nonempty clusters."""
        return int(self.labels.max()) + 1


class GridCell(NamedTuple):
    """One replicate of a cell. If it is infeasible it has the reason, and no runs."""

    method: str
    dims: int
    k: int
    repeat: int
    projection_converged: bool
    infeasible_reason: str | None
    runs: list[SeedRun]

    @property
    def best_run(self) -> SeedRun:
        """The run of highest likelihood. The lowest seed wins near-ties, despite rounding."""
        max_likelihood = max(run.log_likelihood for run in self.runs)
        threshold = max_likelihood - LIKELIHOOD_TIE_TOLERANCE
        return next(run for run in self.runs if run.log_likelihood >= threshold)


def merge_cells(partial_cells: Iterable[GridCell]) -> list[GridCell]:
    """Return complete cells from `partial_cells` (blocks of seeds), with runs sorted by seed."""
    cells: dict[tuple[str, int, int, int], GridCell] = {}
    for partial in partial_cells:
        merged_cell = cells.setdefault(partial[:4], partial._replace(runs=[]))
        # On a small collection, two automatic dims can resolve to the same cell.
        runs_by_seed = {run.seed: run for run in (*merged_cell.runs, *partial.runs)}
        merged_cell.runs[:] = (runs_by_seed[seed] for seed in sorted(runs_by_seed))
    methods = list(dict.fromkeys(key[0] for key in cells))
    return sorted(
        cells.values(),
        key=lambda cell: (methods.index(cell.method), cell.dims, cell.k, cell.repeat),
    )
