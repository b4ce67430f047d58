"""Load a stored model instead of fitting one."""

from pathlib import Path

from docprism.pipeline.document_sample import DocumentSample
from docprism.pipeline.model_fitting import build_pretrained_metadata, load_pretrained
from docprism.pipeline.params import PretrainedModelParams
from docprism.storage.file_io import write_json
from docprism.storage.model_file import read_nonempty_model, write_model
from docprism.storage.value_files import ValueFile, bind_value_files


@bind_value_files
def main(
    params: PretrainedModelParams, sample: ValueFile[DocumentSample], model: Path, fit: Path
) -> None:
    result = load_pretrained(read_nonempty_model(Path(params.model.path)), sample.read())
    write_model(model, result.model)
    write_json(fit, result.metadata | build_pretrained_metadata(result, params))
