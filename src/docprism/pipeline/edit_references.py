"""Looks up the documents and passages that a user's moves name."""

import pyarrow as pa

from docprism.cluster.model.edits import Edit, Reassign
from docprism.common.formula_escaping import find_document_row, find_id_index
from docprism.common.passages import REFERENCE_SEPARATOR, get_unit_column, has_passages
from docprism.errors import DocprismError, format_list, prefix_errors


def resolve_document_digests(edits: list[Edit], documents: pa.Table) -> list[Edit]:
    """Return `edits` with each reassignment's digest, looked up by its id in `documents`.

    That table has the column `id` and any of LAYOUT_COLUMNS. With passages, an id may be followed
    by a passage's start.
    """

    def resolve_digest(edit: Reassign) -> Reassign:
        if edit.digest is not None:
            return edit
        with prefix_errors(str(edit)):
            return edit._replace(digest=_find_digest(documents, edit.document_id))

    return [resolve_digest(edit) if isinstance(edit, Reassign) else edit for edit in edits]


def _find_digest(documents: pa.Table, reference: str) -> int:
    """Return the digest of the document or passage of `documents` that `reference` names."""
    document_id, _, start = reference.rpartition(REFERENCE_SEPARATOR)
    is_passage = has_passages(documents) and start.isdecimal() and document_id
    if not is_passage or find_id_index(documents["id"], reference) >= 0:
        if not (
            digest := documents["digest"][find_document_row(documents["id"], reference)].as_py()
        ):
            raise DocprismError("that document is blank, so it belongs in no cluster.")
        return int(digest)
    document = documents.slice(find_document_row(documents["id"], document_id), 1)
    starts, digests = (get_unit_column(document, name).tolist() for name in ("start", "digest"))
    if int(start) not in starts:
        available = format_list(starts, max_items=40) or "none"
        raise DocprismError(f"no passage starts at {start} (they start at: {available}).")
    if not (digest := digests[starts.index(int(start))]):
        raise DocprismError("that passage says nothing, so it belongs in no cluster.")
    return int(digest)
