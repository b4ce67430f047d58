"""The mapping from a model's components to clusters, groups and subclusters.

A document starts at the node of its most probable component. Each routing rule in turn may send it
to another node, and its final node is a leaf of one cluster. Subclusters and edits only add rules
and relabel leaves, so they cannot affect the documents of other clusters.
"""

from collections import Counter
from string import ascii_lowercase
from typing import NamedTuple, TypeAlias

import numpy as np

from docprism.cluster.features import Features
from docprism.cluster.model.heads import LinearHead
from docprism.cluster.outliers import OutlierDetector
from docprism.common.arrays import NO_CLUSTER, BoolArray, DigestArray, FloatArray, IntArray

NO_NODE = NO_CLUSTER


class Validation(NamedTuple):
    """Counts of examples, each predicted by a search that did not know its category."""

    example_count: int  # of this category
    predicted_count: int  # of all categories, predicted as this one
    correct_count: int


class Cluster(NamedTuple):
    """A cluster's description."""

    name: str = ""
    group: int = NO_CLUSTER
    stability: float | None = None
    named_by_user: bool = False
    terms: tuple[str, ...] = ()
    phrases: tuple[str, ...] = ()
    is_category: bool = False  # the user defined it; it has no leaf if nothing matched it
    validation: Validation | None = None
    overlaps: tuple[int, ...] = ()  # the labels of the categories that are hard to tell from it


class Leaf(NamedTuple):
    """A terminal node, which belongs to one cluster."""

    cluster: int
    subcluster_name: str = ""  # empty if the leaf is in no subcluster
    size: int = 0  # in the fitted collection


class SplitNode(NamedTuple):
    """Routes the documents at `source_nodes` by `head` to new nodes, from `first_node` on."""

    source_nodes: list[int]
    head: LinearHead
    first_node: int

    @property
    def target_nodes(self) -> range:
        return range(self.first_node, self.first_node + len(self.head.bias))


class Override(NamedTuple):
    """Routes the documents with these `digests` to `node`, from any node."""

    digests: DigestArray
    node: int
    is_example: bool = False  # false for a document that an edit moved


class Redirect(NamedTuple):
    """Routes to `node` the documents at `source_nodes` to which `head` gives a positive score.

    It leaves alone those that an Override has routed.
    """

    source_nodes: list[int]
    head: LinearHead  # with one component
    node: int


RoutingRule: TypeAlias = SplitNode | Override | Redirect


class Prediction(NamedTuple):
    """Labels count from 0, and are NO_CLUSTER where there is none."""

    clusters: IntArray
    probabilities: FloatArray
    second_clusters: IntArray
    groups: IntArray
    subclusters: IntArray  # an index into `ClusterHierarchy.list_subclusters()`
    outliers: BoolArray
    nodes: IntArray

    def select_rows(self, rows: IntArray | slice) -> "Prediction":
        """Return the predictions of the documents at `rows`."""
        return Prediction._make(column[rows] for column in self)


def concatenate_predictions(predictions: list[Prediction]) -> Prediction:
    """Return `predictions` joined in order."""
    return Prediction._make(map(np.concatenate, zip(*predictions, strict=True)))


class Subcluster(NamedTuple):
    """A subcluster's display label, parent cluster and name."""

    label: str  # such as 3a, which spreadsheets do not parse as a number
    cluster: int
    name: str


class ClusterHierarchy(NamedTuple):
    """Clusters by label (the cluster number minus 1). A label never changes and is never reused."""

    clusters: dict[int, Cluster]
    leaves: dict[int, Leaf]
    next_label: int
    routing_rules: tuple[RoutingRule, ...] = ()
    groups: tuple[str, ...] = ()
    outlier_detector: OutlierDetector | None = None
    user_names: frozenset[str] = frozenset()  # the group and subcluster names that the user set
    # With passages, the examples are documents and not text units, and may have several nodes.
    coded_documents: tuple[Override, ...] = ()

    @classmethod
    def create_flat(cls, k: int) -> "ClusterHierarchy":
        """Return a hierarchy with one cluster for each of `k` components."""
        leaves = {label: Leaf(label) for label in range(k)}
        return cls(dict.fromkeys(range(k), Cluster()), leaves, k)

    @property
    def next_node(self) -> int:
        return max(self.leaves, default=-1) + 1  # the newest nodes are always leaves

    def get_cluster_names(self) -> dict[int, str]:
        """Return the names by cluster number, from 1."""
        return {label + 1: cluster.name for label, cluster in self.clusters.items()}

    def get_group_names(self) -> dict[int, str]:
        """Return the names by group index, without the groups that edits have left empty."""
        used = {cluster.group for cluster in self.clusters.values()}
        return {group: name for group, name in enumerate(self.groups) if group in used}

    def get_leaf_nodes(self, label: int) -> list[int]:
        """Return the leaf nodes of the cluster `label`."""
        return [node for node, leaf in self.leaves.items() if leaf.cluster == label]

    def list_descendants(self, node: int) -> list[int]:
        """Return the leaves that splits have made of `node`, the largest part first."""
        nodes = [node]
        for rule in self.routing_rules:
            if isinstance(rule, SplitNode) and not set(nodes).isdisjoint(rule.source_nodes):
                nodes += rule.target_nodes
        return [descendant for descendant in nodes if descendant in self.leaves]

    def list_fixed_digests(self, only_examples: bool = False) -> DigestArray:
        """Return the digests of the examples, and unless `only_examples`, of the moved texts."""
        rules = *self.coded_documents, *self.routing_rules
        overrides = [rule for rule in rules if isinstance(rule, Override)]
        digests = [rule.digests for rule in overrides if rule.is_example or not only_examples]
        return np.concatenate([np.zeros(0, np.uint64), *digests])

    def compute_cluster_sizes(self) -> IntArray:
        """Return the fitted document counts, indexed by label."""
        sizes = np.zeros(self.next_label, int)
        for leaf in self.leaves.values():
            sizes[leaf.cluster] += leaf.size
        return sizes

    def list_subclusters(self) -> list[Subcluster]:
        """Return the subclusters, sorted by cluster and lettered within each."""
        pairs = dict.fromkeys(leaf[:2] for leaf in self.leaves.values() if leaf.subcluster_name)
        counts: Counter[int] = Counter()
        subclusters = []
        for cluster, name in sorted(pairs, key=lambda pair: pair[0]):
            label = f"{cluster + 1}{_format_letters(counts[cluster])}"
            subclusters.append(Subcluster(label, cluster, name))
            counts[cluster] += 1
        return subclusters

    def predict_clusters(
        self, features: Features, posteriors: FloatArray, is_assignable: BoolArray
    ) -> Prediction:
        """Return the prediction for `features`, given the head's `posteriors`, (n, components).

        A document gets no cluster where `is_assignable` is False, unless an Override matches it.
        """
        nodes = np.where(is_assignable, posteriors.argmax(axis=1), NO_NODE)
        is_moved = np.zeros(len(nodes), bool)
        redirected = np.zeros(len(nodes))  # a Redirect's probability, where one applied
        for rule in self.routing_rules:
            if isinstance(rule, Override):
                is_match = np.isin(features.digests, rule.digests)
                nodes[is_match], is_moved[is_match] = rule.node, True
            elif len(rows := np.flatnonzero(np.isin(nodes, rule.source_nodes))):
                scores = rule.head.compute_scores(features.select_rows(rows))
                if isinstance(rule, SplitNode):
                    nodes[rows] = rule.first_node + scores.argmax(axis=1)
                else:
                    is_match = (scores[:, 0] > 0) & ~is_moved[rows]
                    nodes[rows[is_match]] = rule.node
                    redirected[rows[is_match]] = 1 / (1 + np.exp(-scores[is_match, 0]))

        clusters, groups, subclusters = self.build_node_table()[:, nodes]
        by_cluster, all_rows = self.sum_cluster_probabilities(posteriors), np.arange(len(nodes))
        probabilities = np.where(redirected > 0, redirected, by_cluster[all_rows, clusters])
        probabilities = np.where(is_moved, 1.0, probabilities) * (clusters >= 0)
        by_cluster[all_rows, clusters] = 0
        has_second = (clusters >= 0) & by_cluster.any(axis=1)
        second = np.where(has_second, by_cluster.argmax(axis=1), NO_CLUSTER).astype(np.int32)
        is_outlier = np.zeros(len(nodes), bool)
        if self.outlier_detector:
            is_outlier = self.outlier_detector.detect_outliers(features)
        # A nonblank document with no known feature has no cluster and is an outlier.
        outliers = np.where(
            clusters >= 0, is_outlier & ~is_moved & (redirected == 0), features.digests != 0
        )
        return Prediction(
            clusters, probabilities, second, groups, subclusters, outliers, nodes.astype(np.int32)
        )

    def sum_cluster_probabilities(self, posteriors: FloatArray) -> FloatArray:
        """Return `posteriors` summed per label, (n, labels). Split parts get the parent's sum."""
        is_reachable = np.eye(self.next_node, posteriors.shape[1], dtype=bool)
        for rule in self.routing_rules:
            if isinstance(rule, SplitNode):
                is_reachable[rule.target_nodes] = is_reachable[rule.source_nodes].any(axis=0)
        by_cluster = np.zeros((len(posteriors), self.next_label))
        for label in self.clusters:
            components = is_reachable[self.get_leaf_nodes(label)].any(axis=0)
            by_cluster[:, label] = posteriors[:, components].sum(axis=1)
        return by_cluster

    def build_node_table(self) -> IntArray:
        """Return each node's cluster, group and subcluster, (3, nodes + 1); NO_NODE is the last."""
        indices = {
            (entry.cluster, entry.name): index
            for index, entry in enumerate(self.list_subclusters())
        }
        table = np.full((3, self.next_node + 1), NO_CLUSTER, np.int32)
        for node, (cluster, name, _) in self.leaves.items():
            group = self.clusters[cluster].group
            table[:, node] = cluster, group, indices.get((cluster, name), NO_CLUSTER)
        return table


def _format_letters(index: int) -> str:
    """Return `index` in bijective base 26: a, ..., z, aa, ab, ..."""
    quotient, remainder = divmod(index, len(ascii_lowercase))
    return (_format_letters(quotient - 1) if quotient else "") + ascii_lowercase[remainder]
