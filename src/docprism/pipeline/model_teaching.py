"""The edits that extend a model to further documents: learning from moves, adopting a theme."""

from collections import Counter

import numpy as np

from docprism.cluster import corrections
from docprism.cluster.features import Features
from docprism.cluster.model.cluster_hierarchy import Cluster, Override, Redirect
from docprism.cluster.model.cluster_model import ClusterModel
from docprism.cluster.model.heads import LinearHead
from docprism.cluster.model.vocabulary import extend_vocabulary
from docprism.common.arrays import NO_CLUSTER, BoolArray, FloatArray, IntArray
from docprism.errors import DocprismError
from docprism.pipeline.model_builder import ModelBuilder
from docprism.pipeline.theme_discovery import Theme, discover_themes

MIN_PROBABILITY = 1e-9


def learn_from_moves(builder: ModelBuilder) -> int:
    """Make the moved documents of `builder` examples, and move the documents that are like them.

    Return how many other documents of the sample changed cluster, with their copies.
    """
    hierarchy, digests = builder.hierarchy, builder.features.digests
    is_fixed = np.isin(digests, hierarchy.list_fixed_digests())
    rules = hierarchy.routing_rules
    moves = [rule for rule in rules if isinstance(rule, Override) and not rule.is_example]
    if not moves:
        raise DocprismError("there is no new move to learn from. Move some documents first.")
    is_moved = np.isin(digests, np.concatenate([move.digests for move in moves]))
    if builder.sample.parents and not is_moved.any():
        raise DocprismError("it learns from moved passages. Move some first, each as ID@START.")
    clusters = builder.predict_sample().clusters
    free_rules = tuple(rule for rule in rules if not isinstance(rule, Override))
    free_model = builder.model._replace(
        hierarchy=hierarchy._replace(routing_rules=free_rules, outlier_detector=None)
    )
    free_clusters = free_model.predict_clusters(builder.features).clusters
    is_corrected = is_moved & (free_clusters != clusters) & (free_clusters != NO_CLUSTER)
    pairs = Counter(
        zip(*np.array([free_clusters, clusters])[:, is_corrected].tolist(), strict=True)
    )
    example_rules = (
        rule._replace(is_example=True) if isinstance(rule, Override) else rule for rule in rules
    )
    builder.hierarchy = hierarchy._replace(routing_rules=tuple(example_rules))
    # A document follows the first rule that claims it, so the best supported comes first.
    for source, target in sorted(pairs, key=lambda pair: (-pairs[pair], pair)):
        rows = _select_rows(free_clusters == source, is_fixed)
        features = builder.features.select_rows(rows)
        log_odds = _compute_log_odds(free_model, features, source, target)
        is_positive = clusters[rows] == target
        head = corrections.fit_correction_head(features, log_odds, is_fixed[rows], is_positive)
        source_nodes = hierarchy.get_leaf_nodes(source)
        builder.add_routing_rule(Redirect(source_nodes, head, builder.add_leaf(target)))
    builder.assign_names(
        sorted({target for _, target in pairs if not hierarchy.clusters[target].terms})
    )
    return int(builder.sample.copy_counts[builder.predict_sample().clusters != clusters].sum())


def _compute_log_odds(
    model: ClusterModel, features: Features, source: int, target: int
) -> FloatArray:
    """Return how much `model` prefers the label `target` to leaving `features` at `source`."""
    if isinstance(model.head, LinearHead) and model.head.has_background:
        # A passage that is about no category stays at `source`, where it is no mention.
        posteriors = model.predict_component_probabilities(features)
        probabilities = model.hierarchy.sum_cluster_probabilities(posteriors)
        probabilities[:, source] += np.maximum(1 - posteriors.sum(axis=1), 0)
    else:
        probabilities = model.predict_label_probabilities(features)
    probabilities += MIN_PROBABILITY
    log_odds: FloatArray = np.log(probabilities[:, target] / probabilities[:, source])
    return log_odds


class ThemeFinder:
    """Looks up the themes that edits adopt.

    Every adoption renumbers the themes. Numbers are those before the first edit that has no
    digest yet, since that is the list which the user saw.
    """

    def __init__(self, builder: ModelBuilder, is_pretrained: bool) -> None:
        self._builder, self._is_pretrained = builder, is_pretrained
        self._numbered_digests: list[int] | None = None
        self._themes_by_digest: dict[int, Theme] = {}

    def find_theme(self, number: int, digest: int | None) -> tuple[int, Theme]:
        """Return the digest that identifies a theme, and the theme: `digest`, or else `number`."""
        if not self._is_pretrained:
            raise DocprismError("there are no themes, since only a run with 'model' proposes them.")
        current_themes = self._discover_themes()
        self._themes_by_digest |= current_themes
        if digest is None:
            if self._numbered_digests is None:
                self._numbered_digests = list(current_themes)
            if not 0 < number <= len(self._numbered_digests):
                raise DocprismError(
                    f"there is no theme {number}: themes.csv lists {len(self._numbered_digests)}."
                )
            digest = self._numbered_digests[number - 1]
        if digest not in self._themes_by_digest:
            raise DocprismError("that theme is no longer proposed. Remove this line.")
        return digest, self._themes_by_digest[digest]

    def _discover_themes(self) -> dict[int, Theme]:
        """Return the themes of the current model, by the digest of their first document."""
        builder = self._builder
        outliers = builder.model.predict_clusters(builder.features).outliers
        themes = discover_themes(builder.model, builder.sample, outliers)
        return {int(builder.features.digests[theme.rows[0]]): theme for theme in themes}


def adopt_theme(builder: ModelBuilder, theme: Theme) -> int:
    """Add a cluster for the documents of `theme` and their like, and return its label."""
    raw_features = builder.sample.raw_features
    builder.replace_model(extend_vocabulary(builder.model, raw_features, theme.rows))
    is_member = np.isin(np.arange(len(raw_features.digests)), theme.rows)
    rows = _select_rows(np.ones(len(is_member), bool), is_member)
    head = corrections.fit_binary_head(builder.features.select_rows(rows), is_member[rows])
    source_nodes = list(builder.hierarchy.leaves)
    used_names = map(str.casefold, builder.hierarchy.get_cluster_names().values())
    name = "" if theme.name.casefold() in used_names else theme.name
    label = builder.add_cluster(Cluster(name, named_by_user=bool(name)))
    builder.add_routing_rule(Redirect(source_nodes, head, builder.add_leaf(label)))
    builder.assign_names([label])
    return label


def _select_rows(is_candidate: BoolArray, is_preferred: BoolArray) -> IntArray:
    """Return a bounded sample of the `is_candidate` rows. Up to half are `is_preferred` ones."""
    limit = corrections.MAX_DOCUMENT_COUNT
    preferred = np.flatnonzero(is_candidate & is_preferred)[: limit // 2]
    others = np.flatnonzero(is_candidate & ~is_preferred)[: limit - len(preferred)]
    return np.union1d(preferred, others)
