"""The partition search: a short chain to score each k, then full chains and their consensus."""

import numpy as np

from docprism.cluster.metrics import compute_nmi
from docprism.cluster.mixture import kmeans
from docprism.cluster.search.annealing import Partition
from docprism.cluster.search.classifier import TARGET_INVERSE_TEMPERATURE, Clustering
from docprism.cluster.search.consensus import compute_cluster_stability, compute_consensus_partition
from docprism.cluster.search.k_selection import Candidate, build_candidate
from docprism.cluster.search.search_features import SearchFeatures
from docprism.cluster.search.structure_detection import has_structure
from docprism.common.arrays import IntArray, create_rng, normalize_rows
from docprism.config.settings import FittingSettings

CHAIN_COUNT = 12  # runs of k-means and annealing, each from its own start
CONSENSUS_SIZES = (4, 8)  # numbers of the best chains whose consensus is tried
KMEANS_PARAMS = FittingSettings(start_iterations=10, start_sample=2000)
CANDIDATE_INIT_INDEX = 4  # the chain index whose initialization is used to compare values of k
CANDIDATE_SAMPLE_SIZE = 6000  # documents on which values of k are compared
MIN_OVERRIDE_GAIN = 1.02  # the ratio of term gains that a terms-only partition must exceed

# Inverse temperatures. The last ones take the sampling noise out of a partition's score.
CANDIDATE_SCHEDULE = (1.5, 2.0, 3.0, 10.0)
CHAIN_SCHEDULE = (*np.geomspace(0.7, 2.0, 13).tolist(), 3.0, 5.0, 30.0)
FINAL_SCHEDULE = (*np.geomspace(1.2, 3.0, 8).tolist(), 5.0, 30.0)


def score_partitions(features: SearchFeatures, k: int, partitions: list[IntArray]) -> Candidate:
    """Return existing `partitions` as a candidate for `k`, with the score of the first."""
    return build_candidate(Partition(features, partitions[0], k), partitions[1:])


def fit_candidate(features: SearchFeatures, k: int, seed: int) -> Candidate:
    """Return the candidate for `k` from one short chain on a sample of `features`."""
    rng = create_rng(seed, "k", k)
    sample = features.take_first_rows(max(CANDIDATE_SAMPLE_SIZE, 2 * k))
    partition = initialize_partition(sample, k, CANDIDATE_INIT_INDEX, rng)
    return build_candidate(partition.run_annealing(CANDIDATE_SCHEDULE, rng))


def count_chains(features: SearchFeatures) -> int:
    """Return the number of chains for `features`. Any terms-only chains have the last indices."""
    return CHAIN_COUNT * (2 if features.terms_only else 1)


def run_chain(features: SearchFeatures, k: int, chain_index: int, seed: int) -> IntArray:
    """Return the (n,) labels of chain `chain_index`: k-means with `k` clusters, then annealing."""
    if features.terms_only and chain_index >= CHAIN_COUNT:
        features, chain_index = features.terms_only.features, chain_index - CHAIN_COUNT
    rng = create_rng(seed, "chain", chain_index)
    partition = initialize_partition(features, k, chain_index, rng)
    return partition.run_annealing(CHAIN_SCHEDULE, rng).labels


def initialize_partition(
    features: SearchFeatures, k: int, chain_index: int, rng: np.random.Generator
) -> Partition:
    """Return a k-means partition of the `init_features` entry that `chain_index` selects.

    A dominant topic lies near the origin. Odd chains leave it there, unsplit; even chains normalize
    the rows, which suits topics of similar sizes.
    """
    inputs = features.init_features[chain_index % len(features.init_features)]
    points = kmeans.TiledPoints.from_array(inputs if chain_index % 2 else normalize_rows(inputs))
    return Partition(features, kmeans.fit_kmeans(points, k, KMEANS_PARAMS, rng).labels, k)


def _combine_chains(
    features: SearchFeatures, k: int, chains: list[IntArray], seed: int
) -> Partition:
    """Return the highest-scoring of the best chain and the annealed consensuses of top `chains`.

    Each chain gets a few clusters wrong, but seldom the same ones.
    """
    rng = create_rng(seed, "finish", k)
    ranked = sorted(
        chains, key=lambda labels: -Partition(features, labels, k).compute_normalized_gain()
    )
    results = []
    for size in CONSENSUS_SIZES:
        consensus = compute_consensus_partition(ranked[:size], k)
        results.append(Partition(features, consensus, k).run_annealing(FINAL_SCHEDULE, rng))
    return max([*results, Partition(features, ranked[0], k)], key=Partition.compute_normalized_gain)


def select_consensus_partition(
    features: SearchFeatures, k: int, chains: list[IntArray], is_auto_k: bool, seed: int
) -> Clustering:
    """Return the consensus clustering of `chains`, or one cluster if `is_auto_k` and it is noise.

    The terms-only consensus is returned instead if it fits the terms better and the NMI between the
    two is below `override_threshold`.
    """
    chains, term_chains = chains[:CHAIN_COUNT], chains[CHAIN_COUNT:]
    best = _combine_chains(features, k, chains, seed)
    if features.terms_only:
        term_features, override_threshold = features.terms_only
        term_partition = _combine_chains(term_features, k, term_chains, seed)
        joint_gain = Partition(term_features, best.labels, k).compute_normalized_gain()
        min_gain = MIN_OVERRIDE_GAIN * max(joint_gain, 0)
        is_better = term_partition.compute_normalized_gain() > min_gain
        if is_better and compute_nmi(term_partition.labels, best.labels) < override_threshold:
            features, best, chains = term_features, term_partition, term_chains
    is_structured = has_structure(features, best.labels, create_rng(seed, "null"))
    if is_auto_k and not is_structured:
        labels = np.zeros_like(best.labels)
        targets = np.ones((len(labels), 1), np.float32)
        return Clustering(labels, targets, None, features.embedding_weight, is_structured)
    targets = best.compute_memberships(TARGET_INVERSE_TEMPERATURE)
    stability = compute_cluster_stability(best.labels, chains, k)
    return Clustering(best.labels, targets, stability, features.embedding_weight, is_structured)
