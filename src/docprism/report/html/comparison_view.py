"""The report's comparison of projections on one collection."""

from operator import itemgetter

from docprism.common.arrays import Record
from docprism.common.records import group_records
from docprism.report.charts import specs
from docprism.report.charts.figures import has_multiple_dims
from docprism.report.html.conclusions import build_conclusions, build_verdict
from docprism.report.run_results import RunResults

RECIPE_DESCRIPTIONS = {
    "recommended": "docprism's default: tf-idf weights, vectors of unit length, no boilerplate",
    "paper": "the setup of Elsas's paper: raw word counts, his stop list and whitened axes",
}
CUSTOM_RECIPE_DESCRIPTION = "a variation from the config, which is at the foot of this page"


def _build_nmi_table(cells: list[Record]) -> Record:
    """Return the mean NMI of `cells`, with a row per projection and a column per k."""
    k_values = sorted({cell["k"] for cell in cells})
    rows = []
    for (recipe, method, dims), group in group_records(cells, "recipe", "method", "dims").items():
        nmi_by_k = {cell["k"]: cell["nmi_mean"] for cell in group}
        scores = [nmi_by_k.get(k) for k in k_values]
        rows.append({"names": [recipe, method.upper(), dims], "scores": scores})
    maxima = [max(cell["nmi_mean"] for cell in cells if cell["k"] == k) for k in k_values]
    return {"k_values": k_values, "rows": rows, "maxima": maxima, "scale": max(0.01, *maxima)}


def build_comparison_view(run: RunResults, collection: str) -> Record:
    """Return the template context that compares the projections of `collection`."""
    cells, ranking = run.get_scored_cells(collection), run.get_ranking(collection)
    line_charts = [
        specs.build_nmi_line_chart(group, "method", "recipe", f"NMI against dimensions, k={k}")
        for (k,), group in sorted(group_records(cells, "k").items())
        if has_multiple_dims(group)
    ]
    comparisons = [
        row
        for row in run.study["comparisons"]
        if row["collection"] == collection and row["p_adjusted"] is not None
    ]
    pairs = group_records(comparisons, "recipe_a", "method_a", "recipe_b", "method_b")
    difference_charts = []
    for (recipe_a, method_a, recipe_b, method_b), rows in pairs.items():
        title = f"{recipe_a} {method_a.upper()} minus {recipe_b} {method_b.upper()}"
        difference_charts.append(specs.build_difference_chart(rows, title))
    get_run_key = itemgetter("recipe", "method", "dims", "k", "seed")
    best_runs = set(map(get_run_key, cells))
    seed_points = [
        {
            "projection": f"{row['recipe']} · {row['method'].upper()} {row['dims']}",
            "k": row["k"],
            "nmi": round(row["nmi"], 4),
            "kept": "best likelihood" if get_run_key(row) in best_runs else "other seeds",
        }
        for row in run.seed_runs
        if row["collection"] == collection and row["repeat"] == 0 and row["nmi"] is not None
    ]
    seed_charts = [
        specs.build_seed_chart(points, f"Each seed's NMI, k={k}")
        for (k,), points in sorted(group_records(seed_points, "k").items())
    ]
    return {
        "verdict": build_verdict(ranking, cells) if len(ranking) > 1 else None,
        "recipes": {
            cell["recipe"]: RECIPE_DESCRIPTIONS.get(cell["recipe"], CUSTOM_RECIPE_DESCRIPTION)
            for cell in cells
        },
        "conclusions": build_conclusions(cells, comparisons),
        "table": _build_nmi_table(cells),
        "line_charts": line_charts,
        "difference_charts": difference_charts,
        "seed_charts": seed_charts,
    }
