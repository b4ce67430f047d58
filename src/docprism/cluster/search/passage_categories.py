"""Which passage is about which of the user's categories, from names and from coded documents."""

import numpy as np
from scipy.sparse import csr_array

from docprism.cluster.search.category_matching import match_components
from docprism.cluster.search.category_prior import (
    CategoryProblem,
    CategorySimilarities,
    compute_category_similarities,
)
from docprism.cluster.search.category_search import (
    MIN_UNMATCHED_COUNT,
    CategoryAssignment,
    find_overlaps,
)
from docprism.cluster.search.multiple_instance import Bags, InstanceFeatures, fit_instance_logits
from docprism.cluster.search.passage_prior import compute_passage_logits
from docprism.common.arrays import BoolArray, FloatArray, IntArray, compute_softmax, create_rng

FOLD_COUNT = 5
# The prior standard deviations of the coefficients of unit vectors, and of the intercepts.
EMBEDDING_DEVIATION = 2.5
NEIGHBORHOOD_DEVIATION = 9.0
TERM_DEVIATION = 1.7
TERMS_ONLY_DEVIATION = 5.0
INTERCEPT_DEVIATION = 1.2
SMOOTHING_STEP_COUNT = 4
NEIGHBOR_FRACTION = 0.3  # of a passage's final probabilities
SHARPNESS = 1.5  # the inverse temperature of the memberships
# A mention need not be more probable than not, so a passage leaves its category only by a margin.
UNMATCHED_PENALTY = 1.0
ABSENT_LOGIT = -20.0
MAX_RANDOM_OVERLAP = 1.1  # of the examples' neighborhoods, relative to chance
OVERLAP_SLOPE = 4.0
PARTITION_INDEX = 2  # a partition of medium size, for `match_components`


def assign_passage_categories(
    problem: CategoryProblem, bags: Bags, seed: int
) -> CategoryAssignment:
    """Return the categories of the passages of `problem`, some of which are in coded `bags`."""
    c = bags.is_coded.shape[1]
    similarities = compute_category_similarities(problem)
    logits = compute_passage_logits(similarities, problem.graph, len(bags.is_coded))
    logits[:, :c][:, ~_find_present_categories(problem, similarities, bags, seed)] = ABSENT_LOGIT
    features = _build_features(problem, logits)
    memberships = _predict_memberships(problem, features, bags)
    _constrain_examples(memberships, bags)
    labels = memberships.argmax(axis=1)
    has_background = not problem.allows_unmatched or np.sum(labels == c) < MIN_UNMATCHED_COUNT
    validation, overlaps = _cross_validate(problem, features, bags), find_overlaps(problem, labels)
    return CategoryAssignment(memberships, np.full(c, np.nan), validation, overlaps, has_background)


def _find_present_categories(
    problem: CategoryProblem, similarities: CategorySimilarities, bags: Bags, seed: int
) -> BoolArray:
    """Return the (c,) mask of the categories that occur in `bags`, or match part of `problem`."""
    rng = create_rng(seed, "categories")
    is_present = match_components(problem, similarities, PARTITION_INDEX, rng).is_present
    is_present |= bags.is_coded.any(axis=0)
    return is_present | (not is_present.any() and not problem.allows_unmatched)


def _build_features(problem: CategoryProblem, logits: FloatArray) -> InstanceFeatures:
    """Return `logits`, with the passages' embeddings, their neighborhoods' means and terms."""
    terms, embeddings = problem.documents
    neighborhoods = centered = embeddings - embeddings.mean(axis=0)
    for _ in range(SMOOTHING_STEP_COUNT):
        neighborhoods = problem.graph @ neighborhoods
    intercepts = np.full(len(logits), INTERCEPT_DEVIATION)
    blocks = intercepts, EMBEDDING_DEVIATION * centered, NEIGHBORHOOD_DEVIATION * neighborhoods
    term_deviation = TERM_DEVIATION if embeddings.size else TERMS_ONLY_DEVIATION
    sparse = (term_deviation * terms).astype(np.float32)
    return InstanceFeatures(logits, np.column_stack(blocks).astype(np.float32), sparse)


def _predict_memberships(
    problem: CategoryProblem, features: InstanceFeatures, bags: Bags
) -> FloatArray:
    """Return the (n, c + 1) memberships of all passages, after a fit to `bags`."""
    unlabeled_weight = _estimate_unlabeled_weight(problem, bags)
    probabilities = compute_softmax(fit_instance_logits(features, bags, unlabeled_weight))
    if len(bags.rows):
        probabilities += NEIGHBOR_FRACTION * (problem.graph @ probabilities - probabilities)
    logits = SHARPNESS * np.log(probabilities + 1e-12)
    if problem.allows_unmatched:
        logits[:, -1] -= UNMATCHED_PENALTY
    return compute_softmax(logits)


def _estimate_unlabeled_weight(problem: CategoryProblem, bags: Bags) -> float:
    """Return the weight, from 0 to 1, of the passages of `problem` as negatives beside `bags`.

    Every example has a category, so the categories would take all that no example speaks against.
    That is wrong if they are few, or if the examples are no random sample: their passages then
    have more neighbors in common than chance gives.
    """
    n, (bag_count, c) = len(problem.is_example), bags.is_coded.shape
    if bag_count < 2:
        return 1.0
    indicator = csr_array((np.ones(len(bags.rows)), (bags.parents, bags.rows)), (bag_count, n))
    reach, sizes = indicator @ problem.graph @ problem.graph, indicator.sum(axis=1)
    overlap = (reach.sum(axis=0) ** 2).sum() - (reach.data**2).sum()  # between different documents
    mean_reach = np.full(n, 1 / n) @ problem.graph @ problem.graph
    expected = (sizes.sum() ** 2 - sizes @ sizes) * (mean_reach @ mean_reach)
    excess = max(overlap / max(expected, 1e-9) - MAX_RANDOM_OVERLAP, 0)
    return float(min(1 / c**2 + OVERLAP_SLOPE * excess, 1))


def _constrain_examples(memberships: FloatArray, bags: Bags) -> None:
    """Remove from `memberships`, in place, the categories that a passage's document lacks."""
    is_allowed = np.pad(bags.is_coded, [(0, 0), (0, 1)], constant_values=True)[bags.parents]
    weights = memberships[bags.rows] * is_allowed + 1e-12 * is_allowed
    # A document has each of its categories in some passage: Bayes' rule under a noisy OR.
    present = -np.expm1(bags.sum_passages(np.log1p(-weights[:, :-1].clip(0, 1 - 1e-6))))
    weights[:, :-1] /= np.maximum(present, 1e-12)[bags.parents]
    memberships[bags.rows] = weights / weights.sum(axis=1, keepdims=True)


def _cross_validate(problem: CategoryProblem, features: InstanceFeatures, bags: Bags) -> IntArray:
    """Return the (c, 3) counts of a `Validation`, with each document of `bags` left out once."""
    is_predicted = np.zeros_like(bags.is_coded)
    folds = np.arange(len(is_predicted)) % FOLD_COUNT
    for fold in np.unique(folds):
        memberships = _predict_memberships(problem, features, bags.select_documents(folds != fold))
        held_out = bags.select_documents(folds == fold)
        is_predicted[folds == fold] = _predict_bags(memberships[held_out.rows], held_out, problem)
    masks = bags.is_coded, is_predicted, bags.is_coded & is_predicted
    return np.column_stack([mask.sum(axis=0) for mask in masks])


def _predict_bags(memberships: FloatArray, bags: Bags, problem: CategoryProblem) -> BoolArray:
    """Return the (documents, c) categories of `bags`, whose passages have `memberships`."""
    c = bags.is_coded.shape[1]
    labels = memberships.argmax(axis=1)
    if not problem.allows_unmatched:  # then a document's most probable passage is a mention
        order = np.lexsort((-memberships[:, :c].max(axis=1), bags.parents))
        best_rows = order[np.diff(bags.parents, prepend=-1) > 0]
        labels[best_rows] = memberships[best_rows, :c].argmax(axis=1)
    is_predicted: BoolArray = bags.sum_passages(np.eye(c + 1, c)[labels]) > 0
    return is_predicted
