"""The plan of a run: the plans of all stages, and the list of public files."""

from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

from docprism.common.results_directory import PROVENANCE
from docprism.config.resolution import apply_defaults, expand_recipes, resolve_config
from docprism.pipeline.params import ReportParams, TabulateParams
from docprism.storage import paths
from docprism.workflow.plan.category_plan import CategoryPlan
from docprism.workflow.plan.clustering_plan import ClusteringPlan
from docprism.workflow.plan.embedding_plan import EmbeddingPlan
from docprism.workflow.plan.ranking_plan import RankingPlan
from docprism.workflow.plan.reading_plan import ReadingPlan
from docprism.workflow.plan.refit_plan import MODES_KEY, RefitPlan
from docprism.workflow.plan.stage_plan import PlanContext
from docprism.workflow.plan.topic_plan import TopicPlan

# The public files of each collection, recipe and set of topics, and of the whole run.
READ_FILES = paths.PREVIEW, paths.TF, paths.TERMS, paths.DOCUMENTS, paths.READING, paths.LEFT_OUT
GRID_FILES = paths.RUNS, paths.SOLUTIONS, paths.CONFUSION, paths.FREQUENT_TERMS, paths.PAPER_TABLES
TOPIC_FILES = (
    *(paths.AXES, paths.EVIDENCE, paths.MEMBERSHIPS, paths.DOCUMENT_MEMBERSHIPS),
    paths.ITEM_CLUSTERS,
)
RUN_FILES = (
    *(paths.NMI, paths.NMI_MARKDOWN, paths.NMI_LATEX, paths.ANSWERS, paths.COMPARISONS),
    *(paths.TRENDS, paths.FINDINGS, paths.FIGURE_INDEX, PROVENANCE, paths.SUMMARY),
    *(paths.RANKING, paths.RANKING_MARKDOWN, paths.RANKING_LATEX, paths.RANKING_PAIRS),
    *(paths.REPLICATES, paths.REPORT),
)


class RunPlan:
    """The plan for `config`, given the checkpoints and edits in `results_directory`."""

    def __init__(self, config: Mapping[str, Any], results_directory: Path) -> None:
        config = dict(config)
        modes = config.pop(MODES_KEY, {})
        self.settings = resolve_config(config)
        self.config = apply_defaults(config)
        self.refit = RefitPlan(self.settings, results_directory, modes)
        context = PlanContext(self.settings, self.refit)
        self.reading, self.embedding = ReadingPlan(context), EmbeddingPlan(context)
        self.clustering, self.topics = ClusteringPlan(context), TopicPlan(context)
        self.grid, self.ranking = self.clustering.grid, RankingPlan(context)
        self.categories = CategoryPlan(context)
        entries = self.settings.collections.values()
        self._model_collections = [
            entry.name for entry in entries if entry.defaults.clusters or entry.model
        ]
        self._grid_collections = [
            entry.name for entry in entries if entry.defaults.clusters and not entry.model
        ]

    def expand_collections(self, pattern: str) -> list[str]:
        """Return `pattern` formatted for each collection."""
        return [pattern.format(collection=name) for name in self.settings.collections]

    def expand_models(self, pattern: str) -> list[str]:
        """Return `pattern` formatted for each collection that gets a model."""
        return [pattern.format(collection=name) for name in self._model_collections]

    def expand_recipes(self, pattern: str) -> list[str]:
        """Return `pattern` formatted for each recipe of each collection that has a grid."""
        pairs = product(self._grid_collections, self.settings.recipes)
        return [pattern.format(collection=name, recipe=recipe) for name, recipe in pairs]

    def expand_topics(self, pattern: str, methods: tuple[str, ...] | None = None) -> list[str]:
        """Return `pattern` formatted for each collection, axis count and one of `methods`."""
        collections, topics = self.settings.collections, self.settings.topics
        return [
            pattern.format(collection=name, axes=axes, topic_method=method)
            for name, axes, method in product(collections, topics.axes, methods or topics.methods)
        ]

    def build_rank_params(self) -> TabulateParams:
        """Return the parameters of the rule `rank`."""
        entries = self.settings.collections.values()
        return TabulateParams({entry.name: entry.published for entry in entries if entry.published})

    def build_report_params(self) -> ReportParams:
        """Return the parameters of the rule `report_page`."""
        parents = {name: entry.parent for name, entry in self.settings.collections.items()}
        recipes = [{"name": name, **keys} for name, keys in expand_recipes(self.config["recipes"])]
        config = self.config | {"recipes": recipes}
        return ReportParams(parents, self.settings.quote_documents, config)

    def list_text_shards(self, _wildcards: object) -> list[str]:
        """Return all text shards. Jobs read them through the source, so they must be targets.

        This is an input function, so that a job on a cluster need not list every input directory.
        """
        names, list_shards = self.settings.collections, self.reading.list_text_shards
        return [path for name in names for path in list_shards({"collection": name})]

    def list_targets(self) -> list[str]:
        """Return every public file, so that a deleted one is rebuilt."""
        settings = self.settings
        cells = product(self._grid_collections, settings.recipes, settings.grid_dims)
        projections = [
            paths.PROJECTION.format(
                collection=name, recipe=recipe, method=method, dims=dims, replicate=""
            )
            for name, recipe, dims in cells
            for method in self.grid.get_methods(settings.collections[name])
        ]
        has_both_methods = len(settings.topics.methods) == 2
        return [
            *(path for pattern in READ_FILES for path in self.expand_collections(pattern)),
            *(path for pattern in paths.MODEL_OUTPUTS for path in self.expand_models(pattern)),
            *(path for pattern in GRID_FILES for path in self.expand_recipes(pattern)),
            *(path for pattern in TOPIC_FILES for path in self.expand_topics(pattern)),
            *self.expand_models(paths.SEARCH_INDEX),
            *projections,
            *(self.expand_topics(paths.MATCHED_AXES, ("ica",)) if has_both_methods else []),
            *RUN_FILES,
        ]
