"""The fitted state that the estimator's mixins share."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from docprism.common.arrays import BoolArray
from docprism.estimator.corpus_fitting import ValidatedParams
from docprism.estimator.embedder import Embedder
from docprism.estimator.exceptions import InvalidValueError, UnavailableError
from docprism.estimator.fit_state import FitState
from docprism.estimator.loaded_state import LoadedState
from docprism.estimator.thread_pool import ThreadPool


class ClustererBase(BaseEstimator):  # type: ignore[misc]
    """Holds the state after `fit` or `load`, and the fitted attributes that derive from it."""

    n_jobs: int | None
    verbose: bool
    _stored_state: FitState | LoadedState  # may be flat, so all else reads `_state`
    _params: ValidatedParams
    _embedder: Embedder
    _index: Any  # the pandas index of the fitted documents, or None
    _undo_sizes: list[int]  # the number of edits in each step that `undo` reverts

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_stored_state")

    @property
    def outliers_(self) -> BoolArray:
        """Whether each fitted document fits none of the clusters well."""
        if not (prediction := self._fit_state.prediction):
            raise UnavailableError("outliers_ needs the documents, which this model does not hold.")
        return prediction.outliers

    @property
    def _state(self) -> FitState | LoadedState:
        state = self._stored_state
        return state.complete_state() if isinstance(state, FitState) else state

    @property
    def _thread_pool(self) -> ThreadPool:
        return ThreadPool(self.n_jobs, bool(self.verbose))

    @property
    def _fit_state(self) -> FitState | LoadedState:
        """The state. It raises NotFittedError before `fit`."""
        check_is_fitted(self)
        return self._state

    def _get_document_state(self, feature: str) -> FitState:
        """Return the state with the fitted documents, or raise an error that names `feature`."""
        if isinstance(state := self._fit_state, LoadedState):
            raise UnavailableError(
                f"{feature} needs the documents, which a saved model does not hold. Assign them to "
                f"its clusters with DocumentClusterer(model={str(state.path)!r}).fit(documents)."
            )
        return state

    def _set_state(self, state: FitState | LoadedState) -> Self:
        """Store `state`, set the fitted attributes from it, and return `self`."""
        if prediction := state.prediction:
            self.labels_ = prediction.clusters
        self.n_clusters_ = len(state.model.hierarchy.clusters)
        self.meaning_weight_ = state.model.embedding_weight
        self._stored_state = state
        return self

    def _validate_position(self, position: Any) -> int:
        """Return `position` as the index of a fitted document. A negative one counts backwards."""
        count = len(self.labels_)
        is_integer = isinstance(position, int | np.integer) and not isinstance(position, bool)
        if not is_integer or not -count <= position < count:
            raise InvalidValueError(
                f"there is no document at the position {position!r}. "
                f"Give an integer from 0 to {count - 1}."
            )
        return int(position) % count
