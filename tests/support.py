"""Generators of small corpora, and runners for the snakemake and docprism commands."""

import csv
import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from docprism.common.arrays import CountMatrices
from docprism.text.analyzer import Analyzer
from docprism.text.lexicon import make_lexicon
from docprism.text.term_counts import count_terms

ROOT = Path(__file__).parents[1]
SHARED_DIRECTORY = Path(os.environ.get("DOCPRISM_SHARED", ROOT.parent / "shared"))
TOPICS = {
    "farm": "tractor barn wheat harvest cattle plough meadow orchard sheep dairy barley fence",
    "sea": "harbour anchor sailor tide vessel mast lagoon coral whale ferry cargo reef",
    "sky": "planet comet orbit galaxy telescope rocket nebula eclipse lunar meteor solar probe",
}
COMMON_WORDS = "report people morning number story question window letter garden paper market table"


def require_shared_path(name):
    """Return the path of the shared data file `name`, or skip the test if it is missing."""
    if not (SHARED_DIRECTORY / name).exists():
        pytest.skip(f"needs {name} under DOCPRISM_SHARED, which cannot be redistributed")
    return SHARED_DIRECTORY / name


def generate_documents(count=60, seed=0, focus=0.6):
    """Return `count` (label, text) pairs; a word is from its topic with probability `focus`."""
    rng = np.random.default_rng(seed)
    vocabulary = " ".join([COMMON_WORDS, *TOPICS.values()]).split()
    pairs = []
    for index in range(count):
        label = list(TOPICS)[index % len(TOPICS)]
        pools = [TOPICS[label].split() if rng.random() < focus else vocabulary for _ in range(25)]
        pairs.append((label, " ".join(rng.choice(pool) for pool in pools[: rng.integers(12, 25)])))
    return pairs


def make_rare_word(number):
    """Return a unique word for `number`. Without rare terms, embeddings get no weight."""
    return "zq" + "".join("bcdfghjklm"[int(digit)] for digit in f"{number:03}")


def write_document_directory(directory, pairs):
    """Write each of the (label, text) `pairs` to `directory`/label/, and return its path."""
    for index, (label, text) in enumerate(pairs):
        (directory / label).mkdir(parents=True, exist_ok=True)
        (directory / label / f"{index:03}.txt").write_text(text, encoding="utf-8")
    return str(directory)


def write_csv(path, header, rows):
    """Write `header` and `rows` to the CSV file `path`, and return the path as a string."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return str(path)


def read_csv(path):
    """Return the rows of the CSV file `path` as dictionaries."""
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_parquet(path):
    """Return the rows of the Parquet file `path` as dictionaries."""
    return pq.ParquetFile(path).read().to_pylist()


def count_paper_terms(texts):
    """Return the term counts of `texts`, by the paper's English tokenizer."""
    analyzer = Analyzer((make_lexicon("paper", "english"),))
    return count_terms(pa.chunked_array([pa.array(texts, pa.large_string())]), analyzer)


def make_count_matrices(matrix):
    """Return `matrix` as count matrices without boilerplate."""
    return CountMatrices(matrix, type(matrix)(matrix.shape))


def build_snakemake_command(directory, config, *arguments, root=ROOT):
    """Write `config` to `directory`, and return the snakemake command that uses it."""
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "config.json").write_text(json.dumps({"embeddings": "none"} | config))
    cores = [] if {"--cores", "--profile"} & set(arguments) else ["--cores", "1"]
    path_flags = [
        "-s",
        root / "Snakefile",
        "-d",
        directory,
        "--configfile",
        directory / "config.json",
    ]
    return [
        str(part) for part in (sys.executable, "-m", "snakemake", *arguments, *cores, *path_flags)
    ]


def run_process(command, succeeds=True, **options):
    """Return the completed `command`, asserting no traceback and success equal to `succeeds`.

    The result has an extra attribute with its standard output and standard error.
    """
    process = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    process.output = process.stdout + process.stderr
    assert (process.returncode == 0) == succeeds, process.output[-4000:]
    assert "Traceback" not in process.output, process.output[-4000:]
    return process


def run_snakemake(directory, config, *arguments, succeeds=True, root=ROOT):
    """Run snakemake in `directory` with `config` and `arguments`; return the completed process."""
    return run_process(
        build_snakemake_command(directory, config, *arguments, root=root), succeeds, cwd=directory
    )


def run_docprism(*arguments, succeeds=True, **options):
    """Run docprism with `arguments`, and return the completed process.

    `run` defaults to `--embeddings none`, so that no test needs a download.
    """
    argv = list(map(str, arguments))
    if argv[0] == "run" and not {"--embeddings", "--configfile", "--model"} & set(argv):
        argv += ["--embeddings", "none"]
    return run_process([sys.executable, "-m", "docprism", *argv], succeeds, **options)


def count_jobs_by_rule(process):
    """Return the number of jobs per rule in the output of the snakemake `process`."""
    return Counter(re.findall(r"^(?:local)?rule (\w+):", process.output, re.MULTILINE))


def assert_assigned_as_stored(output, collection_directory):
    """Assert that the `output` of `docprism assign` equals the stored assignments."""
    rows, stored = (
        csv.DictReader(output.splitlines()),
        read_csv(collection_directory / "assignments.csv"),
    )
    assert {"id", "cluster", "probability", "outlier"} <= set(rows.fieldnames)
    assert list(rows) == [{name: row[name] for name in rows.fieldnames} for row in stored]


def assert_same_results(first_directory, second_directory, names):
    """Assert that the result tables `names` are equal and non-empty in both directories."""
    for name in names:
        read = read_csv if name.endswith(".csv") else read_parquet
        tables = [
            read(directory / "results" / name) for directory in (first_directory, second_directory)
        ]
        assert tables[0] == tables[1], name
        assert tables[0], name
