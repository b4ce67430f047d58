"""A collection's stored embeddings, and the record of its encoder's files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from docprism.cluster.model.views import EmbeddingTable
from docprism.common.arrays import DigestArray
from docprism.embedding.identity import EncoderFiles
from docprism.storage import paths
from docprism.storage.file_io import read_json, write_json
from docprism.storage.value_files import ValueFile

# It holds None if the collection's stored model has no encoder.
EmbeddingFile: TypeAlias = ValueFile[EmbeddingTable | None]


class SearchIndex(NamedTuple):
    """The files that a collection's last run used. Either list may be empty."""

    embedding_files: list[EmbeddingFile]
    encoder_records: list[Path]

    def iter_shards(self) -> Iterator[EmbeddingTable]:
        """Yield the table in each of `embedding_files`, which is read on demand."""
        return filter(None, (file.read() for file in self.embedding_files))


def write_search_index(path: Path, embeddings: Sequence[Path], encoder: Sequence[Path]) -> None:
    """Record in `path` the names of the files `embeddings` and `encoder`, which are beside it."""
    files = {"embeddings": embeddings, "encoder": encoder}
    write_json(path, {key: [file.name for file in group] for key, group in files.items()})


def read_search_index(directory: Path) -> SearchIndex:
    """Return the search index of the collection in `directory`."""
    path = paths.get_collection_path(directory, paths.SEARCH_INDEX)
    names = read_json(path)
    value_type = cast(type[EmbeddingTable | None], EmbeddingTable | None)
    return SearchIndex(
        [ValueFile(path.with_name(name), value_type) for name in names["embeddings"]],
        [path.with_name(name) for name in names["encoder"]],
    )


def read_embeddings(files: Sequence[EmbeddingFile], digests: DigestArray) -> EmbeddingTable | None:
    """Return the embeddings of `digests`, or None if `files`, read one at a time, hold no table."""
    digest_parts, embedding_parts = [], []
    digests = np.sort(digests) if files else digests  # `isin` would sort them for each file
    for file in files:
        if shard := file.read():
            is_requested = np.searchsorted(digests, shard.digests) < np.searchsorted(
                digests, shard.digests, side="right"
            )
            digest_parts.append(shard.digests[is_requested])
            embedding_parts.append(shard.embeddings[is_requested])
    if not digest_parts:
        return None
    order = np.argsort(np.concatenate(digest_parts))
    return EmbeddingTable(np.concatenate(digest_parts)[order], np.vstack(embedding_parts)[order])


def write_encoder(path: Path, files: EncoderFiles | None, embeddings: str) -> None:
    """Record the encoder's `files` in `path`, and `embeddings` if that setting is a directory."""
    directory = str(Path(embeddings).absolute()) if Path(embeddings).is_dir() else None
    write_json(path, {"files": files and files._asdict(), "folder": directory})


def read_encoder(record_paths: Sequence[Path]) -> EncoderFiles | None:
    """Return the files that the one record in `record_paths` names; None if there is no encoder."""
    fields = read_json(record_paths[0])["files"] if record_paths else None
    if not fields:
        return None
    return EncoderFiles(**fields | {"filenames": tuple(fields.get("filenames", ()))})
