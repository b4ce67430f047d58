"""The search for the final clustering: a candidate per k, then annealing chains for the best k."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import vstack

from docprism.cluster.mixture.grid_cells import GridCell
from docprism.cluster.model.views import EmbeddingTable
from docprism.cluster.search import chains
from docprism.cluster.search.annealing import MIN_CLUSTER_SIZE
from docprism.cluster.search.k_selection import (
    Candidate,
    compute_max_k,
    penalize_passage_candidate,
    select_best_candidate,
)
from docprism.cluster.search.neighbors import BlockMap
from docprism.cluster.search.search_features import SearchFeatures, build_search_features
from docprism.common.arrays import DigestArray, FloatArray, IntArray, SparseMatrix, scale_rows
from docprism.common.digests import argsort_by_digest, find_distinct_rows
from docprism.decomposition.svd import Basis
from docprism.decomposition.term_weighting import WeightedMatrix
from docprism.errors import DocprismError
from docprism.pipeline.category_fitting import CategoryFit, fit_categories
from docprism.pipeline.category_guide import CategoryGuide
from docprism.pipeline.params import CandidateParams, ChainParams, TrainingParams

MIN_LANGUAGE_FRACTION = 0.05  # from this fraction in a second language, terms split by language
MIN_RARE_FRACTION = 0.1  # fewer documents without common terms are assigned, but not fitted on
NO_ROW = -1  # of a document that has an embedding and no term, or an example outside the sample


class TrainingData(NamedTuple):
    """The documents that the search uses: `rows` of the recipe's weighted matrix, or NO_ROW."""

    rows: IntArray
    counts: SparseMatrix
    term_indices: IntArray  # the index of each column in the collection's vocabulary
    idf: FloatArray
    vectors: FloatArray | None
    search_features: SearchFeatures  # with `category_fit`, only of the rows in no category
    category_fit: CategoryFit | None = None


class Trial(NamedTuple):
    """The result for one value of k, which counts any categories too.

    If `candidate` is None, either `reason` says why, or no cluster is needed beside the categories.
    """

    k: int
    candidate: Candidate | None
    reason: str | None = None
    cell: GridCell | None = None  # holds only its best run, if that run is the final clustering


def build_training_data(
    weighted: WeightedMatrix,
    basis: Basis,
    digests: DigestArray,
    embedding_table: EmbeddingTable | None,
    languages: Mapping[str, float],
    params: TrainingParams,
    guide: CategoryGuide | None = None,
    map_blocks: BlockMap = map,
) -> TrainingData:
    """Return the search's input: the fitted rows of `weighted`, or only those that are embedded.

    `digests` covers the whole collection. `languages` maps each language to its fraction. With a
    `guide`, its examples are added, and the search is left with what fits no category.
    """
    rows: IntArray = np.flatnonzero(weighted.fit_mask)
    embeddings, row_digests = None, digests[weighted.document_indices[rows]]
    if embedding_table is not None:
        documents, candidate_rows = weighted.document_indices[rows], rows
        if params.is_refined:
            documents, candidate_rows = _add_rare_documents(weighted, digests)
        candidates = embedding_table.get_embeddings(digests[documents])
        is_embedded = candidates.any(axis=1)
        if is_embedded.any():
            rows, embeddings = candidate_rows[is_embedded], candidates[is_embedded]
            row_digests = digests[documents[is_embedded]]
    if embeddings is None and weighted.vocabulary_error:
        raise DocprismError(f"{weighted.vocabulary_error} Or cluster them with embeddings.")
    counts, lsa = (
        _take_rows(weighted.counts, rows),
        _take_rows(weighted.matrix, rows) @ basis.vectors,
    )
    if guide:
        examples = guide.examples
        added = np.flatnonzero(~np.isin(examples.digests, row_digests))
        rows = np.append(rows, np.full(len(added), NO_ROW))
        row_digests = np.append(row_digests, examples.digests[added])
        counts = vstack([counts, examples.counts[added]], "csr")
        lsa = np.vstack([lsa, examples.weights[added] @ basis.vectors])
        if embeddings is not None and examples.embeddings is not None:
            embeddings = np.vstack([embeddings, examples.embeddings[added]])
    is_multilingual = sum(fraction >= MIN_LANGUAGE_FRACTION for fraction in languages.values()) > 1
    features = build_search_features(
        counts, lsa, embeddings, params.seed, is_multilingual, map_blocks
    )
    category_fit = guide and fit_categories(guide, features, embeddings, row_digests, params.seed)
    if category_fit:
        features = features.select_rows(category_fit.assignment.unmatched_rows)
    terms, idf = weighted.term_indices, weighted.idf
    return TrainingData(rows, counts, terms, idf, embeddings, features, category_fit)


def _add_rare_documents(
    weighted: WeightedMatrix, digests: DigestArray
) -> tuple[IntArray, IntArray]:
    """Return the collection's indices of the documents to fit, and their rows in `weighted`.

    They are its fitted rows, and its `rare_indices` if those reach MIN_RARE_FRACTION.
    """
    documents = weighted.document_indices[weighted.fit_mask]
    rare = weighted.rare_indices[find_distinct_rows(digests[weighted.rare_indices])]
    if len(rare) >= MIN_RARE_FRACTION * (len(documents) + len(rare)):
        documents = np.concatenate([documents, rare])
        documents = documents[argsort_by_digest(digests[documents])]
    rows = np.full(len(digests), NO_ROW, np.int32)
    rows[weighted.document_indices] = np.arange(len(weighted.document_indices))
    return documents, rows[documents]


def _take_rows(matrix: SparseMatrix, rows: IntArray) -> SparseMatrix:
    """Return `matrix` at `rows`, with an empty row for NO_ROW."""
    selected = scale_rows(matrix[rows], (rows != NO_ROW).astype(matrix.dtype))
    selected.eliminate_zeros()
    return selected


def run_trials(
    training: TrainingData, cells: list[GridCell], params: CandidateParams
) -> list[Trial]:
    """Return a trial per k in `params.ks`. Only a recipe with `finish: best` needs `cells`."""
    trials = _run_trials(training, cells, params)
    if not params.has_passages:
        return trials
    return [
        trial._replace(candidate=trial.candidate and penalize_passage_candidate(trial.candidate))
        for trial in trials
    ]


def _run_trials(
    training: TrainingData, cells: list[GridCell], params: CandidateParams
) -> list[Trial]:
    recipe, selects_k, seed = params.final_clustering
    if recipe.finish == "best":
        cells_by_k = {k: [cell for cell in cells if cell.k == k] for k in params.ks}
        return [_select_best_run(training, k, group) for k, group in cells_by_k.items() if group]
    if training.category_fit:
        category_count = len(training.category_fit.codebook.categories)
        return _run_discovery_trials(training.search_features, category_count, params)
    row_count, trials = len(training.rows), []
    for k in params.ks:
        if selects_k and k > compute_max_k(row_count):
            continue
        if k <= row_count:
            trials.append(Trial(k, chains.fit_candidate(training.search_features, k, seed)))
        else:
            reason = f"{k} clusters need as many distinct documents, and there are {row_count}"
            trials.append(Trial(k, None, reason))
    return trials


def _run_discovery_trials(
    features: SearchFeatures, category_count: int, params: CandidateParams
) -> list[Trial]:
    """Return trials of further clusters in `features`, the documents that fit no category.

    An automatic k counts those clusters alone, and a requested k includes the categories.
    """
    _, selects_k, seed = params.final_clustering
    row_count = len(features.embeddings)
    max_k = compute_max_k(row_count) if selects_k else row_count
    trials = [Trial(category_count + bool(row_count), None)]
    for requested_k in params.ks:
        k = requested_k if selects_k else requested_k - category_count
        k = k if selects_k and k > max_k else min(k, row_count // MIN_CLUSTER_SIZE)
        if 1 < k <= max_k:
            trials.append(Trial(category_count + k, chains.fit_candidate(features, k, seed)))
    return trials


def _select_best_run(training: TrainingData, k: int, cells: list[GridCell]) -> Trial:
    """Return the best of `cells` in term space; likelihoods of projections are not comparable."""
    feasible = [cell for cell in cells if cell.runs]
    if not feasible:
        return Trial(k, None, cells[0].infeasible_reason)
    candidates = [
        chains.score_partitions(training.search_features, k, _list_partitions(cell, training.rows))
        for cell in feasible
    ]
    best = int(np.argmax([candidate.normalized_gain for candidate in candidates]))
    return Trial(k, candidates[best], None, feasible[best]._replace(runs=[feasible[best].best_run]))


def _list_partitions(cell: GridCell, rows: IntArray) -> list[IntArray]:
    """Return the labels at `rows` of each run of `cell`, with the best run first."""
    best_run = cell.best_run
    return [run.labels[rows] for run in sorted(cell.runs, key=lambda run: run is not best_run)]


def select_best_trial(trials: Sequence[Trial]) -> Trial:
    """Return the best-scoring of `trials`, or that with the smallest k if none is feasible."""
    by_k = {trial.k: trial for trial in sorted(trials, key=lambda trial: trial.k)}
    if not (candidates := [trial.candidate for trial in by_k.values() if trial.candidate]):
        return by_k[min(by_k)]
    best = select_best_candidate(candidates)
    return next(trial for trial in by_k.values() if trial.candidate is best)


def run_chains(
    training: TrainingData, trials: Sequence[Trial], params: ChainParams
) -> list[IntArray]:
    """Return the labels of each annealing chain in `params.chunk`, for the best of `trials`."""
    if not (candidate := select_best_trial(trials).candidate):
        return []
    features = training.search_features
    chain_count = chains.count_chains(features)
    indices = range(chain_count)[params.chunk.get_slice(chain_count)]
    return [chains.run_chain(features, candidate.k, index, params.seed) for index in indices]
