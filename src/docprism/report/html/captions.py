"""Captions for the report's k curve, dendrogram, edits and topics."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from docprism.cluster.search.k_selection import SCORE_TOLERANCE
from docprism.common.arrays import Record
from docprism.report.diagnostics import format_count

MAX_PAIRS = 3
EDIT_NOUNS = {"learn": "learning step", "adopt": "adopted theme"}  # other kinds are their own noun
MIN_WIDE_MARGIN = 0.15  # relative to the best score; the curve of one short search per k is noisy
COHERENCE_TOLERANCE = 0.02  # the change of a mean coherence between seeds, as in docs/topics.md


def describe_k_selection(curve: Sequence[Record], has_categories: bool = False) -> str:
    """Return which k in `curve` score about as well as the selected one; empty if k was fixed.

    If `has_categories`, each k counts the categories too, but scores only the further clusters.
    """
    chosen_point = next((point for point in curve if point["chosen"]), None)
    if chosen_point is None or len(curve) < 2:
        return ""
    max_score = max(point["score"] for point in curve)
    min_score = max_score - SCORE_TOLERANCE * abs(max_score)
    k_values = sorted(point["k"] for point in curve)
    ties = sorted(point["k"] for point in curve if point["score"] >= min_score)
    k_range = f"{k_values[0]} to {k_values[-1]}"
    caption = (
        "Only the number of discovered clusters was chosen. "
        f"Of the totals tried ({k_range}, with your categories), "
        if has_categories
        else f"Of the numbers of clusters tried ({k_range}), "
    )
    if len(ties) == 1:
        second = sorted(curve, key=lambda point: point["score"])[-2]
        margin = (max_score - second["score"]) / (abs(max_score) or 1)
        caption += f"{ties[0]} scored best{'' if margin >= MIN_WIDE_MARGIN else ', but narrowly'}: "
        difference = f"{margin:.0%}" if margin < 1 else "far"  # a score can be negative
        caption += f"the next best, {second['k']}, scored {difference} less."
    else:
        if len(ties) > 2 and ties == [k for k in k_values if ties[0] <= k <= ties[-1]]:
            caption += f"{ties[0]} to {ties[-1]}"
        else:
            caption += f"{', '.join(map(str, ties[:-1]))} and {ties[-1]}"
        caption += f" fit about equally well; {chosen_point['k']} was chosen."
    if chosen_point["k"] == k_values[-1]:
        caption += " That is the largest tried, so more may fit better: set 'clusters' to see."
    return caption


def describe_similar_clusters(overview: Record) -> str:
    """Return a sentence on the pairs of clusters that the dendrogram of `overview` merges first."""
    labels = [f"“{cluster['name']}” ({cluster['cluster']})" for cluster in overview["clusters"]]
    pairs = [
        f"{labels[int(left)]} and {labels[int(right)]}"
        for left, right, _ in sorted(overview["joins"], key=lambda merge: merge[2])
        if max(left, right) < len(labels)
    ]
    return f"Most alike are {'; then '.join(pairs[:MAX_PAIRS])}." if pairs else ""


def describe_edits(edit_lines: Sequence[str]) -> str:
    """Return a sentence that counts the applied `edit_lines` by kind; empty if there are none."""
    kinds = Counter(line.split()[0].removesuffix("-group") for line in edit_lines)
    counts = ", ".join(
        format_count(count, EDIT_NOUNS.get(kind, kind)) for kind, count in kinds.items()
    )
    return counts and f"These clusters were edited after the fit: {counts}."


def describe_coherence(methods: Sequence[str], rows: Sequence[Sequence[Record]]) -> str:
    """Return which of two `methods` has the more coherent axes, or the mean coherence of one.

    Each of `rows` has an axis of each method. Rows that lack a coherence are ignored.
    """
    scores = [[axis["coherence"] for axis in row] for row in rows]
    if not (scores := [row for row in scores if None not in row]):
        return ""
    means = list(map(fmean, zip(*scores, strict=True)))
    if len(methods) == 1:
        return f"The mean coherence of {methods[0]}'s axes is {means[0]:.2f}."
    best, other = sorted((0, 1), key=lambda index: -means[index])
    is_tie = means[best] - means[other] <= COHERENCE_TOLERANCE
    claim = "are about as clean as" if is_tie else "are cleaner than"
    return (
        f"{methods[best]}'s axes {claim} {methods[other]}'s: their mean coherence is "
        f"{means[best]:.2f} against {means[other]:.2f}, and it is higher in "
        f"{sum(row[best] > row[other] for row in scores)} of {len(scores)} matched pairs."
    )
