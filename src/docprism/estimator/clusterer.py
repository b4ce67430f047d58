"""`DocumentClusterer`, the scikit-learn estimator over the in-memory pipeline."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from docprism.cluster.model.aggregation import Aggregate, aggregate_units
from docprism.cluster.model.cluster_hierarchy import concatenate_predictions
from docprism.cluster.model.cluster_model import RawFeatures
from docprism.common.arrays import FloatArray, IntArray
from docprism.common.passages import Passages
from docprism.config.settings import CollectionDefaults
from docprism.errors import DocprismError
from docprism.estimator.cluster_naming import ClusterNamer
from docprism.estimator.corpus_fitting import fit_corpus, select_storable_params, validate_params
from docprism.estimator.count_input import (
    UNNAMED_FEATURES_WARNING,
    validate_counts,
    validate_feature_names,
)
from docprism.estimator.editing import EditingMixin
from docprism.estimator.embedder import (
    MISSING_VECTORS_WARNING,
    load_model_embedder,
)
from docprism.estimator.exceptions import estimator_context
from docprism.estimator.feature_extraction import convert_user_vectors, count_corpus
from docprism.estimator.fit_state import FitState
from docprism.estimator.inspection import InspectionMixin
from docprism.estimator.loaded_state import (
    Companion,
    LoadedState,
    read_companion,
    write_estimator_file,
)
from docprism.estimator.model_input import convert_model_input
from docprism.estimator.plotting import PlottingMixin
from docprism.estimator.scoring import score_partition
from docprism.estimator.tables import get_pandas_index, prepare_table
from docprism.pipeline.mention_tables import build_document_table, validate_table_name
from docprism.pipeline.passage_splitting import extract_text_units
from docprism.pipeline.prediction import extract_corpus_features
from docprism.pipeline.term_counting import load_analyzer
from docprism.readers.corpus import Corpus
from docprism.readers.corpus_summary import mark_duplicates
from docprism.readers.in_memory_input import NUMERIC_KINDS, is_count_matrix
from docprism.readers.tabular.table import matches_name
from docprism.storage.model_file import read_nonempty_model
from docprism.storage.paths import find_model_path

COLUMN_ATTRIBUTES = "n_features_in_", "feature_names_in_"  # set only by a fit of a count matrix


class DocumentClusterer(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    ClusterMixin,  # type: ignore[misc]
    EditingMixin,
    InspectionMixin,
    PlottingMixin,
):
    """Topical clusters of texts: those that `docprism run` gives. docs/python.md has examples.

    Labels count from 0, and are -1 for a document with no cluster. Files and reports number the
    same clusters from 1. Most parameters are the config keys of the same name.

    n_clusters: "auto", a number, or a list of numbers to choose from.
    categories: your own, which get the first labels: names, a codebook's path, a frame, or a
        mapping from each name to a description or to keywords.
    text_unit: "passage" clusters the passages of each text, so that it can have several clusters.
    embeddings: "auto", "none", a model's name or directory, or any object with `encode(texts)`.
    recipe: a recipe's name, or a mapping of its keys.
    model: the path of a stored model; `fit` then assigns the documents to its clusters.
    cluster_namer: a function from a cluster's phrases and typical documents to its name.
    random_state: the config's `seed`. None is 0, so that a fit is the same every time.
    n_jobs: threads; -1 is one for each core. It never changes a result.
    """

    def __init__(
        self,
        n_clusters: int | str | Sequence[int] = "auto",
        *,
        categories: Any = None,
        example_column: Any = None,
        discover_clusters: bool = True,
        text_unit: str = "document",
        embeddings: Any = "auto",
        embedding_budget: int | str = CollectionDefaults().embedding_budget,
        language: str = "auto",
        stemming: bool = True,
        stop_words: Sequence[str] | str | None = None,
        extra_stop_words: Sequence[str] | str | None = None,
        text: Any = None,
        id: Any = None,  # noqa: A002 (the config's key)
        carry: Any = None,
        dates: str = "auto",
        period: str = "auto",
        compare_at: Any = None,
        recipe: str | Mapping[str, Any] = "recommended",
        model: str | PathLike[str] | None = None,
        cluster_namer: Callable[[list[str], list[str]], str | None] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.categories = categories
        self.example_column = example_column
        self.discover_clusters = discover_clusters
        self.text_unit = text_unit
        self.embeddings = embeddings
        self.embedding_budget = embedding_budget
        self.language = language
        self.stemming = stemming
        self.stop_words = stop_words
        self.extra_stop_words = extra_stop_words
        self.text = text
        self.id = id
        self.carry = carry
        self.dates = dates
        self.period = period
        self.compare_at = compare_at
        self.recipe = recipe
        self.model = model
        self.cluster_namer = cluster_namer
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self,
        X: Any,  # noqa: N803
        y: Any = None,
        *,
        examples: Any = None,
        vectors: Any = None,
        feature_names: Any = None,
    ) -> Self:
        """Cluster `X`, a list, series or table of texts or a count matrix; return `self`.

        `y` is ignored. `examples` has a category's name, or None, for each document. `vectors`, of
        shape (documents, dimensions), replace an encoder's embeddings. `feature_names` are the
        terms of a matrix's columns, to name the clusters by.
        """
        with estimator_context():
            params = validate_params(self.get_params(deep=False))
            documents, terms = self._validate_fit_input(X, feature_names)
            state, embedder = fit_corpus(
                documents, vectors, params, self._thread_pool, terms, examples
            )
            namer = ClusterNamer(self.cluster_namer) if self.cluster_namer else None
            state = namer.name_fitted_clusters(state.complete_state()) if namer else state
            self._params, self._embedder, self._namer = params, embedder, namer
            self._index, self._undo_sizes = get_pandas_index(X), []
            return self._set_state(state)

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> FloatArray:  # noqa: N803
        """Fit `X` with `fit_params`, and return its `transform` without embedding it again."""
        state = self.fit(X, y, **fit_params)._get_document_state("fit_transform")
        with estimator_context():
            return self._compute_probabilities(
                state.iterate_feature_blocks(), state.counted_corpus.passages
            )

    def predict(self, X: Any, *, vectors: Any = None) -> IntArray:  # noqa: N803
        """Return the label of each document of `X`. `vectors` are as in `fit`."""
        return self._predict_documents(X, vectors)[1].documents.clusters

    def predict_proba(self, X: Any, *, vectors: Any = None) -> FloatArray:  # noqa: N803
        """Return the probabilities of `X`, of shape (documents, labels). `vectors` are as in `fit`.

        A row's argmax is the label from `predict`. A document with no cluster has equal
        probabilities for all labels. With passages, these are its memberships.
        """
        with estimator_context():
            return self._compute_probabilities(*self._extract_features(X, vectors)[1:])

    def transform(self, X: Any, *, vectors: Any = None) -> FloatArray:  # noqa: N803
        """Return `predict_proba` of `X` and `vectors`, as features for a later pipeline step."""
        return self.predict_proba(X, vectors=vectors)

    def score(self, X: Any, y: Any = None, *, vectors: Any = None) -> float:  # noqa: N803
        """Return how well the predicted clusters of `X` explain its terms. Higher is better.

        That is their leave-one-out log-likelihood gain over one cluster, divided by 1 plus the
        entropy of their sizes. `y` is ignored, and `vectors` are as in `fit`.
        """
        corpus, aggregate = self._predict_documents(X, vectors)
        with estimator_context():
            mark_duplicates(corpus)
            corpus = extract_text_units(corpus)[0]
            analyzer = self._state.model.term_view.analyzer
            counted = count_corpus(
                corpus, load_analyzer(analyzer) if corpus.terms is None else None
            )
            labels = aggregate.get_unit_clusters(self._state.model.hierarchy)
            return score_partition(counted.counts.total, labels)

    def assign(self, X: Any, *, vectors: Any = None, table: str = "assignments") -> pa.Table:  # noqa: N803
        """Return the table of `docprism assign` for `X`, with labels. `vectors` are as in `fit`.

        With passages, `table` may also be "memberships" or "passages".
        """
        corpus, aggregate = self._predict_documents(X, vectors)
        ids, hierarchy = corpus.documents["id"], self._state.model.hierarchy
        with estimator_context():
            validate_table_name(table, bool(aggregate.passages))
        result = build_document_table(table, hierarchy, ids, aggregate, corpus.passthrough_columns)
        return prepare_table(result, get_pandas_index(X) if table == "assignments" else None)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, its parameters and its labels to `path`, without any document."""
        state, params = self._fit_state, select_storable_params(self.get_params(deep=False))
        columns = {name: getattr(self, name) for name in COLUMN_ATTRIBUTES if hasattr(self, name)}
        companion = Companion(params, columns)
        if prediction := state.prediction:
            arrays = prediction.nodes, prediction.outliers, state.passage_weights
            companion = Companion(params, columns, *arrays)
        write_estimator_file(Path(path), state.model, companion)

    @classmethod
    def load(cls, path: str | PathLike[str], embeddings: Any = "auto") -> Self:
        """Return the fitted estimator in `path`: a file from `save`, or a collection's results.

        `embeddings` is the encoder's directory if that has moved, or the encoder object of the fit.
        What needs the fitted documents raises an error, since the file does not hold them.
        """
        with estimator_context():
            if not Path(path).exists():
                raise DocprismError(f"{path} does not exist. Give a file that save wrote.")
            model_path = find_model_path(Path(path))
            model, companion = read_nonempty_model(model_path), read_companion(model_path)
            overrides = {} if embeddings == "auto" else {"embeddings": embeddings}
            estimator = cls(**companion.params | overrides)
            estimator._params = validate_params(estimator.get_params(deep=False))
            estimator._embedder = load_model_embedder(embeddings, model.embedding_view, model_path)
            estimator._namer, estimator._index, estimator._undo_sizes = None, None, []
            estimator.__dict__.update(companion.column_attributes)
            return estimator._set_state(LoadedState(model_path, companion, model, model))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return self._fit_state.model.hierarchy.next_label

    def _validate_fit_input(
        self, documents: Any, feature_names: Any
    ) -> tuple[Any, list[str] | None]:
        """Return `documents`, as a sparse array if they are counts, and then the columns' terms."""
        if not is_count_matrix(documents, has_text_columns=self.text is not None):
            if feature_names is not None:
                raise DocprismError(
                    "feature_names is for a count matrix, and X has texts. Omit it."
                )
            for name in COLUMN_ATTRIBUTES:
                self.__dict__.pop(name, None)
            return documents, None
        counts = validate_counts(self, documents, reset=True)
        if feature_names is None:
            feature_names = getattr(self, "feature_names_in_", None)
        if feature_names is None:
            warnings.warn(UNNAMED_FEATURES_WARNING, stacklevel=3)
            return counts, None
        return counts, validate_feature_names(feature_names, counts.shape[1])

    def _convert_to_corpus(self, documents: Any) -> Corpus:
        """Return the new `documents` as a corpus, with those carried columns that they have."""
        state, source = self._fit_state, self._params.source
        is_numeric = isinstance(documents, np.ndarray) and documents.dtype.kind in NUMERIC_KINDS
        if not state.model.term_view.analyzer and (is_numeric or is_count_matrix(documents)):
            documents = validate_counts(self, documents, reset=False)
        carried = state.corpus.passthrough_columns if isinstance(state, FitState) else source.carry
        source = source._replace(carry=_select_present_columns(documents, map(str, carried)))
        return convert_model_input(documents, source, state.model)

    def _extract_features(
        self, documents: Any, vectors: Any
    ) -> tuple[Corpus, list[RawFeatures], Passages | None]:
        """Return `documents` as a corpus, with blocks of its text units' features and its passages.

        `vectors`, unless None, replace the encoder.
        """
        corpus, model = self._convert_to_corpus(documents), self._state.model
        units, passages = extract_text_units(corpus)
        if vectors is None:
            encode = self._embedder.create_encode_function(self._thread_pool)
            if model.embedding_view and not encode:
                warnings.warn(MISSING_VECTORS_WARNING, stacklevel=4)
            return corpus, [*extract_corpus_features(model, units, encode)], passages
        table = convert_user_vectors(vectors, corpus)
        blocks = [
            block._replace(embeddings=table.get_embeddings(block.digests))
            for block in extract_corpus_features(model, corpus, None)
        ]
        return corpus, blocks, None

    def _predict_documents(self, documents: Any, vectors: Any) -> tuple[Corpus, Aggregate]:
        with estimator_context():
            corpus, blocks, passages = self._extract_features(documents, vectors)
            return corpus, self._aggregate_blocks(blocks, passages)

    def _aggregate_blocks(
        self, blocks: Iterable[RawFeatures], passages: Passages | None
    ) -> Aggregate:
        model = self._state.model
        prediction = concatenate_predictions(list(map(model.predict, blocks)))
        return aggregate_units(model.hierarchy, prediction, passages)

    def _compute_probabilities(
        self, blocks: Iterable[RawFeatures], passages: Passages | None
    ) -> FloatArray:
        model = self._state.model
        if passages:
            return self._aggregate_blocks(blocks, passages).compute_probabilities(model.hierarchy)
        features = map(model.transform_features, blocks)
        return np.vstack(list(map(model.predict_label_probabilities, features)))


def _select_present_columns(documents: Any, columns: Iterable[str]) -> tuple[str, ...]:
    """Return those of `columns` that `documents` has, if it is a frame. "a.b" is a field of "a"."""
    names = [*getattr(documents, "column_names", getattr(documents, "columns", ()))]
    names += getattr(getattr(documents, "index", None), "names", [])
    return tuple(
        column
        for column in columns
        if any(
            matches_name(str(name), key) for name in names for key in (column, column.split(".")[0])
        )
    )
