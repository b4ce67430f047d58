"""Loads one collection's stored results, for `docprism.load` and `docprism assign`."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from docprism.cluster.model.aggregation import Aggregate, aggregate_units
from docprism.cluster.model.cluster_model import ClusterModel
from docprism.cluster.model.views import EncodeFunction
from docprism.common.arrays import SparseMatrix
from docprism.common.passages import Passages, concatenate_passages
from docprism.config.collections import normalize_embeddings_name, validate_source
from docprism.config.settings import DEFAULT_SHARD_MEGABYTES
from docprism.errors import DocprismError, format_list
from docprism.estimator.model_input import convert_model_input
from docprism.estimator.thread_pool import print_message
from docprism.pipeline.corpus_indexing import add_origin_column
from docprism.pipeline.encode_function import create_encode_function
from docprism.pipeline.mention_tables import build_document_table, validate_table_name
from docprism.pipeline.passage_splitting import extract_text_units, split_corpus, uses_passages
from docprism.pipeline.stream_prediction import predict_stream
from docprism.readers.corpus import Corpus
from docprism.readers.source_reader import assemble_corpus, stream_chunks
from docprism.storage import paths
from docprism.storage.file_io import is_docprism_parquet, read_table
from docprism.storage.matrix_tables import read_counts
from docprism.storage.model_file import read_nonempty_model
from docprism.workflow.encoder_location import locate_model_encoder

TABLE_BATCH_ROWS = 100_000
UNLISTED_DIRECTORIES = frozenset({"work", Path(paths.HISTORY).name, Path(paths.CHECKPOINT).name})
MISSING_VECTORS_MESSAGE = (
    "this model was fitted with vectors that new documents lack, so their words decide"
)


def _is_current_model(path: Path) -> bool:
    """Return whether `path` is the model from which a run made the tables beside it."""
    run_outputs = (
        paths.get_collection_path(path.parent, pattern) for pattern in (paths.ASSIGNMENTS, paths.TF)
    )
    return path == paths.find_model_path(path.parent) and any(map(is_docprism_parquet, run_outputs))


class Results:
    """One collection's stored model and tables."""

    def __init__(self, path: str | PathLike[str], embeddings: str | PathLike[str] = "auto") -> None:
        """`path` is a collection's directory or a model file; `embeddings` locates its encoder."""
        location = Path(path)
        if location.is_file() and not is_docprism_parquet(location):
            raise DocprismError(f"{path} is not a model. Give results/COLLECTION first.")
        self.directory = location.parent if location.is_file() else location
        self._model_path = paths.find_model_path(location)
        self._embeddings = normalize_embeddings_name(str(embeddings))
        self._has_tables = not location.is_file() or _is_current_model(location)
        counts_path = paths.get_collection_path(location, paths.TF)
        if not self._model_path.is_file() and not counts_path.is_file():
            patterns = f"*/{counts_path.name}", f"*/*/{counts_path.name}"
            nested_paths = sorted(
                match.parent for pattern in patterns for match in location.glob(pattern)
            )
            hint = (
                f"Did you mean {format_list(nested_paths)}?"
                if nested_paths
                else "Give results/COLLECTION."
            )
            raise DocprismError(f"{path} does not contain one collection's results. {hint}")

    @cached_property
    def _model(self) -> ClusterModel:
        return read_nonempty_model(self._model_path)

    @cached_property
    def _encode_function(self) -> EncodeFunction | None:
        view = self._model.embedding_view
        if view and view.encoder is None:
            print_message(MISSING_VECTORS_MESSAGE)
        files = locate_model_encoder(view, self._model_path, self._embeddings, print_message)[0]
        return create_encode_function(files)

    def assign(self, documents: Any, table: str = "assignments", **keys: Any) -> pa.Table:
        """Return the assignments of `documents`: texts, a data frame or a Path, read by `keys`.

        With passages, `table` may also be "memberships" or "passages".
        """
        self.validate_table(table, keys)
        if isinstance(documents, str):
            raise DocprismError("give a list of texts, or a file or directory as a pathlib.Path.")
        if isinstance(documents, PathLike):
            corpus, aggregate = self.predict_path(documents, **keys)
        else:
            source = validate_source({"path": "-", **keys})
            corpus = convert_model_input(documents, source, self._model)
            aggregate = self._predict_shards([corpus])
        return pa.concat_tables(self.iterate_tables(table, corpus, aggregate))

    def validate_table(self, name: str, keys: Mapping[str, Any]) -> None:
        """Raise DocprismError unless an input that is read by `keys` has the table `name`."""
        source = validate_source({"path": "-", "text_unit": keys.get("text_unit", "document")})
        validate_table_name(name, uses_passages(source, self._model.source))

    def predict_path(self, path: PathLike[str], **keys: Any) -> tuple[Corpus, Aggregate]:
        """Return the corpus at `path`, without its texts, and its clusters.

        It is read with the fit's options, overridden by the collection `keys`. Only one shard's
        texts are in memory at a time.
        """
        fitted_source, chunks = self._model.source, []
        source = validate_source({"path": str(path), "language": fitted_source.language, **keys})

        def read_shards() -> Iterator[Corpus]:
            start = 0
            for chunk in stream_chunks(source, fitted_source, DEFAULT_SHARD_MEGABYTES):
                yield split_corpus(chunk.corpus, source, fitted_source)
                table = chunk.corpus.documents
                columns = [name for name in table.column_names if name != "text"]
                chunk.corpus.documents = add_origin_column(table.select(columns), start)
                chunks.append(chunk)
                start += len(chunk.corpus.documents)

        aggregate = self._predict_shards(read_shards())
        corpus = assemble_corpus(chunks, source)
        return corpus, aggregate.select_documents(corpus.documents["origin"].to_numpy())

    def iterate_tables(self, name: str, corpus: Corpus, aggregate: Aggregate) -> Iterator[pa.Table]:
        """Yield the table `name` of `corpus` and its `aggregate`, in batches of documents."""
        for start in range(0, max(len(corpus.documents), 1), TABLE_BATCH_ROWS):
            batch = slice(start, start + TABLE_BATCH_ROWS)
            columns = {key: column[batch] for key, column in corpus.passthrough_columns.items()}
            ids, hierarchy = corpus.documents["id"][batch], self._model.hierarchy
            batch_aggregate = aggregate.select_documents(start + np.arange(len(ids)))
            yield build_document_table(name, hierarchy, ids, batch_aggregate, columns)

    def _predict_shards(self, shards: Iterable[Corpus]) -> Aggregate:
        parts = list[Passages]()

        def iterate_units() -> Iterator[Corpus]:
            for units, passages in map(extract_text_units, shards):
                parts.extend([passages] if passages else [])
                yield units

        prediction = predict_stream(self._model, iterate_units(), self._encode_function)
        passages = concatenate_passages(parts) if parts else None
        return aggregate_units(self._model.hierarchy, prediction, passages)

    def _get_table_directory(self) -> Path:
        if not self._has_tables:
            raise DocprismError(
                f"{self._model_path} is a model file on its own: it can assign, but has no tables "
                "or counts. For those, load results/COLLECTION."
            )
        return self.directory

    def counts(self) -> SparseMatrix:
        """Return the TF matrix, whose rows are table("documents") and columns table("terms")."""
        if not (path := paths.get_collection_path(self._get_table_directory(), paths.TF)).is_file():
            raise DocprismError(
                f"{self.directory} has no counts. Load results/COLLECTION after a complete run."
            )
        return read_counts(path)

    def table(self, name: str) -> pa.Table:
        """Return the table at the relative path `name`, without suffix, as in "paper/solutions"."""
        directory = self._get_table_directory()
        roots = directory, directory.resolve().parent / Path(paths.TABLES).name
        for root in roots:
            if (path := root / f"{name}.parquet").is_file():
                return read_table(path)[0]
            if (path := root / f"{name}.csv").is_file():
                options = pyarrow.csv.ParseOptions(newlines_in_values=True)
                return pyarrow.csv.read_csv(path, parse_options=options)
        names = {
            path.relative_to(root).with_suffix("").as_posix()
            for root in roots
            for path in root.rglob("*")
            if path.suffix in (".csv", ".parquet")
            and UNLISTED_DIRECTORIES.isdisjoint(path.relative_to(root).parts)
        }
        raise DocprismError(
            f"there is no table '{name}' (there are: {format_list(sorted(names), 60)})."
        )
