"""Clustering quality against the baselines: python benchmarks/quality.py SHARED [PART ...]

The estimator gives exactly the workflow's clusters, so its scores apply to both. The baselines'
scores are read from the CSV files in SHARED/baselines.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import extra_collections
import numpy as np
from harness import print_row, read_csv, run_parts
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score, normalized_mutual_info_score

from docprism import DocumentClusterer
from docprism.embedding.encoder import open_encoder
from docprism.embedding.fetch import fetch_encoder
from docprism.embedding.identity import ENGLISH_ENCODER, MULTILINGUAL_ENCODER

SEED_COUNT = 3
# No hyperparameter was tuned on these collections.
HELD_OUT = {"bbc", "clinc150", "dbpedia14", "k1b", "la1", "tr41", "news-easy"}
HELD_OUT |= {"news-skewed", "news-300", "bank-10", "german", "sib-mixed", "thucnews-zh"}
HELD_OUT |= {"accident_reports", "bbc-zipf", "clinc-zipf", "dbpedia-zipf", "mix-64"}


class CachingEncoder:
    """The default encoder `name`, with embeddings cached across seeds."""

    def __init__(self, name: str) -> None:
        self.encoder = open_encoder(fetch_encoder(name, print))
        self.cache: dict[str, np.ndarray] = {}

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Return an embedding for each of `texts`."""
        uncached = [text for text in texts if text not in self.cache]
        self.cache |= zip(uncached, self.encoder.encode(uncached), strict=True)
        return np.array([self.cache[text] for text in texts])


get_encoder = cache(CachingEncoder)


class LabeledCollection(NamedTuple):
    """Texts or a count matrix, with each document's reference label."""

    name: str
    documents: Any
    labels: Sequence[str] | np.ndarray

    @classmethod
    def from_rows(cls, name: str, rows: extra_collections.Rows) -> "LabeledCollection":
        """Return the collection `name` of `rows`, in a seeded random order."""
        order = np.random.default_rng(0).permutation(len(rows))
        return cls(name, [rows[index][1] for index in order], [rows[index][0] for index in order])

    @property
    def k(self) -> int:
        return len(set(self.labels))

    def fit_models(self, embeddings: Any, k: int | str) -> list[DocumentClusterer]:
        """Return SEED_COUNT estimators fitted with `embeddings` and `k`."""
        return [
            DocumentClusterer(k, embeddings=embeddings, random_state=seed).fit(self.documents)
            for seed in range(SEED_COUNT)
        ]

    def compute_nmi(self, clusters: np.ndarray) -> float:
        """Return the NMI of `clusters`. Unassigned documents count as one more cluster."""
        return normalized_mutual_info_score(self.labels, clusters, average_method="geometric")

    def score_auto_k(self, embeddings: Any) -> tuple[float, str]:
        """Return the mean AMI of fits with `embeddings` and k unknown, and the selected ks."""
        models = self.fit_models(embeddings, "auto")
        ami = fmean(adjusted_mutual_info_score(self.labels, model.labels_) for model in models)
        return ami, ", ".join(str(model.n_clusters_) for model in models)

    def score_seeds(self, embeddings: Any) -> list[float]:
        """Return the NMI of SEED_COUNT fits with `embeddings` and the true k."""
        return [self.compute_nmi(model.labels_) for model in self.fit_models(embeddings, self.k)]


def _load_texts(shared_directory: Path, pattern: str) -> Iterator[LabeledCollection]:
    for path in sorted(shared_directory.glob(f"data/{pattern}.parquet")):
        yield LabeledCollection.from_rows(path.stem, extra_collections.read_parquet(path))


def _load_matrices(shared_directory: Path) -> Iterator[LabeledCollection]:
    """Yield the CLUTO matrices in `shared_directory`, with their rows shuffled."""
    for path in sorted(shared_directory.glob("data/matrices/*.mat")):
        labels = np.array(Path(f"{path}.rclass").read_text().split())
        header, *lines = path.read_text().split("\n")[: len(labels) + 1]
        pairs = [np.array(line.split(), float).reshape(-1, 2) for line in lines]
        (columns, counts), row_offsets = np.vstack(pairs).T, np.cumsum([0, *map(len, pairs)])
        matrix = csr_array(
            (counts, columns.astype(int) - 1, row_offsets), [*map(int, header.split()[:2])]
        )
        order = np.random.default_rng(0).permutation(len(labels))
        yield LabeledCollection(path.stem, matrix[order], labels[order])


def _read_best_baseline(path: Path, name: str, score: str, *baselines: str) -> float:
    """Return the highest `score` of `baselines` on the collection `name`, from `path`."""
    rows = [row for row in read_csv(path) if row["collection"] == name and row["peer"] in baselines]
    return max(float(row[score]) for row in rows)


def _print_table(
    collections: Iterable[LabeledCollection],
    compute_cells: Callable[[LabeledCollection], list[object]],
) -> None:
    """Print `compute_cells` of each of `collections`, then the overall and held-out (*) means."""
    rows = {}
    for collection in collections:
        rows[collection.name] = compute_cells(collection)
        marker = "*" if collection.name in HELD_OUT else ""
        print_row(collection.name + marker, collection.k, *rows[collection.name])
    held_out_rows = [cells for name, cells in rows.items() if name in HELD_OUT]
    for title, subset in ("Mean", list(rows.values())), ("Mean of *", held_out_rows):
        columns = zip(*subset, strict=True)
        means = [fmean(column) if isinstance(column[0], float) else "" for column in columns]
        print_row(title, "", *means)


def benchmark_embeddings(shared_directory: Path) -> None:
    """Print, for the meaning suite with k known: k, NMI, its range, embedding weight, terms-only
    NMI and the best baseline's. With k unknown: AMI, the best baseline's, and the selected ks."""
    scores_path = shared_directory / "baselines/meaning.csv"

    def compute_cells(collection: LabeledCollection) -> list[object]:
        known_k_fits = collection.fit_models(get_encoder(ENGLISH_ENCODER), collection.k)
        scores = [collection.compute_nmi(model.labels_) for model in known_k_fits]
        ami, selected_ks = collection.score_auto_k(get_encoder(ENGLISH_ENCODER))
        return [
            fmean(scores),
            max(scores) - min(scores),
            fmean(model.meaning_weight_ for model in known_k_fits),
            fmean(collection.score_seeds("none")),
            _read_best_baseline(scores_path, collection.name, "nmi", "minilm-kmeans", "bertopic-k"),
            ami,
            _read_best_baseline(scores_path, collection.name, "ami", "bertopic", "evoc"),
            selected_ks,
        ]

    _print_table(_load_texts(shared_directory, "meaning/*"), compute_cells)


def benchmark_uneven(shared_directory: Path) -> None:
    """Print, with k unknown, the AMI and the selected ks on uneven and many-class collections.

    The real collections come first, with the best baseline's AMI.
    """
    scores_path, encoder = shared_directory / "baselines/uneven.csv", get_encoder(ENGLISH_ENCODER)

    def compute_cells(collection: LabeledCollection) -> list[object]:
        baseline = _read_best_baseline(scores_path, collection.name, "ami", "bertopic", "evoc")
        return [*collection.score_auto_k(encoder), baseline]

    _print_table(_load_texts(shared_directory, "uneven/*"), compute_cells)
    derived = extra_collections.build_uneven_collections(shared_directory / "data")
    _print_table(
        (LabeledCollection.from_rows(*pair) for pair in derived),
        lambda collection: [*collection.score_auto_k(encoder)],
    )


def benchmark_terms_only(shared_directory: Path) -> None:
    """Print k, NMI, its range, and scikit-learn's and sIB's NMI, with embeddings: none."""
    scores_path = shared_directory / "baselines/quality.csv"

    def compute_cells(collection: LabeledCollection) -> list[object]:
        scores = collection.score_seeds("none")
        baseline_scores = (
            _read_best_baseline(scores_path, collection.name, "nmi", baseline)
            for baseline in ("sklearn", "sib")
        )
        return [fmean(scores), max(scores) - min(scores), *baseline_scores]

    _print_table(
        [*_load_matrices(shared_directory), *_load_texts(shared_directory, "text/*")], compute_cells
    )


def _make_kmeans_comparison(name: str) -> Callable[[LabeledCollection], list[object]]:
    """Return a function that scores docprism and k-means with the encoder `name`."""

    def compute_cells(collection: LabeledCollection) -> list[object]:
        embeddings = get_encoder(name).encode(collection.documents)
        kmeans_labels = (
            KMeans(collection.k, n_init=5, random_state=seed).fit_predict(embeddings)
            for seed in range(SEED_COUNT)
        )
        return [
            fmean(collection.score_seeds(get_encoder(name))),
            fmean(collection.score_seeds("none")),
            fmean(map(collection.compute_nmi, kmeans_labels)),
        ]

    return compute_cells


def benchmark_extra_collections(shared_directory: Path) -> None:
    """Print k, NMI, terms-only NMI and k-means NMI on titles, skewed classes and small samples."""
    derived = (
        LabeledCollection.from_rows(*pair)
        for pair in extra_collections.build_collections(shared_directory / "data")
    )
    _print_table(
        [*derived, *_load_texts(shared_directory, "text/news20")],
        _make_kmeans_comparison(ENGLISH_ENCODER),
    )


def benchmark_languages(shared_directory: Path) -> None:
    """Print k, NMI, terms-only NMI and k-means NMI with the multilingual encoder."""
    german = extra_collections.read_csv(shared_directory / "data/raw/10kgnad.csv", ";", "'")
    collections = [
        LabeledCollection.from_rows("german", german),
        *_load_texts(shared_directory, "languages/*"),
    ]
    _print_table(collections, _make_kmeans_comparison(MULTILINGUAL_ENCODER))


if __name__ == "__main__":
    warnings.simplefilter("always", UserWarning)
    run_parts(
        {
            "meaning": benchmark_embeddings,
            "uneven": benchmark_uneven,
            "words": benchmark_terms_only,
            "extras": benchmark_extra_collections,
            "languages": benchmark_languages,
        }
    )
