"""Runs the steps from counts to a model in one process. The rules run the same steps on files."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain, product
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from docprism.cluster.mixture.grid_cells import GridCell, merge_cells
from docprism.cluster.model.cluster_model import RawFeatures
from docprism.cluster.model.views import EmbeddingTable
from docprism.common.arrays import CountMatrices, DigestArray, IntArray
from docprism.common.passages import Passages
from docprism.config.settings import AUTO_DIMS, Auto, Settings
from docprism.errors import DocprismError
from docprism.pipeline import cluster_search, projection
from docprism.pipeline.category_guide import GuideSources, build_category_guide
from docprism.pipeline.codebook import Codebook
from docprism.pipeline.document_sample import (
    DocumentSample,
)
from docprism.pipeline.em_grid import fit_cells
from docprism.pipeline.hyperparameters import AUTO_SVD_RANK, CHAIN_CHUNK_COUNT, get_candidate_ks
from docprism.pipeline.model_fitting import (
    FeatureExtractors,
    FlatFitResult,
    SearchResult,
    fit_flat_model,
)
from docprism.pipeline.params import (
    CandidateParams,
    ChainParams,
    EmParams,
    ModelParams,
    ProjectionParams,
    SvdParams,
    TrainingParams,
    WorkChunk,
)
from docprism.pipeline.sample_drawing import SampleSources, draw_sample
from docprism.pipeline.term_counting import Vocabulary
from docprism.text.analyzer import get_non_answers

# Maps a function over items, possibly in parallel. The first argument is the stage's name.
ParallelMap: TypeAlias = Callable[[str, Callable[[Any], Any], Sequence[Any]], list[Any]]


def map_sequentially(_: str, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """Return `function` applied to each of `items`; the single-threaded `ParallelMap`."""
    return list(map(function, items))


class CountedCorpus(NamedTuple):
    """The text units of a whole collection, with term counts and, optionally, embeddings."""

    counts: CountMatrices
    vocabulary: Vocabulary
    digests: DigestArray
    texts: pa.Array | None
    vectors: EmbeddingTable | None
    languages: dict[str, float]
    passages: Passages | None = None
    document_texts: pa.Array | None = None  # those that were split into `passages`

    def get_raw_features(self) -> RawFeatures:
        """Return the features without embeddings, which prediction looks up block by block."""
        return RawFeatures(self.counts, self.vocabulary.terms, self.digests)

    def draw_sample(self) -> DocumentSample:
        """Return the collection's sample, restricted to the terms that occur in it."""
        terms, surface_forms = self.vocabulary
        sources = SampleSources(
            self.digests,
            self.counts.select_rows,
            lambda _: self.vectors,
            lambda indices: Vocabulary(
                [terms[i] for i in indices], [surface_forms[i] for i in indices]
            ),
            partial(_take_texts, self.texts),
            self.passages,
            partial(_take_texts, self.document_texts),
        )
        return draw_sample(sources)


def _take_texts(
    texts: pa.Array | None, rows: IntArray, truncate: Callable[[pa.Array], pa.Array]
) -> pa.Array | None:
    return None if texts is None else truncate(texts.take(rows))


def fit_counted_corpus(
    corpus: CountedCorpus,
    sample: DocumentSample,
    extractors: FeatureExtractors,
    clusters: tuple[int, ...] | Auto,
    params: ModelParams,
    parallel_map: ParallelMap = map_sequentially,
    codebook: Codebook | None = None,
) -> FlatFitResult:
    """Return the model fitted to `corpus` for the setting `clusters`, ordered by `sample`.

    The categories of `codebook` become its first clusters.
    """
    recipe, selects_k, seed = params.final_clustering
    ks = get_candidate_ks(clusters)
    view_table = corpus.vectors if recipe.view == "meaning" else None
    if recipe.view == "meaning" and not view_table:
        raise DocprismError("the recipe has view: meaning, which needs embeddings or vectors.")
    max_digest = view_table.max_digest if view_table else None
    rows = projection.select_training_rows(
        corpus.digests, recipe.weighting, get_non_answers(extractors.analyzer), max_digest
    )
    counts, text_digests = (
        corpus.counts.select_rows(rows),
        corpus.digests if extractors.analyzer else None,
    )
    weighted = projection.weight_counts(counts, rows, recipe.weighting, text_digests)
    svd_params = SvdParams(AUTO_SVD_RANK, seed)
    basis = projection.compute_svd(weighted.matrix[weighted.fit_mask], svd_params)
    training_params = TrainingParams(seed, recipe.finish == "refine")
    terms = [corpus.vocabulary.terms[index] for index in weighted.term_indices]
    # The columns of a matrix in memory are numbered, and have their names as surface forms.
    words = [corpus.vocabulary.surface_forms[index] for index in weighted.term_indices]
    sources = GuideSources(
        terms if extractors.analyzer else words,
        extractors.analyzer,
        extractors.encode,
        lambda _: corpus.vectors,
        corpus.counts.select_rows,
        lambda rows: pa.chunked_array(corpus.texts).take(rows).combine_chunks(),
        corpus.passages,
    )
    guide = codebook and build_category_guide(codebook, weighted, recipe.weighting, sources)
    training = cluster_search.build_training_data(
        weighted,
        basis,
        corpus.digests,
        corpus.vectors,
        corpus.languages,
        training_params,
        guide,
        partial(parallel_map, "neighbors"),
    )
    projections, cells = [], []
    if recipe.finish == "best":
        project = partial(projection.compute_projection, weighted, basis)
        if view_table:
            embeddings = view_table.get_embeddings(corpus.digests[weighted.document_indices])
            project = partial(projection.project_embeddings, weighted, embeddings)
        projections = [
            project(ProjectionParams("lsa", dims, 0, recipe.scaling, seed, keeps_mapping=True))
            for dims in AUTO_DIMS
        ]
        seeds = range(Settings._field_defaults["seeds"])
        em_params = (EmParams((k,), seeds, 0, recipe.fitting, selects_k, seed) for k in ks)
        jobs = list(product(projections, em_params))
        cells = merge_cells([*chain(*parallel_map("EM", lambda job: fit_cells(*job), jobs))])
    search_params = CandidateParams(ks, params.final_clustering, bool(corpus.passages))
    trials, chains = search_clusterings(training, cells, search_params, parallel_map)
    search = SearchResult(training, trials, chains, projections, terms)
    return fit_flat_model(search, sample, extractors, params)


def search_clusterings(
    training: cluster_search.TrainingData,
    cells: list[GridCell],
    params: CandidateParams,
    parallel_map: ParallelMap = map_sequentially,
) -> tuple[list[cluster_search.Trial], list[IntArray]]:
    """Return a trial for each k in `params.ks`, and the annealing chains of the best one."""
    ks, final, _ = params
    # The largest k is the slowest, so it starts first.
    trial_jobs = [params._replace(ks=(k,)) for k in reversed(ks)]
    run_trials = partial(cluster_search.run_trials, training, cells)
    trials = list(chain(*parallel_map("searching", run_trials, trial_jobs)))
    chunk_count = CHAIN_CHUNK_COUNT if final.recipe.finish == "refine" else 0
    chain_jobs = [
        ChainParams(WorkChunk(index + 1, chunk_count), final.seed) for index in range(chunk_count)
    ]
    run_chains = partial(cluster_search.run_chains, training, trials)
    return trials, list(chain(*parallel_map("refining", run_chains, chain_jobs)))
