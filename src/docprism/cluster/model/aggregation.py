"""Turns the predictions for text units into the clusters that each document mentions."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from docprism.cluster.model.cluster_hierarchy import (
    NO_NODE,
    ClusterHierarchy,
    Override,
    Prediction,
    concatenate_predictions,
)
from docprism.common.arrays import (
    NO_CLUSTER,
    BoolArray,
    FloatArray,
    IntArray,
    SparseMatrix,
    encode_one_hot,
    merge_columns,
    scale_rows,
)
from docprism.common.digests import BLANK_DIGEST
from docprism.common.passages import Passages

MIN_MENTION_PROBABILITY = 0.2
TIE_DIGITS = 12  # so that a tie is independent of the order in which weights were summed
BLOCK_DOCUMENT_COUNT = 20_000  # bounds the temporary arrays


class Aggregate(NamedTuple):
    """The clusters of some documents. Without passages, each mentions its own cluster alone."""

    documents: Prediction  # of each document's main cluster
    unit_nodes: IntArray  # the leaf that each text unit mentions, or NO_NODE
    unit_probabilities: FloatArray
    passage_weights: SparseMatrix | None = None  # (documents, nodes); a row sums to 1 or is empty
    passages: Passages | None = None

    def select_documents(self, rows: IntArray) -> "Aggregate":
        """Return the result for the documents at `rows`."""
        unit_rows = self.passages.list_rows(rows) if self.passages else rows
        return Aggregate(
            self.documents.select_rows(rows),
            self.unit_nodes[unit_rows],
            self.unit_probabilities[unit_rows],
            None if self.passage_weights is None else self.passage_weights[rows],
            self.passages and self.passages.select_documents(rows),
        )

    def get_unit_clusters(self, hierarchy: ClusterHierarchy) -> IntArray:
        """Return the label in `hierarchy` that each text unit mentions, or NO_CLUSTER."""
        clusters: IntArray = hierarchy.build_node_table()[0, self.unit_nodes]
        return clusters

    def compute_node_weights(self, hierarchy: ClusterHierarchy) -> SparseMatrix:
        """Return the (documents, nodes) weights of the leaves of `hierarchy`."""
        if self.passage_weights is None:
            return encode_one_hot(self.documents.nodes, hierarchy.next_node)
        return self.passage_weights

    def compute_memberships(self, hierarchy: ClusterHierarchy) -> SparseMatrix:
        """Return the (documents, labels) weights of the clusters of `hierarchy`."""
        labels = hierarchy.build_node_table()[0]
        return merge_columns(self.compute_node_weights(hierarchy), labels, hierarchy.next_label)

    def compute_probabilities(self, hierarchy: ClusterHierarchy) -> FloatArray:
        """Return the dense memberships in `hierarchy`, which are equal where there are none."""
        weights: FloatArray = self.compute_memberships(hierarchy).toarray().round(TIE_DIGITS)
        is_label = np.isin(np.arange(weights.shape[1]), list(hierarchy.clusters))
        weights[~weights.any(axis=1)] = is_label / is_label.sum()
        return weights


def aggregate_units(
    hierarchy: ClusterHierarchy, prediction: Prediction, passages: Passages | None
) -> Aggregate:
    """Return the clusters of documents, given the `prediction` for their `passages`, if any.

    Each document's result depends on its own passages alone.
    """
    if passages is None:
        return Aggregate(prediction, prediction.nodes, prediction.probabilities)
    document_count, offsets, blocks = len(passages.counts), passages.offsets, []
    for start in range(0, max(document_count, 1), BLOCK_DOCUMENT_COUNT):
        stop = min(start + BLOCK_DOCUMENT_COUNT, document_count)
        block = prediction.select_rows(slice(offsets[start], offsets[stop]))
        blocks.append(
            _aggregate_block(hierarchy, block, passages.select_documents(np.arange(start, stop)))
        )
    documents, nodes, probabilities, weights, _ = zip(*blocks, strict=True)
    return Aggregate(
        concatenate_predictions(list(documents)),
        np.concatenate(nodes),
        np.concatenate(probabilities),
        vstack(weights, format="csr"),
        passages,
    )


def _aggregate_block(
    hierarchy: ClusterHierarchy, prediction: Prediction, passages: Passages
) -> Aggregate:
    """Return `aggregate_units` for `prediction` and `passages`."""
    parents, document_count = passages.parents, len(passages.counts)
    mentions = _Mentions(hierarchy, prediction, passages)
    mentions.apply_codes(mentions.apply_moves())
    weights = mentions.compute_weights()

    node_table = hierarchy.build_node_table()
    by_cluster = merge_columns(weights, node_table[0], hierarchy.next_label)
    clusters = _find_row_maxima(by_cluster)
    entry_clusters = np.repeat(clusters, np.diff(by_cluster.indptr))
    second_clusters = _find_row_maxima(by_cluster, by_cluster.indices != entry_clusters)
    entry_clusters = np.repeat(clusters, np.diff(weights.indptr))
    nodes = _find_row_maxima(weights, node_table[0, weights.indices] == entry_clusters)
    _, groups, subclusters = node_table[:, nodes]

    is_main = (mentions.nodes != NO_NODE) & (node_table[0, mentions.nodes] == clusters[parents])
    probabilities = mentions.is_fixed.astype(float)
    np.maximum.at(probabilities, parents[is_main], mentions.probabilities[is_main])
    # A document is an outlier if all its passages are, apart from those that say nothing.
    is_inlier = (prediction.clusters != NO_CLUSTER) & ~prediction.outliers
    outliers = np.bincount(parents[prediction.outliers], minlength=document_count) > 0
    outliers &= (
        np.bincount(parents[is_inlier], minlength=document_count) == 0
    ) & ~mentions.is_fixed
    documents = Prediction(
        clusters, probabilities, second_clusters, groups, subclusters, outliers, nodes
    )
    return Aggregate(documents, mentions.nodes, mentions.probabilities, weights)


class _Mentions:
    """The leaf that each of `passages` mentions, by `prediction` and then by the user's word.

    A passage is a mention if it is probable enough, or the most probable one of its document.
    """

    def __init__(
        self, hierarchy: ClusterHierarchy, prediction: Prediction, passages: Passages
    ) -> None:
        self._hierarchy, self._passages, self._parents = hierarchy, passages, passages.parents
        self._predicted_nodes = prediction.nodes
        self.probabilities = prediction.probabilities.copy()
        maxima = np.zeros(len(passages.counts))
        np.maximum.at(maxima, self._parents, self.probabilities)
        thresholds = np.minimum(maxima, MIN_MENTION_PROBABILITY)[self._parents]
        self.nodes = np.where(self.probabilities >= thresholds, prediction.nodes, NO_NODE)
        self.is_fixed = np.zeros(len(maxima), bool)  # the documents that the user moved or coded
        # For each of the user's rules, the node of each document that has no passage for it.
        self._extra_nodes: list[IntArray] = []

    def apply_moves(self) -> BoolArray:
        """Give a moved document's passages its new leaf. Return which passages the user moved."""
        passages, parents = self._passages, self._parents
        moved_nodes = np.full(len(passages.counts), NO_NODE, np.int32)
        is_moved = np.zeros(len(parents), bool)
        for rule in self._hierarchy.routing_rules:
            if isinstance(rule, Override):
                is_moved |= (is_match := np.isin(passages.digests, rule.digests))
                is_document = np.isin(passages.document_digests, rule.digests)
                moved_nodes[is_document] = self._hierarchy.list_descendants(rule.node)[0]
                self.is_fixed |= is_document
                # A passage that was moved after its document keeps its own leaf.
                rows = is_document[parents] & ~is_match & (passages.digests != BLANK_DIGEST)
                targets = np.where(rows, moved_nodes[parents], self.nodes)
                self.nodes = np.where(is_match, self._predicted_nodes, targets)
                self.probabilities[rows] = 1
        has_mention = np.bincount(parents[self.nodes != NO_NODE], minlength=len(moved_nodes)) > 0
        self._extra_nodes.append(np.where(has_mention, NO_NODE, moved_nodes))
        return is_moved

    def apply_codes(self, is_moved: BoolArray) -> None:
        """Give each example exactly its categories, unless it or the passage `is_moved`."""
        hierarchy, parents = self._hierarchy, self._parents
        node_labels = hierarchy.build_node_table()[0]
        labels, is_allowed = node_labels[self.nodes], is_moved.copy()
        is_coded = np.zeros(len(self.is_fixed), bool)
        for digests, node, _ in hierarchy.coded_documents:
            is_example = np.isin(self._passages.document_digests, digests) & ~self.is_fixed
            leaves = hierarchy.list_descendants(node)
            is_match = is_example[parents] & np.isin(labels, node_labels[leaves])
            is_missing = is_example & (np.bincount(parents[is_match], minlength=len(is_coded)) == 0)
            self._extra_nodes.append(np.where(is_missing, leaves[0], NO_NODE))
            is_allowed |= is_match
            is_coded |= is_example
        categories = [label for label, entry in hierarchy.clusters.items() if entry.is_category]
        self.nodes[is_coded[parents] & np.isin(labels, categories) & ~is_allowed] = NO_NODE
        self.is_fixed |= is_coded

    def compute_weights(self) -> SparseMatrix:
        """Return the (documents, nodes) fractions of each document's characters in mentions.

        A category without a passage counts as one of the document's mean length.
        """
        passages, rows = self._passages, np.flatnonzero(self.nodes != NO_NODE)
        shape = len(passages.counts), self._hierarchy.next_node
        lengths = (passages.ends - passages.starts).astype(float)
        weights = csr_array((lengths[rows], (self._parents[rows], self.nodes[rows])), shape)
        mean_lengths = passages.build_indicator() @ lengths / np.maximum(passages.counts, 1)
        for nodes in self._extra_nodes:
            weights += scale_rows(encode_one_hot(nodes, shape[1]), mean_lengths)
        return scale_rows(weights, 1 / np.maximum(weights.sum(axis=1), 1))


def _find_row_maxima(matrix: SparseMatrix, is_eligible: BoolArray | bool = True) -> IntArray:
    """Return the column of each row's largest entry that `is_eligible`, or -1. Ties go left."""
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    order = np.lexsort((-matrix.indices, matrix.data.round(TIE_DIGITS), rows))
    order = order[np.broadcast_to(is_eligible, order.shape)[order]]
    last = order[np.diff(rows[order], append=-1) != 0]
    columns = np.full(matrix.shape[0], NO_CLUSTER, np.int32)
    columns[rows[last]] = matrix.indices[last]
    return columns
