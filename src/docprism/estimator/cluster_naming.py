"""Names clusters with the user's `cluster_namer`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from docprism.config.categories import MAX_NAME_LENGTH
from docprism.errors import DocprismError
from docprism.estimator.fit_state import FitState
from docprism.readers.corpus import format_excerpt

SUFFIX_LENGTH = 8  # reserved for an ellipsis and the number that makes a name unique


@dataclass
class ClusterNamer:
    """Calls `function` once for each distinct cluster, since a call may be slow or cost money."""

    function: Callable[[list[str], list[str]], Any]
    cache: dict[tuple[Any, ...], str] = field(default_factory=dict)

    def name_fitted_clusters(self, state: FitState) -> FitState:
        """Return the unedited `state` with new names, which all later edits start from."""
        state = self._name_clusters(state, list(state.model.hierarchy.clusters))
        return replace(state, unedited_fit=state.unedited_fit._replace(model=state.model))

    def name_edited_clusters(self, state: FitState) -> FitState:
        """Return `state` with new names for the clusters that its merges and splits produced."""
        unedited = state.unedited_fit.model.hierarchy.clusters
        labels = [
            label
            for label, cluster in state.model.hierarchy.clusters.items()
            if label not in unedited
            or cluster._replace(group=0) != unedited[label]._replace(group=0)
        ]
        return self._name_clusters(state, labels)

    def _name_clusters(self, state: FitState, labels: list[int]) -> FitState:
        """Return `state` with new names for those of `labels` that the user has not named."""
        hierarchy = state.model.hierarchy
        clusters = dict(hierarchy.clusters)
        for label in labels:
            if clusters[label].named_by_user or not (name := self._request_name(state, label)):
                continue
            used = {other.name.casefold() for key, other in clusters.items() if key != label}
            candidates = (f"{name} ({number})" if number > 1 else name for number in count(1))
            unique_name = next(option for option in candidates if option.casefold() not in used)
            clusters[label] = clusters[label]._replace(name=unique_name)
        model = state.model._replace(hierarchy=hierarchy._replace(clusters=clusters))
        return replace(state, model=model)

    def _request_name(self, state: FitState, label: int) -> str:
        """Return the function's name for the cluster `label`, on one line; "" if it gives none."""
        cluster = state.model.hierarchy.clusters[label]
        if (key := (label, cluster.terms, cluster.phrases)) not in self.cache:
            [record] = (row for row in state.overview["clusters"] if row["cluster"] == label + 1)
            name = self.function(list(cluster.phrases or cluster.terms), list(record["examples"]))
            if not isinstance(name, str | None):
                raise DocprismError(
                    f"cluster_namer returned a {type(name).__name__}. "
                    "Return a string, or None to keep the built-in name."
                )
            self.cache[key] = format_excerpt(name or "", MAX_NAME_LENGTH - SUFFIX_LENGTH)
        return self.cache[key]
