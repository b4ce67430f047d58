"""The plan of the jobs that find soft clusters."""

from docprism.pipeline.params import SvdParams, TopicAxesParams
from docprism.workflow.plan.stage_plan import StagePlan, Wildcards


class TopicPlan(StagePlan):
    """The input functions of topics.smk."""

    def has_row_items(self, wildcards: Wildcards) -> bool:
        """Return whether the items for `wildcards` are rows of an edge list, rather than terms."""
        return self.get_source(wildcards).rows is not None

    def build_svd_params(self, wildcards: Wildcards) -> SvdParams:
        """Return the parameters of the rule `topic_svd` for `wildcards`."""
        return SvdParams(int(wildcards["axes"]), self.settings.seed)

    def build_axes_params(self, wildcards: Wildcards) -> TopicAxesParams:
        """Return the parameters of the rule `topic_axes` for `wildcards`."""
        name, method = wildcards["collection"], wildcards["topic_method"]
        has_row_items, axis_count = self.has_row_items(wildcards), int(wildcards["axes"])
        seeds = self.settings.topics.seeds if method == "ica" else 1
        return TopicAxesParams(name, has_row_items, method, axis_count, seeds, self.settings.seed)
