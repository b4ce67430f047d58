"""The estimator's plot methods. Their imports are deferred, so that a fit does not pay for them."""

# ruff: noqa: PLC0415

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pyarrow.compute as pc

from docprism.common.arrays import Record
from docprism.errors import format_list
from docprism.estimator.base import ClustererBase
from docprism.estimator.exceptions import InvalidValueError, estimator_context
from docprism.estimator.fit_state import FitState

if TYPE_CHECKING:
    from docprism.estimator.chart import Chart
    from docprism.report.charts.figures import Figure


class PlottingMixin(ClustererBase):
    """Draws the report's charts, with each cluster's label in place of its number."""

    def plot_map(self) -> "Chart":
        """Return the map, on which each document is a dot at its `coordinates_`."""
        from docprism.report.charts.map_figure import draw_map

        with estimator_context():
            overview, rows = self._get_document_state("plot_map").description
        index = rows.column_names.index("cluster")
        rows = rows.set_column(index, "cluster", pc.subtract(rows["cluster"], 1))
        return _create_chart(draw_map(_relabel(overview["clusters"]), rows, self._get_colors()))

    def plot_sizes(self) -> "Chart":
        """Return a bar chart of the number of documents in each cluster."""
        from docprism.report.charts.specs import build_size_chart

        state = self._fit_state
        clusters = _relabel(state.overview["clusters"])
        weights = state.passage_weights if state.prediction else state.model.fitted_mentions
        return _create_chart(build_size_chart(clusters, self._get_colors(), weights is not None))

    def plot_hierarchy(self) -> "Chart":
        """Return the dendrogram of the clusters, by the cosine distance of their centroids."""
        from docprism.report.charts.specs import build_dendrogram_chart

        overview = self._get_document_state("plot_hierarchy").overview
        if not overview["joins"]:
            raise InvalidValueError(
                f"plot_hierarchy needs at least 3 clusters, and there are {self.n_clusters_}."
            )
        clusters = _relabel(overview["clusters"])
        return _create_chart(build_dendrogram_chart(overview | {"clusters": clusters}))

    def plot_trends(self, column: str | None = None) -> "Chart":
        """Return the chart of the clusters by the carried `column`; by default, the first of dates.

        Dates give each cluster's share by period, numbers its mean, and categories its shares.
        """
        from docprism.readers.tabular.table import matches_name
        from docprism.report.charts.breakdown_charts import build_breakdown_chart

        overview = self._get_document_state("plot_trends").overview
        breakdowns = sorted(overview["columns"], key=lambda record: record["kind"] != "date")
        matches = [
            row for row in breakdowns if column is None or matches_name(row["column"], column)
        ]
        if not matches:
            carried = format_list(record["column"] for record in breakdowns) or "none"
            raise InvalidValueError(
                f"plot_trends needs a carried column{f' named {column!r}' if column else ''} "
                f"(there are: {carried}). Fit a data frame, with its name in the parameter carry."
            )
        breakdown = matches[0] | {"rows": _relabel(matches[0]["rows"])}
        names = {cluster["cluster"]: cluster["name"] for cluster in _relabel(overview["clusters"])}
        has_passages = bool(overview["passages"])
        if not (spec := build_breakdown_chart(breakdown, names, self._get_colors(), has_passages)):
            raise InvalidValueError(
                f"the column {breakdown['column']!r} has no dates, numbers or categories to plot. "
                "Give another column."
            )
        return _create_chart(spec)

    def _get_colors(self) -> dict[int, str]:
        """Return the report's color of each label, or one color if there is no map."""
        from docprism.report.charts.specs import PALETTE
        from docprism.report.html.cluster_colors import assign_cluster_colors

        if not isinstance(state := self._fit_state, FitState):
            return dict.fromkeys(state.model.hierarchy.clusters, PALETTE[0])
        colors = assign_cluster_colors(state.overview["clusters"], state.description.report_rows)
        return {number - 1: color for number, color in colors.items()}


def _relabel(records: Iterable[Record]) -> list[Record]:
    """Return `records` with the zero-based label as their `cluster`."""
    return [record | {"cluster": record["cluster"] - 1} for record in records]


def _create_chart(figure: "Figure") -> "Chart":
    from docprism.estimator.chart import Chart

    return Chart(figure)
