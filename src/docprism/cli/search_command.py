"""`docprism search`: prints the documents that are nearest in meaning to a query, as CSV."""

from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from docprism.cli.csv_output import print_csv_rows
from docprism.common.arrays import FloatArray, IntArray
from docprism.common.formula_escaping import find_document_row
from docprism.embedding.identity import EncoderFiles
from docprism.errors import DocprismError, prefix_errors
from docprism.pipeline import similarity_search
from docprism.pipeline.encode_function import encode_queries
from docprism.pipeline.similarity_search import find_document_vector, rank_documents
from docprism.storage import paths
from docprism.storage.collection_files import read_text_shards
from docprism.storage.embedding_files import read_encoder, read_search_index
from docprism.storage.file_io import iter_csv_rows, read_json, read_rows
from docprism.storage.text_units import read_digests, read_passages, read_texts
from docprism.workflow.outputs import privacy
from docprism.workflow.terminal import print_message

ASSIGNMENT_COLUMNS = "id", "cluster", "cluster_name"
EXCERPT_CHARACTERS = 300


def print_nearest_documents(
    directory: Path,
    query: str | None,
    document_id: str | None,
    limit: int | None,
    embeddings: str | None,
) -> None:
    """Print the `limit` documents in `directory` that are nearest to `query` or to `document_id`.

    `embeddings` is the directory of the encoder, if that has moved.
    """
    if (query is None) == (document_id is None):
        raise DocprismError("give either a QUERY or --similar-to ID.")
    limit = similarity_search.DEFAULT_LIMIT if limit is None else limit
    source = paths.get_collection_path(directory, paths.SOURCE)
    _validate_finished_run(directory)
    index = read_search_index(directory)
    files = read_encoder(index.encoder_records)
    if not index.embedding_files or (index.encoder_records and files is None):
        raise DocprismError(
            f"{directory} has no embeddings, since its model reads words alone. To search it, fit "
            "it with an encoder: run with --embeddings auto."
        )
    digests, passages, row = read_digests(source), read_passages(source), None
    if document_id is None:
        vector = _embed_query(str(query), files, embeddings)
    else:
        with prefix_errors(f"--similar-to {document_id}"):
            row = find_document_row(read_rows(source, ["id"], None)["id"], document_id)
            vector = find_document_vector(index.iter_shards(), digests, row, passages)
    ranking = rank_documents(index.iter_shards(), digests, vector, limit, row, passages)
    assignments = paths.get_collection_path(directory, paths.ASSIGNMENTS)
    results = read_rows(assignments, ASSIGNMENT_COLUMNS, ranking.rows)
    results = results.add_column(1, "similarity", [ranking.similarities.astype(float).round(4)])
    if _is_text_available(directory, source):
        rows = ranking.rows if ranking.passage_rows is None else ranking.passage_rows
        results = results.append_column("text", _read_excerpts(source, rows))
    _validate_finished_run(directory)  # a run may have started meanwhile
    print_csv_rows(results.column_names, iter_csv_rows(results))
    if ranking.sample_note:
        print_message(ranking.sample_note)


def _validate_finished_run(directory: Path) -> None:
    """Raise unless the work files in `directory` and its assignments are those of one run."""

    def has_file(pattern: str) -> bool:
        return paths.get_collection_path(directory, pattern).is_file()

    if has_file(paths.UNFINISHED_MARKER):
        raise DocprismError(
            f"the last run of {directory} failed, was stopped or is still going, so its embeddings "
            "may be out of date. Search when a run has finished."
        )
    if not has_file(paths.ASSIGNMENTS):
        raise DocprismError(
            f"{directory} is not the directory of a clustered collection. Give results/COLLECTION, "
            "after a run or an edit has finished."
        )
    if not all(map(has_file, (paths.SEARCH_INDEX, paths.RUN_CONFIG))):
        raise DocprismError(
            f"search needs the files in {directory / 'work'}, which were deleted or are from an "
            "earlier release. Run the collection again to rebuild them."
        )


def _embed_query(query: str, files: EncoderFiles | None, embeddings: str | None) -> FloatArray:
    """Return the vector of `query` by the encoder `files`, which is in `embeddings` if it moved."""
    if files is None:
        raise DocprismError(
            "the collection was clustered with your own vectors, so there is no encoder for a "
            "query. Use --similar-to ID."
        )
    if embeddings not in (None, "auto"):
        from docprism.embedding.fetch import fetch_fitted_encoder  # noqa: PLC0415 (loads the hub's client)

        files = fetch_fitted_encoder(files.identity, embeddings, print_message)
    return similarity_search.embed_query(query, partial(encode_queries, files))


def _is_text_available(directory: Path, source: Path) -> bool:
    """Return whether quote_documents allows the texts, and `directory` itself holds them."""
    directory = directory.resolve()
    configs = (
        read_json(paths.get_collection_path(directory, paths.RUN_CONFIG))["config"],
        privacy.apply_recorded_privacy({}, directory.parent),
    )
    # The shards' paths start with the name that the collection had before any copy or rename.
    shard_directories = {Path(shard.path).parts[0] for shard in read_text_shards(source)}
    is_allowed = all(config.get(privacy.KEY) is not False for config in configs)
    return is_allowed and shard_directories <= {directory.name}


def _read_excerpts(source: Path, rows: IntArray) -> pa.Array:
    """Return the first EXCERPT_CHARACTERS of the texts of `rows`, each on one line."""

    def truncate_texts(texts: pa.Array) -> pa.Array:
        lines = pc.utf8_trim_whitespace(pc.replace_substring_regex(texts, r"[\s\p{Cc}]+", " "))
        excerpts = pc.utf8_slice_codeunits(lines, 0, EXCERPT_CHARACTERS)
        is_complete = pc.equal(excerpts, lines)
        return pc.if_else(is_complete, lines, pc.replace_substring_regex(excerpts, ".$", "…"))

    texts = read_texts(source.resolve(), rows, truncate_texts)
    return pa.nulls(len(rows), pa.string()) if texts is None else texts
