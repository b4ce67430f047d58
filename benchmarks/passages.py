"""Several themes in one document: python benchmarks/passages.py SHARED [PART ...]

The tasks and the baselines' scores are those of SHARED/baselines/categories.csv.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import extra_collections
import numpy as np
import pyarrow as pa
from harness import (
    make_temp_directory,
    print_row,
    read_csv,
    run_parts,
    run_workflow,
    summarize_jobs,
)
from quality import SEED_COUNT, get_encoder
from sklearn.metrics import f1_score
from synthetic import BATCH_SIZE, SCHEMA, write_table

from docprism import DocumentClusterer
from docprism.embedding.identity import ENGLISH_ENCODER

REAL_COLLECTIONS = "restaurant_reviews", "patient_themes"
MIXED_COLLECTIONS = "clinc150", "dbpedia14", "agnews"  # their texts are joined into documents
HELD_OUT = {"dbpedia14", "agnews"}  # no hyperparameter was tuned on these
MIXED_CLASS_COUNT = 14
EXAMPLE_COUNT = 100
SENTENCE_PATTERN = re.compile(r"(?<=[.!?])\s+|\n+")  # as in the baselines
REVIEW_COUNTS = 100_000, 1_000_000
SENTENCES_PER_REVIEW = 5


class Task(NamedTuple):
    """Texts with several labels each, which also give the categories' names."""

    name: str
    texts: list[str]
    label_sets: list[list[str]]

    @property
    def categories(self) -> list[str]:
        return sorted({label for labels in self.label_sets for label in labels})

    @property
    def expected(self) -> np.ndarray:
        names = self.categories
        return np.array([[name in labels for name in names] for labels in self.label_sets])

    def find_mentions(self, **params: object) -> np.ndarray:
        """Return the (documents, clusters) mentions of a fit with `params` and `example_count`."""
        count = params.pop("example_count", 0)
        examples = self.label_sets[:count] + [None] * (len(self.texts) - count) if count else None
        defaults = {"text_unit": "passage", "embeddings": get_encoder(ENGLISH_ENCODER)}
        model = DocumentClusterer(**defaults | params).fit(self.texts, examples=examples)
        table = model.table("memberships") if model.text_unit == "passage" else model.assignments_
        mentions = np.zeros((len(self.texts), model.n_clusters_ + 1), bool)
        mentions[np.array(table["id"], int) - 1, table["label"].to_numpy()] = True
        return mentions[:, :-1]

    def score_categories(self, example_count: int, **params: object) -> list[float]:
        """Return the mean micro-F1 and macro-F1 of the rows after the first `example_count`."""
        expected, scores = self.expected[example_count:], []
        for seed in range(SEED_COUNT):
            mentions = self.find_mentions(
                categories=self.categories, example_count=example_count, random_state=seed, **params
            )
            predicted = mentions[example_count:, : expected.shape[1]]
            scores.append(
                [f1_score(expected, predicted, average=key) for key in ("micro", "macro")]
            )
        return np.mean(scores, axis=0).tolist()

    def score_nearest_names(self) -> float:
        """Return the micro-F1 of the baseline that gives each sentence its nearest name."""
        sentences = list(map(SENTENCE_PATTERN.split, self.texts))
        encode = get_encoder(ENGLISH_ENCODER).encode
        similarities = (
            encode([text for row in sentences for text in row]) @ encode(self.categories).T
        )
        predicted = np.zeros_like(self.expected)
        rows = np.repeat(np.arange(len(sentences)), list(map(len, sentences)))
        predicted[rows, similarities.argmax(axis=1)] = True
        return f1_score(self.expected, predicted, average="micro")


def _mix_collection(shared_directory: Path, name: str) -> Task:
    """Return documents that each join one to three texts of the single-label collection `name`."""
    rows = extra_collections.read_parquet(shared_directory / f"data/meaning/{name}.parquet")
    classes = sorted({label for label, _ in rows})
    classes = classes[:: max(len(classes) // MIXED_CLASS_COUNT, 1)]
    rng = np.random.default_rng(0)
    pairs = [
        (
            re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", label).lower(),
            SENTENCE_PATTERN.split(text.strip())[0],
        )
        for label, text in map(rows.__getitem__, rng.permutation(len(rows)))
        if label in classes
    ][:3000]
    ends = np.cumsum(rng.integers(1, 4, len(pairs)))
    groups = [pairs[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    groups = list(filter(None, groups))
    texts = [" ".join(f"{text.rstrip('.')}." for _, text in group) for group in groups]
    return Task(
        name + "*" * (name in HELD_OUT),
        texts,
        [sorted({label for label, _ in group}) for group in groups],
    )


def _load_tasks(shared_directory: Path) -> Iterator[Task]:
    for name in REAL_COLLECTIONS:
        rows = extra_collections.read_parquet(shared_directory / f"data/multilabel/{name}.parquet")
        yield Task(name, [text for _, text in rows], [label.split("|") for label, _ in rows])
    yield from (_mix_collection(shared_directory, name) for name in MIXED_COLLECTIONS)


def benchmark_accuracy(shared_directory: Path) -> None:
    """Print micro-F1 and macro-F1 without further clusters, with them, and with words alone."""
    scores = read_csv(shared_directory / "baselines/categories.csv")
    baselines = {(row["collection"], row["task"]): float(row["score"]) for row in scores}
    variants = {"discover_clusters": False}, {}, {"discover_clusters": False, "embeddings": "none"}
    print_row("Collection", "Examples", "Baseline", *["Micro-F1", "Macro-F1"] * len(variants))
    for task in _load_tasks(shared_directory):
        names_baseline = (
            baselines.get((task.name, "names-by-sentence")) or task.score_nearest_names()
        )
        for count, baseline in (
            (0, names_baseline),
            (EXAMPLE_COUNT, baselines.get((task.name, "coded"))),
        ):
            cells = (score for keys in variants for score in task.score_categories(count, **keys))
            print_row(task.name, count, baseline or "", *cells)


def benchmark_unguided(shared_directory: Path) -> None:
    """Print k and micro-F1 by document and by passage, with each cluster mapped to one label.

    That is the label whose correlation with the cluster is highest.
    """
    for task in _load_tasks(shared_directory):
        cells, expected = [], task.expected
        for text_unit in "document", "passage":
            results = []
            for seed in range(SEED_COUNT):
                mentions = task.find_mentions(text_unit=text_unit, random_state=seed)
                k = mentions.shape[1]
                labels = np.corrcoef(mentions.T, expected.T)[:k, k:].argmax(axis=1)
                predicted = mentions @ np.eye(expected.shape[1], dtype=bool)[labels]
                results.append((k, f1_score(expected, predicted, average="micro")))
            cells += map(fmean, zip(*results, strict=True))
        print_row(task.name, *cells)


def _generate_reviews(shared_directory: Path, review_count: int) -> Iterator[pa.Table]:
    """Yield reviews of real sentences. A number in each keeps most passages distinct."""
    tasks = list(_load_tasks(shared_directory))[: len(REAL_COLLECTIONS)]
    texts = (text for task in tasks for text in task.texts)
    sentences = [row for text in texts for row in SENTENCE_PATTERN.split(text) if " " in row]
    rng = np.random.default_rng(0)
    for start in range(0, review_count, BATCH_SIZE):
        ids = [f"review-{number}" for number in range(start, start + BATCH_SIZE)]
        reviews = [
            " ".join(sentences[index].replace(" ", f" {number} ", 1) for index in indices)
            for number, indices in enumerate(
                rng.integers(len(sentences), size=(BATCH_SIZE, SENTENCES_PER_REVIEW)), start
            )
        ]
        labels = rng.integers(1, 6, BATCH_SIZE).astype(str)
        yield pa.table([ids, labels, reviews], schema=SCHEMA)


def benchmark_scale(shared_directory: Path) -> None:
    """Print the passages, wall and CPU seconds and peak MiB of whole runs, and of each script."""
    for review_count in REVIEW_COUNTS:
        directory = make_temp_directory()
        write_table(directory / "c.csv", _generate_reviews(shared_directory, review_count))
        keys = {"path": "c.csv", "text_unit": "passage", "carry": ["label"]}
        timing, jobs = (
            run_workflow(directory, {"collections": {"c": keys}}),
            summarize_jobs(directory),
        )
        with (directory / "results/c/passages.csv").open() as file:
            passage_count = sum(1 for _ in file) - 1
        peak_mib = max(mib for _, mib in jobs.values())
        print_row(
            f"{review_count:,} reviews",
            passage_count,
            timing.wall_seconds,
            timing.cpu_seconds,
            peak_mib,
        )
        for script, (seconds, mib) in jobs.items():
            print_row(script, "", seconds, "", mib)


if __name__ == "__main__":
    run_parts(
        {"accuracy": benchmark_accuracy, "unguided": benchmark_unguided, "scale": benchmark_scale}
    )
