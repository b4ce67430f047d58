"""Fit a collection's analyzer, or load that of a stored model. A matrix has none."""

from pathlib import Path

from docprism.pipeline import term_counting
from docprism.pipeline.params import AnalyzerParams, FileParams
from docprism.storage.model_inputs import read_model_analyzer
from docprism.storage.text_units import read_digests, read_texts
from docprism.storage.value_files import ValueFile, bind_value_files
from docprism.text.analyzer_fitting import FittedAnalyzer
from docprism.text.token_sequence import truncate_to_head_and_tail


@bind_value_files
def main(
    params: AnalyzerParams | FileParams, source: Path, analyzer: ValueFile[FittedAnalyzer | None]
) -> None:
    rows = term_counting.select_analyzer_rows(read_digests(source))
    texts = read_texts(source, rows, truncate_to_head_and_tail)
    if texts is None:
        analyzer.write(None)
    elif isinstance(params, FileParams):
        analyzer.write(term_counting.load_analyzer(read_model_analyzer(Path(params.path))))
    else:
        analyzer.write(term_counting.fit_configured_analyzer(texts, params.analysis, params.tokens))
