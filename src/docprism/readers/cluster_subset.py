"""Scatter/Gather: selected clusters of one collection as a new collection."""

import hashlib
from dataclasses import replace
from typing import Any

import pyarrow as pa

from docprism.config.settings import ClusterSelection
from docprism.errors import DocprismError, format_list
from docprism.readers.corpus import Corpus
from docprism.readers.corpus_summary import mark_duplicates


def subset_by_cluster(
    parent: Corpus, clusters: list[int | None], selection: ClusterSelection
) -> Corpus:
    """Return the documents of `parent` whose entry in `clusters` is in `selection.clusters`."""
    cluster_numbers = sorted(filter(None, set(clusters)))
    if missing_numbers := [
        number for number in selection.clusters if number not in cluster_numbers
    ]:
        raise DocprismError(
            f"'{selection.collection}' has no cluster {missing_numbers[0]} "
            f"(available: {format_list(cluster_numbers)}). Correct 'from'."
        )
    noun = "clusters" if selection.clusters[1:] else "cluster"
    note = f"gathered from {selection.collection}, {noun} {format_list(selection.clusters)}"
    child = replace(parent, skipped=[], notes=[note])
    child.filter_rows(pa.array([number in selection.clusters for number in clusters]))
    mark_duplicates(child)
    return child


def verify_membership(
    child: Corpus, selection: ClusterSelection, previous_record: dict[str, Any], record_path: str
) -> dict[str, Any]:
    """Return a record with a checksum of the ids that `selection` selected as `child`.

    Raise if `previous_record`, stored at `record_path`, has the same selection but other ids.
    """
    selection_key = [selection.collection, list(selection.clusters)]
    checksum = hashlib.sha256(repr(sorted(child.ids)).encode()).hexdigest()
    if previous_record.get("from") == selection_key and previous_record["members"] != checksum:
        raise DocprismError(
            f"the clusters of '{selection.collection}' have changed, and 'from' "
            f"({format_list(selection.clusters)}) now means other documents ({len(child.ids):,}, "
            f"before {previous_record['documents']:,}). Look at its clusters.csv. "
            f"Then choose other numbers, or delete {record_path} to accept these."
        )
    return {"from": selection_key, "members": checksum, "documents": len(child.ids)}
