"""Warnings and notes on a collection's results, for the report and the terminal summary."""

from collections.abc import Callable, Iterator
from textwrap import shorten

from docprism.common.arrays import Record
from docprism.common.records import group_records
from docprism.errors import format_list
from docprism.readers.corpus import apply_unredacted_notes
from docprism.report.category_notes import list_category_notes
from docprism.report.run_results import RunResults

MIN_STABILITY = 0.4  # the mean overlap of a cluster with its match from another initialization
MIN_BOILERPLATE_FRACTION = 0.01
MAX_PASSAGES = 3
MAX_LENGTH_NMI = 0.25  # NMI with the quintiles of document length
CELL_CHECKS: dict[str, Callable[[Record], bool]] = {
    "the projection stopped at its iteration cap": lambda cell: not cell["projection_converged"],
    "the winning run stopped at its iteration cap": lambda cell: not cell["converged"],
    "some clusters came out empty": lambda cell: cell["effective_k"] < cell["k"],
    "the clusters largely follow document length": lambda cell: cell["length_nmi"] > MAX_LENGTH_NMI,
}


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, in the plural unless `count` is 1."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _format_sentence(note: str) -> str:
    return f"{note[0].upper()}{note[1:]}{'' if note[-1] in '.?!' else '.'}"


def _format_cells(cells: list[Record]) -> str:
    names = (f"{cell['recipe']} {cell['method']}-{cell['dims']} k={cell['k']}" for cell in cells)
    return format_list(names, max_items=4)


def list_warnings(run: RunResults, collection: str) -> list[str]:
    """Return a warning if the clusters of `collection` are noise or unstable."""
    overview = run.overviews.get(collection)
    if not overview or not overview["clusters"]:
        return []
    if not overview["structured"]:
        reason = "The documents fall into groups no better than if their words were shuffled."
        if len(overview["clusters"]) == 1:
            return [f"No topics were found, so all is one cluster. {reason}"]
        return [f"These clusters are probably noise: do not rely on them. {reason}"]
    if (stability := overview["scores"].get("stability", 1)) < MIN_STABILITY:
        return [
            f"These clusters do not survive another seed (stability {stability:.2f} of 1). "
            "Take them as one of many ways to cut this collection, or try another k."
        ]
    return []


def list_method_notes(run: RunResults, collection: str) -> Iterator[str]:
    """Yield notes on the automatic decisions for `collection`, such as the embedding weight."""
    summary, overview = run.read_summaries[collection], run.overviews.get(collection)
    yield from map(_format_sentence, summary["word_notes"])
    if not overview:
        return
    fraction = summary["ignored_share"]
    if fraction >= MIN_BOILERPLATE_FRACTION and overview["drops_repeats"]:
        yield f"{fraction:.0%} of the words were ignored as boilerplate that many documents repeat."
        if run.params.quote_documents:
            for passage, frequency in summary["ignored"][:MAX_PASSAGES]:
                yield f'Ignored in {frequency:.0%} of the documents: "{shorten(passage, 100)}"'
    if overview.get("kept_scheme"):
        yield (
            "The documents were sorted into your edited clusters, since the input, the settings or "
            "docprism changed after the fit. For new clusters, or another k, run with --refit."
        )
    elif overview["adopted"]:
        yield "The documents were sorted into the clusters of a stored model; nothing was fitted."
    if overview.get("suggests_passages"):
        yield "Most texts speak of several things. To find them all, try '--text-unit passage'."
    if embedding := overview["meaning"]:
        source, weight = embedding["encoder"] or "your vectors", embedding["weight"]
        yield f"Meaning ({source}) weighs {weight:.0%} here, and words {1 - weight:.0%}."
        if (fraction := embedding["embedded_share"]) < 1 and not overview["adopted"]:
            yield (
                f"To bound the time, about {fraction:.0%} of the documents were embedded. The rest "
                "were sorted by their words. '--embedding-budget all' embeds them all."
            )
    elif overview["offered_meaning"] and overview["clusters"]:
        yield "Meaning did not help on this collection, so its words alone decide."


def list_document_notes(run: RunResults, collection: str) -> Iterator[str]:
    """Yield notes on the input of `collection`: skipped, unassigned and outlier documents."""
    summary, overview = run.read_summaries[collection], run.overviews.get(collection)
    unredacted_notes = summary["quotations"] if run.params.quote_documents else {}
    yield from map(_format_sentence, apply_unredacted_notes(summary["notes"], unredacted_notes))
    for reason, count in list(summary["left_out"].items())[:10]:
        names = [name for name, cause in summary["left_out_examples"] if cause == reason][:3]
        examples = f", such as {format_list(names)}" if names else ""
        yield f"{count:,} left out ({reason}){examples}. All are in left-out.csv."
    if count := summary.get("escaped_ids"):
        yield (
            f"In CSV files, {format_count(count, 'id')} gained a leading ', so that no spreadsheet "
            "runs a formula. To join on id, take the exact ids from assignments.parquet."
        )
    if not overview:
        return
    scores = overview["scores"]
    if overview["reason"]:
        yield f"There are no clusters: {overview['reason']}. Lower 'clusters' or 'dims'."
    elif count := scores["unassigned"]:
        yield _format_unassigned_note(count, summary, bool(overview["passages"]))
    if passages := overview["passages"]:
        mean = passages["mentions"] / max(scores["documents"], 1)
        yield (
            f"The documents have {format_count(passages['count'], 'passage')}, and mention "
            f"{mean:.1f} clusters on average. A size counts the documents that mention the cluster."
        )
    yield from map(_format_sentence, list_category_notes(overview))
    if count := scores["outliers"]:
        yield f"{format_count(count, 'document')} flagged in 'outlier', as fitting no cluster well."
    if members := overview["near_duplicates"]:
        set_count = format_count(members[-1]["set"], "set")
        total = sum(member["copies"] for member in members)
        largest = sum(member["copies"] for member in members if member["set"] == 1)
        sizes = f"{set_count}, the first of {largest:,}" if largest < total else set_count
        yield f"{total:,} documents are near-duplicates, in {sizes}. See near-duplicates.csv."
    for column in overview["columns"]:
        if column["ambiguous"]:
            yield _format_sentence(column["note"])
    if 0 < summary["labelled"] < summary["documents"]:
        yield f"Scores use the {format_count(scores['labelled'], 'document')} with a label."


def _format_unassigned_note(count: int, summary: Record, has_passages: bool) -> str:
    """Return the note on `count` documents with no cluster, by cause, from the read `summary`."""
    empty, non_answers = summary["empty"], summary["non_answers"]
    unknown = count - empty - non_answers  # negative if the user moved non-answers to a cluster
    terms = "thanks, greetings or unknown terms" if has_passages else "rare or unknown terms"
    causes = {
        f"{empty:,} empty": empty,
        f'{format_count(non_answers, "non-answer")} such as "n/a"': non_answers,
        f"{unknown:,} with only {terms}": unknown,
    }
    details = ", ".join(cause for cause, size in causes.items() if size > 0)
    return f"No cluster for {format_count(count, 'document')}: {details}."


def list_fit_notes(run: RunResults, collection: str) -> Iterator[str]:
    """Yield notes on the infeasible, unconverged and degenerate fits of `collection`."""
    cells = [cell for cell in run.study["cells"] if cell["collection"] == collection]
    feasible = [cell for cell in cells if not cell["infeasible"]]
    infeasible = [cell for cell in cells if cell["infeasible"]]
    for (reason,), group in group_records(infeasible, "infeasible").items():
        subject = format_count(len(group), "cell")
        yield f"{subject} infeasible, since {reason} ({_format_cells(group)})."
    for problem, predicate in CELL_CHECKS.items():
        if affected := list(filter(predicate, feasible)):
            total = format_count(len(feasible), "cell")
            yield f"In {len(affected)} of {total} {problem} ({_format_cells(affected)})."
    if overview := run.overviews.get(collection):
        scores = overview["scores"]
        selected_k = next((point["k"] for point in overview["curve"] if point["chosen"]), 0)
        sizes = {cluster["cluster"]: cluster["size"] for cluster in overview["clusters"]}
        # An empty category is no failure of the fit, and has a note of its own.
        empty_count = sum(not sizes[category["cluster"]] for category in overview["categories"])
        if scores["k"] + empty_count < selected_k and not overview["edits"]:
            yield f"Only {scores['k']} of the {selected_k} final clusters have documents."
        if scores.get("length_nmi", 0) > MAX_LENGTH_NMI:
            yield f"The final clusters follow document length (NMI {scores['length_nmi']:.2f})."
    for view in run.get_topic_views(collection):
        name = f"{view['method'].upper()} with {len(view['axes'])} axes"
        if not view["converged"]:
            yield f"{name} stopped at its iteration cap; go by each axis's stability."
        if view["unprojected"]:
            note = f"{name} leaves {format_count(view['unprojected'], 'item')} with no projection"
            examples = format_list(view["unprojected_examples"], max_items=5)
            yield f"{note} ({examples})." if run.params.quote_documents else f"{note}."


def format_document_counts(summary: Record) -> str:
    """Return the counts of read, empty, duplicate and skipped documents in a read `summary`."""
    count = summary["non_answers"]
    non_answers = f"{format_count(count, 'non-answer')}, " if count else ""
    return (
        f"{format_count(summary['documents'], 'document')} read, {summary['empty']:,} empty, "
        f"{non_answers}"
        f"{summary['duplicated']:,} duplicated, {sum(summary['left_out'].values()):,} left out"
    )
