"""Sentences that state which projection has the highest NMI on a collection."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

from docprism.analysis.evaluation.method_ranking import FINAL_CLUSTERING_METHOD, format_method_name
from docprism.analysis.significance import SIGNIFICANCE_LEVEL
from docprism.common.arrays import Record
from docprism.common.records import group_records
from docprism.report.findings import describe_best_cell

NAME_FORMATTERS: dict[str, Callable[[Record], str]] = {
    "method": lambda cell: cell["method"].upper(),
    "recipe": lambda cell: cell["recipe"],
    "dims": lambda cell: f"{cell['dims']} dims",
}
TIE_TOLERANCE = 0.0005  # a smaller difference would be printed as 0.000


class Conclusion(NamedTuple):
    """A one-sentence result of a comparison, and the scores that support it."""

    claim: str
    detail: str


def build_verdict(ranking: Sequence[Record], cells: Sequence[Record]) -> Conclusion:
    """Return the best method of one collection's `ranking`, and how the best of `cells` relates."""
    best, second = ranking[:2]
    verb = {"best": "is level with", "behind": "is clearly ahead of"}.get(
        second["standing"], "is ahead of"
    )
    caveat = {"tied": ", but not clearly", "untested": ", in a single run"}.get(
        second["standing"], ""
    )
    detail = f"It {verb} {_describe_method(second)}, at {second['nmi']:.3f}{caveat}."
    return Conclusion(
        f"Best on this collection is {_describe_method(best)}, with an NMI of {best['nmi']:.3f}.",
        f"{detail} {describe_best_cell(cells, best['nmi'])}".rstrip(),
    )


def _describe_method(row: Record) -> str:
    if row["method"] == FINAL_CLUSTERING_METHOD:
        return f"docprism's final clustering (“{FINAL_CLUSTERING_METHOD}”)"
    if row["recipe"] is None:
        return format_method_name(row)
    return f"{row['method'].upper()} under the recipe “{row['recipe']}”"


def build_conclusions(cells: Sequence[Record], comparisons: Sequence[Record]) -> list[Conclusion]:
    """Return conclusions on the first factor that varies in `cells`: method, recipe or dims.

    `comparisons` are the paired significance tests between the cells.
    """
    for fixed_key, varied_key in ("recipe", "method"), ("method", "recipe"), ("recipe", "dims"):
        groups = group_records(cells, fixed_key).values()
        results = [_compare_variants(group, fixed_key, varied_key, comparisons) for group in groups]
        if conclusions := [conclusion for conclusion in results if conclusion]:
            return conclusions
    return []


def _compare_variants(
    cells: list[Record], fixed_key: str, varied_key: str, comparisons: Sequence[Record]
) -> Conclusion | None:
    """Return which value of `varied_key` has the highest mean NMI, if any are comparable."""
    keys = [key for key in ("dims", "k") if key != varied_key]
    variants = [group_records(group, *keys) for group in group_records(cells, varied_key).values()]
    # Only settings that all variants have are compared, so that skipping hard ones is no advantage.
    settings = [key for key in variants[0] if all(key in variant for variant in variants)]
    if len(variants) < 2 or not settings:
        return None
    ranking = [[variant[setting][0] for setting in settings] for variant in variants]
    ranking.sort(key=_compute_mean_nmi, reverse=True)
    first, second = ranking[:2]
    format_name = NAME_FORMATTERS[varied_key]
    first_name, second_name = format_name(first[0]), format_name(second[0])
    preposition = "Under" if fixed_key == "recipe" else "With"
    context = f"{preposition} {NAME_FORMATTERS[fixed_key](first[0])}"
    means = (f"{_compute_mean_nmi(group):.3f} for {format_name(group[0])}" for group in ranking)
    detail = f"Mean NMI is {', '.join(means)}."
    if _compute_mean_nmi(first) - _compute_mean_nmi(second) < TIE_TOLERANCE:
        return Conclusion(f"{context}, {first_name} and {second_name} are level.", detail)
    pairs = zip(first, second, strict=True)
    wins = [(cell, other) for cell, other in pairs if cell["nmi_mean"] > other["nmi_mean"]]
    detail += f" It is ahead in {len(wins)} of {len(settings)} settings"
    if first[0]["repeats"] == 1:
        detail += "; with one repeat, that may be luck"
    elif varied_key != "dims":
        detail += f", and clearly so in {sum(_is_significant(*pair, comparisons) for pair in wins)}"
    return Conclusion(f"{context}, {first_name} leads {second_name}.", f"{detail}.")


def _compute_mean_nmi(cells: list[Record]) -> float:
    return fmean(cell["nmi_mean"] for cell in cells)


def _is_significant(cell: Record, other: Record, comparisons: Sequence[Record]) -> bool:
    pair = {(cell["recipe"], cell["method"]), (other["recipe"], other["method"])}
    return any(
        row["p_adjusted"] < SIGNIFICANCE_LEVEL
        for row in comparisons
        if (row["dims"], row["k"]) == (cell["dims"], cell["k"])
        and {(row["recipe_a"], row["method_a"]), (row["recipe_b"], row["method_b"])} == pair
    )
