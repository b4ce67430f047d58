"""Browser tests of passages, mentions, drivers and growth, against the result files."""

import re
import shutil
from collections import Counter, defaultdict

import pyarrow as pa
import pytest
from browsing import get_drawn_counts, wait_until
from selenium.webdriver.common.keys import Keys

from docprism import DocumentClusterer
from docprism.report.charts.specs import GRAY
from docprism.report.html import payload
from support import read_csv, run_docprism

pytestmark = pytest.mark.browser
MARKS_SCRIPT = """
return [...document.querySelectorAll(".passage")].map(node =>
  [node.dataset.key, node.textContent, node.dataset.number ?? "", node.getAttribute("aria-label")]);
"""
# Redraws the map, and returns the number of dots of each color.
DOTS_SCRIPT = """
const [counts, prototype, callback] = [{}, CanvasRenderingContext2D.prototype, arguments[0]];
const { arc } = prototype;
prototype.arc = function () { counts[this.fillStyle] = (counts[this.fillStyle] ?? 0) + 1; };
dispatchEvent(new Event("themechange"));
requestAnimationFrame(() => { prototype.arc = arc; callback(counts); });
"""


def read_mentions(directory):
    """Return the ids of the documents that mention each cluster, from memberships.csv."""
    mentions = defaultdict(set)
    for row in read_csv(directory / "memberships.csv"):
        mentions[row["cluster"]].add(row["id"])
    return mentions


def read_passages(directory, columns):
    """Return the rows of passages.csv, each with its `text` from the input `columns`."""
    texts = dict(zip(columns["id"], columns["text"], strict=True))
    return [
        row | {"text": texts[row["id"]][int(row["start"]) : int(row["end"])]}
        for row in read_csv(directory / "passages.csv")
    ]


def parse_numbers(text):
    return [float(number) for number in re.findall(r"[-+]?\d+\.?\d*", text)]


def assert_counts_match(page, directory, ids=None):
    """Assert that the table counts the mentions in `directory`, of `ids` or of all documents."""
    mentions, clusters = read_mentions(directory), read_csv(directory / "clusters.csv")
    ids = ids or set().union(*mentions.values())
    expected = {cluster: len(members & ids) for cluster, members in mentions.items()}
    assert page.get_cluster_counts() == +Counter(expected)
    shares = page.get_texts(".cluster-table .cluster [data-label=Share]")
    assert [parse_numbers(share)[0] for share in shares] == pytest.approx(
        [100 * expected[cluster] / len(ids) for cluster in page.get_cluster_counts()], abs=0.051
    )
    groups = defaultdict(set)
    for row in clusters:
        groups[row["group_name"]] |= mentions[row["cluster"]] & ids
    names = page.get_texts(".cluster-table .group .name")
    counts = map(int, page.get_texts(".cluster-table .group [data-label=Documents]"))
    assert dict(zip(names, counts, strict=True)) == {
        name: len(members) for name, members in groups.items() if name
    }


def assert_download_matches(rows, directory):
    """Assert that the downloaded `rows` have the memberships and main clusters in `directory`."""
    weights = {
        (row["id"], cluster): float(weight)
        for row in rows
        for cluster, weight in zip(
            row["mentioned_clusters"].split("|"), row["weights"].split("|"), strict=True
        )
        if cluster
    }
    memberships = read_csv(directory / "memberships.csv")
    expected = {(row["id"], row["cluster"]): float(row["weight"]) for row in memberships}
    assert weights == pytest.approx(expected, abs=1e-4)
    assert {row["id"]: (row["cluster"], row["subcluster"]) for row in rows} == {
        row["id"]: (row["cluster"], row["subcluster"])
        for row in read_csv(directory / "assignments.csv")
    }


def assert_subclusters_match(page, directory, cluster):
    page.select_cluster(cluster)
    rows = [row for row in read_csv(directory / "subclusters.csv") if row["cluster"] == cluster]
    chips = page.get_texts(".chips .chip")
    assert chips == [f"{row['name']} ({row['size']})" for row in rows][:5] != []


def test_counts_are_documents_that_mention_a_cluster(open_report, survey_results, survey_columns):
    directory, page = survey_results / "survey", open_report(survey_results)
    mentions, clusters = read_mentions(directory), read_csv(directory / "clusters.csv")
    assert page.get_cluster_counts() == {row["cluster"]: int(row["size"]) for row in clusters}
    assert_counts_match(page, directory)
    assert "more than 100%" in page.get_texts(".mentions-note")[0]
    assert_download_matches(page.download_rows()[1], directory)

    cluster = read_csv(directory / "subclusters.csv")[0]["cluster"]
    assert_subclusters_match(page, directory, cluster)
    assert f"Mentioned in {len(mentions[cluster])} documents" in page.get_texts(".cluster-card")[0]
    passages = defaultdict(list)
    for row in read_passages(directory, survey_columns):
        if row["cluster"] == cluster:
            passages[row["id"]].append(row["text"])
    rows = page.download_rows()[1]
    assert {row["id"] for row in rows} == mentions[cluster]
    assert any(row["cluster"] != cluster for row in rows)
    cells = [row["passages"].removeprefix("'") for row in rows]  # without the formula escape
    assert cells == ["\n".join(passages[row["id"]]) for row in rows]
    dot_counts = page.driver.execute_async_script(DOTS_SCRIPT)
    assert [count for color, count in dot_counts.items() if color != GRAY] == [len(rows)]
    page.select_option("[name=order]", "random")
    excerpts = page.get_texts(".document-list .row > :first-child")
    ids = [note.split()[-1] for note in page.get_texts(".document-list .row > .note")]
    assert len(excerpts) == 30
    for key, excerpt in zip(ids, excerpts, strict=True):
        assert excerpt in passages[key] or not passages[key]

    trends = read_csv(directory / "trends.csv")
    periods = +Counter({(row["cluster"], row["period"]): int(row["documents"]) for row in trends})
    wait_until(lambda: get_drawn_counts(page, "date", "period") == periods)
    page.select_option("[name='is.ward']", "w1")
    values = zip(*map(survey_columns.get, ("id", "date", "ward", "text")), strict=True)
    months = {key: date[:7] for key, date, ward, text in values if ward == "w1" and text}
    assert page.get_match_count() == len(mentions[cluster] & set(months))
    assert_counts_match(page, directory, set(months))
    periods = Counter(
        (number, months[key]) for number, keys in mentions.items() for key in keys & set(months)
    )
    wait_until(lambda: get_drawn_counts(page, "date", "period") == periods)
    page.select_option("[name='is.ward']", "")
    page.select_option("[name='from.date']", "2024-01")  # this recounts all documents
    segments = read_csv(directory / "segments.csv")
    wards = +Counter({(row["cluster"], row["value"]): int(row["documents"]) for row in segments})
    wait_until(lambda: get_drawn_counts(page, "ward", "value") == wards)


def test_reader_marks_passages_by_cluster(open_report, survey_results, survey_columns):
    directory, page = survey_results / "survey", open_report(survey_results)
    names = {row["cluster"]: row["name"] for row in read_csv(directory / "clusters.csv")}
    passages = read_passages(directory, survey_columns)
    memberships = read_csv(directory / "memberships.csv")
    for index in 0, 1, 2:  # with emoji, with markup, and plain
        key = f"s{index}"
        page.run("location.hash = arguments[0]", f"document={key}&q=aw1+or+cw1+or+ew1")
        page.wait_for_render()
        assert page.get_texts(".reader .text") == [survey_columns["text"][index]]
        expected = [
            [f"passage {row['start']}", row["text"], number, f"{row['text']} ({number}: {name})"]
            for row in passages
            if row["id"] == key and (name := names.get(number := row["cluster"]))
        ]
        assert [mark for mark in page.run(MARKS_SCRIPT) if mark[2]] == expected != []
        rows = [row for row in memberships if row["id"] == key]
        assert [text.partition("%")[0] for text in page.get_texts(".mentions li")] == [
            f"{row['cluster']} {row['cluster_name']} {100 * float(row['weight']):.1f}".replace(
                "100.0", "100"
            )
            for row in rows
        ]
    keys = [mark[0] for mark in page.run(MARKS_SCRIPT)]
    page.find_element(".passage").send_keys(Keys.ARROW_DOWN)
    page.press_keys(Keys.ENTER, Keys.TAB)
    assert page.get_focus_key() == "passage move to"
    assert page.find_element(".passage[aria-expanded=true]").get_attribute("data-key") == keys[1]


def test_edit_preview_equals_applied_edits(open_report, survey_results, survey_columns, tmp_path):
    shutil.copytree(survey_results.parent, tmp_path, dirs_exist_ok=True)
    results, directory = tmp_path / "results", tmp_path / "results/survey"
    passages, review = read_passages(directory, survey_columns), read_csv(directory / "review.csv")
    page = open_report(results, "document=s14")
    page.select_option("[data-key='move to']", 4)
    page.click_element("[data-key=move]")
    assert not page.find_element(".edits .learn").is_displayed(), "only passages are learned from"

    page = open_report(results, "only=review")
    page.click_element(".document-list .row")
    page.click_element("[data-key='passage move']")
    expected_lines = ["move s14=4", f"move {review[0]['id']}={review[0]['second_cluster']}"]
    codes = dict(zip(survey_columns["id"], survey_columns["code"], strict=True))
    counts = Counter((row["id"], row["cluster"] == "1") for row in passages if row["cluster"])
    example = next(
        key for key in codes if codes[key] and counts[key, True] == 1 and counts[key, False]
    )
    for row in (
        next(row for row in passages if row["text"].startswith("Cw0 cw1 cw2 cw3 cw4")),
        next(row for row in passages if (row["id"], row["cluster"]) == (example, "1")),
    ):
        target = 3 if row["cluster"] == "5" else 5
        page.run("location.hash = arguments[0]", f"document={row['id']}")
        page.wait_for_render()
        page.find_element(f"[data-key='passage {row['start']}']").send_keys(Keys.ENTER)
        page.select_option("[data-key='passage move to']", target)
        page.click_element("[data-key='passage move']")
        expected_lines.append(f"move {row['id']}@{row['start']}={target}")
    assert page.get_texts(".edits li") == expected_lines
    assert page.get_texts(".edits .learn") == ["Learn from 3 moves"]

    page = open_report(results, "cluster=2")
    page.click_element("[data-key=editor]")
    page.select_option("[data-key='merge with']", 6)
    page.click_element("[data-key=merge]")
    for cluster in 7, 8:
        page.select_cluster(cluster)
        page.select_option("[data-key='target group']", "new" if cluster == 7 else "Mine")
        if cluster == 7:
            page.enter_text("[data-key='new group name']", "Mine")
        page.click_element("[data-key=regroup]")
    page.click_element(".active .chip")
    preview = page.download_rows()[1]
    run_docprism("edit", directory, "--file", page.download_file(".save"))
    assert_download_matches(preview, directory)
    assert_counts_match(page, directory)
    assert_subclusters_match(page, directory, "2")
    page = open_report(results)
    assert_download_matches(page.download_rows()[1], directory)
    assert page.get_texts(".edits li") == page.get_texts(".skipped-edits li") == []
    assert page.get_texts(".status .learn") == ["Learn from 3 moves"]
    assert_counts_match(page, directory)  # with the group that is now in the results
    page.paste_query("thanks")
    texts = zip(survey_columns["id"], survey_columns["text"], strict=True)
    assert_counts_match(page, directory, {key for key, text in texts if "Thanks" in text})
    page = open_report(results, f"document={example}")  # it keeps its category
    assert "with no passage" in page.get_texts(".mentions")[0]


def test_drivers_and_growth_match_their_files(open_report, survey_results, survey_columns):
    directory, page = survey_results / "survey", open_report(survey_results)
    drivers = [row for row in read_csv(directory / "drivers.csv") if row["effect"]]
    drivers.sort(key=lambda row: -float(row["effect"]))
    assert page.get_texts(".drivers th button") == [f"{x['cluster']} {x['name']}" for x in drivers]
    assert "adjusted for their other clusters" in page.get_texts(".drivers .note")[0]
    for row, text in zip(drivers, page.get_texts(".drivers td.figure"), strict=True):
        expected = [float(row[field]) for field in ("effect", "ci_low", "ci_high")]
        assert parse_numbers(text) == pytest.approx(expected, abs=0.0051)
        assert text.startswith({"higher": "▲", "lower": "▼", "": ("+", "-")}[row["difference"]])
    assert drivers[-1]["difference"] == "lower"

    cluster = drivers[0]["cluster"]
    page.click_element(f"[data-key='effect 0 {cluster}']")
    assert page.get_focus_key() == "driver 0"
    assert page.get_texts(".selected .number") == [cluster]
    ratings = dict(zip(survey_columns["id"], survey_columns["rating"], strict=True))
    passage_ratings = {
        row["text"]: ratings[row["id"]]
        for row in read_passages(directory, survey_columns)
        if row["cluster"] == cluster
    }
    high, low = (page.get_texts(f".driver .{kind} blockquote") for kind in ("high", "low"))
    assert min(map(passage_ratings.get, high)) > max(map(passage_ratings.get, low))
    page.click_element(".driver .low button")
    assert low[0] in page.get_texts(".passage.selected")

    growth = read_csv(directory / "growth.csv")
    for test in "trend", "before-after":
        rows = [row for row in growth if row["test"] == test]
        assert rows[0]["split"] in page.get_texts(f".{test} .note")[0]
        for verb, verdict in ("grew", "rose"), ("shrank", "fell"):
            (sentence,) = page.get_texts(f".{test} .{verb}")
            labels = {f"{x['cluster']}: {x['name']}" for x in rows if x["verdict"] == verdict}
            assert sentence.startswith("Clearly") == bool(labels)
            assert not labels or set(page.get_texts(f".{test} .{verb} strong")) == labels
    row = max(rows, key=lambda row: float(row["change"]))
    assert row["verdict"] == "rose"
    shares = [100 * float(row[field]) for field in ("share_before", "share_after")]
    sentence = page.get_texts(".before-after .grew")[0].split(";")[0]
    assert parse_numbers(sentence)[-2:] == pytest.approx(shares, abs=0.051)
    page.select_option("[name='is.ward']", "w1")
    assert "learly" not in page.get_texts(".growth")[0]
    assert page.get_texts(".drivers .scope") == ["These effects ignore the filters."]


def test_whole_documents_have_drivers(open_report, survey_columns, tmp_path):
    clusterer = DocumentClusterer(4, text="text", carry=["rating"], embeddings="none", n_jobs=1)
    clusterer.fit(pa.table(survey_columns)).write_report(tmp_path / "report.html")
    page, drivers = open_report(tmp_path, "view=table"), clusterer.table("drivers").to_pylist()
    assert "not adjusted" in page.get_texts(".drivers .note")[0]
    assert page.get_texts(".cluster-table .group") == []
    page.click_element("[data-key='sort effect0']")
    effects = [parse_numbers(x)[0] for x in page.get_texts("[data-label='Effect on rating']")]
    expected = sorted((row["effect"] for row in drivers), reverse=True)
    assert effects == pytest.approx(expected, abs=0.0051)
    page.click_element(".drivers button")
    assert {*page.get_texts(".driver .high blockquote")} <= {*survey_columns["text"]}
    assert len(page.get_texts(".driver .high blockquote")) == 3
    assert page.get_texts(".mentions-note") == []


def test_redacted_sample_keeps_sizes_and_moves(open_report, survey_columns, tmp_path, monkeypatch):
    monkeypatch.setattr(payload, "MAX_PASSAGES", 800)
    params = {"text": "text", "id": "id", "carry": ["rating"], "text_unit": "passage"}
    clusterer = DocumentClusterer(8, embeddings="none", n_jobs=1, **params)
    clusterer.fit(pa.table(survey_columns)).write_report(
        tmp_path / "report.html", quote_documents=False
    )

    def get_sizes():
        return {str(x["cluster"]): x["size"] for x in clusterer.table("clusters").to_pylist()}

    page = open_report(tmp_path, "cluster=1")
    assert page.get_cluster_counts() == get_sizes()
    assert f"of {get_sizes()['1']} " in page.find_element(".download").get_attribute("title")
    assert page.get_texts(".cluster-card .driver")[0].startswith("Effect on rating")
    assert page.get_texts("blockquote") == []
    page.click_element(".document-list .row")
    assert all(
        re.fullmatch(r"\[characters \d+ to \d+]", text) for text in page.get_texts(".passage")
    )
    page.find_element(".passage.selected").send_keys(Keys.ENTER)
    page.select_option("[data-key='passage move to']", 2)
    page.click_element("[data-key='passage move']")
    clusterer.edit(page.download_file(".save"))
    assert page.get_cluster_counts() == get_sizes()
    page = open_report(tmp_path, "cluster=3")
    page.click_element("[data-key=editor]")
    page.select_option("[data-key='merge with']", 4)
    page.click_element("[data-key=merge]")
    assert "estimates" in page.get_texts(".estimate-note")[0]
    clusterer.merge(2, 3)
    assert page.get_cluster_counts() == pytest.approx(get_sizes(), rel=0.03)
