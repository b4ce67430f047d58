"""Hyperparameters derived from the settings alone. Must not import numerical libraries."""

import math
from collections.abc import Iterable

from docprism.config.settings import Auto, Dimensions, Recipe

AUTO_K_CANDIDATES = (2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 65, 80, 100, 125, 150)
CHAIN_CHUNK_COUNT = 4
AUTO_SVD_RANK = 100
MIN_SVD_RANK = 150


def get_candidate_ks(clusters: tuple[int, ...] | Auto) -> tuple[int, ...]:
    """Return the values of k to try for the setting `clusters`."""
    return AUTO_K_CANDIDATES if clusters == "auto" else clusters


def compute_svd_rank(dims: Dimensions) -> int:
    """Return the SVD rank for `dims` alone, so that adding dims to a grid changes no other cell."""
    if isinstance(dims, str):
        return AUTO_SVD_RANK
    return MIN_SVD_RANK << max(0, math.ceil(math.log2(dims / MIN_SVD_RANK)))


def select_final_recipe(recipes: Iterable[Recipe]) -> Recipe:
    """Return the first of `recipes` with `finish: refine`, or else the first."""
    return min(recipes, key=lambda recipe: recipe.finish != "refine")
