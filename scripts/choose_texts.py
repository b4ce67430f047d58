"""Select the documents to embed, and clean them for the encoder."""

from pathlib import Path

import numpy as np

from docprism.pipeline import text_embedding
from docprism.pipeline.params import TextSelectionParams
from docprism.pipeline.text_embedding import EncoderInput
from docprism.storage.model_inputs import read_model_embedding_view
from docprism.storage.text_units import read_digests, read_texts, read_unit_column
from docprism.storage.value_files import ValueFile, bind_value_files
from docprism.text.analyzer_fitting import FittedAnalyzer
from docprism.text.token_sequence import truncate_to_head_and_tail


@bind_value_files
def main(
    params: TextSelectionParams,
    source: Path,
    analyzer: ValueFile[FittedAnalyzer],
    encoder_input: ValueFile[EncoderInput],
) -> None:
    digests = read_digests(source)
    tokens = read_unit_column(source, "tokens")
    if params.model is None:
        selection = text_embedding.select_fit_documents(digests, tokens, params.token_budget)
    elif (view := read_model_embedding_view(Path(params.model.path))) and view.encoder:
        selection = text_embedding.select_prediction_documents(view, digests, tokens)
    else:
        selection = text_embedding.EmbeddingSelection(np.zeros(0, int), 0)
    texts = read_texts(source, selection.rows, truncate_to_head_and_tail)
    encoder_input.write(
        text_embedding.prepare_encoder_input(texts, digests, selection, analyzer.read().analyzer)
    )
