"""Notes on the user's categories, for the report and the terminal summary."""

from collections.abc import Iterator

from docprism.common.arrays import Record
from docprism.errors import format_list

MAX_LISTED_ITEMS = 5


def list_category_notes(overview: Record) -> Iterator[str]:
    """Yield notes on the categories in `overview`: their reach, accuracy and overlaps."""
    if not (categories := overview["categories"]):
        return
    yield from overview.get("category_notes", ())  # a stored model has none
    clusters = {cluster["cluster"]: cluster for cluster in overview["clusters"]}
    category_clusters = [clusters[category["cluster"]] for category in categories]
    if len(clusters) > len(categories):
        fraction = sum(cluster["share"] for cluster in category_clusters)
        yield f"your categories hold {fraction:.0%} of the documents; the rest form new clusters"
    if empty_names := [cluster["name"] for cluster in category_clusters if not cluster["size"]]:
        names = format_list(empty_names, MAX_LISTED_ITEMS)
        yield f"nothing matches these categories: {names}. Keywords or examples may help"
    if validated := [category for category in categories if category["examples"]]:
        total = sum(category["examples"] for category in validated)
        correct = sum(round(category["recall"] * category["examples"]) for category in validated)
        yield (
            f"in cross-validation, {correct:,} of your {total:,} examples got their category. "
            "categories.csv has each one's precision and recall"
        )
    pairs = {
        " and ".join(map(str, sorted((category["cluster"], other)))): None
        for category in categories
        for other in category["overlaps"]
    }
    if pairs:
        yield (
            f"these clusters overlap: {format_list(pairs, MAX_LISTED_ITEMS)}. "
            "review.csv lists the documents that are most worth checking"
        )
