"""Baseline clusterings as `partitions`: python benchmarks/peer_partitions.py SHARED DIRECTORY

It writes the files that config/peers.yaml names. Run it in a separate environment, with the
packages that SHARED/baselines/embedding_peers.py lists.
"""

import csv
import sys
from pathlib import Path

import pyarrow.parquet as pq

COLLECTIONS = "bbc", "complaints", "tweet89", "banking77"


def main(shared_directory: Path, output_directory: Path) -> None:
    """Write a CSV file to `output_directory` for each collection and baseline."""
    sys.path.append(str(shared_directory / "baselines"))
    sys.dont_write_bytecode = True
    from embedding_peers import clusterings, embed  # noqa: PLC0415 (in SHARED/baselines)

    output_directory.mkdir(parents=True, exist_ok=True)
    for name in COLLECTIONS:
        table = pq.read_table(shared_directory / f"data/meaning/{name}.parquet").to_pydict()
        texts, k = table["text"], len(set(table["label"]))
        for baseline, replicates in clusterings(texts, embed(texts), k):
            with (output_directory / f"{name}-{baseline}.csv").open("w", newline="") as file:
                writer = csv.writer(file)
                writer.writerow(["id", "cluster", "repeat"])
                for replicate, clusters in enumerate(replicates):
                    writer.writerows(
                        (*pair, replicate) for pair in zip(table["id"], clusters, strict=True)
                    )
            if baseline == "bertopic-k":  # the remaining baselines do not take k
                break


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
