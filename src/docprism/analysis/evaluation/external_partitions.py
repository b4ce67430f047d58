"""Scoring of user-supplied partitions, by the same rules as the final clustering."""

from collections.abc import Iterator, Mapping

import numpy as np

from docprism.analysis.evaluation.method_ranking import build_replicate_record
from docprism.analysis.evaluation.scoring import score_final_clustering
from docprism.common.arrays import NO_CLUSTER, Record
from docprism.common.document_metadata import DocumentMetadata


def score_partition(
    repeats: Mapping[int, list[str | None]], documents: DocumentMetadata
) -> Iterator[Record]:
    """Yield the scores of each of `repeats`: a cluster name, or None, for each of `documents`."""
    for repeat, names in repeats.items():
        labels: dict[str | None, int] = {None: NO_CLUSTER}
        clusters = np.array([labels.setdefault(name, len(labels) - 1) for name in names])
        scores = score_final_clustering(clusters, documents.class_indices, documents.lengths)
        yield {"repeat": repeat} | build_replicate_record(scores)
