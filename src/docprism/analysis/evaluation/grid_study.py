"""Statistics of the grid: cell means, pairwise differences and trends over dimensions."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from docprism.analysis.significance import attach_estimates, estimate_mean
from docprism.common.arrays import Record
from docprism.common.records import group_records

CELL_KEYS = "collection", "recipe", "method", "dims", "k"


def summarize_scores(scores: Sequence[float], key: str) -> Record:
    """Return the mean of `scores` under `key`, and its interval, if any, clipped to [0, 1]."""
    mean, low, high, _ = estimate_mean(scores)
    if low is None or high is None:
        return {key: mean}
    return {key: mean, "ci_low": max(low, 0.0), "ci_high": min(high, 1.0)}


def summarize_cells(replicates: Iterable[Record]) -> list[Record]:
    """Return the first of each cell's `replicates`, with the NMI of all and their interval."""
    cells = []
    for group in group_records(replicates, *CELL_KEYS).values():
        scores: list[Any] = [replicate.get("nmi") for replicate in group]
        cell = group[0] | {"repeats": len(group), "scores": []}
        if None not in scores:
            cell |= {"scores": scores} | summarize_scores(scores, "nmi_mean")
        cells.append(cell)
    return cells


def build_pair_columns(first: Record, second: Record) -> Record:
    """Return the recipe and method of `first` and `second`, with the suffixes _a and _b."""
    sides = {"a": first, "b": second}
    return {f"{key}_{side}": sides[side][key] for side in sides for key in ("recipe", "method")}


def compare_cells(cells: Sequence[Record]) -> list[Record]:
    """Return paired t tests of `cells` with equal dims and k that share a recipe or a method."""
    records, estimates = [], []
    scored = [cell for cell in cells if cell["scores"]]
    for (collection, dims, k), group in group_records(scored, "collection", "dims", "k").items():
        key_columns = {"collection": collection, "dims": dims, "k": k}
        for first, second in combinations(group, 2):
            if first["recipe"] == second["recipe"] or first["method"] == second["method"]:
                records.append(key_columns | build_pair_columns(first, second))
                estimates.append(estimate_mean(np.subtract(first["scores"], second["scores"])))
    return attach_estimates(records, estimates, "difference")


def fit_dimension_trends(cells: Sequence[Record]) -> list[Record]:
    """Return t tests of the slope of NMI against log2(dims) in `cells`, fitted per replicate."""
    records, estimates = [], []
    keys = "collection", "recipe", "method", "k"
    for group in group_records([cell for cell in cells if cell["scores"]], *keys).values():
        if len(group) > 1:
            log_dims = np.log2([cell["dims"] for cell in group])
            slopes = np.polyfit(log_dims, [cell["scores"] for cell in group], 1)[0]
            records.append({key: group[0][key] for key in keys})
            estimates.append(estimate_mean(slopes))
    return attach_estimates(records, estimates, "slope")
