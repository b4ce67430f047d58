"""The search with the user's categories as a prior: which document belongs to which, or to none.

A category owns as many components of the partition as its size calls for, so that it can be large
and diverse. Each chain leaves out one fold of the examples, which cross-validates the result.
"""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from docprism.cluster.mixture import kmeans
from docprism.cluster.search.annealing import Partition
from docprism.cluster.search.category_matching import match_components
from docprism.cluster.search.category_prior import (
    CategoryProblem,
    CategorySimilarities,
    compute_category_similarities,
)
from docprism.cluster.search.chains import KMEANS_PARAMS
from docprism.cluster.search.classifier import TARGET_INVERSE_TEMPERATURE
from docprism.cluster.search.consensus import compute_cluster_stability
from docprism.common.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    build_indicator,
    compute_softmax,
    create_rng,
    normalize_rows,
)

CHAIN_COUNT = 5
SCHEDULE = (*np.geomspace(1.0, 3.0, 8).tolist(), 10.0)
COMPONENT_SIZE = 2.0  # as a multiple of the mean size of a category
PRIOR_WEIGHT = 4.0  # of a similarity, in units of the log-likelihood
UNMATCHED_LEVEL = 0.6  # from an unrelated document's similarity, 0, to a typical member's, 1
EXAMPLE_SCORE = 1000.0  # outweighs all other scores
SIZE_PRIOR_WEIGHT = 0.15
NEIGHBOR_FRACTION = 0.2  # of a document's final memberships
MIN_OVERLAP_FRACTION = 0.065  # of two categories' edges in the neighbor graph, that join them
MIN_OVERLAP_COUNT = 5.0  # the same, in documents
MIN_SYNONYM_COSINE = 0.85
MIN_UNMATCHED_COUNT = 3  # fewer documents than this form no further cluster


class CategoryAssignment(NamedTuple):
    """The categories of n documents. The index c, after the last category, stands for none."""

    memberships: FloatArray  # (n, c + 1)
    stability: FloatArray  # (c,)
    validation_counts: IntArray  # (c, 3): the fields of `Validation`
    is_overlapping: BoolArray  # (c, c)
    has_background: bool = False  # if true, what is in no category forms no cluster either

    @property
    def unmatched_rows(self) -> IntArray:
        is_unmatched = self.memberships.argmax(axis=1) == len(self.stability)
        return np.flatnonzero(is_unmatched & (not self.has_background))


def assign_categories(problem: CategoryProblem, seed: int) -> CategoryAssignment:
    """Return the mean of CHAIN_COUNT chains on `problem`, in which examples keep their category."""
    rows, categories = np.nonzero(problem.is_example)
    # Consecutive examples of a category fall into different folds.
    folds = np.argsort(np.argsort(categories, kind="stable")) % CHAIN_COUNT
    c = problem.is_example.shape[1]
    memberships = np.zeros((len(problem.is_example), c + 1), np.float32)
    table, partitions = np.zeros((c, c + 1), int), []
    get_full_similarities = cache(partial(compute_category_similarities, problem))
    for index in range(CHAIN_COUNT):
        is_example, is_held_out = problem.is_example.copy(), folds == index
        is_example[rows[is_held_out]] = False
        fold = problem._replace(is_example=is_example)
        similarities = (
            compute_category_similarities(fold) if is_held_out.any() else get_full_similarities()
        )
        result = run_category_chain(fold, similarities, index, seed)
        memberships += result / CHAIN_COUNT
        partitions.append(result.argmax(axis=1))
        np.add.at(table, (categories[is_held_out], partitions[-1][rows[is_held_out]]), 1)
    memberships[rows] = np.eye(c + 1)[categories]
    if np.count_nonzero(memberships.argmax(axis=1) == c) < MIN_UNMATCHED_COUNT:
        memberships[:, c] = 0
    labels = memberships.argmax(axis=1)
    stability = compute_cluster_stability(labels, partitions, c + 1)
    counts = np.column_stack([table.sum(axis=1), table.sum(axis=0)[:c], table.diagonal()])
    return CategoryAssignment(memberships, stability[:c], counts, find_overlaps(problem, labels))


def find_overlaps(problem: CategoryProblem, labels: IntArray) -> BoolArray:
    """Return the (c, c) mask of categories with nearly the same name or many adjacent documents."""
    c = problem.is_example.shape[1]
    indicator = build_indicator(labels, c + 1)[:c]
    cuts, sizes = (indicator @ problem.graph @ indicator.T).toarray(), indicator.sum(axis=1)
    min_cuts = np.maximum(MIN_OVERLAP_FRACTION * (sizes[:, None] + sizes), MIN_OVERLAP_COUNT)
    names = problem.names.embeddings
    is_overlapping: BoolArray = (cuts + cuts.T >= min_cuts) | (
        names @ names.T >= MIN_SYNONYM_COSINE
    )
    np.fill_diagonal(is_overlapping, False)
    return is_overlapping


def run_category_chain(
    problem: CategoryProblem, similarities: CategorySimilarities, chain_index: int, seed: int
) -> FloatArray:
    """Return the (n, c + 1) memberships from one annealing run on `problem`."""
    rng = create_rng(seed, "categories", chain_index)
    matches = match_components(problem, similarities, chain_index, rng)
    n, c = similarities.values.shape
    is_allowed = matches.is_present | ~matches.is_present.any()
    start = np.where(is_allowed, similarities.smoothed, -np.inf).argmax(axis=1)
    if problem.allows_unmatched:
        start[~matches.is_matched] = c
    start = np.where(problem.is_example.any(axis=1), problem.is_example.argmax(axis=1), start)
    labels, owners = _create_components(problem, start, matches.components, rng)
    prior = _compute_prior(similarities.values, start, problem.is_example)[:, owners]

    partition = Partition(problem.features, labels, len(owners))
    for inverse_temperature in SCHEDULE:
        sizes = np.bincount(partition.labels, minlength=len(owners))
        partition.prior = prior + SIZE_PRIOR_WEIGHT * np.log((sizes + 1) / n, dtype=np.float32)
        partition.run_annealing([inverse_temperature], rng)
    probabilities = compute_softmax(TARGET_INVERSE_TEMPERATURE * partition.compute_scores())
    memberships: FloatArray = probabilities @ np.eye(c + 1, dtype=np.float32)[owners]
    memberships += NEIGHBOR_FRACTION * (problem.graph @ memberships - memberships)
    return memberships


def _create_components(
    problem: CategoryProblem, start: IntArray, free_components: IntArray, rng: np.random.Generator
) -> tuple[IntArray, IntArray]:
    """Return each document's component, and each component's category, from the labels `start`.

    A large category is split by k-means. Documents of no category keep their `free_components`.
    """
    c = problem.is_example.shape[1]
    component_size = COMPONENT_SIZE * max(np.count_nonzero(start < c) / c, 1)
    points = normalize_rows(problem.features.init_features[1])
    labels, owners = np.zeros(len(start), int), list[int]()
    for category in np.unique(start).tolist():
        rows = np.flatnonzero(start == category)
        parts: IntArray = np.zeros(len(rows), int)
        if category == c:
            parts = np.unique(free_components[rows], return_inverse=True)[1]
        elif (k := round(len(rows) / component_size)) > 1:
            tiled_points = kmeans.TiledPoints.from_array(points[rows])
            parts = kmeans.fit_kmeans(tiled_points, k, KMEANS_PARAMS, rng).labels
        labels[rows] = len(owners) + parts
        owners += [category] * (int(parts.max()) + 1)
    return labels, np.array(owners)


def _compute_prior(similarities: FloatArray, start: IntArray, is_example: BoolArray) -> FloatArray:
    """Return the (n, c + 1) scores that are added for each category, and for none.

    None scores as a similarity to the nearest category that lies between that of unrelated
    documents and that of the category's members in `start`.
    """
    c = similarities.shape[1]
    is_member = start[:, None] == np.arange(c)
    typical = (similarities * is_member).sum(axis=0) / np.maximum(is_member.sum(axis=0), 1)
    typical = np.where(is_member.any(axis=0), typical, similarities.max(axis=0))
    unrelated = np.quantile(similarities, 0.1, axis=0)
    levels = unrelated + UNMATCHED_LEVEL * (typical - unrelated)
    unmatched = levels[similarities.argmax(axis=1)]
    prior: FloatArray = PRIOR_WEIGHT * np.column_stack([similarities, unmatched])
    prior[:, :c] += EXAMPLE_SCORE * is_example
    return prior.astype(np.float32)
