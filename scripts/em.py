"""Run EM for a batch of seeds on one projection."""

from docprism.cluster.mixture.grid_cells import GridCell
from docprism.pipeline.cluster_search import Trial, select_best_trial
from docprism.pipeline.em_grid import fit_cells
from docprism.pipeline.params import EmParams
from docprism.pipeline.projection import ProjectionResult
from docprism.storage.value_files import ValueFile, bind_value_files, read_all_items


@bind_value_files
def main(
    params: EmParams,
    projection: ValueFile[ProjectionResult],
    trials: list[ValueFile[list[Trial]]],
    batch: ValueFile[list[GridCell]],
) -> None:
    if trials:
        best_trial = select_best_trial(read_all_items(trials))
        params = params._replace(ks=(best_trial.k,), selects_k=False)
    batch.write(fit_cells(projection.read(), params))
