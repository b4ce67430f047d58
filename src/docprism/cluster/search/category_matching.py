"""Which parts of a collection match a category at all, judged on a fine partition of it.

No threshold on one document's similarity holds across collections. The centroid of a cluster is
far less noisy, and it can be compared with the cluster that matches the same category best.
"""

import math
from typing import NamedTuple

import numpy as np

from docprism.cluster.search.annealing import Partition
from docprism.cluster.search.category_prior import CategoryProblem, CategorySimilarities
from docprism.cluster.search.chains import initialize_partition
from docprism.common.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    build_indicator,
    find_largest_indices,
)

# Each chain adds one of these times √n components to those that start at a category.
FREE_COMPONENT_FACTORS = (0.07, 0.14, 0.2, 0.3, 0.4)
FREE_COMPONENTS_PER_CATEGORY = 0.8
SCHEDULE = (1.0, 1.5, 2.0, 3.0, 10.0)
# A component matches if its cosine to the category is within a fraction of the best component's.
MAX_SHORTFALL = 0.34
NEIGHBOR_SHORTFALL = 0.46  # is added if all adjacent components are nearest to that category too
CATEGORY_COUNT_SHORTFALL = 0.03  # times log c is subtracted: many categories are each narrow
NAME_FRACTION = 0.4  # of the shortfall is measured on the name itself, and not on the prototype
MIN_NAME_COSINE = 0.27  # to a component's centroid; below it, a name matches nothing
MIN_EXAMPLE_FRACTION = 0.3  # of a category's examples, with which a component matches it anyway
MIN_EXAMPLE_COUNT = 2


class Matches(NamedTuple):
    """The result of `match_components`."""

    components: IntArray  # (n,)
    is_matched: BoolArray  # (n,), whether the document's component matches a category
    is_present: BoolArray  # (c,), whether anything matches the category


def match_components(
    problem: CategoryProblem,
    similarities: CategorySimilarities,
    chain_index: int,
    rng: np.random.Generator,
) -> Matches:
    """Return a fine partition of `problem`, and what matches what. `chain_index` sets its size."""
    components = _find_components(problem, similarities, chain_index, rng)
    indicator = build_indicator(components, int(components.max()) + 1)
    sums = problem.documents.sum_rows(indicator)
    cosines = indicator @ similarities.values / sums.compute_norms()[:, None]
    centroids = sums.normalize()
    name_cosines = centroids.compute_products(problem.names)
    nearest = cosines.argmax(axis=1)
    shortfalls = _compute_shortfalls(cosines, nearest)
    # A prototype says how a category differs from the others, and with few others that is little.
    name_fractions = np.where(problem.is_example.any(axis=0), 0, NAME_FRACTION)[nearest]
    shortfalls += name_fractions * (_compute_shortfalls(name_cosines, nearest) - shortfalls)

    links = (indicator @ problem.graph @ indicator.T).toarray()
    np.fill_diagonal(links, 0)
    agreement = (links * (nearest[:, None] == nearest)).sum(axis=1) / (links.sum(axis=1) + 1e-3)
    limit = MAX_SHORTFALL - CATEGORY_COUNT_SHORTFALL * math.log(cosines.shape[1])
    is_close = shortfalls <= limit + NEIGHBOR_SHORTFALL * agreement

    example_counts = indicator @ problem.is_example.astype(np.float32)
    min_counts = np.maximum(MIN_EXAMPLE_COUNT, MIN_EXAMPLE_FRACTION * example_counts.sum(axis=0))
    # Without an embedding, a name matches wherever one of its terms occurs.
    min_cosines = np.where(problem.names.embeddings.any(axis=1), MIN_NAME_COSINE, 0)
    is_present = example_counts.any(axis=0) | (name_cosines.max(axis=0) > min_cosines)
    # Keywords such as product codes mean nothing to the encoder.
    is_present |= (centroids.terms @ problem.names.terms.T).toarray().max(axis=0) > MIN_NAME_COSINE
    is_matched = (is_close & is_present[nearest]) | (example_counts >= min_counts).any(axis=1)
    return Matches(components, is_matched[components], is_present)


def _compute_shortfalls(cosines: FloatArray, categories: IntArray) -> FloatArray:
    """Return how far each row of `cosines` is below the best, as a fraction, at `categories`."""
    best_cosines = np.maximum(cosines.max(axis=0)[categories], 1e-9)
    shortfalls: FloatArray = 1 - cosines[np.arange(len(cosines)), categories] / best_cosines
    return shortfalls


def _find_components(
    problem: CategoryProblem,
    similarities: CategorySimilarities,
    chain_index: int,
    rng: np.random.Generator,
) -> IntArray:
    """Return (n,) labels from k-means, with one more component started at each category.

    The annealing ignores the categories, so that no component is drawn to a name.
    """
    n, c = similarities.smoothed.shape
    factor = FREE_COMPONENT_FACTORS[chain_index % len(FREE_COMPONENT_FACTORS)]
    free_count = min(max(2, int(factor * math.sqrt(n) + FREE_COMPONENTS_PER_CATEGORY * c)), n)
    k = c + free_count
    labels = c + initialize_partition(problem.features, free_count, chain_index + 1, rng).labels
    nearest = similarities.smoothed.argmax(axis=1)
    for category in range(c):
        rows = np.flatnonzero(nearest == category)
        top = find_largest_indices(similarities.smoothed[rows, category], max(n // k, 1))
        labels[rows[top]] = category
    partition = Partition(problem.features, labels, k, prior=np.zeros(k, np.float32))
    return np.unique(partition.run_annealing(SCHEDULE, rng).labels, return_inverse=True)[1]
