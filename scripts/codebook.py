"""Read the user's categories, and check the examples against them."""

from pathlib import Path

from docprism.pipeline.codebook import Codebook, build_codebook
from docprism.pipeline.params import CodebookParams
from docprism.storage.collection_files import StoredColumn, read_document_digests
from docprism.storage.passthrough_columns import StoredPassthroughColumns
from docprism.storage.text_units import read_unit_offsets
from docprism.storage.value_files import ValueFile, bind_value_files


@bind_value_files
def main(
    params: CodebookParams, source: Path, examples: list[Path], codebook: ValueFile[Codebook]
) -> None:
    cells = next(iter(StoredPassthroughColumns(examples, source).select_rows().values()), None)
    digests, is_split = read_document_digests(source), read_unit_offsets(source) is not None
    codebook.write(build_codebook(params, cells, digests, StoredColumn(source, "id"), is_split))
