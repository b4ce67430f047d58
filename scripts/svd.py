"""Decompose the fitted rows of a recipe's matrix."""

from docprism.decomposition.svd import Basis
from docprism.decomposition.term_weighting import WeightedMatrix
from docprism.pipeline.params import SvdParams
from docprism.pipeline.projection import compute_svd
from docprism.storage.value_files import ValueFile, bind_value_files


@bind_value_files
def main(params: SvdParams, weighted: ValueFile[WeightedMatrix], basis: ValueFile[Basis]) -> None:
    matrix = weighted.read()
    basis.write(compute_svd(matrix.matrix[matrix.fit_mask], params))
