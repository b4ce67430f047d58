"""The selection of the number of clusters, k, from one short annealing chain for each value."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from docprism.cluster.metrics import compute_nestedness
from docprism.cluster.search.annealing import Partition
from docprism.common.arrays import IntArray

MIN_MEAN_CLUSTER_SIZE = 25
ENTROPY_OFFSET = 1.0  # the larger it is, the less a finer partition is penalized
SCORE_TOLERANCE = 0.04  # relative; values of k within it of the best score fit about equally
MIN_GRAPH_COVERAGE = 0.82  # below this, a finer partition cuts through connected documents
UNPENALIZED_PASSAGE_K = 25
PASSAGE_K_EXPONENT = 0.3


class Candidate(NamedTuple):
    """A value of k with its partitions, and the measures of the first of them."""

    k: int
    normalized_gain: float
    graph_coverage: float  # the fraction of the neighbor graph's weight inside clusters
    partitions: list[IntArray]


def compute_max_k(document_count: int) -> int:
    """Return the largest k to try for `document_count`; beyond it, clusters are too small."""
    return max(2, round(math.sqrt(document_count)), document_count // MIN_MEAN_CLUSTER_SIZE)


def build_candidate(partition: Partition, other_partitions: Sequence[IntArray] = ()) -> Candidate:
    """Return the candidate for `partition`, with `other_partitions` of the same k after it."""
    labels, graph = partition.labels, partition.features.neighbor_graph.tocoo()
    inside_weight = graph.data[labels[graph.row] == labels[graph.col]].sum(dtype=np.float64)
    coverage = float(inside_weight / (graph.data.sum(dtype=np.float64) or 1))
    gain = partition.compute_normalized_gain(ENTROPY_OFFSET)
    return Candidate(partition.k, gain, coverage, [labels, *other_partitions])


def penalize_passage_candidate(candidate: Candidate) -> Candidate:
    """Return `candidate`, a partition of passages, with a lower gain if it is very fine.

    A clause has one or two content words, so the gain rises until each word has its own cluster.
    """
    factor = min(1, UNPENALIZED_PASSAGE_K / candidate.k) ** PASSAGE_K_EXPONENT
    return candidate._replace(normalized_gain=factor * candidate.normalized_gain)


def score_candidates(candidates: Sequence[Candidate]) -> list[float]:
    """Return each normalized gain times its nestedness. `candidates` are in order of k.

    Real boundaries reappear when the documents are clustered again with the next larger k, and
    arbitrary ones do not. The largest k is compared with the one before it.
    """
    if len(candidates) < 2:
        return [candidate.normalized_gain for candidate in candidates]
    row_count = min(len(candidate.partitions[0]) for candidate in candidates)
    partitions = [candidate.partitions[0][:row_count] for candidate in candidates]
    others = [*partitions[1:], partitions[-2]]
    return [
        candidate.normalized_gain * compute_nestedness(labels, other_labels)
        for candidate, labels, other_labels in zip(candidates, partitions, others, strict=True)
    ]


def select_best_candidate(candidates: Sequence[Candidate]) -> Candidate:
    """Return the finest well-separated of the `candidates` near the best score, else the best.

    `candidates` are in order of k. The finer end is preferred since a user can merge clusters, but
    cannot see what was never separated. That preference stops at MIN_MEAN_CLUSTER_SIZE.
    """
    scores = score_candidates(candidates)
    min_score = max(scores) - SCORE_TOLERANCE * abs(max(scores))
    separated = {
        index: candidate
        for index, candidate in enumerate(candidates)
        if scores[index] >= min_score and candidate.graph_coverage >= MIN_GRAPH_COVERAGE
    }
    for candidate in reversed(separated.values()):
        if candidate.k * MIN_MEAN_CLUSTER_SIZE <= len(candidate.partitions[0]):
            return candidate
    return candidates[max(separated or range(len(candidates)), key=scores.__getitem__)]
