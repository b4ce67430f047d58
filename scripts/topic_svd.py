"""Decompose the item-by-entity matrix."""

from docprism.decomposition.svd import Basis
from docprism.decomposition.topics.axes import ItemMatrix
from docprism.pipeline.params import SvdParams
from docprism.pipeline.projection import compute_svd
from docprism.storage.value_files import ValueFile, bind_value_files


@bind_value_files
def main(params: SvdParams, matrix: ValueFile[ItemMatrix], basis: ValueFile[Basis]) -> None:
    basis.write(compute_svd(matrix.read().decomposition_input, params))
