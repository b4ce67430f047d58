"""Run a chunk of the annealing chains at the selected k."""

from docprism.common.arrays import IntArray
from docprism.pipeline.cluster_search import TrainingData, Trial, run_chains
from docprism.pipeline.params import ChainParams
from docprism.storage.value_files import ValueFile, bind_value_files, read_all_items


@bind_value_files
def main(
    params: ChainParams,
    training: ValueFile[TrainingData],
    trials: list[ValueFile[list[Trial]]],
    chains: ValueFile[list[IntArray]],
) -> None:
    chains.write(run_chains(training.read(), read_all_items(trials), params))
