"""Fit and score some values of k, without labels."""

from docprism.cluster.mixture.grid_cells import GridCell, merge_cells
from docprism.pipeline.cluster_search import TrainingData, Trial, run_trials
from docprism.pipeline.params import CandidateParams
from docprism.storage.value_files import ValueFile, bind_value_files, read_all_items


@bind_value_files
def main(
    params: CandidateParams,
    training: ValueFile[TrainingData],
    batches: list[ValueFile[list[GridCell]]],
    trials: ValueFile[list[Trial]],
) -> None:
    trials.write(run_trials(training.read(), merge_cells(read_all_items(batches)), params))
