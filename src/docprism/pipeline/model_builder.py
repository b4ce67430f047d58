"""Builds and modifies a model's cluster hierarchy: subclusters, groups, names and sizes."""

import hashlib
from collections.abc import Sequence
from functools import cache, cached_property, partial

import numpy as np

from docprism.analysis.naming.cluster_names import SimilarityScorer, name_clusters
from docprism.analysis.naming.phrase_index import PhraseIndex, build_phrase_index
from docprism.analysis.naming.short_texts import (
    MIN_SHORT_TEXT_FRACTION,
    ShortTextNames,
    detect_short_texts,
    list_short_text_names,
)
from docprism.analysis.overview import compute_centroid_similarities
from docprism.cluster.centroids import compute_embedding_centroids
from docprism.cluster.hierarchy.subclusters import fit_split_head
from docprism.cluster.model.aggregation import aggregate_units
from docprism.cluster.model.cluster_hierarchy import (
    Cluster,
    ClusterHierarchy,
    Leaf,
    Prediction,
    RoutingRule,
    SplitNode,
)
from docprism.cluster.model.cluster_model import ClusterModel
from docprism.cluster.model.heads import Head, LinearHead
from docprism.cluster.model.views import EncodeFunction
from docprism.common.arrays import FloatArray, IntArray, mark_entries
from docprism.pipeline.document_sample import DocumentSample
from docprism.pipeline.prediction import predict_name_clusters

ALL_ROWS = slice(None)


class ModelBuilder:
    """A mutable `model`, with the distinct documents of `sample` to split and name its clusters."""

    def __init__(
        self, model: ClusterModel, sample: DocumentSample, encode: EncodeFunction | None
    ) -> None:
        self.sample, self.encode = sample.drop_duplicates(), encode
        self.replace_model(model)

    def replace_model(self, model: ClusterModel) -> None:
        """Set `model`, whose vocabulary may differ from that of the current one."""
        self.features = model.transform_features(self.sample.raw_features)
        self.model = model
        self._cached_head: Head | None = None
        self._cached_probabilities: FloatArray | None = None

    @property
    def hierarchy(self) -> ClusterHierarchy:
        return self.model.hierarchy

    @hierarchy.setter
    def hierarchy(self, hierarchy: ClusterHierarchy) -> None:
        self.model = self.model._replace(hierarchy=hierarchy)

    def set_cluster(self, label: int, cluster: Cluster) -> None:
        """Store `cluster` under `label`."""
        clusters = self.hierarchy.clusters | {label: cluster}
        self.hierarchy = self.hierarchy._replace(clusters=clusters)

    def predict_sample(self) -> Prediction:
        """Return the prediction for the sample, skipping the cost of outlier detection."""
        model = self.model._replace(hierarchy=self.hierarchy._replace(outlier_detector=None))
        if self.hierarchy.clusters and self._cached_head is not self.model.head:
            self._cached_probabilities = self.model.predict_component_probabilities(self.features)
            self._cached_head = self.model.head
        return model.predict_clusters(self.features, self._cached_probabilities)

    def compute_fingerprint(self, rows: IntArray | slice = ALL_ROWS) -> str:
        """Return a hash of the digests and cluster labels of the sample's `rows`."""
        clusters = self.predict_sample().clusters[rows].astype("<i4")
        content = self.features.digests[rows].tobytes() + clusters.tobytes()
        return hashlib.sha256(content).hexdigest()[:16]

    def update_leaf_sizes(self) -> None:
        """Set each leaf's size to its number of sample documents, including duplicates."""
        nodes = self.predict_sample().nodes
        sizes = np.bincount(nodes + 1, self.sample.copy_counts, self.hierarchy.next_node + 1)[1:]
        leaves = {
            node: leaf._replace(size=int(sizes[node]))
            for node, leaf in self.hierarchy.leaves.items()
        }
        self.hierarchy = self.hierarchy._replace(leaves=leaves)

    def update_fitted_mentions(self) -> None:
        """Store which leaves the sample's documents mention, if it is a sample of passages."""
        if parents := self.sample.parents:
            prediction = self.model.predict(parents.passage_features)
            weights = aggregate_units(self.hierarchy, prediction, parents.passages).passage_weights
            self.model = self.model._replace(fitted_mentions=mark_entries(weights))

    def add_split_node(
        self,
        source_nodes: list[int],
        head: LinearHead,
        members: IntArray,
        target_labels: Sequence[int],
    ) -> range:
        """Split `source_nodes` by `head` into a leaf per `target_labels`; return the new nodes.

        `members` are their sample rows, from which the new leaves' sizes are estimated.
        """
        hierarchy = self.hierarchy
        split = SplitNode(source_nodes, head, hierarchy.next_node)
        parts = head.compute_scores(self.features.select_rows(members)).argmax(axis=1)
        counts = np.bincount(parts, self.sample.copy_counts[members], len(target_labels))
        leaves = dict(hierarchy.leaves)
        source_size = sum(leaves.pop(node).size for node in source_nodes)
        sizes = np.rint(source_size * counts / max(counts.sum(), 1))
        for node, target_label, size in zip(split.target_nodes, target_labels, sizes, strict=True):
            leaves[node] = Leaf(target_label, size=int(size))
        rules = (*hierarchy.routing_rules, split)
        self.hierarchy = hierarchy._replace(routing_rules=rules, leaves=leaves)
        return split.target_nodes

    def create_subclusters(self, labels: Sequence[int]) -> None:
        """Add named subclusters to each cluster in `labels` that has internal structure."""
        clusters, nodes = self.predict_sample().clusters, list[int]()
        for label in labels:
            members = np.flatnonzero(clusters == label)
            head = fit_split_head(self.features.select_rows(members), self.model.embedding_weight)
            if head:
                source_nodes = self.hierarchy.get_leaf_nodes(label)
                nodes += self.add_split_node(source_nodes, head, members, [label] * len(head.bias))
        if not nodes:
            return
        sample_nodes, names = self.predict_sample().nodes, self._list_used_names()
        namings = name_clusters(
            self._phrase_index,
            sample_nodes,
            nodes,
            parents=clusters,
            reserved_names=names,
            short_text_names=self._list_short_text_names(sample_nodes, nodes),
            names_only=True,
        )
        leaves = dict(self.hierarchy.leaves)
        for node, naming in zip(nodes, namings, strict=True):
            leaves[node] = leaves[node]._replace(subcluster_name=naming.name)
        self.hierarchy = self.hierarchy._replace(leaves=leaves)

    def assign_names(self, labels: Sequence[int]) -> None:
        """Set the terms and phrases of the clusters `labels`, and names the user has not set."""
        for label in labels:
            cluster = self.hierarchy.clusters[label]
            if not cluster.named_by_user:
                self.set_cluster(label, cluster._replace(name=""))
        predict = None
        if self.model.term_view.analyzer is not None:
            predict = partial(predict_name_clusters, self.model, encode=self.encode)
        clusters = self.predict_sample().clusters
        namings = name_clusters(
            self._phrase_index,
            clusters,
            labels,
            reserved_names=self._list_used_names(excluded_parents=labels),
            short_text_names=self._list_short_text_names(clusters, labels),
            predict_clusters=predict,
            score_similarity=self._create_similarity_scorer(clusters, self.hierarchy.next_label),
        )
        for label, naming in zip(labels, namings, strict=True):
            cluster = self.hierarchy.clusters[label]
            name = cluster.name or naming.name
            terms, phrases = tuple(naming.terms), tuple(naming.phrases)
            self.set_cluster(label, cluster._replace(name=name, terms=terms, phrases=phrases))

    def assign_groups(self, groups: IntArray) -> None:
        """Put each cluster in its group, `groups[label]`, and name the groups."""
        for label, group in enumerate(groups.tolist()):
            if self.hierarchy.get_leaf_nodes(label):
                self.set_cluster(label, self.hierarchy.clusters[label]._replace(group=group))
        self.hierarchy = self.hierarchy._replace(groups=("",) * (int(groups.max()) + 1))
        self.assign_group_names(range(len(self.hierarchy.groups)))

    def assign_group_names(self, indices: Sequence[int]) -> None:
        """Name the groups at `indices`, distinctly from the other groups and from all clusters."""
        prediction, names = self.predict_sample(), list(self.hierarchy.groups)
        group_names = self.hierarchy.get_group_names()
        used_names = [name for index, name in group_names.items() if index not in indices]
        namings = name_clusters(
            self._phrase_index,
            prediction.groups,
            indices,
            children=prediction.clusters,
            reserved_names=[*used_names, *self.hierarchy.get_cluster_names().values()],
            short_text_names=self._list_short_text_names(prediction.groups, indices),
            score_similarity=self._create_similarity_scorer(prediction.groups, len(names)),
            names_only=True,
        )
        for index, naming in zip(indices, namings, strict=True):
            names[index] = naming.name
        self.hierarchy = self.hierarchy._replace(groups=tuple(names))

    def add_cluster(self, cluster: Cluster) -> int:
        """Add `cluster` under the next unused label, and return that label."""
        label = self.hierarchy.next_label
        self.set_cluster(label, cluster)
        self.hierarchy = self.hierarchy._replace(next_label=label + 1)
        return label

    def add_leaf(self, label: int) -> int:
        """Add a leaf to the cluster `label`, outside its subclusters, and return its node."""
        node = self.hierarchy.next_node
        self.hierarchy = self.hierarchy._replace(leaves=self.hierarchy.leaves | {node: Leaf(label)})
        return node

    def add_routing_rule(self, rule: RoutingRule) -> None:
        """Append `rule`, so that it applies after all others."""
        rules = (*self.hierarchy.routing_rules, rule)
        self.hierarchy = self.hierarchy._replace(routing_rules=rules)

    def _create_similarity_scorer(
        self, labels: IntArray, label_count: int
    ) -> SimilarityScorer | None:
        """Return a scorer of phrases against the centroids of `labels`; None without embeddings."""
        if not (encode := self.encode) or self.features.embeddings is None:
            return None
        centroids = compute_embedding_centroids(self.features, labels, label_count)
        return lambda phrases: encode(phrases) @ centroids.T

    def _list_short_text_names(
        self, clusters: IntArray, labels: Sequence[int]
    ) -> dict[int, ShortTextNames]:
        """Return names for those `labels` of `clusters` that consist mostly of very short texts."""
        texts, copy_counts, names = self.sample.texts, self.sample.copy_counts, {}
        if texts is None or not (is_short := detect_short_texts(texts, copy_counts)).any():
            return {}
        get_children = cache(lambda: self.predict_sample().clusters)
        for label in labels:
            rows = np.flatnonzero((clusters == label) & is_short)
            size = int(copy_counts[clusters == label].sum())
            if copy_counts[rows].sum() > MIN_SHORT_TEXT_FRACTION * size:
                features, weight = self.features.select_rows(rows), self.model.embedding_weight
                _, cosines = compute_centroid_similarities(features, np.zeros_like(rows), 1, weight)
                rows = rows[np.argsort(-cosines, kind="stable")]
                names[label] = list_short_text_names(
                    texts.take(rows).to_pylist(),
                    copy_counts[rows].tolist(),
                    get_children()[rows].tolist(),
                    size,
                )
        return names

    def _list_used_names(self, excluded_parents: Sequence[int] = ()) -> list[str]:
        """Return the names of all clusters, and of the subclusters outside `excluded_parents`.

        The exclusion lets a merged cluster take the name of one of its parts.
        """
        leaves = self.hierarchy.leaves.values()
        names = (leaf.subcluster_name for leaf in leaves if leaf.cluster not in excluded_parents)
        return list(filter(None, [*self.hierarchy.get_cluster_names().values(), *names]))

    @cached_property
    def _phrase_index(self) -> PhraseIndex:
        sample, view = self.sample, self.model.term_view
        counts = sample.raw_features.counts.select_terms(slice(None), view.drop_repeats)
        return build_phrase_index(sample.texts, counts, sample.surface_forms, view.analyzer)
