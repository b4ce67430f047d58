"""Selection of a distinct name for each cluster: a phrase from its documents, or a short list."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, count, islice
from typing import NamedTuple

import numpy as np

from docprism.analysis.naming.keywords import count_cluster_frequencies, select_keywords
from docprism.analysis.naming.name_scoring import (
    CANDIDATE_COUNT,
    NameCandidate,
    NameScorer,
)
from docprism.analysis.naming.phrase_index import PhraseIndex
from docprism.analysis.naming.phrase_lists import TARGET_COVERAGE, join_parts
from docprism.analysis.naming.short_texts import ShortTextNames
from docprism.analysis.naming.word_roles import compute_stem_sets, restore_capitalization
from docprism.common.arrays import FloatArray, IntArray
from docprism.text.analyzer import Analyzer

PREDICTION_ROUNDS = 1, 4, CANDIDATE_COUNT  # candidates per cluster predicted after each round
INITIAL_CANDIDATE_COUNT = 3  # later candidates are formatted only if all of these are duplicates
CAPITALIZATION_SAMPLE_SIZE = 12  # documents
MISPREDICTION_FACTOR = 0.5  # scales the score of a name that the model assigns to another cluster
EMBEDDED_CANDIDATE_COUNT = 8  # candidates per cluster that are reranked by embedding similarity
SIMILARITY_EXPONENT = 5.0  # a cosine that is 0.14 higher doubles the score
MIN_SUBCLUSTER_COVERAGE = 0.25  # below it, what distinguishes a subcluster does not describe it
UNNAMED = "unnamed"

NamePredictor = Callable[[list[str]], IntArray]  # returns each name's cluster
SimilarityScorer = Callable[[list[str]], FloatArray]  # returns cosines of shape (phrases, clusters)
Candidates = dict[int, list[NameCandidate]]  # by cluster label, best first


class ClusterNaming(NamedTuple):
    """A cluster's name, keywords and multiword key phrases."""

    name: str
    terms: list[str]
    phrases: list[str]


def name_clusters(
    index: PhraseIndex,
    clusters: IntArray,
    labels: Sequence[int],
    *,
    parents: IntArray | None = None,
    children: IntArray | None = None,
    reserved_names: Iterable[str] = (),
    short_text_names: Mapping[int, ShortTextNames] | None = None,
    predict_clusters: NamePredictor | None = None,
    score_similarity: SimilarityScorer | None = None,
    names_only: bool = False,
) -> list[ClusterNaming]:
    """Return a naming for each of `labels`, distinct from each other and from `reserved_names`.

    `clusters` has a label, or -1, for each document of `index`. Given each document's `parents`,
    a cluster is contrasted only with its siblings. Given their `children`, a name spans those.
    A label's `short_text_names` come first unless only its phrases cover it. A phrase gains if
    `predict_clusters` assigns it to its cluster, and if `score_similarity` gives it a high cosine.
    With `names_only`, there are no keywords or key phrases.
    """
    format_phrase = _make_phrase_formatter(index)

    def format_name(candidate: NameCandidate) -> str:
        return join_parts(list(map(format_phrase, candidate.phrases)), candidate.is_intersection)

    candidates: Candidates = {label: [] for label in labels}
    keywords, key_phrases = {}, {}
    parent_labels = np.zeros(len(clusters), int) if parents is None else parents
    for parent in np.unique(parent_labels[np.isin(clusters, labels)]):
        rows = np.flatnonzero((parent_labels == parent) & (clusters >= 0))
        siblings, sibling_indices = np.unique(clusters[rows], return_inverse=True)
        scorer = NameScorer(index, rows, sibling_indices)
        row_children = None if children is None else children[rows]
        requested = [pair for pair in enumerate(siblings.tolist()) if pair[1] in candidates]
        for sibling, label in requested:
            candidates[label] = scorer.rank_candidates(sibling, row_children)
        if not names_only:
            frequencies = count_cluster_frequencies(index.counts[rows], sibling_indices)
            for sibling, label in requested:
                keywords[label] = select_keywords(frequencies, index.terms, sibling)
                key_phrases[label] = list(map(format_phrase, scorer.select_key_phrases(sibling)))
    if parents is not None:
        _replace_minority_names(candidates, index, clusters)
    if score_similarity:
        _rerank_by_similarity(candidates, format_phrase, score_similarity)
    if predict_clusters:
        _rerank_by_prediction(candidates, format_name, predict_clusters)
    # If two clusters compete for a name, the one with the higher score gets it.
    top_scores = {label: ranked[0].score if ranked else 0 for label, ranked in candidates.items()}
    options: dict[int, Iterator[str]] = {}
    for label in sorted(candidates, key=lambda label: -top_scores[label]):
        ranked = candidates[label]
        options[label] = phrases = map(format_name, ranked)
        if short := (short_text_names or {}).get(label):
            is_better = not ranked or short.coverage >= min(ranked[0].coverage, TARGET_COVERAGE)
            options[label] = (
                chain(short.names, phrases) if is_better else chain(phrases, short.names)
            )
    names = _select_distinct_names(options, list(reserved_names), index.analyzer)
    return [
        ClusterNaming(names[label], keywords.get(label, []), key_phrases.get(label, []))
        for label in labels
    ]


def _make_phrase_formatter(index: PhraseIndex) -> Callable[[int], str]:
    """Return a cached function from a phrase id in `index` to its capitalized text."""
    occurrences = index.occurrences.tocsc()

    @cache
    def format_phrase(phrase: int) -> str:
        tokens: list[str] = index.phrase_tokens[phrase].as_py()
        if index.excerpts is None:
            return tokens[0]
        rows = occurrences.indices[slice(*occurrences.indptr[phrase : phrase + 2])]
        excerpts = index.excerpts.take(rows[:CAPITALIZATION_SAMPLE_SIZE])
        return restore_capitalization(tokens, excerpts.to_pylist())

    return format_phrase


def _replace_minority_names(candidates: Candidates, index: PhraseIndex, clusters: IntArray) -> None:
    """Contrast with all `clusters`, in place, each subcluster whose best name covers too little.

    Such a subcluster is the general remainder of its parent, so the parent's topic describes it.
    """
    rows = np.flatnonzero(clusters >= 0)
    labels, indices = np.unique(clusters[rows], return_inverse=True)
    get_scorer = cache(lambda: NameScorer(index, rows, indices))
    for label, ranked in candidates.items():
        if ranked and (coverage := ranked[0].coverage) < MIN_SUBCLUSTER_COVERAGE:
            general = get_scorer().rank_candidates(int(np.searchsorted(labels, label)))
            # With a score of 0, a sibling wins any name that both could have.
            ranked[:0] = [
                name._replace(score=0) for name in general if name.coverage > 2 * coverage
            ]


def _rerank_by_similarity(
    candidates: Candidates, format_phrase: Callable[[int], str], score_similarity: SimilarityScorer
) -> None:
    """Rescale `candidates` in place by their embedding similarity to their clusters.

    Several phrases get their mean cosine; embedded as one text, they would win by length alone.
    """
    top = {label: ranked[:EMBEDDED_CANDIDATE_COUNT] for label, ranked in candidates.items()}
    phrases = dict.fromkeys(
        phrase for ranked in top.values() for candidate in ranked for phrase in candidate.phrases
    )
    if not phrases:
        return
    cosines = dict(zip(phrases, score_similarity(list(map(format_phrase, phrases))), strict=True))
    for label, ranked in candidates.items():
        similarities = [
            np.mean([cosines[phrase][label] for phrase in candidate.phrases])
            for candidate in top[label]
        ]
        similarities += [min(similarities, default=0)] * (len(ranked) - len(similarities))
        _rescale_scores(ranked, np.exp(SIMILARITY_EXPONENT * np.array(similarities)).tolist())


def _rerank_by_prediction(
    candidates: Candidates, format_name: Callable[[NameCandidate], str], predict: NamePredictor
) -> None:
    """Penalize, in place, the `candidates` that `predict` does not assign to their cluster.

    `predict` may be slow, so each round covers only the clusters that have no match yet.
    """
    predictions: dict[NameCandidate, int] = {}
    for limit in PREDICTION_ROUNDS:
        pending = []
        for label, ranked in candidates.items():
            if label not in map(predictions.get, ranked):
                pending += [
                    candidate for candidate in ranked[:limit] if candidate not in predictions
                ]
        if pending:
            predicted = predict(list(map(format_name, pending)))
            predictions.update(zip(pending, predicted.tolist(), strict=True))
    for label, ranked in candidates.items():
        matches = [predictions.get(candidate) == label for candidate in ranked]
        _rescale_scores(ranked, [1 if is_match else MISPREDICTION_FACTOR for is_match in matches])


def _rescale_scores(candidates: list[NameCandidate], factors: list[float]) -> None:
    """Multiply the scores of `candidates` by `factors` and sort them again, in place."""
    for index, (candidate, factor) in enumerate(zip(candidates, factors, strict=True)):
        candidates[index] = candidate._replace(score=candidate.score * factor)
    candidates.sort(key=lambda candidate: -candidate.score)


def _select_distinct_names(
    options: Mapping[int, Iterator[str]], reserved_names: list[str], analyzer: Analyzer | None
) -> dict[int, str]:
    """Return each label's first of `options` whose stems no earlier or reserved name has."""
    stems: dict[str, frozenset[str]] = {}

    def cache_stems(names: Iterable[str]) -> None:
        if uncached := [name for name in names if name not in stems]:
            stems.update(zip(uncached, compute_stem_sets(uncached, analyzer), strict=True))

    initial_names = {
        label: list(islice(names, INITIAL_CANDIDATE_COUNT)) for label, names in options.items()
    }
    cache_stems(chain(reserved_names, *initial_names.values()))
    used_stems = {stems[name] for name in reserved_names}
    reserved = {name.casefold() for name in reserved_names}
    placeholders = (f"{UNNAMED} {number}" for number in count(1))
    selected = {}
    for label, names in initial_names.items():
        if all(stems[name] in used_stems for name in names):
            names = list(options[label])
            cache_stems(names)
        available = next((name for name in names if stems[name] not in used_stems), None)
        selected[label] = available or next(name for name in placeholders if name not in reserved)
        used_stems.add(stems.get(selected[label], frozenset()))
    return selected
