"""The estimator's edit methods, which take zero-based labels and positions."""

import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from docprism.cluster.model.edits import (
    SUBCLUSTER_PATTERN,
    Edit,
    Learn,
    Merge,
    Reassign,
    Split,
    parse_edit,
)
from docprism.errors import DocprismError, format_list
from docprism.estimator.base import ClustererBase
from docprism.estimator.cluster_naming import ClusterNamer
from docprism.estimator.exceptions import InvalidValueError, estimator_context
from docprism.estimator.fit_state import FitState
from docprism.storage.checkpoints import read_edits

NUMBERING_NOTE = "(Here clusters are numbered as in the column 'cluster': the label plus 1.)"


class EditingMixin(ClustererBase):
    """Changes the clusters of a fitted estimator. docs/editing.md describes each edit."""

    _namer: ClusterNamer | None

    def merge(self, *labels: int | Iterable[int]) -> Self:
        """Merge the clusters `labels`, or a list of them, under the lowest; return `self`."""
        numbers = [self._get_cluster_number(item) for label in labels for item in _to_list(label)]
        return self._append_edits([Merge(tuple(dict.fromkeys(numbers)))])

    def split(self, label: int, parts: int = 2) -> Self:
        """Split the cluster `label` into `parts` clusters, and return `self`."""
        self._get_document_state("split")
        if not isinstance(parts, int | np.integer):
            raise InvalidValueError(f"parts is {parts!r}, but must be an integer.")
        return self._append_edits([Split(self._get_cluster_number(label), int(parts))])

    def rename(self, label: int | str, name: str) -> Self:
        """Set the name of the cluster `label` to `name`, and return `self`.

        `label` may also be a value of the `subcluster` column, such as "3a".
        """
        is_subcluster = isinstance(label, str) and re.fullmatch(SUBCLUSTER_PATTERN, label)
        target = label if is_subcluster else self._get_cluster_number(label)
        return self._append_parsed_edit("rename", f"{target}={name}")

    def rename_group(self, group: int | str, name: str) -> Self:
        """Set the name of `group`, a value of `group` or `group_name`, to `name`; return `self`."""
        return self._append_parsed_edit("rename-group", f"{group}={name}")

    def regroup(self, labels: int | Iterable[int], group: int | str) -> Self:
        """Move the clusters `labels` to `group`, and return `self`.

        `group` is a value of the `group` column, an existing or new name, "new" or "none".
        """
        numbers = map(self._get_cluster_number, _to_list(labels))
        return self._append_parsed_edit("regroup", f"{','.join(map(str, numbers))}={group}")

    def move(self, position: int | Iterable[int] | Iterable[bool], label: int) -> Self:
        """Move the documents at `position`, and their duplicates, to `label`; return `self`.

        `position` is one position, a list of them, a Boolean mask, or a pandas Index with values
        of the fitted frame's index.
        """
        ids = self._get_document_state("move").corpus.documents["id"]
        number, positions = self._get_cluster_number(label), self._resolve_positions(position)
        return self._append_edits([Reassign(ids[index].as_py(), number) for index in positions])

    def learn(self) -> Self:
        """Take the moved documents as examples, move those like them, and return `self`."""
        self._get_document_state("learn")
        return self._append_edits([Learn()])

    def adopt(self, theme: int, name: str = "") -> Self:
        """Make a cluster of `theme`, a number in `table("themes")`, and return `self`.

        It gets `name`, or else the proposed one.
        """
        self._get_document_state("adopt")
        return self._append_parsed_edit("adopt", f"{theme}={name}")

    def edit(self, path: str | PathLike[str]) -> Self:
        """Apply the edits file at `path`, such as one from the report, and return `self`."""
        state = self._get_document_state("edit")
        with estimator_context():
            edit_log = read_edits(Path(path))
        if not edit_log.applies_to(state.unedited_fit.metadata["fingerprint"]):
            raise InvalidValueError(
                f"{path} was made for other clusters. Use the estimator whose report it came from."
            )
        edits = edit_log.list_unapplied(state.edits)
        return self._replace_edits([*state.edits, *edits], self._undo_sizes + [1] * len(edits))

    def undo(self, edits: int = 1) -> Self:
        """Revert the last `edits` edits, and return `self`. A call of `move` counts as one."""
        applied = self._fit_state.edits
        if not 0 < edits <= len(self._undo_sizes):
            raise InvalidValueError(
                f"cannot undo {edits}: there are {len(self._undo_sizes)} edits."
            )
        undo_sizes = self._undo_sizes[:-edits]
        return self._replace_edits(applied[: sum(undo_sizes)], undo_sizes)

    def _get_cluster_number(self, label: Any) -> int:
        """Return the one-based number of `label`, as edits and result files use it."""
        label = label.as_py() if isinstance(label, pa.Scalar) else label
        if label not in (labels := sorted(self._fit_state.model.hierarchy.clusters)):
            available = format_list(labels, max_items=40)
            raise InvalidValueError(f"there is no label {label!r} (there are: {available}).")
        return int(label) + 1

    def _resolve_positions(self, selection: Any) -> list[int]:
        """Return the positions that `selection`, as in `move`, selects."""
        values = _to_list(selection)
        if values and all(isinstance(value, bool | np.bool_) for value in values):
            if hasattr(selection, "iloc") and self._index is not None:
                if not selection.index.equals(self._index):
                    return self._resolve_positions(selection.index[selection])
            elif len(values) != len(self.labels_):
                raise InvalidValueError(
                    f"the mask has {len(values):,} entries, for {len(self.labels_):,} documents. "
                    "Give one for each fitted document."
                )
            values = np.flatnonzero(values).tolist()
        elif hasattr(selection, "get_indexer") and self._index is not None:
            if not self._index.is_unique or (self._index.get_indexer(selection) < 0).any():
                raise InvalidValueError(
                    "not every value of this Index names one fitted document. "
                    "Give a list of positions."
                )
            values = self._index.get_indexer(selection).tolist()
        return list(map(self._validate_position, values))

    def _append_parsed_edit(self, kind: str, text: str) -> Self:
        with estimator_context():
            return self._append_edits([parse_edit(kind, text)])

    def _append_edits(self, edits: list[Edit]) -> Self:
        """Apply `edits` as one step of `undo`, and return `self`."""
        applied = self._fit_state.edits
        try:
            return self._replace_edits([*applied, *edits], [*self._undo_sizes, len(edits)])
        except DocprismError as error:
            raise InvalidValueError(f"{error} {NUMBERING_NOTE}") from None

    def _replace_edits(self, edits: list[Edit], undo_sizes: list[int]) -> Self:
        with estimator_context():
            encode = self._embedder.create_encode_function(self._thread_pool)
            state = self._fit_state.replace_edits(edits, encode)
            if self._namer and isinstance(state, FitState):
                state = self._namer.name_edited_clusters(state)
            self._undo_sizes = undo_sizes
            return self._set_state(state)


def _to_list(values: Any) -> list[Any]:
    """Return `values`, which is a scalar, an iterable or an Arrow column, as a list."""
    if hasattr(values, "to_pylist"):
        return list(values.to_pylist())
    return (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )
