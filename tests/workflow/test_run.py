"""The outputs of one run that uses every kind of collection."""

import json
import shutil
import subprocess
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import normalized_mutual_info_score

import docprism
import support
from docprism.text.boilerplate import SHINGLE_LENGTH
from support import (
    assert_assigned_as_stored,
    generate_documents,
    read_csv,
    read_parquet,
    run_snakemake,
    write_csv,
    write_document_directory,
)

LABELED_TEXTS = generate_documents(90)
SIGNATURES = [
    " ".join(f"{stem}{letter}q" for letter in "abcdefghijklmnopqrst") for stem in ("zy", "xu")
]


def compute_nmi(labels, clusters):
    return normalized_mutual_info_score(labels, clusters, average_method="geometric")


@pytest.fixture(scope="module")
def full_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dossier é")
    rng = np.random.default_rng(0)
    labels, texts = zip(*LABELED_TEXTS, strict=True)
    rows = [
        [f"{index:03}", label if index else "", text, f"=day{index % 2}"]
        for index, (label, text) in enumerate(LABELED_TEXTS)
    ]
    rows += [["blank", "sea", "", ""], ["copy", "farm", texts[0], ""]]
    signed_rows = [[label, f"{text}\n{rng.choice(SIGNATURES)}"] for label, text in LABELED_TEXTS]
    edges = [[f"item {index}", term] for index, text in enumerate(texts) for term in text.split()]
    np.save(directory / "own.npy", rng.normal(size=(92, 6)))
    tickets = write_csv(directory / "t.csv", ["id", "label", "text", "Day"], rows)
    collections = {
        "tickets": {"path": tickets, "carry": "day", "vectors": {"own": "own.npy"}},
        "folder": {"path": write_document_directory(directory / "mes données", LABELED_TEXTS)},
        "signed": {"path": write_csv(directory / "s.csv", ["label", "text"], signed_rows)},
        "shuffled": {
            "path": write_csv(
                directory / "h.csv",
                ["label", "text"],
                zip(rng.permutation(labels), texts, strict=True),
            )
        },
        "unlabelled": {"path": write_csv(directory / "u.csv", ["text"], zip(texts))},
        "edges": {
            "path": write_csv(directory / "e.csv", ["a", "b"], edges),
            "rows": "a",
            "columns": "b",
        },
        "child": {"from": {"collection": "tickets", "clusters": [1, 2]}},
    }
    config = {
        "collections": collections,
        "recipes": ["paper", "recommended"],
        "dims": [3, 200],
        "clusters": [2, 3],
        "seeds": 3,
        "topics": {"axes": [3], "items": ["Comet"]},
    }
    result = run_snakemake(directory, config, "--cores", "2")
    return directory / "results", result, config


def test_nmi_table_scores_highest_likelihood_run_of_each_cell(full_run):
    results, *_ = full_run
    table = [row for row in read_csv(results / "tables/nmi.csv") if row["collection"] == "folder"]
    assert list(table[0])[:8] == [
        "collection",
        "recipe",
        "method",
        "dims",
        "k",
        "nmi",
        "log_likelihood",
        "seed",
    ]
    assert [(row["dims"], "rank" in row["infeasible"], row["nmi"] == "") for row in table[:4]] == [
        ("3", False, False)
    ] * 2 + [("200", True, True)] * 2
    for row in (row for row in table if row["nmi"]):
        runs, solution = (
            [
                entry
                for entry in read_parquet(results / "folder" / row["recipe"] / name)
                if entry["k"] == int(row["k"])
            ]
            for name in ("runs.parquet", "solutions.parquet")
        )
        assert [entry["seed"] for entry in runs] == [0, 1, 2]
        assert float(row["log_likelihood"]) == pytest.approx(
            max(entry["log_likelihood"] for entry in runs)
        )
        labels = [entry["id"].split("/")[0] for entry in solution]
        assert float(row["nmi"]) == pytest.approx(
            compute_nmi(labels, [entry["cluster"] for entry in solution])
        )


def test_tf_matrix_is_readable_as_plain_parquet(full_run):
    count_rows, terms = (
        read_parquet(full_run[0] / "tickets" / name) for name in ("tf.parquet", "terms.parquet")
    )
    first_counts = {
        terms[entry["term_index"]]["word"]: entry["count"]
        for entry in count_rows
        if entry["document_index"] == 0
    }
    assert first_counts == Counter(LABELED_TEXTS[0][1].split())


def test_assignments_keep_every_row_in_order(full_run):
    results, result, _ = full_run
    rows = read_csv(results / "tickets/assignments.csv")
    legacy_columns = ["id", "cluster", "probability", "cluster_name", "Day"]
    assert list(rows[0])[:8] == [*legacy_columns, "group", "subcluster", "outlier"]
    assert [row["id"] for row in rows] == [f"{index:03}" for index in range(90)] + ["blank", "copy"]
    assert (rows[90]["cluster"], rows[91]["cluster"], rows[1]["Day"]) == (
        "",
        rows[0]["cluster"],
        "'=day1",
    )
    assert read_parquet(results / "tickets/assignments.parquet")[1]["Day"] == "=day1"
    sizes = [int(row["size"]) for row in read_csv(results / "tickets/clusters.csv")]
    assert (
        sizes
        == sorted(sizes, reverse=True)
        == [
            row_count
            for _, row_count in sorted(
                Counter(row["cluster"] for row in rows if row["cluster"]).items()
            )
        ]
    )
    assert "tickets: 92 documents read, 1 empty, 1 duplicated, 0 left out" in result.output
    assert result.stderr.rstrip().endswith("results/report.html")


def test_clusters_and_k_are_recovered_despite_signatures(full_run):
    assert len(SIGNATURES[0].split()) > SHINGLE_LENGTH
    summary_rows = {row["collection"]: row for row in read_csv(full_run[0] / "tables/answers.csv")}
    for name in "tickets", "folder", "signed":
        assert summary_rows[name]["k"] == "3"
        assert float(summary_rows[name]["nmi"]) > 0.9
    assert summary_rows["tickets"]["labelled"] == "90"
    assert "zy" not in (full_run[0] / "signed/clusters.csv").read_text()


def test_boilerplate_only_terms_give_no_cluster(full_run):
    reworded_signature = " ".join(SIGNATURES[0].split()[::2])
    assert docprism.load(full_run[0] / "signed").assign([reworded_signature])[
        "cluster"
    ].to_pylist() == [None]


def test_shuffling_or_removing_the_labels_changes_no_assignment(full_run):
    shuffled, unlabeled = (
        read_csv(full_run[0] / name / "assignments.csv") for name in ("shuffled", "unlabelled")
    )
    assert shuffled == unlabeled
    assert (
        compute_nmi([label for label, _ in LABELED_TEXTS], [row["cluster"] for row in shuffled])
        > 0.9
    )


def test_ica_axes_recover_planted_topics(full_run):
    directory = full_run[0] / "folder/topics"
    top_item_sets = [
        {
            row["item"]
            for row in read_csv(directory / "ica-3/axes.csv")
            if row["axis"] == axis and int(row["rank"]) <= 10
        }
        for axis in "123"
    ]
    assert sorted(
        label
        for top_items in top_item_sets
        for label, terms in support.TOPICS.items()
        if top_items <= set(terms.split())
    ) == sorted(support.TOPICS)
    first_row = read_csv(directory / "ica-3/items.csv")[0]
    assert first_row["item"] == "comet"
    assert set(first_row["label"].split(", ")) <= set(support.TOPICS["sky"].split())
    assert len(read_csv(directory / "matched-3.csv")) >= 15
    assert (
        support.run_docprism("topics", directory / "ica-3", "Comet").stdout
        == (directory / "ica-3/items.csv").read_text()
    )


def test_run_writes_figures_and_provenance(full_run):
    results = full_run[0]
    assert (results / "figures/paper/figure-1-nmi-range.png").read_bytes().startswith(b"\x89PNG")
    assert (results / "figures/topics/edges-ica-3.pdf").read_bytes().startswith(b"%PDF")
    provenance = json.loads((results / "provenance.json").read_text())
    assert provenance["config"]["recipes"][0]["min_df"] == 5
    assert provenance["inputs"]["shuffled"] != provenance["inputs"]["unlabelled"]
    assert provenance["versions"]["numpy"] == np.__version__


@pytest.mark.parametrize("name", ["tickets", "folder", "edges"])
def test_copied_model_reproduces_stored_assignments(full_run, tmp_path, name):
    results, _, config = full_run
    shutil.copy(results / name / "model.parquet", tmp_path)
    stdout = support.run_docprism("assign", tmp_path, config["collections"][name]["path"]).stdout
    assert_assigned_as_stored(stdout, results / name)


def test_load_assigns_texts_and_reads_tables(full_run):
    results = docprism.load(full_run[0] / "folder")
    assignments = results.assign(
        ["comets and planets", "unheard of", "comet tide", "planets and comets"]
    ).to_pylist()
    assert "comet" in results.table("clusters")["terms"][assignments[0]["cluster"] - 1].as_py()
    assert (assignments[1]["id"], assignments[1]["cluster"], assignments[1]["probability"]) == (
        "2",
        None,
        None,
    )
    assert (
        assignments[2]["probability"]
        < assignments[0]["probability"]
        == assignments[3]["probability"]
    )
    assert results.counts().shape == (90, len(results.table("terms")))
    assert isinstance(results.table("nmi"), pa.Table)


def test_child_collection_holds_selected_clusters(full_run):
    parent, child = (
        read_csv(full_run[0] / name / "assignments.csv") for name in ("tickets", "child")
    )
    assert [(row["id"], row["Day"]) for row in child] == [
        (row["id"], row["Day"]) for row in parent if row["cluster"] in ("1", "2")
    ]


def test_snakemake_dry_run_report_and_graphs_work(full_run):
    results, _, config = full_run
    assert "Nothing to be done" in run_snakemake(results.parent, config, "-n").output
    run_snakemake(results.parent, config, "--report", "own.html")
    assert "final clusters, largest first" in (results.parent / "own.html").read_text()
    for flag in "--dag", "--rulegraph":
        graph = run_snakemake(results.parent, config, flag).stdout
        assert graph.startswith("digraph")
        if shutil.which("dot"):
            subprocess.run(
                ["dot", "-Tsvg"], input=graph, text=True, capture_output=True, check=True
            )


def test_touch_marks_no_result_as_outdated(full_run):
    results, _, config = full_run
    run_snakemake(results.parent, config, "--touch", "--forcerun", "report_page")
    assert not list(results.rglob("*.outdated.*"))
    assert "This report is out of date" not in (results / "report.html").read_text()
