"""Browser tests of the user's categories, the documents to check, learning and adoption."""

import shutil

import numpy as np
import pytest
from browsing import XSS_PAYLOAD
from planted import generate_texts, make_topic_words
from selenium.webdriver.common.keys import Keys

from docprism import DocumentClusterer
from support import read_csv, run_docprism, write_csv

pytestmark = pytest.mark.browser


def generate_topic_texts(topics, count, seed=0):
    """Return `count` texts for each of the one-letter `topics`, with words that all share."""
    rng, shared_words = np.random.default_rng(seed), make_topic_words("z", 6)
    return [
        text
        for topic in topics
        for text in generate_texts(rng, count, make_topic_words(topic), shared_words)
    ]


@pytest.fixture(scope="session")
def category_results(tmp_path_factory):
    """The results of five topics and four categories: 1, the overlapping 2 and 3, the empty 4."""
    directory = tmp_path_factory.mktemp("categories")
    texts = generate_topic_texts("abbcde", 30)
    examples = [
        name if index < 6 else ""
        for name in (XSS_PAYLOAD, "Bills", "Invoices", "", "", "")
        for index in range(30)
    ]
    rows = [[f"t{index}", *row] for index, row in enumerate(zip(texts, examples, strict=True))]
    write_csv(directory / "notes.csv", ["id", "text", "code"], rows)
    codebook = [[XSS_PAYLOAD, ""], ["Bills", ""], ["Invoices", ""], ["Crops", XSS_PAYLOAD]]
    write_csv(directory / "codebook.csv", ["name", "group"], codebook)
    options = "--categories codebook.csv --example-column code --embeddings none"
    run_docprism("run", "notes.csv", *options.split(), cwd=directory)
    return directory / "docprism-out/results"


def test_categories_are_listed_reviewed_and_taught(open_report, category_results, tmp_path):
    shutil.copytree(category_results.parent, tmp_path, dirs_exist_ok=True)
    results, directory = tmp_path / "results", tmp_path / "results/notes"
    categories, clusters = (read_csv(directory / f"{x}.csv") for x in ("categories", "clusters"))
    page = open_report(results, "cluster=2&view=table")
    assert page.get_texts("h1") == ["notes 4 categories and 3 discovered clusters in 180 documents"]
    assert page.get_cluster_counts() == {row["cluster"]: int(row["size"]) for row in clusters}
    badges = [page.get_texts(f"[data-key='cluster {number}'] .badge") for number in range(1, 8)]
    assert badges == [["category"]] * 3 + [["category", "empty"]] + [["discovered"]] * 3
    assert page.get_texts(".cluster-table .group .badge") == ["1 category", "1 empty"]
    assert page.get_texts("[data-key='cluster 1'] .name") == [XSS_PAYLOAD]
    assert "final clusters have documents" not in page.get_texts(".prose")[0]
    for field in "precision", "recall":
        values = (float(categories[1][field + suffix]) for suffix in ("", "_low", "_high"))
        expected = "{:.2f} ({:.2f}–{:.2f})".format(*values)
        assert page.get_texts(f".selected [data-label={field.title()}]") == [expected]
        assert f"{field} {expected}" in page.get_texts(".validation")[0]
    assert page.get_texts(".overlaps button") == [f"3: {categories[1]['overlaps']}"]

    review = read_csv(directory / "review.csv")
    page.click_element(".headline a[href$=review]")
    assert [row["id"] for row in page.download_rows()[1]] == [row["id"] for row in review]
    assert not page.find_element(".status .learn").is_displayed()
    page.click_element(".document-list .row")
    page.click_element("[data-key=confirm]")
    page.press_keys(Keys.ENTER)  # a second confirmation adds no edit
    assert "confirmed by you" in page.get_texts(".reader dl")[0]
    page.click_element("[data-key=Next]")
    page.click_element("[data-key=move]")
    page.click_element(".edits .learn")
    expected_clusters = {
        review[0]["id"]: review[0]["cluster"],
        review[1]["id"]: review[1]["second_cluster"],
    }
    moves = [f"move {key}={cluster}" for key, cluster in expected_clusters.items()]
    assert page.get_texts(".edits li") == [*moves, "learn"]
    assert not page.find_element(".edits .learn").is_displayed()

    run_docprism("edit", directory, "--file", page.download_file(".save"))
    page = open_report(results, "only=review")
    assert page.get_texts(".edits li") == page.get_texts(".skipped-edits li") == []
    assert page.get_texts(".edit-note")[0].endswith("2 moves, 1 learning step.")
    assert not page.find_element(".status .learn").is_displayed()
    assignments = {row["id"]: row["cluster"] for row in read_csv(directory / "assignments.csv")}
    assert expected_clusters.items() <= assignments.items()


def test_proposed_theme_is_adopted(open_report, tmp_path):
    params = {"embeddings": "none", "n_jobs": 1}
    DocumentClusterer(3, **params).fit(generate_topic_texts("abc", 40)).save(tmp_path / "m.parquet")
    texts = generate_topic_texts("abc", 40, seed=1)
    texts[::6] = [f"{text} covid" for text in texts[::6]]
    texts += generate_texts(np.random.default_rng(0), 30, make_topic_words("n"))
    clusterer = DocumentClusterer(model=tmp_path / "m.parquet", **params).fit(texts)
    clusterer.move(1, 0).write_report(tmp_path / "report.html")
    page = open_report(tmp_path)
    assert page.get_texts(".themes strong") == clusterer.table("themes")["name"].to_pylist()
    page.click_element(".status .learn")
    page.enter_text("[data-key='theme name 2']", page.get_texts(".cluster .name")[0] + Keys.ENTER)
    assert "Another cluster is called" in "".join(page.get_texts(".themes .error"))
    page.enter_text("[data-key='theme name 2']", XSS_PAYLOAD + Keys.ENTER)
    page.press_keys(Keys.ENTER)
    assert page.get_focus_key() == "BUTTON"  # the edit bar's download button
    edits_path = page.download_file(".save")
    assert edits_path.read_text().splitlines()[2:] == [f"adopt 2={XSS_PAYLOAD}", "learn"]

    clusterer.edit(edits_path).write_report(tmp_path / "report.html")
    page = open_report(tmp_path, "cluster=4")
    assert page.get_texts(".edits li") == page.get_texts(".skipped-edits li") == []
    assert page.get_texts(".selected .name") == [XSS_PAYLOAD]
    assert [row["text"] for row in page.download_rows()[1] if "covid" not in row["text"]] == []
    assert page.get_match_count() == 20
