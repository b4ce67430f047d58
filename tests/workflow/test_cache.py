"""An incremental result equals a clean one, and only the affected jobs rerun."""

import copy
import os
import random
import shutil
from contextlib import contextmanager

import pytest
from tiny_encoder import write_tiny_encoder

from support import (
    ROOT,
    assert_same_results,
    count_jobs_by_rule,
    generate_documents,
    run_snakemake,
    write_csv,
    write_document_directory,
)

COMPARED_FILES = "tables/nmi.csv", "c/assignments.csv", "c/clusters.csv", "c/paper/runs.parquet"
TARGETS = [f"results/{name}" for name in COMPARED_FILES]


def create_project(directory):
    """Write a corpus and a stop list to `directory`, and return their config."""
    (directory / "stop.txt").write_text("report\n")
    corpus = write_document_directory(
        directory / "corpus" / "deep", generate_documents(60, focus=0.3)
    )
    return {
        "collections": {"c": {"path": corpus, "extra_stop_words": str(directory / "stop.txt")}},
        "recipes": ["paper", "recommended"],
        "methods": ["lsa", "ica"],
        "dims": [4],
        "clusters": [3, 4],
        "seeds": 3,
        "seeds_per_job": 2,
    }


def overwrite_preserving_size_and_mtime(path, text):
    original_state = path.stat()
    path.write_text(text.ljust(original_state.st_size)[: original_state.st_size])
    os.utime(path, ns=(original_state.st_atime_ns, original_state.st_mtime_ns))


def list_mutations(directory, config, rng):
    """Return functions that each change the input in `directory`, or `config`."""

    def choose_document():
        return rng.choice(sorted(directory.glob("corpus/deep/*/*")))

    def generate_text():
        return generate_documents(1, seed=rng.randrange(1000))[0][1]

    return [
        lambda: choose_document().write_text(generate_text()),
        lambda: choose_document().unlink(),
        lambda: choose_document().with_name(f"new{rng.random()}").write_text(generate_text()),
        lambda: overwrite_preserving_size_and_mtime(choose_document(), generate_text()),
        lambda: (directory / "stop.txt").write_text(rng.choice(["comet", "barn", "tide"])),
        lambda: config.update(dims=rng.sample([3, 4, 6], 2)),
        lambda: config.update(clusters=rng.sample([2, 3, 5], rng.choice([1, 2]))),
        lambda: config.update(seeds=rng.choice([1, 2, 5])),
        lambda: config.update(seed=rng.randrange(1, 9)),
        lambda: config.update(repeats=2, methods=["ica"]),
        lambda: config.update(recipes=[{"name": "paper", "min_df": rng.choice([2, 15])}]),
        lambda: shutil.rmtree(directory / ".snakemake"),
    ]


@pytest.mark.long
@pytest.mark.parametrize("half", range(2))
def test_incremental_run_equals_clean_run_after_random_mutations(tmp_path, half):
    rng, config = random.Random(0), create_project(tmp_path)
    run_snakemake(tmp_path, config, *TARGETS)
    sequence = rng.sample(list_mutations(tmp_path, config, rng), 12)[half::2]
    for step in range(3):
        for edit in sequence[2 * step : 2 * step + 2]:
            edit()
        run_snakemake(tmp_path, config, *TARGETS)
        # The clean run differs in the settings that must not affect results.
        packing = {"seeds_per_job": [1, "auto", 3][step], "pack_clusters": step == 2}
        run_snakemake(tmp_path / f"clean{step}", config | packing, *TARGETS, "--cores", "2")
        assert_same_results(tmp_path, tmp_path / f"clean{step}", COMPARED_FILES)


@pytest.mark.long
def test_changes_rerun_only_dependent_jobs(tmp_path, monkeypatch):
    root = tmp_path / "checkout"
    for name in "src", "scripts", "workflow", "config", "profiles":
        shutil.copytree(ROOT / name, root / name)
    shutil.copy(ROOT / "Snakefile", root)
    config = create_project(tmp_path)
    config["collections"]["c"]["embeddings"] = write_tiny_encoder(tmp_path / "encoder")
    table = write_csv(tmp_path / "t.csv", ["label", "text"], generate_documents(30))
    config["collections"]["t"] = {"path": table}
    run_snakemake(tmp_path, config, *TARGETS, root=root)

    def count_planned_jobs(rules=("read", "count", "embed", "svd", "project", "em"), **changes):
        jobs = count_jobs_by_rule(
            run_snakemake(tmp_path, config | changes, *TARGETS, "-n", root=root)
        )
        return [jobs[rule] for rule in rules]

    @contextmanager
    def modify_module(name):
        file = root / "src/docprism" / name
        original_state = file.read_bytes()
        file.write_bytes(original_state + b"# a new version\n")
        yield
        file.write_bytes(original_state)

    (tmp_path / "corpus/deep/.DS_Store").touch()
    with modify_module("analysis/layout/document_map.py"):
        assert count_jobs_by_rule(run_snakemake(tmp_path, config, *TARGETS, "-n", root=root)) == {
            "describe": 1
        }
    with_carry = copy.deepcopy(config["collections"])
    with_carry["t"]["carry"] = ["label"]
    assert (
        count_planned_jobs(collections=with_carry, quote_documents=False, clusters=[3]) == [0] * 6
    )
    # There are 2 collections, 2 recipes, 2 methods, 2 values of k and 2 blocks of seeds.
    assert count_planned_jobs(clusters=[3, 4, 5]) == [0, 0, 0, 0, 0, 16]
    assert count_planned_jobs(dims=[4, 5]) == [0, 0, 0, 0, 8, 32]
    assert count_planned_jobs(seeds=4) == [0, 0, 0, 0, 0, 16]
    assert count_planned_jobs(seeds_per_job=3) == [0, 0, 0, 0, 0, 16]
    assert count_planned_jobs(repeats=2) == [0, 0, 0, 0, 4, 32]
    extended_collections = config["collections"] | {"u": {"path": table}}
    assert count_planned_jobs(collections=extended_collections) == [1, 2, 0, 2, 4, 16]
    assert count_planned_jobs(recipes=[{"name": "paper", "starts": 2}, "recommended"]) == [
        0,
        0,
        0,
        0,
        0,
        16,
    ]
    with modify_module("cluster/mixture/kmeans.py"):
        assert count_planned_jobs() == [0, 0, 0, 0, 0, 32]
    with monkeypatch.context() as upgrade:
        (tmp_path / "site/onnxruntime-99.dist-info").mkdir(parents=True)
        (tmp_path / "site/onnxruntime-99.dist-info/METADATA").write_text("Version: 99\n")
        upgrade.setenv("PYTHONPATH", str(tmp_path / "site"))
        assert count_planned_jobs(("read", "count", "embed", "model")) == [0, 0, 1, 1]
    # Each collection is counted twice, since the recipes' tokens differ.
    (tmp_path / "stop.txt").write_text("comet\n")
    assert count_planned_jobs() == [0, 2, 1, 3, 4, 16]
    overwrite_preserving_size_and_mtime(tmp_path / "corpus/deep/sea/001.txt", "comet")
    assert count_planned_jobs() == [1, 2, 1, 3, 4, 16]
