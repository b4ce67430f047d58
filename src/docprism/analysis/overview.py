"""Summaries of the final clustering, as records for the tables and the report."""

import numpy as np
import pyarrow as pa
from scipy.cluster.hierarchy import leaves_list, linkage

from docprism.analysis.category_review import summarize_categories
from docprism.cluster.features import Features
from docprism.cluster.metrics import build_contingency_table
from docprism.cluster.model.cluster_hierarchy import ClusterHierarchy
from docprism.common.arrays import (
    FloatArray,
    IntArray,
    Record,
    SparseMatrix,
    build_indicator,
    count_document_frequencies,
    merge_columns,
    normalize_rows,
    normalize_sparse_rows,
    replace_values,
)

TYPICAL_DOCUMENT_COUNT = 3
MAX_EXAMPLE_LENGTH = 300  # characters
MAX_LABELS = 100


def compute_centroid_similarities(
    features: Features, clusters: IntArray, cluster_count: int, embedding_weight: float
) -> tuple[FloatArray, FloatArray]:
    """Return the cosines between centroids, and the cosine of each document to its centroid.

    `clusters` has a label below `cluster_count`, or -1, for each row of `features`. Embeddings
    have `embedding_weight` in a cosine, and terms the remainder.
    """
    terms = normalize_sparse_rows(features.term_weights) * np.sqrt(1 - embedding_weight)
    embeddings = (
        np.zeros((len(clusters), 0)) if features.embeddings is None else features.embeddings
    )
    embeddings = embeddings * np.sqrt(embedding_weight)
    indicator = build_indicator(clusters, cluster_count)
    centroids = normalize_rows(np.hstack([(indicator @ terms).toarray(), indicator @ embeddings]))
    entry_clusters = np.repeat(clusters, np.diff(terms.indptr))
    products = replace_values(terms, terms.data * centroids[entry_clusters, terms.indices])
    embedding_cosines = np.vecdot(embeddings, centroids[clusters, terms.shape[1] :])
    return centroids @ centroids.T, (products.sum(axis=1) + embedding_cosines) * (clusters >= 0)


def build_dendrogram(cosines: FloatArray) -> Record:
    """Return the leaf order and the merges of average linkage on `cosines`, of shape (k, k)."""
    if len(cosines) < 3:
        return {"leaves": [], "joins": []}
    merges = linkage(np.maximum(1 - cosines, 0)[np.triu_indices(len(cosines), 1)], "average")
    return {"leaves": leaves_list(merges).tolist(), "joins": merges[:, :3].round(4).tolist()}


def truncate_example(text: str) -> str:
    """Return `text` on one line, truncated at a word boundary to MAX_EXAMPLE_LENGTH."""
    line = " ".join(text[: 20 * MAX_EXAMPLE_LENGTH].split())
    if len(line) <= MAX_EXAMPLE_LENGTH:
        return line
    return line[:MAX_EXAMPLE_LENGTH].rsplit(" ", 1)[0] + "…"


def extract_examples(texts: pa.Array | None, rows: IntArray) -> list[str]:
    """Return the truncated `texts` at `rows`, or an empty list if `texts` is None."""
    return [] if texts is None else list(map(truncate_example, texts.take(rows).to_pylist()))


def summarize_hierarchy(
    hierarchy: ClusterHierarchy, node_weights: SparseMatrix, outlier_clusters: IntArray
) -> Record:
    """Return records of each level of `hierarchy`. A size counts the documents that mention it.

    `node_weights` is (documents, nodes). `outlier_clusters` has the label of each outlier.
    """
    assigned_count = max(int(np.count_nonzero(np.diff(node_weights.indptr))), 1)

    def count_members(labels: IntArray, label_count: int) -> list[Record]:
        counts = count_document_frequencies(
            merge_columns(node_weights, labels, label_count)
        ).tolist()
        return [{"size": count, "share": round(count / assigned_count, 4)} for count in counts]

    cluster_labels, group_labels, subcluster_labels = hierarchy.build_node_table()
    sizes = count_members(cluster_labels, hierarchy.next_label)
    outliers = np.bincount(outlier_clusters + 1, minlength=hierarchy.next_label + 1)[1:].tolist()
    clusters = [
        {"cluster": label + 1, "name": cluster.name, **sizes[label], "stability": cluster.stability}
        | {"terms": list(cluster.terms), "phrases": list(cluster.phrases)}
        | {"group": cluster.group + 1 or None, "outliers": outliers[label]}
        | {"group_name": hierarchy.groups[cluster.group] if cluster.group >= 0 else None}
        for label, cluster in hierarchy.clusters.items()
    ]
    group_sizes = count_members(group_labels, len(hierarchy.groups))
    subclusters = hierarchy.list_subclusters()
    subcluster_sizes = count_members(subcluster_labels, len(subclusters))
    return {
        "clusters": sorted(clusters, key=lambda record: (-record["size"], record["cluster"])),
        "categories": summarize_categories(hierarchy),
        "groups": [
            {"group": group + 1, "name": name, **group_sizes[group]}
            for group, name in hierarchy.get_group_names().items()
        ],
        "subclusters": [
            {"subcluster": child.label, "cluster": child.cluster + 1, "name": child.name, **size}
            for child, size in zip(subclusters, subcluster_sizes, strict=False)
        ],
    }


def build_label_confusion(
    classes: IntArray, class_names: list[str], clusters: IntArray
) -> list[Record]:
    """Return the nonzero cells of the contingency table of `classes` and `clusters`.

    Classes beyond the MAX_LABELS largest are pooled. The list is empty if no class occurs twice.
    """
    sizes = np.bincount(classes + 1, minlength=len(class_names) + 1)[1:]
    if sizes.max(initial=0) < 2:
        return []
    largest = np.sort(np.argsort(-sizes, kind="stable")[:MAX_LABELS])
    rows = np.where(np.isin(classes, largest), np.searchsorted(largest, classes), len(largest))
    table = build_contingency_table(np.where(classes >= 0, rows, -1), clusters)
    row_names = [*(class_names[index][:80] for index in largest), "(other)"]
    return [
        {"value": row_names[row], "cluster": int(label) + 1, "documents": int(table[row, label])}
        for row, label in zip(*np.nonzero(table), strict=True)
    ]
