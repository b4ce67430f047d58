"""The job that turns a fit and the user's edits into a collection's current model."""

from pathlib import Path

from docprism.cluster.model.edits import EditLog
from docprism.common.progress import log_message
from docprism.errors import DocprismError
from docprism.storage import paths
from docprism.storage.checkpoints import MODEL_FILE, read_collection_edits
from docprism.storage.file_io import write_text
from docprism.storage.fit_metadata import read_fit_metadata
from docprism.storage.model_file import read_nonempty_model
from docprism.workflow.outputs.edit_replay import apply_edits
from docprism.workflow.outputs.history import (
    create_staging_directory,
    discard_edits,
    publish_checkpoint,
)


def publish_edited_model(collection_directory: Path, edits: EditLog, refit: bool) -> None:
    """Publish the collection's model with `edits`. With `refit`, its edits.txt is discarded."""
    _reject_empty_fit(collection_directory)
    with create_staging_directory(collection_directory) as staging:
        checkpoint = apply_edits(edits, collection_directory, Path(staging) / MODEL_FILE)
        publish_checkpoint(collection_directory, checkpoint, log_message)
    edits_path = paths.get_collection_path(collection_directory, paths.EDITS)
    if not edits_path.is_file():
        return
    if refit:
        discard_edits(collection_directory, log_message)
        return
    stored_edits, fingerprint = (
        read_collection_edits(collection_directory),
        checkpoint.edits.fingerprint,
    )
    # After all were undone, a line that is added by hand must not restore the old clusters.
    if not stored_edits.edits and stored_edits.fingerprint not in (None, fingerprint):
        write_text(edits_path, str(stored_edits._replace(fingerprint=fingerprint)))


def _reject_empty_fit(collection_directory: Path) -> None:
    """Raise if a fit without clusters would replace those in `collection_directory`."""
    fit_metadata = read_fit_metadata(
        paths.get_collection_path(collection_directory, paths.FIT_METADATA)
    )
    if not fit_metadata.reason:
        return
    try:
        read_nonempty_model(paths.find_model_path(collection_directory))
    except DocprismError:  # there is none to lose, and the report will give the reason
        return
    raise DocprismError(
        f"there are no clusters: {fit_metadata.reason}. Lower 'clusters' or 'dims'. "
        "The earlier model and its assignments are kept."
    )
