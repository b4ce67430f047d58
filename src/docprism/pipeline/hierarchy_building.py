"""Builds a fitted model's hierarchy: clusters, names, subclusters, groups and outlier detection."""

import numpy as np

from docprism.cluster.hierarchy.groups import find_groups
from docprism.cluster.model.cluster_hierarchy import (
    Cluster,
    ClusterHierarchy,
    Leaf,
    Override,
    Validation,
)
from docprism.cluster.outliers import fit_outlier_detector
from docprism.common.arrays import NO_CLUSTER, FloatArray, IntArray
from docprism.config.categories import normalize_category_name
from docprism.pipeline.category_fitting import CategoryFit
from docprism.pipeline.model_builder import ModelBuilder


def build_flat_hierarchy(
    builder: ModelBuilder, stability: FloatArray | None, category_fit: CategoryFit | None
) -> None:
    """Give `builder` a cluster for each component that has documents, with its `stability`.

    The categories of `category_fit` are the first clusters, and the others follow by size.
    """
    hierarchy = ClusterHierarchy.create_flat(0)
    if category_fit:
        hierarchy = _create_category_hierarchy(category_fit)
    category_components = np.arange(len(hierarchy.leaves))
    order = _sort_components(builder)
    order = np.append(category_components, order[order >= len(category_components)])
    model = builder.model
    builder.model = model._replace(
        head=model.head.select_components(order),
        terms_only_head=model.terms_only_head and model.terms_only_head.select_components(order),
        hierarchy=hierarchy,
    )
    for node, component in enumerate(order):
        if node not in hierarchy.leaves:
            builder.add_leaf(builder.add_cluster(Cluster()))
        if stability is not None and np.isfinite(stability[component]):
            label = builder.hierarchy.leaves[node].cluster
            cluster = builder.hierarchy.clusters[label]
            builder.set_cluster(
                label, cluster._replace(stability=round(float(stability[component]), 3))
            )


def complete_hierarchy(builder: ModelBuilder) -> None:
    """Add names, subclusters, groups and outlier detection to the flat hierarchy of `builder`."""
    labels = [leaf.cluster for leaf in builder.hierarchy.leaves.values()]
    builder.update_leaf_sizes()
    builder.assign_names(labels)
    builder.create_subclusters(labels)
    prediction, weight = builder.predict_sample(), builder.model.embedding_weight
    has_cluster = prediction.clusters >= 0
    features = builder.features.select_rows(has_cluster)
    if not builder.hierarchy.groups:
        groups = find_groups(features, prediction.clusters[has_cluster], weight)
        if groups is not None:
            builder.assign_groups(groups)
    leaves = np.unique(prediction.nodes[has_cluster], return_inverse=True)[1]
    detector = fit_outlier_detector(features, leaves, weight)
    builder.hierarchy = builder.hierarchy._replace(outlier_detector=detector)


def _sort_components(builder: ModelBuilder) -> IntArray:
    """Return the components of `builder` that have documents, largest first."""
    components = builder.predict_sample().clusters
    nonempty, first_rows = np.unique(components, return_index=True)
    sizes = np.bincount(components + 1, builder.sample.copy_counts)[nonempty + 1]
    order: IntArray = nonempty[np.lexsort((first_rows, -sizes))]
    return order[order >= 0]


def _create_category_hierarchy(category_fit: CategoryFit) -> ClusterHierarchy:
    """Return a cluster for each category, with a leaf if it is matched, and rules for examples."""
    categories, examples = category_fit.codebook.categories, category_fit.codebook.examples
    group_indices: dict[str, int] = {}
    groups, clusters = list[str](), {}
    for label, category in enumerate(categories):
        key = normalize_category_name(category.group)
        if key and group_indices.setdefault(key, len(groups)) == len(groups):
            groups.append(category.group)
        counts = category_fit.assignment.validation_counts[label]
        clusters[label] = Cluster(
            category.name,
            group_indices.get(key, NO_CLUSTER),
            named_by_user=True,
            is_category=True,
            validation=Validation(*map(int, counts)) if counts[0] else None,
            overlaps=tuple(np.flatnonzero(category_fit.assignment.is_overlapping[label]).tolist()),
        )
    leaves = dict(enumerate(map(Leaf, category_fit.list_matched_categories().tolist())))
    rules = tuple(
        Override(digests, node, is_example=True)
        for node, leaf in leaves.items()
        if len(digests := examples.digests[examples.categories == leaf.cluster])
    )
    hierarchy = ClusterHierarchy(
        clusters, leaves, len(categories), (), tuple(groups), None, frozenset(groups)
    )
    if category_fit.has_passages:
        return hierarchy._replace(coded_documents=rules)
    return hierarchy._replace(routing_rules=rules)
