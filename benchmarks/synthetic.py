"""Synthetic collections of any size, with topics and a vocabulary that follows Heaps' law.

A document has 100 words: 24 4-grams from the posts of one newsgroup, and four pseudowords whose
ranks follow a power law. The vocabulary grows with the document count to the power 0.56.
An id has 40 hexadecimal characters.
"""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

NGRAM_LENGTH, NGRAM_COUNT, PSEUDOWORD_COUNT = 4, 24, 4
PARETO_SHAPE, PARETO_SCALE = 0.77, 30_000  # the power law's exponent, and its starting rank
PSEUDOWORD_LENGTH = 7
ID_LENGTH = 40
BATCH_SIZE = 50_000
SCHEMA = pa.schema(dict.fromkeys(("id", "label", "text"), pa.string()))


def _generate_pseudowords(rng: np.random.Generator, word_count: int) -> pa.Array:
    ranks = PARETO_SCALE * rng.pareto(PARETO_SHAPE, word_count) % 26**PSEUDOWORD_LENGTH
    positions = np.arange(PSEUDOWORD_LENGTH)
    digits = (ranks.astype(np.int64)[:, None] // 26**positions + 7 * positions) % 26
    characters = (digits + ord("a")).astype(np.uint8)
    return pa.array(characters.view(f"S{PSEUDOWORD_LENGTH}").ravel()).cast(pa.string())


def generate_documents(shared_directory: Path, document_count: int) -> Iterator[pa.Table]:
    """Yield `document_count` documents in batches. A smaller corpus is a prefix of a larger one."""
    posts = pq.read_table(shared_directory / "data/text/news20.parquet")
    labels = posts["label"].unique().sort()
    ngrams: list[str] = []
    label_offsets = [0]
    for label in labels:
        texts = posts.filter(pc.equal(posts["label"], label))["text"].to_pylist()
        tokens = " ".join(texts).split()
        ngrams += (
            " ".join(tokens[index : index + NGRAM_LENGTH])
            for index in range(0, len(tokens) - NGRAM_LENGTH, NGRAM_LENGTH)
        )
        label_offsets.append(len(ngrams))
    ngram_array, offsets = pa.array(ngrams), np.array(label_offsets)
    for start in range(0, document_count, BATCH_SIZE):
        rng = np.random.default_rng(start)
        topics = rng.integers(len(labels), size=BATCH_SIZE)
        ngram_indices = rng.integers(
            offsets[topics], offsets[topics + 1], (NGRAM_COUNT, BATCH_SIZE)
        )
        parts = [
            *map(ngram_array.take, ngram_indices),
            *(_generate_pseudowords(rng, BATCH_SIZE) for _ in range(PSEUDOWORD_COUNT)),
        ]
        numbers = range(start, start + BATCH_SIZE)
        ids = pa.array(
            [hashlib.sha256(b"%d" % number).hexdigest()[:ID_LENGTH] for number in numbers]
        )
        columns = ids, labels.take(topics), pc.binary_join_element_wise(*parts, " ")
        yield pa.table(list(columns), schema=SCHEMA).slice(0, document_count - start)


def write_table(path: Path, batches: Iterator[pa.Table]) -> None:
    """Write `batches` to `path` as CSV, JSON Lines or Parquet, according to its suffix."""
    if path.suffix == ".jsonl":
        with path.open("w") as file:
            for batch in batches:
                file.writelines(json.dumps(row) + "\n" for row in batch.to_pylist())
        return
    writer_class = pyarrow.csv.CSVWriter if path.suffix == ".csv" else pq.ParquetWriter
    with writer_class(path, SCHEMA) as writer:
        for batch in batches:
            writer.write_table(batch)


def write_files(directory: Path, table: pa.Table, first_number: int = 0) -> None:
    """Write the texts of `table` under `directory`, numbered from `first_number`, in thousands."""
    for number, text in enumerate(table["text"].to_pylist(), first_number):
        subdirectory = directory / f"doc-{number // 1000:05}"
        subdirectory.mkdir(parents=True, exist_ok=True)
        (subdirectory / f"doc-{number:08}.txt").write_text(text)
