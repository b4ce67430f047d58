"""The base class and helpers of the per-stage plans."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Protocol

from docprism.config.input_formats import get_source_format, is_matrix_source
from docprism.config.settings import Collection, Recipe, Settings, Source
from docprism.pipeline.hyperparameters import select_final_recipe
from docprism.pipeline.params import FileParams, WorkChunk
from docprism.readers.shard import Shard
from docprism.readers.sharding import estimate_text_size, plan_shards
from docprism.storage import paths
from docprism.workflow.plan.fingerprints import fingerprint_files
from docprism.workflow.plan.refit_plan import RefitPlan

MAX_SMALL_CHUNK_COUNT = 8
LONG_DOCUMENT_BYTES = 5000
MAX_SAMPLE_BYTES = 40_000 * LONG_DOCUMENT_BYTES
UNSHARDED = "all"  # the value of the wildcard `shard` that means the entire input


class Wildcards(Protocol):
    """A job's wildcard values, by name."""

    def __getitem__(self, name: str, /) -> str: ...


def parse_chunk(wildcards: Wildcards) -> WorkChunk:
    """Return the chunk that `part` and `parts` in `wildcards` specify."""
    return WorkChunk(int(wildcards["part"]), int(wildcards["parts"]))


def expand_chunks(pattern: str, chunk_count: int, **wildcards: str) -> list[str]:
    """Return `pattern` formatted with `wildcards`, for each of `chunk_count` chunks."""
    numbers = range(1, chunk_count + 1)
    return [pattern.format(part=number, parts=chunk_count, **wildcards) for number in numbers]


def track_file(path: str | Path) -> FileParams:
    """Return `path` with a fingerprint, so that a job reruns when the file changes."""
    existing_paths = [str(path)] if Path(path).exists() else []
    return FileParams(str(path), fingerprint_files(existing_paths).digest)


class PlanContext:
    """The `settings` and the `refit` plan, with each input's shards computed once."""

    def __init__(self, settings: Settings, refit: RefitPlan) -> None:
        self.settings, self.refit = settings, refit
        self.plan_shards = cache(self._plan_shards)

    def _plan_shards(self, source: Source) -> dict[str, Shard]:
        """Return the shards of `source`, each under a name that its first file determines."""
        size = self.refit.fingerprint_source(source).size
        return {
            hashlib.sha256(ascii((shard.first_file, shard.number)).encode()).hexdigest()[:16]: shard
            for shard in plan_shards(source, size, self.settings.shard_megabytes)
        }


class StagePlan:
    """The input functions of one stage's rules. Each takes the `wildcards` of a job.

    `list_*` returns input paths, `build_*_params` a script's parameters, and `estimate_*` bytes.
    """

    def __init__(self, context: PlanContext) -> None:
        self.context, self.settings, self.refit = context, context.settings, context.refit
        self.final_recipe = select_final_recipe(self.settings.recipes.values())

    def get_collection(self, wildcards: Wildcards) -> Collection:
        """Return the settings of the collection in `wildcards`."""
        return self.settings.collections[wildcards["collection"]]

    def get_source(self, wildcards: Wildcards) -> Source:
        """Return the source for `wildcards` without `carry`, so that changing it refits nothing."""
        return self.get_collection(wildcards).source._replace(carry=())

    def get_recipe(self, wildcards: Wildcards) -> Recipe:
        """Return the settings of the recipe in `wildcards`."""
        return self.settings.recipes[wildcards["recipe"]]

    def get_methods(self, collection: Collection) -> tuple[str, ...]:
        """Return the projection methods, followed by the names of the vectors of `collection`."""
        return *self.settings.methods, *collection.vectors

    def selects_k(self, wildcards: Wildcards) -> bool:
        """Return whether the collection in `wildcards` has `clusters: auto`."""
        return self.get_collection(wildcards).defaults.clusters == "auto"

    def has_passages(self, wildcards: Wildcards) -> bool:
        """Return whether a fit of the collection in `wildcards` has passages as its unit."""
        return self.get_source(wildcards).text_unit == "passage"

    def has_stored_model(self, collection_name: str) -> bool:
        """Return whether a stored model replaces the fit of `collection_name`."""
        model = self.settings.collections[collection_name].model
        return collection_name in self.refit.reused_checkpoints or model is not None

    def get_stored_model(self, wildcards: Wildcards) -> FileParams | None:
        """Return the model that replaces a fit for the collection in `wildcards`, if any."""
        if checkpoint := self.refit.reused_checkpoints.get(wildcards["collection"]):
            # Further edits change the file, but not how it reads documents.
            fingerprint = f"{checkpoint.edits.fingerprint} {checkpoint.fit_key}"
            return FileParams(str(checkpoint.model_path), fingerprint)
        model = self.get_collection(wildcards).model
        return track_file(paths.find_model_path(Path(model))) if model else None

    def estimate_input_size(self, wildcards: Wildcards) -> int:
        """Return the approximate bytes of text in the collection in `wildcards`."""
        source = self.get_source(wildcards)
        size = self.refit.fingerprint_source(source).size
        return estimate_text_size(source.path, get_source_format(source), size)

    def estimate_sample_size(self, wildcards: Wildcards) -> int:
        """Return a rough upper bound on the bytes of sampled text for `wildcards`."""
        return min(self.estimate_input_size(wildcards), MAX_SAMPLE_BYTES)

    def estimate_matrix_size(self, wildcards: Wildcards) -> int:
        """Return the bytes of a matrix input for `wildcards`; 0 for text, which is streamed."""
        is_matrix = is_matrix_source(self.get_source(wildcards))
        return self.estimate_input_size(wildcards) if is_matrix else 0

    def estimate_recipe_size(self, wildcards: Wildcards) -> int:
        """Return a rough upper bound on the bytes that the recipe in `wildcards` fits."""
        sample = self.get_recipe(wildcards).weighting.sample
        size = self.estimate_input_size(wildcards)
        return size if sample == "all" else min(size, sample * LONG_DOCUMENT_BYTES)

    def count_chunks(self, wildcards: Wildcards, chunk_bytes: int, max_count: int) -> int:
        """Return how many chunks of `chunk_bytes` the input fills, from 1 to `max_count`."""
        return min(max_count, max(1, round(self.estimate_input_size(wildcards) / chunk_bytes)))

    def get_shards(self, wildcards: Wildcards) -> dict[str, Shard]:
        """Return the input's shards for `wildcards` by name; none if one job reads it."""
        return self.context.plan_shards(self.get_source(wildcards))

    def list_count_shards(self, wildcards: Wildcards, tokenizer: str) -> list[str]:
        """Return the paths of the collection's count shards for `tokenizer`.

        A directory's shards are counted separately, so that each can be cached. Other inputs are
        split evenly, and small ones into smaller chunks, to use several cores.
        """
        if is_matrix_source(self.get_source(wildcards)):
            return []
        shard_bytes, size = self.settings.shard_megabytes * 1e6, self.estimate_input_size(wildcards)
        chunk_counts = {
            name: round(shard.size / shard_bytes)
            for name, shard in self.get_shards(wildcards).items()
            if shard.first_file
        }
        if not chunk_counts:
            small_chunk_count = min(MAX_SMALL_CHUNK_COUNT, round(4 * size / shard_bytes))
            chunk_counts[UNSHARDED] = max(small_chunk_count, round(size / shard_bytes))
        keys = {"collection": wildcards["collection"], "tokens": tokenizer}
        return [
            path
            for name, chunk_count in chunk_counts.items()
            for path in expand_chunks(paths.SHARD_COUNTS, max(chunk_count, 1), shard=name, **keys)
        ]

    def list_final_counts(self, wildcards: Wildcards) -> list[str]:
        """Return the count shards of the final clustering for `wildcards`."""
        return self.list_count_shards(wildcards, self._get_final_tokenizer(wildcards))

    def list_recipe_counts(self, wildcards: Wildcards) -> list[str]:
        """Return the count shards of the recipe in `wildcards`."""
        return self.list_count_shards(wildcards, self.get_recipe(wildcards).tokens)

    def bind_final_tokenizer(self, pattern: str) -> Callable[[Wildcards], str]:
        """Return an input function that formats `pattern` with the final clustering's tokenizer."""
        return lambda wildcards: pattern.format(
            collection=wildcards["collection"], tokens=self._get_final_tokenizer(wildcards)
        )

    def bind_recipe_tokenizer(self, pattern: str) -> Callable[[Wildcards], str]:
        """Return an input function that formats `pattern` with the recipe's tokenizer."""
        return lambda wildcards: pattern.format(
            collection=wildcards["collection"], tokens=self.get_recipe(wildcards).tokens
        )

    def _get_final_tokenizer(self, wildcards: Wildcards) -> str:
        is_stored = self.has_stored_model(wildcards["collection"])
        return "stored" if is_stored else self.final_recipe.tokens
