"""Refits the final clustering with another seed, for the confidence interval of its score."""

from collections.abc import Iterable

from docprism.cluster.mixture.grid_cells import GridCell
from docprism.cluster.model.cluster_model import ClusterModel
from docprism.cluster.model.views import EmbeddingView
from docprism.pipeline.cluster_search import TrainingData, select_best_trial
from docprism.pipeline.in_memory import search_clusterings
from docprism.pipeline.model_fitting import FeatureExtractors, SearchResult, build_unnamed_model
from docprism.pipeline.params import CandidateParams
from docprism.pipeline.projection import ProjectionResult


def fit_replicate(
    training: TrainingData,
    cells: list[GridCell],
    projections: Iterable[ProjectionResult],
    terms: list[str],
    params: CandidateParams,
) -> ClusterModel:
    """Return a model for the seed in `params`, without names, hierarchy or encoder.

    Names and hierarchy change no assignment, and the caller supplies the embeddings.
    """
    trials, chains = search_clusterings(training, cells, params)
    search = SearchResult(training, trials, chains, projections, terms)
    extractors = FeatureExtractors(None, EmbeddingView(None, 0), None)
    trial = select_best_trial(trials)
    return build_unnamed_model(search, trial, extractors, params.final_clustering)[0]
