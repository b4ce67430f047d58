"""The results of a finished run, as input to the report and the terminal summary."""

from pathlib import PurePath
from typing import Any, NamedTuple

import pyarrow as pa

from docprism.analysis.evaluation.method_ranking import FINAL_CLUSTERING_METHOD
from docprism.common.arrays import Record
from docprism.common.records import group_records
from docprism.config.collections import PATH_KEYS
from docprism.pipeline.params import ReportParams


class RunResults(NamedTuple):
    """The results of all collections. The dictionaries are keyed by collection name."""

    params: ReportParams
    study: Record
    read_summaries: dict[str, Record]
    overviews: dict[str, Record]
    report_rows: dict[str, pa.Table]
    seed_runs: list[Record]
    topic_views: list[Record]
    environment: Record  # the versions of docprism, its code and its libraries

    def get_scored_cells(self, collection: str) -> list[Record]:
        """Return the grid cells of `collection` that have NMI scores."""
        cells = self.study["cells"]
        return [cell for cell in cells if cell["collection"] == collection and cell["scores"]]

    def get_topic_views(self, collection: str) -> list[Record]:
        """Return the topic views of `collection`."""
        return [view for view in self.topic_views if view["collection"] == collection]

    def is_study(self, collection: str) -> bool:
        """Return whether `collection` has labels and more than one requested projection."""
        keys = ["recipe", "method"]
        if self.params.config["dims"] != "auto":
            keys.append("dims")
        return len(group_records(self.get_scored_cells(collection), *keys)) > 1

    def get_ranking(self, collection: str) -> list[Record]:
        """Return the ranking of `collection`, if a comparison or repeats were requested."""
        rows = [row for row in self.study["ranking"] if row["collection"] == collection]
        has_partitions = any(
            row["method"] != FINAL_CLUSTERING_METHOD and not row["recipe"] for row in rows
        )
        has_repeats = any(row["repeats"] > 1 for row in rows)
        return rows if has_partitions or has_repeats or self.is_study(collection) else []

    def get_ranking_notes(self, collection: str) -> list[str]:
        """Return the capitalized notes on the ranking of `collection`."""
        notes = (note["text"] for note in self.study["notes"] if note["collection"] == collection)
        return [note[0].upper() + note[1:] for note in notes]

    def list_final_scores(self) -> list[Record]:
        """Return the scores of each collection's final clustering."""
        return [
            {"collection": name, "recipe": overview["recipe"], **overview["scores"]}
            for name, overview in self.overviews.items()
        ]

    def build_provenance(self) -> Record:
        """Return the software versions, the input digests and the resolved config."""
        digests = {name: summary["content_sha256"] for name, summary in self.read_summaries.items()}
        return self.environment | {"inputs": digests, "config": self.params.config}

    def build_redacted_provenance(self) -> Record:
        """Return the provenance with base names for paths, which can identify the user."""
        return self.build_provenance() | {"config": _strip_directories(self.params.config)}


def _strip_directories(value: Any, is_path: bool = False) -> Any:
    if isinstance(value, dict):
        return {
            key: _strip_directories(child, is_path or key in (*PATH_KEYS, "embeddings"))
            for key, child in value.items()
        }
    return PurePath(value).name if is_path and isinstance(value, str) else value
