"""The plan of the jobs that read the user's categories and examples."""

from docprism.pipeline.params import CodebookParams, ReadParams
from docprism.storage import paths
from docprism.workflow.plan.fingerprints import fingerprint_files
from docprism.workflow.plan.reading_plan import ReadingPlan
from docprism.workflow.plan.stage_plan import UNSHARDED, StagePlan, Wildcards


class CategoryPlan(StagePlan):
    """The input functions of categories.smk, and the guide as an input of other rules."""

    def build_example_params(self, wildcards: Wildcards) -> ReadParams:
        """Return the parameters of the rule `read_examples` for `wildcards`."""
        params = ReadingPlan(self.context).build_shard_params(wildcards)
        column = self.get_collection(wildcards).category_settings.example_column
        return params._replace(source=params.source._replace(carry=(column or "",)))

    def list_example_shards(self, wildcards: Wildcards) -> list[str]:
        """Return the paths of the example column for `wildcards`; none without one."""
        collection = self.get_collection(wildcards)
        if collection.category_settings.example_column is None:
            return []
        shards = self.get_shards(wildcards) or [UNSHARDED]
        return [
            paths.EXAMPLE_COLUMN.format(collection=collection.name, shard=name) for name in shards
        ]

    def build_codebook_params(self, wildcards: Wildcards) -> CodebookParams:
        """Return the parameters of the rule `codebook` for `wildcards`."""
        collection = self.get_collection(wildcards)
        settings = collection.category_settings
        fingerprint = fingerprint_files([settings.categories]).digest
        return CodebookParams(settings, collection.defaults.clusters, fingerprint)

    def list_guides(self, wildcards: Wildcards) -> list[str]:
        """Return the guide for `wildcards`, if the collection has categories or examples."""
        collection = self.get_collection(wildcards)
        path = paths.CATEGORY_GUIDE.format(collection=collection.name)
        return [path] if collection.category_settings.is_guided else []
