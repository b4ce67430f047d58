"""Top items and quality measures of topic axes, as records for tables and the report."""

import numpy as np

from docprism.common.arrays import (
    FloatArray,
    IntArray,
    Record,
    SparseMatrix,
    find_largest_indices,
    replace_values,
    select_evenly_spaced,
)
from docprism.decomposition.topics.axes import TopicAxes, match_axes
from docprism.decomposition.topics.memberships import Memberships, compute_membership_weights

TOP_ITEM_COUNT = 10
PURITY_ITEM_COUNT = 20
LABEL_ITEM_COUNT = 3
MIN_NEGATIVE_POLE_RATIO = 0.5  # relative to the positive pole; a weaker negative pole is omitted
MAX_REPORT_ITEMS = 20_000
MAX_REPORT_WEIGHTS = 5
MAX_SCATTER_POINTS = 3000


def compute_coherence(rows: SparseMatrix) -> float | None:
    """Return the mean NPMI over pairs of `rows`, (items, entities); -1 for a disjoint pair."""
    if rows.shape[0] < 2:
        return None
    pattern = replace_values(rows, np.ones(rows.nnz))
    cooccurrence = (pattern @ pattern.T).toarray() / rows.shape[1]
    first, second = np.triu_indices(len(cooccurrence), 1)
    joint, marginal = cooccurrence[first, second], np.diag(cooccurrence)
    with np.errstate(divide="ignore", invalid="ignore"):
        npmi = np.log(joint / (marginal[first] * marginal[second])) / -np.log(joint)
    return float(np.select([joint == 0, joint == 1], [-1, 1], npmi).mean())


def compute_purity(scores: FloatArray, classes: IntArray) -> float | None:
    """Return the modal class's fraction among the labeled rows with the highest `scores`."""
    labeled_rows = np.flatnonzero(classes >= 0)
    top_classes = classes[
        labeled_rows[find_largest_indices(scores[labeled_rows], PURITY_ITEM_COUNT)]
    ]
    return float(np.bincount(top_classes).max() / len(top_classes)) if len(top_classes) else None


def describe_axes(
    axes: TopicAxes,
    matrix: SparseMatrix,
    names: list[str],
    labeled_scores: FloatArray,
    classes: IntArray,
) -> list[Record]:
    """Return a record for each of `axes`. `labeled_scores` has a row for each of `classes`."""
    columns = axes.scores.T
    top_indices = [find_largest_indices(column, TOP_ITEM_COUNT) for column in columns]
    top_items = [top[column[top] > 0] for column, top in zip(columns, top_indices, strict=True)]
    axis_counts = np.bincount(np.concatenate(top_items))
    records = []
    for axis, (column, top) in enumerate(zip(columns, top_items, strict=True)):
        bottom = find_largest_indices(-column, TOP_ITEM_COUNT)
        bottom = bottom[column[bottom] < 0]
        if -column[bottom].sum() < MIN_NEGATIVE_POLE_RATIO * column[top].sum():
            bottom = bottom[:0]
        weights = compute_membership_weights(axes.scores[top])
        records.append(
            {
                "axis": axis + 1,
                "label": ", ".join(names[index] for index in top[:LABEL_ITEM_COUNT]),
                "positive": [(names[index], float(column[index])) for index in top],
                "negative": [(names[index], float(column[index])) for index in bottom],
                "coherence": compute_coherence(matrix[top]),
                "diversity": float((axis_counts[top] == 1).mean()),
                "concentration": float(weights[:, axis].mean()),
                "purity": compute_purity(labeled_scores[:, axis], classes),
                "stability": None if axes.stability is None else float(axes.stability[axis]),
            }
        )
    return records


def build_axis_rows(record: Record) -> list[Record]:
    """Return a row per top item in `record`. Ranks span the axis, so negative poles rank last."""
    return [
        {"axis": axis["axis"], "rank": rank, "item": item, "value": value, "pole": pole}
        for axis in record["axes"]
        for pole, first_rank, entries in (
            ("positive", 1, axis["positive"]),
            ("negative", record["items"] + 1 - len(axis["negative"]), axis["negative"][::-1]),
        )
        for rank, (item, value) in enumerate(entries, start=first_rank)
    ]


def build_report_record(
    axes: TopicAxes, memberships: Memberships, matrix: SparseMatrix, names: list[str]
) -> Record:
    """Return the lookup, scatter and convergence data of `axes` for the report and figures."""
    rows = np.sort(find_largest_indices(np.diff(matrix.indptr).astype(float), MAX_REPORT_ITEMS))
    signed_axes = ((memberships.axes + 1) * memberships.signs)[rows, :MAX_REPORT_WEIGHTS].tolist()
    permille = np.rint(memberships.weights[rows, :MAX_REPORT_WEIGHTS] * 1000).astype(int).tolist()
    plane = axes.scores[:, :2] if axes.scores.shape[1] > 1 else axes.scores[:, [0, 0]]
    extremes = find_largest_indices(np.abs(plane).max(axis=1), MAX_SCATTER_POINTS // 3)
    scatter_rows = np.union1d(extremes, select_evenly_spaced(len(plane), MAX_SCATTER_POINTS))
    unprojected_rows = np.setdiff1d(np.arange(len(names)), memberships.projected_rows)
    return {
        "items": len(names),
        "converged": axes.converged,
        "unprojected": len(unprojected_rows),
        "unprojected_examples": [names[index] for index in unprojected_rows[:10]],
        "matches": match_axes(axes.rotation),
        "lookup": {
            names[index]: entry for index, *entry in zip(rows, signed_axes, permille, strict=True)
        },
        "scatter": [[names[index], *np.round(plane[index], 4).tolist()] for index in scatter_rows],
    }


def build_axis_comparison(pca: Record, ica: Record) -> list[Record]:
    """Return Zhukov and Gleich's Table 2: each axis of `ica` beside its match in `pca`."""
    keys = "pca_item", "pca_value", "ica_item", "ica_value"
    rows = []
    for ica_axis, pca_axis, similarity in ica["matches"]:
        match = {"ica_axis": ica_axis + 1, "pca_axis": pca_axis + 1, "similarity": similarity}
        entries = pca["axes"][pca_axis]["positive"], ica["axes"][ica_axis]["positive"]
        for rank, (pca_entry, ica_entry) in enumerate(zip(*entries, strict=False), start=1):
            values = dict(zip(keys, (*pca_entry, *ica_entry), strict=True))
            rows.append(match | {"rank": rank} | values)
    return rows
