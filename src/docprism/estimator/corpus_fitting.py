"""Validates the estimator's parameters, and fits a model to in-memory documents."""

import warnings
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from docprism.common.arrays import Record
from docprism.config.collections import PATH_KEYS, validate_collection
from docprism.config.languages import LANGUAGES
from docprism.config.resolution import apply_defaults, resolve_recipes, validate_guided_recipes
from docprism.config.settings import Collection, Recipe, Source
from docprism.errors import DocprismError
from docprism.estimator.category_input import build_corpus_codebook, convert_categories
from docprism.estimator.embedder import (
    MISSING_VECTORS_WARNING,
    Embedder,
    create_embedder,
    is_config_value,
    load_model_embedder,
)
from docprism.estimator.feature_extraction import (
    convert_user_vectors,
    count_corpus,
    embed_corpus,
    fit_corpus_analyzer,
    get_texts,
)
from docprism.estimator.fit_state import FitState
from docprism.estimator.model_input import convert_model_input
from docprism.estimator.thread_pool import ThreadPool
from docprism.pipeline import in_memory, term_counting
from docprism.pipeline.model_fitting import FeatureExtractors, complete_fit, load_pretrained
from docprism.pipeline.params import DescribeParams, FinalClusteringParams, ModelParams
from docprism.pipeline.passage_splitting import extract_text_units
from docprism.pipeline.text_embedding import build_embedding_view
from docprism.readers.corpus_summary import mark_duplicates, require_content
from docprism.storage import paths
from docprism.storage.model_file import read_nonempty_model
from docprism.text.analyzer_fitting import FittedAnalyzer
from docprism.text.lexicon import make_lexicon

COLLECTION_NAME = "documents"
PARAMETER_BY_CONFIG_KEY = {"clusters": "n_clusters", "seed": "random_state", "recipes": "recipe"}
# Every other parameter is the collection key of the same name.
SPECIAL_PARAMETERS = {
    *PARAMETER_BY_CONFIG_KEY.values(),
    *("embeddings", "cluster_namer", "n_jobs", "verbose"),
}
STOP_LIST_PARAMETERS = "stop_words", "extra_stop_words"


class ValidatedParams(NamedTuple):
    """The estimator's parameters, validated against the config schema."""

    collection: Collection
    recipe: Recipe
    embeddings: Any
    config: Record

    @property
    def source(self) -> Source:
        return self.collection.source


def validate_params(params: Mapping[str, Any]) -> ValidatedParams:
    """Return the estimator's `params` as settings, or raise DocprismError for an invalid one."""
    recipe, seed, embeddings = params["recipe"], params["random_state"], params["embeddings"]
    _validate_special_params(params)
    if isinstance(seed, np.random.RandomState):
        seed = seed.randint(2**31)
    entry = {
        key: _convert_to_builtin(value)
        for key, value in params.items()
        if key not in SPECIAL_PARAMETERS
    }
    entry |= {name: _resolve_stop_list(entry[name]) for name in STOP_LIST_PARAMETERS}
    encoder_name = str(embeddings) if is_config_value(embeddings) else type(embeddings).__name__
    entry |= {
        "path": "-",
        "categories": convert_categories(entry["categories"]),
        "clusters": _convert_to_builtin(params["n_clusters"]),
        "embeddings": encoder_name,
    }
    recipes = [recipe if isinstance(recipe, str) else {"name": "recommended", **recipe}]
    config = apply_defaults(
        {
            "collections": {COLLECTION_NAME: entry},
            "recipes": recipes,
            "seed": _convert_to_builtin(seed),
        },
        _get_parameter_name,
    )
    collection = validate_collection(config["collections"][COLLECTION_NAME])
    if not collection.defaults.clusters:
        raise DocprismError("n_clusters is empty. Give 'auto', a number or a list of numbers.")
    [resolved_recipe] = resolve_recipes(config["recipes"]).values()
    return ValidatedParams(collection, resolved_recipe, embeddings, config)


def _validate_special_params(params: Mapping[str, Any]) -> None:
    """Raise DocprismError for an invalid one of the `params` that the schema does not cover."""
    n_jobs, namer, encoder = params["n_jobs"], params["cluster_namer"], params["embeddings"]
    requirements = {
        "n_jobs": (
            isinstance(n_jobs, Integral | None) and n_jobs != 0,
            "a nonzero integer or None",
        ),
        "verbose": (isinstance(params["verbose"], Integral | np.bool_ | None), "True or False"),
        "recipe": (isinstance(params["recipe"], str | Mapping), "a name or a mapping of keys"),
        "cluster_namer": (namer is None or callable(namer), "a function of phrases and documents"),
    }
    for name, (is_valid, expected) in requirements.items():
        if not is_valid:
            raise DocprismError(f"{name} is {params[name]!r}, but must be {expected}.")
    if not is_config_value(encoder) and not hasattr(encoder, "encode"):
        raise DocprismError(
            "embeddings must be 'auto', 'none', a model's name or directory, or an object with "
            "the method encode. Give ready vectors as fit(texts, vectors=...)."
        )


def _resolve_stop_list(value: Any) -> Any:
    """Return the built-in stop list if `value` is a language and not a file, else `value`."""
    if isinstance(value, str) and value.lower() in LANGUAGES and not Path(value).is_file():
        return sorted(make_lexicon("standard", value.lower()).stop_words)
    return value


def select_storable_params(params: Mapping[str, Any]) -> Record:
    """Return those of `params` that a saved estimator keeps: no objects, and no local paths."""
    values = {name: _convert_to_builtin(value) for name, value in params.items()}
    values["categories"] = convert_categories(values["categories"])
    return {name: value for name, value in values.items() if _is_storable(name, value)}


def _is_storable(name: str, value: Any) -> bool:
    if name in (*PATH_KEYS, "embeddings") and isinstance(value, str):
        if name == "embeddings":  # a keyword or a name on the hub
            return not Path(value).is_absolute() and not Path(value).expanduser().exists()
        return value.lower() in LANGUAGES
    return isinstance(value, str | int | float | list | dict | None)


def _get_parameter_name(key_path: str) -> str:
    """Return the name of the estimator parameter that sets the config key at `key_path`."""
    key, dot, nested_key = key_path.removeprefix(f"collections.{COLLECTION_NAME}.").partition(".")
    return PARAMETER_BY_CONFIG_KEY.get(key, key) + dot + nested_key


def _convert_to_builtin(value: Any) -> Any:
    """Return `value` with NumPy values, collections and paths converted to JSON types."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, set | frozenset):
        value = sorted(value)
    if isinstance(value, list | tuple | range):
        return list(map(_convert_to_builtin, value))
    return str(value) if isinstance(value, Path) else value


def fit_corpus(
    documents: Any,
    vectors: Any,
    params: ValidatedParams,
    thread_pool: ThreadPool,
    feature_names: list[str] | None = None,
    examples: Any = None,
) -> tuple[FitState, Embedder]:
    """Return the state after fitting `documents` with `params`, and the embedder that was used.

    `vectors`, if not None, replace the encoder. With the parameter `model`, nothing is fitted.
    `feature_names` are the display forms of a matrix's columns, which the model knows by position.
    `examples` are as in `DocumentClusterer.fit`.
    """
    collection, recipe, embeddings, config = params
    model_path = paths.find_model_path(Path(collection.model)) if collection.model else None
    pretrained = read_nonempty_model(model_path) if model_path else None
    corpus = convert_model_input(documents, collection.source, pretrained)
    if not len(corpus.documents):
        raise DocprismError("there are no documents to fit. Give a list of texts.")
    mark_duplicates(corpus)
    if codebook := build_corpus_codebook(documents, examples, corpus, collection):
        validate_guided_recipes([recipe])
        for note in codebook.notes:
            warnings.warn(note, stacklevel=3)
    units, passages = extract_text_units(corpus)
    analyzer: FittedAnalyzer | None
    if pretrained and corpus.terms is None:
        analyzer = term_counting.load_analyzer(pretrained.term_view.analyzer)
    else:
        analyzer = fit_corpus_analyzer(units, collection.analyzer_settings, recipe.tokens)
    counted_corpus = count_corpus(units, analyzer)
    require_content(corpus, counted_corpus.counts.total.sum(axis=1))
    if passages:
        counted_corpus = counted_corpus._replace(
            passages=passages, document_texts=get_texts(corpus)
        )
    if feature_names:
        vocabulary = counted_corpus.vocabulary._replace(surface_forms=feature_names)
        counted_corpus = counted_corpus._replace(vocabulary=vocabulary)

    embedder, table = Embedder(), None
    pretrained_view = pretrained and pretrained.embedding_view
    if vectors is not None:
        table = convert_user_vectors(vectors, corpus)
    elif analyzer and model_path:
        embedder = load_model_embedder(embeddings, pretrained_view, model_path)
    elif analyzer and recipe.uses_embeddings:
        embedder = create_embedder(embeddings, analyzer.language_fractions)
    encode = embedder.create_encode_function(thread_pool)
    if analyzer and encode:
        max_tokens = collection.defaults.embedding_budget
        table = embed_corpus(units, analyzer, pretrained_view, max_tokens, encode)
    if pretrained_view and not table:
        warnings.warn(MISSING_VECTORS_WARNING, stacklevel=3)
    counted_corpus = counted_corpus._replace(vectors=table)

    sample, seed = counted_corpus.draw_sample(), config["seed"]
    if pretrained:
        fit_result = load_pretrained(pretrained, sample)
    else:
        identity = embedder.files and embedder.files.identity
        view = table and build_embedding_view(identity, table, counted_corpus.digests)
        extractors = FeatureExtractors(analyzer and analyzer.analyzer, view, encode)
        clusters = collection.defaults.clusters
        source = collection.source._replace(carry=())._replace(**corpus.column_keys)
        model_params = ModelParams(FinalClusteringParams(recipe, clusters == "auto", seed), source)
        fit_result = in_memory.fit_counted_corpus(
            counted_corpus,
            sample,
            extractors,
            clusters,
            model_params,
            thread_pool.map_items,
            codebook,
        )
        if encode:  # it may be unavailable by the time of `FitState.complete_state`
            fit_result = complete_fit(fit_result, sample, encode)
    if reason := fit_result.metadata["reason"]:
        raise DocprismError(f"there are no clusters: {reason}. Lower n_clusters.")
    if not fit_result.metadata["structured"]:
        warnings.warn("these documents form groups no better than shuffled words do", stacklevel=3)
    describe_params = DescribeParams(
        COLLECTION_NAME,
        collection.dates,
        bool(pretrained),
        collection.period,
        collection.compare_at,
    )
    state = FitState(
        corpus, analyzer, counted_corpus, sample, fit_result, describe_params, fit_result.model
    )
    return state, embedder
