"""Browser tests of reading, searching, filtering and export, against the result files."""

import csv
import io
from collections import Counter

import pytest
from browsing import XSS_PAYLOAD, wait_until
from selenium.webdriver.common.keys import Keys

from docprism import DocumentClusterer
from support import TOPICS, generate_documents, read_csv

pytestmark = pytest.mark.browser
EXPECTED_MATCHES = {
    "lastword": set(range(10)),
    "cafe": {0, 1},
    "café": {0, 1},
    "caf*": {0, 1, 5},
    "can't": {0, 1, 8},
    "cant": {0, 1, 8},
    "can’t -open": {1, 8},
    "cafe NOT open": {1},
    "topup not working": {9},
    "top-up": {7, 8, 9},
    "strasse or idea": {2, 3},
    "cafe and close": {1},
    '"exchange rate"*': {2, 7},
    "20": {7},
    "exchange rate": {2, 3},
    '"exchange rate"': {2},
    "id": {4},
    "strasse OR idea": {2, 3},
    "東京": {4},
    "=1+1": {5},
    "t3": {3},
    "(": set(),
}


def get_listed_ids(page):
    elements = "[...document.querySelectorAll('.document-list .row')]"
    script = f"return {elements}.map(row => row.dataset.key)"
    return [key.removeprefix("document ") for key in page.run(script)]


def count_by_cluster(rows):
    return Counter(row["cluster"] for row in rows if row["cluster"])


def get_visible_rows(page):
    """Return (name, document count, share) for each displayed row of the cluster table."""
    script = """
    return [...document.querySelectorAll('.cluster-table tbody tr')]
      .filter(row => row.checkVisibility())
      .map(row => [row.querySelector('.name'), row.cells[1], row.cells[2]].map(x => x.textContent));
    """
    return [(name, int(count), share) for name, count, share in page.run(script)]


def test_cluster_table_folds_groups_and_sorts(open_report, ticket_results, tickets):
    page, clusters = open_report(ticket_results), read_csv(ticket_results / "tickets/clusters.csv")
    assert page.get_match_count() == len(tickets)
    sizes = Counter(row["group_name"] for row in tickets if row["cluster"])
    expected = {(name, size, f"{size / sizes.total():.1%}") for name, size in sizes.items()}
    assert set(get_visible_rows(page)) == expected
    page.click_element(".fold")
    first_group, *rows = get_visible_rows(page)
    members = {cluster["name"] for cluster in clusters if cluster["group_name"] == first_group[0]}
    assert {name for name, *_ in rows[: len(members)]} == members
    assert len(rows) == len(members) + len(sizes) - 1

    page.select_option("[name=layout]", "flat")
    expected = [(row["name"], int(row["size"]), f"{float(row['share']):.1%}") for row in clusters]
    assert get_visible_rows(page) == expected
    page.click_element("[data-key='sort count']")
    assert [size for _, size, _ in get_visible_rows(page)] == sorted(row[1] for row in expected)
    page.click_element(".widen")
    page.click_element("[data-key='sort stability']")
    actual = list(map(float, page.get_texts(".cluster [data-label=Stability]")))
    stabilities = sorted((float(cluster["stability"]) for cluster in clusters), reverse=True)
    assert actual == pytest.approx(stabilities, abs=0.006)
    table = page.find_element(".cluster-table").text
    assert all(f"{row['subcluster_name']} (" in table for row in tickets if row["subcluster"])


def test_reader_lists_similar_documents(open_report, ticket_results, tickets):
    page = open_report(ticket_results, "document=t100")
    ids = [text.split("\xa0")[-1] for text in page.get_texts(".similar-list .note")]
    indices = [int(document_id[1:]) for document_id in ids]
    assert len(set(indices) - {100}) == 5
    assert {index % 24 for index in indices} == {100 % 24}  # the planted topic
    page.click_element(".similar-list .row")
    assert page.get_texts(".reader .text") == [tickets[indices[0]]["text"]]


def test_sample_download_states_its_size(open_report, tmp_path, monkeypatch):
    monkeypatch.setattr("docprism.pipeline.document_sample.MAX_SAMPLE_DOCUMENTS", 60)
    texts = [text for _, text in generate_documents(90, focus=0.9)]
    clusterer = DocumentClusterer(3, embeddings="none", n_jobs=1).fit(texts)
    clusterer.write_report(tmp_path / "report.html")
    page, size = open_report(tmp_path, "cluster=1"), sum(clusterer.labels_ == 0)
    filename, rows = page.download_rows()
    assert len(rows) < size
    assert filename.endswith(f"-sample-of-{len(rows)}-of-{size}.csv")
    assert page.find_element(".download").text == "Download sample"
    filenames = {filename}
    for query in "barn wheat", "barn -wheat":
        filenames.add(open_report(tmp_path, f"q={query}").download_rows()[0])
    assert len(filenames) == 3
    assert all("sample" in name for name in filenames)


def test_empty_cluster_is_listed_and_selectable(open_report, tmp_path):
    texts = [text for _, text in generate_documents(60, focus=0.9)]
    DocumentClusterer(3, embeddings="none", n_jobs=1).fit(texts).save(tmp_path / "model.parquet")
    later = DocumentClusterer(model=tmp_path / "model.parquet", n_jobs=1)
    later.fit([TOPICS["farm"], TOPICS["sea"]]).write_report(tmp_path / "report.html")
    (empty_cluster,) = {1, 2, 3} - set(later.labels_ + 1)
    page = open_report(tmp_path, f"cluster={empty_cluster}&view=table")
    assert page.get_cluster_counts()[str(empty_cluster)] == page.get_match_count() == 0
    assert page.get_texts(".selected .badge") == ["empty"]
    page.click_element(".widen")
    assert "NaN" not in page.find_element(".explorer").get_attribute("innerHTML")


def test_search_matches_full_text_and_counts_by_cluster(open_report, ticket_results, tickets):
    page = open_report(ticket_results)
    for query, indices in EXPECTED_MATCHES.items():
        page.paste_query(query)
        expected = [tickets[index] for index in indices]
        assert set(get_listed_ids(page)) == {row["id"] for row in expected}, query
        assert page.get_match_count() == len(expected)
        assert page.get_cluster_counts() == count_by_cluster(expected)
    page.enter_text("[name=q]", "cafe")
    assert page.get_texts(".wider") == ["cafe* finds 1 more"]
    page.click_element(".wider")
    assert set(get_listed_ids(page)) == {"t0", "t1", "t5"}
    page.paste_query('"exchange rate"')
    assert page.get_texts(".wider") == ['"exchange rate"* finds 1 more']
    page.enter_text("[name=q]", "20")
    page.click_element(".by-id")
    assert page.get_texts(".reader .text") == [tickets[20]["text"]]
    page.paste_query("cafe strasse OR lastword")
    assert set(page.get_texts(".document-list mark")) == {"CAFÉ", "cafe\u0301"}


def test_keyboard_opens_document_with_escaped_markup(open_report, ticket_results, tickets):
    page = open_report(ticket_results, "q=onerror")
    page.find_element(".document-list .row").send_keys(Keys.ENTER)
    assert page.get_texts(".reader .text") == [tickets[6]["text"]]
    assert page.get_texts(".reader-body h3") == [f"Document {XSS_PAYLOAD}"]
    assert tickets[6]["cluster_name"] in page.get_texts(".reader dd")[1]
    page.driver.switch_to.active_element.send_keys(Keys.ESCAPE)
    assert page.driver.switch_to.active_element == page.find_element(".document-list .row")


def test_filters_combine_and_persist_in_url(open_report, ticket_results, tickets):
    page = open_report(ticket_results)
    term, cluster = tickets[12]["text"].split()[0], tickets[12]["cluster"]
    page.enter_text("[name=q]", term)
    page.select_option("[name='from.date']", "2024-03")
    page.select_option("[name='is.region']", "south")
    recent_rows = [
        row for row in tickets if term in row["text"].split() and row["date"] >= "2024-03"
    ]
    south_rows = [row for row in recent_rows if row["region"] == "south"]
    page.select_cluster(cluster)
    expected = {row["id"] for row in south_rows if row["cluster"] == cluster}
    north_count = sum((row["cluster"], row["region"]) == (cluster, "north") for row in recent_rows)
    for _ in "before", "after a reload":
        assert set(get_listed_ids(page)) == expected != set()
        assert page.get_cluster_counts() == count_by_cluster(south_rows)
        assert f"north ({north_count})" in page.get_texts("[name='is.region'] option")
        assert len(page.get_texts(".active .chip")) == 4
        page.open(page.driver.current_url)
    page.click_element(".active .quiet")
    assert page.get_match_count() == len(tickets)
    page.driver.back()
    wait_until(lambda: page.get_match_count() == len(expected))


def test_list_filters_by_flag_and_sorts_by_probability(open_report, ticket_results, tickets):
    page = open_report(ticket_results)
    page.select_option("[name=only]", "none")
    unassigned_ids = {row["id"] for row in tickets if not row["cluster"]}
    assert set(get_listed_ids(page)) == unassigned_ids != set()
    page.select_option("[name=only]", "outliers")
    assert page.get_match_count() == sum(row["outlier"] == "true" for row in tickets) > 0
    page.select_option("[name=only]", "")
    page.select_option("[name=order]", "doubtful")
    page.click_element(".more")
    probabilities = {row["id"]: float(row["probability"]) for row in tickets if row["cluster"]}
    actual = [probabilities[document_id] for document_id in get_listed_ids(page)]
    assert actual == pytest.approx(sorted(probabilities.values())[:120], abs=0.001)
    assert "Second choice" in page.get_texts(".document-list .row")[0]


def test_download_and_copy_export_matches_as_text(open_report, ticket_results, tickets):
    cluster = tickets[5]["cluster"]
    page = open_report(ticket_results, f"cluster={cluster}")
    filename, downloaded_rows = page.download_rows()
    assert filename.startswith(f"tickets-cluster-{cluster}-{tickets[5]['cluster_name'].split()[0]}")
    names = {row["cluster"]: row["cluster_name"] for row in tickets}
    assert all(row["second_choice_name"] == names[row["second_choice"]] for row in downloaded_rows)
    expected = {row["id"]: row["text"] for row in tickets if row["cluster"] == cluster}
    expected["t5"] = f"'{expected['t5']}"  # a formula is escaped
    assert {row["id"]: row["text"] for row in downloaded_rows} == expected

    page.click_element(".copy")
    wait_until(lambda: page.find_element(".copy").text == "Copied")
    page.run("document.querySelector('.current').prepend(document.createElement('textarea'))")
    page.find_element("textarea").send_keys(Keys.CONTROL, "v")
    clipboard = io.StringIO(page.find_element("textarea").get_property("value"))
    assert list(csv.DictReader(clipboard, delimiter="\t")) == downloaded_rows
