"""Browser tests of sequences of edits in the page, commands and reloads."""

import shlex
import shutil
from collections import Counter

import pytest
from browsing import XSS_PAYLOAD
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

from docprism import DocumentClusterer
from docprism.errors import DocprismError
from support import generate_documents, read_csv, run_docprism

pytestmark = pytest.mark.browser
HIERARCHY_COLUMNS = "cluster", "cluster_name", "group_name", "subcluster", "subcluster_name"


@pytest.fixture
def editable_results(ticket_results, tmp_path):
    """A copy of the tickets' results."""
    shutil.copytree(ticket_results.parent, tmp_path, dirs_exist_ok=True)
    return tmp_path / "results"


def open_editor(page, fragment):
    """Go to `fragment` without a reload, and open the forms of the selected node."""
    page.run("location.hash = arguments[0]", fragment)
    page.wait_for_render()
    if not page.find_element(".cluster-card details").get_property("open"):
        page.click_element(".cluster-card summary")


def submit_name(page, key, name):
    page.enter_text(f"[data-key='{key}']", name + Keys.ENTER)


def run_displayed_command(page, results):
    """Download the edits beside `results`, and run the page's command. Return the file's name."""
    path = page.download_file(".save")
    shutil.copy(path, results.parent)
    run_docprism(*shlex.split(page.find_element(".command").text)[1:], cwd=results.parent)
    return path.name


def index_hierarchy_by_id(rows):
    return {row["id"]: [row[column] for column in HIERARCHY_COLUMNS] for row in rows}


def test_pending_edits_follow_commands_and_reloads(open_report, editable_results, tickets):
    results, directory = editable_results, editable_results / "tickets"
    names = {row["cluster"]: row["name"] for row in read_csv(directory / "clusters.csv")}
    page = open_report(results)
    for cluster, name in (1, f"{XSS_PAYLOAD} # 3=x"), (24, "Lost"):
        open_editor(page, f"cluster={cluster}")
        submit_name(page, "cluster name", name)

    # Another command keeps one pending edit, and removes the cluster of the other.
    run_docprism("edit", directory, "--merge", "23,24")
    page = open_report(results, "cluster=24")
    assert page.get_texts(".edits li") == [f"rename 1={XSS_PAYLOAD} # 3=x"]
    assert page.get_texts(".skipped-edits li") == [
        "rename 24=Lost There is no cluster 24 any more."
    ]
    assert page.get_texts(".active .flag") == ["Cluster 24 was merged into 23."]
    assert page.get_match_count() == sum(row["cluster"] in ("23", "24") for row in tickets)
    assert page.get_texts(".edit-note") == ["These clusters were edited after the fit: 1 merge."]
    assert "final clusters have documents" not in page.get_texts(".prose")[0]
    page.click_element(".discard")

    # The first round has every kind of edit.
    open_editor(page, "cluster=3")
    page.select_option("[data-key='merge with']", 2)
    ActionChains(page.driver).double_click(page.find_element("[data-key=merge]")).perform()
    page.press_keys(Keys.ENTER)
    assert page.get_texts(".edits li")[1:] == [f"merge 2,3={names['3']}"]
    open_editor(page, "cluster=2&subcluster=2b")
    submit_name(page, "subcluster name", "Second part")
    page.select_option("[data-key='target group']", "new")
    submit_name(page, "new group name", "12")
    assert "cannot be a number" in "".join(page.get_texts(".error"))
    submit_name(page, "new group name", "Draft")
    page.click_element("[data-key='group -1']")
    submit_name(page, "group name", "Mine = ours")
    group = next(row["group"] for row in tickets if row["cluster"] == "5")
    open_editor(page, f"group={group}")
    submit_name(page, "group name", "Renamed")
    groups = {row["cluster"]: row["group"] for row in tickets}
    outsider = next(number for number in range(10, 23) if groups[str(number)] != group)
    open_editor(page, f"cluster={outsider}")
    page.select_option("[data-key='target group']", group)
    page.click_element("[data-key=regroup]")
    page = open_report(results, "document=t100")
    page.select_option("[data-key='move to']", 6 if tickets[100]["cluster"] == "7" else 7)
    page.click_element("[data-key=move]")
    page = open_report(results)
    assert len(page.get_texts(".edits li")) == 8
    preview = index_hierarchy_by_id(page.download_rows()[1])
    first_filename = run_displayed_command(page, results)
    assert index_hierarchy_by_id(read_csv(directory / "assignments.csv")) == preview
    page = open_report(results)
    assert page.get_texts(".edits li") == page.get_texts(".skipped-edits li") == []
    first_counts = page.get_cluster_counts()

    # The second round is applied and undone before the page is opened again.
    open_editor(page, "cluster=8")
    page.select_option("[data-key='merge with']", 9)
    submit_name(page, "merged name", "Typed")
    assert run_displayed_command(page, results) != first_filename
    names = {row["cluster"]: row["name"] for row in read_csv(directory / "clusters.csv")}
    assert (names["8"], "9" in names) == ("Typed", False)
    run_docprism("edit", directory, "--undo")
    page = open_report(results)
    assert (page.get_cluster_counts(), page.get_texts(".edits li")) == (first_counts, [])
    assert "undone or never applied" in page.get_texts(".skipped-edits li")[0]
    page.click_element(".restore")
    assert page.get_texts(".edits li") == ["merge 8,9=Typed"]


def test_estimator_accepts_only_edits_from_its_report(open_report, tmp_path):
    texts = [text for _, text in generate_documents(60, focus=0.9)]
    clusterer, other_clusterer = (
        DocumentClusterer(k, embeddings="none", n_jobs=1).fit([*texts, texts[0]]) for k in (3, 2)
    )
    clusterer.write_report(tmp_path / "report.html")
    page = open_report(tmp_path, "cluster=1")
    existing_name = page.get_texts(".selected .name")[0]
    open_editor(page, "cluster=3")
    submit_name(page, "cluster name", existing_name.upper())
    assert not page.find_element(".edits").is_displayed(), "a duplicate cluster name was accepted"
    for target in 1, 2:
        page.select_option("[data-key='merge with']", target)
        page.click_element("[data-key=merge]")
        if target == 1:
            page.click_element(".undo")
            page.select_cluster(3)
    page = open_report(tmp_path, "document=1")
    page.select_option("[data-key='move to']", 2)
    page.click_element("[data-key=move]")
    assert page.get_cluster_counts() == {"1": 19, "2": 42}  # the document's duplicate moves too
    edits_path = page.download_file(".save")
    assert page.find_element(".command").text == f'clusterer.edit("{edits_path.name}")'
    labels = clusterer.edit(edits_path).labels_
    assert Counter(str(label + 1) for label in labels) == page.get_cluster_counts()
    with pytest.raises(DocprismError, match="other clusters"):
        other_clusterer.edit(edits_path)

    other_clusterer.write_report(tmp_path / "report.html")
    page = open_report(tmp_path)
    assert page.get_texts(".edits li") == []
    assert ["an earlier fit" in text for text in page.get_texts(".skipped-edits li")] == [True] * 2
