"""Classification into known categories: python benchmarks/categories.py SHARED [PART ...]

The tasks and the baselines' scores are those of SHARED/baselines/categories.csv.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median

import extra_collections
import numpy as np
from harness import make_temp_directory, print_row, read_csv, run_parts, run_workflow
from quality import SEED_COUNT, get_encoder
from sklearn.metrics import f1_score

from docprism import DocumentClusterer
from docprism.embedding.identity import ENGLISH_ENCODER

COLLECTIONS = (
    *("meaning/agnews", "meaning/banking77", "meaning/bbc", "meaning/complaints", "meaning/news20"),
    *("uneven/product_offers", "meaning/clinc150", "meaning/dbpedia14", "uneven/accident_reports"),
)
HELD_OUT = {"clinc150", "dbpedia14"}  # no hyperparameter was tuned on these
TASKS = "names", "examples", "half", "all"  # "all" is every name, with further clusters allowed
EXAMPLES_PER_CATEGORY = 5
CORRECTION_COUNT = 50


class Task:
    """A labeled collection, whose labels also give the categories' names."""

    def __init__(self, shared_directory: Path, name: str) -> None:
        self.path = shared_directory / f"data/{name}.parquet"
        labels, self.texts = map(list, zip(*extra_collections.read_parquet(self.path), strict=True))
        classes, self.expected = np.unique(labels, return_inverse=True)
        spaced = (re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label) for label in classes)
        self.names = [re.sub(r"[_./-]+", " ", label).lower() for label in spaced]

    def fit_model(self, task: str, seed: int) -> DocumentClusterer:
        """Return the estimator fitted for `task` with `seed`."""
        examples = None
        if task == "examples":
            pairs = zip(self.expected, self.mark_examples(), strict=True)
            examples = [self.names[index] if is_example else None for index, is_example in pairs]
        return DocumentClusterer(
            categories=self.names[::2] if task == "half" else self.names,
            discover_clusters=task in ("half", "all"),
            embeddings=get_encoder(ENGLISH_ENCODER),
            random_state=seed,
        ).fit(self.texts, examples=examples)

    def mark_examples(self) -> np.ndarray:
        """Return the mask of the first rows of each class."""
        is_example = np.zeros(len(self.texts), bool)
        for index in range(len(self.names)):
            is_example[np.flatnonzero(self.expected == index)[:EXAMPLES_PER_CATEGORY]] = True
        return is_example

    def score_fit(self, task: str, seed: int) -> float:
        """Return the accuracy for `task` and `seed`; for "half", the given categories' micro-F1."""
        labels = self.fit_model(task, seed).labels_
        if task == "half":
            given = range(0, len(self.names), 2)
            return f1_score(self.expected, 2 * labels, labels=given, average="micro")
        is_correct = labels == self.expected
        return float(is_correct[~self.mark_examples() if task == "examples" else ...].mean())


def _load_tasks(shared_directory: Path) -> Iterator[Task]:
    return (Task(shared_directory, name) for name in COLLECTIONS)


def _print_table(rows: dict[str, list[float]]) -> None:
    """Print the means of `rows`, and of its held-out collections."""
    held_out_rows = [cells for name, cells in rows.items() if name in HELD_OUT]
    for title, subset in ("Mean", rows.values()), ("Mean of *", held_out_rows):
        print_row(title, *map(fmean, zip(*subset, strict=True)))


def benchmark_accuracy(shared_directory: Path) -> None:
    """Print the mean score over seeds for each of TASKS, each followed by its baseline's."""
    scores = read_csv(shared_directory / "baselines/categories.csv")
    baselines = {(row["collection"], row["task"]): float(row["score"]) for row in scores}
    rows: dict[str, list[float]] = {}
    for collection in _load_tasks(shared_directory):
        name = collection.path.stem
        rows[name] = []
        for task in TASKS:
            rows[name].append(fmean(collection.score_fit(task, seed) for seed in range(SEED_COUNT)))
            rows[name].append(baselines.get((name, task), baselines[name, "names"]))
        print_row(name + "*" * (name in HELD_OUT), *rows[name])
    _print_table(rows)


def benchmark_corrections(shared_directory: Path) -> None:
    """Print how many other documents become right, and wrong, when `learn` follows moves.

    First for the top of the review list, then for ten errors of the commonest confusion.
    """
    rows: dict[str, list[float]] = {}
    for collection in _load_tasks(shared_directory):
        counts = [_count_corrected(collection, seed) for seed in range(SEED_COUNT)]
        name = collection.path.stem
        rows[name] = np.mean(counts, axis=0).tolist()
        print_row(name + "*" * (name in HELD_OUT), *rows[name])
    _print_table(rows)


def _count_corrected(collection: Task, seed: int) -> list[int]:
    model, expected = collection.fit_model("names", seed), collection.expected
    before, counts = model.labels_, []
    reviewed = np.array(model.table("review")["id"].to_pylist()[:CORRECTION_COUNT], int) - 1
    confusions = np.where((before != expected) & (before >= 0), before * len(before) + expected, -1)
    keys, sizes = np.unique(confusions[confusions >= 0], return_counts=True)
    confused = np.random.default_rng(seed).permutation(
        np.flatnonzero(confusions == keys[sizes.argmax()])
    )
    for positions in reviewed, confused[:10]:
        labels = np.unique(expected[positions])
        for label in labels:
            model.move(positions[expected[positions] == label], label)
        is_other = ~np.isin(np.arange(len(before)), positions)
        gains = ((model.learn().labels_ == expected) * 1 - (before == expected))[is_other]
        counts += [np.count_nonzero(gains > 0), np.count_nonzero(gains < 0)]
        model.undo(len(labels) + 1)
    return counts


def benchmark_time(shared_directory: Path) -> None:
    """Print the median seconds of three whole runs without categories, and each task's ratio."""
    for name, embeddings in ("banking77", "auto"), ("banking77", "none"), ("news20", "none"):
        collection = Task(shared_directory, f"meaning/{name}")
        variants = [{}, {"categories": collection.names}, {"categories": collection.names[::2]}]
        seconds = [
            [
                run_workflow(
                    make_temp_directory(),
                    {
                        "collections": {"c": {"path": collection.path.absolute(), **keys}},
                        "embeddings": embeddings,
                    },
                ).wall_seconds
                for keys in variants
            ]
            for _ in range(3)
        ]
        plain, *guided = map(median, zip(*seconds, strict=True))
        print_row(name, embeddings, plain, *(value / plain for value in guided))


if __name__ == "__main__":
    run_parts(
        {
            "accuracy": benchmark_accuracy,
            "corrections": benchmark_corrections,
            "time": benchmark_time,
        }
    )
