"""The columns of the public result tables, and the writers of the grid's Parquet tables."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from docprism.cluster.mixture.grid_cells import GridCell
from docprism.common.arrays import IntArray, Record
from docprism.common.document_metadata import StringColumn
from docprism.storage.file_io import write_table

if TYPE_CHECKING:  # `docprism assign` need not load the decompositions
    from docprism.pipeline.projection import ProjectionResult

NMI_COLUMNS = (
    *("collection", "recipe", "method", "dims", "k", "nmi", "log_likelihood", "seed"),
    *("nmi_mean", "ci_low", "ci_high", "repeats", "ami", "ari", "purity", "stability"),
    *("length_nmi", "effective_k", "iterations", "converged", "projection_converged"),
    *("documents", "labelled", "infeasible"),
)
COMPARISON_COLUMNS = (
    *("collection", "dims", "k", "recipe_a", "method_a", "recipe_b", "method_b"),
    *("difference", "ci_low", "ci_high", "p_adjusted"),
)
TREND_COLUMNS = "collection", "recipe", "method", "k", "slope", "ci_low", "ci_high", "p_adjusted"
FINAL_CLUSTERING_COLUMNS = (
    *("collection", "recipe", "k", "nmi", "ami", "ari", "purity", "stability", "length_nmi"),
    *("documents", "unassigned", "labelled", "outliers", "meaning_weight"),
    *("nmi_all", "ami_all", "labelled_all"),
)
RANKING_COLUMNS = (
    *("collection", "recipe", "method", "nmi", "ci_low", "ci_high", "repeats", "rank", "standing"),
    *("k", "ami", "nmi_assigned", "unassigned", "labelled", "cells"),
)
REPLICATE_COLUMNS = (
    *("collection", "recipe", "method", "repeat", "nmi"),
    *RANKING_COLUMNS[RANKING_COLUMNS.index("k") :],
)
RANKING_PAIR_COLUMNS = tuple(column for column in COMPARISON_COLUMNS if column not in ("dims", "k"))
CONFUSION_COLUMNS = "method", "dims", "k", "label", "cluster", "documents"
FREQUENT_TERM_COLUMNS = "method", "dims", "k", "cluster", "rank", "term", "word", "count"
CLUSTER_COLUMNS = (
    *("cluster", "name", "size", "share", "stability", "terms", "phrases", "typical_documents"),
    *("group", "group_name", "outliers", "coverage"),
)
CATEGORY_COLUMNS = (
    *("cluster", "name", "group_name", "size", "share", "examples"),
    *("precision", "precision_low", "precision_high", "recall", "recall_low", "recall_high"),
    "overlaps",
)
REVIEW_COLUMNS = "id", "cluster", "name", "probability", "second_cluster", "second_name"
QUOTATION_COLUMNS = "cluster", "name", "kind", "column", "value", "id", "text"
SUBCLUSTER_COLUMNS = "subcluster", "cluster", "name", "size", "share", "coverage"
THEME_COLUMNS = "theme", "name", "size", "terms", "documents"
NEAR_DUPLICATE_COLUMNS = "set", "id", "copies", "cluster"
K_CURVE_COLUMNS = "k", "score", "chosen"
AXIS_COLUMNS = "axis", "rank", "item", "value", "pole"
EVIDENCE_COLUMNS = "axis", "label", "coherence", "diversity", "concentration", "purity", "stability"
ITEM_CLUSTER_COLUMNS = "item", "rank", "axis", "pole", "weight", "label"
MATCHED_AXIS_COLUMNS = (
    *("ica_axis", "pca_axis", "similarity", "rank"),
    *("pca_item", "pca_value", "ica_item", "ica_value"),
)


def drop_keys(record: Record, *keys: str) -> Record:
    """Return a copy of `record` without `keys`."""
    return {key: value for key, value in record.items() if key not in keys}


def write_records(path: Path, records: list[Record]) -> None:
    """Write `records` to the Parquet file `path`, with a column for each key that occurs."""
    names = dict.fromkeys(name for record in records for name in record)
    write_table(path, pa.table({name: [record.get(name) for record in records] for name in names}))


def write_projection(
    path: Path, ids: StringColumn, rows: IntArray, result: "ProjectionResult"
) -> None:
    """Write the `result` for the documents `rows`, in input order. It may have no scores."""
    order = np.argsort(rows)
    columns = {"id": ids.take(rows[order]), "fitted": result.fit_mask[order]}
    if result.scores is not None:
        axes = np.ascontiguousarray(result.scores[order].T)
        columns |= {f"x{number}": axis for number, axis in enumerate(axes, start=1)}
    write_table(
        path,
        pa.table(columns),
        method=result.method,
        dims=result.dims,
        iterations=result.iterations,
        converged=result.converged,
        infeasible=result.infeasible_reason,
    )


def write_solutions(path: Path, cells: list[GridCell], ids: StringColumn, rows: IntArray) -> None:
    """Write the best clustering of the documents `rows`, in input order, per feasible cell."""
    feasible, order = [cell for cell in cells if cell.runs], np.argsort(rows)
    cell_rows = np.repeat(np.arange(len(feasible), dtype=np.int32), len(rows))
    columns = {"method": pa.array([cell.method for cell in feasible], pa.string()).take(cell_rows)}
    for name in ("dims", "k", "repeat"):
        columns[name] = pa.array([getattr(cell, name) for cell in feasible], pa.int16()).take(
            cell_rows
        )
    positions = np.tile(np.arange(len(rows), dtype=np.int32), len(feasible))
    columns["id"] = pa.DictionaryArray.from_arrays(positions, ids.take(rows[order]))
    clusters = [cell.best_run.labels[order] + 1 for cell in feasible]
    write_table(path, pa.table(columns | {"cluster": pa.chunked_array(clusters, pa.int16())}))
