"""Scores of a grid cell, of its seeded runs, and of the final clustering."""

import numpy as np

from docprism.cluster.metrics import bin_lengths, compute_label_scores, compute_nmi
from docprism.cluster.mixture.grid_cells import GridCell, SeedRun
from docprism.common.arrays import IntArray, Record


def _get_key_columns(cell: GridCell) -> Record:
    return {"method": cell.method, "dims": cell.dims, "k": cell.k, "repeat": cell.repeat}


def _score_run(run: SeedRun, classes: IntArray) -> Record:
    return {
        "seed": run.seed,
        "log_likelihood": run.log_likelihood,
        "iterations": run.iterations,
        "converged": run.converged,
        "effective_k": run.effective_k,
        "nmi": compute_nmi(classes, run.labels) if classes.max() >= 0 else None,
    }


def score_runs(cell: GridCell, classes: IntArray) -> list[Record]:
    """Return a record for each seeded run of `cell`, with its NMI against `classes`."""
    return [_get_key_columns(cell) | _score_run(run, classes) for run in cell.runs]


def score_cell(cell: GridCell, classes: IntArray, lengths: IntArray) -> Record:
    """Return the scores of `cell`'s best run, given its documents' `classes` and `lengths`."""
    record = _get_key_columns(cell) | {"infeasible": cell.infeasible_reason}
    if cell.infeasible_reason:
        return record
    best = cell.best_run
    agreements = [compute_nmi(best.labels, run.labels) for run in cell.runs if run is not best]
    record |= _score_run(best, classes) | {
        "stability": float(np.mean(agreements)) if agreements else None,
        "length_nmi": compute_nmi(bin_lengths(lengths), best.labels),
        "projection_converged": cell.projection_converged,
        "documents": len(classes),
    }
    return record | compute_label_scores(classes, best.labels) if cell.repeat == 0 else record


def score_final_clustering(
    clusters: IntArray, classes: IntArray, lengths: IntArray | None
) -> Record:
    """Return the scores of `clusters` against the documents' `classes` and any `lengths`.

    Keys that end in `_all` count unassigned documents as one more cluster, so that no method
    gains by skipping difficult documents.
    """
    assigned = clusters >= 0
    record: Record = {
        "k": int(np.count_nonzero(np.bincount(clusters[assigned]))),
        "documents": int(assigned.sum()),
        "unassigned": int((~assigned).sum()),
    }
    if lengths is not None and assigned.any():
        record["length_nmi"] = compute_nmi(bin_lengths(lengths[assigned]), clusters[assigned])
    scores = compute_label_scores(classes, clusters)
    overall = scores if assigned.all() else compute_label_scores(classes, clusters + 1)
    suffixed = {f"{key}_all": overall[key] for key in ("nmi", "ami", "labelled") if key in overall}
    return record | scores | suffixed
