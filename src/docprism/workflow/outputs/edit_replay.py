"""Applies a user's edits to the stored model that is nearest to them."""

from functools import partial
from pathlib import Path

from docprism.cluster.model.edits import EditLog, is_prefix
from docprism.common.passages import LAYOUT_COLUMNS
from docprism.errors import DocprismError
from docprism.pipeline.document_sample import DocumentSample
from docprism.pipeline.edit_references import resolve_document_digests
from docprism.pipeline.encode_function import create_encode_function
from docprism.pipeline.model_builder import ModelBuilder
from docprism.pipeline.model_editing import edit_model
from docprism.storage import paths
from docprism.storage.checkpoints import Checkpoint, find_checkpoints
from docprism.storage.embedding_files import read_encoder
from docprism.storage.file_io import read_table
from docprism.storage.fit_metadata import FitMetadata, read_fit_metadata
from docprism.storage.model_file import read_model, write_model
from docprism.storage.serialization import read_value


def apply_edits(edits: EditLog, collection_directory: Path, output_path: Path) -> Checkpoint:
    """Return the checkpoint that has `edits`. A new model is written to `output_path`.

    Only the edits after those of the nearest checkpoint are computed, on the current sample, so
    earlier edits stay as they are when the documents change.
    """
    get_path = partial(paths.get_collection_path, collection_directory)
    fit_metadata = read_fit_metadata(get_path(paths.FIT_METADATA))
    base = _find_base_checkpoint(edits, collection_directory, fit_metadata)
    model = read_model(base.model_path)
    if not (pending_edits := edits.edits[len(base.edits.edits) :]):
        return base
    # The model decides, since an earlier run with other settings may have left an encoder here.
    has_encoder = model.embedding_view and model.embedding_view.encoder
    encode = create_encode_function(read_encoder([get_path(paths.ENCODER)] if has_encoder else []))
    builder = ModelBuilder(model, read_value(get_path(paths.SAMPLE), DocumentSample), encode)
    documents = read_table(get_path(paths.SOURCE), ["id", *LAYOUT_COLUMNS])[0]
    pending_edits = resolve_document_digests(pending_edits, documents)
    edit_result = edit_model(builder, pending_edits, fit_metadata.adopted)
    write_model(output_path, edit_result.model)
    applied_log = EditLog(fit_metadata.fingerprint, [*base.edits.edits, *edit_result.edits])
    return base._replace(model_path=output_path, edits=applied_log, checksum=None)


def _find_base_checkpoint(
    edits: EditLog, collection_directory: Path, fit_metadata: FitMetadata
) -> Checkpoint:
    """Return the intact checkpoint whose edits are the longest prefix of `edits`."""
    edits_path = paths.get_collection_path(collection_directory, paths.EDITS).absolute()
    fingerprint = fit_metadata.fingerprint
    if edits.edits and edits.fingerprint is None:
        raise DocprismError(
            f"{edits_path} does not say which clusters it is for. If they are those of this run, "
            f"add the line 'clusters {fingerprint}' to it."
        )
    if not edits.applies_to(fingerprint):
        raise DocprismError(
            f"the edits in {edits_path} are for the clusters {edits.fingerprint}, which are "
            "neither this run's nor in the collection's history. To go on without them, give "
            "docprism run --refit, or move that file away."
        )
    candidates = []
    if edits.edits or fit_metadata.kept_scheme:
        checkpoints = find_checkpoints(collection_directory, fingerprint)
        candidates += [
            checkpoint for checkpoint in checkpoints if checkpoint.fit_key == fit_metadata.fit_key
        ]
    if not fit_metadata.kept_scheme:
        unedited_path = paths.get_collection_path(collection_directory, paths.UNEDITED_MODEL)
        keys = fit_metadata.fit_key, fit_metadata.pretrained_key
        candidates.append(Checkpoint(unedited_path, EditLog(fingerprint, []), *keys))
    for checkpoint in sorted(candidates, key=lambda candidate: -len(candidate.edits.edits)):
        if is_prefix(checkpoint.edits.edits, edits.edits) and checkpoint.is_intact():
            return checkpoint
    raise DocprismError(
        f"the model from before the changed edits is no longer in {collection_directory}/history. "
        f"Put back the lines of {edits_path} and add further edits, or give docprism run --refit."
    )
