"""Several shards, and a recipe's sample, through the real workflow."""

import re
from collections import Counter

import numpy as np
import pytest
from tiny_encoder import write_tiny_encoder

from docprism import DocumentClusterer
from docprism.estimator.results import Results
from support import (
    count_jobs_by_rule,
    generate_documents,
    read_csv,
    read_parquet,
    run_docprism,
    run_snakemake,
    write_csv,
    write_document_directory,
)

PAIRS = generate_documents(600, focus=0.35)
PAIRS += [*PAIRS[:20], ("sky", "")]
# Rare words give each shard terms of its own.
PAIRS = [(label, text and f"{text} zq{text[:9].replace(' ', '')}") for label, text in PAIRS]
SHUFFLED = [PAIRS[index] for index in np.random.default_rng(0).permutation(len(PAIRS))]
SAMPLE, BUDGET = 200, 5000


def build_config(project):
    table = {"path": str(project / "table.csv"), "carry": ["team"], "embeddings": "none"}
    return {
        "collections": {
            "folder": {"path": str(project / "folder")},
            "table": table,
            "child": {"from": {"collection": "table", "clusters": [2, 3]}, "embeddings": "none"},
        },
        "recipes": [{"name": "small", "base": "recommended", "sample": SAMPLE}],
        "clusters": [3],
        "dims": [5],
        "seeds": 1,
        "embeddings": str(project / "encoder"),
        "embedding_budget": BUDGET,
        "shard_megabytes": 0.03,
    }


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = tmp_path_factory.mktemp("shards")
    write_document_directory(project / "folder", PAIRS)
    (project / "folder/a.png").write_bytes(bytes(70_000))  # a shard with no document
    rows = [(label, text, f"team {index % 4}") for index, (label, text) in enumerate(SHUFFLED)]
    write_csv(project / "table.csv", ["label", "text", "team"], rows)
    write_tiny_encoder(project / "encoder")
    assert (
        count_jobs_by_rule(run_snakemake(project / "run", build_config(project)))["read_shard"] > 10
    )
    return project


def read_clusters(project, name):
    rows = read_csv(project / "run/results" / name / "assignments.csv")
    return [int(row["cluster"] or 0) - 1 for row in rows]


def fit_in_memory(texts, embeddings):
    recipe = {"base": "recommended", "name": "small", "sample": SAMPLE}
    clusterer = DocumentClusterer(
        3, embeddings=embeddings, embedding_budget=BUDGET, recipe=recipe, n_jobs=1
    )
    return clusterer.fit_predict(texts).tolist()


def read_directory_texts(project):
    return [file.read_text() for file in sorted((project / "folder").glob("*/*"))]


def test_sharded_run_matches_estimator_in_any_order(project):
    assert read_clusters(project, "folder") == fit_in_memory(
        read_directory_texts(project), project / "encoder"
    )
    texts = [text for _, text in PAIRS]
    in_memory = dict(zip(texts, fit_in_memory(texts, "none"), strict=True))
    assert read_clusters(project, "table") == [in_memory[text] for _, text in SHUFFLED]
    assert set(in_memory.values()) == {-1, 0, 1, 2}


def test_model_fits_sample_and_assigns_every_document(project):
    projection_rows = read_parquet(project / "run/results/table/small/projections/lsa-5.parquet")
    assert (
        len({SHUFFLED[int(row["id"]) - 1] for row in projection_rows})
        == len(projection_rows)
        == SAMPLE
    )
    pairs = Counter(
        zip((label for label, _ in SHUFFLED), read_clusters(project, "table"), strict=True)
    )
    assert sum(pair_count for _, pair_count in pairs.most_common(3)) > 0.85 * len(PAIRS)


def test_published_counts_match_texts(project):
    results = Results(project / "run/results/table")
    terms, counts = results.table("terms").to_pylist(), results.counts().toarray()
    assert [row["term"] for row in terms] == sorted({row["term"] for row in terms})
    term_indices = [
        index for index, row in enumerate(terms) if row["word"] in ("barn", "zqcomet", "tide")
    ]
    term_indices += [
        index for index, row in enumerate(terms) if re.fullmatch("zq[a-z]+[knptw]", row["word"])
    ]
    assert len(term_indices) > 30
    for index in term_indices:
        expected = [text.split().count(terms[index]["word"]) for _, text in SHUFFLED]
        assert counts[:, index].tolist() == expected, terms[index]
        assert (terms[index]["count"], terms[index]["documents"]) == (
            sum(expected),
            np.count_nonzero(expected),
        )
    document_table = results.table("documents")
    assert document_table["length"].to_pylist() == counts.sum(axis=1).tolist()
    assert len(document_table) - document_table["duplicate_of"].null_count == 20


def test_subset_keeps_passthrough_columns_aligned(project):
    rows = read_csv(project / "run/results/child/assignments.csv")
    expected_rows = [
        index for index, cluster in enumerate(read_clusters(project, "table")) if cluster > 0
    ]
    assert [(row["id"], row["team"]) for row in rows] == [
        (str(index + 1), f"team {index % 4}") for index in expected_rows
    ]


def test_streaming_assign_matches_run(project, monkeypatch):
    directory = project / "run/results/table"
    monkeypatch.setattr("docprism.estimator.results.DEFAULT_SHARD_MEGABYTES", 0.01)
    monkeypatch.setattr("docprism.estimator.results.TABLE_BATCH_ROWS", 100)
    actual = Results(directory).assign(project / "table.csv", carry=["team"])
    assert actual.to_pylist() == read_parquet(directory / "assignments.parquet")
    stdin_result = run_docprism(
        "assign", directory, "-", input=(project / "table.csv").read_text()
    ).stdout
    assert [line.split(",")[1] for line in stdin_result.splitlines()[1:]] == [
        str(cluster + 1 or "") for cluster in read_clusters(project, "table")
    ]


def count_cache_misses(directory, verb):
    """Return the sum of N in the log lines "`verb` N of M" of the run in `directory`."""
    log_text = " ".join(log.read_text() for log in (directory / "results/logs").rglob("*.log"))
    return sum(map(int, re.findall(rf"{verb} (\d+) of", log_text)))


@pytest.mark.long
def test_added_files_recompute_only_affected_shards(project, tmp_path):
    write_document_directory(tmp_path / "folder", PAIRS)
    config = build_config(project) | {"embedding_budget": "all"}
    config["collections"] = {"c": {"path": str(tmp_path / "folder")}}
    run, target = tmp_path / "run", "results/c/work/sample.parquet"
    shards = count_jobs_by_rule(run_snakemake(run, config, target))["read_shard"]
    assert (count_cache_misses(run, "counted"), count_cache_misses(run, "embedded")) == (
        len(PAIRS),
        600,
    )

    def rerun_workflow():
        for log in (run / "results/logs").rglob("*.log"):
            log.unlink()
        return count_jobs_by_rule(run_snakemake(run, config, target, "results/c/tf.parquet"))

    # Duplicates do not change the analyzer, so only their own shard is counted.
    for number in range(3):
        (tmp_path / f"folder/sea/301-{number}.txt").write_text(PAIRS[number][1])
    assert 1 <= rerun_workflow()["read_shard"] <= 2 < shards / 4
    assert 3 < count_cache_misses(run, "counted") < len(PAIRS) / 3
    assert count_cache_misses(run, "embedded") == 0

    # A new signature is boilerplate in an old document too, so all are counted again.
    for number, (_, text) in enumerate(generate_documents(30, seed=1)):
        signed_text = f"{text}\n{PAIRS[0][1]}"
        (tmp_path / f"folder/sea/302-{number}.txt").write_text(signed_text)
    assert rerun_workflow()["read_shard"] <= 2
    assert count_cache_misses(run, "counted") == len(PAIRS) + 33
    assert 30 <= count_cache_misses(run, "embedded") <= 40
    first = [row for row in read_parquet(run / "results/c/tf.parquet") if not row["document_index"]]
    assert any(row["repeated"] for row in first)
