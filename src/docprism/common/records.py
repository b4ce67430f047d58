"""Grouping of table rows that are held as dictionaries."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from docprism.common.arrays import Record


def group_records(records: Iterable[Record], *keys: str) -> dict[tuple[Any, ...], list[Record]]:
    """Return `records` grouped by their values of `keys`, in order of first occurrence."""
    groups = defaultdict(list)
    for record in records:
        groups[tuple(record[key] for key in keys)].append(record)
    return dict(groups)
