"""Fetch the collection's encoder, or locate that of its stored model."""

from pathlib import Path

from docprism.common.progress import log_message
from docprism.embedding.fetch import fetch_encoder
from docprism.pipeline.params import EncoderParams
from docprism.pipeline.text_embedding import resolve_encoder_name
from docprism.storage.embedding_files import write_encoder
from docprism.storage.model_inputs import read_model_embedding_view
from docprism.storage.value_files import ValueFile, bind_value_files
from docprism.text.analyzer_fitting import FittedAnalyzer
from docprism.workflow.encoder_location import locate_model_encoder


@bind_value_files
def main(params: EncoderParams, analyzer: ValueFile[FittedAnalyzer], encoder: Path) -> None:
    if params.model is None:
        name = resolve_encoder_name(params.embeddings, analyzer.read().language_fractions)
        write_encoder(encoder, fetch_encoder(name, log_message), params.embeddings)
    else:
        model_path = Path(params.model.path)
        view = read_model_embedding_view(model_path)
        files, location = locate_model_encoder(view, model_path, params.embeddings, log_message)
        write_encoder(encoder, files, location)
