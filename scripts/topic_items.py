"""List the top clusters of the items in `topics.items` (Zhukov and Gleich's Table 1)."""

from pathlib import Path

from docprism.decomposition.topics.item_lookup import find_top_clusters
from docprism.storage.file_io import write_csv
from docprism.storage.membership_files import read_memberships
from docprism.storage.result_tables import ITEM_CLUSTER_COLUMNS


def main(item_names: tuple[str, ...], memberships: Path, clusters: Path) -> None:
    records = find_top_clusters(*read_memberships(memberships), item_names) if item_names else []
    write_csv(clusters, ITEM_CLUSTER_COLUMNS, records)
