"""Assigns the search's documents to the user's categories, and joins those with new clusters."""

from typing import NamedTuple

import numpy as np

from docprism.cluster.search.category_prior import CategoryProblem, Vectors
from docprism.cluster.search.category_search import CategoryAssignment, assign_categories
from docprism.cluster.search.classifier import Clustering
from docprism.cluster.search.multinomial import compute_term_weights
from docprism.cluster.search.multiple_instance import Bags
from docprism.cluster.search.passage_categories import assign_passage_categories
from docprism.cluster.search.search_features import SearchFeatures
from docprism.common.arrays import NO_CLUSTER, DigestArray, FloatArray, IntArray, scale_rows
from docprism.decomposition.term_weighting import compute_idf
from docprism.pipeline.category_guide import CategoryGuide, CodedDocuments
from docprism.pipeline.codebook import Codebook

MEMBERSHIP_FLOOR = 1e-6
PASSAGE_STEP_COUNT = 6  # the categories of passages are noisy, so their head stops early


class CategoryFit(NamedTuple):
    """A codebook, and the categories that it gives to the search's documents."""

    codebook: Codebook
    assignment: CategoryAssignment
    has_passages: bool = False

    def list_matched_categories(self) -> IntArray:
        """Return the ascending indices of the categories that have documents."""
        labels = np.unique(self.assignment.memberships.argmax(axis=1))
        if self.has_passages:  # an example may have more categories than passages
            labels = np.union1d(labels, self.codebook.examples.categories)
        return labels[labels < len(self.codebook.categories)]


def fit_categories(
    guide: CategoryGuide,
    features: SearchFeatures,
    embeddings: FloatArray | None,
    digests: DigestArray,
    seed: int,
) -> CategoryFit:
    """Return the categories of `guide` for the documents with these `digests`.

    `features` and `embeddings` have a row for each of them.
    """
    codebook, idf = guide.codebook, compute_idf(features.counts)
    category_count, examples = len(codebook.categories), codebook.examples
    if embeddings is None:
        embeddings = np.zeros((len(digests), 0), np.float32)
    name_embeddings = guide.name_embeddings
    if name_embeddings is None or not embeddings.size:
        name_embeddings = np.zeros((category_count, embeddings.shape[1]), np.float32)
    labels = np.full(len(digests), NO_CLUSTER)
    is_example = np.isin(digests, examples.digests) & (guide.coded_documents is None)
    labels[is_example] = examples.categories[np.searchsorted(examples.digests, digests[is_example])]
    graph = features.neighbor_graph
    problem = CategoryProblem(
        features,
        scale_rows(graph, 1 / np.maximum(graph.sum(axis=1), 1e-9)),
        Vectors(compute_term_weights(features.counts, idf), embeddings),
        Vectors(compute_term_weights(guide.name_counts, idf), name_embeddings),
        labels[:, None] == np.arange(category_count),
        codebook.discovers_clusters,
    )
    if guide.coded_documents is None:
        return CategoryFit(codebook, assign_categories(problem, seed))
    bags = _build_bags(guide.coded_documents, digests)
    return CategoryFit(codebook, assign_passage_categories(problem, bags, seed), has_passages=True)


def _build_bags(coded_documents: CodedDocuments, digests: DigestArray) -> Bags:
    """Return `coded_documents` with their passages as indices into the search's `digests`."""
    passages, is_coded = coded_documents
    is_known, order = np.isin(passages.digests, digests), np.argsort(digests)
    rows = order[np.searchsorted(digests[order], passages.digests[is_known])]
    document_rows, parents = np.unique(passages.parents[is_known], return_inverse=True)
    return Bags(rows, parents, is_coded[document_rows])


def join_clusterings(
    category_fit: CategoryFit, discovered: Clustering | None, embedding_weight: float
) -> Clustering:
    """Return a clustering into the matched categories, and then the `discovered` clusters.

    Those cover the unmatched rows of `category_fit`. If there are none, such rows form one cluster.
    """
    assignment, matched = category_fit.assignment, category_fit.list_matched_categories()
    targets, stability = assignment.memberships[:, matched], assignment.stability[matched]
    if len(rows := assignment.unmatched_rows):
        parts = discovered.targets if discovered else np.ones((len(rows), 1))
        # Splitting the membership in none would leave each part below a category's.
        scales = assignment.memberships[rows, -1] / parts.max(axis=1)
        new_targets = np.zeros((len(targets), parts.shape[1]), np.float32)
        new_targets[rows] = scales[:, None] * parts
        new_stability = discovered and discovered.stability
        if new_stability is None:
            new_stability = np.full(parts.shape[1], np.nan)
        targets, stability = np.hstack([targets, new_targets]), np.append(stability, new_stability)
    if assignment.has_background:
        targets = np.column_stack([targets, assignment.memberships[:, -1]])
    targets = targets + MEMBERSHIP_FLOOR
    targets /= targets.sum(axis=1, keepdims=True)
    clustering = Clustering(targets.argmax(axis=1), targets, stability, embedding_weight)
    if not category_fit.has_passages:
        return clustering
    return clustering._replace(
        has_background=assignment.has_background, step_count=PASSAGE_STEP_COUNT
    )
