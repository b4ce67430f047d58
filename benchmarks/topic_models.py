"""Topic models and NMF, compared with scikit-learn's. studies.py runs these parts."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
from harness import make_temp_directory, print_row, run_workflow
from sklearn.decomposition import NMF, LatentDirichletAllocation
from threadpoolctl import threadpool_limits

from docprism.cluster.metrics import compute_nmi
from docprism.cluster.model.views import TermView
from docprism.common.arrays import FloatArray, SparseMatrix, find_largest_indices
from docprism.decomposition.nmf import fit_nmf, transform_nmf
from docprism.decomposition.term_weighting import WeightedMatrix
from docprism.decomposition.topics.axes import ItemMatrix
from docprism.decomposition.topics.axis_descriptions import TOP_ITEM_COUNT, compute_coherence
from docprism.pipeline.params import SvdParams, TopicAxesParams
from docprism.pipeline.projection import compute_svd
from docprism.pipeline.topic_extraction import find_topics
from docprism.storage import paths
from docprism.storage.collection_files import read_column, read_documents
from docprism.storage.count_shards import read_sharded_counts
from docprism.storage.serialization import read_value
from docprism.text.analyzer_fitting import FittedAnalyzer
from docprism.text.term_counts import count_terms

TOPIC_COUNT, SEED_COUNT = 20, 3


def _build_target(
    directory: Path, collection: Mapping[str, object], pattern: str, **config: object
) -> Path:
    """Run the workflow on `collection` in `directory` up to `pattern`, and return that path."""
    target = pattern.format(collection="c", recipe="recommended")
    run_workflow(directory, {"collections": {"c": collection}, **config}, target)
    return directory / target


def _fit_topic_models(
    views: dict[str, ItemMatrix], counts: SparseMatrix, seed: int
) -> Iterator[tuple[str, FloatArray, FloatArray]]:
    """Yield each model's name, term scores and document scores, fitted on `views` or `counts`."""
    for view, items in views.items():
        basis = compute_svd(items.decomposition_input, SvdParams(TOPIC_COUNT, seed))
        for method in "ica", "pca":
            topic_set = find_topics(
                items, basis, TopicAxesParams("c", False, method, TOPIC_COUNT, 4, seed)
            )
            yield f"{method.upper()} of {view}", topic_set.axes.scores, topic_set.document_scores
    for name, model, matrix in (
        ("NMF", NMF(TOPIC_COUNT, init="nndsvdar", max_iter=500), views["words"].document_weights),
        ("LDA", LatentDirichletAllocation(TOPIC_COUNT, max_iter=30), counts),
    ):
        documents = model.set_params(random_state=seed).fit_transform(matrix)
        component_norms = np.linalg.norm(model.components_, axis=1) if name == "NMF" else 1
        yield name, model.components_.T, documents * component_norms


@threadpool_limits.wrap(1)
def benchmark_topics(shared_directory: Path) -> None:
    """Print, for 20 topics on one vocabulary and averaged over 3 seeds: held-out coherence,
    training coherence, diversity, and the NMI of each document's strongest topic."""
    for name in "news20", "bbc", "banking77":
        directory, path = make_temp_directory(), shared_directory / f"data/meaning/{name}.parquet"
        collection = {"path": path, "clusters": [], "embedding_budget": "all"}
        views = {}
        for view in "words", "meaning":
            topics = {"axes": TOPIC_COUNT, "view": view}
            matrix_path = _build_target(directory, collection, paths.TOPIC_MATRIX, topics=topics)
            views[view] = read_value(matrix_path, ItemMatrix)
        analyzer_path, counts_path, terms_path, documents_path = (
            directory / pattern.format(collection="c", tokens="standard")
            for pattern in (
                paths.ANALYZER,
                paths.COUNT_INDEX,
                paths.COUNT_TERMS,
                paths.COUNT_DOCUMENTS,
            )
        )
        term_indices, classes = views["words"].indices, read_documents(documents_path).class_indices
        counts = read_sharded_counts(counts_path).select_terms(term_indices, drop_repeats=True)

        corpus_path = shared_directory / f"data/text/{name}.parquet"
        texts = pq.read_table(corpus_path)["text"].cast("large_string")
        training_texts = pq.read_table(path)["text"].cast("large_string").combine_chunks()
        held_out = count_terms(
            texts.filter(pc.invert(pc.is_in(texts, training_texts))),
            read_value(analyzer_path, FittedAnalyzer).analyzer,
        )
        vocabulary = TermView(
            None, read_column(terms_path, "term", term_indices), np.ones(0), "", False, True
        )
        held_out_counts = vocabulary.align_counts(held_out.counts, held_out.terms.to_pylist())
        references = held_out_counts.T.tocsr(), counts.T.tocsr()
        print_row(name, f"{len(term_indices)} terms", f"{held_out_counts.shape[0]} other documents")

        results = defaultdict(list)
        for seed in range(SEED_COUNT):
            for model, term_scores, document_scores in _fit_topic_models(views, counts, seed):
                top_terms = [
                    find_largest_indices(scores, TOP_ITEM_COUNT) for scores in term_scores.T
                ]
                coherences = (
                    fmean(compute_coherence(reference[indices]) for indices in top_terms)
                    for reference in references
                )
                diversity = len(np.unique(top_terms)) / np.size(top_terms)
                results[model].append(
                    (*coherences, diversity, compute_nmi(classes, document_scores.argmax(1)))
                )
        for model, scores in results.items():
            print_row(
                name, model, *np.mean(scores, axis=0), f"coherence spans {np.ptp(scores, 0)[0]:.3f}"
            )


@threadpool_limits.wrap(1)
def benchmark_nmf(shared_directory: Path) -> None:
    """Print the CPU seconds after the SVD, and the explained sum of squares, on bbc at 100 dims."""
    collection = {"path": shared_directory / "data/meaning/bbc.parquet"}
    matrix_path = _build_target(make_temp_directory(), collection, paths.WEIGHTED)
    matrix = read_value(matrix_path, WeightedMatrix).matrix
    basis, float32_matrix = compute_svd(matrix, SvdParams(100, 0)), matrix.astype(np.float32)
    # Warm up, so that JIT compilation is not timed.
    transform_nmf(matrix[:1], np.ones((matrix.shape[1], 1), np.float32))

    def reconstruct_with_docprism() -> FloatArray:
        loadings = fit_nmf(matrix, basis, np.random.default_rng(0)).loadings
        return transform_nmf(matrix, loadings) @ loadings.T

    def reconstruct_with_sklearn() -> FloatArray:
        model = NMF(100, init="nndsvdar", random_state=0)
        return model.fit_transform(float32_matrix) @ model.components_

    for name, reconstruct in (
        ("docprism", reconstruct_with_docprism),
        ("scikit-learn", reconstruct_with_sklearn),
    ):
        start_time = time.process_time()
        reconstruction = reconstruct()
        cpu_seconds = time.process_time() - start_time
        print_row(name, cpu_seconds, 1 - ((matrix - reconstruction) ** 2).sum() / (matrix**2).sum())
