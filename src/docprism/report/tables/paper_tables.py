"""The tables of Elsas's paper: NMI by projection and k, confusion matrices and top terms."""

from collections.abc import Mapping, Sequence

from docprism.analysis.evaluation.published_scores import get_published_nmi
from docprism.common.arrays import Record
from docprism.common.records import group_records
from docprism.report.tables.formats import TextTable


def build_nmi_tables(cells: Sequence[Record], published: Mapping[str, str]) -> list[TextTable]:
    """Return the paper's Appendix A for each labeled collection and recipe in `cells`.

    `published` maps a collection to the paper's data set whose scores are added as columns.
    """
    tables = []
    for (collection, recipe), group in group_records(cells, "collection", "recipe").items():
        repeat_count = max(len(cell["scores"]) for cell in group)
        if not repeat_count:
            continue
        k_values = sorted({cell["k"] for cell in group})
        header = ["Projection", "Dimensions", *(f"k={k}" for k in k_values)]
        header += [f"published k={k}" for k in k_values if collection in published]
        rows = []
        for (method, dims), row_cells in group_records(group, "method", "dims").items():
            entries = {cell["k"]: _format_cell_entry(cell) for cell in row_cells}
            row = [method.upper(), str(dims), *(entries.get(k, "") for k in k_values)]
            if collection in published:
                scores = (
                    get_published_nmi(published[collection], method, dims, k) for k in k_values
                )
                row += ["" if score is None else f"{score:.3f}" for score in scores]
            rows.append(row)
        note = f"Means of {repeat_count} repeats, ± half of the 95% interval."
        title = f"NMI values for {collection}, recipe {recipe}"
        tables.append(TextTable(title, header, rows, 2, note if repeat_count > 1 else ""))
    return tables


def _format_cell_entry(cell: Record) -> str:
    # A cell has no scores if any of its replicates is infeasible.
    return format_with_margin(cell["nmi_mean"], cell) if cell["scores"] else "infeasible"


def format_with_margin(mean: float, record: Record) -> str:
    """Return `mean` ± the longer half of the interval in `record`, which is clipped to [0, 1]."""
    if "ci_low" not in record:
        return f"{mean:.3f}"
    return f"{mean:.3f} ± {max(mean - record['ci_low'], record['ci_high'] - mean):.3f}"


def build_best_cell_tables(
    cells: list[Record], confusion: list[Record], terms: list[Record]
) -> list[TextTable]:
    """Return the paper's Tables 1 and 2, of `confusion` and `terms`, for each k in `cells`.

    They describe the cell with the highest NMI, or the first cell if there are no labels.
    """
    confusion_by_cell = group_records(confusion, "method", "dims", "k")
    terms_by_cell = group_records(terms, "method", "dims", "k")
    feasible = [cell for cell in cells if cell["repeat"] == 0 and not cell["infeasible"]]
    tables = []
    for (k,), group in sorted(group_records(feasible, "k").items()):
        best = max(group, key=lambda cell: cell["nmi"] or 0)
        key = best["method"], best["dims"], k
        title = f"k={k}, {best['method'].upper()} projection to {best['dims']} dimensions"
        if best["nmi"] is not None and len(group) > 1:
            title += " (chosen by its NMI)"
        clusters = range(1, best["effective_k"] + 1)
        header = [f"Cluster {cluster}" for cluster in clusters]
        if key in confusion_by_cell:
            rows = [
                [label, *(str(entry["documents"]) for entry in entries)]
                for (label,), entries in group_records(confusion_by_cell[key], "label").items()
            ]
            tables.append(TextTable(f"Confusion matrix: {title}", ["Topic", *header], rows))
        top_terms = {(term["rank"], term["cluster"]): term["word"] for term in terms_by_cell[key]}
        ranks = sorted({rank for rank, _ in top_terms})
        rows = [[top_terms.get((rank, cluster), "") for cluster in clusters] for rank in ranks]
        tables.append(TextTable(f"Most frequent terms: {title}", header, rows, len(header)))
    return tables
