"""The plan of the jobs that score replicates of the final clustering and external partitions."""

from docprism.pipeline import params
from docprism.pipeline.hyperparameters import get_candidate_ks
from docprism.storage import paths
from docprism.workflow.plan.clustering_plan import ClusteringPlan
from docprism.workflow.plan.grid_plan import format_replicate, parse_replicate
from docprism.workflow.plan.stage_plan import PlanContext, StagePlan, Wildcards, track_file


class RankingPlan(StagePlan):
    """The input functions of ranking.smk."""

    def __init__(self, context: PlanContext) -> None:
        super().__init__(context)
        self.clustering = ClusteringPlan(context)

    def build_replicate_params(self, wildcards: Wildcards) -> params.ReplicateParams:
        """Return the parameters of the rule `replicate` for `wildcards`."""
        replicate, collection = parse_replicate(wildcards), self.get_collection(wildcards)
        final_params = self.clustering.build_final_params(wildcards, replicate)
        search = params.CandidateParams(
            get_candidate_ks(collection.defaults.clusters),
            final_params,
            self.has_passages(wildcards),
        )
        return params.ReplicateParams(collection.name, replicate, search)

    def build_partition_params(self, wildcards: Wildcards) -> params.PartitionParams:
        """Return the parameters of the rule `partition` for `wildcards`."""
        collection, name = self.get_collection(wildcards), wildcards["partition"]
        file = track_file(collection.partitions[name])
        return params.PartitionParams(collection.name, name, file)

    def list_batches(self, wildcards: Wildcards) -> list[str]:
        """Return the EM batches of the `replicate` job `wildcards`; none if it refines."""
        grid, replicates = self.clustering.grid, [parse_replicate(wildcards)]
        k_groups = [] if self.clustering.is_refined else grid.list_k_groups(wildcards)
        return grid.expand_batches(wildcards, self.final_recipe, k_groups, replicates)

    def list_projections(self, wildcards: Wildcards) -> list[str]:
        """Return the projections that may enter the model of the replicate in `wildcards`."""
        return self.clustering.list_projections(wildcards, parse_replicate(wildcards))

    def list_scores(self) -> list[str]:
        """Return all score files. Replicate 0 is the final clustering, and needs no job."""
        score_paths = []
        for name, collection in self.settings.collections.items():
            is_fitted = collection.defaults.clusters and not self.has_stored_model(name)
            replicates = range(1, self.settings.repeats) if is_fitted else ()
            score_paths += [
                paths.REPLICATE_SCORES.format(
                    collection=name, replicate=format_replicate(replicate)
                )
                for replicate in replicates
            ]
            score_paths += [
                paths.PARTITION_SCORES.format(collection=name, partition=partition)
                for partition in collection.partitions
            ]
        return score_paths

    def list_plotted_rankings(self) -> list[str]:
        """Return the study if its ranking is plotted. Otherwise `figures` need not wait for it."""
        settings, collections = self.settings, self.settings.collections.values()
        has_external = any(entry.partitions or entry.vectors for entry in collections)
        has_variants = max(settings.repeats, len(settings.methods), len(settings.recipes)) > 1
        return [paths.STUDY] if has_external or has_variants else []
