"""How well each passage matches each of the user's categories, from the categories' names alone.

Unlike a document, a passage is too short to be judged on its own, and many are about no category.
"""

import numpy as np

from docprism.cluster.search.category_prior import CategorySimilarities
from docprism.common.arrays import FloatArray, SparseMatrix

OWN_FRACTION = 0.22  # of a passage's score; the remainder comes from its neighborhood
EXTRA_SMOOTHING_STEP_COUNT = 3
CENTERING = 0.7  # the fraction of the differences between the categories' medians that is removed
# Scores are scaled so that the median passage has 0, and one at MEMBER_QUANTILE has 1.
MEMBER_QUANTILE, NOISE_QUANTILE = 0.99, 0.1
MIN_CLEAR_SCORE = 0.68  # what a passage has above this adds to its category's size
SIZE_WEIGHT = 0.15  # of the logarithm of a category's size, relative to the mean size
SIZE_FLOOR = 0.2  # so that a category with a vague name is not lost
SIZE_CENTERING = 0.32  # the fraction of the largest category's bonus that is subtracted from all
BACKGROUND_SCORE = 0.23
BACKGROUND_NOISE_FACTOR = 1.3  # times the distance of NOISE_QUANTILE from the median, is added
MAX_BACKGROUND_SCORE = 0.9
NAME_PSEUDO_COUNT = 5  # the names weigh as much as this many coded documents
EXAMPLE_BACKGROUND_DROP = 0.4  # the examples show what is in no category
NAME_SCALE, EXAMPLE_SCALE = 8.0, 3.0  # from scores to logits, with no examples and with many


def compute_passage_logits(
    similarities: CategorySimilarities, graph: SparseMatrix, example_count: int
) -> FloatArray:
    """Return the (n, c + 1) logits from `similarities` over `graph`; the last column is for none.

    They include a prior by size, since a few categories usually have most mentions. The larger
    `example_count`, the weaker both are: coded documents tell more than the names.
    """
    values, smoothed = similarities
    for _ in range(EXTRA_SMOOTHING_STEP_COUNT):
        smoothed = graph @ smoothed
    scores = OWN_FRACTION * values + (1 - OWN_FRACTION) * smoothed
    medians = np.median(scores, axis=0)
    scores -= CENTERING * medians + (1 - CENTERING) * medians.mean()
    low, high = np.quantile(scores, (NOISE_QUANTILE, MEMBER_QUANTILE), axis=0).mean(axis=1)
    # A word that is in under one passage of a hundred leaves the quantile at zero.
    scale = max(high, scores.max(axis=0).mean() / 4, 1e-6)
    scores /= scale
    background = min(BACKGROUND_SCORE - BACKGROUND_NOISE_FACTOR * low / scale, MAX_BACKGROUND_SCORE)
    example_weight = example_count / (example_count + NAME_PSEUDO_COUNT)
    scores += (1 - example_weight) * _estimate_size_bonuses(scores)
    background -= example_weight * EXAMPLE_BACKGROUND_DROP
    scores = np.pad(scores, [(0, 0), (0, 1)], constant_values=background)
    logit_scale = NAME_SCALE + example_weight * (EXAMPLE_SCALE - NAME_SCALE)
    logits: FloatArray = (logit_scale * scores).astype(np.float32)
    return logits


def _estimate_size_bonuses(scores: FloatArray) -> FloatArray:
    """Return the (c,) log-prior of the categories, from their clear matches in `scores`."""
    c = scores.shape[1]
    sizes = np.bincount(
        scores.argmax(axis=1), np.maximum(scores.max(axis=1) - MIN_CLEAR_SCORE, 0), c
    )
    log_sizes = np.log(c * sizes / max(sizes.sum(), 1e-9) + SIZE_FLOOR)
    bonuses: FloatArray = SIZE_WEIGHT * (log_sizes - SIZE_CENTERING * log_sizes.max())
    return bonuses
