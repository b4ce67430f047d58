"""The `edit` and `assign` commands, on a collection whose input changes between runs."""

import csv
import io
import shutil
from collections import Counter

import openpyxl
import pytest

import docprism
from docprism.cli.collection_naming import build_collection_entry
from docprism.cli.main import main
from docprism.cluster.model.edits import parse_edits
from docprism.errors import DocprismError
from docprism.workflow.outputs.edit_replay import apply_edits
from support import generate_documents, read_csv, run_docprism, run_snakemake, write_csv

HEADER = "ticket", "day", "stars", "body"
CLUSTER_NAME = "=Land & sea <b>"
BAKING_TERMS = ["flour", "butter", "sugar", "oven", "dough", "yeast", "pastry", "cream", "whisk"]


def build_tickets(pairs, first_id=0):
    stars = {"farm": 1, "sea": 3, "sky": 4}
    return [
        (
            f"t{first_id + index}",
            f"{1 + index % 28}/0{1 + index % 3}/2024",
            stars.get(label, 2) + index % 2,
            text,
        )
        for index, (label, text) in enumerate(pairs)
    ]


MAY_ROWS = build_tickets(generate_documents(90, focus=0.9))


def read_clusters(directory):
    return {row["id"]: int(row["cluster"]) for row in read_csv(directory / "assignments.csv")}


def read_sheet(directory, name):
    header, *rows = openpyxl.load_workbook(directory / "clusters.xlsx")[name].values
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("months")


def run_command(workspace, *flags, file="may.csv", **options):
    base_flags = "--text", "body", "--id", "ticket", "-o", "out", "--cores", 1
    return run_docprism("run", file, *base_flags, *flags, cwd=workspace, **options)


@pytest.fixture(scope="module")
def unedited(workspace):
    write_csv(workspace / "may.csv", HEADER, MAY_ROWS)
    run_command(workspace, "-k", 3)
    return read_clusters(workspace / "out/results/may")


@pytest.fixture(scope="module")
def edited(workspace, unedited):
    """Farm and sea are merged, sky is split, and one of sky's documents is moved."""
    directory, (farm, sea, sky) = (
        workspace / "out/results/may",
        (unedited[f"t{index}"] for index in range(3)),
    )
    (directory / "edits.txt").write_text(
        f"# agreed on Monday\r\nmerge {farm}, {sea}\r\n", "utf-8-sig"
    )
    (workspace / "more.txt").write_text(f"move t2={min(farm, sea)}\n")
    flags = (
        "--rename",
        f"{min(farm, sea)}={CLUSTER_NAME}",
        "--file",
        workspace / "more.txt",
        "--split",
        sky,
        *("--regroup", f"{min(farm, sea)}=new", "--rename-group", "1=Earth"),
        *("--rename", f"{min(farm, sea)}a=First part"),
    )
    write_csv(workspace / "may.csv", HEADER, MAY_ROWS[:50])  # an edit does not read the input again
    run_docprism("edit", directory, *flags, "--merge", f"{sky},4", "--undo")
    return shutil.copytree(directory, workspace / "copy/results/may")


def test_edits_update_all_outputs_and_model(workspace, unedited, edited):
    actual, merged_cluster, sky = (
        read_clusters(edited),
        min(unedited["t0"], unedited["t1"]),
        unedited["t2"],
    )
    assert {actual[key] for key in actual if unedited[key] != sky or key == "t2"} == {
        merged_cluster
    }
    assert {actual[key] for key in actual if unedited[key] == sky and key != "t2"} == {sky, 4}
    sizes = Counter(actual.values())
    assert {
        int(row["cluster"]): int(row["size"]) for row in read_csv(edited / "clusters.csv")
    } == sizes
    assert {row["cluster"]: row["documents"] for row in read_sheet(edited, "Clusters")} == sizes
    assert read_sheet(edited, "Clusters")[0]["name"] == CLUSTER_NAME
    workbook_rows = {
        row["id"]: (row["cluster"], row["text"]) for row in read_sheet(edited, "Documents")
    }
    assert workbook_rows == {key: (actual[key], text) for key, *_, text in MAY_ROWS}
    assert "Land &amp; sea &lt;b&gt;" in (workspace / "out/results/report.html").read_text()
    assignments = docprism.load(edited).assign([text for *_, text in MAY_ROWS])
    assert assignments["cluster"].to_pylist() == list(actual.values())
    for rows in read_csv(edited / "assignments.csv"), assignments.to_pylist():
        assert {row["id"] for row in rows if row["subcluster_name"] == "First part"}
        assert [row["group_name"] == "Earth" for row in rows] == [
            cluster == merged_cluster for cluster in actual.values()
        ]
    assert read_sheet(edited, "Clusters")[0]["group name"] == "Earth"
    assert read_csv(edited / "subclusters.csv")[0]["name"] == "First part"
    lines = (edited / "edits.txt").read_text().splitlines()[-8:]
    expected_kinds = "# merge rename move split regroup rename-group rename"
    assert " ".join(line.split()[0] for line in lines) == expected_kinds
    assert lines[0] == "# agreed on Monday"


def test_assign_reads_stdin_and_prints_names_outliers_and_passthrough_columns(edited):
    csv_text = f"ticket,shop,body\nn1,Leeds,tractor barn wheat\nn2,York,{' '.join(BAKING_TERMS)}\n"
    result = run_docprism("assign", edited, "-", "--carry", "shop", input=csv_text)
    first_row, second_row = csv.DictReader(io.StringIO(result.stdout))
    assert (first_row["id"], first_row["cluster_name"], first_row["shop"]) == (
        "n1",
        f"'{CLUSTER_NAME}",
        "Leeds",
    )
    assert (first_row["outlier"], second_row["outlier"]) == ("false", "true")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--rename", "4=Fine", "--merge", "4,9"], "there is no cluster 9"),
        (["--move", "nobody=4"], "no document has that id"),
        (["--split", "four"], "Write it as: split 4:3"),
        (["--regroup", "4=2"], "there is no group 2 (there are: 1)"),
        (["--undo", "9"], "there are 7 edits"),
        (["--file", "missing.txt"], "missing.txt"),
        (["--file", "foreign.txt"], "made for other clusters"),
    ],
)
def test_invalid_edit_changes_nothing(edited, flags, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "foreign.txt").write_text("clusters 0123456789abcdef\nrename 4=Theirs\n")
    original_bytes = (edited / "edits.txt").read_bytes()
    assert main(["edit", str(edited), *flags]) == 1
    assert message in capsys.readouterr().err
    assert (edited / "edits.txt").read_bytes() == original_bytes


def test_split_fails_if_replay_gives_different_parts(edited, capsys, tmp_path):
    directory = shutil.copytree(edited, tmp_path / "results/may")
    lines = (directory / "edits.txt").read_text().splitlines(keepends=True)
    (directory / "edits.txt").write_text(
        "".join(line for line in lines if not line.startswith("move"))
    )
    assert main(["edit", str(directory)]) == 1
    assert "other parts than when it was made" in capsys.readouterr().err


@pytest.mark.long
def test_run_with_model_reports_changes_themes_and_charts(workspace, edited):
    baking = [
        ("new", " ".join(BAKING_TERMS[index % 5 :] + BAKING_TERMS[: index % 3]) + f" {index}")
        for index in range(15)
    ]
    sky = [pair for pair in generate_documents(180, seed=2, focus=0.9) if pair[0] == "sky"]
    write_csv(
        workspace / "june.csv",
        HEADER,
        build_tickets(generate_documents(30, 1, 0.9) + sky + baking, 100),
    )
    result = run_command(
        workspace, "--model", edited, "--carry", "day", "--carry", "stars", file="june.csv"
    )
    june = workspace / "out/results/june"
    assert f"({CLUSTER_NAME}) shrank" in result.stdout
    assert set(read_cluster_names(june)) == set(read_cluster_names(edited))
    themes = read_csv(june / "themes.csv")
    assert {term for theme in themes for term in theme["terms"].split(", ")} <= set(BAKING_TERMS)
    assert sum(int(theme["size"]) for theme in themes) >= 10
    assert read_sheet(june, "Changes")
    assert read_sheet(june, "New themes")[0]["name"] == themes[0]["name"]
    assert max(read_csv(june / "means.csv"), key=lambda row: -float(row["mean"]))["difference"]
    chart_signatures = {file.name: file.read_bytes()[:4] for file in june.glob("pictures/*.png")}
    assert chart_signatures == dict.fromkeys(
        ["1-day.png", "2-stars.png", "2-stars-drivers.png", "changes.png", "map.png"], b"\x89PNG"
    )


def read_cluster_names(directory):
    return [(row["cluster"], row["name"]) for row in read_csv(directory / "clusters.csv")]


@pytest.mark.long
def test_edited_clusters_persist_when_input_changes(workspace, edited):
    directory, expected = workspace / "out/results/may", read_clusters(edited)
    write_csv(workspace / "may.csv", HEADER, MAY_ROWS[::-1])
    run_command(workspace, "-k", 3)
    assert list(read_clusters(directory)) == list(expected)[::-1]
    assert read_clusters(directory) == expected

    write_csv(
        workspace / "may.csv", HEADER, MAY_ROWS + build_tickets(generate_documents(9, seed=3), 200)
    )
    assert "sorted into your edited clusters" in run_command(workspace, "-k", 3).stdout
    assert read_clusters(directory).items() > expected.items()
    for name in "edits.txt", "model.parquet":
        assert (directory / name).read_bytes() == (edited / name).read_bytes()

    run_command(workspace, "--model", directory)
    sorted_directory = directory.with_name("may-sorted")
    assert read_clusters(sorted_directory).items() > expected.items()
    assert set(read_cluster_names(sorted_directory)) == set(read_cluster_names(edited))

    run_docprism("edit", sorted_directory, "--rename", "4=Later")
    assert {("4", "Later"), (str(expected["t0"]), f"'{CLUSTER_NAME}")} < set(
        read_cluster_names(sorted_directory)
    )

    # Each collection keeps its own edits, and neither takes the other's directory.
    write_csv(
        workspace / "may.csv", HEADER, MAY_ROWS + build_tickets(generate_documents(12, seed=3), 200)
    )
    run_command(workspace, "--model", directory)
    assert len(read_clusters(sorted_directory)) == len(MAY_ROWS) + 12
    assert ("4", "Later") in read_cluster_names(sorted_directory)
    [name] = build_collection_entry(
        str(workspace / "may.csv"), {"model": str(sorted_directory)}, directory.parent
    )
    assert name == "may-sorted-sorted"


@pytest.mark.long
def test_run_rejects_config_that_replaces_its_input_model(workspace, edited, tmp_path):
    directory = shutil.copytree(edited, tmp_path / "results/may")
    (directory.parent / ".docprism").mkdir()
    config = {"collections": {"may": {"path": str(workspace / "may.csv"), "model": str(directory)}}}
    assert "Rename the collection" in run_snakemake(tmp_path, config, succeeds=False).output
    may = config["collections"]["may"]
    two_collections = {"collections": {"may": {"path": may["path"]}, "june": may}}
    assert "belongs to 'may'" in run_snakemake(tmp_path, two_collections, succeeds=False).output
    assert (directory / "model.parquet").read_bytes() == (edited / "model.parquet").read_bytes()


def test_edit_rejects_top_level_directory(capsys):
    assert main(["edit", "/no-such-results"]) == 1
    assert "does not hold a finished run" in capsys.readouterr().err


def test_apply_edits_rejects_log_without_fingerprint(edited):
    with pytest.raises(DocprismError, match=r"add the line 'clusters [0-9a-f]{16}'"):
        apply_edits(parse_edits(["merge 1,4"]), edited, edited / "unused.parquet")
