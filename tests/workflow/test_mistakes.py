"""The error messages of the workflow and the launcher."""

import os
import shutil
import subprocess

import pytest

from support import (
    build_snakemake_command,
    generate_documents,
    read_csv,
    read_parquet,
    run_docprism,
    run_process,
    run_snakemake,
    write_csv,
    write_document_directory,
)

NMI_PATH = "results/tables/nmi.csv"
ASSIGNMENTS_PATH = "results/c/assignments.csv"


def build_config(directory, **overrides):
    collections = {
        "c": {"path": write_document_directory(directory / "corpus", generate_documents(45))}
    }
    return {"collections": collections, "dims": [4], "clusters": [3], "seeds": 2} | overrides


def strip_progress(stderr):
    return [line for line in stderr.splitlines() if " jobs done." not in line]


def test_dry_run_validates_config(tmp_path):
    result = run_snakemake(tmp_path, {"repeat": 3}, "-n", succeeds=False)
    assert result.stderr.endswith("unknown key, 'repeat'. Did you mean 'repeats'?\n")


def test_unknown_label_error_is_printed_last(tmp_path):
    config = build_config(tmp_path)
    config["collections"]["c"]["keep"] = ["farn"]
    last_line = run_snakemake(tmp_path, config, NMI_PATH, succeeds=False).stderr.splitlines()[-1]
    assert last_line.startswith("docprism: collection 'c': 'keep' names the label 'farn'")
    assert "Did you mean 'farm'?" in last_line


def test_launcher_prints_error_without_snakemake_output(tmp_path):
    table = write_csv(tmp_path / "digits.csv", ["text"], [["12 34"], ["56"]])
    stderr = run_docprism("run", table, "-o", tmp_path / "out", succeeds=False).stderr
    preview, line = strip_progress(stderr)
    assert preview.startswith("digits: 2 documents")
    assert "none of its 2 documents has a term" in line
    assert "does not exist" in run_docprism("run", "nowhere", cwd=tmp_path, succeeds=False).stderr


@pytest.mark.long
def test_run_inside_corpus_and_rerun_from_saved_config(tmp_path):
    write_document_directory(tmp_path, generate_documents(30))
    first_run = run_docprism("run", ".", "-c", "1", cwd=tmp_path)
    assert "30 documents read" in first_run.stdout
    assert "3 clusters" in first_run.stdout
    saved_config = tmp_path / "docprism-out/docprism.yaml"
    assert "Nothing to be done" in run_docprism("run", "--configfile", saved_config, "-n").output
    saved_config.write_text(saved_config.read_text().replace("clusters: auto", "clusters: [50]"))
    assert (
        "50 clusters need as many distinct"
        in run_docprism("run", "--configfile", saved_config, succeeds=False).output
    )

    # With no earlier model to lose, the run finishes, and its report gives the reason.
    run_docprism(
        "run", "--configfile", saved_config, "-o", "first", "-c", "1", succeeds=False, cwd=tmp_path
    )
    [results] = tmp_path.glob("first/results/*/model.parquet")
    assert "has no clusters" in run_docprism("assign", results, tmp_path, succeeds=False).stderr


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["run", "t.csv", "--lable", "x"], "Did you mean --label?"),
        (["run", "t.csv", "t.csv"], "give one PATH"),
        (["run", "my.yaml"], "--configfile my.yaml"),
        (["run", "t.csv", "-k", "five"], "whole number"),
        (["assign", "t.csv", "results/t"], "is not a model"),
    ],
)
def test_invalid_arguments_give_one_line_error(tmp_path, arguments, expected_message):
    write_csv(tmp_path / "t.csv", ["label", "text"], generate_documents(9))
    [line] = run_docprism(*arguments, cwd=tmp_path, succeeds=False).stderr.splitlines()
    assert expected_message in line


@pytest.mark.long
def test_model_stores_columns_and_failed_runs_keep_saved_config(tmp_path):
    write_csv(tmp_path / "t.csv", ["kind", "body"], generate_documents(30))
    run_docprism("run", "t.csv", "--text", "2", "-k", "3", "-o", ".", cwd=tmp_path)
    saved_config = (tmp_path / "docprism.yaml").read_text()
    run_docprism("run", "t.csv", "-k", "auto", "-o", ".", "-n", cwd=tmp_path)
    run_docprism("run", "t.csv", "--text", "bdy", "-o", ".", cwd=tmp_path, succeeds=False)
    assert (tmp_path / "docprism.yaml").read_text() == saved_config

    expected = [row["cluster"] for row in read_csv(tmp_path / "results/t/assignments.csv")]
    (tmp_path / "results/t/model.parquet").rename(tmp_path / "mine.parquet")
    unrelated_text = "comet orbit planet " * 20
    write_csv(
        tmp_path / "n.csv",
        ["body", "note"],
        [(text, unrelated_text) for _, text in generate_documents(30)],
    )
    output_lines = run_docprism("assign", "mine.parquet", "n.csv", cwd=tmp_path).stdout.splitlines()
    assert [line.split(",")[1] for line in output_lines[1:]] == expected


@pytest.mark.long
def test_paper_preset_gives_final_clusters_and_truncated_cache_is_reported(tmp_path):
    config = build_config(tmp_path, recipes=["paper"], methods=["ica"])
    run_snakemake(tmp_path, config, NMI_PATH, ASSIGNMENTS_PATH)
    clusters = [int(row["cluster"]) for row in read_csv(tmp_path / ASSIGNMENTS_PATH)]
    assert clusters == [
        row["cluster"] for row in read_parquet(tmp_path / "results/c/paper/solutions.parquet")
    ]
    os.truncate(tmp_path / "results/c/paper/work/projections/ica-4.parquet", 100)
    assert (
        "ica-4.parquet is damaged"
        in run_snakemake(tmp_path, config, NMI_PATH, succeeds=False).stderr
    )
    run_snakemake(tmp_path, config, NMI_PATH)


@pytest.mark.long
def test_child_collection_fails_when_parent_clusters_change(tmp_path):
    config = build_config(tmp_path)
    config["collections"]["child"] = {"from": {"collection": "c", "clusters": [1]}, "clusters": 2}
    target = "results/child/work/source.parquet"
    run_snakemake(tmp_path, config)
    assert [row["k"] for row in read_csv(tmp_path / "results/tables/answers.csv")] == ["3", "2"]
    config["clusters"] = [2]
    assert (
        "clusters of 'c' have changed"
        in run_snakemake(tmp_path, config, target, succeeds=False).stderr
    )
    (tmp_path / "results/child/work/gathered.json").unlink()
    run_snakemake(tmp_path, config, target)
    expected_ids = [
        row["id"] for row in read_csv(tmp_path / ASSIGNMENTS_PATH) if row["cluster"] == "1"
    ]
    assert [row["id"] for row in read_parquet(tmp_path / target)] == expected_ids
    assert len(expected_ids) > 15, "one of two clusters is larger than the one of three was"


def test_full_disk_is_reported(tmp_path):
    unshare_command = ["unshare", "--mount", "--map-root-user"]
    if (
        not shutil.which("unshare")
        or subprocess.run([*unshare_command, "true"], check=False).returncode
    ):
        pytest.skip("needs a private mount, to create a small file system")
    (tmp_path / "results").mkdir()
    script = 'mount -t tmpfs -o size=12k none results && exec "$@"'
    command = [
        *unshare_command,
        "sh",
        "-c",
        script,
        "sh",
        *build_snakemake_command(tmp_path, build_config(tmp_path), NMI_PATH),
    ]
    assert (
        "the disk is full"
        in run_process(command, succeeds=False, cwd=tmp_path).stderr.splitlines()[-1]
    )


@pytest.mark.long
def test_degenerate_collections_and_every_method_run(tmp_path):
    texts = {
        "three": ["red apple pie", "red apple tart", "green pear pie"],
        "copies": ["comet orbit planet"] * 50 + ["barn wheat planet"] * 50,
        "chinese": ["足球比赛今晚开始", "足球比赛非常精彩", "股票市场今天上涨", "股票市场继续下跌"],
    }
    collections = {
        name: {"path": write_csv(tmp_path / f"{name}.csv", ["text"], zip(rows))}
        for name, rows in texts.items()
    }
    variant = {
        "name": "hard",
        "base": "paper",
        "min_df": 1,
        "algorithm": "kmeans",
        "weighting": "binary",
    }
    config = {
        "collections": collections,
        "recipes": ["recommended", variant],
        "clusters": [1, 2, 3],
    }
    config |= {
        "methods": ["lsa", "ica", "nmf", "centred-pca", "random", "rotated"],
        "dims": [2],
        "seeds": 1,
    }
    run_snakemake(tmp_path, config)
    for name in "tables/nmi.csv", *(f"{name}/assignments.csv" for name in texts):
        assert "nan" not in (tmp_path / "results" / name).read_text()
    clusters = [row["cluster"] for row in read_csv(tmp_path / "results/chinese/assignments.csv")]
    assert clusters in (["1", "1", "2", "2"], ["2", "2", "1", "1"])
    cells = [
        row
        for row in read_csv(tmp_path / NMI_PATH)
        if row["collection"] == "copies" and row["k"] == "3"
    ]
    assert [bool(row["infeasible"]) for row in cells] == [True] * 12, "2 recipes by 6 methods"
