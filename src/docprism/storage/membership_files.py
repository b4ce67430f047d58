"""The stored soft memberships of items in topic axes."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from docprism.common.arrays import Record
from docprism.decomposition.topics.memberships import Memberships
from docprism.storage.file_io import read_table, write_table


def write_memberships(
    path: Path, names: list[str], memberships: Memberships, axes: list[Record]
) -> None:
    """Write the `memberships` of the items `names`, with pole labels from `axes`, to `path`.

    An item's weights sum to 1: the remainder is in a last row with no axis.
    """
    item_count, axis_count = memberships.weights.shape
    weights = np.column_stack([memberships.weights, 1 - memberships.weights.sum(axis=1)])
    is_nonzero = weights > 1e-12
    is_remainder = np.tile(np.arange(axis_count + 1) == axis_count, (item_count, 1))[is_nonzero]

    def pad_remainder(values: object) -> pa.Array:
        return pa.array(np.pad(np.asarray(values), ((0, 0), (0, 1)))[is_nonzero], mask=is_remainder)

    columns = {
        "item": pa.array(names, pa.large_string()).take(np.nonzero(is_nonzero)[0]),
        "axis": pad_remainder(memberships.axes + 1),
        "weight": weights[is_nonzero],
        "pole": pad_remainder(memberships.signs),
    }
    labels = [
        [", ".join(item for item, _ in axis[pole][:3]) for pole in ("positive", "negative")]
        for axis in axes
    ]
    write_table(path, pa.table(columns), labels=labels)


def read_memberships(path: Path) -> tuple[pa.Table, list[list[str]]]:
    """Return the table in `path`, and the labels of each axis's positive and negative pole."""
    table, metadata = read_table(path)
    return table, metadata["labels"]
