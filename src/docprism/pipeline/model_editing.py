"""Applies a user's edits to a model. An edit never changes other clusters or their numbers."""

from collections.abc import Mapping
from string import ascii_lowercase
from typing import NamedTuple, TypeVar

import numpy as np

from docprism.cluster.hierarchy.subclusters import fit_split_head
from docprism.cluster.model.cluster_hierarchy import Cluster, Override, Subcluster
from docprism.cluster.model.cluster_model import ClusterModel
from docprism.cluster.model.edits import (
    NEW_GROUP,
    NO_GROUP,
    Adopt,
    Edit,
    Learn,
    Merge,
    Reassign,
    Regroup,
    Rename,
    RenameGroup,
    RenameSubcluster,
    Split,
)
from docprism.cluster.model.heads import LinearHead
from docprism.common.arrays import NO_CLUSTER
from docprism.common.digests import BLANK_DIGEST
from docprism.config.categories import MAX_NAME_LENGTH
from docprism.errors import DocprismError, format_list, prefix_errors
from docprism.pipeline.model_builder import ModelBuilder
from docprism.pipeline.model_teaching import ThemeFinder, adopt_theme, learn_from_moves

Key = TypeVar("Key", int, str)
SPLIT_CHANGED_MESSAGE = (
    "this now gives other parts than when it was made, so later edits could name the wrong ones. "
    "Put back the lines above it, or delete the brackets on its line to accept the new parts."
)


class EditResult(NamedTuple):
    """An edited model, and the edits that were applied."""

    model: ClusterModel
    edits: list[Edit]  # with their outcomes, such as the fingerprint of a split


def edit_model(builder: ModelBuilder, edits: list[Edit], is_pretrained: bool) -> EditResult:
    """Return the model of `builder` after `edits`.

    If `is_pretrained`, it keeps the cluster sizes of its training collection, for comparison.
    """
    applied_edits, theme_finder = list(edits), ThemeFinder(builder, is_pretrained)
    for index, edit in enumerate(edits):
        with prefix_errors(str(edit)):
            match edit:
                case Merge(clusters, name):
                    labels = sorted(_get_label(builder, number) for number in clusters)
                    _merge_clusters(builder, labels)
                    if name:
                        _rename_cluster(builder, labels[0], name)
                case Rename(cluster, name):
                    _rename_cluster(builder, _get_label(builder, cluster), name)
                case RenameSubcluster(subcluster, name):
                    _rename_subcluster(builder, _get_subcluster(builder, subcluster), name)
                case RenameGroup(group, name):
                    _rename_group(builder, _get_group_index(builder, group), name)
                case Regroup(clusters, group):
                    labels = [_get_label(builder, number) for number in clusters]
                    _regroup_clusters(builder, labels, group)
                case Split(cluster, parts, outcome):
                    fingerprint = _split_cluster(builder, _get_label(builder, cluster), parts)
                    if outcome not in (None, fingerprint):
                        raise DocprismError(SPLIT_CHANGED_MESSAGE)
                    applied_edits[index] = Split(cluster, parts, fingerprint)
                case Reassign(_, cluster, digest):
                    label = _get_label(builder, cluster)
                    _reassign_document(builder, digest or BLANK_DIGEST, label)
                case Learn():
                    applied_edits[index] = Learn(learn_from_moves(builder))
                case Adopt(number, name, digest):
                    digest, theme = theme_finder.find_theme(number, digest)
                    label = adopt_theme(builder, theme)
                    if name:
                        _rename_cluster(builder, label, name)
                    applied_edits[index] = Adopt(number, name, digest)
    if edits and not is_pretrained:
        builder.update_leaf_sizes()
        builder.update_fitted_mentions()
    return EditResult(builder.model, applied_edits)


def _get_label(builder: ModelBuilder, number: int) -> int:
    """Return the zero-based label of cluster `number`, or raise DocprismError if there is none."""
    if number - 1 not in builder.hierarchy.clusters:
        numbers = format_list(builder.hierarchy.get_cluster_names(), max_items=40)
        raise DocprismError(f"there is no cluster {number} (there are: {numbers}).")
    return number - 1


def _get_subcluster(builder: ModelBuilder, label: str) -> Subcluster:
    """Return the subcluster with `label`, such as "3a", or raise DocprismError if there is none."""
    parent = _get_label(builder, int(label.rstrip(ascii_lowercase)))
    children = {
        child.label: child
        for child in builder.hierarchy.list_subclusters()
        if child.cluster == parent
    }
    if label not in children:
        available = format_list(children, max_items=40) or "none"
        raise DocprismError(
            f"there is no subcluster {label} (cluster {parent + 1} has: {available})."
        )
    return children[label]


def _get_group_index(builder: ModelBuilder, group: str) -> int:
    """Return the index of the group with the number or name `group`, or raise DocprismError."""
    names = builder.hierarchy.get_group_names()
    index = int(group) - 1 if group.isdecimal() else _find_name(names, group)
    if index is None or index not in names:
        numbers = format_list([index + 1 for index in names], max_items=40) or "none"
        raise DocprismError(
            f"there is no group {group} (there are: {numbers}). "
            "To create one, regroup clusters to 'new' or to a name."
        )
    return index


def _find_name(names: Mapping[Key, str], name: str) -> Key | None:
    """Return the key of `name` in `names`, ignoring case, or None if it is absent."""
    return next((key for key, other in names.items() if other.casefold() == name.casefold()), None)


def _validate_name(name: str, names: Mapping[Key, str], own_key: Key, level: str) -> None:
    """Raise DocprismError if `name` is too long, or is in `names` under another key than `own_key`.

    `names` are those of one `level`, such as "group", by the keys that the user sees.
    """
    if len(name) > MAX_NAME_LENGTH:
        raise DocprismError(f"a name may have {MAX_NAME_LENGTH} characters. Shorten it.")
    if (key := _find_name(names, name)) not in (None, own_key):
        alternative = ", or merge the two" if level == "cluster" else ""
        raise DocprismError(f"{level} {key} has that name. Choose another{alternative}.")


def _merge_clusters(builder: ModelBuilder, labels: list[int]) -> None:
    """Merge the sorted `labels` into the first. A cluster without subclusters becomes one."""
    if len(labels) < 2:
        raise DocprismError("name at least two different clusters.")
    hierarchy = builder.hierarchy
    target, *removed = labels
    parent_labels = {subcluster.cluster for subcluster in hierarchy.list_subclusters()}
    # Subclusters are lettered in leaf order, so the target's come first and keep their letters.
    leaves = dict(sorted(hierarchy.leaves.items(), key=lambda item: item[1].cluster in removed))
    parts = [hierarchy.clusters[label] for label in labels]
    user_names = {*hierarchy.user_names, *(part.name for part in parts if part.named_by_user)}
    owners: dict[str, int] = {}  # the former cluster of each subcluster name
    for node, leaf in leaves.items():
        if (label := leaf.cluster) in labels:
            name = (
                leaf.subcluster_name if label in parent_labels else hierarchy.clusters[label].name
            )
            # A name identifies a subcluster within its cluster, so equal names get a suffix.
            while name and owners.setdefault(name.casefold(), label) != label:
                user_names.add(name := f"{name} ({label + 1})")
            leaves[node] = leaf._replace(cluster=target, subcluster_name=name)

    name_source = next((part for part in parts if part.named_by_user), parts[0])
    clusters = {
        label: cluster for label, cluster in hierarchy.clusters.items() if label not in removed
    }
    group = next((part.group for part in parts if part.group != NO_CLUSTER), NO_CLUSTER)
    clusters[target] = name_source._replace(
        group=group,
        stability=None,
        is_category=any(part.is_category for part in parts),
        validation=None,
    )
    builder.hierarchy = hierarchy._replace(
        leaves=leaves, clusters=clusters, user_names=frozenset(user_names)
    )
    builder.assign_names([target])


def _rename_cluster(builder: ModelBuilder, label: int, name: str) -> None:
    """Set the name of cluster `label` to `name`, which no other cluster may have."""
    _validate_name(name, builder.hierarchy.get_cluster_names(), label + 1, "cluster")
    renamed = builder.hierarchy.clusters[label]._replace(name=name, named_by_user=True)
    builder.set_cluster(label, renamed)


def _rename_subcluster(builder: ModelBuilder, subcluster: Subcluster, name: str) -> None:
    """Set the name of `subcluster` to `name`, which none of its siblings may have."""
    hierarchy = builder.hierarchy
    siblings = {
        child.label: child.name
        for child in hierarchy.list_subclusters()
        if child.cluster == subcluster.cluster
    }
    _validate_name(name, siblings, subcluster.label, "subcluster")
    builder.hierarchy = hierarchy._replace(user_names=hierarchy.user_names | {name})
    nodes = _get_subcluster_nodes(builder, subcluster.cluster)[subcluster.name]
    _set_subcluster_name(builder, nodes, name)


def _rename_group(builder: ModelBuilder, index: int, name: str) -> None:
    """Set the name of the group at `index` to `name`, which no other group may have."""
    hierarchy = builder.hierarchy
    names = {group + 1: other for group, other in hierarchy.get_group_names().items()}
    _validate_name(name, names, index + 1, "group")
    groups = (*hierarchy.groups[:index], name, *hierarchy.groups[index + 1 :])
    builder.hierarchy = hierarchy._replace(groups=groups, user_names=hierarchy.user_names | {name})


def _regroup_clusters(builder: ModelBuilder, labels: list[int], group: str) -> None:
    """Move the clusters `labels` to `group`, which is as in `Regroup`.

    The groups that gain or lose a cluster get new names, unless the user named them.
    """
    hierarchy = builder.hierarchy
    is_name = not group.isdecimal() and group not in (NEW_GROUP, NO_GROUP)
    if group == NO_GROUP:
        index = NO_CLUSTER
    elif group == NEW_GROUP or (is_name and _find_name(hierarchy.get_group_names(), group) is None):
        index = len(hierarchy.groups)
        builder.hierarchy = hierarchy._replace(groups=(*hierarchy.groups, ""))
    else:
        index = _get_group_index(builder, group)
    changed_groups = set[int]()
    for label in labels:
        if (cluster := hierarchy.clusters[label]).group != index:
            changed_groups |= {cluster.group, index}
            builder.set_cluster(label, cluster._replace(group=index))
    if is_name:
        _rename_group(builder, index, builder.hierarchy.groups[index] or group)
    names, user_names = builder.hierarchy.get_group_names(), builder.hierarchy.user_names
    builder.assign_group_names(
        [key for key in names if key in changed_groups and names[key] not in user_names]
    )


def _split_cluster(builder: ModelBuilder, label: int, part_count: int) -> str:
    """Split cluster `label` into `part_count` clusters, and return the outcome's fingerprint.

    The largest part keeps the label, and the name if the user set it.
    """
    members = np.flatnonzero(builder.predict_sample().clusters == label)
    if part_count < 2:
        raise DocprismError("a split needs 2 parts or more.")
    features, weight = builder.features.select_rows(members), builder.model.embedding_weight
    head = fit_split_head(features, weight, part_count) if part_count <= len(members) else None
    if head is None:
        raise DocprismError(
            f"its {len(members):,} distinct documents are too few or too alike "
            f"for {part_count} parts. Ask for fewer, or move documents one by one."
        )
    cluster = builder.hierarchy.clusters[label]
    new_labels = [builder.add_cluster(Cluster(group=cluster.group)) for _ in range(part_count - 1)]
    labels = [label, *new_labels]
    builder.set_cluster(label, cluster._replace(stability=None, validation=None))
    if builder.hierarchy.user_names.isdisjoint(_get_subcluster_nodes(builder, label)):
        builder.add_split_node(builder.hierarchy.get_leaf_nodes(label), head, members, labels)
    else:
        _split_subclusters(builder, head, labels)
    builder.assign_names(labels)
    builder.create_subclusters(
        [part for part in labels if not any(_get_subcluster_nodes(builder, part))]
    )
    return builder.compute_fingerprint(members)[:8]


def _split_subclusters(builder: ModelBuilder, head: LinearHead, labels: list[int]) -> None:
    """Split each subcluster of `labels[0]` by `head` among `labels`. The largest part is named.

    A cluster keeps these subclusters only if the user named one. If it gets a single one, which
    is most of it, it takes that name instead.
    """
    sample_nodes = builder.predict_sample().nodes
    for name, source_nodes in _get_subcluster_nodes(builder, labels[0]).items():
        members = np.flatnonzero(np.isin(sample_nodes, source_nodes))
        nodes = builder.add_split_node(source_nodes, head, members, labels)
        largest_node = max(nodes, key=lambda node: builder.hierarchy.leaves[node].size)
        _set_subcluster_name(builder, [largest_node], name)
    hierarchy = builder.hierarchy
    for label, size in zip(labels, hierarchy.compute_cluster_sizes()[labels], strict=True):
        nodes_by_name = _get_subcluster_nodes(builder, label)
        names = list(filter(None, nodes_by_name))
        keeps_subclusters = not hierarchy.user_names.isdisjoint(names)
        if (
            keeps_subclusters
            and len(names) == 1
            and 2 * hierarchy.leaves[nodes_by_name[names[0]][0]].size > size
            and not hierarchy.clusters[label].named_by_user
            and _find_name(builder.hierarchy.get_cluster_names(), names[0]) in (None, label + 1)
        ):
            _rename_cluster(builder, label, names[0])
            keeps_subclusters = False
        if not keeps_subclusters:
            _set_subcluster_name(builder, hierarchy.get_leaf_nodes(label), "")


def _get_subcluster_nodes(builder: ModelBuilder, label: int) -> dict[str, list[int]]:
    """Return the leaf nodes of cluster `label` by subcluster name, with "" for no subcluster."""
    nodes: dict[str, list[int]] = {}
    for node in builder.hierarchy.get_leaf_nodes(label):
        nodes.setdefault(builder.hierarchy.leaves[node].subcluster_name, []).append(node)
    return nodes


def _set_subcluster_name(builder: ModelBuilder, nodes: list[int], name: str) -> None:
    """Set the subcluster name of the leaves `nodes` to `name`."""
    leaves = builder.hierarchy.leaves
    renamed = {node: leaves[node]._replace(subcluster_name=name) for node in nodes}
    builder.hierarchy = builder.hierarchy._replace(leaves=leaves | renamed)


def _reassign_document(builder: ModelBuilder, digest: int, label: int) -> None:
    """Route the document with `digest` to cluster `label`, outside any of its subclusters."""
    hierarchy, digests = builder.hierarchy, np.array([digest], np.uint64)
    match hierarchy.routing_rules:
        # Consecutive reassignments to one cluster use a single routing rule.
        case (*rules, Override(earlier, node, False)) if hierarchy.leaves[node][:2] == (label, ""):
            builder.hierarchy = hierarchy._replace(routing_rules=tuple(rules))
            builder.add_routing_rule(Override(np.union1d(earlier, digests), node))
        case _:
            builder.add_routing_rule(Override(digests, builder.add_leaf(label)))
