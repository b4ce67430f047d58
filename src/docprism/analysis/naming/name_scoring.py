"""Scoring of candidate names by their recall and precision for a cluster.

A name is treated as a Boolean query for the documents that contain all of its stems. Its score is
p log(p / q), where p and q are its match rates inside and outside the cluster, scaled by its
readability. So "top up declined" outranks "declined", and "cars" outranks "Opel cars". A name
that matches too few of the cluster's documents is widened to a list of phrases.
"""

from typing import NamedTuple

import numpy as np

from docprism.analysis.naming.keywords import compute_contrast, count_cluster_frequencies
from docprism.analysis.naming.phrase_index import MIN_DOCUMENT_FREQUENCY, PhraseIndex
from docprism.analysis.naming.phrase_lists import NamingTarget, PhrasePool, count_bits, pack_bits
from docprism.common.arrays import (
    FloatArray,
    IntArray,
    SparseMatrix,
    find_largest_indices,
)

PHRASE_COUNT = 5
PREFILTER_SIZE, TOP_PHRASE_COUNT, LISTED_PHRASE_COUNT, CANDIDATE_COUNT = 100, 20, 40, 16
FREQUENCY_SMOOTHING = 0.01  # a match rate outside the cluster below this gains little
MIN_LISTED_LIFT = 1.5  # match rate inside over outside, of a phrase that widens a name

# Each of these scales a candidate's score.
PHRASE_BONUS = 1.6
WORD_COST = 0.08  # for each word after a phrase's second, or a pair's third
CONNECTOR_WORD_COST = 0.04
UNION_COST = 0.15
INTERSECTION_COST = 0.25
MIN_SECOND_PHRASE_RATIO = 0.3  # of the first phrase's score; a weaker second phrase is penalized
RECALL_EXPONENT = 0.2  # discounts recall, since documents paraphrase a topic
PRECISION_EXPONENT = 0.45
COVERAGE_EXPONENT = 0.35  # on the ratio of a coverage to its target, up to 1
EXACT_MATCH_EXPONENT = 0.25  # on the fraction of matching documents that have the exact phrase
TERM_FREQUENCY_EXPONENT = 0.6  # a topic recurs within a document, whereas a signature does not


class NameCandidate(NamedTuple):
    """The ids of a name's phrases, whether a match needs all of them, its score and coverage."""

    phrases: tuple[int, ...]
    is_intersection: bool
    score: float
    coverage: float


class NameScorer:
    """Scores names that distinguish the clusters `labels`, from 0, of the `rows` of `index`."""

    def __init__(self, index: PhraseIndex, rows: IntArray, labels: IntArray) -> None:
        self._index, self._labels = index, labels
        self._phrase_lengths = index.phrase_tokens.value_lengths().to_numpy()
        self._word_counts = index.stem_weights.sum(axis=1)
        self._stem_counts = index.stem_counts[rows]
        self._stem_frequencies = count_cluster_frequencies(self._stem_counts, labels)
        self._phrase_frequencies = count_cluster_frequencies(index.occurrences[rows], labels)
        self._postings = self._stem_counts.T.astype(bool).tocsr()

    def rank_candidates(
        self, cluster: int, children: IntArray | None = None
    ) -> list[NameCandidate]:
        """Return up to CANDIDATE_COUNT names for `cluster`, best first.

        For a group, `children` has each row's cluster, and a name should cover them equally.
        """
        phrases, exact_counts = self._prefilter_phrases(cluster)
        if not len(phrases):
            return []
        target = NamingTarget(self._labels == cluster, children)
        size, total = self._stem_frequencies.cluster_sizes[cluster], len(self._labels)

        def score_matches(bitsets: IntArray) -> FloatArray:
            counts, overall_counts = count_bits(bitsets & target.members), count_bits(bitsets)
            contrast = compute_contrast(counts, overall_counts, size, total, FREQUENCY_SMOOTHING)
            precision, recall = (counts + 1) / (overall_counts + 1), (counts + 1) / (size + 1)
            scores: FloatArray = contrast.clip(1e-6) * precision**PRECISION_EXPONENT
            scores /= recall**RECALL_EXPONENT
            return scores

        stem_weights, word_counts = self._index.stem_weights[phrases], self._word_counts[phrases]
        matches = self._match_documents(stem_weights)
        match_counts = count_bits(matches & target.members)
        readability = self._score_readability(cluster, phrases, stem_weights)
        exact_fractions = exact_counts / np.maximum(match_counts, exact_counts)
        readability *= exact_fractions**EXACT_MATCH_EXPONENT
        single = score_matches(matches) * readability * np.where(word_counts > 1, PHRASE_BONUS, 1)

        top = find_largest_indices(single, LISTED_PHRASE_COUNT)
        tokens = self._index.phrase_tokens.take(phrases[top]).to_pylist()
        stems = list(map(self._get_stems, phrases[top]))
        contrasts = compute_contrast(match_counts, count_bits(matches), size, total)
        is_distinctive = contrasts >= match_counts / size * np.log(MIN_LISTED_LIFT)
        unit_scores = is_distinctive * single / match_counts
        pool = PhrasePool(tokens, stems, matches[top], unit_scores[top], target)
        pairs = pool.list_disjoint_pairs(TOP_PHRASE_COUNT)
        first, second = top[pairs.T]
        union = score_matches(matches[first] | matches[second]) * (1 - UNION_COST)
        intersection = score_matches(matches[first] & matches[second])
        intersection *= 1 - INTERSECTION_COST
        paired = np.maximum(union, intersection) * np.sqrt(readability[first] * readability[second])
        paired *= (1 - WORD_COST) ** np.maximum(word_counts[first] + word_counts[second] - 3, 0)
        # The weaker phrase must describe the cluster too, and not merely co-occur.
        paired *= np.minimum(1, single[second] / single[first] / MIN_SECOND_PHRASE_RATIO)
        scores = np.append(single[top], paired)
        seeds = [[index] for index in range(len(top))] + pairs.tolist()
        is_intersection = np.append(np.zeros(len(top), bool), intersection > union)

        prominence = (match_counts * readability)[top]
        candidates: dict[tuple[int, ...], NameCandidate] = {}
        for index in find_largest_indices(scores, CANDIDATE_COUNT).tolist():
            parts, score = seeds[index], scores[index]
            if is_intersection[index]:
                coverage = float(
                    target.compute_coverage(np.bitwise_and.reduce(matches[top[parts]]))
                )
            else:
                parts, coverage = pool.widen_name(parts)
            score *= min(coverage / target.min_coverage, 1) ** COVERAGE_EXPONENT
            parts = sorted(parts, key=lambda part: -prominence[part])
            ids = tuple(phrases[top[parts]].tolist())
            if ids not in candidates or candidates[ids].score < score:
                candidates[ids] = NameCandidate(
                    ids, bool(is_intersection[index]), float(score), coverage
                )
        return sorted(candidates.values(), key=lambda candidate: -candidate.score)

    def select_key_phrases(self, cluster: int) -> list[int]:
        """Return the ids of `cluster`'s best multiword phrases, none of which contains another."""
        phrases, counts, scores = self._phrase_frequencies.compute_cluster_contrast(cluster)
        is_multiword = self._phrase_lengths[phrases] > 1
        is_eligible = is_multiword & (counts >= MIN_DOCUMENT_FREQUENCY) & (scores > 0)
        phrases = phrases[is_eligible]
        scores = scores[is_eligible] * self._index.completeness[phrases]
        selected: dict[int, set[int]] = {}
        for phrase in phrases[find_largest_indices(scores, TOP_PHRASE_COUNT)].tolist():
            stems = self._get_stems(phrase)
            if not any(other >= stems or other <= stems for other in selected.values()):
                selected[phrase] = stems
        return list(selected)[:PHRASE_COUNT]

    def _prefilter_phrases(self, cluster: int) -> tuple[IntArray, FloatArray]:
        """Return the best phrases by a cheap estimate, and their frequencies in `cluster`."""
        phrases, counts, _ = self._phrase_frequencies.compute_cluster_contrast(cluster)
        is_frequent = counts >= min(MIN_DOCUMENT_FREQUENCY, counts.max(initial=0))
        phrases, counts = phrases[is_frequent], counts[is_frequent]
        stems, stem_counts, contrasts = self._stem_frequencies.compute_cluster_contrast(cluster)
        stem_scores = np.zeros(self._index.stem_weights.shape[1])
        stem_scores[stems] = np.maximum(contrasts, 1e-6) / np.sqrt(stem_counts)
        stem_weights = self._index.stem_weights[phrases]
        estimates = (stem_weights @ stem_scores) * np.sqrt(counts / self._word_counts[phrases])
        best = find_largest_indices(estimates * self._index.completeness[phrases], PREFILTER_SIZE)
        return phrases[best], counts[best]

    def _get_stems(self, phrase: int) -> set[int]:
        weights = self._index.stem_weights
        return set(weights.indices[weights.indptr[phrase] : weights.indptr[phrase + 1]].tolist())

    def _match_documents(self, stem_weights: SparseMatrix) -> IntArray:
        """Return, for each row of `stem_weights`, a bitset of the documents with all its stems."""
        stems, stem_indices = np.unique(stem_weights.indices, return_inverse=True)
        bitsets = pack_bits(self._postings[stems].toarray())
        matches: IntArray = np.bitwise_and.reduceat(bitsets[stem_indices], stem_weights.indptr[:-1])
        return matches

    def _score_readability(
        self, cluster: int, phrases: IntArray, stem_weights: SparseMatrix
    ) -> FloatArray:
        """Return the readability of each of `phrases` as a name for `cluster`; 1 for a noun."""
        word_counts = self._word_counts[phrases]
        cost = WORD_COST * np.maximum(word_counts - 2, 0)
        cost += CONNECTOR_WORD_COST * (self._phrase_lengths[phrases] - np.diff(stem_weights.indptr))
        counts = self._stem_counts[self._labels == cluster]
        term_counts = np.bincount(counts.indices, counts.data, counts.shape[1])
        document_counts = np.bincount(counts.indices, minlength=counts.shape[1])
        term_frequency = stem_weights @ ((term_counts + 2) / (document_counts + 2)) / word_counts
        readability: FloatArray = (1 - cost) * term_frequency**TERM_FREQUENCY_EXPONENT
        return readability * self._index.completeness[phrases]
