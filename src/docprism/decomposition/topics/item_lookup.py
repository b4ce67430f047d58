"""The top clusters of chosen items: Zhukov and Gleich's Table 1."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from docprism.common.arrays import Record
from docprism.errors import suggest_match

MAX_CLUSTERS_PER_ITEM = 5


def find_top_clusters(
    table: pa.Table, labels: list[list[str]], items: Sequence[str]
) -> list[Record]:
    """Return the top axes of `items` in the membership `table`, ignoring case if need be.

    `labels` has the positive and the negative pole's label for each axis.
    """
    records = []
    for item in items:
        rows = table.filter(pc.equal(table["item"], item))
        if not len(rows):
            rows = table.filter(pc.equal(pc.utf8_lower(table["item"]), item.strip().lower()))
        if not len(rows):
            hint = suggest_match(item, table["item"].unique().to_pylist())
            records.append({"item": item, "label": f"No such item; rare ones are left out.{hint}"})
        for rank, row in enumerate(rows.to_pylist()[:MAX_CLUSTERS_PER_ITEM], start=1):
            if row["axis"] is not None:
                positive, negative = labels[row["axis"] - 1]
                label = positive if row["pole"] > 0 else negative or f"not {positive}"
                pole = "positive" if row["pole"] > 0 else "negative"
                records.append(row | {"rank": rank, "pole": pole, "label": label})
            elif rank == 1:
                records.append(row | {"label": "No projection on any axis."})
    return records
