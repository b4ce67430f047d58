"""The plan of the jobs that fit each collection's final clustering and assign its documents."""

from itertools import product
from typing import cast

from docprism.config.settings import Collection
from docprism.errors import DocprismError, prefix_errors
from docprism.pipeline import params
from docprism.pipeline.hyperparameters import AUTO_SVD_RANK, CHAIN_CHUNK_COUNT
from docprism.storage import paths
from docprism.workflow.plan.embedding_plan import EmbeddingPlan
from docprism.workflow.plan.grid_plan import GridPlan, format_projection_path, parse_ks
from docprism.workflow.plan.stage_plan import (
    PlanContext,
    StagePlan,
    Wildcards,
    expand_chunks,
    parse_chunk,
)

CHAIN_CHUNK_BYTES = 100_000  # of input, for each `chain` job


def _validate_comparison_date(collection: Collection) -> None:
    """Raise DocprismError, before any job runs, if `collection` has an unusable `compare_at`."""
    if collection.compare_at is None:
        return
    from docprism.analysis.metadata.dates import parse_comparison_date  # noqa: PLC0415 (slow)

    with prefix_errors(f"collection '{collection.name}'"):
        parse_comparison_date(collection.compare_at, collection.dates)
        if not collection.source.carry:
            raise DocprismError("compare_at needs a column of dates. Name it in 'carry' (--carry).")


class ClusteringPlan(StagePlan):
    """The input functions of clustering.smk and assignments.smk."""

    def __init__(self, context: PlanContext) -> None:
        super().__init__(context)
        for collection in self.settings.collections.values():
            _validate_comparison_date(collection)
        self.grid = GridPlan(context)
        self.is_refined = self.final_recipe.finish == "refine"
        keys = {"collection": "{collection}", "recipe": self.final_recipe.name}
        self.weighted_path = paths.WEIGHTED.format(**keys)
        self.svd_path = paths.SVD.format(**keys, rank=AUTO_SVD_RANK)

    def build_final_params(
        self, wildcards: Wildcards, replicate: int = 0
    ) -> params.FinalClusteringParams:
        """Return the parameters of the final clustering, with the seed of `replicate`."""
        seed = self.settings.seed + replicate
        return params.FinalClusteringParams(self.final_recipe, self.selects_k(wildcards), seed)

    def list_batches(self, wildcards: Wildcards) -> list[str]:
        """Return the EM batches of the `candidate` job `wildcards`; none if it refines."""
        k_groups = [] if self.is_refined else [wildcards["ks"]]
        return self.grid.expand_batches(wildcards, self.final_recipe, k_groups, replicates=[0])

    def list_projections(self, wildcards: Wildcards, replicate: int = 0) -> list[str]:
        """Return the projections of `replicate` that may become part of the model."""
        collection, recipe = self.get_collection(wildcards), self.final_recipe.name
        return [
            format_projection_path(collection.name, recipe, method, dims, replicate)
            for method, dims in product(self.get_methods(collection), self.settings.grid_dims)
            if not self.is_refined
        ]

    def list_chains(self, wildcards: Wildcards) -> list[str]:
        """Return the outputs of the `chain` jobs for `wildcards`; none without refinement."""
        if not self.is_refined:
            return []
        chunk_count = self.count_chunks(wildcards, CHAIN_CHUNK_BYTES, CHAIN_CHUNK_COUNT)
        return expand_chunks(paths.CHAINS, chunk_count, collection=wildcards["collection"])

    def list_predictions(self, wildcards: Wildcards) -> list[str]:
        """Return the outputs of the `predict` jobs for `wildcards`."""
        chunk_bytes = round(2e6 * self.settings.shard_megabytes)
        max_count = max(1, len(self.list_final_counts(wildcards)))
        chunk_count = self.count_chunks(wildcards, chunk_bytes, max_count)
        return expand_chunks(paths.PREDICTION, chunk_count, collection=wildcards["collection"])

    def list_chunk_counts(self, wildcards: Wildcards) -> list[str]:
        """Return the count shards that the `predict` job `wildcards` reads."""
        shard_paths = self.list_final_counts(wildcards)
        return shard_paths[parse_chunk(wildcards).get_slice(len(shard_paths))]

    def build_training_params(self, _: Wildcards) -> params.TrainingParams:
        """Return the parameters of the rule `training`."""
        return params.TrainingParams(self.settings.seed, self.is_refined)

    def build_candidate_params(self, wildcards: Wildcards) -> params.CandidateParams:
        """Return the parameters of the rule `candidate` for `wildcards`."""
        final_params = self.build_final_params(wildcards)
        return params.CandidateParams(
            parse_ks(wildcards), final_params, self.has_passages(wildcards)
        )

    def build_chain_params(self, wildcards: Wildcards) -> params.ChainParams:
        """Return the parameters of the rule `chain` for `wildcards`."""
        return params.ChainParams(parse_chunk(wildcards), self.settings.seed)

    def build_model_params(self, wildcards: Wildcards) -> params.ModelParams:
        """Return the parameters of the rule `model` for `wildcards`."""
        fit_key = self.refit.compute_fit_key(wildcards["collection"])
        final_params = self.build_final_params(wildcards)
        return params.ModelParams(final_params, self.get_source(wildcards), fit_key)

    def build_pretrained_params(self, wildcards: Wildcards) -> params.PretrainedModelParams:
        """Return the parameters of the rule `adopt` for `wildcards`."""
        name = wildcards["collection"]
        model = cast(params.FileParams, self.get_stored_model(wildcards))
        if checkpoint := self.refit.reused_checkpoints.get(name):
            keys = checkpoint.fit_key, checkpoint.pretrained_key, checkpoint.edits.fingerprint
            has_user_vectors = EmbeddingPlan(self.context).uses_user_vectors(wildcards)
            return params.PretrainedModelParams(model, *keys, has_user_vectors)
        return params.PretrainedModelParams(
            model, self.refit.compute_fit_key(name), self.refit.compute_pretrained_key(name)
        )

    def build_describe_params(self, wildcards: Wildcards) -> params.DescribeParams:
        """Return the parameters of the rule `describe` for `wildcards`."""
        name, entry = wildcards["collection"], self.get_collection(wildcards)
        return params.DescribeParams(
            name, entry.dates, self.has_stored_model(name), entry.period, entry.compare_at
        )
