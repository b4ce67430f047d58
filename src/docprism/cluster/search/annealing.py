"""Simulated annealing of a partition by Gibbs sampling, and the partition's score."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from docprism.cluster.search.multinomial import LeaveOneOutMultinomial
from docprism.cluster.search.search_features import SearchFeatures
from docprism.common.arrays import FloatArray, IntArray, compute_softmax
from docprism.common.jit import jit_compile

UPDATE_FRACTION = 0.9  # with fully synchronous updates, similar documents could oscillate
ENTROPY_OFFSET = 0.5  # for comparing partitions of one k; with none, uneven ones would win
SMALL_CLUSTER_FRACTION = 0.2  # of the mean size: the floor on a cluster's size in the entropy
MIN_CLUSTER_SIZE = 3  # a cluster with fewer documents is reseeded
RESTART_CANDIDATE_COUNT = 5
# at 1, moves follow the normalized gain's gradient and weak clusters vanish
SIZE_PRIOR_WEIGHT = 0.2


class Partition:
    """An assignment of n documents to `k` clusters, with leave-one-out scores.

    `prior`, (n, k) or (k,), is added to the scores. With one, clusters may become empty.
    """

    def __init__(
        self, features: SearchFeatures, labels: IntArray, k: int, prior: FloatArray | None = None
    ) -> None:
        self.features, self.k, self.prior = features, k, prior
        self.term_model = LeaveOneOutMultinomial(features.term_weights, labels, k)

    @property
    def labels(self) -> IntArray:
        return self.term_model.labels

    def compute_log_likelihoods(self) -> FloatArray:
        """Return the (n, k) log-likelihoods of each document's terms and embedding."""
        scores = self.term_model.compute_log_likelihoods()
        if self.features.embeddings.size:
            scores += compute_centroid_scores(self.features.embeddings, self.labels, self.k)
        return scores

    def compute_neighbor_votes(self) -> FloatArray:
        """Return the (n, k) total weight of each document's edges into each cluster."""
        graph = self.features.neighbor_graph
        csr_arrays = graph.data, self.labels[graph.indices], graph.indptr
        votes: FloatArray = csr_array(csr_arrays, (len(self.labels), self.k)).toarray()
        return votes

    def compute_scores(self) -> FloatArray:
        """Return the (n, k) sum of log-likelihoods, neighbor votes and the priors."""
        scores = self.compute_log_likelihoods()
        gain = max(self._normalize_gain(scores, ENTROPY_OFFSET), 0)
        scores += self.compute_neighbor_votes()
        scores += SIZE_PRIOR_WEIGHT * gain * np.log(self._compute_fractions(), dtype=np.float32)
        return scores if self.prior is None else scores + self.prior

    def run_annealing(self, schedule: Sequence[float], rng: np.random.Generator) -> "Partition":
        """Run one parallel Gibbs sweep per inverse temperature in `schedule`, and return self."""
        n = len(self.labels)
        proposals = np.empty(n, np.intp)
        for inverse_temperature in schedule:
            scores, draws = self.compute_scores(), rng.random(n, np.float32)
            scores *= np.float32(inverse_temperature)
            _sample_categorical(proposals, compute_softmax(scores), draws)
            sampled: IntArray = np.where(rng.random(n) < UPDATE_FRACTION, proposals, self.labels)
            if self.prior is None:
                sampled = self._reseed_small_clusters(sampled, rng)
            self.term_model.update_labels(sampled)
        return self

    def _reseed_small_clusters(self, labels: IntArray, rng: np.random.Generator) -> IntArray:
        """Return `labels` with each tiny cluster reseeded around a long document of the largest.

        Otherwise, surplus clusters would keep one document each. Reseeding with the most uncertain
        documents would collect the shortest ones.
        """
        target_size = max(1, int(SMALL_CLUSTER_FRACTION * len(labels) / self.k))
        sizes, points = np.bincount(labels, minlength=self.k), self.features.init_features[0]
        for cluster in np.flatnonzero(sizes < min(target_size, MIN_CLUSTER_SIZE)):
            rows = rng.choice(np.flatnonzero(labels == sizes.argmax()), RESTART_CANDIDATE_COUNT)
            seed_row = rows[self.term_model.lengths[rows].argmax()]
            for document in np.argsort(points @ -points[seed_row]):
                if sizes[labels[document]] > target_size:
                    sizes[labels[document]] -= 1
                    sizes[cluster] += 1
                    labels[document] = cluster
                if sizes[cluster] == target_size:
                    break
        return labels

    def compute_memberships(self, inverse_temperature: float) -> FloatArray:
        """Return (n, k) soft memberships whose argmax is `labels`, even for reseeded documents."""
        scores, rows = self.compute_scores(), np.arange(len(self.labels))
        best_labels = scores.argmax(axis=1)
        assigned_scores = scores[rows, self.labels]
        scores[rows, self.labels] = scores[rows, best_labels]
        scores[rows, best_labels] = assigned_scores
        return compute_softmax(inverse_temperature * scores)

    def compute_normalized_gain(self, entropy_offset: float = ENTROPY_OFFSET) -> float:
        """Return the mean log-likelihood gain over one cluster, divided by the size entropy.

        The gain alone always rises when a large topic is split, because it has subtopics.
        `entropy_offset` is added to the entropy.
        """
        return self._normalize_gain(self.compute_log_likelihoods(), entropy_offset)

    def _normalize_gain(self, log_likelihoods: FloatArray, entropy_offset: float) -> float:
        assigned = np.take_along_axis(log_likelihoods, self.labels[:, None], 1)
        fractions = self._compute_fractions()
        entropy = float(-fractions @ np.log(fractions))
        gain = float(assigned.mean(dtype=np.float64)) - self._baseline_log_likelihood
        return gain / (entropy + entropy_offset)

    def _compute_fractions(self) -> FloatArray:
        """Return the (k,) relative sizes, floored so that tiny clusters still add entropy."""
        fractions = np.bincount(self.labels, minlength=self.k) / len(self.labels)
        return np.maximum(fractions, SMALL_CLUSTER_FRACTION / self.k)

    @cached_property
    def _baseline_log_likelihood(self) -> float:
        single_cluster = Partition(self.features, np.zeros_like(self.labels), 1)
        return float(single_cluster.compute_log_likelihoods().mean(dtype=np.float64))


@jit_compile
def _sample_categorical(labels: IntArray, probabilities: FloatArray, draws: FloatArray) -> None:
    """Write to `labels` where each row's cumulative `probabilities` reach its uniform `draws`."""
    for row in range(len(labels)):
        label, total = 0, probabilities[row, 0]
        while total < draws[row] and label + 1 < probabilities.shape[1]:
            label += 1
            total += probabilities[row, label]
        labels[row] = label


def compute_centroid_scores(points: FloatArray, labels: IntArray, k: int) -> FloatArray:
    """Return the (n, k) leave-one-out x·c - |c|²/2 for each x in `points` and centroid c.

    Each centroid includes one pseudo-point at the origin, so it is defined for a singleton.
    """
    n = len(points)
    sums = csr_array((np.ones(n, np.float32), labels, np.arange(n + 1)), (n, k)).T @ points
    sizes = np.bincount(labels, minlength=k).astype(np.float32) + 1
    scores: FloatArray = points @ sums.T
    assigned, squares = scores[np.arange(n), labels], (sums**2).sum(axis=1)
    scores -= squares / (2 * sizes)
    scores /= sizes
    norms = np.vecdot(points, points)
    size = sizes[labels] - 1
    loo_squares = squares[labels] - 2 * assigned + norms
    scores[np.arange(n), labels] = (assigned - norms - loo_squares / (2 * size)) / size
    return scores
