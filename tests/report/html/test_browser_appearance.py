"""Browser tests of the study sections, narrow viewports, printing and accessibility."""

import base64
import re
import sys
from functools import partial
from pathlib import Path
from statistics import fmean

import pypdfium2
import pytest
from browsing import XSS_PAYLOAD, wait_until
from selenium.webdriver.common.by import By

from support import read_csv

pytestmark = pytest.mark.browser
AXE_PATH = Path(sys.prefix) / "node_modules/axe-core/axe.min.js"
# Charts are excluded: axe cannot compute contrast in SVG, and is slow there.
AUDIT_SCRIPT = """
axe.run({exclude: ".chart svg"}).then(({violations, passes}) => arguments[0]([
  violations.map(({id, nodes}) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
  passes.map(({id}) => id),
]));
"""


def render_all_charts(page):
    page.run("document.querySelectorAll('section details').forEach(node => node.open = true)")
    charts = page.driver.find_elements(By.CSS_SELECTOR, ".current .chart")
    for chart in charts:
        page.run("arguments[0].scrollIntoView()", chart)
        wait_until(partial(chart.find_elements, By.CSS_SELECTOR, ".drawing .role-mark > *"))
    return charts


@pytest.mark.parametrize("fixture_name", ["ticket_results", "study_results"])
def test_page_passes_accessibility_audit_in_both_themes(open_report, request, fixture_name):
    page = open_report(request.getfixturevalue(fixture_name), "cluster=1")
    page.click_element(".cluster-card summary")
    page.enter_text("[data-key='cluster name']", "mine\n")
    render_all_charts(page)
    page.run(AXE_PATH.read_text(encoding="utf-8"))
    backgrounds = set()
    for selector in ".widen", ".document-list .row":
        page.run("document.querySelector('.theme').click()")
        page.click_element(selector)
        page.run("scrollTo(0, 0)")
        backgrounds.add(page.run("return getComputedStyle(document.body).backgroundColor"))
        violations, passes = page.driver.execute_async_script(AUDIT_SCRIPT)
        assert violations == []
        assert "color-contrast" in passes
    assert len(backgrounds) == 2


@pytest.mark.parametrize("fixture_name", ["ticket_results", "study_results"])
def test_narrow_viewport_renders_charts_without_overflow(open_report, request, fixture_name):
    page = open_report(request.getfixturevalue(fixture_name), width=375, height=700)
    assert len(render_all_charts(page)) >= 3
    elements = "[document.documentElement, ...document.querySelectorAll('.row, th, td')]"
    overflow_query = f"{elements}.filter(node => node.scrollWidth > node.clientWidth + 1)"
    assert page.run(f"return {overflow_query}.length") == 0
    oversized_rows = (
        "[...document.querySelectorAll('.wide tr')].filter(row => row.offsetHeight > 90)"
    )
    assert page.run(f"return {oversized_rows}.length") == 0


def test_passages_and_drivers_pass_accessibility_audit(open_report, survey_results):
    page = open_report(survey_results, "cluster=2", width=375, height=700)
    page.click_element("[data-key='driver 0']")
    page.run(AXE_PATH.read_text(encoding="utf-8"))
    for selectors in [], [".document-list .row", ".passage.selected"]:
        page.run("document.querySelector('.theme').click()")
        for selector in selectors:
            page.click_element(selector)
        page.run("scrollTo(0, 0)")
        violations, passes = page.driver.execute_async_script(AUDIT_SCRIPT)
        assert (violations, "color-contrast" in passes) == ([], True)
        assert page.run("return document.documentElement.scrollWidth") <= 375
    assert page.find_element(".passage-panel").is_displayed()


def test_print_includes_all_collections_charts_and_topics(open_report, study_results):
    page = open_report(study_results)
    if page.driver.name == "firefox":  # Firefox prints only pre-rendered charts
        wait_until(lambda: page.run("return !document.querySelector('.printed:not(:has(svg))')"))
    pdf = pypdfium2.PdfDocument(base64.b64decode(page.driver.print_page()))
    pdf_text = " ".join(" ".join(sheet.get_textpage().get_text_range().split()) for sheet in pdf)
    # These strings occur only in axis titles.
    assert pdf_text.count("score (higher is better)") == 4
    assert pdf_text.count("difference in NMI") == 3
    axis_count = page.run("return document.querySelectorAll('.axes td').length")
    assert len(re.findall(r"coherence -?\d", pdf_text)) == axis_count > 0
    assert pdf_text.count("What sets it apart") >= 4


def test_comparison_section_matches_nmi_csv(open_report, study_results):
    page, cells = open_report(study_results), read_csv(study_results / "tables/nmi.csv")
    expected = [float(cell["nmi_mean"]) for cell in cells if cell["collection"] == "table"]
    assert sorted(map(float, page.get_texts(".nmi td"))) == pytest.approx(
        sorted(expected), abs=0.001
    )
    claim, note = page.get_texts(".conclusions p")
    assert all(text in claim for text in ("Under recommended", "LSA", "ICA"))
    assert "recommended is docprism's default" in note
    (verdict,) = page.get_texts(".verdict")
    ranking = read_csv(study_results / "tables/ranking.csv")
    best_nmi = max(float(row["nmi"]) for row in ranking if row["collection"] == "table")
    assert f"with an NMI of {best_nmi:.3f}." in verdict
    assert (f"One cell reaches {max(expected):.3f}" in verdict) == (
        max(expected) > best_nmi + 0.001
    )
    assert "the largest tried" in page.get_texts(".headline .lead")[0]
    page.click_element(".headline a")
    wait_until(lambda: page.get_texts(".eyebrow") == ["child"])
    assert page.get_match_count() == len(read_csv(study_results / "child/assignments.csv"))


def test_ranking_section_matches_ranking_csv(open_report, study_results):
    page, ranking = open_report(study_results), read_csv(study_results / "tables/ranking.csv")
    expected = [float(row["nmi"]) for row in ranking if row["collection"] == "table"]
    actual = page.get_texts(".ranking td:nth-child(3)")
    assert list(map(float, actual)) == pytest.approx(sorted(expected, reverse=True), abs=0.001)
    assert "answer" in page.get_texts(".ranking tbody th")


def test_topic_lookup_shows_memberships(open_report, study_results):
    page = open_report(study_results, "collection=edges")
    page.enter_text(".lookup input", "COMET")
    assert page.get_texts(".memberships strong") == [f"{XSS_PAYLOAD}comet"]
    percentages = [float(text.rstrip("%")) for text in page.get_texts(".memberships b")]
    assert sum(percentages) == pytest.approx(100, abs=0.2)


def test_topics_compare_mean_coherences(open_report, study_results):
    (sentence,) = open_report(study_results, "collection=table").get_texts(".coherence")
    means = {
        method: fmean(float(row["coherence"]) for row in read_csv(path))
        for method in ("pca", "ica")
        for path in study_results.glob(f"table/topics/{method}-3*/evidence.csv")
    }
    best, other = sorted(means, key=means.get, reverse=True)
    assert sentence.startswith(f"{best.upper()}'s axes are")
    assert f"{means[best]:.2f} against {means[other]:.2f}" in sentence
