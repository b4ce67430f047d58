"""The plan of the grid's jobs: weighting, SVD, projections and EM."""

from collections.abc import Iterable
from itertools import product

from docprism.config.projection_methods import PROJECTION_METHODS
from docprism.config.settings import Dimensions, Recipe
from docprism.pipeline.hyperparameters import compute_svd_rank, get_candidate_ks
from docprism.pipeline.params import EmParams, ProjectionParams, SvdParams
from docprism.storage import paths
from docprism.workflow.plan.stage_plan import StagePlan, Wildcards, track_file

SELECTED_K = "chosen"  # the value of the wildcard `ks` that means the final clustering's k
MAX_KS_PER_JOB = 25  # a file name lists them
LARGE_INPUT_BYTES = 50_000_000
SEARCH_CHUNK_BYTES = 100_000  # of input, for each job of the search for k
MAX_SEARCH_JOBS = 4


def parse_ks(wildcards: Wildcards) -> tuple[int, ...]:
    """Return the values of k in `wildcards`; none for SELECTED_K."""
    return () if wildcards["ks"] == SELECTED_K else tuple(map(int, wildcards["ks"].split("+")))


def _parse_dims(wildcards: Wildcards) -> Dimensions:
    return int(wildcards["dims"]) if wildcards["dims"].isdecimal() else wildcards["dims"]


def parse_replicate(wildcards: Wildcards) -> int:
    """Return the replicate's index in `wildcards`."""
    return int(wildcards["replicate"].removeprefix("-r") or 0)


def format_replicate(replicate_index: int) -> str:
    """Return the value of the wildcard `replicate` for the index `replicate_index`."""
    return f"-r{replicate_index}" if replicate_index else ""


def format_projection_path(
    collection: str, recipe: str, method: str, dims: Dimensions, replicate_index: int
) -> str:
    """Return the path of a projection. Replicates share one unless `method` is stochastic."""
    is_stochastic = method in PROJECTION_METHODS and PROJECTION_METHODS[method].is_stochastic
    replicate = format_replicate(replicate_index if is_stochastic else 0)
    return paths.PROJECTION_RESULT.format(
        collection=collection, recipe=recipe, method=method, dims=dims, replicate=replicate
    )


class GridPlan(StagePlan):
    """The input functions of grid.smk."""

    def list_k_groups(self, wildcards: Wildcards) -> list[str]:
        """Return each job's `ks` for `wildcards`. Unless packed, each listed k has one job."""
        ks = get_candidate_ks(self.get_collection(wildcards).defaults.clusters)
        if self.selects_k(wildcards):
            job_count = self.count_chunks(wildcards, SEARCH_CHUNK_BYTES, MAX_SEARCH_JOBS)
            groups = [ks[start::job_count] for start in range(job_count)]
        else:
            size = MAX_KS_PER_JOB if self.settings.pack_clusters else 1
            groups = [ks[start : start + size] for start in range(0, len(ks), size)]
        return ["+".join(map(str, group)) for group in groups]

    def list_trials(self, wildcards: Wildcards) -> list[str]:
        """Return the outputs of the `candidate` jobs for `wildcards`."""
        name = wildcards["collection"]
        return [paths.TRIALS.format(collection=name, ks=ks) for ks in self.list_k_groups(wildcards)]

    def list_svd(self, wildcards: Wildcards) -> list[str]:
        """Return the terms' SVD for `wildcards`; none for embeddings, which each job decomposes."""
        recipe, rank = self.get_recipe(wildcards), compute_svd_rank(_parse_dims(wildcards))
        path = paths.SVD.format(collection=wildcards["collection"], recipe=recipe.name, rank=rank)
        return [path] if recipe.view == "words" else []

    def get_projection_path(self, wildcards: Wildcards) -> str:
        """Return the projection that the `em` job `wildcards` fits."""
        collection, recipe = wildcards["collection"], wildcards["recipe"]
        return format_projection_path(
            collection, recipe, wildcards["method"], wildcards["dims"], parse_replicate(wildcards)
        )

    def list_em_trials(self, wildcards: Wildcards) -> list[str]:
        """Return the trials that select k for the `em` job `wildcards`; none for explicit `ks`."""
        return self.list_trials(wildcards) if wildcards["ks"] == SELECTED_K else []

    def build_svd_params(self, wildcards: Wildcards) -> SvdParams:
        """Return the parameters of the rule `svd` for `wildcards`."""
        return SvdParams(int(wildcards["rank"]), self.settings.seed)

    def build_projection_params(self, wildcards: Wildcards) -> ProjectionParams:
        """Return the parameters of the rule `project` for `wildcards`."""
        method, recipe = wildcards["method"], self.get_recipe(wildcards)
        vectors_path = self.get_collection(wildcards).vectors.get(method)
        return ProjectionParams(
            method,
            _parse_dims(wildcards),
            parse_replicate(wildcards),
            recipe.scaling,
            self.settings.seed,
            keeps_mapping=recipe.finish == "best",
            vectors=track_file(vectors_path) if vectors_path else None,
        )

    def build_em_params(self, wildcards: Wildcards) -> EmParams:
        """Return the parameters of the rule `em` for `wildcards`."""
        return EmParams(
            parse_ks(wildcards),
            range(int(wildcards["first"]), int(wildcards["last"]) + 1),
            parse_replicate(wildcards),
            self.get_recipe(wildcards).fitting,
            self.selects_k(wildcards),
            self.settings.seed,
        )

    def list_batches(self, wildcards: Wildcards) -> list[str]:
        """Return the EM batches for `wildcards`; only at the selected k if a search has one."""
        uses_selected_k = self.selects_k(wildcards) and self.final_recipe.finish == "refine"
        k_groups = [SELECTED_K] if uses_selected_k else self.list_k_groups(wildcards)
        replicates = range(self.settings.repeats)
        return self.expand_batches(wildcards, self.get_recipe(wildcards), k_groups, replicates)

    def expand_batches(
        self, wildcards: Wildcards, recipe: Recipe, k_groups: list[str], replicates: Iterable[int]
    ) -> list[str]:
        """Return the EM batches of `recipe`, `k_groups` and `replicates`, per method and dims."""
        seed_count, batch_size = self.settings.seeds, self._get_batch_size(wildcards, recipe)
        methods = self.get_methods(self.get_collection(wildcards))
        first_seeds = range(0, seed_count, batch_size)
        batches = product(methods, self.settings.grid_dims, replicates, k_groups, first_seeds)
        return [
            paths.EM_BATCH.format(
                collection=wildcards["collection"],
                recipe=recipe.name,
                method=method,
                dims=dims,
                replicate=format_replicate(replicate_index),
                ks=ks,
                first=first_seed,
                last=min(first_seed + batch_size, seed_count) - 1,
            )
            for method, dims, replicate_index, ks, first_seed in batches
        ]

    def _get_batch_size(self, wildcards: Wildcards, recipe: Recipe) -> int:
        """Return `recipe`'s seeds per job, ignoring `seeds`: more seeds rerun only the last job."""
        if self.settings.seeds_per_job != "auto":
            return self.settings.seeds_per_job
        fits_all = recipe.weighting.sample == "all"
        if fits_all and self.estimate_input_size(wildcards) > LARGE_INPUT_BYTES:
            return 1
        return 100 if self.settings.pack_clusters else 10
