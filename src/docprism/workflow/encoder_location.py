"""Locates the encoder that a stored model was fitted with."""

from collections.abc import Callable
from pathlib import Path

from docprism.cluster.model.views import EmbeddingView
from docprism.embedding.identity import EncoderFiles, EncoderIdentity
from docprism.errors import DocprismError
from docprism.storage import paths
from docprism.storage.embedding_files import read_encoder
from docprism.storage.file_io import read_json


def locate_model_encoder(
    view: EmbeddingView | None, model_path: Path, embeddings: str, log: Callable[[str], None]
) -> tuple[EncoderFiles | None, str]:
    """Return the files of the encoder of `view`, and the `embeddings` setting that locates them.

    For "auto", that is the directory that the run of `model_path` used, if it still exists.
    """
    if view is None or view.encoder is None:
        return None, embeddings
    if embeddings == "none":
        raise DocprismError(
            f"this model reads meaning, with the encoder '{view.encoder.name}', and would give "
            "other clusters without it. Leave out '--embeddings none', or fit a model with it."
        )
    from docprism.embedding.fetch import fetch_fitted_encoder  # noqa: PLC0415 (loads the hub's client)

    if embeddings == "auto":
        embeddings = _find_recorded_directory(view.encoder, model_path) or embeddings
    location = None if embeddings == "auto" else embeddings
    return fetch_fitted_encoder(view.encoder, location, log), embeddings


def _find_recorded_directory(encoder: EncoderIdentity, model_path: Path) -> str | None:
    """Return the directory from which the run of `model_path` read `encoder`, if any."""
    directory = model_path.absolute().parent
    if directory.parent.name == Path(paths.HISTORY).name:
        directory = directory.parents[1]
    if not (path := paths.get_collection_path(directory, paths.ENCODER)).is_file():
        return None
    files, recorded_directory = read_encoder([path]), read_json(path)["folder"]
    is_same_encoder = files is not None and files.digest == encoder.digest
    return (
        recorded_directory
        if is_same_encoder and recorded_directory and Path(recorded_directory).is_dir()
        else None
    )
