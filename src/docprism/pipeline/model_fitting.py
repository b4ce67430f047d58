"""Builds the model from the search's best candidate: its views, head and initial hierarchy."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from docprism.cluster.features import Features
from docprism.cluster.mixture.grid_cells import GridCell
from docprism.cluster.model.cluster_hierarchy import ClusterHierarchy
from docprism.cluster.model.cluster_model import ClusterModel
from docprism.cluster.model.heads import GaussianHead, LinearHead
from docprism.cluster.model.views import MAX_DIGEST, EmbeddingView, EncodeFunction, TermView
from docprism.cluster.search import chains
from docprism.cluster.search.classifier import Clustering, fit_linear_head
from docprism.cluster.search.consensus import compute_cluster_stability
from docprism.cluster.search.embedding_weight import MAX_EMBEDDING_WEIGHT
from docprism.cluster.search.k_selection import Candidate, score_candidates
from docprism.common.arrays import (
    IntArray,
    Record,
    count_document_frequencies,
    relabel_by_size,
)
from docprism.decomposition.term_weighting import compute_idf
from docprism.errors import DocprismError
from docprism.pipeline.category_fitting import join_clusterings
from docprism.pipeline.cluster_search import TrainingData, Trial, select_best_trial
from docprism.pipeline.document_sample import DocumentSample
from docprism.pipeline.hierarchy_building import build_flat_hierarchy, complete_hierarchy
from docprism.pipeline.model_builder import ModelBuilder
from docprism.pipeline.params import FinalClusteringParams, ModelParams, PretrainedModelParams
from docprism.pipeline.passage_advice import has_mixed_documents
from docprism.pipeline.projection import ProjectionResult
from docprism.text.analyzer import Analyzer


class SearchResult(NamedTuple):
    """The search's output. Only a recipe with `finish: best` needs `projections`."""

    training: TrainingData
    trials: Sequence[Trial]
    chains: list[IntArray]
    projections: Iterable[ProjectionResult]
    terms: list[str]  # the term of each column of `training.counts`


class FeatureExtractors(NamedTuple):
    """The analyzer and encoder of a fit. `embedding_view` has no weight yet."""

    analyzer: Analyzer | None
    embedding_view: EmbeddingView | None
    encode: EncodeFunction | None


class FitResult(NamedTuple):
    """A fitted model, and the metadata of its fit for the report."""

    model: ClusterModel
    metadata: Record


class FlatFitResult(FitResult):
    """A fit before `complete_fit`. It predicts the final clusters, but has nothing else."""


def fit_flat_model(
    search: SearchResult, sample: DocumentSample, extractors: FeatureExtractors, params: ModelParams
) -> FlatFitResult:
    """Return the model for the best trial of `search`, with clusters in `sample`'s size order."""
    trial = select_best_trial(search.trials)
    model, clustering = build_unnamed_model(search, trial, extractors, params.final_clustering)
    builder = ModelBuilder(
        model._replace(source=params.source), _select_fit_sample(model, sample), None
    )
    if clustering:
        build_flat_hierarchy(builder, clustering.stability, search.training.category_fit)
    trials = sorted(search.trials, key=lambda other: other.k)
    candidates = {other.k: other.candidate for other in trials if other.candidate}
    curve = [
        {"k": k, "score": score, "chosen": k == trial.k}
        for k, score in zip(candidates, score_candidates([*candidates.values()]), strict=True)
    ]
    category_fit = search.training.category_fit
    metadata = {
        "recipe": params.final_clustering.recipe.name,
        "searching": params.final_clustering.selects_k,
        "curve": curve,
        "reason": trial.reason,
        "structured": clustering is None or bool(clustering.has_structure),
        "offered_meaning": extractors.embedding_view is not None,
        "trained_on": len(search.training.rows),
        "category_notes": category_fit.codebook.notes if category_fit else [],
    }
    return FlatFitResult(builder.model, metadata)


def complete_fit(
    result: FlatFitResult, sample: DocumentSample, encode: EncodeFunction | None
) -> FitResult:
    """Return `result` with the names and levels that `sample` gives. `encode` ranks names."""
    model, metadata = result
    fit_sample = _select_fit_sample(model, sample)
    builder = ModelBuilder(model, fit_sample, encode)
    if model.hierarchy.clusters:
        complete_hierarchy(builder)
    if fit_sample is not sample:  # sizes and the fingerprint cover every document
        builder = ModelBuilder(builder.model, sample, None)
        builder.update_leaf_sizes()
    builder.update_fitted_mentions()
    texts = None if sample.parents else builder.sample.texts
    metadata = metadata | {
        "suggests_passages": texts is not None and has_mixed_documents(texts, model.term_view),
        "fingerprint": builder.compute_fingerprint(),
    }
    return FitResult(builder.model, metadata)


def _select_fit_sample(model: ClusterModel, sample: DocumentSample) -> DocumentSample:
    return sample.drop_near_duplicates() if model.term_view.drop_repeats else sample


def load_pretrained(model: ClusterModel, sample: DocumentSample) -> FitResult:
    """Return the stored `model` as the fit result of the collection that `sample` comes from."""
    metadata: Record = {"recipe": None, "searching": False, "curve": [], "reason": None}
    metadata |= {"structured": True, "offered_meaning": False, "trained_on": 0}
    metadata["fingerprint"] = ModelBuilder(model, sample, None).compute_fingerprint()
    return FitResult(model, metadata)


def build_pretrained_metadata(fit_result: FitResult, params: PretrainedModelParams) -> Record:
    """Return the provenance metadata of the pretrained model in `fit_result`."""
    view = fit_result.model.embedding_view
    if params.has_user_vectors and view and view.encoder:
        raise DocprismError(
            "your edited clusters were fitted with an encoder, and cannot use 'vectors'. "
            "Remove that key, or give docprism run --refit for new clusters."
        )
    return {
        "fit_key": params.fit_key,
        "pretrained_key": params.pretrained_key,
        "adopted": True,
        "kept_scheme": params.retained_fingerprint is not None,
        "fingerprint": params.retained_fingerprint or fit_result.metadata["fingerprint"],
    }


def build_unnamed_model(
    search: SearchResult, trial: Trial, extractors: FeatureExtractors, params: FinalClusteringParams
) -> tuple[ClusterModel, Clustering | None]:
    """Return a flat model for `trial`, and its clustering, which is None if it is infeasible."""
    training, candidate = search.training, trial.candidate
    if trial.cell is None or candidate is None:
        clustering = candidate and chains.select_consensus_partition(
            training.search_features, candidate.k, search.chains, params.selects_k, params.seed
        )
        if training.category_fit:
            weight = training.search_features.embedding_weight
            clustering = join_clusterings(training.category_fit, clustering, weight)
    elif model := _build_mixture_model(search, trial.cell, extractors, params):
        term_weights = model.term_view.weight_counts(training.counts)
        features = Features(term_weights, None, np.ones(0), np.zeros(0, np.uint64))
        labels = model.head.predict_probabilities(features).argmax(axis=1)
        return model, _build_clustering(labels, candidate)
    else:  # The projection cannot transform new documents, so a linear head approximates it.
        clustering = _build_clustering(relabel_by_size(candidate.partitions[0]), candidate)
        if params.recipe.view == "meaning":
            clustering = clustering._replace(embedding_weight=MAX_EMBEDDING_WEIGHT)
    return _fit_linear_model(search, clustering, extractors, params), clustering


def _build_clustering(labels: IntArray, candidate: Candidate) -> Clustering:
    """Return `labels` with one-hot targets and their stability across `candidate`'s other runs."""
    others = candidate.partitions[1:]
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    stability = compute_cluster_stability(labels, others, candidate.k) if others else None
    return Clustering(labels, targets, stability)


def _build_mixture_model(
    search: SearchResult,
    cell: GridCell,
    extractors: FeatureExtractors,
    params: FinalClusteringParams,
) -> ClusterModel | None:
    """Return the best run of `cell` as a model; None unless its projection is linear in terms."""
    mapping = next(
        projection.mapping
        for projection in search.projections
        if (projection.method, projection.dims) == (cell.method, cell.dims)
    )
    if mapping is None:
        return None
    formula, _, unit_documents, drop_repeats, _ = params.recipe.weighting
    terms, idf = list(search.terms), search.training.idf
    term_view = TermView(extractors.analyzer, terms, idf, formula, unit_documents, drop_repeats)
    head = GaussianHead(mapping, params.recipe.scaling.unit_rows, cell.best_run.mixture)
    return ClusterModel(term_view, head, ClusterHierarchy.create_flat(cell.k))


def _fit_linear_model(
    search: SearchResult,
    clustering: Clustering | None,
    extractors: FeatureExtractors,
    params: FinalClusteringParams,
) -> ClusterModel:
    """Return a model whose linear head is fitted to `clustering`; an empty model if it is None."""
    training = search.training
    # Terms with no count occur only in boilerplate.
    term_indices = np.flatnonzero(count_document_frequencies(training.counts))
    counts = training.counts[:, term_indices]
    idf = compute_idf(counts)
    terms = [search.terms[index] for index in term_indices.tolist()]
    drop_repeats = params.recipe.weighting.drop_repeats
    term_view = TermView(extractors.analyzer, terms, idf, "tfidf", True, drop_repeats)
    if clustering is None:
        empty_head = LinearHead(np.zeros((len(idf), 0)), None, np.zeros(0))
        return ClusterModel(term_view, empty_head, ClusterHierarchy.create_flat(0))
    head = fit_linear_head(counts, idf, training.vectors, clustering)
    model = ClusterModel(term_view, head, ClusterHierarchy.create_flat(len(head.bias)))
    if head.embedding_coefficients is None or extractors.embedding_view is None:
        return model
    view = extractors.embedding_view._replace(weight=float(clustering.embedding_weight))
    can_embed_all = view.encoder is not None and view.max_digest == MAX_DIGEST
    terms_only_head = None if can_embed_all else fit_linear_head(counts, idf, None, clustering)
    return model._replace(embedding_view=view, terms_only_head=terms_only_head)
