"""Read the input columns that are copied into the assignments."""

from pathlib import Path

from docprism.pipeline.params import ReadParams
from docprism.readers.source_reader import read_chunks
from docprism.storage.model_inputs import read_model_source
from docprism.storage.passthrough_columns import write_passthrough_columns


def main(params: ReadParams, passthrough: Path) -> None:
    chunks = read_chunks(params.source, read_model_source(params.model), params.shard)
    write_passthrough_columns(passthrough, chunks, len(params.source.carry))
