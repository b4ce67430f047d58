"""Sentences that summarize the method ranking and the grid study."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

from docprism.analysis.evaluation.method_ranking import format_method_name
from docprism.analysis.evaluation.rank_tests import OverallRanking
from docprism.analysis.significance import SIGNIFICANCE_LEVEL
from docprism.common.arrays import Record
from docprism.common.records import group_records
from docprism.errors import format_list

SINGLE_REPEAT_NOTE = (
    "Each cell was run once, so a difference may be the luck of the seeds and nothing is claimed. "
    "Set repeats: 10 for intervals."
)
TEST_SCOPE_NOTE = (
    "Within a collection, intervals and tests cover the luck of the seeds, and nothing else. "
    "A difference is called clear if p is under 0.05 after Holm's adjustment."
)
STANDING_PHRASES = {
    "best": "level with",
    "tied": "not clearly ahead of",
    "behind": "clearly ahead of",
    "untested": "ahead, in a single run, of",
}


def format_ranking_findings(
    rows: Sequence[Record],
    cells: Sequence[Record],
    overall: OverallRanking,
    notes: Sequence[Record],
) -> list[str]:
    """Return sentences for `notes`, each collection's best method in `rows`, and `overall`.

    `cells` are those of the grid.
    """
    rankings = group_records(rows, "collection").values()
    return [
        *(f"On {note['collection']}, {note['text']}" for note in notes),
        *(_describe_best_method(ranking, cells) for ranking in rankings if len(ranking) > 1),
        *format_overall_ranking(overall),
    ]


def describe_best_cell(cells: Sequence[Record], best_nmi: float) -> str:
    """Return why one of the scored `cells` can exceed the best method's `best_nmi`, if one does."""
    cell = max(cells, key=lambda other: other["nmi_mean"], default=None)
    if cell is None or round(cell["nmi_mean"], 3) <= round(best_nmi, 3):
        return ""
    return (
        f"One cell reaches {cell['nmi_mean']:.3f} ({format_method_name(cell)}, "
        f"{cell['dims']} dims, k={cell['k']}), but only the labels can single it out, so a method "
        "of the grid counts with its mean over all dims and k."
    )


def _describe_best_method(ranking: list[Record], cells: Sequence[Record]) -> str:
    best, *others = ranking
    name = format_method_name(best)
    sentence = f"On {best['collection']}, {name} has the highest NMI, {best['nmi']:.3f}"
    for standing, phrase in STANDING_PHRASES.items():
        if rows := [row for row in others if row["standing"] == standing]:
            methods = [f"{format_method_name(row)} ({row['nmi']:.3f})" for row in rows]
            sentence += f"; it is {phrase} {format_list(methods, max_items=8)}"
    scored = [cell for cell in cells if cell["collection"] == best["collection"] and cell["scores"]]
    return f"{sentence}. {describe_best_cell(scored, best['nmi'])}".rstrip()


def format_overall_ranking(overall: OverallRanking) -> Iterator[str]:
    """Yield a paragraph on the mean ranks in `overall`, or nothing for a single collection."""
    if not overall.mean_ranks:
        return
    (best_method, best_rank), *others = overall.mean_ranks.items()
    text = f"Over {overall.collection_count} collections, "
    if others[0][1] > best_rank:
        text += f"{best_method} has the best mean rank, {best_rank:.2f}. "
    else:
        text += f"the best mean rank, {best_rank:.2f}, is shared. "
    if overall.p_value is None:
        text += "They are too few for a test."
    else:
        is_significant = overall.p_value < SIGNIFICANCE_LEVEL
        outcome = "a difference" if is_significant else "no clear difference"
        statistics = f"statistic {overall.statistic:.2f}, p = {overall.p_value:.3g}"
        text += f"{overall.test_name}'s test finds {outcome} between the methods ({statistics})."
        if is_significant and (threshold := overall.critical_difference):
            worse_methods = [name for name, rank in others if rank - best_rank >= threshold]
            names = format_list(worse_methods, max_items=8) or "none of them"
            text += f" By Nemenyi's critical difference of {threshold:.2f}, "
            text += f"{best_method} is clearly ahead of {names}."
    if skipped := overall.skipped_methods:
        text += f" Left out, since some collections lack them: {format_list(skipped)}."
    yield text


def format_partition_notes(
    name: str, missing_count: int, unknown_count: int, has_labels: bool
) -> Iterator[str]:
    """Yield a note if the partition `name` cannot be scored, or its ids do not all match.

    It lacks `missing_count` documents and has `unknown_count` ids that match no document.
    """
    subject = f"the partition {name}"
    if not has_labels:
        yield f"{subject} is not scored, since the collection has no labels. Set 'label'."
    elif missing_count and unknown_count:
        yield (
            f"{subject} lacks {missing_count:,} of the documents, and {unknown_count:,} of its ids "
            "are no document's, so it may use other ids. Rows without an id are counted from 1."
        )
    elif missing_count:
        yield f"{subject} lacks {missing_count:,} of the documents, which count as unassigned."
    elif unknown_count:
        yield f"{unknown_count:,} of the ids in {subject} are no document's, and are passed over."


def format_grid_findings(
    cells: Sequence[Record], comparisons: list[Record], trends: list[Record]
) -> list[str]:
    """Return sentences on the paired `comparisons` and the dimension `trends` of `cells`."""
    if not comparisons and not trends:
        return []
    if cells[0]["repeats"] == 1:
        return [SINGLE_REPEAT_NOTE]
    pairs = group_records(comparisons, "recipe_a", "method_a", "recipe_b", "method_b")
    return [
        *map(_describe_comparison, pairs.values()),
        *map(_describe_trend, group_records(trends, "recipe", "method").values()),
        TEST_SCOPE_NOTE,
    ]


def _select_significant(rows: list[Record], key: str, sign: int) -> list[Record]:
    """Return the significant `rows` whose value of `key` has `sign`."""
    return [row for row in rows if row["p_adjusted"] < SIGNIFICANCE_LEVEL and sign * row[key] > 0]


def _describe_comparison(rows: list[Record]) -> str:
    """Return a summary of one pair of methods or recipes; `rows` has one test per cell."""
    pair = rows[0]
    if pair["recipe_a"] == pair["recipe_b"]:
        context, name_a, name_b = f"Under {pair['recipe_a']}", pair["method_a"], pair["method_b"]
    else:
        context, name_a, name_b = f"With {pair['method_a']}", pair["recipe_a"], pair["recipe_b"]
    clauses, tie_count = [], len(rows)
    for name, sign in (name_a, 1), (name_b, -1):
        if wins := _select_significant(rows, "difference", sign):
            win_counts = Counter(row["collection"] for row in wins)
            details = format_list((f"{key} {win_counts[key]}" for key in win_counts), max_items=8)
            clauses.append(f"{name} is clearly ahead in {len(wins)} ({details})")
            tie_count -= len(wins)
    if not clauses:
        return f"{context}, {name_a} and {name_b} show no clear difference ({len(rows)} cells)."
    if tie_count:
        clauses.append(f"there is no clear difference in {tie_count}")
    mean = fmean(row["difference"] for row in rows)
    return (
        f"{context}, {name_a} against {name_b} in {len(rows)} cells: {'; '.join(clauses)}. "
        f"On average {name_a if mean > 0 else name_b} leads by {abs(mean):.3f} NMI."
    )


def _describe_trend(rows: list[Record]) -> str:
    subject = f"Under {rows[0]['recipe']} with {rows[0]['method']}"
    negative_count = len(_select_significant(rows, "slope", -1))
    positive_count = len(_select_significant(rows, "slope", 1))
    if not negative_count and not positive_count:
        return f"{subject}, there is no clear trend with dims."
    mean_slope = fmean(row["slope"] for row in rows)
    return (
        f"{subject}, more dims clearly lower NMI in {negative_count} and raise it in "
        f"{positive_count} of {len(rows)} cases ({mean_slope:+.3f} for each doubling, on average)."
    )
