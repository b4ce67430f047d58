"""An encoder's identity, files and checksums. The plan imports this, so it loads no library."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Pinned, so that a publisher's later upload cannot change the default encoders' vectors.
PINNED_REVISIONS = {
    ENGLISH_ENCODER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL_ENCODER: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
MAX_TOKENS = 128  # longer texts are truncated
TOKEN_TABLE_FILENAME = "tokens.float16"  # the token embeddings, beside a converted graph
EXTERNAL_DATA_SUFFIXES = "_data", ".data"  # appended to any other graph's name for its data file


class EncoderIdentity(NamedTuple):
    """The encoder of a stored model."""

    name: str  # `owner/model` on the hub, or the name of a local directory
    digest: str  # of the weights, tokenizer and options
    max_tokens: int
    revision: str = ""  # the commit on the hub; empty for a local directory


class EncoderFiles(NamedTuple):
    """The paths and options of a prepared encoder. Field names are keys of its JSON record."""

    name: str
    digest: str
    tokens: int  # the maximum per text
    revision: str
    graph: str
    tokenizer: str
    pooling: str  # "mean" or "cls"
    converted: bool  # whether the graph was written by `convert_bert_to_onnx`
    # Records and pickles of release 0.2 lack the following.
    checksum: str = ""  # of the contents of `runtime_paths`
    lowercase: bool = False
    prompt: str = ""
    select_output: bool = False  # whether the graph's output is chosen by name, not by position
    # A model that sentence-transformers runs has these, and no graph, tokenizer or options.
    directory: str = ""
    filenames: tuple[str, ...] = ()  # relative to `directory`

    @property
    def runtime_paths(self) -> list[Path]:
        """The files that are read when the encoder is opened."""
        if self.filenames:
            return [Path(self.directory, filename) for filename in self.filenames]
        graph = Path(self.graph)
        if self.converted:
            return [Path(self.tokenizer), graph, graph.with_name(TOKEN_TABLE_FILENAME)]
        data_paths = (Path(self.graph + suffix) for suffix in EXTERNAL_DATA_SUFFIXES)
        return [Path(self.tokenizer), graph, *filter(Path.is_file, data_paths)]

    @property
    def identity(self) -> EncoderIdentity:
        return EncoderIdentity(self.name, self.digest, self.tokens, self.revision)


def hash_file(path: Path, algorithm: str = "sha256", prefix: bytes = b"") -> str:
    """Return the hex digest of `prefix` followed by the contents of `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, prefix)).hexdigest()


def hash_values(values: Iterable[object]) -> str:
    """Return the SHA-256 hex digest of `values` as a JSON array."""
    return hashlib.sha256(json.dumps(list(values)).encode()).hexdigest()
