"""Per-document metadata: ids, display names, class labels and lengths."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from docprism.common.arrays import BoolArray, IntArray


class StringColumn(Protocol):
    """A column of strings, which for a large collection need not be in memory."""

    def take(self, rows: IntArray, /) -> pa.Array:
        """Return the strings at `rows`."""

    def to_pylist(self) -> list[str]:
        """Return all strings."""


class DocumentMetadata(NamedTuple):
    """The metadata of a collection's documents, with a row per document."""

    ids: StringColumn
    display_names: StringColumn  # an edge list's item names, or else the ids
    class_indices: IntArray  # an index into `class_names`, or -1 without a label
    class_names: list[str]
    lengths: IntArray

    @classmethod
    def from_table(cls, table: pa.Table, lengths: IntArray) -> "DocumentMetadata":
        """Return the metadata from `lengths` and the columns id, label and name of `table`.

        Without a name column, the ids are the display names.
        """
        ids = table["id"].combine_chunks()
        names = table["name"].combine_chunks() if "name" in table.column_names else ids
        return cls(ids, names, *encode_class_labels(table["label"]), lengths)

    def drop_labels(self, is_dropped: BoolArray) -> "DocumentMetadata":
        """Return the metadata in which the documents marked by `is_dropped` have no label."""
        return self._replace(class_indices=np.where(is_dropped, -1, self.class_indices))


def encode_class_labels(labels: pa.ChunkedArray) -> tuple[IntArray, list[str]]:
    """Return each of `labels` as an index into the sorted classes (-1 if null), and the classes."""
    class_names = labels.unique().drop_null().sort()
    return pc.index_in(labels, class_names).fill_null(-1).to_numpy(), class_names.to_pylist()


# Input columns that are copied to the assignments, by name.
PassthroughColumns: TypeAlias = Mapping[str, pa.ChunkedArray]
