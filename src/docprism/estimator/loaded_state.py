"""The state of a loaded estimator, which has a model and no documents, and its file.

The file is a model file with a second value: the estimator's parameters, and the leaf node and
outlier flag of each fitted document. It holds no text and no id. Other readers ignore that value.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from docprism.analysis.overview import summarize_hierarchy
from docprism.cluster.model.cluster_hierarchy import ClusterHierarchy, Prediction
from docprism.cluster.model.cluster_model import ClusterModel
from docprism.cluster.model.edits import Edit
from docprism.cluster.model.views import EncodeFunction
from docprism.common.arrays import (
    NO_CLUSTER,
    BoolArray,
    IntArray,
    Record,
    SparseMatrix,
    encode_one_hot,
)
from docprism.pipeline.model_builder import ModelBuilder
from docprism.pipeline.model_editing import edit_model
from docprism.storage.file_io import read_metadata, write_atomically
from docprism.storage.model_file import write_model
from docprism.storage.serialization import read_value, read_values, write_values

DOCUMENT_SUMMARY_KEYS = (
    *("curve", "columns", "changes", "themes"),
    *("near_duplicates", "review", "quotations"),
)
COMPANION_KEY = "estimator"  # in the file's metadata, if it has the second value


class Companion(NamedTuple):
    """What an estimator stores beside its model. A workflow's model has none of it."""

    params: Record
    column_attributes: Record  # scikit-learn's attributes for the columns of a count matrix
    nodes: IntArray | None = None
    outliers: BoolArray | None = None
    node_weights: SparseMatrix | None = None  # only with passages


def write_estimator_file(path: Path, model: ClusterModel, companion: Companion) -> None:
    """Write `model` and `companion` to `path`."""
    params, attributes, nodes, outliers, node_weights = companion
    columns = {name: np.asarray(value).tolist() for name, value in attributes.items()}
    record = {"params": params, "columns": columns, "nodes": nodes, "outliers": outliers}
    record["weights"] = node_weights
    with write_atomically(path) as temporary_path:
        write_model(temporary_path, model)
        metadata = read_metadata(temporary_path) | {COMPANION_KEY: True}
        del metadata["value_starts"]
        write_values(temporary_path, [read_value(temporary_path, Record), record], **metadata)


def read_companion(path: Path) -> Companion:
    """Return the companion in the model file `path`, or an empty one if it has none."""
    if not read_metadata(path).get(COMPANION_KEY):
        return Companion({}, {})
    [record] = read_values(path, Record, [1])
    attributes = {
        name: np.array(value, object) if isinstance(value, list) else value
        for name, value in record["columns"].items()
    }
    arrays = record["nodes"], record["outliers"], record.get("weights")
    return Companion(record["params"], attributes, *arrays)


@dataclass(frozen=True, eq=False, repr=False)
class LoadedState:
    """The contents of the file at `path`. `model` is `unedited_model` after `edits`."""

    path: Path
    companion: Companion
    unedited_model: ClusterModel
    model: ClusterModel
    edits: list[Edit] = field(default_factory=list)

    def replace_edits(self, edits: list[Edit], _: EncodeFunction | None) -> "LoadedState":
        """Return a copy with `edits`, none of which may split a cluster or move a document."""
        builder = _DocumentFreeBuilder(self.unedited_model)
        model, edits = edit_model(builder, edits, is_pretrained=True)
        return replace(self, model=model, edits=edits)

    @cached_property
    def prediction(self) -> Prediction | None:
        """The clusters of the fitted documents, without probabilities; None if not stored."""
        nodes, outliers = self.companion.nodes, self.companion.outliers
        if nodes is None or outliers is None:
            return None
        return _build_prediction(self.model.hierarchy, nodes, outliers)

    @property
    def passage_weights(self) -> SparseMatrix | None:
        """`Aggregate.passage_weights` of the fitted documents, if they were stored."""
        return self.companion.node_weights

    @cached_property
    def overview(self) -> Record:
        """The summary of the clusters, in which whatever derives from documents is empty."""
        hierarchy, prediction = self.model.hierarchy, self.prediction
        unknown: Record = {"typical": [], "examples": [], "coverage": None}
        if prediction:
            nodes, weights = prediction.nodes, self.passage_weights
            outlier_clusters = prediction.clusters[prediction.outliers]
        else:
            sizes = [leaf.size for leaf in hierarchy.leaves.values()]
            nodes = np.repeat(np.array(list(hierarchy.leaves), np.int32), sizes)
            weights, outlier_clusters = self.model.fitted_mentions, nodes[:0]
            unknown["outliers"] = None
        weights = encode_one_hot(nodes) if weights is None else weights
        summary = summarize_hierarchy(hierarchy, weights, outlier_clusters)
        summary["clusters"] = [record | unknown for record in summary["clusters"]]
        return summary | {key: [] for key in DOCUMENT_SUMMARY_KEYS}


def _build_prediction(
    hierarchy: ClusterHierarchy, nodes: IntArray, outliers: BoolArray
) -> Prediction:
    """Return the prediction for documents at the leaf `nodes` of `hierarchy`."""
    clusters, groups, subclusters = hierarchy.build_node_table()[:, nodes]
    unknown = np.full(len(nodes), np.nan)
    second_clusters = np.full_like(nodes, NO_CLUSTER)
    return Prediction(clusters, unknown, second_clusters, groups, subclusters, outliers, nodes)


class _DocumentFreeBuilder(ModelBuilder):
    """Names merged clusters and changed groups from the model alone."""

    def __init__(self, model: ClusterModel) -> None:
        self.model, self._original = model, model.hierarchy

    def assign_names(self, labels: Sequence[int]) -> None:
        """Keep the names of the merged `labels`, and interleave their parts' terms and phrases."""
        for label in labels:
            nodes = self.hierarchy.get_leaf_nodes(label)
            part_labels = sorted({self._original.leaves[node].cluster for node in nodes})
            parts = [self._original.clusters[part_label] for part_label in part_labels]
            terms = _interleave([part.terms for part in parts])
            phrases = _interleave([part.phrases for part in parts])
            merged = self.hierarchy.clusters[label]._replace(terms=terms, phrases=phrases)
            self.set_cluster(label, merged)

    def assign_group_names(self, indices: Sequence[int]) -> None:
        """Name the new groups among `indices` by their number. The others keep their names."""
        groups = (name or f"group {index + 1}" for index, name in enumerate(self.hierarchy.groups))
        self.hierarchy = self.hierarchy._replace(groups=tuple(groups))


def _interleave(rankings: list[tuple[str, ...]]) -> tuple[str, ...]:
    """Return the distinct items of `rankings` by rank, as many as the longest one has."""
    items = dict.fromkeys(filter(None, chain(*zip_longest(*rankings))))
    return tuple(items)[: max(map(len, rankings), default=0)]
