"""Groups, subclusters, names and outliers: python benchmarks/scheme.py SHARED [PART ...]"""

import csv
import re
import time
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import print_row, run_parts

from docprism import DocumentClusterer
from docprism.cluster.metrics import compute_nmi

EMBEDDINGS = "auto", "none"
SEEDS = range(3)
HELD_OUT_COUNT = 300


def _read_collection(shared_directory: Path, name: str) -> pa.Table:
    return pq.read_table(shared_directory / f"data/meaning/{name}.parquet")


def _count_classes(table: pa.Table) -> int:
    return len(table["label"].unique())


@cache
def _fit_model(
    shared_directory: Path, name: str, k: int | str, embeddings: str, seed: int, first_row: int = 0
):
    """Return an estimator fitted on the collection `name`, from `first_row` on."""
    texts = _read_collection(shared_directory, name)["text"].to_pylist()[first_row:]
    return DocumentClusterer(k, embeddings=embeddings, random_state=seed).fit(texts)


def _encode_columns(table: pa.Table, *columns: str) -> np.ndarray:
    """Return an integer code for each row's values in `columns`. Null counts as a value."""
    keys = [str(record) for record in table.select(columns).to_pylist()]
    return np.unique(keys, return_inverse=True)[1]


def _predict_outliers(clusterer: DocumentClusterer, texts: list[str]) -> np.ndarray:
    return clusterer.assign(texts)["outlier"].to_numpy()


def benchmark_groups(shared_directory: Path) -> None:
    """Print embeddings, group count, largest group and NMI with the domains of clinc150, k=150."""
    parents = _encode_columns(_read_collection(shared_directory, "clinc150"), "parent")
    for embeddings in EMBEDDINGS:
        measurements = []
        for seed in SEEDS:
            assignments = _fit_model(
                shared_directory, "clinc150", 150, embeddings, seed
            ).assignments_
            grouped = assignments.filter(assignments["group"].is_valid())
            sizes = grouped.group_by("group").aggregate([("cluster", "count_distinct")])
            max_group_size = sizes["cluster_count_distinct"].to_numpy().max()
            measurements.append(
                (
                    len(sizes),
                    max_group_size,
                    compute_nmi(parents, _encode_columns(assignments, "group")),
                )
            )
        print_row(embeddings, *np.mean(measurements, axis=0))


def benchmark_subclusters(shared_directory: Path) -> None:
    """Print collection, a low k, embeddings, subcluster count, and NMI without and with them."""
    cases = ("clinc150", 10), ("banking77", 10), ("tweet89", 10), ("news20", 6)
    for (name, k), embeddings in product(cases, EMBEDDINGS):
        classes, measurements = (
            _encode_columns(_read_collection(shared_directory, name), "label"),
            [],
        )
        for seed in SEEDS:
            assignments = _fit_model(shared_directory, name, k, embeddings, seed).assignments_
            levels = (
                _encode_columns(assignments, "cluster"),
                _encode_columns(assignments, "cluster", "subcluster"),
            )
            subcluster_count = len(assignments["subcluster"].drop_null().unique())
            measurements.append(
                (subcluster_count, *(compute_nmi(classes, level) for level in levels))
            )
        print_row(name, k, embeddings, *np.mean(measurements, axis=0))


def benchmark_names(shared_directory: Path) -> None:
    """Print collection, embeddings, and the names' accuracy, words, mean and minimum coverage."""
    for name, embeddings in product(("banking77", "news20"), EMBEDDINGS):
        measurements = []
        for seed in SEEDS:
            model = _fit_model(
                shared_directory,
                name,
                _count_classes(_read_collection(shared_directory, name)),
                embeddings,
                seed,
            )
            clusters = model.clusters_
            cluster_names = clusters["name"].to_pylist()
            is_correct = model.predict(cluster_names) == clusters["label"].to_numpy()
            measurements.append(
                (
                    is_correct.mean(),
                    np.mean(
                        [len(re.findall(r"\w+", cluster_name)) for cluster_name in cluster_names]
                    ),
                    clusters["coverage"].to_numpy().mean(),
                    clusters["coverage"].to_numpy().min(),
                )
            )
        print_row(name, embeddings, *np.mean(measurements, axis=0))


def benchmark_outliers(shared_directory: Path) -> None:
    """Print k, embeddings, and outlier rates of clinc150: training, in scope and out of scope."""
    new_documents = pq.read_table(shared_directory / "data/clinc150-new.parquet")
    is_out_of_scope = new_documents["label"].to_numpy() == "oos"
    for k, embeddings in product((150, "auto", 10), EMBEDDINGS):
        measurements = []
        for seed in SEEDS:
            model = _fit_model(shared_directory, "clinc150", k, embeddings, seed)
            is_outlier = _predict_outliers(model, new_documents["text"].to_pylist())
            measurements.append(
                [
                    mask.mean()
                    for mask in (
                        model.outliers_,
                        is_outlier[~is_out_of_scope],
                        is_outlier[is_out_of_scope],
                    )
                ]
            )
        print_row(k, embeddings, *np.mean(measurements, axis=0))


def benchmark_other_domains(shared_directory: Path) -> None:
    """Print collection, embeddings, and outlier rates: training, held out, other domain, German."""
    with (shared_directory / "data/raw/10kgnad.csv").open(encoding="utf-8", newline="") as file:
        german = [text for _, text in csv.reader(file, delimiter=";", quotechar="'")][:200]
    pairs = (
        ("banking77", "agnews"),
        ("complaints", "agnews"),
        ("bbc", "biomedical"),
        ("news20", "banking77"),
    )
    for (name, other_name), embeddings in product(pairs, EMBEDDINGS):
        table = _read_collection(shared_directory, name)
        model = _fit_model(
            shared_directory, name, _count_classes(table), embeddings, 0, HELD_OUT_COUNT
        )
        new_documents = [
            source["text"][:HELD_OUT_COUNT].to_pylist()
            for source in (table, _read_collection(shared_directory, other_name))
        ]
        outlier_rates = (
            _predict_outliers(model, texts).mean() for texts in (*new_documents, german)
        )
        print_row(name, embeddings, model.outliers_.mean(), *outlier_rates)


def benchmark_small_fits(shared_directory: Path) -> None:
    """Print the CPU seconds to fit and to describe 500 documents, with terms only, on one core."""
    for name in "banking77", "complaints", "news20":
        texts, measurements = _read_collection(shared_directory, name)["text"][:500], []
        for seed in range(5):
            clusterer = DocumentClusterer(embeddings="none", random_state=seed, n_jobs=1)
            start_time = time.process_time()
            clusterer.fit(texts)
            fit_end_time = time.process_time()
            clusterer.table("clusters")
            measurements.append((fit_end_time - start_time, time.process_time() - fit_end_time))
        print_row(name, *np.median(measurements, axis=0))


if __name__ == "__main__":
    run_parts(
        {
            "groups": benchmark_groups,
            "subclusters": benchmark_subclusters,
            "names": benchmark_names,
            "outliers": benchmark_outliers,
            "strangers": benchmark_other_domains,
            "small": benchmark_small_fits,
        }
    )
