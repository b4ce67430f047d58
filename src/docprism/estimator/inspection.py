"""The estimator's views of its fit: tables, embeddings, coordinates, search and reports."""

import html
import warnings
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from docprism.cluster.model.views import MAX_DIGEST, EmbeddingTable
from docprism.common.arrays import FloatArray
from docprism.errors import DocprismError
from docprism.estimator.base import ClustererBase
from docprism.estimator.display import render_html_table
from docprism.estimator.embedder import validate_vectors
from docprism.estimator.exceptions import UnavailableError, estimator_context
from docprism.estimator.tables import prepare_table
from docprism.pipeline import similarity_search
from docprism.pipeline.mention_tables import DOCUMENT_TABLES, validate_table_name
from docprism.pipeline.sample_drawing import pool_embeddings
from docprism.pipeline.similarity_search import find_document_vector, rank_documents
from docprism.storage.file_io import write_text

MODEL_TABLES = "clusters", "subclusters", "categories"  # those that a loaded estimator has too


class InspectionMixin(ClustererBase):
    """Reads the results of a fitted estimator."""

    @property
    def assignments_(self) -> pa.Table:
        """The table that `assign` returns, for the fitted documents."""
        return prepare_table(self._get_document_state("assignments_").assignments, self._index)

    @property
    def clusters_(self) -> pa.Table:
        """A row per cluster, largest first, with its name, terms and typical documents."""
        return prepare_table(pa.Table.from_pylist(self._fit_state.overview["clusters"]))

    @property
    def embeddings_(self) -> FloatArray:
        """The fitted documents' unit embeddings, (documents, dimensions); zeros if one has none."""
        table = self._get_embedding_table("embeddings_")
        if table.max_digest != MAX_DIGEST:
            warnings.warn(
                "only a sample of the documents was embedded, and the other rows are zeros. "
                "To embed all, fit with embedding_budget='all'.",
                stacklevel=2,
            )
        corpus = self._get_document_state("embeddings_").counted_corpus
        pooled = corpus.passages and pool_embeddings(corpus.passages, lambda _: table)
        return table.get_embeddings(corpus.digests) if pooled is None else pooled

    @property
    def coordinates_(self) -> FloatArray:
        """The fitted documents' positions on the map, (documents, 2); NaN outside its sample."""
        state = self._get_document_state("coordinates_")
        coordinates, rows = np.full((len(self.labels_), 2), np.nan), state.description.report_rows
        coordinates[state.sample.get_documents().rows] = np.column_stack([rows["x"], rows["y"]])
        return coordinates

    def table(self, name: str) -> pa.Table:
        """Return the workflow's table `name`, such as "subclusters", "trends" or "memberships"."""
        from docprism.report.tables.cluster_tables import build_cluster_table  # noqa: PLC0415

        if name in DOCUMENT_TABLES[1:]:
            fit_state = self._get_document_state(f"table({name!r})")
            with estimator_context():
                validate_table_name(name, bool(fit_state.counted_corpus.passages))
                return prepare_table(fit_state.build_table(name))
        state = (
            self._fit_state
            if name in MODEL_TABLES
            else self._get_document_state(f"table({name!r})")
        )
        with estimator_context():
            return prepare_table(build_cluster_table(state.overview, name))

    def search_documents(
        self,
        query: Any = None,
        limit: int = similarity_search.DEFAULT_LIMIT,
        *,
        similar_to: int | None = None,
    ) -> pa.Table:
        """Return the `limit` fitted documents that are nearest in meaning, nearest first.

        Give either `query`, a text or its embedding, or `similar_to`, a document's position.
        """
        table = self._get_embedding_table("search_documents")
        state = self._get_document_state("search_documents")
        digests, texts = state.counted_corpus.digests, state.counted_corpus.texts
        passages = state.counted_corpus.passages
        with estimator_context():
            if (query is None) == (similar_to is None):
                raise DocprismError("give either query or similar_to, and not both.")
            if query is None:
                position = self._validate_position(similar_to)
                vector = find_document_vector([table], digests, position, passages)
            else:
                position, vector = None, self._embed_query(query)
            ranking = rank_documents([table], digests, vector, limit, position, passages)
        if ranking.sample_note:
            warnings.warn(ranking.sample_note, stacklevel=2)
        rows, assignments = ranking.rows, state.assignments.take(ranking.rows)
        columns = {"id": assignments["id"], "similarity": ranking.similarities, "position": rows}
        columns |= {name: assignments[name] for name in ("cluster", "cluster_name")}
        if texts is not None:
            columns["text"] = texts.take(ranking.passage_rows if passages else rows)
        return prepare_table(pa.table(columns), None if self._index is None else self._index[rows])

    def write_report(self, path: str | PathLike[str], quote_documents: bool = True) -> None:
        """Write the HTML report to `path`, with document text only if `quote_documents`."""
        state = self._get_document_state("write_report")
        write_text(Path(path), state.render_report(self._params.config, quote_documents))

    def write_workbook(self, path: str | PathLike[str], quote_documents: bool = True) -> None:
        """Write the Excel workbook to `path`, with document text only if `quote_documents`."""
        self._get_document_state("write_workbook").write_workbook(Path(path), quote_documents)

    def _get_embedding_table(self, feature: str) -> EmbeddingTable:
        """Return the fitted documents' embeddings, or raise an error that names `feature`."""
        if not (table := self._get_document_state(feature).counted_corpus.vectors):
            raise UnavailableError(
                f"{feature} needs embeddings, and this fit used none. "
                "Fit texts with embeddings='auto', or give fit(X, vectors=...)."
            )
        return table

    def _embed_query(self, query: Any) -> FloatArray:
        """Return the embedding of the text `query`, or `query` itself if it is a vector."""
        if not isinstance(query, str):
            try:
                vector: FloatArray = validate_vectors([np.ravel(query)], 1)[0]
            except DocprismError:
                raise DocprismError("query must be one text, or one vector of numbers.") from None
            return vector
        if not (encode := self._embedder.create_query_function(self._thread_pool)):
            raise DocprismError(
                "this fit was given vectors, so it has no encoder for a text. "
                "Give the query's vector instead, or similar_to."
            )
        return similarity_search.embed_query(query, encode)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return dict(super()._repr_mimebundle_(**options))
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def _repr_html_(self) -> str:
        if not self.__sklearn_is_fitted__():
            return f"<code>{html.escape(repr(self))}</code>"
        clusters = self._state.overview["clusters"]
        rows = [
            {"label": cluster["cluster"] - 1, "documents": cluster["size"], "name": cluster["name"]}
            | dict(zip(["a typical document"], cluster["examples"], strict=False))
            for cluster in clusters
        ]
        document_count = sum(cluster["size"] for cluster in clusters)
        caption = f"{len(clusters)} clusters of {document_count:,} documents"
        return render_html_table(pa.Table.from_pylist(rows), caption)
