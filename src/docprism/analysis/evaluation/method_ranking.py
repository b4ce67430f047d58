"""Ranking by NMI, per collection, of the final clustering, external partitions and the grid."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from statistics import fmean

import numpy as np

from docprism.analysis.evaluation.grid_study import build_pair_columns, summarize_scores
from docprism.analysis.significance import SIGNIFICANCE_LEVEL, attach_estimates, estimate_difference
from docprism.common.arrays import Record
from docprism.common.records import group_records

FINAL_CLUSTERING_METHOD = "answer"
METHOD_KEYS = "collection", "recipe", "method"
AVERAGED_KEYS = "k", "ami", "nmi_assigned", "unassigned", "labelled", "cells"
TIE_TOLERANCE = 1e-9


def format_method_name(record: Record) -> str:
    """Return the display name of `record`'s method. Only a grid method's name has a colon."""
    if record["recipe"] is None or record["method"] == FINAL_CLUSTERING_METHOD:
        return str(record["method"])
    return f"{record['recipe']}: {record['method'].upper()}"


def build_replicate_record(scores: Record) -> Record:
    """Return the ranking's columns from `scores`, the result of `score_final_clustering`."""
    return {
        "nmi": scores.get("nmi_all"),
        "ami": scores.get("ami_all"),
        "nmi_assigned": scores.get("nmi"),
        "labelled": scores["labelled_all"],
        "k": scores["k"],
        "unassigned": scores["unassigned"],
    }


def build_grid_replicates(cells: Iterable[Record]) -> Iterator[Record]:
    """Yield each method's mean over `cells` per repeat; choosing the best cell would use labels."""
    scored = [cell for cell in cells if cell["scores"]]
    for group in group_records(scored, *METHOD_KEYS).values():
        common_columns = {key: group[0][key] for key in METHOD_KEYS}
        common_columns |= {"cells": len(group), "labelled": group[0]["labelled"]}
        for repeat, scores in enumerate(zip(*(cell["scores"] for cell in group), strict=True)):
            record = common_columns | {"repeat": repeat, "nmi": fmean(scores)}
            if repeat == 0:
                record["k"] = fmean(cell["effective_k"] for cell in group)
                record["ami"] = fmean(cell["ami"] for cell in group)
            yield record


def rank_methods(replicates: Iterable[Record]) -> tuple[list[Record], list[Record]]:
    """Return a row per collection and method of `replicates`, best first, and pairwise tests."""
    ranking, all_pairs = [], []
    scored = [replicate for replicate in replicates if replicate["nmi"] is not None]
    for group in group_records(scored, "collection").values():
        rows = list(map(_summarize_method, group_records(group, *METHOD_KEYS).values()))
        rows.sort(key=lambda row: -row["nmi"])
        pairs = _compare_methods(rows)
        ranks = compute_ranks(np.array([row["nmi"] for row in rows]))
        # The first pairs compare the best method with each of the others.
        p_values = [None, *(pair["p_adjusted"] for pair in pairs)]
        ranking += [
            row | {"rank": rank, "standing": _classify_gap(rows[0]["nmi"] - row["nmi"], p_value)}
            for row, rank, p_value in zip(rows, ranks, p_values, strict=False)
        ]
        all_pairs += pairs
    return ranking, all_pairs


def compute_ranks(scores: np.ndarray) -> list[float]:
    """Return the rank of each of `scores`, 1 for the highest. Ties get their average rank."""
    differences = scores[None, :] - scores[:, None]
    higher_counts = (differences > TIE_TOLERANCE).sum(axis=1)
    tie_counts = (abs(differences) <= TIE_TOLERANCE).sum(axis=1)
    return [float(rank) for rank in higher_counts + (tie_counts + 1) / 2]


def _summarize_method(replicates: list[Record]) -> Record:
    scores = [replicate["nmi"] for replicate in replicates]
    row = {key: replicates[0][key] for key in METHOD_KEYS} | summarize_scores(scores, "nmi")
    for key in AVERAGED_KEYS:
        if values := [record[key] for record in replicates if record.get(key) is not None]:
            mean = fmean(values)
            row[key] = int(mean) if mean.is_integer() else mean
    return row | {"repeats": len(scores), "scores": scores}


def _compare_methods(rows: Sequence[Record]) -> list[Record]:
    """Return Welch's t test of each pair of `rows`, which belong to one collection."""
    records, estimates = [], []
    for first, second in combinations(rows, 2):
        records.append({"collection": first["collection"]} | build_pair_columns(first, second))
        estimates.append(estimate_difference(first["scores"], second["scores"]))
    return attach_estimates(records, estimates, "difference")


def _classify_gap(nmi_gap: float, p_value: float | None) -> str:
    """Return the `standing` column of a method that is `nmi_gap` below the best."""
    if nmi_gap <= TIE_TOLERANCE:
        return "best"
    if p_value is None:
        return "untested"
    return "behind" if p_value < SIGNIFICANCE_LEVEL else "tied"
