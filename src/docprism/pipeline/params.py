"""The parameters of each step. A job reruns when they change, so each step gets only its own.

A `fingerprint` is a hash of files that Snakemake does not track. This module must not import
numerical libraries.
"""

from typing import Any, NamedTuple

from docprism.config.settings import (
    AnalyzerSettings,
    Auto,
    CategorySettings,
    ClusterSelection,
    Dimensions,
    FittingSettings,
    Limit,
    Recipe,
    ScalingSettings,
    Source,
    TokenizerName,
)
from docprism.readers.shard import Shard


class WorkChunk(NamedTuple):
    """Chunk `number`, counted from 1, of `total` equal chunks of some work."""

    number: int = 1
    total: int = 1

    def get_slice(self, length: int) -> slice:
        """Return this chunk's slice of a sequence of `length` items."""
        return slice(length * (self.number - 1) // self.total, length * self.number // self.total)


class FileParams(NamedTuple):
    path: str
    fingerprint: str


class ReadParams(NamedTuple):
    source: Source
    fingerprint: str
    model: FileParams | None = None  # supplies the columns that `source` does not name
    shard: Shard | None = None


class AnalyzerParams(NamedTuple):
    analysis: AnalyzerSettings
    tokens: TokenizerName
    fingerprint: str


class CountParams(NamedTuple):
    shard: int | None  # the index of a directory's shard
    chunk: WorkChunk  # of that shard, or else of the collection
    fingerprint: str  # of the code, and of what the shard was read from


class EmbedParams(NamedTuple):
    chunk: WorkChunk
    code_fingerprint: str


class EncoderParams(NamedTuple):
    embeddings: str
    fingerprint: str
    model: FileParams | None = None


class TextSelectionParams(NamedTuple):
    token_budget: Limit
    model: FileParams | None = None


class CodebookParams(NamedTuple):
    settings: CategorySettings
    clusters: tuple[int, ...] | Auto
    fingerprint: str = ""


class SvdParams(NamedTuple):
    rank: int
    seed: int


class ProjectionParams(NamedTuple):
    method: str
    dims: Dimensions
    repeat: int
    scaling: ScalingSettings
    seed: int
    keeps_mapping: bool = False  # true if one of its runs may become the model
    vectors: FileParams | None = None


class EmParams(NamedTuple):
    """Runs `seeds` for each of `ks` on one projection. With no `ks`, the search selects k."""

    ks: tuple[int, ...]
    seeds: range
    repeat: int
    fitting: FittingSettings
    selects_k: bool  # if true, values of k that are too large for the collection are skipped
    seed: int


class FinalClusteringParams(NamedTuple):
    recipe: Recipe
    selects_k: bool
    seed: int


class TrainingParams(NamedTuple):
    seed: int
    is_refined: bool  # if false, the final clustering is a run of the grid


class CandidateParams(NamedTuple):
    ks: tuple[int, ...]
    final_clustering: FinalClusteringParams
    has_passages: bool = False


class ChainParams(NamedTuple):
    chunk: WorkChunk
    seed: int


class ModelParams(NamedTuple):
    final_clustering: FinalClusteringParams
    source: Source
    fit_key: str = ""


class PretrainedModelParams(NamedTuple):
    model: FileParams
    fit_key: str
    pretrained_key: str | None
    retained_fingerprint: str | None = None  # of the collection's own clusters, if it keeps them
    has_user_vectors: bool = False


class DescribeParams(NamedTuple):
    collection: str
    dates: str
    is_pretrained: bool
    period: str = "auto"
    compare_at: str | None = None


class ReplicateParams(NamedTuple):
    collection: str
    repeat: int
    search: CandidateParams  # with the replicate's own seed


class PartitionParams(NamedTuple):
    collection: str
    name: str
    file: FileParams


class TabulateParams(NamedTuple):
    published: dict[str, str]


class TopicAxesParams(NamedTuple):
    collection: str
    rows_are_items: bool
    method: str
    axes: int
    seeds: int
    seed: int


class ReportParams(NamedTuple):
    parents: dict[str, ClusterSelection | None]
    quote_documents: bool
    config: dict[str, Any]
