"""Adds labels and the input's pandas index to the Arrow tables that the estimator returns."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from docprism.common.arrays import NO_CLUSTER
from docprism.estimator.display import enable_html_display


def get_pandas_index(documents: Any) -> Any:
    """Return the index of `documents` if it is a pandas frame or series, else None."""
    return documents.index if hasattr(documents, "iloc") else None


def prepare_table(table: pa.Table, index: Any = None) -> pa.Table:
    """Return `table` with a `label` before its `cluster`, the pandas `index`, and an HTML display.

    A carried column named `label` keeps its name, and the labels are then `cluster_label`.
    """
    if "cluster" in table.column_names:
        name = "label"
        while name in table.column_names:
            name = f"cluster_{name}"
        labels = pc.subtract(table["cluster"].cast(pa.int64()), 1).fill_null(NO_CLUSTER)
        table = table.add_column(table.column_names.index("cluster"), name, labels)
    return enable_html_display(table if index is None else _attach_index(table, index))


def _attach_index(table: pa.Table, index: Any) -> pa.Table:
    """Return `table` with the columns and metadata from which `to_pandas` restores `index`."""
    import pandas as pd  # noqa: PLC0415 (optional, and loaded already by whoever made `index`)

    if index.names == [None] and index.equals(pd.RangeIndex(len(index))):
        return table
    # pandas rejects a name as ambiguous if both a column and an index level have it.
    names = [
        name if isinstance(name, str) and name not in table.column_names else None
        for name in index.names
    ]
    frame = pd.DataFrame(index=index.set_names(names))
    try:
        index_table = pa.Table.from_pandas(frame, preserve_index=True)
    except (pa.ArrowException, OverflowError):  # an Arrow column cannot hold mixed types
        index_table = pa.Table.from_pandas(frame.rename(index=str), preserve_index=True)
    for field, column in zip(index_table.schema, index_table.columns, strict=True):
        table = table.append_column(field, column)
    metadata = index_table.schema.pandas_metadata | {"column_indexes": []}
    return table.replace_schema_metadata({"pandas": json.dumps(metadata)})
