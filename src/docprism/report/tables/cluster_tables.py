"""The result tables that are derived from a collection's overview."""

from collections.abc import Sequence

import pyarrow as pa

from docprism.analysis.metadata.breakdown_tables import (
    BREAKDOWN_TABLES,
    CHANGE_COLUMNS,
    flatten_breakdown_rows,
)
from docprism.common.arrays import Record
from docprism.common.records import group_records
from docprism.errors import DocprismError, format_list
from docprism.storage import result_tables


def build_cluster_tables(overview: Record) -> dict[str, tuple[Sequence[str], list[Record]]]:
    """Return the column names and the records of each result table of `overview`, by name."""
    names = {cluster["cluster"]: cluster["name"] for cluster in overview["clusters"]}
    clusters = [
        result_tables.drop_keys(cluster, "typical", "examples")
        | {"terms": ", ".join(cluster["terms"]), "phrases": ", ".join(cluster["phrases"])}
        | {"typical_documents": "; ".join(cluster["typical"])}
        for cluster in overview["clusters"]
    ]
    changes = [row | {"name": names[row["cluster"]]} for row in overview["changes"]]
    themes = [
        result_tables.drop_keys(theme, "examples")
        | {"theme": number, "terms": ", ".join(theme["terms"])}
        | {"documents": "; ".join(theme["documents"])}
        for number, theme in enumerate(overview["themes"], start=1)
    ]
    review = [result_tables.drop_keys(row, "text") for row in list_review_records(overview)]
    breakdown_tables = {
        name: (table.columns, flatten_breakdown_rows(name, overview["columns"], names))
        for name, table in BREAKDOWN_TABLES.items()
    }
    return {
        "clusters": (result_tables.CLUSTER_COLUMNS, clusters),
        "categories": (result_tables.CATEGORY_COLUMNS, list_category_records(overview)),
        "review": (result_tables.REVIEW_COLUMNS, review),
        "subclusters": (result_tables.SUBCLUSTER_COLUMNS, overview["subclusters"]),
        "k_curve": (result_tables.K_CURVE_COLUMNS, overview["curve"]),
        "changes": (("cluster", "name", *CHANGE_COLUMNS[1:]), changes),
        "themes": (result_tables.THEME_COLUMNS, themes),
        "near_duplicates": (result_tables.NEAR_DUPLICATE_COLUMNS, overview["near_duplicates"]),
        **breakdown_tables,
    }


def list_category_records(overview: Record) -> list[Record]:
    """Return a record of CATEGORY_COLUMNS for each of the user's categories in `overview`."""
    clusters = {cluster["cluster"]: cluster for cluster in overview["clusters"]}
    return [
        {key: clusters[row["cluster"]][key] for key in ("name", "group_name", "size", "share")}
        | row
        | {"overlaps": "; ".join(clusters[other]["name"] for other in row["overlaps"]) or None}
        for row in overview["categories"]
    ]


def list_review_records(overview: Record) -> list[Record]:
    """Return a record of REVIEW_COLUMNS and the text for each document to check in `overview`."""
    names = {cluster["cluster"]: cluster["name"] for cluster in overview["clusters"]}
    return [
        row | {"name": names[row["cluster"]], "second_name": names[row["second_cluster"]]}
        for row in overview["review"]
    ]


def list_quotation_records(overview: Record) -> list[Record]:
    """Return the quotations of `overview` by cluster, each with its cluster's name."""
    quotations = group_records(overview["quotations"], "cluster")
    return [
        row | {"name": cluster["name"]}
        for cluster in overview["clusters"]
        for row in quotations.get((cluster["cluster"],), ())
    ]


def build_cluster_table(overview: Record, name: str) -> pa.Table:
    """Return the result table of `overview` whose file is `name`.csv, or its "quotations"."""
    tables = {key.replace("_", "-"): table for key, table in build_cluster_tables(overview).items()}
    tables["quotations"] = result_tables.QUOTATION_COLUMNS, list_quotation_records(overview)
    if name not in tables:
        raise DocprismError(f"there is no table '{name}' (there are: {format_list(tables)}).")
    columns, records = tables[name]
    return pa.table({column: [record.get(column) for record in records] for column in columns})
