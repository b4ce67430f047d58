"""Matching of an external clustering to the documents of a collection."""

from collections import Counter
from typing import NamedTuple

from docprism.config.settings import Source
from docprism.errors import DocprismError, format_list, prefix_errors
from docprism.readers.side_tables import match_ids, read_partition


class MatchedPartition(NamedTuple):
    """An external clustering in document order, with counts of what did not match."""

    repeats: dict[int, list[str | None]]  # per replicate, each document's cluster or None
    missing_document_count: int  # documents that some replicate has no row for
    unknown_id_count: int  # ids that match no document


def read_matched_partition(path: str, ids: list[str]) -> MatchedPartition:
    """Return the clustering in the file `path`, aligned with the document `ids`."""
    replicates = read_partition(path, Source())
    table_ids = {name.replace("\\", "/"): name for part in replicates.values() for name in part}
    matches = [match and table_ids[match] for match in match_ids(ids, table_ids, path)]
    [(table_id, match_count)] = Counter(filter(None, matches)).most_common(1)
    if match_count > 1:
        candidates = [name for name, match in zip(ids, matches, strict=True) if match == table_id]
        with prefix_errors(path):
            raise DocprismError(
                f"the id '{table_id}' could be any of {format_list(candidates, max_items=3)}. "
                "Write it in full."
            )
    clusters = {
        replicate: [replicates[replicate].get(key or "") for key in matches]
        for replicate in replicates
    }
    missing_count = sum(any(key not in part for part in replicates.values()) for key in matches)
    return MatchedPartition(clusters, missing_count, len(set(table_ids.values()) - set(matches)))
