"""The studies that the docs report: python benchmarks/studies.py SHARED [PART ...]"""

import shutil
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np
import pyarrow.parquet as pq
from harness import make_temp_directory, print_row, read_csv, run_parts, run_workflow
from scipy.sparse import csr_matrix
from topic_models import benchmark_nmf, benchmark_topics

from docprism.common.records import group_records
from docprism.config.validation import load_bundled_config


def benchmark_lastfm(shared_directory: Path) -> None:
    """Print the axis count, and the mean tag cosine of an axis's top 10 artists for PCA and ICA."""
    data_directory, directory = shared_directory / "data/bipartite", make_temp_directory()
    artists = {
        "path": data_directory / "user_artists.dat",
        "rows": "artistID",
        "columns": "userID",
        "min_degree": 5,
    }
    run_workflow(
        directory,
        {"collections": {"c": artists}, "clusters": [], "topics": {"axes": [20, 50, 200]}},
    )
    taggings = np.loadtxt(
        data_directory / "user_taggedartists.dat", int, skiprows=1, usecols=(1, 2)
    )
    tags = csr_matrix((np.ones(len(taggings)), tuple(taggings.T)))

    def compute_tag_similarity(path: Path) -> float:
        means = []
        records = [record for record in read_csv(path) if int(record["rank"]) <= 10]
        for top_items in group_records(records, "axis").values():
            vectors = tags[[int(entry["item"]) for entry in top_items]].toarray()
            vectors = vectors[vectors.any(axis=1)]
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            means.append((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())
        return fmean(means)

    for axis_count in 20, 50, 200:
        paths = [f"results/c/topics/{method}-{axis_count}/axes.csv" for method in ("pca", "ica")]
        print_row(axis_count, *(compute_tag_similarity(directory / path) for path in paths))


def benchmark_paper(shared_directory: Path) -> None:
    """Print the mean NMI over k of the paper's grid on raw corpora, and LSA's degenerate cell."""
    directory, config = make_temp_directory(), load_bundled_config("config/newsgroups.yaml")
    shutil.unpack_archive(
        shared_directory / "data/raw/20news-bydate.tar.gz", directory / "data/20news"
    )
    shutil.unpack_archive(shared_directory / "data/raw/webkb.tar.xz", directory / "data/webkb")
    webkb = {"webkb": {"path": "data/webkb", "keep": ["course", "faculty"]}}
    config = config | {"collections": config["collections"] | webkb}
    run_workflow(directory, config, "results/tables/nmi.csv")
    cells = read_csv(directory / "results/tables/nmi.csv")
    for (name,), collection_cells in group_records(cells, "collection").items():
        by_dims = group_records(collection_cells, "method", "dims").values()
        print_row(name, *(fmean(float(cell["nmi"]) for cell in group) for group in by_dims))
    for cell in group_records(cells, "collection", "dims", "k")["news-easy", "100", "5"]:
        print_row(cell["method"], float(cell["nmi"]), float(cell["length_nmi"]))


def _run_bundled_config(name: str, shared_directory: Path) -> Path:
    """Run the bundled config `name`, print its findings, and return its path, studies/NAME."""
    directory = Path("studies") / name
    directory.mkdir(parents=True, exist_ok=True)
    if not (directory / "data").exists():
        (directory / "data").symlink_to(shared_directory / "data")
    timing = run_workflow(directory, load_bundled_config(f"config/{name}.yaml"))
    print_row("CPU seconds", timing.cpu_seconds)
    for table in "findings.md", "ranking.md":
        print((directory / "results/tables" / table).read_text())
    cells = read_csv(directory / "results/tables/nmi.csv")
    print_row("recipe", "method", "dims", "mean NMI", "NMI with length")
    for key_values, group in group_records(cells, "recipe", "method", "dims").items():
        print_row(
            *key_values,
            *(fmean(float(cell[key]) for cell in group) for key in ("nmi_mean", "length_nmi")),
        )
    return directory


def benchmark_peers(shared_directory: Path) -> None:
    """Run config/peers.yaml, after benchmarks/peer_partitions.py SHARED studies/peers/peers."""
    _run_bundled_config("peers", shared_directory)


def benchmark_embedding_study(shared_directory: Path) -> None:
    """Run config/study-meaning.yaml: LSA, ICA and a random rotation of the embeddings."""
    _run_bundled_config("study-meaning", shared_directory)


def benchmark_term_study(shared_directory: Path) -> None:
    """Run config/study.yaml on `shared_directory`; print the NMI of the most likely seeds."""
    directory = _run_bundled_config("study", shared_directory)
    selections = defaultdict(list)
    for path in directory.glob("results/*/*/runs.parquet"):
        records = pq.read_table(path).to_pylist()
        for runs in group_records(records, "method", "dims", "k", "repeat").values():
            scores = [run["nmi"] for run in runs]
            best_run = max(runs, key=lambda run: run["log_likelihood"])
            selections[path.parent.name].append(
                (best_run["nmi"], fmean(scores), max(scores), best_run["nmi"] == max(scores))
            )
    print_row(
        "recipe", "best likelihood", "average seed", "best seed", "share of picks that are the best"
    )
    for recipe, group in selections.items():
        print_row(recipe, *np.mean(group, axis=0))


if __name__ == "__main__":
    run_parts(
        {
            "paper": benchmark_paper,
            "study": benchmark_term_study,
            "meaning": benchmark_embedding_study,
            "topics": benchmark_topics,
            "lastfm": benchmark_lastfm,
            "nmf": benchmark_nmf,
            "peers": benchmark_peers,
        }
    )
